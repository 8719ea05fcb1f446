"""Writing typed rows as a new workbook. A column that Excel would change is written as text."""

import math
from datetime import date
from io import BytesIO
from typing import Any

import narwhals as nw
import polars as pl
from xlsxwriter import Workbook

from ..support.errors import InputError
from .engines import collected

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_575, 16_384, 32_767  # Excel's limits, below a line of names.
_MOST_DIGITS = 15
_FIRST_DAY, _LAST_DAY = date(1900, 3, 1), date(9999, 12, 31)  # Excel counts a 29 February in 1900.
_NANOSECONDS_KEPT = 1_000_000  # Its times end at milliseconds.
_DATE_FORMATS = {
    pl.Date: "yyyy-mm-dd",
    pl.Datetime: "yyyy-mm-dd hh:mm:ss",
    pl.Time: "hh:mm:ss",
    pl.Duration: "[h]:mm:ss",
}
_DATE_WIDTH = 19  # In a narrower column, Excel shows a date as ####.
_OTHER_FORMATS = "Write .parquet."


class _InFull(float):
    """XlsxWriter asks for 16 digits, where a float may need 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self))


def new_workbook(rows: pl.LazyFrame) -> bytes:
    frame = collected(nw.from_native(rows.head(MOST_ROWS + 1)))
    if frame.height > MOST_ROWS or frame.width > MOST_COLUMNS:
        raise InputError(f"A sheet holds at most {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns. {_OTHER_FORMATS}")
    columns = [_for_excel(column) for column in frame]
    with Workbook(out := BytesIO(), {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        for at, column in enumerate(columns):
            sheet.write_string(0, at, column.name, bold)
            _write_column(book, sheet, at, column)
        sheet.autofilter(0, 0, frame.height, frame.width - 1)
        sheet.freeze_panes(1, 0)
    return out.getvalue()


def _for_excel(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        raise InputError(f"A sheet cannot hold the column {column.name!r}, of type {dtype}. {_OTHER_FORMATS}")
    if dtype.is_float():
        return column.cast(pl.String).cast(pl.Float64).fill_nan(None)  # A float32 keeps the digits that it prints.
    if _keeps_its_type(column):
        return column
    text = column.dt.to_string("iso") if dtype.is_temporal() else column.cast(pl.String)
    if (text.str.len_chars() > MOST_CHARACTERS).any():
        raise InputError(
            f"The column {column.name!r} has text beyond the {MOST_CHARACTERS:,} characters that a cell holds. "
            "Write .csv or .parquet."
        )
    return text


def _keeps_its_type(column: pl.Series) -> bool:
    dtype = column.dtype
    if dtype.is_numeric():
        return not (column.cast(pl.String).str.count_matches(r"\d") > _MOST_DIGITS).any()
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return False
    if dtype in (pl.Date, pl.Datetime) and not column.cast(pl.Date).is_between(_FIRST_DAY, _LAST_DAY).all():
        return False
    if dtype in (pl.Datetime, pl.Time):
        return not (column.dt.nanosecond() % _NANOSECONDS_KEPT != 0).any()
    if dtype == pl.Duration:
        nanoseconds = column.dt.total_nanoseconds()
        return not ((nanoseconds < 0) | (nanoseconds % _NANOSECONDS_KEPT != 0)).any()
    return dtype in (pl.Date, pl.Boolean)


def _write_column(book: Workbook, sheet: Any, at: int, column: pl.Series) -> None:
    dtype, style = column.dtype, None
    if dtype.is_temporal():
        style = book.add_format({"num_format": _DATE_FORMATS[dtype.base_type()]})  # type: ignore[index]
        sheet.set_column(at, at, _DATE_WIDTH)
    elif isinstance(dtype, pl.Decimal) and dtype.scale:
        style = book.add_format({"num_format": "0." + "0" * dtype.scale})
    for row, value in enumerate(column.to_list(), 1):
        write_cell(sheet, row, at, value, style)


def write_cell(sheet: Any, row: int, at: int, value: object, style: Any) -> None:
    """Text stays text, and a float keeps every digit."""
    if isinstance(value, float):
        value = _InFull(value) if math.isfinite(value) else str(value)
    if isinstance(value, str) and value.startswith("<r>"):  # XlsxWriter would take it for markup.
        sheet.write_rich_string(row, at, "<", "r", value[2:], *filter(None, [style]))
    elif isinstance(value, str):
        sheet.write_string(row, at, value, style)
    elif isinstance(value, _InFull):
        sheet.write_number(row, at, value, style)
    elif value is not None:
        sheet.write(row, at, value, style)

"""Writing rows to a file of the format that its name ends in."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO

import narwhals as nw
import polars as pl

from ..data.conventions import HEAD_ROWS
from ..support.errors import InputError
from ..support.writing import PathLike, replacing
from .delimited import CellGrid
from .engines import collected, plain_errors, renamed
from .layout import Layout

_EXCEL_ROWS = 1_048_575
_UNWRITTEN = (".xls", ".xlsb", ".xlsm", ".ods", ".gz", ".zip", ".zst", ".json", ".pq", ".owl", ".rdf", ".ttl", ".nt")


def output_format(path: PathLike) -> str:
    """``parquet``, ``xlsx``, ``tsv`` or ``text``, as the path ends."""
    suffix = Path(path).suffix.lower()
    if suffix in _UNWRITTEN:
        raise InputError(f"Cannot write {suffix} files. End the name in .csv, .xlsx or .parquet.")
    return suffix[1:] if suffix in (".parquet", ".xlsx", ".tsv") else "text"


def write_rows(rows: pl.LazyFrame, path: PathLike) -> None:
    """Stream typed rows, whose last column is the new one, to a file."""
    kind = output_format(path)
    with _open_output(path) as out:
        if kind == "parquet":
            rows.sink_parquet(out)
        elif kind == "xlsx":
            out.write(_workbook(collected(nw.from_native(rows.head(_EXCEL_ROWS + 1)))))
        else:
            *names, added = rows.collect_schema().names()
            rows = renamed(_with_inert_answers(rows), [*names, _inert_name(added)])
            rows.sink_csv(out, separator="\t" if kind == "tsv" else ",")


def write_records(grid: CellGrid, layout: Layout, name: str, records: pl.LazyFrame, path: PathLike) -> None:
    """Write a text file back in its own style: what stands above its first row, then ``records``.

    These are the file's other records, and then the new column, which is null beside blank lines and totals.
    """
    top = grid.cells[: int(layout.rows[0])] if len(layout.rows) else grid.cells
    heading = pl.Series(
        "\0", [_inert_name(name) if at == layout.header else None for at in range(top.height)], pl.String
    )
    separator = "\t" if output_format(path) == "tsv" else grid.separator or ","
    with _open_output(path) as out:
        if grid.needs_byte_order_mark:
            out.write(codecs.BOM_UTF8)
        if separator == grid.separator:
            out.write(grid.preamble.encode())
        for part in (top.with_columns(heading).lazy(), _with_inert_answers(records)):
            out.flush()
            part.sink_csv(out, include_header=False, separator=separator, line_terminator=grid.newline)


def typed(text: pl.LazyFrame, n_columns: int) -> pl.LazyFrame:
    """The first columns, which are text, as numbers or dates where that loses nothing of any cell."""
    candidates = [(at, cast) for at in range(n_columns) for cast in _casts(pl.nth(at))]
    for rows in (text.head(HEAD_ROWS), text):  # The first rows rule out most candidates cheaply.
        if candidates:
            lossless = (cast.count() == pl.nth(at).count() for at, cast in candidates)
            found = collected(nw.from_native(rows.select(test.alias(str(i)) for i, test in enumerate(lossless))))
            candidates = [candidate for candidate, holds in zip(candidates, found.row(0), strict=True) if holds]
    return text.with_columns(*dict(reversed(candidates)).values())


def _casts(text: pl.Expr) -> list[pl.Expr]:
    """Each is null where it would lose a plus sign, a leading zero or a digit."""
    number = pl.when(~text.str.contains(r"^[+]|^-?0\d")).then(text)
    return [
        number.cast(pl.Int64, strict=False),
        pl.when(~text.str.contains(r"^-?\d{16}")).then(number).cast(pl.Float64, strict=False),
        pl.when(text.str.len_bytes() == 10).then(text).str.to_date("%F", strict=False),
        pl.when(text.str.len_bytes() == 19).then(text).str.to_datetime("%F %T", strict=False),
    ]


@contextmanager
def _open_output(path: PathLike) -> Iterator[IO[bytes]]:
    with replacing(path) as scratch, plain_errors(), scratch.open("wb") as out:
        yield out


def _inert(text: pl.Expr) -> pl.Expr:
    """Text that a spreadsheet will not take for a formula."""
    return pl.when(text.str.contains(r"^ *[-=+@\t\r]")).then("'" + text).otherwise(text).name.keep()


def _inert_name(name: str) -> str:
    return pl.DataFrame({"name": [name]}).select(_inert(pl.col("name"))).item()


def _with_inert_answers(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.with_columns(_inert(pl.last())) if rows.collect_schema().dtypes()[-1] == pl.String else rows


def _workbook(frame: pl.DataFrame) -> bytes:
    from xlsxwriter import Workbook

    if frame.height > _EXCEL_ROWS:
        raise InputError(f"A sheet holds at most {_EXCEL_ROWS:,} rows. Write .csv or .parquet.")
    # Excel keeps 15 digits.
    frame = pl.DataFrame(
        [s.cast(pl.String) if s.dtype.is_integer() and (s.abs() >= 10**15).any() else s for s in frame]
    )
    options = {
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "remove_timezone": True,
        "in_memory": True,
    }
    with Workbook(out := BytesIO(), options) as book:
        frame.write_excel(book, dtype_formats=dict.fromkeys((pl.Int64, pl.Int32, pl.Float64, pl.Float32), "General"))
    return out.getvalue()

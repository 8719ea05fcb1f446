"""Reading new rows in a forked process, where polars cannot run: typed numbers and dates, and categories."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np
import polars as pl
from narwhals import dependencies

from ..support.arrays import Values
from ..support.forks import forked_error
from .categories import category_codes
from .column import EPOCH, EXACT_INTEGERS, Column
from .reading import drop_codes, read_cells
from .source import Source, is_missing
from .terms import needle_of, searchable_cell


def read_without_polars(source: Source, column: Column, position: int) -> Values:
    """The values that ``read_cells`` gives."""
    if source.given is None:
        raise forked_error("This")
    if column.term is not None:
        texts = ["" if is_missing(cell) else _as_text(cell) for cell in _cells(source.given, position)]
        return np.array([needle_of(column) in searchable_cell(text, column.separator) for text in texts], float)
    if column.kind == "number" and _holds_numpy_numbers(source.given, position):
        return read_cells(column, source.cells(position)).values
    cells = _cells(source.given, position)
    if column.kind == "category":
        written = [None if is_missing(cell) else _as_text(cell) for cell in cells]
        spellings = list({text for text in written if text is not None})
        codes = dict(zip(spellings, category_codes(spellings, column), strict=True))
        return np.array([np.nan if text is None else codes[text] for text in written], float)
    numbers = [np.nan if is_missing(cell) else _as_number(cell, column) for cell in cells]
    is_exact = column.kind == "date" or all(type(n) is not int or abs(n) < EXACT_INTEGERS for n in numbers)
    return drop_codes(np.array(numbers, float if is_exact else object), column.missing)


def _holds_numpy_numbers(data: Any, position: int) -> bool:
    dtype = data.dtypes.iloc[position] if dependencies.is_pandas_dataframe(data) else getattr(data, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def _cells(data: Any, position: int) -> list[Any]:
    if dependencies.is_pandas_dataframe(data):
        cells = data.iloc[:, position].tolist()
    elif isinstance(data, pl.DataFrame):
        cells = data.to_series(position).to_list()
    elif hasattr(data, "column_names"):
        cells = data.column(position).to_pylist()
    elif isinstance(data, Mapping) or dependencies.is_pandas_series(data):
        cells = list(dict(data).values())[position]
        cells = cells if hasattr(cells, "__len__") and not isinstance(cells, str) else [cells]
    elif isinstance(data, np.ndarray):
        cells = data[data.dtype.names[position]] if data.dtype.names else data[:, position]
    else:
        cells = [row[position] for row in data]
    return [_as_plain(cell) for cell in cells]


def _as_plain(cell: Any) -> Any:
    if isinstance(cell, np.datetime64):
        return cell.astype("datetime64[us]").item()
    return None if cell is np.ma.masked else cell.item() if isinstance(cell, np.generic) else cell


def _as_text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _as_number(cell: Any, column: Column) -> int | float:
    if column.kind == "number" and isinstance(cell, int | float):
        return cell
    if column.kind != "date" or not isinstance(cell, date):
        raise forked_error(f"Reading {type(cell).__name__} cells of {column.name!r} as {column.kind}s")
    moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return (moment - EPOCH) // timedelta(microseconds=1)

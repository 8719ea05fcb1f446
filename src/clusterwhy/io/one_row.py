"""Picking one row out of a file, and changing some of its cells."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import narwhals as nw
import numpy as np
import polars as pl

from ..data.column import Column
from ..data.loading import find_columns, position_of, read_columns
from ..data.reading import is_written
from ..data.source import Source
from ..support.errors import InputError
from .engines import collected
from .files import as_series
from .lazy import LazyTable, head_of
from .lazy_cells import read_lazily


def row_at(rows: Source | LazyTable, number: int) -> Source:
    """The row with this number, counting from 1."""
    if isinstance(rows, LazyTable):
        cells = rows.rows.select(rows.keys).to_native().slice(max(number - 1, 0), 1).collect(engine="streaming")
        if number < 1 or not cells.height:
            raise InputError(f"There is no row {number}. The first is 1.")
        return rows.source(cells)
    if not 1 <= number <= rows.n_rows:
        raise InputError(f"There is no row {number}: the table has {rows.n_rows:,}, and the first is 1.")
    return replace(rows, cells=lambda at: rows.cells(at)[number - 1 : number], n_rows=1)


def read_row_at(rows: Source | LazyTable, number: int, columns: Sequence[Column]) -> Source:
    """The row, with the numbers and dates of ``columns`` read as they are among all rows, and not on their own."""
    row = row_at(rows, number)
    found = zip(find_columns(row, columns), columns, strict=True)
    written = {at: column for at, column in found if is_written(column, row.cells(at))}
    if not written:
        return row
    if isinstance(rows, LazyTable):
        frame, readings = read_lazily(rows, list(written.values()))
        frame = frame if rows.is_row is None else frame.filter(rows.is_row)
        seen = (readings[column.name] for column in written.values())
        frame = frame.select(nw.when(~each.is_missing).then(each.value).alias(str(at)) for at, each in enumerate(seen))
        cells = collected(nw.from_native(frame.to_native().slice(number - 1, 1)))
        values = [np.asarray(value.to_numpy(), float) for value in cells]
    else:
        table = read_columns(rows, list(written.values()))
        values = [table[column][number - 1 : number] for column in written.values()]
    typed = {at: as_series(column, value) for (at, column), value in zip(written.items(), values, strict=True)}
    return replace(row, cells=lambda at: typed[at] if at in typed else row.cells(at))


def number_where(rows: Source | LazyTable, name: str, text: str) -> int:
    """The number of the one row whose cell in the column ``name`` reads ``text``."""
    head = head_of(rows)
    at = position_of(head, name)
    if isinstance(rows, LazyTable):
        column = rows.rows.to_native().select(rows.keys[at])
    else:
        column = pl.LazyFrame({"cell": rows.cells(at)})
    matches = column.with_row_index(offset=1).filter(pl.nth(1).cast(pl.String).str.strip_chars() == text.strip())
    numbers = collected(nw.from_native(matches.head(2))).to_series()
    if numbers.len() != 1:
        raise InputError(f"{'More than one' if numbers.len() else 'No'} row has {text!r} in {head.names[at]!r}.")
    return int(numbers[0])


def changed(row: Source, cells: Mapping[str, str]) -> Source:
    """The row with these texts in place of some cells."""
    new = {position_of(row, name): pl.Series([text]) for name, text in cells.items()}
    return replace(row, cells=lambda at: new[at] if at in new else row.cells(at))

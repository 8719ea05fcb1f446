"""Reading the columns of a lazy table inside its engine, to the same values that they would have in memory.

Typed numbers and dates need no reading. polars hands other cells to the ordinary reader, a batch at a time. DuckDB and
Spark run no Python: the reader sees their distinct cells once, and the query looks the results up.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import polars as pl

from ..data.column import Column
from ..data.loading import find_columns
from ..data.reading import ColumnReader, check_unreadable
from ..data.text import Parsed
from ..support.errors import InputError
from .engines import Frame, among, collected, engine_of, with_lookup, with_microseconds
from .lazy import LazyTable

_MOST_SPELLINGS = {"category": 100_000, "number": 10_000, "date": 10_000}
_PLAIN_NUMBER = {".": r"^-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$", None: r"^-?[0-9]+$", ",": r"^-?[0-9]+(,[0-9]+)?$"}


class Reading(NamedTuple):
    """How an engine sees one column.

    Attributes
    ----------
    value
        What bounds and categories are compared with. It means nothing at a gap.
    is_gap
        Never null.
    codes
        For a category: each value that is a known category, and that category's index.
    has_dates
        The values are dates, not microseconds.
    """

    value: nw.Expr
    is_missing: nw.Expr
    codes: Mapping[Any, int]
    has_dates: bool = False


def number_reading(value: nw.Expr, column: Column, *, is_float: bool) -> Reading:
    is_missing = value.is_null() | value.is_nan() if is_float else value.is_null()
    for code in column.missing:
        if not isinstance(code, str):
            is_missing |= value == code
    return Reading(value, is_missing, {})


def read_lazily(table: LazyTable, columns: Sequence[Column]) -> tuple[Frame, dict[str, Reading]]:
    """The table's records with some working columns added, and how to see each of ``columns`` in them.

    Text that should be numbers or dates costs a pass over the table, which refuses it if much of it is neither.
    """
    readings: dict[str, Reading] = {}
    frame, unsure = table.records, []
    schema, encoder = frame.collect_schema(), ColumnReader(table.head)
    for at, column in zip(find_columns(table.head, columns), columns, strict=True):
        key, name = table.keys[at], f"value{len(readings)}"
        dtype, first = schema[key], encoder.parse(at, column)
        if column.kind == "number" and dtype.is_numeric():
            value = nw.col(key) if dtype.is_integer() else nw.col(key).cast(nw.Float64)
            readings[column.name] = number_reading(value, column, is_float=not dtype.is_integer())
        elif column.kind == "date" and dtype in (nw.Date, nw.Datetime):
            frame = with_microseconds(frame, key, name)
            readings[column.name] = number_reading(nw.col(name), column, is_float=False)
        elif engine_of(frame.to_native()) == "polars":
            reader = _CellReader(table, at, column, first)
            frame = nw.from_native(frame.to_native().with_columns(reader.values().alias(name)))
            if column.kind == "category":
                codes = {code: code for code in range(len(column.categories))}
                readings[column.name] = Reading(nw.col(name), nw.col(name).is_null(), codes)
            else:
                readings[column.name] = number_reading(nw.col(name), column, is_float=reader.casts)
                unsure.append(reader)
        else:
            reader = _CellReader(table, at, column, first)
            frame, codes = reader.looked_up(frame, name)
            readings[column.name] = Reading(nw.col(name), nw.col(name).is_null(), codes)
    if unsure:
        _check_text(table, unsure)
    return frame, readings


class _CellReader:
    """Reads any cells of one column by the conventions that its first rows showed, so that all batches agree."""

    def __init__(self, table: LazyTable, position: int, column: Column, first: Parsed) -> None:
        self.table, self.position, self.column, self.key = table, position, column, table.keys[position]
        self.decimal = first.decimal or table.head.decimal or ("." if table.head.separator == "," else None)
        self.date_order = first.date_order or column.date_order
        is_huge, is_text = first.values.dtype == object, table.records.collect_schema()[self.key] == nw.String
        self.dtype = pl.Int32 if column.kind == "category" else pl.Int128 if is_huge else pl.Float64
        self.casts = column.kind == "number" and is_text and self.decimal == "." and not is_huge

    def parse(self, cells: pl.Series) -> Parsed:
        source = self.table.source(cells.to_frame(), [self.position])
        source = dataclasses.replace(source, decimal=self.decimal, date_order=self.date_order)
        return ColumnReader(source).parse(0, self.column)

    def values(self) -> pl.Expr:
        def read(cells: pl.Series) -> pl.Series:
            values = self.parse(cells).values
            if values.dtype == object:
                return pl.Series([value if value == value else None for value in values], dtype=self.dtype)
            return pl.Series(values, nan_to_null=True).cast(self.dtype)

        odd = self._for_odd_cells(read, self.dtype)
        return pl.coalesce(pl.col(self.key).cast(pl.Float64, strict=False), odd) if self.casts else odd

    def unreadable(self) -> pl.Expr:
        """Each cell that cannot be read, and null for the others."""

        def find(cells: pl.Series) -> pl.Series:
            text, unreadable = cells.cast(pl.String), self.parse(cells).unreadable.unique().implode()
            return pl.select(
                pl.when(text.is_in(unreadable) | text.str.strip_chars().is_in(unreadable)).then(text)
            ).to_series()

        return self._for_odd_cells(find, pl.String).alias(self.key)

    def _for_odd_cells(self, work: Callable[[pl.Series], pl.Series], dtype: Any) -> pl.Expr:
        """``work`` on each batch, with null for the cells that polars can cast by itself. That is usually all."""
        cells = pl.col(self.key)
        if self.casts:
            cells = pl.when(cells.cast(pl.Float64, strict=False).is_null()).then(cells)

        def on_batch(batch: pl.Series) -> pl.Series:
            return work(batch) if batch.count() else pl.Series(dtype=dtype).clear(batch.len())

        return cells.map_batches(on_batch, dtype, is_elementwise=True)

    def looked_up(self, frame: Frame, name: str) -> tuple[Frame, dict[Any, int]]:
        """A DuckDB or Spark frame with the values added, null at a gap, and for categories the codes of the values."""
        text = nw.col(self.key).cast(nw.String)
        if self.column.kind == "category":
            spellings, values = self._distinct(self.table.rows, text)
            blank = [spelling for spelling, code in zip(spellings, values, strict=True) if code != code]
            codes = {spelling: int(code) for spelling, code in zip(spellings, values, strict=True) if code >= 0}
            return frame.with_columns((nw.when(~among(text, blank)).then(text) if blank else text).alias(name)), codes
        is_plain = text.str.contains(_PLAIN_NUMBER[self.decimal]) if self.column.kind == "number" else text.is_null()
        digits = nw.when(is_plain).then(text.str.replace_all(",", ".", literal=True))
        number: nw.Expr = digits.cast(nw.Float64 if self.dtype == pl.Float64 else nw.Int64)
        spellings, values = self._distinct(self.table.rows.filter(~is_plain), text)
        if known := {spelling: value for spelling, value in zip(spellings, values, strict=True) if value == value}:
            frame, number = with_lookup(frame, self.key, known, name), nw.coalesce(number, name)
        is_missing = number_reading(number, self.column, is_float=False).is_missing
        return frame.with_columns(nw.when(~is_missing).then(number).alias(name)), {}

    def _distinct(self, rows: Frame, text: nw.Expr) -> tuple[list[str], list[Any]]:
        """The distinct cells as the engine spells them, and their values."""
        most = _MOST_SPELLINGS[self.column.kind]
        groups = rows.select(self.key, text=text).drop_nulls().group_by(self.key, "text")
        found = collected(groups.agg(n=nw.len()).head(most + 1))
        if found.height > most:
            remedy = "Is it the right column?" if self.column.kind == "category" else "Cast it in the engine first."
            raise InputError(
                f"Column {self.column.name!r} should hold {self.column.kind} values, "
                f"but holds over {most:,} different texts. {remedy}"
            )
        parsed = self.parse(found[self.key])
        if parsed.unreadable.len():
            spelled = pl.col("text").str.strip_chars().is_in(parsed.unreadable.str.strip_chars().implode())
            n_rows = collected(self.table.rows.select(nw.len())).item()
            check_unreadable(self.column, parsed.unreadable.sort(), int(found.filter(spelled)["n"].sum()), n_rows)
        return found["text"].to_list(), parsed.values.tolist()


def _check_text(table: LazyTable, readers: Sequence[_CellReader]) -> None:
    unreadable = table.rows.to_native().select(reader.unreadable() for reader in readers)
    totals = unreadable.select(pl.len(), pl.all().count(), pl.all().min().name.suffix("example"))
    found = collected(nw.from_native(totals))
    for reader in readers:
        check_unreadable(reader.column, found[f"{reader.key}example"], found[reader.key].item(), found["len"].item())

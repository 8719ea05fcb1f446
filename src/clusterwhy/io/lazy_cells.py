"""Reading the columns of a lazy table inside its engine, to the same values that they would have in memory.

Typed numbers and dates need no reading. Text is first surveyed whole, to settle its convention as in memory. Then
polars hands it to the ordinary reader, a batch at a time. DuckDB and Spark run no Python: the reader sees their
distinct cells once, and the query looks the results up.
"""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import narwhals as nw
import polars as pl

from ..data.column import Column
from ..data.conventions import Conventions, summarise_verdicts, with_shown_convention
from ..data.loading import find_columns
from ..data.notation import Survey, all_multiples
from ..data.numbers import GROUPED, HUNDREDS
from ..data.reading import NOTATIONS, classify_cells, is_written, read_cells
from ..data.symbols import check_share
from ..data.terms import has_term, searchable
from ..support.errors import InputError
from .engines import Frame, among, collected, with_lookup, with_microseconds
from .lazy import LazyTable
from .lazy_sample import count

# The distinct cells that a query may list. A lookup costs more for each than a test of membership does.
_MOST_CATEGORIES, _MOST_LOOKED_UP = 100_000, 10_000
_PLAIN_NUMBER = r"^-?[0-9]+([{marks}][0-9]+)?([eE][+-]?[0-9]+)?$"


class Reading(NamedTuple):
    """How an engine sees one column.

    Attributes
    ----------
    value
        What bounds and categories are compared with. It means nothing where it is missing.
    is_missing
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


def term_reading(cell: nw.Expr, column: Column) -> Reading:
    value = has_term(searchable(cell, column.separator), column)
    return Reading(value, value.is_null(), {})


def read_lazily(table: LazyTable, columns: Sequence[Column]) -> tuple[Frame, dict[str, Reading]]:
    """The table's records with some working columns added, and how to see each of ``columns`` in them.

    Text that should be numbers or dates costs a pass over the table, which refuses it if much of it is neither.
    """
    positions = find_columns(table.head, columns)
    frame, schema = table.records, table.records.collect_schema()
    readings: dict[str, Reading] = {}
    searched = set[str]()
    for position, column in zip(positions, _settle_conventions(table, columns, positions), strict=True):
        key, name = table.keys[position], f"value{len(readings)}"
        head = read_cells(column, table.head.cells(position))  # This also refuses cells of the wrong type.
        if column.term is not None:
            prepared = f"searchable{position}"
            if prepared not in searched:
                frame = frame.with_columns(searchable(nw.col(key), column.separator).alias(prepared))
                searched.add(prepared)
            readings[column.name] = number_reading(has_term(nw.col(prepared), column), column, is_float=False)
            continue
        check_share(column, table.head.cells(position), head.values, is_percentage=False)
        is_huge = head.values.dtype == object and all_multiples(head.values, 1)
        if column.kind == "number" and schema[key].is_numeric():
            is_float = not schema[key].is_integer()
            value = nw.col(key).cast(nw.Float64) if is_float else nw.col(key)
            readings[column.name] = number_reading(value, column, is_float=is_float)
            continue
        codes: dict[Any, int] = {}
        if column.kind == "date" and schema[key] in (nw.Date, nw.Datetime):
            frame = with_microseconds(frame, key, name, has_zone=column.storage == "instant")
        elif table.is_polars:
            dtype = pl.Int32() if column.kind == "category" else pl.Int128() if is_huge else pl.Float64()
            read = partial(_read_batch, column, dtype=dtype, from_text=table.head.from_text)
            values = pl.col(key).map_batches(read, dtype, is_elementwise=True)
            frame = nw.from_native(frame.to_native().with_columns(values.alias(name)))
            codes = {code: code for code in range(len(column.categories))}
        elif column.kind == "category":
            value, codes = _look_up_categories(table, key, column)
            frame = frame.with_columns(value.alias(name))
        else:
            frame = _look_up_values(frame, key, column, name=name, is_huge=is_huge)
        is_missing = number_reading(nw.col(name), column, is_float=False).is_missing
        readings[column.name] = Reading(
            nw.col(name), nw.col(name).is_null() if column.kind == "category" else is_missing, codes
        )
    return frame, readings


def _settle_conventions(table: LazyTable, columns: Sequence[Column], positions: Sequence[int]) -> list[Column]:
    """The columns, each with the convention in which this table writes it."""
    conventions = Conventions(table.head, is_new=True)
    by_key = [(table.keys[position], column) for position, column in zip(positions, columns, strict=True)]
    written = {
        key: conventions.impose(column)
        for position, (key, column) in zip(positions, by_key, strict=True)
        if is_written(column, table.head.cells(position))
    }
    if table.is_polars:
        plain = _find_plain(table, written)
        written = {key: column for key, column in written.items() if key not in plain}
        by_key = [(key, plain.get(key, column)) for key, column in by_key]
    if not written:
        return [column for _, column in by_key]
    if table.is_polars:
        surveys, n_rows = _survey_batches(table, written)
    else:
        surveys, n_rows = {key: _survey_distinct(table, key, column) for key, column in written.items()}, count(table)
    return [conventions.settle(column, surveys[key], n_rows) if key in written else column for key, column in by_key]


def _find_plain(table: LazyTable, columns: Mapping[str, Column]) -> dict[str, Column]:
    """The columns of nothing but integers, or numbers with a known point. The slow survey would change nothing there.

    Only those that are so in the first rows are tried, so that other tables are spared the pass.
    """
    numbers = [key for key, column in columns.items() if column.kind == "number" and not column.clock]
    head = pl.DataFrame({key: table.head.cells(table.keys.index(key)) for key in numbers})
    plain = {key: with_shown_convention(columns[key], head[key]) for key in numbers}

    def all_cast(key: str) -> pl.Expr:
        dtype = pl.Float64 if plain[key].decimal == "." else pl.Int64
        return pl.col(key).cast(pl.String).cast(dtype, strict=False).count() == pl.col(key).count()

    for rows in (head.lazy(), table.rows.to_native()):
        if plain:
            found = collected(nw.from_native(rows.select(map(all_cast, plain))))
            plain = {key: column for key, column in plain.items() if found[key].item()}
    return plain


def _survey_batches(table: LazyTable, columns: Mapping[str, Column]) -> tuple[dict[str, Survey], int]:
    """Survey the columns of a polars frame, and count its rows, in one pass."""
    rows, totals = table.rows.to_native(), [pl.len()]
    for key, column in columns.items():
        dtype = NOTATIONS[column.kind].verdicts
        verdicts = pl.col(key).map_batches(partial(classify_cells, column), dtype, is_elementwise=True)
        rows = rows.with_columns(verdicts.alias(f"{key} verdict"))
        totals += summarise_verdicts(column, pl.col(f"{key} verdict"), pl.col(key), prefix=key)
    found = collected(nw.from_native(rows.select(totals)))
    return {key: Survey.from_totals(found, prefix=key) for key in columns}, found["len"].item()


def _survey_distinct(table: LazyTable, key: str, column: Column) -> Survey:
    """Plain numbers are too many to list, so each is replaced by one of the same shape, which has the same verdict."""
    text = shape = nw.col(key).cast(nw.String)
    if column.kind == "number":
        is_plain = text.str.contains(_PLAIN_NUMBER.format(marks=".,"))
        zeros = nw.when(is_plain).then(text.str.replace_all("[0-9]+", "0")).otherwise(text)
        needs_length = text.str.contains(f"{GROUPED}|{HUNDREDS}")
        shape = nw.when(needs_length).then(text.str.replace_all("[0-9]", "1")).otherwise(zeros)
    groups = table.rows.select(shape=shape, text=text).drop_nulls().group_by("shape")
    found = _collect_distinct(groups.agg(nw.len(), nw.col("text").min()), column)
    verdicts = pl.lit(classify_cells(column, found["shape"]))
    return Survey.from_totals(found.select(summarise_verdicts(column, verdicts, pl.col("text"), weights=pl.col("len"))))


def _read_batch(column: Column, cells: pl.Series, *, dtype: pl.DataType, from_text: bool) -> pl.Series:
    values = read_cells(column, cells, from_text=from_text).values
    if dtype == pl.Int128:  # A fraction is rounded up, which keeps it on its side of a whole bound.
        return pl.Series([math.ceil(value) if math.isfinite(value) else None for value in values], dtype=dtype)
    return pl.Series(values.astype(float, copy=False), nan_to_null=True).cast(dtype)


def _look_up_categories(table: LazyTable, key: str, column: Column) -> tuple[nw.Expr, dict[Any, int]]:
    """The cells as text, null where missing, and the code of each text that is a known category."""
    text, codes = nw.col(key).cast(nw.String), _read_distinct(table.rows, key, column)
    blank = [spelling for spelling, code in codes.items() if code != code]
    known = {spelling: int(code) for spelling, code in codes.items() if code >= 0}
    return nw.when(~among(text, blank)).then(text) if blank else text, known


def _look_up_values(frame: Frame, key: str, column: Column, *, name: str, is_huge: bool) -> Frame:
    """Add a column's values as ``name``. The engine casts plain numbers itself."""
    text = nw.col(key).cast(nw.String)
    pattern = _PLAIN_NUMBER.format(marks=column.decimal or ".")
    is_plain = text.str.contains(pattern) if column.kind == "number" and not column.clock else text.is_null()
    digits = nw.when(is_plain).then(text.str.replace_all(",", ".", literal=True))
    number: nw.Expr = digits.cast(nw.Int64 if is_huge else nw.Float64)
    values = _read_distinct(frame.filter(~is_plain), key, column)
    if known := {spelling: value for spelling, value in values.items() if value == value}:
        frame, number = with_lookup(frame, key, known, name), nw.coalesce(number, name)
    return frame.with_columns(number.alias(name))


def _read_distinct(rows: Frame, key: str, column: Column) -> dict[str, Any]:
    """The value of each distinct cell, under the engine's spelling of it."""
    found = _collect_distinct(rows.select(key, text=nw.col(key).cast(nw.String)).drop_nulls().unique(), column)
    return dict(zip(found["text"], read_cells(column, found[key]).values.tolist(), strict=True))


def _collect_distinct(cells: Frame, column: Column) -> pl.DataFrame:
    most = _MOST_CATEGORIES if column.kind == "category" else _MOST_LOOKED_UP
    found = collected(cells.head(most + 1))
    if found.height > most:
        remedy = "Is it the right column?" if column.kind == "category" else "Cast it in the engine first."
        raise InputError(
            f"Column {column.name!r} should hold {column.kind} values, but has over {most:,} different texts. {remedy}"
        )
    return found

"""Noticing a column that has lost all its values. Every row would get an answer that takes no account of it."""

import logging
from collections.abc import Iterable, Sequence

import polars as pl

from ..data.column import FEWEST_ROWS, Column
from ..data.conventions import HEAD_ROWS
from ..data.loading import find_columns, resolve_names
from ..data.notation import MISSING_WORDS
from ..data.reading import as_text, storage_of
from ..data.source import Source
from ..io.lazy import LazyTable, count_cells, head_of
from ..support.errors import InputError
from ..support.notes import Note
from ..support.options import option
from .conditions import tests_within

log = logging.getLogger("clusterwhy")

_FEWEST_TO_REFUSE = 50  # Even a column that is blank in nine rows of ten seldom is in so many.


def check_not_empty(rows: Source | LazyTable, inputs: Sequence[Column], model: object, allowed: Iterable[str]) -> None:
    """Refuse many rows that all lack one of the ``inputs``, unless a condition provides for that. Warn of a few."""
    source = head_of(rows)
    exempt = set(resolve_names(source, allowed))
    provided_for = {test.column.input_name for test in tests_within(model) if test.missing}
    for position, column in dict(zip(find_columns(source, inputs), inputs, strict=True)).items():
        name = source.names[position]
        if name in exempt or column.input_name in provided_for:
            continue
        n_rows = _count_if_empty(rows, position, column)
        if n_rows >= _FEWEST_TO_REFUSE:
            raise _empty_error(name, n_rows, is_sheet=source.from_text and source.separator is None)
        if n_rows >= FEWEST_ROWS:
            log.warning(Note("empty_column", {"column": name, "count": n_rows}))


def _count_if_empty(rows: Source | LazyTable, position: int, column: Column) -> int:
    """The number of rows, or 0 if any has a value. The first rows nearly always show one."""
    source = head_of(rows)
    if source.parsed(position):
        return 0
    first = source.cells(position)[:HEAD_ROWS]
    if not storage_of(first) or _has_value(as_text(first), column):
        return 0
    counts = count_cells(rows, position)
    return 0 if _has_value(counts["cell"], column) else int(counts["count"].sum())


def _has_value(cells: pl.Series, column: Column) -> bool:
    is_blank = cells.str.strip_chars().str.to_lowercase().is_in(MISSING_WORDS)
    return (~is_blank | cells.is_in(column.categories)).any()


def _empty_error(name: str, n_rows: int, *, is_sheet: bool) -> InputError:
    remedy = "Fill it in."
    if is_sheet:
        remedy = "If it holds formulas, their results are not stored: open the workbook, recalculate it and save it."
    return InputError(
        f"The rules use {name!r}, which has no value in any of the {n_rows:,} rows. "
        f"{remedy} If it is meant to be empty, use {option('allow_empty', name)}."
    )

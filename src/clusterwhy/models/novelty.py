"""Noticing categories that were renamed since the rules were fitted. Their rows would all take some other rule."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ..data.categories import folded
from ..data.column import Column
from ..data.loading import find_columns, read_columns
from ..data.reading import read_cells, storage_of
from ..data.source import Source, as_source
from ..data.table import UNSEEN, Table
from ..io.lazy import LazyTable, count_cells, head_of
from ..support.errors import InputError, listed
from ..support.forks import polars_can_run
from ..support.notes import Note
from .conditions import tested_categories

log = logging.getLogger("clusterwhy")

# A new value is common with this many rows, and this share of all. Saved rules do not list rarer ones.
_COMMON_ROWS, _COMMON_SHARE = 5, 0.05
_FEWEST_TO_REFUSE = 20  # Fewer rows may all be of a new category by chance.


def read_new_rows(X: Any, inputs: Sequence[Column], model: object) -> Table:
    """The ``inputs`` of a model, or of its rules. Categories are counted only where some are unknown."""
    if isinstance(X, Table):
        return X.select(inputs)
    source = as_source(X)
    table = read_columns(source, inputs)
    doubtful = [column for column in inputs if column.kind == "category" and (table[column] == UNSEEN).any()]
    if doubtful and polars_can_run():
        check_categories(source, doubtful, model)
    return table


def check_categories(rows: Source | LazyTable, inputs: Sequence[Column], model: object) -> None:
    """Warn where a tested category has vanished and a new one is common. Refuse a column that is mostly unknown."""
    tested = tested_categories(model)
    source = head_of(rows)
    for column, position in zip(inputs, find_columns(source, inputs), strict=True):
        if column.name in tested and storage_of(source.cells(position)):
            _check_column(column, tested[column.name], count_cells(rows, position), from_text=source.from_text)


def _check_column(column: Column, tested: set[str], counts: pl.DataFrame, *, from_text: bool) -> None:
    codes = read_cells(column, counts["cell"], from_text=from_text).values
    new = counts.filter(codes == UNSEEN)
    if new.is_empty():
        return
    n_rows = int(counts["count"].filter(~np.isnan(codes)).sum())
    vanished = sorted(tested - {column.categories[int(code)] for code in codes[codes >= 0]})
    commonest, n_commonest = new.row(0)
    is_common = n_commonest >= max(_COMMON_ROWS, _COMMON_SHARE * n_rows)
    n_repeated = new.filter(pl.col("count") >= _COMMON_ROWS)["count"].sum()
    is_mostly_new = n_repeated > n_rows / 2 and (is_common or vanished)
    is_all_new = new["count"].sum() == n_rows
    if is_all_new and _are_codes(new["cell"], column):
        raise InputError(
            f"Column {column.name!r} holds codes such as {commonest}, but the rules were fitted on labels such as "
            f"{listed(sorted(tested), 3)}. Replace the codes with their labels."
        )
    if n_rows >= _FEWEST_TO_REFUSE and (is_mostly_new or is_all_new) and not _may_be_withheld(column, new, n_rows):
        raise InputError(
            f"Most of column {column.name!r} is unknown to the rules: it holds {listed(new['cell'].to_list(), 3)}, "
            f"and they test for {listed(sorted(tested), 3)}. Spell the values as in fitting, or fit the rules again."
        )
    if vanished and is_common:
        facts = {"column": column.name, "category": vanished[0], "count": n_commonest}
        log.warning(Note("vanished_category", facts, (commonest,)))


def _are_codes(cells: pl.Series, column: Column) -> bool:
    """Whether numbers have come in place of words. Unlike a new word, that cannot be chance even in one row."""
    if column.n_withheld and not column.n_steps:
        return False
    new, fitted = (texts.cast(pl.Float64, strict=False) for texts in (cells, pl.Series(column.categories)))
    return new.is_not_null().all() and fitted.is_null().all()


def _may_be_withheld(column: Column, new: pl.DataFrame, n_rows: int) -> bool:
    """Whether the new values may be those that a saved file left out.

    They are not if they are too many, or if several listed categories have all gone and as many common ones have come.
    """
    n_common = (new["count"] >= max(_COMMON_ROWS, _COMMON_SHARE * n_rows)).sum()
    is_renamed = new["count"].sum() == n_rows and n_common >= len(column.categories) > 1 and not column.private
    return len({folded(cell) for cell in new["cell"]}) <= column.n_withheld and not is_renamed

"""Noticing categories that were renamed since the rules were fitted. Their rows would all take some other rule."""

import logging

import numpy as np
import polars as pl

from ..data.categories import folded
from ..data.column import Column
from ..data.loading import find_columns
from ..data.reading import read_cells, storage_of
from ..data.source import Source
from ..data.table import UNSEEN
from ..io.lazy import LazyTable, count_cells, head_of
from ..support.errors import InputError, listed
from ..support.notes import Note
from .conditions import tested_categories
from .ruleset import RuleSet
from .scoretable import ScoreTable

log = logging.getLogger("clusterwhy")

# A new value is common with this many rows, and this share of all. Saved rules do not list rarer ones.
_COMMON_ROWS, _COMMON_SHARE = 5, 0.05
_FEWEST_TO_REFUSE = 20  # Fewer rows may all be of a new category by chance.


def check_categories(model: RuleSet | ScoreTable, rows: Source | LazyTable) -> None:
    """Warn where a tested category has vanished and a new one is common. Refuse a column that is mostly unknown."""
    tested = tested_categories(model)
    source = head_of(rows)
    for column, position in zip(model.inputs, find_columns(source, model.inputs), strict=True):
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
    if n_rows >= _FEWEST_TO_REFUSE and (is_mostly_new or is_all_new) and not _may_be_withheld(column, new, n_rows):
        raise InputError(
            f"Most of column {column.name!r} is unknown to the rules: it holds {listed(new['cell'].to_list(), 3)}, "
            f"and they test for {listed(sorted(tested), 3)}. Spell the values as in fitting, or fit the rules again."
        )
    if vanished and is_common:
        facts = {"column": column.name, "category": vanished[0], "count": n_commonest}
        log.warning(Note("vanished_category", facts, (commonest,)))


def _may_be_withheld(column: Column, new: pl.DataFrame, n_rows: int) -> bool:
    """Whether the new values may be those that a saved file left out.

    They are not if they are too many, or if several listed categories have all gone and as many common ones have come.
    """
    n_common = (new["count"] >= max(_COMMON_ROWS, _COMMON_SHARE * n_rows)).sum()
    is_renamed = new["count"].sum() == n_rows and n_common >= len(column.categories) > 1 and not column.private
    return len({folded(cell) for cell in new["cell"]}) <= column.n_withheld and not is_renamed

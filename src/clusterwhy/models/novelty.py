"""Noticing categories that were renamed since the rules were fitted. Their rows would all take some other rule."""

import logging
from collections.abc import Iterable, Iterator

import narwhals as nw
import numpy as np
import polars as pl

from ..data.column import Column
from ..data.loading import find_columns
from ..data.reading import as_text, read_cells, storage_of
from ..data.source import Source
from ..data.table import UNSEEN
from ..io.engines import collected
from ..io.lazy import LazyTable
from ..support.errors import InputError, listed
from ..support.notes import Note
from .conditions import AtLeast, Condition, Membership
from .ruleset import RuleSet

log = logging.getLogger("clusterwhy")

# A new value is common with this many rows, and this share of all. Saved rules do not list rarer ones.
_COMMON_ROWS, _COMMON_SHARE = 5, 0.05
_FEWEST_TO_REFUSE = 20  # Fewer rows may all be of a new category by chance.
_MOST_VALUES = 100_000  # Bounds what is fetched from an engine.


def check_categories(rules: RuleSet, rows: Source | LazyTable) -> None:
    """Warn where a tested category has vanished and a new one is common. Refuse a column that is mostly unknown."""
    tests = list(_memberships(condition for rule in rules for condition in rule.conditions))
    source = rows.head if isinstance(rows, LazyTable) else rows
    for column, position in zip(rules.inputs, find_columns(source, rules.inputs), strict=True):
        tested = {category for test in tests if test.column == column for category in test.categories}
        if tested and storage_of(source.cells(position)):
            _check_column(column, tested, _count_cells(rows, position), from_text=source.from_text)


def _memberships(conditions: Iterable[Condition]) -> Iterator[Membership]:
    for condition in conditions:
        if isinstance(condition, Membership):
            yield condition
        elif isinstance(condition, AtLeast):
            yield from _memberships(condition.conditions)


def _count_cells(rows: Source | LazyTable, position: int) -> pl.DataFrame:
    """Each distinct ``cell`` and its ``count``, the commonest first."""
    if isinstance(rows, LazyTable):
        groups = rows.rows.select(cell=nw.col(rows.keys[position])).group_by("cell").agg(count=nw.len())
        counts = collected(groups.sort("count", descending=True).head(_MOST_VALUES))
    else:
        counts = pl.Series("cell", rows.cells(position)).value_counts()
    return counts.with_columns(cell=as_text(counts["cell"])).sort("count", "cell", descending=[True, False])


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
    if n_rows >= _FEWEST_TO_REFUSE and (is_mostly_new or new["count"].sum() == n_rows):
        raise InputError(
            f"Most of column {column.name!r} is unknown to the rules: it holds {listed(new['cell'].to_list(), 3)}, "
            f"and they test for {listed(sorted(tested), 3)}. Spell the values as in fitting, or fit the rules again."
        )
    if vanished and is_common:
        facts = {"column": column.name, "category": vanished[0], "count": n_commonest}
        log.warning(Note("vanished_category", facts, (commonest,)))

"""Noticing categories that were renamed since the rules were fitted. Their rows would all take some other rule."""

import logging
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any, Literal

import numpy as np
import polars as pl
from msgspec import Struct

from ..data.categories import folded
from ..data.column import Column
from ..data.loading import find_columns, read_columns
from ..data.reading import read_cells, storage_of
from ..data.source import Source, as_source
from ..data.table import UNSEEN, Table
from ..io.lazy import LazyTable, count_cells, head_of
from ..support.errors import InputError
from ..support.forks import polars_can_run
from ..support.notes import Note
from ..support.options import option
from .conditions import tested_categories

log = logging.getLogger("clusterwhy")

# A new value is common with this many rows, and this share of all. Saved rules do not list rarer ones.
_COMMON_ROWS, _COMMON_SHARE = 5, 0.05
_FEWEST_TO_REFUSE = 20  # Fewer rows may all be of a new category by chance.
# Among many rows, a smaller share is clear enough.
_MANY_ROWS, _SHARE_OF_MANY = 20, 0.01


class Renaming(Struct, frozen=True):
    """A column whose values seem to have changed their names.

    Attributes
    ----------
    sign
        A tested category has ``"vanished"``, the values are ``"mostly new"``, or ``"codes"`` have replaced labels.
    new, n_rows
        The commonest unknown value, and its rows.
    category
        The tested category that it may stand for.
    is_clear
        False if the rows are too few to tell.
    """

    column: str
    sign: Literal["vanished", "mostly new", "codes"]
    new: str
    n_rows: int
    category: str
    is_clear: bool = True

    def __str__(self) -> str:
        from .wording import plural

        meant = "LABEL" if self.sign == "codes" else self.category  # A code gives no hint of its label.
        rename = option("recode", {self.column: {self.new: meant}})
        allow = option("allow_new", self.column)
        found = f"{self.new!r} ({plural(self.n_rows, 'row')})"
        if self.sign == "codes":
            return (
                f"Column {self.column!r} holds codes such as {self.new}, but the rules were fitted on labels. "
                f"Replace the codes with their labels, or say what each one means, as in {rename}. "
                f"If they are new categories, use {allow}."
            )
        if self.sign == "vanished":
            cause = f"The rules test {self.column!r} for {self.category!r}, which no row has, and do not know {found}."
        else:
            cause = f"Most of column {self.column!r} is unknown to the rules, such as {found}."
        return f"{cause} If it was renamed, say so, as in {rename}. If it is a new category, use {allow}."


def check_categories(rows: Source | LazyTable, inputs: Sequence[Column], model: object) -> None:
    """Refuse a table whose categories were clearly renamed, and warn where they may have been."""
    from_text = head_of(rows).from_text
    for column, tested, counts in _count_tested(rows, inputs, model):
        found = _find_renaming(column, tested, counts, from_text=from_text)
        if found is None:
            _warn_of_unknown(column, counts, from_text=from_text)
        elif found.is_clear:
            raise InputError(str(found))
        else:
            facts = {"column": found.column, "category": found.category, "count": found.n_rows}
            log.warning(Note("vanished_category", facts, (found.new,)))


def warn_of_new_categories(rows: Source, inputs: Sequence[Column], model: object) -> None:
    """For estimators, which refuse no category and have no ``recode``."""
    for column, tested, counts in _count_tested(rows, inputs, model):
        new = _unknown(column, counts, from_text=rows.from_text)
        n_new = int(new["count"].sum())
        if n_new >= _COMMON_ROWS or _find_renaming(column, tested, counts, from_text=rows.from_text):
            log.warning(Note("new_categories", {"column": column.name, "count": n_new}, tuple(new["cell"])))


def read_new_rows(
    X: Any,
    inputs: Sequence[Column],
    model: object,
    check: Callable[[Source, Sequence[Column], object], None] = check_categories,
) -> Table:
    """The ``inputs`` of a model, or of its rules. Categories are counted only where some are unknown."""
    if isinstance(X, Table):
        return X.select(inputs)
    source = as_source(X)
    table = read_columns(source, inputs)
    doubtful = [column for column in inputs if column.kind == "category" and (table[column] == UNSEEN).any()]
    if doubtful and polars_can_run():
        check(source, doubtful, model)
    return table


def find_renamings(rows: Source | LazyTable, inputs: Sequence[Column], model: object) -> Iterator[Renaming]:
    for column, tested, counts in _count_tested(rows, inputs, model):
        if found := _find_renaming(column, tested, counts, from_text=head_of(rows).from_text):
            yield found


def _count_tested(
    rows: Source | LazyTable, inputs: Sequence[Column], model: object
) -> Iterator[tuple[Column, set[str], pl.DataFrame]]:
    """Each column whose categories are tested, those categories, and the counts of its cells."""
    tested = tested_categories(model)
    source = head_of(rows)
    for column, position in zip(inputs, find_columns(source, inputs), strict=True):
        if column.name in tested and not column.allows_new and storage_of(source.cells(position)):
            yield column, tested[column.name], count_cells(rows, position)


def _unknown(column: Column, counts: pl.DataFrame, *, from_text: bool) -> pl.DataFrame:
    return counts.filter(read_cells(column, counts["cell"], from_text=from_text).values == UNSEEN)


def _warn_of_unknown(column: Column, counts: pl.DataFrame, *, from_text: bool) -> None:
    """Unknown values beside the known ones may be new, or come from a renaming in some of the rows."""
    new = _unknown(column, counts, from_text=from_text)
    if column.n_withheld:  # The rarer ones may have been there in fitting.
        new = new.filter(pl.col("count") >= _COMMON_ROWS)
    if (n_new := int(new["count"].sum())) >= _COMMON_ROWS:
        facts = {"column": column.name, "count": n_new, "share": n_new / int(counts["count"].sum())}
        log.warning(Note("unknown_categories", facts, tuple(new["cell"])))


def _find_renaming(column: Column, tested: set[str], counts: pl.DataFrame, *, from_text: bool) -> Renaming | None:
    codes = read_cells(column, counts["cell"], from_text=from_text).values
    new = counts.filter(codes == UNSEEN)
    if new.is_empty():
        return None
    n_rows = int(counts["count"].filter(~np.isnan(codes)).sum())
    vanished = tested - {column.categories[int(code)] for code in codes[codes >= 0]}
    commonest, n_commonest = new.row(0)
    is_common = n_commonest >= max(_COMMON_ROWS, _COMMON_SHARE * n_rows)
    n_repeated = new.filter(pl.col("count") >= _COMMON_ROWS)["count"].sum()
    is_mostly_new = n_repeated > n_rows / 2 and (is_common or vanished)
    is_all_new = new["count"].sum() == n_rows
    missed = vanished.difference(column.private)  # A rare category is often absent.
    (nearest,) = get_close_matches(commonest, missed or vanished or tested, n=1, cutoff=0)
    are_enough = n_rows >= _FEWEST_TO_REFUSE
    if is_all_new and _are_codes(new["cell"], column):
        return Renaming(column.name, "codes", commonest, n_commonest, nearest)
    if missed and (is_common or n_commonest >= max(_MANY_ROWS, _SHARE_OF_MANY * n_rows)):
        return Renaming(column.name, "vanished", commonest, n_commonest, nearest, is_clear=are_enough)
    if are_enough and (is_mostly_new or is_all_new) and not _may_be_withheld(column, new, n_rows):
        return Renaming(column.name, "mostly new", commonest, n_commonest, nearest)
    if vanished and is_common:
        return Renaming(column.name, "vanished", commonest, n_commonest, nearest, is_clear=False)
    return None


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

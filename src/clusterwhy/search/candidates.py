"""Choosing the columns among which a cluster's description is sought, in a table too wide to search whole."""

import numpy as np

from ..data.column import Column
from ..data.sampling import stratified_sample
from ..data.table import Table
from ..support.arrays import Indices
from .bins import column_strengths
from .sample import GLANCE, MAX_COLUMNS
from .words import own_words, with_only, word_columns

# Among many columns some fit a few members by luck, so a small cluster gets fewer to choose from.
_FEWEST_COLUMNS, _MEMBERS_FOR_A_COLUMN = 16, 4

Candidates = tuple[Column, ...]


def choose_candidates(
    table: Table, classes: Indices, rng: np.random.Generator, *, positive: bool = False
) -> list[Candidates] | None:
    """For each class, the columns that alone set it apart best. None if all classes can search all columns."""
    if word_columns(table):
        return _with_words(table, classes, rng, positive=positive)
    if len(table.columns) <= MAX_COLUMNS:
        return None
    some = stratified_sample(classes, GLANCE, rng)[0]
    strengths = column_strengths(table.take(some), classes[some], positive=positive)
    counts = np.clip(np.bincount(classes) // _MEMBERS_FOR_A_COLUMN, _FEWEST_COLUMNS, MAX_COLUMNS)
    strongest = (np.argsort(-own, kind="stable")[:count] for own, count in zip(strengths.T, counts, strict=True))
    return [tuple(table.columns[at] for at in np.sort(places)) for places in strongest]


def _with_words(table: Table, classes: Indices, rng: np.random.Generator, *, positive: bool) -> list[Candidates]:
    """Each class's share of the other columns, and then its own words."""
    others, words = with_only(table, []), own_words(table, classes, positive=positive)
    chosen = choose_candidates(others, classes, rng, positive=positive) or [others.columns] * len(words)
    return [(*own, *some) or table.columns[:1] for own, some in zip(chosen, words, strict=True)]

"""Choosing, among the thousands of words of a text, those that a search should see."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from ..data.column import Column
from ..data.sparse import SparseTable
from ..data.table import Table
from ..support.arrays import Floats, Indices

_FEWEST_HITS = 2  # One member is no evidence that a word belongs to a cluster.
# A cluster's candidates: its own words, and those that part it from the rows that use them too, for it and against it.
# With more, what a description gains on its own rows is lost on others.
_OWN, _FOR, _AGAINST = 50, 15, 25
_FEW_ROWS = 4  # Added to a word's rows, so that the difference of a few counts for less.


def word_columns(table: Table) -> list[Column]:
    if isinstance(table, SparseTable):
        return list(table.sparse_columns)
    return [column for column in table.columns if column.is_word]


def with_only(table: Table, words: Iterable[Column]) -> Table:
    """The table without its other words."""
    kept = {column.name for column in words}
    return table.select(column for column in table.columns if not column.is_word or column.name in kept)


def shared_words(table: Table, classes: Indices, most: int) -> list[Column]:
    """The most telling words, the classes choosing in turn."""
    words = word_columns(table)
    if not words:
        return []
    scores = word_scores(count_hits(word_matrix(table), classes), classes)
    turns = np.argsort(-scores, axis=1, kind="stable")[:, :most].T.ravel()
    return [words[at] for at in list(dict.fromkeys(turns.tolist()))[:most]]


def own_words(table: Table, classes: Indices, *, positive: bool) -> list[list[Column]]:
    """For each class, the words among which its description is sought. If ``positive``, only words that it has."""
    words, matrix = word_columns(table), word_matrix(table)
    by_row, chosen = matrix.tocsr(), []
    for code, scores in enumerate(word_scores(count_hits(matrix, classes), classes)):
        own = highest(scores, _OWN)
        is_member = classes == code
        likeness = np.where(is_member, 0, matrix[:, own] @ scores[own])
        rivals = highest(likeness, int(is_member.sum())) if likeness.any() else np.flatnonzero(~is_member)
        inside, outside = (by_row[rows].sum(axis=0) for rows in (np.flatnonzero(is_member), rivals))
        contrasts = (inside - outside) / np.sqrt(inside + outside + _FEW_ROWS)
        contrasts[own] = 0
        against = () if positive else highest(-contrasts, _AGAINST)
        chosen.append([words[at] for at in (*own, *highest(contrasts, _FOR), *against)])
    return chosen


def highest(scores: Floats, most: int) -> Indices:
    """The places of the highest scores above zero."""
    above = np.flatnonzero(scores > 0)
    return above[np.argsort(-scores[above], kind="stable")[:most]]


def word_matrix(table: Table) -> sparse.csc_array:
    if isinstance(table, SparseTable):
        return table.sparse_matrix()
    return sparse.csc_array(table.select(word_columns(table)).matrix())


def word_scores(hits: Floats, classes: Indices) -> Floats:
    """For each class and word: the F1 of "has this word", less what chance would give."""
    sizes = np.bincount(classes)[:, None]
    totals = hits.sum(axis=0)
    excess = hits - sizes * totals / len(classes)
    return np.where(hits >= _FEWEST_HITS, 2 * excess / np.maximum(sizes + totals, 1), 0)


def count_hits(matrix: sparse.csc_array, classes: Indices) -> Floats:
    """For each class and word, the members that have it."""
    members = sparse.csc_array((np.ones(len(classes), np.float32), (classes, np.arange(len(classes)))))
    return (members @ matrix).toarray().astype(float)

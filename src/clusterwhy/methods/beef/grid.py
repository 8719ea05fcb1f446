"""A table reduced to ranks, on which every kind of box is a list of upper limits.

A column of numbers has three *sides*: up, down and gap. A column of categories has a side for each category, and one
for gaps. A row needs a *level* on up to two sides of each column, and is in a box whose limits reach all of them::

    value      1.5   2.0   7.0   gap
    up          1     2     3
    down        3     2     1
    gap                           1

So the limits (3, 2, 0) are ``2.0 <= x <= 7.0``, and (0, 0, 1) are ``x is missing``.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...data.labels import Labels
from ...data.sampling import rows_by_class
from ...data.table import Table, missing_mask
from ...support.arrays import Indices, Mask, Values

Subset = tuple[int, ...]
Levels = NDArray[np.int32]

_CACHED_ROWS = 1_500_000


class RankBox(NamedTuple):
    """The indices of a box's columns, and of the rows inside."""

    columns: Subset
    rows: Indices


class Needs(NamedTuple):
    """What each row needs of a box on some columns.

    Attributes
    ----------
    sides, levels
        As (rows, 2 * columns). Level 0 needs nothing.
    top, column
        For each side: its highest level, and its column.
    least
        For each side: the least sum of its limit and its opposite's, ``side ^ 1``, that takes in two values.
        It is 0 where one value will do.
    """

    sides: Levels
    levels: Levels
    top: Levels
    column: Levels
    least: Levels

    def within(self, limits: Levels) -> Mask:
        return np.logical_and.reduce(self.levels <= limits[self.sides], axis=1)

    def around(self, rows: Indices) -> Levels:
        """The limits of the tightest box round some rows."""
        limits = np.zeros_like(self.top)
        np.maximum.at(limits, self.sides[rows].ravel(), self.levels[rows].ravel())
        return limits

    def widened(self, limits: Levels) -> Levels:
        """The limits, with each interval of one value stretched to the next."""
        limits = limits.copy()
        for side in np.flatnonzero(self.least):
            if 0 < limits[side] < self.top[side] and limits[side] + limits[side ^ 1] < self.least[side]:
                limits[side] += 1
        return limits

    def places(self, sides: Values, levels: Values | int) -> Indices:
        """One number for each side and level, counting through the levels of one side after another."""
        return np.asarray((np.cumsum(self.top + 1) - self.top - 1)[sides] + levels, np.intp)


class RankGrid:
    """Labelled rows, with the ``members`` of each label. Each column is ranked when it is first used."""

    def __init__(self, table: Table, labels: Labels) -> None:
        self.table, self.labels = table, labels
        self.members = rows_by_class(labels.codes, len(labels.classes))
        self.needs = lru_cache(min(64, 1 + _CACHED_ROWS // len(table)))(self._needs)
        self._ranked: dict[int, tuple[Levels, int]] = {}

    def __len__(self) -> int:
        return len(self.table)

    def ranks(self, column: int) -> tuple[Levels, int]:
        """Each row's place among the column's distinct values, and their number, which is also the place of a gap."""
        if column not in self._ranked:
            values = self.table[self.table.columns[column]]
            present = ~missing_mask(values)
            distinct, places = np.unique(values[present], return_inverse=True)
            ranks = np.full(len(values), len(distinct), np.int32)
            ranks[present] = places
            self._ranked[column] = ranks, len(distinct)
        return self._ranked[column]

    def _needs(self, columns: Subset) -> Needs:
        sides, levels = np.empty((2, len(self), 2 * len(columns)), np.int32)
        facts: list[tuple[int, int, int]] = []
        for at, column in enumerate(columns):
            (ranks, size), first, up, down = self.ranks(column), len(facts), 2 * at, 2 * at + 1
            if self.table.columns[column].kind == "category":
                sides[:, up] = sides[:, down] = first + ranks
                levels[:, up], levels[:, down] = 1, 0
                facts += [(1, column, 0)] * (size + 1)
            else:
                is_missing = ranks == size
                sides[:, up], sides[:, down] = first + 2 * is_missing, first + 1
                levels[:, up], levels[:, down] = np.where(is_missing, 1, ranks + 1), size - ranks
                # An interval on a flag could only take in both of its values, and so would say nothing.
                facts += [(size, column, size + 2 if size > 2 else 0)] * 2 + [(int(is_missing.any()), column, 0)]
            facts += [(0, column, 0)] * (len(facts) % 2)  # Keeps ``side ^ 1`` within a column.
        return Needs(sides, levels, *np.array(facts, np.int32).T.copy())

    def enclose(self, columns: Subset, rows: Indices) -> RankBox:
        """A smallest box round some rows whose intervals each take in two values."""
        needs = self.needs(columns)
        return RankBox(columns, np.flatnonzero(needs.within(needs.widened(needs.around(rows)))))

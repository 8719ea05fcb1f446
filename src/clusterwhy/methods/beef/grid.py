"""A table reduced to ranks, on which every kind of box is a list of upper limits, and the measures of such boxes.

A column of numbers has three *sides*: up, down and missing. A column of categories has one for each category, and one
for missing values. A row needs a *level* on up to two sides of a column, and is in a box whose limits reach them all::

    value      1.5   2.0   7.0   NaN
    up          1     2     3
    down        3     2     1
    missing                       1

So the limits (3, 2, 0) are ``2.0 <= x <= 7.0``, and (0, 0, 1) are ``x is missing``.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...data.labels import Labels
from ...data.sampling import rows_by_class
from ...data.table import Table, missing_mask
from ...support.arrays import Floats, Indices, Mask, Values
from ...support.compiled import inner, kernel

Subset = tuple[int, ...]
Levels = NDArray[np.int32]

# Bounds on the memory that cached subsets of columns take: their rows in all, and their number.
_CACHED_ROWS, _CACHED_SUBSETS = 1_500_000, 64
# Weighted sums that differ by less than this differ only by rounding.
EPSILON = 1e-9

Count = Literal["overlap", "impurity", "exclusion"]


class RankBox(NamedTuple):
    """The indices of a box's columns, and of the rows inside."""

    columns: Subset
    rows: Indices


class Needs:
    """What each row needs of a box on some columns.

    Attributes
    ----------
    top, column
        For each side: its highest level, and its column.
    least
        For each side: the least sum of its limit and its opposite's, ``side ^ 1``, that takes in two values.
        It is 0 where one value will do.
    firsts
        For each side: the place of its level 0.
    """

    def __init__(self, grid: "RankGrid", columns: Subset) -> None:
        by_side: list[tuple[int, int, int]] = []  # As (top, column, least).
        by_column = []
        for column in columns:
            ranks, size = grid.ranks(column)
            is_category = grid.table.columns[column].kind == "category"
            by_column.append((column, size, is_category, len(by_side)))
            if is_category:
                by_side += [(1, column, 0)] * (size + 1)
            else:
                # An interval on a flag could only take in both of its values, and so would say nothing.
                bound = (size, column, size + 2 if size > 2 else 0)
                by_side += [bound, bound, (int(ranks.max() == size), column, 0)]
            if len(by_side) % 2:
                by_side.append((0, column, 0))  # Keeps ``side ^ 1`` within a column.
        self.top, self.column, self.least = np.array(by_side, np.int32).T.copy()
        self.firsts = np.cumsum(self.top + 1) - self.top - 1
        self._ranks, self._layout = grid.all_ranks, np.array(by_column, np.int32)

    @cached_property
    def of_rows(self) -> tuple[Levels, Levels]:
        """The sides and the levels, each as (rows, 2 * columns). Level 0 needs nothing."""
        sides, levels = np.empty((2, self._ranks.shape[1], 2 * len(self._layout)), np.int32)
        _list_needs(self._ranks, self._layout, sides, levels)
        return sides, levels

    def within(self, limits: Levels) -> Mask:
        return self._failures(limits) == 0

    def deciding(self, limits: Levels) -> Indices:
        """Each side's rows: those inside, and those that only it keeps out. As ``place * n_rows + row``, in order."""
        failures = self._failures(limits)
        near = np.flatnonzero(failures <= 1)
        keys = np.empty(2 * len(self._layout) * len(near), np.intp)
        return np.sort(keys[: _list_deciding(self._ranks, self._layout, limits, self.firsts, near, failures, keys)])

    def _failures(self, limits: Levels) -> Levels:
        failures = np.zeros(self._ranks.shape[1], np.int32)
        _count_failures(self._ranks, self._layout, limits, failures)
        return failures

    def around(self, rows: Indices) -> Levels:
        """The limits of the tightest box round some rows."""
        limits, (sides, levels) = np.zeros_like(self.top), self.of_rows
        np.maximum.at(limits, sides[rows].ravel(), levels[rows].ravel())
        return limits

    def widen(self, limits: Levels) -> Levels:
        """The limits, with each interval of one value stretched to the next."""
        limits = limits.copy()
        for side in np.flatnonzero(self.least):
            if 0 < limits[side] < self.top[side] and limits[side] + limits[side ^ 1] < self.least[side]:
                limits[side] += 1
        return limits

    def places(self, sides: Values, levels: Values | int) -> Indices:
        """One number for each side and level, counting through the levels of one side after another."""
        return np.asarray(self.firsts[sides] + levels, np.intp)

    def locate(self, places: Indices) -> tuple[Indices, Indices]:
        """The side and the level of each place."""
        sides = np.searchsorted(self.firsts, places, "right") - 1
        return sides, places - self.firsts[sides]


class RankGrid:
    """Labelled rows, with the ``members`` of each label. Each column is ranked when it is first used."""

    def __init__(self, table: Table, labels: Labels) -> None:
        self.table, self.labels = table, labels
        self.members = rows_by_class(labels.codes, len(labels.classes))
        self.needs = lru_cache(min(_CACHED_SUBSETS, 1 + _CACHED_ROWS // len(table)))(partial(Needs, self))
        self.all_ranks = np.empty((len(table.columns), len(table)), np.int32)
        self._sizes: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self.table)

    def ranks(self, column: int) -> tuple[Levels, int]:
        """Each row's rank among the column's distinct values, and their number, which is a missing value's rank."""
        if column not in self._sizes:
            values = self.table[self.table.columns[column]]
            present = ~missing_mask(values)
            distinct, places = np.unique(values[present], return_inverse=True)
            ranks = np.full(len(values), len(distinct), np.int32)
            ranks[present] = places
            self.all_ranks[column], self._sizes[column] = ranks, len(distinct)
        return self.all_ranks[column], self._sizes[column]

    def enclose(self, columns: Subset, rows: Indices) -> RankBox:
        """A smallest box round some rows whose intervals each take in two values."""
        needs = self.needs(columns)
        return RankBox(columns, np.flatnonzero(needs.within(needs.widen(needs.around(rows)))))


class Cost(NamedTuple):
    """Counts of rows.

    Attributes
    ----------
    overlap : int
        Each row once for every pair of boxes that contain it.
    impurity : int
        Rows in a box of another label.
    exclusion : int
        Rows in no box.
    """

    overlap: int
    impurity: int
    exclusion: int

    def __str__(self) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in self._asdict().items())


class Shares(NamedTuple):
    """Shares from 0 to 1.

    Attributes
    ----------
    purity : float
        A box's share of rows with its label, averaged over the boxes by their rows.
    overlap, inclusion : float
        The share of rows in two boxes or more, and in any box.
    """

    purity: float
    overlap: float
    inclusion: float


def shortfalls(shares: Shares | tuple[Floats, Floats, Floats], thresholds: Shares) -> Floats:
    """How far purity, overlap and inclusion are on the wrong side of their thresholds, along the first axis."""
    purity, overlap, inclusion = shares
    amounts = np.array([thresholds.purity - purity, overlap - thresholds.overlap, thresholds.inclusion - inclusion])
    return np.where(amounts > EPSILON, amounts, 0.0)


def count_labels(rows: Indices, labels: Labels) -> Indices:
    return np.bincount(labels.codes[rows], minlength=len(labels.classes))


def has_majority(box: RankBox, labels: Labels) -> bool:
    """Whether one label is more frequent in the box than any other."""
    counts = count_labels(box.rows, labels)
    return bool(len(box.rows) and np.count_nonzero(counts == counts.max()) == 1)


def count_covering(boxes: Sequence[RankBox], n_rows: int) -> Indices:
    """The number of boxes that each row is in."""
    depth = np.zeros(n_rows, np.intp)
    for box in boxes:
        depth[box.rows] += 1
    return depth


def cost_of(boxes: Sequence[RankBox], labels: Labels) -> Cost:
    depth = count_covering(boxes, len(labels.codes))
    impure = np.zeros(len(depth), bool)
    for box in boxes:
        impure[box.rows] |= labels.codes[box.rows] != count_labels(box.rows, labels).argmax()
    return Cost(int(depth @ (depth - 1)) // 2, int(impure.sum()), int((depth == 0).sum()))


def shares_of(boxes: Sequence[RankBox], labels: Labels) -> Shares:
    depth = count_covering(boxes, len(labels.codes))
    purity = sum(count_labels(box.rows, labels).max() for box in boxes) / depth.sum()
    return Shares(float(purity), float(np.mean(depth > 1)), float(np.mean(depth > 0)))


# A ``layout`` has a row for each of a box's columns: its index, its distinct values, 1 for a category, its first side.


@inner
def _need(rank: int, layout: Levels, slot: int) -> tuple[int, int]:
    """A side and a level. Each column has two slots for them."""
    size, is_category, first = layout[slot // 2, 1], layout[slot // 2, 2], layout[slot // 2, 3]
    if is_category:
        return first + rank, 1 - slot % 2
    if slot % 2:
        return first + 1, size - rank
    return (first + 2, 1) if rank == size else (first + 0, rank + 1)


@kernel
def _list_needs(ranks: Levels, layout: Levels, sides: Levels, levels: Levels) -> None:
    for row in range(len(sides)):
        for slot in range(2 * len(layout)):
            sides[row, slot], levels[row, slot] = _need(ranks[layout[slot // 2, 0], row], layout, slot)


@kernel
def _count_failures(ranks: Levels, layout: Levels, limits: Levels, failures: Levels) -> None:
    """The sides that keep each row out. It spells out ``_need``, so as to run on several rows at once."""
    for at in range(len(layout)):
        own, size, first = ranks[layout[at, 0]], layout[at, 1], layout[at, 3]
        if layout[at, 2]:
            for row in range(len(own)):
                failures[row] += limits[first + own[row]] == 0
        else:
            stop, start, bars_missing = limits[first], size - limits[first + 1], int(limits[first + 2] == 0)
            for row in range(len(own)):
                failures[row] += bars_missing if own[row] == size else (own[row] >= stop) + (own[row] < start)


@kernel
def _list_deciding(
    ranks: Levels, layout: Levels, limits: Levels, firsts: Indices, near: Indices, failures: Levels, keys: Indices
) -> int:
    count = 0
    for slot in range(2 * len(layout)):
        own = ranks[layout[slot // 2, 0]]
        for row in near:
            side, level = _need(own[row], layout, slot)
            keys[count] = (firsts[side] + level) * len(own) + row
            count += (level > 0) & ((level > limits[side]) == failures[row])
    return count

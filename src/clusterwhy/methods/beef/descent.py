"""Coordinate descent on boxes, which both solvers use: move one bound to its best place, and repeat."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices, Values
from ...support.compiled import inner, kernel
from .grid import EPSILON, Levels, RankBox, RankGrid, Subset

# Keys to minimise, the first before the others.
Loss = Callable[["Totals"], Sequence[Floats]]
# A move must keep a box as pure as it is, or else its label in the majority. Otherwise a small cluster's box would be
# spent on covering other rows. The tolerance absorbs the rounding of running sums.
_MAJORITY, _TOLERANCE = 0.51, 1e-6


class Totals(NamedTuple):
    """Weighted counts of rows, with an entry for each move that is considered.

    ``held`` and ``right`` count a row once for each box that it is in, or that has its label too. ``covered`` and
    ``shared`` are the rows in one box or more, and in two or more, and ``supported`` those in a box of their own
    label. The others are as in :class:`Cost`.
    """

    held: Values
    right: Values
    covered: Values
    shared: Values
    overlap: Values
    impurity: Values
    supported: Values


@dataclass
class MovableBox:
    """A box by its limits.

    Attributes
    ----------
    spans_two
        Each interval must take in two values.
    stops
        If given, the only ``Needs.places`` at which a bound may rest.
    """

    columns: Subset
    limits: Levels
    spans_two: bool = False
    stops: Indices | None = None


class _Rows(NamedTuple):
    """Each row's label and weight, the boxes that hold it, and those of them with another label."""

    codes: Indices
    weights: Floats
    depth: Levels
    foreign: Levels


class Descent:
    """Moves the bounds of some boxes, none of them empty."""

    def __init__(self, movables: Sequence[MovableBox], grid: RankGrid, weights: Floats | None = None) -> None:
        self.movables, self._needs = movables, [grid.needs(movable.columns) for movable in movables]
        weights = np.ones(len(grid)) if weights is None else weights
        self._rows = _Rows(grid.labels.codes.astype(np.intp), weights, *np.zeros((2, len(grid)), np.int32))
        self._totals = np.zeros(len(Totals._fields))
        self._placed = [self._contents(at) for at in range(len(movables))]
        for rows, code in self._placed:
            _place(self._rows, rows, code, 1, self._totals)

    @property
    def boxes(self) -> list[RankBox]:
        return [RankBox(movable.columns, rows) for movable, (rows, _) in zip(self.movables, self._placed, strict=True)]

    @property
    def totals(self) -> Totals:
        return Totals._make(self._totals)

    def moves(self, loss: Loss, max_rounds: int) -> Iterator[None]:
        """Let the boxes take turns until none can lower the loss. Pauses after each turn."""
        idle = 0
        for turn in range(max_rounds * len(self.movables)):
            at, own = turn % len(self.movables), np.zeros_like(self._totals)
            _place(self._rows, *self._placed[at], -1, own)
            self._totals -= own
            if self._move(at, own, loss):
                self._placed[at], idle = self._contents(at), 0
            else:
                idle += 1
            _place(self._rows, *self._placed[at], 1, self._totals)
            if idle == len(self.movables):
                return
            yield

    def _contents(self, at: int) -> tuple[Indices, int]:
        """A box's rows and its label."""
        rows = np.flatnonzero(self._needs[at].within(self.movables[at].limits))
        return rows, int(np.bincount(self._rows.codes[rows], self._rows.weights[rows]).argmax())

    def _move(self, at: int, now: Floats, loss: Loss) -> bool:
        """Make the best move of a box whose part, ``now``, is out of the totals. Returns whether there was one."""
        movable, needs = self.movables[at], self._needs[at]
        limits, keys = movable.limits, needs.deciding(movable.limits)
        most = 1 + len(limits) + len(keys)
        moves, after = np.empty((2, most), np.intp), np.empty((len(now), most))
        count = _list_moves(self._rows, self._placed[at][1], keys, needs.firsts, limits, now, moves, after)
        sides, levels = moves[:, :count]
        allowed = np.ones(count, bool)
        if movable.spans_two:
            opposite = limits[sides ^ 1]
            allowed &= (levels == 0) | (opposite == 0) | (levels + opposite >= needs.least[sides])
        if movable.stops is not None:
            allowed &= np.isin(needs.places(sides, levels), movable.stops)
        allowed[0] = True  # Staying comes first, so that it wins any tie.
        best = np.flatnonzero(allowed)
        for key in loss(Totals._make(self._totals[:, None] + after[:, :count])):
            best = best[key[best] <= key[best].min() + EPSILON]
        limits[sides[best[0]]] = levels[best[0]]
        return bool(best[0])


@inner
def _add_effects(rows: _Rows, row: int, code: int, sign: int, totals: Floats) -> None:
    """What a row adds to each of the ``Totals``, by joining a box of this label."""
    weight, is_own = sign * rows.weights[row], rows.codes[row] == code
    depth, foreign = rows.depth[row], rows.foreign[row]
    totals[0] += weight
    totals[1] += weight * is_own
    totals[2] += weight * (depth == 0)
    totals[3] += weight * (depth == 1)
    totals[4] += weight * depth
    totals[5] += weight * (not is_own and foreign == 0)
    totals[6] += weight * (is_own and depth == foreign)


@kernel
def _place(rows: _Rows, inside: Indices, code: int, step: int, totals: Floats) -> None:
    """Put a box in, or with a ``step`` of -1 take it out. Either way, add its part of the totals to ``totals``."""
    for row in inside:
        if step > 0:
            _add_effects(rows, row, code, step, totals)
        rows.depth[row] += step
        rows.foreign[row] += step * (rows.codes[row] != code)
        if step < 0:
            _add_effects(rows, row, code, -step, totals)


@kernel
def _list_moves(
    rows: _Rows, code: int, keys: Indices, firsts: Indices, limits: Levels, now: Floats, moves: Indices, after: Floats
) -> int:
    """List staying, then each side and level that leaves the box pure enough, with its totals. Returns their number.

    ``keys`` are those of ``Needs.deciding``. Each side is first closed, and then opened a level at a time.
    """
    n_rows, totals = len(rows.codes), now.copy()
    least_right = min(now[1], _MAJORITY * now[0])
    moves[0, 0], moves[1, 0], count, start = 0, limits[0], 1, 0
    for j in range(len(now)):
        after[j, 0] = now[j]
    for side in range(len(limits)):
        first, stop = firsts[side] * n_rows, start
        while stop < len(keys) and (side + 1 == len(limits) or keys[stop] < firsts[side + 1] * n_rows):
            stop += 1
        for j in range(len(now)):
            totals[j] = now[j]
        for key in keys[start:stop]:
            if key < first + (limits[side] + 1) * n_rows:
                _add_effects(rows, key % n_rows, code, -1, totals)
        level = 0
        for at in range(start, stop + 1):
            upcoming, row = divmod(keys[at] - first, n_rows) if at < stop else (-1, 0)
            is_pure = totals[1] > _TOLERANCE and totals[1] * now[0] >= totals[0] * least_right - _TOLERANCE
            if upcoming != level and is_pure:
                moves[0, count], moves[1, count] = side, level
                for j in range(len(now)):
                    after[j, count] = totals[j]
                count += 1
            if at < stop:
                _add_effects(rows, row, code, 1, totals)
            level = upcoming
        start = stop
    return count

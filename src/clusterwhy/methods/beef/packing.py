"""How many rows of one label some number of pure boxes can hold, if the boxes share no row.

The bounds on that number tighten in three steps, each dearer than the last:

1. No box holds more rows than the largest pure box.
2. Give each row a weight ``w`` from 0 to 1. Then ``j`` boxes cover at most ``sum(1 - w)`` rows plus ``j`` times the
   weight of the heaviest pure box. A linear program picks the weights.
3. clingo finds the best boxes, among the rows that step 2 has not ruled out.

The first two also hold for boxes that share rows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from ...support.arrays import Floats, Indices
from ...support.compiled import kernel
from .grid import Levels, RankBox
from .problem import Progress, Scope, columns_in
from .program import solve, write_packing

# Step 2's rounds, the heavy boxes that each adds to the linear program, and the greedy restarts for each box wanted.
# More of each may spare a run of clingo, and takes longer itself.
_ROUNDS, _NEW_BOXES, _RESTARTS = 40, 6, 4
# Bounds are whole rows, so step 2 stops when it can gain less than this.
_LEAST_GAIN = 0.5
# Above the linear program's tolerance, so that a bound errs on the safe side.
_TINY = 1e-6

_PAUSED, _FINISHED = -1, -2
_SIZE, _PIVOT, _SLOT, _SAVED = range(4)
# Rows visited between two looks at the clock: some milliseconds of work.
_WORK_BETWEEN_PAUSES = 2_000_000
# The guessed cost of a branch is a floor plus a power of the share of rows that it keeps. It affects only the speed.
_BRANCH_FLOOR, _BRANCH_POWER = 0.02, 3


class Packing:
    """One label's pure boxes within a scope.

    Attributes
    ----------
    best, lower, upper
        For each number of boxes: the best found, the rows that they hold, and the most that any can hold.
        Minus infinity means none.
    """

    def __init__(self, progress: Progress, scope: Scope, code: int) -> None:
        self.progress, self.scope = progress, scope
        self.members = progress.problem.grid.members[code]
        self.best: dict[int, list[RankBox]] = {0: []}
        self.lower = np.array([0] + [-np.inf] * progress.problem.n_boxes)
        self.upper = np.full(len(self.lower), np.inf)
        self._weights: dict[int, tuple[Floats, float]] = {}
        self._pool: list[RankBox] = []
        self._cap(np.arange(len(self.lower)) * self.grow())

    def grow(self) -> int:
        """Add the largest box that fits beside the most boxes found so far, and return its size."""
        boxes = self.best[max(self.best)]
        if (box := self._largest_beside(boxes)) is None:
            return 0
        self._record([*boxes, box])
        return len(box.rows)

    def is_relaxed(self, n_boxes: int) -> bool:
        return n_boxes in self._weights

    def relax(self, n_boxes: int, wanted: float) -> None:
        """Take step 2, stopping early if it shows that ``n_boxes`` cannot hold ``wanted`` rows."""
        weights, heaviest, least = np.ones(len(self.members)), float(self.upper[1]), np.inf
        for _ in range(_ROUNDS):
            trial, known = self._best_weights(n_boxes)
            heavier = list(self._boxes(trial, known + _TINY, rising=True))
            self._pool += [box for box, _ in heavier[-_NEW_BOXES:]]
            most = (heavier[-1][1] if heavier else known) + _TINY
            bounds = (1 - trial).sum() + np.arange(len(self.upper)) * most
            self._cap(np.floor(bounds + _TINY))
            if bounds[n_boxes] < least:
                weights, heaviest, least = trial, most, bounds[n_boxes]
            if self.upper[n_boxes] < wanted or least - ((1 - trial).sum() + n_boxes * known) < _LEAST_GAIN:
                break
        self._weights[n_boxes] = weights, heaviest
        if self.upper[n_boxes] >= wanted:
            self._improve(n_boxes)

    def solve_exactly(self, n_boxes: int, wanted: float) -> None:
        """Take step 3: find the best ``n_boxes``, or show that they cannot hold ``wanted`` rows."""
        weights, heaviest = self._weights[n_boxes]
        lightest = wanted - (1 - weights).sum() - (n_boxes - 1) * heaviest - _TINY
        rows = self.members
        if lightest > 0:
            useful = np.zeros(len(self.progress.problem.grid), bool)
            for box, _ in self._boxes(weights, lightest, rising=False):
                useful[box.rows] = True
            rows = np.flatnonzero(useful)
        if len(rows) >= wanted:
            program = write_packing(self.progress.problem, n_boxes, columns_in(self.scope), rows, self.progress)
            solve(program, self.progress, [len(rows) - int(wanted)], self._record)
        self._cap(np.where(np.arange(len(self.upper)) == n_boxes, max(self.lower[n_boxes], wanted - 1), np.inf))

    def _cap(self, bounds: Floats | Indices) -> None:
        self.upper = np.minimum(np.minimum(self.upper, bounds), len(self.members))
        self.upper[0] = 0
        self.upper[self.upper < np.arange(len(self.upper))] = -np.inf  # Every box holds a row of its own.

    def _record(self, boxes: list[RankBox]) -> None:
        self._pool += boxes[-1:]
        if (held := sum(len(box.rows) for box in boxes)) > self.lower[len(boxes)]:
            self.best[len(boxes)], self.lower[len(boxes)] = boxes, held

    def _improve(self, n_boxes: int) -> None:
        """Start from each box that the linear program leant on, and add the largest that fit."""
        weights = self._weights[n_boxes][0]
        heavy = sorted(self._pool, key=lambda box: -weights[np.searchsorted(self.members, box.rows)].sum())
        for first in heavy[: _RESTARTS * n_boxes]:
            boxes = [first]
            while len(boxes) < n_boxes and (box := self._largest_beside(boxes)):
                boxes = [*boxes, box]
                self._record(boxes)

    def _largest_beside(self, boxes: list[RankBox]) -> RankBox | None:
        weights = np.ones(len(self.members))
        for box in boxes:
            weights[np.searchsorted(self.members, box.rows)] = -1
        found = list(self._boxes(weights, 1, rising=True))
        return found[-1][0] if found else None

    def _best_weights(self, n_boxes: int) -> tuple[Floats, float]:
        """The weights that give the lowest bound if the known boxes were all, and the heaviest known box's weight."""
        inside = np.array([np.isin(self.members, box.rows) for box in self._pool])
        # Rows that no known box tells apart share a weight, which keeps the program small and its answers steady.
        kinds, kind, counts = np.unique(inside, axis=1, return_inverse=True, return_counts=True)
        loads = np.column_stack([kinds * counts, -np.ones(len(kinds))])
        limits = [(0, 1)] * len(counts) + [(0, None)]
        solution = linprog([*-counts, n_boxes], loads, np.zeros(len(loads)), bounds=limits).x
        weights = solution[:-1].clip(0, 1)[kind.ravel()]
        return weights, float((inside @ weights).max())

    def _boxes(self, weights: Floats, threshold: float, *, rising: bool) -> Iterator[tuple[RankBox, float]]:
        """Pure boxes with their weights: each heavier than the last, or enough to contain all that reach ``threshold``.

        A member with a negative weight is kept out.
        """
        grid = self.progress.problem.grid
        every = np.full(len(grid), -1.0)
        every[self.members] = weights
        for subset in self.scope:
            needs = grid.needs(subset)
            walk = _start_walk(len(grid), 2 * len(subset), needs.top)
            spread, size = np.empty((2, 2 * len(subset))), _PAUSED
            while size != _FINISHED:
                self.progress.check_time()
                size = _advance((*needs.of_rows, needs.least), every, walk, float(threshold), spread)
                if size > 0:
                    rows = np.sort(walk.order[:size]).astype(np.intp)
                    weight = float(every[rows].sum())
                    threshold = weight + _TINY if rising else threshold
                    yield RankBox(subset, rows), weight


def best_allocation(gains: list[Floats]) -> tuple[float, list[int]]:
    """Allocate all the boxes to the labels for the most gain, where label ``i`` gains ``gains[i][j]`` from ``j``."""
    totals, choices = gains[0], []
    before = np.arange(len(totals))[:, None] - np.arange(len(totals))
    for gain in gains[1:]:
        options = np.where(before >= 0, totals[before] + gain, -np.inf)
        totals = options.max(axis=1)
        choices.append(options.argmax(axis=1))
    left, allocation = len(totals) - 1, []
    for choice in reversed(choices):
        allocation.append(int(choice[left]))
        left -= allocation[-1]
    return float(totals[-1]), [left, *reversed(allocation)]


class Walk(NamedTuple):
    """A depth-first branch and bound over pure boxes, which can be paused.

    Each node picks a row that must stay out, the *pivot*, and has a child for each of its sides, or *slots*.

    Attributes
    ----------
    order
        The rows, shuffled in place so that those of each open node come first.
    limit, floor
        For each side, the most and the least that it may reach. The floors keep siblings from sharing a box.
    stack
        For each open node: its size, its pivot, the next slot to cut, and the limits and floors to restore.
    depth
        The index of the current node, in an array of one.
    """

    order: Levels
    limit: Levels
    floor: Levels
    stack: Levels
    depth: Levels


def _start_walk(n_rows: int, n_slots: int, top: Levels) -> Walk:
    stack = np.empty((n_rows + 2, _SAVED + 2 * n_slots), np.int32)
    stack[0, :_SAVED] = n_rows, -1, 0
    order, depth = np.arange(n_rows, dtype=np.int32), np.zeros(1, np.int32)
    return Walk(order, limit=top.copy(), floor=np.zeros_like(top), stack=stack, depth=depth)


@kernel
def _advance(
    needs: tuple[Levels, Levels, Levels], weights: Floats, walk: Walk, threshold: float, spread: Floats
) -> int:
    """Go on to the next box that holds no negative weight and at least ``threshold`` in all, and return its size.

    Its rows are then the first of ``walk.order``. Returns ``_PAUSED`` after some milliseconds of work, so that the
    caller can watch the clock. ``spread`` is scratch space, as (2, slots).
    """
    sides, levels, least = needs
    order, limit, floor, stack, depth = walk
    n_slots, work = sides.shape[1], 0
    while depth[0] >= 0:
        if work > _WORK_BETWEEN_PAUSES:
            return _PAUSED
        node = stack[depth[0]]
        size, pivot, slot = node[_SIZE], node[_PIVOT], node[_SLOT]
        work += size + 1
        if pivot < 0:  # A new node: prune it by its weight, or choose its pivot.
            total = 0.0
            for j in range(n_slots):
                spread[0, j], spread[1, j] = np.inf, 0.0
            for row in order[:size]:
                if weights[row] > 0:
                    total += weights[row]
                    for j in range(n_slots):
                        spread[0, j] = min(spread[0, j], levels[row, j])
                        spread[1, j] = max(spread[1, j], levels[row, j])
            if total < threshold:
                depth[0] -= 1
                continue
            # The best pivot leaves few and small children: it lies deep among the wanted rows.
            fewest = np.inf
            for row in order[:size]:
                if weights[row] < 0:
                    left = 0.0
                    for j in range(n_slots):
                        if levels[row, j] > floor[sides[row, j]]:
                            share = max(levels[row, j] - spread[0, j], 0.0) / (spread[1, j] - spread[0, j] + 1)
                            left += _BRANCH_FLOOR + min(share, 1.0) ** _BRANCH_POWER
                    if left < fewest:
                        pivot, fewest = row, left
            if pivot < 0:
                depth[0] -= 1
                return size
            node[_PIVOT] = pivot
            for j in range(n_slots):
                node[_SAVED + j], node[_SAVED + n_slots + j] = limit[sides[pivot, j]], floor[sides[pivot, j]]
        else:  # Back from a child: undo its cut, and keep the later children from making it.
            side = sides[pivot, slot - 1]
            limit[side], floor[side] = node[_SAVED + slot - 1], max(floor[side], levels[pivot, slot - 1])
        if slot == n_slots:
            for j in range(n_slots):
                floor[sides[pivot, j]] = node[_SAVED + n_slots + j]
            depth[0] -= 1
            continue
        node[_SLOT] += 1
        side, reach = sides[pivot, slot], levels[pivot, slot] - 1
        if reach > 0 and reach + limit[side ^ 1] < least[side]:
            reach = 0  # Too narrow for an interval, so only missing values are left.
        if reach < floor[side]:
            continue
        limit[side], kept = reach, 0
        for at in range(size):
            row = order[at]
            if sides[row, slot] != side or levels[row, slot] <= reach:
                order[at], order[kept] = order[kept], row
                kept += 1
        depth[0] += 1
        stack[depth[0], _SIZE], stack[depth[0], _PIVOT], stack[depth[0], _SLOT] = kept, -1, 0
    return _FINISHED

"""How many rows of one label some number of pure boxes can hold, if the boxes share no row.

The bounds on that number tighten in three steps, each dearer than the last:

1. No box holds more rows than the largest pure box.
2. Give each row a weight ``w`` from 0 to 1. Then ``j`` boxes cover at most ``sum(1 - w)`` rows plus ``j`` times the
   weight of the heaviest pure box. A linear program picks the weights.
3. clingo finds the best boxes, among the rows that step 2 has not ruled out.

The first two also hold for boxes that share rows.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linprog

from ...support.arrays import Floats, Indices
from . import kernels
from .grid import RankBox
from .problem import Progress, Scope
from .program import pure_program, solve

_ROUNDS = 40
_TINY = 1e-6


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
            self._pool += [box for box, _ in heavier[-6:]]
            most = (heavier[-1][1] if heavier else known) + _TINY
            bounds = (1 - trial).sum() + np.arange(len(self.upper)) * most
            self._cap(np.floor(bounds + _TINY))
            if bounds[n_boxes] < least:
                weights, heaviest, least = trial, most, bounds[n_boxes]
            if self.upper[n_boxes] < wanted or least - ((1 - trial).sum() + n_boxes * known) < 0.5:
                break
        self._weights[n_boxes] = weights, heaviest
        if self.upper[n_boxes] >= wanted:
            self._improve(n_boxes)

    def settle(self, n_boxes: int, wanted: float) -> None:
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
            columns = tuple(sorted({column for subset in self.scope for column in subset}))
            program = pure_program(self.progress.problem, n_boxes, columns, rows, self.progress)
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
        for first in heavy[: 4 * n_boxes]:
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
            walk = kernels.start(len(grid), 2 * len(subset), needs.top)
            spread, size = np.empty((2, 2 * len(subset))), kernels.PAUSED
            while size != kernels.FINISHED:
                self.progress.check_time()
                size = kernels.advance(needs.sides, needs.levels, needs.least, every, walk, float(threshold), spread)
                if size > 0:
                    rows = np.sort(walk.order[:size]).astype(np.intp)
                    weight = float(every[rows].sum())
                    threshold = weight + _TINY if rising else threshold
                    yield RankBox(subset, rows), weight


def best_shares(gains: list[Floats]) -> tuple[float, list[int]]:
    """Deal out all the boxes among the labels for the most gain, where label ``i`` gains ``gains[i][j]`` from ``j``."""
    totals, choices = gains[0], []
    before = np.arange(len(totals))[:, None] - np.arange(len(totals))
    for gain in gains[1:]:
        options = np.where(before >= 0, totals[before] + gain, -np.inf)
        totals = options.max(axis=1)
        choices.append(options.argmax(axis=1))
    left, shares = len(totals) - 1, []
    for choice in reversed(choices):
        shares.append(int(choice[left]))
        left -= shares[-1]
    return float(totals[-1]), [left, *reversed(shares)]

"""What an exact search is asked for, and the best answer that it has so far."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from ...support.arrays import Indices
from .grid import EPSILON, Cost, Count, RankBox, RankGrid, Subset, cost_of, has_majority

log = logging.getLogger("clusterwhy")

Strategy = Literal["weak", "heuristic"]
# The three counts in order of priority, so that the better of two is the lesser.
Rank = tuple[int, ...]
# The subsets of columns that the boxes of one answer may choose from.
Scope = tuple[Subset, ...]


@dataclass(frozen=True)
class Problem:
    """Exactly ``n_boxes`` boxes of ``width`` columns: all the ``fixed`` ones, and some of the ``free``.

    If there is a ``fringe``, box ``i`` takes its bounds from the outer rows of label ``i``.
    """

    grid: RankGrid
    n_boxes: int
    width: int
    fixed: Subset
    free: Subset
    per_box: bool
    priority: tuple[Count, ...]
    fringe: float | None
    strategy: Strategy

    @property
    def purity_first(self) -> bool:
        return self.priority.index("impurity") < self.priority.index("exclusion")

    def rank(self, cost: Cost) -> Rank:
        return tuple(getattr(cost, name) for name in self.priority)

    def cost(self, rank: Rank) -> Cost:
        return Cost(**dict(zip(self.priority, rank, strict=True)))

    def subsets(self) -> Iterator[Subset]:
        """Every choice of columns. All those among the first free columns come before any with a later one."""
        n_free = self.width - len(self.fixed)
        if not n_free:
            yield tuple(sorted(self.fixed))
            return
        for at, last in enumerate(self.free):
            for others in combinations(self.free[:at], n_free - 1):
                yield tuple(sorted((*self.fixed, *others, last)))

    def stops(self, columns: Subset, code: int) -> Indices:
        """The places where the bounds of a cluster's box may rest, in order, and then one past the last place.

        On numbers, those are the cluster's values that lie strictly within ``fringe`` of its range from either end.
        """
        assert self.fringe is not None
        table, needs = self.grid.table, self.grid.needs(columns)
        n_levels, (sides, levels) = needs.top + 1, needs.of_rows
        allowed = np.append(np.repeat(needs.least == 0, n_levels), True)
        allowed[needs.firsts] = True
        for at, column in enumerate(columns):
            values = table[table.columns[column]].astype(np.float64)
            rows = np.flatnonzero((self.grid.labels.codes == code) & np.isfinite(values))
            if len(rows):
                own, slots = values[rows], slice(2 * at, 2 * at + 2)
                depth = np.minimum(own - own.min(), own.max() - own)
                outer = rows[depth < self.fringe * np.ptp(own) * (1 - EPSILON)]  # Rounding must keep the midpoint out.
                allowed[needs.places(sides[outer, slots], levels[outer, slots])] = True
        return np.flatnonzero(allowed)


def columns_in(scope: Scope) -> Subset:
    return tuple(sorted({column for subset in scope for column in subset}))


class OutOfTime(Exception):
    """Unwinds a search at its time limit."""


class Progress:
    """The clock, and the best answers so far, which all have the same cost."""

    def __init__(self, problem: Problem, deadline: float, *, is_quiet: bool = False) -> None:
        self.problem, self.deadline = problem, deadline
        self._level = logging.DEBUG if is_quiet else logging.INFO
        self.answers: list[Sequence[RankBox]] = []
        self.history: list[Cost] = []

    @property
    def rank(self) -> Rank | None:
        return self.problem.rank(self.history[-1]) if self.history else None

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def check_time(self) -> None:
        if self.seconds_left() <= 0:
            raise OutOfTime

    def offer(self, boxes: Sequence[RankBox]) -> Rank | None:
        """Keep the boxes if they beat the best so far. Returns their rank, or None if they are no answer."""
        labels = self.problem.grid.labels
        if len(boxes) != self.problem.n_boxes or not all(has_majority(box, labels) for box in boxes):
            return None
        cost = cost_of(boxes, labels)
        if self.rank is None or self.problem.rank(cost) < self.rank:
            self.answers = [boxes]
            self.history.append(cost)
            log.log(self._level, "Best boxes so far: %s", cost)
        return self.problem.rank(cost)

    def add_tie(self, boxes: Sequence[RankBox]) -> None:
        """Keep an equally good answer, unless one has the same columns and rows."""

        def identity(answer: Sequence[RankBox]) -> list[tuple[Subset, bytes]]:
            return sorted((box.columns, box.rows.tobytes()) for box in answer)

        if identity(boxes) not in map(identity, self.answers):
            self.answers.append(boxes)

"""BEEF: boxes round groups of rows, whose bounds move until purity, overlap and inclusion meet their thresholds."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from ...data.encoding import Encoder
from ...data.labels import Labels
from ...data.sampling import stratified_sample
from ...data.table import Table
from ...models.conditions import all_hold
from ...search.boxes import SAMPLE, search_box
from ...search.sample import Sample
from ...support.arrays import Floats, Indices, Values
from ...support.threads import in_threads
from .grid import EPSILON, Levels, RankBox, RankGrid, Shares, Subset, shortfalls

# Keys to minimise, the first before the others.
Loss = Callable[["Totals"], Sequence[Floats]]
# A move must keep a box as pure as it is, or else its label in the majority. Otherwise a small cluster's box would be
# spent on covering other rows. The tolerance absorbs the rounding of running sums.
_MAJORITY, _TOLERANCE = 0.51, 1e-6
# Samples for the search, and for splitting a label. Larger ones place bounds more finely, and take longer.
SEARCHED_ROWS, _KMEANS_ROWS = 30_000, 1000
# What a row costs in two boxes: little, or a rare label's box would vanish within a common one's.
_SHARED_WEIGHT = 0.1
# What a wrong row costs in peeling, where a right one gains 1. More gives purer boxes, which hold fewer rows.
_PEELING_WEIGHT = 3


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


class Descent:
    """Coordinate descent on some boxes, none of them empty: move one bound to its best place, and repeat.

    For each row, ``_depth`` counts the boxes that hold it, and ``_foreign`` those of them with another label.
    """

    def __init__(self, movables: Sequence[MovableBox], grid: RankGrid, weights: Floats | None = None) -> None:
        self.movables, self.grid, self.codes = movables, grid, grid.labels.codes
        self.weights = np.ones(len(self.codes)) if weights is None else weights
        self._depth, self._foreign = np.zeros((2, len(self.codes)), np.int32)
        self._totals = np.zeros(len(Totals._fields))
        self._placed = [self._contents(movable) for movable in movables]
        for rows, code in self._placed:
            self._add(rows, code)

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
            at = turn % len(self.movables)
            rows, code = self._placed[at]
            self._remove(rows, code)
            if self._move(self.movables[at], rows, code, loss):
                rows, code = self._placed[at] = self._contents(self.movables[at])
                idle = 0
            else:
                idle += 1
            self._add(rows, code)
            if idle == len(self.movables):
                return
            yield

    def _effects(self, rows: Indices, code: int) -> Floats:
        """What each row would add to each total, by joining a box of this label."""
        own, depth, foreign = self.codes[rows] == code, self._depth[rows], self._foreign[rows]
        effects = Totals(
            held=np.ones(len(rows)),
            right=own,
            covered=depth == 0,
            shared=depth == 1,
            overlap=depth,
            impurity=~own & (foreign == 0),
            supported=own & (depth == foreign),
        )
        return np.array(effects) * self.weights[rows]

    def _contents(self, movable: MovableBox) -> tuple[Indices, int]:
        """A box's rows and its label."""
        rows = np.flatnonzero(self.grid.needs(movable.columns).within(movable.limits))
        return rows, int(np.bincount(self.codes[rows], self.weights[rows]).argmax())

    def _add(self, rows: Indices, code: int) -> None:
        self._totals += self._effects(rows, code).sum(axis=1)
        self._depth[rows] += 1
        self._foreign[rows] += self.codes[rows] != code

    def _remove(self, rows: Indices, code: int) -> None:
        self._depth[rows] -= 1
        self._foreign[rows] -= self.codes[rows] != code
        self._totals -= self._effects(rows, code).sum(axis=1)

    def _move(self, movable: MovableBox, inside: Indices, code: int, loss: Loss) -> bool:
        """Make the best move of a box that is out of the totals, and return whether there was one."""
        needs, limits = self.grid.needs(movable.columns), movable.limits
        now = self._effects(inside, code).sum(axis=1)
        sides, levels, changes = self._list_moves(movable, code)
        after = now[:, None] + changes
        old, new = Totals._make(now), Totals._make(after)
        least_right = min(old.right, _MAJORITY * old.held)
        allowed = (new.right > _TOLERANCE) & (new.right * old.held >= new.held * least_right - _TOLERANCE)
        if movable.spans_two:
            opposite = limits[sides ^ 1]
            allowed &= (levels == 0) | (opposite == 0) | (levels + opposite >= needs.least[sides])
        if movable.stops is not None:
            allowed &= np.isin(needs.places(sides, levels), movable.stops)
        choices = np.flatnonzero(allowed)
        # Staying comes first, so that it wins any tie.
        best = np.arange(len(choices) + 1)
        for key in loss(Totals._make(self._totals[:, None] + np.column_stack([now, after[:, choices]]))):
            best = best[key[best] <= key[best].min() + EPSILON]
        if best[0]:
            move = choices[best[0] - 1]
            limits[sides[move]] = levels[move]
        return bool(best[0])

    def _list_moves(self, movable: MovableBox, code: int) -> tuple[Indices, Indices, Floats]:
        """Each side and level that gives the box other rows, and how that changes each total."""
        needs, every_side = self.grid.needs(movable.columns), np.arange(len(movable.limits))
        failed = needs.levels > movable.limits[needs.sides]
        n_failed = failed.sum(axis=1)
        near = np.flatnonzero(n_failed <= 1)
        # A side decides on the rows inside, and on those that only it keeps out.
        at, slots = np.nonzero(failed[near] == n_failed[near, None])
        rows = near[at]
        places = needs.places(needs.sides[rows, slots], needs.levels[rows, slots])
        firsts = needs.places(every_side, 0)
        occurs = np.zeros(firsts[-1] + needs.top[-1] + 1, bool)
        occurs[firsts] = occurs[places] = True
        options, option_of = np.flatnonzero(occurs), np.cumsum(occurs) - 1
        tallies = [np.bincount(option_of[places], effect[at], len(options)) for effect in self._effects(near, code)]
        running: Floats = np.cumsum(np.array(tallies, float), axis=1)
        sides, levels = needs.locate(options)
        return sides, levels, running - running[:, option_of[firsts + movable.limits][sides]]


@dataclass(frozen=True)
class Goal:
    """Boxes of up to ``width`` columns, the ``fixed`` ones among them, that reach ``thresholds``."""

    width: int
    fixed: Subset
    thresholds: Shares
    max_iter: int


class HeuristicRun(NamedTuple):
    """Boxes, and the shortfall before the first move and after each that cut it."""

    boxes: list[RankBox]
    history: list[float]


def draw_grid(table: Table, labels: Labels, rng: np.random.Generator) -> tuple[RankGrid, Indices, Floats]:
    """The rows to search on, their places in the table, and the share of the table that each stands for."""
    rows, weights = stratified_sample(labels.codes, SEARCHED_ROWS, rng)
    return RankGrid(table.take(rows), labels.take(rows)), rows, weights / len(table)


def allocate_boxes(labels: Labels, n_boxes: int) -> Indices:
    """Boxes for each label: one for each, the largest first, and the others where a box has most rows to hold."""
    counts = labels.counts
    allocation = np.zeros(len(counts), np.intp)
    allocation[np.argsort(-counts, kind="stable")[:n_boxes]] = 1
    for _ in range(n_boxes - len(counts)):
        allocation[np.argmax(counts / (allocation + 1))] += 1
    return allocation


def find_boxes(
    grid: RankGrid, weights: Floats, allocations: list[Indices], goal: Goal, rng: np.random.Generator
) -> HeuristicRun:
    """Try each allocation of boxes to the labels, until one meets the goal. Failing that, take the nearest."""
    attempts = []
    for allocation in allocations:
        for groups in _split_labels(grid, allocation, goal, rng):
            attempts.append(_descend(Descent(_seed_boxes(grid, groups, goal, rng), grid, weights), goal))
            if not attempts[-1].history[-1]:
                return attempts[-1]
    return min(attempts, key=lambda attempt: attempt.history[-1])


def _split_labels(grid: RankGrid, allocation: Indices, goal: Goal, rng: np.random.Generator) -> Iterator[Indices]:
    """Ways to split each label into as many groups as it has boxes. Group 0 holds the labels that get no box."""
    whole = np.where(allocation > 0, 1 + np.cumsum(allocation) - allocation, 0)[grid.labels.codes]
    if allocation.max() == 1:
        yield whole
        return
    yield whole + _split_by_kmeans(grid, allocation, rng)
    # Peeling: the rows that a nearly pure box leaves out of a group become the next group.
    groups = whole.copy()
    for step in range(1, allocation.max()):
        descent = Descent(_seed_boxes(grid, groups, goal, rng), grid)
        for _ in descent.moves(lambda totals: [_errors(totals, _PEELING_WEIGHT)], goal.max_iter):
            pass
        is_left = (groups == whole + step - 1) & (allocation[grid.labels.codes] > step)
        for group, box in zip(np.unique(groups[groups > 0]), descent.boxes, strict=True):
            is_left[box.rows[groups[box.rows] == group]] = False
        groups += is_left
    yield groups


def _split_by_kmeans(grid: RankGrid, allocation: Indices, rng: np.random.Generator) -> Indices:
    """Each row's part within its label."""
    parts, encoder = np.zeros(len(grid), np.intp), Encoder.fit(grid.table)
    for rows, n_parts in zip(grid.members, allocation, strict=True):
        if n_parts > 1:
            points = encoder.transform(grid.table.take(rows))
            some = points[rng.permutation(len(rows))[:_KMEANS_ROWS]]
            with warnings.catch_warnings(action="ignore"):  # An empty part only means one box fewer.
                centres = kmeans2(some, min(n_parts, len(set(map(bytes, some)))), minit="++", seed=rng)[0]
            parts[rows] = vq(points, centres)[0]
    return parts


def _seed_boxes(grid: RankGrid, groups: Indices, goal: Goal, rng: np.random.Generator) -> list[MovableBox]:
    """For each group but 0, the box that best sets it apart from all other rows."""
    table, n_free = grid.table, goal.width - len(goal.fixed)
    searched = table if n_free else table.select(table.columns[at] for at in goal.fixed)
    sample = Sample.draw(searched, groups, SAMPLE, rng)
    seed = int(rng.integers(2**62))
    index_of = {column.name: at for at, column in enumerate(table.columns)}

    def seed_box(group: int) -> MovableBox:
        found = search_box(sample, group, n_free or goal.width, np.random.default_rng([seed, group]))
        tests = sample.conditions(found.packed[0])
        columns = tuple(sorted({*goal.fixed, *(index_of[test.columns[0].name] for test in tests)})) or (0,)
        limits = []
        for at in columns:
            passing = all_hold((test for test in tests if index_of[test.columns[0].name] == at), table)
            limits.append(grid.needs((at,)).around(np.flatnonzero(passing if tests else groups == group)))
        return MovableBox(columns, np.concatenate(limits))

    return in_threads(seed_box, np.unique(groups[groups > 0]).tolist())


def _errors(totals: Totals, impure_weight: float) -> Floats:
    return impure_weight * (totals.held - totals.right) + _SHARED_WEIGHT * totals.shared - totals.supported


def _descend(descent: Descent, goal: Goal) -> HeuristicRun:
    def shortfall(totals: Totals) -> Floats:
        return shortfalls((totals.right / totals.held, totals.shared, totals.covered), goal.thresholds).sum(axis=0)

    history = [float(shortfall(descent.totals))]
    for _ in descent.moves(lambda totals: (shortfall(totals), _errors(totals, 1)), goal.max_iter):
        if (reached := float(shortfall(descent.totals))) < history[-1]:
            history.append(reached)
    return HeuristicRun(descent.boxes, history)

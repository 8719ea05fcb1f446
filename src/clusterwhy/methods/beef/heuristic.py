"""BEEF: boxes round groups of rows, whose bounds move until purity, overlap and inclusion meet their thresholds."""

import warnings
from collections.abc import Iterator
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
from ...support.arrays import Floats, Indices
from ...support.threads import in_threads
from ..automatic.points import count_distinct
from .descent import Descent, MovableBox, Totals
from .grid import RankBox, RankGrid, Shares, Subset, shortfalls

# Samples for the search, and for splitting a label. Larger ones place bounds more finely, and take longer.
SEARCHED_ROWS, _KMEANS_ROWS = 30_000, 1000
# What a row costs in two boxes: little, or a rare label's box would vanish within a common one's.
_SHARED_WEIGHT = 0.1
# What a wrong row costs in peeling, where a right one gains 1. More gives purer boxes, which hold fewer rows.
_PEELING_WEIGHT = 3
# Moves a round in the search for one group's first box, and for all groups' together. Descent then moves its bounds.
_SEED_EFFORT, _ALL_SEEDS_EFFORT = 300, 24_000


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
                centres = kmeans2(some, min(n_parts, count_distinct(some)), minit="++", seed=rng)[0]
            parts[rows] = vq(points, centres)[0]
    return parts


def _seed_boxes(grid: RankGrid, groups: Indices, goal: Goal, rng: np.random.Generator) -> list[MovableBox]:
    """For each group but 0, the box that best sets it apart from all other rows."""
    table, n_free = grid.table, goal.width - len(goal.fixed)
    searched = table if n_free else table.select(table.columns[at] for at in goal.fixed)
    sample = Sample.draw(searched, groups, SAMPLE, rng)
    seed = int(rng.integers(2**62))
    index_of = {column.name: at for at, column in enumerate(table.columns)}
    boxed = np.unique(groups[groups > 0]).tolist()
    effort = min(_SEED_EFFORT, 1 + _ALL_SEEDS_EFFORT // len(boxed))

    def seed_box(group: int) -> MovableBox:
        found = search_box(sample, group, n_free or goal.width, np.random.default_rng([seed, group]), effort=effort)
        tests = sample.conditions(found.packed[0])
        columns = tuple(sorted({*goal.fixed, *(index_of[test.columns[0].name] for test in tests)})) or (0,)
        limits = []
        for at in columns:
            passing = all_hold((test for test in tests if index_of[test.columns[0].name] == at), table)
            limits.append(grid.needs((at,)).around(np.flatnonzero(passing if tests else groups == group)))
        return MovableBox(columns, np.concatenate(limits))

    return in_threads(seed_box, boxed)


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

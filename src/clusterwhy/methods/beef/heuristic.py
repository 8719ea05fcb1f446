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
from .grid import RankBox, RankGrid, Subset
from .measures import Shares
from .moves import Descent, Movable, Totals

SEARCHED_ROWS = 30_000

_KMEANS_ROWS = 1000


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
    shortfalls: list[float]


def draw_grid(table: Table, labels: Labels, rng: np.random.Generator) -> tuple[RankGrid, Indices, Floats]:
    """The rows to search on, their places in the table, and the share of the table that each stands for."""
    rows, weights = stratified_sample(labels.codes, SEARCHED_ROWS, rng)
    return RankGrid(table.take(rows), labels.take(rows)), rows, weights / len(table)


def deal(labels: Labels, n_boxes: int) -> Indices:
    """Boxes for each label: one for each, the largest first, and the others where a box has most rows to hold."""
    counts = labels.counts
    shares = np.zeros(len(counts), np.intp)
    shares[np.argsort(-counts, kind="stable")[:n_boxes]] = 1
    for _ in range(n_boxes - len(counts)):
        shares[np.argmax(counts / (shares + 1))] += 1
    return shares


def find_boxes(
    grid: RankGrid, weights: Floats, deals: list[Indices], goal: Goal, rng: np.random.Generator
) -> HeuristicRun:
    """Try each way to deal boxes to the labels, until one meets the goal. Failing that, take the nearest."""
    attempts = []
    for shares in deals:
        for groups in _groupings(grid, shares, goal, rng):
            attempts.append(_descend(Descent(_seeds(grid, groups, goal, rng), grid, weights), goal))
            if not attempts[-1].shortfalls[-1]:
                return attempts[-1]
    return min(attempts, key=lambda attempt: attempt.shortfalls[-1])


def _groupings(grid: RankGrid, shares: Indices, goal: Goal, rng: np.random.Generator) -> Iterator[Indices]:
    """Ways to split each label into its share of groups. Group 0 holds the labels that get no box."""
    whole = np.where(shares > 0, 1 + np.cumsum(shares) - shares, 0)[grid.labels.codes]
    if shares.max() == 1:
        yield whole
        return
    yield whole + _kmeans_parts(grid, shares, rng)
    # Peeling: the rows that a nearly pure box leaves out of a group become the next group.
    groups = whole.copy()
    for step in range(1, shares.max()):
        descent = Descent(_seeds(grid, groups, goal, rng), grid)
        for _ in descent.moves(lambda totals: [_errors(totals, 3)], goal.max_iter):
            pass
        is_left = (groups == whole + step - 1) & (shares[grid.labels.codes] > step)
        for group, box in zip(np.unique(groups[groups > 0]), descent.boxes, strict=True):
            is_left[box.rows[groups[box.rows] == group]] = False
        groups += is_left
    yield groups


def _kmeans_parts(grid: RankGrid, shares: Indices, rng: np.random.Generator) -> Indices:
    """Each row's part within its label."""
    parts, encoder = np.zeros(len(grid), np.intp), Encoder.fit(grid.table)
    for rows, share in zip(grid.members, shares, strict=True):
        if share > 1:
            points = encoder.transform(grid.table.take(rows))
            some = points[rng.permutation(len(rows))[:_KMEANS_ROWS]]
            with warnings.catch_warnings(action="ignore"):  # An empty part only means one box fewer.
                centres = kmeans2(some, min(share, len(set(map(bytes, some)))), minit="++", seed=rng)[0]
            parts[rows] = vq(points, centres)[0]
    return parts


def _seeds(grid: RankGrid, groups: Indices, goal: Goal, rng: np.random.Generator) -> list[Movable]:
    """For each group but 0, the box that best sets it apart from all other rows."""
    table, n_free = grid.table, goal.width - len(goal.fixed)
    sample = Sample.draw(table if n_free else table.select(table.columns[at] for at in goal.fixed), groups, SAMPLE, rng)
    seed, index_of = int(rng.integers(2**62)), {column.name: at for at, column in enumerate(table.columns)}

    def movable(group: int) -> Movable:
        found = search_box(sample, group, n_free or goal.width, np.random.default_rng([seed, group]))
        tests = sample.conditions(found.packed[0])
        columns = tuple(sorted({*goal.fixed, *(index_of[test.columns[0].name] for test in tests)})) or (0,)
        limits = []
        for at in columns:
            passing = all_hold((test for test in tests if index_of[test.columns[0].name] == at), table)
            limits.append(grid.needs((at,)).around(np.flatnonzero(passing if tests else groups == group)))
        return Movable(columns, np.concatenate(limits))

    return in_threads(movable, np.unique(groups[groups > 0]).tolist())


def _errors(totals: Totals, impure_weight: float) -> Floats:
    """Shared rows count for little, or a rare label's box would vanish within a common one's."""
    return impure_weight * (totals.held - totals.right) + 0.1 * totals.shared - totals.supported


def _descend(descent: Descent, goal: Goal) -> HeuristicRun:
    def shortfall(totals: Totals) -> Floats:
        return Shares(totals.right / totals.held, totals.shared, totals.covered).shortfall(goal.thresholds)

    shortfalls = [float(shortfall(descent.totals))]
    for _ in descent.moves(lambda totals: (shortfall(totals), _errors(totals, 1)), goal.max_iter):
        if (reached := float(shortfall(descent.totals))) < shortfalls[-1]:
            shortfalls.append(reached)
    return HeuristicRun(descent.boxes, shortfalls)

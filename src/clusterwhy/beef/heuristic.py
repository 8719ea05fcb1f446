"""BEEF: boxes round k-means groups, whose bounds move until purity, overlap and inclusion meet their thresholds."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from ..rules.conditions import all_hold
from ..search.boxes import SAMPLE, search_box
from ..search.sample import Sample
from ..support.threads import in_threads
from ..table.labels import Labels
from ..table.points import Embedding
from ..table.sampling import rows_by_class, stratified_sample
from ..table.table import Floats, Indices, Table
from .grid import Box, Grid, Subset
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


class Attempt(NamedTuple):
    """Boxes, and the shortfall before the first move and after each that cut it."""

    boxes: list[Box]
    shortfalls: list[float]


def draw_grid(table: Table, labels: Labels, rng: np.random.Generator) -> tuple[Grid, Indices, Floats]:
    """The rows to search on, their places in the table, and the share of the table that each stands for."""
    rows, weights = stratified_sample(labels.codes, SEARCHED_ROWS, rng)
    return Grid(table.take(rows), labels.take(rows)), rows, weights / len(table)


def deal(labels: Labels, n_boxes: int) -> Indices:
    """Boxes for each label: one for each, the largest first, and the others where a box has most rows to hold."""
    counts = labels.counts
    shares = np.zeros(len(counts), np.intp)
    shares[np.argsort(-counts, kind="stable")[:n_boxes]] = 1
    for _ in range(n_boxes - len(counts)):
        shares[np.argmax(counts / (shares + 1))] += 1
    return shares


def find_boxes(grid: Grid, weights: Floats, deals: list[Indices], goal: Goal, rng: np.random.Generator) -> Attempt:
    """Try each way to deal boxes to the labels, until one meets the goal. Failing that, take the nearest."""
    attempts = []
    for shares in deals:
        attempts.append(_descend(Descent(seeds(grid, shares, goal.width, goal.fixed, rng), grid.labels, weights), goal))
        if not attempts[-1].shortfalls[-1]:
            break
    return min(attempts, key=lambda attempt: attempt.shortfalls[-1])


def seeds(grid: Grid, shares: Indices, width: int, fixed: Subset, rng: np.random.Generator) -> list[Movable]:
    """Split each label into its share of groups, and find the box that best sets each group apart."""
    table, groups = grid.table, _groups(grid, shares, rng)
    n_free = width - len(fixed)
    sample = Sample.draw(table if n_free else table.select(table.columns[at] for at in fixed), groups, SAMPLE, rng)
    seed, index_of = int(rng.integers(2**62)), {column.name: at for at, column in enumerate(table.columns)}

    def movable(group: int) -> Movable:
        found = search_box(sample, group, n_free or width, np.random.default_rng([seed, group]))
        conditions = sample.conditions(found.packed[0])
        columns = tuple(sorted({*fixed, *(index_of[test.columns[0].name] for test in conditions)})) or (0,)
        limits = []
        for at in columns:
            passing = all_hold((test for test in conditions if index_of[test.columns[0].name] == at), table)
            limits.append(grid.needs((at,)).around(np.flatnonzero(passing if conditions else groups == group)))
        needs = grid.needs(columns)
        # Unlike an optimal box, this one may take a single value.
        return Movable(columns, needs._replace(least=np.zeros_like(needs.least)), np.concatenate(limits))

    wanted = [group for group in np.unique(groups).tolist() if group < shares.sum()]
    return in_threads(movable, wanted)


def _groups(grid: Grid, shares: Indices, rng: np.random.Generator) -> Indices:
    """Each row's group. Labels without a box make up the last."""
    groups = np.full(len(grid), shares.sum())
    embedding = Embedding.fit(grid.table) if shares.max() > 1 else None
    for rows, share, end in zip(rows_by_class(grid.labels.codes, len(shares)), shares, np.cumsum(shares), strict=True):
        if share:
            groups[rows] = end - share
        if embedding and share > 1:
            points = embedding.transform(grid.table.take(rows))
            some = points[rng.permutation(len(rows))[:_KMEANS_ROWS]]
            k = min(share, len(set(map(bytes, some))))
            with warnings.catch_warnings(action="ignore"):  # An empty group only means one box fewer.
                groups[rows] += vq(points, kmeans2(some, k, minit="++", seed=rng)[0])[0]
    return groups


def _descend(descent: Descent, goal: Goal) -> Attempt:
    def shortfall(totals: Totals) -> Floats:
        return Shares(totals.right / totals.held, totals.shared, totals.covered).shortfall(goal.thresholds)

    def errors(totals: Totals) -> Floats:
        return totals.held - totals.right + totals.shared - totals.covered

    shortfalls = [float(shortfall(descent.totals))]
    for _ in descent.moves(lambda totals: (shortfall(totals), errors(totals)), goal.max_iter):
        if (reached := float(shortfall(descent.totals))) < shortfalls[-1]:
            shortfalls.append(reached)
    return Attempt(descent.boxes, shortfalls)

"""The tree of boxes behind ExACT and CREAM. It grows on demand, so fits of any depth and threshold share its splits."""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import pairwise_distances_argmin

from ...data.sampling import stratified_sample
from ...data.scaling import Scaler, measurable
from ...data.table import Table, missing_mask
from ...data.target import Target
from ...models.conditions import Condition, Interval, IsMissing, Membership, all_hold
from ...models.rule import Leaf, Linear, Node, Outcome, Split
from ...models.ruleset import RuleSet
from ...models.simplify import conjoin, from_tree
from ...search.boxes import best_box
from ...search.outcomes import cluster_error, region_error, region_outcome
from ...search.polish import polish_thresholds
from ...support.arrays import Floats, Indices, Mask
from ...support.threads import one_thread
from .candidates import candidates, commonest_classes, neighbour_count

Conjunction = tuple[Condition, ...]

# A box is chosen on a sample of a region's rows, and its bounds are settled on a larger one.
SAMPLE, LARGE_SAMPLE = 800, 10_000


@dataclass(frozen=True)
class RegionTask:
    """What all regions of one tree share.

    Attributes
    ----------
    target
        It guides the mixtures. Unless ``gives_ids``, it also gives each region its outcome and error.
    nested
        True for ExACT, which splits only inside a box.
    """

    table: Table
    scaler: Scaler
    target: Target | None
    gives_ids: bool
    nested: bool
    max_components: int
    max_columns: int
    seed: int

    @property
    def answers(self) -> Target | None:
        return None if self.gives_ids else self.target

    def points(self, rows: Indices) -> Floats:
        return measurable(self.scaler.transform(self.table.take(rows)))

    def error(self, rows: Indices) -> float:
        if self.answers is None:
            return cluster_error(self.points(self.thinned(rows)), self._total_variance)
        return region_error(self.table.take(rows), self.answers.take(rows))

    def outcome(self, rows: Indices) -> Outcome:
        assert self.answers is not None
        return region_outcome(self.table.take(rows), self.answers.take(rows))

    def thinned(self, rows: Indices) -> Indices:
        if len(rows) <= LARGE_SAMPLE:
            return rows
        return np.sort(np.random.default_rng(self.seed).choice(rows, LARGE_SAMPLE, replace=False))

    @cached_property
    def _total_variance(self) -> float:
        return float(self.points(self.thinned(np.arange(len(self.table)))).var(axis=0).sum())


class Division(NamedTuple):
    box: Conjunction
    inner: "Region"
    outer: "Region"


class Region:
    """Some rows, and the way to them from the root: 1 for each step into a box, and 0 for each step past one."""

    def __init__(self, problem: RegionTask, rows: Indices | None = None, path: tuple[int, ...] = ()) -> None:
        self.problem, self.path = problem, path
        self.rows = np.arange(len(problem.table)) if rows is None else rows

    @cached_property
    def error(self) -> float:
        return self.problem.error(self.rows)

    @cached_property
    def outcome(self) -> Outcome:
        return self.problem.outcome(self.rows)

    @cached_property
    def division(self) -> Division | None:
        """The region's best box and its two sides, if it has one."""
        problem = self.problem
        if len(self.rows) < 4 or not problem.table.columns:
            return None
        rng = np.random.default_rng([problem.seed, len(self.path), *self.path])
        sample = _sample(problem, self.rows, rng)
        with one_thread():
            box = min(scored_boxes(problem, sample, rng), key=lambda scored: scored[0], default=((), None))[1]
        if box is None:
            return None
        if len(sample) < len(self.rows):
            box = _refitted(problem, box, sample, problem.thinned(self.rows))
        inside = all_hold(box, problem.table)[self.rows]
        inner = Region(problem, self.rows[inside], (*self.path, 1))
        return Division(box, inner, Region(problem, self.rows[~inside], (*self.path, 0)))


def grown(root: Region, max_depth: int, error_threshold: float, max_rules: int | None) -> RuleSet:
    """The rules of the tree within these limits. Regions are split in order of their error times their rows."""
    problem = root.problem
    divisions: dict[Region, Division] = {}
    pending = [(0.0, root.path, root)]
    while pending and len(divisions) + 1 != max_rules:
        region = heapq.heappop(pending)[2]
        # A perfect formula still leaves a rounding error.
        if len(region.path) < max_depth and region.error > error_threshold + 1e-12 and region.division:
            divisions[region] = region.division
            for side in region.division[1:2] if problem.nested else region.division[1:]:
                heapq.heappush(pending, (-side.error * len(side.rows), side.path, side))
    ids = itertools.count()

    def node(region: Region) -> Node:
        if region not in divisions:
            return Leaf(next(ids) if problem.answers is None else region.outcome)
        box, inner, outer = divisions[region]
        yes, no = node(inner), node(outer)
        return yes if isinstance(yes, Leaf) and yes == no else Split(box, yes, no)

    task = "cluster" if problem.answers is None else problem.answers.task
    return from_tree(node(root), task, "cluster" if task == "cluster" else "prediction")


def scored_boxes(
    problem: RegionTask, rows: Indices, rng: np.random.Generator
) -> Iterator[tuple[tuple[float, ...], Conjunction]]:
    """Each candidate's box, after the figures that rank it: the lowest wins, and later ones break ties."""
    table, points = problem.table.take(rows), problem.points(rows)
    distances = squareform(pdist(points))
    target = None if problem.target is None else problem.target.take(rows)
    n_neighbours = min(neighbour_count(points), len(rows))
    neighbours = np.argpartition(distances, n_neighbours - 1, axis=1)[:, :n_neighbours]
    for wanted, unwanted in candidates(points, distances, target, problem.max_components, problem.seed):
        decided = wanted | unwanted
        box = best_box(table.take(decided), wanted[decided], 1, problem.max_columns, rng).conditions
        if not _divides(box, table):
            continue
        if problem.answers is not None and problem.answers.is_numeric:
            box = _refitted(problem, box, rows, rows)
        inside = all_hold(box, table)
        inner, outer = (len(side) * problem.error(side) for side in (rows[inside], rows[~inside]))
        # What ExACT leaves outside a box is final, while the error inside may yet be split away.
        error = round((inner / 2 if problem.nested else inner) + outer, 9)
        parted = _parted_share(inside, neighbours) if problem.nested and problem.answers is None else 0.0
        volume = np.log(np.maximum(np.ptp(points[inside], axis=0), 1e-3)).sum()
        yield (parted, error, sum(condition.n_comparisons for condition in box), -volume), box


def _sample(problem: RegionTask, rows: Indices, rng: np.random.Generator) -> Indices:
    target = problem.answers
    classes = (
        np.zeros(len(rows), np.intp) if target is None or target.is_numeric else commonest_classes(target.values[rows])
    )
    return rows[stratified_sample(classes, SAMPLE, rng)[0]]


def _divides(box: Conjunction, table: Table) -> bool:
    return 2 <= int(all_hold(box, table).sum()) <= len(table) - 2


def _parted_share(inside: Mask, neighbours: Indices) -> float:
    """The pairs of near neighbours that a border parts, for each row on its smaller side."""
    return np.count_nonzero(inside[neighbours] != inside[:, None]) / min(inside.sum(), (~inside).sum())


def _refitted(problem: RegionTask, box: Conjunction, sample: Indices, rows: Indices) -> Conjunction:
    """Move each bound to where ``rows`` are best served by the two sides that the box makes of ``sample``."""
    table, inside = problem.table.take(rows), all_hold(box, problem.table.take(sample))
    if problem.answers is None:
        belongs = inside[pairwise_distances_argmin(problem.points(rows), problem.points(sample))]
        losses = [1.0 * ~belongs, 1.0 * belongs]
    else:
        losses = [
            _losses(problem, side, table, problem.answers.take(rows)) for side in (sample[inside], sample[~inside])
        ]
    moved = polish_thresholds([box, []], table, losses.__getitem__)[0]
    return moved if moved and _divides(moved, table) else box


def _losses(problem: RegionTask, side: Indices, table: Table, target: Target) -> Floats:
    """What each row loses by joining the rows of ``side``: for labels, the Brier score."""
    assert problem.answers is not None
    if not target.is_numeric:
        shares = np.bincount(problem.answers.values[side], minlength=len(target.classes)) / len(side)
        return 1 + shares @ shares - 2 * shares[target.values]
    outcome = problem.outcome(side)
    answers = outcome.evaluate(table) if isinstance(outcome, Linear) else float(outcome)
    residuals = np.minimum(np.abs(target.values - answers) / target.span, 1e6)
    return residuals if target.output == "linear" else residuals**2


def tightened(node: Node, table: Table) -> Node:
    """The tree with the smallest closed boxes that send these rows to the same leaves."""
    if isinstance(node, Leaf):
        return node
    inside = all_hold(node.conditions, table)
    inner = table.take(inside)
    # An infinite value can be no bound, so the box's own conditions stay where they are the tighter ones.
    box = conjoin([*_extent(inner), *node.conditions])
    assert box is not None
    return Split(box, tightened(node.yes, inner), tightened(node.no, table.take(~inside)))


def _extent(table: Table) -> Iterator[Condition]:
    for column in table.columns:
        known = table[column][~missing_mask(table[column])]
        missing = len(known) < len(table)
        if not len(known):
            yield IsMissing(column)
        elif column.kind == "category":
            present = tuple(column.categories[int(code)] for code in np.unique(known))
            yield Membership(column, present, missing=missing)
        else:
            low, high = (end if abs(end) < np.inf else None for end in (known.min(), known.max()))
            if low is not None or high is not None:
                yield Interval(column, low, high, low_closed=True, missing=missing)

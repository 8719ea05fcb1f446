"""Choosing the box that splits a region: as published, or by our variant, which anneals it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin

from ...data.sampling import stratified_sample
from ...data.scaling import Scaler, measurable
from ...data.table import Table, missing_mask
from ...data.target import Target
from ...models.conditions import Condition, Conjunction, Interval, IsMissing, Membership, all_hold
from ...models.rule import Linear
from ...models.simplify import conjoin, sides
from ...search.boxes import best_box
from ...search.outcomes import cluster_error, region_error, region_outcome
from ...search.polish import polish_thresholds
from ...support.arrays import Floats, Indices, Mask
from .candidates import all_candidates, count_neighbours, mixture_candidates, rank_classes

BoxMethod = Literal["annealed", "published"]
# A box after the figures that rank it: the lowest wins, and later ones break ties.
ScoredBox = tuple[tuple[float, ...], Conjunction]

# Rows on which a box is chosen: all their distances are held at once. A published box gets more, since it ends where
# they do, while an annealed one has its bounds refitted on the large sample.
_ANNEALED_SAMPLE, _PUBLISHED_SAMPLE, _LARGE_SAMPLE = 800, 2000, 10_000
# From here on, distances come from a product of matrices. That is far quicker, but leaves equal rows slightly apart.
_MANY_AXES = 200
# The least scaled width in a volume, so that one constant column does not make all volumes zero.
_LEAST_WIDTH = 1e-3
# Summed errors that agree to so many decimals are a tie.
_ERROR_DECIMALS = 9
# In ranges of the target. A formula's answer to an infinite value must not make every sum of losses infinite.
_LARGEST_RESIDUAL = 1e6


@dataclass(frozen=True, kw_only=True)
class RegionTask:
    """What all regions of one tree share.

    Attributes
    ----------
    target : Target or None
        It guides the mixtures.
    answers : Target or None
        What gives each region its outcome and error: the target, or None where the rules give cluster ids.
    nested : bool
        True for ExACT, which splits only inside a box.
    """

    table: Table
    scaler: Scaler
    target: Target | None
    answers: Target | None
    nested: bool
    boxes: BoxMethod
    max_components: int
    max_columns: int
    seed: int

    def points(self, rows: Indices) -> Floats:
        return measurable(self.scaler.transform(self.table.take(rows)))

    def error(self, rows: Indices, points: Floats | None = None) -> float:
        """The error of one answer for these rows. Their ``points`` may be at hand."""
        if self.answers is None:
            return cluster_error(self.points(self.subsample(rows)) if points is None else points, self._total_variance)
        return region_error(self.table.take(rows), self.answers.take(rows))

    def subsample(self, rows: Indices) -> Indices:
        if len(rows) <= _LARGE_SAMPLE:
            return rows
        return np.sort(np.random.default_rng(self.seed).choice(rows, _LARGE_SAMPLE, replace=False))

    @cached_property
    def _total_variance(self) -> float:
        return float(self.points(self.subsample(np.arange(len(self.table)))).var(axis=0).sum())


def choose_box(task: RegionTask, rows: Indices, rng: np.random.Generator) -> Conjunction | None:
    """The best box for the region that holds these rows, or None if no candidate's box divides them."""
    is_published = task.boxes == "published"
    strata = np.zeros(len(rows), np.intp)
    if task.answers is not None and not task.answers.is_numeric:
        strata = rank_classes(task.answers.values[rows])
    sample = rows[stratified_sample(strata, _PUBLISHED_SAMPLE if is_published else _ANNEALED_SAMPLE, rng)[0]]
    scored = list(published_boxes(task, sample) if is_published else annealed_boxes(task, sample, rng))
    if not scored:
        return None
    _, box = min(scored, key=lambda pair: pair[0])
    if is_published:
        return _widen(box, task.table.take(sample))
    return _refit(task, box, sample, task.subsample(rows)) if len(sample) < len(rows) else box


def published_boxes(task: RegionTask, rows: Indices) -> Iterator[ScoredBox]:
    """The tightest box round each cleaned component. ExACT ranks by the neighbours parted, and CREAM by the error."""
    table, points, distances, neighbours, target = _gather(task, rows)
    is_alike = np.ones(neighbours.shape, bool)
    if target is not None and not target.is_numeric:
        is_alike = target.values[neighbours] == target.values[:, None]
    for candidate in mixture_candidates(points, distances, target, task.max_components, task.seed):
        box = tuple(bounding_box(table.take(candidate.wanted)))
        inside = all_hold(box, table)
        if not _divides(inside):
            continue
        cost = _parted_share(inside, neighbours, is_alike) if task.nested else _split_error(task, rows, points, inside)
        yield (cost, -_log_volume(points[inside])), box


def annealed_boxes(task: RegionTask, rows: Indices, rng: np.random.Generator) -> Iterator[ScoredBox]:
    """The few bounds that best set each candidate apart. Only ExACT's cluster ids rank by the neighbours parted."""
    table, points, distances, neighbours, target = _gather(task, rows)
    for wanted, unwanted in all_candidates(points, distances, target, task.max_components, task.seed):
        decided = wanted | unwanted
        box = best_box(table.take(decided), wanted[decided], 1, task.max_columns, rng).conditions
        if not _divides(all_hold(box, table)):
            continue
        if task.answers is not None and task.answers.is_numeric:
            box = _refit(task, box, rows, rows)
        inside = all_hold(box, table)
        parted = _parted_share(inside, neighbours) if task.nested and task.answers is None else 0.0
        # What ExACT leaves outside a box is final, while the error inside may yet be split away.
        error = _split_error(task, rows, points, inside, inner_weight=0.5 if task.nested else 1)
        n_comparisons = sum(condition.n_comparisons for condition in box)
        yield (parted, error, n_comparisons, -_log_volume(points[inside])), box


def bounding_box(table: Table) -> Iterator[Condition]:
    """The tightest closed condition on each column that all these rows meet. An infinite value is no bound."""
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


def _widen(box: Conjunction, table: Table) -> Conjunction:
    """Drop each bound in turn that is not alone in keeping some row out. The enclosing box's bound takes its place."""
    bounds = [bound for condition in box for bound in sides(condition)]
    failures = [~bound.holds(table) for bound in bounds]
    n_failed = np.sum(failures, axis=0)
    kept = []
    for bound, fails in zip(bounds, failures, strict=True):
        if (n_failed[fails] == 1).any():
            kept.append(bound)
        else:
            n_failed -= fails
    return conjoin(kept) or ()


def _gather(task: RegionTask, rows: Indices) -> tuple[Table, Floats, Floats, Indices, Target | None]:
    """These rows as a table and as scaled points, their distances, each one's nearest neighbours, and their target."""
    points = task.points(rows)
    target = None if task.target is None else task.target.take(rows)
    distances = squareform(pdist(points)) if points.shape[1] < _MANY_AXES else euclidean_distances(points)
    count = min(count_neighbours(points), len(points))
    neighbours = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return task.table.take(rows), points, distances, neighbours, target


def _divides(inside: Mask) -> bool:
    return 2 <= int(inside.sum()) <= len(inside) - 2


def _parted_share(inside: Mask, neighbours: Indices, counts: Mask | bool = True) -> float:
    """The pairs of near neighbours that count and that a border parts, for each row on its smaller side.

    A share of all pairs would favour a box round two or three rows.
    """
    is_parted = inside[neighbours] != inside[:, None]
    return np.count_nonzero(is_parted & counts) / min(inside.sum(), (~inside).sum())


def _split_error(task: RegionTask, rows: Indices, points: Floats, inside: Mask, inner_weight: float = 1) -> float:
    inner, outer = (side.sum() * task.error(rows[side], points[side]) for side in (inside, ~inside))
    return round(float(inner_weight * inner + outer), _ERROR_DECIMALS)


def _log_volume(points: Floats) -> float:
    return float(np.log(np.maximum(np.ptp(points, axis=0), _LEAST_WIDTH)).sum())


def _refit(task: RegionTask, box: Conjunction, sample: Indices, rows: Indices) -> Conjunction:
    """Move each bound to where ``rows`` are best served by the two sides that the box makes of ``sample``."""
    table = task.table.take(rows)
    inside = all_hold(box, task.table.take(sample))
    if task.answers is None:
        belongs = inside[pairwise_distances_argmin(task.points(rows), task.points(sample))]
        losses = [(~belongs).astype(float), belongs.astype(float)]
    else:
        target = task.answers.take(rows)
        halves = (sample[inside], sample[~inside])
        losses = [_losses(table, target, task.table.take(half), task.answers.take(half)) for half in halves]
    moved = polish_thresholds([box, []], table, losses.__getitem__)[0]
    return moved if moved and _divides(all_hold(moved, table)) else box


def _losses(table: Table, target: Target, side: Table, side_target: Target) -> Floats:
    """What each row of ``table`` loses by joining the rows of ``side``: for labels, the Brier score."""
    if not target.is_numeric:
        shares = np.bincount(side_target.values, minlength=len(target.classes)) / len(side)
        return 1 + shares @ shares - 2 * shares[target.values]
    outcome = region_outcome(side, side_target)
    answers = outcome.evaluate(table) if isinstance(outcome, Linear) else float(outcome)
    residuals = np.minimum(np.abs(target.values - answers) / target.span, _LARGEST_RESIDUAL)
    return residuals if target.output == "linear" else residuals**2

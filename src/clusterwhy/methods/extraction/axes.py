"""Columns as lines, on which boxes ``(low, high]`` can be cut, filled with drawn rows and written as conditions."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...data.binning import room_for_cut
from ...data.column import DAY, Column
from ...data.sampling import rows_by_class
from ...data.table import Table, missing_mask, stack
from ...data.target import Target
from ...models.conditions import Condition, Interval, IsMissing, Membership
from ...models.rounding import cut_between, threshold_between
from ...models.rule import Outcome, Rule
from ...models.ruleset import RuleSet
from ...search.outcomes import region_outcome
from ...support.arrays import Floats, Indices, Values, cross_counts
from .base import close_with_default
from .domain import Domain
from .oracle import Oracle

_TOLERANCE = 1e-9  # For rounding errors, relative to a cut's slack or to the volume of all space.
_MOST_CELLS = 4_000_000  # Of the rows that guide a grid or fit a formula. That bounds the memory, and is ample.


@dataclass(frozen=True)
class Axis:
    """One column as a line from ``low`` to ``high``.

    A number or date lies at its value, and a missing one at the median. Categories lie at 0.5, 1.5 and so on, in the
    order of the answers that they get, so that an interval is a set of like categories. Missing counts as a category.

    Attributes
    ----------
    order
        The categories' codes along the line, with NaN for missing. None for numbers and dates.
    levels
        The only coordinates where rows can lie, if there are such.
    """

    domain: Domain
    low: float
    high: float
    order: Floats | None
    levels: Floats | None

    @classmethod
    def of(cls, domain: Domain, values: Values, target: Target) -> Self:
        if domain.column.kind != "category":
            return cls(domain, float(domain.ordered[0]), float(domain.ordered[-1]), order=None, levels=domain.levels)
        codes, groups = np.unique(values, return_inverse=True)
        order = codes[np.argsort(_group_scores(groups, target), kind="stable")]
        return cls(domain, 0.0, float(len(order)), order, np.arange(0.5, len(order), dtype=np.float64))

    @property
    def column(self) -> Column:
        return self.domain.column

    @property
    def median(self) -> float:
        return float(self.domain.ordered[len(self.domain.ordered) // 2])

    def locate(self, values: Values) -> Floats:
        """Where training values lie."""
        if self.order is None:
            filled = np.where(missing_mask(values), self.median, values.astype(np.float64, copy=False))
            return filled.clip(self.low, self.high)
        by_code = np.argsort(self.order)
        return (by_code[np.searchsorted(self.order[by_code], values)] + 0.5).astype(np.float64, copy=False)

    def round_cuts(self, wanted: Iterable[float], slack: float, low: float = -np.inf, high: float = np.inf) -> Floats:
        """Short numbers within ``slack`` of the wanted ones, such that a row could lie in each part of (low, high]."""
        cuts = np.unique([self._round_cut(at, slack) for at in wanted if self.low <= at < self.high])
        cuts = cuts[(cuts > low) & (cuts >= self.low) & (cuts < min(high, self.high))]
        if self.levels is None:
            return cuts
        first, last = np.searchsorted(self.levels, [low, high], "right")
        n_below, at = np.unique(np.searchsorted(self.levels, cuts, "right"), return_index=True)
        return cuts[at[(n_below > first) & (n_below < last)]]

    def _round_cut(self, at: float, slack: float) -> float:
        column = self.column
        if self.order is not None:
            return round(at)
        below, above = room_for_cut(self.domain.ordered, at)
        below = max(below, at - slack)
        above = min(above, max(at + slack, math.nextafter(at, math.inf)))
        if abs(at) < _TOLERANCE * slack and below <= 0 < above:
            return 0.0
        if column.whole:
            unit = DAY if column.kind == "date" else 1
            below, above = math.floor(below / unit) * unit, math.ceil(above / unit) * unit
        if column.kind != "date":
            return float(threshold_between(column, below, above))
        return (
            float(cut_between(column, below, above).high or 0) - 1
        )  # A date's bound is the first moment after the cut.

    def draw(self, lows: Floats, highs: Floats, sizes: Indices, rng: np.random.Generator) -> Floats:
        """Valid values, uniform on each interval, and as many as its size says."""
        shares = rng.random(sizes.sum())
        if self.levels is not None:
            first, stop = np.searchsorted(self.levels, lows, "right"), np.searchsorted(self.levels, highs, "right")
            picks = first.repeat(sizes) + (shares * (stop - first).repeat(sizes)).astype(np.intp)
            return (self.levels if self.order is None else self.order)[picks]
        if self.column.whole:
            first, last = np.maximum(np.floor(lows) + 1, self.low), np.minimum(np.floor(highs), self.high)
            return first.repeat(sizes) + np.floor(shares * (last + 1 - first).repeat(sizes))
        first, last = np.maximum(lows, self.low), np.minimum(highs, self.high)
        return self.domain.snap(last.repeat(sizes) - shares * (last - first).repeat(sizes))

    def condition(self, low: float, high: float) -> Condition | None:
        """The test for an interval between cuts or infinities, or None for the whole line."""
        column = self.column
        if low == -math.inf and high == math.inf:
            return None
        if self.order is None:
            is_date = column.kind == "date"
            shift = 1 if is_date else 0
            start, end = (bound + shift if math.isfinite(bound) else None for bound in (low, high))
            missing = self.domain.missing_share > 0 and low < self.median <= high
            return Interval(column, start, end, low_closed=is_date, high_closed=not is_date, missing=missing)
        codes = self.order[int(max(low, 0)) : int(min(high, self.high))]
        missing = bool(missing_mask(codes).any())
        inside = {column.categories[int(code)] for code in codes[~missing_mask(codes)]}
        outside = set(column.categories) - inside
        if not inside or not outside:
            return IsMissing(column, missing)
        negated = len(outside) < len(inside)
        return Membership(column, tuple(outside if negated else inside), negated, missing)


def _group_scores(groups: Indices, target: Target) -> Floats:
    """One number for each group of rows: its mean answer, or the first principal component of its class shares."""
    sizes = np.bincount(groups)
    if target.is_numeric:
        return np.bincount(groups, target.scaled) / sizes
    counts = cross_counts(groups, target.values, len(sizes), len(target.classes))
    excess = counts / sizes[:, None] - counts.sum(axis=0) / len(groups)
    direction = np.linalg.svd(excess * np.sqrt(sizes)[:, None], full_matrices=False)[2][0]
    return excess @ direction * np.sign(direction[np.abs(direction).argmax()])


def _explained_share(places: Floats, target: Target) -> float:
    """The share of a column's variance that the labels explain, or its squared correlation with the numbers."""
    if not np.ptp(places):
        return 0.0
    centred = (places - places.mean()) / np.ptp(places)
    if target.is_numeric:
        return float(np.corrcoef(centred, target.scaled)[0, 1] ** 2)
    between = np.bincount(target.values, centred) ** 2 / np.maximum(np.bincount(target.values), 1)
    return float(between.sum() / (centred @ centred))


class BoxSpace:
    """The axes of an oracle's columns."""

    def __init__(self, oracle: Oracle) -> None:
        table = oracle.table
        self.oracle = oracle
        self.axes = [Axis.of(oracle.domain(column), table[column], oracle.target) for column in table.columns]
        self.max_rows = _MOST_CELLS // max(len(self.axes), 1)

    @cached_property
    def coordinates(self) -> Floats:
        """Where the training rows lie: (axes, rows)."""
        return self.locate(self.oracle.table)

    def locate(self, table: Table) -> Floats:
        """Where some of the training rows lie."""
        coordinates = np.empty((len(self.axes), len(table)))
        for line, axis in zip(coordinates, self.axes, strict=True):
            line[:] = axis.locate(table[axis.column])
        return coordinates

    def importances(self) -> Floats:
        """Each column's univariate F statistic against the answers, over the largest."""
        table, target = self.oracle.table, self.oracle.target
        if not self.axes or len(target.values) < 3 or not np.ptp(target.values):
            return np.ones(len(self.axes))
        explained = np.array([_explained_share(axis.locate(table[axis.column]), target) for axis in self.axes])
        # F is in proportion to this. A column that settles the answer would have an infinite one.
        scores = explained / np.maximum(1 - explained, np.finfo(float).eps)
        return scores / scores.max() if scores.any() else np.ones(len(self.axes))

    def shortfall(self, sizes: list[int], min_examples: int) -> Indices:
        """The rows to draw in boxes that hold so many. Without columns there is nothing to draw."""
        return np.maximum(min_examples - np.array(sizes), 0) if self.axes else np.zeros(len(sizes), np.intp)

    def query(self, lows: Floats, highs: Floats, sizes: Indices, rng: np.random.Generator) -> tuple[Table, Values]:
        """Rows drawn uniformly in each box, box after box, and the model's answers. Bounds are (boxes, axes)."""
        values = [axis.draw(low, high, sizes, rng) for axis, low, high in zip(self.axes, lows.T, highs.T, strict=True)]
        drawn = Table(self.oracle.table.columns, values, int(sizes.sum()))
        if not self.axes:
            return drawn, self.oracle.target.values[:0]
        return drawn, self.oracle.ask(drawn, self.oracle.random_donors(len(drawn), rng))

    def conditions(self, low: Floats, high: Floats) -> tuple[Condition, ...]:
        found = (axis.condition(*ends) for axis, *ends in zip(self.axes, low.tolist(), high.tolist(), strict=True))
        return tuple(condition for condition in found if condition is not None)

    def to_rules(
        self, lows: Floats, highs: Floats, min_examples: int, rng: np.random.Generator
    ) -> tuple[tuple[Rule, ...], RuleSet]:
        """Disjoint boxes as rules, fullest first, and the same as a closed list."""
        oracle = self.oracle
        boxes = [self.conditions(low, high) for low, high in zip(lows, highs, strict=True)]
        owners = RuleSet((*(Rule(box, 0) for box in boxes if box), Rule((), 0))).fired(oracle.table)
        members = rows_by_class(owners, len(boxes) + 1)[:-1]
        sizes = self.shortfall([len(rows) for rows in members], max(min_examples, 1))
        drawn, answers = self.query(lows, highs, sizes, rng)
        starts = np.cumsum(sizes) - sizes
        rules: list[Rule] = []
        fired = np.full(len(oracle.table), len(members))
        for at in np.argsort([-len(rows) for rows in members], kind="stable"):
            rows, top_up = members[at], slice(starts[at], starts[at] + sizes[at])
            fired[rows] = len(rules)
            outcome = self._outcome(rows, drawn.take(top_up), answers[top_up])
            rules.append(Rule(boxes[at], outcome, len(rows)))
        is_tiled = (fired < len(rules)).all() and self._volume(lows, highs) > 1 - _TOLERANCE
        last = Rule((), rules[-1].outcome) if is_tiled else rules[-1]
        return tuple(rules), close_with_default([*rules[:-1], last], fired, oracle)

    def _outcome(self, rows: Indices, drawn: Table, answers: Values) -> Outcome:
        """The answer for some training rows and drawn ones. Only a formula needs their columns."""
        table, target = self.oracle.table.select(()), self.oracle.target
        if target.output == "linear":
            table, rows = self.oracle.table, rows[:: len(rows) // self.max_rows + 1]
        return region_outcome(stack([table.take(rows), drawn]), self.oracle.as_target(target.values[rows], answers))

    def _volume(self, lows: Floats, highs: Floats) -> float:
        """The boxes' share of all space, where each interval between two bounds counts alike."""
        volumes = np.ones(len(lows))
        for low, high in zip(lows.T, highs.T, strict=True):
            bounds = np.unique([-np.inf, *low, *high, np.inf])
            volumes *= (np.searchsorted(bounds, high) - np.searchsorted(bounds, low)) / (len(bounds) - 1)
        return float(volumes.sum())

"""Columns as lines, on which boxes ``(low, high]`` can be cut, filled with drawn rows and written as conditions."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.feature_selection import f_classif, f_regression

from ...data.binning import room_for_cut
from ...data.column import DAY
from ...data.sampling import rows_by_class
from ...data.table import Table, missing_mask, stacked
from ...data.target import Target
from ...models.conditions import Condition, Interval, IsMissing, Membership
from ...models.rounding import cut_between
from ...models.rule import Rule
from ...models.ruleset import RuleSet
from ...search.outcomes import region_outcome
from ...support.arrays import Floats, Indices, Values, cross_counts
from .base import with_default
from .domain import Domain
from .oracle import Oracle


@dataclass(frozen=True)
class Axis:
    """One column as a line from ``low`` to ``high``.

    A number or date lies at its value, and a gap at the median. Categories lie at 0.5, 1.5 and so on, in the order of
    the answers that they get, so that a stretch of the line is a set of like categories. Their gap is one of them.

    Attributes
    ----------
    order
        The categories' codes along the line, with NaN for the gap. None for numbers and dates.
    stops
        The only places where rows can lie, if there are such.
    """

    domain: Domain
    low: float
    high: float
    order: Floats | None
    stops: Floats | None

    @classmethod
    def of(cls, domain: Domain, values: Values, target: Target) -> Self:
        if domain.column.kind != "category":
            return cls(domain, float(domain.ordered[0]), float(domain.ordered[-1]), None, domain.levels)
        codes, groups = np.unique(values, return_inverse=True)
        order = codes[np.argsort(_leanings(groups, target), kind="stable")]
        return cls(domain, 0.0, float(len(order)), order, np.arange(0.5, len(order), dtype=np.float64))

    @property
    def median(self) -> float:
        return float(self.domain.ordered[len(self.domain.ordered) // 2])

    def places(self, values: Values) -> Floats:
        """Where training values lie."""
        if self.order is None:
            return np.where(missing_mask(values), self.median, values.astype(np.float64, copy=False)).clip(
                self.low, self.high
            )
        by_code = np.argsort(self.order)
        return (by_code[np.searchsorted(self.order[by_code], values)] + 0.5).astype(np.float64, copy=False)

    def cuts(self, wanted: Iterable[float], room: float, low: float = -math.inf, high: float = math.inf) -> Floats:
        """Short numbers within ``room`` of the wanted ones, such that a row could lie in each part of (low, high]."""
        found = np.unique([self._short(at, room) for at in wanted if self.low <= at < self.high])
        found = found[(found > low) & (found >= self.low) & (found < min(high, self.high))]
        if self.stops is None:
            return found
        first, last = np.searchsorted(self.stops, [low, high], "right")
        n_below, at = np.unique(np.searchsorted(self.stops, found, "right"), return_index=True)
        return found[at[(n_below > first) & (n_below < last)]]

    def _short(self, at: float, room: float) -> float:
        column = self.domain.column
        if self.order is not None:
            return round(at)
        below, above = room_for_cut(self.domain.ordered, at)
        below, above = max(below, at - room), min(above, max(at + room, math.nextafter(at, math.inf)))
        if abs(at) < 1e-9 * room and below <= 0 < above:
            return 0.0
        if column.whole:
            unit = DAY if column.kind == "date" else 1
            below, above = math.floor(below / unit) * unit, math.ceil(above / unit) * unit
        # A date's cut is the first moment after it.
        return float(cut_between(column, below, above).high or 0) - (column.kind == "date")

    def draw(self, lows: Floats, highs: Floats, sizes: Indices, rng: np.random.Generator) -> Floats:
        """Valid values, uniform on each stretch, and as many as its size says."""
        shares = rng.random(sizes.sum())
        if self.stops is not None:
            first, stop = np.searchsorted(self.stops, lows, "right"), np.searchsorted(self.stops, highs, "right")
            picks = first.repeat(sizes) + (shares * (stop - first).repeat(sizes)).astype(np.intp)
            return (self.stops if self.order is None else self.order)[picks]
        if self.domain.column.whole:
            first, last = np.maximum(np.floor(lows) + 1, self.low), np.minimum(np.floor(highs), self.high)
            return first.repeat(sizes) + np.floor(shares * (last + 1 - first).repeat(sizes))
        first, last = np.maximum(lows, self.low), np.minimum(highs, self.high)
        return self.domain.valid(last.repeat(sizes) - shares * (last - first).repeat(sizes))

    def condition(self, low: float, high: float) -> Condition | None:
        """The test for a stretch between cuts or infinities, or None for the whole line."""
        column = self.domain.column
        if low == -math.inf and high == math.inf:
            return None
        if self.order is None:
            is_date = column.kind == "date"
            start, end = (bound + is_date if math.isfinite(bound) else None for bound in (low, high))
            missing = self.domain.gap_share > 0 and low < self.median <= high
            return Interval(column, start, end, is_date, not is_date, missing)
        codes = self.order[int(max(low, 0)) : int(min(high, self.high))]
        missing = bool(missing_mask(codes).any())
        inside = {column.categories[int(code)] for code in codes[~missing_mask(codes)]}
        outside = set(column.categories) - inside
        if not inside or not outside:
            return IsMissing(column, missing)
        negated = len(outside) < len(inside)
        return Membership(column, tuple(outside if negated else inside), negated, missing)


def _leanings(groups: Indices, target: Target) -> Floats:
    """One number for each group of rows: its mean answer, or where it lies along the main axis of the class shares."""
    sizes = np.bincount(groups)
    if target.is_numeric:
        return np.bincount(groups, target.scaled) / sizes
    width = len(target.classes)
    counts = cross_counts(groups, target.values, len(sizes), width)
    excess = counts / sizes[:, None] - counts.sum(axis=0) / len(groups)
    direction = np.linalg.svd(excess * np.sqrt(sizes)[:, None], full_matrices=False)[2][0]
    return excess @ direction * np.sign(direction[np.abs(direction).argmax()])


class BoxSpace:
    """The axes of an oracle's columns, and ``places``, where its training rows lie: (axes, rows)."""

    def __init__(self, oracle: Oracle) -> None:
        table = oracle.table
        self.oracle = oracle
        self.axes = [Axis.of(oracle.domain(column), table[column], oracle.target) for column in table.columns]
        self.places = np.array([axis.places(table[axis.domain.column]) for axis in self.axes]).reshape(-1, len(table))

    def importances(self) -> Floats:
        """Each column's univariate F statistic against the answers, over the largest."""
        target = self.oracle.target
        if not self.axes or len(target.values) < 3 or not np.ptp(target.values):
            return np.ones(len(self.axes))
        points = self.places.T - self.places.mean(axis=1)
        # A constant column has no statistic, and one that settles the answer has an infinite one.
        with warnings.catch_warnings(action="ignore"):
            found = (f_regression(points, target.scaled) if target.is_numeric else f_classif(points, target.values))[0]
        found = np.abs(np.nan_to_num(found))
        return found / found.max() if found.any() else np.ones(len(found))

    def query(self, lows: Floats, highs: Floats, sizes: Indices, rng: np.random.Generator) -> tuple[Table, Values]:
        """Rows drawn uniformly in each box, box after box, and the model's answers. Bounds are (boxes, axes)."""
        values = [axis.draw(low, high, sizes, rng) for axis, low, high in zip(self.axes, lows.T, highs.T, strict=True)]
        drawn = Table(self.oracle.table.columns, values, int(sizes.sum()))
        if not self.axes:
            return drawn, self.oracle.target.values[:0]
        return drawn, self.oracle.ask(drawn, self.oracle.anyone(len(drawn), rng))

    def conditions(self, low: Floats, high: Floats) -> tuple[Condition, ...]:
        found = (axis.condition(*ends) for axis, *ends in zip(self.axes, low.tolist(), high.tolist(), strict=True))
        return tuple(condition for condition in found if condition is not None)

    def rules(
        self, lows: Floats, highs: Floats, min_examples: int, rng: np.random.Generator
    ) -> tuple[tuple[Rule, ...], RuleSet]:
        """Disjoint boxes as rules, fullest first, and the same as a closed list."""
        oracle = self.oracle
        boxes = [self.conditions(low, high) for low, high in zip(lows, highs, strict=True)]
        owners = RuleSet((*(Rule(box, 0) for box in boxes if box), Rule((), 0))).fired(oracle.table)
        members = rows_by_class(owners, len(boxes) + 1)[:-1]
        sizes = np.array([max(max(min_examples, 1) - len(rows), 0) * bool(self.axes) for rows in members])
        drawn, answers = self.query(lows, highs, sizes, rng)
        starts = np.cumsum(sizes) - sizes
        rules: list[Rule] = []
        fired = np.full(len(oracle.table), len(members))
        for at in np.argsort([-len(rows) for rows in members], kind="stable"):
            rows, more = members[at], slice(starts[at], starts[at] + sizes[at])
            fired[rows] = len(rules)
            table = stacked([oracle.table.take(rows), drawn.take(more)])
            outcome = region_outcome(table, oracle.answered(oracle.target.values[rows], answers[more]))
            rules.append(Rule(boxes[at], outcome, len(rows)))
        is_tiled = (fired < len(rules)).all() and self._volume(lows, highs) > 1 - 1e-9
        last = Rule((), rules[-1].outcome) if is_tiled else rules[-1]
        return tuple(rules), with_default([*rules[:-1], last], fired, oracle)

    def _volume(self, lows: Floats, highs: Floats) -> float:
        """The boxes' share of all space, where each stretch between two bounds counts alike."""
        volumes = np.ones(len(lows))
        for low, high in zip(lows.T, highs.T, strict=True):
            bounds = np.unique([-np.inf, *low, *high, np.inf])
            volumes *= (np.searchsorted(bounds, high) - np.searchsorted(bounds, low)) / (len(bounds) - 1)
        return float(volumes.sum())

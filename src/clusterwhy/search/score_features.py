"""How a column enters a scorecard: its features, the prior of their coefficients, and the points that those make."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from ..data.column import FEWEST_ROWS, Column, Number
from ..models.conditions import Interval, IsMissing, Membership, OnOneColumn
from ..models.points import Item, Level, Line, Lookup, OutcomePoints
from ..models.rounding import cut_between, threshold_between
from ..support.arrays import Floats, Indices, Values, cross_counts

# The prior variance of a score over one standard deviation of a column. A fit then learns a better one.
_VARIANCE = 6.0
# Beside the shape that parts the classes best, the variance of a straight line or a logarithm, and of any one piece.
_OTHER_SHAPE, _BEND = 0.25, 0.1
_NO_VARIANCE = 1e-6  # None at all could not be inverted.
_LOG_OFFSETS = np.array([1, 0.2, 0.04, 0.008, 0.0016])  # In medians. The smaller, the sharper the logarithm bends.
_BY_RANK = 0.7  # Knots are spaced by rank to this degree, and otherwise by the shape.
_LEEWAY, _END_LEEWAY = 0.25, 0.1  # How far a knot may move to a round number, as a share of the way to the next.
_LARGEST = 1e100  # Larger values would overflow in squares.
_MOST_SPANS = 12  # Of a date. Each is a line of the table.
_SMALL_PART = 10  # In a tiny table, one row in so many stands in for the fewest rows that a knot or span tells of.
_OWN_LEVELS, _MOST_LEVELS = 16, 40  # Further categories are grouped by their class.
_CLEAR_EXCESS = 4.0  # In standard errors: chance hardly ever puts so many rows of a category into one class.


@dataclass(frozen=True)
class FeatureBasis:
    """A column's features, which are centred, so that a missing value or a new category counts as the average row.

    Attributes
    ----------
    knots
        For a number, the ends of the pieces. A feature is the share of a piece that lies below the value.
    levels
        For a category or date, what each feature stands for. Only the first level that holds is set.
    has_missing
        Whether one more feature stands for a missing value.
    """

    column: Column
    covariance: Floats
    knots: tuple[Number, ...] = ()
    levels: tuple[OnOneColumn, ...] = ()
    has_missing: bool = False
    centre: Floats | float = 0.0

    def __len__(self) -> int:
        return len(self.covariance)

    @cached_property
    def precision(self) -> Values:
        return np.linalg.inv(self.covariance)

    def features(self, values: Values) -> Values:
        """As (rows, features), in float32."""
        values = np.asarray(values, float)
        known = self._uncentred(values) - self.centre
        features = np.empty((len(values), len(self)), np.float32)
        features[:, : known.shape[1]] = np.where(np.isnan(known), 0.0, known)
        if self.has_missing:
            features[:, -1] = np.isnan(values)
        return features

    def _uncentred(self, values: Floats) -> Floats:
        """NaN in the rows that count as the average."""
        if self.knots:
            knots = np.array(self.knots, float)[:, None]
            shares: Floats = (values.clip(knots[:-1], knots[1:]) - knots[:-1]) / np.diff(knots, axis=0)
            return shares.T
        if self.column.kind == "date":
            cuts = [span.high for span in self.levels[:-1] if isinstance(span, Interval)]
            level = np.where(np.isnan(values), -1, np.searchsorted(np.array(cuts, float), values, side="right"))
        else:
            codes = {category: code for code, category in enumerate(self.column.categories)}
            level_of = np.full(len(codes) + 1, -1)
            for index, test in enumerate(self.levels):
                assert isinstance(test, Membership)
                level_of[[codes[category] for category in test.categories]] = index
            level = level_of[np.nan_to_num(values, nan=-1).astype(np.intp)]
        return np.vstack([np.eye(len(self.levels)), np.full(len(self.levels), np.nan)])[level]

    def fitted(self, values: Floats) -> Self:
        """Centred on these rows, and with a feature for missing values if enough are."""
        features = self._uncentred(values)
        known = features[~np.isnan(features).any(axis=1)]
        centred = replace(self, centre=known.sum(axis=0) / max(len(known), 1))
        if np.count_nonzero(np.isnan(values)) < FEWEST_ROWS:
            return centred
        return replace(centred, covariance=block_diag(self.covariance, _VARIANCE), has_missing=True)

    def bends(self) -> Floats:
        """For each inner knot, the weights on the coefficients that give the change of slope there."""
        slopes = np.eye(len(self))[: len(self.knots) - 1] / np.diff(np.array(self.knots, float))[:, None]
        changes = np.diff(slopes, axis=0)
        bends: Floats = changes / np.abs(changes).max(axis=1, keepdims=True)
        return bends

    def without_knot(self, inner: int, coefficients: Floats) -> tuple[Self, Floats]:
        """The two pieces at an inner knot as one, and the coefficients that keep the points at the other knots."""
        merge = np.delete(np.eye(len(self)), inner + 1, axis=0)
        merge[inner, inner + 1] = 1
        centre = np.array(self.centre)
        centre[inner] = np.average(
            centre[inner : inner + 2], weights=np.diff(np.array(self.knots[inner : inner + 3], float))
        )
        merged = replace(
            self,
            knots=self.knots[: inner + 1] + self.knots[inner + 2 :],
            covariance=merge @ self.covariance @ merge.T,
            centre=np.delete(centre, inner + 1),
        )
        return merged, coefficients @ merge.T

    def with_spans_joined(self, first: int) -> tuple[Self, Floats]:
        """Two neighbouring spans of dates as one, and the matrix that averages their coefficients by their rows."""
        shares = np.array(self.centre)
        merge = np.delete(np.eye(len(self)), first + 1, axis=0)
        merge[first, first : first + 2] = shares[first : first + 2] / shares[first : first + 2].sum()
        cuts = [span for at, span in enumerate(self.levels[:-1]) if at != first and isinstance(span, Interval)]
        centre = np.add.reduceat(shares, np.delete(np.arange(len(shares)), first + 1))
        return replace(self, levels=_spans(cuts), covariance=merge @ self.covariance @ merge.T, centre=centre), merge

    def item(self, coefficients: Floats) -> Item:
        """The column's part of a table, given coefficients in points."""
        n_known = len(self) - self.has_missing
        corners = np.tri(n_known + 1, n_known, -1) if self.knots else np.eye(n_known)
        points = tuple(map(whole_points, (corners - self.centre) @ coefficients[:, :n_known].T))
        neutral = (0,) * len(coefficients)
        missing = whole_points(coefficients[:, -1]) if self.has_missing else neutral
        if self.knots:
            return Line(self.column, self.knots, points, missing)
        levels = tuple(map(Level, self.levels, points))
        if self.column.kind == "date":
            return Lookup(self.column, levels, missing)
        if self.has_missing:
            levels += (Level(IsMissing(self.column), missing),)
        return Lookup(self.column, levels, neutral)


def whole_points(points: Floats) -> OutcomePoints:
    return tuple(np.rint(points).astype(int).tolist())


def rough_basis(column: Column, values: Values, classes: Indices, n_pieces: int) -> FeatureBasis | None:
    """Features for judging a column, among which a date is a number. None if the column has nothing to tell."""
    values = np.asarray(values, float)
    if column.kind == "category":
        basis = _category_basis(column, values, classes)
    else:
        basis = _line_basis(column, values, classes, n_pieces)
    return None if basis is None else basis.fitted(values)


def final_basis(column: Column, values: Values, classes: Indices, n_pieces: int) -> FeatureBasis | None:
    """Features that a table can hold. A date goes by spans, so that no export has to do arithmetic on dates."""
    if column.kind != "date":
        return rough_basis(column, values, classes, n_pieces)
    values = np.asarray(values, float)
    basis = _span_basis(column, values, classes)
    return None if basis is None else basis.fitted(values)


def _line_basis(column: Column, values: Floats, classes: Indices, n_pieces: int) -> FeatureBasis | None:
    present = np.flatnonzero(~np.isnan(values))
    present = present[np.argsort(values[present])]
    ordered = _without_extremes(values[present])
    if not len(ordered):
        return None
    if ordered[0] == ordered[-1]:  # Only its gaps can tell anything, so the line is flat.
        has_gaps = len(values) - len(present) >= FEWEST_ROWS
        return FeatureBasis(column, np.full((1, 1), _NO_VARIANCE), knots=(0, 1)) if has_gaps else None
    low, above = ordered[0], ordered[ordered > ordered[0]]
    median = above[len(above) // 2] - low

    def shapes(at: Floats) -> Floats:
        """A straight line, and logarithms that bend ever more."""
        distances = np.maximum(at - low, 0) / median
        return np.vstack([distances, np.log(distances + _LOG_OFFSETS[:, None])])

    curves = shapes(ordered)
    deviations = curves.std(axis=1)
    best = np.argmax(_between_classes(curves, classes[present]) / deviations**2)
    knots = _place_knots(column, ordered, curves[best], n_pieces)
    rises = np.diff(shapes(np.array(knots, float))) / deviations[:, None]
    others = rises[[0, len(rises) // 2]]
    covariance = np.outer(rises[best], rises[best]) + _OTHER_SHAPE * others.T @ others
    return FeatureBasis(column, _VARIANCE * (covariance + np.diag(_BEND * rises[best] ** 2 + _NO_VARIANCE)), knots)


def _without_extremes(ordered: Floats) -> Floats:
    """Sorted values with the outermost few moved in, so that no knot tells of fewer than five rows."""
    finite = ordered[np.abs(ordered) < _LARGEST]
    if not len(finite):
        return finite
    n_moved = min(FEWEST_ROWS - 1, len(finite) // _SMALL_PART)
    low, high = finite[n_moved], finite[-1 - n_moved]
    return ordered.clip(low, high) if low < high else ordered.clip(finite[0], finite[-1])


def _between_classes(curves: Floats, classes: Indices) -> Floats:
    """For each curve, the variance of the classes' means."""
    sums = np.array([np.bincount(classes, curve) for curve in curves - curves.mean(axis=1, keepdims=True)])
    variances: Floats = np.sum(sums**2 / np.maximum(np.bincount(classes), 1), axis=1) / len(classes)
    return variances


def _place_knots(column: Column, ordered: Floats, curve: Floats, n_pieces: int) -> tuple[Number, ...]:
    firsts = np.flatnonzero(np.r_[True, ordered[1:] > ordered[:-1]])
    ranks = firsts + np.r_[firsts[1:], len(ordered)]
    places = _BY_RANK * _unit_range(ranks) + (1 - _BY_RANK) * _unit_range(curve[firsts])
    chosen = np.searchsorted(places, np.arange(n_pieces) / n_pieces)
    knots = ordered[firsts[np.unique(np.r_[chosen, len(firsts) - 1])]]
    gaps = np.diff(knots)
    leeways = np.r_[_END_LEEWAY * gaps[0], _LEEWAY * np.minimum(gaps[1:], gaps[:-1]), _END_LEEWAY * gaps[-1]]
    return tuple(
        threshold_between(column, knot - leeway, knot + leeway) if knot - leeway < knot < knot + leeway else knot
        for knot, leeway in zip(knots.tolist(), leeways.tolist(), strict=True)
    )


def _unit_range(rising: Values) -> Floats:
    scaled: Floats = (rising - rising[0]) / (rising[-1] - rising[0])
    return scaled


def _span_basis(column: Column, values: Floats, classes: Indices) -> FeatureBasis | None:
    """Spans that end where the classes change."""
    from sklearn.tree import DecisionTreeClassifier

    present = ~np.isnan(values)
    dates, ranks = np.unique(values[present], return_inverse=True)
    if not len(dates):
        return None
    fewest = min(FEWEST_ROWS, max(len(ranks) // _SMALL_PART, 1))
    cutter = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=_MOST_SPANS, min_samples_leaf=fewest, random_state=0
    )
    tree = cutter.fit(ranks[:, None], classes[present]).tree_
    lasts = np.sort(tree.threshold[tree.feature >= 0]).astype(np.intp)
    spans = [cut_between(column, dates[last], dates[last + 1]) for last in lasts]
    levels = _spans(spans or [Interval(column, high=dates[0], high_closed=False)])
    return FeatureBasis(column, _ordered_covariance(len(levels)), levels=levels)


def _spans(cuts: list[Interval]) -> tuple[Interval, ...]:
    """The dates before each cut, and then all later ones."""
    return (*cuts, Interval(cuts[-1].column, low=cuts[-1].high, low_closed=True))


def _ordered_covariance(n_levels: int) -> Floats:
    """A trend and a random walk, under which neighbouring levels get like points."""
    trend, steps = np.linspace(-2, 2, n_levels), np.tri(n_levels)
    return _VARIANCE * (np.outer(trend, trend) + steps @ steps.T / n_levels)


def _category_basis(column: Column, values: Floats, classes: Indices) -> FeatureBasis | None:
    """A level for each of the commonest categories, and one for the rarer ones that clearly go with each class."""
    known, n_classes = values >= 0, classes.max() + 1
    occurring, codes = np.unique(values[known].astype(np.intp), return_inverse=True)
    private, sizes = set(column.private), np.bincount(codes)
    names = [column.categories[code] for code in occurring]
    usable = [index for index in np.argsort(-sizes, kind="stable").tolist() if names[index] not in private]
    groups = [[index] for index in sorted(usable[:_OWN_LEVELS])]
    if rarer := usable[_OWN_LEVELS:]:
        counts = cross_counts(codes, classes[known], len(occurring), int(n_classes))[rarer]
        expected = np.outer(sizes[rarer], np.bincount(classes) / len(classes))
        excess = (counts - expected) / np.sqrt(expected + 0.5)
        favourites = np.where(excess.max(axis=1) > _CLEAR_EXCESS, excess.argmax(axis=1), -1)
        by_class = [np.array(rarer)[favourites == code].tolist() for code in np.unique(favourites[favourites >= 0])]
        groups += sorted(by_class, key=lambda group: -sizes[group].sum())[: _MOST_LEVELS - _OWN_LEVELS]
    if not groups:
        return None
    levels = tuple(Membership(column, tuple(names[index] for index in group)) for group in groups)
    if column.n_steps and max(occurring) < column.n_steps <= _OWN_LEVELS:
        return FeatureBasis(column, _ordered_covariance(len(levels)), levels=levels)
    return FeatureBasis(column, _VARIANCE * np.eye(len(levels)), levels=levels)

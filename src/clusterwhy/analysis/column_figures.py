"""One column's figures in every cluster. Names, traits, contrasts and the profile table are all read from these."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..data.column import DAY, FEWEST_ROWS, Column
from ..data.dataset import Dataset
from ..data.table import missing_mask
from ..support.arrays import Floats, Indices, Mask, Values
from ..support.threads import in_threads

_YES, _NO = {"yes", "y", "true"}, {"no", "n", "false"}

_MOST_CATEGORIES = 1000  # The commonest. More are identifiers, whose figures would fill the memory.
_FEWEST_THREADED_ROWS = 10_000  # On shorter columns, threads mostly wait for each other.
_CLEAR = 3  # Standard errors. Chance alone passes this once in 370 figures.
_DIGITS = 4  # A median is some row's own value, which in full could be an account number.
_DISCOUNTED = 1e-10  # A share of the weight that moves no stored figure, yet leaves those rows figures of their own.
_TIE = 1e-9  # Sums of weights that differ by a smaller share are equal.


class CategoryShares(NamedTuple):
    """How often each category, and lastly a missing value, occurs. The arrays are (clusters, levels).

    Attributes
    ----------
    levels
        The categories, then None for a missing value.
    inside, outside, overall
        The share among a cluster's rows, among the other rows, and among all.
    is_clear
        Whether the first two differ by more than chance would give.
    """

    levels: tuple[str | None, ...]
    inside: Floats
    outside: Floats
    overall: Floats
    is_clear: Mask

    @property
    def effects(self) -> Floats:
        return self.inside - self.outside


class Numbers(NamedTuple):
    """The known values of a number or a date, by cluster. A figure of no rows is NaN.

    Attributes
    ----------
    effects
        Cliff's delta: how much more often a member is above another row than below it.
    ranks, centrality
        From 0 to 1: the members' mean rank among all rows, and how near to the middle rank they lie.
    spreads
        The standard deviation of the members' ranks.
    scores
        The effects, in standard errors.
    at_lowest
        The share of the members that have the column's lowest value.
    """

    means: Floats
    medians: Floats
    effects: Floats
    ranks: Floats
    centrality: Floats
    spreads: Floats
    scores: Floats
    at_lowest: Floats
    mean: float
    median: float
    lowest: float
    highest: float

    @property
    def is_clear(self) -> Mask:
        """Whether each effect is more than chance would give."""
        return np.abs(self.scores) > _CLEAR


@dataclass(frozen=True)
class ColumnFigures:
    """Weighted figures of one column.

    Attributes
    ----------
    n_known, known, mass
        For each cluster: its rows that have a value, their weight, and the weight of all its rows.
    numbers
        None for a category, or where no value is known.
    """

    column: Column
    n_known: Indices
    known: Floats
    mass: Floats
    shares: CategoryShares
    numbers: Numbers | None

    @property
    def is_flag(self) -> bool:
        """Whether the column holds only 0 and 1."""
        numbers, column = self.numbers, self.column
        is_count = column.kind == "number" and column.whole and not column.clock
        return is_count and numbers is not None and numbers.lowest >= 0 and numbers.highest <= 1

    @cached_property
    def strongest_levels(self) -> Indices:
        """For each cluster, the level whose share differs most. Of two that mirror each other, the commoner there."""
        excess = self.shares.effects.round(9)
        return np.argmax(np.abs(excess) + _TIE / 10 * np.sign(excess), axis=1)

    @property
    def level_effects(self) -> Floats:
        return self.shares.effects[np.arange(len(self.mass)), self.strongest_levels]

    @property
    def differs_by_value(self) -> Mask:
        """For each cluster, whether the values say more than whether they are missing."""
        if self.numbers is None:
            return np.zeros(len(self.mass), bool)
        both_sides_suffice = np.minimum(self.n_known, self.n_known.sum() - self.n_known) >= FEWEST_ROWS
        return both_sides_suffice & (np.abs(self.numbers.effects) >= np.abs(self.level_effects))

    @cached_property
    def effects(self) -> Floats:
        """For each cluster, the column's strongest effect."""
        if self.numbers is None:
            return self.level_effects
        return np.where(self.differs_by_value, self.numbers.effects, self.level_effects)

    @property
    def is_clear(self) -> Mask:
        """For each cluster, whether that effect is more than chance would give."""
        by_level = self.shares.is_clear[np.arange(len(self.mass)), self.strongest_levels]
        return by_level if self.numbers is None else np.where(self.differs_by_value, self.numbers.is_clear, by_level)

    @cached_property
    def strength(self) -> float:
        """How telling the column is: the size of its effect in the cluster of the average row."""
        mass = np.where(are_few(self.n_known), 0, self.mass)
        return float(np.abs(self.effects) @ mass / (mass.sum() or 1))


def rounded(number: float, *, is_date: bool) -> float:
    """A figure as it is stored."""
    return float(number // DAY * DAY) if is_date else float(f"{number:.{_DIGITS}g}")


def yes_category(column: Column) -> str | None:
    """The category that says yes, in a column that can only say yes or no."""
    if len(column.categories) > 2 or any(word.casefold() not in _YES | _NO for word in column.categories):
        return None
    return next((category for category in column.categories if category.casefold() in _YES), None)


def are_few(sizes: Indices) -> Mask:
    """Which groups have too few rows to be shown, if even together they have too few. A whole would give them away."""
    is_small = (sizes > 0) & (sizes < FEWEST_ROWS)
    return is_small & (sizes[is_small].sum() < min(FEWEST_ROWS, sizes.sum()))


def measure_columns(data: Dataset, *, may_leave: bool = False) -> list[ColumnFigures]:
    """In figures that ``may_leave``, the rows of clusters that :func:`are_few` count only for their own cluster."""
    each = in_threads if len(data) >= _FEWEST_THREADED_ROWS else map
    return list(each(lambda column: measure_column(column, data, may_leave=may_leave), data.table.columns))


def measure_column(column: Column, data: Dataset, *, may_leave: bool = False) -> ColumnFigures:
    values, weights = data.table[column].astype(float), data.row_weights
    codes, n_classes = data.labels.codes, len(data.labels.classes)
    is_known = ~missing_mask(values)
    n_known = np.bincount(codes[is_known], minlength=n_classes)
    numbers = None
    if column.kind != "category" and is_known.any():
        order = np.argsort(values)[: n_known.sum()]
        counted = _discount_few(data, n_known) if may_leave else data
        numbers = _measure_numbers(values[order], codes[order], counted.row_weights[order], n_known)
    return ColumnFigures(
        column=column,
        n_known=n_known,
        known=np.bincount(codes, weights * is_known, n_classes).astype(float),
        mass=np.bincount(codes, weights, n_classes).astype(float),
        shares=_measure_shares(column, values, _discount_few(data, data.labels.counts) if may_leave else data),
        numbers=numbers,
    )


def _discount_few(data: Dataset, sizes: Indices) -> Dataset:
    if not (is_few := are_few(sizes)).any():
        return data
    weights, rows = data.row_weights.copy(), is_few[data.labels.codes]
    weights[rows] *= _DISCOUNTED * weights.sum() / (weights[rows].sum() or 1)
    return Dataset(data.table, data.target, weights)


def median_of_others(column: Column, data: Dataset, codes: Indices) -> Floats:
    """For each of these clusters, the median of the known values outside it."""
    values = data.table[column].astype(float)
    order = np.argsort(values)[: np.count_nonzero(~missing_mask(values))]
    ordered, classes, weights = values[order], data.labels.codes[order], data.row_weights[order]
    running, medians = np.cumsum(weights), []
    grouped = np.argsort(classes.astype(np.int16), kind="stable")
    members = np.split(grouped, np.cumsum(data.labels.take(order).counts)[:-1])
    for code in codes:
        own = np.r_[0, np.cumsum(weights[members[code]])]
        half, before = (running[-1] - own[-1]) / 2, running[members[code]] - own[1:]
        # The half-way point among all rows lies further on by the weight of the members that come before it.
        ends = [half * (1 - _TIE), half * (1 + _TIE)]
        places = np.searchsorted(running, ends + own[np.searchsorted(before, ends)])
        medians.append(ordered[np.minimum(places, len(ordered) - 1)].mean())
    return np.array(medians)


def _measure_shares(column: Column, values: Floats, data: Dataset) -> CategoryShares:
    codes, n_classes = data.labels.codes, len(data.labels.classes)
    is_missing, listed = missing_mask(values), np.arange(len(column.categories))
    is_category = (values >= 0) & (column.kind == "category")
    categories = values[is_category].astype(np.intp)
    if len(listed) > _MOST_CATEGORIES:
        listed = np.sort(np.argsort(-np.bincount(categories), kind="stable")[:_MOST_CATEGORIES])
    # After the listed categories come the missing values, and then all else.
    missing, rest = len(listed), len(listed) + 1
    place = np.full(len(column.categories), rest)
    place[listed] = np.arange(len(listed))
    levels = np.where(is_missing, missing, rest)
    levels[is_category] = place[categories]
    mass = np.bincount(codes * (rest + 1) + levels, data.row_weights, n_classes * (rest + 1)).reshape(n_classes, -1)
    total = mass.sum(axis=0, keepdims=True)
    inside, outside, overall = (_row_shares(part)[:, :rest] for part in (mass, total - mass, total))
    error = np.sqrt(overall * (1 - overall) * inverse_sizes(data.labels.counts)[:, None])
    is_clear = np.abs(inside - outside) > _CLEAR * error + _TIE
    return CategoryShares((*(column.categories[code] for code in listed), None), inside, outside, overall[0], is_clear)


def _row_shares(mass: Values) -> Floats:
    return np.clip(mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-300), 0, 1).round(14)


def inverse_sizes(sizes: Indices) -> Floats:
    """What a variance is multiplied by to give that of a difference between a cluster and the other rows."""
    return 1 / np.maximum(sizes, 1) + 1 / np.maximum(sizes.sum() - sizes, 1)


def _measure_numbers(ordered: Floats, codes: Indices, weights: Floats, sizes: Indices) -> Numbers:
    def mean_by_cluster(values: Floats | Mask, weights: Floats = weights) -> Floats:
        mass = np.bincount(codes, weights, len(sizes))
        return np.bincount(codes, weights * values, len(sizes)) / np.where(mass > 0, mass, np.nan)

    ties = np.cumsum(ordered != np.r_[ordered[:1], ordered[:-1]])
    tied = np.bincount(ties, weights)
    ranks = ((np.cumsum(tied) - tied / 2) / tied.sum())[ties]
    mean_ranks = mean_by_cluster(ranks)
    # Pairs within a cluster cancel, so its delta follows from its mean rank and the others' share of the rows.
    others = 1 - np.bincount(codes, weights, len(sizes)) / tied.sum()
    effects = (
        np.nan_to_num((2 * mean_ranks - 1) / np.where(others > _DISCOUNTED / 10, others, np.inf)).clip(-1, 1).round(14)
    )
    error = 2 * np.sqrt(np.average((ranks - 0.5) ** 2, weights=weights) * inverse_sizes(sizes))
    is_finite = np.isfinite(ordered)
    finite, finite_weights = np.where(is_finite, ordered, 0), weights * is_finite
    grouped = np.argsort(codes.astype(np.int16), kind="stable")  # NumPy sorts 16 bits in linear time.
    return Numbers(
        means=mean_by_cluster(finite, finite_weights),
        medians=_medians(ordered[grouped], weights[grouped], sizes),
        effects=effects,
        ranks=mean_ranks,
        centrality=mean_by_cluster(1 - 2 * np.abs(ranks - 0.5)),
        at_lowest=mean_by_cluster(ties == 0),
        spreads=np.sqrt(mean_by_cluster((ranks - mean_ranks[codes]) ** 2)),
        scores=effects / (error + _TIE),
        mean=float(np.average(finite, weights=finite_weights)) if finite_weights.any() else np.nan,
        median=float(_medians(ordered, weights, np.array([len(ordered)]))[0]),
        lowest=float(ordered[0]),
        highest=float(ordered[-1]),
    )


def _medians(values: Floats, weights: Floats, sizes: Indices) -> Floats:
    """The median of each run of sorted values. Where half the weight ends with a value, it is midway to the next."""
    running, ends = np.r_[0, np.cumsum(weights)], np.cumsum(sizes)
    before, mass = running[ends - sizes], running[ends] - running[ends - sizes]
    middle = (np.searchsorted(running, before + mass * (0.5 + slack)) - 1 for slack in (-_TIE, _TIE))
    lower, upper = (values[np.clip(place, 0, len(values) - 1)] for place in middle)
    with np.errstate(invalid="ignore"):  # Midway between the two infinities there is no number.
        return np.where(mass > 0, lower / 2 + upper / 2, np.nan)

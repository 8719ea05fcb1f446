"""One column's figures in every cluster. Names, traits, contrasts and the profile table are all read from these."""

from dataclasses import dataclass
from functools import cached_property
from math import copysign, isclose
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
    other_medians
        Of the rows outside each cluster.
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
    other_medians: Floats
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

    @cached_property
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

    def mean_of(self, by_cluster: Floats) -> float:
        """The mean of a figure of each cluster, over the rows that have a value."""
        return float((by_cluster * self.known).sum() / self.known.sum())

    @cached_property
    def strength(self) -> float:
        """How telling the column is: the size of its effect in the cluster of the average row."""
        mass = np.where(are_few(self.n_known), 0, self.mass)
        return float(np.abs(self.effects) @ mass / (mass.sum() or 1))


def rounded(number: float, *, is_date: bool) -> float:
    """A figure as it is stored. Under 1,000 it is shown shorter still, and must then print as the exact one does.

    So it never lands on a tie: 0.48502 is stored as 0.4851, since 0.485 could print as 48%.
    """
    if is_date:
        return float(number // DAY * DAY)
    digits, _, exponent = f"{number:.{_DIGITS - 1}e}".partition("e")
    stored = float(f"{number:.{_DIGITS}g}")
    is_exact = isclose(stored, number, rel_tol=1e-6)  # Rows that are withheld still weigh a trace.
    if abs(stored) < 1000 and not is_exact and digits.rstrip("0").endswith("5"):
        step = copysign(10.0 ** (int(exponent) - _DIGITS + 1), number - stored)
        return float(f"{stored + step:.{_DIGITS}g}")
    return stored


def yes_category(column: Column) -> str | None:
    """The category that says yes, in a column that can only say yes or no."""
    if len(column.categories) > 2 or any(word.casefold() not in _YES | _NO for word in column.categories):
        return None
    return next((category for category in column.categories if category.casefold() in _YES), None)


def are_few(sizes: Indices) -> Mask:
    """Which groups have too few rows to be shown, if even together they have too few. A whole would give them away."""
    is_small = (sizes > 0) & (sizes < FEWEST_ROWS)
    return is_small & (int(sizes[is_small].sum()) < min(FEWEST_ROWS, int(sizes.sum())))


def measure_columns(data: Dataset, *, may_leave: bool = False) -> list[ColumnFigures]:
    """In figures that ``may_leave``, the rows of clusters that :func:`are_few` count only for their own cluster."""
    each = in_threads if len(data) >= _FEWEST_THREADED_ROWS else map
    return list(each(lambda column: measure_column(column, data, may_leave=may_leave), data.table.columns))


def measure_column(column: Column, data: Dataset, *, may_leave: bool = False) -> ColumnFigures:
    values, sizes = data.table[column].astype(float), data.labels.counts
    is_missing, mass = missing_mask(values), _weigh(data)
    n_known, known = sizes, mass
    if is_missing.any():
        with_value = Dataset(data.table.select([]), data.labels, data.weights).take(~is_missing)
        n_known, known = with_value.labels.counts, _weigh(with_value)
    numbers = None
    if column.kind != "category" and n_known.any():
        numbers = _measure_numbers(values, _discount_few(data, n_known) if may_leave else data, n_known)
    shares = _measure_shares(column, values, _discount_few(data, sizes) if may_leave else data)
    return ColumnFigures(column, n_known, known, mass, shares, numbers)


def _weigh(data: Dataset) -> Floats:
    """The weight of each cluster."""
    return np.bincount(data.labels.codes, data.weights, len(data.labels.classes)).astype(float)


def _discount_few(data: Dataset, sizes: Indices) -> Dataset:
    if not (is_few := are_few(sizes)).any():
        return data
    weights, rows = data.row_weights.copy(), is_few[data.labels.codes]
    weights[rows] *= _DISCOUNTED * weights.sum() / (weights[rows].sum() or 1)
    return Dataset(data.table, data.target, weights)


def _measure_shares(column: Column, values: Floats, data: Dataset) -> CategoryShares:
    codes, n_classes = data.labels.codes, len(data.labels.classes)
    listed = np.arange(len(column.categories))
    if len(listed) > _MOST_CATEGORIES:
        counts = np.bincount(values[values >= 0].astype(np.intp))
        listed = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES])
    # After the listed categories come the missing values, and then all else.
    missing, rest = len(listed), len(listed) + 1
    cells = codes * (rest + 1) + rest
    cells[missing_mask(values)] -= rest - missing
    if column.kind == "category":
        place, is_category = np.full(len(column.categories), rest), values >= 0
        place[listed] = np.arange(len(listed))
        cells[is_category] -= rest - place[values[is_category].astype(np.intp)]
    mass = np.bincount(cells, data.weights, n_classes * (rest + 1)).reshape(n_classes, -1)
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


def _measure_numbers(values: Floats, data: Dataset, sizes: Indices) -> Numbers:
    """``sizes`` counts each cluster's known values."""
    from .rank_sums import find_medians, sum_ranks  # This loads numba, which opening a saved file must not.

    order = np.argsort(values)[: sizes.sum()]
    ordered, codes = values[order], data.labels.codes.astype(np.int16)[order]
    weights = np.ones(len(order)) if data.weights is None else data.weights[order]
    mass = np.bincount(codes, weights, len(sizes)).astype(float)
    sums, medians = sum_ranks(ordered, codes, weights, mass), find_medians(ordered, codes, weights, mass, _TIE)
    mean_ranks = _divide(sums.ranks, mass)
    # Pairs within a cluster cancel, so its delta follows from its mean rank and the others' share of the rows.
    others = 1 - _divide(mass, mass.sum())
    effects = np.nan_to_num((2 * mean_ranks - 1) / np.where(others > _TIE, others, np.inf)).clip(-1, 1).round(14)
    variance = np.nansum(sums.squares + mass * (mean_ranks - 0.5) ** 2) / (mass.sum() or 1)
    return Numbers(
        means=_divide(sums.values, sums.finite),
        medians=medians[: len(sizes)],
        other_medians=medians[len(sizes) : -1],
        effects=effects,
        ranks=mean_ranks,
        centrality=_divide(sums.centrality, mass),
        at_lowest=_divide(sums.at_lowest, mass),
        spreads=np.sqrt(_divide(sums.squares, mass)),
        scores=effects / (2 * np.sqrt(variance * inverse_sizes(sizes)) + _TIE),
        mean=_divide(sums.values.sum(keepdims=True), sums.finite.sum(keepdims=True)).item(),
        median=float(medians[-1]),
        lowest=float(ordered[0]),
        highest=float(ordered[-1]),
    )


def _divide(sums: Floats, mass: Floats) -> Floats:
    return sums / np.where(mass > 0, mass, np.nan)

"""Each cluster's typical values against the other rows', and its figures for columns that took no part."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..data.clock import HOUR, MINUTE
from ..data.column import DAY, FEWEST_ROWS, Column
from ..data.dataset import Dataset
from ..data.sampling import rows_by_class
from ..data.table import missing_mask
from ..models.wording import number_words, percent, printable, value_words
from ..support.arrays import Floats, Indices, Values
from ..support.threads import in_threads
from .names import YES

_SAMPLE = 20_000  # Shares are then right to about a point.
_MOST_CELLS = 4_000_000  # Wide tables get fewer rows.
_MOST_EFFECTS = 30  # For each cluster, so that a saved file stays small.


class Effect(Struct, frozen=True):
    """How one column sets a cluster apart.

    Attributes
    ----------
    effect
        From -1 to 1. For numbers and dates it is Cliff's delta: how much more often a member is above another row
        than below it. For a ``category`` or for missing values (``"missing"``), it is the difference in share.
    typical, others
        The median, or the category's share, within the cluster and outside it, in words.
    """

    name: str
    effect: float
    typical: str
    others: str
    category: str | None = None

    def __repr__(self) -> str:
        what = printable(self.name) + (f" is {self.category}" if self.category else "")
        return f"{what}: {self.typical}, against {self.others} (effect {self.effect:+.2f})"


class ProfileStatistic(Struct, frozen=True):
    """One cluster's summary of a ``profile`` column.

    Attributes
    ----------
    mean, share_of_total
        The mean of a number, or how often a flag is set, and the cluster's part of the column's sum. None where the
        column has no such figure.
    words
        Those figures in words, or else the commonest category or the median date.
    n_rows, category
        The cluster's rows that have a value, and the category that ``words`` names.
    """

    name: str
    words: str
    mean: float | None = None
    share_of_total: float | None = None
    n_rows: int | None = None
    category: str | None = None


def profiled_sample(data: Dataset, rng: np.random.Generator) -> Dataset:
    return data.sample(min(_SAMPLE, _MOST_CELLS // len(data.table.columns)), rng)


def strongest_effects(data: Dataset) -> tuple[tuple[Effect, ...], ...]:
    """For each label, the columns that set it apart most, strongest first. Large tables are sampled."""
    sample = profiled_sample(data, np.random.default_rng(0))
    columns = in_threads(lambda column: _ColumnEffects(column, sample), data.table.columns)
    strongest = np.argsort(-np.abs([column.effects for column in columns]), axis=0, kind="stable")[:_MOST_EFFECTS]
    return tuple(
        tuple(columns[at].effect(code) for at in strongest[:, code]) if count >= FEWEST_ROWS else ()
        for code, count in enumerate(data.labels.counts)
    )


class _ColumnEffects:
    """One column's effect in every class. The words are made only for the effects that are kept."""

    def __init__(self, column: Column, data: Dataset) -> None:
        self.column, values, weights = column, data.table[column].astype(float), data.row_weights
        codes, n_classes = data.labels.codes, len(data.labels.classes)
        is_missing, is_category = missing_mask(values), column.kind == "category"
        # Shares of each category, or of nothing but missing values, which come last.
        n_levels = len(column.categories) + 1
        levels = np.where(is_missing, n_levels - 1, values if is_category else n_levels).astype(np.intp)
        mass = np.bincount(codes * (n_levels + 1) + levels, weights, n_classes * (n_levels + 1)).reshape(n_classes, -1)
        self.inside, self.outside = (_shares(part)[:, :n_levels] for part in (mass, mass.sum(axis=0) - mass))
        excess = self.inside - self.outside
        self.level = np.argmax(np.abs(excess) + 1e-9 * np.sign(excess), axis=1)
        self.effects = excess[np.arange(n_classes), self.level]
        self.by_median = np.zeros(n_classes, bool)
        if not is_category:
            order = np.argsort(values)[: np.count_nonzero(~is_missing)]
            self.values, self.codes, self.weights = values[order], codes[order], weights[order]
            delta = _cliffs_delta(self.values, self.codes, self.weights, n_classes)
            known = np.bincount(self.codes, minlength=n_classes)
            self.by_median = (np.abs(delta) >= np.abs(self.effects)) & (
                np.minimum(known, len(order) - known) >= FEWEST_ROWS
            )
            self.effects = np.where(self.by_median, delta, self.effects)

    def effect(self, code: int) -> Effect:
        name, effect = self.column.name, round(float(self.effects[code]), 3)
        if self.by_median[code]:
            inside = self.codes == code
            typical, others = (_median(self.values, self.weights * side) for side in (inside, ~inside))
            return Effect(name, effect, rough_words(self.column, typical), rough_words(self.column, others))
        level = self.level[code]
        category = value_words(self.column, level if level < len(self.column.categories) else np.nan)
        return Effect(name, effect, percent(self.inside[code, level]), percent(self.outside[code, level]), category)


def _shares(mass: Values) -> Floats:
    return np.clip(mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-12), 0, 1).round(9)


def _cliffs_delta(ordered: Floats, codes: Indices, weights: Floats, n_classes: int) -> Floats:
    """Pairs within a class cancel, so its delta follows from how much weight lies below and above each member."""
    ties = np.cumsum(ordered != np.r_[ordered[:1], ordered[:-1]])
    tied = np.bincount(ties, weights)
    below_less_above = (2 * np.cumsum(tied) - tied - tied.sum())[ties]
    mass = np.bincount(codes, weights, n_classes)
    pairs = mass * (tied.sum() - mass)
    return np.bincount(codes, weights * below_less_above, n_classes) / np.where(pairs > 0.5, pairs, np.inf)


def _median(ordered: Floats, weights: Floats) -> float:
    running = np.cumsum(weights)
    return float(ordered[np.searchsorted(running, running[-1] / 2)])


def rough_words(column: Column, value: float) -> str:
    """A typical value: a date to the day, and a number to three digits, or four from 1,000, as a year needs.

    A median is some row's own value, which in full could be an account number.
    """
    if column.kind == "date":
        return value_words(column, value // DAY * DAY).removesuffix(" UTC")
    if column.clock:
        return value_words(column, round(value / MINUTE) * MINUTE if abs(value) >= HOUR else round(value))
    return number_words(float(f"{value:.4g}" if abs(value) >= 1000 else f"{value:.3g}"))


def profile_statistics(data: Dataset) -> tuple[tuple[ProfileStatistic, ...], ...]:
    """For each label, its statistic for each column."""
    n_classes = len(data.labels.classes)
    by_column = [_statistics(column, data) for column in data.table.columns]
    return tuple(tuple(statistics[code] for statistics in by_column) for code in range(n_classes))


def _statistics(column: Column, data: Dataset) -> list[ProfileStatistic]:
    known = data.take(np.isfinite(data.table[column].astype(float)))
    values, weights = known.table[column].astype(float), known.row_weights
    yes = [at for at, category in enumerate(column.categories) if category.casefold() in YES]
    is_yes_or_no = bool(yes) and len(column.categories) <= 2
    if is_yes_or_no:
        values = (values == yes[0]).astype(float)
    is_flag, total = np.isin(values, (0, 1)).all(), float(values @ weights)

    def statistic(rows: Indices) -> ProfileStatistic:
        if not len(rows):
            return ProfileStatistic(column.name, "missing")
        if is_yes_or_no or column.kind == "number":
            mean = float(np.average(values[rows], weights=weights[rows]))
            words = percent(mean) if is_flag else f"mean {rough_words(column, mean)}"
            if total <= 0 or column.clock == "time":
                return ProfileStatistic(column.name, words, mean)
            share = float(values[rows] @ weights[rows]) / total
            return ProfileStatistic(column.name, f"{words} ({percent(share)} of total)", mean, share)
        if column.kind == "date":
            return ProfileStatistic(column.name, f"median {rough_words(column, float(np.median(values[rows])))}")
        mass = np.bincount(values[rows].astype(np.intp), weights[rows])
        commonest = value_words(column, int(mass.argmax()))
        return ProfileStatistic(column.name, f"{percent(mass.max() / mass.sum())} {commonest}", category=commonest)

    groups = rows_by_class(known.labels.codes, len(data.labels.classes))
    return [replace(statistic(rows), n_rows=len(rows) or None) for rows in groups]

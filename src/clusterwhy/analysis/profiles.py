"""Each cluster's typical values against the other rows', and its figures for columns that took no part."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..data.clock import HOUR, MINUTE
from ..data.column import DAY, FEWEST_ROWS, Column
from ..data.dataset import Dataset
from ..data.headings import name_words
from ..data.symbols import PERCENT
from ..models.wording import number_words, percent, printable, quoted, value_words
from ..support.arrays import Floats
from .column_figures import ColumnFigures, are_few, measure_columns, yes_category

_SAMPLE = 20_000  # Shares are then right to about a point.
_MOST_CELLS = 4_000_000  # Wide tables get fewer rows.
_MOST_EFFECTS = 30  # For each cluster, so that a saved file stays small.
_EARLIEST_YEAR, _LATEST_YEAR = 1800, 2100
_MOST_CATEGORIES, _LEAST_SHARE = 3, 0.15  # In a cell of a profile, which is read at a glance.
_FEWEST_FOR_MORE = 50  # Rows, of which that share is well over the fewest that a figure may speak of.
_FEWEST_FOR_AMOUNTS = 10  # Whole numbers that span less are mostly codes and ratings.
_NOT_AMOUNTS = {"age", "year", "rate", "ratio", "rating", "score", "index", "percent", "pct", "rank", "recency"}
_TOO_LONG = 1e15  # For commas: such a number is shorter with an exponent.


ProfileForm = Literal["share", "amount", "number"]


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
        Those figures in words, or else the commonest categories or the median date.
    n_rows, category
        The cluster's rows that have a value, and the first category that ``words`` names.
    form, overall
        Whether the mean is a share, an amount that adds up or another number, and that of all rows in words.
    """

    name: str
    words: str
    mean: float | None = None
    share_of_total: float | None = None
    n_rows: int | None = None
    category: str | None = None
    form: ProfileForm | None = None
    overall: str | None = None


def profiled_sample(data: Dataset, rng: np.random.Generator) -> Dataset:
    return data.sample(min(_SAMPLE, _MOST_CELLS // len(data.table.columns)), rng)


def strongest_effects(columns: Sequence[ColumnFigures], data: Dataset) -> tuple[tuple[Effect, ...], ...]:
    """For each label, the columns that set it apart most, strongest first."""
    sizes = np.abs([figures.effects for figures in columns])
    strongest = np.argsort(-sizes, axis=0, kind="stable")[:_MOST_EFFECTS]
    return tuple(
        tuple(_effect(columns[at], code) for at in places) if size >= FEWEST_ROWS else ()
        for code, (places, size) in enumerate(zip(strongest.T, data.labels.counts, strict=True))
    )


def _effect(figures: ColumnFigures, code: int) -> Effect:
    column, shares, effect = figures.column, figures.shares, round(float(figures.effects[code]), 3)
    if figures.numbers and figures.differs_by_value[code]:
        pair = (float(figures.numbers.medians[code]), float(figures.numbers.other_medians[code]))
        return Effect(column.name, effect, *(rough_words(column, median, pair) for median in pair))
    at = figures.strongest_levels[code]
    inside, outside = (percent(float(side[code, at])) for side in (shares.inside, shares.outside))
    level = shares.levels[at]
    return Effect(column.name, effect, inside, outside, "missing" if level is None else quoted(level))


def rough_words(column: Column, value: float, beside: Iterable[float | None] = ()) -> str:
    """A typical value: a date to the day, and a number to three digits, or four from 1,000, as a year needs.

    A median is some row's own value, which in full could be an account number. A number takes no comma where it and
    the figures that it stands ``beside`` could all be years.
    """
    if column.kind == "date":
        return value_words(column, value // DAY * DAY).removesuffix(" UTC")
    if column.clock:
        return value_words(column, round(value / MINUTE) * MINUTE if abs(value) >= HOUR else round(value))
    if abs(value) < 1000:
        return number_words(float(f"{value:.3g}"))
    rough = float(f"{value:.4g}")
    is_year = not any(other < _EARLIEST_YEAR or other > _LATEST_YEAR for other in chain([value], filter(None, beside)))
    return f"{rough:,.0f}" if abs(rough) < _TOO_LONG and not is_year else number_words(rough)


def profile_statistics(data: Dataset) -> tuple[tuple[ProfileStatistic, ...], ...]:
    """For each label, its statistic for each column."""
    columns = measure_columns(data)
    return tuple(tuple(_statistic(figures, code) for figures in columns) for code in range(len(data.labels.classes)))


def _statistic(figures: ColumnFigures, code: int) -> ProfileStatistic:
    column, numbers, n_rows = figures.column, figures.numbers, int(figures.n_known[code])
    if not figures.known[code] or (numbers and np.isnan(numbers.means[code])):
        return ProfileStatistic(column.name, "missing")
    if numbers and column.kind == "date":
        return ProfileStatistic(column.name, f"median {rough_words(column, numbers.medians[code])}", n_rows=n_rows)
    if numbers:
        return _mean_statistic(figures, code, np.nan_to_num(numbers.means), is_share=figures.is_flag)
    among_known = figures.mass / np.where(figures.known > 0, figures.known, np.inf)
    if (yes := yes_category(column)) is not None:
        shares = figures.shares.inside[:, figures.shares.levels.index(yes)] * among_known
        return _mean_statistic(figures, code, shares.round(12), is_share=True)
    shares = (figures.shares.inside[code, :-1] * among_known[code]).round(12)
    return _category_statistic(figures, shares, n_rows)


def _category_statistic(figures: ColumnFigures, shares: Floats, n_rows: int) -> ProfileStatistic:
    """The commonest category and, unless it has most rows, the next that are common enough to leave in a report."""
    levels, (first, *others) = figures.shares.levels, np.argsort(-shares, kind="stable")[:_MOST_CATEGORIES]
    named = [first]
    if shares[first] <= 0.5 and n_rows >= _FEWEST_FOR_MORE:
        named += [at for at in others if shares[at] >= _LEAST_SHARE and levels[at] not in figures.column.private]
    words = ", ".join(f"{percent(shares[at])} {quoted(str(levels[at]))}" for at in named)
    return ProfileStatistic(figures.column.name, words, n_rows=n_rows, category=quoted(str(levels[first])))


def _mean_statistic(figures: ColumnFigures, code: int, means: Floats, *, is_share: bool) -> ProfileStatistic:
    column, mean = figures.column, float(means[code])

    def mean_words(value: float) -> str:
        return percent(value) if is_share else f"mean {rough_words(column, value, means)}"

    statistic = ProfileStatistic(column.name, mean_words(mean), mean, n_rows=int(figures.n_known[code]))
    form: ProfileForm = "share" if is_share else "amount" if _adds_up(figures) else "number"
    if not column.clock:
        statistic = replace(statistic, form=form)
    if are_few(figures.n_known).any():  # The whole would give a small cluster's figure away.
        return statistic
    total = float(means @ figures.known)
    statistic = replace(statistic, overall=mean_words(total / figures.known.sum()))
    if total <= 0 or column.clock == "time":
        return statistic
    share = mean * float(figures.known[code]) / total
    if form != "number":
        statistic = replace(statistic, words=f"{statistic.words} (holds {percent(share)} of the total)")
    return replace(statistic, share_of_total=share)


def _adds_up(figures: ColumnFigures) -> bool:
    """Whether the column's sum means anything, as that of revenue does, and that of ages or ratings does not."""
    column, numbers = figures.column, figures.numbers
    assert numbers is not None
    if column.symbol == PERCENT or not _NOT_AMOUNTS.isdisjoint(name_words(column.name)):
        return False
    return not column.whole or numbers.highest - numbers.lowest > _FEWEST_FOR_AMOUNTS

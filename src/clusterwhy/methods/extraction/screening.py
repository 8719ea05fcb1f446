"""Choosing, in a table too wide to search whole, the columns on which a model's answers depend."""

import numpy as np

from ...data.binning import finite_sorted
from ...data.column import Column
from ...data.scales import positions
from ...data.table import Table, missing_mask
from ...data.target import Target
from ...search.bins import screen_columns
from ...search.words import shared_words
from ...support.arrays import Floats, Indices, Values

_ROWS = 12_000  # Enough to rank columns.
_ROUNDS = 6  # In each, the columns so far are taken out of the answers, and weaker ones come to light.
_QUANTILES = np.r_[0.005, 0.02, np.arange(1, 12) / 12, 0.98, 0.995]  # A model may turn on a column's tail alone.
_LUCK = 2  # A fitted number explains so many rows' variance by chance, as in Mallows' Cp.
_WORD_QUANTILES = (0.1, 0.5, 0.9)


def telling_columns(table: Table, target: Target, most: int) -> list[Column]:
    """The columns that best tell the labels apart, or that explain most of the numbers."""
    some = slice(None, None, len(table) // _ROWS + 1)
    table, target = table.take(some), target.take(some)
    if target.is_numeric:
        return _screen_for_numbers(table, target.scaled, most)
    return screen_columns(table, target.values, most)


def telling_words(table: Table, target: Target, most: int) -> list[Column]:
    """The words that best tell the labels apart, or high numbers from low."""
    classes = target.values
    if target.is_numeric:
        classes = np.searchsorted(np.quantile(classes, _WORD_QUANTILES), classes)
    return shared_words(table, classes, most)


def _screen_for_numbers(table: Table, answers: Floats, most: int) -> list[Column]:
    """Forward selection for an additive model, since one strong column would drown the weak ones."""
    effects = [_Effect(column, table[column]) for column in table.columns]
    residuals = answers - answers.mean()
    chosen: list[int] = []
    for n_chosen in np.unique(np.geomspace(1, most, _ROUNDS).round().astype(int)):
        # Columns that act only together, as in a product, move the size of the residuals and not their mean.
        signals = [_standardised(residuals), _standardised(np.abs(residuals))]
        gains = np.array([max(map(effect.gain, signals)) for effect in effects])
        gains[chosen] = -np.inf
        chosen += np.argsort(-gains, kind="stable")[: n_chosen - len(chosen)].tolist()
        for at in chosen:
            residuals = effects[at].removed_from(residuals)
    return [table.columns[at] for at in sorted(chosen)]


def _standardised(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() or 1)


class _Effect:
    """One column as a straight line, and as steps: one for each bin or category, and one for missing values."""

    def __init__(self, column: Column, values: Values) -> None:
        self._column, self._values = column, values
        numbers = positions(column, values).astype(np.float64, copy=False)
        ordered = finite_sorted(numbers)
        if column.is_nominal or not len(ordered):
            bins: Indices = np.unique(values, return_inverse=True)[1]
        else:
            cuts = np.unique(ordered[(_QUANTILES * len(ordered)).astype(np.intp)])
            bins = np.where(missing_mask(numbers), len(cuts) + 1, np.searchsorted(cuts, numbers))
        self._bins = bins.astype(np.min_scalar_type(bins.max()))
        self._n_bins = np.count_nonzero(np.bincount(bins))
        self._sizes = np.maximum(np.bincount(bins), 1)
        self._trend = np.bincount(bins, self._line()) / self._sizes

    def gain(self, signal: Floats) -> float:
        """The variance that the steps explain, or the line through them, which luck helps less."""
        sums = np.bincount(self._bins, signal)
        by_steps = np.sum(sums**2 / self._sizes) - _LUCK * (self._n_bins - 1)
        by_line = (sums @ self._trend) ** 2 / (self._sizes @ self._trend**2 or 1) - _LUCK
        return max(float(by_steps), float(by_line))

    def removed_from(self, residuals: Floats) -> Floats:
        line = self._line()
        residuals = residuals - line * (line @ residuals) / len(line)
        return residuals - (np.bincount(self._bins, residuals) / self._sizes)[self._bins]

    def _line(self) -> Floats:
        """The standardised values, with 0 for those that are not finite. It is not kept, to spare memory."""
        numbers = positions(self._column, self._values).astype(np.float64, copy=False)
        line, is_finite = np.zeros(len(numbers)), np.isfinite(numbers)
        if not self._column.is_nominal and is_finite.any():
            line[is_finite] = _standardised(numbers[is_finite] / (np.abs(numbers[is_finite]).max() or 1))
        return line

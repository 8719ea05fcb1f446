"""The values that a column can take, so that a drawn row is one that the model could meet."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..table.column import Column
from ..table.discretise import finite_sorted
from ..table.table import Floats, Indices, Values, gaps
from .native import Recipe

# A column of numbers with so few values, each of them repeated, is a scale or a code: nothing lies between them.
_FEW_LEVELS = 12
# The share of the rows that makes one value a crowd.
_CROWD = 0.1


@dataclass(frozen=True)
class Domain:
    """One column of the training rows.

    Attributes
    ----------
    ordered
        Its finite values, sorted.
    levels, level_rows
        Its distinct values and a row that has each, if it can take no others. That holds for categories, dates,
        numbers written as text and numbers of few levels. Otherwise None.
    gap_row, gap_share
        A row where it is missing, and how often it is.
    """

    column: Column
    ordered: Floats
    levels: Floats | None
    level_rows: Indices | None
    gap_row: int
    gap_share: float

    @classmethod
    def of(cls, column: Column, values: Values) -> Self:
        ordered, is_gap = finite_sorted(values), gaps(values)
        ordered = ordered if len(ordered) else np.zeros(1)
        is_number = column.kind == "number" and column.storage != "text" and values.dtype != object
        levels = level_rows = None
        if not is_number or np.count_nonzero(np.diff(ordered)) < min(_FEW_LEVELS, len(ordered) // 4):
            levels = np.unique(ordered)
            numbers = values.astype(np.float64, copy=False)
            rows = np.flatnonzero(np.isfinite(numbers))
            level_rows = np.zeros(len(levels), np.intp)
            level_rows[np.searchsorted(levels, numbers[rows])] = rows
        return cls(column, ordered, levels, level_rows, int(is_gap.argmax()), float(is_gap.mean()))

    @property
    def span(self) -> float:
        return float(self.ordered[-1] - self.ordered[0])

    @cached_property
    def spread(self) -> float:
        """The standard deviation, with the outer values pulled in so that a few do not decide it."""
        return float(self.ordered.clip(*np.quantile(self.ordered, [0.02, 0.98])).std())

    def valid(self, values: Floats) -> Floats:
        """The nearest values that the column can take within its training range. Gaps stay."""
        if self.levels is not None:
            return np.where(gaps(values), np.nan, self.levels[self._nearest_level(values)])
        values = np.minimum(np.maximum(values, self.ordered[0]), self.ordered[-1])
        if self.column.whole:
            return np.rint(values)
        return values.astype(np.float32).astype(np.float64) if self.column.storage == "float32" else values

    def blurred(self, values: Values, width: float, rng: np.random.Generator) -> Floats:
        """Valid values near these, by Gaussian noise. Levels stay, as does a value that many rows share, such as 0."""
        is_few = self.levels is not None and len(self.levels) <= _FEW_LEVELS
        # Noise in floats would lose the digits of very large integers.
        if is_few or self.column.kind == "category" or values.dtype == object:
            return values
        stride = max(2, int(_CROWD * len(self.ordered)))
        marks = self.ordered[::stride]
        stays = np.isin(values, marks[1:][marks[1:] == marks[:-1]])
        return self.valid(np.where(stays, values, values + width * rng.standard_normal(len(values))))

    def recipe(self, values: Floats) -> Recipe:
        """How to write valid values in the model's own types."""
        if self.level_rows is None:
            return np.full(len(values), self.gap_row), values
        return np.where(gaps(values), self.gap_row, self.level_rows[self._nearest_level(values)]), None

    def _nearest_level(self, values: Floats) -> Indices:
        assert self.levels is not None
        return np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, values.astype(np.float64, copy=False))

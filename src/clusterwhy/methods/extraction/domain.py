"""The values that a column can take, so that a drawn row is one that the model could meet."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl
from narwhals import dependencies

from ...data.binning import finite_sorted
from ...data.column import Column
from ...data.table import missing_mask
from ...support.arrays import Floats, Indices, Values
from ...support.errors import InputError

# For one column: the original rows whose cells to copy, and numbers to write over them wherever they are not NaN.
Recipe = tuple[Indices, Floats | None]
Writer = Callable[[Sequence[Recipe]], Any]
# A column of numbers with so few values, each of them repeated, is a scale or a code: nothing lies between them.
_FEW_LEVELS = 12
# The share of the rows that makes one value a crowd.
_CROWD = 0.1


def writer_for(X: Any) -> Writer:
    """A function from one recipe for each column of ``X`` to a table like ``X``.

    Copying cells keeps categories, dates, text and each library's kind of gap exactly as they came.
    """
    if dependencies.is_pandas_dataframe(X):
        return _pandas_writer(X)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return _frame_writer(frame)
    if isinstance(X, Mapping) or np.ndim(X) != 2:
        raise InputError(f"New rows cannot be made like a {type(X).__name__}. Pass a data frame or a 2-D array.")
    array = X if isinstance(X, np.ndarray) else np.asarray(X, dtype=None if np.asarray(X).dtype.kind != "U" else object)
    return lambda recipes: np.array([_cells(cells, *recipe) for cells, recipe in zip(array.T, recipes, strict=True)]).T


def _cells(original: Any, rows: Indices, numbers: Floats | None) -> Values:
    """For a NumPy array, or an array of pandas."""
    if numbers is None:
        return original.take(rows) if not isinstance(original, np.ndarray) else original[rows]
    known = ~np.isnan(numbers)
    if isinstance(original, np.ndarray) and known.all():
        return numbers.astype(original.dtype, copy=False)
    cells = _cells(original, rows, None)
    cells[known] = numbers[known]
    return cells


def _pandas_writer(X: Any) -> Writer:
    series = [X.iloc[:, at] for at in range(X.shape[1])]
    originals = [one.to_numpy() if isinstance(one.dtype, np.dtype) else one.array for one in series]
    # Left alone, pandas would guess new types for these.
    objects = {at: object for at, one in enumerate(series) if one.dtype == object}

    def write(recipes: Sequence[Recipe]) -> Any:
        columns = {at: _cells(originals[at], *recipe) for at, recipe in enumerate(recipes)}
        columns |= {at: type(series[at])(columns[at], dtype=object) for at in objects}
        frame = type(X)(columns, copy=False)
        frame.columns = X.columns
        return frame

    return write


def _frame_writer(frame: nw.DataFrame[Any] | nw.LazyFrame[Any]) -> Writer:
    eager = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    original, native = eager.to_polars(), eager.to_native()

    def write(recipes: Sequence[Recipe]) -> Any:
        # Most columns of a wide table copy the same rows, and one gather of them all is far quicker than one each.
        usual = Counter(id(rows) for rows, _ in recipes).most_common(1)[0][0]
        copied = original[next(rows for rows, _ in recipes if id(rows) == usual)]
        own = (at for at, (rows, numbers) in enumerate(recipes) if id(rows) != usual or numbers is not None)
        drawn_frame = copied.with_columns(_series(original.to_series(at), *recipes[at]) for at in own)
        if dependencies.is_pyarrow_table(native):
            return drawn_frame.to_arrow().cast(native.schema)
        return drawn_frame.lazy() if isinstance(frame, nw.LazyFrame) else drawn_frame

    return write


def _series(original: pl.Series, rows: Indices, numbers: Floats | None) -> pl.Series:
    if numbers is None:
        return original.gather(rows)
    drawn = pl.Series(original.name, numbers, nan_to_null=True).cast(original.dtype)
    return drawn.zip_with(drawn.is_not_null(), original.gather(rows)) if drawn.has_nulls() else drawn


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
        ordered, is_missing = finite_sorted(values), missing_mask(values)
        ordered = ordered if len(ordered) else np.zeros(1)
        is_number = column.kind == "number" and column.storage != "text" and values.dtype != object
        levels = level_rows = None
        if not is_number or np.count_nonzero(np.diff(ordered)) < min(_FEW_LEVELS, len(ordered) // 4):
            levels = np.unique(ordered)
            numbers = values.astype(np.float64, copy=False)
            rows = np.flatnonzero(np.isfinite(numbers))
            level_rows = np.zeros(len(levels), np.intp)
            level_rows[np.searchsorted(levels, numbers[rows])] = rows
        return cls(column, ordered, levels, level_rows, int(is_missing.argmax()), float(is_missing.mean()))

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
            return np.where(missing_mask(values), np.nan, self.levels[self._nearest_level(values)])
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
        return np.where(missing_mask(values), self.gap_row, self.level_rows[self._nearest_level(values)]), None

    def _nearest_level(self, values: Floats) -> Indices:
        assert self.levels is not None
        return np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, values.astype(np.float64, copy=False))

"""Drawn rows that the model could really meet.

A :class:`Domain` keeps drawn values to those that a column can take, and turns them into a recipe. A writer makes one
recipe for each column into a table of the user's own library and types.
"""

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
_MIN_ROWS_PER_LEVEL = 4
_POINT_MASS_SHARE = 0.1  # A value that so many rows share, such as 0 spent, has a meaning that noise would destroy.
_WINSOR_QUANTILES = (0.02, 0.98)
_MOST_ORDERED = 100_000  # They place a cut finely enough, and all would double the table's memory.


@dataclass(frozen=True)
class Domain:
    """One column of the training rows.

    Attributes
    ----------
    ordered
        Its finite values, sorted. Of very many numbers, an even selection that has both ends.
    levels, level_rows
        Its distinct values and a row that has each, if it can take no others. That holds for categories, dates,
        numbers written as text and numbers of few levels. Otherwise None.
    missing_row, missing_share
        A row where it is missing, and how often it is.
    """

    column: Column
    ordered: Floats
    levels: Floats | None
    level_rows: Indices | None
    missing_row: int
    missing_share: float

    @classmethod
    def of(cls, column: Column, values: Values) -> Self:
        ordered, is_missing = finite_sorted(values), missing_mask(values)
        ordered = ordered if len(ordered) else np.zeros(1)
        is_number = column.kind == "number" and column.storage not in ("text", "duration") and values.dtype != object
        levels = level_rows = None
        if not is_number or np.count_nonzero(np.diff(ordered)) < min(_FEW_LEVELS, len(ordered) // _MIN_ROWS_PER_LEVEL):
            levels = np.unique(ordered)
            numbers = values.astype(np.float64, copy=False)
            rows = np.flatnonzero(np.isfinite(numbers))
            level_rows = np.zeros(len(levels), np.intp)
            level_rows[np.searchsorted(levels, numbers[rows])] = rows
        elif len(ordered) > _MOST_ORDERED:
            ordered = ordered[np.linspace(0, len(ordered) - 1, _MOST_ORDERED, dtype=np.intp)]
        return cls(column, ordered, levels, level_rows, int(is_missing.argmax()), float(is_missing.mean()))

    @property
    def span(self) -> float:
        return float(self.ordered[-1] - self.ordered[0])

    @cached_property
    def spread(self) -> float:
        """The standard deviation, winsorised so that a few outliers do not decide it."""
        return float(self.ordered.clip(*np.quantile(self.ordered, _WINSOR_QUANTILES)).std())

    def snap(self, values: Floats) -> Floats:
        """The nearest values that the column can take within its training range. Missing values stay."""
        if self.levels is not None:
            return np.where(missing_mask(values), np.nan, self.levels[self._nearest_level(values)])
        values = np.minimum(np.maximum(values, self.ordered[0]), self.ordered[-1])
        if self.column.whole:
            return np.rint(values)
        return values.astype(np.float32).astype(np.float64) if self.column.storage == "float32" else values

    def jitter(self, values: Values, width: float, rng: np.random.Generator) -> Floats:
        """Valid values near these, by Gaussian noise. Levels stay, as does a value that many rows share, such as 0."""
        is_few = self.levels is not None and len(self.levels) <= _FEW_LEVELS
        # Noise in floats would lose the digits of very large integers.
        if is_few or self.column.term or self.column.kind == "category" or values.dtype == object:
            return values
        # A point mass shows as two equal marks in a row.
        stride = max(2, int(_POINT_MASS_SHARE * len(self.ordered)))
        marks = self.ordered[::stride]
        is_point_mass = np.isin(values, marks[1:][marks[1:] == marks[:-1]])
        return self.snap(np.where(is_point_mass, values, values + width * rng.standard_normal(len(values))))

    def recipe(self, values: Floats) -> Recipe:
        """How to write valid values in the model's own types."""
        if self.level_rows is None:
            return np.full(len(values), self.missing_row), values
        return np.where(missing_mask(values), self.missing_row, self.level_rows[self._nearest_level(values)]), None

    def _nearest_level(self, values: Floats) -> Indices:
        assert self.levels is not None
        return np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, values.astype(np.float64, copy=False))


def make_writer(X: Any) -> Writer:
    """A function from one recipe for each column of ``X`` to a table like ``X``.

    Copying cells keeps categories, dates, text and each library's kind of missing value exactly as they came.
    """
    if dependencies.is_pandas_dataframe(X):
        return _pandas_writer(X)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return _frame_writer(frame)
    if isinstance(X, Mapping) or np.ndim(X) != 2:
        raise InputError(f"New rows cannot be made like a {type(X).__name__}. Pass a data frame or a 2-D array.")
    if not isinstance(X, np.ndarray):  # NumPy would turn the numbers of a list that also holds text into text.
        X = np.asarray(X, dtype=object if np.asarray(X).dtype.kind == "U" else None)
    return lambda recipes: np.array([_write_cells(cells, *one) for cells, one in zip(X.T, recipes, strict=True)]).T


def _write_cells(original: Any, rows: Indices, numbers: Floats | None) -> Values:
    """For a NumPy array, or an array of pandas."""
    if numbers is None:
        return original[rows] if isinstance(original, np.ndarray) else original.take(rows)
    known = ~np.isnan(numbers)
    if isinstance(original, np.ndarray) and known.all():
        return numbers.astype(original.dtype, copy=False)
    cells = _write_cells(original, rows, None)
    cells[known] = numbers[known]
    return cells


def _pandas_writer(X: Any) -> Writer:
    series = [X.iloc[:, at] for at in range(X.shape[1])]
    originals = [one.to_numpy() if isinstance(one.dtype, np.dtype) else one.array for one in series]
    # Left alone, pandas would guess new types for these.
    objects = [at for at, one in enumerate(series) if one.dtype == object]

    def write(recipes: Sequence[Recipe]) -> Any:
        columns = {at: _write_cells(originals[at], *recipe) for at, recipe in enumerate(recipes)}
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
        drawn_frame = copied.with_columns(_write_series(original.to_series(at), *recipes[at]) for at in own)
        if dependencies.is_pyarrow_table(native):
            return drawn_frame.to_arrow().cast(native.schema)
        return drawn_frame.lazy() if isinstance(frame, nw.LazyFrame) else drawn_frame

    return write


def _write_series(original: pl.Series, rows: Indices, numbers: Floats | None) -> pl.Series:
    if numbers is None:
        return original.gather(rows)
    drawn = pl.Series(original.name, numbers, nan_to_null=True).cast(original.dtype)
    return drawn.zip_with(drawn.is_not_null(), original.gather(rows)) if drawn.has_nulls() else drawn

"""Writing drawn rows in the form that the model was given: the same library, columns and types."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals import dependencies

from ..support.errors import InputError
from ..table.table import Floats, Indices, Values

# For one column: the original rows whose cells to copy, and numbers to write over them wherever they are not NaN.
Recipe = tuple[Indices, Floats | None]
Writer = Callable[[Sequence[Recipe]], Any]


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

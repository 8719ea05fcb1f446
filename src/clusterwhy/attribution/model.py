"""A tree model after reading, and turning the user's rows into the numbers that its trees test."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from ..data.source import made_up_names
from ..support.arrays import Floats, Values
from ..support.errors import InputError, listed
from .ensemble import Ensemble

ModelRows = Values | nw.DataFrame[Any]


@dataclass(frozen=True, repr=False, eq=False)
class TreeModel:
    """A copy of a fitted model's trees, ready for :func:`clusterwhy.tree_shap`.

    Attributes
    ----------
    offset
        What the model adds to its trees' outputs.
    n_columns, columns
        The columns that it was fitted on, and their names if it kept them.
    encode
        Gives the (rows, columns) matrix that the trees test, by the library's rules for gaps, categories and precision.
    classes
        A name for each output, if they are classes.
    pair_total
        If the trees score only the second of two classes, the sum of both scores: 1 for probabilities, 0 for margins.
    spell
        How the library stores a column's name.
    """

    ensemble: Ensemble
    offset: Values | float
    n_columns: int
    columns: Sequence[str] | None
    encode: Callable[[ModelRows], Floats]
    classes: Sequence[Any] | None = None
    pair_total: float | None = None
    spell: Callable[[object], str] = str

    def checked(self, X: Any) -> ModelRows:
        """``X`` as an array or a data frame, if it has the model's columns. One row may come by itself."""
        rows = _as_rows(X, self.columns)
        if self.columns and isinstance(rows, nw.DataFrame):
            _check_names([self.spell(name) for name in rows.columns], list(self.columns))
        if rows.shape[1] != self.n_columns:
            raise InputError(f"X has {rows.shape[1]:,} columns, but the model was fitted on {self.n_columns:,}.")
        return rows


def not_fitted(model: object) -> InputError:
    return InputError(f"This {type(model).__name__} is not fitted. Fit it before asking for its SHAP values.")


def column_names(rows: ModelRows) -> list[str]:
    return [str(name) for name in rows.columns] if isinstance(rows, nw.DataFrame) else made_up_names(rows.shape[1])


def category_columns(rows: ModelRows) -> list[int]:
    """The positions of a frame's columns of categories or text. An array has none: it holds their codes."""
    dtypes = rows.schema.dtypes() if isinstance(rows, nw.DataFrame) else []
    return [at for at, dtype in enumerate(dtypes) if dtype in (nw.Categorical, nw.Enum, nw.String)]


def as_matrix(rows: ModelRows, levels: Mapping[int, Sequence[Any]]) -> Floats:
    """A copy in float64. A column with ``levels`` holds each value's index among them, or NaN if it has none."""
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "fiub" and not levels:
        return rows.astype(np.float64)
    matrix = np.empty(rows.shape, order="F")
    for at, name in enumerate(column_names(rows)):
        cells: Any = rows[:, at]
        if at in levels:
            codes = {level: code for code, level in enumerate(levels[at]) if level is not None and level == level}
            matrix[:, at] = [codes.get(cell, np.nan) for cell in cells]
            continue
        try:
            matrix[:, at] = cells if isinstance(cells, np.ndarray) else _numbers(cells)
        except (TypeError, ValueError):
            raise InputError(
                f"Column {name!r} does not hold numbers, as the model expects. Encode it as you did for fitting."
            ) from None
    return matrix


def in_float32(matrix: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return matrix.astype(np.float32).astype(np.float64)


def _numbers(cells: nw.Series[Any]) -> Values:
    if cells.dtype.is_temporal():
        raise TypeError
    return (cells.cast(nw.Float64) if cells.dtype.is_numeric() or cells.dtype == nw.Boolean else cells).to_numpy()


def _as_rows(X: Any, columns: Sequence[str] | None) -> ModelRows:
    if nw.dependencies.is_pandas_series(X):
        X = X.to_frame().T.infer_objects()
    elif isinstance(X, Mapping):  # Its keys have no order to keep.
        names = columns if columns and set(columns) == set(X) else X
        X = pl.DataFrame({str(name): np.atleast_1d(X[name]).tolist() for name in names}, strict=False)
    elif hasattr(X, "toarray"):
        raise InputError("Got a sparse matrix. Pass a dense one, with NaN where the model takes a cell for missing.")
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    array = np.asarray(X)
    if array.ndim not in (1, 2):
        raise InputError(f"X must be a table of rows and columns, but it has {array.ndim} dimensions.")
    return np.atleast_2d(np.asarray(X, dtype=object) if array.dtype.kind == "U" else array)


def _check_names(given: list[str], fitted: list[str]) -> None:
    if given == fitted:
        return
    absent, extra = sorted(set(fitted) - set(given)), sorted(set(given) - set(fitted))
    causes = [f"{words} {listed(names)}" for words, names in (("lacks", absent), ("adds", extra)) if names]
    cause = " and ".join(causes) or "has them in another order"
    raise InputError(f"The columns differ from the model's: X {cause}. The model was fitted on {listed(fitted)}.")

"""Exact SHAP values of tree models: a model as it was read, the user's rows as its trees test them, and the result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from ..data.source import made_up_names
from ..models.wording import plural
from ..support.arrays import Floats, Values
from ..support.errors import InputError, listed
from ..support.threads import n_threads
from .ensemble import BLOCK, Ensemble

ModelRows = Values | nw.DataFrame[Any]

_LIBRARIES = ("xgboost", "lightgbm", "sklearn")
# Blocks that each thread gets from one batch of rows. Only a batch is ever converted or copied.
_BLOCKS_IN_BATCH = 32


@dataclass(frozen=True, repr=False, eq=False)
class TreeModel:
    """A copy of a fitted model's trees, ready for :func:`clusterwhy.tree_shap`.

    Attributes
    ----------
    offset : ndarray or float
        What the model adds to its trees' outputs.
    columns : sequence of str or None
        The names of the columns that it was fitted on, if it kept them.
    encode : callable
        Gives the (rows, columns) matrix that the trees test, by the library's rules for missing values and categories.
    classes : sequence or None
        A name for each output, if they are classes.
    pair_total : float or None
        If the trees score only the second of two classes, the sum of both scores: 1 for probabilities, 0 for margins.
    spell : callable
        How the library stores a column's name.
    """

    ensemble: Ensemble
    columns: Sequence[str] | None
    encode: Callable[[ModelRows], Floats]
    offset: Values | float = 0.0
    classes: Sequence[Any] | None = None
    pair_total: float | None = None
    spell: Callable[[object], str] = str


def _check_rows(X: Any, model: TreeModel) -> ModelRows:
    """``X`` as an array or a data frame, if it has the model's columns. One row may come by itself."""
    rows = _as_rows(X, model.columns)
    if model.columns and isinstance(rows, nw.DataFrame):
        _check_names([model.spell(name) for name in rows.columns], list(model.columns))
    if rows.shape[1] != model.ensemble.n_columns:
        raise InputError(f"X has {rows.shape[1]:,} columns, but the model was fitted on {model.ensemble.n_columns:,}.")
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


@dataclass(frozen=True, repr=False, eq=False)
class ShapValues:
    """Each column's part in each output for each row: ``base_values + values.sum(axis=1)`` is the model's output.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_columns, n_outputs)
        A classifier has an output for each class, also when there are only two.
    base_values : ndarray of shape (n_outputs,)
        The model's mean output over its training rows.
    model : TreeModel
        The model as it was read. Pass it to :func:`tree_shap` to explain more rows without reading the model again.
    rows : array or data frame
        The rows that were explained, not copied.
    """

    values: Floats
    base_values: Floats
    model: TreeModel
    rows: ModelRows

    @property
    def columns(self) -> list[str]:
        """The names along the second axis."""
        fitted = self.model.columns
        return list(fitted) if fitted and isinstance(self.rows, np.ndarray) else column_names(self.rows)

    @property
    def outputs(self) -> list[Any]:
        """The classes along the last axis, or else the outputs' numbers."""
        return list(self.model.classes or range(len(self.base_values)))

    def to_shap(self) -> Any:
        """Convert the values for shap's plots. This needs shap.

        Returns
        -------
        shap.Explanation
            As in shap, a single output has no axis of its own.
        """
        import shap

        values, base = self.values, np.tile(self.base_values, (len(self.values), 1))
        names = [str(output) for output in self.outputs]
        data = self.model.encode(self.rows)
        if len(names) == 1:
            return shap.Explanation(values[..., 0], base[:, 0], data=data, feature_names=self.columns)
        return shap.Explanation(values, base, data=data, feature_names=self.columns, output_names=names)

    def __repr__(self) -> str:
        sizes = (plural(size, noun) for size, noun in zip(self.values.shape, ("row", "column", "output"), strict=True))
        return f"ShapValues({', '.join(sizes)})"


def tree_shap(model: Any, X: Any) -> ShapValues:
    """Exact path-dependent SHAP values of a tree model.

    Parameters
    ----------
    model : estimator, booster or TreeModel
        A fitted decision tree, random forest, extra trees or gradient boosting model of scikit-learn, an XGBoost or
        LightGBM estimator or booster, or the ``model`` of an earlier result.
    X : array-like or data frame of shape (n_rows, n_columns)
        Rows with the model's columns, or one row. Missing values and categories are treated as the model treats them.

    Returns
    -------
    ShapValues
        In probabilities for the classes of a tree or forest, and in raw margins for boosting.

    References
    ----------
    Lundberg et al. (2020), "From local explanations to global understanding with explainable AI for trees".

    Examples
    --------
    >>> import numpy as np
    >>> from clusterwhy import tree_shap
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = RandomForestClassifier(10, random_state=0).fit(X, y)
    >>> found = tree_shap(forest, X)
    >>> found
    ShapValues(150 rows, 4 columns, 3 outputs)
    >>> np.allclose(found.base_values + found.values.sum(axis=1), forest.predict_proba(X))
    True
    """
    read = _read(model)
    rows = _check_rows(X, read)
    base = read.ensemble.expected + read.offset
    if read.pair_total is not None:
        base = np.array([read.pair_total - base[0], base[0]])
    values = np.empty((*rows.shape, len(base)))
    batch = BLOCK * _BLOCKS_IN_BATCH * n_threads()
    for start in range(0, len(rows), batch):
        part = values[start : start + batch]
        read.ensemble.attribute(read.encode(rows[start : start + batch]), part[..., -read.ensemble.n_outputs :])
        if read.pair_total is not None:
            part[..., 0] = -part[..., 1]
    return ShapValues(values, base, read, rows)


def _read(model: Any) -> TreeModel:
    if isinstance(model, TreeModel):
        return model
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    library = next((name for name in _LIBRARIES if name in libraries), None)
    if library and (read := import_module(f".from_{library}", __package__).read(model)):
        return read
    hint = " Pass its last step, with the rows as the earlier steps transform them." if hasattr(model, "steps") else ""
    raise InputError(
        f"tree_shap does not support a {type(model).__name__}. It takes scikit-learn's decision trees, random forests, "
        f"extra trees and gradient boosting, and XGBoost and LightGBM models.{hint}"
    )

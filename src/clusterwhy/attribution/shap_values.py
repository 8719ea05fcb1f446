"""Exact SHAP values of tree models: a model as it was read, the user's rows as its trees test them, and the result."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from importlib import import_module
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.pipeline import Pipeline

from ..data.source import made_up_names
from ..models.wording import plural
from ..support.arrays import Floats, Indices, Values
from ..support.errors import InputError, listed
from ..support.progress import Stage, stage
from ..support.threads import n_threads
from .ensemble import BLOCK, Ensemble

ModelRows = Values | nw.DataFrame[Any]

_LIBRARIES = ("xgboost", "lightgbm", "sklearn")
# Blocks that each thread gets from one batch of rows. Only a batch is ever converted or copied.
_BLOCKS_IN_BATCH = 32
# Rows that are checked against the model's own output. Predicting so few costs about as much as predicting one.
_CHECKED_ROWS = 64


@dataclass(frozen=True, repr=False, eq=False)
class TreeModel:
    """A copy of a fitted model's trees, ready for :func:`clusterwhy.tree_shap`.

    Attributes
    ----------
    n_columns : int
        How many columns it takes.
    columns : sequence of str or None
        The names of the columns that it was fitted on, if it kept them.
    encode : callable
        Gives the (rows, columns) matrix that the trees test, by the library's rules for missing values and categories.
    own_output : callable or None
        Asks the model itself for what the trees should add up to. None once that has been checked.
    offset : ndarray or float
        What the model adds to its trees' outputs.
    classes : sequence or None
        A name for each output, if they are classes.
    pair_total : float or None
        If the trees score only the second of two classes, the sum of both scores: 1 for probabilities, 0 for margins.
    spell : callable
        How the library stores a column's name.
    rounding : float
        How far the library's arithmetic may move an output, as a share of the terms that it sums.
    absent : float
        What the library reads where a sparse matrix has no entry.
    transforms : sequence of callable
        A pipeline's earlier steps, which come before ``encode`` and ``own_output``.
    sources : ndarray or None
        In a pipeline, the user's column behind each one that the trees test.
    picks_by_name : bool
        Whether a pipeline's first step finds its columns in a frame that has others too, or another order.
    """

    ensemble: Ensemble
    n_columns: int
    columns: Sequence[str] | None
    encode: Callable[[ModelRows], Floats]
    own_output: Callable[[ModelRows], Values] | None
    offset: Values | float = 0.0
    classes: Sequence[Any] | None = None
    pair_total: float | None = None
    spell: Callable[[object], str] = str
    rounding: float = 1e-9
    absent: float = 0.0
    transforms: Sequence[Callable[[ModelRows], ModelRows]] = ()
    sources: Indices | None = None
    picks_by_name: bool = False


def _check_rows(X: Any, model: TreeModel) -> tuple[ModelRows, TreeModel]:
    """``X`` as an array or a data frame, and the model as it takes those columns. One row may come by itself."""
    if isinstance(X, Mapping):  # Its keys have no order to keep.
        places = {name: at for at, name in enumerate(model.columns or ())}
        names = sorted(X, key=lambda name: places.get(model.spell(name), len(places)))
        X = pl.DataFrame({model.spell(name): np.atleast_1d(X[name]).tolist() for name in names}, strict=False)
    rows = as_rows(X)
    if model.columns and isinstance(rows, nw.DataFrame):
        given, fitted = [model.spell(name) for name in rows.columns], list(model.columns)
        if model.picks_by_name and model.sources is not None:
            model = _with_columns(model, given, tested=[fitted[source] for source in model.sources])
        else:
            _check_names(given, fitted)
    if rows.shape[1] != model.n_columns:
        raise InputError(f"X has {rows.shape[1]:,} columns, but the model was fitted on {model.n_columns:,}.")
    return rows, model


def _with_columns(model: TreeModel, given: list[str], tested: list[str]) -> TreeModel:
    places = {name: at for at, name in enumerate(given)}
    if absent := sorted(set(tested) - set(given)):
        raise InputError(f"X lacks {listed(absent)}, which the pipeline uses.")
    return replace(model, n_columns=len(given), columns=given, sources=np.array([places[name] for name in tested]))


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
            matrix[:, at] = _codes(name, cells, levels[at])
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


def _codes(name: str, cells: Any, levels: Sequence[Any]) -> list[float]:
    codes = {level: code for code, level in enumerate(levels) if level == level}
    are_words = any(isinstance(level, str) for level in codes)
    are_numbers = any(isinstance(level, Real) for level in codes)
    for cell in set(cells) - codes.keys():
        if (isinstance(cell, str) and not are_words) or (isinstance(cell, Real) and cell == cell and not are_numbers):
            known = listed(np.array(list(codes)).tolist())
            raise InputError(
                f"Column {name!r} holds {cell!r}, but the model's categories are {known}. "
                "Give the values that the column had in fitting."
            )
    return [codes.get(cell, np.nan) for cell in cells]


def _numbers(cells: nw.Series[Any]) -> Values:
    if cells.dtype.is_temporal():
        raise TypeError
    return (cells.cast(nw.Float64) if cells.dtype.is_numeric() or cells.dtype == nw.Boolean else cells).to_numpy()


def as_rows(X: Any) -> ModelRows:
    if nw.dependencies.is_pandas_series(X):
        X = X.to_frame().T.infer_objects()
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
        if self.model.transforms:
            data = self.rows if isinstance(self.rows, np.ndarray) else self.rows.to_numpy()
        else:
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
    model : estimator, booster, Pipeline or TreeModel
        A fitted decision tree, random forest, extra trees or gradient boosting model of scikit-learn, an XGBoost or
        LightGBM estimator or booster, a pipeline that ends in one, a fitted search such as ``GridSearchCV``, or the
        ``model`` of an earlier result.
    X : array-like or data frame of shape (n_rows, n_columns)
        Rows with the model's columns, or one row. Missing values and categories are treated as the model treats them.

    Returns
    -------
    ShapValues
        In probabilities for the classes of a tree or forest, and in raw margins for boosting. A pipeline's values
        are summed under the columns of ``X``, so a one-hot encoded column has one.

    Raises
    ------
    InputError
        If the values of a sample of the rows do not add up to the model's own output.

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
    rows, read = _check_rows(X, read_model(model))
    base = read.ensemble.expected + read.offset
    if read.pair_total is not None:
        base = np.array([read.pair_total - base[0], base[0]])
    values = np.empty((*rows.shape, len(base)))
    scored = values[..., -read.ensemble.n_outputs :]
    batch = BLOCK * _BLOCKS_IN_BATCH * n_threads()
    with stage("SHAP values of rows", total=len(rows)) if len(rows) > BLOCK else nullcontext(Stage("")) as progress:
        for start in range(0, len(rows), batch):
            _attribute(read, rows[start : start + batch], out=scored[start : start + batch])
            if read.pair_total is not None:
                values[start : start + batch, :, 0] = -values[start : start + batch, :, 1]
            progress.advance(batch)
    _check_totals(read, rows, scored)
    return ShapValues(values, base, replace(read, own_output=None), rows)


def _transformed(model: TreeModel, rows: ModelRows) -> ModelRows:
    for transform in model.transforms:
        rows = transform(rows)
    return rows


def _attribute(model: TreeModel, rows: ModelRows, out: Floats) -> None:
    matrix = model.encode(_transformed(model, rows))
    if model.sources is None:
        model.ensemble.attribute(matrix, out)
        return
    parts = np.empty((*matrix.shape, model.ensemble.n_outputs))
    model.ensemble.attribute(matrix, parts)
    for column in range(model.n_columns):
        out[:, column] = parts[:, model.sources == column].sum(axis=1)


def _check_totals(model: TreeModel, rows: ModelRows, values: Floats) -> None:
    """Libraries change how they store trees, and a misread model gives values that look as good as right ones."""
    if model.own_output is None or not len(rows):
        return
    checked = np.linspace(0, len(rows) - 1, min(len(rows), _CHECKED_ROWS), dtype=int).tolist()
    totals = model.ensemble.expected + model.offset + values[checked].sum(axis=1)
    own = model.own_output(_transformed(model, rows[checked])).reshape(len(checked), -1)[:, -totals.shape[1] :]
    terms = np.abs(model.ensemble.expected) + np.abs(model.offset) + np.abs(values[checked]).sum(axis=1)
    agrees = np.abs(totals - own) <= model.rounding * terms.max()
    if not agrees.all():
        row, output = np.argwhere(~agrees)[0]
        raise InputError(
            f"The SHAP values of row {checked[row]:,} add up to {totals[row, output]:.7g}, but the model gives "
            f"{own[row, output]:.7g}, so it has a feature that tree_shap does not read. "
            "Use a model-agnostic explainer for it, and please report its settings and its library's version."
        )


def read_model(model: Any) -> TreeModel:
    if isinstance(model, TreeModel):
        return model
    model = getattr(model, "best_estimator_", model)  # A search over settings predicts with its winner.
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    reader = "pipeline" if isinstance(model, Pipeline) else next((name for name in _LIBRARIES if name in libraries), "")
    if reader and (read := import_module(f".from_{reader}", __package__).read(model)):
        return read
    raise InputError(
        f"tree_shap does not support a {type(model).__name__}. It takes scikit-learn's decision trees, random forests, "
        "extra trees and gradient boosting, XGBoost and LightGBM models, and pipelines that end in one."
    )

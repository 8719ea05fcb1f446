"""Exact SHAP values of tree models."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from ..models.wording import plural
from ..support.arrays import Floats
from ..support.errors import InputError
from ..support.threads import n_threads
from .ensemble import BLOCK
from .model import ModelRows, TreeModel, column_names

_LIBRARIES = ("xgboost", "lightgbm", "sklearn")
# Blocks that each thread gets from one batch of rows. Only a batch is ever converted or copied.
_BLOCKS_IN_BATCH = 32


@dataclass(frozen=True, repr=False, eq=False)
class ShapValues:
    """Each column's part in each output for each row: ``base_values + values.sum(axis=1)`` is the model's output.

    Attributes
    ----------
    values
        (rows, columns, outputs). A classifier has an output for each class, also when there are only two.
    base_values
        (outputs,): the model's mean output over its training rows.
    model
        The model as it was read. Pass it to :func:`tree_shap` to explain more rows without reading the model again.
    rows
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
        """A ``shap.Explanation``, for shap's plots. As in shap, a single output has no axis of its own."""
        import shap

        values, base = self.values, np.tile(self.base_values, (len(self.values), 1))
        names = [str(output) for output in self.outputs]
        return shap.Explanation(
            values if len(names) > 1 else values[..., 0],
            base if len(names) > 1 else base[:, 0],
            data=self.model.encode(self.rows),
            feature_names=self.columns,
            output_names=names if len(names) > 1 else None,
        )

    def __repr__(self) -> str:
        sizes = (plural(size, noun) for size, noun in zip(self.values.shape, ("row", "column", "output"), strict=True))
        return f"ShapValues({', '.join(sizes)})"


def tree_shap(model: Any, X: Any) -> ShapValues:
    """Exact path-dependent SHAP values (Lundberg et al., 2020).

    Parameters
    ----------
    model
        A fitted decision tree, random forest, extra trees or gradient boosting model of scikit-learn, an XGBoost or
        LightGBM estimator or booster, or the ``model`` of an earlier result.
    X
        (rows, columns): an array or a data frame with the model's columns, or one row. Gaps and categories are treated
        as the model treats them.

    Returns
    -------
    ShapValues
        In probabilities for the classes of a tree or forest, and in raw margins for boosting.
    """
    read = _read(model)
    rows = read.checked(X)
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
    homes = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    library = next((name for name in _LIBRARIES if name in homes), None)
    if library and (read := import_module(f".from_{library}", __package__).read(model)):
        return read
    hint = " Pass its last step, with the rows as the earlier steps transform them." if hasattr(model, "steps") else ""
    raise InputError(
        f"tree_shap does not support a {type(model).__name__}. It takes scikit-learn's decision trees, random forests, "
        f"extra trees and gradient boosting, and XGBoost and LightGBM models.{hint}"
    )

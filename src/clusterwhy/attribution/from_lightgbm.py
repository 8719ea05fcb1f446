"""Reading LightGBM's models, from the text that they save."""

from functools import partial
from typing import Any

import lightgbm
import numpy as np

from ..support.arrays import Floats, Indices, Values
from ..support.errors import InputError
from .ensemble import Ensemble, FlatTree
from .shap_values import ModelRows, TreeModel, as_matrix, category_columns, in_float32, not_fitted

# The bits of a split's decision_type.
_ON_CATEGORIES, _MISSING_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8
# LightGBM reads anything smaller as zero.
_TINY = float(np.float32(1e-35))


def read(model: Any) -> TreeModel | None:
    """None for an object of another kind."""
    if not isinstance(model, lightgbm.Booster | lightgbm.LGBMModel):
        return None
    booster = model if isinstance(model, lightgbm.Booster) else getattr(model, "booster_", None)
    if booster is None or not booster.num_trees():
        raise not_fitted(model)
    header, *saved = map(_fields, booster.model_to_string().partition("\nend of trees")[0].split("\nTree="))
    n_outputs, names = booster.num_model_per_iteration(), booster.feature_name()
    trees = [_read_tree(fields, index % n_outputs) for index, fields in enumerate(saved)]
    kinds = _numbers(" ".join(tree["decision_type"] for tree in saved), int)
    columns = _numbers(" ".join(tree["split_feature"] for tree in saved), int)
    zero_is_missing = np.unique(columns[kinds & (_ZERO_IS_MISSING | _ON_CATEGORIES) == _ZERO_IS_MISSING])
    if np.isin(columns[kinds & _NAN_IS_MISSING > 0], zero_is_missing).any():
        raise InputError("Some of this model's trees were fitted with zero_as_missing and some without it.")
    coded = np.unique(columns[kinds & _ON_CATEGORIES > 0])
    encode = partial(_encode, stored=booster.pandas_categorical or [], zero_is_missing=zero_is_missing, coded=coded)
    objective = header.get("objective", "")
    classes = np.asarray(getattr(model, "classes_", [])).tolist() or None
    if objective.startswith(("binary", "multiclass")):
        classes = classes or list(range(max(2, n_outputs)))
    pair_total = 0.0 if classes and len(classes) == 2 and n_outputs == 1 else None
    has_names = names != [f"Column_{at}" for at in range(len(names))]
    joined = Ensemble(trees, len(names), n_outputs)
    return TreeModel(joined, names if has_names else None, encode, classes=classes, pair_total=pair_total, spell=_spell)


def _fields(text: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in text.split("\n") if "=" in line)


def _numbers(text: str, dtype: Any = float) -> Values:
    return np.array(text.split(), dtype)


def _read_tree(fields: dict[str, str], output: int) -> FlatTree:
    """The splits come first, then the leaves, which LightGBM numbers apart as -1, -2, ..."""
    if fields.get("is_linear") == "1":
        raise InputError("This LightGBM model has formulas in its leaves (linear_tree), which are not supported.")
    n_leaves = int(fields["num_leaves"])

    def of_splits(key: str, dtype: Any = int) -> Values:
        return _numbers(fields[key] + " 0" * n_leaves, dtype)

    children = np.array([of_splits("left_child"), of_splits("right_child")])
    left, right = np.select([children > 0, children < 0], [children, n_leaves - 2 - children], -1)
    kind, threshold = of_splits("decision_type"), of_splits("threshold", float)
    # Where training had no missing values, NaN is read as zero. Among categories it goes right.
    missing_left = np.where(kind & (_ZERO_IS_MISSING | _NAN_IS_MISSING), kind & _MISSING_LEFT > 0, threshold >= 0)
    masks = {}
    if on_categories := np.flatnonzero(kind & _ON_CATEGORIES).tolist():
        words, ends = _numbers(fields["cat_threshold"], "<u4"), _numbers(fields["cat_boundaries"], int)
        bitsets = np.split(words, ends[1:-1])  # Such a split's threshold is the number of its bitset.
        masks = {node: bitsets[int(threshold[node])].tobytes() for node in on_categories}
        missing_left[on_categories] = False
    cover = _numbers(f"{fields['internal_count']} {fields['leaf_count']}")
    value = _numbers("0 " * (n_leaves - 1) + fields["leaf_value"])[:, None]
    return FlatTree(left, right, of_splits("split_feature"), threshold, missing_left, cover, value, output, masks)


def _encode(rows: ModelRows, stored: list[list[Any]], zero_is_missing: Indices, coded: Indices) -> Floats:
    """The model keeps the categories of a frame's categorical columns, in order, but not which columns they were."""
    positions = category_columns(rows)
    if not isinstance(rows, np.ndarray) and len(positions) != len(stored):
        raise InputError(
            f"X has {len(positions)} columns of categories or text, but the model was fitted on {len(stored)}. "
            "Give the columns the types that they had in fitting."
        )
    matrix = as_matrix(rows, dict(zip(positions, stored, strict=False)))
    if isinstance(rows, np.ndarray) and rows.dtype != np.float64:
        matrix = in_float32(matrix)
    matrix[np.abs(matrix) <= _TINY] = 0
    matrix[:, coded] = np.trunc(matrix[:, coded])
    matrix[:, zero_is_missing] = np.where(matrix[:, zero_is_missing] == 0, np.nan, matrix[:, zero_is_missing])
    return matrix


def _spell(name: object) -> str:
    return str(name).replace(" ", "_")

"""Reading LightGBM's models, from the text that they save."""

from collections.abc import Callable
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
    text = booster.model_to_string().partition("\nend of trees")[0]
    header, *saved = map(_fields, text.split("\nTree="))
    n_outputs, names = booster.num_model_per_iteration(), booster.feature_name()
    trees = [_read_tree(fields, index % n_outputs) for index, fields in enumerate(saved)]
    kinds = _numbers(" ".join(tree["decision_type"] for tree in saved), int)
    columns = _numbers(" ".join(tree["split_feature"] for tree in saved), int)
    zero_is_missing = np.unique(columns[kinds & (_ZERO_IS_MISSING | _ON_CATEGORIES) == _ZERO_IS_MISSING])
    if np.isin(columns[kinds & _NAN_IS_MISSING > 0], zero_is_missing).any():
        raise InputError("Some of this model's trees were fitted with zero_as_missing and some without it.")
    coded = np.unique(columns[kinds & _ON_CATEGORIES > 0])
    as_given = partial(
        _as_given,
        stored=booster.pandas_categorical or [],
        declared=_declared_categories(booster, header),
        is_estimator=model is not booster,
    )
    # A random forest predicts the mean of its trees, though its raw score is their sum.
    scale = n_outputs / len(trees) if "average_output" in text.partition("\nTree=")[0].split("\n") else 1.0
    objective = header.get("objective", "")
    classes = np.asarray(getattr(model, "classes_", [])).tolist() or None
    if objective.startswith(("binary", "multiclass")):
        classes = classes or list(range(max(2, n_outputs)))
    pair_total = 0.0 if classes and len(classes) == 2 and n_outputs == 1 else None
    has_names = names != [f"Column_{at}" for at in range(len(names))]
    return TreeModel(
        Ensemble(trees, len(names), n_outputs, scale),
        n_columns=len(names),
        columns=names if has_names else None,
        encode=partial(_encode, as_given=as_given, zero_is_missing=zero_is_missing, coded=coded),
        own_output=lambda rows: scale * np.asarray(booster.predict(as_given(rows), raw_score=True)),
        classes=classes,
        pair_total=pair_total,
        spell=_spell,
    )


def _declared_categories(booster: Any, header: dict[str, str]) -> dict[int, int]:
    """The highest code of each column that the model takes for categories, or 0 if the column was of no use."""
    infos = header["feature_infos"].split()
    named = [at for at in booster.params.get("categorical_column", ()) if isinstance(at, int)]
    listed = {at: max(map(int, info.split(":"))) for at, info in enumerate(infos) if info[0] not in "[n"}
    return dict.fromkeys(named, 0) | listed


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


def _coded_columns(rows: ModelRows, stored: list[list[Any]], declared: dict[int, int]) -> list[int]:
    """Which columns the ``stored`` lists of categories belong to. The model keeps the lists in order, but not that.

    Ordered categories have a list and are not declared, and whole numbers may be declared and have none. So a frame's
    own types decide if they account for each list, as in LightGBM, and otherwise the declared columns fill the gaps.
    """
    typed = category_columns(rows)
    if len(typed) == len(stored):
        return typed
    positions = sorted({*typed, *declared})
    has_room = all(declared.get(at, 0) < len(levels) for at, levels in zip(positions, stored, strict=False))
    if len(positions) == len(stored) and has_room:
        return positions
    raise InputError(
        f"X has {len(typed)} columns of categories or text, but the model was fitted on {len(stored)}. "
        "Give the columns the types that they had in fitting, such as X.iloc[[0]] for one row."
    )


def _as_given(rows: ModelRows, stored: list[list[Any]], declared: dict[int, int], is_estimator: bool) -> Floats:
    """The numbers that LightGBM's Python side hands on. It turns an array of any type but float64 into float32."""
    if not isinstance(rows, np.ndarray):
        return as_matrix(rows, dict(zip(_coded_columns(rows, stored, declared), stored, strict=True)))
    # An estimator has turned objects into float64 by then.
    is_exact = rows.dtype == np.float64 or (is_estimator and rows.dtype == object)
    return as_matrix(rows, {}) if is_exact else in_float32(as_matrix(rows, {}))


def _encode(
    rows: ModelRows, as_given: Callable[[ModelRows], Floats], zero_is_missing: Indices, coded: Indices
) -> Floats:
    matrix = as_given(rows)
    matrix[np.abs(matrix) <= _TINY] = 0
    matrix[:, coded] = np.trunc(matrix[:, coded])
    matrix[:, zero_is_missing] = np.where(matrix[:, zero_is_missing] == 0, np.nan, matrix[:, zero_is_missing])
    return matrix


def _spell(name: object) -> str:
    return str(name).replace(" ", "_")

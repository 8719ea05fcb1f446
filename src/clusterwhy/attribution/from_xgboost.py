"""Reading XGBoost's models, from the JSON that they save."""

import json
from contextlib import suppress
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import xgboost

from ..support.arrays import Floats, Values
from ..support.errors import InputError
from .ensemble import Ensemble, FlatTree
from .shap_values import ModelRows, TreeModel, as_matrix, category_columns, column_names, in_float32, not_fitted

# XGBoost rounds a margin to float32 after each tree, and the trees' weights and the offset too.
_ROUNDING_BY_TREE = 2 * float(np.finfo(np.float32).eps)


def read(model: Any) -> TreeModel | None:
    """None for an object of another kind."""
    if not isinstance(model, xgboost.Booster | xgboost.XGBModel):
        return None
    try:
        booster = model if isinstance(model, xgboost.Booster) else model.get_booster()
        learner = json.loads(booster.save_raw("json"))["learner"]
    except ValueError:
        raise not_fitted(model) from None
    method = learner["gradient_booster"]
    if method["name"] == "gblinear":
        raise InputError("This XGBoost model is linear (booster='gblinear'), so it has no trees.")
    saved = method.get("gbtree", method)["model"]
    # After early stopping, an estimator predicts with the best rounds, and a bare booster with all.
    n_rounds = booster.num_boosted_rounds()
    if model is not booster:
        n_rounds = getattr(booster, "best_iteration", n_rounds - 1) + 1
    if not n_rounds:
        raise not_fitted(model)
    n_trees = saved["iteration_indptr"][n_rounds]
    # Dropout's weights are beside the model up to XGBoost 3.2, and inside it in 3.4.
    weights = (saved.get("weight_drop") or method.get("weight_drop") or [1.0] * n_trees)[:n_trees]
    trees = list(map(_read_tree, saved["trees"], saved["tree_info"], weights))
    # The link from base_score to a margin depends on the objective and the version, so ask for one row's margin.
    # One round is enough, and more would add their rounding.
    blank = xgboost.DMatrix(np.full((1, booster.num_features()), np.nan), nthread=1)
    margin = booster.predict(blank, output_margin=True, validate_features=False, iteration_range=(0, 1))
    offset = margin.ravel().astype(np.float64)
    for tree in trees[: saved["iteration_indptr"][1]]:
        offset[tree.output] -= _output_if_all_missing(tree)
    objective = learner["objective"]["name"]
    classes = list(range(len(offset))) if "multi:" in objective else None
    pair_total = None
    if objective.startswith("binary:") and len(offset) == 1:
        classes, pair_total = [0, 1], 0.0
    kept = saved.get("cats", {}).get("enc") or [{}] * booster.num_features()
    stored = {at: kept[at] for at, kind in enumerate(booster.feature_types or ()) if kind == "c"}
    # Before 3.1 a model fitted on a frame kept no categories, so a frame's numbers could be values or codes.
    takes_codes = not booster.feature_names
    encode = partial(_encode, stored=stored, takes_codes=takes_codes, missing=getattr(model, "missing", None))
    return TreeModel(
        Ensemble(trees, booster.num_features(), len(offset)),
        n_columns=booster.num_features(),
        columns=booster.feature_names,
        encode=encode,
        own_output=lambda rows: _margins(model, encode(rows)),
        offset=offset,
        classes=classes,
        pair_total=pair_total,
        spell=_spell,
        rounding=_ROUNDING_BY_TREE * (n_trees + 1),
        absent=np.nan,
    )


def _margins(model: Any, matrix: Floats) -> Values:
    if isinstance(model, xgboost.Booster):
        return model.inplace_predict(matrix, predict_type="margin", validate_features=False)
    return model.predict(matrix, output_margin=True, validate_features=False)


def _spell(name: object) -> str:
    """The levels of a pandas MultiIndex are joined."""
    return " ".join(map(str, name)) if isinstance(name, tuple) else str(name)


def _read_tree(saved: dict[str, Any], output: int, weight: float) -> FlatTree:
    if int(saved["tree_param"]["size_leaf_vector"]) > 1:
        raise InputError(
            "XGBoost's trees with several outputs are not supported. Use multi_strategy='one_output_per_tree'."
        )
    left, right = np.array(saved["left_children"]), np.array(saved["right_children"])
    missing_left, numbers = np.array(saved["default_left"], bool), np.array(saved["split_conditions"], np.float32)
    masks = {}
    places = zip(saved["categories_nodes"], saved["categories_segments"], saved["categories_sizes"], strict=True)
    for node, start, size in places:  # The listed categories go right, so the sides change places.
        bits = sum(1 << code for code in saved["categories"][start : start + size])
        masks[node] = bits.to_bytes(bits.bit_length() // 8 + 1, "little")
        left[node], right[node], missing_left[node] = right[node], left[node], not missing_left[node]
    threshold = np.nextafter(numbers, -np.inf)  # Its test is x < threshold, in float32.
    cover, value = np.array(saved["sum_hessian"], np.float32), weight * numbers[:, None].astype(np.float64)
    return FlatTree(left, right, np.array(saved["split_indices"]), threshold, missing_left, cover, value, output, masks)


def _output_if_all_missing(tree: FlatTree) -> float:
    node = 0
    while tree.left[node] >= 0:
        node = tree.left[node] if tree.missing_left[node] else tree.right[node]
    return tree.value[node, 0]


def _encode(rows: ModelRows, stored: dict[int, dict[str, Any]], takes_codes: bool, missing: float | None) -> Floats:
    """``stored`` has what the model keeps of each column of categories. An array holds their codes."""
    levels = {}
    for at, kept in () if isinstance(rows, np.ndarray) else stored.items():
        if kept.get("values") or not takes_codes or at in category_columns(rows):
            levels[at] = _levels(rows[:, at], kept)
    matrix = in_float32(as_matrix(rows, levels))
    for at in levels:
        cells: Any = rows[:, at]
        if len(unseen := np.flatnonzero(np.isnan(matrix[:, at]) & ~cells.is_null().to_numpy())):
            raise InputError(
                f"Column {column_names(rows)[at]!r} holds {cells[int(unseen[0])]!r}, "
                "a category that the model was not fitted on, and that XGBoost does not accept."
            )
    if missing is not None:
        matrix[matrix == np.float32(missing)] = np.nan
    return matrix


def _levels(cells: Any, stored: dict[str, Any]) -> list[Any]:
    """A column's categories in the order of the model's codes. Older models keep none, and trust the column's own."""
    if stored.get("values") and "offsets" not in stored:
        return stored["values"]
    own = list(getattr(cells.to_native().dtype, "categories", ())) if cells.implementation.is_pandas() else []
    if own and not stored.get("values"):
        return own
    if stored.get("values"):
        text, ends = bytes(byte % 256 for byte in stored["values"]), stored["offsets"]
        # XGBoost 3.2 measures pandas' names in characters and copies as many bytes, so it cuts those beyond ASCII.
        names = [str(name) for name in own]
        if list(accumulate(map(len, names), initial=0)) == ends and "".join(names).encode().startswith(text):
            return own
        with suppress(UnicodeDecodeError):
            return [text[start:stop].decode() for start, stop in pairwise(ends)]
    raise InputError(
        f"This XGBoost model did not keep the names of the categories of {cells.name!r}. Pass a pandas frame in which "
        "the column has the categories that it had in fitting, such as X.iloc[[0]] for one row, or an array of codes."
    )

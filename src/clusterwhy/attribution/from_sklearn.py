"""Reading scikit-learn's trees, forests and gradient boosting."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.tree import BaseDecisionTree
from sklearn.utils import get_tags

from ..support.arrays import Floats, Values
from ..support.errors import InputError
from .ensemble import Ensemble, FlatTree
from .shap_values import ModelRows, TreeModel, as_matrix, column_names, in_float32, not_fitted

_RANDOM_FORESTS = (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor)
_EXTRA_TREES = (ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor)
_BOOSTED = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_BINNED = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
# A node's split_kind, from scikit-learn 1.10: its categories are listed as bits, or drawn by a seeded hash.
_LISTED, _HASHED = 1, 2

CategoryLevels = Mapping[int, Sequence[Any]]


def read(model: Any) -> TreeModel | None:
    """None for a model of another kind."""
    for kinds, fitted_attribute, reader in (
        (BaseDecisionTree, "tree_", _read_forest),
        (_RANDOM_FORESTS + _EXTRA_TREES, "estimators_", _read_forest),
        (_BOOSTED, "estimators_", _read_boosting),
        (_BINNED, "_predictors", _read_histogram_boosting),
    ):
        if isinstance(model, kinds):
            if not hasattr(model, fitted_attribute):
                raise not_fitted(model)
            return reader(model)
    return None


def as_tree(fitted: Any, value: Values, output: int = 0) -> FlatTree:
    """From the ``tree_`` of an estimator."""
    left, right, cover = fitted.children_left, fitted.children_right, fitted.weighted_n_node_samples
    missing_left, masks = fitted.missing_go_to_left, _category_masks(fitted)
    return FlatTree(left, right, fitted.feature, fitted.threshold, missing_left, cover, value, output, masks)


def fitted_names(model: Any) -> list[str] | None:
    return list(getattr(model, "feature_names_in_", [])) or None


def _category_masks(fitted: Any) -> dict[int, bytes]:
    nodes = fitted.__getstate__()["nodes"]
    if "split_kind" not in nodes.dtype.names:
        return {}
    kinds, bitsets = np.where(nodes["left_child"] < 0, 0, nodes["split_kind"]), nodes["left_cat_bitset"]
    masks = {node: bitsets[node].astype("<u4").tobytes() for node in np.flatnonzero(kinds == _LISTED).tolist()}
    for node in np.flatnonzero(kinds == _HASHED).tolist():
        codes = np.arange(fitted._n_categories[nodes["feature"][node]], dtype=np.uint32)
        masks[node] = np.packbits(_lowbias32(codes ^ bitsets[node, 0]) & 1, bitorder="little").tobytes()
    return masks


def _lowbias32(words: Values) -> Values:
    """Wellons's integer hash, whose last bit sends a category left in a random split."""
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        words = (words ^ (words >> shift)) * np.uint32(factor)
    return words


def _levels(model: Any) -> CategoryLevels:
    """The categories of each column that has them, in the order of the model's codes."""
    if getattr(model, "is_categorical_", None) is None:
        return {}
    _, encoder, _ = model._preprocessor.transformers_[0]
    return dict(zip(np.flatnonzero(model.is_categorical_).tolist(), encoder.categories_, strict=True))


def _read_forest(model: Any) -> TreeModel:
    """The mean of the trees' probabilities or predictions. Several targets' classes follow one another."""
    classes = None
    kept: slice | Values = slice(None)
    if is_classifier(model) and model.n_outputs_ == 1:
        classes = model.classes_.tolist()
        kept = slice(1, None) if len(classes) == 2 else kept
    elif is_classifier(model):
        classes = [(target, label) for target, labels in enumerate(model.classes_) for label in labels.tolist()]
        kept = (np.arange(max(model.n_classes_)) < np.array(model.n_classes_)[:, None]).ravel()
    fitted = [estimator.tree_ for estimator in getattr(model, "estimators_", [model])]
    trees = [as_tree(tree, tree.value.reshape(tree.node_count, -1)[:, kept]) for tree in fitted]
    width = trees[0].value.shape[1]
    joined = Ensemble(trees, model.n_features_in_, width, scale=1 / len(trees))
    pair_total = 1.0 if classes and len(classes) > width else None
    own_output = partial(_own_output, model=model, method="predict_proba" if classes else "predict")
    names, encode = fitted_names(model), _float32_encoder(model)
    return TreeModel(joined, joined.n_columns, names, encode, own_output, classes=classes, pair_total=pair_total)


def _read_boosting(model: Any) -> TreeModel:
    is_constant = isinstance(model.init_, str | DummyClassifier | DummyRegressor)
    if not is_constant or getattr(model.init_, "strategy", None) == "stratified":
        raise InputError(
            f"The model starts from a {type(model.init_).__name__}, not from a constant: fit it without init."
        )
    trees = [as_tree(tree.tree_, tree.tree_.value[:, 0], at) for (_, at), tree in np.ndenumerate(model.estimators_)]
    joined = Ensemble(trees, model.n_features_in_, model.estimators_.shape[1], scale=model.learning_rate)
    offset = model._raw_predict_init(np.zeros((1, model.n_features_in_)))[0]
    return _margin_model(model, joined, _float32_encoder(model), offset)


def _read_histogram_boosting(model: Any) -> TreeModel:
    """These trees test float64 values, number the columns of categories first, and take a new category as missing."""
    order = np.arange(model.n_features_in_)
    if model.is_categorical_ is not None:
        order = np.argsort(~model.is_categorical_, kind="stable")
    trees = []
    for predictors in model._predictors:
        for output, predictor in enumerate(predictors):
            nodes, bitsets = predictor.nodes, predictor.raw_left_cat_bitsets.astype("<u4")
            on_categories = np.flatnonzero(nodes["is_categorical"] > nodes["is_leaf"])
            masks = {int(node): bitsets[nodes["bitset_idx"][node]].tobytes() for node in on_categories}
            left, right = np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.intp)), nodes["right"]
            column, threshold = order[nodes["feature_idx"]], nodes["num_threshold"]
            missing_left, cover, value = nodes["missing_go_to_left"], nodes["count"], nodes["value"][:, None]
            trees.append(FlatTree(left, right, column, threshold, missing_left, cover, value, output, masks))
    joined = Ensemble(trees, model.n_features_in_, model.n_trees_per_iteration_)
    offset = model._baseline_prediction[0].copy()
    return _margin_model(model, joined, partial(as_matrix, levels=_levels(model)), offset)


def _margin_model(model: Any, joined: Ensemble, encode: Callable[[ModelRows], Floats], offset: Floats) -> TreeModel:
    classes = model.classes_.tolist() if is_classifier(model) else None
    pair_total = 0.0 if classes and len(classes) == 2 else None
    # A histogram regressor's predict undoes the link of its loss, and it has no public method for the margin.
    margin = "_raw_predict" if isinstance(model, _BINNED) else "predict"
    own_output = partial(_own_output, model=model, method="decision_function" if classes else margin)
    names = fitted_names(model)
    return TreeModel(
        joined, joined.n_columns, names, encode, own_output, offset, classes=classes, pair_total=pair_total
    )


def _own_output(rows: ModelRows, model: Any, method: str) -> Values:
    """The rows go in as an array of their own values, which a model takes whatever kind of table it was fitted on."""
    levels = _levels(model)
    cells = as_matrix(rows, levels).astype(object if levels else float)
    for at in levels:
        cells[:, at] = list(rows[:, at])
    quiet = copy(model)
    quiet.verbose, quiet.n_jobs = 0, None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        output = getattr(quiet, method)(cells)
    return np.hstack(output) if isinstance(output, list) else output


def _float32_encoder(model: Any) -> Callable[[ModelRows], Floats]:
    takes_missing = get_tags(model).input_tags.allow_nan
    return partial(_encode, levels=_levels(model), name=type(model).__name__, takes_missing=takes_missing)


def _encode(rows: ModelRows, levels: CategoryLevels, name: str, takes_missing: bool) -> Floats:
    """These trees round values to float32. What the model would refuse has no output to explain."""
    matrix = in_float32(as_matrix(rows, levels))
    refused = (np.isinf(matrix) if takes_missing else ~np.isfinite(matrix)).any(axis=0)
    if refused.any():
        at = int(refused.argmax())
        what = "a value that is infinite in float32" if np.isinf(matrix[:, at]).any() else "a missing value"
        raise InputError(f"Column {column_names(rows)[at]!r} holds {what}, which this {name} does not accept.")
    return matrix

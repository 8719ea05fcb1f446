import itertools
import math
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

from clusterwhy import InputError, tree_shap


def problem(n_rows=300, width=5, n_classes=3, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, width)).round(1)
    signal = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=n_rows) / 2
    X[rng.random(X.shape) < missing] = np.nan
    return X, signal.argsort().argsort() * n_classes // n_rows


def totals(found):
    return found.base_values + found.values.sum(axis=1)


def by_enumeration(tree, row):
    """Shapley's formula over every subset of the columns."""

    def worth(known, node=0):
        left, right, column = tree.children_left[node], tree.children_right[node], tree.feature[node]
        if left < 0:
            return tree.value[node].ravel()
        if column in known:
            x = float(np.float32(row[column]))
            goes_left = tree.missing_go_to_left[node] if np.isnan(x) else x <= tree.threshold[node]
            return worth(known, left if goes_left else right)
        weight = tree.weighted_n_node_samples
        return (weight[left] * worth(known, left) + weight[right] * worth(known, right)) / weight[node]

    width = len(row)
    worths = {frozenset(s): worth(s) for size in range(width + 1) for s in itertools.combinations(range(width), size)}
    return [
        sum((worths[s | {j}] - worths[s]) / (width * math.comb(width - 1, len(s))) for s in worths if j not in s)
        for j in range(width)
    ]


@pytest.mark.parametrize("seed", range(12))
def test_values_equal_enumeration(seed):
    X, y = problem(120, width=3 + seed % 6, n_classes=2 + seed % 4, missing=0.1 * (seed % 2), seed=seed)
    kind = DecisionTreeClassifier if seed % 3 else ExtraTreeRegressor
    model = kind(random_state=seed).fit(X, y, sample_weight=np.random.default_rng(seed).random(len(y)))
    expected = [by_enumeration(model.tree_, row) for row in X[:3]]
    np.testing.assert_allclose(tree_shap(model, X).values[:3], expected, atol=1e-12)


def test_values_add_up_beyond_depth_100():
    X = np.eye(151, 150)
    model = DecisionTreeRegressor(random_state=0).fit(X, np.random.default_rng(0).normal(size=151))
    assert model.get_depth() == 150
    rows = np.vstack([X, np.random.default_rng(1).random((50, 150)) < 0.02])
    np.testing.assert_allclose(totals(tree_shap(model, rows))[:, 0], model.predict(rows), atol=1e-11)


MODELS = [
    DecisionTreeClassifier(),
    ensemble.RandomForestClassifier(5),
    ensemble.RandomForestRegressor(5),
    ensemble.ExtraTreesClassifier(5),
    ensemble.GradientBoostingClassifier(n_estimators=5, subsample=0.7),
    ensemble.GradientBoostingRegressor(n_estimators=5, loss="huber"),
    ensemble.HistGradientBoostingClassifier(max_iter=5),
    ensemble.HistGradientBoostingRegressor(max_iter=5),
]


def fitted(model, n_classes):
    X, y = problem(n_classes=n_classes, missing=0 if type(model).__name__.startswith("Gradient") else 0.1)
    return model.set_params(random_state=0).fit(X, y), X


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_values_add_up_to_the_output_with_a_slice_for_each_class(model, n_classes):
    model, X = fitted(model, n_classes)
    X = np.vstack([X, X + 0.05])  # On the thresholds, where precision decides.
    method = next(name for name in ("decision_function", "predict_proba", "predict") if hasattr(model, name))
    output = getattr(model, method)(X).reshape(len(X), -1)
    if method == "decision_function" and n_classes == 2:
        output = np.hstack([-output, output])
    found = tree_shap(model, X)
    assert found.values.shape == (len(X), 5, 1 if method == "predict" else n_classes)
    np.testing.assert_allclose(totals(found), output, atol=1e-11)


@pytest.mark.peer
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_values_equal_shaps(model, n_classes):
    import shap

    # shap takes only two classes from this kind of model.
    model, X = fitted(model, 2 if isinstance(model, ensemble.GradientBoostingClassifier) else n_classes)
    expected = np.atleast_3d(shap.TreeExplainer(model).shap_values(X[:40]))
    np.testing.assert_allclose(tree_shap(model, X[:40]).values[..., -expected.shape[2] :], expected, atol=1e-8)


@pytest.mark.peer
def test_the_result_converts_for_shaps_plots():
    import shap
    from matplotlib import pyplot

    X, y = problem()
    X = pd.DataFrame(X, columns=list("abcde"))
    model = DecisionTreeClassifier(max_depth=3).fit(X, np.array(["p", "q", "r"])[y])
    ours, theirs = tree_shap(model, X[:9]).to_shap(), shap.TreeExplainer(model)(X[:9])
    np.testing.assert_allclose(ours[:, "c", "q"].values, theirs[:, "c", 1].values, atol=1e-8)
    np.testing.assert_allclose(ours.base_values, theirs.base_values)
    shap.plots.beeswarm(ours[..., 1], show=False)
    shap.plots.waterfall(tree_shap(DecisionTreeRegressor().fit(X, y), X[:2]).to_shap()[0], show=False)
    pyplot.close("all")


def test_several_targets_follow_one_another():
    X, y = problem()
    model = ensemble.RandomForestClassifier(3, random_state=0).fit(X, np.column_stack([y > 0, y]))
    found = tree_shap(model, X)
    assert found.outputs == [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2)]
    np.testing.assert_allclose(totals(found), np.hstack(model.predict_proba(X)), atol=1e-12)


def test_histogram_boosting_with_categories_missing_values_and_new_categories(frame):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=600), "kind": rng.choice([*"abcdefghijk", None], 600), "unused": 1.0})
    y = X.x + 3 * X.kind.isin([*"adk"]) - 2 * X.kind.isna()
    model = ensemble.HistGradientBoostingRegressor(max_iter=8, categorical_features=["kind"]).fit(X, y)
    new = {"x": [0.1, np.inf, np.nan, 1.0], "kind": ["k", "b", "new", None], "unused": [1.0, 2.0, 3.0, 4.0]}
    found = tree_shap(model, frame(new))
    np.testing.assert_allclose(totals(found)[:, 0], model.predict(pd.DataFrame(new)), atol=1e-12)
    assert found.values[0, 1, 0] > 1
    assert not found.values[:, 2].any()


@pytest.mark.parametrize("model", [*MODELS, ExtraTreeRegressor(), ensemble.ExtraTreesRegressor(3)], ids=repr)
@pytest.mark.parametrize("levels", [[f"kind {at}" for at in range(40)], list(range(5, 205, 5))], ids=["text", "whole"])
def test_categories_in_every_model_that_takes_them(model, levels):
    """Before scikit-learn 1.10 only histogram boosting does, and the others get the codes."""
    rng = np.random.default_rng(0)
    codes = rng.integers(-1, 40, 500)
    X = pd.DataFrame({"x": rng.normal(size=500), "kind": pd.Categorical.from_codes(codes, levels)})
    model = clone(model).set_params(random_state=0)
    if "categorical_features" in model.get_params():
        model.set_params(categorical_features=["kind"])
    else:
        X["kind"] = codes
    model.fit(X, (X.x + 2 * (codes % 3 == 0) > 1).astype(int))
    method = next(name for name in ("decision_function", "predict_proba", "predict") if hasattr(model, name))
    output = getattr(model, method)(X).reshape(500, -1)[:, -1]
    np.testing.assert_allclose(totals(tree_shap(model, X))[:, -1], output, atol=1e-11)
    for row in (0, int(codes.argmin())):
        np.testing.assert_allclose(totals(tree_shap(model, X.iloc[row]))[0, -1], output[row], atol=1e-11)


def test_a_null_that_the_model_took_for_a_category_stays_one():
    X = pl.DataFrame({"kind": ["a", "b", None, "c"] * 50, "x": range(200)})
    model = ensemble.HistGradientBoostingRegressor(max_iter=5, categorical_features=["kind"]).fit(X, [0, 1, 9, 2] * 50)
    np.testing.assert_allclose(totals(tree_shap(model, X))[:, 0], model.predict(X), atol=1e-12)


@pytest.mark.parametrize("kind", [DecisionTreeRegressor, ensemble.GradientBoostingRegressor])
def test_values_that_miss_the_models_own_output_are_refused(kind):
    class Capped(kind):
        def predict(self, X):
            return super().predict(X).clip(max=1)

    X, y = problem()
    with pytest.raises(InputError, match="but the model gives 1,"):
        tree_shap(Capped().fit(X, y), X)


def test_the_model_as_read_outlives_a_new_fit():
    X, y = problem()
    model = DecisionTreeRegressor().fit(X, y)
    found = tree_shap(model, X)
    model.fit(X, -y)
    np.testing.assert_array_equal(tree_shap(found.model, X).values, found.values)


def test_a_tree_without_splits_explains_nothing():
    found = tree_shap(DecisionTreeRegressor().fit([[0], [1]], [4, 4]), [[0.5]])
    assert (found.values.tolist(), found.base_values.tolist()) == ([[[0]]], [4])


def test_one_row_in_any_form_and_no_rows():
    X, y = problem()
    X = pd.DataFrame(X, columns=list("abcde"))
    whole = tree_shap(DecisionTreeClassifier().fit(X, y), X)
    for row in (X.iloc[7], dict(X.iloc[7][::-1]), X.to_numpy()[7], X[7:8], pl.LazyFrame(X[7:8]), X.iloc[7].tolist()):
        found = tree_shap(whole.model, row)
        np.testing.assert_allclose(found.values, whole.values[7:8], atol=1e-14)
        assert found.columns == list("abcde")
    assert repr(tree_shap(whole.model, X[:0])) == "ShapValues(0 rows, 5 columns, 3 outputs)"


def test_threads_do_not_change_the_values(monkeypatch):
    X, y = problem(5000)
    model = DecisionTreeClassifier(max_depth=6).fit(X, y)
    results = []
    for threads in "13":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        results.append(tree_shap(model, X).values)
    np.testing.assert_array_equal(*results)


def test_memory_beyond_the_result_does_not_grow_with_the_rows(monkeypatch):
    X, y = problem(100_000, n_classes=2)
    model = tree_shap(DecisionTreeClassifier(max_depth=3).fit(X[:500], y[:500]), X[:1]).model
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")

    def extra(rows):
        tracemalloc.start()
        size = tree_shap(model, rows).values.nbytes
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - size

    assert extra(X) < 1.2 * extra(X[:10_000])


NAMED = pd.DataFrame({"a": [0.0, 1, 2, 3], "b": [1.0, 0, 1, 0]})
TREE = DecisionTreeRegressor().fit(NAMED, range(4))


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (LinearRegression(), NAMED, "does not support a LinearRegression"),
        (None, NAMED, "does not support a NoneType"),
        (make_pipeline(LinearRegression()), NAMED, "does not support a LinearRegression"),
        (ensemble.RandomForestClassifier(), NAMED, "RandomForestClassifier is not fitted"),
        (ensemble.HistGradientBoostingRegressor(), NAMED, "not fitted"),
        (
            ensemble.GradientBoostingRegressor(init=LinearRegression(), n_estimators=1).fit(NAMED, range(4)),
            NAMED,
            "without init",
        ),
        (
            ensemble.GradientBoostingRegressor(n_estimators=1).fit(NAMED, range(4)),
            NAMED * np.nan,
            "'a' holds a missing",
        ),
        (TREE, NAMED[["b", "a"]], "another order"),
        (TREE, NAMED.rename(columns={"b": "c"}), "lacks 'b' and adds 'c'"),
        (TREE, np.zeros((2, 3)), "3 columns, but the model was fitted on 2"),
        (TREE, NAMED.assign(b="word"), "'b' does not hold numbers"),
        (TREE, NAMED.assign(b=1e300), "'b' holds a value that is infinite"),
        (TREE, sparse.csr_array(NAMED), "sparse"),
        (TREE, "table.csv", "0 dimensions"),
    ],
)
def test_errors_name_the_cause(model, X, message):
    with pytest.raises(InputError, match=message):
        tree_shap(model, X)

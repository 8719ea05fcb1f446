"""XGBoost and LightGBM, against the contributions that each works out for itself."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from clusterwhy import InputError, tree_shap

pytestmark = pytest.mark.peer


def problem(n_classes, words=("ant", "bee", "cat", "dog", "eel")):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 3)).round(1), columns=["first one", "partial", "whole"])
    X["word"] = pd.Categorical(rng.choice([*words, None], 600), categories=words[::-1])
    X["code"] = pd.Categorical(rng.integers(20, size=600) * 3)
    signal = X["first one"] * X.partial + (X.whole == 0) + X.word.isin(words[1:3]) + (X.code.cat.codes % 3 == 0)
    X["partial"] = X.partial.mask(rng.random(600) < 0.2)
    return X, (signal.rank(method="first").astype(int) - 1) * n_classes // 600


def assert_same(found, contributions, tolerance):
    """``contributions`` has each output's columns and then its base value."""
    n_rows, width, _ = found.values.shape
    expected = contributions.reshape(n_rows, -1, width + 1).transpose(0, 2, 1)
    n_outputs = expected.shape[2]
    np.testing.assert_allclose(found.values[..., -n_outputs:], expected[:, :-1], atol=tolerance)
    np.testing.assert_allclose(found.base_values[-n_outputs:], expected[0, -1], atol=tolerance)


def xgboost_model(kind, **options):
    import xgboost

    options = {"n_estimators": 6, "max_depth": 4, "enable_categorical": True, "n_jobs": 1} | options
    return getattr(xgboost, kind)(**options)


def xgboost_contributions(model, X, **options):
    import xgboost

    matrix = xgboost.DMatrix(X, enable_categorical=True, missing=model.missing)
    return model.get_booster().predict(matrix, pred_contribs=True, **options)


@pytest.mark.parametrize(
    ("kind", "n_classes", "options"),
    [
        ("XGBClassifier", 2, {}),
        ("XGBClassifier", 3, {"max_cat_to_onehot": 8}),
        ("XGBClassifier", 3, {"booster": "dart", "rate_drop": 0.5}),
        ("XGBRegressor", 9, {"booster": "dart", "rate_drop": 0.5, "one_drop": True}),
        ("XGBRegressor", 9, {"objective": "count:poisson", "num_parallel_tree": 2, "subsample": 0.7}),
        ("XGBRegressor", 9, {"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.8]}),
    ],
)
def test_xgboost(kind, n_classes, options):
    X, y = problem(n_classes)
    model = xgboost_model(kind, **options).fit(X, y)
    for form in (model, model.get_booster()):
        found = tree_shap(form, X)
        assert_same(found, xgboost_contributions(model, X), 1e-5)
        assert kind == "XGBRegressor" or found.values.shape[2] == n_classes


def test_xgboost_with_pruned_trees_a_code_for_missing_values_and_early_stopping():
    X, y = problem(9)
    X = X.iloc[:, :3].fillna(-9).to_numpy()
    options = {"tree_method": "exact", "gamma": 20, "missing": -9, "enable_categorical": False}
    model = xgboost_model("XGBRegressor", n_estimators=50, early_stopping_rounds=2, learning_rate=0.9, **options)
    model.fit(X[:300], y[:300], eval_set=[(X[300:], y[300:])], verbose=False)
    found = tree_shap(model, X + 0.05 * (X > 0))
    output = model.predict(X + 0.05 * (X > 0))
    np.testing.assert_allclose(found.values.sum(axis=(1, 2)) + found.base_values, output, atol=1e-5)


def test_xgboost_finds_categories_by_name():
    X, y = problem(2)
    model = xgboost_model("XGBClassifier").fit(X, y)
    reordered = X.assign(word=X.word.cat.reorder_categories(sorted(X.word.cat.categories)))
    assert_same(tree_shap(model, reordered), xgboost_contributions(model, X), 1e-5)
    with pytest.raises(InputError, match="'word' holds 'fox'"):
        tree_shap(model, X.assign(word="fox"))


def test_xgboost_with_categories_beyond_ascii():
    X, y = problem(2, ("é", "北京", "上海", "ß", "z"))
    model = xgboost_model("XGBClassifier").fit(X, y)
    assert_same(tree_shap(model, X), xgboost_contributions(model, X), 1e-5)


def lightgbm_model(kind, **options):
    import lightgbm

    options = {"n_estimators": 6, "min_child_samples": 5, "min_data_per_group": 5, "verbose": -1, "n_jobs": 1} | options
    return getattr(lightgbm, kind)(**options)


@pytest.mark.parametrize(
    ("kind", "n_classes", "options"),
    [
        ("LGBMClassifier", 2, {}),
        ("LGBMClassifier", 3, {"zero_as_missing": True}),
        ("LGBMClassifier", 3, {"boosting_type": "dart", "use_missing": False}),
        ("LGBMRegressor", 9, {"min_child_samples": 500}),
    ],
)
def test_lightgbm(kind, n_classes, options):
    X, y = problem(n_classes)
    model = lightgbm_model(kind, **options).fit(X, y)
    new = X.mask(np.random.default_rng(1).random(X.shape) < 0.1)
    new["word"] = new.word.cat.rename_categories({"bee": "fox"})
    for form in (model, model.booster_):
        found = tree_shap(form, new)
        assert_same(found, model.predict(new, pred_contrib=True), 1e-10)
        assert kind == "LGBMRegressor" or found.values.shape[2] == n_classes


def test_lightgbm_on_an_array_of_codes_in_and_out_of_range():
    X, y = problem(9)
    X = np.column_stack([X.iloc[:, :3], X.code.cat.codes])
    model = lightgbm_model("LGBMRegressor").fit(X, y, categorical_feature=[3])
    X[:7, 3] = [-1, -0.5, 3.7, 500, 1e30, np.nan, np.inf]
    assert_same(tree_shap(model, X), model.booster_.predict(X, pred_contrib=True), 1e-10)


def test_lightgbm_takes_text_from_another_kind_of_frame():
    X, y = problem(2)
    X = X.drop(columns="code")
    model = lightgbm_model("LGBMClassifier").fit(X, y)
    assert_same(tree_shap(model, pl.DataFrame(X.astype({"word": "str"}))), model.predict(X, pred_contrib=True), 1e-10)
    with pytest.raises(InputError, match="'word' holds 1, but the model's categories are 'eel'"):
        tree_shap(model, X.assign(word=1))


def totals(found):
    return found.base_values[-1] + found.values[..., -1].sum(axis=1)


@pytest.mark.parametrize("build", [xgboost_model, lightgbm_model])
@pytest.mark.parametrize("dropped", [[], ["word"]])
def test_the_model_says_which_columns_hold_categories(build, dropped):
    X, y = problem(9)
    X = X.drop(columns=dropped).assign(constant=pd.Categorical([7] * 600))
    model = build("XGBRegressor" if build is xgboost_model else "LGBMRegressor").fit(X, y)
    output = model.predict(X)
    np.testing.assert_allclose(totals(tree_shap(model, X.astype({"code": int}))), output, atol=1e-5)
    for at in range(12):
        for row in (X.iloc[at], dict(X.iloc[at][::-1])):
            np.testing.assert_allclose(totals(tree_shap(model, row)), output[at], atol=1e-5)


def test_lightgbm_refuses_a_row_whose_categories_it_cannot_place():
    X, y = problem(9)
    X["code"] = X.code.cat.as_ordered()
    model = lightgbm_model("LGBMRegressor").fit(X, y)
    np.testing.assert_allclose(totals(tree_shap(model, X.iloc[[0]])), model.predict(X)[0])
    with pytest.raises(InputError, match="but the model was fitted on 2"):
        tree_shap(model, X.iloc[0])


@pytest.mark.parametrize("dtype", [object, np.int64, np.float64])
def test_lightgbm_keeps_or_rounds_large_numbers_as_it_does_in_predict(dtype):
    X = 1.7e9 + np.random.default_rng(0).integers(200, size=(300, 2))
    model = lightgbm_model("LGBMRegressor").fit(X, X[:, 0] - 1.7e9)
    for form in (model, model.booster_):
        np.testing.assert_allclose(totals(tree_shap(form, X.astype(dtype))), form.predict(X.astype(dtype)))


def test_lightgbms_random_forest_is_a_mean():
    X, y = problem(3)
    options = {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}
    model = lightgbm_model("LGBMRegressor", **options).fit(X, y)
    np.testing.assert_allclose(totals(tree_shap(model, X)), model.predict(X), atol=1e-10)
    model = lightgbm_model("LGBMClassifier", **options).fit(X, y)
    found = tree_shap(model, X)
    np.testing.assert_allclose(softmax(found.base_values + found.values.sum(axis=1), axis=1), model.predict_proba(X))


def test_xgboost_without_kept_categories_takes_no_values_for_codes():
    X, y = problem(9)
    X = X.drop(columns="word")
    booster = xgboost_model("XGBRegressor").fit(X, y).get_booster()
    expected, saved = booster.inplace_predict(X), json.loads(booster.save_raw("json"))
    del saved["learner"]["gradient_booster"]["model"]["cats"]  # As XGBoost saved models before 3.1.
    booster = type(booster)(model_file=bytearray(json.dumps(saved), "utf-8"))
    np.testing.assert_allclose(totals(tree_shap(booster, X)), expected, atol=1e-5)
    with pytest.raises(InputError, match="did not keep the names of the categories of 'code'"):
        tree_shap(booster, X.iloc[0])


def test_xgboost_with_columns_in_two_levels():
    X, y = problem(9)
    X.columns = pd.MultiIndex.from_arrays([[*"uuvvw"], [1, 2, 1, 2, 1]])
    model = xgboost_model("XGBRegressor").fit(X, y)
    np.testing.assert_allclose(totals(tree_shap(model, X)), model.predict(X), atol=1e-5)


def test_xgboosts_rounding_is_no_mismatch():
    X, y = problem(9)
    model = xgboost_model("XGBRegressor", n_estimators=300, max_depth=2).fit(X, 1e6 + y)
    np.testing.assert_allclose(
        totals(tree_shap(model, X)), model.predict(X), atol=300 * np.spacing(np.float32(1e6)) / 2
    )


@pytest.mark.parametrize("build", [xgboost_model, lightgbm_model])
def test_a_pipelines_sparse_matrix_is_read_as_the_library_reads_it(build):
    X, y = problem(9)
    encoder = make_column_transformer((OneHotEncoder(), ["word", "code"]), remainder="passthrough", sparse_threshold=1)
    model = make_pipeline(encoder, build("XGBRegressor" if build is xgboost_model else "LGBMRegressor")).fit(X, y)
    np.testing.assert_allclose(totals(tree_shap(model, X)), model.predict(X), atol=1e-5)


@pytest.mark.parametrize(
    ("build", "kind", "options", "message"),
    [
        (xgboost_model, "XGBClassifier", None, "not fitted"),
        (lightgbm_model, "LGBMClassifier", None, "not fitted"),
        (xgboost_model, "XGBClassifier", {"booster": "gblinear", "max_depth": None}, "no trees"),
        (xgboost_model, "XGBClassifier", {"multi_strategy": "multi_output_tree"}, "several outputs"),
        (lightgbm_model, "LGBMRegressor", {"linear_tree": True}, "linear_tree"),
    ],
)
def test_errors_name_the_cause(build, kind, options, message):
    X, y = problem(3)
    X = X.iloc[:, :3]
    with pytest.raises(InputError, match=message):
        tree_shap(build(kind, **options).fit(X, y) if options else build(kind), X)

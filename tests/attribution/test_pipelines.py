"""Pipelines, against their last step's values summed by hand."""

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from clusterwhy import InputError, tree_shap


def forest():
    return RandomForestClassifier(4, max_depth=5, random_state=0)


def people():
    """The name ``job_a`` is also that of an indicator of ``job``."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"job_a": rng.normal(size=200), "id": range(200), "job": rng.choice([*"abc"], 200)})
    X["sex"], X["age"] = rng.choice([*"FM"], 200), rng.choice([20, 40, 60, np.nan], 200)
    X["note"] = rng.choice(["late again", "paid"], 200)
    return X, (X.job_a + (X.job == "b") + (X.sex == "F") + X.age.isna() + (X.note == "paid") > 2).to_numpy()


@pytest.mark.parametrize("sparse_threshold", [0, 1])
def test_values_are_summed_under_the_users_columns(sparse_threshold):
    X, y = people()
    encoder = make_column_transformer(
        (OneHotEncoder(drop="if_binary"), ["sex", "job"]),
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["age", "job_a"]),
        (CountVectorizer(), "note"),
        sparse_threshold=sparse_threshold,
    )
    model = make_pipeline(encoder, "passthrough", forest()).fit(X, y)
    matrix = encoder.transform(X)
    parts = tree_shap(model[-1], matrix.toarray() if sparse_threshold else matrix).values
    expected = np.stack([parts[:, at].sum(axis=1) for at in ([5], [], [1, 2, 3], [0], [4, 6], [7, 8, 9])], axis=1)
    found = tree_shap(model, X)
    assert found.columns == list(X)
    np.testing.assert_allclose(found.values, expected, atol=1e-14)
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), model.predict_proba(X), atol=1e-12)
    for row in (X.iloc[3], dict(X.iloc[3])):
        np.testing.assert_allclose(tree_shap(found.model, row).values, expected[3:4], atol=1e-14)
    with pytest.raises(InputError, match=r"ColumnTransformer does not take these rows.*unknown categories"):
        tree_shap(model, X.assign(job="z"))


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler().set_output(transform="pandas"), SelectKBest(k=2)],
        [FunctionTransformer(np.exp)],
        [preprocessing.KBinsDiscretizer(4, strategy="uniform")],
        [preprocessing.SplineTransformer()],
        [make_union(StandardScaler(), preprocessing.Binarizer())],
        [make_column_transformer((StandardScaler(), [3, 1]), remainder="passthrough")],
    ],
)
def test_the_column_that_decides_gets_the_credit(steps):
    X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (300, 4)), columns=[*"abcd"])
    for rows in (X, X.to_numpy()):
        model = make_pipeline(*steps, make_pipeline(forest().set_params(max_features=None))).fit(rows, X.c > 0)
        credit = np.abs(tree_shap(model, rows).values).sum(axis=(0, 2))
        assert credit[2] > 0.9 * credit.sum()


@pytest.mark.parametrize("step", [PCA(2), preprocessing.PolynomialFeatures(), FunctionTransformer(np.fliplr)])
def test_steps_that_mix_columns_are_refused(step):
    X = np.random.default_rng(0).normal(size=(50, 3))
    with pytest.raises(InputError, match=f"{type(step).__name__} cannot each be traced"):
        tree_shap(make_pipeline(step, forest()).fit(X, X[:, 0] > 0), X)


@pytest.mark.peer
def test_the_result_converts_for_shap_with_the_users_cells():
    X, y = people()
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["job", "sex"])), forest()).fit(X, y)
    assert tree_shap(model, X).to_shap()[:, "job", 1].data.tolist() == X.job.tolist()


def test_columns_are_found_by_name_as_the_pipeline_finds_them_and_a_search_gives_its_winner():
    X, y = people()
    encoder = make_column_transformer(
        (OneHotEncoder(feature_name_combiner=lambda _, level: str(level)), ["job", "sex"])
    )
    search = GridSearchCV(make_pipeline(encoder, forest()), {"randomforestclassifier__max_depth": [3]}, cv=2).fit(X, y)
    whole, other = tree_shap(search.best_estimator_, X), tree_shap(search, X[["sex", "job"]].assign(target=y))
    assert other.columns == ["sex", "job", "target"]
    assert np.array_equal(
        other.values[:, :2], whole.values[:, [whole.columns.index("sex"), whole.columns.index("job")]]
    )
    assert not other.values[:, 2].any()
    assert np.array_equal(tree_shap(other.model, X).values, whole.values)
    with pytest.raises(InputError, match="X lacks 'job', which the pipeline uses"):
        tree_shap(search, X[["sex"]])


def test_a_function_is_traced_once_it_is_said_to_keep_its_columns():
    X, y = people()
    encoder = make_column_transformer((OneHotEncoder(), ["job", "sex"]), sparse_threshold=1)
    model = make_pipeline(encoder, FunctionTransformer(lambda cells: cells.toarray()), forest()).fit(X, y)
    with pytest.raises(InputError, match="set its feature_names_out='one-to-one'"):
        tree_shap(model, X)
    model[1].feature_names_out = "one-to-one"
    found = tree_shap(model, X)
    assert found.base_values + found.values.sum(axis=1) == pytest.approx(model.predict_proba(X))

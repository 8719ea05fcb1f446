"""What must hold for all the clusterers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import estimator_checks_generator

import clusterwhy as cw

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TREES = [cw.ThresholdTree(2, method=name, effort=0.1) for name in ("best", "imm", "exshallow")]
FREE = [cw.ExACT(1), cw.CREAM(1), cw.OrCHiD(max_rules=2), cw.CLASSIX(), cw.CLASSIX("auto", "auto", "density")]
everyone = pytest.mark.parametrize("model", [*TREES, *FREE], ids=repr)

# The array API check is left out: it needs an environment variable, and NumPy is the only back end.
CHECKS = [
    pytest.param(model, check, id=f"{type(model).__name__}-{check.func.__name__}")
    for one in (cw.ExACT(1), cw.CREAM(), cw.OrCHiD(max_rules=3, max_depth=2), TREES[0], cw.CLASSIX())
    for model, check in estimator_checks_generator(one)
    if check.func.__name__ != "check_array_api_input"
]


@pytest.mark.parametrize(("model", "check"), CHECKS)
def test_scikit_learn_conventions(model, check):
    check(model)


@everyone
@pytest.mark.parametrize("size", [1.0, 1e-9, 1e12])
def test_one_column_among_constant_ones(model, size):
    values = size * np.random.default_rng(0).normal(np.repeat([0, 30], 40))
    for X in (values[:, None], np.column_stack([np.ones(80), values, np.full(80, np.nan)])):
        assert adjusted_rand_score(np.repeat([0, 1], 40), clone(model).fit(X).predict(X)) == 1


@everyone
def test_categories_dates_gaps_and_infinities(model):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 60)
    X = pd.DataFrame(
        {
            "plan": np.array(["Basic", "Plus"])[y],
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(900 * y + rng.integers(0, 90, 120), "D"),
            "spend": rng.normal(100 * y, 3),
        }
    )
    X.loc[0, "spend"], X.loc[1, "joined"], X.loc[2, "plan"], X.loc[119, "spend"] = np.nan, None, None, np.inf
    model = clone(model).fit(X)
    assert adjusted_rand_score(y[3:], model.labels_[3:]) == 1
    assert np.array_equal(model.predict(X[X.columns[::-1]])[3:], model.labels_[3:])
    assert len(model.predict(X.assign(plan=X["plan"].mask(X.index < 4, "Gold")))) == 120


@pytest.mark.parametrize("method", ["best", "imm", "exgreedy"])
@pytest.mark.parametrize("seed", range(4))
def test_a_tree_over_untidy_columns_routes_rows_as_it_was_fitted(method, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "kind": rng.choice(["a", "b", "c", None], 90),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.choice([0, 1, 50, 90, np.nan], 90), "D"),
            "amount": rng.choice([-np.inf, 0, 1, 2.5, 1e6, np.inf, np.nan], 90),
        }
    )
    tree = cw.ThresholdTree(7, 60, method, effort=0.1).fit(X)
    assert np.array_equal(tree.predict(X), tree.labels_)
    assert tree.cost_ratio_ <= 1 + 1e-9 and (method == "best" or np.array_equal(tree.labels_, tree.reference_labels_))


@pytest.mark.parametrize("model", [*FREE, cw.ThresholdTree(1), cw.ThresholdTree()], ids=repr)
@pytest.mark.parametrize("X", [np.ones((30, 3)), np.array([[1.0, 2]])], ids=["identical", "one row"])
def test_rows_that_do_not_differ_are_one_cluster(model, X):
    model = clone(model).fit(X)
    assert not model.labels_.any() and not model.predict(X + 1).any() and str(model.explain())


@pytest.mark.parametrize("model", FREE, ids=repr)
@pytest.mark.parametrize("shape", [(2, 2), (3, 1), (5, 40)])
def test_a_handful_of_rows_all_get_an_answer(model, shape):
    labels = clone(model).fit_predict(np.random.default_rng(0).normal(size=shape))
    assert len(labels) == shape[0] and labels.min() == 0


@pytest.mark.parametrize("model", TREES, ids=repr)
def test_a_tree_needs_as_many_different_rows_as_clusters(model):
    X = np.tile([[0.1, 1], [0.7, 2], [0.3, 5]], (7, 1))
    tree = clone(model).set_params(n_clusters=3).fit(X)
    assert len(set(tree.labels_)) == 3 and tree.cost_ratio_ == 1
    for few in (X, X[:3], np.ones((9, 2))):
        with pytest.raises(cw.InputError, match=r"Cannot make 4 clusters from \d distinct row"):
            tree.set_params(n_clusters=4).fit(few)


@pytest.mark.parametrize("model", [TREES[0], cw.CLASSIX()], ids=repr)
def test_values_too_vast_to_square_are_refused_unless_scaled(model):
    X = np.array([[1e200], [1.1e200], [9e200], [9.1e200]])
    with pytest.raises(cw.InputError, match="scaling='minmax'"):
        clone(model).fit(X)
    for scaling in ("minmax", "standard", "tamed"):
        assert adjusted_rand_score([0, 0, 1, 1], clone(model).set_params(scaling=scaling).fit_predict(X)) == 1


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (cw.ExACT(max_depth=0), "max_depth"),
        (cw.ExACT(error_threshold=-1), "error_threshold"),
        (cw.CREAM(max_components=1), "max_components"),
        (cw.CREAM(output="labels"), "Did you mean 'label'"),
        (cw.CREAM(output="linear"), "requires y"),
        (cw.CREAM(scaling="standardised"), "Did you mean 'standard'"),
        (cw.OrCHiD(cw.CLASSIX()), "tunes ExACT"),
        (cw.OrCHiD(max_rules=0), "max_rules"),
        (cw.ThresholdTree(0), "n_clusters"),
        (cw.ThresholdTree(2.5), "n_clusters"),
        (cw.ThresholdTree(10**6), "n_clusters"),
        (cw.ThresholdTree(3, 2), "max_leaves"),
        (cw.ThresholdTree(2, method="shallow"), "Did you mean 'exshallow'"),
        (cw.ThresholdTree(2, effort=np.inf), "effort"),
        (cw.ThresholdTree(3, centres=[[0, 0], [1, 1]]), "Got 2 centres"),
        (cw.ThresholdTree(centres=[[0], [1]]), "columns"),
        (cw.CLASSIX(0), "radius"),
        (cw.CLASSIX(np.nan), "radius"),
        (cw.CLASSIX(min_size=0), "min_size"),
        (cw.CLASSIX(merging="dense"), "Did you mean 'density'"),
        (cw.CLASSIX(target_clusters=3), "radius"),
    ],
    ids=repr,
)
def test_impossible_parameters_are_named(model, words):
    with pytest.raises(cw.InputError, match=words):
        model.fit(np.random.default_rng(0).normal(size=(20, 2)))


def test_the_remedy_for_doubtful_thousands_is_one_that_an_estimator_can_follow():
    incomes = np.random.default_rng(0).integers(10_000, 90_000, 200)
    X, y = {"income": [f"${income:,}" for income in incomes]}, incomes > 50_000
    with pytest.raises(cw.InputError, match=r"read_table\(table, ...\), with decimal='.'"):
        cw.Scorecard().fit(X, y)
    table = cw.read_table(X, decimal=".")
    assert table["income"].to_list() == incomes.tolist()
    assert cw.Scorecard().fit(table, y).score(table, y) > 0.95

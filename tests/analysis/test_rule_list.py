"""The rule list and the descriptions, against brute force and CART."""

from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine, make_blobs
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import estimator_checks_generator

import clusterwhy as cw


def small_table(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(5, size=(1200, 3)).astype(float)
    return X, np.argmax(X @ rng.normal(size=(3, 3)) - 2 * rng.normal(size=3) + rng.normal(size=(1200, 3)), axis=1)


def bounds(X):
    return [side for column in X.T for cut in range(4) for side in (column <= cut, column > cut)]


@pytest.mark.parametrize("seed", range(5))
def test_a_list_of_two_comparisons_is_as_good_as_any(seed):
    X, y = small_table(seed)

    def n_right(*parts):
        return sum(np.bincount(y[part], minlength=1).max() for part in parts)

    pairs = product(bounds(X), repeat=2)
    best = max(max(n_right(a & b, ~(a & b)), n_right(a, ~a & b, ~a & ~b)) for a, b in pairs)
    found = cw.RuleList(2).fit(X, y)
    assert found.rules_.n_comparisons <= 2
    assert np.sum(found.predict(X) == y) >= best - 2  # Rounding may cost a row or two.


@pytest.mark.parametrize("seed", range(5))
def test_a_description_of_two_columns_is_as_good_as_any(seed):
    X, y = small_table(seed)
    ranges = [[(column >= low) & (column <= high) for low in range(5) for high in range(low, 5)] for column in X.T]
    boxes = np.array([a & b for first, second in combinations(ranges, 2) for a, b in product(first, second)])
    for label, rule in cw.describe(X, y, max_columns=2).items():
        best = np.max(2 * (boxes & (y == label)).sum(axis=1) / (boxes.sum(axis=1) + np.sum(y == label)))
        assert len(rule.columns) <= 2
        assert rule.f1 == pytest.approx(f1_score(y == label, rule.covers(X)))
        assert rule.f1 >= best - 0.01 - 1 / rule.n_outcome


def test_a_planted_list_is_recovered_with_its_round_numbers():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"a": rng.uniform(0, 100, 4000), "b": rng.random(4000), "c": rng.choice(list("pqrs"), 4000)})
    y = np.select([table["a"] > 70, (table["b"] <= 0.25) & (table["c"] == "q")], ["first", "second"], "third")
    rules = cw.RuleList().fit(table, y).rules_
    assert {str(part) for rule in rules for part in rule.conditions} == {"a > 70", "b <= 0.25", "c is q"}
    assert rules.score(table, y) == 1


@pytest.mark.parametrize("budget", [0, 1, 3, 12])
def test_a_list_keeps_its_budget_and_beats_a_tree_of_that_size(budget):
    X, y = make_blobs(3000, n_features=6, centers=6, cluster_std=4, random_state=budget)
    found = cw.RuleList(budget).fit(X, y)
    assert found.rules_.n_comparisons <= budget
    assert sum(rule.n_right for rule in found.rules_) == np.sum(found.predict(X) == y)
    tree = DecisionTreeClassifier(max_leaf_nodes=budget + 1).fit(X, y).score(X, y) if budget else 1 / 6
    assert found.score(X, y) >= tree - 0.002


def test_a_small_table_gets_rules_that_hold_on_new_rows():
    X, y = load_wine(return_X_y=True)
    assert cw.RuleList(6).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.88


@pytest.mark.parametrize("sizes", [(500, 480, 20), (30_000, 20_000, 12)])
def test_a_small_cluster_gets_its_rule(sizes):
    X, y = make_blobs(list(sizes), centers=[(0, 0, 0), (2, 2, 0), (0, 0, 9)], random_state=0)
    assert (cw.RuleList().fit(X, y).predict(X)[y == 2] == 2).all()


def test_two_columns_among_many_are_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 300))
    assert set(cw.RuleList().fit(X, (X[:, 17] > 0) + (X[:, 290] > 1) * 2).rules_.columns) == {"x17", "x290"}


def test_threads_change_nothing(monkeypatch):
    X, y = make_blobs(2000, n_features=5, centers=5, cluster_std=4, random_state=1)
    found = []
    for threads in "13":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        found.append((cw.RuleList(8).fit(X, y).rules_, cw.describe(X, y), cw.explain(X).summary))
    assert found[0] == found[1]


def test_noise_is_an_outcome_of_the_list_and_has_no_description():
    X, y = make_blobs(300, centers=3, cluster_std=0.3, random_state=0)
    assert set(cw.describe(X, y - 1)) == {0, 1}
    assert "noise" in str(cw.RuleList().fit(X, y - 1).rules_)


@pytest.mark.parametrize("budget", [-1, 2.5, 10**6])
def test_an_impossible_budget_is_refused(budget):
    with pytest.raises(cw.InputError, match="max_comparisons"):
        cw.RuleList(budget).fit([[0], [1]], [0, 1])


CHECKS = [pair for pair in estimator_checks_generator(cw.RuleList()) if "array_api" not in str(pair[1])]


@pytest.mark.parametrize(("estimator", "check"), CHECKS, ids=[check.func.__name__ for _, check in CHECKS])
def test_estimator_checks(estimator, check):
    check(estimator)

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_blobs
from sklearn.preprocessing import scale

import clusterwhy as cw
from clusterwhy.methods.threshold_tree import estimator as threshold_tree

PUBLISHED = ("imm", "exgreedy", "exshallow")


def cost(X, labels):
    return sum(X[labels == label].var(axis=0).sum() * np.sum(labels == label) for label in set(labels))


def blobs(seed, n_rows=400):
    return make_blobs(n_rows, n_features=4, centers=6, cluster_std=4, random_state=seed)[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("max_leaves", [None, 9])
def test_best_is_no_costlier_than_any_published_tree(seed, max_leaves):
    X = blobs(seed)
    best, *others = (cw.ThresholdTree(6, max_leaves, name, effort=0.1).fit(X) for name in ("best", *PUBLISHED))
    assert len(best.rules_) <= (max_leaves or 6) and set(best.labels_) == set(range(6))
    assert cost(X, best.predict(X)) < min(cost(X, other.predict(X)) for other in others)


@pytest.mark.parametrize("seed", range(4))
def test_best_finds_the_cheapest_of_all_trees_of_three_leaves(seed):
    X = np.random.default_rng(seed).normal(size=(20, 2))

    def splits(rows):
        for axis in (0, 1):
            order = rows[np.argsort(X[rows, axis])]
            yield from ((order[:at], order[at:]) for at in range(1, len(rows)))

    trees = (
        (one, *rest) for pair in splits(np.arange(20)) for one, other in (pair, pair[::-1]) for rest in splits(other)
    )
    least = min(sum(X[rows].var(axis=0).sum() * len(rows) for rows in tree) for tree in trees)
    assert cw.ThresholdTree(3).fit(X).cost_ == pytest.approx(least)


def test_the_cost_is_reported_against_k_means():
    X = blobs(0)
    tree, reference = cw.ThresholdTree(6, method="imm").fit(X), KMeans(6, n_init=10, random_state=0).fit(X)
    assert tree.cost_ratio_ == pytest.approx(cost(X, tree.labels_) / reference.inertia_)
    assert cost(X, tree.reference_labels_) == pytest.approx(cost(X, reference.labels_))
    assert np.all(np.diff(np.bincount(tree.labels_)) <= 0)


@pytest.mark.data
def test_the_published_trees_cost_what_their_authors_code_gives(shared):
    recorded = json.loads((shared / "peers.json").read_text())["threshold_tree"]["pendigits"]
    X = scale(pd.read_parquet(shared / "cases" / "pendigits.parquet").drop(columns=["cluster", "held_out"]))
    for name in PUBLISHED:
        ratio = cw.ThresholdTree(recorded["k"], method=name).fit(X).cost_ratio_
        assert ratio == pytest.approx(recorded[name], abs=2e-4)


@pytest.mark.parametrize("method", PUBLISHED)
def test_each_given_centre_reaches_its_own_leaf(method):
    X = load_wine(as_frame=True).data
    centres = pd.concat([X.iloc[[0, 70, 150]] + 0.001, X.iloc[[5]] * 50])
    tree = cw.ThresholdTree(method=method, centres=centres, scaling="standard").fit(X)
    assert tree.predict(centres).tolist() == [0, 1, 2, 3] and len(tree.rules_) == 4


def test_best_names_its_clusters_after_the_given_centres():
    X, y, centres = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], return_centers=True, random_state=0)
    assert np.array_equal(cw.ThresholdTree(centres=centres, effort=0.2).fit(X).labels_, y)


def test_identical_centres_are_merged():
    tree = cw.ThresholdTree(method="imm", centres=[[0], [0], [10]]).fit([[0.5], [1], [9], [9.5]])
    assert tree.labels_.tolist() == [0, 0, 2, 2]


def test_exkmc_can_start_from_one_leaf():
    tree = cw.ThresholdTree(6, 400, "exkmc", start="leaf").fit(blobs(0))
    assert np.array_equal(tree.labels_, tree.reference_labels_)


@pytest.mark.parametrize("scaling", ["standard", "minmax", "tamed"])
def test_thresholds_are_short_and_in_original_units(scaling):
    rng = np.random.default_rng(0)
    income, age = np.repeat([20_000, 80_000, 80_000], 50), np.repeat([30, 30, 70], 50)
    X = pd.DataFrame({"income": rng.normal(income, 3000), "age": rng.normal(age, 2)})
    rules = cw.ThresholdTree(3, scaling=scaling).fit(X).rules_
    bounds = {bound for rule in rules for test in rule.conditions for _, bound in test.comparisons}
    assert bounds == {50, 50_000}


def test_a_row_is_explained_by_its_whole_path():
    X = blobs(1)
    tree = cw.ThresholdTree(6, method="exgreedy").fit(X)
    for row in (0, 1, 2):
        path = tree.explain(X[row])
        assert path.outcome == tree.labels_[row] and f"gets cluster {path.outcome}" in str(path)
        assert np.array_equal(cw.Rule(path.conditions, 0).covers(X), tree.labels_ == path.outcome)
    assert (sum(rule.covers(X) for rule in tree.disjoint_rules_) == 1).all()


def test_a_table_longer_than_the_sample_is_fitted_as_well(monkeypatch):
    X = blobs(2, 9000)
    whole = cw.ThresholdTree(4, effort=0.03).fit(X)
    monkeypatch.setattr(threshold_tree, "_SAMPLE", 1500)
    assert cw.ThresholdTree(4, effort=0.03).fit(X).cost_ == pytest.approx(whole.cost_, rel=0.01)


def test_the_number_of_clusters_can_be_left_open():
    X, y = make_blobs(200, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    assert cw.ThresholdTree().fit(X).score(X, y) == 1


def test_the_result_does_not_depend_on_the_threads(monkeypatch):
    found = set()
    monkeypatch.setattr("clusterwhy.methods.threshold_tree.published._THREADED_ROWS", 100)
    for threads in ("1", "4"):
        monkeypatch.setattr("clusterwhy.support.threads.n_threads", lambda threads=threads: int(threads))
        found.add(str(cw.ThresholdTree(6, effort=0.05).fit(blobs(3, 3500)).rules_))
    assert len(found) == 1


def test_with_very_many_clusters_best_is_no_costlier_than_exshallow():
    X = np.random.default_rng(0).normal(size=(800, 3))
    best, published = (cw.ThresholdTree(160, method=method).fit(X) for method in ("best", "exshallow"))
    assert len(best.rules_) == 160
    assert best.cost_ < published.cost_

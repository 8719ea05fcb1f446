"""The default method, on tables whose groups are known."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from clusterwhy import InputError, explain
from clusterwhy.data.loading import load_table
from clusterwhy.methods.registry import cluster


def clustered(data, n_clusters=None, method=None, seed=0):
    return cluster(method, load_table(data).table, n_clusters, seed)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def with_groups():
    rng = np.random.default_rng(0)
    twelve, two, rare = rng.integers(12, size=600), rng.integers(2, size=500), rng.random(800) < 0.05
    yield "wine", *load_wine(return_X_y=True)
    yield "twelve", 8 * np.eye(12)[twelve] + noise(600, 12), twelve
    yield "twenty-five", *make_blobs(750, n_features=6, centers=25, cluster_std=0.6, random_state=0)
    yield "rare", np.outer(rare, [9, -9]) + noise(800, 2), rare
    yield "moons", *make_moons(500, noise=0.06, random_state=0)
    yield "rings", *make_circles(600, noise=0.04, factor=0.5, random_state=0)
    yield "among noise", np.outer(two, [8] + [0] * 30) + noise(500, 31), two
    answers = np.where(rng.random((500, 10)) < 0.85, two[:, None], rng.integers(3, size=(500, 10)))
    yield "categories", pl.DataFrame(np.array(["yes", "no", "maybe"])[answers]), two
    band, grade = rng.integers(2, size=600), rng.integers(3, size=600)
    X, three = make_blobs(600, centers=6 * np.eye(3), random_state=0)
    crossed = pl.DataFrame(X + 0.8 * np.c_[band, grade == 1, grade == 2])
    yield "crossed", crossed.with_columns(band=np.array(["a", "b"])[band], grade=np.array(list("xyz"))[grade]), three
    yield "grid", *make_blobs(480, centers=[(6 * x, 6 * y) for x in range(4) for y in range(3)], random_state=0)
    X, truth = make_blobs(600, n_features=6, centers=4, random_state=2)
    yield "missing", np.where(rng.random(X.shape) < 0.15, np.nan, X), truth


def without_groups():
    rng = np.random.default_rng(0)
    yield "uniform", rng.random((600, 2))
    yield "exponential", rng.exponential(size=(600, 3))
    yield "lognormal", rng.lognormal(size=(600, 2))
    yield "correlated", noise(600, 6) + rng.normal(size=(600, 1))
    yield "ratings", np.round(noise(600, 3) + rng.normal(size=(600, 1)))
    yield "with a flag", np.c_[noise(600, 3), rng.integers(2, size=600)]


@pytest.mark.parametrize(("data", "truth"), [pytest.param(*case, id=name) for name, *case in with_groups()])
def test_natural_groups_are_found_and_not_called_weak(data, truth):
    found = clustered(data)
    assert found.structure.k == len(set(truth))
    assert adjusted_rand_score(truth, found.labels.codes) > 0.85
    assert not found.structure.is_weak


@pytest.mark.parametrize("data", [pytest.param(data, id=name) for name, data in without_groups()])
def test_one_crowd_is_called_weak_and_cut_into_usable_segments(data):
    found = clustered(data)
    assert any("not natural groups" in str(note) for note in found.notes)
    assert 3 <= found.structure.k <= 8
    assert found.labels.counts.min() >= 0.04 * len(data)


@pytest.mark.parametrize("method", ["auto", "kmeans"])
@pytest.mark.parametrize("drop_first", [False, True])
def test_dummies_count_as_their_category(method, drop_first):
    X, truth = make_blobs(300, centers=3, cluster_std=2, random_state=3)
    shops = np.where(np.random.default_rng(0).random(300) < 0.7, truth, 3)
    table = pl.DataFrame(X).with_columns(shop=np.array(list("ABCD"))[shops])
    dummies = table.to_dummies("shop", drop_first=drop_first)
    assert adjusted_rand_score(*(clustered(t, method=method).labels.codes for t in (table, dummies))) == 1


def test_near_copies_do_not_multiply_a_columns_weight():
    X = np.random.default_rng(1).random((500, 2))
    labels = clustered(np.c_[X, X[:, :1] + 0.005 * noise(500, 9)], 4).labels.codes
    assert adjusted_rand_score((X > 0.5) @ [1, 2], labels) > 0.7


def test_the_order_of_rows_and_the_seed_play_no_part():
    X, order = noise(2500, 3), np.random.default_rng(1).permutation(2500)
    assert (clustered(X, 4).labels.codes[order] == clustered(X[order], 4, seed=7).labels.codes).all()


@pytest.mark.parametrize("method", ["auto", "kmeans", "mixture", "density"])
def test_further_rows_are_numbered_as_the_labels_are(method):
    X, truth = make_blobs([1500, 700, 300], n_features=3, random_state=1)
    table = load_table(X).table
    found = cluster(method, table, 3)
    assert (found.labels.codes == truth).all()
    assert (found.assign(table.take(slice(5, 50))) == truth[5:50]).all()
    assert len(found.assign(table.take(slice(0)))) == 0


def test_a_range_gives_a_candidate_for_each_count_with_the_chosen_one_first():
    found = clustered(make_blobs(400, n_features=5, centers=4, random_state=0)[0], range(3, 7))
    best = found.candidates[0]
    assert sorted(candidate.k for candidate in found.candidates) == [3, 4, 5, 6]
    assert best.k == 4
    assert (best.labels == found.labels.codes[best.rows]).all()


def test_only_the_clusters_that_cut_a_crowd_are_unstable():
    X = noise(700, 5)
    X[:100] += 12
    found = clustered(X, 4)
    stabilities = list(found.structure.stabilities)
    assert stabilities.pop(found.labels.codes[0]) == 1
    assert max(stabilities) < 0.8


@pytest.mark.parametrize("method", ["auto", "mixture", "density"])
@pytest.mark.parametrize("seed", range(12))
def test_tiny_and_repetitive_tables_get_clusters(method, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(rng.choice([2, 3, 50]), size=(rng.choice([4, 7, 12, 60]), rng.integers(1, 4))).astype(float)
    X[0], X[1] = 0, 1
    X[2:][rng.random(X[2:].shape) < 0.1] = np.nan
    found = clustered(X, method=method)
    assert len(found.structure.stabilities) == found.structure.k == len(found.labels.classes) >= 2


def test_more_clusters_than_distinct_rows_are_refused():
    with pytest.raises(InputError, match="from 3 distinct rows"):
        clustered(np.array([[0.0], [1], [5]] * 4), 4)


@pytest.mark.data
@pytest.mark.parametrize(("name", "count"), [("likert.csv", 3), ("qualtrics.csv", 2)])
def test_a_small_survey_gets_only_clusters_that_hold(shared, name, count):
    structure = explain(shared / "faults/files" / name).summary.structure
    assert structure.k == count and min(structure.stabilities) > 0.85

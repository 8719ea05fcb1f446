"""Clustering with no settings."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score

from clusterwhy import InputError
from clusterwhy.data.loading import load_table
from clusterwhy.methods.automatic.elbow import find_elbow
from clusterwhy.methods.registry import cluster

RNG = np.random.default_rng(0)


def clustered(data, n_clusters=None):
    return cluster("kmeans", load_table(data).table, n_clusters)


def test_the_elbow_is_furthest_below_the_chord():
    assert find_elbow(np.array([100, 70, 45, 20, 18, 16, 15, 14, 13])) == 4


def test_wine_has_three_clusters_numbered_by_size():
    wine = load_wine()
    found = clustered(wine.data)
    assert (found.structure.k, found.structure.elbow, found.structure.is_weak) == (3, 3, False)
    assert adjusted_rand_score(wine.target, found.labels.codes) > 0.85
    assert (np.diff(np.bincount(found.labels.codes)) <= 0).all()


@pytest.mark.parametrize("k", [2, 5, 12])
def test_clear_blobs_are_counted_right_also_past_nine(k):
    X, y = make_blobs(1200, n_features=10, centers=k, random_state=k)
    assert adjusted_rand_score(y, clustered(X).labels.codes) == 1


@pytest.mark.parametrize("shape", [(400, 1), (300, 2), (3000, 2), (500, 8)])
def test_uniform_noise_is_called_weak(shape):
    assert any("structure is weak" in str(note) for note in clustered(RNG.random(shape)).notes)


def test_no_long_tailed_or_many_valued_column_decides():
    X, y = make_blobs(1500, n_features=4, centers=3, random_state=1)
    table = pl.DataFrame(X).with_columns(
        wealth=RNG.lognormal(10, 3, 1500), shop=RNG.choice([f"shop {at}" for at in range(200)], 1500)
    )
    assert adjusted_rand_score(y, clustered(table, 3).labels.codes) > 0.95


def test_rows_beyond_the_sample_get_their_cluster():
    X, y = make_blobs(45_000, n_features=3, centers=3, cluster_std=0.3, random_state=1)
    assert adjusted_rand_score(y, clustered(X, 3).labels.codes) == 1


@pytest.mark.parametrize(("k", "cause"), [(1, "at least 2"), (4, "from 3 distinct rows"), (5000, "between 2 and")])
def test_an_impossible_count_is_refused(k, cause):
    with pytest.raises(InputError, match=cause):
        clustered(np.array([[0.0], [1], [5]] * 4), k)

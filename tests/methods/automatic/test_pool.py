"""The families and the figures that judge them, against scikit-learn and brute force."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.cluster import HDBSCAN, SpectralClustering
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import BernoulliNB

from clusterwhy.methods.automatic.criterion import Judge
from clusterwhy.methods.automatic.points import Points
from clusterwhy.methods.automatic.pool import Pool
from clusterwhy.methods.automatic.stability import adjusted_rand, best_jaccard
from clusterwhy.methods.automatic.valleys import Valleys


def points_of(X, *, flags=False):
    sizes = np.full(X.shape[1], float(flags))
    return Points.of(X.astype(float), heights=sizes, steps=sizes)


@pytest.mark.parametrize(("family", "covariance"), [("tied", "tied"), ("full", "full"), ("independent", "diag")])
def test_a_mixture_agrees_with_scikit_learn_where_kmeans_does_not(family, covariance):
    X, _ = make_blobs(1500, centers=[[0, 0], [4, 3], [8, 0]], cluster_std=[(2, 0.7)] * 3, random_state=0)
    pool = Pool(points_of(X))
    peer = GaussianMixture(3, covariance_type=covariance, tol=1e-6, n_init=3, random_state=0).fit_predict(X)
    assert adjusted_rand_score(peer, pool.fit(family, 3).labels) > 0.96
    assert adjusted_rand_score(peer, pool.fit("k-means", 3).labels) < 0.9


def test_latent_classes_do_as_well_as_a_classifier_that_knows_the_truth():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=1000)
    X = rng.random((1000, 14)) < rng.beta(0.6, 0.6, (3, 14))[truth]
    found = Pool(points_of(X, flags=True)).fit("independent", 3).labels
    assert adjusted_rand_score(BernoulliNB().fit(X, truth).predict(X), found) > 0.95


@pytest.mark.parametrize(
    ("family", "peer"),
    [
        ("spectral", SpectralClustering(2, affinity="nearest_neighbors", random_state=0)),
        ("density", HDBSCAN(min_cluster_size=30, min_samples=5, copy=True)),
    ],
)
@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_the_graph_families_agree_with_scikit_learn(family, peer):
    X, _ = make_moons(600, noise=0.06, random_state=0)
    assert adjusted_rand_score(peer.fit_predict(X), Pool(points_of(X)).fit(family, 2).labels) > 0.98


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_are_the_textbook_ones(seed):
    rng = np.random.default_rng(seed)
    X, first, second = rng.normal(size=(80, 3)), rng.integers(4, size=80), rng.integers(3, size=80)
    assert adjusted_rand(first, second) == pytest.approx(adjusted_rand_score(first, second))
    assert Judge(points_of(X)).silhouette(first) == pytest.approx(silhouette_score(X, first), abs=1e-5)
    ours, theirs = ([set(np.flatnonzero(labels == c)) for c in set(labels)] for labels in (first, second))
    assert best_jaccard(first, second, 4) == pytest.approx([max(len(a & b) / len(a | b) for b in theirs) for a in ours])


def test_a_few_outliers_do_not_hide_the_valley_between_two_groups():
    X, labels = make_blobs([300, 300, 3], centers=[[0] * 5, [6] * 5, [9, -9, 0, 0, 0]], random_state=0)
    assert Valleys(points_of(X)).mean_depth(labels) > 0.9


def test_a_narrow_slice_of_one_crowd_makes_no_valley():
    X = np.random.default_rng(0).normal(size=(1500, 5))
    assert Valleys(points_of(X)).mean_depth(np.digitize(X[:, 0], [-0.25, 0.25])) < 0.2


def test_rows_are_spread_alike_in_any_order_of_rows_and_columns():
    X = np.random.default_rng(0).integers(1000, size=(50, 4))
    spread, mirrored = points_of(X, flags=True).spread(), points_of(X[::-1, ::-1], flags=True).spread()
    assert pdist(spread) == pytest.approx(pdist(mirrored[::-1]))
    assert 0 < np.abs(pdist(spread) - pdist(X)).max() < 2


def test_a_valley_deepens_as_two_gaussians_move_apart():
    noise = np.random.default_rng(0).normal(size=(2000, 5))
    depths = []
    for gap in (0, 2, 4, 10):
        X = noise + np.outer(np.arange(2000) % 2 - 0.5, [gap, 0, 0, 0, 0])
        depths.append(Valleys(points_of(X)).mean_depth((X[:, 0] > 0).astype(np.intp)))
    assert depths[0] == depths[1] == 0  # Two equal Gaussians have one peak up to two deviations apart.
    assert 0.4 < depths[2] < 0.7 < 0.95 < depths[3]

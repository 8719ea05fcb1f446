"""Choosing the k of k-means: by the elbow of its costs, checked by silhouette and stability."""

import warnings
from functools import cache

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances, silhouette_score

from ...analysis.structure import STABLE, UNSTABLE
from ...support.arrays import Floats, Indices
from .stability import stability_of

ELBOW_COUNTS, _MOST = 9, 30  # The k that the elbow is drawn over, and the most that a peak of silhouette may ask for.
SILHOUETTE_ROWS = 1000  # Its cost is quadratic.
RESTARTS = 3  # Of each trial fit. One start alone often misses a cluster.
_HALVES = 4  # Enough to tell stable clusters from unstable ones.
_CLEARLY = 0.04  # A difference of silhouettes beyond what sampling gives.
# Further k are tried, a few at a time, until they are so many times the best one's, which is then plainly a peak.
_STRIDE, _PAST_PEAK = 3, 1.6
_WORTH_SEEKING = 0.3  # A lower silhouette shows no groups to look further for.


def fit_kmeans(points: Floats, k: int, seed: int, n_init: int) -> KMeans:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Few rows may be distinct.
        return KMeans(min(k, len(points)), n_init=n_init, random_state=seed).fit(points)


def find_elbow(inertias: Floats) -> int:
    """The k furthest below the chord between the curve's ends, but at least 2."""
    chord = np.linspace(inertias[0], inertias[-1], len(inertias))
    return 2 + int(np.argmax((chord - inertias)[1:]))


def choose_k(points: Floats, most: int, rng: np.random.Generator) -> tuple[int, int, tuple[float, ...]]:
    """A k up to ``most``, the elbow, and the costs that were seen. The ``points`` are in random order.

    The elbow stands unless its clusters are unstable, or a larger k has a clearly higher peak of silhouette.
    """
    seed = int(rng.integers(2**31))
    distances = pairwise_distances(points[:SILHOUETTE_ROWS])

    @cache
    def model(k: int) -> KMeans:
        return fit_kmeans(points, k, seed, RESTARTS if k > 1 else 1)

    @cache
    def silhouette(k: int) -> float:
        return silhouette_of(distances, model(k).labels_)

    @cache
    def stability(k: int) -> float:
        return stability_of(model(k).labels_, refit_halves(points, k, seed, rng), k)[0]

    last = min(ELBOW_COUNTS, most)
    elbow = chosen = find_elbow(np.array([model(k).inertia_ for k in range(1, last + 1)]))
    while last < min(_MOST, most, _PAST_PEAK * (peak := max(range(elbow, last + 1), key=silhouette))):
        if silhouette(peak) < max(_WORTH_SEEKING, silhouette(elbow) - _CLEARLY):
            break
        last = min(last + _STRIDE, _MOST, most)
    # A silhouette that never stops rising only shows that the rows take few distinct values.
    if peak < last and silhouette(peak) > silhouette(elbow) + _CLEARLY and stability(peak) >= STABLE:
        chosen = peak
    elif stability(elbow) < UNSTABLE:
        near = [k for k in (elbow - 1, elbow + 1) if 2 <= k <= last and stability(k) >= STABLE]
        chosen = max(near, key=silhouette, default=elbow)
    return chosen, elbow, tuple(model(k).inertia_ / model(1).inertia_ for k in range(1, last + 1))


def refit_halves(points: Floats, k: int, seed: int, rng: np.random.Generator) -> list[Indices]:
    """The clusters that all the points get from k-means on random halves of them."""
    halves = (points[rng.permutation(len(points))[: max(k, len(points) // 2)]] for _ in range(_HALVES))
    return [fit_kmeans(half, k, seed, RESTARTS).predict(points) for half in halves]


def silhouette_of(distances: Floats, labels: Indices) -> float:
    labels = labels[: len(distances)]
    if not 2 <= len(np.unique(labels)) < len(labels):
        return 0.0
    return float(silhouette_score(distances, labels, metric="precomputed"))


def silhouette_by_chance(components: Floats, k: int) -> float:
    """The silhouette of k-means on a cloud without groups that is as wide along each principal component."""
    rng, shape = np.random.default_rng(0), components[:SILHOUETTE_ROWS].shape
    cloud = rng.uniform(-np.sqrt(3), np.sqrt(3), shape) * components.std(axis=0)
    return silhouette_of(pairwise_distances(cloud), fit_kmeans(cloud, k, 0, 1).labels_)

"""How far a clustering comes back when it is found again on other rows."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import adjusted_rand_score

from ...support.arrays import Floats, Indices, cross_counts


def best_jaccard(labels: Indices, other: Indices, k: int) -> Floats:
    """For each of the ``k`` clusters of ``labels``, the largest Jaccard index with a cluster of ``other``."""
    shared = cross_counts(labels, other, k, int(other.max()) + 1)
    union = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return (shared / np.maximum(union, 1)).max(axis=1)


def stability_of(labels: Indices, refits: Sequence[Indices], k: int) -> tuple[float, tuple[float, ...]]:
    """The mean adjusted Rand index with the ``refits``, and each cluster's mean Jaccard index (Hennig, 2007)."""
    overall = np.mean([adjusted_rand_score(labels, refit) for refit in refits])
    each = np.mean([best_jaccard(labels, refit, k) for refit in refits], axis=0)
    return float(overall), tuple(each.tolist())

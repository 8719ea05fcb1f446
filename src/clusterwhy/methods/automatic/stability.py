"""How far a clustering comes back when it is found again on other rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices, cross_counts


def adjusted_rand(labels: Indices, other: Indices) -> float:
    """As scikit-learn's, whose checks of its input would take most of a search's time."""
    shared = cross_counts(labels, other, int(labels.max()) + 1, int(other.max()) + 1).astype(np.float64)
    both, first, second = ((c * (c - 1)).sum() for c in (shared, shared.sum(axis=1), shared.sum(axis=0)))
    chance = first * second / max(len(labels) * (len(labels) - 1), 1)
    most = (first + second) / 2
    return float((both - chance) / (most - chance)) if most > chance else 1.0


def best_jaccard(labels: Indices, other: Indices, k: int) -> Floats:
    """For each of the ``k`` clusters of ``labels``, the largest Jaccard index with a cluster of ``other``."""
    shared = cross_counts(labels, other, k, int(other.max()) + 1)
    union = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return (shared / np.maximum(union, 1)).max(axis=1)


class Stability(NamedTuple):
    """The mean adjusted Rand index, each cluster's mean Jaccard index (Hennig, 2007), and ``Clustering.overlaps``."""

    overall: float
    each: tuple[float, ...]
    overlaps: Floats


def stability_of(labels: Indices, refits: Sequence[Indices], k: int) -> Stability:
    overall = np.mean([adjusted_rand(labels, refit) for refit in refits])
    each = np.mean([best_jaccard(labels, refit, k) for refit in refits], axis=0)
    overlaps = np.zeros((k, k))
    for refit in refits:
        matches = cross_counts(labels, refit, k, int(refit.max()) + 1).argmax(axis=0)
        overlaps += cross_counts(labels, matches[refit], k, k)
    return Stability(float(overall), tuple(each.tolist()), overlaps)

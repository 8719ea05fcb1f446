"""Choosing the radius of CLASSIX by how little the clusters change around it."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from sklearn.metrics import adjusted_rand_score

from ..table.table import Indices

# From radii that merge everything down to those that merge nothing, each about a tenth below the last.
_RADII = [float(f"{radius:.2g}") for radius in np.geomspace(1.5, 0.01, 48)]


def steadiest_radius(labels_at: Callable[[float], Indices], n_clusters: int | None) -> float:
    """The radius whose clusters are most like those of its neighbours, leave out few rows, and are not lopsided.

    ``labels_at`` gives each row's cluster, or -1 where that is too small. If ``n_clusters`` is given, each cluster
    more or fewer counts heavily against a radius.
    """
    trials: list[Indices] = []
    for radius in _RADII:
        trials.append(labels_at(radius))
        if np.mean(trials[-1] < 0) > 0.7:
            break
    likeness = [adjusted_rand_score(*pair) for pair in pairwise(trials)]

    def merit(at: int) -> float:
        sizes = np.unique(trials[at][trials[at] >= 0], return_counts=True)[1] / len(trials[at])
        miss = abs(len(sizes) - n_clusters) if n_clusters else 0
        steadiness = sum(likeness[max(at - 2, 0) : at + 2]) / 4
        rest = sizes.sum() - sizes.max(initial=0)
        return steadiness * sizes.sum() ** 2 * rest**0.5 * 0.25**miss

    return _RADII[max(range(len(trials)), key=merit)]

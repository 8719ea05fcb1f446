"""Groups of rows that ExACT and CREAM try to draw a box round: the components of mixtures, cleaned by DBSCAN."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from ...data.target import Target
from ...support.arrays import Floats, Indices, Mask
from ..result import numbers_by_size

# A full covariance in more axes than this cannot be estimated from a sample, and each class is an axis too.
_MOST_AXES, _MOST_CLASSES = 30, 20
# Added to each variance, since a one-hot label has none within a pure component.
_REGULARISATION = 1e-4
# Without a target to pull it, a mixture's one start often ends astride two clusters.
_UNSUPERVISED_STARTS = 3
# Fewer neighbours give no steady density, and more would turn a small cluster into noise.
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 4, 10


class BoxCandidate(NamedTuple):
    """The rows that a box should hold, and those that it should not. The others may fall on either side."""

    wanted: Mask
    unwanted: Mask


def mixture_candidates(
    points: Floats, distances: Floats, target: Target | None, max_components: int, seed: int
) -> Iterator[BoxCandidate]:
    """The largest DBSCAN cluster of each component of each mixture. The component's noise may fall on either side."""
    for component in _mixture_components(points, target, max_components, seed):
        clusters = _dense_clusters(distances[np.ix_(component, component)], count_neighbours(points))
        wanted, noise = np.zeros((2, len(points)), bool)
        wanted[component] = clusters == 0
        noise[component] = clusters < 0
        yield BoxCandidate(wanted, ~wanted & ~noise)


def all_candidates(
    points: Floats, distances: Floats, target: Target | None, max_components: int, seed: int
) -> list[BoxCandidate]:
    """Every different group that the mixtures, DBSCAN or the target suggest, each followed by its opposite."""
    found = list(mixture_candidates(points, distances, target, max_components, seed))
    if target is None or target.output == "cluster":
        # Mixtures tend to slice through rings, which DBSCAN follows.
        clusters = _dense_clusters(distances, count_neighbours(points))
        groups = [clusters == cluster for cluster in range(max_components)]
    else:
        groups = list(_target_groups(target, [candidate.wanted for candidate in found], max_components))
    found = [BoxCandidate(group, ~group) for group in groups] + found
    distinct = {side.wanted.tobytes(): side for one in found for side in (one, BoxCandidate(one.unwanted, one.wanted))}
    return [side for side in distinct.values() if min(side.wanted.sum(), side.unwanted.sum()) >= 2]


def count_neighbours(points: Floats) -> int:
    """How many rows make a neighbourhood, its own row included: DBSCAN's usual two for each axis, within limits."""
    return min(max(2 * points.shape[1], _FEWEST_NEIGHBOURS), _MOST_NEIGHBOURS)


def rank_classes(codes: Indices) -> Indices:
    """Classes numbered from the largest, with the rarest of very many sharing a number."""
    return np.minimum(numbers_by_size(codes), _MOST_CLASSES)[codes]


def _dense_clusters(distances: Floats, n_neighbours: int) -> Indices:
    """DBSCAN's clusters, numbered from the largest, with -1 for noise. One cluster if there is no density to go by."""
    if len(distances) > n_neighbours:
        reach = np.sort(np.partition(distances, n_neighbours - 1, axis=1)[:, n_neighbours - 1])
        chord = np.linspace(reach[0], reach[-1], len(reach))
        knee = reach[np.argmax(chord - reach)]
        if knee > 0:
            found = DBSCAN(eps=2 * knee, min_samples=n_neighbours, metric="precomputed").fit_predict(distances)
            return numbers_by_size(found)[found]
    return np.zeros(len(distances), np.intp)


def _mixture_components(points: Floats, target: Target | None, max_components: int, seed: int) -> Iterator[Indices]:
    if points.shape[1] > _MOST_AXES:
        with np.errstate(invalid="ignore"):  # Equal rows have no variance to take shares of.
            points = PCA(min(_MOST_AXES, len(points)), random_state=seed).fit_transform(points)
    if target is not None and target.is_numeric:
        points = np.column_stack([points, target.scaled])
    elif target is not None:
        classes = rank_classes(target.values)
        points = np.column_stack([points, np.eye(classes.max() + 1)[classes]])
    n_starts = _UNSUPERVISED_STARTS if target is None else 1
    for n_components in range(2, min(max_components, len(points) // 2) + 1):
        mixture = GaussianMixture(n_components, reg_covar=_REGULARISATION, n_init=n_starts, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Any mixture may suggest a box.
            components = mixture.fit_predict(points)
        yield from (np.flatnonzero(components == component) for component in np.unique(components))


def _target_groups(target: Target, components: list[Mask], max_components: int) -> Iterator[Mask]:
    """High numbers; or the largest classes, and the whole of the classes that lie mostly in one component."""
    if target.is_numeric:
        yield target.values > target.values.mean()
        return
    classes = rank_classes(target.values)
    sizes = np.bincount(classes)
    yield from (classes == rank for rank in range(2 * max_components))
    yield from ((2 * np.bincount(classes, component) > sizes)[classes] for component in components)

"""Groups of rows that ExACT and CREAM try to draw a box round."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from ...data.target import Target
from ...support.arrays import Floats, Indices, Mask

# A full covariance in more axes than this cannot be estimated from a sample.
_MOST_AXES = 30
_MOST_CLASSES = 20


class Candidate(NamedTuple):
    """The rows that a box should hold, and those that it should not. The others may fall on either side."""

    wanted: Mask
    unwanted: Mask

    def opposite(self) -> "Candidate":
        return Candidate(self.unwanted, self.wanted)


def candidates(
    points: Floats, distances: Floats, target: Target | None, max_components: int, seed: int
) -> list[Candidate]:
    """Every different group that the mixtures, DBSCAN or the target suggest, each followed by its opposite."""
    n_neighbours = neighbour_count(points)
    found = []
    for component in _components(points, target, max_components, seed):
        clusters = dense_clusters(distances[np.ix_(component, component)], n_neighbours)
        wanted, noise = np.zeros((2, len(points)), bool)
        wanted[component], noise[component] = clusters == 0, clusters < 0
        found.append(Candidate(wanted, ~wanted & ~noise))
    if target is None or target.output == "cluster":
        # Mixtures tend to slice through rings, which DBSCAN follows.
        clusters = dense_clusters(distances, n_neighbours)
        groups = [clusters == cluster for cluster in range(max_components)]
    else:
        groups = list(_by_target(target, [candidate.wanted for candidate in found], max_components))
    found = [Candidate(group, ~group) for group in groups] + found
    distinct = {side.wanted.tobytes(): side for one in found for side in (one, one.opposite())}
    return [side for side in distinct.values() if min(side.wanted.sum(), side.unwanted.sum()) >= 2]


def neighbour_count(points: Floats) -> int:
    return min(max(2 * points.shape[1], 4), 10)


def dense_clusters(distances: Floats, n_neighbours: int) -> Indices:
    """DBSCAN's clusters, numbered from the largest, with -1 for noise. One cluster if there is no density to go by."""
    if len(distances) > n_neighbours:
        reach = np.sort(np.partition(distances, n_neighbours - 1, axis=1)[:, n_neighbours - 1])
        knee = reach[np.argmax(np.linspace(reach[0], reach[-1], len(reach)) - reach)]
        if knee > 0:
            found = DBSCAN(2 * knee, min_samples=n_neighbours, metric="precomputed").fit_predict(distances)
            return np.where(found < 0, -1, _ranks(found[found >= 0])[found])
    return np.zeros(len(distances), np.intp)


def commonest_classes(codes: Indices) -> Indices:
    """Classes numbered from the largest, with the rarest of very many sharing a number."""
    return np.minimum(_ranks(codes), _MOST_CLASSES)[codes]


def _ranks(codes: Indices) -> Indices:
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable"))


def _components(points: Floats, target: Target | None, max_components: int, seed: int) -> Iterator[Indices]:
    if points.shape[1] > _MOST_AXES:
        left, spread, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
        points = (left * spread)[:, :_MOST_AXES]
    if target is not None:
        answers = target.scaled if target.is_numeric else _indicators(commonest_classes(target.values))
        points = np.column_stack([points, answers])
    for n_components in range(2, min(max_components, len(points) // 2) + 1):
        # Without a target to pull it, one start often ends astride two clusters.
        mixture = GaussianMixture(n_components, reg_covar=1e-4, n_init=3 if target is None else 1, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Any mixture may suggest a box.
            components = mixture.fit_predict(points)
        yield from (np.flatnonzero(components == component) for component in np.unique(components))


def _indicators(codes: Indices) -> Floats:
    return np.eye(codes.max() + 1)[codes]


def _by_target(target: Target, components: list[Mask], max_components: int) -> Iterator[Mask]:
    """High numbers; or the largest classes, and the whole of the classes that lie mostly in one component."""
    if target.is_numeric:
        yield target.values > target.values.mean()
        return
    classes = commonest_classes(target.values)
    sizes = np.bincount(classes)
    yield from (classes == rank for rank in range(2 * max_components))
    yield from ((2 * np.bincount(classes, component) > sizes)[classes] for component in components)

"""From points to clusters: each family of methods at any number of clusters, with the work that they share."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
from scipy import linalg, sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors

from ...support.arrays import Floats, Indices, cross_counts
from .mixtures import Covariance, Mixture
from .points import Points

Family = Literal["k-means", "tied", "full", "independent", "spectral", "density"]

_NEIGHBOURS = 10  # The usual choice: enough to hold a cluster together, and too few to bridge a gap.
_WARD_ROWS = 500  # Ward's tree is quadratic and only a start, so beyond these it takes half of the rows.
_CELLS = 300  # Groups of close rows to which the graph is shrunk, so that a dense eigensolver is quick.
_CORE = 4  # The neighbour whose distance measures the density round a row.


class Assigner(Protocol):
    def predict(self, points: Points) -> Indices: ...


@dataclass(frozen=True)
class Prototypes:
    """Gives a point the cluster of the nearest prototype: a centre, or a row of the sample."""

    coordinates: Floats
    labels: Indices

    def predict(self, points: Points) -> Indices:
        return self.labels[pairwise_distances_argmin(points.coordinates, self.coordinates)]


@dataclass(frozen=True, eq=False)
class Partition:
    """The clusters of a pool's points, numbered without gaps. They may be fewer than the ``k`` that were asked for."""

    family: Family
    k: int
    labels: Indices
    model: Assigner

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


class Pool:
    """Clusters up to a few thousand points, which are in random order. No step is random."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self._fitted: dict[tuple[Family, int], Partition] = {}

    def fit(self, family: Family, k: int) -> Partition:
        if (family, k) not in self._fitted:
            labels, model = self._fit(family, min(k, len(self.points)))
            self._fitted[family, k] = Partition(family, k, np.unique(labels, return_inverse=True)[1], model)
        return self._fitted[family, k]

    def _fit(self, family: Family, k: int) -> tuple[Indices, Assigner]:
        if family == "k-means":
            return self._kmeans(k)
        if family == "spectral" or family == "density":
            labels = self._spectral(k) if family == "spectral" else self._dense_parts(k)
            return labels, Prototypes(self.points.coordinates, labels)
        return self._mixture(family, k)

    @cached_property
    def distances(self) -> Floats:
        return euclidean_distances(self.points.coordinates)

    @cached_property
    def neighbours(self) -> Indices:
        return nearest_neighbours(self.points.coordinates, min(_NEIGHBOURS, max(1, len(self.points) // 4)))

    @cached_property
    def _ward(self) -> Floats:
        return hierarchy.linkage(pdist(self._ward_rows), "ward")

    @property
    def _ward_rows(self) -> Floats:
        return self.points.coordinates[: max(_WARD_ROWS, len(self.points) // 2)]

    def _kmeans(self, k: int) -> tuple[Indices, Assigner]:
        """Started from Ward's clusters, which seldom miss a group as random starts do where there are many."""
        fitted = refine_centres(self.points.coordinates, centres_of(self._ward_rows, _cut(self._ward, k)))
        return fitted.labels_.astype(np.intp), Prototypes(fitted.cluster_centers_, np.arange(fitted.n_clusters))

    def _mixture(self, form: Covariance, k: int) -> tuple[Indices, Assigner]:
        model = Mixture.fit(self.points, form, self.fit("k-means", k).labels)
        labels = model.predict(self.points)
        return labels, model.among(np.unique(labels))

    @cached_property
    def _embedding(self) -> tuple[Indices, Floats]:
        """Each row's cell, and the cells' leading eigenvectors of a random walk on the neighbour graph."""
        nearest = pairwise_distances_argmin(self.points.coordinates, self._ward_rows)
        cells = np.unique(_cut(self._ward, _CELLS)[nearest], return_inverse=True)[1]
        count = int(cells.max()) + 1
        edges = cross_counts(cells.repeat(self.neighbours.shape[1]), cells[self.neighbours].ravel(), count, count)
        edges = edges + edges.T
        root = np.sqrt(edges.sum(axis=1))
        return cells, np.linalg.eigh(edges / np.outer(root, root))[1][:, ::-1] / root[:, None]

    def _spectral(self, k: int) -> Indices:
        cells, vectors = self._embedding
        leading = vectors[:, :k]
        k = leading.shape[1]
        # Pivoted QR picks a cell from each cluster, and each other cell joins one (Damle, Minden and Ying, 2019).
        pivots = linalg.qr(leading.T, mode="r", pivoting=True)[1][:k]
        left, _, right = np.linalg.svd(leading[pivots].T)
        labels = np.abs(leading @ left @ right).argmax(axis=1)[cells]
        # A cell may straddle a border, so each row then goes with most of its neighbours.
        voters = np.column_stack([labels, labels[self.neighbours]])
        rows = np.arange(len(labels)).repeat(voters.shape[1])
        return cross_counts(rows, voters.ravel(), len(labels), k).argmax(axis=1)

    @cached_property
    def _density_tree(self) -> Floats:
        """Single linkage of mutual reachability distances, as in HDBSCAN."""
        core = self.distances[np.arange(len(self.points)), self.neighbours[:, :_CORE][:, -1]]
        reach = squareform(self.distances, checks=False)
        for row, later in enumerate(np.split(reach, np.cumsum(np.arange(len(core) - 1, 1, -1)))):
            np.maximum(later, np.maximum(core[row + 1 :], core[row]), out=later)
        return hierarchy.linkage(reach, "single")

    def _dense_parts(self, k: int) -> Indices:
        """The parts left by the highest ``k - 1`` splits that are more than a few stray rows breaking away."""
        tree, n = self._density_tree, len(self.points)
        children = tree[:, :2].astype(np.intp)
        sizes = np.append(np.ones(n), tree[:, 3])
        splits = np.flatnonzero(sizes[children].min(axis=1) >= max(_CORE + 1, n // 100))[::-1][: k - 1]
        if not len(splits):
            return np.zeros(n, np.intp)
        if len(splits) < k - 1:  # Every larger k has the same parts.
            return self.fit("density", len(splits) + 1).labels
        # In the dendrogram's order a node's rows are a run. Each split claims its two runs, the highest split first.
        order, starts = self._runs
        nodes = np.full(n, -1)
        for split in splits:
            nodes[nodes == nodes[order[starts[n + split]]]] = -1
            for child in children[split]:
                nodes[order[starts[child] : starts[child] + int(sizes[child])]] = child
        is_stray = nodes < 0
        to_kept = self.distances[is_stray]
        to_kept += np.where(is_stray, np.inf, 0)
        nodes[is_stray] = nodes[to_kept.argmin(axis=1)]
        return np.unique(nodes, return_inverse=True)[1]

    @cached_property
    def _runs(self) -> tuple[Indices, Indices]:
        """The rows in the order of the density tree, and where in that order each node's rows start."""
        tree, n = self._density_tree, len(self.points)
        order = hierarchy.leaves_list(tree).astype(np.intp)
        leftmost = np.append(np.arange(n), tree[:, 0].astype(np.intp))
        while leftmost.max() >= n:
            leftmost = leftmost[leftmost]
        return order, np.argsort(order)[leftmost]


def nearest_neighbours(coordinates: Floats, count: int) -> Indices:
    """For each row, the ``count`` nearest others, the nearest first."""
    search = NearestNeighbors(n_neighbors=min(count, len(coordinates) - 1), algorithm="brute")
    return search.fit(coordinates).kneighbors(return_distance=False)


def centres_of(coordinates: Floats, labels: Indices) -> Floats:
    """The mean of each cluster ``0..k-1``."""
    members = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    return members @ coordinates / np.maximum(np.bincount(labels), 1)[:, None]


def refine_centres(coordinates: Floats, centres: Floats) -> KMeans:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Few rows may be distinct.
        return KMeans(len(centres), init=centres, n_init=1).fit(coordinates)


def _cut(tree: Floats, k: int) -> Indices:
    return hierarchy.fcluster(tree, k, "maxclust").astype(np.intp) - 1

"""Judging the partitions of one pool against each other. docs/clustering.md states the criterion."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from ...analysis.structure import PLAIN
from ...support.arrays import Indices, Values
from .points import Points
from .pool import Partition, Pool
from .stability import Stability, adjusted_rand, stability_of
from .valleys import Valleys

# Weights beside the share of neighbours that are kept together. They were set together, on real and generated
# tables with known classes. benchmarks/automatic.py generates others.
_PARTED = 0.6
_SILHOUETTE = 0.4
_AGREEMENT = 0.15
_COUNT = 0.07
_ONE_SHAPE = 0.07
_STRAIGHT_VALLEY = 0.6
_CURVED_GAP = 0.5
_USABLE = 0.3  # For a segmentation's stability, and again for how well a small tree describes it.

_MOST_NEIGHBOURS = 10
_SCORED_ROWS = 700  # They place the mean silhouette within about 0.01, and are enough to grow a small tree.
_RESAMPLES = 8  # They place a cluster's stability within about 0.05.
_LEAVES_A_SEGMENT = 2  # About the size of the default rule list.


class Judge:
    """The figures by which partitions of some points are compared. The points are in random order."""

    def __init__(self, points: Points) -> None:
        self.points, self.pool, self.valleys = points, Pool(points), Valleys(points)
        self._stabilities: dict[Partition, Stability] = {}
        self._silhouettes: dict[bytes, float] = {}

    def score(self, partition: Partition, rivals: Sequence[Partition], neighbours: Indices) -> float:
        """How much the clusters look like natural groups. The ``rivals`` are the other families' at the same k."""
        labels = partition.labels
        kept = np.mean(labels[neighbours] == labels[:, None])
        agreement = np.mean([adjusted_rand(labels, rival.labels) for rival in rivals]) if rivals else 0.0
        return float(
            kept
            + _PARTED * _parted(labels)
            + _SILHOUETTE * self.silhouette(labels)
            + _AGREEMENT * agreement
            - _COUNT * np.log(partition.count)
        )

    def shape_bonus(self, partition: Partition) -> float:
        """What the clusters' shapes say, where all columns are numbers.

        Neighbours favour a border that winds through chance gaps. Gaussians of one shape cannot, so they get a start.
        """
        is_plain = partition.family == "tied" and self.points.is_measure.all()
        return (_ONE_SHAPE if is_plain else 0.0) + self._valley_bonus(partition)

    def _valley_bonus(self, partition: Partition) -> float:
        """In few dimensions a cut through a ring parts next to no neighbours, but the density can be measured.

        A gap that no straight line shows counts extra, because the silhouette holds it against the clusters.
        """
        if not self.valleys.sees_shapes or partition.count < 2:
            return 0.0
        line, gap = self.valleys.shallowest(partition.labels)
        straight, parted = min(line / PLAIN, 1), _parted(partition.labels)
        return _STRAIGHT_VALLEY * parted * straight + _CURVED_GAP * min(2 * parted, 1) * gap * (1 - straight)

    def description_bonus(self, partition: Partition) -> float:
        """For segments: by the share of rows that a small tree on the columns gets right."""
        axes, labels = self.points.axes, partition.labels
        tree = DecisionTreeClassifier(max_leaf_nodes=_LEAVES_A_SEGMENT * partition.count, random_state=0)
        tree.fit(axes[:_SCORED_ROWS], labels[:_SCORED_ROWS])
        return _USABLE * float(np.mean(tree.predict(axes) == labels))

    def instability_cost(self, partition: Partition) -> float:
        """For segments: by how far those of resamples differ."""
        return _USABLE * (1 - self.stability(partition)[0])

    def silhouette(self, labels: Indices) -> float:
        """Kept for each partition, since families often agree, and segments are judged after groups."""
        key = labels.tobytes()
        if key not in self._silhouettes:
            self._silhouettes[key] = self._measure_silhouette(labels)
        return self._silhouettes[key]

    def _measure_silhouette(self, labels: Indices) -> float:
        sizes, own = np.bincount(labels), labels[:_SCORED_ROWS]
        if len(sizes) < 2:
            return 0.0
        members = sparse.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
        totals, rows = members @ self._some_distances, np.arange(len(own))
        within = totals[own, rows] / np.maximum(sizes[own] - 1, 1)
        totals[own, rows] = np.inf
        beside = (totals / sizes[:, None]).min(axis=0)
        return float(np.mean((sizes[own] > 1) * (beside - within) / np.maximum(np.maximum(within, beside), 1e-12)))

    def stability(self, partition: Partition) -> Stability:
        """Overall, and for each cluster, when the same family and k are fitted to bootstrap samples."""
        if partition not in self._stabilities:
            refits = [pool.fit(partition.family, partition.k).model.predict(self.points) for pool in self._resamples]
            self._stabilities[partition] = stability_of(partition.labels, refits, partition.count)
        return self._stabilities[partition]

    @cached_property
    def spread_neighbours(self) -> Indices:
        """For natural groups, which no category makes alone. Fewer in a small table, whose groups are small."""
        count = min(_MOST_NEIGHBOURS, round(np.sqrt(len(self.points)) / 2))
        return np.ascontiguousarray(self.valleys.neighbours[:, :count])

    @cached_property
    def _some_distances(self) -> Values:
        return np.ascontiguousarray(self.pool.distances[:, :_SCORED_ROWS], np.float32)

    @cached_property
    def _resamples(self) -> list[Pool]:
        """A row that is drawn twice is used once, since copies would look like a dense spot."""
        n_rows, rng = len(self.points), np.random.default_rng(0)
        drawn = (np.unique(rng.integers(n_rows, size=n_rows)) for _ in range(_RESAMPLES))
        return [Pool(self.points.take(rows)) if len(rows) > 1 else self.pool for rows in drawn]


def _parted(labels: Indices) -> float:
    """The chance that two rows are in different clusters."""
    shares = np.bincount(labels) / len(labels)
    return float(1 - shares @ shares)

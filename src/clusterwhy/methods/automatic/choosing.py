"""Choosing among the partitions of some points: natural groups where there are any, and otherwise segments."""

from collections.abc import Sequence

import numpy as np

from ...analysis.structure import PLAIN, SHALLOW
from .criterion import Judge
from .pool import Family, Partition

MIXTURES: tuple[Family, ...] = ("tied", "full", "independent")
DENSITY: tuple[Family, ...] = ("spectral", "density")
ALL_FAMILIES: tuple[Family, ...] = ("k-means", *MIXTURES, *DENSITY)
STRAIGHT: tuple[Family, ...] = ("k-means", "tied")  # Their borders are flat, which short rules can follow.

MOST_GROUPS = 30
SEGMENT_COUNTS = range(3, 9)

_ALWAYS_MIXED = 10  # Mixtures cost most. Beyond this k, they are fitted only where another family does well.
_PROMISING = 3
_SMALLEST_SEGMENT = 0.04  # A share of the rows. Nobody runs a campaign for fewer.
_SMALLEST_PLAIN = 0.02  # Setting fewer rows apart from one crowd says less than segments would.
_FEWEST_ROWS = 3  # Fewer are outliers, and no group.


def rank_groups(judge: Judge, families: Sequence[Family], counts: Sequence[int]) -> list[Partition]:
    """The best partition for each number of clusters, the most natural first. Empty if there are no natural groups."""
    quick = [family for family in families if family not in MIXTURES] or families
    scores: dict[Partition, float] = {}
    for k in counts:
        scores |= _scores(judge, families if k <= _ALWAYS_MIXED else quick, k)
    large = [partition.k for partition in _best_of_each(scores) if partition.k > _ALWAYS_MIXED]
    for k in large[:_PROMISING]:
        scores |= _scores(judge, families, k)
    scores = {partition: score + judge.shape_bonus(partition) for partition, score in scores.items()}
    ranked = _best_of_each(scores, _FEWEST_ROWS)
    for place, best in enumerate(ranked):
        depth = judge.valleys.mean_depth(best.labels)
        is_plain = depth >= PLAIN and np.bincount(best.labels).min() >= _SMALLEST_PLAIN * len(best.labels)
        if is_plain or (place < _PROMISING and depth >= SHALLOW):
            return [best, *(other for other in ranked if other is not best)]
    return []


def rank_segments(judge: Judge, families: Sequence[Family], counts: Sequence[int]) -> list[Partition]:
    """The best partition for each number of clusters, the most usable first: also stable, and easy to describe."""
    scores: dict[Partition, float] = {}
    for k in counts:
        for partition, score in _scores(judge, families, k).items():
            scores[partition] = score + judge.use_bonus(partition)
    return _best_of_each(scores, max(_FEWEST_ROWS, _SMALLEST_SEGMENT * len(judge.points)))


def _scores(judge: Judge, families: Sequence[Family], k: int) -> dict[Partition, float]:
    fitted = [judge.pool.fit(family, k) for family in families]
    full = [partition for partition in fitted if partition.count == k]
    return {partition: judge.score(partition, [p for p in full if p is not partition]) for partition in full or fitted}


def _best_of_each(scores: dict[Partition, float], fewest_rows: float = 0) -> list[Partition]:
    """Those with a cluster of under ``fewest_rows`` come last. Of equal partitions, the earlier family's is taken."""

    def rank(partition: Partition) -> tuple[bool, bool, float]:
        has_few = bool(np.bincount(partition.labels).min() < fewest_rows)
        return partition.count < 2, has_few, -round(scores[partition], 6)

    best: dict[int, Partition] = {}
    for partition in sorted(scores, key=rank):
        best.setdefault(partition.count, partition)
    return list(best.values())

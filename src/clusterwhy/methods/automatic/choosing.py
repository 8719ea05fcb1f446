"""Choosing among the partitions of some points: natural groups where there are any, and otherwise segments."""

from collections.abc import Sequence

import numpy as np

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
_FEWEST_ROWS = 3  # Fewer are outliers, and no group.


def rank_groups(judge: Judge, families: Sequence[Family], counts: Sequence[int]) -> list[Partition]:
    """The best partition for each number of clusters, the most natural first."""
    quick = [family for family in families if family not in MIXTURES] or families
    scores: dict[Partition, float] = {}
    for k in counts:
        scores |= _scores(judge, families if k <= _ALWAYS_MIXED else quick, k)
    large = [partition.k for partition in _best_of_each(scores) if partition.k > _ALWAYS_MIXED]
    for k in large[:_PROMISING]:
        scores |= _scores(judge, families, k)
    scores = {partition: score + judge.shape_bonus(partition) for partition, score in scores.items()}
    return _best_of_each(scores, _FEWEST_ROWS)


def rank_segments(judge: Judge, families: Sequence[Family], counts: Sequence[int]) -> list[Partition]:
    """The best partition for each number of clusters, the most usable first: also stable, and easy to describe."""
    scores: dict[Partition, float] = {}
    for k in counts:
        for partition, score in _scores(judge, families, k).items():
            scores[partition] = score + 0.3 * judge.stability(partition)[0] + 0.3 * judge.describability(partition)
    return _best_of_each(scores, max(_FEWEST_ROWS, _SMALLEST_SEGMENT * len(judge.points)))


def _scores(judge: Judge, families: Sequence[Family], k: int) -> dict[Partition, float]:
    fitted = [judge.pool.fit(family, k) for family in families]
    full = [partition for partition in fitted if partition.count == k]
    return {partition: judge.score(partition, [p for p in full if p is not partition]) for partition in full or fitted}


def _best_of_each(scores: dict[Partition, float], fewest_rows: float = 0) -> list[Partition]:
    """Those with a cluster of under ``fewest_rows`` come last. Of equal partitions, the earlier family's is taken."""

    def rank(partition: Partition) -> tuple[bool, bool, float]:
        is_uneven = np.bincount(partition.labels).min() < fewest_rows
        return partition.count < 2, bool(is_uneven), -round(scores[partition], 6)

    best: dict[int, Partition] = {}
    for partition in sorted(scores, key=rank):
        best.setdefault(partition.count, partition)
    return list(best.values())

"""Choosing among the partitions of some points: natural groups where there are any, and otherwise segments."""

from collections.abc import Sequence

import numpy as np

from ...analysis.structure import PLAIN, SHALLOW
from ...support.arrays import Indices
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
_PATIENCE = 5  # The search ends this many counts past the last of the promising ones.
_SMALLEST_SEGMENT = 0.04  # A share of the rows. Nobody runs a campaign for fewer.
_SMALLEST_PLAIN = 0.02  # Setting fewer rows apart from one crowd says less than segments would.
_FEWEST_ROWS = 3  # Fewer are outliers, and no group.
# Hennig's marks for a cluster's mean Jaccard index: it dissolves in resamples, or it is highly stable.
_DISSOLVED, _HIGHLY_STABLE = 0.5, 0.85


def rank_groups(judge: Judge, families: Sequence[Family], counts: Sequence[int], wanted: int) -> list[Partition]:
    """The best partitions of the ``wanted`` best counts, the most natural first. Empty if none is natural groups."""
    quick = [family for family in families if family not in MIXTURES] or families
    # A valley's worth shows only at the right count, so no trend foretells it.
    may_end_early = wanted < len(counts) and not judge.valleys.sees_shapes
    scores: dict[Partition, float] = {}
    for k in counts:
        if may_end_early and k > _ALWAYS_MIXED and k > max(_promising(scores)) + _PATIENCE:
            break
        scores |= _scores(judge, families if k <= _ALWAYS_MIXED else quick, k, judge.spread_neighbours)
    for k in _promising({p: score for p, score in scores.items() if may_end_early or p.k > _ALWAYS_MIXED}):
        scores |= _scores(judge, families, k, judge.spread_neighbours)
    scores = {partition: score + judge.shape_bonus(partition) for partition, score in scores.items()}
    ranked = _best_of_each(scores, _FEWEST_ROWS)
    for place, best in enumerate(ranked, 1):
        depth, needed = judge.valleys.mean_depth(best.labels), min(place * SHALLOW, PLAIN)
        if depth >= needed and (needed < PLAIN or np.bincount(best.labels).min() >= _SMALLEST_PLAIN * len(best.labels)):
            return [best, *(other for other in ranked if other is not best)][:wanted]
    return []


def rank_segments(judge: Judge, families: Sequence[Family], counts: Sequence[int], wanted: int) -> list[Partition]:
    """The best partitions of the ``wanted`` best counts, the most usable first: also stable, and easy to describe."""
    scores: dict[Partition, float] = {}
    for k in counts:
        for partition, score in _scores(judge, families, k, judge.pool.neighbours).items():
            scores[partition] = score + judge.description_bonus(partition)
    # Resampling costs most and can only lower a score, so it is spared for those that never lead.
    untested = set(scores)
    while True:
        ranked = _best_of_each(scores, max(_FEWEST_ROWS, _SMALLEST_SEGMENT * len(judge.points)))[:wanted]
        leader = next((partition for partition in ranked if partition in untested), None)
        if leader is None:
            return ranked
        untested.remove(leader)
        scores[leader] -= judge.instability_cost(leader)


def fall_back_on_halves(judge: Judge, families: Sequence[Family], ranked: list[Partition]) -> list[Partition]:
    """Two segments say little. They lead only if they are highly stable, where one of the best segments dissolves."""
    if min(judge.stability(ranked[0])[1]) >= _DISSOLVED:
        return ranked
    (halves,) = rank_segments(judge, families, [2], wanted=1)
    is_usable = halves.count == 2 and np.bincount(halves.labels).min() >= _SMALLEST_SEGMENT * len(judge.points)
    return [halves, *ranked[:-1]] if is_usable and min(judge.stability(halves)[1]) >= _HIGHLY_STABLE else ranked


def _promising(scores: dict[Partition, float]) -> list[int]:
    return [partition.k for partition in _best_of_each(scores)[:_PROMISING]]


def _scores(judge: Judge, families: Sequence[Family], k: int, neighbours: Indices) -> dict[Partition, float]:
    fitted = [judge.pool.fit(family, k) for family in families]
    full = [partition for partition in fitted if partition.count == k]
    return {one: judge.score(one, [p for p in full if p is not one], neighbours) for one in full or fitted}


def _best_of_each(scores: dict[Partition, float], fewest_rows: float = 0) -> list[Partition]:
    """Those with a cluster of under ``fewest_rows`` come last. Of equal partitions, the earlier family's is taken."""

    def rank(partition: Partition) -> tuple[bool, bool, float]:
        has_few = bool(np.bincount(partition.labels).min() < fewest_rows)
        return partition.count < 2, has_few, -round(scores[partition], 6)

    best: dict[int, Partition] = {}
    for partition in sorted(scores, key=rank):
        best.setdefault(partition.count, partition)
    return list(best.values())

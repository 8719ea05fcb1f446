"""The clusterings that were weighed, side by side."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct

from ..support.arrays import Indices, cross_counts
from .fidelity import Fidelity
from .structure import Candidate

_LEAST_PART = 0.2  # Of a cluster. Fewer rows than this only move its border.


class Alternative(Struct, frozen=True):
    """One way to cluster the table, measured on a sample that all the ways share.

    Attributes
    ----------
    method : str
        The method in words.
    n_clusters : int
    is_chosen : bool
        Whether these are the clusters that were explained.
    shares, stabilities : tuple of float
        For each cluster, by its number: its share of the rows, and its mean Jaccard index over resamples.
    separation : float
        The mean silhouette.
    stability : float
        The mean adjusted Rand index with the clusters of resamples.
    fidelity : float
        The share of held-out rows that get their own cluster from a rule list.
    n_comparisons : int
        The size of that list.
    compared_with : int or None
        The position of another alternative: the one before in a range of counts, and otherwise the chosen one.
    parts : tuple of tuple of int
        For each cluster of that other alternative, the clusters of this one that its rows go to, most rows first.
    """

    method: str
    n_clusters: int
    is_chosen: bool
    shares: tuple[float, ...]
    stabilities: tuple[float, ...]
    separation: float
    stability: float
    fidelity: float
    n_comparisons: int
    compared_with: int | None = None
    parts: tuple[tuple[int, ...], ...] = ()


class Alternatives(tuple[Alternative, ...]):
    """A tuple of alternatives that prints as a table."""

    def __repr__(self) -> str:
        from ..report.alternatives import alternatives_text

        return alternatives_text(self) or "No other clustering was weighed."


def compare(
    candidates: Sequence[Candidate], score: Callable[[Candidate], tuple[Fidelity, int]], *, by_count: bool
) -> tuple[Alternative, ...]:
    """The first candidate is the chosen one. ``score`` gives the fidelity and the size of a candidate's rules."""
    ordered = sorted(candidates, key=lambda candidate: candidate.k) if by_count else candidates
    alternatives = []
    for at, candidate in enumerate(ordered):
        other = None if at == 0 else at - 1 if by_count else 0
        fidelity, n_comparisons = score(candidate)
        shares = np.bincount(candidate.labels, minlength=candidate.k) / len(candidate.labels)
        alternative = Alternative(
            method=candidate.family,
            n_clusters=candidate.k,
            is_chosen=candidate is candidates[0],
            shares=tuple(shares.tolist()),
            stabilities=candidate.stabilities,
            separation=candidate.separation,
            stability=candidate.stability,
            fidelity=fidelity.share,
            n_comparisons=n_comparisons,
            compared_with=other,
            parts=() if other is None else find_parts(ordered[other].labels, candidate.labels),
        )
        alternatives.append(alternative)
    return tuple(alternatives)


def find_parts(old: Indices, new: Indices) -> tuple[tuple[int, ...], ...]:
    """For each old cluster, the new ones that take a good part of it, or that are mostly made of it."""
    shared = cross_counts(old, new, int(old.max()) + 1, int(new.max()) + 1)
    is_part = (shared > _LEAST_PART * shared.sum(axis=1, keepdims=True)) | (2 * shared > shared.sum(axis=0))
    by_size = np.argsort(-shared, axis=1, kind="stable")
    return tuple(tuple(order[wanted[order]].tolist()) for order, wanted in zip(by_size, is_part, strict=True))

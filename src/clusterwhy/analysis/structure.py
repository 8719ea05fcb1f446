"""The evidence that rows fall into groups."""

from dataclasses import dataclass

from msgspec import Struct

from ..support.arrays import Indices

UNSTABLE = 0.6  # An adjusted Rand index below which two clusterings would be described differently.
STABLE = 0.8  # One at which they read as the same.
SHALLOW = 0.2  # A mean depth of valleys that tables without groups seldom reach.
PLAIN = 0.8  # A depth that leaves no doubt.
_BEYOND_CHANCE = 1.15  # Clouds without groups reach their own silhouette times this by luck.


class Structure(Struct, frozen=True):
    """The evidence for a number of clusters, from a sample of rows.

    Attributes
    ----------
    k, elbow
        The number that was used, and the elbow of k = 1 to 9, which is None if the user gave the number.
    inertias
        The k-means cost for k = 1, 2 and so on, as a share of the first. Empty if the user gave the number.
    silhouette, by_chance
        The mean silhouette of the clusters, and of as many cut from a cloud of the same shape that has no groups.
    stability
        The mean adjusted Rand index between the clusters and those found again on resamples of the rows.
    stabilities
        For each cluster, by its number: the mean Jaccard index with its best match among those of a resample.
    family
        The method in words.
    valley
        How far the density of rows falls between the clusters, from 0 to 1. None in a file saved by version 1.
    """

    k: int
    elbow: int | None
    inertias: tuple[float, ...]
    silhouette: float
    by_chance: float
    stability: float
    stabilities: tuple[float, ...] = ()
    family: str = "k-means"
    valley: float | None = None

    @property
    def is_stable(self) -> bool:
        """Whether other rows would give what reads as the same clusters."""
        return self.stability >= STABLE

    @property
    def has_cost_curve(self) -> bool:
        """Whether ``inertias`` bear on the number of clusters: it was chosen, and they are those of k-means."""
        return bool(self.inertias) and self.family == "k-means"

    @property
    def is_weak(self) -> bool:
        """Whether the clusters are no natural groups: no valley parts them, or other rows would give others."""
        if self.valley is not None:
            return self.valley < SHALLOW or (self.valley < PLAIN and self.stability < UNSTABLE)
        return self.silhouette < _BEYOND_CHANCE * self.by_chance or self.stability < UNSTABLE


@dataclass(frozen=True)
class Candidate:
    """One of the clusterings that were weighed, on the sample that all of them share.

    Attributes
    ----------
    family
        The method in words, such as ``"k-means"``.
    rows, labels
        The positions of the sample's rows in the table, and their clusters, from 0 to ``k - 1``.
        The chosen candidate is numbered as the table's clusters are, and any other by falling size.
    separation
        The mean silhouette.
    stability, stabilities
        As in :class:`Structure`.
    """

    family: str
    k: int
    rows: Indices
    labels: Indices
    separation: float
    stability: float
    stabilities: tuple[float, ...]

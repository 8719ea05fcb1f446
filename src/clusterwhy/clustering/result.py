"""What every way of finding clusters hands to ``explain``."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ..rules.ruleset import RuleSet

UNSTABLE = 0.6  # Adjusted Rand.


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
        The mean adjusted Rand index between the clusters and those found on random halves of the rows.
    """

    k: int
    elbow: int | None
    inertias: tuple[float, ...]
    silhouette: float
    by_chance: float
    stability: float

    @property
    def is_weak(self) -> bool:
        return self.silhouette < 1.15 * self.by_chance or self.stability < UNSTABLE


@dataclass(frozen=True)
class Clustering:
    """The clusters that a method found in a table.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,)
        Clusters numbered from 0 by falling size, and -1 for noise.
    method : str
        The method's name as the summary prints it, such as ``"k-means"``.
    model : object
        The fitted estimator.
    rules : RuleSet or None
        The rules that define the clusters, in the table's own units and with the numbers of ``labels``, where the
        method has them.
    notes : tuple of str
        Sentences for the summary.
    structure : Structure or None
        The evidence for the number of clusters, where k-means weighed it.
    """

    labels: NDArray[np.intp]
    method: str
    model: Any
    rules: RuleSet | None = None
    notes: tuple[str, ...] = ()
    structure: Structure | None = None


def numbers_by_size(labels: NDArray[np.intp]) -> NDArray[np.intp]:
    """The new number of each cluster ``0..k-1``, the largest first. A last entry keeps noise at -1."""
    sizes = np.bincount(labels[labels >= 0])
    return np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)

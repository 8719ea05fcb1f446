"""What every way of finding clusters hands to ``explain``."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..analysis.structure import Structure
from ..models.ruleset import RuleSet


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

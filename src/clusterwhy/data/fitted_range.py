"""Whether rows are like those that a model was fitted on, as far as its centres tell."""

from typing import Any

import numpy as np

from ..support.arrays import Floats, thin
from ..support.errors import InputError

_CENTRES = ("cluster_centers_", "means_", "subcluster_centers_", "centroids_", "theta_", "support_vectors_")
_SAMPLE = 1000
# In units of the fitted rows' distance from their centres. New rows of the same kind lie at about 1.
_TOO_FAR, _TOO_CLOSE_TOGETHER = 2.5, 0.2
_FEWEST_FOR_SPREAD = 20


def check_fitted_range(model: Any, rows: Any) -> None:
    """Refuse rows on another scale than the model's: it would answer for them all the same."""
    from sklearn.metrics import pairwise_distances_argmin_min

    centres = next((getattr(model, name) for name in _CENTRES if hasattr(model, name)), None)
    if not isinstance(centres, np.ndarray) or centres.ndim != 2 or len(centres) < 2:
        return
    try:
        points = np.asarray(rows)[thin(len(rows), _SAMPLE)].astype(float)
    except (TypeError, ValueError):  # The model encodes the rows itself.
        return
    if points.shape[1:] != centres.shape[1:] or not np.isfinite(points).all():
        return
    radius = _radius(model, centres)
    is_far = np.median(pairwise_distances_argmin_min(points, centres)[1]) > _TOO_FAR * radius
    is_shrunk = len(points) >= _FEWEST_FOR_SPREAD and _spread(points) < _TOO_CLOSE_TOGETHER * radius
    if is_far or is_shrunk:
        raise InputError(
            f"The rows lie far from those that this {type(model).__name__} was fitted on. Was that a scaled copy? "
            "Pass a pipeline that includes the scaling, or pass the model's labels as an array."
        )


def _radius(model: Any, centres: Floats) -> float:
    """The root mean square distance of the fitted rows from their centres, or else that of the centres themselves."""
    from sklearn.cluster import BisectingKMeans, KMeans, MiniBatchKMeans

    variance = 0.0
    if isinstance(model, KMeans | MiniBatchKMeans | BisectingKMeans) and hasattr(model, "labels_"):
        variance = model.inertia_ / len(model.labels_)
    elif shape := getattr(model, "covariance_type", None):
        variances = model.covariances_
        if shape in ("full", "tied"):
            variances = np.diagonal(variances, axis1=-2, axis2=-1)
        if shape == "spherical":
            variances = variances[:, None]
        variance = np.broadcast_to(variances, centres.shape).sum(axis=1).max()
    return float(np.sqrt(variance)) or _spread(centres)


def _spread(points: Floats) -> float:
    return float(np.sqrt(points.var(axis=0).sum()))

"""Mixture models, fitted by EM from a given partition.

Each is linear in some statistics of a row, so that a step of EM is two matrix products. scikit-learn's mixtures
loop over the components and have no latent classes, and a pool of them would take ten times as long.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal, Self

import numpy as np

from ...support.arrays import Floats, Indices
from .points import Points

Covariance = Literal["tied", "full", "independent"]

_STEPS = 25  # From a k-means start, later steps move few rows.
_SETTLED = 1e-3  # A gain in mean log-likelihood at which EM stops.
_FULL_COMPONENTS = 10  # A covariance matrix for each cluster has too many entries beyond this.
_RIDGE = 1e-3  # Added to variances, in scaled units, so that no cluster collapses on to a repeated value.
_LEAST_VARIANCE = 0.05  # The same for single columns, which repeat their values far more than components do.

_upper_triangle = cache(np.triu_indices)  # Each step of EM asks for it.


@dataclass(frozen=True)
class Mixture:
    """Gaussians with one covariance matrix or with their own, or latent classes with ``independent`` columns.

    A cluster's log density is ``statistics @ slopes + intercepts``, but for a term that all clusters share.
    """

    form: Covariance
    slopes: Floats
    intercepts: Floats

    @classmethod
    def fit(cls, points: Points, form: Covariance, start: Indices) -> Self:
        statistics = _statistics(points, form)
        shares = np.eye(start.max() + 1)[:, start]
        for _ in range(_STEPS):
            sizes = shares.sum(axis=1) + 1e-9
            slopes, intercepts = _ESTIMATES[form](points, shares @ statistics / sizes[:, None], sizes)
            intercepts += np.log(sizes)
            scores = slopes @ statistics.T + intercepts[:, None]
            before, shares = shares, np.exp(np.maximum(scores - scores.max(axis=0), -30))
            shares /= shares.sum(axis=0)
            if np.abs(shares - before).sum() < _SETTLED * len(points):
                break
        return cls(form, slopes.T, intercepts)

    def among(self, clusters: Indices) -> "Mixture":
        """The model with only these clusters, numbered in their order."""
        return Mixture(self.form, self.slopes[:, clusters], self.intercepts[clusters])

    def predict(self, points: Points) -> Indices:
        return (_statistics(points, self.form) @ self.slopes + self.intercepts).argmax(axis=1)


def _statistics(points: Points, form: Covariance) -> Floats:
    if form == "tied":
        return points.coordinates
    if form == "independent":
        return np.hstack([points.axes, points.axes[:, points.is_measure] ** 2])
    leading = points.coordinates[:, :_FULL_COMPONENTS]
    first, second = _upper_triangle(leading.shape[1])
    return np.hstack([leading, leading[:, first] * leading[:, second]])


def _tied(points: Points, means: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    scatter = points.coordinates.T @ points.coordinates - (means.T * sizes) @ means
    slopes = np.linalg.solve(scatter / len(points) + _RIDGE * np.eye(len(scatter)), means.T).T.astype(np.float64)
    return slopes, -(slopes * means).sum(axis=1) / 2


def _full(points: Points, moments: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    width = min(points.coordinates.shape[1], _FULL_COMPONENTS)
    first, second = _upper_triangle(width)
    means, covariances = moments[:, :width], np.empty((len(sizes), width, width))
    covariances[:, first, second] = covariances[:, second, first] = moments[:, width:]
    covariances -= means[:, :, None] * means[:, None, :]
    # A small cluster borrows from the others: as many rows of their mean covariance as there are components.
    borrowed = (width / (width + sizes))[:, None, None]
    covariances += borrowed * (np.average(covariances, axis=0, weights=sizes) - covariances) + _RIDGE * np.eye(width)
    precisions = np.linalg.inv(covariances)
    linear = np.einsum("kij,kj->ki", precisions, means)
    quadratic = -precisions[:, first, second] * np.where(first == second, 0.5, 1)
    return np.hstack([linear, quadratic]), -((linear * means).sum(axis=1) + np.linalg.slogdet(covariances)[1]) / 2


def _independent(points: Points, moments: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """A Gaussian for each measure, and a chance for each flag or category."""
    is_measure, width = points.is_measure, len(points.heights)
    means, heights = moments[:, :width][:, is_measure], points.heights[~is_measure]
    variances = moments[:, width:] - means**2 + _LEAST_VARIANCE
    chances = (moments[:, :width][:, ~is_measure] / heights * sizes[:, None] + 0.5) / (sizes[:, None] + 1)
    linear = np.empty((len(sizes), width))
    linear[:, is_measure] = means / variances
    linear[:, ~is_measure] = np.log(chances / (1 - chances)) / heights
    intercepts = np.log1p(-chances).sum(axis=1) - (means**2 / variances + np.log(variances)).sum(axis=1) / 2
    return np.hstack([linear, -0.5 / variances]), intercepts


_ESTIMATES = {"tied": _tied, "full": _full, "independent": _independent}

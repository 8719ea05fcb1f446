"""CLASSIX: clusters of any shape, found by sorting and explained by the method's own steps."""

import logging
from collections.abc import Callable
from itertools import pairwise
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.validation import check_is_fitted

from ...data.encoding import Encoder
from ...data.loading import read_columns
from ...data.sampling import as_generator
from ...data.scaling import Scaling, chosen_scaling, fit_scaler, measurable
from ...data.table import Table
from ...models.estimator import RuleEstimator
from ...support.arrays import Floats, Indices, Mask
from ...support.errors import InputError, check_between, check_choice, check_whole
from ...support.threads import one_thread
from ..result import numbers_by_size
from . import groups as steps
from .reasons import Grouping, PairReason, RowReason

if TYPE_CHECKING:
    from matplotlib.axes import Axes

log = logging.getLogger("clusterwhy")

# A radius is chosen on this many rows.
_SAMPLE = 5000
# From radii that merge everything down to those that merge nothing, each about a tenth below the last.
_RADII = [float(f"{radius:.2g}") for radius in np.geomspace(1.5, 0.01, 48)]


class _Merged(NamedTuple):
    """The groups; for each, its component, whether that is too small, and whether it may link; and any stored links."""

    groups: steps.Groups
    components: Indices
    is_small: Mask
    may_link: Mask
    links: Indices | None


class CLASSIX(ClusterMixin, RuleEstimator):
    """Gathers rows into small groups round starting points, and merges neighbouring groups into clusters.

    The clusters are not boxes, so there is no ``rules_``: :func:`describe` gives rules for the labels.

    Parameters
    ----------
    radius
        The radius of a group, as a share of the rows' median distance from their mean. ``"auto"`` tries many, and takes
        one at which the clusters hardly change.
    min_size
        The fewest rows in a cluster. ``"auto"`` is 1% of the rows, but at least 5 or a quarter of them.
    merging
        ``"distance"`` links groups whose starting points are within ``merge_scale`` radii. ``"density"`` links those
        whose overlap is as dense as one of the two.
    reassign_outliers
        Whether each group of too small a cluster joins the nearest large one. If not, its rows are noise, -1.
    merge_tiny_groups
        If false, distance merging gives no links to a group of fewer than ``min_size`` rows.
    target_clusters
        With ``radius="auto"``, the number of clusters to aim for.
    scaling
        How columns are scaled for distances: ``"none"``, ``"minmax"``, ``"standard"`` or ``"tamed"``. By default
        a table of numbers is not scaled, as published. Other tables are tamed, as are all under :func:`explain`.

    Attributes
    ----------
    labels_, groups_ : ndarray of shape (rows,)
        Each row's cluster, numbered by falling size, and its group.
    starting_points_, group_labels_ : ndarray of shape (groups,)
        Each group's first row and its cluster.
    reassigned_ : ndarray
        The groups whose cluster was too small.
    radius_ : float
        The radius that was used.
    n_distances_ : int
        The distances computed to form the groups.

    References
    ----------
    X. Chen and S. Güttel (2022).
    """

    def __init__(
        self,
        radius: float | Literal["auto"] = 0.5,
        min_size: int | Literal["auto"] = 1,
        merging: Literal["distance", "density"] = "distance",
        *,
        merge_scale: float = 1.5,
        reassign_outliers: bool = True,
        merge_tiny_groups: bool = True,
        target_clusters: int | None = None,
        scaling: Scaling | None = None,
    ) -> None:
        self.radius = radius
        self.min_size = min_size
        self.merging = merging
        self.merge_scale = merge_scale
        self.reassign_outliers = reassign_outliers
        self.merge_tiny_groups = merge_tiny_groups
        self.target_clusters = target_clusters
        self.scaling = scaling

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters. ``X`` may hold gaps, categories and dates, and ``y`` is ignored."""
        self._check()
        table = self._read(X)
        self._scaler = fit_scaler(table, self.scaling)
        points = self._points(table)
        min_size = max(len(table) // 100, min(5, len(table) // 4), 1) if self.min_size == "auto" else self.min_size
        with one_thread():
            rows = steps.prepared(points)
            self.radius_ = self._chosen_radius(rows, min_size) if self.radius == "auto" else float(self.radius)
        merged = self._merged(rows, self.radius_, min_size)
        groups, clusters, is_small = merged.groups, merged.components.copy(), merged.is_small
        if is_small.all():
            log.warning(
                "No cluster has min_size = %d rows, so all are kept. Raise the radius, or lower min_size.", min_size
            )
            is_small = ~is_small
        elif self.reassign_outliers:
            clusters[is_small] = clusters[~is_small][
                steps.nearest_start(groups.starts[is_small], groups.starts[~is_small])
            ]
        else:
            clusters[is_small] = -1
        self.group_labels_ = numbers_by_size(clusters[groups.of_rows])[clusters]
        self.labels_, self.groups_ = self.group_labels_[groups.of_rows], groups.of_rows
        self.starting_points_, self.n_distances_ = groups.first_rows, groups.n_distances
        self.reassigned_ = np.flatnonzero(is_small)
        self._grouping = Grouping(
            groups,
            self.group_labels_,
            merged.components,
            is_small,
            merged.may_link,
            merged.links,
            table.take(groups.first_rows),
            rows.points @ rows.plane if points.shape[1] > 2 else points,
            rows.shift,
            rows.scale,
            self.radius_,
            self.merge_scale,
            min_size,
            chosen_scaling(table, self.scaling) != "none",
        )
        return self

    def predict(self, X: Any) -> Indices:
        """The cluster of the nearest starting point.

        In fitting, a row goes to the first starting point within the radius, so ``labels_`` can differ at a border.
        """
        source = self._new_rows(X)
        found = self._grouping
        points = self._points(read_columns(source, found.start_rows.columns))
        return self.group_labels_[steps.nearest_start((points - found.shift) / found.scale, found.groups.starts)]

    @property
    def links_(self) -> Indices:
        """The pairs of linked groups, as (links, 2). Those of distance merging are listed only when asked for."""
        check_is_fitted(self)
        return self._grouping.links_among(np.ones(len(self.starting_points_), bool))

    def explain(self, row: int | None = None, other: int | None = None) -> Grouping | RowReason | PairReason:
        """How the clusters arose, why a training row is in its cluster, or why two are together or apart.

        Rows are given by position, counting from 0. The result prints in words.
        """
        check_is_fitted(self)
        reasons = [self._grouping.reason(at) for at in (row, other) if at is not None]
        if len(reasons) == 2:
            return self._grouping.pair(*reasons)
        return reasons[0] if reasons else self._grouping

    def plot(self, row: int | None = None, other: int | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the clusters, with the group of one row, or the chain of groups between two."""
        from ...report.plots.classix import plot_groups

        return plot_groups(self.explain(row, other), self._grouping, ax)

    def score(self, X: Any, y: Any) -> float:
        """The adjusted Rand index of the predictions against ``y``."""
        return float(adjusted_rand_score(y, self.predict(X)))

    def _points(self, table: Table) -> Floats:
        """Stored by row."""
        if isinstance(self._scaler, Encoder):
            return measurable(self._scaler.transform(table, order="C"))
        return measurable(np.ascontiguousarray(self._scaler.transform(table)))

    def _check(self) -> None:
        if self.radius != "auto" and not (isinstance(self.radius, Real) and 1e-100 < float(self.radius) < 1e100):
            raise InputError(f"radius must be a positive number or 'auto', not {self.radius!r}.")
        if self.min_size != "auto":
            check_whole("min_size", self.min_size, 1)
        check_choice("merging", self.merging, ("distance", "density"))
        check_between("merge_scale", self.merge_scale, 0, 1e6)
        if self.target_clusters is not None:
            check_whole("target_clusters", self.target_clusters, 1)
            if self.radius != "auto":
                raise InputError("The radius decides how many clusters there are. Give it or their number, not both.")

    def _merged(self, rows: steps.Prepared, radius: float, min_size: int) -> _Merged:
        groups, links = steps.aggregated(rows, radius), None
        may_link = groups.sizes >= (1 if self.merge_tiny_groups else min_size)
        if self.merging == "distance":
            components = steps.joined_by_distance(groups, self.merge_scale * radius, may_link)
        else:
            links = steps.density_links(rows, groups, radius)
            components = steps.components(links, len(may_link))
        return _Merged(
            groups, components, np.bincount(components, groups.sizes)[components] < min_size, may_link, links
        )

    def _chosen_radius(self, rows: steps.Prepared, min_size: int) -> float:
        n_rows = len(rows.points)
        if n_rows > _SAMPLE:
            rows = steps.prepared(rows.points[as_generator(0).choice(n_rows, _SAMPLE, replace=False)])
            min_size = -(-min_size * _SAMPLE // n_rows)

        def labels_at(radius: float) -> Indices:
            merged = self._merged(rows, radius, min_size)
            return np.where(merged.is_small, -1, merged.components)[merged.groups.of_rows]

        return steadiest_radius(labels_at, self.target_clusters)


def steadiest_radius(labels_at: Callable[[float], Indices], n_clusters: int | None) -> float:
    """The radius whose clusters are most like those of its neighbours, leave out few rows, and are not lopsided.

    ``labels_at`` gives each row's cluster, or -1 where that is too small. If ``n_clusters`` is given, each cluster
    more or fewer counts heavily against a radius.
    """
    trials: list[Indices] = []
    for radius in _RADII:
        trials.append(labels_at(radius))
        if np.mean(trials[-1] < 0) > 0.7:
            break
    likeness = [adjusted_rand_score(*pair) for pair in pairwise(trials)]

    def merit(at: int) -> float:
        sizes = np.unique(trials[at][trials[at] >= 0], return_counts=True)[1] / len(trials[at])
        miss = abs(len(sizes) - n_clusters) if n_clusters else 0
        steadiness = sum(likeness[max(at - 2, 0) : at + 2]) / 4
        rest = sizes.sum() - sizes.max(initial=0)
        return steadiness * sizes.sum() ** 2 * rest**0.5 * 0.25**miss

    return _RADII[max(range(len(trials)), key=merit)]

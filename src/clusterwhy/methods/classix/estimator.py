"""CLASSIX: clusters of any shape, found by sorting and explained by the method's own steps."""

import logging
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, Self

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
from ...support.arrays import Floats, Indices
from ...support.errors import InputError, check_between, check_choice, check_whole
from ...support.options import option
from ...support.progress import stage
from ...support.threads import one_thread
from ..result import numbers_by_size
from . import groups as steps
from .reasons import Grouping, PairReason, RowReason, explain_pair, explain_row, links_among
from .work import check_work

if TYPE_CHECKING:
    from matplotlib.axes import Axes

log = logging.getLogger("clusterwhy")

_SAMPLE = 5000  # A radius is chosen on this many rows, since each one tried is a whole fit.
# From radii that merge everything down to those that merge nothing, each about a tenth below the last.
_RADII = [float(f"{radius:.2g}") for radius in np.geomspace(1.5, 0.01, 48)]
_MOST_LEFT_OUT = 0.7  # Once this share of the rows is in small clusters, smaller radii are not worth trying.
_MISS = 0.25  # Each cluster off the target multiplies a radius's merit by this. By trial: it trades steadiness for k.


@dataclass(repr=False, eq=False)
class CLASSIX(ClusterMixin, RuleEstimator):
    """Gathers rows into small groups round starting points, and merges neighbouring groups into clusters.

    The clusters are not boxes, so there is no ``rules_``: :func:`describe` gives rules for the labels.

    Parameters
    ----------
    radius : float or "auto", default=0.5
        The radius of a group, as a share of the rows' median distance from their mean. ``"auto"`` tries many, and takes
        one at which the clusters hardly change.
    min_size : int or "auto", default=1
        The fewest rows in a cluster. ``"auto"`` is 1% of the rows, but at least 5 or a quarter of them.
    merging : {"distance", "density"}, default="distance"
        ``"distance"`` links groups whose starting points are within ``merge_scale`` radii. ``"density"`` links those
        whose overlap is as dense as one of the two.
    merge_scale : float, default=1.5
        How far distance merging reaches, in radii.
    reassign_outliers : bool, default=True
        Whether each group of too small a cluster joins the nearest large one. If not, its rows are noise, -1.
    merge_tiny_groups : bool, default=True
        If false, distance merging gives no links to a group of fewer than ``min_size`` rows.
    target_clusters : int, optional
        With ``radius="auto"``, the number of clusters to aim for.
    scaling : {"none", "minmax", "standard", "tamed"}, optional
        How columns are scaled for distances. By default a table of numbers is not scaled, as published. Other tables
        get ``"tamed"``, a robust scaling, as do all under :func:`explain`.
    effort : float, default=1.0
        Multiplies the work that a fit may take, which is a minute or two. One that is foreseen to need more is refused.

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
    X. Chen and S. Güttel (2022), Fast and explainable clustering based on sorting.

    Examples
    --------
    >>> import clusterwhy as cw
    >>> model = cw.CLASSIX(radius=0.3).fit({"age": [21, 24, 28, 62, 67]})
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.explain(0, 4).relation
    'apart'
    """

    radius: float | Literal["auto"] = 0.5
    min_size: int | Literal["auto"] = 1
    merging: Literal["distance", "density"] = "distance"
    _: KW_ONLY
    merge_scale: float = 1.5
    reassign_outliers: bool = True
    merge_tiny_groups: bool = True
    target_clusters: int | None = None
    scaling: Scaling | None = None
    effort: float = 1.0

    @stage("Clustering by CLASSIX")
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : table
            The rows to cluster. They may hold missing values, categories and dates.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : CLASSIX
            The fitted estimator.
        """
        self._check()
        table = self._read(X)
        self._scaler = fit_scaler(table, self.scaling)
        points = self._points(table)
        min_size = max(len(table) // 100, min(5, len(table) // 4), 1) if self.min_size == "auto" else self.min_size
        with one_thread():
            rows = steps.sort_points(points)
            self.radius_ = self._choose_radius(rows, min_size) if self.radius == "auto" else float(self.radius)
        check_work(rows, self.radius_, lambda some, radius: self._merge(some, radius, 1).work, self.effort)
        merged = self._merge(rows, self.radius_, min_size)
        groups, clusters, is_small = merged.groups, merged.components.copy(), merged.is_small
        if is_small.all():
            size = option("min_size", min_size)
            log.warning("No cluster reaches %s, so all are kept. Lower that, or raise %s.", size, option("radius"))
            merged.is_small[:] = False
        elif self.reassign_outliers:
            nearest = steps.nearest_start(groups.starts[is_small], groups.starts[~is_small])
            clusters[is_small] = clusters[~is_small][nearest]
        else:
            clusters[is_small] = -1
        self.group_labels_ = numbers_by_size(clusters[groups.of_rows])[clusters]
        self.labels_, self.groups_ = self.group_labels_[groups.of_rows], groups.of_rows
        self.starting_points_, self.n_distances_ = groups.first_rows, groups.n_distances
        self.reassigned_ = np.flatnonzero(is_small)
        self._grouping = Grouping(
            **vars(merged),
            clusters=self.group_labels_,
            start_rows=table.take(groups.first_rows),
            flat=rows.points @ rows.plane if points.shape[1] > 2 else points,
            shift=rows.shift,
            scale=rows.scale,
            radius=self.radius_,
            merge_scale=self.merge_scale,
            min_size=min_size,
            is_scaled=chosen_scaling(table, self.scaling) != "none",
        )
        return self

    def predict(self, X: Any) -> Indices:
        """The cluster of the nearest starting point.

        In fitting, a row goes to the first starting point within the radius, so ``labels_`` can differ at a border.

        Parameters
        ----------
        X : table
            Rows with the fitted columns.

        Returns
        -------
        ndarray of shape (rows,)
            Each row's cluster, or -1 for noise.
        """
        source = self._new_rows(X)
        found = self._grouping
        points = self._points(read_columns(source, found.start_rows.columns))
        return self.group_labels_[steps.nearest_start((points - found.shift) / found.scale, found.groups.starts)]

    @property
    def links_(self) -> Indices:
        """The pairs of linked groups, as (links, 2). Those of distance merging are listed only when asked for."""
        check_is_fitted(self)
        return links_among(self._grouping, np.ones(len(self.starting_points_), bool))

    def explain(self, row: int | None = None, other: int | None = None) -> Grouping | RowReason | PairReason:
        """How the clusters arose, why a training row is in its cluster, or why two are together or apart.

        Parameters
        ----------
        row, other : int, optional
            The positions of one or two training rows, counting from 0.

        Returns
        -------
        Grouping, RowReason or PairReason
            For no row, one or two. Each prints in words.
        """
        check_is_fitted(self)
        reasons = [explain_row(self._grouping, at) for at in (row, other) if at is not None]
        if len(reasons) == 2:
            return explain_pair(self._grouping, reasons[0], reasons[1])
        return reasons[0] if reasons else self._grouping

    def plot(self, row: int | None = None, other: int | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the clusters, with the group of one row, or the chain of groups between two.

        Parameters
        ----------
        row, other : int, optional
            The positions of one or two training rows, counting from 0.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from ...report.plots.classix import plot_groups

        return plot_groups(self.explain(row, other), self._grouping, ax)

    def score(self, X: Any, y: Any) -> float:
        """The adjusted Rand index of the predictions against known labels.

        Parameters
        ----------
        X : table
            Rows with the fitted columns.
        y : array-like of shape (rows,)
            Their labels.

        Returns
        -------
        float
            1 for the same partition, and about 0 for an unrelated one.
        """
        return float(adjusted_rand_score(y, self.predict(X)))

    def _points(self, table: Table) -> Floats:
        """The scaled rows, stored by row as the kernels read them."""
        if isinstance(self._scaler, Encoder):
            return measurable(self._scaler.transform(table, order="C"))
        return measurable(np.ascontiguousarray(self._scaler.transform(table)))

    def _check(self) -> None:
        if self.radius != "auto" and not (isinstance(self.radius, Real) and 1e-100 < float(self.radius) < 1e100):
            raise InputError(f"{option('radius')} must be a positive number or 'auto', not {self.radius!r}.")
        if self.min_size != "auto":
            check_whole("min_size", self.min_size, 1)
        check_choice("merging", self.merging, ("distance", "density"))
        check_between("merge_scale", self.merge_scale, 0, 1e6)
        check_between("effort", self.effort, 0)
        if self.target_clusters is not None:
            check_whole("target_clusters", self.target_clusters, 1)
            if self.radius != "auto":
                raise InputError("The radius decides how many clusters there are. Give it or their number, not both.")

    def _merge(self, rows: steps.SortedPoints, radius: float, min_size: int) -> steps.MergedGroups:
        groups = steps.aggregate(rows, radius)
        may_link = groups.sizes >= (1 if self.merge_tiny_groups else min_size)
        if self.merging == "density":
            links, work = steps.density_links(rows, groups, radius)
            components = steps.components(links, len(may_link))
        else:
            links = None
            components, work = steps.join_by_distance(groups, self.merge_scale * radius, may_link)
        work += steps.distance_work(groups.n_distances, groups)
        is_small = np.bincount(components, groups.sizes)[components] < min_size
        return steps.MergedGroups(groups, components, is_small, may_link, links, work)

    def _choose_radius(self, rows: steps.SortedPoints, min_size: int) -> float:
        n_rows = len(rows.points)
        if n_rows > _SAMPLE:
            rows = steps.sort_points(rows.points[as_generator(0).choice(n_rows, _SAMPLE, replace=False)])
            min_size = -(-min_size * _SAMPLE // n_rows)

        def labels_at(radius: float) -> Indices:
            merged = self._merge(rows, radius, min_size)
            return np.where(merged.is_small, -1, merged.components)[merged.groups.of_rows]

        return steadiest_radius(labels_at, self.target_clusters)


def steadiest_radius(labels_at: Callable[[float], Indices], n_clusters: int | None) -> float:
    """The radius whose clusters are most like those of its neighbours, leave out few rows, and are not lopsided.

    ``labels_at`` gives each row's cluster, or -1 where that is too small. If ``n_clusters`` is given, each cluster
    more or fewer counts heavily against a radius. Steadiness is the mean agreement over two steps either way. The
    merit multiplies it by the square of the share of rows kept, and by the root of the share outside the largest
    cluster. Those powers were found by trial, and trade noise against one giant cluster.
    """
    trials: list[Indices] = []
    for radius in _RADII:
        trials.append(labels_at(radius))
        if np.mean(trials[-1] < 0) > _MOST_LEFT_OUT:
            break
    likeness = [adjusted_rand_score(*pair) for pair in pairwise(trials)]

    def merit(at: int) -> float:
        sizes = np.unique(trials[at][trials[at] >= 0], return_counts=True)[1] / len(trials[at])
        miss = abs(len(sizes) - n_clusters) if n_clusters else 0
        steadiness = sum(likeness[max(at - 2, 0) : at + 2]) / 4
        rest = sizes.sum() - sizes.max(initial=0)
        return steadiness * sizes.sum() ** 2 * rest**0.5 * _MISS**miss

    return _RADII[max(range(len(trials)), key=merit)]

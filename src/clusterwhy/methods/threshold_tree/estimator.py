"""Clusters as the leaves of a tree of one-column cuts, at a k-means cost close to that of k-means itself."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, Self, get_args

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.utils.validation import check_is_fitted

from ...data.encoding import Encoder
from ...data.loading import read_columns
from ...data.sampling import as_generator
from ...data.scaling import Scaling, encoder_of, fit_scaler, measurable
from ...data.table import Table
from ...models.estimator import RuleClusterer
from ...models.simplify import disjoint_rules, from_tree
from ...support.arrays import Floats, Indices, cross_counts
from ...support.errors import InputError, check_between, check_choice, check_whole
from ...support.threads import in_threads, one_thread
from ..automatic.kmeans import find_clusters
from ..result import numbers_by_size
from .annealing import searched
from .published import CutTree, cost_about, exkmc, exshallow, imm, means_of, tree_cost, tree_labels, with_leaves
from .rules import ScaledRows, as_node, polished_tree, shortest_place, tree_path

Method = Literal["best", "imm", "exkmc", "exgreedy", "exshallow"]

# A tree may be as deep as it has clusters, and is walked by recursion.
_MOST_CLUSTERS = 200

# The runs of k-means, and the trees that "best" chooses among, are compared on this many rows.
_SAMPLE = 50_000
_MOST_PAIRS = 1_500_000  # Of a sampled row and a centre, in the best method.
_BLOCK = 16_384


class ThresholdTree(RuleClusterer):
    """Clusters that a small decision tree defines, as close to k-means as such a tree can come.

    Parameters
    ----------
    n_clusters
        By default the number of ``centres``, or else the number that :func:`explain` would choose.
    max_leaves
        By default one for each cluster. Further leaves are added by ExKMC, and share the clusters.
    method
        ``"imm"``, ``"exkmc"``, ``"exgreedy"`` and ``"exshallow"`` are as published. ``"best"`` builds those trees,
        searches for others, and keeps the one of least cost.
    centres
        The reference centres in place of those of k-means: rows like those of ``X``, in its units.
        Clusters are numbered as these are, and otherwise by falling size.
    depth_factor
        What ExShallow pays for a level of depth, as a share of the cost.
    start
        What ExKMC grows from: the tree of ``"imm"``, or one ``"leaf"``.
    effort
        Multiplies the length of the search of ``"best"``.
    scaling
        How columns are scaled for distances: ``"none"``, ``"minmax"``, ``"standard"`` or ``"tamed"``. By default
        a table of numbers is not scaled, as in k-means. Other tables are tamed, as are all under :func:`explain`.
        Rules are in original units.

    Attributes
    ----------
    rules_ : RuleSet
        One rule for each leaf, in first-match order. Its ``tree`` holds the cuts.
    disjoint_rules_ : tuple of Rule
        One rule for each leaf, with its whole path. Any row meets exactly one.
    labels_, reference_labels_ : ndarray of shape (rows,)
        Each row's cluster in the tree, and by its nearest reference centre.
    cost_, reference_cost_, cost_ratio_ : float
        The summed squared distance to the means of the tree's clusters, that to the nearest reference centre, and the
        first over the second.

    References
    ----------
    Dasgupta, Frost, Moshkovitz and Rashtchian (2020); Frost, Moshkovitz and Rashtchian (2020); Laber and Murtinho
    (2021); Laber, Murtinho and Oliveira (2021).
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        max_leaves: int | None = None,
        method: Method = "best",
        random_state: int | None = 0,
        *,
        centres: Any = None,
        depth_factor: float = 0.03,
        start: Literal["imm", "leaf"] = "imm",
        effort: float = 1.0,
        scaling: Scaling | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_leaves = max_leaves
        self.method = method
        self.random_state = random_state
        self.centres = centres
        self.depth_factor = depth_factor
        self.start = start
        self.effort = effort
        self.scaling = scaling

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the tree. ``X`` may hold gaps, categories and dates, and ``y`` is ignored."""
        table, rng = self._read(X), as_generator(self.random_state)
        given = None if self.centres is None else read_columns(self.centres, table.columns)
        n_clusters = self._checked_count(table, given)
        scaler = fit_scaler(table, self.scaling)
        sets = [ScaledRows(part, measurable(scaler.transform(part))) for part in (table, given) if part is not None]
        rows, encoder, points = sets[0], encoder_of(scaler), sets[0].points
        sample = rows if len(table) <= _SAMPLE else rows.take(np.sort(rng.choice(len(table), _SAMPLE, replace=False)))
        with one_thread():
            if given is None:
                seed = self.random_state if isinstance(self.random_state, int) else int(rng.integers(2**31))
                centres = _k_means(points, sample.points, n_clusters, seed)
                names = np.arange(len(centres))
            else:
                names = np.sort(np.unique(sets[1].points, axis=0, return_index=True)[1])
                centres = sets[1].points[names]
            nearest = _nearest(points, centres)
            if len(centres) == 1:
                tree: CutTree = 0
            elif self.method == "best":
                tree = _matched(self._best(rows, sample, centres, nearest, encoder, rng), points, nearest, centres)
            else:
                tree = self._published(self.method, points, centres, nearest)
                tree = exkmc(tree, points, centres, self.max_leaves or n_clusters)
        labels = tree_labels(tree, points)
        if given is None:
            names = numbers_by_size(np.append(labels, np.arange(len(centres))))
        node = as_node(with_leaves(tree, lambda leaf: int(names[leaf])), encoder, sets)
        self._keep(from_tree(node), table)
        self.disjoint_rules_, self.reference_labels_ = disjoint_rules(node), names[nearest]
        self.cost_ = cost_about(points, labels, means_of(points, labels, centres))
        self.reference_cost_ = cost_about(points, nearest, centres)
        # Rounding leaves even a perfect fit some cost.
        floor = 1e-28 * float(np.square(centres).sum()) * len(points) or 1e-300
        self.cost_ratio_ = max(self.cost_, floor) / max(self.reference_cost_, floor)
        return self

    def explain(self, row: Any = None) -> Any:
        """The rules, or for one row of values, its path through the tree."""
        check_is_fitted(self)
        return self.rules_ if row is None else tree_path(self.rules_, row)

    def _checked_count(self, table: Table, given: Table | None) -> int:
        """Check the parameters, and give the number of clusters."""
        check_choice("method", self.method, get_args(Method))
        check_choice("start", self.start, ("imm", "leaf"))
        check_between("depth_factor", self.depth_factor, 0, 1e6)
        check_between("effort", self.effort, 0, 1000)
        count = self.n_clusters
        if given is not None and count not in (None, len(given)):
            raise InputError(f"Got {len(given)} centres, but n_clusters is {count}. Leave n_clusters out.")
        if count is None and given is not None:
            count = len(given)
        elif count is None:
            count = int(find_clusters(table, None, self.random_state).labels.max()) + 1 if table.columns else 1
        check_whole("n_clusters", count, 1)
        check_between("n_clusters", count, 1, _MOST_CLUSTERS)
        if self.max_leaves is not None:
            check_whole("max_leaves", self.max_leaves, count)
        return count

    def _published(self, method: str, points: Floats, centres: Floats, nearest: Indices) -> CutTree:
        """The method's tree before ExKMC adds to it."""
        if method in ("exgreedy", "exshallow"):
            return exshallow(points, centres, self.depth_factor if method == "exshallow" else 0.0)
        return 0 if (method, self.start) == ("exkmc", "leaf") else imm(points, centres, nearest)

    def _best(
        self,
        rows: ScaledRows,
        sample: ScaledRows,
        centres: Floats,
        nearest: Indices,
        encoder: Encoder,
        rng: np.random.Generator,
    ) -> CutTree:
        def polished(tree: CutTree, on: ScaledRows) -> CutTree:
            return polished_tree(tree, on.points, centres, partial(shortest_place, on.table, encoder))

        def variants(tree: CutTree) -> Iterator[CutTree]:
            yield (better := polished(tree, sample))
            if (self.max_leaves or 0) > len(centres):
                own = means_of(points, tree_labels(better, points), centres)
                tree = exkmc(tree, points, centres, self.max_leaves or 0)
                yield polished(exkmc(better, points, own, self.max_leaves or 0), sample)
                yield polished(tree, sample)
            yield tree  # Rounding can cost more than polishing gains.

        if len(sample.points) > (most := _MOST_PAIRS // len(centres)):
            sample = sample.take(np.sort(rng.choice(len(sample.points), most, replace=False)))
        points = sample.points
        trees = [
            self._published(name, points, centres, _nearest(points, centres))
            for name in ("imm", "exgreedy", "exshallow")
        ]
        trees += searched(rows.points, nearest, centres, self.effort, rng)
        best = min((one for tree in trees for one in variants(tree)), key=lambda one: tree_cost(one, points, centres))
        return best if sample is rows else polished(best, rows)


def _k_means(points: Floats, sample: Floats, n_clusters: int, seed: int) -> Floats:
    if n_clusters == 1:
        return points.mean(axis=0, keepdims=True)
    if len(set(map(bytes, sample + 0.0))) < n_clusters:
        sample = np.unique(points, axis=0) if points.size else points[:1]
        if len(sample) < n_clusters:
            rows = f"{len(sample)} distinct row{'s' * (len(sample) > 1)}"
            raise InputError(f"Cannot make {n_clusters} clusters from {rows}. Ask for fewer.")
    model = KMeans(n_clusters, n_init=10, random_state=seed).fit(sample)
    if sample is not points:
        model = KMeans(n_clusters, init=model.cluster_centers_, max_iter=30).fit(points)
    return model.cluster_centers_[np.sort(np.unique(model.cluster_centers_, axis=0, return_index=True)[1])]


def _nearest(points: Floats, centres: Floats) -> Indices:
    blocks = (points[start : start + _BLOCK] for start in range(0, len(points), _BLOCK))
    return np.concatenate(
        in_threads(lambda block: cdist(np.ascontiguousarray(block), centres, "sqeuclidean").argmin(axis=1), blocks)
    )


def _matched(tree: CutTree, points: Floats, nearest: Indices, centres: Floats) -> CutTree:
    """The tree with each cluster named after the centre that it most overlaps."""
    count = len(centres)
    overlaps = cross_counts(tree_labels(tree, points), nearest, count, count)
    names = linear_sum_assignment(overlaps, maximize=True)[1]
    return with_leaves(tree, lambda leaf: int(names[leaf]))

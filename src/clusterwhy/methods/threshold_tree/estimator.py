"""Clusters as the leaves of a tree of one-column cuts, at a k-means cost close to that of k-means itself."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.utils.validation import check_is_fitted

from ...data.loading import read_columns
from ...data.sampling import as_generator
from ...data.scaling import Scaling, encoder_of, fit_scaler, measurable
from ...data.table import Table
from ...models.estimator import RuleClusterer
from ...models.ruleset import RuleSet
from ...models.simplify import disjoint_rules, from_tree
from ...models.wording import plural
from ...support.arrays import Floats, Indices, cross_counts
from ...support.errors import InputError, check_between, check_choice, check_whole
from ...support.options import option
from ...support.progress import stage
from ...support.threads import in_threads, one_thread
from ..automatic.kmeans import find_clusters
from ..automatic.points import count_distinct
from ..result import numbers_by_size
from .annealing import search_trees
from .published import exkmc, exshallow, imm
from .rules import ScaledRows, TreePath, as_node, polish_tree, tree_path
from .trees import CutTree, map_leaves, means_of, row_costs, tree_cost, tree_labels

TreeMethod = Literal["best", "imm", "exkmc", "exgreedy", "exshallow"]

_MOST_CLUSTERS = 200  # A tree may be as deep as it has clusters, and is walked by recursion.
_SAMPLE = 50_000  # The runs of k-means, and the trees that "best" chooses among, are compared on this many rows.
_MOST_PAIRS = 1_500_000  # Of a sampled row and a centre in "best": ExGreedy's time grows with them.
_REFINED_ROWS = 250_000  # More barely move the centres, and k-means copies them.
_MOST_RUNS, _FEWEST_RUNS = 10, 5  # Of k-means. The more centres there are, the less its runs differ in cost.
_PAIRS_OF_RUNS = 12_000_000  # Of a sampled row and a centre, over all runs.
# With more clusters, IMM and ExGreedy peel them off in long, slow chains, and the search has too few rows to a leaf.
_MOST_SEARCHED = 150
_LOW_PRICE = 0.003  # On depth. ExShallow's tree then stands in for ExGreedy's, without the chains.
_HOPELESS = 1.5  # Polishing never made up for costing so many times as much as another tree.
_BLOCK = 16_384  # Rows whose distances to all centres are held at once.


@dataclass(repr=False, eq=False)
class ThresholdTree(RuleClusterer):
    """Clusters that a small decision tree defines, as close to k-means as such a tree can come.

    Parameters
    ----------
    n_clusters : int, optional
        At most 200. By default the number of ``centres``, or else the number that ``method="kmeans"`` would choose.
    max_leaves : int, optional
        By default one for each cluster. Further leaves are added by ExKMC, and share the clusters.
    method : {"best", "imm", "exkmc", "exgreedy", "exshallow"}, default="best"
        ``"best"`` builds the published trees, searches for others, and keeps the one of least cost.
        The rest are as published.
    random_state : int or None, default=0
        Seeds k-means, the samples and the search.
    centres : table, optional
        The reference centres in place of those of k-means: rows like those of ``X``, in its units.
        Clusters are numbered as these are, and otherwise by falling size.
    depth_factor : float, default=0.03
        What ExShallow pays for a level of depth, as a share of the cost.
    start : {"imm", "leaf"}, default="imm"
        What ExKMC grows from: the tree of IMM, or one leaf.
    effort : float, default=1.0
        Multiplies the length of the search of ``"best"``.
    scaling : {"none", "minmax", "standard", "tamed"}, optional
        How columns are scaled for distances. By default a table of numbers is not scaled, as in k-means. Other tables
        get ``"tamed"``, a robust scaling, as do all under :func:`explain`. Rules are in original units.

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
    IMM: Dasgupta, Frost, Moshkovitz and Rashtchian (2020). ExKMC: Frost, Moshkovitz and Rashtchian (2020).
    ExGreedy: Laber and Murtinho (2021). ExShallow: Laber, Murtinho and Oliveira (2021).

    Examples
    --------
    >>> import clusterwhy as cw
    >>> tree = cw.ThresholdTree(2).fit({"age": [21, 24, 24, 29, 62, 67]})
    >>> tree.labels_.tolist()
    [0, 0, 0, 0, 1, 1]
    >>> tree.explain({"age": 70})
    The row gets cluster 1 by this path:
      age > 50 (it is 70)
    """

    n_clusters: int | None = None
    max_leaves: int | None = None
    method: TreeMethod = "best"
    random_state: int | None = 0
    _: KW_ONLY
    centres: Any = None
    depth_factor: float = 0.03
    start: Literal["imm", "leaf"] = "imm"
    effort: float = 1.0
    scaling: Scaling | None = None

    @stage("Growing a threshold tree")
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the tree.

        Parameters
        ----------
        X : table
            The rows to cluster. They may hold missing values, categories and dates.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : ThresholdTree
            The fitted estimator.
        """
        table, rng = self._read(X), as_generator(self.random_state)
        given = None if self.centres is None else read_columns(self.centres, table.columns)
        n_clusters = self._check_parameters(table, given)
        scaler = fit_scaler(table, self.scaling)
        encoder = encoder_of(scaler)
        parts = [table] if given is None else [table, given]
        sets = [ScaledRows(part, measurable(scaler.transform(part)), encoder) for part in parts]
        rows, points = sets[0], sets[0].points
        sample = rows.sample(_SAMPLE, rng)
        with one_thread():
            if given is None:
                seed = self.random_state if isinstance(self.random_state, int) else int(rng.integers(2**31))
                centres = _k_means(rows, sample, n_clusters, seed, rng)
                names = np.arange(len(centres))
            else:
                names = np.sort(np.unique(sets[1].points, axis=0, return_index=True)[1])
                centres = sets[1].points[names]
            nearest = _nearest(points, centres)
            if len(centres) == 1:
                tree: CutTree = 0
            elif self.method == "best":
                tree = _match_names(self._build_best(rows, sample, centres, nearest, rng), points, nearest, centres)
            else:
                tree = self._build_published(self.method, points, centres, nearest)
                tree = exkmc(tree, points, centres, self.max_leaves or n_clusters)
        labels = tree_labels(tree, points)
        if given is None:
            names = numbers_by_size(np.append(labels, np.arange(len(centres))))
        node = as_node(map_leaves(tree, lambda leaf: int(names[leaf])), encoder, sets)
        self._keep(from_tree(node), table)
        self.disjoint_rules_, self.reference_labels_ = disjoint_rules(node), names[nearest]
        self.cost_ = float(row_costs(points, labels, means_of(points, labels, centres)).sum())
        self.reference_cost_ = float(row_costs(points, nearest, centres).sum())
        # Rounding leaves even a perfect fit some cost.
        floor = 1e-28 * float(np.square(centres).sum()) * len(points) or 1e-300
        self.cost_ratio_ = max(self.cost_, floor) / max(self.reference_cost_, floor)
        return self

    def explain(self, row: Any = None) -> RuleSet | TreePath:
        """Give the rules, or one row's path through the tree.

        Parameters
        ----------
        row : mapping, sequence or table of one row, optional
            The row's values, in the units of ``X``.

        Returns
        -------
        RuleSet or TreePath
            ``rules_`` if no row is given. Either prints in words.
        """
        check_is_fitted(self)
        return self.rules_ if row is None else tree_path(self.rules_, row)

    def _check_parameters(self, table: Table, given: Table | None) -> int:
        """Check the parameters, and give the number of clusters."""
        check_choice("method", self.method, get_args(TreeMethod))
        check_choice("start", self.start, ("imm", "leaf"))
        check_between("depth_factor", self.depth_factor, 0, 1e6)
        check_between("effort", self.effort, 0, 1000)
        count = self.n_clusters
        if given is not None and count not in (None, len(given)):
            raise InputError(f"Got {len(given)} centres, but {option('n_clusters', count)}. Leave that out.")
        if count is None and given is not None:
            count = len(given)
        elif count is None:
            count = int(find_clusters(table, None, self.random_state).labels.max()) + 1 if table.columns else 1
        check_whole("n_clusters", count, 1)
        check_between("n_clusters", count, 1, _MOST_CLUSTERS)
        if self.max_leaves is not None:
            check_whole("max_leaves", self.max_leaves, count)
        return count

    def _build_published(self, method: str, points: Floats, centres: Floats, nearest: Indices) -> CutTree:
        """The method's tree before ExKMC adds to it."""
        if method in ("exgreedy", "exshallow"):
            return exshallow(points, centres, self.depth_factor if method == "exshallow" else 0.0)
        return 0 if (method, self.start) == ("exkmc", "leaf") else imm(points, centres, nearest)

    def _build_best(
        self, rows: ScaledRows, sample: ScaledRows, centres: Floats, nearest: Indices, rng: Generator
    ) -> CutTree:
        """The cheapest on the sample of the published trees and the searched ones, each as it is and polished."""
        sample = sample.sample(_MOST_PAIRS // len(centres), rng)
        points, max_leaves = sample.points, self.max_leaves or 0
        if len(centres) > _MOST_SEARCHED:
            trees = [exshallow(points, centres, price) for price in (_LOW_PRICE, self.depth_factor)]
        else:
            own = _nearest(points, centres)
            trees = [self._build_published(name, points, centres, own) for name in ("imm", "exgreedy", "exshallow")]
            trees += search_trees(rows.points, nearest, centres, self.effort, rng)
        costs = [tree_cost(tree, points, centres) for tree in trees]
        candidates = []
        for tree, cost in zip(trees, costs, strict=True):
            if cost > _HOPELESS * min(costs) and max_leaves <= len(centres):
                continue
            polished = polish_tree(tree, sample, centres)
            candidates.append(polished)
            if max_leaves > len(centres):
                means = means_of(points, tree_labels(polished, points), centres)
                tree = exkmc(tree, points, centres, max_leaves)
                candidates.append(polish_tree(exkmc(polished, points, means, max_leaves), sample, centres))
                candidates.append(polish_tree(tree, sample, centres))
            candidates.append(tree)  # Rounding can cost more than polishing gains.
        best = min(candidates, key=lambda tree: tree_cost(tree, points, centres))
        return best if sample is rows else polish_tree(best, rows, centres)


def _k_means(rows: ScaledRows, sample: ScaledRows, n_clusters: int, seed: int, rng: Generator) -> Floats:
    """The distinct centres of the best of several runs on the sample, after a few more steps on more rows."""
    if n_clusters == 1:
        return rows.points.mean(axis=0, keepdims=True)
    points, more = sample.points, rows.sample(_REFINED_ROWS, rng).points
    if count_distinct(points + 0.0) < n_clusters:  # Adding 0 turns -0 into 0.
        points, more = np.unique(rows.points, axis=0) if points.size else points[:1], rows.points
        if len(points) < n_clusters:
            distinct = plural(len(points), "distinct row")
            raise InputError(f"Cannot make {n_clusters} clusters from {distinct}. Ask for fewer.")
    n_runs = int(np.clip(_PAIRS_OF_RUNS // (n_clusters * len(points)), _FEWEST_RUNS, _MOST_RUNS))
    model = KMeans(n_clusters, n_init=n_runs, random_state=seed).fit(points)
    if points is not more:
        model = KMeans(n_clusters, init=model.cluster_centers_, max_iter=30).fit(more)
    return model.cluster_centers_[np.sort(np.unique(model.cluster_centers_, axis=0, return_index=True)[1])]


def _nearest(points: Floats, centres: Floats) -> Indices:
    blocks = (points[start : start + _BLOCK] for start in range(0, len(points), _BLOCK))
    parts = in_threads(lambda block: cdist(np.ascontiguousarray(block), centres, "sqeuclidean").argmin(axis=1), blocks)
    return np.concatenate(parts)


def _match_names(tree: CutTree, points: Floats, nearest: Indices, centres: Floats) -> CutTree:
    """The tree with each cluster named after the centre that it most overlaps."""
    overlaps = cross_counts(tree_labels(tree, points), nearest, len(centres), len(centres))
    names = linear_sum_assignment(overlaps, maximize=True)[1]
    return map_leaves(tree, lambda leaf: int(names[leaf]))

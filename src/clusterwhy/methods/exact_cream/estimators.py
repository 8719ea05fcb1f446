"""ExACT and CREAM, and their tree of boxes. It grows on demand, so fits of any depth and threshold share its splits."""

import heapq
import itertools
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, get_args

import numpy as np
from msgspec.structs import replace
from sklearn.utils.validation import check_is_fitted

from ...data.sampling import as_generator
from ...data.scaling import Scaling, fit_scaler
from ...data.table import Table
from ...data.target import Output, read_target
from ...models.conditions import Conjunction, all_hold
from ...models.estimator import RuleClusterer
from ...models.rule import Leaf, Node, Outcome, Split
from ...models.ruleset import RuleSet
from ...models.simplify import conjoin, from_tree
from ...search.outcomes import region_outcome
from ...support.arrays import Indices
from ...support.errors import check_between, check_choice, check_whole
from ...support.progress import stage
from ...support.threads import one_thread
from .boxes import BoxMethod, RegionTask, bounding_box, choose_box

# Each side of a box needs two rows.
_FEWEST_ROWS = 4
# What even a perfect formula leaves.
_ROUNDING_ERROR = 1e-12


class Division(NamedTuple):
    box: Conjunction
    inner: "Region"
    outer: "Region"


class Region:
    """Some rows, and the way to them from the root: 1 for each step into a box, and 0 for each step past one."""

    def __init__(self, task: RegionTask, rows: Indices, path: tuple[int, ...] = ()) -> None:
        self.task, self.rows, self.path = task, rows, path

    @cached_property
    def error(self) -> float:
        return self.task.error(self.rows)

    @cached_property
    def outcome(self) -> Outcome:
        assert self.task.answers is not None
        return region_outcome(self.task.table.take(self.rows), self.task.answers.take(self.rows))

    @cached_property
    def division(self) -> Division | None:
        """The region's best box and its two sides, if it has one."""
        task = self.task
        if len(self.rows) < _FEWEST_ROWS or not task.table.columns:
            return None
        # Seeded by the path, so that a region's box does not depend on which regions were split before it.
        rng = np.random.default_rng([task.seed, len(self.path), *self.path])
        with one_thread():
            box = choose_box(task, self.rows, rng)
        if box is None:
            return None
        inside = all_hold(box, task.table)[self.rows]
        inner = Region(task, self.rows[inside], (*self.path, 1))
        outer = Region(task, self.rows[~inside], (*self.path, 0))
        return Division(box, inner, outer)


def grow_rules(root: Region, max_depth: int, error_threshold: float, max_rules: int | None) -> RuleSet:
    """The rules of the tree within these limits. Regions are split in order of their error times their rows."""
    answers = root.task.answers
    divisions: dict[Region, Division] = {}
    pending = [(0.0, root.path, root)]
    while pending and len(divisions) + 1 != max_rules:
        _, path, region = heapq.heappop(pending)
        if len(path) < max_depth and region.error > error_threshold + _ROUNDING_ERROR and region.division:
            _, inner, outer = divisions[region] = region.division
            for side in (inner,) if root.task.nested else (inner, outer):
                heapq.heappush(pending, (-side.error * len(side.rows), side.path, side))
    ids = itertools.count()

    def build_node(region: Region) -> Node:
        if region not in divisions:
            return Leaf(next(ids) if answers is None else region.outcome)
        box, inner, outer = divisions[region]
        yes, no = build_node(inner), build_node(outer)
        return yes if isinstance(yes, Leaf) and yes == no else Split(box, yes, no)

    kind = "cluster" if answers is None else answers.task
    return from_tree(build_node(root), kind, "cluster" if kind == "cluster" else "prediction")


def tighten_rules(rules: RuleSet, table: Table) -> RuleSet:
    """The rules of a tree with the smallest closed boxes that send these rows to the same leaves."""
    assert rules.tree is not None
    tight = from_tree(_tighten_node(rules.tree, table), rules.task, rules.target)
    counted = (replace(rule, conditions=box.conditions) for rule, box in zip(rules, tight, strict=True))
    return replace(tight, rules=tuple(counted))


def _tighten_node(node: Node, table: Table) -> Node:
    if isinstance(node, Leaf):
        return node
    inside = all_hold(node.conditions, table)
    inner = table.take(inside)
    # An infinite value can be no bound, so the box's own conditions stay where they are the tighter ones.
    box = conjoin([*bounding_box(inner), *node.conditions])
    assert box is not None
    return Split(box, _tighten_node(node.yes, inner), _tighten_node(node.no, table.take(~inside)))


@dataclass(repr=False, eq=False)
class BoxClusterer(RuleClusterer):
    """What ExACT and CREAM share: all but whether the rows outside a box are split further."""

    _nested: ClassVar[bool]

    max_depth: int = 2
    error_threshold: float = 0.1
    max_components: int = 3
    output: Output | None = None
    random_state: int | None = 0
    _: KW_ONLY
    max_rules: int | None = None
    max_columns: int = 4
    scaling: Scaling = "minmax"
    boxes: BoxMethod = "annealed"

    @stage("Finding boxes")
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the boxes.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
            It may hold missing values, categories and dates.
        y : array of shape (n_rows,), optional
            Labels or numbers for the rules to give. Without them the rules give cluster ids.

        Returns
        -------
        self
        """
        table = self._read(X)
        root = make_root(self, table, y)
        rules = grow_rules(root, self.max_depth, self.error_threshold, self.max_rules)
        answers = root.task.answers
        self._keep(rules, table, answers.labels if answers else None)
        # The rows until the tight rules take their place. A copy, since the table may be a view of X.
        self._tight: Table | RuleSet = table.take(root.rows)
        return self

    @property
    def tight_rules_(self) -> RuleSet:
        """The rules with each box drawn tightly round its training rows, on every column. Computed on first use."""
        check_is_fitted(self)
        if isinstance(self._tight, Table):
            self._tight = tighten_rules(self.rules_, self._tight)
        return self._tight

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the tight rules, and never the training rows."""
        if hasattr(self, "_tight"):
            self._tight = self.tight_rules_
        return super().__getstate__()


def make_root(clusterer: BoxClusterer, table: Table, y: Any) -> Region:
    """The tree before it grows. A tuner grows it once for all the depths and thresholds that it tries."""
    check_whole("max_depth", clusterer.max_depth, 1)
    check_between("error_threshold", clusterer.error_threshold, 0)
    check_whole("max_components", clusterer.max_components, 2)
    check_whole("max_columns", clusterer.max_columns, 1)
    check_choice("boxes", clusterer.boxes, get_args(BoxMethod))
    if clusterer.max_rules is not None:
        check_whole("max_rules", clusterer.max_rules, 1)
    if clusterer.output == "cluster" or (clusterer.output is None and y is None):
        answers = None
        target = None if y is None else read_target(table, y)
    else:
        answers = target = read_target(table, y, clusterer.output)
    task = RegionTask(
        table=table,
        scaler=fit_scaler(table, clusterer.scaling),
        target=target,
        answers=answers,
        nested=clusterer._nested,
        boxes=clusterer.boxes,
        max_components=clusterer.max_components,
        max_columns=clusterer.max_columns,
        seed=int(as_generator(clusterer.random_state).integers(2**31)),
    )
    return Region(task, np.arange(len(table)))


class ExACT(BoxClusterer):
    """Clusters as nested boxes, each inside the last. Suits concentric clusters.

    Parameters
    ----------
    max_depth : int, default=2
        The most splits on the way to a rule.
    error_threshold : float, default=0.1
        A region with no more error than this is not split. The error is the share of other labels; for numbers, a share
        of the target's range; and for cluster ids, the region's variance as a share of the table's.
    max_components : int, default=3
        Mixtures of 2 up to this many components suggest the boxes.
    output : {"cluster", "label", "constant", "linear"}, optional
        By default cluster ids without ``y``, constants if ``y`` holds measurements, and otherwise labels.
        With ``"cluster"``, ``y`` only guides the mixtures.
    random_state : int or None, default=0
        Seeds the mixtures, the samples and the annealer.
    max_rules : int, optional
        Stop at this many rules, splitting the regions that hold most error first.
    max_columns : int, default=4
        The most columns that one annealed box tests. A published box tests as many as it needs.
    scaling : {"minmax", "standard", "tamed", "none"}, default="minmax"
        How columns are scaled for distances. Rules are in original units.
    boxes : {"annealed", "published"}, default="annealed"
        ``"published"`` draws the tightest box round a mixture's component, once DBSCAN has cleaned it.
        ``"annealed"`` is our variant: it tries more groups of rows, and searches for a few bounds that set each apart.

    Attributes
    ----------
    rules_ : RuleSet
        Inner boxes first, with only the bounds that do work. Its ``tree`` holds the nesting.
    tight_rules_ : RuleSet
        The same rules with each box drawn tightly round its training rows, on every column.
    labels_ : ndarray of shape (n_rows,)
        The rules' answers for the training rows.

    References
    ----------
    F. Sabbatini and R. Calegari (2023).

    Examples
    --------
    >>> import clusterwhy as cw
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = cw.ExACT(max_rules=3).fit(X, y)
    >>> len(model.rules_), bool(model.score(X, y) > 0.9)
    (3, True)
    >>> len(cw.ExACT(max_rules=3, boxes="published").fit(X, y).rules_)
    3
    """

    _nested = True


class CREAM(BoxClusterer):
    """Clusters as boxes that are split further inside and outside. Suits clusters side by side.

    Parameters
    ----------
    max_depth : int, default=2
        The most splits on the way to a rule.
    error_threshold : float, default=0.1
        A region with no more error than this is not split. The error is the share of other labels; for numbers, a share
        of the target's range; and for cluster ids, the region's variance as a share of the table's.
    max_components : int, default=3
        Mixtures of 2 up to this many components suggest the boxes.
    output : {"cluster", "label", "constant", "linear"}, optional
        By default cluster ids without ``y``, constants if ``y`` holds measurements, and otherwise labels.
        With ``"cluster"``, ``y`` only guides the mixtures.
    random_state : int or None, default=0
        Seeds the mixtures, the samples and the annealer.
    max_rules : int, optional
        Stop at this many rules, splitting the regions that hold most error first.
    max_columns : int, default=4
        The most columns that one annealed box tests. A published box tests as many as it needs.
    scaling : {"minmax", "standard", "tamed", "none"}, default="minmax"
        How columns are scaled for distances. Rules are in original units.
    boxes : {"annealed", "published"}, default="annealed"
        ``"published"`` draws the tightest box round a mixture's component, once DBSCAN has cleaned it.
        ``"annealed"`` is our variant: it tries more groups of rows, and searches for a few bounds that set each apart.

    Attributes
    ----------
    rules_ : RuleSet
        Inner boxes first, with only the bounds that do work. Its ``tree`` holds the nesting.
    tight_rules_ : RuleSet
        The same rules with each box drawn tightly round its training rows, on every column.
    labels_ : ndarray of shape (n_rows,)
        The rules' answers for the training rows.

    References
    ----------
    F. Sabbatini and R. Calegari (2023).

    Examples
    --------
    >>> import clusterwhy as cw
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = cw.CREAM(max_rules=3).fit(X, y)
    >>> len(model.rules_), bool(model.score(X, y) > 0.9)
    (3, True)
    >>> len(cw.CREAM(max_rules=3, boxes="published").fit(X, y).rules_)
    3
    """

    _nested = False

"""Trepan: a tree with m-of-n tests, which draws new rows so that deep nodes have as much evidence as the root."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri
from scipy.stats import chi2_contingency, ks_2samp

from ....analysis.audit import Protected
from ....analysis.fidelity import wilson_interval
from ....data.column import Column
from ....data.table import Table, missing_mask, stack
from ....data.target import Output
from ....models.conditions import AtLeast, Condition, all_hold, columns_of
from ....models.rule import Leaf, Node, Split
from ....models.ruleset import RuleSet
from ....models.simplify import disjoint_rules, from_tree
from ....support.arrays import Floats, Indices
from ....support.errors import check_between
from ..base import BaseExtractor
from ..oracle import Oracle, Predictor
from ..trees import put_short_side_first
from .splits import SplitSearch

# A node with more training rows than this, or than ``min_sample``, chooses its test on a sample of them.
_MAX_ROWS = 5000
_MAX_COLUMNS = 64  # Each step of the beam search counts every column.
_MIN_DELTA = 1e-12  # No sample gives certainty.
# Sampling gives up after this many rounds, each of which draws a few times the rows that are wanted.
_MAX_ROUNDS, _OVERSAMPLING = 25, 4
_MAX_COMPARED = 2000  # More rows would only reveal differences too small to matter.


@dataclass
class GrowingNode:
    """A node while the tree grows.

    Attributes
    ----------
    rows, density_rows
        The training rows that reach it, and those whose columns' densities it draws from.
    drawn, answers
        The drawn rows that reach it, and the model's answers for them.
    counts
        The rows of each class in its sample.
    reach
        The product of the branch shares along its path.
    """

    path: tuple[Condition, ...]
    rows: Indices
    density_rows: Indices
    drawn: Table
    answers: Indices
    reach: float
    counts: Indices = field(init=False)
    children: list["GrowingNode"] = field(default_factory=list)

    @property
    def fidelity(self) -> float:
        return float(self.counts.max() / self.counts.sum())

    @property
    def priority(self) -> float:
        return self.reach * (1 - self.fidelity)


@dataclass(repr=False, eq=False)
class Trepan(BaseExtractor):
    """A best-first tree with m-of-n tests (Craven and Shavlik, 1996). For classifiers.

    Parameters
    ----------
    model : estimator or callable, default=None
        Anything fitted that has ``predict``, or a function. It must be set before ``fit``.
    max_internal_nodes : int, default=15
        The most tests in the tree.
    min_sample : int, default=1000
        A node with fewer rows is topped up with drawn ones.
    epsilon : float, default=0.05
        A node is final once its majority holds ``1 - epsilon`` of it.
    delta : float, default=0.05
        That must hold with confidence ``1 - delta``.
    beam_width : int, default=2
        The tests that the m-of-n search keeps at each step.
    significance : float, default=0.05
        The level for accepting a further literal, and for giving a node its own densities.
    max_literals : int, default=5
        The largest n.
    output : {"label", "cluster"}, default=None
        ``"label"`` takes a function's numbers for labels. By default the model's type decides, or else its answers.
    protected : str, int, list of these or table, default=()
        Columns that the rules may not use, and that ``audit_`` reports on.
    random_state : int or None, default=0
        Seeds the drawn rows.

    Attributes
    ----------
    n_short_nodes_ : int
        The nodes whose path is so rare that sampling stopped short of ``min_sample``.
    rules_, tree_, disjoint_rules_, n_queries_, coverage_, audit_
        As for :class:`CART`.

    Examples
    --------
    >>> import itertools, clusterwhy as cw, numpy as np
    >>> X = np.array(list(itertools.product([0, 1], repeat=4)))
    >>> trepan = cw.Trepan(lambda rows: rows[:, :3].sum(axis=1) >= 2).fit(X)
    >>> print(trepan.rules_[0])
    if at least 2 of {...} then True
    """

    outputs = ("label", "cluster")

    model: Predictor | None = None
    max_internal_nodes: int = 15
    min_sample: int = 1000
    epsilon: float = 0.05
    delta: float = 0.05
    beam_width: int = 2
    significance: float = 0.05
    max_literals: int = 5
    output: Output | None = None
    protected: Protected = ()
    random_state: int | None = 0

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        self._check_at_least(max_internal_nodes=0, min_sample=0, beam_width=1, max_literals=1)
        for name, minimum in (("epsilon", 0), ("delta", _MIN_DELTA), ("significance", 0)):
            check_between(name, getattr(self, name), minimum, 0.5)
        oracle = oracle.screen_columns(_MAX_COLUMNS)
        self.n_short_nodes_ = n_tests = 0
        rows = np.arange(len(oracle.table))
        root = GrowingNode((), rows, density_rows=rows, drawn=oracle.table.take(slice(0)), answers=rows[:0], reach=1.0)
        self._top_up(root, oracle, rng)
        leaves = [root] if oracle.table.columns else []
        while leaves and n_tests < self.max_internal_nodes:
            leaf = leaves.pop(int(np.argmax([leaf.priority for leaf in leaves])))
            if not self._is_final(leaf) and (children := self._expand(leaf, oracle, rng)):
                leaf.children = children
                n_tests += 1
                leaves += children
        self.tree_ = put_short_side_first(_collapse(root, oracle), oracle)
        self.disjoint_rules_ = disjoint_rules(self.tree_)
        return from_tree(self.tree_, oracle.target.task).counted(oracle.table, oracle.target.labels)

    def _is_final(self, leaf: GrowingNode) -> bool:
        """By the one-sided Wilson bound on its majority's share."""
        lower, _ = wilson_interval(leaf.fidelity, float(leaf.counts.sum()), z=ndtri(1 - self.delta))
        return leaf.fidelity == 1 or bool(lower >= 1 - self.epsilon)

    def _expand(self, leaf: GrowingNode, oracle: Oracle, rng: np.random.Generator) -> list[GrowingNode]:
        """The leaf's children, of which the first passes its test. None at all if no test gains."""
        max_rows = max(_MAX_ROWS, self.min_sample)
        rows = leaf.rows if len(leaf.rows) <= max_rows else rng.choice(leaf.rows, max_rows, replace=False)
        sample = stack([oracle.table.take(rows), leaf.drawn])
        search = SplitSearch(sample, np.r_[oracle.target.values[rows], leaf.answers])
        banned = {column.name for column in columns_of(test for test in leaf.path if isinstance(test, AtLeast))}
        if (found := search.best(banned, self.beam_width, self.significance, self.max_literals)) is None:
            return []
        test = search.condition(found, oracle)
        if not 0 < (share := float(test.holds(sample).mean())) < 1:
            return []
        real_passes = test.holds(oracle.table.select(test.columns).take(leaf.rows))
        drawn_passes = test.holds(leaf.drawn)
        children = []
        for side, condition, part in ((True, test, share), (False, test.opposite(), 1 - share)):
            path, rows = (*leaf.path, condition), leaf.rows[real_passes == side]
            density_rows = leaf.density_rows
            has_enough = len(rows) >= max(self.min_sample, 1)
            if has_enough or densities_differ(oracle, rows, density_rows, path, self.significance):
                density_rows = rows
            drawn, answers = leaf.drawn.take(drawn_passes == side), leaf.answers[drawn_passes == side]
            child = GrowingNode(path, rows, density_rows, drawn, answers, reach=leaf.reach * part)
            children.append(self._top_up(child, oracle, rng))
        return children

    def _top_up(self, node: GrowingNode, oracle: Oracle, rng: np.random.Generator) -> GrowingNode:
        """The node with ``min_sample`` rows if they can be drawn, and with its class counts."""
        shortfall = self.min_sample - len(node.rows) - len(node.drawn)
        if shortfall > 0 and oracle.table.columns:
            drawn = draw_rows(oracle, node.density_rows, node.path, shortfall, rng)
            node.answers = np.r_[node.answers, oracle.ask(drawn, rng.choice(node.density_rows, len(drawn)))]
            node.drawn = stack([node.drawn, drawn])
            self.n_short_nodes_ += len(drawn) < shortfall
        node.counts = np.bincount(np.r_[oracle.target.values[node.rows], node.answers])
        return node


def _collapse(node: GrowingNode, oracle: Oracle) -> Node:
    """The finished tree, with each subtree of one class as a leaf."""
    if not node.children:
        return Leaf(oracle.classes[int(node.counts.argmax())])
    yes, no = (_collapse(child, oracle) for child in node.children)
    return yes if isinstance(yes, Leaf) and yes == no else Split(node.children[0].path[-1:], yes, no)


def densities_differ(oracle: Oracle, rows: Indices, others: Indices, path: Sequence[Condition], alpha: float) -> bool:
    """Whether two sets of training rows differ in some column that the path does not test, by Bonferroni's rule."""
    tested = {column.name for column in columns_of(path)}
    free = [column for column in oracle.table.columns if column.name not in tested]
    rows, others = (some[:: len(some) // _MAX_COMPARED + 1] for some in (rows, others))
    return len(rows) > 1 and any(_p_value(oracle, column, rows, others) * len(free) < alpha for column in free)


def _p_value(oracle: Oracle, column: Column, rows: Indices, others: Indices) -> float:
    first, second = (oracle.table[column][some].astype(np.float64) for some in (rows, others))
    if column.kind == "category":
        codes = np.unique(np.r_[first, second], return_inverse=True)[1]
        counts = [np.bincount(some, minlength=codes.max() + 1) for some in np.split(codes, [len(first)])]
        return float(chi2_contingency(counts).pvalue)
    first, second = (np.where(missing_mask(some), np.inf, some) for some in (first, second))
    return float(ks_2samp(first, second, method="asymp").pvalue)


def draw_rows(
    oracle: Oracle, density_rows: Indices, path: Sequence[Condition], n_rows: int, rng: np.random.Generator
) -> Table:
    """Up to ``n_rows`` that meet the path, with each column drawn on its own from its density in ``density_rows``.

    A plain test truncates its column's density. An m-of-n test rejects whole rows.
    """
    columns, joint = oracle.table.columns, [test for test in path if isinstance(test, AtLeast)]

    def draw_column(column: Column, size: int) -> Floats:
        domain = oracle.domain(column)
        bandwidth = domain.span / np.sqrt(len(density_rows))
        values = domain.jitter(oracle.table[column][rng.choice(density_rows, size)], bandwidth, rng)
        tests = [test for test in path if not isinstance(test, AtLeast) and test.column.name == column.name]
        return values[all_hold(tests, Table([column], [values], size))]

    def draw_meeting(tested: Sequence[Column], tests: Sequence[Condition]) -> Table:
        batches: list[Table] = []
        while sum(map(len, batches)) < n_rows and len(batches) < _MAX_ROUNDS:
            values = [draw_column(column, _OVERSAMPLING * n_rows) for column in tested]
            size = min(map(len, values))
            batch = Table(tested, (some[:size] for some in values), size)
            batches.append(batch.take(all_hold(tests, batch)))
        return stack(batches).take(slice(n_rows))

    # No column is in two m-of-n tests of one path, so each test's columns can be drawn apart from the rest.
    groups = [draw_meeting(test.columns, [test]) for test in joint]
    groups += [draw_meeting([column], []) for column in columns_of(path) if column not in columns_of(joint)]
    size = min(map(len, groups), default=n_rows)
    drawn = {name: some[:size] for group in groups for name, some in group.values.items()}
    return Table(columns, (drawn[c.name] if c.name in drawn else draw_column(c, size) for c in columns), size)

"""Trepan: a tree with m-of-n tests, which draws new rows so that deep nodes have as much evidence as the root."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from ....analysis.audit import Protected
from ....data.table import Table, stacked
from ....data.target import Output
from ....models.conditions import AtLeast, Condition, columns_of
from ....models.rule import Leaf, Node, Split
from ....models.ruleset import RuleSet
from ....models.simplify import disjoint_rules, from_tree
from ....support.arrays import Indices
from ....support.errors import check_between, check_whole
from ..base import BaseExtractor
from ..oracle import Oracle
from ..trees import short_side_first
from . import marginals
from .splits import SplitSearch

# A node with more training rows than this, or than ``min_sample``, chooses its test on a sample of them.
_MOST_ROWS = 5000
_MOST_COLUMNS = 64


@dataclass
class Branch:
    """A node while the tree grows.

    Attributes
    ----------
    rows, model_rows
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
    model_rows: Indices
    drawn: Table
    answers: Indices
    counts: Indices
    reach: float
    children: "tuple[Branch, Branch] | None" = None

    @property
    def fidelity(self) -> float:
        return float(self.counts.max() / self.counts.sum())

    @property
    def priority(self) -> float:
        return self.reach * (1 - self.fidelity)


class Trepan(BaseExtractor):
    """A best-first tree with m-of-n tests (Craven and Shavlik, 1996). For classifiers.

    Parameters
    ----------
    model
        Anything with ``predict``, or a function.
    max_internal_nodes
        The most tests in the tree.
    min_sample
        A node with fewer rows is topped up with drawn ones.
    epsilon, delta
        A node is final once its majority holds ``1 - epsilon`` of it, with confidence ``1 - delta``.
    beam_width, max_literals
        The tests that the m-of-n search keeps at each step, and the largest n.
    significance
        The level for accepting a further literal, and for giving a node its own densities.
    output
        ``"label"`` takes a function's numbers for labels.
    protected
        Columns that the rules may not use, and that ``audit_`` reports on.

    Attributes
    ----------
    tree_ : Leaf or Split
    disjoint_rules_ : tuple of Rule
        One rule for each leaf, with its whole path. Any row meets exactly one.
    n_short_nodes_ : int
        The nodes whose path is so rare that sampling stopped short of ``min_sample``.
    """

    outputs = ("label", "cluster")

    def __init__(
        self,
        model: Any = None,
        max_internal_nodes: int = 15,
        min_sample: int = 1000,
        epsilon: float = 0.05,
        delta: float = 0.05,
        beam_width: int = 2,
        significance: float = 0.05,
        max_literals: int = 5,
        output: Output | None = None,
        protected: Protected = (),
        random_state: int | None = 0,
    ) -> None:
        self.model = model
        self.max_internal_nodes = max_internal_nodes
        self.min_sample = min_sample
        self.epsilon = epsilon
        self.delta = delta
        self.beam_width = beam_width
        self.significance = significance
        self.max_literals = max_literals
        self.output = output
        self.protected = protected
        self.random_state = random_state

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        for name, least in (("max_internal_nodes", 0), ("min_sample", 0), ("beam_width", 1), ("max_literals", 1)):
            check_whole(name, getattr(self, name), least)
        for name in ("epsilon", "delta", "significance"):
            check_between(name, getattr(self, name), 1e-12 if name == "delta" else 0, 0.5)
        self.n_short_nodes_, oracle = 0, oracle.narrowed(_MOST_COLUMNS)
        rows, nothing = np.arange(len(oracle.table)), slice(0)
        root = Branch((), rows, rows, oracle.table.take(nothing), rows[nothing], np.bincount(oracle.target.values), 1.0)
        leaves, n_tests = [self._topped_up(root, oracle, rng)] if oracle.table.columns else [], 0
        while leaves and n_tests < self.max_internal_nodes:
            leaf = leaves.pop(int(np.argmax([leaf.priority for leaf in leaves])))
            if not self._is_final(leaf) and (children := self._expanded(leaf, oracle, rng)):
                leaf.children, n_tests = children, n_tests + 1
                leaves += children
        self.tree_ = short_side_first(_collapsed(root, oracle), oracle)
        self.disjoint_rules_ = disjoint_rules(self.tree_)
        return from_tree(self.tree_, oracle.target.task).counted(oracle.table, oracle.target.labels)

    def _is_final(self, leaf: Branch) -> bool:
        """By the one-sided Wilson bound on its majority's share."""
        n, share, z = leaf.counts.sum(), leaf.fidelity, ndtri(1 - self.delta)
        least = (share + z**2 / (2 * n) - z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))) / (1 + z**2 / n)
        return share == 1 or bool(least >= 1 - self.epsilon)

    def _expanded(self, leaf: Branch, oracle: Oracle, rng: np.random.Generator) -> tuple[Branch, Branch] | None:
        most = max(_MOST_ROWS, self.min_sample)
        rows = leaf.rows if len(leaf.rows) <= most else rng.choice(leaf.rows, most, replace=False)
        sample = stacked([oracle.table.take(rows), leaf.drawn])
        search = SplitSearch(sample, np.r_[oracle.target.values[rows], leaf.answers])
        banned = {column.name for column in columns_of(test for test in leaf.path if isinstance(test, AtLeast))}
        if (found := search.best(banned, self.beam_width, self.significance, self.max_literals)) is None:
            return None
        test = search.condition(found, oracle)
        if not 0 < (share := float(test.holds(sample).mean())) < 1:
            return None
        real, made = test.holds(oracle.table.select(test.columns).take(leaf.rows)), test.holds(leaf.drawn)
        children = []
        for side, condition, part in ((True, test, share), (False, test.opposite(), 1 - share)):
            path, rows = (*leaf.path, condition), leaf.rows[real == side]
            is_own = len(rows) >= max(self.min_sample, 1)
            is_own = is_own or marginals.differ(oracle, rows, leaf.model_rows, path, self.significance)
            drawn, answers = leaf.drawn.take(made == side), leaf.answers[made == side]
            child = Branch(
                path, rows, rows if is_own else leaf.model_rows, drawn, answers, leaf.counts, leaf.reach * part
            )
            children.append(self._topped_up(child, oracle, rng))
        return children[0], children[1]

    def _topped_up(self, node: Branch, oracle: Oracle, rng: np.random.Generator) -> Branch:
        if (lacking := self.min_sample - len(node.rows) - len(node.drawn)) > 0:
            drawn = marginals.draw(oracle, node.model_rows, node.path, lacking, rng)
            node.answers = np.r_[node.answers, oracle.ask(drawn, rng.choice(node.model_rows, len(drawn)))]
            node.drawn = stacked([node.drawn, drawn])
            self.n_short_nodes_ += len(drawn) < lacking
        node.counts = np.bincount(np.r_[oracle.target.values[node.rows], node.answers])
        return node


def _collapsed(node: Branch, oracle: Oracle) -> Node:
    if node.children is None:
        return Leaf(oracle.classes[int(node.counts.argmax())])
    yes, no = (_collapsed(child, oracle) for child in node.children)
    return yes if isinstance(yes, Leaf) and yes == no else Split(node.children[0].path[-1:], yes, no)

"""REAL: for each class, conjunctions that are widened for as long as the model agrees."""

from typing import Any, Literal

import numpy as np

from ..description.audit import Protected
from ..rules.outputs import Output
from ..rules.rule import Rule
from ..rules.ruleset import RuleSet
from ..rules.simplify import conjoin
from ..support.errors import check_choice, check_whole
from ..table.table import Indices, Mask, Table
from .base import BaseExtractor, with_default
from .oracle import Oracle
from .subsets import Discrete, Subsets

# Rows that are generalised side by side, so that their questions share a batch.
_LARGEST_WAVE = 128


class REAL(BaseExtractor):
    """Rules that hold wherever the model was asked (Craven and Shavlik, 1994). For classifiers.

    Parameters
    ----------
    model
        Anything with ``predict``, or a function.
    discretisation, bins
        Numbers and dates are cut into ``bins`` of ``"equal_frequency"``, or between the classes if ``"supervised"``.
    max_queries
        A widening with more new combinations than this is tested on so many of them.
    n_synthetic
        Random rows to start rules from, after the training rows.
    max_rules, max_tested
        The search ends once there are so many rules, or once so many combinations were tested.
        The rows that are left get the default.
    max_columns
        Of more columns, the rules use those that best tell the answers apart. The others are copied from real rows.
    output
        ``"label"`` takes a function's numbers for labels.
    protected
        Columns that the rules may not use, and that ``audit_`` reports on.

    Attributes
    ----------
    sampled_, impure_ : tuple of bool
        For each rule before the default: whether a test of it was sampled, and whether the model gives other answers
        in it too. An impure rule is one combination of bins.
    """

    outputs = ("label", "cluster")

    def __init__(
        self,
        model: Any = None,
        discretisation: Literal["equal_frequency", "supervised"] = "equal_frequency",
        bins: int = 3,
        max_queries: int = 1000,
        n_synthetic: int = 0,
        max_rules: int = 1024,
        max_tested: int = 300_000,
        max_columns: int = 32,
        output: Output | None = None,
        protected: Protected = (),
        random_state: int | None = 0,
    ) -> None:
        self.model = model
        self.discretisation = discretisation
        self.bins = bins
        self.max_queries = max_queries
        self.n_synthetic = n_synthetic
        self.max_rules = max_rules
        self.max_tested = max_tested
        self.max_columns = max_columns
        self.output = output
        self.protected = protected
        self.random_state = random_state

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        check_choice("discretisation", self.discretisation, ("equal_frequency", "supervised"))
        for name, least in (("bins", 2), ("max_queries", 1), ("n_synthetic", 0), ("max_rules", 1), ("max_tested", 1)):
            check_whole(name, getattr(self, name), least)
        check_whole("max_columns", self.max_columns, 1)
        oracle = oracle.narrowed(self.max_columns)
        n_rows, n_bins = len(oracle.table), None if self.discretisation == "supervised" else self.bins
        self.sampled_: tuple[bool, ...] = ()
        self.impure_: tuple[bool, ...] = ()
        if not oracle.table.columns:
            return with_default([], np.zeros(n_rows, np.intp), oracle)
        columns = [Discrete.of(oracle, column, n_bins) for column in oracle.table.columns]
        values = (rng.choice(column.typical, self.n_synthetic) for column in columns)
        seeds = oracle.with_drawn(
            Table(oracle.table.columns, values, self.n_synthetic), oracle.anyone(self.n_synthetic, rng)
        )
        subsets = Subsets(seeds, columns, self.max_queries, self.max_tested, rng)
        masks, labels, sampled, impure = self._covering(subsets)
        covers = subsets.covers(masks)
        sizes = np.bitwise_count(covers & subsets.packed(np.arange(len(seeds.table)) < n_rows)).sum(axis=1, dtype=int)
        order = np.lexsort((-sizes, labels, -np.bincount(seeds.target.values)[labels]))
        order = order[~_contained(masks, labels)[order]]
        rules: list[Rule] = []
        fired, left = np.full(n_rows, len(order)), ~np.zeros_like(covers[0])
        for at in order:
            parts = (
                part
                for column, mask in zip(columns, masks[at].tolist(), strict=True)
                for part in column.conditions(mask)
            )
            fired[subsets.unpacked(covers[at] & left)[:n_rows]] = len(rules)
            left &= ~covers[at]
            rules.append(Rule(conjoin(parts) or (), oracle.classes[labels[at]]))
        self.sampled_, self.impure_ = tuple(sampled[order].tolist()), tuple(impure[order].tolist())
        return with_default(rules, fired, oracle)

    def _covering(self, subsets: Subsets) -> tuple[Indices, Indices, Mask, Mask]:
        """A rule from each row in turn that none covers yet: its bins, its label, and if it is sampled or impure."""
        found: list[tuple[Any, ...]] = []
        left, wave = np.ones(len(subsets.oracle.table), bool), 1
        while left.any() and len(found) < self.max_rules and subsets.n_tested < self.max_tested:
            rows, before = np.flatnonzero(left)[:wave], len(found)
            rules = subsets.generalised(rows)
            for row, inside, *rule in zip(rows, subsets.covers(rules[0]), *rules, strict=True):
                if left[row] and len(found) < self.max_rules:
                    left &= ~subsets.unpacked(inside)
                    found.append(tuple(rule))
            # Work on a row that an earlier rule of its wave covers is wasted, and a wave should not overrun the budget.
            affordable = (self.max_tested - subsets.n_tested) * len(found) // subsets.n_tested
            wave = max(1, min(2 * (len(found) - before), affordable, _LARGEST_WAVE))
        masks, labels, sampled, impure = map(np.array, zip(*found, strict=True))
        return masks, labels, sampled, impure


def _contained(masks: Indices, labels: Indices) -> Mask:
    """Which rules lie within another of their class. No two are equal."""
    return np.array(
        [
            (((mask & ~masks) == 0).all(axis=1) & (labels == label)).sum() > 1
            for mask, label in zip(masks, labels, strict=True)
        ]
    )

"""The default extractor: the rule list search, on the training rows and on rows drawn near them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...analysis.audit import Protected
from ...analysis.rule_list import check_budget, fit_rule_list
from ...data.dataset import Dataset
from ...data.table import Table
from ...data.target import Output
from ...models.rule import Linear
from ...models.ruleset import RuleSet
from ...search.rule_list import working_rules
from ...support.arrays import Mask
from .base import BaseExtractor
from .formulas import find_formula_rules, polish_rules
from .oracle import Oracle

# A table is filled up to so many rows, with no more than so many drawn near each of its own.
_ENOUGH_ROWS, _COPIES = 12_000, 20
# The furthest that drawn values stray, in standard deviations of their column. The more rows, the less they do.
_MOST_BLUR = 0.3
# The rows that are drawn to find some near a boundary, and the most cells that they may have.
_BOUNDARY_DRAWS, _MOST_CELLS = 40_000, 4_000_000
# Formulas are harder to read than constants, so they must leave no more than this share of the squared error.
_FORMULAS_PAY = 0.7


@dataclass(repr=False, eq=False)
class ListExtractor(BaseExtractor):
    """The estimator behind :func:`clusterwhy.extract`, which describes its parameters."""

    outputs = ("label", "cluster", "constant", "linear")
    draws_rows = False

    model: Any = None
    max_comparisons: int | None = None
    output: Output | None = None
    protected: Protected = ()
    random_state: int | None = 0

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        check_budget(self.max_comparisons)
        n_rows = len(oracle.table)
        if oracle.model is None or not oracle.table.columns or n_rows >= _ENOUGH_ROWS:
            rules = self._search(oracle, rng)
        else:
            donors = np.resize(rng.permutation(n_rows), min(_COPIES * n_rows, _ENOUGH_ROWS - n_rows))
            filled = oracle.with_drawn(_draw_near(oracle.table.take(donors), oracle, rng), donors)
            rules = _sharpen(self._search(filled, rng), oracle, filled, rng)
        sizes = np.bincount(rules.fired(oracle.table), minlength=len(rules))
        rules = RuleSet(working_rules(rules, [rule.outcome for rule in rules], sizes)[0], oracle.target.task)
        return rules.counted(oracle.table, oracle.target.labels)

    def _search(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        table, target = oracle.table, oracle.target
        if target.output == "linear":
            return find_formula_rules(oracle, self.max_comparisons, rng)
        rules, _ = fit_rule_list(Dataset(table, target.labels or target.values), self.max_comparisons, rng)
        if not target.is_numeric or self.output is not None:
            return rules
        formulas = find_formula_rules(oracle, self.max_comparisons, rng)
        return formulas if _error(formulas, oracle) < _FORMULAS_PAY * _error(rules, oracle) else rules


def _draw_near(table: Table, oracle: Oracle, rng: np.random.Generator) -> Table:
    """A row near each of these. Such rows show the model where the table is, which a uniform draw does not."""
    blur = min(_MOST_BLUR, 2 / np.cbrt(len(oracle.table)))
    domains = [oracle.domain(column) for column in table.columns]
    values = (domain.jitter(table[domain.column], blur * domain.spread, rng) for domain in domains)
    return Table(table.columns, values, len(table))


def _sharpen(rules: RuleSet, oracle: Oracle, filled: Oracle, rng: np.random.Generator) -> RuleSet:
    """Ask about many more rows near the rules' boundaries, and settle the thresholds with them."""

    def near_boundary(table: Table) -> Mask:
        return rules.fired(_draw_near(table.select(rules.inputs), oracle, rng)) != rules.fired(table)

    n_draws = min(_BOUNDARY_DRAWS, _MOST_CELLS // len(oracle.table.columns))
    donors = oracle.random_donors(n_draws, rng)
    drawn = _draw_near(oracle.table.take(donors), oracle, rng)
    is_near, was_near = near_boundary(drawn), near_boundary(filled.table)
    if not is_near.any():
        return rules
    probed = filled.with_drawn(drawn.take(is_near), donors[is_near])
    # The boundaries now have more rows, each of which counts for less, so that no part of the table gains weight.
    weights = np.where(np.r_[was_near, is_near[is_near]], len(filled.table) / (len(filled.table) + n_draws), 1)
    return polish_rules(rules, probed.table, probed.target, weights)


def _error(rules: RuleSet, oracle: Oracle) -> float:
    """The squared error, raised for the numbers that were fitted, as in Akaike's final prediction error."""
    n_rows, target = len(oracle.table), oracle.target
    n_fitted = len(rules) + sum(len(rule.outcome.terms) for rule in rules if isinstance(rule.outcome, Linear))
    error = float(np.square((rules.predict(oracle.table) - target.values) / target.span).mean())
    return error * (n_rows + n_fitted) / max(n_rows - n_fitted, 1)

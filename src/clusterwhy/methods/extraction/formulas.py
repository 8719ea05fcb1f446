"""An ordered list of boxes with linear formulas, grown by the cut that lowers the squared error most for its size."""

from typing import NamedTuple

import numpy as np

from ...data.table import Table
from ...data.target import Target
from ...models.rule import Linear, Outcome, Rule
from ...models.ruleset import RuleSet
from ...search.outcomes import region_outcome
from ...search.polish import polish_thresholds
from ...support.arrays import Floats, Indices
from .axes import BoxSpace
from .oracle import Oracle

_SAMPLE, _MOST_COLUMNS, _MOST_TERMS, _CUTS = 12_000, 24, 12, 15
# The shares of the variance that a comparison must explain when there is no budget, and that a term must.
_WORTH_A_COMPARISON, _WORTH_A_TERM = 0.005, 0.0003
_ROUNDS_OF_POLISH = 3


class _Entry(NamedTuple):
    """A box, and the rows in it that no earlier box takes."""

    low: Floats
    high: Floats
    rows: Indices


class _FormulaSplit(NamedTuple):
    gain: float
    cost: int
    new: _Entry
    rest: _Entry


def formula_rules(oracle: Oracle, budget: int | None, rng: np.random.Generator) -> RuleSet:
    """The list within a budget of comparisons, or with None, the one after which they stop paying."""
    oracle = oracle.giving("linear")
    sample = oracle.sample(_SAMPLE, rng).narrowed(_MOST_COLUMNS)
    search = _FormulaSearch(BoxSpace(sample))
    rules = RuleSet(tuple(Rule(search.space.conditions(*entry[:2]), 0.0) for entry in search.grown(budget)), "number")
    for _ in range(_ROUNDS_OF_POLISH if len(rules) > 1 else 0):
        rules = repolished(search.fitted(rules), sample.table, sample.target)
    return search.fitted(rules)


def repolished(rules: RuleSet, table: Table, target: Target, weights: Floats | float = 1.0) -> RuleSet:
    """The rules with each bound moved to the short number that suits these rows best. The outcomes stay."""

    def loss(index: int) -> Floats:
        outcome = rules[index].outcome
        if not target.is_numeric:
            return weights * (target.values != target.classes.index(outcome))
        answers = outcome.evaluate(table) if isinstance(outcome, Linear) else outcome
        return weights * np.square((answers - target.values) / target.span)

    boxes = polish_thresholds([rule.conditions for rule in rules], table, loss)
    kept = (Rule(box, rule.outcome) for box, rule in zip(boxes, rules, strict=True) if box is not None)
    return RuleSet(tuple(kept), rules.task)


class _FormulaSearch:
    """Least squares from the products of ``examples``: a one, the standardised numbers, and the answer."""

    def __init__(self, space: BoxSpace) -> None:
        self.space, self.table = space, space.oracle.table
        self.inputs = [at for at, column in enumerate(self.table.columns) if column.kind == "number"]
        raw = np.vstack([space.places[self.inputs], space.oracle.target.scaled]).T
        spread = raw.std(axis=0)
        self.examples = np.column_stack([np.ones(len(raw)), (raw - raw.mean(axis=0)) / np.where(spread, spread, 1)])

    def grown(self, budget: int | None) -> list[_Entry]:
        ends = np.full(len(self.space.axes), np.inf)
        entries = [_Entry(-ends, ends, np.arange(len(self.table)))]
        options, left = [self._divisions(entries[0])], np.inf if budget is None else budget
        worth = len(self.table) * (_WORTH_A_COMPARISON if budget is None else 1e-5)
        while True:
            affordable = [(at, one) for at, found in enumerate(options) for one in found if one.cost <= left]
            at, best = max(affordable, key=lambda pair: pair[1].gain / pair[1].cost, default=(0, None))
            if best is None or best.gain < worth * best.cost:
                return entries
            left -= best.cost
            entries[at : at + 1] = best.new, best.rest
            options[at : at + 1] = self._divisions(best.new), self._divisions(best.rest)

    def fitted(self, rules: RuleSet) -> RuleSet:
        """Each rule with the formula of its rows. A rule without rows goes."""
        fired = rules.fired(self.table)
        kept = [Rule(rules[at].conditions, self._formula(np.flatnonzero(fired == at))) for at in np.unique(fired)]
        return RuleSet((*kept[:-1], Rule((), kept[-1].outcome)), "number")

    def _divisions(self, entry: _Entry) -> list[_FormulaSplit]:
        """The best cut on each axis. Its cheaper side becomes a new rule before the entry."""
        examples = self.examples[entry.rows]
        n_rows, width = examples.shape
        least = max(3 * width, len(self.table) // 100)
        total, found = examples.T @ examples, []
        before = float(_residuals(total))
        for at, axis in enumerate(self.space.axes if n_rows >= 2 * least else []):
            places = self.space.places[at, entry.rows]
            order = np.argsort(places)
            ordered = places[order]
            ends = np.unique(
                np.searchsorted(ordered, ordered[np.linspace(least, n_rows - least, _CUTS, dtype=int) - 1], "right")
            )
            if not len(ends := ends[ends <= n_rows - least]):
                continue
            below = np.cumsum([part.T @ part for part in np.split(examples[order], ends)[:-1]], axis=0)
            gains = before - _residuals(below) - _residuals(total - below)
            end = ends[gains.argmax()]
            room = (ordered[end] - ordered[end - 1]) / 2
            # A second formula always fits a little better, by luck.
            gain = float(gains.max()) - (2 * width + 10) * before / n_rows
            for cut in axis.cuts([ordered[end - 1] + room], room, entry.low[at], entry.high[at]):
                lower = _Entry(
                    entry.low, np.where(np.arange(len(entry.low)) == at, cut, entry.high), entry.rows[places <= cut]
                )
                upper = _Entry(
                    np.where(np.arange(len(entry.low)) == at, cut, entry.low), entry.high, entry.rows[places > cut]
                )
                new, rest = sorted((lower, upper), key=lambda side: (self._cost(side), len(side.rows)))
                found.append(_FormulaSplit(gain, self._cost(new), new, entry._replace(rows=rest.rows)))
        return found

    def _cost(self, entry: _Entry) -> int:
        return sum(condition.n_comparisons for condition in self.space.conditions(entry.low, entry.high))

    def _formula(self, rows: Indices) -> Outcome:
        """With the terms that earn their place, chosen one at a time."""
        products = self.examples[rows].T @ self.examples[rows]
        chosen, left = [0], list(range(1, len(self.inputs) + 1))
        error = _residuals(products[np.ix_([0, -1], [0, -1])])
        while left and len(chosen) <= min(_MOST_TERMS, len(rows) // 4):
            options = np.array([[*chosen, term, -1] for term in left])
            errors = _residuals(products[options[:, :, None], options[:, None, :]])
            if error - errors.min() < max(_WORTH_A_TERM * len(rows), 4 * errors.min() / len(rows), 0.01 * errors.min()):
                break
            chosen.append(left.pop(int(errors.argmin())))
            error = errors[errors.argmin()]
        columns = [self.table.columns[self.inputs[term - 1]] for term in sorted(chosen[1:])]
        return region_outcome(self.table.select(columns).take(rows), self.space.oracle.target.take(rows))


def _residuals(products: Floats) -> Floats:
    """The squared error that is left when the last column is fitted to the others."""
    moments, ridge = products[..., :-1, -1:], 1e-6 * np.eye(products.shape[-1] - 1)
    weights = np.linalg.solve(products[..., :-1, :-1] + ridge, moments)
    return np.maximum(products[..., -1, -1] - (weights * moments).sum(axis=(-2, -1)), 0)

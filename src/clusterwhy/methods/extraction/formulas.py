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

# These bound the time of a search: its rows and columns, the cuts tried on each axis, and the rounds of refitting.
_MAX_ROWS, _MAX_COLUMNS, _CUTS_PER_AXIS, _POLISH_ROUNDS = 12_000, 24, 15, 3
_MAX_TERMS = 12  # A longer formula is not read.
# These guard against fitting noise, at the price of missing small regions: the least share of the rows on each side
# of a cut, the rows for each coefficient there, and the rows for each term of a printed formula.
_MIN_SIDE_SHARE, _ROWS_PER_COEFFICIENT, _ROWS_PER_TERM = 0.01, 3, 4
# A second formula fits a little better by luck: by twice the noise variance for each coefficient, as in Mallows' Cp,
# and by so many times that variance for the choice of the cut. A chosen term is charged likewise.
_CUT_PENALTY, _TERM_PENALTY = 10, 4
# Length against fidelity: the shares of all variance that a comparison must explain without a budget and with one.
_MIN_COMPARISON_GAIN, _MIN_BUDGETED_GAIN = 0.005, 1e-5
# A term must explain this share of all variance, and this share of what the formula leaves.
_MIN_TERM_GAIN, _MIN_TERM_GAIN_OF_RESIDUAL = 0.0003, 0.01
_RIDGE = 1e-11  # For each row: just enough to solve where columns repeat each other.


def find_formula_rules(oracle: Oracle, budget: int | None, rng: np.random.Generator) -> RuleSet:
    """The list within a budget of comparisons, or with None, the one after which they stop paying."""
    sample = oracle.with_output("linear").sample(_MAX_ROWS, rng).screen_columns(_MAX_COLUMNS)
    search = _FormulaSearch(BoxSpace(sample))
    boxes = [search.space.conditions(entry.low, entry.high) for entry in search.grow(budget)]
    rules = RuleSet(tuple(Rule(box, 0.0) for box in boxes), "number")
    if len(rules) > 1:
        for _ in range(_POLISH_ROUNDS):
            rules = polish_rules(search.fit_formulas(rules), sample.table, sample.target)
    return search.fit_formulas(rules)


def polish_rules(rules: RuleSet, table: Table, target: Target, weights: Floats | float = 1.0) -> RuleSet:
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


def solve_least_squares(gram: Floats) -> Floats:
    """The coefficients that fit the last column to the others, from one Gram matrix or a stack of them.

    The first column is all ones. Searches solve from Gram matrices because those of two sets of rows add up.
    A formula that is printed is fitted once more on its rows, by ``region_outcome``.
    """
    ridge = _RIDGE * gram[..., :1, :1] * np.eye(gram.shape[-1] - 1)
    coefficients = np.linalg.solve(gram[..., :-1, :-1] + ridge, gram[..., :-1, -1:])
    return np.asarray(coefficients[..., 0], np.float64)


def _squared_error(gram: Floats) -> Floats:
    explained = (solve_least_squares(gram) * gram[..., :-1, -1]).sum(axis=-1)
    return np.maximum(gram[..., -1, -1] - explained, 0)


class _FormulaEntry(NamedTuple):
    """A box of the list, and the rows in it that no earlier box takes."""

    low: Floats
    high: Floats
    rows: Indices


class _FormulaSplit(NamedTuple):
    """An entry as two: ``new`` goes before ``rest``, and adds ``cost`` comparisons."""

    gain: float
    cost: int
    new: _FormulaEntry
    rest: _FormulaEntry


class _FormulaSearch:
    """Grows the list on ``examples``, whose columns are 1, the standardised numbers and the standardised answer."""

    def __init__(self, space: BoxSpace) -> None:
        self.space, self.table = space, space.oracle.table
        self.inputs = [at for at, column in enumerate(self.table.columns) if column.kind == "number"]
        raw = np.vstack([space.coordinates[self.inputs], space.oracle.target.scaled]).T
        spread = raw.std(axis=0)
        self.examples = np.column_stack([np.ones(len(raw)), (raw - raw.mean(axis=0)) / np.where(spread, spread, 1)])

    def grow(self, budget: int | None) -> list[_FormulaEntry]:
        ends = np.full(len(self.space.axes), np.inf)
        entries = [_FormulaEntry(-ends, ends, np.arange(len(self.table)))]
        options = [self._splits(entries[0])]
        remaining = np.inf if budget is None else budget
        min_gain = len(self.table) * (_MIN_COMPARISON_GAIN if budget is None else _MIN_BUDGETED_GAIN)
        while True:
            affordable = [(at, one) for at, splits in enumerate(options) for one in splits if one.cost <= remaining]
            at, best = max(affordable, key=lambda pair: pair[1].gain / pair[1].cost, default=(0, None))
            if best is None or best.gain < min_gain * best.cost:
                return entries
            remaining -= best.cost
            entries[at : at + 1] = best.new, best.rest
            options[at : at + 1] = self._splits(best.new), self._splits(best.rest)

    def fit_formulas(self, rules: RuleSet) -> RuleSet:
        """Each rule with the formula of its rows. A rule without rows goes."""
        fired = rules.fired(self.table)
        kept = [Rule(rules[at].conditions, self._formula(np.flatnonzero(fired == at))) for at in np.unique(fired)]
        return RuleSet((*kept[:-1], Rule((), kept[-1].outcome)), "number")

    def _splits(self, entry: _FormulaEntry) -> list[_FormulaSplit]:
        """The best cut on each axis. Its cheaper side becomes a new rule before the entry."""
        examples = self.examples[entry.rows]
        n_rows, width = examples.shape
        min_rows = max(_ROWS_PER_COEFFICIENT * width, int(_MIN_SIDE_SHARE * len(self.table)))
        if n_rows < 2 * min_rows:
            return []
        gram, splits = examples.T @ examples, []
        error = float(_squared_error(gram))
        ranks = np.linspace(min_rows, n_rows - min_rows, _CUTS_PER_AXIS, dtype=int) - 1
        for at, axis in enumerate(self.space.axes):
            values = self.space.coordinates[at, entry.rows]
            order = np.argsort(values)
            ordered = values[order]
            ends = np.unique(np.searchsorted(ordered, ordered[ranks], "right"))
            if not len(ends := ends[ends <= n_rows - min_rows]):
                continue
            below = np.cumsum([part.T @ part for part in np.split(examples[order], ends)[:-1]], axis=0)
            gains = error - _squared_error(below) - _squared_error(gram - below)
            gain = float(gains.max()) - (2 * width + _CUT_PENALTY) * error / n_rows
            end = ends[gains.argmax()]
            slack = (ordered[end] - ordered[end - 1]) / 2
            for cut in axis.round_cuts([ordered[end - 1] + slack], slack, entry.low[at], entry.high[at]):
                lower = _FormulaEntry(entry.low, entry.high.copy(), entry.rows[values <= cut])
                upper = _FormulaEntry(entry.low.copy(), entry.high, entry.rows[values > cut])
                lower.high[at] = upper.low[at] = cut
                new, rest = sorted((lower, upper), key=lambda side: (self._cost(side), len(side.rows)))
                splits.append(_FormulaSplit(gain, self._cost(new), new, entry._replace(rows=rest.rows)))
        return splits

    def _cost(self, entry: _FormulaEntry) -> int:
        return sum(condition.n_comparisons for condition in self.space.conditions(entry.low, entry.high))

    def _formula(self, rows: Indices) -> Outcome:
        """The formula of these rows, with its terms chosen by forward selection."""
        gram = self.examples[rows].T @ self.examples[rows]
        chosen, unused = [0], list(range(1, len(self.inputs) + 1))
        error = _squared_error(gram[np.ix_([0, -1], [0, -1])])
        while unused and len(chosen) <= min(_MAX_TERMS, len(rows) // _ROWS_PER_TERM):
            options = np.array([[*chosen, term, -1] for term in unused])
            errors = _squared_error(gram[options[:, :, None], options[:, None, :]])
            best = int(errors.argmin())
            min_share = max(_TERM_PENALTY / len(rows), _MIN_TERM_GAIN_OF_RESIDUAL)
            if error - errors[best] < max(_MIN_TERM_GAIN * len(rows), min_share * errors[best]):
                break
            chosen.append(unused.pop(best))
            error = errors[best]
        columns = [self.table.columns[self.inputs[term - 1]] for term in sorted(chosen[1:])]
        return region_outcome(self.table.select(columns).take(rows), self.space.oracle.target.take(rows))

"""The rules of a pipeline's last step, in the units of the table that goes into its first."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy.stats import linregress

from ..data.column import Column
from ..data.loading import load_table, read_columns
from ..data.table import Table, missing_mask
from ..models.conditions import AtLeast, Condition, IsMissing, Membership, all_hold
from ..models.rounding import cut_between
from ..models.rule import Leaf, Linear, Node, Outcome, Rule, Split, Term
from ..models.ruleset import RuleSet
from ..models.simplify import conjoin, from_tree, sides
from ..support.arrays import Mask, Values
from ..support.errors import InputError

# A term is linear in its column if a line fits it to this share of its range, which allows for float32.
_LINEAR_TOLERANCE = 1e-6


def pipeline_rules(pipeline: Any, X: Any) -> RuleSet:
    """The rules of a fitted pipeline's last step, in the columns and units of ``X``.

    The earlier steps may scale, bend, fill, reorder or encode columns one at a time, but not mix them as PCA does.

    Parameters
    ----------
    pipeline : sklearn.pipeline.Pipeline
        Fitted, with a last step that has ``rules_``.
    X : data frame or array of shape (n_rows, n_columns)
        The rows that the pipeline was fitted on. Each of them gets the pipeline's own answer from the result, whose
        thresholds are the shortest numbers that do so.

    Returns
    -------
    RuleSet
        The same rules and counts, restated.

    Examples
    --------
    >>> import clusterwhy as cw
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> X = [[10.0], [20.0], [30.0], [170.0], [180.0], [190.0]]
    >>> pipeline = make_pipeline(StandardScaler(), cw.ThresholdTree(2)).fit(X)
    >>> cw.pipeline_rules(pipeline, X)[0].conditions
    (x0 <= 100,)
    """
    if not hasattr(pipeline, "steps") or not hasattr(pipeline[-1], "rules_"):
        raise InputError("Expected a fitted Pipeline whose last step has rules_, such as ThresholdTree or RuleList.")
    rules: RuleSet = pipeline[-1].rules_
    if len(pipeline) == 1:
        return rules
    names: Sequence[str] = ()
    with suppress(AttributeError):  # A FunctionTransformer has no names to give.
        names = pipeline[:-1].get_feature_names_out()
    return translated(rules, pipeline[:-1].transform(X), load_table(X, screen=False).table, names)


def translated(rules: RuleSet, made: Any, table: Table, names: Sequence[str] = ()) -> RuleSet:
    """Rules about the columns of ``made``, restated in those of the table that it was made from."""
    return _Translator(read_columns(made, rules.inputs), table, names).rules(rules)


class _Translator:
    """Works from the same rows before and after the transformation, so it needs to know nothing of the steps."""

    def __init__(self, scaled: Table, table: Table, names: Sequence[str]) -> None:
        self.scaled, self.table, self.names = scaled, table, names
        self.source = cache(self._source)

    def rules(self, rules: RuleSet) -> RuleSet:
        unanswered = np.ones(len(self.table), bool)
        if rules.tree is not None:
            result = from_tree(self._node(rules.tree, unanswered), rules.task, rules.target)
        else:
            listed = []
            for rule in rules:
                listed.append(Rule(self._box(rule.conditions, unanswered), self._outcome(rule.outcome)))
                unanswered &= ~all_hold(rule.conditions, self.scaled)
            result = replace(rules, rules=tuple(listed))
        pairs = zip(rules, result, strict=True)
        return replace(result, rules=tuple(replace(a, conditions=b.conditions, outcome=b.outcome) for a, b in pairs))

    def _node(self, node: Node, reached: Mask) -> Node:
        if isinstance(node, Leaf):
            return Leaf(self._outcome(node.outcome))
        inside = all_hold(node.conditions, self.scaled)
        yes, no = self._node(node.yes, reached & inside), self._node(node.no, reached & ~inside)
        return Split(self._box(node.conditions, reached), yes, no)

    def _box(self, conditions: Sequence[Condition], reached: Mask) -> tuple[Condition, ...]:
        """Each bound in turn, placed by the rows that it alone decides."""
        parts = [part for condition in conditions for part in sides(condition)]
        done: list[Condition] = []
        for at, part in enumerate(parts):
            decided = reached & all_hold(done, self.table) & all_hold(parts[at + 1 :], self.scaled)
            done.append(self._condition(part, decided))
        return conjoin(done) or tuple(done)

    def _condition(self, test: Condition, decided: Mask) -> Condition:
        if isinstance(test, AtLeast):
            return replace(test, conditions=tuple(self._condition(part, decided) for part in test.conditions))
        column, passes = self.source(test.column), test.holds(self.scaled)
        values = self.table[column]
        is_known = ~missing_mask(values)
        missing = bool(passes[~is_known].any())
        if not (passes & is_known).any() or passes[is_known].all():
            found: Condition = IsMissing(column, missing=not passes[is_known].any())
        elif column.kind == "category":
            found = _membership(column, values[is_known], passes[is_known], missing)
        else:
            rows = decided & is_known if len(set(passes[decided & is_known])) == 2 else is_known
            found = _bound(column, values[rows], passes[rows], missing)
        if (found.holds(self.table) != passes)[decided].any():
            raise InputError(f"The test '{test}' is no single test of {column.name!r}, so it has no original units.")
        return found

    def _outcome(self, outcome: Outcome) -> Outcome:
        if not isinstance(outcome, Linear):
            return outcome
        intercept, terms = outcome.intercept, []
        for term in outcome.terms:
            column = self.source(term.column)
            part = Linear(0, (term,)).evaluate(self.scaled)
            values = self.table[column].astype(float)
            is_known = ~missing_mask(values)
            slope, offset, *_ = linregress(values[is_known], part[is_known])
            misfit = np.abs(offset + slope * values - part)[is_known].max()
            if column.kind != "number" or misfit > _LINEAR_TOLERANCE * np.ptp(part):
                raise InputError(f"The pipeline bends {column.name!r}, so a formula in it is not linear in its units.")
            intercept += offset
            fill = 0.0 if is_known.all() else (part[~is_known][0] - offset) / slope
            terms.append(Term(column, slope, fill))
        return Linear(intercept, tuple(terms))

    def _source(self, made: Column) -> Column:
        """The column whose values decide those of ``made``. Its name, or else its place, picks among several."""
        name = self.names[made.position] if len(self.names) else made.name

        def unlikeness(column: Column) -> tuple[int, bool]:
            matched = len(column.name) if column.name in name else 0
            return -matched, column.position != made.position

        for column in sorted(self.table.columns, key=unlikeness):
            if _decides(self.table[column], self.scaled[made], in_order=column.kind != "category"):
                return column
        raise InputError(f"The pipeline makes {name!r} from several columns, so rules on it have no original units.")


def _decides(values: Values, made: Values, in_order: bool) -> bool:
    """Whether equal values are made equal, and with ``in_order``, whether the order is kept or reversed."""
    is_known = ~missing_mask(values) & ~missing_mask(made)
    if not is_known.any() or len(np.unique(made[missing_mask(values)])) > 1:
        return False
    order = np.argsort(values[is_known])
    steps = np.diff(made[is_known][order])
    is_tie = np.diff(values[is_known][order]) == 0
    return not steps[is_tie].any() and (not in_order or bool((steps >= 0).all() or (steps <= 0).all()))


def _membership(column: Column, codes: Values, passes: Mask, missing: bool) -> Membership:
    inside, outside = (tuple(column.categories[int(code)] for code in np.unique(codes[s])) for s in (passes, ~passes))
    return Membership(column, min(inside, outside, key=len), negated=len(outside) < len(inside), missing=missing)


def _bound(column: Column, values: Values, passes: Mask, missing: bool) -> Condition:
    is_low = passes == passes[values.argmin()]
    # If the two sides interleave, no cut is right, and the caller says so.
    above = values[~is_low].min()
    cut = cut_between(column, values[values < above].max(), above)
    return replace(cut if passes[values.argmin()] else cut.opposite(), missing=missing)

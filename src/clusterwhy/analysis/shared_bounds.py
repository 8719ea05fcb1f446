"""One number for one border: a description takes the rule list's bound where the two all but agree."""

import numpy as np
from msgspec.structs import replace

from ..data.column import Number
from ..data.dataset import Dataset
from ..models.conditions import Interval
from ..models.rule import Rule
from ..models.ruleset import RuleSet
from ..search.boxes import count_rule
from ..support.arrays import thin

_MOST_BETWEEN = 0.005  # The share of all rows between two bounds, beyond which they are two borders.
_ENOUGH_ROWS = 100_000  # To tell that share.
_MOST_LOSS = 0.001  # Of F1. It seldom shows in a whole percentage.


def share_bounds(description: Rule, rules: RuleSet, data: Dataset) -> Rule:
    """The description, counted again, with each bound that the list's can replace at next to no cost."""
    label, least_f1 = description.outcome, description.f1 - _MOST_LOSS
    members = data.labels.codes == data.labels.classes.index(label)
    for at, test in enumerate(description.conditions):
        if not isinstance(test, Interval):
            continue
        for end in ("low", "high"):
            bound = _near_bound(test, getattr(test, end), rules, data)
            if bound is None:
                continue
            moved = replace(test, **{end: bound})
            conditions = (*description.conditions[:at], moved, *description.conditions[at + 1 :])
            counted = count_rule(conditions, data.table, members, label, data.weights)  # type: ignore[arg-type]
            if counted.f1 >= least_f1:
                description, test = counted, moved
    return description


def _near_bound(test: Interval, own: Number | None, rules: RuleSet, data: Dataset) -> Number | None:
    """The list's nearest bound on the same column, if it is another number and few rows lie between."""
    if own is None:
        return None
    listed = [t for rule in rules for t in rule.conditions if isinstance(t, Interval) and t.column == test.column]
    bounds = [bound for other in listed for _, bound in other.comparisons]
    if not bounds or own in bounds:
        return None
    nearest, values = min(bounds, key=lambda bound: abs(bound - own)), data.table[test.column]
    values = values[thin(len(values), _ENOUGH_ROWS)]
    return nearest if np.mean((values > own) != (values > nearest)) <= _MOST_BETWEEN else None

"""Rules as an answer set program for clingo, and rows as its facts.

clingo has only 32-bit integers. So a number or date is written as its place among the bounds of its column: 1, 3, 5
for the bounds themselves, and 0, 2, 4 for all that lies between. Every comparison stays exact.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import clingo
import numpy as np

from ..data.column import Column, Number
from ..data.loading import read_columns
from ..data.table import missing_mask
from ..models.conditions import AtLeast, Condition, Interval, IsMissing, Membership, single_tests
from ..models.rule import Linear, Outcome
from ..models.ruleset import RuleSet
from ..models.wording import number_words, rule_lines, value_words
from ..support.arrays import Values
from ..support.errors import InputError

_HEADER = """\
% Rules written by clusterwhy. answer(Row, Outcome) holds once for each row. The facts that they read:
%   row(Row)                    for each row
%   value(Row, Column, Value)   for each cell that is not missing
% A category is a string. A number or date is its place among the column's bounds, which bound/3 lists:
% odd if it equals a bound, and even if it lies between. to_asp(rows) and --rows write such facts.
#defined row/1.
#defined value/3.
"""


def to_asp(rules: RuleSet, rows: Any = None) -> str:
    """A program whose one answer set has ``answer(Row, Outcome)`` for each row, with the facts of ``rows`` if given.

    It also derives ``covers(Row, N)`` for each rule whose conditions hold, and ``fired(Row, N)`` for the first.
    Rules count from 1 and rows from 0. An outcome that clingo has no number for is a string.
    """
    places = {column: {bound: 2 * at + 1 for at, bound in enumerate(ends)} for column, ends in _bounds(rules).items()}
    lines = [_HEADER]
    for column, ends in places.items():
        lines += [f"bound({_string(column.name)}, {_string(value_words(column, b))}, {at})." for b, at in ends.items()]
    names: dict[Condition, str] = {}

    def test(condition: Condition) -> str:
        """The atom for a condition, which is defined on first use."""
        if condition not in names:
            if isinstance(condition, AtLeast):
                votes = "; ".join(f"{at} : {test(part)}" for at, part in enumerate(condition.conditions, 1))
                bodies = [f"row(R), #count {{ {votes} }} >= {condition.m}"]
            else:
                bodies = list(_bodies(condition, places.get(condition.column, {})))
            names[condition] = f"test{len(names) + 1}(R)"
            lines.extend(f"{names[condition]} :- {body}." for body in bodies)
        return names[condition]

    for number, (rule, words) in enumerate(zip(rules, rule_lines(rules), strict=True), 1):
        lines += ["", f"% {words}"]
        lines.append(f"covers(R, {number}) :- {', '.join(map(test, rule.conditions)) or 'row(R)'}.")
        if isinstance(rule.outcome, Linear):
            lines.append(f"answer(R, V) :- fired(R, {number}), formula(R, {number}, V).")
        else:
            lines.append(f"answer(R, {_outcome(rule.outcome)}) :- fired(R, {number}).")
    if any(isinstance(rule.outcome, Linear) for rule in rules):
        lines += ["", "% clingo has no fractions, so the facts give each formula's value.", "#defined formula/3."]
    lines += ["", "fired(R, N) :- covers(R, _), N = #min { M : covers(R, M) }.", "#show answer/2.", ""]
    return "\n".join(lines) + ("" if rows is None else "\n" + facts(rules, rows))


def facts(rules: RuleSet, rows: Any) -> str:
    """The rows as facts for the program of these rules, and of no others."""
    table, bounds = read_columns(rows, rules.inputs), _bounds(rules)
    lines = [f"row(0 .. {len(table) - 1})."]
    for column in rules.inputs:
        present = np.flatnonzero(~missing_mask(table[column]))
        name, cells = _string(column.name), _cells(column, table[column][present], bounds.get(column, []))
        lines += [f"value({row}, {name}, {cell})." for row, cell in zip(present.tolist(), cells, strict=True)]
    for number, rule in enumerate(rules, 1):
        if isinstance(rule.outcome, Linear):
            results = enumerate(rule.outcome.evaluate(table).tolist())
            lines += [f"formula({row}, {number}, {_outcome(result)})." for row, result in results]
    return "\n".join([*lines, ""])


def _bounds(rules: RuleSet) -> dict[Column, list[Number]]:
    ends: defaultdict[Column, set[Number]] = defaultdict(set)
    for test in single_tests(part for rule in rules for part in rule.conditions):
        if isinstance(test, Interval):
            ends[test.column] |= {end for end in (test.low, test.high) if end is not None}
    return {column: sorted(found) for column, found in ends.items()}


def _cells(column: Column, values: Values, bounds: list[Number]) -> list[Any]:
    if column.kind == "category":
        return np.array([*map(_string, column.categories), "unseen"], object)[values.astype(np.intp)].tolist()
    ends = np.array(bounds, values.dtype)
    return (ends.searchsorted(values, "left") + ends.searchsorted(values, "right")).tolist()


def _bodies(condition: Interval | Membership | IsMissing, places: dict[Number, int]) -> Iterator[str]:
    """Each way for a condition to hold."""
    cell = f"value(R, {_string(condition.column.name)}, "
    if condition.missing:
        yield f"row(R), not {cell}_)"
    if isinstance(condition, Interval):
        yield ", ".join([f"{cell}V)", *(f"V {sign} {places[bound]}" for sign, bound in condition.comparisons)])
    elif isinstance(condition, Membership):
        texts = list(map(_string, condition.spellings))
        if condition.negated:
            yield ", ".join([f"{cell}V)", *(f"V != {text}" for text in texts)])
        else:
            yield from (f"{cell}{text})" for text in texts)
    elif not condition.missing:
        yield f"{cell}_)"


def _outcome(outcome: Outcome) -> str:
    if isinstance(outcome, int) and abs(outcome) < 2**31:
        return str(outcome).lower()
    return _string(number_words(outcome) if isinstance(outcome, int | float) else str(outcome))


def _string(text: str) -> str:
    if "\0" in text:
        raise InputError(f"clingo cannot hold the null character in {text!r}.")
    return str(clingo.String(text))

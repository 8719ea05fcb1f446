"""Rules as an answer set program for clingo, and rows as its facts.

clingo has only 32-bit integers. So a number or date is written as its place among the bounds of its column: 1, 3, 5
for the bounds themselves, and 0, 2, 4 for all that lies between. Every comparison stays exact.
"""

from typing import Any, assert_never

import clingo
import numpy as np

from ..data.column import Column, Number
from ..data.loading import read_columns
from ..data.table import missing_mask
from ..models.conditions import collect_bounds, translate_all
from ..models.predicate import And, AtLeastOf, Compare, IsIn, IsNull, Or, Predicate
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
% odd if it equals a bound, and even if it lies between. Export with rows to get such facts.
#defined row/1.
#defined value/3.
"""


def to_asp(rules: RuleSet, rows: Any = None) -> str:
    """A program whose one answer set has ``answer(Row, Outcome)`` for each row, with the facts of ``rows`` if given.

    It also derives ``covers(Row, N)`` for each rule whose conditions hold, and ``fired(Row, N)`` for the first.
    Rules count from 1 and rows from 0. An outcome that clingo has no number for is a string.
    """
    bounds = collect_bounds(part for rule in rules for part in rule.conditions)
    places = {column: {bound: 2 * at + 1 for at, bound in enumerate(ends)} for column, ends in bounds.items()}
    lines = [_HEADER]
    for column, ends in places.items():
        lines += [f"bound({_string(column.name)}, {_string(value_words(column, b))}, {at})." for b, at in ends.items()]
    atoms: dict[Predicate, str] = {}

    def atom(predicate: Predicate) -> str:
        """The atom for a predicate, which is defined on first use."""
        if predicate not in atoms:
            ways = bodies(predicate)
            atoms[predicate] = f"test{len(atoms) + 1}(R)"
            lines.extend(f"{atoms[predicate]} :- {body}." for body in ways)
        return atoms[predicate]

    def bodies(predicate: Predicate) -> list[str]:
        """Each way for a predicate to hold."""
        match predicate:
            case Compare(operand, ends):
                tests = [f"V {sign} {places[operand.column][bound]}" for sign, bound in ends]
                return [", ".join([_value(operand.column, "V"), *tests])]
            case IsIn(operand, categories, negated):
                texts = [_string(text) for category in categories for text in operand.column.spellings_of(category)]
                if negated:
                    return [", ".join([_value(operand.column, "V"), *(f"V != {text}" for text in texts)])]
                return [_value(operand.column, text) for text in texts]
            case IsNull(operand, negated):
                present = _value(operand.column, "_")
                return [present if negated else f"row(R), not {present}"]
            case And(parts):
                return [", ".join(map(atom, parts)) or "row(R)"]
            case Or(parts):
                return [body for part in parts for body in bodies(part)]
            case AtLeastOf(m, parts):
                votes = "; ".join(f"{at} : {atom(part)}" for at, part in enumerate(parts, 1))
                return [f"row(R), #count {{ {votes} }} >= {m}"]
        assert_never(predicate)

    for number, (rule, words) in enumerate(zip(rules, rule_lines(rules), strict=True), 1):
        lines += ["", f"% {words}"]
        lines.append(f"covers(R, {number}) :- {bodies(translate_all(rule.conditions))[0]}.")
        if isinstance(rule.outcome, Linear):
            lines.append(f"answer(R, V) :- fired(R, {number}), formula(R, {number}, V).")
        else:
            lines.append(f"answer(R, {_outcome(rule.outcome)}) :- fired(R, {number}).")
    if any(isinstance(rule.outcome, Linear) for rule in rules):
        lines += ["", "% clingo has no fractions, so the facts give each formula's value.", "#defined formula/3."]
    lines += ["", "fired(R, N) :- covers(R, _), N = #min { M : covers(R, M) }.", "#show answer/2.", ""]
    return "\n".join(lines) + ("" if rows is None else "\n" + _facts(rules, rows, bounds))


def _facts(rules: RuleSet, rows: Any, bounds: dict[Column, list[Number]]) -> str:
    """The rows as facts for the program of these rules, and of no others."""
    table = read_columns(rows, rules.inputs)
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


def _cells(column: Column, values: Values, bounds: list[Number]) -> list[Any]:
    if column.kind == "category":
        return np.array([*map(_string, column.categories), "unseen"], object)[values.astype(np.intp)].tolist()
    ends = np.array(bounds, values.dtype)
    return (ends.searchsorted(values, "left") + ends.searchsorted(values, "right")).tolist()


def _value(column: Column, term: str) -> str:
    return f"value(R, {_string(column.name)}, {term})"


def _outcome(outcome: Outcome) -> str:
    if isinstance(outcome, int) and abs(outcome) < 2**31:
        return str(outcome).lower()
    return _string(number_words(outcome) if isinstance(outcome, int | float) else str(outcome))


def _string(text: str) -> str:
    if "\0" in text:
        raise InputError(f"clingo cannot hold the null character in {text!r}.")
    return str(clingo.String(text))

"""Rules as an ISO Prolog theory: one clause for each rule, with a cut, so that each query has one answer."""

import math
import re
from typing import Any, assert_never

from ..data.categories import Cell
from ..data.column import Column, Number
from ..data.loading import read_columns
from ..data.operands import CategoryCell, operand_of
from ..models.conditions import translate
from ..models.predicate import And, AtLeastOf, Compare, IsIn, IsNull, Or, Predicate
from ..models.rule import Linear, Rule
from ..models.ruleset import RuleSet
from ..models.wording import rule_lines
from .naming import Identifiers, expected

_DATE = "a date, as whole microseconds since 1970-01-01 (in UTC if it has a zone)"


def to_prolog(rules: RuleSet, rows: Any = None) -> str:
    """A predicate named after the target, with an argument for each column that the rules use and one for the answer.

    A missing value is an unbound variable. With ``rows``, the theory has a fact for each, counted from 0, and
    ``answer(Row, Out)``.
    """
    predicate, names = f"predict_{Identifiers().new(rules.target).lower()}", Identifiers(["Out", "Row"])
    variables = {column.name: _capital(names.new(column.name)) for column in rules.inputs}
    call = f"{predicate}({', '.join([*variables.values(), 'Out'])})"
    lines = [f"% Rules written by clusterwhy: {call}.", "% Text is an atom, and a missing value an unbound variable."]
    lines += [f"%   {variables[column.name]}: {expected(column, _DATE)}" for column in rules.inputs]
    for rule, words in zip(rules, rule_lines(rules), strict=True):
        lines += ["", f"% {words}", _clause(predicate, rule, variables, Identifiers(names.taken))]
    if rows is not None:
        fact = f"row({', '.join(['Row', *variables.values()])})"
        lines += ["", f"answer(Row, Out) :- {fact}, {call}.", "", f":- dynamic(row/{len(variables) + 1})."]
        lines += _facts(rules, rows)
    theory = "\n".join([*lines, ""])
    return theory if theory.isascii() else f":- encoding(utf8).\n{theory}"


def _clause(predicate: str, rule: Rule, variables: dict[str, str], names: Identifiers) -> str:
    goals = [_goal(translate(condition), variables, names) for condition in rule.conditions]
    if goals:
        goals.append("!")
    used = set(rule.columns)
    if isinstance(rule.outcome, Linear):
        formula = _term(rule.outcome.intercept)
        for term in rule.outcome.terms:
            variable, value = variables[term.column.name], names.new("Value")
            present = _present(term.column, variable)
            goals.append(f"( {present} -> {value} = {variable} ; {value} = {_term(term.fill)} )")
            formula += f" {'-' if term.coefficient < 0 else '+'} {_term(abs(term.coefficient))} * {value}"
            used.add(term.column.name)
        goals.append(f"Out is {formula}")
    else:
        goals.append(f"Out = {_term(rule.outcome)}")
    arguments = [variable if name in used else f"_{variable}" for name, variable in variables.items()]
    return f"{predicate}({', '.join([*arguments, 'Out'])}) :-\n    " + ",\n    ".join(goals) + "."


def _goal(predicate: Predicate, variables: dict[str, str], names: Identifiers) -> str:
    match predicate:
        case Compare(operand, bounds):
            variable = variables[operand.column.name]
            tests = [f"{variable} {sign.replace('<=', '=<')} {_term(end)}" for sign, end in bounds]
            return ", ".join([_present(operand.column, variable), *tests])
        case IsIn(operand, categories, negated):
            variable = variables[operand.column.name]
            cells = CategoryCell(operand.column).values_of(categories)
            if negated:
                return ", ".join([_present(operand.column, variable), *(_differs(variable, cell) for cell in cells)])
            return f"( {' ; '.join(_equals(variable, cell) for cell in cells)} )"
        case IsNull(operand, negated):
            present = _present(operand.column, variables[operand.column.name])
            return present if negated else f"\\+ ( {present} )"
        case And(parts):
            return ", ".join(_goal(part, variables, names) for part in parts)
        case Or(parts):
            *others, last = (_goal(part, variables, names) for part in parts)
            return f"( {''.join(f'{goal} -> true ; ' for goal in others)}{last} )"
        case AtLeastOf(m, parts):
            votes = {names.new("Vote"): _goal(part, variables, names) for part in parts}
            counts = [f"( {goal} -> {vote} = 1 ; {vote} = 0 )" for vote, goal in votes.items()]
            return ",\n    ".join([*counts, f"{' + '.join(votes)} >= {m}"])
    assert_never(predicate)


def _present(column: Column, variable: str) -> str:
    """The argument is bound, and is no code for a missing value. Text stands as it is, since ISO cannot change case."""
    operand = CategoryCell(column) if column.kind == "category" else operand_of(column)
    return ", ".join([f"nonvar({variable})", *(_differs(variable, code) for code in operand.missing_codes)])


def _equals(variable: str, cell: Cell) -> str:
    """Numbers are compared by value, since 2 and 2.0 are different terms."""
    if isinstance(cell, str | bool):
        return f"{variable} == {_term(cell)}"
    return f"number({variable}), {variable} =:= {_term(cell)}"


def _differs(variable: str, cell: Cell) -> str:
    if isinstance(cell, str | bool):
        return f"{variable} \\== {_term(cell)}"
    return f"\\+ ( {_equals(variable, cell)} )"


def _facts(rules: RuleSet, rows: Any) -> list[str]:
    table = read_columns(rows, rules.inputs)
    columns = [[_argument(column, value) for value in table[column].tolist()] for column in rules.inputs]
    return [f"row({', '.join(cells)})." for cells in zip(map(str, range(len(table))), *columns, strict=True)]


def _argument(column: Column, value: Number) -> str:
    if value != value:
        return "_"
    if column.kind == "category":
        return _term(CategoryCell(column).cell(column.categories[int(value)])) if value >= 0 else "new(category)"
    return _term(int(value) if column.kind == "date" or (column.whole and value % 1 == 0) else value)


def _term(value: Cell) -> str:
    if isinstance(value, int):
        return str(value).lower()
    if isinstance(value, float):
        return re.sub(r"^(-?\d+)e", r"\1.0e", repr(value)) if math.isfinite(value) else f"{math.copysign(1, value)}Inf"
    escaped = "".join(f"\\{c}" if c in "\\'" else c if c.isprintable() else f"\\x{ord(c):x}\\" for c in value)
    may_be_operator = value in ("is", "mod", "rem", "div") or not any(map(str.isalnum, value))
    return f"('{escaped}')" if may_be_operator else f"'{escaped}'"


def _capital(name: str) -> str:
    return name[0].upper() + name[1:]

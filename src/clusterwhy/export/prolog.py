"""Rules as an ISO Prolog theory: one clause for each rule, with a cut, so that each query has one answer."""

import math
import re
from typing import Any

from ..data.column import Column, Number
from ..data.loading import read_columns
from ..models.cells import Cell, cell, listed_cells, missing_cells
from ..models.conditions import AtLeast, Condition, Interval, IsMissing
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
    goals = [*(_goal(condition, variables, names) for condition in rule.conditions), *["!"] * bool(rule.conditions)]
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


def _goal(condition: Condition, variables: dict[str, str], names: Identifiers) -> str:
    if isinstance(condition, AtLeast):
        votes = {names.new("Vote"): _goal(part, variables, names) for part in condition.conditions}
        counts = [f"( {goal} -> {vote} = 1 ; {vote} = 0 )" for vote, goal in votes.items()]
        return ",\n    ".join([*counts, f"{' + '.join(votes)} >= {condition.m}"])
    variable = variables[condition.column.name]
    present = _present(condition.column, variable)
    if isinstance(condition, IsMissing):
        return f"\\+ ( {present} )" if condition.missing else present
    if isinstance(condition, Interval):
        test = ", ".join(f"{variable} {sign.replace('<=', '=<')} {_term(end)}" for sign, end in condition.comparisons)
    elif condition.negated:
        test = ", ".join(f"{variable} \\== {_term(value)}" for value in listed_cells(condition))
    else:
        options = [f"{variable} == {_term(value)}" for value in listed_cells(condition)]
        test = options[0] if len(options) == 1 else f"( {' ; '.join(options)} )"
    return f"( {present} -> {test} ; true )" if condition.missing else f"{present}, {test}"


def _present(column: Column, variable: str) -> str:
    differs = "\\==" if column.kind == "category" else "=\\="
    return ", ".join(
        [f"nonvar({variable})", *(f"{variable} {differs} {_term(code)}" for code in missing_cells(column))]
    )


def _facts(rules: RuleSet, rows: Any) -> list[str]:
    table = read_columns(rows, rules.inputs)
    columns = [[_argument(column, value) for value in table[column].tolist()] for column in rules.inputs]
    return [f"row({', '.join(cells)})." for cells in zip(map(str, range(len(table))), *columns, strict=True)]


def _argument(column: Column, value: Number) -> str:
    if value != value:
        return "_"
    if column.kind == "category":
        return _term(cell(column, column.categories[int(value)])) if value >= 0 else "new(category)"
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

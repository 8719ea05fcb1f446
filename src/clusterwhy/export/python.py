"""Rules as the source of a Python function that needs only the standard library."""

import builtins
import keyword

from ..data.column import Column, Number
from ..models.cells import listed_cells, missing_cells
from ..models.conditions import AtLeast, Condition, Interval, IsMissing
from ..models.rule import Linear, Outcome
from ..models.ruleset import RuleSet
from .naming import Identifiers, expected

_IS_GAP = """\
def _is_gap(value):
    return value is None or type(value).__name__ == "NAType" or value != value
"""
_READERS = {
    "category": """\
def _category(value, *gaps):
    value = value.item() if hasattr(value, "item") else value
    value = value if _is_gap(value) or isinstance(value, (str, int, float)) else str(value)
    return None if _is_gap(value) or value in gaps else value
""",
    "number": """\
def _number(value, *gaps):
    if _is_gap(value) or (isinstance(value, str) and not any(map(str.isdigit, value))):
        return None
    number = int(value) if hasattr(value, "__index__") else float(value)
    return None if number in gaps else number
""",
    "date": """\
def _date(value):
    if _is_gap(value) or value == "":
        return None
    moment = datetime.datetime.fromisoformat(str(value))
    return moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())
""",
}


def to_python(rules: RuleSet) -> str:
    """A module that defines ``predict(row)``, where ``row`` maps column names to values."""
    names = Identifiers([*keyword.kwlist, *dir(builtins), "row", "datetime"])
    variables = {column.name: names.new(column.name) for column in rules.inputs}
    kinds = sorted({column.kind for column in rules.inputs})
    lines = ['"""Rules written by clusterwhy."""', "", *["import datetime", ""] * ("date" in kinds), ""]
    lines += ["def predict(row):", '    """The answer for one row, by column name. None and NaN are missing values."""']
    for column in rules.inputs:
        arguments = ", ".join([f"row[{column.name!r}]", *map(repr, missing_cells(column))])
        comment = expected(column, "a date, a datetime or ISO text")
        lines.append(f"    {variables[column.name]} = _{column.kind}({arguments})  # {comment}")
    for rule in rules[:-1]:
        lines.append(f"    if {' and '.join(_test(condition, variables) for condition in rule.conditions)}:")
        lines.append(f"        return {_outcome(rule.outcome, variables)}")
    lines += [f"    return {_outcome(rules[-1].outcome, variables)}", ""]
    return "\n\n".join(["\n".join(lines), *(_READERS[kind] for kind in kinds), *[_IS_GAP] * bool(kinds)])


def _test(condition: Condition, variables: dict[str, str]) -> str:
    if isinstance(condition, AtLeast):
        return f"sum([{', '.join(_test(part, variables) for part in condition.conditions)}]) >= {condition.m}"
    variable = variables[condition.column.name]
    if isinstance(condition, IsMissing):
        return f"{variable} is None" if condition.missing else f"{variable} is not None"
    if isinstance(condition, Interval):
        test = " and ".join(f"{variable} {sign} {_bound(condition.column, end)}" for sign, end in condition.comparisons)
    else:
        test = f"{variable} {'not in' if condition.negated else 'in'} {listed_cells(condition)!r}"
    return f"({variable} is None or {test})" if condition.missing else f"{variable} is not None and {test}"


def _bound(column: Column, bound: Number) -> str:
    return repr(column.moment(bound).replace(tzinfo=None) if column.kind == "date" else bound)


def _outcome(outcome: Outcome, variables: dict[str, str]) -> str:
    if not isinstance(outcome, Linear):
        return repr(outcome)
    formula = repr(outcome.intercept)
    for term in outcome.terms:
        value = "({0} if {0} is not None else {1!r})".format(variables[term.column.name], term.fill)
        formula += f" {'-' if term.coefficient < 0 else '+'} {abs(term.coefficient)!r} * {value}"
    return formula

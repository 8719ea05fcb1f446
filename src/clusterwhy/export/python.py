"""Rules or a scorecard as the source of a Python module that needs only the standard library."""

import builtins
import keyword
import re
from collections.abc import Sequence
from typing import assert_never

from ..data.categories import BLANK_RUN
from ..data.column import Column, Number
from ..data.operands import (
    CategoryCell,
    CategoryKey,
    ClockCell,
    DateCell,
    HasTerm,
    NumberCell,
    Operand,
    ParsedNumber,
    PlainNumber,
    operand_of,
)
from ..data.symbols import symbol_spellings
from ..data.terms import BETWEEN_WORDS
from ..data.units import unit_pattern
from ..models.conditions import translate, translate_all
from ..models.points import HALF, Item, Line
from ..models.predicate import And, AtLeastOf, Compare, IsIn, IsNull, Or, Predicate
from ..models.rule import Linear, Outcome
from ..models.ruleset import RuleSet
from ..models.scoretable import ScoreTable
from .naming import Identifiers, expected

_MODULES = ("datetime", "math", "re")
_PREDICT_DOCSTRING = '    """The answer for one row, by column name. None and NaN are missing values."""'
_POINT, _COMMA = ParsedNumber(Column("", decimal=".")), ParsedNumber(Column("", decimal=","))
# The functions that a module may need. Each comes after those that call it.
_HELPERS = {
    "_line": f"""\
def _line(value, points_at, missing):
    if value is None:
        return missing
    knots = list(points_at)
    value = min(max(float(value), knots[0]), knots[-1])
    low, high = next(ends for ends in zip(knots, knots[1:]) if value <= ends[1])
    share = (value - float(low)) / (float(high) - float(low))
    return [math.floor(start + (end - start) * share + {HALF}) for start, end in zip(points_at[low], points_at[high])]
""",
    "_has": f"""\
def _has(value, needle, separator):
    text = "" if _is_missing(value) else str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if separator:
        return int(needle in re.sub({BLANK_RUN!r}, "", (separator + text + separator).lower()))
    return int(needle in re.sub({BETWEEN_WORDS!r}, " ", " " + text.lower() + " "))
""",
    "_key": f"""\
def _key(value, ignores_case, *missing):
    value = _category(value)
    key = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    key = re.sub({BLANK_RUN!r}, " ", key).strip(" ")
    return None if value is None else _category(key.lower() if ignores_case else key, *missing)
""",
    "_category": """\
def _category(value, *missing):
    value = value.item() if hasattr(value, "item") else value
    value = value if _is_missing(value) or isinstance(value, (str, int, float)) else str(value)
    return None if _is_missing(value) or value in missing else value
""",
    "_parse": f"""\
def _parse(value, decimal, *missing):
    if not isinstance(value, str):
        return value
    pattern, decoration = {{
        ".": {_POINT.pattern, _POINT.decoration},
        ",": {_COMMA.pattern, _COMMA.decoration},
    }}[decimal]
    text = value.strip()
    if re.search({ParsedNumber.infinity!r}, text):
        return float(text)
    shape = re.sub({_POINT.currency!r}, "¤", text)
    if text in missing or not re.search(pattern, shape):
        return None
    digits = re.sub(decoration, "", text).replace(",", ".")
    size = int(digits) if digits.isdigit() else float(digits)
    return -size if re.search({ParsedNumber.negative!r}, text) else size
""",
    "_only_in": f"""\
def _only_in(value, *symbols):
    found = isinstance(value, str) and re.search({_POINT.currency + "|%"!r}, value)
    return None if found and found[0] not in symbols else value
""",
    "_without": """\
def _without(value, unit):
    return re.sub(unit, "", value) if isinstance(value, str) else value
""",
    "_seconds": f"""\
def _seconds(value):
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    text = "" if _is_missing(value) else str(value).strip().lower()
    if not text or not re.search({ClockCell.pattern!r}, text):
        return None
    fields = {ClockCell.fields!r}
    days, hours, minutes, seconds = (float("0" + re.sub(others, "", text).replace(",", ".")) for others in fields)
    hours = hours % 12 + 12 * ("p" in text) if "m" in text else hours
    clock = (hours * 3600 + minutes * 60 + seconds) * (-1 if re.search("-[0-9]+:", text) else 1)
    return days * 86400 * (-1 if text.startswith("-") else 1) + clock
""",
    "_number": """\
def _number(value, *missing):
    if _is_missing(value):
        return None
    number = int(value) if hasattr(value, "__index__") else float(value)
    return None if number in missing else number
""",
    "_date": """\
def _date(value):
    if _is_missing(value) or value == "":
        return None
    moment = datetime.datetime.fromisoformat(str(value))
    return moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())
""",
    "_is_missing": """\
def _is_missing(value):
    return value is None or type(value).__name__ == "NAType" or value != value
""",
}


def to_python(model: RuleSet | ScoreTable) -> str:
    """A module that defines ``predict(row)``, where ``row`` maps column names to values."""
    return _print_rules(model) if isinstance(model, RuleSet) else _print_scorecard(model)


def _print_rules(rules: RuleSet) -> str:
    variables, readings = _read_columns(rules.inputs)
    lines = ["def predict(row):", _PREDICT_DOCSTRING, *readings]
    for rule in rules[:-1]:
        lines.append(f"    if {_print(translate_all(rule.conditions), variables)}:")
        lines.append(f"        return {_outcome(rule.outcome, variables)}")
    lines.append(f"    return {_outcome(rules[-1].outcome, variables)}")
    return _module("Rules", lines)


def _print_scorecard(scores: ScoreTable) -> str:
    variables, readings = _read_columns(scores.inputs)
    lines = [f"OUTCOMES = {list(scores.outcomes)!r}", "", "", "def predict(row):", _PREDICT_DOCSTRING]
    lines += ["    totals = scores(row)", "    return max(totals, key=totals.get)", "", ""]
    lines += ["def scores(row):", '    """The sum of points for each outcome. The first of equals wins."""', *readings]
    lines += ["    points = [", f"        {scores.base!r},"]
    lines += [f"        {_points(item, variables)}," for item in scores.items]
    lines += ["    ]", "    return dict(zip(OUTCOMES, map(sum, zip(*points))))"]
    return _module("A scorecard", lines)


def _read_columns(columns: Sequence[Column]) -> tuple[dict[str, str], list[str]]:
    """Each column's variable, and the lines that set them."""
    names = Identifiers([*keyword.kwlist, *dir(builtins), *_MODULES, "row", "points", "OUTCOMES"])
    variables = {column.name: names.new(column.name) for column in columns}
    lines = []
    for column in columns:
        comment = expected(column, "a date, a datetime or ISO text")
        lines.append(f"    {variables[column.name]} = {read_operand(operand_of(column))}  # {comment}")
    return variables, lines


def _module(title: str, lines: Sequence[str]) -> str:
    """The lines, with the imports and helpers that they need."""
    source = "\n".join([*lines, ""])
    for name, helper in _HELPERS.items():
        if f"{name}(" in source:
            source += f"\n\n{helper}"
    imports = "".join(f"import {module}\n" for module in _MODULES if re.search(rf"\b{module}\.", source))
    return f'"""{title} written by clusterwhy."""\n\n{imports}\n\n{source}'


def _points(item: Item, variables: dict[str, str]) -> str:
    """An expression for the points that one column gives the outcomes."""
    if isinstance(item, Line):
        return _call(
            "_line", variables[item.column.name], dict(zip(item.knots, item.points, strict=True)), item.missing
        )
    choices = [f"{level.points!r} if {_print(translate(level.condition), variables)}" for level in item.levels]
    return "\n        else ".join([*choices, repr(item.otherwise)])


def read_operand(operand: Operand) -> str:
    """An expression on ``row`` for the value that the rules see, or None if it is missing."""
    column, cell = operand.column, f"row[{operand.column.input_name!r}]"
    match operand := _with_keys(operand):
        case HasTerm():
            return _call("_has", cell, operand.needle, column.separator)
        case DateCell():
            return _call("_date", cell)
        case ClockCell():
            return _call("_seconds", cell)
        case NumberCell() | PlainNumber() | ParsedNumber():  # The csv module gives every cell as text.
            written = ParsedNumber(column)
            if column.unit:
                cell = _call("_without", cell, unit_pattern(column.unit))
            if column.symbol:
                cell = _call("_only_in", cell, *symbol_spellings(column.symbol))
            return _call(
                "_number", _call("_parse", cell, written.marks[1], *written.missing_words), *written.missing_codes
            )
        case CategoryCell():
            return _call("_category", cell, *operand.missing_codes)
        case CategoryKey():
            return _call("_key", cell, operand.ignores_case, *operand.missing_codes)
    assert_never(operand)


def _with_keys(operand: Operand) -> Operand:
    """A category that was an integer or a boolean may come as text, such as "2.0" or "True"."""
    is_spelled = isinstance(operand, CategoryCell) and operand.column.storage in ("integer", "boolean")
    return CategoryKey(operand.column) if is_spelled else operand


def _call(helper: str, value: str, *constants: object) -> str:
    return f"{helper}({', '.join([value, *map(repr, constants)])})"


def _print(predicate: Predicate, variables: dict[str, str]) -> str:
    match predicate:
        case Compare(operand, bounds):
            name = variables[operand.column.name]
            tests = [f"{name} {sign} {_bound(operand.column, end)}" for sign, end in bounds]
            return " and ".join([f"{name} is not None", *tests])
        case IsIn(operand, categories, negated):
            name, values = variables[operand.column.name], _with_keys(operand).values_of(categories)
            return f"{name} not in {[None, *values]!r}" if negated else f"{name} in {values!r}"
        case IsNull(operand, negated):
            return f"{variables[operand.column.name]} {'is not' if negated else 'is'} None"
        case And(parts):
            return " and ".join(_print(part, variables) for part in parts)
        case Or(parts):
            return f"({' or '.join(_print(part, variables) for part in parts)})"
        case AtLeastOf(m, parts):
            return f"sum([{', '.join(_print(part, variables) for part in parts)}]) >= {m}"
    assert_never(predicate)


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

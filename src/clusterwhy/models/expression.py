"""Rules as a narwhals expression, which any data frame library can run."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, assert_never

import narwhals as nw

from ..data.categories import BLANK_RUN, BLANKS
from ..data.column import DAY, Column, Number
from ..data.labels import Label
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
)
from ..data.units import unit_pattern
from ..io.engines import among
from ..io.lazy_cells import Reading, term_reading
from .conditions import translate_all
from .predicate import COMPARE, And, AtLeastOf, Compare, IsIn, IsNull, Or, Predicate
from .rule import Linear, Outcome
from .ruleset import RuleSet

Readings = Mapping[str, Reading]


def answer(rules: RuleSet, readings: Readings) -> nw.Expr:
    """The outcome for each row."""
    if rules.task == "number":
        return _first(rules, [_formula(rule.outcome, readings) for rule in rules], readings)
    outcomes: list[Any] = [rule.outcome for rule in rules]
    dtype = label_type(outcomes[0])
    return _first(rules, [nw.lit(outcome, dtype) for outcome in outcomes], readings).cast(dtype)


def label_type(label: Label) -> nw.dtypes.DType:
    return {bool: nw.Boolean(), int: nw.Int64(), float: nw.Float64(), str: nw.String()}[type(label)]


def fired(rules: RuleSet, readings: Readings) -> nw.Expr:
    """The index of the rule that answers each row."""
    return _first(rules, [nw.lit(index, nw.Int32) for index in range(len(rules))], readings)


def express(predicate: Predicate, readings: Readings) -> nw.Expr:
    """True or false for each row, and never null."""
    match predicate:
        case Compare(operand, bounds):
            reading = readings[operand.column.name]
            ends = [(sign, _moment(operand.column, end) if reading.has_dates else end) for sign, end in bounds]
            tests = [COMPARE[sign](reading.value, end) for sign, end in ends]
            return nw.all_horizontal(~reading.is_missing, *tests, ignore_nulls=False)
        case IsIn(operand, categories, negated):
            reading = readings[operand.column.name]
            codes = {operand.column.categories.index(category) for category in categories}
            values = [value for value, code in reading.codes.items() if code in codes]
            is_listed = among(reading.value, values) if values else reading.is_missing  # False wherever it counts.
            return ~reading.is_missing & (~is_listed if negated else is_listed)
        case IsNull(operand, negated):
            is_missing = readings[operand.column.name].is_missing
            return ~is_missing if negated else is_missing
        case And(parts):
            tests = [express(part, readings) for part in parts]
            return nw.all_horizontal(tests, ignore_nulls=False) if tests else nw.lit(True)
        case Or(parts):
            return nw.any_horizontal([express(part, readings) for part in parts], ignore_nulls=False)
        case AtLeastOf(m, parts):
            return nw.sum_horizontal(express(part, readings).cast(nw.Int32) for part in parts) >= m
    assert_never(predicate)


def read_operand(operand: Operand) -> Reading:
    """An operand in a frame that has the types seen in fitting."""
    column, value = operand.column, nw.col(operand.column.name)
    is_float = column.kind == "number" or column.storage in ("float32", "float64")
    match operand:
        case HasTerm():
            return term_reading(nw.col(column.input_name), column)
        case DateCell():
            value = value.dt.convert_time_zone("UTC") if column.storage == "instant" else value
            return Reading(value, value.is_null(), {}, has_dates=True)
        case NumberCell():
            is_exact = column.whole and column.storage != "float32"  # A cast would merge large integers.
            value = value if is_exact else value.cast(nw.Float64)
        case PlainNumber():
            text = value.cast(nw.String).str.strip_chars(BLANKS)
            is_number = _matches(text, operand.pattern).fill_null(False)
            value = nw.when(is_number).then(text.str.replace_all(operand.decoration, "")).cast(nw.Float64)
        case ParsedNumber():
            value = _parse_number(operand)
        case ClockCell():
            value = value.dt.total_microseconds() / 1e6 if column.storage == "duration" else _parse_clock(operand)
        case CategoryCell():
            if column.storage not in ("integer", "boolean"):
                value = value.cast(nw.Float64 if is_float else nw.String)
        case CategoryKey():
            # Older pandas spells out a null that it casts to text.
            tidy = value.cast(nw.String).str.replace_all(BLANK_RUN, " ").str.strip_chars(" ")
            value = nw.when(~value.is_null()).then(tidy)
            value = value.str.to_lowercase() if operand.ignores_case else value
        case _:
            assert_never(operand)
    is_missing = value.is_null() | value.is_nan() if is_float else value.is_null()
    for code in operand.missing_codes:
        is_missing |= value == nw.lit(code)
    cells = {cell: code for code, name in enumerate(column.categories) for cell in operand.values_of([name])}
    return Reading(value, is_missing, {float(cell) if is_float else cell: code for cell, code in cells.items()})


def _parse_number(operand: ParsedNumber) -> nw.Expr:
    cell = nw.col(operand.column.name)
    # An expression cannot ask for a column's type. But this selects nothing if the column holds numbers already.
    if_text = nw.selectors.matches(f"^{re.escape(operand.column.name)}$") - nw.selectors.numeric()
    is_ready = nw.all_horizontal(~cell.is_null(), if_text.is_null(), ignore_nulls=False)
    text = cell.cast(nw.String).str.strip_chars(BLANKS)
    text = text.str.replace_all(unit_pattern(operand.column.unit), "") if operand.column.unit else text
    is_number = _matches(text.str.replace_all(operand.currency, "¤"), operand.pattern)
    is_number &= ~cell.is_null() & ~text.is_in(["", *operand.missing_words])
    digits = text.str.replace_all(operand.decoration, "").str.replace_all(",", ".", literal=True)
    finite = nw.when(is_number).then(digits).cast(nw.Float64)
    size = nw.when(_matches(text, operand.infinity)).then(math.inf).otherwise(finite)
    parsed = size * nw.when(_matches(text, operand.negative)).then(-1.0).otherwise(1.0)
    return nw.when(is_ready).then(nw.when(is_ready).then(text).cast(nw.Float64)).otherwise(parsed)


def _matches(text: nw.Expr, pattern: str) -> nw.Expr:
    """pandas warns of groups that capture, so each bracket outside a class opens one that does not."""
    return text.str.contains(re.sub(r"(\[[^]]*\])|\(", lambda found: found[1] or "(?:", pattern))


def _parse_clock(operand: ClockCell) -> nw.Expr:
    cell = nw.col(operand.column.name)
    text = cell.cast(nw.String).str.strip_chars(BLANKS).str.to_lowercase()
    fits = ~cell.is_null() & (text != "") & _matches(text, operand.pattern)
    text = nw.when(fits).then(text).otherwise(nw.lit("0:00"))

    def number(others: str) -> nw.Expr:
        digits = text.str.replace_all(others, "").str.replace_all(",", ".", literal=True)
        return nw.when(digits == "").then(nw.lit("0")).otherwise(digits).cast(nw.Float64)

    return nw.when(fits).then(operand.seconds(number, lambda pattern: _matches(text, pattern).cast(nw.Int64)))


def _first(rules: RuleSet, results: Sequence[nw.Expr], readings: Readings) -> nw.Expr:
    """Flat, because a chain of a few hundred rules is deeper than Python and the engines allow."""
    pairs = zip(rules[:-1], results, strict=False)
    branches = [nw.when(express(translate_all(rule.conditions), readings)).then(result) for rule, result in pairs]
    return nw.coalesce(*branches, results[-1]) if branches else results[-1]


def _formula(outcome: Outcome, readings: Readings) -> nw.Expr:
    if not isinstance(outcome, Linear):
        return nw.lit(float(outcome), nw.Float64)
    total = nw.lit(outcome.intercept, nw.Float64)
    for term in outcome.terms:
        reading = readings[term.column.name]
        value = nw.when(reading.is_missing).then(term.fill).otherwise(reading.value.cast(nw.Float64))
        total += value * term.coefficient
    return total


def _moment(column: Column, bound: Number) -> Any:
    moment = column.moment(bound)
    return moment.date() if column.storage == "date" and bound % DAY == 0 else moment

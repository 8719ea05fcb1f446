"""Rules as a narwhals expression, which any data frame library can run."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw

from ..data.column import DAY, Column, Number
from ..io.engines import among
from ..io.lazy_cells import Reading, number_reading
from .cells import cell, missing_cells
from .conditions import COMPARE, AtLeast, Condition, Interval, IsMissing
from .rule import Linear, Outcome
from .ruleset import RuleSet

Readings = Mapping[str, Reading]


def to_narwhals(rules: RuleSet) -> nw.Expr:
    """An expression, named after the target, for a frame whose columns have the names and types seen in fitting."""
    return answer(rules, {column.name: _as_fitted(column) for column in rules.inputs}).alias(rules.target)


def answer(rules: RuleSet, readings: Readings) -> nw.Expr:
    if rules.task == "number":
        return _first(rules, [_formula(rule.outcome, readings) for rule in rules], readings)
    outcomes: list[Any] = [rule.outcome for rule in rules]
    dtype = {bool: nw.Boolean(), int: nw.Int64(), float: nw.Float64(), str: nw.String()}[type(outcomes[0])]
    return _first(rules, [nw.lit(outcome, dtype) for outcome in outcomes], readings).cast(dtype)


def fired(rules: RuleSet, readings: Readings) -> nw.Expr:
    """The index of the rule that answers each row."""
    return _first(rules, [nw.lit(index, nw.Int32) for index in range(len(rules))], readings)


def all_hold(conditions: Sequence[Condition], readings: Readings) -> nw.Expr:
    """True or false for each row, and never null."""
    tests = [_holds(condition, readings) for condition in conditions]
    return nw.all_horizontal(*tests, ignore_nulls=False) if tests else nw.lit(True)


def _first(rules: RuleSet, results: Sequence[nw.Expr], readings: Readings) -> nw.Expr:
    """Flat, because a chain of a few hundred rules is deeper than Python and the engines allow."""
    pairs = zip(rules[:-1], results, strict=False)
    branches = [nw.when(all_hold(rule.conditions, readings)).then(result) for rule, result in pairs]
    return nw.coalesce(*branches, results[-1]) if branches else results[-1]


def _holds(condition: Condition, readings: Readings) -> nw.Expr:
    if isinstance(condition, AtLeast):
        return nw.sum_horizontal(_holds(part, readings).cast(nw.Int32) for part in condition.conditions) >= condition.m
    column = condition.column
    reading = readings[column.name]
    if isinstance(condition, IsMissing):
        return reading.is_missing if condition.missing else ~reading.is_missing
    if isinstance(condition, Interval):
        ends = [(sign, _moment(column, end) if reading.has_dates else end) for sign, end in condition.comparisons]
        tests = [COMPARE[sign](reading.value, end) for sign, end in ends]
        test = tests[0] & tests[1] if len(tests) == 2 else tests[0]
    else:
        codes = {column.categories.index(category) for category in condition.categories}
        cells = [value for value, code in reading.codes.items() if code in codes]
        test = among(reading.value, cells) if cells else reading.is_missing  # Which is false wherever it counts.
        test = ~test if condition.negated else test
    return reading.is_missing | test if condition.missing else ~reading.is_missing & test


def _formula(outcome: Outcome, readings: Readings) -> nw.Expr:
    if not isinstance(outcome, Linear):
        return nw.lit(float(outcome), nw.Float64)
    total = nw.lit(outcome.intercept, nw.Float64)
    for term in outcome.terms:
        reading = readings[term.column.name]
        total += (
            nw.when(reading.is_missing).then(term.fill).otherwise(reading.value.cast(nw.Float64)) * term.coefficient
        )
    return total


def _moment(column: Column, bound: Number) -> Any:
    moment = column.moment(bound)
    return moment.date() if column.storage == "date" and bound % DAY == 0 else moment


def _as_fitted(column: Column) -> Reading:
    value = nw.col(column.name)
    if column.kind == "date":
        return Reading(value, value.is_null(), {}, has_dates=True)
    if column.kind == "number":
        is_exact = column.whole and column.storage in ("integer", "float64")  # A cast would merge large integers.
        return number_reading(value if is_exact else value.cast(nw.Float64), column, is_float=True)
    spellings = [(text, code) for code, name in enumerate(column.categories) for text in column.spellings_of(name)]
    codes = {cell(column, text): code for text, code in spellings}
    if column.storage in ("float32", "float64"):
        value = value.cast(nw.Float64)
        is_missing, codes = value.is_null() | value.is_nan(), {float(number): code for number, code in codes.items()}
    else:
        value = value if column.storage in ("integer", "boolean") else value.cast(nw.String)
        is_missing = nw.col(column.name).is_null()
    return Reading(value, is_missing | value.is_in(missing_cells(column)) if column.missing else is_missing, codes)

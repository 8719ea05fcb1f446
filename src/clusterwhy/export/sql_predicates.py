"""Predicates and outcomes as SQL, over cells that are each read once."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import assert_never

from sqlglot import exp

from ..data.categories import Cell
from ..data.column import DAY, EXACT_INTEGERS, Column, Number
from ..data.operands import CategoryKey, HasTerm, Operand, ParsedNumber, PlainNumber, operand_of
from ..models.predicate import And, AtLeastOf, Compare, IsIn, IsNull, Or, Predicate
from ..models.rule import Linear, Outcome
from ..support.errors import InputError
from .naming import Identifiers, expected
from .sql_cells import RegexReader
from .sql_syntax import Step, cast, print_literal, print_name, print_number, vote
from .sql_wildcards import SQLiteReader, SQLServerReader

_READERS = {"sqlite": SQLiteReader, "tsql": SQLServerReader}
_TIMESTAMPS = {"spark": "timestampntz", "snowflake": "timestampntz", "mysql": "datetime(6)"}
_MOST_NESTED_CASES = 10  # In SQL Server.
# A text, a name or a comment, which is passed over, or else what opens or closes a level.
_NESTING_TOKENS = re.compile(r"'[^']*'|\[(?:[^]]|]])*]|/\*.*?\*/|(\bCASE\b|\bEND\b|NULLIF\(|COALESCE\(|[()])")


class Printer:
    """Prints the parts of one expression, which :meth:`finish` ends.

    Parameters
    ----------
    longest_in_place
        A reading of more characters gets a name, and stands below the expression.
    """

    def __init__(self, columns: Iterable[str], dialect: str, *, longest_in_place: int) -> None:
        self.dialect, self.longest_in_place = dialect, longest_in_place
        self.reader = _READERS.get(dialect, RegexReader)(dialect)
        self.names = Identifiers(columns)
        self.cells = Step("cells", self.names, dialect)
        self._read = cache(self.reader.read)

    def finish(self, body: str) -> str:
        """The whole expression, once it is seen to be within the dialect's limits."""
        sql = self.cells.wrap(body)
        if self.dialect == "tsql":
            _check_nesting(sql)
        return sql

    def state_types(self, columns: Iterable[Column]) -> str:
        """A comment after a space, or nothing if there are no columns."""
        date = "ISO text, as 2024-01-31 or 2024-01-31 23:59:00" if self.dialect == "sqlite" else None
        types = "; ".join(dict.fromkeys(expected(column, date) for column in columns))
        comment = re.sub(r"(?<=[*/$])(?=[*/{])", " ", types)  # So that no name ends the comment, or starts another.
        return f" /* {comment} */" if types else ""

    def test(self, predicate: Predicate) -> str:
        """True where the predicate holds, and false or null elsewhere."""
        match predicate:
            case Compare(operand, bounds):
                # Most engines rank NaN above all numbers, so an upper bound keeps it out. To make it null takes a cast
                # to double, which would merge large integers.
                is_bounded = any(
                    "<" in sign or (type(end) is int and abs(end) >= EXACT_INTEGERS) for sign, end in bounds
                )
                value = self.value(operand, keeps_nan=is_bounded)
                return " AND ".join(f"{value} {sign} {self._bound(operand.column, end)}" for sign, end in bounds)
            case IsIn():
                return self._is_in(predicate)
            case IsNull(operand, negated):
                return f"{self.value(operand)} IS {'NOT NULL' if negated else 'NULL'}"
            case And(()):
                return "1 = 1" if self.dialect == "tsql" else "TRUE"
            case And((only,)):
                return self.test(only)
            case And(parts):
                return " AND ".join(f"({self.test(p)})" if isinstance(p, Or) else self.test(p) for p in parts)
            case Or(parts):
                return " OR ".join(f"({test})" if " AND " in test else test for test in map(self.test, parts))
            case AtLeastOf(m, parts):
                votes = " + ".join(vote(self.test(part), self.dialect) for part in parts)
                if self.dialect == "tsql":  # No CASE of its can give a truth value.
                    return f"{votes} >= {m}"
                return _switch(votes, map(str, range(m)), "FALSE", otherwise="TRUE")
        assert_never(predicate)

    def outcome(self, outcome: Outcome) -> str:
        if isinstance(outcome, float):
            return self._double(print_number(outcome))
        if not isinstance(outcome, Linear):
            return print_literal(outcome, self.dialect)
        total = self.outcome(outcome.intercept)
        for term in outcome.terms:
            filled = f"COALESCE({self._double(self.value(operand_of(term.column)))}, {print_number(term.fill)})"
            total += f" {'-' if term.coefficient < 0 else '+'} {print_number(abs(term.coefficient))} * {filled}"
        return total

    def number(self, column: Column) -> str:
        """A column's value in double precision, under a name if it is long."""
        operand = operand_of(column)
        return self._named(self._double(self._drop_missing(self._read(operand), operand)), column.name)

    def value(self, operand: Operand, *, keeps_nan: bool = False) -> str:
        """The value that the rules see, which is null if it is missing."""
        cell = self._cell(operand)
        if not isinstance(operand, HasTerm):
            return self._drop_missing(cell, operand, keeps_nan=keeps_nan)
        text, needle = self._lower_accents(cell, operand, [operand.needle]), self.reader.literal(operand.needle)
        position = exp.StrPosition(this=exp.var(text), substr=exp.var(needle)).sql(self.dialect)
        return vote(f"{position} > 0", self.dialect)

    def _cell(self, operand: Operand) -> str:
        return self._named(self._read(operand), operand.column.input_name)

    def _named(self, reading: str, name: str) -> str:
        return self.cells.name(reading, f"{name} read") if len(reading) > self.longest_in_place else reading

    def _drop_missing(self, value: str, operand: Operand, *, keeps_nan: bool = False) -> str:
        column, codes = operand.column, operand.missing_codes
        if self.dialect == "tsql" and len(codes) > 1:  # Each NULLIF would count as a nested CASE.
            return f"CASE WHEN {value} IN ({', '.join(map(self.reader.literal, codes))}) THEN NULL ELSE {value} END"
        value = self.reader.drop(self._lower_accents(value, operand, codes), codes)
        is_float = column.storage in ("float32", "float64") or (
            isinstance(operand, ParsedNumber) and column.decimal == ","
        )
        is_float |= isinstance(operand, PlainNumber) and self.dialect != "postgres"  # A cast reads the text NaN.
        if keeps_nan or not is_float or self.dialect in ("sqlite", "mysql", "tsql"):  # These have no NaN.
            return value
        if self.dialect == "bigquery":
            return f"IF(IS_NAN({value}), NULL, {value})"
        return "NULLIF({}, {})".format(value, self._double("'NaN'"))

    def _bound(self, column: Column, bound: Number) -> str:
        if column.kind == "number":
            return print_number(bound)
        moment = column.moment(bound)
        if self.dialect in ("sqlite", "mysql"):  # Their times have no zone.
            moment = moment.replace(tzinfo=None)
        text = moment.isoformat(" ")
        if self.dialect == "sqlite":
            return f"'{text.rstrip('0') if moment.microsecond else text}'"
        if column.storage == "date" and bound % DAY == 0:
            return cast(f"'{moment.date().isoformat()}'", "date", self.dialect)
        if moment.tzinfo and self.dialect in ("duckdb", "postgres"):  # Untyped, so a column without a zone is in UTC.
            return f"'{text}'"
        kind = "timestamptz" if moment.tzinfo else _TIMESTAMPS.get(self.dialect, "timestamp")
        return cast(f"'{text}'", kind, self.dialect)

    def _is_in(self, test: IsIn) -> str:
        operand = test.operand
        if isinstance(operand, CategoryKey) and operand.are_numerals:
            return self._is_among_numerals(test)
        cells = operand.values_of(test.categories)
        # What stands for a missing value is in no list, so only a negated test has to tell it.
        value = self._lower_accents(self.value(operand) if test.negated else self._cell(operand), operand, cells)
        items = [self.reader.literal(cell) for cell in cells]
        if len(items) == len(test.categories) or self.dialect == "tsql":
            return _is_among(value, items, negated=test.negated)
        # So that a list after IN is always the one that the rule prints.
        if test.negated:
            return _switch(value, items, "FALSE", otherwise=f"{value} IS NOT NULL")
        return _switch(value, items, "TRUE", otherwise="FALSE")

    def _is_among_numerals(self, test: IsIn) -> str:
        """By value, since a database may hold the category 2 as a number, or as the text 2.0 or 02."""
        number = self.reader.cast_number(print_name(test.operand.column.name, self.dialect))
        number = self._named(number, test.operand.column.name)
        is_listed = _is_among(number, [print_number(float(category)) for category in test.categories], negated=False)
        if not test.negated:
            return is_listed
        is_other = f"{vote(is_listed, 'tsql')} = 0" if self.dialect == "tsql" else f"NOT COALESCE({is_listed}, FALSE)"
        return f"{is_other} AND {self.value(test.operand)} IS NOT NULL"

    def _lower_accents(self, value: str, operand: Operand, keys: Iterable[Cell]) -> str:
        """LOWER knows only ASCII in SQLite, and in PostgreSQL's C locale. This lowers the other letters of the keys."""
        ignores_case = isinstance(operand, HasTerm) or (isinstance(operand, CategoryKey) and operand.ignores_case)
        if self.dialect in ("sqlite", "postgres") and ignores_case:
            for letter in sorted(set("".join(map(str, keys)))):
                if not letter.isascii() and letter.upper() != letter == letter.upper().lower():
                    value = f"REPLACE({value}, '{letter.upper()}', '{letter}')"
        return value

    def _double(self, value: str) -> str:
        return cast(value, "double", self.dialect)


def _is_among(value: str, items: Sequence[str], *, negated: bool) -> str:
    if len(items) == 1:
        return f"{value} {'<>' if negated else '='} {items[0]}"
    return f"{value} {'NOT IN' if negated else 'IN'} ({', '.join(items)})"


def _switch(value: str, options: Iterable[str], result: str, *, otherwise: str) -> str:
    """``result`` where the value is one of the options."""
    return f"CASE {value} {' '.join(f'WHEN {option} THEN {result}' for option in options)} ELSE {otherwise} END"


def _check_nesting(sql: str) -> None:
    """SQL Server rewrites NULLIF and COALESCE as CASE, and limits how deep those nest."""
    deepest, depths = 0, [0]
    for token in _NESTING_TOKENS.findall(sql):
        if token in (")", "END"):
            depths.pop()
        elif token:
            depths.append(depths[-1] + (token != "("))
            deepest = max(deepest, depths[-1])
    if deepest > _MOST_NESTED_CASES:
        raise InputError(f"These rules nest CASE {deepest} deep, but SQL Server allows {_MOST_NESTED_CASES}.")

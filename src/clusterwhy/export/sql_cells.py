"""Reading cells in SQL. Each method takes the SQL of a cell, and gives that of its value, or null if unreadable."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import assert_never

from sqlglot import exp

from ..data.categories import BLANKS, Cell
from ..data.column import Column
from ..data.operands import (
    BLANK,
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
from ..data.terms import PUNCTUATION_MARK
from ..data.units import unit_pattern
from .sql_syntax import cast, print_literal, print_name, print_number

# How to ask for a cell's type, and the answers that mean text.
_TEXT_TYPES = {
    "duckdb": ("TYPEOF({})", ["'VARCHAR'"]),
    "postgres": ("CAST(PG_TYPEOF({}) AS TEXT)", ["'text'", "'character varying'"]),
    "mysql": ("NULLIF(CHARSET({}), 'binary') IS NULL", ["FALSE"]),
    "spark": ("TYPEOF({})", ["'string'"]),
    "bigquery": ("TYPEOF({})", ["'STRING'"]),
    "snowflake": ("TYPEOF(TO_VARIANT({}))", ["'VARCHAR'"]),
}
# What a ``PlainNumber`` may have beside its digits. The first group keeps a comma that can part no thousands.
_PLAIN_EXTRAS = rf"(\b0,|\d{{4}},)|,(\d{{3}})\b|[{PlainNumber.signs}]"


class CellReader(ABC):
    """What all dialects share. They differ in how they search text."""

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect

    def read(self, operand: Operand) -> str:
        """The cell's value, which may yet be NaN or a code for a missing one. For a term, the searchable cell."""
        column, cell = operand.column, print_name(operand.column.input_name, self.dialect)
        match operand:
            case HasTerm():
                return self.make_searchable(f"LOWER(COALESCE({self.as_text(cell)}, ''))", operand)
            case NumberCell() | CategoryCell():
                return self.read_typed(cell, column)
            case PlainNumber():
                return self.read_plain_number(cell)
            case DateCell():
                return self.read_date(cell, column)
            case ParsedNumber():
                return self.parse_number(cell, operand)
            case ClockCell():
                return self.parse_clock(cell, operand)
            case CategoryKey():
                key = self.make_key(self.as_text(cell), operand)
                return f"LOWER({key})" if operand.ignores_case else key
        assert_never(operand)

    def literal(self, value: Cell) -> str:
        return print_literal(value, self.dialect)

    def drop(self, value: str, codes: Iterable[Cell]) -> str:
        """Null in place of each of the codes."""
        for code in codes:
            value = f"NULLIF({value}, {self.literal(code)})"
        return value

    def as_text(self, cell: str) -> str:
        return cast(cell, "text", self.dialect)

    def read_typed(self, cell: str, column: Column) -> str:
        return cast(cell, "double", self.dialect) if column.storage == "float32" else cell

    def read_date(self, cell: str, column: Column) -> str:
        return cell

    @abstractmethod
    def cast_number(self, cell: str) -> str:
        """A number, or text as programs write one."""

    @abstractmethod
    def read_plain_number(self, cell: str) -> str:
        """What ``PlainNumber`` does."""

    @abstractmethod
    def parse_number(self, cell: str, operand: ParsedNumber) -> str:
        """What ``ParsedNumber`` does. Numbers that were text may be either in the database."""

    @abstractmethod
    def parse_clock(self, cell: str, operand: ClockCell) -> str:
        """What ``ClockCell`` does."""

    @abstractmethod
    def make_key(self, text: str, operand: CategoryKey) -> str:
        """The text with its blanks tidied."""

    @abstractmethod
    def make_searchable(self, text: str, operand: HasTerm) -> str:
        """The text in which all the terms of a column are sought."""


class RegexReader(CellReader):
    """For the dialects that have regular expressions."""

    def as_text(self, cell: str) -> str:
        if self.dialect == "mysql":  # Its columns have many character sets, and its collations ignore case and accents.
            return f"CONVERT({cell} USING utf8mb4) COLLATE utf8mb4_bin"
        return super().as_text(cell)

    def read_date(self, cell: str, column: Column) -> str:
        if self.dialect == "mysql" and column.storage == "instant":
            # It shows a TIMESTAMP in the session's zone. UNIX_TIMESTAMP does not, but is 0 or null outside its range.
            return f"COALESCE(TIMESTAMP('1970-01-01') + INTERVAL NULLIF(UNIX_TIMESTAMP({cell}), 0) SECOND, {cell})"
        if self.dialect == "duckdb" and column.plain:
            cell = f"TRY_CAST(TRIM({self.as_text(cell)}) AS TIMESTAMP)"
        if self.dialect in ("duckdb", "postgres"):  # An open end is no date.
            return self.drop(cell, ["infinity", "-infinity"])
        return cell

    def cast_number(self, cell: str) -> str:
        if self.dialect in ("postgres", "mysql"):
            return self.read_plain_number(cell)
        # DuckDB hands a bare TRY_CAST to its reader of CSV files, where a blank is then an error.
        return self._try_cast(f"TRIM({self.as_text(cell)})")

    def read_plain_number(self, cell: str) -> str:
        text = self.as_text(cell)
        if self.dialect in ("postgres", "mysql"):  # They have no cast that fails softly.
            number = cast(self._substitute(text, PlainNumber.decoration, ""), "double", self.dialect)
            return f"CASE WHEN {self._matches(text, PlainNumber.pattern)} THEN {number} END"
        return self._try_cast(self._substitute(text, _PLAIN_EXTRAS, "$1$2" if self.dialect == "spark" else r"\1\2"))

    def parse_number(self, cell: str, operand: ParsedNumber) -> str:
        text, has_comma = self.as_text(cell), operand.marks[1] == ","
        if operand.missing_words:
            text = self.drop(self._substitute(text, f"^{BLANK}+|{BLANK}+$", ""), operand.missing_words)
        if operand.column.unit:
            text = self._substitute(text, unit_pattern(operand.column.unit), "")
        digits = self._substitute(text, operand.decoration, "")
        finite = cast(f"REPLACE({digits}, ',', '.')" if has_comma else digits, "double", self.dialect)
        infinity = (
            print_number(sys.float_info.max) if self.dialect == "mysql" else cast("'inf'", "double", self.dialect)
        )
        is_number = self._matches(self._substitute(text, operand.currency, "¤"), operand.pattern)
        size = f"CASE WHEN {is_number} THEN {finite} WHEN {self._matches(text, operand.infinity)} THEN {infinity} END"
        parsed = f"{size} * CASE WHEN {self._matches(text, operand.negative)} THEN -1 ELSE 1 END"
        if not has_comma and self.dialect != "mysql":  # A number's own text has the right mark, and every digit.
            return parsed
        question, text_types = _TEXT_TYPES[self.dialect]
        branches = " ".join(f"WHEN {text_type} THEN {parsed}" for text_type in text_types)
        return f"CASE {question.format(cell)} {branches} ELSE {cast(cell, 'double', self.dialect)} END"

    def parse_clock(self, cell: str, operand: ClockCell) -> str:
        text = f"NULLIF(LOWER(TRIM({self.as_text(cell)})), '')"

        def number(others: str) -> exp.Expr:
            digits = f"CONCAT('0', REPLACE({self._substitute(text, others, '')}, ',', '.'))"
            return exp.var(cast(digits, "double", self.dialect))

        def matches(pattern: str) -> exp.Expr:
            return exp.var(f"CASE WHEN {self._matches(text, pattern)} THEN 1 ELSE 0 END")

        branches = f"WHEN {self._matches(text, operand.pattern)} THEN {operand.seconds(number, matches).sql()}"
        if self.dialect == "spark":  # Its intervals have a text of their own.
            seconds = f"CAST(CAST({cell} AS INTERVAL DAY TO SECOND) AS DECIMAL(20, 6))"
            branches += f" WHEN TYPEOF({cell}) LIKE 'interval%' THEN {seconds}"
        return f"CASE {branches} END"

    def make_key(self, text: str, operand: CategoryKey) -> str:
        spaced = self._substitute(text, f"{BLANK}+", " ")
        trims_rarer_blanks = self.dialect in ("duckdb", "bigquery")
        return f"TRIM({spaced}, ' ')" if trims_rarer_blanks else f"TRIM({spaced})"

    def make_searchable(self, text: str, operand: HasTerm) -> str:
        end = self.literal(operand.end)
        pattern, new = (f"({BLANK}|{PUNCTUATION_MARK})+", " ") if operand.column.is_word else (f"{BLANK}+", "")
        return self._substitute(f"CONCAT({end}, {text}, {end})", pattern, new)

    def _try_cast(self, text: str) -> str:
        return f"SAFE_CAST({text} AS FLOAT64)" if self.dialect == "bigquery" else f"TRY_CAST({text} AS DOUBLE)"

    def _matches(self, text: str, pattern: str) -> str:
        """Whether some part of the text matches."""
        if self.dialect == "mysql":  # MariaDB has no REGEXP_LIKE.
            return f"({text} REGEXP {self.literal(pattern)})"
        return exp.var(text).rlike(exp.convert(self._spell(pattern))).sql(self.dialect)

    def _substitute(self, text: str, pattern: str, new: str) -> str:
        """Replace every match."""
        flags = ", 'g'" if self.dialect in ("duckdb", "postgres") else ""
        return f"REGEXP_REPLACE({text}, {self.literal(self._spell(pattern))}, {self.literal(new)}{flags})"

    def _spell(self, pattern: str) -> str:
        """Snowflake's patterns are POSIX's, which have no escapes for characters."""
        return pattern.replace(BLANK, f"[{BLANKS}]") if self.dialect == "snowflake" else pattern

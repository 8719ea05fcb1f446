"""Reading cells in SQLite and SQL Server, which have wildcards but no regular expressions.

Subqueries name the steps, since both limit how deep an expression may nest.
"""

from abc import abstractmethod
from string import ascii_uppercase

from ..data.categories import BLANKS
from ..data.column import Column
from ..data.operands import (
    CURRENCY_CODES,
    CURRENCY_SIGNS,
    GROUP_MARKS,
    MINUS_SIGNS,
    CategoryKey,
    ClockCell,
    HasTerm,
    ParsedNumber,
    PlainNumber,
)
from ..data.symbols import symbol_spellings
from ..data.terms import PUNCTUATION
from ..data.units import unit_spellings
from .sql_cells import CellReader

# What may stand round a written number, besides ``CURRENCY_SIGNS`` and the percent sign.
_SIGNS = f'+{MINUS_SIGNS}() ="'
_CURRENCY_LETTERS = "".join(sorted({*ascii_uppercase, *"".join(CURRENCY_CODES)} - {"."}))
_DIGIT = "[0-9]"
_MARKS_IN_A_STEP = 12  # Within the nesting that SQLite's parser allows.


class WildcardReader(CellReader):
    """The steps that both dialects take. A shape is a pattern with the wildcards ``*`` and ``?``."""

    char_function: str
    alias: str  # What follows a subquery.

    @abstractmethod
    def fits(self, text: str, shape: str) -> str:
        """Whether the whole text has the shape."""

    @abstractmethod
    def join(self, *texts: str) -> str: ...

    @abstractmethod
    def trim(self, text: str, characters: str) -> str: ...

    @abstractmethod
    def shorten(self, text: str, n_characters: int) -> str: ...

    @abstractmethod
    def space_punctuation(self, text: str) -> str: ...

    @abstractmethod
    def read_size(self, is_number: str) -> str:
        """The value of the step ``digits``, if ``is_number`` holds."""

    @abstractmethod
    def if_text(self, cell: str, parsed: str) -> str:
        """``parsed`` if the cell is text, and otherwise its number."""

    def read_plain_number(self, cell: str) -> str:
        too_long = [self.fits("cell", shape) for shape in (f"*{_DIGIT * 4},*", f"*,{_DIGIT * 4}*")]
        is_grouped = f"{self.fits('cell', f'*[1-9]*,{_DIGIT * 3}*')} AND NOT ({' OR '.join(too_long)})"
        bare = self.select(
            self.cast_number("digits"),
            f"{self.trim(self.as_text(cell), f' {PlainNumber.signs}')} AS cell",
            f"CASE WHEN {is_grouped} THEN REPLACE(cell, ',', '') ELSE cell END AS digits",
        )
        return f"COALESCE({self.cast_number(cell)}, {bare})"

    def parse_number(self, cell: str, operand: ParsedNumber) -> str:
        column, thousands = operand.column, operand.marks[0]
        text = self.drop(self.trim_blanks(self.as_text(cell)), operand.missing_words)
        if column.unit:
            cases = (
                f"WHEN {self.fits('cell', f'*{unit}')} THEN {self.shorten('cell', len(unit))}"
                for unit in unit_spellings(column.unit)
            )
            text = self.select(self.trim_blanks(f"CASE {' '.join(cases)} ELSE cell END"), f"{text} AS cell")
        faults = [self.fits(self.join("body", "'###'"), shape) for shape in _misgrouped_shapes(operand)]
        faults.append(self.fits("cell", "*[-+][-+]*"))
        symbols = symbol_spellings(column.symbol) if column.symbol else ["%", *CURRENCY_CODES]
        has_symbol = f"unit IN ({', '.join(map(self.literal, ['', *symbols]))})"
        if not column.symbol:
            has_symbol += f" OR {self.fits(self.trim('unit', ascii_uppercase), f'[{CURRENCY_SIGNS}]')}"
        size = self.read_size(f"NOT ({' OR '.join(faults)}) AND ({has_symbol})")
        is_negative = self.fits("REPLACE(cell, body, '')", f"*[{MINUS_SIGNS[::-1]}(]*")
        unit = self.trim("REPLACE(cell, body, '')", _SIGNS)
        parsed = self.select(
            f"{size} * CASE WHEN {is_negative} THEN -1.0 ELSE 1.0 END",
            f"{text} AS written",
            f"REPLACE({self.replace_each('written', GROUP_MARKS, ' ')}, 'kr.', 'kr') AS cell",
            f"{self.trim('cell', f'{_SIGNS}%{_CURRENCY_LETTERS}{CURRENCY_SIGNS}')} AS body",
            f"{unit} AS unit, REPLACE(REPLACE(REPLACE(body, ' ', ''), '{thousands}', ''), ',', '.') AS digits",
        )
        return self.if_text(cell, parsed)

    def make_key(self, text: str, operand: CategoryKey) -> str:
        keys = [*operand.values_of(operand.column.categories), *operand.missing_codes]
        return self.tidy_blanks(text) if any(" " in str(key) for key in keys) else self.trim_blanks(text)

    def make_searchable(self, text: str, operand: HasTerm) -> str:
        end = self.literal(operand.end)
        if operand.column.is_word:
            return self.join(end, self.tidy_blanks(self.space_punctuation(text)), end)
        return self.join(end, self.replace_each(text, BLANKS, ""), end)

    def trim_blanks(self, text: str) -> str:
        return f"TRIM({self.replace_each(text, BLANKS, ' ')})"

    def tidy_blanks(self, text: str) -> str:
        """Trimmed, and with one space for each run of blanks. Each gets a mark after it, and goes if one is before."""
        mark = f"{self.char_function}(1)"
        after, before = self.join("' '", mark), self.join(mark, "' '")
        marked = f"REPLACE({self.trim_blanks(text)}, ' ', {after})"
        return f"REPLACE(REPLACE({marked}, {before}, ''), {mark}, '')"

    def replace_each(self, text: str, marks: str, new: str) -> str:
        for mark in marks.replace(new, ""):
            text = f"REPLACE({text}, {self.char_function}({ord(mark)}), '{new}')"
        return text

    def select(self, result: str, first: str, *steps: str) -> str:
        """``result``, which like each step may use the names that the earlier steps give."""
        query = f"SELECT {first}"
        for step in steps:
            query = f"SELECT *, {step} FROM ({query}){self.alias}"
        return f"(SELECT {result} FROM ({query}){self.alias})"


def _misgrouped_shapes(operand: ParsedNumber) -> list[str]:
    """Digits, followed by ###, that have a mark in the wrong place."""
    thousands, decimal = operand.marks
    mark = f"[ {thousands}]"
    misplaced = [f"*{mark}[^0-9]*", f"*{mark}?[^0-9]*", f"*{mark}{_DIGIT * 4}*", f"*{decimal}*{thousands}*"]
    misplaced += [f"[^1-9]*{thousands}*", f"*{_DIGIT * 4}{thousands}*", "* ??[^0-9]*"]
    misplaced += ["*,??[^0-9,]*"] if decimal == "." else ["*.??[^0-9]*", "*,[^0-9]*"]
    return misplaced


def _full_hour(hour: str) -> str:
    """The hour from 0, given any am or pm in ``cell``. It is null where there is no such hour, as in 13:00 am."""
    after_noon = f"CASE WHEN {hour} < 12 THEN {hour} + 12 WHEN {hour} < 24 THEN {hour} END"
    before_noon = f"CASE WHEN {hour} < 12 THEN {hour} WHEN {hour} = 12 THEN 0 END"
    return f"CASE WHEN cell LIKE '%p%' THEN {after_noon} WHEN cell LIKE '%m%' THEN {before_noon} ELSE {hour} END"


class SQLiteReader(WildcardReader):
    """Any column may hold text, and dates are text."""

    char_function, alias = "CHAR", ""

    def fits(self, text: str, shape: str) -> str:
        return f"{text} GLOB {self.literal(shape)}"

    def join(self, *texts: str) -> str:
        return f"({' || '.join(texts)})"

    def trim(self, text: str, characters: str) -> str:
        return f"TRIM({text}, {self.literal(characters)})"

    def trim_blanks(self, text: str) -> str:
        return f"TRIM({text}, CHAR({', '.join(str(ord(blank)) for blank in BLANKS)}))"

    def tidy_blanks(self, text: str) -> str:
        return self.select(super().tidy_blanks("spaced"), f"{self.replace_each(text, BLANKS, ' ')} AS spaced")

    def shorten(self, text: str, n_characters: int) -> str:
        return f"SUBSTR({text}, 1, LENGTH({text}) - {n_characters})"

    def space_punctuation(self, text: str) -> str:
        steps = [f"step0(t) AS (SELECT {text})"]
        for start in range(0, len(PUNCTUATION), _MARKS_IN_A_STEP):
            spaced = self.replace_each("t", PUNCTUATION[start : start + _MARKS_IN_A_STEP], " ")
            steps.append(f"step{len(steps)}(t) AS (SELECT {spaced} FROM step{len(steps) - 1})")
        return f"(WITH {', '.join(steps)} SELECT t FROM step{len(steps) - 1})"

    def cast_number(self, cell: str) -> str:
        """The comparison with a cast turns text into a number only if all of it is one."""
        return f"CASE CAST({cell} AS NUMERIC) WHEN {cell} THEN {cell} + 0 END"

    def read_size(self, is_number: str) -> str:
        is_infinite = "LOWER(LTRIM(cell, '+-')) IN ('inf', 'infinity')"
        return f"CASE WHEN {is_infinite} THEN 9e999 WHEN {is_number} THEN {self.cast_number('digits')} END"

    def if_text(self, cell: str, parsed: str) -> str:
        return f"CASE TYPEOF({cell}) WHEN 'text' THEN {parsed} ELSE {cell} END"

    def read_typed(self, cell: str, column: Column) -> str:
        if column.storage == "boolean":
            return f"CASE LOWER({cell}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {self.cast_number(cell)} END"
        return self.cast_number(cell) if column.storage in ("integer", "float32", "float64") else cell

    def read_date(self, cell: str, column: Column) -> str:
        """Text in UTC that sorts as time does. The fraction goes round DATETIME, which would drop it."""
        if column.storage == "date":
            return f"DATETIME({cell})"
        offset = "SUBSTR(zone, 1, 3) || ':' || SUBSTR(REPLACE(zone, ':', '') || '00', 4, 2)"
        zone = f"CASE WHEN zone GLOB '[+-]*' THEN {offset} ELSE REPLACE(zone, 'UTC', '') END"
        moment = f"DATETIME(SUBSTR(cell, 1, 19) || {zone}) || RTRIM(REPLACE(SUBSTR(cell, 20), zone, ''), '.0')"
        return self.select(moment, f"{cell} AS cell", "TRIM(LTRIM(SUBSTR(cell, 20), '.0123456789')) AS zone")

    def parse_clock(self, cell: str, operand: ClockCell) -> str:
        """A cast reads the digits at the start of a text."""
        hours = _full_hour("ABS(CAST(clock AS INTEGER))")
        seconds = "(rest GLOB '??:*') * CAST(REPLACE(SUBSTR(rest, 4), ',', '.') AS REAL)"
        size = f"({hours}) * 3600 + CAST(rest AS INTEGER) * 60 + {seconds}"
        fits = "clock GLOB '*[0-9]:[0-5][0-9]*' AND clock NOT GLOB '*[^-+0-9]*[0-9]:*:*' AND clock GLOB '[-+0-9]*'"
        return self.select(
            f"CASE WHEN {fits} OR (clock = '' AND day_at) THEN"
            f" (day_at > 0) * CAST(cell AS INTEGER) * 86400 + ({size}) * (1 - 2 * (clock GLOB '-*')) END",
            f"LOWER(TRIM({cell})) AS cell",
            "INSTR(cell, ' day') AS day_at",
            "CASE WHEN day_at THEN LTRIM(SUBSTR(cell, day_at), 'days, ') ELSE cell END AS clock",
            "SUBSTR(clock, INSTR(clock, ':') + 1) AS rest",
        )


class SQLServerReader(WildcardReader):
    """For 2017 and later. Its usual collations ignore case and accents."""

    char_function, alias = "NCHAR", " AS step"

    def fits(self, text: str, shape: str) -> str:
        return f"{text} LIKE {self.literal(shape.replace('*', '%').replace('?', '_'))}"

    def join(self, *texts: str) -> str:
        return f"CONCAT({', '.join(texts)})"

    def trim(self, text: str, characters: str) -> str:
        return f"TRIM({self.literal(characters)} FROM {text})"

    def shorten(self, text: str, n_characters: int) -> str:
        return f"LEFT({text}, LEN({text}) - {n_characters})"

    def space_punctuation(self, text: str) -> str:
        return f"TRANSLATE({text}, {self.literal(PUNCTUATION)}, {self.literal(' ' * len(PUNCTUATION))})"

    def as_text(self, cell: str) -> str:
        return f"CAST({cell} AS NVARCHAR(4000)) COLLATE Latin1_General_100_BIN2"

    def cast_number(self, cell: str) -> str:
        """A cast alone would read a blank as zero."""
        return f"CASE WHEN {cell} LIKE '%[0-9]%' THEN TRY_CAST({cell} AS FLOAT) END"

    def read_size(self, is_number: str) -> str:
        has_only_digits = "digits LIKE '%[0-9]%' AND NOT REPLACE(digits, '-', '') LIKE '%[^0-9.eE+]%'"
        return f"CASE WHEN {is_number} AND {has_only_digits} THEN TRY_CAST(digits AS FLOAT) END"

    def if_text(self, cell: str, parsed: str) -> str:
        """The two zeros take the column's type, and only text keeps both."""
        is_text = f"CONCAT(COALESCE(NULLIF({cell}, {cell}), '00'), '') = '00'"
        return f"CASE WHEN {is_text} THEN {parsed} ELSE TRY_CAST({cell} AS FLOAT) END"

    def parse_clock(self, cell: str, operand: ClockCell) -> str:
        """The server writes a TIME in the same way."""
        hours = _full_hour("ABS(TRY_CAST(REPLACE(LEFT(clock, colon), ':', '') AS FLOAT))")
        minutes = "TRY_CAST(SUBSTRING(clock, colon + 1, 2) AS FLOAT)"
        seconds = "TRY_CAST(CONCAT('0', REPLACE(SUBSTRING(clock, colon + 4, 99), ',', '.')) AS FLOAT)"
        size = f"(({hours}) * 3600 + {minutes} * 60 + {seconds}) * CASE WHEN clock LIKE '-%' THEN -1 ELSE 1 END"
        days = "CASE WHEN day_at > 0 THEN TRY_CAST(LEFT(cell, day_at) AS FLOAT) * 86400 ELSE 0 END"
        clock = f"CASE WHEN clock LIKE '%[0-9]:[0-5][0-9]%' THEN {size} WHEN clock = '' AND day_at > 0 THEN 0 END"
        return self.select(
            f"{days} + {clock}",
            f"LOWER(TRIM({self.as_text(cell)})) AS cell",
            "CHARINDEX(' day', cell) AS day_at",
            "TRIM('days,pm. ' FROM SUBSTRING(cell, day_at + 1, 99)) AS clock",
            "CHARINDEX(':', clock) AS colon",
        )

"""Reading cells in SQLite, where any column may hold text, dates are text, and there are no regular expressions.

Each function takes the SQL of a cell and gives the SQL of its value, which is null if the cell cannot be read.
Subqueries name the steps, since SQLite's parser allows only shallow nesting.
"""

from string import ascii_uppercase

from ..data.categories import BLANKS
from ..data.operands import CURRENCY_CODES, CURRENCY_SIGNS, GROUP_MARKS, MINUS_SIGNS, ParsedNumber
from ..data.symbols import symbol_spellings

# What may stand round a written number, besides ``CURRENCY_SIGNS`` and the percent sign.
SIGNS = f'+{MINUS_SIGNS}() ="'
CURRENCY_LETTERS = "".join(sorted({*ascii_uppercase, *"".join(CURRENCY_CODES)} - {"."}))


def read_number(cell: str) -> str:
    """The comparison with a cast turns text into a number only if all of it is one."""
    return f"CASE CAST({cell} AS NUMERIC) WHEN {cell} THEN {cell} + 0 END"


def read_boolean(cell: str) -> str:
    return f"CASE LOWER({cell}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {read_number(cell)} END"


def read_moment(cell: str) -> str:
    """Text in UTC that sorts as time does. The fraction goes round DATETIME, which would drop it."""
    offset = "SUBSTR(zone, 1, 3) || ':' || SUBSTR(REPLACE(zone, ':', '') || '00', 4, 2)"
    zone = f"CASE WHEN zone GLOB '[+-]*' THEN {offset} ELSE REPLACE(zone, 'UTC', '') END"
    moment = f"DATETIME(SUBSTR(cell, 1, 19) || {zone}) || RTRIM(REPLACE(SUBSTR(cell, 20), zone, ''), '.0')"
    return _select(moment, f"{cell} AS cell", "TRIM(LTRIM(SUBSTR(cell, 20), '.0123456789')) AS zone")


def tidy_blanks(text: str, *, inner: bool) -> str:
    """Without blanks at its ends and, if ``inner``, with one space for each run of them between words."""
    if not inner:
        return f"TRIM({text}, {_characters(BLANKS)})"
    # Each space gets a mark after it, and then goes if a mark stands before it.
    marked = f"REPLACE(TRIM({_to_spaces(text, BLANKS)}), ' ', CHAR(32, 1))"
    return _select("REPLACE(REPLACE(marked, CHAR(1, 32), ''), CHAR(1), '')", f"{marked} AS marked")


def misgrouped_shapes(operand: ParsedNumber) -> list[str]:
    """GLOB patterns for digits, followed by ###, that have a mark in the wrong place."""
    thousands, decimal = operand.marks
    digit, mark = "[0-9]", f"[ {thousands}]"
    misplaced = [f"*{mark}[^0-9]*", f"*{mark}?[^0-9]*", f"*{mark}{digit * 4}*", f"*{decimal}*{thousands}*"]
    misplaced += [f"[^1-9]*{thousands}*", f"*{digit * 4}{thousands}*", "* ??[^0-9]*"]
    misplaced += ["*,??[^0-9,]*"] if decimal == "." else ["*.??[^0-9]*", "*,[^0-9]*"]
    return misplaced


def parse_number(cell: str, text: str, operand: ParsedNumber) -> str:
    """What ``ParsedNumber``'s patterns do, in GLOB. ``text`` is the cell trimmed, or null for a missing word."""
    thousands, _ = operand.marks
    is_misgrouped = " OR ".join(f"body || '###' GLOB '{shape}'" for shape in misgrouped_shapes(operand))
    units = ", ".join(f"'{unit}'" for unit in ("", "%", *CURRENCY_CODES))
    has_unit = f"unit IN ({units}) OR LTRIM(unit, '{ascii_uppercase}') GLOB '[{CURRENCY_SIGNS}]'"
    if operand.column.symbol:
        own = ", ".join(f"'{unit}'" for unit in ("", *symbol_spellings(operand.column.symbol)))
        has_unit = f"unit IN ({own})"
    size = (
        f"CASE WHEN LOWER(LTRIM(cell, '+-')) IN ('inf', 'infinity') THEN 9e999 WHEN {is_misgrouped} THEN NULL"
        f" WHEN cell GLOB '*[+-][+-]*' THEN NULL WHEN {has_unit} THEN {read_number('digits')} END"
    )
    minus = f"[({MINUS_SIGNS}]"
    sign = f"CASE WHEN REPLACE(cell, body, '') GLOB '*{minus}*' THEN -1.0 ELSE 1.0 END"
    parsed = _select(
        f"{size} * {sign}",
        f"REPLACE({_to_spaces(text, GROUP_MARKS)}, 'kr.', 'kr') AS cell",
        f"TRIM(cell, '{SIGNS}%{CURRENCY_LETTERS}{CURRENCY_SIGNS}') AS body",
        f"TRIM(REPLACE(cell, body, ''), '{SIGNS}') AS unit, "
        f"REPLACE(REPLACE(REPLACE(body, ' ', ''), '{thousands}', ''), ',', '.') AS digits",
    )
    return f"CASE TYPEOF({cell}) WHEN 'text' THEN {parsed} ELSE {cell} END"


def drop_ending(text: str, endings: list[str]) -> str:
    """Without the first of the endings that it has. They are units, which hold no quote or wildcard."""
    cases = (f"WHEN cell GLOB '*{ending}' THEN SUBSTR(cell, 1, LENGTH(cell) - {len(ending)})" for ending in endings)
    return _select(tidy_blanks(f"CASE {' '.join(cases)} ELSE cell END", inner=False), f"{text} AS cell")


def parse_clock(cell: str) -> str:
    """What ``ClockCell`` does. A cast reads the digits at the start of a text."""
    hours = "ABS(CAST(clock AS INTEGER)) + 12 * (cell GLOB '*p*') - 12 * (cell GLOB '12:*m*')"
    seconds = "(rest GLOB '??:*') * CAST(REPLACE(SUBSTR(rest, 4), ',', '.') AS REAL)"
    size = f"({hours}) * 3600 + CAST(rest AS INTEGER) * 60 + {seconds}"
    fits = "clock GLOB '*[0-9]:[0-5][0-9]*' AND clock NOT GLOB '*[^-+0-9]*[0-9]:*:*' AND clock GLOB '[-+0-9]*'"
    return _select(
        f"CASE WHEN {fits} OR (clock = '' AND day_at) THEN"
        f" (day_at > 0) * CAST(cell AS INTEGER) * 86400 + ({size}) * (1 - 2 * (clock GLOB '-*')) END",
        f"LOWER(TRIM({cell})) AS cell",
        "INSTR(cell, ' day') AS day_at",
        "CASE WHEN day_at THEN LTRIM(SUBSTR(cell, day_at), 'days, ') ELSE cell END AS clock",
        "SUBSTR(clock, INSTR(clock, ':') + 1) AS rest",
    )


def _select(result: str, first: str, *steps: str) -> str:
    """``result``, which like each step may use the names that the earlier steps give."""
    query = f"SELECT {first}"
    for step in steps:
        query = f"SELECT *, {step} FROM ({query})"
    return f"(SELECT {result} FROM ({query}))"


def _to_spaces(text: str, characters: str) -> str:
    for character in characters.replace(" ", ""):
        text = f"REPLACE({text}, {_characters(character)}, ' ')"
    return text


def _characters(text: str) -> str:
    return f"CHAR({', '.join(str(ord(character)) for character in text)})"

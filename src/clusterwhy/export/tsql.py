"""Reading cells in SQL Server 2017 or later, which has no regular expressions, and usually ignores case and accents.

Each function takes the SQL of a cell and gives the SQL of its value, which is null if the cell cannot be read.
"""

import re
from string import ascii_uppercase

from sqlglot import exp, parse_one

from ..data.categories import BLANKS
from ..data.operands import CURRENCY_CODES, CURRENCY_SIGNS, GROUP_MARKS, MINUS_SIGNS, ParsedNumber
from ..data.symbols import symbol_spellings
from ..data.units import unit_spellings
from ..support.errors import InputError
from .sqlite import CURRENCY_LETTERS, SIGNS, misgrouped_shapes

_MOST_NESTED_CASES = 10


def check_nesting(sql: str) -> None:
    """The server rewrites NULLIF and COALESCE as CASE, and limits how deep those nest."""
    deepest, nodes = 0, [(parse_one(f"SELECT CASE WHEN 1 = 1 THEN {sql} END", read="tsql"), -1)]
    while nodes:
        node, depth = nodes.pop()
        depth += isinstance(node, exp.Case | exp.Nullif | exp.Coalesce)
        deepest = max(deepest, depth)
        nodes += [(child, depth) for child in node.iter_expressions()]
    if deepest > _MOST_NESTED_CASES:
        raise InputError(f"These rules nest CASE {deepest} deep, but SQL Server allows {_MOST_NESTED_CASES}.")


def string(text: str) -> str:
    """A Unicode literal. It is cut after a backslash that ends a line, since the server would drop both."""
    parts = ["N'{}'".format(part.replace("'", "''")) for part in re.split(r"(?<=\\)(?=[\r\n])", text)]
    return parts[0] if len(parts) == 1 else f"CONCAT({', '.join(parts)})"


def as_text(cell: str) -> str:
    return f"CAST({cell} AS NVARCHAR(4000)) COLLATE Latin1_General_100_BIN2"


def read_number(cell: str) -> str:
    """A cast alone would read a blank as zero."""
    return f"CASE WHEN {cell} LIKE '%[0-9]%' THEN TRY_CAST({cell} AS FLOAT) END"


def tidy_blanks(text: str, *, inner: bool) -> str:
    """Without blanks at its ends and, if ``inner``, with one space for each run of them between words."""
    trimmed = f"TRIM({_to_spaces(text, BLANKS)})"
    if not inner:
        return trimmed
    # Each space gets a mark after it, and then goes if a mark stands before it.
    marked = f"REPLACE({trimmed}, ' ', CONCAT(' ', NCHAR(1)))"
    return f"REPLACE(REPLACE({marked}, CONCAT(NCHAR(1), ' '), ''), NCHAR(1), '')"


def parse_number(cell: str, text: str, operand: ParsedNumber) -> str:
    """What ``ParsedNumber``'s patterns do, in LIKE. ``text`` is the cell trimmed, or null for a missing word."""
    thousands, _ = operand.marks
    shapes = [shape.replace("*", "%").replace("?", "_") for shape in misgrouped_shapes(operand)]
    is_misgrouped = " OR ".join(f"CONCAT(body, '###') LIKE '{shape}'" for shape in shapes)
    units = ", ".join(map(string, ("", "%", *CURRENCY_CODES)))
    has_unit = f"unit IN ({units}) OR TRIM('{ascii_uppercase}' FROM unit) LIKE N'[{CURRENCY_SIGNS}]'"
    if operand.column.symbol:
        has_unit = f"unit IN ({', '.join(map(string, ('', *symbol_spellings(operand.column.symbol))))})"
    size = (
        f"CASE WHEN {is_misgrouped} OR cell LIKE '%[-+][-+]%' OR REPLACE(digits, '-', '') LIKE '%[^0-9.eE+]%' THEN NULL"
        f" WHEN digits LIKE '%[0-9]%' AND ({has_unit}) THEN TRY_CAST(digits AS FLOAT) END"
    )
    sign = f"CASE WHEN REPLACE(cell, body, '') LIKE N'%[{MINUS_SIGNS[::-1]}(]%' THEN -1 ELSE 1 END"
    bare = f"REPLACE({_to_spaces('written', GROUP_MARKS)}, 'kr.', 'kr')"
    if operand.column.unit:
        endings = [(string(f"%{unit}"), len(unit)) for unit in unit_spellings(operand.column.unit)]
        cases = (f"WHEN written LIKE {ending} THEN LEFT(written, LEN(written) - {n})" for ending, n in endings)
        text = _select(f"CASE {' '.join(cases)} ELSE written END", f"{text} AS written")
    parsed = _select(
        f"{size} * {sign}",
        f"{text} AS written",
        f"{bare} AS cell",
        f"TRIM(N'{SIGNS}%{CURRENCY_LETTERS}{CURRENCY_SIGNS}' FROM cell) AS body",
        f"TRIM(N'{SIGNS}' FROM REPLACE(cell, body, '')) AS unit, "
        f"REPLACE(REPLACE(REPLACE(body, ' ', ''), '{thousands}', ''), ',', '.') AS digits",
    )
    # The two zeros take the column's type, and only text keeps both.
    is_text = f"CONCAT(COALESCE(NULLIF({cell}, {cell}), '00'), '') = '00'"
    return f"CASE WHEN {is_text} THEN {parsed} ELSE TRY_CAST({cell} AS FLOAT) END"


def parse_clock(cell: str) -> str:
    """What ``ClockCell`` does. The server writes a TIME in the same way."""
    half = "CASE WHEN cell LIKE '%p%' THEN 12 ELSE 0 END - CASE WHEN cell LIKE '12:%m%' THEN 12 ELSE 0 END"
    hours = f"ABS(TRY_CAST(REPLACE(LEFT(clock, colon), ':', '') AS FLOAT)) + {half}"
    minutes = "TRY_CAST(SUBSTRING(clock, colon + 1, 2) AS FLOAT)"
    seconds = "TRY_CAST(CONCAT('0', REPLACE(SUBSTRING(clock, colon + 4, 99), ',', '.')) AS FLOAT)"
    size = f"(({hours}) * 3600 + {minutes} * 60 + {seconds}) * CASE WHEN clock LIKE '-%' THEN -1 ELSE 1 END"
    days = "CASE WHEN day_at > 0 THEN TRY_CAST(LEFT(cell, day_at) AS FLOAT) * 86400 ELSE 0 END"
    return _select(
        f"{days} + CASE WHEN clock LIKE '%[0-9]:[0-5][0-9]%' THEN {size} WHEN clock = '' AND day_at > 0 THEN 0 END",
        f"LOWER(TRIM({as_text(cell)})) AS cell",
        "CHARINDEX(' day', cell) AS day_at",
        "TRIM('days,pm. ' FROM SUBSTRING(cell, day_at + 1, 99)) AS clock",
        "CHARINDEX(':', clock) AS colon",
    )


def _select(result: str, first: str, *steps: str) -> str:
    """``result``, which like each step may use the names that the earlier steps give."""
    query = f"SELECT {first}"
    for step in steps:
        query = f"SELECT *, {step} FROM ({query}) AS step"
    return f"(SELECT {result} FROM ({query}) AS step)"


def _to_spaces(text: str, characters: str) -> str:
    for character in characters.replace(" ", ""):
        text = f"REPLACE({text}, NCHAR({ord(character)}), ' ')"
    return text

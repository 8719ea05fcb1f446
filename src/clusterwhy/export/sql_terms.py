"""Making a cell searchable for words or choices, in the dialects that have no regular expressions."""

from collections.abc import Sequence

from ..data.categories import BLANKS
from ..data.terms import PUNCTUATION
from . import sqlite, tsql

_MARKS_IN_A_STEP = 12  # SQLite's parser allows only shallow nesting.


def part_words(text: str, dialect: str) -> str:
    """The SQL of the text with one space for each run of blanks and punctuation, and none at its ends."""
    if dialect == "tsql":
        spaced = f"TRANSLATE({text}, {tsql.string(PUNCTUATION)}, {tsql.string(' ' * len(PUNCTUATION))})"
        return tsql.tidy_blanks(spaced, inner=True)
    steps = [f"step0(t) AS (SELECT {text})"]
    for start in range(0, len(PUNCTUATION), _MARKS_IN_A_STEP):
        spaced = _replace_each("t", PUNCTUATION[start : start + _MARKS_IN_A_STEP], " ")
        steps.append(f"step{len(steps)}(t) AS (SELECT {spaced} FROM step{len(steps) - 1})")
    return f"(WITH {', '.join(steps)} SELECT {sqlite.tidy_blanks('t', inner=True)} FROM step{len(steps) - 1})"


def drop_blanks(text: str, dialect: str) -> str:
    return _replace_each(text, BLANKS, "", function="NCHAR" if dialect == "tsql" else "CHAR")


def _replace_each(text: str, marks: Sequence[str], new: str, function: str = "CHAR") -> str:
    for mark in marks:
        text = f"REPLACE({text}, {function}({ord(mark)}), '{new}')"
    return text

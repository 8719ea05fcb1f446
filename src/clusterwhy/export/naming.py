"""Legal names for columns, and comments on them. The user's own text goes only into literals and comments."""

import re
import unicodedata
from collections.abc import Iterable

from ..data.column import Column
from ..models.wording import quoted

_DATES = {"date": "a date", "timestamp": "a timestamp without a time zone", "instant": "a timestamp with a time zone"}
_CATEGORIES = {"boolean": "a boolean", "integer": "an integer", "float32": "a number", "float64": "a number"}
# So that a column named by a whole survey question leaves a program readable.
_LONGEST_NAME = 60


class Identifiers:
    """Hands out ASCII identifiers that start with a letter, each once, even when case is ignored."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self.taken = {name.lower() for name in reserved}

    def new(self, text: str) -> str:
        """An unused identifier that resembles ``text``."""
        letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall("[A-Za-z0-9]+", letters))[:_LONGEST_NAME]
        name = stem = stem if stem[:1].isalpha() else f"x{stem}"
        repeats = 1
        while name.lower() in self.taken:
            repeats += 1
            name = f"{stem}_{repeats}"
        self.taken.add(name.lower())
        return name


def expected(column: Column, date: str | None = None) -> str:
    """A column's name and its expected type, on one line. ``date`` says how a target without dates has them."""
    if column.term is not None:
        return f"{quoted(column.input_name)} is text"
    if column.kind == "category":
        return f"{quoted(column.name)} is {_CATEGORIES.get(column.storage, _DATES.get(column.storage, 'text'))}"
    if column.clock:
        return f"{quoted(column.name)} is a {column.clock}, or text such as 08:30:00"
    if column.plain and column.kind == "number":
        return f"{quoted(column.name)} is a number, or text such as 1,200.5"
    if column.kind == "number":
        return f"{quoted(column.name)} is a number"
    return f"{quoted(column.name)} is {date or _DATES.get(column.storage, 'a date')}"

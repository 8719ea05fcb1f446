"""What a predicate tests: a column's cell, or a value computed from it.

A table holds each operand's values under its column's name, already read. An exported program sees raw cells, so each
language has one ``read_operand``, with a case for each kind. To add a kind, subclass :class:`BaseOperand`, list it in
``Operand`` and :func:`operand_of`, and mypy names the cases to write.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Struct

from .categories import BLANKS, Cell, build_vocabulary, restore_type
from .column import Column
from .symbols import PERCENT, symbol_spellings
from .terms import needle_of

# One of ``BLANKS``, as a pattern in escapes that a reader can see.
BLANK = f"[{BLANKS.encode('unicode_escape').decode()}]"
# What may stand in and round a written number. They are spelled out, since engines share no classes of characters.
CURRENCY_SIGNS = "$¢£¤¥฿₡₦₩₪₫€₱₴₸₹₺₼₽₿￥"
CURRENCY_CODES = (*"USD EUR GBP CHF JPY CNY INR CAD AUD SEK NOK DKK PLN BRL".split(), "kr.", "kr", "zł", "Kč")  # noqa: SIM905
GROUP_MARKS = " \xa0\u2009\u202f'’"
MINUS_SIGNS = "−–-"

_NUMERAL = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_MOST_CACHED_COLUMNS = 64  # An export asks for a column's keys at every test.


class BaseOperand(Struct, frozen=True):
    """The value of one column in one row."""

    column: Column

    @property
    def missing_codes(self) -> list[Cell]:
        """The values that stand for a missing one, besides null and NaN."""
        return [code for code in self.column.missing if self.column.kind == "number" and not isinstance(code, str)]

    def values_of(self, categories: Iterable[str]) -> list[Cell]:
        """Every value that stands for one of these categories."""
        return [self.cell(text) for category in categories for text in self.column.spellings_of(category)]

    def cell(self, text: str) -> Cell:
        """A category as a program compares it: in its own type, with float32 widened."""
        value = restore_type(self.column, text)
        return float(np.float32(value)) if self.column.storage == "float32" else value


class NumberCell(BaseOperand, frozen=True):
    """A cell that is a number."""


class PlainNumber(BaseOperand, frozen=True):
    """A cell that is a number, or text that needs only a cast once its ``signs`` and thousands' commas are gone.

    It is the short reading, for a column in which fitting saw not even those. Other text is missing.
    """

    signs: ClassVar = "$€£%"
    _size: ClassVar = "[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)?|[1-9][0-9]{0,2}(,[0-9]{3})+([.][0-9]+)?"
    pattern: ClassVar = f"^ *[-+]?[{signs}]?({_size})[ {signs}]*$"
    decoration: ClassVar = f"[ ,{signs}]"


class DateCell(BaseOperand, frozen=True):
    """A cell that is a date or a timestamp."""


class ParsedNumber(BaseOperand, frozen=True):
    """The number that a cell of text spells, by the stored decimal mark. A cell that is a number already is kept.

    Every language reads it in the same steps, with patterns that all engines take alike. The text is
    missing unless it matches ``infinity``, or ``pattern`` once each ``currency`` is a ¤. Its size is what is left
    without ``decoration``, and it is below zero if it matches ``negative``. The tests hold this to ``NumberNotation``.
    """

    # Each test spans the whole text, since Snowflake matches no other way.
    infinity: ClassVar = "^ *[+-]?(inf|Inf|INF)(inity|INITY)? *$"
    negative: ClassVar = f"^([^0-9]*[({MINUS_SIGNS}].*|.*[{MINUS_SIGNS}])[^0-9]*$"

    @property
    def currency(self) -> str:
        """The signs that the column's numbers may have: any, unless fitting saw one."""
        if not self.column.symbol:
            return f"[A-Z]?[A-Z]?[{CURRENCY_SIGNS}]|{'|'.join(CURRENCY_CODES).replace('.', '[.]')}"
        if self.column.symbol == PERCENT:
            return "¤"
        return "|".join(re.sub("([.$])", r"[\1]", sign) for sign in symbol_spellings(self.column.symbol))

    @property
    def marks(self) -> tuple[str, str]:
        """The marks for thousands and for decimals."""
        return (".", ",") if self.column.decimal == "," else (",", ".")

    @property
    def pattern(self) -> str:
        """A number with its sign, its unit and marks between its thousands."""
        if self.marks[1] == ",":
            grouped, fraction = "[1-9][0-9]{0,2}([.][0-9]{3})+", ",[0-9]+"
            ending = f"({fraction})?"
        else:
            grouped, fraction = "[1-9][0-9]{0,2}(,[0-9]{2})*(,[0-9]{3})+", "[.][0-9]+"
            ending = "([.][0-9]*)?"
        spaced, space = f"([{GROUP_MARKS}][0-9]{{3}})*", "[ \xa0\u202f]*"
        size = f"(([0-9]+{spaced}|{grouped}){ending}|{fraction}){spaced}([eE][+-]?[0-9]+)?"
        sign = f"[+({MINUS_SIGNS}]"
        after = "¤" if self.column.symbol not in (None, PERCENT) else "[¤%]"
        number = f"""('|=")?({sign}?¤{space}|(¤{space})?{sign})?{size}({space}{after})?[)"{MINUS_SIGNS}]?"""
        return f"^{BLANK}*{number}{BLANK}*$"

    @property
    def decoration(self) -> str:
        """All of a number but its digits, decimal mark and exponent."""
        thousands, decimal = self.marks
        return f"^(kr[.]|[^0-9{decimal}])+|[^0-9]+$|[{thousands}{GROUP_MARKS}]"

    @property
    def missing_words(self) -> list[str]:
        """The texts that stand for a missing value, although they have a digit."""
        return [word for word in self.column.missing if isinstance(word, str) and re.search("[0-9]", word)]


class ClockCell(BaseOperand, frozen=True):
    """The seconds of a time or a duration, from its text, trimmed and in lower case.

    Text that fits ``pattern`` is a sum of ``fields``. Each is what is left without its pattern, or else zero.
    """

    pattern: ClassVar = (
        "^(-?[0-9]+ days?,? ?)?([+-]?([0-9]+{rest}|0*([0-9]|1[0-2]){rest}a[.]?m[.]?"
        "|0*(1?[0-9]|2[0-3]){rest}p[.]?m[.]?))?$"
    ).format(rest=":[0-5][0-9](:[0-5][0-9]([.,][0-9]+)?)? ?")
    fields: ClassVar = (
        "^[^d]*$|^-| day.*$",  # Days.
        "^.*days?,? ?[+-]?|^[+-]|:.*$",  # Hours.
        "^[^:]*:?|[: ap].*$",  # Minutes.
        "^[^:]*(:[0-9]+:?)?| ?[ap].*$| $",  # Seconds.
    )

    def seconds(self, number: Callable[[str], Any], matches: Callable[[str], Any]) -> Any:
        """The sum in any language, given a field's number and 1 or 0 for whether the text matches a pattern."""
        days, hours, minutes, seconds = map(number, self.fields)
        hours = hours + matches("p") * 12 - matches("^(1[2-9]|2[0-3]):.*m") * 12
        clock = (hours * 3600 + minutes * 60 + seconds) * (matches("-[0-9]+:") * -2 + 1)
        return days * 86_400 * (matches("^-.*day") * -2 + 1) + clock


class CategoryCell(BaseOperand, frozen=True):
    """A cell that is a category, just as it stands."""

    @property
    def missing_codes(self) -> list[Cell]:
        return [self.cell(str(code)) for code in self.column.missing]


class CategoryKey(BaseOperand, frozen=True):
    """A cell of text with its blanks tidied, and in lower case if ``ignores_case``."""

    @property
    def ignores_case(self) -> bool:
        return _list_keys(self.column).ignores_case

    @property
    def are_numerals(self) -> bool:
        """Whether the categories are numbers that a double tells apart. 0 and 1 may be false and true instead."""
        categories = self.column.categories
        if self.column.spellings or set(categories) <= {"0", "1"} or not all(map(_NUMERAL.fullmatch, categories)):
            return False
        return len(set(map(float, categories))) == len(categories)

    @property
    def missing_codes(self) -> list[Cell]:
        return self.values_of([None])

    def values_of(self, categories: Iterable[str | None]) -> list[Cell]:
        """Every key that stands for one of these categories."""
        by_category = _list_keys(self.column).by_category
        return [key for category in categories for key in by_category.get(category, ())]


class _Keys(NamedTuple):
    by_category: dict[str | None, list[str]]
    ignores_case: bool


@lru_cache(maxsize=_MOST_CACHED_COLUMNS)
def _list_keys(column: Column) -> _Keys:
    meanings, ignores_case = build_vocabulary(column)
    by_category: dict[str | None, list[str]] = {}
    for key, category in meanings.items():
        by_category.setdefault(category, []).append(key)
    return _Keys(by_category, ignores_case)


class HasTerm(BaseOperand, frozen=True):
    """1 if a text has a word, or a cell includes a choice, and 0 otherwise. ``terms.py`` gives the steps."""

    @property
    def needle(self) -> str:
        return needle_of(self.column)

    @property
    def end(self) -> str:
        """What is put at each end of the cell."""
        return self.column.separator or " "


Operand = HasTerm | NumberCell | PlainNumber | DateCell | ParsedNumber | ClockCell | CategoryCell | CategoryKey


def operand_of(column: Column) -> Operand:
    """The operand that gives a column's values."""
    if column.term is not None:
        return HasTerm(column)
    if column.kind == "category":
        return CategoryKey(column) if column.storage == "text" else CategoryCell(column)
    if column.clock:
        return ClockCell(column)
    if column.kind == "date":
        return DateCell(column)
    if column.plain:
        return PlainNumber(column)
    return ParsedNumber(column) if column.storage == "text" else NumberCell(column)

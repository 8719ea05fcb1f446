"""Telling categories apart, and seeing when two spellings are one category.

Fitting groups spellings generously, and stores them. A new cell is matched by its *key*: its text in lower case, with
one space between words and none round them. That is little enough for every exported program to do the same.
"""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from .column import Column
from .table import UNSEEN

Cell = bool | int | float | str

_WHOLE_NUMERAL = re.compile(r"(-?)0*([0-9]+)(?:\.0+)?")
BLANKS = " \t\n\r\xa0"
BLANK_RUN = f"[{BLANKS}]+"

_TRUTH_WORDS = (("true", "yes", "y", "t", "1"), ("false", "no", "n", "f", "0"))


class Vocabulary(NamedTuple):
    """The category that each key stands for, or None for a missing value, and whether the keys are in lower case."""

    meanings: dict[str, str | None]
    ignores_case: bool


def folded(spelling: str) -> str:
    """The text without case or stray spaces."""
    return _tidy(spelling).casefold()


def says_no(category: str) -> bool:
    """Whether a category stands for something absent, as "No", "false" and "No internet service" do."""
    return folded(category).partition(" ")[0] in ("false", "no", "none", "not")


def group_spellings(counts: Mapping[str, int]) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]]:
    """The categories, each under its commonest spelling, and the other spellings with the category that they mean."""
    groups = defaultdict(list)
    for spelling in counts:
        groups[_identity(spelling)].append(spelling)
    meant: dict[str, str] = {}
    for group in groups.values():
        commonest = min(group, key=lambda spelling: (-counts[spelling], spelling))
        meant |= dict.fromkeys(group, commonest.strip())
    others = sorted((spelling, category) for spelling, category in meant.items() if spelling != category)
    return tuple(sorted(set(meant.values()))), tuple(others)


def build_vocabulary(column: Column) -> Vocabulary:
    """The keys of a column. Case counts only if it tells two values apart, or if engines would lower it differently."""
    pairs = [*((str(code), None) for code in column.missing), *((c, c) for c in column.categories), *column.spellings]
    # A blank cell is missing unless it was a category: some loaders give null for it, and others empty text.
    seen = {_tidy_blanks(text): meant for text, meant in [("", None), *pairs]}
    exact = seen | {form: meant for text, meant in seen.items() for form in _other_forms(text) if form not in seen}
    meanings = {text.lower(): meant for text, meant in exact.items()}
    is_ambiguous = any(meanings[text.lower()] != meant for text, meant in exact.items())
    if column.keeps_case or is_ambiguous or not all(map(_has_simple_case, set("".join(exact)))):
        return Vocabulary(_with_numerals(exact), ignores_case=False)
    # Loaders turn a column of yes and no into booleans, and those into 1 and 0.
    for words in _TRUTH_WORDS if len(column.categories) + column.n_withheld <= 2 else ():
        if known := [meanings[word] for word in words if (meanings.get(word) or "").lower() in words]:
            meanings |= {word: known[0] for word in words if word not in meanings}
    return Vocabulary(_with_numerals(meanings), ignores_case=True)


def category_codes(spellings: Iterable[str], column: Column) -> list[float]:
    """Each spelling's index among the column's categories, NaN for a code of a missing value, or ``UNSEEN``."""
    meanings, ignores_case = build_vocabulary(column)
    codes: dict[str | None, float] = {category: float(code) for code, category in enumerate(column.categories)}
    codes[None] = math.nan
    keys = (text.lower() if ignores_case else text for text in map(_tidy_blanks, spellings))
    known = (key if key in meanings else _plain_numeral(key) for key in keys)
    return [codes[meanings[key]] if key in meanings else UNSEEN for key in known]


def with_label_codes(column: Column, labels: Mapping[str, str | None]) -> Column:
    """The column, reading each code of a survey file as its label. Not if a code is itself another label."""
    meanings = category_codes((label or "" for label in labels.values()), column)
    pairs = list(zip(labels, meanings, strict=True))
    if any(own >= 0 and own != meant for own, meant in zip(category_codes(labels, column), meanings, strict=True)):
        return column
    spellings = [(code, column.categories[int(meant)]) for code, meant in pairs if meant >= 0]
    missing = [code for code, meant in pairs if math.isnan(meant) and code not in column.missing]
    others = (pair for pair in spellings if pair[0] != pair[1])
    return replace(column, spellings=(*column.spellings, *others), missing=(*column.missing, *missing))


def restore_type(column: Column, category: str) -> Cell:
    """A category in the type that it had before it was read as text."""
    if column.storage == "boolean":
        return category == "true"
    if column.storage in ("integer", "float32", "float64"):
        return int(category) if category.lstrip("-").isdigit() else float(category)
    return category


def _with_numerals(meanings: dict[str, str | None]) -> dict[str, str | None]:
    """Loaders turn the code 01 into 1, and that into 1.0 beside an empty cell. Add those keys where they are clear."""
    meant = defaultdict(set)
    for key in filter(_WHOLE_NUMERAL.fullmatch, meanings):
        meant[_plain_numeral(key)].add(meanings[key])
    clear = {numeral: found.pop() for numeral, found in meant.items() if len(found) == 1}
    return meanings | clear | {f"{numeral}.0": category for numeral, category in clear.items()}


def _plain_numeral(text: str) -> str:
    found = _WHOLE_NUMERAL.fullmatch(text)
    return found[1] + found[2] if found else text


def _tidy_blanks(text: str) -> str:
    return re.sub(BLANK_RUN, " ", text).strip(" ")


def _other_forms(text: str) -> list[str]:
    """What programs make of a text: accents joined to their letters or apart from them, and a time with its seconds."""
    if re.fullmatch("[0-9]?[0-9]:[0-5][0-9]", text):
        return [f"{text:0>5}:00"]
    return [unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)]


def _has_simple_case(letter: str) -> bool:
    """False for sigma, which has two small forms, and for capitals such as İ that do not come back from lower case."""
    return letter not in "Σσς" and letter in (letter.lower(), letter.lower().upper())


def _tidy(spelling: str) -> str:
    return unicodedata.normalize("NFC", " ".join(spelling.split()))


def _identity(spelling: str) -> str:
    """Case is ignored in words, but kept in short codes, where it may carry meaning: AA, Aa and aa are genotypes."""
    key = folded(spelling)
    is_word = sum(map(str.isalpha, key)) > 2 and len(set(key)) > 2 and not any(map(str.isdigit, key))
    return key if is_word or key in ("no", "off") else _tidy(spelling)

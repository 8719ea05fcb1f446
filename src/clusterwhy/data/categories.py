"""Telling categories apart, and seeing when two spellings are one category."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

from .column import Column
from .table import UNSEEN

_BOOLEANS = {"true": ("yes", "y", "1", "t"), "false": ("no", "n", "0", "f")}


def tidied(spelling: str) -> str:
    """Without stray spaces, and with accents composed."""
    return unicodedata.normalize("NFC", " ".join(spelling.split()))


def folded(spelling: str) -> str:
    return tidied(spelling).casefold()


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


def category_codes(spellings: Iterable[str], column: Column) -> list[float]:
    """Each spelling's index among the column's categories. A new spelling counts if it can mean only one of them."""
    exact = {category: float(code) for code, category in enumerate(column.categories)}
    exact |= {spelling: exact[category] for spelling, category in column.spellings}
    wanted = list(spellings)
    if all(spelling in exact for spelling in wanted):
        return [exact[spelling] for spelling in wanted]
    loose: dict[str, float] = {}
    for category in column.categories:
        for key in {tidied(category), folded(category)}:
            loose[key] = UNSEEN if key in loose else exact[category]
    for truth, words in _BOOLEANS.items():
        if len(column.categories) <= 2 and (known := {truth, *words} & set(loose)):
            loose = dict.fromkeys((truth, *words), loose[min(known)]) | loose
    return [exact.get(text, loose.get(tidied(text), loose.get(folded(text), UNSEEN))) for text in wanted]


def _identity(spelling: str) -> str:
    """Case is ignored in words, but kept in short codes, where it may carry meaning: AA, Aa and aa are genotypes."""
    key = folded(spelling)
    is_word = sum(map(str.isalpha, key)) > 2 and len(set(key)) > 2 and not any(map(str.isdigit, key))
    return key if is_word or key in ("no", "off") else tidied(spelling)

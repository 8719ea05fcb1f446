"""Cells that hold several answers, such as ``Web;App``: recognising them, and listing the answers."""

from collections import Counter, defaultdict
from collections.abc import Collection

import polars as pl

from .categories import folded
from .column import FEWEST_ROWS
from .terms import searchable_cell

SEPARATORS = (";", "|", ",")  # A comma comes last, since the answers that another mark parts may hold one.

_SAMPLE = 5000
_MOST_CHOICES = 100
_LEAST_SEVERAL = 0.05  # The share of the cells that must hold more than one answer.
_LEAST_COMMON = 0.8  # The share of the answers given that must recur. The rest are typed after "Other".
_LEAST_MOVING = 2  # Answers that stand first in some cell, and later in another.


def find_separator(text: pl.Series) -> str | None:
    """The mark between the answers, if the cells are combinations of a few of them."""
    some = text.drop_nulls()
    some = some.gather_every(1 + len(some) // _SAMPLE)
    for separator in SEPARATORS:
        if len(some) and some.str.contains(separator, literal=True).sum() >= _LEAST_SEVERAL * len(some):
            return separator if _are_choices(some, separator) else None
    return None


def likely_separator(text: pl.Series) -> str:
    """The mark between the answers of a column that is known to hold choices."""
    used = (separator for separator in SEPARATORS if text.str.contains(separator, literal=True).any())
    return find_separator(text) or next(used, SEPARATORS[0])


def _are_choices(cells: pl.Series, separator: str) -> bool:
    """The parts of "Paris, France" recur too, but each keeps its place, and together they make few different cells."""
    lists = [[answer for answer in map(folded, cell.split(separator)) if answer] for cell in cells]
    counts = Counter(answer for answers in lists for answer in answers)
    common = {answer for answer, count in counts.items() if count >= FEWEST_ROWS}
    if len(common) > _MOST_CHOICES or sum(counts[answer] for answer in common) < _LEAST_COMMON * counts.total():
        return False
    first = {answer for answers in lists for answer in answers[:1]}
    later = {answer for answers in lists for answer in answers[1:]}
    alone = {answers[0] for answers in lists if len(answers) == 1}
    n_combinations = len({frozenset(answers) for answers in lists if answers})
    is_moving = len(common & first & later) >= _LEAST_MOVING or len(common & alone) == len(common) > 1
    has_repeats = any(len(set(answers)) < len(answers) for answers in lists)
    are_all_as_long = len({len(answers) for answers in lists if answers}) == 1
    # "First Last" and "from, to" have a fixed length, as has "pick two", which never repeats an answer.
    return is_moving and n_combinations > len(common) and not (has_repeats and are_all_as_long)


def list_choices(text: pl.Series, separator: str, missing: Collection[str]) -> list[str]:
    """The answers that at least five rows gave, each in its commonest spelling, but for the words of ``missing``."""
    answers = text.drop_nulls().str.split(separator).list.eval(pl.element().str.strip_chars()).list.unique().explode()
    spellings = defaultdict[str, Counter[str]](Counter)
    for answer, count in answers.drop_nulls().alias("answer").value_counts().sort("answer").iter_rows():
        if answer and folded(answer) not in missing:
            spellings[searchable_cell(answer, separator)][answer] = count
    common = sorted((counts for counts in spellings.values() if counts.total() >= FEWEST_ROWS), key=min)
    commonest = sorted(common, key=lambda counts: -counts.total())[:_MOST_CHOICES]
    return sorted(counts.most_common(1)[0][0] for counts in commonest)

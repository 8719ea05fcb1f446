"""Answers that lie on a scale, such as Disagree, Neutral, Agree.

An ordered column is a column of categories whose first ``n_steps`` are its scale, from low to high. The others, such as
"Don't know", are off the scale. So a step's code is its position, and whatever handles categories handles these.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import polars as pl
from msgspec.structs import replace

from ..support.arrays import Values
from ..support.errors import InputError, listed
from ..support.options import option
from .categories import category_codes, folded
from .column import Column

_FEWEST_STEPS = 3  # Two answers have no order that a rule could use.
_MOST_STEPS = 60  # The searches tell so many apart. Longer lists are of codes.

_OFF_SCALE = re.compile(
    r"(i )?(don'?t|do not) (know|recall|remember)\b.*|(i )?(prefer|would rather|rather) not\b.*|can'?t (say|choose)"
    r"|(not applicable|does not apply|doesn'?t apply|n/?a|dk|no (opinion|answer|response)|refused|refusal)\b.*"
    r"|not (sure|asked|stated|answered)|unsure|unknown|declined?( to \w+)?|skipped|missing|other"
)
_NUMBERING = re.compile(r"^\(?\d+\s*[-–=.:)]?\s+|\s*\(\d+\)$")
_NUMBER = re.compile(r"(?<![\w.])-?\d[\d,]*\.?\d*|\d[\d,]*\.?\d*")

# How far an adverb takes an answer from the middle of a scale with two poles.
_STRENGTHS = {
    **dict.fromkeys(("slightly", "a little", "mildly"), 1),
    **dict.fromkeys(("somewhat", "tend to", "partly", "fairly", "rather"), 2),
    **dict.fromkeys(("moderately", "mostly"), 3),
    "": 4,
    "quite": 5,
    **dict.fromkeys(("very", "strongly", "highly"), 6),
    **dict.fromkeys(("extremely", "completely", "totally", "definitely", "very strongly"), 7),
}
_POLES = (("agree", "disagree"), ("satisfied", "dissatisfied"), ("satisfied", "unsatisfied"), ("likely", "unlikely"))
_MIDDLES = ("neutral", "neither", "undecided", "neither/nor")
_FREQUENCIES = (
    "never|almost never|hardly ever|very rarely|rarely|seldom|once in a while|occasionally|sometimes|some of the time"
    "|about half the time|fairly often|often|frequently|very often|very frequently|usually|most of the time"
    "|almost always|always|all of the time|all the time",
    "never|less often|yearly|once a year|a few times a year|quarterly|less than once a month|monthly|once a month"
    "|a few times a month|several times a month|weekly|once a week|a few times a week|several times a week|daily"
    "|every day|once a day|several times a day",
)
# The ends of other scales, by which a list of labels shows that its order has a meaning.
_ENDS = {"low high", "poor good", "poor excellent", "bad good", "small large", "never always"}


def _two_poles(high: str, low: str) -> dict[str, int]:
    ranks = dict.fromkeys((*_MIDDLES, f"neither {high} nor {low}", f"neither {low} nor {high}"), 0)
    for adverb, strength in _STRENGTHS.items():
        for pole, rank in ((high, strength), (low, -strength)):
            ranks |= {f"{adverb} {pole}".strip(): rank, f"{pole} {adverb}".strip(): rank}
    denials = {f"not at all {high}": -8, f"not {high} at all": -8, f"not {high}": -5}
    return ranks | denials | {f"not {adverb} {high}": -3 for adverb in ("very", "so", "too")}


_JUST_RIGHT = {
    f"{adverb} {answer}".strip(): sign * strength
    for sign, answers in ((-1, ("too little", "too few", "too low")), (1, ("too much", "too many", "too high")))
    for answer in answers
    for adverb, strength in (("a bit", 1), ("slightly", 1), ("", 2), ("much", 3), ("far", 3))
} | dict.fromkeys(("about right", "just right", "just about right"), 0)
_ENGLISH = (
    _JUST_RIGHT,
    *(_two_poles(*poles) for poles in _POLES),
    *({answer: rank for rank, answer in enumerate(answers.split("|"))} for answers in _FREQUENCIES),
)


def positions(column: Column, values: Values) -> Values:
    """An ordered column's places on its scale, with NaN off it. Any other column's values are as they were."""
    if not column.n_steps:
        return values
    return np.where((values >= 0) & (values < column.n_steps), values, np.nan)


def find_scale(column: Column, cells: pl.Series, *, is_declared: bool, is_asked: bool) -> Column:
    """The column of categories with its scale, if it has one.

    ``is_declared`` says that the source calls the column ordered, and ``is_asked`` that the user does.
    """
    is_labelled = isinstance(cells.dtype, pl.Enum)
    labels = cells.dtype.categories.to_list() if isinstance(cells.dtype, pl.Enum) else column.categories
    if len(labels) > _MOST_STEPS and not is_asked:
        return column
    answers = [label for label in labels if not _OFF_SCALE.fullmatch(_bare(label))]
    steps = _english_order(answers)
    if is_labelled and (steps or is_declared or is_asked or _looks_ordered(answers)):
        # Many files code "Strongly agree" as 1, but "above" should lead towards it.
        english = [step for step in steps or () if step in answers]
        steps = english if english and (not is_declared or english == answers[::-1]) else answers
    if steps is None and (is_declared or is_asked):
        steps = _numbered_order(answers)
    if steps is None and is_asked:
        raise InputError(
            f"Cannot tell the order of the answers in {column.name!r}: {listed(answers)}. "
            f"List them from low to high in {option('kinds')}."
        )
    if steps is None or (len(steps) < _FEWEST_STEPS and not is_asked):
        return column
    return _with_steps(column, steps)


def given_scale(column: Column, steps: Sequence[str]) -> Column:
    """The column with the scale that the user listed. Its other answers are off the scale."""
    if len(steps) < 2 or len(set(steps)) < len(steps):
        raise InputError(f"The scale of {column.name!r} needs two or more different answers, not {listed(steps)}.")
    if column.categories and not any(code >= 0 for code in category_codes(steps, column)):
        raise InputError(
            f"No answer in {column.name!r} is on the scale {listed(steps)}. It holds {listed(column.categories)}."
        )
    if column.storage != "text" and not all(code >= 0 for code in category_codes(steps, column)):
        steps = [step for step in steps if step in column.categories or _NUMBER.fullmatch(step)]
    return _with_steps(column, steps)


def unexpectedly_off(column: Column) -> list[str]:
    """The answers off the scale that do not mean "Don't know" or the like."""
    return [answer for answer in column.categories[column.n_steps :] if not _OFF_SCALE.fullmatch(_bare(answer))]


def _with_steps(column: Column, steps: Sequence[str]) -> Column:
    """A step takes the table's spelling. One that no row has stays, for new rows, and a missing value is no step."""
    coded = zip(steps, category_codes(steps, column), strict=True)
    scale = dict.fromkeys(column.categories[int(code)] if code >= 0 else step for step, code in coded if code == code)
    if len(scale) > _MOST_STEPS:
        raise InputError(f"The scale of {column.name!r} has {len(scale)} steps. Use at most {_MOST_STEPS}, or numbers.")
    others = (category for category in column.categories if category not in scale)
    return replace(column, categories=(*scale, *others), n_steps=len(scale))


def _bare(answer: str) -> str:
    return _NUMBERING.sub("", folded(answer)).replace("’", "'").replace("_", " ")


def _english_order(answers: Sequence[str]) -> list[str] | None:
    bare = {answer: _bare(answer) for answer in answers}
    for ranks in _ENGLISH:
        if len(answers) >= _FEWEST_STEPS and all(words in ranks for words in bare.values()):
            ranked = {answer: ranks[words] for answer, words in bare.items()}
            return sorted(ranked := ranked | _absent_end(ranked), key=ranked.__getitem__)
    return None


def _absent_end(ranked: dict[str, int]) -> dict[str, int]:
    """Where nobody chose "Strongly disagree" but some "Strongly agree", it was on offer, and new rows may have it."""
    farthest = max(ranked, key=lambda answer: abs(ranked[answer]))
    if -ranked[farthest] in ranked.values() or _NUMBERING.search(farthest):
        return {}
    for high, low in _POLES:
        if any(low in folded(answer).split() for answer in ranked) and folded(farthest).endswith((high, low)):
            adverb, _, pole = farthest.rpartition(" ")
            if adverb and folded(adverb) in _STRENGTHS:
                other = low if pole.lower() == high else high
                case: Callable[[str], str] = str.upper if pole.isupper() else str.title if pole.istitle() else str
                return {f"{adverb} {case(other)}": -ranked[farthest]}
    return {}


def _looks_ordered(labels: Sequence[str]) -> bool:
    """Whether labels run from one pole to the other, or are rising ranges. A list of regions has an order too."""
    if len(labels) < _FEWEST_STEPS:
        return False
    first, last = _bare(labels[0]), _bare(labels[-1])
    if any(ranks.get(first, 0) * ranks.get(last, 0) < 0 for ranks in _ENGLISH):
        return True
    ends = first.rpartition(" ")[2], last.rpartition(" ")[2]
    if _ENDS & {" ".join(ends), " ".join(ends[::-1])}:
        return True
    n_ranges = sum(len(_numbers_in(label)) == 2 for label in labels)
    return n_ranges >= len(labels) - 2 and _numbered_order(labels) == list(labels)


def _numbered_order(answers: Sequence[str]) -> list[str] | None:
    """By the numbers in them, as in "Under 18", "18-24" and "25+", if that leaves no doubt."""
    numbers = {answer: _numbers_in(answer) for answer in answers}
    if not answers or not all(numbers.values()):
        return None
    steps = sorted(numbers, key=numbers.__getitem__)
    return steps if all(numbers[low] < numbers[high] for low, high in pairwise(steps)) else None


def _numbers_in(answer: str) -> list[float]:
    return [float(number.replace(",", "")) for number in _NUMBER.findall(answer)]

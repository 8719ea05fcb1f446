"""Who each cluster is, in words: its name, one sentence, and its description as a summary shows it."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from ..analysis.names import NamePart
from ..analysis.profiles import rough_words
from ..analysis.summary import Cluster, Summary
from ..data.column import Column
from ..data.labels import Label
from ..models.conditions import Condition, Interval, Membership
from ..models.term_wording import asks_presence
from ..models.wording import conjunct_words, percent, quoted, quoted_term, shortened
from .sentences import and_words, description

UNCLEAR = "no clear pattern"

_LONGEST = 48  # Characters of a title or a category.
_MOST_LISTED = 3  # Categories in a name.
_NEARLY_ALL = 0.8  # Of fewer rows than this, a name says "mostly".
_HALF = 0.5  # Up to here "mostly" would be false, and a name says "often".


def column_title(name: str, titles: Mapping[str, str]) -> str:
    """What a caption calls a column. Rules always have its own name."""
    return _brief(titles.get(name, name))


def cluster_names(
    parts: Mapping[Label, Sequence[NamePart]], titles: Mapping[str, str], rest: Collection[Label] = ()
) -> dict[Label, str]:
    """The ``rest`` are known by the words that they lack. Names that would be alike get their labels too."""
    names = {label: _name(found, titles, is_rest=label in rest) for label, found in parts.items()}
    uses = Counter(names.values())
    return {
        label: f"{name} ({shortened(label)})" if uses[name] > 1 and name != UNCLEAR else name
        for label, name in names.items()
    }


def sentence(cluster: Cluster, summary: Summary) -> str:
    """What sets the cluster apart, with numbers. Nothing, where it has too few rows or no clear pattern."""
    if not cluster.facts:
        return ""
    about = "about " if summary.has_estimated_facts else ""
    clauses = [
        _clause(fact, summary.titles, about, whom="all rows" if at == 0 else "all")
        for at, fact in enumerate(cluster.facts)
    ]
    text = and_words(clauses)
    if text.startswith(column_title(cluster.facts[0].column, summary.titles)):  # The user's name keeps its case.
        return f"{text}."
    return f"{text[0].upper()}{text[1:]}."


def overall_profile(summary: Summary) -> str:
    """The figures of all rows in the ``profile`` columns, to set each cluster's against."""
    overall = {figure.name: figure.overall for c in summary.clusters for figure in c.figures if figure.overall}
    figures = "; ".join(f"{column_title(name, summary.titles)} {words}" for name, words in overall.items())
    return f"In all rows: {figures}." if figures else ""


def brief_description(cluster: Cluster, summary: Summary) -> str:
    """The description, with "no" for a count of zero, and "or missing" only where more than a few rows are."""
    assert cluster.description is not None
    conditions = [_without_missing(test, cluster.rarely_missing) for test in cluster.description.conditions]
    if lacks := _lacked_words(conditions):
        return lacks
    words = (
        f"no {quoted(test.columns[0].name)}" if _says_none(test, summary.counts) else conjunct_words(test, conditions)
        for test in conditions
    )
    return " and ".join(words) or description(cluster.description)


def _brief(text: str) -> str:
    return shortened(text, _LONGEST)


def _without_missing(test: Condition, columns: Sequence[str]) -> Condition:
    if isinstance(test, Interval | Membership) and test.column.name in columns:
        return replace(test, missing=False)
    return test


def _lacked_words(conditions: Sequence[Condition]) -> str:
    """One list, if the conditions only say that a text lacks several words."""
    words = [test.columns[0] for test in conditions if asks_presence(test) is False and test.columns[0].is_word]
    if len(words) < max(2, len(conditions)) or len({word.source for word in words}) > 1:
        return ""
    return f"{quoted(words[0].input_name)} has none of: {', '.join(quoted_term(str(word.term)) for word in words)}"


def _says_none(test: Condition, counts: Sequence[str]) -> bool:
    if not isinstance(test, Interval) or test.missing or test.column.name not in counts:
        return False
    return test.comparisons == (("<=", 0),)


def _name(parts: Sequence[NamePart], titles: Mapping[str, str], *, is_rest: bool) -> str:
    """The words that only some of the texts have come last, under one "often"."""
    hedged = [part for part in parts if part.keyword and (is_rest or (part.typical or 1) <= _HALF)]
    phrases = ["the rest"] if is_rest else [_phrase(part, titles) for part in parts if part not in hedged]
    if hedged:
        phrases.append(f"often {' or '.join(_phrase(part, titles) for part in hedged)}")
    return ", ".join(phrases) or UNCLEAR


def _phrase(part: NamePart, titles: Mapping[str, str]) -> str:
    if part.keyword:
        return _brief(part.keyword)
    title = column_title(part.column, titles)
    if part.is_marker:
        return title
    mostly = "mostly " if part.is_share and part.typical is not None and part.typical < _NEARLY_ALL else ""
    if part.is_present is not None:
        present = f"with {title}" if part.is_count else title
        hedge = "often " if part.typical is not None and part.typical <= _HALF else mostly
        return hedge + (present if part.is_present else f"no {title}")
    if part.level == "missing":
        return f"{title} {mostly}missing"
    if part.onwards:
        return f"{title} is {mostly}{' or '.join(_answers(part))}"
    if isinstance(part.level, tuple):
        shown = [*part.level[: _MOST_LISTED - 1], "…"] if len(part.level) > _MOST_LISTED else part.level
        return f"{title} is {mostly}{'/'.join(map(_brief, shown))}"
    if part.level == "mid":
        return f"mid {title}"
    return f"{'fairly ' if part.is_outdone else ''}{_direction(part)[0]} {title}"


def _answers(part: NamePart) -> list[str]:
    """A part's categories, or for a run to one end of a scale, its first step and "above" or "below"."""
    if part.onwards:
        return [_brief(part.level[0 if part.onwards == "above" else -1]), part.onwards]
    return list(map(_brief, part.level))


def _direction(part: NamePart) -> tuple[str, str]:
    """The word for a high or low part, and its superlative."""
    if part.kind == "date" or part.clock == "time":
        return ("late", "latest") if part.level == "high" else ("early", "earliest")
    return ("high", "highest") if part.level == "high" else ("low", "lowest")


def _clause(part: NamePart, titles: Mapping[str, str], about: str, whom: str) -> str:
    assert part.typical is not None and part.overall is not None
    title = column_title(part.column, titles)
    if not part.is_share:
        column, pair = Column(part.column, part.kind, clock=part.clock), (part.typical, part.overall)
        typical, overall = (rough_words(column, value, pair) for value in pair)
        return f"median {title} is {about}{typical} ({_rank(part)}{overall} for {whom})"
    if part.keyword:
        what = f"have {'a form of ' if part.is_stem else ''}{_brief(part.keyword)}"
    elif part.is_present is not None:
        what = f"have {title}" if part.is_present else f"have no {title}"
    elif isinstance(part.level, tuple):
        listed = _answers(part)
        if len(listed) > _MOST_LISTED:
            listed[_MOST_LISTED - 1 :] = [f"one of {len(listed) - _MOST_LISTED + 1} more"]
        return (
            f"{title} is {' or '.join(listed)} for {about}{percent(part.typical)} ({percent(part.overall)} of {whom})"
        )
    else:
        what = f"have {title} missing"
    return f"{about}{percent(part.typical)} {what} ({percent(part.overall)} of {whom})"


def _rank(part: NamePart) -> str:
    """Where a median stands among the clusters'. One that is much as all rows' would otherwise seem to say nothing."""
    if part.level == "mid":
        return "in the middle; "
    return f"the {_direction(part)[1]}; " if part.is_extreme else ""

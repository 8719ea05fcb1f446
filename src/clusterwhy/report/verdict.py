"""The verdict in plain words."""

from collections.abc import Sequence
from typing import assert_never

from ..analysis import verdict
from ..analysis.fidelity import CurvePoint
from ..analysis.summary import Summary
from ..analysis.verdict import Answer, Doubt, judge_groups, judge_rules
from ..data.labels import Label
from ..models.wording import percent, plural, shortened
from .sentences import rules_give, some

GROUPS_QUESTION, RULES_QUESTION = "Are the groups real?", "Do the rules match them?"
_MOST_NAMED, _LONGEST_NAME = 3, 48  # More clusters, and those of longer names, are called by their labels alone.
_IN_BRIEF = {"one crowd": "stable segments, not natural groups"}  # The other kinds speak for themselves.

# The notes that could undermine a result. Those of format version 1 are sentences of no known kind.
UNDERMINING = frozenset(
    {
        "likely_code",
        "copies_labels",
        "gives_answers",
        "repeated_identifier",
        "mostly_unboxed",
        "unboxed_labels",
        "verbatim",
    }
)

THRESHOLDS = (
    "The groups are not to be relied on if other samples give other groups and no gaps separate them, or if one is "
    "made of a code for a missing value. Stable segments of one crowd are to be used with care. Groups are reliable "
    f"if the rows thin out between them, no value looks like such a code, each has a stability of {verdict.STABLE}, "
    f"and they have a silhouette of {verdict.APART} or valleys of {verdict.DEEP}.",
    f"The rules are reliable if they are right for {percent(verdict.GOOD_FIDELITY)} of held-out rows, with an interval "
    f"above {percent(verdict.SURE_FIDELITY)}, and find at least {percent(verdict.MOST_OF_CLUSTER)} of each cluster. "
    f"They are not to be relied on below {percent(verdict.FAIR_FIDELITY)}, or if guessing could do as well.",
)


def verdict_line(summary: Summary) -> str:
    """Both answers, each with its gravest doubt."""
    answers = {GROUPS_QUESTION: judge_groups(summary), RULES_QUESTION: judge_rules(summary)}
    return " ".join(f"{question} {_brief(answer)}." for question, answer in answers.items())


def _brief(answer: Answer) -> str:
    level = answer.level.capitalize()
    if not answer.doubts:
        return level
    kind = answer.doubts[0].kind
    return f"{level} ({_IN_BRIEF.get(kind, kind)})"


def groups_words(summary: Summary, answer: Answer) -> list[str]:
    if not answer.doubts:
        return ["They stand clearly apart, and much the same groups come back from other samples of the rows."]
    return [_doubt_words(summary, doubt) for doubt in answer.doubts]


def rules_words(summary: Summary, step: CurvePoint, answer: Answer) -> list[str]:
    rows = "the rows" if summary.fidelity.basis == "fitted rows" else "rows that the search had not seen"
    opening = (
        f"{rules_give(len(step.rules))} the right cluster for {percent(step.fidelity)} of {rows}. "
        f"Guessing would give {percent(summary.fidelity.baseline)}."
    )
    return [opening, *(_doubt_words(summary, doubt) for doubt in answer.doubts)]


def _doubt_words(summary: Summary, doubt: Doubt) -> str:
    clusters = _named(summary, doubt.clusters)
    match doubt.kind:
        case "made of a code":
            return f"Most rows of {clusters} hold what looks like a code for a missing value, and not a measurement."
        case "likely code":
            return "Some values look like codes for missing ones, and may have shaped the groups."
        case "weak":
            return "The rows do not fall clearly into these groups, and other samples of them may be divided otherwise."
        case "one crowd" if summary.structure is None:
            return "They were reshaped from stable segments of one crowd, and are not natural groups."
        case "one crowd":
            return (
                "They are stable segments of one crowd, and not natural groups. Other samples of the rows give much "
                "the same segments, but neighbouring ones have no clear gap, so rows near a border are much alike."
            )
        case "overlap":
            return "They are clearer than chance would give, but they shade into one another."
        case "unstable clusters":
            return f"Other samples of the rows draw different borders around {clusters}."
        case "untested":
            return "They differ in these columns, but it was not tested whether other rows would give the same groups."
        case "reshaped":
            return "Some were merged or split by hand, so gaps may not part them all."
        case "indistinct":
            return "Nothing in these columns was shown to tell them apart."
        case "chance":
            return "That is not shown to be better than guessing."
        case "low fidelity":
            return f"Rules count as reliable from {percent(verdict.GOOD_FIDELITY)}."
        case "lost clusters":
            return f"No rule gives {clusters}, so those rows go to other clusters."
        case "missed clusters":
            return f"They miss most of {clusters}."
        case "few rows":
            return f"With {plural(summary.fidelity.n_rows, 'row')} to test on, that figure is rough."
        case "not held out":
            return "No rows were held out, so expect less on new ones."
        case _:
            assert_never(doubt.kind)


def _named(summary: Summary, labels: Sequence[Label]) -> str:
    wanted, words = set(labels), []
    for cluster in summary.clusters:
        if cluster.label in wanted:
            is_named = cluster.has_own_name and len(labels) <= _MOST_NAMED and len(cluster.name) <= _LONGEST_NAME
            words.append(f"{shortened(cluster.called)} ({cluster.name})" if is_named else shortened(cluster.called))
    return some(words)

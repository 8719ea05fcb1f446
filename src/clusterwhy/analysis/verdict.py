"""How far to rely on an explanation, on two questions: are the groups real, and do the rules match them?

A verdict is the worst level among its doubts. docs/report.md states the thresholds, and report/verdict.py words them.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, Self, get_args

from msgspec import Struct

from ..data.labels import Label
from ..models.ruleset import RuleSet
from .fidelity import CurvePoint
from .summary import POOR_FIT, Summary

Grade = Literal["reliable", "use with care", "do not rely on it"]
RELIABLE, CARE, UNRELIABLE = LEVELS = get_args(Grade)

DoubtKind = Literal[
    "made of a code",
    "likely code",
    "weak",
    "one crowd",
    "overlap",
    "unstable clusters",
    "untested",
    "reshaped",
    "indistinct",
    "chance",
    "low fidelity",
    "lost clusters",
    "missed clusters",
    "few rows",
    "not held out",
]

STABLE = 0.75  # The mean Jaccard index over resamples from which a cluster is commonly taken as stable.
APART = 0.25  # The silhouette below which clusters are commonly taken to have no substantial structure.
DEEP = 0.5  # A valley that halves the density parts clusters, such as rings, whose silhouette is low.
GOOD_FIDELITY, FAIR_FIDELITY = 0.9, 0.75  # One row in ten is misplaced, and one in four.
SURE_FIDELITY = 0.8  # An interval that reaches below this rests on too few rows.
MOST_OF_CLUSTER = 0.5  # Rules that find less of a cluster miss it, however well they do overall.


class Doubt(Struct, frozen=True):
    """One reason to rely on a result less: the best ``level`` that it leaves, and the clusters that it concerns."""

    kind: DoubtKind
    level: Grade
    clusters: tuple[Label, ...] = ()


class Answer(Struct, frozen=True):
    """The verdict on one question, with the gravest doubt first."""

    level: Grade
    doubts: tuple[Doubt, ...]

    @classmethod
    def of(cls, doubts: Iterable[Doubt]) -> Self:
        ordered = tuple(sorted(doubts, key=lambda doubt: -LEVELS.index(doubt.level)))
        return cls(ordered[0].level if ordered else RELIABLE, ordered)


def judge_groups(summary: Summary) -> Answer:
    return Answer.of([*_code_doubts(summary), *_structure_doubts(summary)])


def judge_rules(summary: Summary, step: CurvePoint | None = None) -> Answer:
    """The verdict on the explanation's own rules, or on another ``step`` of its curve."""
    return Answer.of(_rule_doubts(summary, step or CurvePoint(summary.rules, summary.fidelity.share)))


def fidelity_level(share: float) -> Grade:
    shown = round(share, 2)  # A figure that prints as a threshold meets it.
    return RELIABLE if shown >= GOOD_FIDELITY else CARE if shown >= FAIR_FIDELITY else UNRELIABLE


def shares_found(rules: RuleSet) -> dict[object, float]:
    """For each cluster that has a rule, the share of its counted rows that the list gives to it."""
    found: dict[object, float] = {}
    for rule in rules:
        found[rule.outcome] = found.get(rule.outcome, 0) + rule.recall
    return {label: min(round(share, 9), 1) for label, share in found.items()}


def _code_doubts(summary: Summary) -> Iterator[Doubt]:
    coded = {note.facts["cluster"] for note in summary.remarks if note.kind == "made_of_code"}
    if labels := tuple(cluster.label for cluster in summary.clusters if cluster.given in coded):
        yield Doubt("made of a code", CARE if summary.labels_given else UNRELIABLE, labels)
    elif any(note.kind == "likely_code" for note in summary.remarks):
        yield Doubt("likely code", CARE)


def _structure_doubts(summary: Summary) -> Iterator[Doubt]:
    structure = summary.structure
    if structure is None:
        is_describable = any(cluster.quality and cluster.quality.f1 >= POOR_FIT for cluster in summary.clusters)
        if not summary.fidelity.beats_guessing and not is_describable:
            yield Doubt("indistinct", UNRELIABLE)
        elif weak := [note for note in summary.remarks if note.kind == "weak_before_reshaping"]:
            yield _weakness(is_stable=all(note.facts.get("is_stable") for note in weak))
        elif all(cluster.stability is not None for cluster in summary.clusters):
            yield Doubt("reshaped", CARE)
        else:
            yield Doubt("untested", CARE)
    elif structure.is_weak:
        yield _weakness(is_stable=structure.is_stable)
    elif structure.silhouette < APART and (structure.valley or 0) < DEEP:
        yield Doubt("overlap", CARE)
    if unstable := tuple(c.label for c in summary.clusters if c.stability is not None and c.stability < STABLE):
        yield Doubt("unstable clusters", CARE, unstable)


def _weakness(*, is_stable: bool) -> Doubt:
    return Doubt("one crowd", CARE) if is_stable else Doubt("weak", UNRELIABLE)


def _rule_doubts(summary: Summary, step: CurvePoint) -> Iterator[Doubt]:
    figures, found = summary.fidelity, shares_found(step.rules)
    low = step.fidelity - (figures.share - figures.low)  # The other sizes are scored on the same rows.
    level = fidelity_level(step.fidelity)
    if low <= figures.baseline:
        yield Doubt("chance", UNRELIABLE)
    elif level != RELIABLE:
        yield Doubt("low fidelity", level)
    elif low < SURE_FIDELITY:
        yield Doubt("few rows", CARE)
    labels = [cluster.label for cluster in summary.clusters if not cluster.is_noise]
    if lost := tuple(label for label in labels if label not in found):
        yield Doubt("lost clusters", CARE, lost)
    if missed := tuple(label for label in labels if found.get(label, 1) < MOST_OF_CLUSTER):
        yield Doubt("missed clusters", CARE, missed)
    if figures.basis == "fitted rows" and not any(note.kind == "rules_define_clusters" for note in summary.remarks):
        yield Doubt("not held out", CARE)

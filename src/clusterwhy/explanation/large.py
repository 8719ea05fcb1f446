"""Explaining a table beyond memory: the search runs on a sample, and its rules are then counted on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace as changed
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from msgspec.structs import replace

from ..analysis.cautions import skipped_notes
from ..analysis.fidelity import Fidelity, Quality, by_answer, confusion, weighted_confusion
from ..analysis.profiles import ProfileStatistic, profile_statistics
from ..analysis.summary import Cluster, Summary, joint
from ..data.column import FEWEST_ROWS
from ..data.dataset import Dataset
from ..data.labels import is_model, own_labels
from ..data.source import Source
from ..io.lazy import LazyTable
from ..io.lazy_sample import LazyLabels, count, draw, lazy_labels
from ..models.conditions import Conjunction
from ..models.counting import Counts, Weighted, count_rows
from ..models.rule import Rule
from ..models.ruleset import RuleSet
from ..search.rule_list import with_majorities
from ..support.notes import Note
from ..support.progress import stage
from .context import FitContext

_LEAST_OUTSIDE = 0.2  # The share of some rows that must lie outside the sample to be scored there: as much as a fold.


@dataclass(frozen=True)
class DrawnSample:
    """The rows of a lazy table that ``explain`` searches.

    Attributes
    ----------
    labels
        What to give ``explain`` as their labels.
    all_labels
        The labels of all rows. None if only the sample will have any, from a method or a model.
    """

    table: LazyTable
    cells: pl.DataFrame
    n_rows: int
    labels: Any
    all_labels: LazyLabels | None

    @classmethod
    def of(cls, table: LazyTable, labels: Any, seed: int) -> Self:
        if is_model(labels):
            own = own_labels(labels, count(table) if table.has_order else None)
            labels = labels if own is None else own
        known = None if labels is None or is_model(labels) else lazy_labels(table, labels)
        cells, n_rows = draw(table, known, seed)
        if known and not isinstance(labels, str):
            read = known.read(cells[known.key])
            labels = np.array([*read.classes, None], object)[read.codes]
        return cls(table, cells, n_rows, labels, known)

    @property
    def source(self) -> Source:
        return self.table.source(self.cells[list(self.table.keys)])

    @property
    def is_whole(self) -> bool:
        return self.cells.height == self.n_rows

    @stage("Counting on all rows")
    def recount(self, summary: Summary, context: FitContext) -> tuple[Summary, FitContext]:
        """The sample's results, with their figures taken on all rows."""
        if self.all_labels is None:
            return self._count_answers(summary), changed(context, is_sample=True)
        labels, sample, weights = context.labels, context.data, context.job.weights
        tests = list(dict.fromkeys(_tests(summary)))
        counts = count_rows(self.table, summary.rules, tests, context.job.lazy_labels(), weights and weights.column)
        # A rare cluster has too much weight in the sample, and may have won a rule that is mostly another's.
        weighted = counts.weighted and counts.weighted.answered[:, :-1]
        rules, tally, weighted = with_majorities(summary.rules, counts.answered[:, :-1], labels.classes, weighted)
        sizes = tally.sum(axis=0)
        by_rows = _WholeCounts(dict(zip(tests, counts.passed[:, :-1], strict=True)), sizes, labels.counts)
        whole, by_weight = Counts(labels.classes, np.c_[tally, np.zeros(len(tally), np.intp)], counts.passed[:0]), None
        if counts.weighted and weighted is not None and summary.weighting:
            passed = dict(zip(tests, counts.weighted.passed[:, :-1], strict=True))
            by_weight = _WholeCounts(passed, weighted.sum(axis=0), np.bincount(labels.codes, sample.weights))
            n_rows = counts.efficiency * int(sizes.sum())
            whole = changed(whole, weighted=Weighted(np.c_[weighted, np.zeros(len(tally))], np.empty(0), n_rows))
            summary = replace(summary, weighting=replace(summary.weighting, effective_rows=n_rows))
        counter = _Counter(labels.classes, by_rows, by_weight)
        data = changed(
            sample, weights=sample.row_weights * (counter.amounts.whole / counter.amounts.sampled)[labels.codes]
        )
        context = changed(context, data=data, rules=rules, is_sample=True, whole_counts=whole)
        summary = replace(
            summary,
            n_rows=counts.n_rows,
            clusters=tuple(map(counter.cluster, summary.clusters, profile_statistics(context.profiled_data))),
            rules=rules,
            fidelity=_outside_the_sample(rules, whole, sample, summary.fidelity),
            boxes=tuple(map(counter.rule, summary.boxes)),
            ties=tuple(tuple(map(counter.rule, tie)) for tie in summary.ties),
            remarks=(
                Note("searched_sample", {"count": self.cells.height}),
                *skipped_notes(counts.n_rows - int(sizes.sum())),
                *(note for note in summary.remarks if note.kind != "skipped_rows"),
            ),
        )
        return summary, context

    def _count_answers(self, summary: Summary) -> Summary:
        """Rows outside the sample have no cluster to compare with, but the rules answer for them too."""
        answered = count_rows(self.table, summary.rules, []).answered[:, 0]
        sizes = {c.called: int(answered[[r.outcome == c.label for r in summary.rules]].sum()) for c in summary.clusters}
        note = Note("clustered_sample", {"count": self.cells.height, "sizes": sizes})
        return replace(summary, n_rows=self.n_rows, is_sampled=True, remarks=(note, *summary.remarks))


def _tests(summary: Summary) -> list[Conjunction]:
    """Every conjunction that the summary gives counts for, and the overlap of each pair of alternatives."""
    rules, overlaps = [*summary.boxes, *(box for tie in summary.ties for box in tie)], []
    for cluster in summary.clusters:
        rules += [*filter(None, [cluster.description]), *cluster.better, *(swap.rule for swap in cluster.stand_ins)]
        overlaps += [cluster.better[0].conditions + later.conditions for later in cluster.better[1:]]
    return [*(rule.conditions for rule in rules), *overlaps]


class _WholeCounts(NamedTuple):
    """By class, in rows or in weight: what passes each test, the whole table, and the sample."""

    passed: dict[Conjunction, Any]
    whole: Any
    sampled: Any

    def of_rule(self, rule: Rule, code: int, after: Rule | None) -> tuple[Any, Any, Any]:
        passed = self.passed[rule.conditions]
        if after is not None:
            passed = passed - self.passed[after.conditions + rule.conditions]
        return passed.sum(), passed[code], self.whole[code]


@dataclass(frozen=True)
class _Counter:
    """Puts the counts of all rows into rules."""

    classes: Sequence[Any]
    rows: _WholeCounts
    weights: _WholeCounts | None

    @property
    def amounts(self) -> _WholeCounts:
        return self.weights or self.rows

    def rule(self, rule: Rule, after: Rule | None = None) -> Rule:
        code = self.classes.index(rule.outcome)
        weights = self.weights and self.weights.of_rule(rule, code, after)
        return Rule(rule.conditions, rule.outcome, *self.rows.of_rule(rule, code, after), weights)

    def cluster(self, cluster: Cluster, figures: tuple[ProfileStatistic, ...]) -> Cluster:
        description, stand_ins, code = cluster.description, [], self.classes.index(cluster.label)
        for swap in cluster.stand_ins:
            stand_ins.append(replace(swap, rule=self.rule(swap.rule), quality=self.quality([swap.rule], swap.quality)))
        return replace(
            cluster,
            figures=figures,
            size=int(self.rows.whole[code]),
            weight=self.weights and float(self.weights.whole[code]),
            description=description and self.rule(description),
            quality=description and self.quality([description], cluster.quality),
            better=self.alternatives(cluster.better),
            better_quality=self.quality(cluster.better, cluster.better_quality),
            stand_ins=tuple(stand_ins),
        )

    def alternatives(self, rules: Sequence[Rule]) -> tuple[Rule, ...]:
        return tuple(self.rule(rule, rules[0] if at else None) for at, rule in enumerate(rules))

    def quality(self, alternatives: Sequence[Rule], in_sample: Quality | None) -> Quality | None:
        """The figures on the rows outside the sample. A cluster that is nearly all inside keeps the sample's Covers."""
        if in_sample is None:
            return None
        seen, whole = joint(tuple(alternatives)), joint(self.alternatives(alternatives))
        (inside, right, members), (seen_inside, seen_right, seen_members) = whole.amounts, seen.amounts
        others = float(self.amounts.whole.sum()) - members
        others_outside = others - (float(self.amounts.sampled.sum()) - seen_members)
        n_outside, n_members_outside = self.rows.whole.sum() - self.rows.sampled.sum(), whole.n_outcome - seen.n_outcome
        covers, wrong = in_sample.covers, max(float(inside - right), 0)
        if n_members_outside >= FEWEST_ROWS and members - seen_members >= _LEAST_OUTSIDE * members:
            covers = float(np.clip((right - seen_right) / (members - seen_members), 0, 1))
        if n_outside - n_members_outside >= FEWEST_ROWS and others_outside >= _LEAST_OUTSIDE * others:
            wrong = max(wrong - (seen_inside - seen_right), 0) * others / others_outside
        return Quality(covers, covers * members / (covers * members + wrong or 1))


def _outside_the_sample(rules: RuleSet, whole: Counts, sample: Dataset, in_sample: Fidelity) -> Fidelity:
    """Fidelity on the rows that the search never saw. A cluster that it saw whole keeps the sample's held-out rows."""
    classes = sample.labels.classes
    # Never negative, unless the table changed between the passes.
    outside = np.maximum(by_answer(whole.answered[:, :-1], rules, classes) - confusion(rules, sample), 0)
    has_outside, weighted = outside.any(axis=1, keepdims=True), weighted_confusion(rules, sample)
    if whole.weighted and weighted is not None:
        weighted = np.maximum(by_answer(whole.weighted.answered[:, :-1], rules, classes) - weighted, 0)
        weighted = np.where(has_outside, weighted, in_sample.weighted)
    return Fidelity.of(np.where(has_outside, outside, in_sample.confusion), "held-out rows", whole.efficiency, weighted)

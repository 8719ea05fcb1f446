"""Explaining a table beyond memory: the search runs on a sample, and its rules are then counted on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace as changed
from typing import Any, Self

import numpy as np
import polars as pl
from msgspec.structs import replace

from ..analysis.cautions import skipped_notes
from ..analysis.fidelity import Fidelity, Quality, confusion
from ..analysis.profiles import ProfileStatistic, profile_statistics
from ..analysis.summary import Cluster, Summary, joint
from ..data.column import FEWEST_ROWS
from ..data.dataset import Dataset
from ..data.labels import is_model, own_labels
from ..data.source import Source
from ..data.table import Table
from ..io.lazy import LazyTable
from ..io.lazy_sample import LazyLabels, count, draw, lazy_labels
from ..models.conditions import Conjunction
from ..models.counting import count_rows
from ..models.rule import Rule
from ..models.ruleset import RuleSet
from ..search.rule_list import with_majorities
from ..support.arrays import Indices
from ..support.notes import Note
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

    def recount(self, summary: Summary, context: FitContext, profile: Table) -> tuple[Summary, FitContext]:
        """The sample's results, with their figures taken on all rows."""
        if self.all_labels is None:
            return self._count_answers(summary), changed(context, is_sample=True)
        labels = context.labels
        tests = list(dict.fromkeys(_tests(summary)))
        counts = count_rows(self.table, summary.rules, tests, context.job.lazy_labels())
        # A rare cluster has too much weight in the sample, and may have won a rule that is mostly another's.
        rules, tally = with_majorities(summary.rules, counts.answered[:, :-1], labels.classes)
        sizes = tally.sum(axis=0)
        data = changed(context.data, weights=(sizes / labels.counts)[labels.codes])
        counter = _Counter(dict(zip(tests, counts.passed[:, :-1], strict=True)), labels.classes, sizes, labels.counts)
        summary = replace(
            summary,
            n_rows=counts.n_rows,
            clusters=tuple(map(counter.cluster, summary.clusters, profile_statistics(changed(data, table=profile)))),
            rules=rules,
            fidelity=_outside_the_sample(rules, tally, data, summary.fidelity),
            boxes=tuple(map(counter.rule, summary.boxes)),
            ties=tuple(tuple(map(counter.rule, tie)) for tie in summary.ties),
            remarks=(
                Note("searched_sample", {"count": self.cells.height}),
                *skipped_notes(counts.n_rows - int(sizes.sum())),
                *(note for note in summary.remarks if note.kind != "skipped_rows"),
            ),
        )
        return summary, changed(context, data=data, rules=rules, is_sample=True, whole_tally=tally)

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


@dataclass(frozen=True)
class _Counter:
    """Puts the counts of all rows into rules."""

    passed: dict[Conjunction, Indices]
    classes: Sequence[Any]
    sizes: Indices
    sampled: Indices

    def rule(self, rule: Rule, after: Rule | None = None) -> Rule:
        code, passed = self.classes.index(rule.outcome), self.passed[rule.conditions]
        if after is not None:
            passed = passed - self.passed[after.conditions + rule.conditions]
        return Rule(rule.conditions, rule.outcome, int(passed.sum()), passed[code], self.sizes[code])

    def cluster(self, cluster: Cluster, figures: tuple[ProfileStatistic, ...]) -> Cluster:
        description, stand_ins = cluster.description, []
        for swap in cluster.stand_ins:
            stand_ins.append(replace(swap, rule=self.rule(swap.rule), quality=self.quality([swap.rule], swap.quality)))
        return replace(
            cluster,
            figures=figures,
            size=int(self.sizes[self.classes.index(cluster.label)]),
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
        members_outside = whole.n_outcome - seen.n_outcome
        others = int(self.sizes.sum()) - whole.n_outcome
        others_outside = others - (int(self.sampled.sum()) - seen.n_outcome)
        covers, n_wrong = in_sample.covers, float(whole.n_rows - whole.n_right)
        if members_outside >= max(FEWEST_ROWS, _LEAST_OUTSIDE * whole.n_outcome):
            covers = float(np.clip((whole.n_right - seen.n_right) / members_outside, 0, 1))
        if others_outside >= max(FEWEST_ROWS, _LEAST_OUTSIDE * others):
            n_wrong = max(n_wrong - (seen.n_rows - seen.n_right), 0) * others / others_outside
        n_right = covers * whole.n_outcome
        return Quality(covers, n_right / (n_right + n_wrong or 1))


def _outside_the_sample(rules: RuleSet, tally: Indices, sample: Dataset, in_sample: Fidelity) -> Fidelity:
    """Fidelity on the rows that the search never saw. A cluster that it saw whole keeps the sample's held-out rows."""
    classes = sample.labels.classes
    overall = np.zeros((len(classes), len(classes)), np.intp)
    np.add.at(overall.T, [classes.index(rule.outcome) for rule in rules], tally)
    # Never negative, unless the table changed between the passes.
    outside = np.maximum(overall - confusion(rules, sample), 0)
    return Fidelity.of(np.where(outside.any(axis=1, keepdims=True), outside, in_sample.confusion), "held-out rows")

"""Explaining a table beyond memory: the search runs on a sample, and its rules are then counted on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace as changed
from typing import Any, Self

import numpy as np
import polars as pl
from msgspec.structs import replace

from ..analysis.drift import sparse_tally
from ..analysis.fidelity import Fidelity, confusion
from ..analysis.summary import Cluster, Summary
from ..data.labels import Labels, is_model
from ..data.source import Source
from ..io.lazy import LazyTable
from ..io.lazy_sample import LazyLabels, count, draw, lazy_labels
from ..models.conditions import Condition
from ..models.counting import Counts, count_rows
from ..models.rule import Rule
from ..models.ruleset import RuleSet
from ..models.wording import percent, plural
from ..support.arrays import Floats, Indices
from .context import FitContext

Conjunction = tuple[Condition, ...]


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
        own = getattr(labels, "labels_", None)
        if own is not None and (not hasattr(labels, "predict") or (table.has_order and len(own) == count(table))):
            labels = own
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

    def recounted(self, summary: Summary, context: FitContext) -> Summary:
        """The sample's summary with its figures taken on all rows. The study learns that it holds a sample."""
        if self.all_labels is None:
            return self._with_answers(summary, context)
        spelled = self.cells[self.all_labels.key].cast(pl.String)
        codes = dict(zip(spelled, context.all_labels.codes.tolist(), strict=True))

        def as_in_sample(cells: pl.Series) -> Labels:
            return Labels(context.labels.classes, np.array([codes.get(cell, -1) for cell in cells.cast(pl.String)]))

        tests = list(dict.fromkeys(_tests(summary)))
        counts = count_rows(self.table, summary.rules, tests, changed(self.all_labels, read=as_in_sample))
        rules, counts = _with_best_outcomes(summary.rules, counts)
        sizes = counts.answered[:, :-1].sum(axis=0)
        weights = sizes / context.labels.counts
        context.rules, context.weights = rules, weights[context.labels.codes]
        context.baseline = replace(context.baseline, tally=sparse_tally(rules, counts))
        counter = _Counter(dict(zip(tests, counts.passed[:, :-1], strict=True)), counts.classes, sizes)
        clusters = [counter.cluster(cluster) for cluster in summary.clusters]
        unlabelled = counts.n_rows - int(sizes.sum())
        notes = [
            f"The search ran on a sample of {plural(self.cells.height, 'row')}. Sizes, rules and descriptions are "
            "counted on all rows, and the other figures on the sample.",
            *[f"Skipped, having no label: {plural(unlabelled, 'row')}."] * bool(unlabelled),
            *(note for note in summary.notes if not note.startswith("Skipped, having no label")),
        ]
        return replace(
            summary,
            n_rows=counts.n_rows,
            clusters=tuple(_with_weighted_shares(clusters, weights)),
            rules=rules,
            fidelity=_outside_the_sample(rules, counts, context, summary.fidelity),
            boxes=tuple(map(counter.rule, summary.boxes)),
            ties=tuple(tuple(map(counter.rule, tie)) for tie in summary.ties),
            notes=tuple(notes),
        )

    def _with_answers(self, summary: Summary, context: FitContext) -> Summary:
        """Rows outside the sample have no cluster to compare with, but the rules answer for them too."""
        answered = count_rows(self.table, summary.rules, []).answered[:, 0]
        context.weights = np.full(len(context.table), self.n_rows / self.cells.height)
        sizes = {c.called: sum(answered[[rule.outcome == c.label for rule in summary.rules]]) for c in summary.clusters}
        note = (
            f"The clusters are those of a random sample of {plural(self.cells.height, 'row')}, and the figures are "
            f"counted on it. Of all rows, the rules put {', '.join(f'{n:,} in {name}' for name, n in sizes.items())}."
        )
        return replace(summary, n_rows=self.n_rows, is_sampled=True, notes=(note, *summary.notes))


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

    def rule(self, rule: Rule, after: Rule | None = None) -> Rule:
        code, passed = self.classes.index(rule.outcome), self.passed[rule.conditions]
        if after is not None:
            passed = passed - self.passed[after.conditions + rule.conditions]
        return Rule(rule.conditions, rule.outcome, int(passed.sum()), passed[code], self.sizes[code])

    def cluster(self, cluster: Cluster) -> Cluster:
        return replace(
            cluster,
            size=int(self.sizes[self.classes.index(cluster.label)]),
            description=cluster.description and self.rule(cluster.description),
            better=tuple(self.rule(rule, cluster.better[0] if at else None) for at, rule in enumerate(cluster.better)),
            stand_ins=tuple(replace(swap, rule=self.rule(swap.rule)) for swap in cluster.stand_ins),
        )


def _with_best_outcomes(rules: RuleSet, counts: Counts) -> tuple[RuleSet, Counts]:
    """Each rule answers with its commonest cluster among all rows. A rare one has too much weight in the sample."""
    tally = counts.answered[:, :-1]
    own = np.array([counts.classes.index(rule.outcome) for rule in rules])
    best = np.where(tally[np.arange(len(own)), own] < tally.max(axis=1), tally.argmax(axis=1), own)
    if (best != own).any():
        kept = int(np.flatnonzero(np.r_[True, best != best[-1]])[-1])  # The last rule takes over those like it.
        boxes = [*(rule.conditions for rule in rules[:kept]), ()]
        rules = replace(rules, rules=tuple(map(Rule, boxes, (counts.classes[code] for code in best))), tree=None)
        counts = changed(counts, answered=np.add.reduceat(counts.answered, np.arange(kept + 1)))
    return rules.tallied(counts.answered[:, :-1], counts.classes), counts


def _outside_the_sample(rules: RuleSet, counts: Counts, context: FitContext, in_sample: Fidelity) -> Fidelity:
    """Fidelity on the rows that the search never saw. A cluster that it saw whole keeps the sample's held-out rows."""
    overall = np.zeros((len(counts.classes),) * 2, np.intp)
    np.add.at(overall.T, [counts.classes.index(rule.outcome) for rule in rules], counts.answered[:, :-1])
    # Never negative, unless the table changed between the passes.
    outside = np.maximum(overall - confusion(rules, context.table, context.labels), 0)
    return Fidelity.of(np.where(outside.any(axis=1, keepdims=True), outside, in_sample.confusion), "held-out rows")


def _with_weighted_shares(clusters: Sequence[Cluster], weights: Floats) -> list[Cluster]:
    """Each cluster's part of a profiled column's total, without the extra weight that rare clusters have."""
    shares = np.array([[figure.share_of_total or 0 for figure in c.figures] for c in clusters]) * weights[:, None]
    totals = shares.sum(axis=0)

    def weighted(figure: Any, part: float, total: float) -> Any:
        if figure.share_of_total is None:
            return figure
        share = float(part / total) if total > 0 else None
        words = figure.words.rpartition(" (")[0] + ("" if share is None else f" ({percent(share)} of total)")
        return replace(figure, words=words, share_of_total=share)

    return [
        replace(c, figures=tuple(map(weighted, c.figures, row, totals)))
        for c, row in zip(clusters, shares, strict=True)
    ]

"""The one gate between a result and a report or a saved file.

The ``release`` functions give all that a writer of reports or files may read. They pass no quoted cell, no private
category (``Column.private``) unless the rule list, a description or a box tests it, and no figure of fewer than five
rows. Nor can one be had by subtraction: the wholes of ``Details`` are measured without such rows (``are_few``).

A new fact becomes a field of ``Summary``, ``Cluster`` or ``Details``, and gets a line in the method of :class:`_Gate`
that rebuilds its class. tests/explanation/test_gate.py fails until the field is listed there as seen to.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, overload

import numpy as np
from msgspec.structs import replace

from ..analysis.audit_result import Audit, Group
from ..analysis.contrast import Neighbour
from ..analysis.density_map import DensityMap, Trend
from ..analysis.drift import Baseline
from ..analysis.drift_result import Drift
from ..analysis.names import NamePart
from ..analysis.profile_table import ProfileTable
from ..analysis.profiles import Effect, ProfileStatistic
from ..analysis.summary import Cluster, Summary
from ..attribution.drivers import Driver
from ..data.column import FEWEST_ROWS, Column
from ..data.withholding import without_private
from ..models.conditions import tested_categories
from ..models.recoding import replace_columns
from ..models.ruleset import RuleSet
from ..models.scoretable import ScoreTable
from ..models.wording import quoted
from .context import Details, FitContext, details_of

if TYPE_CHECKING:
    from ..methods.extraction.saved_answers import Extraction

Part = TypeVar("Part")
Releasable = TypeVar("Releasable", bound=RuleSet | ScoreTable)

WITHHELD = "withheld"


class Released(NamedTuple):
    """An explanation's facts, as they may leave."""

    summary: Summary
    details: Details


@overload
def release(result: Releasable) -> Releasable: ...
@overload
def release(result: Summary, source: FitContext | Details) -> Released: ...
def release(result: Releasable | Summary, source: FitContext | Details | None = None) -> Releasable | Released:
    """What may leave of a bare model, or of an explanation. The model answers every row as it did."""
    if not isinstance(result, Summary):
        return _Gate(result.inputs, needing=result).trim_columns(result)
    assert source is not None
    return _release_explanation(result, source, details_of(source))


def release_for_report(summary: Summary, source: FitContext | Details) -> Released:
    """As :func:`release`, without the counts that only a later check reads, which take long in a wide table."""
    return _release_explanation(summary, source, details_of(source, baseline=Baseline((), ()), score_counts=()))


def _release_explanation(summary: Summary, source: FitContext | Details, details: Details) -> Released:
    columns = source.columns if isinstance(source, FitContext) else [s.column for s in source.baseline.spreads]
    descriptions = [cluster.description for cluster in summary.clusters]
    gate = _Gate(columns, needing=(summary.rules, summary.evidence, summary.ties, descriptions))
    return Released(*gate.trim_columns((gate.summary(summary), gate.details(details, summary))))


def release_extraction(result: "Extraction") -> "Extraction":
    """What may leave of rules that imitate a model."""
    gate = _Gate((*result.rules.inputs, *result.protected), needing=result.rules)
    return dataclasses.replace(
        result,
        rules=replace(gate.trim_columns(result.rules), audit=result.rules.audit and gate.audit(result.rules.audit)),
        notes=tuple(replace(note, cells=()) for note in result.notes),
        protected=(),
    )


def release_drift(drift: Drift) -> Drift:
    """What may leave of a check. Nothing tells whether a new category is private, so none is named."""
    columns = (replace(c, new_categories=(WITHHELD,)) if c.new_categories else c for c in drift.columns)
    rules = (r if r.n_rows >= FEWEST_ROWS else replace(r, right=replace(r.right, now=0, n_now=0)) for r in drift.rules)
    moves = (move for move in drift.moves if move.n_rows >= FEWEST_ROWS)
    renamings = tuple(replace(found, new=WITHHELD) for found in drift.renamings)
    return replace(drift, columns=tuple(columns), rules=tuple(rules), moves=tuple(moves), renamings=renamings)


def _pooled(groups: Sequence[Group]) -> Group:
    """The first group with the others' few rows, whose answers the rules' own counts would otherwise give away."""
    first, sizes = groups[0], [group.n_rows for group in groups]

    def pool(figures: Any) -> Any:
        return np.average(figures, axis=0, weights=sizes).tolist()

    return replace(
        first,
        name=f"{first.name}, or rare",
        n_rows=sum(sizes),
        by_rule=tuple(pool([group.by_rule for group in groups])),
        by_outcome=tuple(pool([group.by_outcome for group in groups])),
        mean=None if first.mean is None else pool([group.mean for group in groups]),
    )


class _Gate:
    """Knows, for each column, the categories that must stay behind."""

    def __init__(self, columns: Iterable[Column], needing: Any) -> None:
        self._needed = tested_categories(needing)
        self._hidden = {c.name: set(c.private) - self._needed.get(c.name, set()) for c in columns if c.private}
        self._hidden_words = {name: set(map(quoted, hidden)) for name, hidden in self._hidden.items()}

    def summary(self, summary: Summary) -> Summary:
        return replace(
            summary,
            clusters=tuple(map(self._cluster, summary.clusters)),
            remarks=tuple(replace(note, cells=()) for note in summary.remarks),
            audit=summary.audit and self.audit(summary.audit),
        )

    def details(self, details: Details, summary: Summary) -> Details:
        drivers, traits = [], []
        for cluster, pushes, effects in zip(summary.clusters, details.drivers.by_cluster, details.traits, strict=True):
            drivers.append(tuple(map(self._driver, pushes)) if cluster.size >= FEWEST_ROWS else ())
            both_sides_suffice = min(cluster.size, summary.n_labelled - cluster.size) >= FEWEST_ROWS
            traits.append(tuple(filter(self._passes_effect, effects)) if both_sides_suffice else ())
        return replace(
            details,
            drivers=replace(details.drivers, by_cluster=tuple(drivers)),
            traits=tuple(traits),
            curve=tuple(point for point in details.curve if self._passes_rules(point.rules)),
            profile_table=details.profile_table and self._profile_table(details.profile_table),
            neighbours=tuple(neighbour and self._neighbour(neighbour) for neighbour in details.neighbours),
            density_map=details.density_map and self._density_map(details.density_map),
        )

    def trim_columns(self, part: Part) -> Part:
        """The same part, with each column in it listing only the categories that may leave."""
        if not any(self._hidden.values()):
            return part
        return replace_columns(part, lambda column: without_private(column, keep=self._needed.get(column.name, ())))

    def _cluster(self, cluster: Cluster) -> Cluster:
        if not self._passes_rules(cluster.better):
            cluster = replace(cluster, better=(), better_quality=None)
        if not all(map(self._passes_part, cluster.name_parts)):
            cluster = replace(cluster, name=cluster.title, name_parts=())
        return replace(
            cluster,
            facts=tuple(filter(self._passes_part, cluster.facts)),
            stand_ins=tuple(swap for swap in cluster.stand_ins if self._passes_rules(swap.rule)),
            figures=tuple(self._statistic(figure, cluster.size) for figure in cluster.figures),
        )

    def _statistic(self, figure: ProfileStatistic, size: int) -> ProfileStatistic:
        n_rows = size if figure.n_rows is None else figure.n_rows
        if n_rows < FEWEST_ROWS or self._hides(figure.name, figure.category):
            return ProfileStatistic(figure.name, WITHHELD)
        return figure

    def audit(self, audit: Audit) -> Audit | None:
        columns = []
        for column in audit.columns:
            groups = [g for g in column.groups if g.n_rows >= FEWEST_ROWS and not self._hides(column.name, g.name)]
            withheld = [group for group in column.groups if group not in groups]
            if groups and 0 < sum(group.n_rows for group in withheld) < FEWEST_ROWS:
                largest = max(groups, key=lambda group: group.n_rows)
                groups[groups.index(largest)] = _pooled([largest, *withheld])
            if groups:
                columns.append(replace(column, groups=tuple(groups)))
        return replace(audit, columns=tuple(columns)) if columns else None

    def _profile_table(self, table: ProfileTable) -> ProfileTable:
        columns = []
        for column in table.columns:
            hidden = self._hidden.get(column.name, ())
            if lines := tuple(line for line in column.lines if line.level not in hidden):
                columns.append(replace(column, lines=lines))
        return replace(table, columns=tuple(columns))

    def _neighbour(self, neighbour: Neighbour) -> Neighbour:
        return replace(neighbour, effects=tuple(filter(self._passes_effect, neighbour.effects)))

    def _density_map(self, found: DensityMap) -> DensityMap:
        def passing(trends: Iterable[Trend]) -> tuple[Trend, ...]:
            return tuple(trend for trend in trends if trend.category not in self._hidden.get(trend.name, ()))

        return replace(found, across=passing(found.across), upwards=passing(found.upwards))

    def _driver(self, driver: Driver) -> Driver:
        if any(words in driver.direction for words in self._hidden_words.get(driver.name, ())):
            return replace(driver, direction=quoted(driver.name))
        return driver

    def _passes_effect(self, effect: Effect) -> bool:
        return not self._hides(effect.name, effect.category)

    def _passes_part(self, part: NamePart) -> bool:
        return not isinstance(part.level, tuple) or self._hidden.get(part.column, set()).isdisjoint(part.level)

    def _passes_rules(self, rules: Any) -> bool:
        """Whether rules that the result can do without test no hidden category."""
        if not self._hidden:
            return True
        return not any(tested & self._hidden.get(name, set()) for name, tested in tested_categories(rules).items())

    def _hides(self, column: str, category_words: str | None) -> bool:
        return category_words in self._hidden_words.get(column, ())

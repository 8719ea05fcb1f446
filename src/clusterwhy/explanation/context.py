"""The rows behind an explanation, and the details that are worked out from them only when they are asked for."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct, structs

from ..analysis.alternatives import Alternative, compare
from ..analysis.column_figures import ColumnFigures, measure_columns
from ..analysis.contrast import Neighbour, neighbours
from ..analysis.density_map import DensityMap, map_clusters
from ..analysis.drift import Baseline, Tally, fit_baseline, score_tally
from ..analysis.fidelity import CurvePoint, Fidelity
from ..analysis.marker_table import MarkerTable, stored_markers
from ..analysis.profile_table import ProfileTable, stored_table, whole_table
from ..analysis.profiles import Effect, strongest_effects
from ..attribution.drivers import Drivers
from ..data.column import Column
from ..data.dataset import Dataset
from ..data.labels import Label, Labels, is_noise
from ..data.table import Table, beside
from ..data.vectors import tf_idf
from ..models.counting import Counts
from ..models.ruleset import RuleSet
from ..models.scoretable import ScoreTable
from ..support.arrays import Floats
from ..support.progress import stage
from .scoring import MOST_CLUSTERS, fit_scores

if TYPE_CHECKING:
    from scipy import sparse

    from ..analysis.descriptions import Describer
    from ..analysis.rule_list import ValidatedRules
    from ..analysis.structure import Candidate
    from ..analysis.typicality import Typicality
    from ..attribution.surrogate import Surrogate
    from .job import Job


class Details(Struct, frozen=True):
    """What a saved explanation keeps in place of its rows. Tuples follow the order of the clusters.

    Attributes
    ----------
    stability
        For each column of each description, the share of resamples whose description has that column too.
    curve
        Its rules answer with the labels as they were given.
    profile_table
        None in a file of format version 1.
    neighbours
        None for noise, a lone cluster and the smaller of very many. A file of format version 1 has none.
    density_map
        None in a file of format version 1, and for rows that lie along one line.
    scores, score_counts
        The scorecard, which answers with the labels as they were given, and its counts for a later check. There is none
        in a file of format version 1, nor unasked for many clusters.
    table_name
        The name of the table's file, without its folder, if it was read from one.
    markers
        Only a matrix of amounts has them.
    """

    drivers: Drivers
    traits: tuple[tuple[Effect, ...], ...]
    stability: tuple[dict[str, float], ...]
    curve: tuple[CurvePoint, ...]
    baseline: Baseline
    alternatives: tuple[Alternative, ...] = ()
    profile_table: ProfileTable | None = None
    neighbours: tuple[Neighbour | None, ...] = ()
    density_map: DensityMap | None = None
    table_name: str | None = None
    scores: ScoreTable | None = None
    score_counts: Tally = ()
    markers: MarkerTable | None = None

    def __post_init__(self) -> None:
        if self.profile_table and not self.profile_table.suits(len(self.traits)):
            raise ValueError("the profile table does not suit the clusters")
        positions = {neighbour.position for neighbour in self.neighbours if neighbour}
        if len(self.neighbours) not in (0, len(self.traits)) or not positions <= set(range(len(self.traits))):
            raise ValueError("the neighbours do not suit the clusters")
        if self.markers and len(self.markers.by_cluster) != len(self.traits):
            raise ValueError("the markers do not suit the clusters")
        if self.density_map and (len(self.density_map.cells) != len(self.traits) or not any(self.density_map.cells)):
            raise ValueError("the map does not suit the clusters")


@dataclass(frozen=True, eq=False)
class FitContext:
    """Has each attribute of :class:`Details`, which it computes on first use.

    Attributes
    ----------
    all_rows, all_labels
        Every row of the input, with or without a label. ``data`` holds only those that have one.
    rules, search
        The explanation's rules, with the labels as given, and the search behind them unless a method brought its own.
    model
        The fitted clusterer or BEEF, if one was used.
    job
        What ``explain`` was asked.
    searched
        The rules that the search gave, where typed ones have taken their place.
    described
        For each cluster that a merge or a split left as it was, the describer that found its description.
    profiled, protected
        The ``profile`` columns for the rows of ``data``, and how the ``protected`` ones were read.
    chosen_scores
        A scorecard that takes the place of the default one.
    is_sample, whole_counts
        Whether the rows are a sample of a table beyond memory, and if all its rows have labels, their counts by rule.
    """

    all_rows: Table
    all_labels: Labels
    data: Dataset
    describer: "Describer"
    rules: RuleSet
    search: "ValidatedRules | None"
    model: Any
    seed: int
    job: "Job"
    searched: RuleSet | None = None
    described: "dict[Label, Describer]" = field(default_factory=dict)
    profiled: Table | None = None
    protected: tuple[Column, ...] = ()
    is_sample: bool = False
    whole_counts: Counts | None = None
    chosen_scores: ScoreTable | None = None

    @property
    def table(self) -> Table:
        return self.data.table

    @property
    def labels(self) -> Labels:
        return self.data.labels

    @property
    def weights(self) -> Floats | None:
        """The user's weights for the rows of ``data``, whose own may also make up for sampling."""
        return self.job.weights.values[self.all_labels.codes >= 0] if self.job.weights else None

    @property
    def columns(self) -> tuple[Column, ...]:
        """Every column that any fact speaks of."""
        return (*self.table.columns, *(self.profiled.columns if self.profiled else ()), *self.protected)

    @cached_property
    @stage("Fitting the surrogate forest")
    def surrogate(self) -> "Surrogate":
        from ..attribution.surrogate import fit_surrogate

        return replace(fit_surrogate(self.table, self.labels, self.seed, self.weights), titles=self.job.titles)

    @cached_property
    @stage("Finding the centres")
    def typicality(self) -> "Typicality":
        from ..analysis.typicality import Typicality

        return Typicality(self.data, np.random.default_rng(self.seed))

    @cached_property
    def text_vectors(self) -> "sparse.csr_array":
        """The TF-IDF of every row, for a table of words alone."""
        return tf_idf(self.job.columns.loaded.table)

    @cached_property
    def drivers(self) -> Drivers:
        return Drivers.of(self.surrogate)

    @cached_property
    def traits(self) -> tuple[tuple[Effect, ...], ...]:
        return strongest_effects(self.figures, self.data)

    @cached_property
    @stage("Profiling the columns")
    def figures(self) -> list[ColumnFigures]:
        return measure_columns(self.data, may_leave=True)

    @cached_property
    def profile_table(self) -> ProfileTable:
        both = beside(self.table, self.profiled) if self.profiled else self.table
        profiled = measure_columns(self.profiled_data, may_leave=True)
        return self._marked(stored_table(self.figures, profiled, replace(self.data, table=both)))

    @cached_property
    @stage("Profiling the columns")
    def whole_profile(self) -> ProfileTable:
        return self._marked(whole_table(measure_columns(self.data), measure_columns(self.profiled_data)))

    @cached_property
    def markers(self) -> MarkerTable | None:
        return stored_markers(self.data)

    @property
    def profiled_data(self) -> Dataset:
        """``data``, with the ``profile`` columns in place of its own."""
        return replace(self.data, table=self.profiled or self.table.select(()))

    @cached_property
    def nearest(self) -> list[int | None]:
        return self.typicality.nearest(np.array([not is_noise(label) for label in self.labels.classes]))

    @cached_property
    def neighbours(self) -> tuple[Neighbour | None, ...]:
        pairs = zip(self.labels.classes, self.nearest, strict=True)
        nearest = [other if label in self.describer.detailed else None for label, other in pairs]
        return neighbours(self.data, self.figures, nearest)

    def _marked(self, table: ProfileTable) -> ProfileTable:
        return structs.replace(table, n_sampled=len(self.data) if self.is_sample else None)

    @cached_property
    def density_map(self) -> DensityMap | None:
        telling = [figures.column.name for figures in sorted(self.figures, key=lambda figures: -figures.strength)]
        return map_clusters(self.data, telling, np.random.default_rng(self.seed))

    @property
    def table_name(self) -> str | None:
        return Path(self.job.table).name if isinstance(self.job.table, str | os.PathLike) else None

    @cached_property
    @stage("Testing the descriptions on resamples")
    def stability(self) -> tuple[dict[str, float], ...]:
        describers = {label: self.described.get(label, self.describer) for label in self.labels.classes}
        found = {describer: describer.stability() for describer in set(describers.values())}
        return tuple(found[describer].get(label, {}) for label, describer in describers.items())

    @cached_property
    @stage("Comparing the other clusterings")
    def alternatives(self) -> tuple[Alternative, ...]:
        from ..analysis.rule_list import ValidatedRules

        candidates = self.job.clustering.candidates

        def score(candidate: "Candidate") -> tuple[Fidelity, int]:
            search = self.search
            if search is None or candidate is not candidates[0] or len(candidate.rows) < len(self.all_rows):
                order = np.argsort(candidate.rows)
                labels = Labels(tuple(range(candidate.k)), candidate.labels[order])
                data = Dataset(self.all_rows.take(candidate.rows[order]), labels)
                search = ValidatedRules(data, self.job.max_comparisons, self.seed)
            return search.fidelity, search.rules.n_comparisons

        return compare(candidates, score, by_count=self.job.is_range)

    @cached_property
    @stage("Scoring shorter and longer rules")
    def curve(self) -> tuple[CurvePoint, ...]:
        return self.search.curve() if self.search else ()

    @cached_property
    def scores(self) -> ScoreTable | None:
        if self.chosen_scores or len(self.labels.classes) > MOST_CLUSTERS:
            return self.chosen_scores
        return fit_scores(self.data, None, self.seed)

    @cached_property
    def score_counts(self) -> Tally:
        return score_tally(self.scores, self.data) if self.scores else ()

    @cached_property
    @stage("Summarising the columns for later checks")
    def baseline(self) -> Baseline:
        return fit_baseline(self.rules, self.data, self.profiled, self.whole_counts)


def details_of(source: FitContext | Details, **instead: Any) -> Details:
    """Every detail worked out, but for those that are given ``instead``."""
    return Details(
        **{name: getattr(source, name) for name in Details.__struct_fields__ if name not in instead}, **instead
    )

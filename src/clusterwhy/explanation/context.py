"""The rows behind an explanation, and the details that are worked out from them only when they are asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct

from ..analysis.drift import Baseline, fit_baseline, sparse_tally
from ..analysis.fidelity import CurvePoint
from ..analysis.profiles import Effect, strongest_effects
from ..attribution.drivers import Drivers
from ..data.dataset import Dataset
from ..data.labels import Labels
from ..data.table import Table
from ..models.ruleset import RuleSet
from ..support.arrays import Indices

if TYPE_CHECKING:
    from ..analysis.descriptions import Describer
    from ..analysis.rule_list import ValidatedRules
    from ..analysis.typicality import Typicality
    from ..attribution.surrogate import Surrogate


class Details(Struct, frozen=True):
    """What a saved explanation keeps in place of its rows. Tuples follow the order of the clusters.

    Attributes
    ----------
    stability
        For each column of each description, the share of resamples whose description has that column too.
    curve
        Its rules answer with the labels as they were given.
    """

    drivers: Drivers
    traits: tuple[tuple[Effect, ...], ...]
    stability: tuple[dict[str, float], ...]
    curve: tuple[CurvePoint, ...]
    baseline: Baseline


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
    is_sample, whole_tally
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
    is_sample: bool = False
    whole_tally: Indices | None = None

    @property
    def table(self) -> Table:
        return self.data.table

    @property
    def labels(self) -> Labels:
        return self.data.labels

    @cached_property
    def surrogate(self) -> "Surrogate":
        from ..attribution.surrogate import fit_surrogate

        return fit_surrogate(self.table, self.labels, self.seed)

    @cached_property
    def typicality(self) -> "Typicality":
        from ..analysis.typicality import Typicality

        return Typicality(self.data, np.random.default_rng(self.seed))

    @cached_property
    def drivers(self) -> Drivers:
        return Drivers.of(self.surrogate)

    @cached_property
    def traits(self) -> tuple[tuple[Effect, ...], ...]:
        return strongest_effects(self.data)

    @cached_property
    def stability(self) -> tuple[dict[str, float], ...]:
        found = self.describer.stability()
        return tuple(found.get(label, {}) for label in self.labels.classes)

    @cached_property
    def curve(self) -> tuple[CurvePoint, ...]:
        return self.search.curve() if self.search else ()

    @cached_property
    def baseline(self) -> Baseline:
        baseline = fit_baseline(self.rules, self.data)
        if self.whole_tally is None:
            return baseline
        return Baseline(sparse_tally(self.rules, self.whole_tally, self.labels.classes), baseline.spreads)


def details_of(source: FitContext | Details) -> Details:
    return Details(source.drivers, source.traits, source.stability, source.curve, source.baseline)

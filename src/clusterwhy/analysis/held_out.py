"""What descriptions cover and get right among rows that their search never saw.

The whole search is repeated without each fold, the choice of columns and bins included, and what it finds is counted
on that fold. Any form of description goes through here, as a function from a fold's describer to rules.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ..data.column import FEWEST_ROWS
from ..data.dataset import Dataset
from ..data.labels import Label
from ..data.sampling import find_copies, stratified_folds
from ..models.conditions import all_hold
from ..models.rule import Rule
from ..support.threads import in_threads
from .descriptions import Describer
from .fidelity import Quality
from .summary import POOR_FIT, SurrogateColumn, joint

_FOLDS = 5
_MOST_ROWS = 100_000  # A fifth of them pins a large cluster's figures down to about a point.
# Folds are held out until so many of a cluster's rows have been scored, which gives a standard error of two points.
_ENOUGH = 200
# Many clusters share so many scored rows, down to a least number each, or the searches would take too long.
_SHARED, _LEAST_ENOUGH = 4000, 20
_LEAST_COVERS = 0.15  # A description that finds a smaller share of new members was fitted to luck.
_BETTER, _AS_GOOD = 0.03, 0.03  # Differences of held-out F1 that are, and are not, more than its noise.


class Assessment(NamedTuple):
    """A description's held-out figures, and the variations on it that held-out rows bear out."""

    quality: Quality | None = None
    better: tuple[Rule, ...] = ()
    better_quality: Quality | None = None
    stand_ins: tuple[SurrogateColumn, ...] = ()

    @property
    def has_failed(self) -> bool:
        return self.quality is not None and self.quality.covers < _LEAST_COVERS


class HeldOutDescriptions:
    """The searches of one describer, repeated with rows held out."""

    def __init__(self, describer: Describer) -> None:
        self._describer = describer
        rng = np.random.default_rng(describer.seed)
        data = describer.data if len(describer.data) <= _MOST_ROWS else describer.data.sample(_MOST_ROWS, rng)
        labels, originals = data.labels, find_copies(data.table, data.labels.codes)
        folds = stratified_folds(labels.codes, _FOLDS, rng, originals)
        sizes = np.bincount(labels.codes[originals == np.arange(len(data))], minlength=len(labels.classes))
        enough = np.clip(_SHARED // len(sizes), _LEAST_ENOUGH, _ENOUGH)
        self._n_folds = {
            label: min(_FOLDS, int(np.ceil(_FOLDS * enough / size)))
            for label, size in zip(labels.classes, sizes.tolist(), strict=True)
            if size >= FEWEST_ROWS and label in describer.rules and describer.rules[label].conditions
        }

        def trial(fold: int) -> tuple[Describer, Dataset]:
            wanted = {label for label, n_folds in self._n_folds.items() if fold < n_folds}
            rows = data.chosen_on(folds != fold)
            return describer.repeat(rows.take(folds != fold), wanted, fold), rows.take(folds == fold)

        self._trials = in_threads(trial, range(max(self._n_folds.values(), default=0)))

    def assess(self, label: Label) -> Assessment:
        """Nothing, for a cluster of too few rows or without a description."""
        if label not in self._n_folds:
            return Assessment()
        quality = self._estimate(label, [self._describer.rules[label]], lambda trial: [trial.rules[label]])
        if label not in self._describer.detailed:
            return Assessment(quality)
        if quality.f1 >= POOR_FIT:
            return Assessment(quality, stand_ins=self._stand_ins(label, quality))
        if offer := self._describer.better(label):
            vary, better = offer
            better_quality = self._estimate(label, better, lambda trial: vary(trial, label))
            if better_quality.f1 >= quality.f1 + _BETTER:
                return Assessment(quality, better, better_quality)
        return Assessment(quality)

    def _stand_ins(self, label: Label, quality: Quality) -> tuple[SurrogateColumn, ...]:
        def assessed(swap: SurrogateColumn) -> SurrogateColumn:
            found = self._estimate(label, [swap.rule], lambda trial: [trial.without(label, swap.name)])
            return replace(swap, quality=found)

        swaps = map(assessed, self._describer.stand_ins(label))
        return tuple(swap for swap in swaps if swap.quality and swap.quality.f1 >= quality.f1 - _AS_GOOD)

    def _estimate(self, label: Label, shown: Sequence[Rule], find: Callable[[Describer], Sequence[Rule]]) -> Quality:
        """The figures of the alternatives that ``find`` gives, pooled over the folds.

        A fold's rule may trade Covers for Right otherwise than ``shown``, so neither may exceed its fitted value.
        """
        members = inside = both = 0.0
        for trial, rows in self._trials[: self._n_folds[label]]:
            is_member, weights = rows.labels.codes == rows.labels.classes.index(label), rows.row_weights
            is_inside = np.zeros(len(rows), bool)
            for rule in find(trial) if label in trial.rules else ():
                is_inside |= all_hold(rule.conditions, rows.table)
            members += float(weights[is_member].sum())
            inside += float(weights[is_inside].sum())
            both += float(weights[is_member & is_inside].sum())
        if not both:
            return Quality(0.0, 0.0)
        fitted = joint(tuple(shown))
        return Quality(min(both / members, fitted.recall), min(both / inside, fitted.precision))

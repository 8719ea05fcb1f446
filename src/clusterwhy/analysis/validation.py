"""Finding the rule list, and measuring on rows that its search never saw how often such a list is right."""

from dataclasses import dataclass

import numpy as np

from ..data.labels import Labels
from ..data.sampling import stratified_folds
from ..data.table import Table
from ..support.arrays import Indices
from ..support.threads import in_threads
from .fidelity import Basis, CurvePoint, Fidelity, confusion
from .rule_list import KneeSearch

_SMALL = 3000
_FOLDS = 5
_MOST_HELD_OUT = 50_000
_MOST_FOLDS_SEARCHED = 5
_MOST_SIZES = 14


@dataclass(frozen=True)
class _Fold:
    """A search on some rows, and the rows that were kept from it."""

    listing: KneeSearch
    held_out: tuple[Table, Labels]


class ValidatedRules:
    """The rule list of a table, fitted to all its rows, with its held-out fidelity.

    A small table is cross-validated. Of a larger one, a quarter or 50,000 rows are held out. The list is found on up to
    250,000 of the others, and then has its thresholds and outcomes refitted to all rows.
    """

    def __init__(self, table: Table, labels: Labels, rng: np.random.Generator) -> None:
        self._table, self._labels = table, labels
        is_small = len(table) <= _SMALL
        n_folds = min(_FOLDS, len(table)) if is_small else max(4, len(table) // _MOST_HELD_OUT)
        folds = stratified_folds(labels.codes, n_folds, rng)
        seeds = rng.spawn(n_folds if is_small else 1)

        def trial(fold: int) -> tuple[_Fold, Indices]:
            trained = (folds != fold) & (folds <= _MOST_FOLDS_SEARCHED)
            training, held_out = ((table.take(rows), labels.take(rows)) for rows in (trained, folds == fold))
            listing = KneeSearch(*training, seeds[fold])
            return _Fold(listing, held_out), confusion(listing.rules(*training), *held_out)

        results = in_threads(trial, range(len(seeds)))
        self._trials = [found for found, _ in results]
        self._listing = KneeSearch(table, labels, rng) if is_small else self._trials[0].listing
        self.rules = self._listing.rules(table, labels)
        basis: Basis = "cross-validation" if is_small else "held-out rows"
        self.fidelity = Fidelity.of(np.sum([counts for _, counts in results], axis=0), basis)

    def curve(self) -> tuple[CurvePoint, ...]:
        """Lists of rising size, the chosen one among them."""
        sizes, chosen = self._listing.search.sizes(), self.rules.n_comparisons
        spread = np.linspace(0, 1, _MOST_SIZES) ** 1.5 * (len(sizes) - 1)
        steps = in_threads(self._step, [sizes[at] for at in np.unique(spread.round().astype(int))])
        by_size = {step.rules.n_comparisons: step for step in steps} | {
            chosen: CurvePoint(self.rules, self.fidelity.share)
        }
        return tuple(step for _, step in sorted(by_size.items()))

    def _step(self, size: int) -> CurvePoint:
        lists = [trial.listing.search.rules(size) for trial in self._trials]
        n_right = sum(np.trace(confusion(r, *t.held_out)) for r, t in zip(lists, self._trials, strict=True))
        rules = lists[0] if len(lists) == 1 else self._listing.search.rules(size)
        return CurvePoint(rules.counted(self._table, self._labels), int(n_right) / self.fidelity.n_rows)

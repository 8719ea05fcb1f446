"""One short rule for each cluster, against all the other rows."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..data.column import FEWEST_ROWS
from ..data.dataset import Dataset
from ..data.labels import Label, Labels, is_noise, read_labels
from ..data.loading import load_table
from ..data.pairing import in_row_order
from ..data.sampling import as_generator
from ..data.table import Table
from ..models.conditions import Condition, all_hold
from ..models.rule import Rule
from ..search.boxes import SAMPLE, BinnedBox, best_box, finish_box, search_box
from ..search.kernels import MAX_CONDITIONS
from ..search.sample import Sample
from ..support.arrays import Mask, thin
from ..support.errors import InputError, check_between, check_whole
from ..support.threads import in_threads
from .summary import N_RESAMPLES, SurrogateColumn, joint

_LONGER = 6  # Columns in a longer rule. Boxes stop improving at about five.
_TIE = 1.15  # A twin column must cut the error by this factor to replace the first, so that seeds agree.
_BETTER, _AS_GOOD = 0.05, 0.015  # Differences of F1 that a reader would, and would not, act on.
_FEWEST_FOR_SURROGATES = 10  # Members. Among fewer, many columns do as well by luck.
_SURROGATE_EFFORT, _RESAMPLE_EFFORT = 100, 120  # Moves a round: these searches need only find the columns.
_EFFORT, _TRIAL_EFFORT = 300, 150  # The same for a description, and for one that is found again to be scored.
_ORDERING_ROWS = 20_000  # Enough to rank three conditions.


def describe(X: Any, y: Any, max_columns: int = 3, random_state: int | None = 0) -> dict[Label, Rule]:
    """Describe each cluster by the rule that best sets it apart from all other rows, as measured by F1.

    Parameters
    ----------
    X : table
        A pandas, polars or pyarrow table, or a NumPy array. Identifiers and free text are not used.
    y : array-like of shape (n_rows,)
        One label for each row. Negative integers are noise, which gets no description.
    max_columns : int, default=3
        The most columns that one rule may test, up to 8.
    random_state : int or None, default=0
        Seeds the search.

    Returns
    -------
    dict of label to Rule
        Each rule's ``recall`` and ``precision`` are counted on these rows, not on held-out ones.

    Examples
    --------
    >>> import clusterwhy as cw
    >>> cw.describe({"age": [21, 25, 28, 24, 61, 67, 70, 64]}, [0, 0, 0, 0, 1, 1, 1, 1])
    {0: if age <= 40 then 0, 1: if age > 40 then 1}
    """
    check_whole("max_columns", max_columns, 1)
    check_between("max_columns", max_columns, 1, MAX_CONDITIONS)
    loaded = load_table(X)
    labels = read_labels(in_row_order(y, X), len(loaded.table))
    check_labels(labels)
    check_usable(loaded.table, loaded.left_out)
    return Describer(Dataset(loaded.table, labels), as_generator(random_state), max_columns).rules


def check_labels(labels: Labels) -> None:
    if all(map(is_noise, labels.classes)):
        raise InputError("Every row is noise (a negative label), so there is no cluster to explain.")
    if len(labels.classes) == 1:
        raise InputError(f"There is only one cluster, {labels.classes[0]!r}, so there is nothing to tell it from.")


def check_usable(table: Table, left_out: dict[str, str]) -> None:
    if not table.columns:
        reasons = ", ".join(f"{name!r} ({reason})" for name, reason in list(left_out.items())[:5])
        message = "No column is left to explain the clusters with."
        raise InputError(f"{message} Left out: {reasons}." if reasons else message)


class Describer:
    """Finds the descriptions of one table's clusters, or of ``only`` some, and on request variations on them."""

    def __init__(
        self,
        data: Dataset,
        rng: np.random.Generator,
        max_columns: int = 3,
        only: Collection[Label] | None = None,
        effort: int = _EFFORT,
    ) -> None:
        self.data, self.table, self.labels, self.max_columns = data, data.table, data.labels, max_columns
        self._effort = effort
        self._labels = labels = data.by_appearance().labels
        self._sample = Sample.draw(data.table, labels.codes, SAMPLE, rng)
        self._twins = self._sample.later_twins()
        self.seed = int(rng.integers(2**62))
        wanted, counts = labels.classes if only is None else only, labels.counts
        self._codes = {c: at for at, c in enumerate(labels.classes) if counts[at] and c in wanted and not is_noise(c)}
        described = [label for label in self.labels.classes if label in self._codes]
        found = in_threads(self._describe, described)
        self._boxes = {label: box for label, (box, _) in zip(described, found, strict=True)}
        self.rules = {label: rule for label, (_, rule) in zip(described, found, strict=True)}

    def repeat(self, data: Dataset, only: Collection[Label], number: int) -> "Describer":
        """The same search on other rows, for ``held_out.py``. Every setting of the search must be passed on here."""
        return Describer(data, np.random.default_rng([self.seed, number]), self.max_columns, only, _TRIAL_EFFORT)

    def stand_ins(self, label: Label) -> tuple[SurrogateColumn, ...]:
        """For each column of a description, another that could take its place on the fitted rows."""
        rule = self.rules[label]
        if rule.n_outcome < _FEWEST_FOR_SURROGATES:
            return ()
        box, found = self._boxes[label], []
        for banned in dict.fromkeys(box.columns):
            variant = self._search_without(label, [banned])
            if variant.f1 >= box.f1 - _AS_GOOD and (other := self._finish(label, variant)).f1 >= rule.f1 - _AS_GOOD:
                gone, new = set(rule.columns) - set(other.columns), set(other.columns) - set(rule.columns)
                if len(gone) == len(new) == 1:
                    found.append(SurrogateColumn(gone.pop(), new.pop(), other))
        return tuple(found)

    def without(self, label: Label, name: str) -> Rule:
        """The best description that does not test this column."""
        if name not in self.rules[label].columns:
            return self.rules[label]
        banned = [at for at, bins in enumerate(self._sample.bins) if bins.column.name == name]
        return self._finish(label, self._search_without(label, banned))

    def better(self, label: Label) -> tuple[Rule, ...]:
        """A longer rule or two alternatives, if either is clearly better than the description on the fitted rows."""
        rule = self.rules[label]
        options = [self.longer(label), self.alternatives(label)]
        # More comparisons fit a little better by luck alone.
        merits = [joint(o).f1 - (joint(o).n_comparisons - rule.n_comparisons) / rule.n_outcome for o in options]
        return options[int(np.argmax(merits))] if max(merits) >= rule.f1 + _BETTER else ()

    def longer(self, label: Label) -> tuple[Rule, ...]:
        """One rule of more columns."""
        return (self._finish(label, self._search(label, _LONGER, effort=self._effort)),)

    def alternatives(self, label: Label) -> tuple[Rule, ...]:
        """The description, and a second one that is counted on the rows that the first leaves."""
        first = self.rules[label]
        rest = ~all_hold(first.conditions, self.table)
        members = self._members(label)[rest]
        if members.all() or not members.any():
            return (first,)
        second = best_box(self.table.take(rest), members, label, self.max_columns, np.random.default_rng(self.seed))
        return first, replace(second, n_outcome=first.n_outcome)

    def stability(self) -> dict[Label, dict[str, float]]:
        """For each column of each description, the share of random halves of the rows whose description has it."""
        rng = np.random.default_rng(self.seed)
        halves = [self._sample.halved(rng) for _ in range(N_RESAMPLES)]

        def shares(label: Label) -> dict[str, float]:
            seeds = np.random.default_rng([self.seed, self._codes[label]])
            boxes = [self._steady_box(half, label, seeds, effort=_RESAMPLE_EFFORT) for half in halves]
            kept = Counter(self._sample.bins[at].column.name for box in boxes for at in set(box.columns))
            return {name: kept[name] / N_RESAMPLES for name in self.rules[label].columns}

        # The one row that a tiny cluster keeps in every half would make any description look stable.
        large = [label for label, rule in self.rules.items() if rule.n_outcome >= FEWEST_ROWS]
        return dict(zip(large, in_threads(shares, large), strict=True))

    def _describe(self, label: Label) -> tuple[BinnedBox, Rule]:
        rng = np.random.default_rng([self.seed, self._codes[label]])
        box = self._steady_box(self._sample, label, rng, effort=self._effort)
        return box, self._finish(label, box)

    def _steady_box(self, sample: Sample, label: Label, rng: np.random.Generator, **options: Any) -> BinnedBox:
        """The best box, with the first of any twin columns in place of a later one unless that fits clearly worse."""
        box = search_box(sample, self._codes[label], self.max_columns, rng, **options)
        if not set(box.columns) & set(self._twins):
            return box
        rival = search_box(sample, self._codes[label], self.max_columns, rng, banned=self._twins, **options)
        return rival if 1 - rival.f1 <= _TIE * (1 - box.f1) else box

    def _search(self, label: Label, max_columns: int, **options: Any) -> BinnedBox:
        rng = np.random.default_rng([self.seed, self._codes[label]])
        return search_box(self._sample, self._codes[label], max_columns, rng, **options)

    def _search_without(self, label: Label, banned: Collection[int]) -> BinnedBox:
        n_columns = len(self.rules[label].columns)
        return self._search(label, n_columns, start=self._boxes[label], banned=banned, effort=_SURROGATE_EFFORT)

    def _finish(self, label: Label, box: BinnedBox) -> Rule:
        """The box as a counted rule, with the condition that alone says most about the cluster first."""
        rule = finish_box(self._sample, box, self.table, self._members(label), label)
        step = thin(len(self.table), _ORDERING_ROWS)
        some, members = self.table.take(step), self._members(label)[step]

        def alone(condition: Condition) -> float:
            inside = condition.holds(some)
            return -np.count_nonzero(inside & members) / (np.count_nonzero(inside) + np.count_nonzero(members) or 1)

        return replace(rule, conditions=tuple(sorted(rule.conditions, key=alone)))

    def _members(self, label: Label) -> Mask:
        return self._labels.codes == self._codes[label]

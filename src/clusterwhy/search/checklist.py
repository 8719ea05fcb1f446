"""The checklist, "at least m of these n", that best sets one class apart from the rest, by F-beta.

A box needs every condition, so it cannot follow a slanted border. A checklist lets one comparison make up for another.
Several short runs start from nothing, the best of them are run on, and the winner's thresholds are polished.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..data.categories import says_no
from ..data.column import Column
from ..data.table import Table, missing_mask
from ..models.conditions import (
    AtLeast,
    Condition,
    Conjunction,
    IsMissing,
    Membership,
    columns_of,
    tested_categories,
)
from ..models.simplify import conjoin, intersect
from ..support.arrays import Floats
from .bins import Bins
from .checklist_kernels import (
    BEST,
    COLUMN,
    N_ITEMS,
    N_NEEDED,
    ChecklistGoal,
    ChecklistSchedule,
    ChecklistWork,
    anneal_checklist,
)
from .f_beta import f_beta, precision_weight
from .kernels import Words
from .polish import polish_parts, standard_error
from .sample import Sample

MAX_ITEMS = 32  # More is no longer a list that a person ticks off.

# These were found by trial. They trade F-beta against the length of a checklist, and against time.
_PRICE, _LUCK = 0.0015, 0.4  # An item must add so much F-beta, and at least this share of one member's worth.
_ROUNDING = 0.2  # Standard errors that a rounder threshold may cost. Less than in a box, which has fewer to pay for.
_COOLING = 0.1  # Each run ends at this share of its heat.
_SOFTNESS = 1 / 3
_LEAST_GAP = 0.1  # Of a column's bins. Closer thresholds read as one comparison that is counted twice.
_FEW_MEMBERS = 500  # Among more, luck moves F-beta too little to call for a margin.
_WIDE_LUCK = 2.0  # Members that an item can win by luck, when it is the pick of very many columns.


class _Round(NamedTuple):
    """The best ``n_runs`` checklists so far are each annealed for ``length`` times the effort."""

    n_runs: int
    length: float
    heat: float
    cap: int


_ROUNDS = (_Round(6, 0.3, 0.004, 96), _Round(2, 1.0, 0.003, 192), _Round(1, 1.0, 0.001, 512))


@dataclass(frozen=True)
class BinnedChecklist:
    """A checklist in bins, packed as the kernel holds it, its F-beta on the sample, and that less its price."""

    packed: Words
    score: float
    merit: float

    @property
    def items(self) -> Words:
        """Each item's column and mask."""
        return self.packed[COLUMN:].reshape(-1, 2)[: self.packed[N_ITEMS]]

    @property
    def columns(self) -> list[int]:
        return self.items[:, 0].tolist()


def search_checklist(
    sample: Sample,
    code: int,
    max_comparisons: int,
    rng: np.random.Generator,
    *,
    beta: float = 1.0,
    positive: bool = False,
    needs_all: bool = False,
    is_wide: bool = False,
    banned: Collection[int] = (),
    effort: int = 300,
) -> BinnedChecklist:
    """The best checklist for class ``code``, in a number of moves that is proportional to ``effort``.

    ``positive`` allows only lower bounds and "is". ``needs_all`` holds m at n, which makes a box. If the columns were
    picked from a table that ``is_wide``, each has one threshold on a side, and a checklist that leaves a margin is
    preferred to one that may fit few members by luck.
    """
    is_member = sample.word_class == code
    share = float((sample.word_size * sample.word_weight)[is_member].sum())
    n_members = max(int(sample.word_size[is_member].sum()), 1)
    goal = ChecklistGoal(
        weight=sample.word_weight,
        member=sample.word_weight * is_member,
        price=max(_PRICE, _LUCK / n_members),
        listable=np.array([_listable(bins, positive) for bins in sample.bins], np.int64),
        precision_weight=precision_weight(beta),
        recall_term=(1 - precision_weight(beta)) * share,
        least_gap=1.0 if is_wide else _LEAST_GAP,
        positive=int(positive),
        needs_all=int(needs_all),
    )
    columns = np.array([at for at in range(len(sample.bins)) if at not in banned], np.int64)
    search = _ChecklistSearch(sample, goal, columns, max_comparisons, rng)
    best = search.run(effort)
    if is_wide and n_members < _FEW_MEMBERS and len(best.items) > 1 and not needs_all:
        with_margin = search.recount(search.run(effort, _SOFTNESS))
        if with_margin.merit > best.merit - _WIDE_LUCK * (len(best.items) - 1) / n_members:
            best = with_margin
    if not positive:  # The plainest of equivalent categories is often a "no".
        _use_plainest(best.items, sample, banned)
    of_all_rows = f_beta(share, 1, share, beta)
    return best if best.score > of_all_rows else BinnedChecklist(np.zeros_like(best.packed), of_all_rows, of_all_rows)


class _ChecklistSearch:
    """The kernel's scratch space for one goal, and the runs that use it."""

    def __init__(
        self, sample: Sample, goal: ChecklistGoal, columns: Words, most_items: int, rng: np.random.Generator
    ) -> None:
        self._rows, self._goal, n_words = sample.rows, goal, len(sample.word_class)
        self._work = ChecklistWork(
            lists=np.zeros((3, COLUMN + 2 * most_items), np.int64),
            levels=np.empty((most_items + 3, n_words), np.int64),
            passing=np.empty(n_words, np.int64),
            histogram=np.empty((len(columns), 64)),
            columns=columns,
            random=np.array([rng.integers(2**62) | 1], np.int64),  # Xorshift never leaves 0.
        )

    def run(self, effort: int, softness: float = 0.0) -> BinnedChecklist:
        """Start several runs from nothing, and run the best of them on."""
        starts = [np.zeros_like(self._work.lists[BEST])] * _ROUNDS[0].n_runs
        for n_runs, length, heat, cap in _ROUNDS:
            plan = ChecklistSchedule(int(length * effort), heat, _COOLING * heat, softness, cap)
            ranked = sorted((self._anneal(start, plan) for start in starts[:n_runs]), key=lambda run: -run.merit)
            starts = [run.packed for run in ranked]
        return ranked[0]

    def recount(self, found: BinnedChecklist) -> BinnedChecklist:
        """The same items, scored without softness, with the m that then does best."""
        options = np.tile(found.packed, (len(found.items), 1))
        options[:, N_NEEDED] = np.arange(len(options)) + 1
        plan = ChecklistSchedule(n_moves=0, hot=1.0, cold=1.0, softness=0.0, cap=0)
        return max((self._anneal(option, plan) for option in options), key=lambda run: run.merit)

    def _anneal(self, start: Words, plan: ChecklistSchedule) -> BinnedChecklist:
        self._work.lists[BEST] = start
        merit, score = anneal_checklist(self._rows, self._work, self._goal, plan)
        return BinnedChecklist(self._work.lists[BEST].copy(), score, merit)


def _use_plainest(items: Words, sample: Sample, banned: Collection[int]) -> None:
    """Rewrite each item in the plainest of any equivalent categories, unless the checklist has that one already."""
    for at in range(len(items)):
        (plainest,) = sample.equivalents.plainest(items[at : at + 1], banned).items()
        bins = sample.bins[plainest[0]]
        named = tested_categories(bins.conditions(plainest[1])).get(bins.column.name, set())
        if list(plainest) not in items.tolist() and named.isdisjoint(bins.column.private):
            items[at] = plainest


def _listable(bins: Bins, positive: bool) -> int:
    """The mask of the bins that an item may name. A private category would fit by luck, and give a person away."""
    if not bins.is_category:
        return -1
    private = set(bins.column.private)
    names = [bins.column.categories[code] for code in bins.below]
    return sum(1 << at for at, name in enumerate(names) if name not in private and not (positive and says_no(name)))


def polish_checklist(sample: Sample, found: BinnedChecklist, table: Table, gains: Floats) -> Conjunction:
    """The checklist as conditions, with short thresholds fitted to all rows. ``gains`` is what each earns inside."""
    items = [test for column, mask in sorted(found.items.tolist()) for test in sample.bins[column].conditions(mask)]
    if not items:
        return ()
    needed, table = int(found.packed[N_NEEDED]), table.gather(columns_of(items))
    is_inside = AtLeast(min(needed, len(items)), tuple(items)).holds(table)
    items = polish_parts(items, needed, table, gains, _ROUNDING * standard_error(is_inside, gains))
    complete = [column for column in table.columns if not missing_mask(table[column]).any()]
    return tidy_checklist(needed, items, complete)


def tidy_checklist(needed: int, items: list[Condition], complete: Collection[Column] = ()) -> Conjunction:
    """At least ``needed`` of the items, in the fewest words. If all are needed, it is a plain conjunction.

    Every row keeps its answer, unless it lacks a value in one of the ``complete`` columns.
    """
    if needed == len(items):
        return conjoin(items) or tuple(items)
    for first, second in combinations(items, 2):
        if isinstance(first, AtLeast) or isinstance(second, AtLeast) or first.column != second.column:
            continue
        others = list(items)
        others.remove(first)
        others.remove(second)
        neither = conjoin([first.opposite(), second.opposite()])
        if first.column in complete and neither == (IsMissing(first.column),):
            neither = None
        both = intersect(first, second)
        if neither is None and both and needed > 1:  # Every row meets one of them, as with the two ends of a range.
            return tidy_checklist(needed - 1, [*others, both], complete)
        if both is None and neither and isinstance(neither[0], Membership):  # Categories, of which a row has only one.
            return tidy_checklist(needed, [*others, neither[0].opposite()], complete)
    return (AtLeast(needed, tuple(items)),)

"""The checklist, "at least m of these n", that best sets one class apart from the rest, by F-beta.

A box needs every condition, so it cannot follow a slanted border. A checklist lets one comparison make up for another.
Several short runs start from nothing, the best of them are run on, and the winner's thresholds are polished.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..data.table import Table
from ..models.conditions import AtLeast, Condition, Conjunction, Interval, Membership, columns_of
from ..models.simplify import conjoin, intersect
from ..support.arrays import Floats
from .bins import Bins
from .checklist_kernels import BEST, COLUMN, N_ITEMS, N_NEEDED, Goal, Schedule, Work, anneal_checklist
from .f_beta import f_beta, precision_weight
from .kernels import Words
from .polish import polish_bound
from .sample import Sample

MAX_ITEMS = 32  # More is no longer a list that a person ticks off.

# These were found by trial.
_PRICE, _LUCK = 0.0015, 0.4  # An item must add so much F-beta, and at least this share of one member's worth.
_ROUNDING = 0.2  # Standard errors that a rounder threshold may cost. Less than in a box, which has fewer to pay for.
_ROUNDS = ((6, 0.3, 0.004, 0.0, 96), (2, 1.0, 0.003, 0.0, 192), (1, 1.0, 0.001, 0.0, 512))
_COOLING = 0.1


@dataclass(frozen=True)
class BinnedChecklist:
    """A checklist in bins, packed as the kernel holds it, and its F-beta on the sample."""

    packed: Words
    score: float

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
    extra_prices: Floats | float = 0.0,
    banned: Collection[int] = (),
    effort: int = 300,
) -> BinnedChecklist:
    """The best checklist for class ``code``, in a number of moves that is proportional to ``effort``.

    ``positive`` allows only lower bounds and "is". ``needs_all`` holds m at n, which makes a box. An item on a column
    must add that column's ``extra_prices`` to F-beta, beyond what any item must.
    """
    is_member = sample.word_class == code
    share = float((sample.word_size * sample.word_weight)[is_member].sum())
    price = max(_PRICE, _LUCK / max(sample.word_size[is_member].sum(), 1))
    goal = Goal(
        weight=sample.word_weight,
        member=sample.word_weight * is_member,
        price=np.full(len(sample.bins), price) + extra_prices,
        listable=np.array([_listable(bins) if positive else -1 for bins in sample.bins], np.int64),
        precision_weight=precision_weight(beta),
        recall_term=(1 - precision_weight(beta)) * share,
        positive=int(positive),
        needs_all=int(needs_all),
    )
    columns = np.array([at for at in range(len(sample.bins)) if at not in banned], np.int64)
    work = Work(
        lists=np.zeros((3, COLUMN + 2 * max_comparisons), np.int64),
        levels=np.empty((max_comparisons + 3, len(is_member)), np.int64),
        passing=np.empty(len(is_member), np.int64),
        histogram=np.empty((len(columns), 64)),
        columns=columns,
        random=np.array([rng.integers(2**62) | 1], np.int64),  # Xorshift never leaves 0.
    )
    nothing = BinnedChecklist(work.lists[BEST].copy(), f_beta(share, 1, share, beta))

    def improve(start: BinnedChecklist, plan: Schedule) -> tuple[float, BinnedChecklist]:
        work.lists[BEST] = start.packed
        merit, score = anneal_checklist(sample.rows, work, goal, plan)
        return merit, BinnedChecklist(work.lists[BEST].copy(), score)

    ranked = [(-np.inf, nothing)] * _ROUNDS[0][0]
    for n_runs, length, hot, softness, cap in _ROUNDS:
        plan = Schedule(int(length * effort), hot, _COOLING * hot, 0.0 if needs_all else softness, cap)
        ranked = sorted((improve(start, plan) for _, start in ranked[:n_runs]), key=lambda run: -run[0])
    merit, best = ranked[0]
    return best if merit > nothing.score else nothing


def _listable(bins: Bins) -> int:
    """The mask of the bins that stand for something present, which the "no" of a yes-or-no column does not."""
    if bins.column.kind != "category":
        return -1
    names = [bins.column.categories[code].casefold() for code in bins.below]
    return sum(1 << at for at, name in enumerate(names) if name not in ("false", "no"))


def polish_checklist(sample: Sample, found: BinnedChecklist, table: Table, gains: Floats) -> Conjunction:
    """The checklist as conditions, with short thresholds fitted to all rows. ``gains`` is what each earns inside."""
    items = [test for column, mask in sorted(found.items.tolist()) for test in sample.bins[column].conditions(mask)]
    if not items:
        return ()
    needed, table = int(found.packed[N_NEEDED]), table.gather(columns_of(items))
    passing = [item.holds(table) for item in items]
    counts = np.sum(passing, axis=0, dtype=np.int8)
    slack = _ROUNDING * float(np.sqrt(np.square(gains[(counts >= needed) != (gains > 0)]).sum()))
    for at, item in enumerate(items):
        if isinstance(item, Interval):
            counts -= passing[at]
            deciding = counts == needed - 1
            polished = polish_bound(item, table[item.column][deciding], gains[deciding], slack)
            items[at] = item if polished in items else polished
            counts += items[at].holds(table)
    return tidy_checklist(needed, items)


def tidy_checklist(needed: int, items: list[Condition]) -> Conjunction:
    """At least ``needed`` of the items, in the fewest words. If all are needed, it is a plain conjunction."""
    if needed == len(items):
        return conjoin(items) or tuple(items)
    for first, second in combinations(items, 2):
        if isinstance(first, AtLeast) or isinstance(second, AtLeast) or first.column != second.column:
            continue
        others = list(items)
        others.remove(first)
        others.remove(second)
        neither = conjoin([first.opposite(), second.opposite()])
        both = intersect(first, second)
        if neither is None and both and needed > 1:  # Every row meets one of them, as with the two ends of a range.
            return tidy_checklist(needed - 1, [*others, both])
        if both is None and neither and isinstance(neither[0], Membership):  # Categories, of which a row has only one.
            return tidy_checklist(needed, [*others, neither[0].opposite()])
    return (AtLeast(needed, tuple(items)),)

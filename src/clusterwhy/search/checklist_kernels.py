"""The compiled search for a checklist: simulated annealing of "at least m of these n" over binned rows.

An *item* is one comparison, held as a column and a mask of the bins that pass, as in ``kernels.py``. ``levels[k]`` is
the bitset of the rows that meet at least ``k`` items. One more item changes the answer only for the rows that are one
short, so the best item is read off a histogram of those rows alone::

    at least 2 of    row            a b c d e
    x > 3            meets          1 1 0 0 1
    y <= 5           meets          1 0 1 0 0
    ?                one short        b c   e      a is in and d is out, whatever the third item is

A move drops a few items, may change ``m``, and adds the best items given the rest.

The score is F-beta, less the price of the items. With some ``softness``, a row that is one short counts as that much
inside, and one that only just passes as that much outside. That rewards a margin, and shows the search a slope where
the plain count is flat.
"""

import math
from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats
from ..support.compiled import kernel
from .kernels import MISSING_BIN, OTHER, BinnedRows, Words, count_bits, draw, random_word

N_ITEMS, N_NEEDED, COLUMN, MASK = range(4)  # A checklist's fields. Item i has the last two, 2 * i further on.
ACCEPTED, PROPOSED, BEST = range(3)  # The rows of Work.lists.

# The first ticket of each move. Moving one item's threshold starts at 0. The shares were found by trial.
_SWAP, _SWAP_TWO, _RESIZE, _TICKETS = 25, 60, 72, 100
_FEW_COLUMNS = 8  # A new item is sought among at least so many. Fewer are quicker, and give the second best a turn.
_TIE = 1e-12  # Of two equal gains, the first and plainer item wins.

_step = kernel(_nrt=False, no_cpython_wrapper=True)


class ChecklistGoal(NamedTuple):
    """What a checklist is scored by. Its F-beta is ``both / (precision_weight * inside + recall_term)``."""

    weight: Floats  # (words,): the share of the table that a row stands for.
    member: Floats  # (words,): the same for the members, and zero for the other rows.
    price: float  # What an item costs, in F-beta.
    listable: Words  # (columns,): the mask of the categories that an item may name.
    precision_weight: float
    recall_term: float
    least_gap: float  # The share of a column's bins that must lie between two of its thresholds on one side.
    positive: int  # Whether only lower bounds and "is" may be used.
    needs_all: int  # Whether m is held at n, which makes a box.


class ChecklistSchedule(NamedTuple):
    """One run. The temperature, in F-beta, falls from ``hot`` to ``cold``. A fit reads about ``cap`` rows of a kind."""

    n_moves: int
    hot: float
    cold: float
    softness: float
    cap: int


class ChecklistWork(NamedTuple):
    """Scratch space, allocated outside the kernel."""

    lists: Words  # (3, 2 + 2 * most items)
    levels: Words  # (most items + 3, words)
    passing: Words  # (words,)
    histogram: Floats  # (columns, 64): the gains by bin.
    columns: Words  # The columns that may be used.
    random: Words  # The generator's state.


@_step
def _count_levels(rows: BinnedRows, work: ChecklistWork) -> None:
    """Bring ``levels`` up to date with the proposed checklist."""
    items, levels, passing = work.lists[PROPOSED], work.levels, work.passing
    for word in range(len(passing)):
        levels[0, word] = rows.up_to[0, MISSING_BIN, word]
    for level in range(1, len(levels)):
        for word in range(len(passing)):
            levels[level, word] = 0
    for index in range(items[N_ITEMS]):
        column, mask = items[COLUMN + 2 * index], items[MASK + 2 * index]
        for word in range(len(passing)):
            passing[word] = 0
        borders = mask ^ mask >> 1
        while borders:
            lower = rows.up_to[column, count_bits((borders & -borders) - 1)]
            borders &= borders - 1
            for word in range(len(passing)):
                passing[word] ^= lower[word]
        for step in range(index + 1):
            fewer, more = levels[index - step], levels[index - step + 1]
            for word in range(len(passing)):
                more[word] |= fewer[word] & passing[word]


@_step
def _score(work: ChecklistWork, goal: ChecklistGoal, softness: float) -> float:
    """The F-beta of the proposed checklist, whose levels are counted."""
    needed, both, inside = work.lists[PROPOSED, N_NEEDED], 0.0, 0.0
    near, just, clear = work.levels[needed - 1], work.levels[needed], work.levels[needed + 1]
    for word in range(len(just)):
        count = (1 - 2 * softness) * count_bits(just[word])
        count += softness * (count_bits(near[word]) + count_bits(clear[word]))
        both += count * goal.member[word]
        inside += count * goal.weight[word]
    return both / (goal.precision_weight * inside + goal.recall_term)


@_step
def _histogram_level(
    rows: BinnedRows,
    work: ChecklistWork,
    goal: ChecklistGoal,
    level: int,
    credit: float,
    loss: float,
    cap: int,
    n_columns: int,
) -> None:
    """Add what the rows that meet exactly ``level`` items gain by one more. Members and others are thinned apart."""
    reached, beyond = work.levels[level], work.levels[level + 1]
    n_members = n_others = 0
    for word in range(len(reached)):
        count = count_bits(reached[word] & ~beyond[word])
        n_members += count * (goal.member[word] > 0)
        n_others += count * (goal.member[word] == 0)
    for word in range(len(reached)):
        taken, gain = reached[word] & ~beyond[word], credit * (goal.member[word] - loss * goal.weight[word])
        count = n_members if goal.member[word] > 0 else n_others
        while count > cap and taken:
            taken &= random_word(work.random)
            count >>= 1
            gain *= 2
        while taken:
            codes = rows.codes[64 * word + count_bits((taken & -taken) - 1)]
            taken &= taken - 1
            for index in range(n_columns):  # Unsigned indices spare numba's test for negative ones.
                work.histogram[np.uint64(index), codes[np.uint64(work.columns[index])]] += gain


@_step
def _is_new(items: Words, column: int, mask: int, gap: int) -> bool:
    """Whether no item is this comparison with its threshold up to ``gap`` bins away. Missing values play no part."""
    for index in range(items[N_ITEMS]):
        if items[COLUMN + 2 * index] == column:
            other = items[MASK + 2 * index]
            between = (other ^ mask) & ~(1 << MISSING_BIN)
            if count_bits(between) <= gap and not (between & mask and between & other):
                return False
    return True


@_step
def _best_item(rows: BinnedRows, goal: ChecklistGoal, items: Words, column: int, gains: Floats) -> tuple[float, int]:
    """The new comparison on one column that gains most: that gain, and its mask. Missing values pass if they gain."""
    n_bins, is_category = rows.n_bins[column], rows.is_category[column]
    used = (1 << n_bins) - 1 | is_category << OTHER
    present, gap = gains[OTHER], 0 if is_category else int(goal.least_gap * n_bins)
    for code in range(n_bins):
        present += gains[code]
    best, mask, running = -math.inf, 0, 0.0
    for code in range(n_bins - 1 + is_category):
        running += gains[code]
        if is_category:
            gain, passing = gains[code], 1 << code
        else:
            gain, passing = present - running, used + 1 - (2 << code)
        if not passing & goal.listable[column]:
            continue
        if gain > best + _TIE and _is_new(items, column, passing, gap):
            best, mask = gain, passing
        if present - gain > best + 2 * _TIE and not goal.positive and _is_new(items, column, used ^ passing, gap):
            best, mask = present - gain, used ^ passing
    if rows.has_missing[column] and not goal.positive:
        if gains[MISSING_BIN] > 0:
            if best <= 0 and _is_new(items, column, 0, gap):
                best, mask = 0.0, 0
            best, mask = best + gains[MISSING_BIN], mask | 1 << MISSING_BIN
        elif present >= best and _is_new(items, column, used, gap):
            best, mask = present, used
    return best, mask


@_step
def _add_item(
    rows: BinnedRows,
    work: ChecklistWork,
    goal: ChecklistGoal,
    plan: ChecklistSchedule,
    level: int,
    score: float,
    only: int,
) -> None:
    """Add the item that best lifts the rows at ``level``: on the column ``only``, or if that is -1 on one of a few."""
    items, columns = work.lists[PROPOSED], work.columns
    n_columns = 1 if only >= 0 else _FEW_COLUMNS + draw(work.random, len(columns) // 2)
    n_columns = n_columns if n_columns < len(columns) else len(columns)
    for at in range(n_columns):  # Shuffle that many to the front.
        pick = at + draw(work.random, len(columns) - at)
        while only >= 0 and columns[pick] != only:
            pick = (pick + 1) % len(columns)
        columns[at], columns[pick] = columns[pick], columns[at]
        for code in range(64):
            work.histogram[at, code] = 0.0
    _count_levels(rows, work)
    for step in range(-1, 2):
        credit = plan.softness if step else 1 - 2 * plan.softness
        if credit > 0 and level + step >= 0:
            cap = plan.cap // 2 if step else plan.cap
            _histogram_level(rows, work, goal, level + step, credit, score * goal.precision_weight, cap, n_columns)
    best, place = -math.inf, 2 * items[N_ITEMS]
    for at in range(n_columns):
        gain, mask = _best_item(rows, goal, items, columns[at], work.histogram[at])
        if gain > best:
            best, items[COLUMN + place], items[MASK + place] = gain, columns[at], mask
    items[N_ITEMS] += best > -math.inf


@_step
def _move(rows: BinnedRows, work: ChecklistWork, goal: ChecklistGoal, plan: ChecklistSchedule, score: float) -> None:
    """Change the proposed checklist at random, and fit the items that the change calls for."""
    items, random = work.lists[PROPOSED], work.random
    ticket, most = draw(random, _TICKETS), len(items) // 2 - 1
    n_dropped = n_added = 2 if _SWAP_TWO <= ticket < _RESIZE else 1
    n_refits = 0
    if ticket >= _RESIZE:  # One item more, one fewer or as many, and maybe another m. The rest must then adapt.
        growth = draw(random, 3) - 1
        growth = 0 if items[N_ITEMS] + growth > most else growth
        items[N_NEEDED] += growth * draw(random, 2) if growth else 2 * draw(random, 2) - 1
        n_dropped, n_added, n_refits = int(growth <= 0), int(growth >= 0), draw(random, 4)
    if items[N_ITEMS] == 0:
        n_added = 1 + draw(random, most)
        items[N_NEEDED] = 1 + draw(random, n_added)
    for turn in range(1 + n_refits):
        only = -1
        for _ in range(1 if turn else n_dropped):
            if items[N_ITEMS]:
                place = 2 * draw(random, items[N_ITEMS])
                only = items[COLUMN + place] if ticket < _SWAP or (turn and draw(random, 2)) else -1
                items[N_ITEMS] -= 1
                items[COLUMN + place] = items[COLUMN + 2 * items[N_ITEMS]]
                items[MASK + place] = items[MASK + 2 * items[N_ITEMS]]
        size = items[N_ITEMS] + (1 if turn else n_added)
        size = size if size < most else most
        needed = size if goal.needs_all or items[N_NEEDED] > size else items[N_NEEDED]
        items[N_NEEDED] = needed = needed if needed > 1 else 1
        for n_items in range(items[N_ITEMS], size):  # Items still to come are expected to pass in proportion.
            _add_item(rows, work, goal, plan, (needed * (n_items + 1) - 1) // size, score, only)
    if items[N_NEEDED] > items[N_ITEMS] > 0:  # The columns had no more items to give.
        items[N_NEEDED] = items[N_ITEMS]


@_step
def _copy(work: ChecklistWork, source: int, target: int) -> None:
    for at in range(work.lists.shape[1]):
        work.lists[target, at] = work.lists[source, at]


@kernel(_nrt=False)
def anneal_checklist(
    rows: BinnedRows, work: ChecklistWork, goal: ChecklistGoal, plan: ChecklistSchedule
) -> tuple[float, float]:
    """Anneal from ``lists[BEST]``, and leave there the best checklist seen. Returns its merit and its F-beta."""
    items = work.lists[PROPOSED]
    for at in range(len(items)):
        work.lists[ACCEPTED, at] = work.lists[BEST, at]
    merit, score, best_merit, best_score = -math.inf, 0.5, -math.inf, 0.0
    for move in range(plan.n_moves + 1):
        _copy(work, np.int64(ACCEPTED), np.int64(PROPOSED))
        if move:  # The first only scores the checklist as it came.
            _move(rows, work, goal, plan, score)
        if items[N_ITEMS] == 0:
            continue
        _count_levels(rows, work)
        new_score = _score(work, goal, plan.softness)
        new_merit = new_score - goal.price * items[N_ITEMS]
        if new_merit > best_merit:
            best_merit, best_score = new_merit, new_score
            _copy(work, np.int64(PROPOSED), np.int64(BEST))
        temperature = plan.hot * math.exp(move / (plan.n_moves + 1) * math.log(plan.cold / plan.hot))
        luck = -math.log((1 + draw(work.random, 1 << 30)) / (1 << 30))  # Exponentially distributed.
        if new_merit + temperature * luck > merit:
            merit, score = new_merit, new_score
            _copy(work, np.int64(PROPOSED), np.int64(ACCEPTED))
    return best_merit, best_score

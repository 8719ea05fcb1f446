"""The compiled search: simulated annealing of an ordered rule list over binned rows.

Sets of rows are bitsets, 64 rows to a word. All rows of a word have one class and one weight, so
``reward[outcome, word]`` says what each of them earns for an outcome, and a list is scored by counting bits.

A condition is a column and a mask of the bins that pass. A rule is a row of integers::

    outcome, number of conditions, column, mask, column, mask, ...

The list being annealed is an ``order`` of slots in a pool of rules. A move copies each rule that it edits to a free
slot, so rejecting the move costs nothing.

Loops are written out, because array expressions and slice assignments multiply the compile time.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from ..support.compiled import kernel

Words = NDArray[np.int64]

OTHER = 61  # The bin of the categories that cannot be listed.
MISSING_BIN = 62  # The bin of missing values. Masks stay clear of the sign bit.
N_BINS = 63
MAX_CONDITIONS = 8
RULE_WIDTH = 2 + 2 * MAX_CONDITIONS

# Nothing here allocates, so reference counting is off: it would take a third of the run and of the compile time.
_step = kernel(_nrt=False, no_cpython_wrapper=True)


class BinnedRows(NamedTuple):
    """Binned rows, and what they earn."""

    codes: NDArray[np.uint8]  # (rows, columns): each row's bin.
    up_to: Words  # (columns, N_BINS, words): the rows in this bin or a lower one.
    n_bins: Words  # (columns,): the bins in use, not counting OTHER and GAP.
    is_category: Words
    has_missing: Words
    reward: NDArray[np.float64]  # (outcomes, words)
    favourite: Words  # (words,): the outcome that earns most.


class Schedule(NamedTuple):
    """One run of the annealer.

    Each comparison costs a price, which never falls below ``least_price``. It rises while the list is over its budget
    and falls while it is not, so the size hovers at the budget. Temperatures are multiples of the price.
    Outcomes are ``ordered`` if they are levels of a number. With ``max_rules=1`` the outcomes are 0, then 1.
    """

    n_moves: int
    budget: int
    max_rules: int
    max_conditions: int
    price: float
    least_price: float
    hot: float
    cold: float
    seed: int
    ordered: int = 0


class Work(NamedTuple):
    """Scratch space, allocated outside the kernel."""

    pool: Words  # (slots, RULE_WIDTH)
    covers: Words  # (slots, words)
    orders: Words  # (3, slots): the accepted order, the proposed one, and the move that last used each slot.
    bits: Words  # (2, words)
    stakes: Words  # (64 * words, 2): a word's index, and its rows that stand to gain or lose alike.
    gains: NDArray[np.float64]
    histogram: NDArray[np.float64]  # (columns, 64)
    columns: Words  # The columns that may be used.
    random: Words  # The generator's state.


def _population(_context: Any, _word: Any) -> Any:
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.ctpop(args[0])


_count_bits: Any = intrinsic(_population)


@_step
def _random_word(state: Words) -> int:
    """Marsaglia's xorshift."""
    word = state[0]
    word ^= word << 13
    word ^= (word >> 7) & 0x1FFFFFFFFFFFFFF
    word ^= word << 17
    state[0] = word
    return word


@_step
def _draw(state: Words, below: int) -> int:
    return ((_random_word(state) >> 20) & 0x7FFFFFFF) * below >> 31


@_step
def _comparisons(rows: BinnedRows, column: int, mask: int) -> int:
    used = (1 << rows.n_bins[column]) - 1
    if rows.is_category[column]:
        count = _count_bits(used & (~mask if mask >> OTHER & 1 else mask))
    else:
        count = _count_bits((mask ^ mask >> 1) & used >> 1)
    return count if count else 1


@_step
def _narrow(rows: BinnedRows, rule: Words, skipped: int, passing: Words, scratch: Words) -> None:
    """Set ``passing`` to the rows that meet all of a rule's conditions but one."""
    for word in range(len(passing)):
        passing[word] = rows.up_to[0, MISSING_BIN, word]
    for index in range(rule[1]):
        if index == skipped:
            continue
        column, mask = rule[2 + 2 * index], rule[3 + 2 * index]
        for word in range(len(passing)):
            scratch[word] = 0
        borders = mask ^ mask >> 1
        while borders:
            lower = rows.up_to[column, _count_bits((borders & -borders) - 1)]
            borders &= borders - 1
            for word in range(len(passing)):
                scratch[word] ^= lower[word]
        for word in range(len(passing)):
            passing[word] &= scratch[word]


@_step
def _tally(rows: BinnedRows, work: Work, length: int, place: int, leniency: float, cap: int, n_columns: int) -> float:
    """Histogram what the rows in ``work.bits[0]`` gain if the rule at ``place`` takes them from the later rules.

    Losses count ``leniency`` times. Winners and losers are each thinned to about ``cap`` rows. Returns the total.
    """
    order, reaching = work.orders[1], work.bits[0]
    earned = rows.reward[work.pool[order[place], 0]]
    n_stakes = winners = losers = 0
    for other in range(length):
        covered, instead = work.covers[order[other]], rows.reward[work.pool[order[other], 0]]
        if other > place:
            for word in range(len(reaching)):
                taken, gain = reaching[word] & covered[word], earned[word] - instead[word]
                work.stakes[n_stakes, 0], work.stakes[n_stakes, 1], work.gains[n_stakes] = word, taken, gain
                n_stakes += (taken != 0) & (gain != 0)
                winners += _count_bits(taken) * (gain > 0)
                losers += _count_bits(taken) * (gain < 0)
        if other != place:
            for word in range(len(reaching)):
                reaching[word] &= ~covered[word]
    for index in range(n_columns):
        for code in range(64):
            work.histogram[index, code] = 0.0
    total = 0.0
    for stake in range(n_stakes):
        taken, gain = work.stakes[stake, 1], work.gains[stake]
        count = winners if gain > 0 else losers
        if gain < 0:
            gain *= leniency
        while count > cap:
            taken &= _random_word(work.random)
            count >>= 1
            gain *= 2
        while taken:
            codes = rows.codes[64 * work.stakes[stake, 0] + _count_bits((taken & -taken) - 1)]
            taken &= taken - 1
            total += gain
            for index in range(n_columns):
                work.histogram[np.uint64(index), codes[np.uint64(work.columns[index])]] += gain
    return total


@_step
def _best_mask(
    rows: BinnedRows, column: int, gains: NDArray[np.float64], total: float, price: float
) -> tuple[float, int]:
    """The condition on one column that gains most, less the price of its comparisons."""
    n_bins = rows.n_bins[column]
    used, present = (1 << n_bins) - 1, total - gains[MISSING_BIN]
    best, mask = -math.inf, 0
    if rows.is_category[column]:
        listed, unlisted, listing, unlisting = 0, 0, 0.0, present
        for code in range(n_bins):
            if gains[code] > price:
                listed, listing = listed | 1 << code, listing + gains[code] - price
            elif gains[code] < -price:
                unlisted, unlisting = unlisted | 1 << code, unlisting - gains[code] - price
        used |= 1 << OTHER
        if listed:
            best, mask = listing, listed
        if unlisted and unlisting > best + 1e-12:
            best, mask = unlisting, used ^ unlisted
    else:
        # The best run of bins, where starting after the first bin costs a comparison, as does ending before the last.
        running, lowest, start = 0.0, 0.0, 0
        for code in range(n_bins - 1):
            running += gains[code]
            if running - lowest - price > best:
                best, mask = running - lowest - price, (2 << code) - (1 << start)
            if present - running - price > best:
                best, mask = present - running - price, used + 1 - (2 << code)
            if running + price < lowest:
                lowest, start = running + price, code + 1
    if rows.has_missing[column]:
        if gains[MISSING_BIN] > 0:
            if best < -price:
                best, mask = -price, 0
            best, mask = best + gains[MISSING_BIN], mask | 1 << MISSING_BIN
        elif present - price >= best:
            best, mask = present - price, used
    return best, mask


@_step
def _drop(rule: Words, index: int) -> None:
    rule[1] -= 1
    rule[2 + 2 * index], rule[3 + 2 * index] = rule[2 + 2 * rule[1]], rule[3 + 2 * rule[1]]


@_step
def _refit(
    rows: BinnedRows, work: Work, length: int, place: int, index: int, leniency: float, price: float, cap: int
) -> None:
    """Replace one condition, or add one after the last, by the best given all else, which may be none."""
    slot = work.orders[1, place]
    rule, columns = work.pool[slot], work.columns
    # Some columns at random: that is quicker, and lets the second best have its turn.
    n_columns = len(columns) if len(columns) < 8 else 8 + _draw(work.random, len(columns) // 2)
    n_columns = n_columns if n_columns < len(columns) else len(columns)
    for at in range(n_columns):
        pick = at + _draw(work.random, len(columns) - at)
        columns[at], columns[pick] = columns[pick], columns[at]
    for at in range(n_columns, len(columns)):
        if index < rule[1] and columns[at] == rule[2 + 2 * index]:
            columns[0], columns[at] = columns[at], columns[0]
    _narrow(rows, rule, index, work.bits[0], work.bits[1])
    total = _tally(rows, work, length, place, leniency, cap, n_columns)
    best, column, mask = total if rule[1] > (index < rule[1]) else -math.inf, -1, 0
    for at in range(n_columns):
        gain, passing = _best_mask(rows, columns[at], work.histogram[at], total, price)
        if gain > best:
            best, column, mask = gain, columns[at], passing
    if column >= 0:
        rule[2 + 2 * index], rule[3 + 2 * index] = column, mask
        rule[1] += index == rule[1]
    elif index < rule[1]:
        _drop(rule, index)


@_step
def _nudge(rows: BinnedRows, rule: Words, index: int, random: Words) -> None:
    """Move one bound by a few bins, or let one category, or the gaps, change sides."""
    column, mask = rule[2 + 2 * index], rule[3 + 2 * index]
    n_bins = rows.n_bins[column]
    used = (1 << n_bins) - 1
    if rows.has_missing[column] and _draw(random, 8) == 0:
        mask ^= 1 << MISSING_BIN
    elif rows.is_category[column]:
        mask ^= 1 << _draw(random, n_bins)
    else:
        upper, grow = _draw(random, 2), _draw(random, 2)
        upper = 1 if mask & 1 else 0 if mask >> (n_bins - 1) & 1 else upper
        for _ in range(1 + _draw(random, 1 + _draw(random, 4))):
            run = mask & used
            shifted = run << 1 if upper == grow else run >> 1
            mask = mask & ~used | used & (run | shifted if grow else run & shifted)
    rule[3 + 2 * index] = mask


@_step
def _editable(work: Work, place: int, move: int) -> int:
    """Copy the rule at ``place`` of the proposed order to a slot that the accepted order does not use."""
    old, slot = work.orders[1, place], 0
    while work.orders[2, slot] == move:
        slot += 1
    work.orders[2, slot], work.orders[1, place] = move, slot
    for at in range(RULE_WIDTH):
        work.pool[slot, at] = work.pool[old, at]
    return slot


@_step
def _shift(order: Words, source: int, target: int) -> None:
    """Move one entry, closing the hole that it leaves."""
    moved, step = order[source], 1 if target > source else -1
    while source != target:
        order[source] = order[source + step]
        source += step
    order[target] = moved


@_step
def _score(rows: BinnedRows, work: Work, length: int) -> tuple[float, int]:
    """What the proposed list earns, and its comparisons."""
    unanswered, earned, total, size = work.bits[0], work.gains, 0.0, 0
    for word in range(len(unanswered)):
        unanswered[word], earned[word] = -1, 0.0
    for place in range(length):
        rule, covered = work.pool[work.orders[1, place]], work.covers[work.orders[1, place]]
        reward = rows.reward[rule[0]]
        for word in range(len(unanswered)):  # A sum for each word vectorises, where one running sum would not.
            earned[word] += _count_bits(unanswered[word] & covered[word]) * reward[word]
            unanswered[word] &= ~covered[word]
        for index in range(rule[1]):
            size += _comparisons(rows, rule[2 + 2 * index], rule[3 + 2 * index])
    for word in range(len(unanswered)):
        total += earned[word]
    return total, size


@_step
def _propose(rows: BinnedRows, work: Work, plan: Schedule, length: int, move: int, price: float, cap: int) -> int:
    """Make one random move on the proposed order, and return its new length."""
    order, random = work.orders[1], work.random
    kind = _draw(random, 100) if length > 1 else 99
    if plan.max_rules == 1 and kind >= 72:
        kind = 99 if kind >= 90 or length == 1 else 60
    place = _draw(random, length - 1)
    n_new = n_refits = n_others = 0
    if kind >= 86:  # A new rule: for some row's class, or for the last outcome, which then gives way.
        outcome = rows.favourite[_draw(random, len(rows.favourite))] if plan.max_rules > 1 else 0
        if length > 1 and (kind < 92 or length > plan.max_rules):
            replaced = work.pool[order[place], 0]
            _shift(order, place, length - 1)
            length -= 1
            outcome = replaced
            if kind < 89:
                outcome = work.pool[order[length - 1], 0]
                work.pool[_editable(work, length - 1, move), 0] = replaced
                _narrow(
                    rows, work.pool[order[length - 1]], place - length, work.covers[order[length - 1]], work.bits[1]
                )
        place = _draw(random, length)
        order[length] = order[length - 1]
        _shift(order, length, place)
        length += 1
        work.pool[_editable(work, place, move), 0] = outcome
        n_new = n_refits = 1 + _draw(random, 3 if plan.max_conditions > 3 else plan.max_conditions)
    elif kind >= 83:  # Delete a rule.
        _shift(order, place, length - 1)
        length -= 1
        place, n_others = -1, 1
    elif kind >= 74:  # Reorder.
        source, place = place, _draw(random, length - 1)
        _shift(order, source, place)
        n_refits = n_others = _draw(random, 3)
        _editable(work, place, move)
    elif kind >= 74 - (12 if plan.ordered else 2):  # Another outcome: a neighbouring one, if they have an order.
        place = _draw(random, length)
        rule, n_outcomes = work.pool[_editable(work, place, move)], len(rows.reward)
        step = 2 * _draw(random, 2) - 1 if plan.ordered else _draw(random, n_outcomes)
        rule[0] = (rule[0] + step) % n_outcomes
        if place == length - 1:
            _narrow(rows, rule, rule[1], work.covers[order[place]], work.bits[1])
            place = -1
    else:
        rule = work.pool[_editable(work, place, move)]
        kind = _draw(random, 74)
        if kind < 40:
            _nudge(rows, rule, _draw(random, rule[1]), random)
        elif kind < 56:
            n_refits = 1
        elif kind < 66:
            n_new, n_refits = 1, _draw(random, 2)
            if rule[1] == plan.max_conditions or _draw(random, 4) == 0:
                _drop(rule, _draw(random, rule[1]))
        else:
            _drop(rule, _draw(random, rule[1]))
            n_refits = _draw(random, 2)
    for turn in range(1 + n_others):
        if turn and length > 1:
            place, n_new, n_refits = _draw(random, length - 1), 0, 1
            _editable(work, place, move)
        if place < 0:
            continue
        rule = work.pool[order[place]]
        first = 0 if n_new else _draw(random, rule[1])
        for step in range(n_new + n_refits - (n_new == n_refits == 1 and rule[1] == 0)):
            # A rule's first conditions are chosen leniently, as later ones will shut out what they let in.
            leniency = 1.0 if step >= n_new - 1 else 0.35 if step == n_new - 2 else 0.12
            index = rule[1] if step < n_new or rule[1] == 0 else (first + step - n_new) % rule[1]
            _refit(rows, work, length, place, index, leniency, price, cap)
        _narrow(rows, rule, rule[1], work.covers[order[place]], work.bits[1])
        if rule[1] == 0:
            _shift(order, place, length - 1)
            length -= 1
        place = -1
    return length


@kernel(_nrt=False)
def anneal(rows: BinnedRows, work: Work, plan: Schedule, length: int, best: NDArray[np.float64], lists: Words) -> float:
    """Anneal the list in the first ``length`` slots of the pool, and return the final price.

    ``best[size]`` and ``lists[size]`` keep the highest reward seen with that many comparisons, and its list.
    """
    accepted, proposed, marks = work.orders[0], work.orders[1], work.orders[2]
    for slot in range(length):
        accepted[slot] = slot
        _narrow(rows, work.pool[slot], work.pool[slot, 1], work.covers[slot], work.bits[1])
    price, reward, size = plan.price, -math.inf, 0
    for move in range(1, plan.n_moves + 2):
        for place in range(length):
            proposed[place] = accepted[place]
            marks[accepted[place]] = move
        progress = move / (plan.n_moves + 1)
        new_length = length
        if move > 1:
            new_length = _propose(rows, work, plan, length, move, price, int(96 * math.exp(2 * progress)))
        new_reward, new_size = _score(rows, work, new_length)
        if new_size < len(best) and new_reward > best[new_size]:
            best[new_size] = new_reward
            for place in range(new_length):
                for at in range(RULE_WIDTH):
                    lists[new_size, place, at] = work.pool[proposed[place], at]
        temperature = price * plan.hot * math.exp(progress * math.log(plan.cold / plan.hot))
        luck = -math.log((1 + _draw(work.random, 1 << 30)) / (1 << 30))
        if new_reward - reward - price * (new_size - size) + temperature * luck > 0:
            reward, size, length = new_reward, new_size, new_length
            for place in range(length):
                accepted[place] = proposed[place]
        price *= 1.002 if size > plan.budget else 0.998
        price = price if price > plan.least_price else plan.least_price
    return price

"""The compiled search: simulated annealing of an ordered list of rules over binned rows.

Rows
----
A set of rows is a bitset, 64 rows to a word. All rows of a word have one class and one weight, so
``reward[outcome, word]`` says what each of them earns for an outcome, and a list is scored by counting bits.

Conditions
----------
A condition is a column and a mask of the bins that pass. ``up_to[column, bin]`` holds the rows in that bin or a lower
one, so the rows that pass are the XOR of ``up_to`` at each bin after which the mask changes. With six rows, and the
lowest bit on the left::

    bin         0 1 2 3      row             a b c d e f
    mask        0 1 1 0      its bin         2 0 1 3 1 0
    changes     ^   ^        up_to[0]        0 1 0 0 0 1
                             up_to[2]        1 1 1 0 1 1
                             XOR: passing    1 0 1 0 1 0

The last bin is that of missing values, so ``up_to[0, MISSING_BIN]`` holds all rows. The *size* of a list is its number
of comparisons: one for each bound, and for each category listed.

Lists
-----
A rule is a row of ``pool``, called its *slot*, and ``covers[slot]`` holds the rows that meet it. A list is an *order*
of slots. A row gets the outcome of the first rule that it meets, and the last rule, the default, has no conditions.
A move copies each rule that it edits to a free slot, so rejecting the move costs nothing::

    slot   OUTCOME  N_CONDITIONS  COLUMN  MASK  COLUMN  MASK
    0      2        2             4       0110  1       1100      accepted order: 0 2 1
    1      0        0                                             proposed order: 0 3 1
    2      1        1             3       0011
    3      1        1             3       0111                    slot 2, with its bound moved

Moves
-----
Each step of :func:`anneal` copies the accepted order, changes the copy (:func:`_propose`), fits conditions to the
change (:func:`_repair`), scores the result, and accepts it by the Metropolis rule. Only the first part is blind: to
*refit* a condition is to replace it by the best one given the rest of the list. A ticket from 0 to 99 picks the move.
The shares were found by trial, and trade quick small steps against slow jumps out of a local optimum.

=======  ============  ==============================================================================
Tickets  Move          Does
=======  ============  ==============================================================================
0-71     edit          Nudges, refits, adds or drops a condition of one rule.
72-73    relabel       Gives a rule another outcome. From 62 if outcomes are levels of a number.
74-82    reorder       Moves a rule, then refits up to two of its conditions, and as many at random.
83-85    delete        Removes a rule, then refits a condition of another.
86-88    swap default  Makes a rule's outcome the default, and grows a rule for the old default.
89-91    replace       Removes a rule, and grows another for the same outcome.
92-99    insert        Grows a rule for a random row's best outcome. If the list is full, replaces.
=======  ============  ==============================================================================

To add a move, give it a first ticket below, a row above and a branch in :func:`_propose`. It may change only the
proposed order, and slots that it got from :func:`_copy_rule`. It must leave the default last, and at most
``max_rules`` before it. It must either return the edited rule's place, for ``_repair``, or call :func:`_cover` on it.
tests/search checks what it records against a plain count. Kernels check no bounds, so run those tests once with
``NUMBA_BOUNDSCHECK=1`` and an empty ``NUMBA_CACHE_DIR``.

Loops are written out, because array expressions and slice assignments multiply the compile time.
"""

import math
from typing import Any, NamedTuple, cast

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from ..support.arrays import Floats
from ..support.compiled import kernel

Words = NDArray[np.int64]
Repairs = tuple[int, int, int, int, int]  # See _repair.

OTHER = 61  # The bin of the categories that cannot be listed.
MISSING_BIN = 62  # The bin of missing values. Masks stay clear of the sign bit.
N_BINS = 63
MAX_CONDITIONS = 8
OUTCOME, N_CONDITIONS, COLUMN, MASK = range(4)  # A rule's fields. Condition i has the last two, 2 * i further on.
RULE_WIDTH = COLUMN + 2 * MAX_CONDITIONS
_ACCEPTED, _PROPOSED, _LAST_USED = range(3)  # The rows of Work.orders.

# The first ticket of each move, and of each kind of edit. Editing and nudging start at 0.
_RELABEL_LEVEL, _RELABEL, _REORDER, _DELETE = 62, 72, 74, 83
_SWAP_DEFAULT, _REPLACE, _INSERT, _TICKETS = 86, 89, 92, 100
_REFIT, _ADD, _DROP, _EDIT_TICKETS = 40, 56, 66, 74
_RESTART = 90  # A lone rule is grown anew from this ticket on, and otherwise edited.

# These were found by trial, as were the odds within each move.
_LENIENT, _MORE_LENIENT = 0.35, 0.12  # What a loss counts for if one more condition, or several, may yet shut it out.
_FEW_COLUMNS = 8  # A refit tries at least so many. Fewer are quicker, and let the second best have its turn.
_FIRST_CAP, _CAP_GROWTH = 96, 2  # A refit reads about 96 winners at first, for speed, and e ** 2 times more at last.
_PRICE_UP, _PRICE_DOWN = 1.002, 0.998  # For each move: slow enough for the list to keep up.

# Nothing here allocates, so reference counting is off: it would take a third of the run and of the compile time.
_step = kernel(_nrt=False, no_cpython_wrapper=True)


class BinnedRows(NamedTuple):
    """Binned rows, and what they earn."""

    codes: NDArray[np.uint8]  # (rows, columns): each row's bin.
    up_to: Words  # (columns, N_BINS, words): the rows in this bin or a lower one.
    n_bins: Words  # (columns,): the bins in use, not counting OTHER and MISSING_BIN.
    is_category: Words
    has_missing: Words
    reward: Floats  # (outcomes, words)
    favourite: Words  # (words,): the outcome that earns most.


class Schedule(NamedTuple):
    """One run of the annealer.

    Each comparison costs a price, which never falls below ``least_price``. It rises while the list is over its budget
    and falls while it is not, so the size hovers at the budget. Temperatures are multiples of the price.
    The temperature falls from ``hot`` to ``cold``. Outcomes are ``ordered`` if they are levels of a number.
    With ``max_rules=1`` the list is a box: the rule's outcome is 0, and the default is 1.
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
    covers: Words  # (slots, words): the rows that meet each rule.
    orders: Words  # (3, slots): the accepted order, the proposed one, and the move that last used each slot.
    bits: Words  # (2, words): a set of rows, and room to compute one.
    stakes: Words  # (stakes, 2): a word's index, and its rows that stand to gain or lose alike.
    gains: Floats  # What each row of a stake gains.
    histogram: Floats  # (columns, 64): the gains by bin.
    columns: Words  # The columns that may be used.
    random: Words  # The generator's state.


@cast(Any, intrinsic)
def count_bits(_context: Any, _word: Any) -> Any:
    """The processor's population count, which numba does not offer."""
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@_step
def random_word(state: Words) -> int:
    """Marsaglia's xorshift."""
    word = state[0]
    word ^= word << 13
    word ^= (word >> 7) & 0x1FFFFFFFFFFFFFF  # Without the copies of the sign bit.
    word ^= word << 17
    state[0] = word
    return word


@_step
def draw(state: Words, below: int) -> int:
    """A random integer from 0 to ``below - 1``, or 0 if there is none."""
    return ((random_word(state) >> 20) & 0x7FFFFFFF) * below >> 31


@_step
def _count_comparisons(rows: BinnedRows, column: int, mask: int) -> int:
    """A condition's size: the categories that it lists, or its bounds. A test for missing values alone is 1."""
    used = (1 << rows.n_bins[column]) - 1
    if rows.is_category[column]:
        count = count_bits(used & (~mask if mask >> OTHER & 1 else mask))
    else:
        count = count_bits((mask ^ mask >> 1) & used >> 1)
    return count if count else 1


@_step
def _narrow(up_to: Words, rule: Words, skipped: int, passing: Words, scratch: Words) -> None:
    """Set ``passing`` to the rows that meet all of a rule's conditions but the one at ``skipped``."""
    for word in range(len(passing)):
        passing[word] = up_to[0, MISSING_BIN, word]
    for index in range(rule[N_CONDITIONS]):
        if index == skipped:
            continue
        column, mask = rule[COLUMN + 2 * index], rule[MASK + 2 * index]
        for word in range(len(passing)):
            scratch[word] = 0
        borders = mask ^ mask >> 1
        while borders:
            lower = up_to[column, count_bits((borders & -borders) - 1)]  # At the lowest set bit.
            borders &= borders - 1
            for word in range(len(passing)):
                scratch[word] ^= lower[word]
        for word in range(len(passing)):
            passing[word] &= scratch[word]


@kernel(_nrt=False)
def cover_all(up_to: Words, rules: Words, passing: Words) -> None:
    """Set each row of ``passing`` to the rows that meet a rule. One more row of it is scratch space."""
    for at in range(len(rules)):
        _narrow(up_to, rules[at], rules[at, N_CONDITIONS], passing[at], passing[-1])


@kernel(_nrt=False)
def fill_bitsets(codes: NDArray[np.uint8], places: Words, up_to: Words) -> None:
    """Set the bits of the rows at ``places`` in an empty ``up_to``."""
    for column in range(len(up_to)):
        for row in places:
            up_to[column, codes[row, column], row >> 6] |= 1 << (row & 63)
        for code in range(1, N_BINS):
            lower, upper = up_to[column, code - 1], up_to[column, code]
            for word in range(len(upper)):
                upper[word] |= lower[word]


@_step
def _histogram_gains(
    rows: BinnedRows, work: Work, length: int, place: int, leniency: float, cap: int, n_columns: int
) -> float:
    """Histogram what the rows in ``work.bits[0]`` gain if the rule at ``place`` takes them from the later rules.

    Losses count ``leniency`` times. Winners and losers are each thinned to about ``cap`` rows. Returns the total.
    """
    order, reaching = work.orders[_PROPOSED], work.bits[0]
    earned = rows.reward[work.pool[order[place], OUTCOME]]
    n_stakes = winners = losers = 0
    for other in range(length):
        covered, instead = work.covers[order[other]], rows.reward[work.pool[order[other], OUTCOME]]
        if other > place:
            n_found = n_stakes
            for word in range(len(reaching)):  # No branches here: they would be mispredicted.
                work.stakes[np.uint64(n_found), 0] = word
                n_found += reaching[word] & covered[word] != 0
            for found in range(n_stakes, n_found):
                word = work.stakes[found, 0]
                taken, gain = reaching[word] & covered[word], earned[word] - instead[word]
                work.stakes[n_stakes, 0], work.stakes[n_stakes, 1], work.gains[n_stakes] = word, taken, gain
                n_stakes += gain != 0
                winners += count_bits(taken) * (gain > 0)
                losers += count_bits(taken) * (gain < 0)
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
            taken &= random_word(work.random)
            count >>= 1
            gain *= 2
        while taken:
            codes = rows.codes[64 * work.stakes[stake, 0] + count_bits((taken & -taken) - 1)]
            taken &= taken - 1
            total += gain
            for index in range(n_columns):  # Unsigned indices spare numba's test for negative ones.
                work.histogram[np.uint64(index), codes[np.uint64(work.columns[index])]] += gain
    return total


@_step
def _best_mask(rows: BinnedRows, column: int, gains: Floats, total: float, price: float) -> tuple[float, int]:
    """The condition on one column that gains most, less the price of its comparisons: that gain, and its mask.

    For categories it is the better of "in" those that gain more than the price, and "not in" those that lose more.
    For numbers it is the best run of bins, where starting after the first bin costs a comparison, as does ending
    before the last. Missing values pass if they gain.
    """
    n_bins = rows.n_bins[column]
    used, present = (1 << n_bins) - 1, total - gains[MISSING_BIN]
    best, mask = -math.inf, 0
    if rows.is_category[column]:
        listed, excluded, listed_gain, excluded_gain = 0, 0, 0.0, present
        for code in range(n_bins):
            if gains[code] > price:
                listed, listed_gain = listed | 1 << code, listed_gain + gains[code] - price
            elif gains[code] < -price:
                excluded, excluded_gain = excluded | 1 << code, excluded_gain - gains[code] - price
        used |= 1 << OTHER
        if listed:
            best, mask = listed_gain, listed
        if excluded and excluded_gain > best + 1e-12:
            best, mask = excluded_gain, used ^ excluded
    else:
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
    """Remove a condition, by putting the last one in its place."""
    rule[N_CONDITIONS] -= 1
    rule[COLUMN + 2 * index] = rule[COLUMN + 2 * rule[N_CONDITIONS]]
    rule[MASK + 2 * index] = rule[MASK + 2 * rule[N_CONDITIONS]]


@_step
def _refit(
    rows: BinnedRows, work: Work, length: int, place: int, index: int, leniency: float, price: float, cap: int
) -> None:
    """Replace one condition, or add one after the last, by the best given all else, which may be none."""
    rule, columns = work.pool[work.orders[_PROPOSED, place]], work.columns
    n_columns = len(columns)
    if n_columns >= _FEW_COLUMNS:
        n_columns = _FEW_COLUMNS + draw(work.random, len(columns) // 2)
        n_columns = n_columns if n_columns < len(columns) else len(columns)
    for at in range(n_columns):  # Shuffle that many to the front.
        pick = at + draw(work.random, len(columns) - at)
        columns[at], columns[pick] = columns[pick], columns[at]
    for at in range(n_columns, len(columns)):  # The condition's own column is always among them.
        if index < rule[N_CONDITIONS] and columns[at] == rule[COLUMN + 2 * index]:
            columns[0], columns[at] = columns[at], columns[0]
    _narrow(rows.up_to, rule, index, work.bits[0], work.bits[1])
    total = _histogram_gains(rows, work, length, place, leniency, cap, n_columns)
    has_others = rule[N_CONDITIONS] > (index < rule[N_CONDITIONS])  # Only then can the rule do without this condition.
    best, column, mask = total if has_others else -math.inf, -1, 0
    for at in range(n_columns):
        gain, passing = _best_mask(rows, columns[at], work.histogram[at], total, price)
        if gain > best:
            best, column, mask = gain, columns[at], passing
    if column >= 0:
        rule[COLUMN + 2 * index], rule[MASK + 2 * index] = column, mask
        rule[N_CONDITIONS] += index == rule[N_CONDITIONS]
    elif index < rule[N_CONDITIONS]:
        _drop(rule, index)


@_step
def _nudge(rows: BinnedRows, rule: Words, index: int, random: Words) -> None:
    """Move one bound by a few bins, or let one category, or the missing values, change sides.

    Missing values have one turn in eight. A bound moves by one to four bins, and mostly by one.
    """
    column, mask = rule[COLUMN + 2 * index], rule[MASK + 2 * index]
    n_bins = rows.n_bins[column]
    used = (1 << n_bins) - 1
    if rows.has_missing[column] and draw(random, 8) == 0:
        mask ^= 1 << MISSING_BIN
    elif rows.is_category[column]:
        mask ^= 1 << draw(random, n_bins)
    else:
        upper, grow = draw(random, 2), draw(random, 2)
        upper = 1 if mask & 1 else 0 if mask >> (n_bins - 1) & 1 else upper  # A one-sided run has no choice.
        for _ in range(1 + draw(random, 1 + draw(random, 4))):
            run = mask & used
            shifted = run << 1 if upper == grow else run >> 1
            mask = mask & ~used | used & (run | shifted if grow else run & shifted)
    rule[MASK + 2 * index] = mask


@_step
def _copy_rule(work: Work, place: int, move: int) -> int:
    """Copy the rule at ``place`` of the proposed order to a slot that neither order uses, and return that slot."""
    old, slot = work.orders[_PROPOSED, place], 0
    while work.orders[_LAST_USED, slot] == move:
        slot += 1
    work.orders[_LAST_USED, slot], work.orders[_PROPOSED, place] = move, slot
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
        rule, covered = work.pool[work.orders[_PROPOSED, place]], work.covers[work.orders[_PROPOSED, place]]
        reward = rows.reward[rule[OUTCOME]]
        for word in range(len(unanswered)):  # A sum for each word vectorises, where one running sum would not.
            earned[word] += count_bits(unanswered[word] & covered[word]) * reward[word]
            unanswered[word] &= ~covered[word]
        for index in range(rule[N_CONDITIONS]):
            size += _count_comparisons(rows, rule[COLUMN + 2 * index], rule[MASK + 2 * index])
    for word in range(len(unanswered)):
        total += earned[word]
    return total, size


@_step
def _cover(rows: BinnedRows, work: Work, slot: int) -> None:
    """Bring ``covers[slot]`` up to date with its rule."""
    _narrow(rows.up_to, work.pool[slot], work.pool[slot, N_CONDITIONS], work.covers[slot], work.bits[1])


@_step
def _propose(rows: BinnedRows, work: Work, plan: Schedule, length: int, move: int) -> Repairs:
    """Make one random move on the proposed order, and say what is left to fit."""
    order, random = work.orders[_PROPOSED], work.random
    ticket = draw(random, _TICKETS) if length > 1 else _INSERT
    if plan.max_rules == 1 and ticket >= _RELABEL:
        ticket = _INSERT if ticket >= _RESTART else 0
    place = draw(random, length - 1)  # Any rule but the default.
    n_new = n_refits = n_others = 0
    if ticket >= _SWAP_DEFAULT:  # The three moves that grow a rule.
        outcome = rows.favourite[draw(random, len(rows.favourite))] if plan.max_rules > 1 else 0
        if length > 1 and (ticket < _INSERT or length > plan.max_rules):
            outcome = work.pool[order[place], OUTCOME]
            _shift(order, place, length - 1)
            length -= 1
            if ticket < _REPLACE:
                default = _copy_rule(work, length - 1, move)
                outcome, work.pool[default, OUTCOME] = work.pool[default, OUTCOME], outcome
                _cover(rows, work, default)
        place = draw(random, length)
        order[length] = order[length - 1]  # The new rule starts as a copy of the default: without conditions.
        _shift(order, length, place)
        length += 1
        work.pool[_copy_rule(work, place, move), OUTCOME] = outcome
        n_new = n_refits = 1 + draw(random, 3 if plan.max_conditions > 3 else plan.max_conditions)
    elif ticket >= _DELETE:
        _shift(order, place, length - 1)
        length -= 1
        place, n_others = -1, 1
    elif ticket >= _REORDER:
        source, place = place, draw(random, length - 1)
        _shift(order, source, place)
        n_refits = n_others = draw(random, 3)
        _copy_rule(work, place, move)
    elif ticket >= (_RELABEL_LEVEL if plan.ordered else _RELABEL):
        place = draw(random, length)
        rule, n_outcomes = work.pool[_copy_rule(work, place, move)], len(rows.reward)
        step = 2 * draw(random, 2) - 1 if plan.ordered else draw(random, n_outcomes)  # Levels go one up or down.
        rule[OUTCOME] = (rule[OUTCOME] + step) % n_outcomes
        if place == length - 1:  # A repair would remove the default, for having no conditions.
            _cover(rows, work, order[place])
            place = -1
    else:
        rule = work.pool[_copy_rule(work, place, move)]
        ticket = draw(random, _EDIT_TICKETS)
        if ticket >= _DROP:
            _drop(rule, draw(random, rule[N_CONDITIONS]))
            n_refits = draw(random, 2)
        elif ticket >= _ADD:
            n_new, n_refits = 1, draw(random, 2)
            if rule[N_CONDITIONS] == plan.max_conditions or draw(random, 4) == 0:  # In exchange for an old one.
                _drop(rule, draw(random, rule[N_CONDITIONS]))
        elif ticket >= _REFIT:
            n_refits = 1
        else:
            _nudge(rows, rule, draw(random, rule[N_CONDITIONS]), random)
    return length, place, n_new, n_refits, n_others


@_step
def _repair(rows: BinnedRows, work: Work, repairs: Repairs, move: int, price: float, cap: int) -> int:
    """Fit the conditions that a move asked for, and return the length of the proposed order.

    ``repairs`` holds the order's ``length``; the ``place`` of the rule to repair, or -1; how many conditions to add to
    it and then to refit; and how many rules, drawn at random, have one condition refitted after that.
    A rule that ends with no conditions is removed.
    """
    length, place, n_new, n_refits, n_others = repairs
    order = work.orders[_PROPOSED]
    for turn in range(1 + n_others):
        if turn and length > 1:
            place, n_new, n_refits = draw(work.random, length - 1), 0, 1
            _copy_rule(work, place, move)
        if place < 0:
            continue
        rule = work.pool[order[place]]
        first = 0 if n_new else draw(work.random, rule[N_CONDITIONS])
        if n_new == n_refits == 1 and rule[N_CONDITIONS] == 0:  # A lone condition is fitted already.
            n_refits = 0
        for step in range(n_new + n_refits):
            leniency = 1.0 if step >= n_new - 1 else _LENIENT if step == n_new - 2 else _MORE_LENIENT
            index = (
                rule[N_CONDITIONS]
                if step < n_new or rule[N_CONDITIONS] == 0
                else (first + step - n_new) % rule[N_CONDITIONS]
            )
            _refit(rows, work, length, place, index, leniency, price, cap)
        _cover(rows, work, order[place])
        if rule[N_CONDITIONS] == 0:
            _shift(order, place, length - 1)
            length -= 1
        place = -1
    return length


@kernel(_nrt=False)
def anneal(rows: BinnedRows, work: Work, plan: Schedule, length: int, best: Floats, lists: Words) -> float:
    """Anneal the list in the first ``length`` slots of the pool, and return the final price.

    ``best[size]`` and ``lists[size]`` keep the highest reward seen with that many comparisons, and its list.
    """
    accepted, proposed, last_used = work.orders[_ACCEPTED], work.orders[_PROPOSED], work.orders[_LAST_USED]
    for slot in range(length):
        accepted[slot] = slot
        _cover(rows, work, slot)
    price, reward, size = plan.price, -math.inf, 0
    for move in range(1, plan.n_moves + 2):
        for place in range(length):
            proposed[place] = accepted[place]
            last_used[accepted[place]] = move
        progress = move / (plan.n_moves + 1)
        new_length = length
        if move > 1:  # The first only scores the list as it came.
            cap = int(_FIRST_CAP * math.exp(_CAP_GROWTH * progress))
            new_length = _repair(rows, work, _propose(rows, work, plan, length, move), move, price, cap)
        new_reward, new_size = _score(rows, work, new_length)
        if new_size < len(best) and new_reward > best[new_size]:
            best[new_size] = new_reward
            for place in range(new_length):
                for at in range(RULE_WIDTH):
                    lists[new_size, place, at] = work.pool[proposed[place], at]
        temperature = price * plan.hot * math.exp(progress * math.log(plan.cold / plan.hot))
        luck = -math.log((1 + draw(work.random, 1 << 30)) / (1 << 30))  # Exponentially distributed.
        if new_reward - reward - price * (new_size - size) + temperature * luck > 0:
            reward, size, length = new_reward, new_size, new_length
            for place in range(length):
                accepted[place] = proposed[place]
        price *= _PRICE_UP if size > plan.budget else _PRICE_DOWN
        price = price if price > plan.least_price else plan.least_price
    return price

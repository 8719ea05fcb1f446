"""Moving each threshold to its best place among all rows, and then to the shortest number nearby."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
from msgspec.structs import replace

from ..data.table import Table, missing_mask
from ..models.conditions import Condition, Conjunction, Interval, all_hold, columns_of
from ..models.rounding import cut_between
from ..models.simplify import conjoin, sides
from ..support.arrays import Floats, Indices, Mask, Values

_FLOAT_ERROR = 1e-9  # Sums that differ by this share are a tie.
# A rule that is wrong for many more rows is polished on a sample with so many. One that is nearly exact sees them all.
_ENOUGH_WRONG = 10_000


def polish_thresholds(
    boxes: Sequence[Sequence[Condition]], table: Table, loss: Callable[[int], Floats], rounding: float = 0.1
) -> list[Conjunction | None]:
    """Polish an ordered list of conjunctions, the last of which is empty.

    ``loss(i)`` is what each row loses if conjunction ``i`` takes it. The result is None for one that can take no row.
    A rounder threshold may cost ``rounding`` standard errors of the total loss, so nothing where the rules are perfect.
    """
    table = table.gather(columns_of(condition for box in boxes for condition in box))
    first = np.full(len(table), len(boxes) - 1)
    now = later = loss(len(boxes) - 1)
    for index in reversed(range(len(boxes) - 1)):
        inside = all_hold(boxes[index], table)
        first[inside], now = index, np.where(inside, loss(index), now)
    slack = rounding * float(np.sqrt(np.square(now).sum()))
    result: list[Conjunction | None] = [()]
    for index in reversed(range(len(boxes) - 1)):
        own = loss(index)
        rows = np.flatnonzero((first >= index) & (own != later))
        reaching = table.select(columns_of(boxes[index])).take(rows)
        box = polish_conjunction(boxes[index], reaching, later[rows] - own[rows], slack)
        result.append(box)
        if box is not None:
            later = np.where(all_hold(box, table), own, later)
    return result[::-1]


def polish_conjunction(box: Sequence[Condition], table: Table, gains: Floats, slack: float) -> Conjunction | None:
    if (merged := conjoin(box)) is None:
        return None
    parts = [part for condition in merged for part in sides(condition)]
    return conjoin(polish_parts(parts, len(parts), table, gains, slack))


def standard_error(is_inside: Mask, gains: Floats) -> float:
    """Of the loss of a rule, where each row earns its ``gains`` by being inside."""
    return float(np.sqrt(np.square(gains[is_inside != (gains > 0)]).sum()))


def polish_parts(parts: Sequence[Condition], needed: int, table: Table, gains: Floats, slack: float) -> list[Condition]:
    """Move each bound in turn, where a row earns its ``gains`` if it meets at least ``needed`` of the parts."""
    counts = sum((part.holds(table) for part in parts), np.zeros(len(table), np.min_scalar_type(len(parts))))
    n_wrong = np.count_nonzero(np.where(counts >= needed, gains < 0, gains > 0))
    if (step := n_wrong // _ENOUGH_WRONG) > 1:
        starts = np.arange(0, len(table) - step, step)
        rows = starts + np.random.default_rng(0).integers(step, size=len(starts))  # The rows' order may have a period.
        table, gains, counts = table.take(rows), step * gains[rows], counts[rows]
    polished, has_stake = list(parts), gains != 0
    for at, part in enumerate(parts):
        if isinstance(part, Interval) and part.column.term is None:  # A word has only one threshold.
            counts -= part.holds(table)
            deciding = np.flatnonzero((counts == needed - 1) & has_stake)
            moved = _polish_bound(part, table[part.column][deciding], gains[deciding], slack)
            polished[at] = part if moved in polished else moved
            counts += polished[at].holds(table)
    return polished


def _polish_bound(bound: Interval, values: Values, gains: Floats, slack: float) -> Interval:
    is_upper, is_missing = bound.low is None, missing_mask(values)
    if is_missing.any():
        bound = replace(bound, missing=bound.missing and gains[is_missing].sum() >= 0)
        values, gains = values[~is_missing], gains[~is_missing]
    places, beats_no_cut = find_good_cuts(values, gains if is_upper else -gains, slack, tolerance=_FLOAT_ERROR)
    if not beats_no_cut:
        return bound
    cut = cut_between(bound.column, values[places[0]], values[places[-1]], missing=bound.missing == is_upper)
    return cut if is_upper else cast(Interval, cut.opposite())


def find_good_cuts(values: Values, gains: Floats, slack: float, tolerance: float = 0.0) -> tuple[Indices, bool]:
    """The run of cuts round the best one that earn at most ``slack`` less, where a cut earns the gains below it.

    Returns the positions of rising values, each pair of neighbours having one of those cuts between them, and whether
    the best cut earns as much as taking all rows or none. There are no positions if the values are all alike.
    ``tolerance`` adds that share of the best cut's earnings to the slack.
    """
    order = np.argsort(values)
    values = values[order]
    ends = np.flatnonzero(values[1:] != values[:-1])
    if not len(ends):
        return ends, False
    running = np.cumsum(gains[order])
    earned = running[ends]
    best = earned.argmax()
    is_worse = earned < earned[best] - slack - tolerance * abs(earned[best])
    worse = np.concatenate([[-1], np.flatnonzero(is_worse), [len(ends)]])
    after = np.searchsorted(worse, best)
    good = ends[worse[after - 1] + 1 : worse[after]]
    return order[np.append(good, good[-1] + 1)], earned[best] >= max(0, running[-1])

"""Moving each threshold to its best place among all rows, and then to the shortest number nearby."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from ..data.table import Table, missing_mask
from ..models.conditions import Condition, Interval, all_hold, columns_of
from ..models.rounding import cut_between
from ..models.simplify import conjoin, sides
from ..support.arrays import Floats, Indices, Values


def polish_thresholds(
    boxes: Sequence[Sequence[Condition]], table: Table, loss: Callable[[int], Floats], rounding: float = 0.1
) -> list[tuple[Condition, ...] | None]:
    """Polish an ordered list of conjunctions, the last of which is empty.

    ``loss(i)`` is what each row loses if conjunction ``i`` takes it. The result is None for one that can take no row.
    A rounder threshold may cost ``rounding`` standard errors of the total loss, so nothing where the rules are perfect.
    """
    table = table.gathered(columns_of(condition for box in boxes for condition in box))
    first = np.full(len(table), len(boxes) - 1)
    now = later = loss(len(boxes) - 1)
    for index in reversed(range(len(boxes) - 1)):
        inside = all_hold(boxes[index], table)
        first[inside], now = index, np.where(inside, loss(index), now)
    slack = rounding * float(np.sqrt(np.square(now).sum()))
    result: list[tuple[Condition, ...] | None] = [()]
    for index in reversed(range(len(boxes) - 1)):
        own = loss(index)
        rows = np.flatnonzero((first >= index) & (own != later))
        box = _polished_box(boxes[index], table.select(columns_of(boxes[index])), rows, later - own, slack)
        result.append(box)
        if box is not None:
            later = np.where(all_hold(box, table), own, later)
    return result[::-1]


def _polished_box(
    box: Sequence[Condition], table: Table, rows: Indices, gains: Floats, slack: float
) -> tuple[Condition, ...] | None:
    if (merged := conjoin(box)) is None:
        return None
    table, gains = table.take(rows), gains[rows]
    parts = [part for condition in merged for part in sides(condition)]
    for at, part in enumerate(parts):
        if isinstance(part, Interval):
            others = all_hold(parts[:at] + parts[at + 1 :], table)
            parts[at] = _best_bound(part, table[part.column][others], gains[others], slack)
    return conjoin(parts)


def _best_bound(bound: Interval, values: Values, gains: Floats, slack: float) -> Interval:
    is_upper, is_missing = bound.low is None, missing_mask(values)
    if is_missing.any():
        bound = replace(bound, missing=bound.missing and gains[is_missing].sum() >= 0)
        values, gains = values[~is_missing], gains[~is_missing]
    order = np.argsort(values)
    values = values[order]
    ends = np.flatnonzero(values[1:] != values[:-1])
    if not len(ends):
        return bound
    running = np.cumsum(gains[order] if is_upper else -gains[order])
    earned = running[ends]
    best = int(np.argmax(earned))
    if earned[best] < max(0, running[-1]):  # Best of all is a cut beyond these rows, so leave it where it is.
        return bound
    worse = np.flatnonzero(earned < earned[best] - slack - 1e-9 * abs(earned[best]))
    after = np.searchsorted(worse, best)
    start, stop = worse[after - 1] + 1 if after else 0, worse[after] - 1 if after < len(worse) else len(ends) - 1
    cut = cut_between(bound.column, values[ends[start]], values[ends[stop] + 1], missing=bound.missing == is_upper)
    result = cut if is_upper else cut.opposite()
    assert isinstance(result, Interval)
    return result

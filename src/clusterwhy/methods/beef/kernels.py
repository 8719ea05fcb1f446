"""Branch and bound over pure boxes: pick a row that must stay out, and try each side that can cut it off."""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats
from ...support.compiled import kernel
from .grid import Levels

PAUSED, FINISHED = -1, -2
_SIZE, _PIVOT, _SLOT, _SAVED = range(4)


class Walk(NamedTuple):
    """A depth-first search that can be paused.

    Attributes
    ----------
    order
        The rows, shuffled in place so that those of each open node come first.
    limit, floor
        For each side, the most and the least that it may reach. The floors keep siblings from sharing a box.
    stack
        For each open node: its size, its pivot, the next slot to cut, and the limits and floors to restore.
    depth
        The index of the current node, in an array of one.
    """

    order: Levels
    limit: Levels
    floor: Levels
    stack: Levels
    depth: Levels


def start(n_rows: int, n_slots: int, top: Levels) -> Walk:
    stack = np.empty((n_rows + 2, _SAVED + 2 * n_slots), np.int32)
    stack[0, :_SAVED] = n_rows, -1, 0
    return Walk(np.arange(n_rows, dtype=np.int32), top.copy(), np.zeros_like(top), stack, np.zeros(1, np.int32))


@kernel
def advance(
    sides: Levels, levels: Levels, least: Levels, weights: Floats, walk: Walk, threshold: float, spread: Floats
) -> int:
    """Go on to the next box that holds no negative weight and at least ``threshold`` in all, and return its size.

    Its rows are then the first of ``walk.order``. Returns ``PAUSED`` after some milliseconds of work, so that the
    caller can watch the clock. ``spread`` is scratch space, as (2, slots).
    """
    order, limit, floor, stack, depth = walk
    n_slots, work = sides.shape[1], 0
    while depth[0] >= 0:
        if work > 2_000_000:
            return PAUSED
        node = stack[depth[0]]
        size, pivot, slot = node[_SIZE], node[_PIVOT], node[_SLOT]
        work += size + 1
        if pivot < 0:
            total = 0.0
            for j in range(n_slots):
                spread[0, j], spread[1, j] = np.inf, 0.0
            for row in order[:size]:
                if weights[row] > 0:
                    total += weights[row]
                    for j in range(n_slots):
                        spread[0, j] = min(spread[0, j], levels[row, j])
                        spread[1, j] = max(spread[1, j], levels[row, j])
            if total < threshold:
                depth[0] -= 1
                continue
            # The best pivot leaves few and small children: it lies deep among the wanted rows.
            fewest = np.inf
            for row in order[:size]:
                if weights[row] < 0:
                    left = 0.0
                    for j in range(n_slots):
                        if levels[row, j] > floor[sides[row, j]]:
                            share = max(levels[row, j] - spread[0, j], 0.0) / (spread[1, j] - spread[0, j] + 1)
                            left += 0.02 + min(share, 1.0) ** 3
                    if left < fewest:
                        pivot, fewest = row, left
            if pivot < 0:
                depth[0] -= 1
                return size
            node[_PIVOT] = pivot
            for j in range(n_slots):
                node[_SAVED + j], node[_SAVED + n_slots + j] = limit[sides[pivot, j]], floor[sides[pivot, j]]
        else:
            side = sides[pivot, slot - 1]
            limit[side], floor[side] = node[_SAVED + slot - 1], max(floor[side], levels[pivot, slot - 1])
        if slot == n_slots:
            for j in range(n_slots):
                floor[sides[pivot, j]] = node[_SAVED + n_slots + j]
            depth[0] -= 1
            continue
        node[_SLOT] += 1
        side, reach = sides[pivot, slot], levels[pivot, slot] - 1
        if reach > 0 and reach + limit[side ^ 1] < least[side]:
            reach = 0  # Too narrow for an interval, so only gaps are left.
        if reach < floor[side]:
            continue
        limit[side], kept = reach, 0
        for at in range(size):
            row = order[at]
            if sides[row, slot] != side or levels[row, slot] <= reach:
                order[at], order[kept] = order[kept], row
                kept += 1
        depth[0] += 1
        stack[depth[0], _SIZE], stack[depth[0], _PIVOT], stack[depth[0], _SLOT] = kept, -1, 0
    return FINISHED

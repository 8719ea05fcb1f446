"""The compiled loop of the search for a cheap threshold tree. It works on binned rows."""

import math

import numpy as np
from numpy.typing import NDArray

from ...support.arrays import Floats, Indices
from ...support.compiled import inner, kernel

Singles = NDArray[np.float32]
TreeBinCodes = NDArray[np.uint8]

N_BINS = 128

# The fields of a node. A leaf has LEAF for its axis, and its centre's index for its bin.
AXIS, BIN, LEFT, RIGHT, START, STOP = range(6)
LEAF = -1


@inner
def _fill_losses(points: Singles, codes: TreeBinCodes, nodes: Indices, centres: Singles, losses: Singles) -> None:
    """Each row's squared distance to the centre that it would reach from each node below the root."""
    n_axes, n_rows = points.shape
    for node in range(len(nodes) - 1, 0, -1):
        axis, cut, out = nodes[node, AXIS], nodes[node, BIN], losses[node]
        if axis != LEAF:
            left, right, bins = losses[nodes[node, LEFT]], losses[nodes[node, RIGHT]], codes[axis]
            for row in range(n_rows):
                if_left, if_right = left[row], right[row]
                out[row] = if_left if bins[row] <= cut else if_right
            continue
        for row in range(n_rows):
            out[row] = 0
        for j in range(n_axes):
            values, centre = points[j], centres[cut, j]
            for row in range(n_rows):
                out[row] += (values[row] - centre) * (values[row] - centre)


@inner
def _cheapest_cut(histogram: Floats, total: float, banned: int) -> tuple[int, int, bool]:
    """The axis, the bin, and whether the subtrees swap sides. ``histogram`` is emptied."""
    most, best_axis, best_bin, swapped = -math.inf, 0, 0, False
    for axis in range(len(histogram)):
        running = -total / 2
        for code in range(N_BINS):
            running += histogram[axis, code]
            histogram[axis, code] = 0
            if abs(running) > most and axis != banned:
                most, best_axis, best_bin, swapped = abs(running), axis, code, running > 0
    return best_axis, best_bin, swapped


@kernel
def settle(
    points: Singles,
    codes: TreeBinCodes,
    codes_by_row: TreeBinCodes,
    weights: Floats,
    nodes: Indices,
    centres: Singles,
    banned: int,
    order: NDArray[np.uint32],
    losses: Singles,
    histogram: Floats,
) -> float:
    """Re-fit each cut from the top down given all else, then move each leaf's centre to its mean. Returns the cost.

    ``points`` and ``codes`` are (axes, rows). Parents come before their children, and the root must not cut the axis
    ``banned``. The last three arrays are scratch space: two entries for each row, one for each node and row, and a zero
    for each axis and bin.
    """
    n_axes, n_rows = points.shape
    _fill_losses(points, codes, nodes, centres, losses)
    rows, spare = order[0], order[1]
    for at in range(n_rows):
        rows[at] = at
    nodes[0, START], nodes[0, STOP], cost = 0, n_rows, 0.0
    for node in range(len(nodes)):
        start, stop, total = nodes[node, START], nodes[node, STOP], 0.0
        own = rows[start:stop]
        if nodes[node, AXIS] == LEAF:
            centre = centres[nodes[node, BIN]]
            for row in own:
                total += weights[row]
                cost += weights[row] * losses[node, row]
            for j in range(n_axes if total else 0):
                mean = 0.0
                for row in own:
                    mean += weights[row] * points[j, row]
                cost -= total * (mean / total - centre[j]) ** 2
                centre[j] = mean / total
            continue
        left, right = nodes[node, LEFT], nodes[node, RIGHT]
        if_left, if_right = losses[left], losses[right]
        for row in own:
            change = weights[row] * (if_left[row] - if_right[row])
            total += change
            for j in range(n_axes):
                histogram[j, codes_by_row[row, j]] += change
        axis, cut, swapped = _cheapest_cut(histogram, total, -1 if node else banned)
        middle, n_right = start, 0
        for row in own:
            is_left = codes[axis, row] <= cut
            rows[middle] = spare[n_right] = row
            middle, n_right = middle + is_left, n_right + 1 - is_left
        for at in range(n_right):
            rows[middle + at] = spare[at]
        left, right = (right, left) if swapped else (left, right)
        nodes[node, AXIS], nodes[node, BIN], nodes[node, LEFT], nodes[node, RIGHT] = axis, cut, left, right
        nodes[left, START], nodes[left, STOP], nodes[right, START], nodes[right, STOP] = start, middle, middle, stop
    return cost

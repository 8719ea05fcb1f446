"""A binned sample of rows, on which a threshold tree settles into the nearest one that no single cut improves."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...support.arrays import Floats, Indices, Values
from ...support.compiled import inner, kernel
from .trees import LEAF, Cut, CutTree, flatten

Singles = NDArray[np.float32]
TreeBinCodes = NDArray[np.uint8]
_Arrays = tuple[Values, ...]

N_BINS = 128  # Fine enough to judge a tree's shape. Its thresholds are polished on the values later.
AXIS, BIN, LEFT, RIGHT, START, STOP = range(6)  # A node's fields. A leaf has LEAF, and then its centre's index.

# These were found by trial, and trade how far a tree settles against the time of a move.
_MOST_ROUNDS, _LEAST_GAIN = 20, 1e-3
_PATIENCE = 4  # A goal is out of reach if so many more rounds like the last would miss it.
_MOMENTUM = 0.8  # Centres creep, so each round sends them this much further than their means moved.


class TreeFit(NamedTuple):
    """A tree whose thresholds are bins, the means of its leaves, and its cost."""

    cost: float
    tree: CutTree
    centres: Singles


def bin_edges(values: Floats) -> Floats:
    """The top of each bin but the last: spaced by rank where values are dense, and by distance in the tails."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= N_BINS:
        return distinct[:-1]
    place = np.cumsum(counts) / len(values) + 0.5 * (distinct - distinct[0]) / np.ptp(distinct)
    after = np.searchsorted(place, np.linspace(place[0], place[-1], N_BINS + 1)[1:-1])
    return distinct[np.unique(after) - 1]


@dataclass(frozen=True)
class BinnedPoints:
    """Points and their bins, as (axes, rows), and how many rows of the table each one stands for."""

    points: Singles
    codes: TreeBinCodes
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Indices) -> Self:
        return type(self)(self.points.take(rows, axis=1), self.codes.take(rows, axis=1), self.weights[rows])

    @cached_property
    def _codes_by_row(self) -> TreeBinCodes:
        return np.ascontiguousarray(self.codes.T)

    def settle(
        self, tree: CutTree, centres: Singles, *, goal: float = np.inf, banned: int = -1, rounds: int = _MOST_ROUNDS
    ) -> TreeFit:
        """Alternate re-fitting the cuts with moving the centres, until little is gained or ``goal`` is out of reach.

        For the first two rounds, the root keeps off the axis ``banned``.
        """
        fields, centres = flatten(tree), centres.copy()
        nodes = np.zeros((len(fields), STOP + 1), np.intp)
        nodes[:, :START] = fields
        scratch = (
            np.empty((2, len(self) + 1), np.uint32),
            np.empty((len(nodes), len(self)), np.float32),
            np.zeros((len(self.points), N_BINS)),
        )
        rows = (self.points, self.codes, self._codes_by_row, self.weights)
        last, before = np.inf, centres
        for done in range(rounds):
            if done > 1:
                centres += _MOMENTUM * (centres - before)
            before = centres.copy()
            banned = banned if done < 2 else -1
            cost = _refit_tree(rows, nodes, centres, banned, scratch)
            if banned < 0 and (last - cost <= _LEAST_GAIN * cost or cost - _PATIENCE * (last - cost) > goal):
                break
            last = cost
        return TreeFit(cost, _unflatten(nodes.tolist(), 0), centres)


def _unflatten(nodes: list[list[int]], at: int) -> CutTree:
    axis, cut, left, right, _, _ = nodes[at]
    return cut if axis == LEAF else Cut(axis, cut, _unflatten(nodes, left), _unflatten(nodes, right))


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
def _refit_tree(sample: _Arrays, nodes: Indices, centres: Singles, banned: int, scratch: _Arrays) -> float:
    """Re-fit each cut from the top down given all else, then move each leaf's centre to its mean. Returns the cost.

    Parents come before their children, and the root must not cut the axis ``banned``. ``scratch`` has two entries for
    each row, one for each node and row, and a zero for each axis and bin. A node's rows are ``rows[START:STOP]``,
    which its cut partitions in place for its children.
    """
    points, codes, codes_by_row, weights = sample
    order, losses, histogram = scratch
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
        for row in own:  # Each row is written to both sides, which spares a branch.
            is_left = codes[axis, row] <= cut
            rows[middle] = spare[n_right] = row
            middle, n_right = middle + is_left, n_right + 1 - is_left
        for at in range(n_right):
            rows[middle + at] = spare[at]
        left, right = (right, left) if swapped else (left, right)
        nodes[node, AXIS], nodes[node, BIN], nodes[node, LEFT], nodes[node, RIGHT] = axis, cut, left, right
        nodes[left, START], nodes[left, STOP], nodes[right, START], nodes[right, STOP] = start, middle, middle, stop
    return cost

"""A binned sample of rows, on which a threshold tree settles into the nearest one that no single cut improves."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Floats, Indices
from .local_search_kernels import LEAF, N_BINS, Singles, TreeBinCodes, settle
from .published import Cut, CutTree

_MOST_ROUNDS = 20

# Centres creep towards their resting places, so each round sends them this much further than their means moved.
_MOMENTUM = 0.8


class Fit(NamedTuple):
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
class Binned:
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

    def settled(
        self, tree: CutTree, centres: Singles, *, goal: float = np.inf, banned: int = -1, rounds: int = _MOST_ROUNDS
    ) -> Fit:
        """Alternate re-fitting the cuts with moving the centres, until little is gained or ``goal`` is out of reach.

        For the first two rounds, the root keeps off the axis ``banned``.
        """
        nodes, centres = _flattened(tree), centres.copy()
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
            before, off = centres.copy(), banned if done < 2 else -1
            cost = settle(*rows, nodes, centres, off, *scratch)
            if off < 0 and (last - cost <= 1e-3 * cost or cost - 4 * (last - cost) > goal):
                break
            last = cost
        return Fit(cost, _nested(nodes.tolist(), 0), centres)


def _flattened(tree: CutTree) -> Indices:
    pending = [tree]
    fields: list[float] = []
    for node in pending:
        if isinstance(node, Cut):
            fields += (node.axis, node.threshold, len(pending), len(pending) + 1, 0, 0)
            pending += (node.left, node.right)
        else:
            fields += (LEAF, node, 0, 0, 0, 0)
    return np.array(fields, np.intp).reshape(len(pending), -1)


def _nested(nodes: list[list[int]], at: int) -> CutTree:
    axis, cut, left, right, _, _ = nodes[at]
    return cut if axis == LEAF else Cut(axis, cut, _nested(nodes, left), _nested(nodes, right))

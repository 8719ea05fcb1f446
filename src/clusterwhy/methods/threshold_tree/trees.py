"""Trees of cuts through finite points: where the points land, and what that costs.

The kernels take points as (axes, rows), which is no copy for points that are stored by column.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices, Values
from ...support.compiled import kernel

LEAF = -1  # In place of an axis.


class Cut(NamedTuple):
    """Points with ``x[axis] <= threshold`` go left."""

    axis: int
    threshold: float
    left: "CutTree"
    right: "CutTree"


CutTree = Cut | int  # A leaf is the index of its centre.


def leaves_of(tree: CutTree) -> list[int]:
    return leaves_of(tree.left) + leaves_of(tree.right) if isinstance(tree, Cut) else [tree]


def map_leaves(tree: CutTree, replacement: Callable[[int], CutTree]) -> CutTree:
    """The tree with each leaf replaced, from left to right."""
    if not isinstance(tree, Cut):
        return replacement(tree)
    return Cut(tree.axis, tree.threshold, map_leaves(tree.left, replacement), map_leaves(tree.right, replacement))


def flatten(tree: CutTree) -> Floats:
    """A row for each node, breadth first: its axis, threshold and two children, or else ``LEAF`` and its centre."""
    pending = [tree]
    fields: list[float] = []
    for node in pending:
        if isinstance(node, Cut):
            fields += (node.axis, node.threshold, len(pending), len(pending) + 1)
            pending += (node.left, node.right)
        else:
            fields += (LEAF, node, 0, 0)
    return np.array(fields, float).reshape(len(pending), -1)


def tree_labels(tree: CutTree, points: Values, rows: Indices | None = None) -> Indices:
    """The leaf that each row reaches, or each of ``rows``."""
    rows = np.arange(len(points)) if rows is None else rows
    labels = np.empty(len(rows), np.intp)
    _find_leaves(flatten(tree), _by_axis(points), rows, labels)
    return labels


def row_costs(points: Floats, labels: Indices, centres: Floats, rows: Indices | None = None) -> Floats:
    """The squared distance from each row to its centre, or from each of ``rows``."""
    rows = np.arange(len(points)) if rows is None else rows
    costs = np.zeros(len(rows))
    _add_squares(_by_axis(points), rows, _by_axis(centres), labels, costs)
    return costs


def means_of(points: Floats, labels: Indices, fallback: Floats) -> Floats:
    """Each cluster's mean, or its row of ``fallback`` if it has no rows."""
    sizes = np.bincount(labels, minlength=len(fallback))[:, None]
    sums = np.array([np.bincount(labels, values, len(fallback)) for values in points.T]).T
    return np.where(sizes > 0, sums / np.maximum(sizes, 1), fallback)


def tree_cost(tree: CutTree, points: Floats, centres: Floats) -> float:
    """The k-means cost of the tree's clusters about their own means."""
    labels = tree_labels(tree, points)
    return float(row_costs(points, labels, means_of(points, labels, centres)).sum())


def _by_axis(points: Values) -> Floats:
    return np.ascontiguousarray(points.T, float)


@kernel
def _find_leaves(nodes: Floats, points: Floats, rows: Indices, labels: Indices) -> None:
    for at in range(len(rows)):
        node = 0
        while nodes[node, 0] != LEAF:
            goes_right = points[int(nodes[node, 0]), rows[at]] > nodes[node, 1]
            node = int(nodes[node, 2]) + goes_right
        labels[at] = int(nodes[node, 1])


@kernel
def _add_squares(points: Floats, rows: Indices, centres: Floats, labels: Indices, costs: Floats) -> None:
    for axis in range(len(points)):
        for at in range(len(rows)):
            offset = points[axis, rows[at]] - centres[axis, labels[at]]
            costs[at] += offset * offset

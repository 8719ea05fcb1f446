"""Moving a threshold tree's cuts to their best places among all rows, and then to short numbers nearby."""

from collections.abc import Callable

import numpy as np

from ..table.table import Floats, Indices
from .cuts import Cut, Tree, cost_about, leaf_rows, leaves_of, means_of, tree_labels

# Given an axis and rows of rising value on it, the place of the last one that the shortest threshold sends left.
Rounder = Callable[[int, Indices], int]

# All rounding together may add this share to the cost.
_SLACK = 1e-4

# Rounds are fewer in a long table, where each costs more and a cut's first place is surer.
_MOST_ROUNDS, _MOST_VISITS = 30, 1_000_000


def polished_tree(tree: Tree, points: Floats, centres: Floats, rounder: Rounder) -> Tree:
    """Alternate moving each cut along its axis with moving the centres. The last round picks short thresholds."""
    rows, last = np.arange(len(points)), np.inf
    for left in reversed(range(min(_MOST_ROUNDS, 1 + _MOST_VISITS // len(points)))):
        labels = tree_labels(tree, points)
        centres = means_of(points, labels, centres)
        cost = cost_about(points, labels, centres)
        if not left or cost >= last * (1 - 1e-6):
            break
        tree, last = _refitted(tree, points, rows, centres, 0.0, rounder), cost
    return _refitted(tree, points, rows, centres, _SLACK * cost / len(leaves_of(tree)), rounder)


def _refitted(tree: Tree, points: Floats, rows: Indices, centres: Floats, slack: float, rounder: Rounder) -> Tree:
    if not isinstance(tree, Cut):
        return tree
    values, threshold = points[:, tree.axis][rows], tree.threshold
    order = np.argsort(values)
    ends = np.flatnonzero(np.diff(values[order]) > 0)
    if len(ends):
        changes = _losses(tree.left, points, rows, centres) - _losses(tree.right, points, rows, centres)
        costs = np.cumsum(changes[order])[ends]
        best = costs.argmin()
        dearer = np.concatenate([[-1], np.flatnonzero(costs > costs[best] + slack), [len(ends)]])
        after = np.searchsorted(dearer, best)
        cheap = ends[dearer[after - 1] + 1 : dearer[after]]
        places = order[np.append(cheap, cheap[-1] + 1)]
        threshold = values[places[rounder(tree.axis, rows[places]) if len(cheap) > 1 else 0]]
    left = _refitted(tree.left, points, rows[values <= threshold], centres, slack, rounder)
    return Cut(
        tree.axis, threshold, left, _refitted(tree.right, points, rows[values > threshold], centres, slack, rounder)
    )


def _losses(tree: Tree, points: Floats, rows: Indices, centres: Floats) -> Floats:
    """Each row's squared distance to the centre that it reaches."""
    labels = np.empty(len(points), np.intp)
    for leaf, reached in leaf_rows(tree, points, rows):
        labels[reached] = leaf
    labels, losses = labels[rows], np.zeros(len(rows))
    for values, own in zip(points.T, centres.T, strict=True):
        losses += np.square(values[rows] - own[labels])
    return losses

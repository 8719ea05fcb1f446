"""Turning a threshold tree over scaled points into one over the table's own values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from ...data.encoding import Encoder
from ...data.table import Table, missing_mask
from ...models.conditions import Condition, IsMissing, Membership, all_hold
from ...models.reasons import cell_words, read_row
from ...models.rounding import cut_between
from ...models.rule import Leaf, Node, Outcome, Split
from ...models.ruleset import RuleSet
from ...models.wording import answer_words, condition_words
from ...support.arrays import Floats, Indices, Values
from .published import Cut, CutTree, cost_about, leaf_rows, leaves_of, means_of, tree_labels

# Given an axis and rows of rising value on it, the place of the last one that the shortest threshold sends left.
Rounder = Callable[[int, Indices], int]

# All rounding together may add this share to the cost.
_SLACK = 1e-4

# Rounds are fewer in a long table, where each costs more and a cut's first place is surer.
_MOST_ROUNDS, _MOST_VISITS = 30, 1_000_000


class ScaledRows(NamedTuple):
    """The same rows as the user has them, and as points."""

    table: Table
    points: Floats

    def take(self, rows: Indices) -> "ScaledRows":
        return ScaledRows(self.table.take(rows), np.asfortranarray(self.points[rows]))


def as_node(tree: CutTree, encoder: Encoder, sets: Sequence[ScaledRows]) -> Node:
    """The tree with the shortest thresholds that send all these rows the same way. A cut that parts none is dropped."""

    def convert(tree: CutTree, reached: list[Indices]) -> tuple[Node, int]:
        """A node, and how many leaves it has."""
        if not isinstance(tree, Cut):
            return Leaf(tree), 1
        pairs = list(zip(sets, reached, strict=True))
        masks = [rows.points[:, tree.axis][at] <= tree.threshold for rows, at in pairs]
        is_left = np.concatenate(masks)
        if is_left.all() or not is_left.any():
            return convert(tree.left if is_left.all() else tree.right, reached)
        left, n_left = convert(tree.left, [at.compress(mask) for at, mask in zip(reached, masks, strict=True)])
        right, n_right = convert(tree.right, [at.compress(~mask) for at, mask in zip(reached, masks, strict=True)])
        if isinstance(left, Leaf) and left == right:
            return left, 1
        column, code = encoder.columns[encoder.source[tree.axis]], encoder.category[tree.axis]
        if column.kind == "category":
            return Split((Membership(column, (column.categories[int(code)],)),), right, left), n_left + n_right
        values = np.concatenate([rows.table[column][at] for rows, at in pairs])
        is_missing, values = missing_mask(values), _filled(values, encoder, tree.axis)
        below: Condition = cut_between(column, values.compress(is_left).max(), values.compress(~is_left).min())
        # A test is repeated in the rule of each leaf that passes it, so the side with fewer leaves is the one to name.
        test, yes, no, passes = (
            (below, left, right, is_left) if n_left <= n_right else (below.opposite(), right, left, ~is_left)
        )
        return Split((replace(test, missing=bool(passes[is_missing].any())),), yes, no), n_left + n_right

    return convert(tree, [np.arange(len(rows.table)) for rows in sets])[0]


def shortest_place(table: Table, encoder: Encoder, axis: int, rows: Indices) -> int:
    """Among rows of rising value on an axis, the place of the last one that the shortest threshold sends left."""
    column = encoder.columns[encoder.source[axis]]
    values = _filled(table[column][rows], encoder, axis)
    return int(cut_between(column, values[0], values[-1]).holds(Table([column], [values], len(rows))).sum()) - 1


def _filled(values: Values, encoder: Encoder, axis: int) -> Values:
    is_missing = missing_mask(values)
    return np.where(is_missing, encoder.fill[axis], values) if is_missing.any() else values


def polished_tree(tree: CutTree, points: Floats, centres: Floats, rounder: Rounder) -> CutTree:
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


def _refitted(tree: CutTree, points: Floats, rows: Indices, centres: Floats, slack: float, rounder: Rounder) -> CutTree:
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


def _losses(tree: CutTree, points: Floats, rows: Indices, centres: Floats) -> Floats:
    """Each row's squared distance to the centre that it reaches."""
    labels = np.empty(len(points), np.intp)
    for leaf, reached in leaf_rows(tree, points, rows):
        labels[reached] = leaf
    labels, losses = labels[rows], np.zeros(len(rows))
    for values, own in zip(points.T, centres.T, strict=True):
        losses += np.square(values[rows] - own[labels])
    return losses


@dataclass(frozen=True, repr=False)
class TreePath:
    """Why a row gets its cluster: what it met at each cut, from the root down. Prints in words."""

    outcome: Outcome
    conditions: tuple[Condition, ...]
    row: Table

    def __repr__(self) -> str:
        answer = answer_words(self.outcome, "cluster")
        if not self.conditions:
            return f"The row gets {answer}, as every row does."
        steps = [
            f"  {condition_words(step)} (it is {cell_words(step.columns[0], self.row)})" for step in self.conditions
        ]
        return "\n".join([f"The row gets {answer} by this path:", *steps])


def tree_path(rules: RuleSet, row: Any) -> TreePath:
    """Follow a row down a tree whose splits each have one condition."""
    table, node, steps = read_row(row, rules.inputs), rules.tree, []
    while isinstance(node, Split):
        (test,), holds = node.conditions, all_hold(node.conditions, table)[0]
        is_missing = bool(IsMissing(test.columns[0]).holds(table)[0])
        steps.append(replace(test if holds else test.opposite(), missing=is_missing))
        node = node.yes if holds else node.no
    assert node is not None
    return TreePath(node.outcome, tuple(steps), table)

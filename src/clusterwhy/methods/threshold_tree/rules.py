"""Turning a threshold tree over scaled points into one over the table's own values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from ...data.encoding import Encoder
from ...data.table import Table, missing_mask
from ...models.conditions import Condition, IsMissing, Membership, answers_like
from ...models.reasons import read_row
from ...models.rounding import cut_between
from ...models.rule import Leaf, Node, Outcome, Split
from ...models.ruleset import RuleSet
from ...search.polish import find_good_cuts
from ...support.arrays import Floats, Indices, Values
from .trees import Cut, CutTree, leaves_of, means_of, row_costs, tree_labels

_SLACK = 1e-4  # All rounding together may add this share to the cost.
_LEAST_GAIN = 1e-6  # Polishing stops at a round that gains a smaller share.
_MOST_ROUNDS, _MOST_VISITS = 30, 1_000_000  # A long table gets fewer rounds: each costs more, and the first is surer.


class ScaledRows(NamedTuple):
    """The same rows as the user has them, and as points, with the encoder that leads from one to the other."""

    table: Table
    points: Floats
    encoder: Encoder

    def sample(self, most: int, rng: np.random.Generator) -> "ScaledRows":
        """At most so many of the rows, in their order."""
        if len(self.table) <= most:
            return self
        rows = np.sort(rng.choice(len(self.table), most, replace=False))
        return ScaledRows(self.table.take(rows), np.asfortranarray(self.points[rows]), self.encoder)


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
        if column.is_nominal:
            return Split((Membership(column, (column.categories[int(code)],)),), right, left), n_left + n_right
        values = np.concatenate([rows.table[column][at] for rows, at in pairs])
        if column.n_steps:
            passes, yes, no = (~is_left, right, left) if n_left > n_right else (is_left, left, right)
            return Split((answers_like(column, values, passes),), yes, no), n_left + n_right
        is_missing, values = missing_mask(values), _fill_missing(values, encoder, tree.axis)
        below: Condition = cut_between(column, values.compress(is_left).max(), values.compress(~is_left).min())
        # A test is repeated in the rule of each leaf that passes it, so the side with fewer leaves is the one to name.
        test, yes, no, passes = below, left, right, is_left
        if n_left > n_right:
            test, yes, no, passes = below.opposite(), right, left, ~is_left
        return Split((replace(test, missing=bool(passes[is_missing].any())),), yes, no), n_left + n_right

    return convert(tree, [np.arange(len(rows.table)) for rows in sets])[0]


def _fill_missing(values: Values, encoder: Encoder, axis: int) -> Values:
    is_missing = missing_mask(values)
    return np.where(is_missing, encoder.fill[axis], values) if is_missing.any() else values


def polish_tree(tree: CutTree, on: ScaledRows, centres: Floats) -> CutTree:
    """Alternate moving each cut along its axis with moving the centres. The last round picks short thresholds."""
    points, rows, last = on.points, np.arange(len(on.points)), np.inf
    for n_left in reversed(range(min(_MOST_ROUNDS, 1 + _MOST_VISITS // len(points)))):
        labels = tree_labels(tree, points)
        centres = means_of(points, labels, centres)
        costs = row_costs(points, labels, centres)
        cost = costs.sum()
        if not n_left or cost >= last * (1 - _LEAST_GAIN):
            break
        tree, last = _refit(tree, on, rows, costs, centres, slack=0.0), cost
    return _refit(tree, on, rows, costs, centres, slack=_SLACK * cost / len(leaves_of(tree)))


def _refit(tree: CutTree, on: ScaledRows, rows: Indices, costs: Floats, centres: Floats, slack: float) -> CutTree:
    """From the top down, move each cut to the shortest threshold that costs at most ``slack`` more than the best.

    ``costs`` are those of all rows in the tree as it is, and are kept up.
    """
    if not isinstance(tree, Cut):
        return tree
    threshold = _move_cut(tree, on, rows, costs, centres, slack)
    is_left = on.points[:, tree.axis][rows] <= threshold
    left = _refit(tree.left, on, rows[is_left], costs, centres, slack)
    right = _refit(tree.right, on, rows[~is_left], costs, centres, slack)
    return Cut(tree.axis, threshold, left, right)


def _move_cut(cut: Cut, on: ScaledRows, rows: Indices, costs: Floats, centres: Floats, slack: float) -> float:
    values, threshold = on.points[:, cut.axis][rows], cut.threshold
    was_left, if_across = values <= threshold, np.empty(len(rows))
    for side, comes in ((cut.left, ~was_left), (cut.right, was_left)):
        if_across[comes] = row_costs(on.points, tree_labels(side, on.points, rows[comes]), centres, rows[comes])
    places, _ = find_good_cuts(values, np.where(was_left, 1, -1) * (if_across - costs[rows]), slack)
    column = on.encoder.columns[on.encoder.source[cut.axis]]
    if len(places) > 2 and not column.n_steps:  # Choose among several cuts in the user's units, where length shows.
        raw = _fill_missing(on.table[column][rows[places]], on.encoder, cut.axis)
        goes_left = cut_between(column, raw[0], raw[-1]).holds(Table([column], [raw], len(raw)))
        threshold = values[places[goes_left.sum() - 1]]
    elif len(places):
        threshold = values[places[0]]
    has_crossed = (values <= threshold) != was_left
    costs[rows[has_crossed]] = if_across[has_crossed]
    return threshold


@dataclass(frozen=True, repr=False)
class TreePath:
    """Why a row gets its cluster: what it met at each cut, from the root down. Prints in words.

    Attributes
    ----------
    outcome : int
        The row's cluster.
    conditions : tuple of Condition
        The side of each cut that the row is on.
    row : Table
        The row's values, as they were read.
    """

    outcome: Outcome
    conditions: tuple[Condition, ...]
    row: Table

    def __repr__(self) -> str:
        from ...report.clusterers import path_words

        return path_words(self)


def tree_path(rules: RuleSet, row: Any) -> TreePath:
    """Follow a row down a tree whose splits each have one condition."""
    table, node, steps = read_row(row, rules.inputs), rules.tree, []
    while isinstance(node, Split):
        (test,) = node.conditions
        holds = test.holds(table)[0]
        is_missing = bool(IsMissing(test.columns[0]).holds(table)[0])
        steps.append(replace(test if holds else test.opposite(), missing=is_missing))
        node = node.yes if holds else node.no
    assert node is not None
    return TreePath(node.outcome, tuple(steps), table)

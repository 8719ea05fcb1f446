"""Turning a threshold tree over scaled points into one over the table's own values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ..rules.conditions import Condition, Membership
from ..rules.rounding import cut_between
from ..rules.rule import Leaf, Node, Split
from ..table.points import Embedding
from ..table.table import Floats, Indices, Table, Values, gaps
from .cuts import Cut, Tree


class Rows(NamedTuple):
    """The same rows as the user has them, and as points."""

    table: Table
    points: Floats

    def take(self, rows: Indices) -> "Rows":
        return Rows(self.table.take(rows), np.asfortranarray(self.points[rows]))


def as_node(tree: Tree, embedding: Embedding, sets: Sequence[Rows]) -> Node:
    """The tree with the shortest thresholds that send all these rows the same way. A cut that parts none is dropped."""

    def convert(tree: Tree, reached: list[Indices]) -> tuple[Node, int]:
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
        column, code = embedding.columns[embedding.source[tree.axis]], embedding.category[tree.axis]
        if column.kind == "category":
            return Split((Membership(column, (column.categories[int(code)],)),), right, left), n_left + n_right
        values = np.concatenate([rows.table[column][at] for rows, at in pairs])
        is_gap, values = gaps(values), _filled(values, embedding, tree.axis)
        below: Condition = cut_between(column, values.compress(is_left).max(), values.compress(~is_left).min())
        # A test is repeated in the rule of each leaf that passes it, so the side with fewer leaves is the one to name.
        test, yes, no, passes = (
            (below, left, right, is_left) if n_left <= n_right else (below.opposite(), right, left, ~is_left)
        )
        return Split((replace(test, missing=bool(passes[is_gap].any())),), yes, no), n_left + n_right

    return convert(tree, [np.arange(len(rows.table)) for rows in sets])[0]


def shortest_place(table: Table, embedding: Embedding, axis: int, rows: Indices) -> int:
    """Among rows of rising value on an axis, the place of the last one that the shortest threshold sends left."""
    column = embedding.columns[embedding.source[axis]]
    values = _filled(table[column][rows], embedding, axis)
    return int(cut_between(column, values[0], values[-1]).holds(Table([column], [values], len(rows))).sum()) - 1


def _filled(values: Values, embedding: Embedding, axis: int) -> Values:
    is_gap = gaps(values)
    return np.where(is_gap, embedding.fill[axis], values) if is_gap.any() else values

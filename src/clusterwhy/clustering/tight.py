"""Drawing each box of a tree as tightly as its rows allow, on every column."""

from collections.abc import Iterator

import numpy as np

from ..rules.conditions import Condition, Gap, Interval, Membership, all_hold
from ..rules.rule import Leaf, Node, Split
from ..rules.simplify import conjoin
from ..table.table import Table, gaps


def tightened(node: Node, table: Table) -> Node:
    """The tree with the smallest closed boxes that send these rows to the same leaves."""
    if isinstance(node, Leaf):
        return node
    inside = all_hold(node.conditions, table)
    inner = table.take(inside)
    # An infinite value can be no bound, so the box's own conditions stay where they are the tighter ones.
    box = conjoin([*_extent(inner), *node.conditions])
    assert box is not None
    return Split(box, tightened(node.yes, inner), tightened(node.no, table.take(~inside)))


def _extent(table: Table) -> Iterator[Condition]:
    for column in table.columns:
        known = table[column][~gaps(table[column])]
        missing = len(known) < len(table)
        if not len(known):
            yield Gap(column)
        elif column.kind == "category":
            present = tuple(column.categories[int(code)] for code in np.unique(known))
            yield Membership(column, present, missing=missing)
        else:
            low, high = (end if abs(end) < np.inf else None for end in (known.min(), known.max()))
            if low is not None or high is not None:
                yield Interval(column, low, high, low_closed=True, missing=missing)

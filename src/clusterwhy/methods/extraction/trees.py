"""Turning a tree round so that it reads as a short list."""

from msgspec.structs import replace

from ...models.conditions import AtLeast, Condition, IsMissing, Membership
from ...models.rule import Leaf, Node, Split
from ...models.simplify import leaves
from .oracle import Oracle


def put_short_side_first(node: Node, oracle: Oracle) -> Node:
    """The tree with the side of fewer leaves as ``yes``, since each rule repeats the tests that its path passed."""
    if isinstance(node, Leaf):
        return node
    yes, no = (put_short_side_first(side, oracle) for side in (node.yes, node.no))
    (test,) = node.conditions
    if len(list(leaves(yes))) > len(list(leaves(no))):
        test, yes, no = negate(test, oracle), no, yes
    if isinstance(test, AtLeast) and test.m == len(test.conditions):  # All of n is a plain conjunction.
        return Split(test.conditions, yes, no)
    return Split((test,), yes, no)


def negate(test: Condition, oracle: Oracle) -> Condition:
    """The plainest test that holds for the training rows that fail this one.

    It does not mention missing values if they have none.
    """
    if isinstance(test, AtLeast):
        return AtLeast(len(test.conditions) - test.m + 1, tuple(negate(part, oracle) for part in test.conditions))
    opposite, categories = test.opposite(), test.column.categories
    if isinstance(opposite, Membership) and opposite.negated and len(categories) == 2:
        opposite = replace(opposite, categories=tuple(set(categories) - set(opposite.categories)), negated=False)
    if isinstance(opposite, IsMissing) or oracle.domain(test.column).missing_share:
        return opposite
    return replace(opposite, missing=False)

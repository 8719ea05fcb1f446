"""Drawing the tree that a rule set was read from."""

from collections.abc import Iterator, Sequence
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from ...models.conditions import Condition
from ...models.rule import Leaf, Linear, Node, Split
from ...models.ruleset import RuleSet
from ...models.wording import answer_words, condition_words, plural
from ...support.errors import InputError
from .axes import caption, finish_axes, prepare_axes
from .palette import NOISE, looks

_MOST_LEAVES = 200
_TEST_WIDTH, _FONT_SIZE = 30, 9

# Room for a line of text, and for a letter, in inches.
_LINE, _LETTER = 0.16, 0.075


class _Placed(NamedTuple):
    """A node's place and text, the rules below it, and its children. The root is on the left."""

    depth: int
    height: float
    text: str
    rules: range
    children: tuple["_Placed", ...]


def plot_tree(rules: RuleSet, row: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the tree from left to right, with "yes" above "no". A plain list of rules is drawn as a chain.

    Parameters
    ----------
    row
        One row of values, whose path is drawn in bold.
    """
    if len(rules) > _MOST_LEAVES:
        raise InputError(
            f"The tree has {len(rules):,} leaves, and at most {_MOST_LEAVES} can be drawn. Print its rules."
        )
    root = _placed(rules.tree or _chain(rules), rules, 0, 0)
    nodes = list(_all(root))
    fired = None if row is None else rules.why(row).position
    widths = [0.0] * (1 + max(node.depth for node in nodes))
    for node in nodes:
        widths[node.depth] = max(widths[node.depth], _LETTER * max(map(len, node.text.split("\n"))) + 0.2)
    spacing = _LINE * max(node.text.count("\n") + 1 for node in nodes) + 0.22
    centres = [sum(widths[:depth]) + 0.45 * depth + width / 2 for depth, width in enumerate(widths)]
    size = (centres[-1] + widths[-1] / 2, spacing * len(rules))
    ax = prepare_axes(ax, (size[0] + 0.2, size[1] + 0.2))
    ax.set(xlim=(0, size[0]), ylim=(len(rules) - 0.5, -0.5))
    ax.set_axis_off()
    # The layout is in inches, so on axes that are too small for it, the text shrinks with it.
    room = np.array(ax.bbox.size) / ax.figure.dpi
    font = _FONT_SIZE * min(1, 1.15 * (room / size).min())
    outcomes = (
        sorted({rule.outcome for rule in rules}, key=lambda o: (len(str(o)), str(o))) if rules.task != "number" else []
    )
    look = looks(outcomes)  # type: ignore[arg-type]
    for node in nodes:
        x, is_taken = centres[node.depth], fired in node.rules
        for child, word in zip(node.children, ("yes", "no"), strict=False):
            style = {"color": "black", "lw": 2.2} if fired in child.rules else {"color": "#888888", "lw": 1}
            ax.plot([x, x, centres[child.depth]], [node.height, child.height, child.height], **style, zorder=1)  # type: ignore[arg-type]
            shift, side = ((2, 2), "bottom") if word == "yes" else ((2, -2), "top")
            ax.annotate(word, (x, child.height), shift, textcoords="offset points", va=side, size=0.9 * font)
        colour = "#444444" if node.children else look.get(rules[node.rules[0]].outcome, NOISE).colour
        tint = "white" if node.children else tuple(0.8 + 0.2 * part for part in to_rgb(colour))
        box = {"boxstyle": "round,pad=0.35", "fc": tint, "ec": colour, "lw": 2.2 if is_taken else 1}
        ax.text(x, node.height, node.text, ha="center", va="center", size=font, bbox=box, in_layout=False)
    return finish_axes(ax)


def _chain(rules: RuleSet) -> Node:
    node: Node = Leaf(rules[-1].outcome)
    for rule in reversed(rules[:-1]):
        node = Split(rule.conditions, Leaf(rule.outcome), node)
    return node


def _placed(node: Node, rules: RuleSet, depth: int, first: int) -> _Placed:
    if isinstance(node, Leaf):
        answer = answer_words(node.outcome, rules.task)
        text = _wrapped(answer) if isinstance(node.outcome, Linear) else caption(answer)
        count = f"\n{plural(rules[first].n_rows, 'row')}" if any(rule.n_rows for rule in rules) else ""
        return _Placed(depth, first, text + count, range(first, first + 1), ())
    yes = _placed(node.yes, rules, depth + 1, first)
    no = _placed(node.no, rules, depth + 1, yes.rules.stop)
    return _Placed(depth, (yes.height + no.height) / 2, _tests(node.conditions), range(first, no.rules.stop), (yes, no))


def _tests(conditions: Sequence[Condition]) -> str:
    return "\nand ".join(_wrapped(condition_words(test)) for test in conditions)


def _wrapped(text: str) -> str:
    return fill(caption(text, 4 * _TEST_WIDTH), _TEST_WIDTH, break_long_words=False, break_on_hyphens=False)


def _all(node: _Placed) -> Iterator[_Placed]:
    yield node
    for child in node.children:
        yield from _all(child)

"""The way that one row takes through a tree."""

from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from ..rules.conditions import Condition, Gap, all_hold
from ..rules.reasons import cell_words, read_row
from ..rules.rule import Outcome, Split
from ..rules.ruleset import RuleSet
from ..rules.wording import answer_words, condition_words
from ..table.table import Table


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
        is_gap = bool(Gap(test.columns[0]).holds(table)[0])
        steps.append(replace(test if holds else test.opposite(), missing=is_gap))
        node = node.yes if holds else node.no
    assert node is not None
    return TreePath(node.outcome, tuple(steps), table)

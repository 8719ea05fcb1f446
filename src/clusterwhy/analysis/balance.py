"""The reasons for and against one row's label, read from boxes and their counts alone."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..data.labels import Label
from ..data.table import Table
from ..data.target import Task
from ..models.conditions import Condition, Interval, all_hold, columns_of, single_tests
from ..models.reasons import read_row
from ..models.rule import Outcome, Rule, plain_outcome
from ..models.simplify import sides
from .fidelity import Quality


@dataclass(frozen=True, repr=False)
class Balance:
    """What speaks for a row's label, and what speaks against it. Prints in words.

    Attributes
    ----------
    label, task, row
        The label that is explained, what kind of label it is, and the row as the boxes read it.
    supporting, opposing
        The boxes that contain the row and have its label, or another. The purest come first.
    nearest, missed
        If nothing opposes: the nearest box of another label, and the bounds that keep the row out of it.
    held_out
        By label, the held-out figures of the boxes that are descriptions, or None where there are too few rows.
    """

    label: Outcome
    task: Task
    row: Table
    supporting: tuple[Rule, ...]
    opposing: tuple[Rule, ...]
    nearest: Rule | None
    missed: tuple[Condition, ...]
    held_out: Mapping[Outcome, Quality | None] = field(default_factory=dict)

    def __repr__(self) -> str:
        from ..report.why import balance_text

        return balance_text(self)


def balance(boxes: Iterable[Rule], row: Any, label: Label, task: Task = "cluster") -> Balance:
    """Weigh the boxes that contain a row for and against its label.

    Parameters
    ----------
    boxes
        Rules that were each counted on their own, such as BEEF's boxes or the descriptions of clusters.
        One without conditions is ignored.
    row
        A mapping, a series, a table of one row, or values in the fitted order.
    label
        The label that the row was given.
    """
    ranked = purest_first(box for box in boxes if box.conditions)
    conditions = [part for box in ranked for part in box.conditions]
    table = read_row(row, columns_of(conditions))
    holding = [box for box in ranked if all_hold(box.conditions, table)[0]]
    supporting = tuple(box for box in holding if box.outcome == label)
    opposing = tuple(box for box in holding if box.outcome != label)

    def missed(box: Rule) -> tuple[Condition, ...]:
        return tuple(side for part in box.conditions for side in sides(part) if not side.holds(table)[0])

    def remoteness(box: Rule) -> tuple[int, float]:
        return len(missed(box)), sum(_distance(part, table, conditions) for part in missed(box))

    nearest = None if opposing else min((box for box in ranked if box.outcome != label), key=remoteness, default=None)
    return Balance(plain_outcome(label), task, table, supporting, opposing, nearest, missed(nearest) if nearest else ())


def purest_first(boxes: Iterable[Rule]) -> list[Rule]:
    return sorted(boxes, key=lambda box: (-box.precision, -box.n_rows))


def _distance(failed: Condition, row: Table, conditions: Sequence[Condition]) -> float:
    """How far the row is from a bound, as a share of the stretch that it and the column's bounds span.

    A saved file has no rows to take a scale from. A wrong category or a missing value is as far as can be.
    """
    if not isinstance(failed, Interval) or not math.isfinite(value := row[failed.column].item()):
        return 1.0
    alike = [test for test in single_tests(conditions) if isinstance(test, Interval) and test.column == failed.column]
    marks = [value, *(bound for test in alike for _, bound in test.comparisons)]
    return abs(value - failed.comparisons[0][1]) / (max(marks) - min(marks) or 1)

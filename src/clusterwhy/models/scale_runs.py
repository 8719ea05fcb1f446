"""A set of an ordered column's answers, seen as runs along its scale. That is how it prints, and how it is counted."""

from collections.abc import Collection
from itertools import groupby
from typing import NamedTuple

from ..data.column import Column


class Run(NamedTuple):
    """Neighbouring steps of a scale, from low to high, and whether they reach its ends."""

    steps: tuple[str, ...]
    is_lowest: bool
    is_highest: bool

    @property
    def n_comparisons(self) -> int:
        """One for a single step or for "or above", and two for "between"."""
        return 1 if len(self.steps) == 1 or self.is_lowest or self.is_highest else 2


def runs_of(column: Column, answers: Collection[str]) -> list[Run]:
    scale = column.scale
    runs = (tuple(steps) for is_listed, steps in groupby(scale, answers.__contains__) if is_listed)
    return [Run(steps, steps[0] == scale[0], steps[-1] == scale[-1]) for steps in runs]


def count_comparisons(column: Column, answers: Collection[str]) -> int:
    """Answers off the scale go as missing values do: free beside a run, and one comparison on their own."""
    return sum(run.n_comparisons for run in runs_of(column, answers)) or 1

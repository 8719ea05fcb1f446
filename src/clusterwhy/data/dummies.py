"""Reading the dummies of one category as that category."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..support.arrays import Mask
from .column import Column
from .table import Table


@dataclass(frozen=True)
class Dummies:
    """Sets of flags of which no row has more than one. A row that has none is in a category of its own."""

    groups: tuple[tuple[Column, ...], ...]

    @classmethod
    def find(cls, table: Table) -> Self:
        groups: list[list[Column]] = []
        taken: list[Mask] = []
        for column in table.columns:
            values = table[column]
            is_set = values == 1
            if not is_set.any() or not (is_set | (values == 0)).all():
                continue
            # Dummies stand side by side. Further back, two rare flags would too often miss each other by chance.
            if groups and not (taken[-1] & is_set).any():
                groups[-1].append(column)
                taken[-1] = taken[-1] | is_set
            else:
                groups.append([column])
                taken.append(is_set)
        return cls(tuple(tuple(group) for group in groups if len(group) > 1))

    def fold(self, table: Table) -> Table:
        """The table with one category in place of each set, under the name of its first flag."""
        if not self.groups:
            return table
        later = {flag.name for group in self.groups for flag in group[1:]}
        columns = {column.name: column for column in table.columns if column.name not in later}
        values = {name: table.values[name] for name in columns}
        for group in self.groups:
            name = group[0].name
            columns[name] = Column(name, "category", categories=(*(flag.name for flag in group), ""))
            values[name] = np.full(len(table), float(len(group)))
            for code, flag in enumerate(group):
                values[name][table[flag] == 1] = code
        return Table(columns.values(), values.values(), len(table))

    def names_in(self, column: Column) -> tuple[str, ...]:
        """The user's columns that a column of the folded table stands for."""
        group = next((group for group in self.groups if group[0].name == column.name), (column,))
        return tuple(flag.name for flag in group)

"""A table after reading: the one form that searches and rules work on."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from ..support.arrays import Floats, Indices, Mask, Values
from .column import Column

# The code of a category that fitting never saw.
UNSEEN = -1.0

# Rows copied at a time: few enough to stay in the cache while each column is taken from them.
_BLOCK = 4096
# Searches read most columns of a wider table only once, to screen them. Smaller copies cost too little to matter.
_MOST_COPIED_COLUMNS, _MOST_COPIED_CELLS = 200, 500_000


def missing_mask(values: Values) -> Mask:
    """Where the values are NaN. Unlike ``np.isnan``, it takes an array of objects."""
    return values != values


class Table:
    """Columns, each with one float64 array in which NaN is a missing value.

    A category's values are indices into ``Column.categories``, or ``UNSEEN``. A column of integers that float64 cannot
    tell apart is an object array of Python integers, so that comparisons stay exact. The arrays may be views of the
    user's data: never write to them. ``row_index`` is the index of the pandas frame that they came from.
    """

    def __init__(self, columns: Iterable[Column], values: Iterable[Values], n_rows: int, row_index: Any = None) -> None:
        self.columns = tuple(columns)
        self.values: Mapping[str, Values] = {
            column.name: array for column, array in zip(self.columns, values, strict=True)
        }
        self.n_rows = n_rows
        self.row_index = row_index

    @classmethod
    def from_matrix(cls, columns: Sequence[Column], matrix: Floats) -> Self:
        """The inverse of :meth:`matrix`."""
        return cls(columns, matrix.T, len(matrix))

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, column: Column) -> Values:
        return self.values[column.name]

    def take(self, rows: Indices | Mask | slice) -> "Table":
        """Some rows. Those of a wide table are not copied, since every fold of every search takes its own."""
        if isinstance(rows, slice):
            n_rows = len(range(self.n_rows)[rows])
        else:
            rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
            n_rows = len(rows)
            if len(self.columns) > _MOST_COPIED_COLUMNS and n_rows * len(self.columns) > _MOST_COPIED_CELLS:
                return _TakenRows(self, rows)
        return Table(self.columns, (array[rows] for array in self.values.values()), n_rows)

    def select(self, columns: Iterable[Column]) -> "Table":
        """Some columns, without a copy."""
        chosen = tuple(columns)
        return Table(chosen, (self[column] for column in chosen), self.n_rows, self.row_index)

    def chosen_for(self, codes: Indices) -> "Table":
        """The columns to search for these labels, where -1 hides a row's. Only a matrix has any others to choose."""
        return self

    def gather(self, columns: Sequence[Column]) -> "Table":
        """Some columns, each in one run of memory. Those of an array stored by row are copied, in one pass over it."""
        scattered = {c.name: np.empty_like(self[c], order="C") for c in columns if not self[c].flags.c_contiguous}
        for start in range(0, self.n_rows, _BLOCK) if scattered else ():
            for name, copy in scattered.items():
                copy[start : start + _BLOCK] = self.values[name][start : start + _BLOCK]
        return Table(columns, (scattered.get(column.name, self[column]) for column in columns), self.n_rows)

    def matrix(self) -> Floats:
        """A (rows, columns) copy in float64, stored by column."""
        matrix = np.empty((self.n_rows, len(self.columns)), order="F")
        for index, array in enumerate(self.values.values()):
            matrix[:, index] = array
        return matrix


class ValuesOnDemand(Mapping[str, Values]):
    """The ``values`` of a table that makes a column's array each time that it is asked for, and keeps none."""

    def __init__(self, columns: Sequence[Column], read: Callable[[str], Values]) -> None:
        self._columns, self._read = columns, read

    def __getitem__(self, name: str) -> Values:
        return self._read(name)

    def __iter__(self) -> Iterator[str]:
        return (column.name for column in self._columns)

    def __len__(self) -> int:
        return len(self._columns)


class _TakenRows(Table):
    """Some rows of another table."""

    def __init__(self, whole: Table, rows: Indices) -> None:
        self.columns, self.n_rows, self.row_index = whole.columns, len(rows), None
        self._whole, self._rows = whole, rows.copy()

    @property
    def values(self) -> Mapping[str, Values]:  # type: ignore[override]
        return ValuesOnDemand(self.columns, lambda name: self._whole.values[name][self._rows])

    def __getitem__(self, column: Column) -> Values:
        return self._whole[column][self._rows]

    def take(self, rows: Indices | Mask | slice) -> Table:
        return self._whole.take(self._rows[rows])

    def select(self, columns: Iterable[Column]) -> Table:
        return self._whole.select(columns).take(self._rows)

    def gather(self, columns: Sequence[Column]) -> Table:
        return Table(columns, (self[column] for column in columns), self.n_rows)


def beside(left: Table, right: Table) -> Table:
    """The columns of two tables that have the same rows."""
    return Table((*left.columns, *right.columns), (*left.values.values(), *right.values.values()), len(left))


def stack(tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same columns."""
    columns = tables[0].columns
    values = (np.concatenate([table[column] for table in tables]) for column in columns)
    return Table(columns, values, sum(map(len, tables)))

"""A table whose many words, which are mostly zero, are held in one sparse matrix."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..support.arrays import Indices, Mask, Values
from .column import Column
from .table import Table, ValuesOnDemand, beside

if TYPE_CHECKING:
    from scipy.sparse import csc_array


class SparseTable(Table):
    """Reads as any table: a sparse column is made dense each time that it is asked for, and is not kept.

    Parameters
    ----------
    dense
        The values of the columns that are not in the matrix, by name.
    matrix, places
        A matrix in canonical form, and each sparse column's place in it, by name. It may hold further columns.
    """

    def __init__(
        self,
        columns: Iterable[Column],
        dense: Mapping[str, Values],
        matrix: "csc_array",
        places: Mapping[str, int],
        row_index: Any = None,
    ) -> None:
        self.columns, self.n_rows, self.row_index = tuple(columns), matrix.shape[0], row_index
        self.sparse_columns = tuple(column for column in self.columns if column.name in places)
        self.dense_columns = tuple(column for column in self.columns if column.name not in places)
        self._dense = {column.name: dense[column.name] for column in self.dense_columns}
        self._matrix, self._places = matrix, places

    @property
    def values(self) -> Mapping[str, Values]:  # type: ignore[override]
        return ValuesOnDemand(self.columns, self._values_named)

    def __getitem__(self, column: Column) -> Values:
        return self._values_named(column.name)

    def _values_named(self, name: str) -> Values:
        if name in self._dense:
            return self._dense[name]
        matrix, place = self._matrix, self._places[name]
        stored = slice(matrix.indptr[place], matrix.indptr[place + 1])
        values = np.zeros(self.n_rows)
        values[matrix.indices[stored]] = matrix.data[stored]
        return values

    def sparse_matrix(self) -> "csc_array":
        """The values of ``sparse_columns``, in their order. It may be the table's own: never write to it."""
        places = [self._places[column.name] for column in self.sparse_columns]
        return self._matrix if places == list(range(self._matrix.shape[1])) else self._matrix[:, places]

    def take(self, rows: Indices | Mask | slice) -> "SparseTable":
        if isinstance(rows, slice) and range(self.n_rows)[rows] == range(self.n_rows):
            return self
        dense = {name: values[rows] for name, values in self._dense.items()}
        places = {column.name: place for place, column in enumerate(self.sparse_columns)}
        return SparseTable(self.columns, dense, self.sparse_matrix()[np.arange(self.n_rows)[rows]], places)

    def select(self, columns: Iterable[Column]) -> Table:
        chosen = tuple(columns)
        if all(column.name in self._dense for column in chosen):
            return super().select(chosen)
        return SparseTable(chosen, self._dense, self._matrix, self._places, self.row_index)

    def gather(self, columns: Sequence[Column]) -> Table:
        """Some columns, in a dense table."""
        return Table(columns, (self[column] for column in columns), self.n_rows).gather(columns)


def condensed(table: Table) -> Table:
    """A dense table in which the same rows are equal: two random sums stand for all the sparse columns."""
    if not isinstance(table, SparseTable):
        return table
    sums = table.sparse_matrix() @ np.random.default_rng(0).random((len(table.sparse_columns), 2))
    return beside(table.select(table.dense_columns), Table.from_matrix([Column("\0sum"), Column("\0other")], sums))

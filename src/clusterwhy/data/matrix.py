"""A matrix that is mostly zeros, with any columns of annotations beside it. It is made dense a column at a time."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..support.arrays import Indices, Values
from ..support.errors import InputError

if TYPE_CHECKING:
    from .source import Cells

MAX_MATRIX_COLUMNS = 100_000
_BLOCK_CELLS = 5_000_000  # Of a dense array, converted at a time: SciPy takes several times their memory.


@dataclass(frozen=True, eq=False)
class Matrix:
    """The columns of a source that holds a matrix: first the matrix's, then the annotations.

    Attributes
    ----------
    values
        A SciPy CSR or CSC matrix with sorted indices and no duplicates. It may be the user's own: never write to it.
    annotations
        Columns that can give labels or be profiled, and that no rule is sought in.
    """

    values: Any
    annotations: Sequence["Cells"] = ()

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def holds_amounts(self) -> bool:
        """Whether no value is negative, as with counts, so that a zero means "none"."""
        return bool(np.fmin.reduce(self.values.data, initial=0) >= 0)

    def cells(self, position: int) -> "Cells":
        if position >= self.width:
            return self.annotations[position - self.width]
        read = _spread_column if self.values.format == "csc" else _find_in_rows
        values = read(self.values, position)
        return values.astype(np.uint8) if values.dtype == bool else values

    def take_columns(self, positions: Indices) -> "Matrix":
        """Some columns, in one pass over the entries, and stored so that each is then quick to read."""
        return Matrix(self.values[:, positions].tocsc())


def is_sparse(data: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(data)


def is_anndata(data: Any) -> bool:
    anndata = sys.modules.get("anndata")
    return anndata is not None and isinstance(data, anndata.AnnData)


def compressed(values: Any) -> Any:
    """A sparse matrix of any format, or a dense one, as :class:`Matrix` holds it. It is copied only if need be."""
    from scipy import sparse

    if hasattr(values, "to_memory"):  # AnnData has left it on disk.
        values = values.to_memory()
    if len(values.shape) != 2:
        raise InputError("Got a sparse array that is not a table. Reshape your data: reshape(1, -1) makes one row.")
    n_rows, width = values.shape
    if width > MAX_MATRIX_COLUMNS:
        raise InputError(f"The matrix has {width:,} columns, and the limit is {MAX_MATRIX_COLUMNS:,}.")
    if values.dtype.kind not in "fiub":
        raise InputError(f"The matrix must hold real numbers, not {values.dtype}.")
    if not sparse.issparse(values):
        step, dtype = _BLOCK_CELLS // max(width, 1), np.float32 if values.dtype == np.float16 else values.dtype
        blocks = (np.asarray(values[start : start + step], dtype) for start in range(0, max(n_rows, 1), step))
        return sparse.vstack(list(map(sparse.csr_array, blocks)), format="csr")
    if values.format not in ("csr", "csc"):
        values = values.tocsr()
    if not values.has_canonical_format:
        values = values.copy()
        values.sum_duplicates()
    return values


def _spread_column(columns: Any, column: int) -> Values:
    """One column of a CSC matrix. SciPy's indexing builds a new matrix for each, which is slow."""
    found, stored = np.zeros(columns.shape[0], columns.dtype), slice(*columns.indptr[column : column + 2])
    found[columns.indices[stored]] = columns.data[stored]
    return found


def _find_in_rows(rows: Any, column: int) -> Values:
    """One column of a CSR matrix, by bisecting all its rows at once. SciPy would read every entry."""
    found = np.zeros(rows.shape[0], rows.dtype)
    if not rows.nnz:
        return found
    place, ends = rows.indptr[:-1].astype(np.intp), rows.indptr[1:]
    for power in reversed(range(int((ends - place).max()).bit_length())):
        further = place + (1 << power)
        is_before = (further <= ends) & (rows.indices.take(further - 1, mode="clip") < column)
        place = np.where(is_before, further, place)
    is_stored = (place < ends) & (rows.indices.take(place, mode="clip") == column)
    found[is_stored] = rows.data[place[is_stored]]
    return found

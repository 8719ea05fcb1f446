"""A matrix's leading components, on which its rows are clustered."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from ..support.arrays import Mask, thin
from ..support.errors import InputError
from ..support.threads import one_thread
from .column import Column
from .matrix import Matrix
from .table import Table
from .vectors import rotate_evenly

_FIT_ROWS, _FIT_COLUMNS = 5000, 2000  # The sample that is made dense. Leading components hardly change with more.
_MOST_COMPONENTS = 32  # Single-cell studies keep 30 to 50.
_BLOCK_ENTRIES = 10_000_000


def leading_components(matrix: Matrix, is_used: Mask) -> Table:
    """Each row's place in the truncated SVD of the used columns that vary most, centred.

    Raw counts are first scaled to the same total in each row, and logged. Else the rows would part by their totals.
    """
    values, n_rows = matrix.values, matrix.values.shape[0]
    sample = _finite(values[thin(n_rows, _FIT_ROWS)])
    are_counts = matrix.holds_amounts and not (sample.data % 1).any() and np.count_nonzero(is_used) > _MOST_COMPONENTS
    total = float(np.median(sample @ is_used)) or 1.0

    def prepared(rows: sparse.csr_array) -> sparse.csr_array:
        if are_counts:
            scales = total / np.maximum(rows @ is_used, 1)
            rows.data = np.log1p(rows.data * np.repeat(scales, np.diff(rows.indptr)))
        return rows

    sample = prepared(sample)
    variances = np.where(is_used, sample.power(2).mean(axis=0) - sample.mean(axis=0) ** 2, 0)
    chosen = np.sort(np.argsort(-variances, kind="stable")[: min(_FIT_COLUMNS, np.count_nonzero(variances > 0))])
    if not len(chosen):
        raise InputError("No column of the matrix varies, so there is nothing to cluster.")
    dense = sample[:, chosen].toarray()
    dense -= dense.mean(axis=0)
    with one_thread():
        _, _, axes = randomized_svd(dense, min(_MOST_COMPONENTS, *dense.shape), random_state=0)
    axes = rotate_evenly(axes.T).T
    step = max(1, n_rows * _BLOCK_ENTRIES // values.nnz)
    blocks = (prepared(_finite(values[start : start + step]))[:, chosen] @ axes.T for start in range(0, n_rows, step))
    columns = [Column(f"component {at + 1}", position=at, width=len(axes)) for at in range(len(axes))]
    return Table.from_matrix(columns, np.concatenate(list(blocks)))


def _finite(rows: sparse.sparray) -> sparse.csr_array:
    """A copy in which missing and infinite values are zero."""
    copy = sparse.csr_array(rows, dtype=np.float64, copy=True)
    np.nan_to_num(copy.data, copy=False, posinf=0, neginf=0)
    return copy

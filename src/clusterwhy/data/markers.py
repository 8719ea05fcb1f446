"""Choosing, from one pass over a matrix's stored entries, the columns that may set each cluster apart."""

from collections.abc import Iterator

import numpy as np

from ..support.arrays import Floats, Indices, Mask
from ..support.compiled import kernel
from .matrix import Matrix

_EACH = 20  # Columns that a cluster takes by each measure. The measures agree on many.
# The columns become a dense table, of which each held-out fold has a copy. So tall matrices give fewer, within bounds.
_MOST_CELLS, _FEWEST_COLUMNS, _MOST_COLUMNS = 25_000_000, 100, 1000
_MOST_TALLIED = 5_000_000  # Clusters times columns in one pass.
_ROUNDING = 1e-10  # A variance that is so small a part of the mean square comes from adding up a constant.


def choose_markers(matrix: Matrix, codes: Indices, is_allowed: Mask, *, positive: bool) -> Indices:
    """The positions of all clusters' candidates. A row whose code is -1 plays no part.

    Each cluster ranks the columns by how well being non-zero picks out its rows, and by how far its mean lies above the
    others' or, unless ``positive``, below. Where not all fit, every cluster's first choice precedes any second one.
    """
    sizes = np.bincount(codes[codes >= 0])
    ranks = np.full(matrix.width, _EACH)
    for scores, varies in _scores(matrix, codes, sizes, positive):
        is_usable = varies & is_allowed
        if np.count_nonzero(is_usable) <= _FEWEST_COLUMNS:
            return np.flatnonzero(is_usable)
        telling = np.flatnonzero(is_usable & (scores > 0))
        best = telling[np.argsort(-scores[telling], kind="stable")[:_EACH]]
        ranks[best] = np.minimum(ranks[best], np.arange(len(best)))
    most = max(np.clip(_MOST_CELLS // matrix.values.shape[0], _FEWEST_COLUMNS, _MOST_COLUMNS), len(sizes))
    return np.sort(np.argsort(ranks, kind="stable")[: min(most, np.count_nonzero(ranks < _EACH))])


def _scores(matrix: Matrix, codes: Indices, sizes: Indices, positive: bool) -> Iterator[tuple[Floats, Mask]]:
    """For each cluster and measure, every column's score, and whether it varies at all."""
    n_rows, step = sizes.sum(), max(1, _MOST_TALLIED // matrix.width)
    for first in range(0, len(sizes), step):
        own_sizes = sizes[first : first + step]
        is_own = (codes >= first) & (codes < first + step)
        groups = np.where(is_own, codes - first, np.where(codes < 0, -1, len(own_sizes)))
        counts, sums, squares = tally(matrix, groups, len(own_sizes) + 1)
        all_counts, means, mean_squares = counts.sum(axis=0), sums.sum(axis=0) / n_rows, squares / n_rows
        varies = mean_squares - means**2 > _ROUNDING * mean_squares
        deviations = np.sqrt(np.where(varies, mean_squares - means**2, 1))
        for code in np.flatnonzero(own_sizes):
            excess = (sums[code] / own_sizes[code] - means) / deviations
            f1 = 2 * counts[code] / (own_sizes[code] + all_counts)
            yield np.where(excess > 0, f1, 0), varies
            yield excess, varies
            if not positive:
                yield -excess, varies


def tally(matrix: Matrix, groups: Indices, n_groups: int) -> tuple[Floats, Floats, Floats]:
    """By group and column, the count and the sum of the finite, non-zero values. By column, their sum of squares."""
    values = matrix.values
    totals, squares = np.zeros((n_groups, matrix.width, 2)), np.zeros(matrix.width)
    _add_entries(values.data, values.indices, values.indptr, values.format == "csr", groups, totals, squares)
    return totals[:, :, 0], totals[:, :, 1], squares


@kernel
def _add_entries(
    data: Floats, indices: Indices, starts: Indices, by_row: bool, groups: Indices, totals: Floats, squares: Floats
) -> None:
    for line in range(len(starts) - 1):
        for entry in range(starts[line], starts[line + 1]):
            other = np.intp(indices[entry])
            row, column = (line, other) if by_row else (other, line)
            group, value = groups[row], np.float64(data[entry])
            if group >= 0 and value != 0 and np.isfinite(value):
                totals[group, column, 0] += 1
                totals[group, column, 1] += value
                squares[column] += value * value

"""Choosing, from one pass over a matrix's stored entries, the columns that may set each cluster apart."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats, Indices, Mask
from ..support.compiled import kernel
from .matrix import Matrix

_EACH = 20  # Columns that a cluster takes by each measure. The measures agree on many.
# The columns become a dense table, of which each held-out fold has a copy. So tall matrices give fewer, within bounds.
_MOST_CELLS, _FEWEST_COLUMNS, _MOST_COLUMNS = 25_000_000, 100, 1000
_MOST_TALLIED = 5_000_000  # Clusters times columns in one pass.
_ROUNDING = 1e-10  # A variance that is so small a part of the mean square comes from adding up a constant.


class Moments(NamedTuple):
    """Of some rows: their weight and, by column, that of the finite, non-zero values, their sum and their squares'."""

    weight: float
    non_zero: Floats
    sums: Floats
    squares: Floats

    @property
    def means(self) -> Floats:
        return self.sums / self.weight

    @property
    def variances(self) -> Floats:
        mean_squares = self.squares / self.weight
        variances = mean_squares - self.means**2
        return np.where(variances > _ROUNDING * mean_squares, variances, 0)

    def without(self, part: "Moments") -> "Moments":
        return Moments(
            self.weight - part.weight, self.non_zero - part.non_zero, self.sums - part.sums, self.squares - part.squares
        )


def choose_markers(matrix: Matrix, codes: Indices, is_allowed: Mask, *, positive: bool) -> Indices:
    """The positions of all clusters' candidates. A row whose code is -1 plays no part.

    Each cluster ranks the columns by how well being non-zero picks out its rows, and by how far its mean lies above the
    others' or, unless ``positive``, below. Where not all fit, every cluster's first choice precedes any second one.
    """
    sizes = np.bincount(codes[codes >= 0])
    ranks = np.full(matrix.width, _EACH)
    for scores, varies in _scores(matrix, codes, positive):
        is_usable = varies & is_allowed
        if np.count_nonzero(is_usable) <= _FEWEST_COLUMNS:
            return np.flatnonzero(is_usable)
        telling = np.flatnonzero(is_usable & (scores > 0))
        best = telling[np.argsort(-scores[telling], kind="stable")[:_EACH]]
        ranks[best] = np.minimum(ranks[best], np.arange(len(best)))
    most = max(np.clip(_MOST_CELLS // matrix.values.shape[0], _FEWEST_COLUMNS, _MOST_COLUMNS), len(sizes))
    return np.sort(np.argsort(ranks, kind="stable")[: min(most, np.count_nonzero(ranks < _EACH))])


def _scores(matrix: Matrix, codes: Indices, positive: bool) -> Iterator[tuple[Floats, Mask]]:
    """For each cluster and measure, every column's score, and whether it varies at all."""
    for _, own, whole in moments_by_cluster(matrix, codes):
        varies = whole.variances > 0
        excess = (own.means - whole.means) / np.sqrt(np.where(varies, whole.variances, 1))
        f1 = 2 * own.non_zero / (own.weight + whole.non_zero)
        yield np.where(excess > 0, f1, 0), varies
        yield excess, varies
        if not positive:
            yield -excess, varies


def moments_by_cluster(
    matrix: Matrix, codes: Indices, weights: Floats | None = None
) -> Iterator[tuple[int, Moments, Moments]]:
    """For each cluster that has rows: its code, its moments, and those of all rows whose code is not -1."""
    weights = np.ones(len(codes)) if weights is None else weights
    sizes, step = np.bincount(codes[codes >= 0], weights[codes >= 0]), max(1, _MOST_TALLIED // matrix.width)
    for first in range(0, len(sizes), step):
        own_sizes = sizes[first : first + step]
        is_own = (codes >= first) & (codes < first + step)
        groups = np.where(is_own, codes - first, np.where(codes < 0, -1, len(own_sizes)))
        totals, values = np.zeros((len(own_sizes) + 1, matrix.width, 3)), matrix.values
        _add_entries(values.data, values.indices, values.indptr, values.format == "csr", groups, weights, totals)
        whole = Moments(float(sizes.sum()), *totals.sum(axis=0).T)
        for at in np.flatnonzero(own_sizes).tolist():
            yield first + at, Moments(float(own_sizes[at]), *totals[at].T), whole


@kernel
def _add_entries(
    data: Floats, indices: Indices, starts: Indices, by_row: bool, groups: Indices, weights: Floats, totals: Floats
) -> None:
    for line in range(len(starts) - 1):
        for entry in range(starts[line], starts[line + 1]):
            other = np.intp(indices[entry])
            row, column = (line, other) if by_row else (other, line)
            group, value = groups[row], np.float64(data[entry])
            if group >= 0 and value != 0 and np.isfinite(value):
                totals[group, column, 0] += weights[row]
                totals[group, column, 1] += weights[row] * value
                totals[group, column, 2] += weights[row] * value * value

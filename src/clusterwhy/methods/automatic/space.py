"""From a table of any kinds of column to points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...data.dummies import Dummies
from ...data.scales import positions
from ...data.scaling import RobustScaler
from ...data.table import Table, missing_mask
from ...support.arrays import Floats, Indices, Mask
from ...support.threads import in_threads, one_thread
from .points import Points
from .relevance import copy_weights, step_of

_DONORS = 500  # Rows from which a missing value may be taken.
_BLOCK_CELLS = 2_000_000  # Scaled or filled at a time, which bounds the memory.
_CATEGORY_DISTANCE = np.sqrt(2)  # The root mean square difference between two rows of a standardised measure.


@dataclass(frozen=True)
class Space:
    """Maps rows to :class:`Points`. A row's point never depends on the rows beside it.

    Attributes
    ----------
    weights
        A factor for each axis of the scaler.
    donors
        Scaled rows. A missing number is taken from the one that is nearest in the other columns.
    origin
        Points without rows, which hold the principal components.
    ignored
        The names of the columns that were left out as noise.
    """

    dummies: Dummies
    scaler: RobustScaler
    weights: Floats
    donors: Floats
    origin: Points
    ignored: tuple[str, ...]

    @classmethod
    def fit(cls, table: Table, dummies: Dummies, is_kept: Mask) -> Self:
        """``is_kept`` marks the columns to use, among those of the table with its ``dummies`` folded."""
        table = dummies.fold(table)
        ignored = [column for column, kept in zip(table.columns, is_kept, strict=True) if not kept]
        table = table.select(column for column, kept in zip(table.columns, is_kept, strict=True) if kept)
        scaler = RobustScaler.fit(table)
        axes, is_missing = scaler.transform(table), _missing_numbers(scaler, table)
        weights = copy_weights(axes, scaler.encoder.source)
        weights *= np.where(scaler.is_measure, 1, _CATEGORY_DISTANCE)
        heights, steps = heights_of(scaler) * weights, steps_of(scaler, axes) * weights
        axes *= weights
        donors = axes[np.argsort(is_missing.sum(axis=1), kind="stable")[: min(_DONORS, -(-len(axes) // 2))]]
        _fill(axes, is_missing, donors)
        origin = Points.without_rows(axes, heights, steps)
        names = tuple(name for column in ignored for name in dummies.names_in(column))
        return cls(dummies, scaler, weights, donors, origin, names)

    def transform(self, table: Table) -> Points:
        table = self.dummies.fold(table)
        axes = self.scaler.transform(table)
        axes *= self.weights
        _fill(axes, _missing_numbers(self.scaler, table), self.donors)
        return self.origin.alike(axes)


def in_blocks(predict: Callable[[Table], Indices], table: Table, width: int) -> Indices:
    """``predict`` on a block of rows at a time, where a row takes ``width`` numbers."""
    block = max(1, _BLOCK_CELLS // width)
    parts = (table.take(slice(start, start + block)) for start in range(0, len(table), block))
    with one_thread():
        return np.concatenate([np.empty(0, np.intp), *in_threads(predict, parts)])


def heights_of(scaler: RobustScaler) -> Floats:
    """For each axis, the value of a flag or category that is set, or zero for a measure."""
    return np.where(scaler.is_measure, 0, 1 / scaler.scale)


def steps_of(scaler: RobustScaler, axes: Floats) -> Floats:
    """For each axis, the distance between neighbouring values. A change of category moves along two axes at once."""
    return np.where(np.isnan(scaler.encoder.category), [step_of(axis) for axis in axes.T], 2 * heights_of(scaler))


def _missing_numbers(scaler: RobustScaler, table: Table) -> Mask:
    """As (rows, axes). A missing category needs no filling: it is the same distance from every other."""
    encoder = scaler.encoder
    is_missing = np.zeros((len(table), len(encoder.source)), bool, order="F")
    for axis in np.flatnonzero(np.isnan(encoder.category)):
        column = encoder.columns[encoder.source[axis]]
        is_missing[:, axis] = missing_mask(positions(column, table[column]))
    return is_missing


def _fill(axes: Floats, is_missing: Mask, donors: Floats) -> None:
    """Fill in place. The median would put the row between the groups, where it would hide the valley."""
    incomplete, step = np.flatnonzero(is_missing.any(axis=1)), _BLOCK_CELLS // axes.shape[1] + 1
    for start in range(0, len(incomplete), step):
        rows = incomplete[start : start + step]
        is_known = ~is_missing[rows]
        distances = is_known @ (donors**2).T - 2 * (axes[rows] * is_known) @ donors.T
        axes[rows] = np.where(is_known, axes[rows], donors[distances.argmin(axis=1)])

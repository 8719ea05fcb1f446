"""Rows as points, for the steps that need distances."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from ..support.arrays import Floats, Indices, thin
from ..support.threads import in_threads
from .column import Column
from .scales import positions
from .table import Table

LinearScaling = Literal["none", "minmax", "standard"]

MAX_INDICATORS = 30  # For one column. More would cost memory for categories that few rows have.

# Cells converted at a time, so that a table stored by row is read from memory once.
_BLOCK = 100_000
_FEWEST_BLOCK_ROWS = 2048  # Shorter blocks spend their time in Python.
_MEDIAN_ROWS = 20_000  # They place a median within a percentile.


@dataclass(frozen=True)
class Encoder:
    """Maps rows to finite points: medians for missing values, indicators in place of categories, then ``(x - m) / s``.

    Each array has an entry for each axis.

    Attributes
    ----------
    source
        The index of the axis's column.
    category
        The code that an indicator marks, or NaN on the axis of a number, date or scale.
        Only the commonest categories get one.
    fill, low, high
        What stands for a missing value, for minus infinity and for infinity.
    shift, scale
        ``m`` and ``s``. Indicators are not scaled.
    """

    columns: tuple[Column, ...]
    source: Indices
    category: Floats
    fill: Floats
    low: Floats
    high: Floats
    shift: Floats
    scale: Floats

    @classmethod
    def fit(cls, table: Table, scaling: LinearScaling = "minmax") -> Self:
        def fit_axes(index: int) -> list[tuple[float, ...]]:
            """For each axis of one column, the fields from ``source`` to ``scale``."""
            column = table.columns[index]
            finite = np.ascontiguousarray(positions(column, table[column]), np.float64)
            if not (is_finite := np.isfinite(finite)).all():
                finite = finite[is_finite]
            if column.is_nominal:
                counts = np.bincount(finite[finite >= 0].astype(np.intp))
                commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_INDICATORS])
                return [(index, float(code), 0.0, 0.0, 1.0, 0.0, 1.0) for code in commonest]
            finite = finite if finite.size else np.zeros(1)
            low, high = finite.min(), finite.max()
            fill = np.median(finite[thin(finite.size, _MEDIAN_ROWS)])
            shift, scale = (low, high - low) if scaling == "minmax" else (0.0, 1.0)
            if scaling == "standard" and high > low:  # The squares of the values themselves could overflow.
                shift, scale = finite.mean(), (high - low) * ((finite - low) / (high - low)).std()
            return [(index, np.nan, fill, low, high, shift, scale or 1.0)]

        each = in_threads if len(table) > _BLOCK else map
        axes = [axis for some in each(fit_axes, range(len(table.columns))) for axis in some]
        source, *rest = np.array(axes, dtype=np.float64).reshape(-1, 7).T
        return cls(table.columns, source.astype(np.intp), *rest)

    def transform(self, table: Table, order: Literal["C", "F"] = "F") -> Floats:
        """The points, as (rows, axes), stored by column unless ``order`` is ``"C"``."""
        points = np.empty((len(table), len(self.source)), order=order)
        step = max(_FEWEST_BLOCK_ROWS, _BLOCK // (len(self.source) or 1))

        def fill(rows: slice) -> None:
            block = points[rows] if order == "F" else np.empty(points[rows].shape, order="F")
            for axis, out in enumerate(block.T):
                column = self.columns[self.source[axis]]
                values = positions(column, table[column][rows])
                out[:] = values if np.isnan(self.category[axis]) else values == self.category[axis]
            for axis in np.flatnonzero(~np.isfinite(block).all(axis=0)).tolist():
                np.nan_to_num(
                    block[:, axis], copy=False, nan=self.fill[axis], posinf=self.high[axis], neginf=self.low[axis]
                )
            if self.shift.any() or (self.scale != 1).any():
                block -= self.shift
                block /= self.scale
            if order == "C":
                points[rows] = block

        in_threads(fill, (slice(start, start + step) for start in range(0, len(table), step)))
        return points

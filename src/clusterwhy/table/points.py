"""Rows as points, for the steps that need distances."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from .column import Column
from .table import Floats, Indices, Table

Scaling = Literal["none", "minmax", "standard"]

MAX_INDICATORS = 30


@dataclass(frozen=True)
class Embedding:
    """Maps rows to finite points: medians in place of gaps, indicators in place of categories, then ``(x - m) / s``.

    Each array has an entry for each axis.

    Attributes
    ----------
    source
        The index of the axis's column.
    category
        The code that an indicator marks, or NaN on the axis of a number or date. Only the commonest categories get one.
    fill, low, high
        What stands for a gap, for minus infinity and for infinity.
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
    def fit(cls, table: Table, scaling: Scaling = "minmax") -> Self:
        axes = []
        for index, column in enumerate(table.columns):
            values = table[column].astype(np.float64, copy=False)
            finite = values[np.isfinite(values)]
            if column.kind == "category":
                counts = np.bincount(finite[finite >= 0].astype(np.intp))
                commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_INDICATORS])
                axes += [(index, float(code), 0.0, 0.0, 1.0, 0.0, 1.0) for code in commonest]
                continue
            finite = finite if finite.size else np.zeros(1)
            low, high, fill = finite.min(), finite.max(), np.median(finite[:: max(1, finite.size // 20_000)])
            shift, scale = (low, high - low) if scaling == "minmax" else (0.0, 1.0)
            if scaling == "standard":
                shift, scale = finite.mean(), finite.std()
            axes.append((index, np.nan, fill, low, high, shift, scale or 1.0))
        source, *rest = np.array(axes, dtype=np.float64).reshape(-1, 7).T
        return cls(table.columns, source.astype(np.intp), *rest)

    def transform(self, table: Table) -> Floats:
        """The points, as (rows, axes), stored by column."""
        points = np.empty((len(table), len(self.source)), order="F")
        for axis, out in enumerate(points.T):
            values = table[self.columns[self.source[axis]]]
            if not np.isnan(self.category[axis]):
                out[:] = values == self.category[axis]
                continue
            out[:] = values
            if not np.isfinite(out).all():
                np.nan_to_num(out, copy=False, nan=self.fill[axis], neginf=self.low[axis], posinf=self.high[axis])
            out -= self.shift[axis]
            out /= self.scale[axis]
        return points

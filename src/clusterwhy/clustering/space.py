"""The space in which automatic k-means measures distance, scaled so that no one column decides everything."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..table.points import Embedding
from ..table.table import Floats, Table

_LONG_TAIL = 2.0  # Skewness.
_FARTHEST = 5.0  # Standard deviations.


@dataclass(frozen=True)
class Space:
    """Numbers are standardised and clipped, a long tail being pulled in first by asinh.

    Two different categories are 1 apart, as are the two values of a flag, however many or rare they are.

    Attributes
    ----------
    is_measure
        For each axis: whether it holds a number or date of more than two values.
    width
        The stretch around the median within which asinh is nearly straight. Zero where an axis is not bent.
    """

    embedding: Embedding
    is_measure: NDArray[np.bool_]
    width: Floats
    shift: Floats
    scale: Floats

    @classmethod
    def fit(cls, table: Table) -> Self:
        embedding = Embedding.fit(table, "minmax")
        points = embedding.transform(table)
        is_measure = ((points != 0) & (points != 1)).any(axis=0)
        width, shift = np.zeros((2, points.shape[1]))
        scale = np.where(np.isnan(embedding.category), 1.0, np.sqrt(2))
        for axis in np.flatnonzero(is_measure):
            values = points[:, axis] - _median(embedding)[axis]
            if abs(np.mean((values - values.mean()) ** 3)) > _LONG_TAIL * values.std() ** 3:
                width[axis] = np.median(np.abs(values[values != 0]))
                values = np.arcsinh(values / width[axis])
            shift[axis], scale[axis] = values.mean(), values.std() or 1.0
        return cls(embedding, is_measure, width, shift, scale)

    def transform(self, table: Table) -> Floats:
        """The points, as (rows, axes)."""
        points = self.embedding.transform(table)
        points -= np.where(self.is_measure, _median(self.embedding), 0)
        bent = self.width > 0
        points[:, bent] = np.arcsinh(points[:, bent] / self.width[bent])
        points -= self.shift
        points /= self.scale
        return np.clip(points, -_FARTHEST, _FARTHEST, out=points)


def _median(embedding: Embedding) -> Floats:
    return (embedding.fill - embedding.shift) / embedding.scale

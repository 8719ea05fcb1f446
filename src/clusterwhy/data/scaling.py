"""Scaling the columns before distances are measured, so that no one column decides everything."""

from dataclasses import dataclass
from typing import Literal, Self, get_args

import numpy as np

from ..support.arrays import Floats, Mask, thin
from ..support.errors import InputError, check_choice
from ..support.options import option
from .encoding import Encoder
from .table import Table

Scaling = Literal["none", "minmax", "standard", "tamed"]

_LONG_TAIL = 2.0  # The skewness of an exponential distribution. Longer tails are pulled in.
_FARTHEST = 5.0  # Standard deviations. A row farther out would get a cluster to itself.
_FIT_ROWS = 20_000  # Enough for a median, a mean and a deviation.
_SQUARABLE = 1e140  # Sums of squares of such values, or of their inverses, still fit in float64.


@dataclass(frozen=True)
class RobustScaler:
    """Numbers are standardised and clipped, a long tail being pulled in first by asinh.

    Two different categories are 1 apart, as are the two values of a flag, however many or rare they are.

    Attributes
    ----------
    is_measure
        For each axis: whether it holds a number or date of more than two values.
    width
        The stretch around the median within which asinh is nearly straight. Zero where an axis is not bent.
    """

    encoder: Encoder
    is_measure: Mask
    width: Floats
    shift: Floats
    scale: Floats

    @classmethod
    def fit(cls, table: Table) -> Self:
        encoder = Encoder.fit(table, "minmax")
        points = encoder.transform(table)
        is_measure = ((points != 0) & (points != 1)).any(axis=0)
        width, shift = np.zeros((2, points.shape[1]))
        scale = np.where(np.isnan(encoder.category), 1.0, np.sqrt(2))
        medians = _median(encoder)
        for axis in np.flatnonzero(is_measure):
            values = points[:, axis] - medians[axis]
            centred = values - values.mean()
            if abs(np.mean(centred * np.square(centred))) > _LONG_TAIL * values.std() ** 3:
                width[axis] = np.median(np.abs(values[values != 0]))
                values = np.arcsinh(values / width[axis])
            shift[axis], scale[axis] = values.mean(), values.std() or 1.0
        return cls(encoder, is_measure, width, shift, scale)

    def transform(self, table: Table) -> Floats:
        """The points, as (rows, axes)."""
        points = self.encoder.transform(table)
        points -= np.where(self.is_measure, _median(self.encoder), 0)
        for axis in np.flatnonzero(self.width):
            points[:, axis] = np.arcsinh(points[:, axis] / self.width[axis])
        points -= self.shift
        points /= self.scale
        return np.clip(points, -_FARTHEST, _FARTHEST, out=points)


# Both keep the order of each column's values, so a cut between points is a cut in the table.
Scaler = Encoder | RobustScaler


def _median(encoder: Encoder) -> Floats:
    return (encoder.fill - encoder.shift) / encoder.scale


def chosen_scaling(table: Table, scaling: Scaling | None) -> Scaling:
    """By default numbers stay as they are, but dates and categories have no unit in common with them."""
    if scaling is None:
        return "none" if all(column.kind == "number" for column in table.columns) else "tamed"
    check_choice("scaling", scaling, get_args(Scaling))
    return scaling


def measurable(points: Floats) -> Floats:
    """The points, with at least one axis, if their squares can be computed."""
    if not points.size:
        return np.zeros((len(points), max(1, points.shape[1])))
    largest = max(points.max(), -points.min())
    if largest and not 1 / _SQUARABLE < largest < _SQUARABLE:
        raise InputError(
            f"Cannot measure distances between values as extreme as {largest:.0e}. Use {option('scaling', 'minmax')}."
        )
    return points


def fit_scaler(table: Table, scaling: Scaling | None) -> Scaler:
    """``"tamed"`` is the scaling of the automatic k-means: standardised, with long tails pulled in."""
    scaling = chosen_scaling(table, scaling)
    if scaling == "tamed":
        return RobustScaler.fit(table.take(thin(len(table), _FIT_ROWS)))
    return Encoder.fit(table, scaling)


def encoder_of(scaler: Scaler) -> Encoder:
    """What says which column each axis stands for."""
    return scaler.encoder if isinstance(scaler, RobustScaler) else scaler

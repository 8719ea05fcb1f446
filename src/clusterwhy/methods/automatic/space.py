"""From a table of any kinds of column to points."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ...data.dummies import Dummies
from ...data.scaling import RobustScaler
from ...data.table import Table, missing_mask
from ...support.arrays import Floats, Mask
from .points import Points
from .relevance import copy_weights, depends_on_another, has_two_peaks, step_of

_COMPONENTS = 20  # Further ones add more noise than structure to a distance.
_DONORS = 500  # Rows from which a missing value may be taken.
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
    basis
        The principal components, as (axes, components).
    heights, steps
        As in :class:`Points`.
    ignored
        The names of the columns that were left out as noise.
    """

    dummies: Dummies
    scaler: RobustScaler
    weights: Floats
    donors: Floats
    centre: Floats
    basis: Floats
    heights: Floats
    steps: Floats
    ignored: tuple[str, ...]

    @classmethod
    def fit(cls, table: Table, dummies: Dummies, *, drop_noise: bool) -> Self:
        table = dummies.fold(table)
        is_kept = _can_hold_groups(table) if drop_noise else np.ones(len(table.columns), bool)
        if not is_kept.any():
            is_kept[:] = True
        ignored = [column for column, kept in zip(table.columns, is_kept, strict=True) if not kept]
        table = table.select(column for column, kept in zip(table.columns, is_kept, strict=True) if kept)
        scaler = RobustScaler.fit(table)
        axes, is_missing = scaler.transform(table), _missing_numbers(scaler, table)
        weights = copy_weights(axes, scaler.encoder.source)
        weights *= np.where(scaler.is_measure, 1, _CATEGORY_DISTANCE)
        axes *= weights
        donors = axes[np.argsort(is_missing.sum(axis=1), kind="stable")[: min(_DONORS, -(-len(axes) // 2))]]
        _fill(axes, is_missing, donors)
        centre = axes.mean(axis=0)
        basis = randomized_svd(axes - centre, min(_COMPONENTS, *axes.shape), random_state=0)[2].T
        heights = np.where(scaler.is_measure, 0, weights / scaler.scale)
        # A change of category moves along two axes at once.
        steps = np.where(np.isnan(scaler.encoder.category), [step_of(axis) for axis in axes.T], 2 * heights)
        names = tuple(name for column in ignored for name in dummies.names_in(column))
        return cls(dummies, scaler, weights, donors, centre, basis, heights, steps[:, None] * basis, names)

    def transform(self, table: Table) -> Points:
        table = self.dummies.fold(table)
        axes = self.scaler.transform(table) * self.weights
        _fill(axes, _missing_numbers(self.scaler, table), self.donors)
        return Points((axes - self.centre) @ self.basis, axes, self.heights, self.steps)


def _can_hold_groups(table: Table) -> Mask:
    """Groups show as a tie between columns, or as two peaks in one. A column with neither is noise."""
    is_kept = depends_on_another(table)
    for index in np.flatnonzero(~is_kept):
        alone = table.select([table.columns[index]])
        values = alone.matrix()[:, 0]
        values = values[np.isfinite(values)]
        if alone.columns[0].kind != "category" and len(values):
            values = values / (np.abs(values).max() or 1)
            is_kept[index] = has_two_peaks(values, step_of(values))
    return is_kept


def _missing_numbers(scaler: RobustScaler, table: Table) -> Mask:
    """As (rows, axes). A missing category needs no filling: it is the same distance from every other."""
    encoder = scaler.encoder
    is_missing = np.zeros((len(table), len(encoder.source)), bool, order="F")
    for axis in np.flatnonzero(np.isnan(encoder.category)):
        is_missing[:, axis] = missing_mask(table[encoder.columns[encoder.source[axis]]])
    return is_missing


def _fill(axes: Floats, is_missing: Mask, donors: Floats) -> None:
    """Fill in place. The median would put the row between the groups, where it would hide the valley."""
    rows = np.flatnonzero(is_missing.any(axis=1))
    is_known = ~is_missing[rows]
    distances = is_known @ (donors**2).T - 2 * (axes[rows] * is_known) @ donors.T
    axes[rows] = np.where(is_known, axes[rows], donors[distances.argmin(axis=1)])

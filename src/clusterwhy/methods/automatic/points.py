"""Rows as points: all that the clustering families know of a table."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.stats import rankdata
from sklearn.utils.extmath import randomized_svd

from ...models.wording import plural
from ...support.arrays import Floats, Indices, Mask
from ...support.errors import InputError

_COMPONENTS = 20  # Further ones add more noise than structure to a distance.
# With more axes than a sample has rows, the components stand in for them. Each copy of so many would take long.
_MOST_AXES = 2000


@dataclass(frozen=True)
class Points:
    """Rows in a space where Euclidean distance means dissimilarity.

    Attributes
    ----------
    coordinates
        The leading principal components of ``axes``, as (rows, components). Distances are measured here.
    axes
        The scaled and weighted columns, as (rows, axes), with an axis for each category.
        In a very wide table they are the coordinates.
    heights
        For each axis that marks a category or a flag, its value where it is set. Zero for a measure.
    steps
        For each axis, the move in ``coordinates`` from one of its values to the next, as (axes, components).
    centre, basis
        What turns ``axes`` into ``coordinates``.
    """

    coordinates: Floats
    axes: Floats
    heights: Floats
    steps: Floats
    centre: Floats
    basis: Floats

    @classmethod
    def of(cls, axes: Floats, heights: Floats, steps: Floats) -> "Points":
        """The rows, with their principal components. Here ``steps`` has one length for each axis."""
        return cls.without_rows(axes.copy("K"), heights, steps).alike(axes)

    @classmethod
    def without_rows(cls, axes: Floats, heights: Floats, steps: Floats) -> Self:
        """Only the components. It centres ``axes`` in place, which spares a copy."""
        centre = axes.mean(axis=0)
        axes -= centre
        basis = randomized_svd(axes, min(_COMPONENTS, *axes.shape), random_state=0)[2].T
        return cls(np.empty((0, basis.shape[1])), axes[:0].copy(), heights, steps[:, None] * basis, centre, basis)

    def alike(self, axes: Floats) -> "Points":
        """Other rows in the same space."""
        if axes.shape[1] <= _MOST_AXES:
            return replace(self, coordinates=(axes - self.centre) @ self.basis, axes=axes)
        coordinates = axes @ self.basis - self.centre @ self.basis
        zeros, identity = np.zeros(coordinates.shape[1]), np.eye(coordinates.shape[1])
        return Points(coordinates, coordinates, heights=zeros, steps=0 * identity, centre=zeros, basis=identity)

    def spread(self) -> Floats:
        """The coordinates with each value moved by up to half a step, as if at random.

        The moves are dealt by the values, so that the order of the columns and of their categories plays no part.
        """
        centred = self.axes - self.centre
        remoteness = (centred**2).sum(axis=1).round(9)
        rows, axes = (rankdata(key, "ordinal").astype(np.intp) - 1 for key in (remoteness, remoteness @ centred))
        moves = np.random.default_rng(0).uniform(-0.5, 0.5, centred.shape)
        return self.coordinates + moves[np.ix_(rows, axes)] @ self.steps

    def __len__(self) -> int:
        return len(self.coordinates)

    @property
    def is_measure(self) -> Mask:
        return self.heights == 0

    def take(self, rows: Indices | slice) -> "Points":
        return replace(self, coordinates=self.coordinates[rows], axes=self.axes[rows])


def count_distinct(points: Floats) -> int:
    return len(set(map(bytes, np.ascontiguousarray(points))))


def check_distinct(distinct: int, k: int) -> None:
    if distinct < k:
        raise InputError(f"Cannot make {k} clusters from {plural(distinct, 'distinct row')}.")

"""Rows as points: all that the clustering families know of a table."""

from dataclasses import dataclass, replace

from ...support.arrays import Floats, Indices, Mask


@dataclass(frozen=True)
class Points:
    """Rows in a space where Euclidean distance means dissimilarity.

    Attributes
    ----------
    coordinates
        The leading principal components of ``axes``, as (rows, components). Distances are measured here.
    axes
        The scaled and weighted columns, as (rows, axes), with an axis for each category.
    heights
        For each axis that marks a category or a flag, its value where it is set. Zero for a measure.
    steps
        For each axis, the move in ``coordinates`` from one of its values to the next, as (axes, components).
    """

    coordinates: Floats
    axes: Floats
    heights: Floats
    steps: Floats

    def __len__(self) -> int:
        return len(self.coordinates)

    @property
    def is_measure(self) -> Mask:
        return self.heights == 0

    def take(self, rows: Indices | slice) -> "Points":
        return replace(self, coordinates=self.coordinates[rows], axes=self.axes[rows])

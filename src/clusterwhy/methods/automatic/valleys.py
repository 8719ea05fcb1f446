"""How far the density of rows falls between clusters: 0 where a border cuts through a crowd, and 1 across a gap."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import ndtr
from sklearn.metrics import euclidean_distances

from ...support.arrays import Floats, Indices, cross_counts
from .points import Points
from .pool import centres_of, nearest_neighbours

# Places on the line from one cluster's centre, at 0, to another's, at 1.
_BINS = 16
_PLACES = np.arange(-_BINS // 2, 3 * _BINS // 2 + 1) / _BINS
_BORDERS = _PLACES[(_PLACES > 0.1) & (_PLACES < 0.9)]
_PEAKS = _PLACES[np.abs(_PLACES) <= 0.25]
_WINDOW = 0.19  # Rows are counted this far to either side. A narrower window finds dips that are chance.
_BLURS = 0.03 * 1.2 ** np.arange(22)  # From next to none, to more than the distance between the centres.
_PAST_BORDER = ndtr((_PLACES[:, None] - _BORDERS + _WINDOW) / _BLURS[:, None, None])
_NEAR_PEAK = np.subtract(
    *(ndtr((_PLACES[:, None] - _PEAKS + side) / _BLURS[:, None, None]) for side in (_WINDOW, -_WINDOW))
)

_BRIDGE = 0.5  # A cluster with this share of the rows of two others can fill the valley between them.

_FEW_DIMENSIONS, _MOST_VARIANCE = 3, 0.99  # In more dimensions, a sample is too sparse to trace a curved gap.
_MUTUAL_NEIGHBOURS = 16  # With fewer, a thin ring breaks by chance.
_STRAY_LINKS = 5  # Pairs of mutual neighbours that a row or two in a gap can make.


class Valleys:
    """Measures the valleys between the clusters of any partition of some points."""

    def __init__(self, points: Points) -> None:
        self.points = points
        variances = points.coordinates.var(axis=0)
        is_flat = variances[:_FEW_DIMENSIONS].sum() >= _MOST_VARIANCE * variances.sum()
        self.sees_shapes = bool(is_flat and points.is_measure.all())

    @cached_property
    def neighbours(self) -> Indices:
        """Of the spread rows, since each category or repeated value would otherwise be an island."""
        return nearest_neighbours(self.points.spread(), _MUTUAL_NEIGHBOURS)

    def mean_depth(self, labels: Indices) -> float:
        """The mean over pairs of rows from different clusters.

        Two clusters are parted by the deepest valley on the easiest way between them, through any others.
        A cluster that is much smaller than both is itself a valley on that way.
        """
        sizes = np.bincount(labels)
        if len(sizes) < 2:
            return 0.0
        depths = np.maximum(self._along_lines(labels), self._across_gaps(labels))
        smaller = np.minimum.outer(sizes, sizes)
        for between, size in enumerate(sizes):
            through = np.maximum(np.maximum.outer(depths[between], depths[between]), 1 - size / (_BRIDGE * smaller))
            depths = np.minimum(depths, through)
        return float(np.average(depths, weights=np.triu(np.outer(sizes, sizes), 1)))

    def shallowest(self, labels: Indices) -> tuple[float, float]:
        """The least depth between any two clusters: along the line between their centres, and across a gap."""
        line, gap = (squareform(depths(labels), checks=False) for depths in (self._along_lines, self._across_gaps))
        return float(line.min()), float(gap.min())

    def _along_lines(self, labels: Indices) -> Floats:
        """For each pair, rows at the emptiest border on the line between the centres, against the lower peak."""
        coordinates, sizes = self.points.coordinates, np.bincount(labels)
        k, centres = len(sizes), centres_of(coordinates, labels)
        lengths = np.maximum(euclidean_distances(centres, squared=True), 1e-12)
        residuals = coordinates - centres[labels]
        along = residuals @ centres.T
        along -= along[np.arange(len(labels)), labels][:, None]
        # A row pulls its own centre towards itself, which in many dimensions would look like a valley.
        along += ((residuals**2).sum(axis=1) / np.maximum(sizes - 1, 1)[labels])[:, None]
        places = np.clip(np.rint((along / lengths[labels] - _PLACES[0]) * _BINS), 0, len(_PLACES) - 1).astype(np.intp)
        pairs = labels[:, None] * k + np.arange(k)
        counts = cross_counts(pairs.ravel(), places.ravel(), k * k, len(_PLACES)).reshape(k, k, 1, -1)
        # The space between a column's neighbouring values is no valley. A blur of half that step just fills it.
        steps = squareform(pdist(centres @ self.points.steps.T, "chebyshev")) / lengths
        blurs = np.searchsorted(_BLURS[:-1], steps / 2)
        past = (counts @ _PAST_BORDER[blurs])[:, :, 0]
        peaks = (counts @ _NEAR_PEAK[blurs])[:, :, 0].max(axis=2)
        lowest = (past + past.transpose(1, 0, 2)[:, :, ::-1]).min(axis=2)
        # The root of a count has a standard error of a half. Two of those are allowed for chance.
        return np.clip(1 - (np.sqrt(lowest) + 1) ** 2 / np.maximum(np.minimum(peaks, peaks.T), 1), 0, 1)

    def _across_gaps(self, labels: Indices) -> Floats:
        """For each pair, 1 if next to no mutual neighbours link them, whatever their shapes."""
        sizes = np.bincount(labels)
        if not self.sees_shapes or self.points.coordinates.shape[1] == 1:  # On a line, chance makes such gaps.
            return np.zeros((len(sizes), len(sizes)))
        first, second = self._mutual_neighbours
        links = cross_counts(labels[first], labels[second], len(sizes), len(sizes))
        # A handful of outliers has few links to anything.
        allowed = _STRAY_LINKS * np.minimum(np.minimum.outer(sizes, sizes) / _MUTUAL_NEIGHBOURS, 1) ** 2
        return np.clip(2 - (links + 1) / allowed, 0, 1)

    @cached_property
    def _mutual_neighbours(self) -> tuple[Indices, Indices]:
        """Each pair in both orders."""
        rows = np.arange(len(self.points))
        first, place = np.nonzero((self.neighbours[self.neighbours] == rows[:, None, None]).any(axis=2))
        return first, self.neighbours[first, place]

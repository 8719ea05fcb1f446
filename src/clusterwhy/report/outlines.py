"""The density map as outlines, which are drawn from its cells and never from rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from contourpy import contour_generator
from msgspec.structs import astuple

from ..analysis.density_map import DensityMap, Trend
from ..models.wording import shortened
from ..support.arrays import Floats
from .document import Block, Rich, Tag
from .names import column_title

WIDTH, HEIGHT = 1600, 1000

_MARGIN = 30
_HELD = (0.85, 0.55, 0.25)  # The share of a cluster's density within each outline.
_REACH = 2.5  # Standard deviations from a cell's centre, beyond which no outline runs.
_BLUR = 0.3  # Of a cluster's spread. It joins the cells into one smooth shape.
_THINNEST = 0.03  # In the map's units, so that a cluster of equal rows still shows.
_FINE, _COARSE = 56, 16  # Steps of the grid on which outlines are traced.
_MOST_FINE = 40  # More clusters are each too small on the page to show detail.


@dataclass(frozen=True)
class Shape:
    """A cluster's outlines as SVG paths, from the widest, and its densest point."""

    tag: Tag
    paths: Sequence[str]
    x: int
    y: int


@dataclass(frozen=True)
class Map(Rich):
    shapes: Sequence[Shape]
    across: str
    upwards: str

    def simplify(self) -> Iterable[Block]:
        return []


def draw_map(density: DensityMap, tags: Sequence[Tag], titles: Mapping[str, str]) -> Map:
    n_steps, held = (_FINE, _HELD) if len(tags) <= _MOST_FINE else (_COARSE, _HELD[1:2])
    traced = [
        (tag, *_trace(np.array([astuple(cell) for cell in cells]), n_steps, held))
        for tag, cells in zip(tags, density.cells, strict=True)
        if cells
    ]
    points = np.vstack([part for _, peak, levels in traced for part in (peak, *levels[0])])
    low, span = points.min(axis=0), np.maximum(np.ptp(points, axis=0), _THINNEST)

    def place(points: Floats) -> list[list[int]]:
        inside = (points - low) / span * (WIDTH - 2 * _MARGIN, HEIGHT - 2 * _MARGIN) + _MARGIN
        return ((0, HEIGHT) + inside * (1, -1)).round().astype(int).tolist()

    def path(loops: Sequence[Floats]) -> str:
        return "".join(f"M{' '.join(f'{x},{y}' for x, y in place(loop))}Z" for loop in loops)

    shapes = [Shape(tag, list(map(path, levels)), *place(peak)[0]) for tag, peak, levels in traced]
    return Map(shapes, _trend_words(density.across, titles), _trend_words(density.upwards, titles))


def _trace(cells: Floats, n_steps: int, held: Sequence[float]) -> tuple[Floats, list[list[Floats]]]:
    """The peak of a sum of one bell for each cell, and the closed lines round each share of it."""
    mass, centres, spreads = cells[:, 0] * cells[:, 5], cells[:, 1:3], cells[:, 3:5]
    weights = mass / mass.sum()
    variance = weights @ (np.square(centres - weights @ centres) + np.square(spreads))
    spreads = np.sqrt(np.square(spreads) + _BLUR**2 * variance + _THINNEST**2)
    steps = np.linspace((centres - _REACH * spreads).min(axis=0), (centres + _REACH * spreads).max(axis=0), n_steps)
    bells = np.exp(-0.5 * np.square((steps[:, None] - centres) / spreads)) / spreads
    heights = (bells[:, :, 1] * weights) @ bells[:, :, 0].T
    heights[[0, -1]] = heights[:, [0, -1]] = 0  # So that every line closes.
    falling = np.sort(heights, axis=None)[::-1]
    levels = falling[np.searchsorted(np.cumsum(falling), np.multiply(held, falling.sum()))]
    lines = contour_generator(steps[:, 0], steps[:, 1], heights, line_type="Separate")
    row, column = np.unravel_index(heights.argmax(), heights.shape)
    peak = np.array([[steps[column, 0], steps[row, 1]]])
    return peak, [[np.asarray(loop) for loop in lines.lines(level)] for level in levels]


def _trend_words(trends: Sequence[Trend], titles: Mapping[str, str]) -> str:
    def words(trend: Trend) -> str:
        title = column_title(trend.name, titles)
        if trend.category is None:
            return f"{'higher' if trend.rises else 'lower'} {title}"
        return f"{title} {'more' if trend.rises else 'less'} often {shortened(trend.category)}"

    return ", ".join(map(words, trends))

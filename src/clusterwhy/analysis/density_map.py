"""Where the clusters lie on a plane, as plain data that holds no row.

The plane is the one in which the clusters' centres are furthest apart. Each cluster's rows are halved again and again
into cells of at least five, and only each cell's size, centre and spread are kept.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct

from ..data.column import FEWEST_ROWS
from ..data.dataset import Dataset
from ..data.encoding import Encoder
from ..data.sampling import rows_by_class, stratified_sample
from ..data.scaling import RobustScaler
from ..data.table import Table
from ..support.arrays import Floats, Indices

_SAMPLE, _SAMPLE_EACH = 4000, 20  # Rows in all, and for each of very many clusters: enough for smooth outlines.
_MOST_COLUMNS = 30  # Less telling ones only blur the picture.
_MOST_CELLS, _MOST_CELLS_EACH = 1000, 32  # They keep a saved file small.
_WITHIN = 0.01  # The weight of the spread within clusters, which settles an axis that the centres leave open.
_LEAST_CORRELATION = 0.4  # A column that follows an axis less closely would mislead as its caption.
_MOST_TRENDS = 2
_DIGITS = 2  # In standard deviations of the first axis.


class MapCell(Struct, frozen=True, array_like=True):
    """Five or more neighbouring rows of one cluster: their count, their mean, and their standard deviations.

    ``weight`` is their mean weight, where 1 is that of the cluster's rows.
    """

    n_rows: int
    x: float
    y: float
    x_spread: float
    y_spread: float
    weight: float = 1.0

    def __post_init__(self) -> None:
        if self.n_rows < FEWEST_ROWS or min(self.x_spread, self.y_spread) < 0 or not self.weight > 0:
            raise ValueError("a cell of the map has too few rows, no weight, or a negative spread")


class Trend(Struct, frozen=True):
    """A column, or one ``category`` of it, that rises or falls along an axis."""

    name: str
    category: str | None
    rises: bool


class DensityMap(Struct, frozen=True):
    """The cells of each cluster, in the clusters' order, and what changes along each axis."""

    cells: tuple[tuple[MapCell, ...], ...]
    across: tuple[Trend, ...]
    upwards: tuple[Trend, ...]


def map_clusters(data: Dataset, telling: Sequence[str], rng: np.random.Generator) -> DensityMap | None:
    """``telling`` names columns, the most telling first. There is no map of rows that lie along one line."""
    names, n_clusters = set(telling[:_MOST_COLUMNS]), len(data.labels.classes)
    if len(names) < 2:
        return None
    table = data.table.select(column for column in data.table.columns if column.name in names)
    data = replace(data, table=table).without_weightless()
    sample = data.take(stratified_sample(data.labels.codes, max(_SAMPLE, _SAMPLE_EACH * n_clusters), rng)[0])
    points, weights = RobustScaler.fit(sample.table).transform(sample.table), sample.row_weights
    places = _project(points, sample.labels.codes, weights / weights.mean())
    if places is None:
        return None
    most = int(np.clip(_MOST_CELLS // n_clusters, 1, _MOST_CELLS_EACH))
    cells = tuple(
        tuple(_divide(places[rows], weights[rows] / weights[rows].mean(), most)) if len(rows) >= FEWEST_ROWS else ()
        for rows in rows_by_class(sample.labels.codes, n_clusters)
    )
    return DensityMap(cells, *_trends(sample.table, places, weights)) if any(cells) else None


def _project(points: Floats, codes: Indices, weights: Floats) -> Floats | None:
    if points.shape[1] < 2:
        return None
    points = points - np.average(points, axis=0, weights=weights)
    weighted, mass = points * weights[:, None], np.bincount(codes, weights)
    sums = np.zeros((len(mass), points.shape[1]))
    np.add.at(sums, codes, weighted)
    between = (sums / np.where(mass > 0, mass, 1)[:, None]).T @ sums
    axes = np.linalg.eigh(between + _WITHIN * weighted.T @ points)[1][:, [-1, -2]]
    axes *= np.sign(axes[np.abs(axes).round(9).argmax(axis=0), [0, 1]])
    places = points @ axes
    _, spreads = _moments(places, weights)
    # Rounding keeps the order of near ties from depending on how the products were summed.
    return (places / spreads[0]).round(6) if spreads.min() > 1e-6 * spreads.max() else None


def _moments(places: Floats, weights: Floats) -> tuple[Floats, Floats]:
    centre = np.average(places, axis=0, weights=weights)
    return centre, np.sqrt(np.average(np.square(places - centre), axis=0, weights=weights))


def _divide(places: Floats, weights: Floats, most: int) -> list[MapCell]:
    """At most so many cells, by halving the rows across their wider side."""
    centre, spreads = _moments(places, weights)
    if most < 2 or len(places) < 2 * FEWEST_ROWS:
        x, y, x_spread, y_spread = np.round([*centre, *spreads], _DIGITS).tolist()
        return [MapCell(len(places), x, y, x_spread, y_spread, float(f"{weights.mean():.{_DIGITS}g}"))]
    halves = np.array_split(np.argsort(places[:, spreads.argmax()], kind="stable"), 2)
    return [cell for half in halves for cell in _divide(places[half], weights[half], most // 2)]


def _trends(table: Table, places: Floats, weights: Floats) -> list[tuple[Trend, ...]]:
    encoder = Encoder.fit(table)
    values = encoder.transform(table)
    scales = np.sqrt(weights)[:, None]
    values, places = (values - np.average(values, axis=0, weights=weights)) * scales, places * scales
    lengths = np.outer(np.linalg.norm(places, axis=0), np.linalg.norm(values, axis=0))
    trends = []
    for correlations in (places.T @ values / np.maximum(lengths, 1e-300)).round(6):
        found: dict[str, Trend] = {}
        for at in np.lexsort((-correlations, -np.abs(correlations))):
            column, code = encoder.columns[encoder.source[at]], encoder.category[at]
            category = None if np.isnan(code) else column.categories[int(code)]
            if abs(correlations[at]) >= _LEAST_CORRELATION:
                found.setdefault(column.name, Trend(column.name, category, bool(correlations[at] > 0)))
        trends.append(tuple(found.values())[:_MOST_TRENDS])
    return trends

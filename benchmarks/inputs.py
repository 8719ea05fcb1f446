"""Generated tables that stretch the product in each direction. No setting was chosen by looking at them."""

from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.datasets import make_blobs


class Shape(NamedTuple):
    rows: int = 20_000
    columns: int = 20
    clusters: int = 6
    categories: float = 0.0  # The share of columns that are categories.
    gaps: float = 0.0  # The share of cells that are missing.


SHAPES = {
    "200 rows": Shape(rows=200),
    "20,000 rows": Shape(),
    "200,000 rows": Shape(rows=200_000),
    "2 million rows": Shape(rows=2_000_000),
    "2,000 columns": Shape(rows=5000, columns=2000),
    "200 clusters": Shape(clusters=200),
    "mostly categories": Shape(categories=0.8),
    "mostly missing": Shape(gaps=0.7),
}


class Case(NamedTuple):
    table: pl.DataFrame
    labels: np.ndarray
    matrix: np.ndarray  # The same rows for peers: categories as indicators, and gaps filled.


def make_case(shape):
    rng = np.random.default_rng(7)
    spread = 6 if shape.clusters < 100 else 2
    values, labels = make_blobs(shape.rows, shape.columns, centers=shape.clusters, cluster_std=spread, random_state=7)
    values[rng.random(values.shape) < shape.gaps] = np.nan
    columns = {f"v{at}": pl.Series(column.round(3), nan_to_null=True) for at, column in enumerate(values.T)}
    for name in list(columns)[: round(shape.categories * shape.columns)]:
        levels = (columns[name] / rng.uniform(1, 8)).floor().cast(pl.Int64)
        columns[name] = pl.select(pl.format("level {}", levels)).to_series()
    table = pl.DataFrame(columns)
    words = [name for name, kind in table.schema.items() if kind == pl.String]
    matrix = (table.to_dummies(words) if words else table).fill_null(0).to_numpy(order="c").astype(float, copy=False)
    return Case(table, labels, matrix)

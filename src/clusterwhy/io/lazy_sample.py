"""The labels of a lazy table, and a sample of its rows in which no cluster is too rare to describe."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import polars as pl

from ..data.labels import MOST_LABEL_CELLS, Labels, check_label_count, label_column, read_labels
from ..data.loading import position_of
from ..support.errors import InputError
from .engines import DRAW, DRAWS, collected, with_draws
from .lazy import LazyTable

SAMPLE_ROWS = 100_000
# A wide table gives fewer rows, to bound memory, but no fewer than the searches use.
_FEWEST_ROWS, _MOST_CELLS = 20_000, 8_000_000
_ROWS_OF_EACH = 100  # Enough to describe a rare cluster.


@dataclass(frozen=True)
class LazyLabels:
    """A table, the key of its column of labels, and how to read cells of that column."""

    table: LazyTable
    key: str
    read: Callable[[pl.Series], Labels]


def lazy_labels(table: LazyTable, labels: Any) -> LazyLabels:
    """``labels`` is a column's name or, for polars, whose rows have an order, one label for each row."""
    if isinstance(labels, LazyLabels):
        return labels
    if isinstance(labels, str):
        at = position_of(table.head, labels)
        return LazyLabels(
            table, table.keys[at], lambda cells: label_column(table.source(cells.to_frame(), [at]), labels)
        )
    if not table.has_order:
        raise InputError("Rows in DuckDB or Spark have no fixed order. Put the labels in a column, and pass its name.")
    known = read_labels(labels, count(table), allow_missing=True)
    records = nw.from_native(
        pl.concat([table.rows.to_native(), pl.LazyFrame({"label": known.codes})], how="horizontal")
    )
    return LazyLabels(
        replace(table, records=records, is_row=None), "label", lambda cells: Labels(known.classes, cells.to_numpy())
    )


def count(table: LazyTable) -> int:
    return int(collected(table.rows.select(nw.len())).item())


def draw(table: LazyTable, labels: LazyLabels | None, seed: int) -> tuple[pl.DataFrame, int]:
    """Some rows of the table's ``records``, and the number of all rows. A table that is small after all comes whole.

    Every row has the same chance, except that each label keeps about a hundred rows or more, or all that it has.
    """
    size = min(SAMPLE_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // len(table.keys)))
    rows = labels.table.rows if labels else table.rows
    if labels:
        sizes = collected(rows.group_by(labels.key).agg(nw.len()).head(MOST_LABEL_CELLS + 1))
        check_label_cells(sizes[labels.key])
    n_rows = int(sizes["len"].sum()) if labels else count(table)
    if n_rows <= 2 * size:
        return collected(rows), n_rows
    is_drawn = nw.col(DRAW) < int(DRAWS * size / n_rows)
    rare = defaultdict(list)
    for cell, n_cells in sizes.drop_nulls().iter_rows() if labels else ():
        if n_cells * size / n_rows < _ROWS_OF_EACH and cell == cell:
            # Chances are powers of two, so that a thousand rare labels take only a few tests.
            rare[max(0, math.floor(math.log2(n_cells / _ROWS_OF_EACH)))].append(cell)
    for halvings, cells in sorted(rare.items()):
        assert labels
        is_drawn |= nw.col(labels.key).is_in(cells) & (nw.col(DRAW) < DRAWS >> halvings)
    return collected(with_draws(rows, seed).filter(is_drawn)).drop(DRAW), n_rows


def check_label_cells(cells: pl.Series) -> None:
    check_label_count(cells.n_unique(), MOST_LABEL_CELLS)

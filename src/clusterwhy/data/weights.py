"""Row weights: reading them, what they are worth in equal rows, and drawing rows in proportion to them."""

from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Floats, Indices
from ..support.errors import InputError
from .column import Column
from .loading import load_table
from .pairing import in_row_order
from .source import Source, as_one_column, as_source
from .table import Table

_LARGEST = 1e100  # Sums of the squares of larger weights could overflow.


class Weights(NamedTuple):
    """Each row's weight, and the column that holds them, if one does."""

    values: Floats
    column: Column | None = None


def read_weights(weights: Any, rows: Source | Table) -> Weights:
    """From a column's name, or from one number for each row."""
    if isinstance(weights, str) and isinstance(rows, Source):
        table = weight_column(rows, weights)
        found = Weights(table.matrix()[:, 0], table.columns[0])
    else:
        cells = as_one_column(in_row_order(weights, rows, "weights"), "The weights")
        if len(cells) != rows.n_rows:
            raise InputError(f"Got {len(cells):,} weights for {rows.n_rows:,} rows, but each row needs exactly one.")
        found = Weights(weight_column(as_source({"weights": cells}), "weights").matrix()[:, 0])
    check_weights(int(np.count_nonzero(~is_weight(found.values))), float(found.values.sum()))
    return found


def weight_column(source: Source, name: str) -> Table:
    table = load_table(source, only=[name], kinds={name: "number"}, screen=False).table
    if not table.columns:
        raise InputError(f"The weights must be numbers, and {name!r} holds none.")
    return table


def check_is_column(weights: Any) -> None:
    """A table that is counted in its engine has no rows to pair an array with."""
    if not isinstance(weights, str):
        raise InputError("The weights of a lazy or very large table must be one of its columns. Pass that name.")


def is_weight(values: Any) -> Any:
    """Which values can serve, in an array or in an engine's expression."""
    return (values >= 0) & (values < _LARGEST)


def check_weights(n_unfit: int, total: float) -> None:
    if n_unfit:
        raise InputError(
            f"The weight is missing, negative or infinite in {n_unfit:,} of the rows. "
            "Give each row a weight of zero or more, or drop those rows."
        )
    if not total > 0:
        raise InputError("Every weight is zero, so no row counts. Give some rows a weight above zero.")


def effective_rows(weights: Floats) -> float:
    """Kish's effective sample size: how many equal rows would pin a share down as well as these."""
    return kish_size(float(weights.sum()), float(np.square(weights).sum()))


def kish_size(total: float, total_of_squares: float) -> float:
    return total**2 / total_of_squares if total_of_squares else 0.0


def in_proportion(rows: Indices, size: int, weights: Floats) -> Indices:
    """``size`` of the rows, at even steps along their running weight, so that a heavy row comes several times."""
    running = np.cumsum(weights[rows])
    return rows[np.searchsorted(running, (np.arange(size) + 0.5) / size * running[-1])] if size else rows

"""The ways in which a clusterer may scale the columns before it measures distances."""

from typing import Literal, get_args

import numpy as np

from ..support.errors import InputError, check_choice
from ..table.points import Embedding
from ..table.table import Floats, Table
from .space import Space

Scaling = Literal["none", "minmax", "standard", "tamed"]

# Both keep the order of each column's values, so a cut between points is a cut in the table.
Scaler = Embedding | Space

_TAMED_ROWS = 20_000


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
    if largest and not 1e-140 < largest < 1e140:
        raise InputError(
            f"Cannot measure distances between values as far from 1 as {largest:.0e}. Use scaling='minmax'."
        )
    return points


def fit_scaler(table: Table, scaling: Scaling | None) -> Scaler:
    """``"tamed"`` is the scaling of the automatic k-means: standardised, with long tails pulled in."""
    scaling = chosen_scaling(table, scaling)
    if scaling == "tamed":
        return Space.fit(table.take(slice(None, None, 1 + len(table) // (_TAMED_ROWS + 1))))
    return Embedding.fit(table, scaling)


def embedding_of(scaler: Scaler) -> Embedding:
    """What says which column each axis stands for."""
    return scaler.embedding if isinstance(scaler, Space) else scaler

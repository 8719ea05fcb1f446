"""Names for arrays by what they hold, and counting by pairs of codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[Any]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]


def cross_counts(first: Indices, second: Indices, height: int, width: int) -> Indices:
    """How many rows have each pair of codes, as (``height``, ``width``)."""
    return np.bincount(first * width + second, minlength=height * width).reshape(-1, width)


def cross_weights(first: Indices, second: Indices, height: int, width: int, weights: Floats | None) -> Floats | None:
    """As :func:`cross_counts`, but the sum of the rows' weights. None if they have none."""
    if weights is None:
        return None
    return np.bincount(first * width + second, weights, height * width).reshape(-1, width).astype(float)


def thin(n_rows: int, most: int) -> slice:
    """Evenly spaced rows, no more than ``most`` of them."""
    return slice(None, None, max(1, -(-n_rows // most)))

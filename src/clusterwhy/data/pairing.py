"""Pairing labels, targets and protected columns with the rows of a table."""

import logging
from typing import Any

import numpy as np
from narwhals import dependencies

from ..support.errors import InputError

log = logging.getLogger("clusterwhy")


def index_of(data: Any) -> Any:
    """The pandas index of a series or frame, or of the ``Source`` or ``Table`` made from one. None for other data."""
    if dependencies.is_pandas_series(data) or dependencies.is_pandas_dataframe(data):
        return data.index
    return vars(data).get("row_index") if hasattr(data, "__dict__") else None


def in_row_order(values: Any, table: Any, what: str = "labels") -> Any:
    """``values`` in the order of the table's rows. Only where both have a pandas index can that be another order."""
    own, wanted = index_of(values), index_of(table)
    if own is None or wanted is None or len(own) != len(wanted) or own.equals(wanted):
        return values
    if own.is_unique and wanted.is_unique and own.nlevels == wanted.nlevels:
        places = own.get_indexer(wanted)
        if (places >= 0).all():
            log.warning(f"The {what} are in another order than the rows, and are paired with them by their index.")
            return values.iloc[places]
    if _is_default(own) or _is_default(wanted):
        return values
    raise InputError(
        f"The index of the {what} does not match the table's, so they cannot be paired with its rows. "
        "Give both the same index or, if they are in the same order, drop both with reset_index(drop=True)."
    )


def _is_default(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))

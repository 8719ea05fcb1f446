"""A pandas frame as polars rows, to be written to a file with every cell as it was."""

from contextlib import suppress
from typing import Any

import polars as pl
import pyarrow as pa

from ..data.source import distinct_names


def from_pandas(rows: Any, names: list[str]) -> pl.LazyFrame:
    """The index comes first, unless it only numbers the rows."""
    index = rows.index
    is_numbering = index.names == [None] and index.dtype.kind in "iu"
    levels = [] if is_numbering else [index.get_level_values(at).to_series() for at in range(index.nlevels)]
    level_names = distinct_names([*names, *("index" if level.name is None else level.name for level in levels)])[0]
    columns = [*levels, *(rows.iloc[:, at] for at in range(len(names)))]
    return pl.LazyFrame(dict(zip([*level_names[len(names) :], *names], map(_as_series, columns), strict=True)))


def _as_series(series: Any) -> pl.Series:
    """As text where polars has no such type: cells of several types, periods, intervals, or a zone such as +05:30."""
    with suppress(pa.ArrowException, OverflowError, pl.exceptions.PolarsError):
        converted = pa.array(series)
        cell_type = converted.type.value_type if pa.types.is_dictionary(converted.type) else converted.type
        if not isinstance(cell_type, pa.BaseExtensionType):
            return pl.Series(converted)
    return pl.Series([*map(str, series)], dtype=pl.String).set(pl.Series(series.isna().to_numpy()), None)

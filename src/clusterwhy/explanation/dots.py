"""Choosing and reading the columns of a dot plot."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..analysis.summary import Summary
from ..data.loading import position_of
from ..data.matrix_table import MatrixTable
from ..data.patterns import ColumnNames, expand_names
from ..data.source import as_source
from ..data.table import Table, beside
from ..report.plots.dots import shares_and_means
from ..support.errors import InputError, check_whole
from .context import FitContext

_MOST_DOTS = 20_000  # More make a figure too large to draw or to read.


def marker_columns(summary: Summary, context: FitContext, each: int) -> tuple[Table, list[int]]:
    """For each cluster in turn, its columns that no earlier one took, and where each cluster's end."""
    check_whole("each", each, 1)
    amounts = _amounts(context.table)
    _, means = shares_and_means(replace(context.data, table=amounts))
    places = {column.name: at for at, column in enumerate(amounts.columns)}
    is_above = means > np.average(means, axis=0, weights=[cluster.amount for cluster in summary.clusters])

    def ranked(code: int) -> Iterator[str]:
        cluster = summary.clusters[code]
        yield from (part.column for part in cluster.name_parts)
        if cluster.description and cluster.description.conditions:  # Or else its further columns would be luck too.
            yield from cluster.description.columns
            yield from (found.column.name for found in sorted(context.figures, key=lambda found: -found.effects[code]))

    chosen: dict[int, None] = {}
    ends = []
    for code in range(len(summary.clusters)):
        own = dict.fromkeys(places[name] for name in ranked(code) if name in places and is_above[code, places[name]])
        chosen |= dict.fromkeys(list(own)[:each])
        ends.append(len(chosen))
    if places and not chosen:
        raise InputError("No column sets a cluster apart. Name the columns to draw.")
    _check_count(len(chosen), context)
    return amounts.select(amounts.columns[at] for at in chosen), ends


def named_columns(context: FitContext, names: ColumnNames) -> Table:
    """In the order given. Any column of a matrix can be named, searched or not."""
    table = context.table
    if isinstance(table, MatrixTable):
        source, width = table.reader.source, table.reader.matrix.width
        wanted = expand_names(source, names)
        _check_count(len(wanted), context)
        positions = np.array([position_of(source, name) for name in wanted], np.intp)
        table = table.with_columns(positions[positions < width])
    else:
        table = beside(table, context.profiled) if context.profiled else table
        wanted = expand_names(as_source({column.name: 0 for column in table.columns}), names)
        _check_count(len(wanted), context)
    columns = {column.name: column for column in _amounts(table).columns}
    for name in wanted:
        if name not in columns:
            raise InputError(f"A dot plot shows the amounts that were explained, and {name!r} is none. Leave it out.")
    return table.select(columns[name] for name in wanted)


def _amounts(table: Table) -> Table:
    return table.select(column for column in table.columns if column.kind == "number" and not column.clock)


def _check_count(n_columns: int, context: FitContext) -> None:
    if not n_columns:
        raise InputError("There is no column of numbers to draw.")
    if (n_dots := n_columns * len(context.labels.classes)) > _MOST_DOTS:
        raise InputError(f"The plot would have {n_dots:,} dots, and the limit is {_MOST_DOTS:,}. Name fewer columns.")

"""The explained table with each row's own cluster as one more column."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from ..analysis.summary import Summary
from ..data.column import Column
from ..data.loading import read_columns
from ..data.source import Cells, Source, as_source
from ..data.table import Table, missing_mask
from ..io.appending import Answers, append_column, known_answers
from ..io.engines import Frame, collected, engine_of, renamed, with_lookup
from ..io.lazy import LazyTable
from ..io.lazy_cells import read_lazily
from ..support.arrays import Indices
from ..support.errors import InputError
from ..support.writing import PathLike
from .context import FitContext

_NAME = "cluster"
_INSTEAD = "Use rules.apply, which gives every row the rules' answer."


def labelled(summary: Summary, context: FitContext, output: PathLike | None, name: str | None, overwrite: bool) -> Any:
    job, labels = context.job, pl.Series([*(cluster.label for cluster in summary.clusters), None])
    table, drawn, assign = job.table, job.drawn, job.assign
    job.check_input()
    answers = _held_answers(labels, context.all_labels.codes, context.all_rows)
    if drawn is None or (drawn.is_whole and drawn.table.has_order):
        table = _as_frame(table) if isinstance(table, Mapping | list | np.ndarray) else table
    elif drawn.all_labels and summary.label_column and not _is_split(summary):
        cells = drawn.cells[drawn.all_labels.key].cast(pl.String)
        known = dict(zip(cells, labels.gather(context.all_labels.codes), strict=True))
        answers = replace(answers, streamed=lambda lazy: _looked_up(lazy, cells.name, known))
    elif engine_of(table) == "spark":
        raise InputError(f"Spark cannot give rows the clusters that were found here. {_INSTEAD}")
    elif drawn.is_whole:
        table = renamed(drawn.cells.lazy(), drawn.table.names)
    elif drawn.all_labels:
        given = job.lazy_labels()
        codes = given.read(collected(given.table.rows.select(given.key)).to_series()).codes
        answers = known_answers(_NAME, labels.gather(codes))
    elif assign:
        table = table.pl(lazy=True) if engine_of(table) == "duckdb" else table
        columns = job.columns.clustered.columns
        answers = replace(answers, streamed=lambda lazy: _assigned(lazy, columns, assign, labels))
    else:
        raise InputError(f"This method or model gave clusters only to a sample of this large table. {_INSTEAD}")
    return append_column(table, answers, output, name=name, overwrite=overwrite, **job.options)


def _as_frame(table: Any) -> pl.DataFrame:
    source = as_source(table)
    return pl.DataFrame({name: source.cells(at) for at, name in enumerate(source.names)})


def _is_split(summary: Summary) -> bool:
    return any(note.kind == "split_cluster" for note in summary.remarks)


def _held_answers(labels: pl.Series, codes: Indices, explained: Table) -> Answers:
    """The labels in hand. They go by position, so a table that has since been sorted or edited is refused."""
    answers = known_answers(_NAME, labels.gather(codes))

    def in_memory(source: Source) -> Cells:
        values = answers.in_memory(source)
        for column in explained.columns:
            now, then = read_columns(source, [column])[column], explained[column]
            if not ((now == then) | (missing_mask(now) & missing_mask(then))).all():
                raise InputError(f"The column {column.name!r} has changed since it was explained. Explain it again.")
        return values

    return replace(answers, in_memory=in_memory)


def _looked_up(table: LazyTable, key: str, known: dict[str | None, Any]) -> tuple[Frame, nw.Expr]:
    """Each cell of the labels' column, as the cluster that it now stands for."""
    present = {cell: label for cell, label in known.items() if cell is not None and label is not None}
    if table.is_polars:
        return table.records, nw.col(key).cast(nw.String).replace_strict(present, default=None)
    return with_lookup(table.records, key, present, "own"), nw.col("own")


def _assigned(
    table: LazyTable, columns: Sequence[Column], assign: Callable[[Table], Indices], labels: pl.Series
) -> tuple[Frame, nw.Expr]:
    """polars hands the rows to the clustering, a batch at a time."""
    frame, readings = read_lazily(table, columns)
    values = {
        f"own{at}": nw.when(~readings[column.name].is_missing).then(readings[column.name].value.cast(nw.Float64))
        for at, column in enumerate(columns)
    }

    def label(batch: pl.Series) -> pl.Series:
        if batch.is_empty():
            return labels.clear()
        return labels.gather(assign(Table.from_matrix(columns, np.asarray(batch.struct.unnest(), np.float64))))

    own = pl.struct(list(values)).map_batches(label, labels.dtype, is_elementwise=True)
    return nw.from_native(frame.with_columns(**values).to_native().with_columns(own=own)), nw.col("own")

"""Giving a table back with one more column, and every other cell as it was, wherever the table lies."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Unpack

import narwhals as nw
import polars as pl

from ..data.source import Source, distinct_names
from ..support.arrays import Values
from ..support.errors import InputError
from ..support.writing import PathLike, check_output, check_unknown_inputs
from .engines import Frame, collected, engine_of, renamed
from .files import File, FileOptions, open_file, open_table
from .lazy import LazyTable, scan
from .outputs import output_format, typed, write_records, write_rows

log = logging.getLogger("clusterwhy")


@dataclass(frozen=True)
class Answers:
    """Where a new column comes from.

    Attributes
    ----------
    name
        Its name, unless the user gives one. It is numbered if the table has such a column.
    in_memory
        Gives an answer for each row of a source.
    streamed
        Gives a lazy table's records, with any working columns, and the expression that answers them.
    """

    name: str
    in_memory: Callable[[Source], Values]
    streamed: Callable[[LazyTable], tuple[Frame, nw.Expr]]


def known_answers(name: str, values: Values) -> Answers:
    """Answers that are at hand, one for each row in order."""

    def check_length(n_rows: int) -> None:
        if n_rows != len(values):
            raise InputError(f"The table has {n_rows:,} rows now, but had {len(values):,}. Explain it again.")

    def in_memory(source: Source) -> Values:
        check_length(source.n_rows)
        return values

    def streamed(table: LazyTable) -> tuple[Frame, nw.Expr]:
        if not table.has_order:
            raise InputError("This engine keeps no order of rows. Use rules.apply, or pass a polars table.")
        check_length(collected(table.rows.select(nw.len())).item())
        marked = table.records.with_columns(known=nw.lit(True) if table.is_row is None else table.is_row)
        position = (pl.col("known").cum_sum().cast(pl.Int64) - 1).clip(0)
        known = marked.to_native().with_columns(known=pl.lit(_as_series(values)).gather(position))
        return nw.from_native(known), nw.col("known")

    return Answers(name, in_memory, streamed)


def append_column(
    table: Any,
    answers: Answers,
    output: PathLike | None = None,
    *,
    name: str | None = None,
    overwrite: bool = False,
    **options: Unpack[FileOptions],
) -> Any:
    """Write the table with the answers as its last column, or return it. ``RuleSet.apply`` has the parameters."""
    if output is not None:
        _check_output(table, output, overwrite)
    lazy = scan(table, **options)
    file = open_file(table, **options) if not lazy and _is_path(table) else None
    source = lazy.head if lazy else file.source if file else open_table(table, **options)
    for note in source.notes:
        log.warning(note)
    name = _new_name(source, name, answers.name)
    text = lazy.top if lazy else file.content if file and isinstance(file.content, tuple) else None
    if output is not None and text and output_format(output) in ("text", "tsv"):
        records = _stream(answers, lazy).to_native() if lazy else _records(answers, file)
        write_records(*text, name, records, output)
    else:
        result = _lazy_rows(answers, lazy, name) if lazy else _rows(answers, source, table, file, name)
        if output is None:
            return result
        write_rows(_in_polars(result), output)
    log.info(f"Wrote '{output}', with the answers in the column {name!r}.")
    return None


def _check_output(table: Any, output: PathLike, overwrite: bool) -> None:
    if engine_of(table) == "spark":
        raise InputError("Spark writes its own files. Leave out the output, and use the result's .write.")
    check_output(output, *([table] if _is_path(table) else []))
    output_format(output)
    if engine_of(table) and not overwrite:
        check_unknown_inputs(output)


def _is_path(table: Any) -> bool:
    return isinstance(table, str | os.PathLike)


def _new_name(source: Source, name: str | None, target: str) -> str:
    free = distinct_names([*source.names, name or target])[0][-1]
    if name and free != name:
        raise InputError(f"The table already has a column {name!r}. Choose another name for the answers.")
    return free


def _as_series(answers: Values) -> pl.Series:
    return pl.Series("\0", answers.tolist(), pl.String) if answers.dtype == object else pl.Series("\0", answers)


def _stream(answers: Answers, table: LazyTable, *, only_rows: bool = False) -> nw.LazyFrame[Any]:
    """The table's records, and then the answers."""
    frame, answer = answers.streamed(table)
    keys = table.records.collect_schema().names()
    if table.is_row is not None and only_rows:
        frame, keys = frame.filter(table.is_row), list(table.keys)
    elif table.is_row is not None:
        answer = nw.when(table.is_row).then(answer)
    return frame.with_columns(answer=answer).select(*keys, "answer")


def _lazy_rows(answers: Answers, table: LazyTable, name: str) -> Any:
    rows = _stream(answers, table, only_rows=True).to_native()
    return renamed(typed(rows, len(table.keys)) if table.top else rows, [*table.names, name])


def _records(answers: Answers, file: File | None) -> pl.LazyFrame:
    """A text file's records from its first row on, and then the answers."""
    assert file and isinstance(file.content, tuple)
    grid, layout = file.content
    found = _as_series(answers.in_memory(file.source))
    column = found.clear(grid.cells.height).scatter(layout.rows, found)
    return grid.cells.with_columns(column)[int(layout.rows[0]) if len(layout.rows) else grid.cells.height :].lazy()


def _rows(answers: Answers, source: Source, table: Any, file: File | None, name: str) -> Any:
    found = _as_series(answers.in_memory(source))
    if file and isinstance(file.content, pl.DataFrame):
        return file.content.with_columns(found.alias(name)).lazy()
    if file:
        cells = pl.LazyFrame([*map(source.cells, range(len(source.names))), found])
        return renamed(typed(cells, len(source.names)), [*source.names, name])
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise InputError(f"Cannot add a column to a {type(table).__name__}. Use predict for the answers alone.")
    values = found.to_list() if found.dtype == pl.String else found.to_numpy()
    return frame.with_columns(nw.new_series(name, values, backend=frame.implementation)).to_native()


def _in_polars(rows: Any) -> pl.LazyFrame:
    if engine := engine_of(rows):
        return rows if engine == "polars" else rows.pl(lazy=True)
    return nw.from_native(rows, eager_only=True).to_polars().lazy()

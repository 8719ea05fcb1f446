"""Adding the rules' answers to a table, wherever it lies."""

import logging
import os
from typing import Any, Unpack

import narwhals as nw
import polars as pl

from ..data.source import Source, distinct_names
from ..io.appending import output_format, typed, write_records, write_rows
from ..io.engines import engine_of, files_named, renamed
from ..io.files import File, FileOptions, open_file, open_table
from ..io.lazy import LazyTable, scan
from ..io.lazy_cells import read_lazily
from ..support.errors import InputError
from ..support.writing import PathLike, check_output
from . import expression
from .ruleset import RuleSet

log = logging.getLogger("clusterwhy")


def apply(rules: RuleSet, table: Any, output: PathLike | None, name: str | None, **options: Unpack[FileOptions]) -> Any:
    """Append the rules' answers as one column. ``RuleSet.apply`` has the parameters."""
    if output is not None:
        check_output(output, *([table] if _is_path(table) else files_named(table)))
        output_format(output)
        if engine_of(table) == "spark":
            raise InputError("Spark writes its own files. Leave out the output, and use the result's .write.")
    lazy = scan(table, **options)
    file = open_file(table, **options) if not lazy and _is_path(table) else None
    source = lazy.head if lazy else file.source if file else open_table(table, **options)
    for note in source.notes:
        log.warning(note)
    name = _new_name(source, name, rules.target)
    text = lazy.top if lazy else file.content if file and isinstance(file.content, tuple) else None
    if output is not None and text and output_format(output) in ("text", "tsv"):
        records = _stream(rules, lazy).to_native() if lazy else _records(rules, file)
        write_records(*text, name, records, output)
    else:
        result = _lazy_rows(rules, lazy, name) if lazy else _rows(rules, source, table, file, name)
        if output is None:
            return result
        write_rows(_in_polars(result), output)
    log.info(f"Wrote '{output}', with the answers in the column {name!r}.")
    return None


def _is_path(table: Any) -> bool:
    return isinstance(table, str | os.PathLike)


def _new_name(source: Source, name: str | None, target: str) -> str:
    free = distinct_names([*source.names, name or target])[0][-1]
    if name and free != name:
        raise InputError(f"The table already has a column {name!r}. Choose another name for the answers.")
    return free


def _answers(rules: RuleSet, source: Source) -> pl.Series:
    answers = rules.predict(source)
    return pl.Series("\0", answers.tolist(), pl.String) if answers.dtype == object else pl.Series("\0", answers)


def _stream(rules: RuleSet, table: LazyTable, *, only_rows: bool = False) -> nw.LazyFrame[Any]:
    """The table's records, and then the answers."""
    frame, readings = read_lazily(table, rules.inputs)
    answer, keys = expression.answer(rules, readings), table.records.collect_schema().names()
    if table.is_row is not None and only_rows:
        frame, keys = frame.filter(table.is_row), list(table.keys)
    elif table.is_row is not None:
        answer = nw.when(table.is_row).then(answer)
    return frame.with_columns(answer=answer).select(*keys, "answer")


def _lazy_rows(rules: RuleSet, table: LazyTable, name: str) -> Any:
    rows = _stream(rules, table, only_rows=True).to_native()
    return renamed(typed(rows, len(table.keys)) if table.top else rows, [*table.names, name])


def _records(rules: RuleSet, file: File | None) -> pl.LazyFrame:
    """A text file's records from its first row on, and then the answers."""
    assert file and isinstance(file.content, tuple)
    grid, layout = file.content
    answers = _answers(rules, file.source)
    column = answers.clear(grid.cells.height).scatter(layout.rows, answers)
    return grid.cells.with_columns(column)[int(layout.rows[0]) if len(layout.rows) else grid.cells.height :].lazy()


def _rows(rules: RuleSet, source: Source, table: Any, file: File | None, name: str) -> Any:
    answers = _answers(rules, source)
    if file and isinstance(file.content, pl.DataFrame):
        return file.content.with_columns(answers.alias(name)).lazy()
    if file:
        cells = pl.LazyFrame([*map(source.cells, range(len(source.names))), answers])
        return renamed(typed(cells, len(source.names)), [*source.names, name])
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise InputError(f"Cannot add a column to a {type(table).__name__}. Use predict for the answers alone.")
    values = answers.to_list() if answers.dtype == pl.String else answers.to_numpy()
    return frame.with_columns(nw.new_series(name, values, backend=frame.implementation)).to_native()


def _in_polars(rows: Any) -> pl.LazyFrame:
    if engine := engine_of(rows):
        return rows if engine == "polars" else rows.pl(lazy=True)
    return nw.from_native(rows, eager_only=True).to_polars().lazy()

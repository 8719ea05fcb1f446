"""Giving a table back with one more column, and every other cell as it was, wherever the table lies."""

import logging
import os
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import narwhals as nw
import polars as pl
from narwhals import dependencies

from ..data.source import Cells, Source, annotations_of, distinct_names
from ..support.errors import InputError
from ..support.forks import require_polars
from ..support.progress import stage
from ..support.writing import PathLike, check_output, check_unknown_inputs
from .delimited import CellGrid, read_grid
from .engines import Frame, collected, engine_of, renamed, stream_to_polars
from .files import PARQUET_START, File, FileOptions, open_file, open_table
from .layout import Layout
from .lazy import LazyTable, scan
from .workbook_parts import XLSX_BOOK
from .write_rows import output_format, typed, write_rows
from .write_text import copies_text, write_text_copy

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
    in_memory: Callable[[Source], Cells]
    streamed: Callable[[LazyTable], tuple[Frame, nw.Expr]]


@dataclass(frozen=True)
class _Opened:
    """A table as it was given, and as it is read: streamed, as a file in memory, or neither."""

    given: Any
    source: Source
    lazy: LazyTable | None
    file: File | None

    @property
    def top(self) -> tuple[CellGrid, Layout] | None:
        """The cells and layout of a text file or sheet: all of them, or the first if it is streamed."""
        if self.lazy:
            return self.lazy.top
        return self.file.content if self.file and isinstance(self.file.content, tuple) else None


def known_answers(name: str, values: Cells) -> Answers:
    """Answers that are at hand, one for each row in order."""

    def check_length(n_rows: int) -> None:
        if n_rows != len(values):
            raise InputError(f"The table has {n_rows:,} rows now, but had {len(values):,}. Explain it again.")

    def in_memory(source: Source) -> Cells:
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
    require_polars()
    if output is not None:
        _check_output(table, output, overwrite)
    lazy = scan(table, **options)
    file = open_file(table, **options) if not lazy and _is_path(table) else None
    source = lazy.head if lazy else file.source if file else open_table(table, **options)
    for note in source.notes:
        log.warning(note)
    name = _new_name(source, name, answers.name)
    opened = _Opened(table, source, lazy, file)
    if output is None:
        return _appended(opened, answers, name)
    with stage("Writing the rows"):
        _write(opened, answers, name, output)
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


def _new_name(source: Source, name: str | None, default: str) -> str:
    free = distinct_names([*source.names, name or default])[0][-1]
    if name and free != name:
        raise InputError(f"The table already has a column {name!r}. Choose another name for the answers.")
    return free


def _write(opened: _Opened, answers: Answers, name: str, output: PathLike) -> None:
    """Copy a file that keeps its format, so that all else in it stays. Write any other table from its typed rows."""
    kind, path = output_format(output), opened.given
    if opened.top and kind in ("text", "tsv"):
        write_text_copy(*opened.top, name, _records(opened, answers, output), output)
    elif opened.top and kind == "xlsx" and _is_xlsx(path):
        _write_sheet(opened, answers, name, output)
    elif kind == "parquet" and _is_parquet(path):
        from .write_parquet import write_parquet_copy

        write_parquet_copy(path, _column(opened, answers, name), output)
    elif kind == "parquet" and dependencies.is_pyarrow_table(opened.given):
        from .write_parquet import write_arrow

        write_arrow(_appended(opened, answers, name), output)
    else:
        write_rows(_in_polars(opened, answers, name), output)
        if kind == "xlsx" and opened.top and opened.top[0].sheet is not None:
            log.warning(f"'{output}' holds only the table's rows. To keep the rest, save the input as .xlsx or .xlsm.")


def _is_parquet(table: Any) -> bool:
    if not _is_path(table) or not os.path.isfile(table):
        return False
    with open(table, "rb") as file:
        return file.read(len(PARQUET_START)) == PARQUET_START


def _is_xlsx(path: PathLike) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return XLSX_BOOK in archive.namelist()


def _write_sheet(opened: _Opened, answers: Answers, name: str, output: PathLike) -> None:
    from .write_sheet import write_workbook_copy

    assert opened.top
    grid, layout = opened.top
    assert grid.sheet is not None
    by_row = dict(zip((layout.rows + 1).tolist(), _in_memory(opened, answers).to_list(), strict=True))
    header = None if layout.header is None else layout.header + 1
    write_workbook_copy(Path(opened.given).read_bytes(), grid.sheet, header, name, by_row, output)


def _as_series(answers: Cells) -> pl.Series:
    if isinstance(answers, pl.Series):
        return answers.alias("\0")
    return pl.Series("\0", answers.tolist(), pl.String) if answers.dtype == object else pl.Series("\0", answers)


def _in_memory(opened: _Opened, answers: Answers) -> pl.Series:
    return _as_series(answers.in_memory(opened.source))


def _stream(table: LazyTable, answers: Answers, *, only_rows: bool) -> Any:
    """The engine's frame of the table's records, and then the answers."""
    frame, answer = answers.streamed(table)
    keys = table.records.collect_schema().names()
    if table.is_row is not None and only_rows:
        frame, keys = frame.filter(table.is_row), list(table.keys)
    elif table.is_row is not None:
        answer = nw.when(table.is_row).then(answer)
    return frame.with_columns(answer=answer).select(*keys, "answer").to_native()


def _records(opened: _Opened, answers: Answers, output: PathLike) -> pl.LazyFrame:
    """A text file's records from its first row on, if the copy needs their cells, and then the answers."""
    if opened.lazy:
        return _stream(opened.lazy, answers, only_rows=False)
    assert opened.top
    grid, layout = opened.top
    found = _in_memory(opened, answers)
    cells = [found.clear(layout.n_records).scatter(layout.rows, found)]
    if not copies_text(grid, output):
        cells = [*(grid if grid.text is None else read_grid(grid.text)).cells, *cells]
    return pl.DataFrame(cells)[int(layout.rows[0]) if len(layout.rows) else layout.n_records :].lazy()


def _column(opened: _Opened, answers: Answers, name: str) -> pl.LazyFrame:
    """The answers alone."""
    if opened.lazy:
        return _stream(opened.lazy, answers, only_rows=True).select(pl.last().alias(name))
    return _in_memory(opened, answers).to_frame(name).lazy()


def _appended(opened: _Opened, answers: Answers, name: str) -> Any:
    """The rows and their answers, in the type that was given. A path gives a polars LazyFrame."""
    source, lazy, file = opened.source, opened.lazy, opened.file
    if lazy:
        rows = _stream(lazy, answers, only_rows=True)
        return renamed(typed(rows, len(lazy.keys)) if lazy.top else rows, [*lazy.names, name])
    found = _in_memory(opened, answers)
    if file and isinstance(file.content, pl.DataFrame):
        return file.content.with_columns(found.alias(name)).lazy()
    if file:
        cells = pl.LazyFrame({str(at): source.cells(at) for at in range(len(source.names))} | {"answer": found})
        return renamed(typed(cells, len(source.names)), [*source.names, name])
    if source.matrix:
        return pl.DataFrame([*annotations_of(source), found.alias(name)])
    if dependencies.is_pandas_dataframe(opened.given):  # narwhals takes no names that repeat.
        longer = opened.given.copy(deep=False)
        longer[name] = found.to_numpy()
        return longer
    frame = nw.from_native(opened.given, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        kind = type(opened.given).__name__
        raise InputError(f"Cannot add a column to a {kind}. Use predict for the answers alone.")
    values = found.to_list() if found.dtype == pl.String or found.has_nulls() else found.to_numpy()
    return frame.with_columns(nw.new_series(name, values, backend=frame.implementation)).to_native()


def _in_polars(opened: _Opened, answers: Answers, name: str) -> pl.LazyFrame:
    rows = _appended(opened, answers, name)
    if engine_of(rows):
        return stream_to_polars(rows)
    if dependencies.is_pandas_dataframe(rows):
        from .pandas_rows import from_pandas

        return from_pandas(rows, [*opened.source.names, name])
    return nw.from_native(rows, eager_only=True).to_polars().lazy()

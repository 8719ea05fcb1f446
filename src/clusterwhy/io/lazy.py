"""Tables that stay in their engine: large files, folders of Parquet files, and polars, DuckDB and Spark frames."""

import codecs
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import narwhals as nw
import polars as pl

from ..data.conventions import HEAD_ROWS
from ..data.source import Source, distinct_names
from ..support.errors import InputError
from .delimited import CellGrid
from .engines import Frame, collected, column_names, engine_of, plain_errors, renamed
from .files import GZIP_START, PARQUET_START, WORKBOOK_STARTS, FileOptions, open_table, parse_file
from .layout import Layout, is_filled_cell, repeats_header
from .ontology import ONTOLOGY_SUFFIXES

log = logging.getLogger("clusterwhy")

# Files up to these sizes are read into memory.
MOST_CELLS = 40_000_000
MOST_TEXT_BYTES = 200 * 2**20

_HEAD_BYTES = 2**21  # Holds the titles, the header and some rows of even a wide file.


@dataclass(frozen=True)
class LazyTable:
    """A table that is only ever streamed.

    Attributes
    ----------
    records
        The engine's frame, with its columns under plain names of ours.
    keys
        The name in ``records`` of each of the head's columns.
    names
        The same columns' own names. Those of the head are distinct even when case is ignored.
    head
        The first rows, which give the table's types.
    top
        For a text file, its first records and their layout. ``records`` starts at the first row.
    is_row
        For a text file, false on blank lines and repeated headers.
    """

    records: Frame
    keys: Sequence[str]
    names: Sequence[str]
    head: Source
    top: tuple[CellGrid, Layout] | None = None
    is_row: nw.Expr | None = None

    @property
    def rows(self) -> Frame:
        return self.records if self.is_row is None else self.records.filter(self.is_row)

    @property
    def has_order(self) -> bool:
        return engine_of(self.records.to_native()) == "polars"

    def source(self, cells: pl.DataFrame, positions: Sequence[int] | None = None) -> Source:
        """Cells taken from this table, to be read by its conventions. They are of all columns unless stated."""
        names = self.head.names if positions is None else [self.head.names[at] for at in positions]
        return replace(self.head, names=names, cells=cells.to_series, n_rows=cells.height)


def open_rows(data: Any, **options: Unpack[FileOptions]) -> Source | LazyTable:
    """Any input: streamed if it is large, and otherwise in memory."""
    return scan(data, **options) or open_table(data, **options)


def scan(data: Any, **options: Unpack[FileOptions]) -> LazyTable | None:
    """The table if it is lazy or too large for memory, and otherwise None."""
    if isinstance(data, LazyTable):
        return data
    if engine_of(data):
        return _from_engine(data, options)
    if not isinstance(data, str | os.PathLike):
        return None
    path = Path(data)
    if path.is_dir():
        return _from_engine(_scan_folder(path), options)
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    if start.startswith(PARQUET_START):
        frame = pl.scan_parquet(path.absolute(), glob=False)
        with plain_errors():
            n_cells = frame.select(pl.len()).collect().item() * frame.collect_schema().len()
        return _from_engine(frame, options) if n_cells > MOST_CELLS else None
    if path.stat().st_size <= MOST_TEXT_BYTES:
        return None
    is_text = not start.startswith((GZIP_START, *WORKBOOK_STARTS)) and path.suffix.lower() not in ONTOLOGY_SUFFIXES
    table = _from_text(path, start, options) if is_text else None
    if table is None:
        log.warning(f"Reading all of '{path}' into memory. Only Parquet and regular CSV in UTF-8 are streamed.")
    return table


def _keys(width: int) -> list[str]:
    return [f"c{position}" for position in range(width)]


def _from_engine(native: Any, options: FileOptions) -> LazyTable:
    with plain_errors():
        names = column_names(native)
    keys = _keys(len(names))
    records = nw.from_native(renamed(native, keys))
    head = open_table(collected(records.head(HEAD_ROWS)), **options)
    distinct, notes = distinct_names(names)
    return LazyTable(records, keys, names, replace(head, names=distinct, notes=notes))


def _scan_folder(folder: Path) -> pl.LazyFrame:
    """Writers keep their unfinished files and their logs under names that start with a dot or an underscore."""
    if (folder / "_delta_log").exists():  # It keeps the files of its old versions too.
        raise InputError(f"'{folder}' is a Delta table. In Python, pass polars.scan_delta(folder).")
    found = [path.relative_to(folder) for path in folder.rglob("*.parquet") if path.is_file()]
    files = [folder.absolute() / path for path in sorted(found) if not any(part[0] in "._" for part in path.parts)]
    if not files:
        raise InputError(f"The folder '{folder}' holds no .parquet files.")
    return pl.scan_parquet(files, glob=False, hive_partitioning=any("=" in str(path.parent) for path in found))


def _from_text(path: Path, start: bytes, options: FileOptions) -> LazyTable | None:
    """None unless polars splits the first records into the same cells as the forgiving reader does."""
    end = start.rfind(b"\n")
    while end > 0 and start.count(b'"', 0, end) % 2:
        end = start.rfind(b"\n", 0, start.rfind(b'"', 0, end))
    if end <= 0 or b"\0" in start:
        return None
    file = parse_file(start[: end + 1], path, options)
    assert isinstance(file.content, tuple)
    grid, layout = file.content
    if not len(layout.rows) or codecs.lookup(options.get("encoding") or "utf-8").name not in ("utf-8", "utf-8-sig"):
        return None
    first = int(layout.rows[0])
    widest = first if layout.header is None else layout.header  # polars takes the width from the line it starts on.
    native = pl.scan_csv(
        path.absolute(),
        glob=False,
        has_header=False,
        infer_schema=False,
        separator=grid.separator or ",",
        skip_rows=widest + grid.preamble.count("\n"),
        skip_rows_after_header=first - widest,
    )
    expected = grid.cells[first:]
    try:
        if native.head(expected.height).collect().fill_null("").rows() != expected.fill_null("").rows():
            return None
    except pl.exceptions.PolarsError:
        return None
    keys = _keys(grid.cells.width)
    used = [keys[at] for at in layout.columns]
    records, is_row = nw.from_native(renamed(native, keys)), _is_row(keys, grid, layout)
    return LazyTable(records, used, file.source.names, file.source, (grid, layout), is_row)


def _is_row(keys: list[str], grid: CellGrid, layout: Layout) -> nw.Expr:
    is_row = nw.any_horizontal(is_filled_cell(nw.col(keys)), ignore_nulls=False)
    return is_row if layout.header is None else is_row & ~repeats_header(keys, grid.cells.row(layout.header))

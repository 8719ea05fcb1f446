"""Tables that stay in their engine: large files, folders of Parquet files, and polars, DuckDB and Spark frames."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import narwhals as nw
import polars as pl
from polars.io.plugins import register_io_source

from ..data.conventions import HEAD_ROWS
from ..data.reading import as_text
from ..data.source import Source, distinct_names
from ..support.errors import InputError, check_whole
from ..support.forks import require_polars
from ..support.progress import stage
from .anndata import is_h5ad
from .delimited import SPACES, CellGrid, TextFile
from .engines import Frame, collected, column_names, engine_of, plain_errors, renamed
from .files import (
    PARQUET_START,
    START_BYTES,
    FileOptions,
    grid_source,
    is_delimited,
    naming_file,
    open_delimited,
    open_table,
)
from .layout import Layout, find_layout, repeats_record, take_rows
from .totals import is_filled_cell

log = logging.getLogger("clusterwhy")

# Files up to these sizes are read into memory.
MOST_CELLS = 40_000_000
MOST_TEXT_BYTES = 200 * 2**20

_MOST_COUNTED = 100_000  # Bounds the distinct cells that are fetched from an engine.
_MOST_HEAD_CELLS = 10_000_000  # The first records of a very wide file stop here.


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
        For a text file, false on blank lines, repeated headers, totals and notes.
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
    def is_polars(self) -> bool:
        """Whether the engine runs in this process, and so can hand batches of cells to Python."""
        return engine_of(self.records.to_native()) == "polars"

    @property
    def has_order(self) -> bool:
        """Whether every query gives the rows in the same order, which DuckDB and Spark do not promise."""
        return self.is_polars

    def source(self, cells: pl.DataFrame, positions: Sequence[int] | None = None) -> Source:
        """Cells taken from this table, to be read by its conventions. They are of all columns unless stated."""
        names = self.head.names if positions is None else [self.head.names[at] for at in positions]
        return replace(self.head, names=names, cells=cells.to_series, n_rows=cells.height)


def open_rows(data: Any, **options: Unpack[FileOptions]) -> Source | LazyTable:
    """Any input: streamed if it is large, and otherwise in memory."""
    return scan(data, **options) or open_table(data, **options)


def head_of(rows: Source | LazyTable) -> Source:
    """What names the columns and shows their types: the first rows of a lazy table, or all of any other."""
    return rows.head if isinstance(rows, LazyTable) else rows


def count_cells(rows: Source | LazyTable, position: int) -> pl.DataFrame:
    """Each distinct ``cell`` of a column, as text, and its ``count``, the commonest first."""
    if isinstance(rows, LazyTable):
        groups = rows.rows.select(cell=nw.col(rows.keys[position])).group_by("cell").agg(count=nw.len())
        counts = collected(groups.sort("count", descending=True).head(_MOST_COUNTED))
    else:
        counts = pl.Series("cell", rows.cells(position)).value_counts()
    return counts.with_columns(cell=as_text(counts["cell"])).sort("count", "cell", descending=[True, False])


def scan(data: Any, **options: Unpack[FileOptions]) -> LazyTable | None:
    """The table if it is lazy or too large for memory, and otherwise None."""
    require_polars()
    if isinstance(data, LazyTable):
        return data
    if engine_of(data):
        return _from_engine(data, options)
    if not isinstance(data, str | os.PathLike):
        return None
    path = Path(data)
    if path.is_dir():
        return _from_engine(_scan_folder(path), options)
    if not path.is_file() or is_h5ad(path):
        return None
    with path.open("rb") as file:
        start = file.read(START_BYTES)
    if start.startswith(PARQUET_START):
        from .parquet import arrow_schema, scan_by_arrow

        schema = arrow_schema(path)
        frame = scan_by_arrow([path], schema) if schema else pl.scan_parquet(path.absolute(), glob=False)
        with plain_errors():
            n_cells = frame.select(pl.len()).collect().item() * frame.collect_schema().len()
        return _from_engine(frame, options) if n_cells > MOST_CELLS else None
    if path.stat().st_size <= MOST_TEXT_BYTES:
        return None
    if is_delimited(start, path.name):
        with naming_file(path):
            if table := _from_text(path, options):
                return table
    log.warning(f"Reading all of '{path}' into memory. Only Parquet and CSV in UTF-8 are streamed.")
    return None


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
    from .parquet import arrow_schema, scan_by_arrow

    _check_not_versioned(folder)
    found = sorted(path.relative_to(folder) for path in folder.rglob("*.parquet") if path.is_file())
    found = [path for path in found if not any(part[0] in "._" for part in path.parts)]
    if not found:
        raise InputError(f"The folder '{folder}' holds no .parquet files.")
    files = [folder.absolute() / path for path in found]
    partitions = _partition_values(path.parent for path in found)
    if schema := arrow_schema(files[0]):
        whole = [
            key for key, values in partitions.items() if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", v) for v in values)
        ]
        return scan_by_arrow(files, schema, folder.absolute()).cast(dict.fromkeys(whole, pl.Int64))
    if not partitions:
        return pl.scan_parquet(files, glob=False, hive_partitioning=False)
    # polars takes keys from the whole path, also from above the folder, and would read 01 as 1.
    codes = {key: pl.String for key, values in partitions.items() if any(re.match(r"0\d+$", v) for v in values)}
    with plain_errors():
        stored = pl.read_parquet_schema(files[0])
        inferred = pl.scan_parquet(files, glob=False, hive_partitioning=True).collect_schema()
    above = _partition_values([folder.absolute()])
    types = {key: inferred[key] for key in (*above, *partitions)} | codes
    frame = pl.scan_parquet(files, glob=False, hive_partitioning=True, hive_schema=types)
    if clash := [key for key in above if key in stored or key in partitions]:
        raise InputError(f"The path of '{folder}' sets {clash[0]!r}, which is a column too. Move the folder.")
    return frame.drop(pl.selectors.by_name(*above)) if above else frame


def _check_not_versioned(folder: Path) -> None:
    """These formats keep the files of their old versions beside the current ones."""
    path = folder.resolve()
    for table in (path, *path.parents):
        if (table / "_delta_log").exists():
            raise InputError(f"'{table}' is a Delta table. In Python, pass polars.scan_delta(folder).")
        if any((table / "metadata").glob("*.metadata.json*")):
            raise InputError(f"'{table}' is an Iceberg table. In Python, pass polars.scan_iceberg(table).")
        if (table / ".hoodie").exists():
            raise InputError(f"'{table}' is a Hudi table. In Python, pass it as a Spark DataFrame.")


def _partition_values(folders: Iterable[Path]) -> dict[str, set[str]]:
    values: dict[str, set[str]] = {}
    for folder in folders:
        for key, is_pair, value in (part.partition("=") for part in folder.parts):
            if is_pair:
                values.setdefault(key, set()).add(value)
    return values


@stage("Finding the table in the file")
def _from_text(path: Path, options: FileOptions) -> LazyTable | None:
    """One pass finds the layout and any fault, and each query reads the file again. None where that is too slow."""
    header = options.get("header")
    if header is not None:
        check_whole("header", header, 0)
    absolute = path.absolute()
    text = open_delimited(lambda: absolute.open("rb"), options)
    if not text.encoding.startswith("utf-8") or text.dialect.separator == SPACES:
        return None
    blocks = text.read_cells()
    cells = next(blocks)
    while cells.height < HEAD_ROWS + (header or 0) and cells.height * cells.width < _MOST_HEAD_CELLS:
        if (block := next(blocks, None)) is None:
            break
        cells = cells.vstack(block)
    grid = CellGrid(cells, text)
    layout = find_layout(grid, header, blocks)
    head = grid_source(grid, layout, take_rows(cells, layout.rows)[:, layout.columns].to_series, options)
    first = int(layout.rows[0]) if len(layout.rows) else cells.height
    records = register_io_source(partial(_stream_cells, text, first), schema=cells.schema)
    keys = [cells.columns[at] for at in layout.columns]
    return LazyTable(nw.from_native(records), keys, head.names, head, (grid, layout), _is_row(grid, layout))


def _stream_cells(
    text: TextFile, first: int, columns: list[str] | None, test: pl.Expr | None, n_rows: int | None, _: int | None
) -> Iterator[pl.DataFrame]:
    """The records from ``first`` on. polars passes the other arguments, to ask for less than all."""
    for block in text.read_cells():
        cells, first = block.slice(first, n_rows), max(0, first - block.height)
        n_rows = None if n_rows is None else n_rows - cells.height
        cells = cells if test is None else cells.filter(test)
        yield cells if columns is None else cells[:, columns]
        if n_rows == 0:
            return


def _is_row(grid: CellGrid, layout: Layout) -> nw.Expr:
    keys = grid.cells.columns
    is_row = nw.any_horizontal(is_filled_cell(nw.col(keys)), ignore_nulls=False)
    headers = [] if layout.header is None else [grid.cells.row(layout.header)]
    for record in (*headers, *layout.skipped.values()):
        is_row &= ~repeats_record(keys, record)
    return is_row if layout.is_subtotal is None else is_row & ~layout.is_subtotal

"""Opening a file of any supported format as a source of columns."""

import gzip
import io
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np
import polars as pl

from ..data.column import Column, DateOrder, DecimalMark, Kind
from ..data.limits import MAX_FILE_BYTES, check_bytes
from ..data.loading import Missing, load_table
from ..data.source import Source, as_source, distinct_names
from ..support.arrays import Values
from ..support.errors import InputError, check_choice, check_whole
from ..support.notes import Note
from ..support.writing import PathLike
from .delimited import CellGrid, read_grid
from .layout import Layout, find_layout
from .ontology import ONTOLOGY_SUFFIXES, read_ontology

GZIP_START, PARQUET_START, WORKBOOK_STARTS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class FileOptions(TypedDict, total=False):
    """How to read a file. Each is found from the file itself unless it is given: see :func:`read_table`."""

    sheet: str | int | None
    separator: str | None
    encoding: str | None
    header: int | None
    decimal: DecimalMark | None
    date_order: DateOrder | None


@dataclass(frozen=True)
class File:
    """A file's columns, and its cells as they stand: a typed frame for Parquet, otherwise a grid with its layout."""

    source: Source
    content: pl.DataFrame | tuple[CellGrid, Layout]


def read_table(
    path: Any, *, kinds: Mapping[str, Kind] | None = None, missing: Missing = (), **options: Unpack[FileOptions]
) -> pl.DataFrame:
    """Read a CSV, Excel, Parquet or OWL file as ``explain`` reads it, with every column, identifiers too.

    Parameters
    ----------
    path : str or path-like
        The file. A table in memory is taken too.
    kinds : dict, optional
        Column name to ``"number"``, ``"category"`` or ``"date"``, where the cells would suggest another.
    missing : scalar, list or dict, default=()
        Codes that mean a missing value, such as ``-200``: a list for every column, or a dict by column.
    **options : dict, optional
        The following, each found from the file unless it is given.

        sheet : str or int
            A sheet's name, or its number from 1. By default the first that holds a table. In an ontology,
            the class whose individuals are the rows.
        separator, encoding : str
            Of a text file. ``" "`` means any run of spaces and tabs.
        header : int
            The line that holds the names, from 1, or 0 if there is none.
        decimal, date_order : str
            ``"."`` or ``","``, and ``"dmy"``, ``"mdy"`` or ``"ymd"``. A file that leaves them open is an error.

    Returns
    -------
    polars.DataFrame
        The rows, with numbers, dates and text in their own types.

    Examples
    --------
    >>> from pathlib import Path
    >>> import clusterwhy as cw
    >>> _ = Path("shops.csv").write_text("shop;takings\\nA;1.200,50\\nB;980,00\\n")
    >>> cw.read_table("shops.csv")["takings"].to_list()
    [1200.5, 980.0]
    """
    source = open_table(path, **options)
    table = load_table(source, kinds=kinds, missing=missing, screen=False).table
    typed = {column.name: _as_series(column, table[column]) for column in table.columns}
    for name in kinds or ():
        if name in typed and typed[name].dtype == pl.String:
            typed[name] = typed[name].cast(pl.Categorical)
    return pl.DataFrame({name: typed.get(name, source.cells(at)) for at, name in enumerate(source.names)})


def open_table(data: Any, **options: Unpack[FileOptions]) -> Source:
    """The columns of a path, or of a table in memory."""
    if unexpected := set(options) - set(FileOptions.__annotations__):
        raise TypeError(f"got an unexpected keyword argument {min(unexpected)!r}")
    if isinstance(data, str | os.PathLike):
        return open_file(data, **options).source
    return _with_conventions(as_source(data), options)


def open_file(path: PathLike, **options: Unpack[FileOptions]) -> File:
    if (header := options.get("header")) is not None:
        check_whole("header", header, 0)
    if not Path(path).exists() or Path(path).is_dir():
        raise InputError(f"There is no file '{path}'.")
    if Path(path).suffix.lower() in ONTOLOGY_SUFFIXES:
        frame = read_ontology(path, None if (sheet := options.get("sheet")) is None else str(sheet))
        return File(_with_conventions(as_source(frame), options), frame)
    check_bytes(Path(path).stat().st_size)
    return parse_file(Path(path).read_bytes(), path, options)


def parse_file(raw: bytes, path: PathLike, options: FileOptions) -> File:
    try:
        file = _parse(raw, options)
    except (InputError, pl.exceptions.PolarsError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"Cannot read '{path}': {reason[:1].lower()}{reason[1:]}.".replace("?.", "?")) from None
    return replace(file, source=_with_conventions(file.source, options))


def _parse(raw: bytes, options: FileOptions) -> File:
    if raw.startswith(GZIP_START):
        with gzip.open(io.BytesIO(raw)) as packed:
            raw = packed.read(MAX_FILE_BYTES + 1)
        check_bytes(len(raw))
    if raw.startswith(PARQUET_START):
        frame = pl.read_parquet(raw)
        return File(as_source(frame), frame)
    notes: tuple[Note, ...] = ()
    if raw.startswith(WORKBOOK_STARTS):
        from .workbook import read_sheet

        grid, notes = read_sheet(raw, options.get("sheet"))
    else:
        grid = read_grid(raw, options.get("separator"), options.get("encoding"))
        if not options.get("encoding") and not grid.encoding.startswith(("ascii", "utf")):
            notes = (Note("guessed_encoding", {"encoding": grid.encoding}),)
    layout = find_layout(grid, options.get("header"))
    names, renamed = distinct_names(layout.names)
    body = grid.cells[:, layout.columns][layout.rows]
    notes = (*notes, *layout.notes, *renamed)
    source = Source(names, body.to_series, body.height, from_text=True, separator=grid.separator, notes=notes)
    return File(source, (grid, layout))


def _with_conventions(source: Source, options: FileOptions) -> Source:
    decimal, order = options.get("decimal"), options.get("date_order")
    check_choice("decimal mark", decimal, (".", ",", None))
    check_choice("date order", order, ("dmy", "mdy", "ymd", None))
    return replace(source, decimal=decimal or source.decimal, date_order=order or source.date_order)


def _as_series(column: Column, values: Values) -> pl.Series:
    """A column's values in the polars type that suits them."""
    if column.kind == "category":
        codes = pl.Series(np.where(values >= 0, values, np.nan), nan_to_null=True).cast(pl.Int64)
        text = pl.Series(column.categories, dtype=pl.String).gather(codes)
        return text == "true" if column.storage == "boolean" else text
    if values.dtype == object:
        return pl.Series([value if value == value else None for value in values])
    series = pl.Series(values, nan_to_null=True)
    if column.kind == "number":
        return series.cast(pl.Int64) if column.whole and not (np.abs(values) >= 2**63).any() else series
    moments = series.cast(pl.Int64).cast(pl.Datetime("us", "UTC" if column.storage == "instant" else None))
    return moments.cast(pl.Date) if column.storage == "date" else moments

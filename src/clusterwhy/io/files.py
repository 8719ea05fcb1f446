"""Opening a file of any supported format as a source of columns."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, TypedDict, Unpack

import numpy as np
import polars as pl

from ..data.clock import clock_series
from ..data.column import Column, DateOrder, DecimalMark, Kinds
from ..data.limits import check_bytes
from ..data.loading import Missing, load_table
from ..data.patterns import expand_kinds
from ..data.source import Source, annotations_of, as_source, distinct_names
from ..support.arrays import Values
from ..support.errors import InputError, check_choice, check_whole, first_line
from ..support.forks import require_polars
from ..support.notes import Note
from ..support.writing import PathLike
from .anndata import is_h5ad, read_h5ad
from .archives import ARCHIVE_STARTS, ZIP_START, unpack
from .charsets import unread_format
from .delimited import CellGrid, TextFile, open_text, read_grid
from .layout import Layout, find_layout, take_body
from .ontology import ONTOLOGY_SUFFIXES, read_ontology
from .statistical import read_statistical, statistical_format
from .typed_text import is_arff, is_json, read_arff, read_json

PARQUET_START, WORKBOOK_STARTS = b"PAR1", (ZIP_START, b"\xd0\xcf\x11\xe0")
START_BYTES = 2**16  # Tells a file's format, even below a long comment.

# What other programs save tables as, where chardet has no name for it.
_UNREAD = {
    b"ARROW1": "Arrow (Feather)",
    b"\x89HDF": "HDF5",
    b"\x93NUMPY": "NumPy",
    b"\x80\x04\x95": "pickle",
    b"\x80\x05\x95": "pickle",
    b"RDX3\n": "R data",
    b"X\n\0\0": "R data",
    b"MATLAB 5.0 MAT": "MATLAB",
    b"MATLAB 7.3 MAT": "MATLAB",
    b"%PDF-": "PDF",
    b"Obj\x01": "Avro",
}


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
    """A file's columns, and its cells as they stand: a grid with its layout for a sheet or CSV, or a typed frame."""

    source: Source
    content: pl.DataFrame | tuple[CellGrid, Layout]


def read_table(
    path: Any, *, kinds: Kinds | None = None, missing: Missing = (), **options: Unpack[FileOptions]
) -> pl.DataFrame:
    """Read a file as ``explain`` reads it, with every column, identifiers too.

    Parameters
    ----------
    path : str or path-like
        CSV, Excel, Parquet, JSON, ARFF, SPSS, Stata, SAS or OWL. A table in memory is taken too.
    kinds : dict, optional
        Column name to ``"number"``, ``"category"``, ``"date"`` or another kind, as for :func:`explain`.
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
    kinds = expand_kinds(source, kinds)
    table = load_table(source, kinds=kinds, missing=missing, screen=False).table
    typed = {column.name: as_series(column, table[column]) for column in table.columns}
    for name in kinds:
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
    require_polars()
    if (header := options.get("header")) is not None:
        check_whole("header", header, 0)
    if not Path(path).exists() or Path(path).is_dir():
        raise InputError(f"There is no file '{path}'.")
    if Path(path).suffix.lower() in ONTOLOGY_SUFFIXES:
        frame = read_ontology(path, None if (sheet := options.get("sheet")) is None else str(sheet))
        return File(_with_conventions(as_source(frame), options), frame)
    if is_h5ad(path):
        with naming_file(path):
            source = read_h5ad(path)
        return File(_with_conventions(source, options), annotations_of(source))
    check_bytes(Path(path).stat().st_size)
    with naming_file(path):
        file = _parse(path, options)
    return replace(file, source=_with_conventions(file.source, options))


@contextmanager
def naming_file(path: PathLike) -> Iterator[None]:
    """Turn a reader's complaint into one line that names the file."""
    try:
        yield
    except (InputError, pl.exceptions.PolarsError) as error:
        reason = first_line(error)
        raise InputError(f"Cannot read '{path}': {reason[:1].lower()}{reason[1:]}.".replace("?.", "?")) from None


def is_delimited(start: bytes, name: str) -> bool:
    """Whether a file that starts so is of no format but CSV and its kin."""
    is_binary = start.startswith((PARQUET_START, *WORKBOOK_STARTS, *ARCHIVE_STARTS, *_UNREAD))
    is_ontology = Path(name).suffix.lower() in ONTOLOGY_SUFFIXES
    return not (is_binary or is_ontology or is_json(start, name) or is_arff(start) or statistical_format(start, name))


def open_delimited(open_bytes: Callable[[], IO[bytes]], options: FileOptions) -> TextFile:
    separator, encoding, header = options.get("separator"), options.get("encoding"), options.get("header")
    return open_text(open_bytes, separator=separator, encoding=encoding, header=header)


def grid_source(
    grid: CellGrid, layout: Layout, body: pl.DataFrame, options: FileOptions, notes: tuple[Note, ...] = ()
) -> Source:
    """The columns of ``body``, under the layout's names and with all notes on their reading."""
    if not options.get("encoding") and not grid.encoding.startswith("utf"):
        notes = (Note("guessed_encoding", {"encoding": grid.encoding}),)
    names, renamed = distinct_names(layout.names)
    notes = (*notes, *layout.notes, *renamed)
    source = Source(names, body.to_series, body.height, from_text=True, separator=grid.separator, notes=notes)
    return _with_conventions(source, options)


def _parse_delimited(open_bytes: Callable[[], IO[bytes]], options: FileOptions) -> File:
    grid = read_grid(open_delimited(open_bytes, options))
    layout = find_layout(grid, options.get("header"))
    return File(grid_source(grid, layout, take_body(grid, layout), options), (grid, layout))


def _parse(path: PathLike, options: FileOptions) -> File:
    plain = Path(path).absolute()
    if plain.is_file():  # A pipe can be read only once.
        with plain.open("rb") as file:
            start = file.read(START_BYTES)
        if is_delimited(start, plain.name):
            return _parse_delimited(lambda: plain.open("rb"), options)
    raw, name = unpack(plain.read_bytes(), plain.name)
    start = raw[:START_BYTES]
    if is_delimited(start, name):
        return _parse_delimited(lambda: io.BytesIO(raw), options)
    if start.startswith(WORKBOOK_STARTS):
        from .workbook import read_sheet

        sheet = read_sheet(raw, options.get("sheet"))
        layout = find_layout(sheet.grid, options.get("header"))
        source = grid_source(sheet.grid, layout, sheet.take_body(layout, options.get("decimal")), options, sheet.notes)
        percentages = frozenset(place for place, at in enumerate(layout.columns) if at in sheet.percentages)
        return File(replace(source, percentages=percentages), (sheet.as_written(layout), layout))
    if form := statistical_format(start, name):
        return File(*read_statistical(raw, form, path, options.get("encoding")))
    if start.startswith(PARQUET_START):
        from .parquet import read_parquet

        frame = read_parquet(raw)
    elif is_json(start, name):
        frame = read_json(raw, options.get("encoding"))
    elif is_arff(start):
        frame = read_arff(raw, options.get("encoding"))
    else:
        raise unread_format(next((form for magic, form in _UNREAD.items() if start.startswith(magic)), None))
    return File(as_source(frame), frame)


def _with_conventions(source: Source, options: FileOptions) -> Source:
    decimal, order = options.get("decimal"), options.get("date_order")
    check_choice("decimal mark", decimal, (".", ",", None))
    check_choice("date order", order, ("dmy", "mdy", "ymd", None))
    return replace(source, decimal=decimal or source.decimal, date_order=order or source.date_order)


def as_series(column: Column, values: Values) -> pl.Series:
    """A column's values in the polars type that suits them."""
    if column.kind == "category":
        codes = pl.Series(np.where(values >= 0, values, np.nan), nan_to_null=True).cast(pl.Int64)
        text = pl.Series(column.categories, dtype=pl.String).gather(codes)
        return text == "true" if column.storage == "boolean" else text
    if column.clock:
        return clock_series(values, column.clock)
    if values.dtype == object and all(type(value) is int or value != value for value in values):
        integers = pl.Series([value if value == value else None for value in values], dtype=pl.Int128)
        narrow = integers.cast(pl.Int64, strict=False)
        return narrow if narrow.count() == integers.count() else integers
    series = pl.Series(values.astype(float, copy=False), nan_to_null=True)
    if column.kind == "number":
        return series.cast(pl.Int64) if column.whole and not (np.abs(values) >= 2**63).any() else series
    moments = series.cast(pl.Int64).cast(pl.Datetime("us", "UTC" if column.storage == "instant" else None))
    return moments.cast(pl.Date) if column.storage == "date" else moments

"""Opening a file of any supported format as a source of columns."""

import io
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, TypedDict, Unpack

import numpy as np
import polars as pl

from ..data.clock import clock_series
from ..data.column import Column, DateOrder, DecimalMark, Kind, Kinds
from ..data.deriving import DERIVED_KINDS
from ..data.inference import ColumnFitter
from ..data.limits import check_bytes
from ..data.loading import Missing, check_size, codes_by_column, kinds_by_column
from ..data.patterns import expand_kinds
from ..data.reading import MissingCodes
from ..data.source import Cells, Source, annotations_of, as_source, distinct_names
from ..support.arrays import Values
from ..support.errors import InputError, check_choice, check_whole, first_line
from ..support.forks import require_polars
from ..support.notes import Note
from ..support.progress import stage
from ..support.threads import in_threads
from ..support.writing import PathLike
from .anndata import is_h5ad, read_h5ad
from .archives import ARCHIVE_STARTS, ZIP_START, unpack
from .charsets import unread_format
from .delimited import CellGrid, TextFile, open_text
from .layout import Layout, find_layout
from .ontology import ONTOLOGY_SUFFIXES, read_ontology
from .statistical import read_statistical, statistical_format
from .text_columns import read_text_columns
from .typed_text import is_arff, is_json, read_arff, read_json

log = logging.getLogger("clusterwhy")

PARQUET_START, WORKBOOK_STARTS = b"PAR1", (ZIP_START, b"\xd0\xcf\x11\xe0")
START_BYTES = 2**16  # Tells a file's format, even below a long comment.

_ROWS_FOR_THREADS = 50_000  # Shorter columns are mostly work for Python, which threads cannot share.
_WIDEST_DECIMAL = pl.Decimal(38, 0)
# The notes on what a file holds and its table does not.
_LOSSES = (
    "skipped_title",
    "skipped_units",
    "repeated_header",
    "skipped_subtotals",
    "skipped_total",
    "unreadable_cells",
)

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
    """A file's columns, and its cells as they stand: a grid with its layout for a sheet or CSV, or a typed frame.

    The grid of a long text file holds only its first records.
    """

    source: Source
    content: pl.DataFrame | tuple[CellGrid, Layout]


@stage("Reading the table")
def read_table(
    path: Any, *, kinds: Kinds | None = None, missing: Missing = (), **options: Unpack[FileOptions]
) -> pl.DataFrame:
    """Read a file as ``explain`` reads it, with every column, identifiers too.

    Lines that are skipped, and cells that cannot be read, are logged as warnings.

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
    table, notes = type_columns(open_table(path, **options), kinds, missing)
    for note in notes:
        if note.kind in _LOSSES:
            log.warning(note)
    return table


def type_columns(source: Source, kinds: Kinds | None, missing: Missing) -> tuple[pl.DataFrame, list[Note]]:
    """Every column in its own type, and the notes on their reading."""
    require_polars()
    check_size(source)
    forced, codes = kinds_by_column(source, expand_kinds(source, kinds)), codes_by_column(source, missing)
    fitter = ColumnFitter(source)

    def read(position: int) -> Cells:
        name = source.names[position]
        return _portable(_typed_cells(fitter, position, forced.get(name), codes[name]))

    # Other sources convert a column as it is fetched, which their libraries may not allow in threads.
    is_long_text = source.from_text and source.n_rows >= _ROWS_FOR_THREADS
    columns = (in_threads if is_long_text else map)(read, range(len(source.names)))
    table = pl.DataFrame(dict(zip(source.names, columns, strict=True)))
    on_columns = sorted(fitter.notes, key=lambda note: source.names.index(note.facts["column"]))
    return table, [*source.notes, *on_columns]


def _portable(cells: Cells) -> Cells:
    """Only polars has integers of 128 bits. They become decimals, or text if they are too long even for those."""
    if not isinstance(cells, pl.Series) or cells.dtype != pl.Int128:
        return cells
    digits = cells.cast(pl.String)
    decimals = digits.cast(_WIDEST_DECIMAL, strict=False)
    return decimals if decimals.count() == digits.count() else digits


def _typed_cells(
    fitter: ColumnFitter, position: int, kind: Kind | Sequence[str | int] | None, missing: MissingCodes
) -> Cells:
    if kind is not None:
        found = fitter.fit(position, "category" if kind in DERIVED_KINDS else kind, missing)
        cells = as_series(*found) if found else fitter.source.cells(position)
        return cells.cast(pl.Categorical) if isinstance(cells, pl.Series) and cells.dtype == pl.String else cells
    if not missing and (numbers := fitter.source.parsed(position)):
        return numbers.series
    column, values = fitter.fit_unless_category(position, None, missing)
    if column is None:
        return fitter.source.cells(position)
    if values is not None:
        return as_series(column, values)
    text = fitter.tidy_categories(position, missing)
    return text == "true" if column.storage == "boolean" else text


def open_table(data: Any, **options: Unpack[FileOptions]) -> Source:
    """The columns of a path, or of a table in memory."""
    if unexpected := set(options) - set(FileOptions.__annotations__):
        raise TypeError(f"got an unexpected keyword argument {min(unexpected)!r}")
    if isinstance(data, str | os.PathLike):
        return open_file(data, **options).source
    return _with_conventions(as_source(data), options)


@stage("Reading the file")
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
    grid: CellGrid, layout: Layout, cells: Callable[[int], Cells], options: FileOptions, notes: tuple[Note, ...] = ()
) -> Source:
    """The columns under the layout's names and with all notes on their reading."""
    if not options.get("encoding") and not grid.encoding.startswith("utf"):
        notes = (Note("guessed_encoding", {"encoding": grid.encoding}),)
    names, renamed = distinct_names(layout.names)
    notes = (*notes, *layout.notes, *renamed)
    source = Source(names, cells, len(layout.rows), from_text=True, separator=grid.separator, notes=notes)
    return _with_conventions(source, options)


def _parse_delimited(open_bytes: Callable[[], IO[bytes]], options: FileOptions) -> File:
    grid, layout, cells = read_text_columns(open_delimited(open_bytes, options), options.get("header"))
    return File(grid_source(grid, layout, cells, options), (grid, layout))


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
        body = sheet.take_body(layout, options.get("decimal"))
        source = grid_source(sheet.grid, layout, body.to_series, options, sheet.notes)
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

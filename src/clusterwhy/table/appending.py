"""Writing a file back with one more column, and every other cell as it was."""

from pathlib import Path

import polars as pl

from ..support.errors import InputError
from ..support.writing import PathLike, replacing
from .delimited import Grid
from .files import File
from .layout import Layout
from .source import distinct_names
from .table import Values

_EXCEL_ROWS = 1_048_575


def write_with_column(file: File, name: str, answers: Values, path: PathLike) -> str:
    """Write Parquet, a workbook or text, as the path ends. Returns the new column's name, which is unlike any other."""
    name = distinct_names([*file.source.names, name])[0][-1]
    added = pl.Series(name, answers.tolist() if answers.dtype == object else answers)
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".xlsb", ".xlsm", ".ods", ".gz", ".zip", ".json"):
        raise InputError(f"Cannot write {suffix} files. End the name in .csv, .xlsx or .parquet.")
    with replacing(path) as scratch:
        if suffix == ".parquet":
            _rows(file).with_columns(added).write_parquet(scratch)
        elif suffix == ".xlsx":
            _write_workbook(_rows(file).with_columns(added), scratch)
        elif isinstance(file.content, pl.DataFrame):
            frame = file.content.with_columns(as_spreadsheet_text(added).alias(inert(name)))
            frame.write_csv(scratch, separator="\t" if suffix == ".tsv" else ",")
        else:
            _write_grid(*file.content, added, scratch, "\t" if suffix == ".tsv" else None)
    return name


def inert(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def as_spreadsheet_text(answers: pl.Series) -> pl.Series:
    if answers.dtype != pl.String:
        return answers
    return answers.replace({text: inert(text) for text in answers.unique().drop_nulls()})


def _rows(file: File) -> pl.DataFrame:
    """The table's rows. A column of text becomes numbers or dates only if that changes none of its cells."""
    if isinstance(file.content, pl.DataFrame):
        return file.content
    source = file.source
    return pl.DataFrame({name: _typed(pl.Series(source.cells(at))) for at, name in enumerate(source.names)})


def _typed(text: pl.Series) -> pl.Series:
    if text.str.contains(r"^[+]|^-?0\d").any():
        return text
    floats = text.cast(pl.Float64, strict=False)
    candidates = [text.cast(pl.Int64, strict=False), floats.set(text.str.contains(r"^-?\d{16}").fill_null(False), None)]
    candidates += [text.str.to_date("%F", strict=False), text.str.to_datetime("%F %T", strict=False)]
    return next((typed for typed in candidates if typed.null_count() == text.null_count()), text)


def _write_workbook(frame: pl.DataFrame, path: Path) -> None:
    from xlsxwriter import Workbook

    if frame.height > _EXCEL_ROWS:
        raise InputError(f"A sheet holds at most {_EXCEL_ROWS:,} rows. Write .csv or .parquet.")
    too_long = [s.name for s in frame if s.dtype.is_integer() and (s.abs() >= 10**15).any()]  # Excel keeps 15 digits.
    options = {
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "remove_timezone": True,
    }
    with Workbook(path, options) as book:
        plain = {(pl.Int64, pl.Int32, pl.Float64, pl.Float32): "General"}
        frame.cast(dict.fromkeys(too_long, pl.String)).write_excel(book, dtype_formats=plain)  # type: ignore[arg-type]


def _write_grid(grid: Grid, layout: Layout, added: pl.Series, path: Path, separator: str | None) -> None:
    """Titles, blank lines and totals stay where they were, with nothing in the new column."""
    column = pl.Series("\0", [None], dtype=pl.String).new_from_index(0, grid.cells.height)
    column.scatter(layout.rows, as_spreadsheet_text(added).cast(pl.String))
    if layout.header is not None:
        column.scatter(layout.header, inert(added.name))
    with path.open("wb") as out:
        out.write((("\ufeff" if grid.marked else "") + grid.preamble).encode())
        out.flush()
        grid.cells.with_columns(column).write_csv(
            out, include_header=False, separator=separator or grid.separator or ",", line_terminator=grid.newline
        )

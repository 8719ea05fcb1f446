"""Reading one sheet of a workbook as a grid of cells."""

import io
import re
import zipfile

import fastexcel
import polars as pl

from ..data.limits import MAX_GRID_CELLS, check_bytes, check_shape
from ..support.errors import InputError, unknown
from ..support.notes import Note
from .delimited import CellGrid

_COVER_ROWS = 8  # A sheet no longer than this is taken for a cover page, if there is a longer one.


def read_sheet(raw: bytes, sheet: str | int | None) -> tuple[CellGrid, tuple[Note, ...]]:
    """The named or numbered sheet (from 1), or else the first that is more than a cover page, and a note on which."""
    try:
        if raw.startswith(b"PK"):
            _check_extent(zipfile.ZipFile(io.BytesIO(raw)))
        book = fastexcel.read_excel(raw)
        names = book.sheet_names
        chosen = _first_table(book) if sheet is None else _find_sheet(names, sheet)
        text = book.load_sheet(chosen, header_row=None, skip_rows=0, dtypes="string").to_polars()
        # As text, fastexcel rounds numbers to nine decimals, so those with a point are taken again as numbers.
        numbers = book.load_sheet(chosen, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError(f"it is not a workbook that can be opened ({str(error).splitlines()[0]})") from None
    cells = pl.DataFrame([_in_full(*pair) for pair in zip(text, numbers, strict=True)])
    if sheet is not None or len(names) == 1:
        return CellGrid(cells), ()
    return CellGrid(cells), (Note("chosen_sheet", {"sheet": chosen, "sheets": names}),)


def _check_extent(archive: zipfile.ZipFile) -> None:
    """One stray cell in a far corner would make the reader allocate the whole sheet, and abort the process."""
    check_bytes(sum(part.file_size for part in archive.infolist()))
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            # Only columns from AA on can make a sheet too large, so most files have no match.
            text = archive.read(name)
            if columns := set(re.findall(rb'<c r="([A-Z]{2,3})\d[^>/]*>', text)):
                letters = max(columns, key=lambda found: (len(found), found))
                width = sum(26**power * (letter - 64) for power, letter in enumerate(reversed(letters)))
                last_row = re.compile(rb'<c r="[A-Z]+(\d+)').match(text, text.rfind(b"<c r=", 0, _last_value(text)))
                check_shape(int(last_row[1]) if last_row else 0, width, MAX_GRID_CELLS)


def _last_value(sheet: bytes) -> int:
    return max(sheet.rfind(b"</v>"), sheet.rfind(b"</is>"))


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    rounded = text.cast(pl.Float64, strict=False)
    return pl.select(
        pl.when(rounded != numbers).then(numbers.cast(pl.String)).otherwise(text).alias(text.name)
    ).to_series()


def _first_table(book: fastexcel.ExcelReader) -> str:
    names = book.sheet_names
    if len(names) == 1:
        return names[0]
    sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names)
    tables = (sheet for sheet in sheets if sheet.width > 1 and sheet.total_height > _COVER_ROWS)
    return next((sheet.name for sheet in tables if sheet.visible == "visible"), names[0])


def _find_sheet(names: list[str], sheet: str | int) -> str:
    by_name = {name.casefold(): name for name in names} | {name: name for name in names}
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    found = by_number.get(str(sheet)) if isinstance(sheet, int) else (by_number | by_name).get(sheet.casefold())
    if found is None:
        raise unknown("sheet", sheet, names)
    return found

"""Reading one sheet of a workbook: its cells as text, to find the table by, and then the table's columns."""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ..data.limits import MAX_GRID_CELLS, check_bytes, check_shape
from ..data.notation import strip_missing
from ..data.numbers import GROUPED
from ..data.symbols import PERCENT
from ..support.errors import InputError, first_line, unknown
from ..support.notes import Note
from .archives import ZIP_START
from .delimited import CellGrid
from .layout import Layout
from .sheet_details import Place, read_details
from .workbook_parts import ODS_CONTENT, XLSB_BOOK

_COVER_ROWS = 8  # A sheet no longer than this is taken for a cover page, if there is a longer one.
_WHOLE_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})$"
_COMMA_NUMBER = r"^\D{0,4}[\d.\s]*\d,[\d,.]+\D{0,4}$"


@dataclass(frozen=True)
class Sheet:
    """A sheet's cells as text, which are numbers with a fraction, its merged ranges, and its error values."""

    grid: CellGrid
    is_fraction: pl.DataFrame
    merged: Sequence[tuple[Place, Place]]
    errors: Mapping[Place, str]
    percentages: frozenset[int]
    notes: tuple[Note, ...]

    def take_body(self, layout: Layout, decimal: str | None) -> pl.DataFrame:
        """The table's columns. Each cell of a merged range has its value, and no number has a decimal mark to doubt."""
        texts, fractions = self._unmerged(self.grid.cells, layout), self._unmerged(self.is_fraction, layout)
        columns = [(texts[at].gather(layout.rows), fractions[at].gather(layout.rows)) for at in layout.columns]
        has_commas = decimal == "," or any(text.str.contains(_COMMA_NUMBER).any() for text, _ in columns)
        return pl.DataFrame([_fix_numbers(text, is_fraction, has_commas=has_commas) for text, is_fraction in columns])

    def as_written(self, layout: Layout) -> CellGrid:
        """All cells, titles and totals too, as a text file should hold them."""
        texts = self._unmerged(self.grid.cells, layout)
        first_row = int(layout.rows[0]) if len(layout.rows) else 0
        for at in self.percentages:
            below = texts[at][first_row:].str.replace(r"^(-?[\d.]+(?:e-?\d+)?)$", "${1}%")
            texts[at] = pl.concat([texts[at][:first_row], below])
        for at, text in enumerate(texts):
            if errors := {row: error for (row, column), error in self.errors.items() if column == at}:
                texts[at] = text.scatter(sorted(errors), [errors[row] for row in sorted(errors)])
        return replace(self.grid, cells=pl.DataFrame(texts))

    def _unmerged(self, cells: pl.DataFrame, layout: Layout) -> list[pl.Series]:
        """The columns, with its value in each cell of a range that starts among the rows."""
        origins: dict[int, dict[int, Place]] = {}
        rows = set(layout.rows.tolist())
        for (top, left), (bottom, right) in self.merged:
            for at in range(left, min(right + 1, cells.width)) if top in rows else ():
                spanned = range(top, min(bottom + 1, self.grid.cells.height))
                origins.setdefault(at, {}).update(dict.fromkeys(spanned, (top, left)))
        columns = [column.clone() for column in cells]
        for at, sources in origins.items():
            if places := sorted(sources):
                columns[at].scatter(places, [cells.item(*sources[place]) for place in places])
        return columns


def read_sheet(raw: bytes, sheet: str | int | None) -> Sheet:
    """The named or numbered sheet (from 1), or else the first visible one that is more than a cover page."""
    try:
        parts: list[str] = []
        if raw.startswith(ZIP_START):
            archive = zipfile.ZipFile(io.BytesIO(raw))
            _check_extent(archive)
            parts = archive.namelist()
        has_ranges = not {ODS_CONTENT, XLSB_BOOK} & set(parts)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names = book.sheet_names
        chosen = _first_table(book) if sheet is None else _find_sheet(names, sheet)
        found = book.get_sheet_by_name(chosen, load_merged_cells=has_ranges)
        if found.end:
            check_shape(found.end[0] + 1, found.end[1] + 1, MAX_GRID_CELLS)
        columns = list(zip(*found.to_python(skip_empty_area=False), strict=True))
        details = read_details(raw, chosen)
        merged = found.merged_cell_ranges if has_ranges else details.merged
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"it is not a workbook that can be opened ({first_line(error)})") from None
    texts, is_fraction, formats = {}, {}, details.formats
    for at, column in enumerate(columns):
        cells = [_as_shown(cell, formats[at]) for cell in column] if formats.get(at) else column
        texts[f"c{at}"] = pl.Series(list(map(_as_text, cells)), dtype=pl.String)
        is_fraction[f"c{at}"] = np.array([isinstance(cell, float) and not cell.is_integer() for cell in cells])
    notes = (Note("chosen_sheet", {"sheet": chosen, "sheets": names}),) if sheet is None and len(names) > 1 else ()
    grid = CellGrid(pl.DataFrame(texts), sheet=chosen)
    percentages = frozenset(at for at, gist in formats.items() if gist == PERCENT)
    errors = {place: error for place, error in details.errors.items() if place[0] < grid.cells.height}
    return Sheet(grid, pl.DataFrame(is_fraction), merged or (), errors, percentages, notes)


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell).total_seconds(), 3), 60)
        clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return f"-{clock}" if cell < timedelta(0) else clock
    return str(cell) or None


def _as_shown(cell: Any, number_format: str) -> Any:
    """What the sheet shows, and what a CSV saved from it holds: 12 for 12%, and 00501 for a code of five digits."""
    if type(cell) not in (int, float):
        return cell
    if number_format == PERCENT:
        return float(Decimal(repr(cell)).scaleb(2))
    return f"{int(cell):0{len(number_format)}}" if cell >= 0 and cell % 1 == 0 else cell


def _fix_numbers(text: pl.Series, is_fraction: pl.Series, *, has_commas: bool) -> pl.Series:
    """A column in which no numeric cell can be misread. One of nothing but numbers becomes floats."""
    if not is_fraction.any():
        return text
    if strip_missing(text.filter(~is_fraction)).str.contains(_WHOLE_NUMBER).all():
        return text.cast(pl.Float64, strict=False).fill_nan(None)
    # Beside text, a point is read as meant unless a comma may be the mark, or it may part thousands in every cell.
    is_in_doubt = has_commas or text.filter(is_fraction).str.contains(GROUPED).all()
    return _without_marks(text, is_fraction) if is_in_doubt else text


def _without_marks(text: pl.Series, is_fraction: pl.Series) -> pl.Series:
    """The column with its fractions written as in 1101e-3, which has the same value under any decimal mark."""
    places = is_fraction.arg_true()
    parts = (Decimal(cell).as_tuple() for cell in text.gather(places))
    written = [f"{Decimal((sign, digits, 0))}e{exponent}" for sign, digits, exponent in parts]
    return text.clone().scatter(places, pl.Series(written, dtype=pl.String)) if written else text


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


def _first_table(book: CalamineWorkbook) -> str:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if not names:
        raise InputError("it has no visible sheet of cells")
    if len(names) == 1:
        return names[0]
    filled = []
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.width > 1 and sheet.height > _COVER_ROWS:
            return sheet.name
        if sheet.height:
            filled.append(sheet.name)
    return (filled or names)[0]


def _find_sheet(names: list[str], sheet: str | int) -> str:
    by_name = {name.casefold(): name for name in names} | {name: name for name in names}
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    found = by_number.get(str(sheet)) if isinstance(sheet, int) else (by_number | by_name).get(sheet.casefold())
    if found is None:
        raise unknown("sheet", sheet, names)
    return found

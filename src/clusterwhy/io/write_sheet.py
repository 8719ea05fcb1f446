"""Copying a workbook with one more column in one of its sheets."""

import re
import warnings
import zipfile
from collections.abc import Mapping
from copy import copy
from io import BytesIO
from typing import Any
from xml.sax.saxutils import escape

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils.datetime import to_excel
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.table import TableColumn

from ..support.errors import InputError, first_line
from ..support.writing import PathLike
from .write_rows import open_output
from .write_workbook import MOST_COLUMNS

_FORMULA_CELL = re.compile(r'<c r="(\w+)"( s="\d+")?(?: t="\w+")?>(<f[^>]*/>|<f[^>]*>[^<]*</f>)<v(?: ?/>|></v>)')


def write_workbook_copy(
    raw: bytes, sheet_name: str, header: int | None, name: str, answers: Mapping[int, Any], path: PathLike
) -> None:
    """Add ``answers`` by row, under ``name`` in the row ``header``. Rows count from 1, as in the sheet."""
    book, results = _load(raw, rich_text=True), _load(raw, data_only=True)
    sheet, cells = book[sheet_name], {**answers, header: name} if header else answers
    column = _free_column(sheet, cells)
    for row, value in cells.items():
        _set(sheet.cell(row, column), value)
    if header:
        heading, neighbour = sheet.cell(header, column), sheet.cell(header, column - 1)
        for aspect in ("font", "fill", "border", "alignment"):
            setattr(heading, aspect, copy(getattr(neighbour, aspect)))
        _widen_filters(sheet, header, column, name)
    _keep_digits(book)
    book.save(saved := BytesIO())
    by_part = {each.path.lstrip("/"): results[each.title] for each in book.worksheets}
    with zipfile.ZipFile(saved) as parts, open_output(path) as out, zipfile.ZipFile(out, "w") as archive:
        for part in parts.infolist():
            content = parts.read(part)
            if part.filename in by_part:
                content = _with_results(content.decode(), by_part[part.filename]).encode()
            archive.writestr(part, content)


def _load(raw: bytes, **options: bool) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.filterwarnings("error", "Cell .* is marked as a date")  # It would become #VALUE!.
            return openpyxl.load_workbook(BytesIO(raw), **options)
    except (UserWarning, LookupError, TypeError, ValueError, SyntaxError) as error:
        cause = first_line(error).split(". ")[0]
        raise InputError(f"Cannot copy this workbook unchanged ({cause}). Write .csv or .parquet.") from None


def _stored_cells(sheet: Any) -> list[Any]:
    """Not ``iter_rows``, which makes every cell up to the furthest one that has a format."""
    return list(sheet._cells.values())


def _free_column(sheet: Any, rows: Mapping[int, Any]) -> int:
    """The first column to the right of all that these rows hold."""
    filled = [cell.column for cell in _stored_cells(sheet) if cell.value is not None and cell.row in rows]
    merged = [area.max_col for area in sheet.merged_cells.ranges if area.min_row in rows or area.max_row in rows]
    column = max([0, *filled, *merged]) + 1
    if column > MOST_COLUMNS:
        raise InputError("The sheet has no room for one more column. Write .csv or .parquet.")
    return column


def _set(cell: Any, value: Any) -> None:
    if isinstance(value, str):
        cell.value = ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        cell.data_type = "s"  # Even if it looks like a formula.
    else:
        cell.value = value


def _widen_filters(sheet: Any, header: int, column: int, name: str) -> None:
    """Take the new column into a filter or table that ends beside it, or sorting would part rows from their answers."""

    def widen(holder: Any) -> bool:
        area = CellRange(holder.ref) if holder is not None and holder.ref else None
        if area is None or (area.min_row, area.max_col) != (header, column - 1):
            return False
        area.expand(right=1)
        holder.ref = area.coord
        return True

    widen(sheet.auto_filter)
    for table in sheet.tables.values():
        if widen(table):
            widen(table.autoFilter)
            table.tableColumns.append(TableColumn(id=max(each.id for each in table.tableColumns) + 1, name=name))


def _keep_digits(book: Any) -> None:
    """openpyxl writes 16 digits of a number, where it may need 17, but writes text as it is."""
    for sheet in book.worksheets:
        for cell in _stored_cells(sheet):
            if type(cell.value) in (int, float):
                cell.value = repr(cell.value)
                cell.data_type = "n"


def _with_results(xml: str, results: Any) -> str:
    """Put back each formula's last result. openpyxl drops it, and only a spreadsheet could work it out again."""

    def with_result(found: re.Match[str]) -> str:
        place, style, formula = found.groups("")
        cell = results[place]
        if cell.value is None:
            return found[0]
        if cell.data_type == "d":
            kind, value = "n", to_excel(cell.value, results.parent.epoch)
        elif cell.data_type == "b":
            kind, value = "b", int(cell.value)
        else:
            kind, value = "str" if cell.data_type == "s" else cell.data_type, cell.value
        return f'<c r="{place}"{style} t="{kind}">{formula}<v>{escape(str(value))}</v>'

    return _FORMULA_CELL.sub(with_result, xml)

"""Copying a workbook with one more column in one of its sheets.

The sheet's XML is edited as text, and all other parts are copied as they are. A library that loads and saves a
workbook drops what it does not know, such as macros, shapes, slicers and the results of formulas.
"""

import math
import re
import zipfile
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries

from ..support.errors import InputError
from ..support.writing import PathLike
from .workbook_parts import XLSX_BOOK, related_parts, xlsx_sheet_part
from .write_rows import open_output
from .write_workbook import MOST_COLUMNS

_ROW = re.compile(r"<(?P<prefix>\w+:|)row\b(?P<attributes>[^>]*?)(?:/>|>(?P<cells>.*?)</(?P=prefix)row>)", re.DOTALL)
_CELL = re.compile(r"<(?P<prefix>\w+:|)c\b(?P<attributes>[^>]*?)(?:/>|>(?P<content>.*?)</(?P=prefix)c>)", re.DOTALL)
_PLACE, _STYLE = re.compile(r"""\br=["']([A-Z]*)(\d+)"""), re.compile(r"""\ss=["']\d+["']""")
_TYPES = "[Content_Types].xml"
_BOOK_TYPES = {
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml",
    ".xlsm": "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
}


def write_workbook_copy(
    raw: bytes, sheet_name: str, header: int | None, name: str, answers: Mapping[int, Any], path: PathLike
) -> None:
    """Add ``answers`` by row, under ``name`` in the row ``header``. Rows count from 1, as in the sheet."""
    book, ending = zipfile.ZipFile(BytesIO(raw)), Path(path).suffix.lower()
    has_macros = any(related_parts(book, XLSX_BOOK, kind) for kind in ("vbaProject", "xlMacrosheet"))
    if has_macros and ending != ".xlsm":
        raise InputError("The workbook has macros, which an .xlsx file cannot hold. End the output's name in .xlsm.")
    part, values = xlsx_sheet_part(book, sheet_name), {**answers, header: name} if header else answers
    sheet = book.read(part).decode()
    column = _free_column(sheet, values)
    edited = {part: _with_column(sheet, column, values, header)}
    edited[_TYPES] = re.sub(r"application/[\w.-]+\.main\+xml", _BOOK_TYPES[ending], book.read(_TYPES).decode())
    if header:  # Unless a filter or table takes in the new column, sorting would part rows from their answers.
        edited[part] = _widened(edited[part], header, column)
        for table in related_parts(book, part, "table").values():
            edited[table] = _widened_table(book.read(table).decode(), header, column, name)
    with open_output(path) as out, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as copy:
        for each in book.namelist():
            copy.writestr(each, edited[each] if each in edited else book.read(each))


def _rows(sheet: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each row's number, which it may leave out if it follows the one before."""
    number = 0
    for row in _ROW.finditer(sheet):
        number = int(place[2]) if (place := _PLACE.search(row["attributes"])) else number + 1
        yield number, row


def _cells(row: re.Match[str]) -> Iterator[tuple[int, re.Match[str]]]:
    column = 0
    for cell in _CELL.finditer(row["cells"] or ""):
        column = column_index_from_string(place[1]) if (place := _PLACE.search(cell["attributes"])) else column + 1
        yield column, cell


def _free_column(sheet: str, rows: Mapping[int, Any]) -> int:
    """The first column to the right of all that these rows hold."""
    cells = (found for number, row in _rows(sheet) if number in rows for found in _cells(row))
    last = max((column for column, cell in cells if cell["content"]), default=0)
    for area in re.findall(r"""mergeCell\s+ref=["']([A-Z\d:]+)""", sheet):
        _, top, right, bottom = range_boundaries(area)
        if any(number in rows for number in range(top, bottom + 1)):
            last = max(last, right)
    if last >= MOST_COLUMNS:
        raise InputError("The sheet has no room for one more column. Write .csv or .parquet.")
    return last + 1


def _with_column(sheet: str, column: int, values: Mapping[int, Any], header: int | None) -> str:
    pieces, end, letters = [], 0, get_column_letter(column)
    for number, row in _rows(sheet):
        if values.get(number) is None:
            continue
        cells, prefix = dict(_cells(row)), row["prefix"]
        # Only a heading takes a style, its neighbour's. That of an empty cell might show an answer as a date.
        model = cells.get(column - 1) if number == header else None
        style = _STYLE.search(model["attributes"]) if model else None
        added = _cell_xml(f'r="{letters}{number}"{style[0] if style else ""}', values[number], prefix)
        texts = {at: cell[0] for at, cell in cells.items()} | {column: added}
        attributes = re.sub(r"""\sspans=["'][^"']*["']""", "", row["attributes"])  # It is only a hint.
        content = "".join(texts[at] for at in sorted(texts))
        pieces += [sheet[end : row.start()], f"<{prefix}row{attributes}>{content}</{prefix}row>"]
        end = row.end()

    def reach(found: re.Match[str]) -> str:
        return found[1] + max(found[2], letters, key=column_index_from_string)

    return re.sub(r"""(dimension\s+ref=["']\w+:)([A-Z]+)""", reach, "".join([*pieces, sheet[end:]]), count=1)


def _cell_xml(attributes: str, value: Any, prefix: str) -> str:
    """Text stays text even if it looks like a formula, and a float keeps every digit."""
    if isinstance(value, bool):
        kind, content = "b", f"<v>{value:d}</v>"
    elif isinstance(value, int | float) and math.isfinite(value):
        kind, content = "n", f"<v>{value!r}</v>"
    else:
        kind, content = "inlineStr", f'<is><t xml:space="preserve">{escape(_storable(str(value)))}</t></is>'
    return re.sub("</?", rf"\g<0>{prefix}", f'<c {attributes} t="{kind}">{content}</c>')


def _storable(text: str) -> str:
    """With Excel's escapes for the characters that XML cannot hold, and for what looks like such an escape."""
    unsafe = r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[\dA-Fa-f]{4}_)"
    return re.sub(unsafe, lambda found: f"_x{ord(found[0]):04X}_", text)


def _widened(xml: str, header: int, column: int) -> str:
    """Take the column into each filter or table that starts in the header's row, and ends beside it."""
    start = rf"""(<(?:\w+:)?(?:autoFilter|table)\s[^>]*?\bref=["'][A-Z]+{header}:)"""
    return re.sub(rf"{start}{get_column_letter(column - 1)}(?=\d)", rf"\g<1>{get_column_letter(column)}", xml)


def _widened_table(xml: str, header: int, column: int, name: str) -> str:
    wider = _widened(xml, header, column)
    if wider == xml:
        return xml
    keys = [int(key) for key in re.findall(r"""tableColumn\s[^>]*?\bid=["'](\d+)""", xml)]
    added = f'tableColumn id="{max(keys) + 1}" name={quoteattr(_storable(name))}/>'
    wider = re.sub(r"""(tableColumns\s+count=["'])\d+""", rf"\g<1>{len(keys) + 1}", wider)
    return re.sub(r"</(\w+:|)tableColumns>", lambda end: f"<{end[1]}{added}{end[0]}", wider)

"""What calamine, which reads a sheet's cells, leaves out: number formats, error values and some merged ranges."""

import io
import re
import struct
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

from ..data.symbols import PERCENT
from ..support.errors import InputError
from .archives import ZIP_START
from .delimited import HEAD_RECORDS
from .workbook_parts import ODS_CONTENT, XLSB_BOOK, XLSX_BOOK, related_parts, xlsx_sheet_part

Place = tuple[int, int]  # A row and a column, from 0.

_LITERALS = r'"[^"]*"|[\\_*].|\[.*?\]'  # The parts of a number format that are only shown.
_XLSX_ERROR = re.compile(rb'<(?:\w+:)?c( [^>]*\bt="e"[^>]*)(?<!/)>.*?(?:<(?:\w+:)?v>([^<]*)<|</(?:\w+:)?c>)', re.DOTALL)
_TABLE, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office"))
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"

# The types of record in an .xlsb file, and the formats that it need not list.
_ROW, _FORMAT, _STYLE, _SHEET, _MERGED, _CELL_STYLES = 0, 44, 47, 156, 176, 617
_NUMBERS, _ERRORS = (2, 5, 9), (3, 11)
_BUILT_IN_PERCENTAGES = {9: "0%", 10: "0.00%"}


@dataclass
class SheetDetails:
    """The error values of a sheet, and the corners of the merged ranges that calamine does not give."""

    errors: dict[Place, str] = field(default_factory=dict)
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    _votes: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    @property
    def formats(self) -> dict[int, str]:
        """The format of most of each column's first numbers: ``%``, zeros as in ``00000``, or empty for any other."""
        votes = self._votes.items()
        return {at: gist for at, tally in votes for gist, count in tally.items() if 2 * count > tally.total()}

    def count_number(self, column: int, number_format: str) -> None:
        if not re.fullmatch("00+", number_format):
            number_format = PERCENT if PERCENT in re.sub(_LITERALS, "", number_format) else ""
        self._votes[column][number_format] += 1


def read_details(raw: bytes, sheet: str) -> SheetDetails:
    parts = zipfile.ZipFile(io.BytesIO(raw)).namelist() if raw.startswith(ZIP_START) else []
    readers = {XLSX_BOOK: _read_xlsx, XLSB_BOOK: _read_xlsb, ODS_CONTENT: _read_ods}
    read = next((reader for part, reader in readers.items() if part in parts), _read_xls)
    try:
        return read(raw, sheet)
    except Exception:  # These readers let any error of a damaged part through.
        raise InputError("its number formats are damaged. Open it in a spreadsheet, and save it again") from None


def _read_xlsx(raw: bytes, name: str) -> SheetDetails:
    from openpyxl import load_workbook
    from openpyxl.utils import coordinate_to_tuple

    details = SheetDetails()
    with warnings.catch_warnings(action="ignore"):  # They are about parts that openpyxl would not write back.
        sheet = load_workbook(io.BytesIO(raw), read_only=True, data_only=True, keep_links=False)[name]
        sheet.reset_dimensions()
        rows = list(sheet.iter_rows(max_row=HEAD_RECORDS))
    for row in rows:
        for at, cell in enumerate(row):
            if type(cell.value) in (int, float):
                details.count_number(at, cell.number_format)
    archive = zipfile.ZipFile(io.BytesIO(raw))
    xml = archive.read(xlsx_sheet_part(archive, name))  # openpyxl is too slow to go through all rows.
    for attributes, value in _XLSX_ERROR.findall(xml) if b't="e"' in xml else ():
        if value and (place := re.search(rb'\br="(\w+)"', attributes)):
            line, column = coordinate_to_tuple(place[1].decode())
            details.errors[line - 1, column - 1] = value.decode()
    return details


def _read_xls(raw: bytes, name: str) -> SheetDetails:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=raw, formatting_info=True, on_demand=True, ignore_workbook_corruption=True, logfile=io.StringIO()
    )
    details = SheetDetails()
    for line, row in enumerate(book.sheet_by_name(name).get_rows()):
        for at, cell in enumerate(row):
            if cell.ctype == xlrd.XL_CELL_NUMBER and line < HEAD_RECORDS:
                details.count_number(at, book.format_map[book.xf_list[cell.xf_index].format_key].format_str or "")
            elif cell.ctype == xlrd.XL_CELL_ERROR:
                details.errors[line, at] = _error_text(cell.value)
    return details


def _error_text(code: int) -> str:
    from xlrd import error_text_from_code

    return str(error_text_from_code.get(code, "#N/A"))


def _read_ods(raw: bytes, name: str) -> SheetDetails:
    content = ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(raw)).read(ODS_CONTENT))
    sheet = next(table for table in content.iter(f"{_TABLE}table") if table.get(f"{_TABLE}name") == name)

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    details, top = SheetDetails(), 0
    for n_before, row in enumerate(sheet.iter(f"{_TABLE}table-row")):
        lines, left = range(top, top + count(row, "rows-repeated")), 0
        for cell in row:
            columns, kind = range(left, left + count(cell, "columns-repeated")), cell.get(f"{_OFFICE}value-type")
            places = ((line, at) for line in lines for at in columns)
            down, right = count(cell, "rows-spanned") - 1, count(cell, "columns-spanned") - 1
            if cell.get(f"{_CALC}value-type") == "error":
                details.errors |= dict.fromkeys(places, "".join(cell.itertext()))
            elif kind and (down or right):
                details.merged += [((line, at), (line + down, at + right)) for line, at in places]
            if kind in ("float", "percentage") and n_before < HEAD_RECORDS:
                for at in columns:
                    details.count_number(at, PERCENT if kind == "percentage" else "")
            left = columns.stop
        top = lines.stop
    return details


def _read_xlsb(raw: bytes, name: str) -> SheetDetails:
    archive = zipfile.ZipFile(io.BytesIO(raw))
    formats, details, line = _xlsb_formats(archive), SheetDetails(), 0
    for kind, body in _xlsb_records(archive.read(_xlsb_sheet_part(archive, name))):
        if kind == _ROW:
            (line,) = struct.unpack_from("<I", body)
        elif kind in _NUMBERS and line < HEAD_RECORDS:
            at, style = struct.unpack_from("<IH", body)
            details.count_number(at, formats.get(style, ""))
        elif kind in _ERRORS:
            at, code = struct.unpack_from("<I4xB", body)
            details.errors[line, at] = _error_text(code)
        elif kind == _MERGED:
            top, bottom, left, right = struct.unpack_from("<4I", body)
            details.merged.append(((top, left), (bottom, right)))
    return details


def _xlsb_sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    links = {}
    for kind, body in _xlsb_records(archive.read(XLSB_BOOK)):
        if kind == _SHEET:
            link, end = _xlsb_text(body, 8)
            links[_xlsb_text(body, end)[0]] = link
    return related_parts(archive, XLSB_BOOK, "worksheet")[links[name]]


def _xlsb_formats(archive: zipfile.ZipFile) -> dict[int, str]:
    """The number format of each style that a cell may have."""
    formats, keys = dict(_BUILT_IN_PERCENTAGES), list[int]()
    for part in related_parts(archive, XLSB_BOOK, "styles").values():
        for kind, body in _xlsb_records(archive.read(part)):
            if kind == _FORMAT:
                formats[struct.unpack_from("<H", body)[0]] = _xlsb_text(body, 2)[0]
            elif kind == _CELL_STYLES:  # Those before are named styles.
                keys = []
            elif kind == _STYLE:
                keys += struct.unpack_from("<2xH", body)
    return {style: formats.get(key, "") for style, key in enumerate(keys)}


def _xlsb_records(part: bytes) -> Iterator[tuple[int, bytes]]:
    """Each record's type and body. The type and the length have seven bits to a byte, the lowest first."""
    stream = io.BytesIO(part)

    def read_number() -> int:
        (byte,) = stream.read(1)
        return byte if byte < 0x80 else byte - 0x80 + (read_number() << 7)

    while stream.tell() < len(part):
        yield read_number(), stream.read(read_number())


def _xlsb_text(body: bytes, start: int) -> tuple[str, int]:
    """The text that follows its length, and where it ends."""
    end = start + 4 + 2 * struct.unpack_from("<I", body, start)[0]
    return body[start + 4 : end].decode("utf-16-le"), end

"""Finding the columns that a sheet shows as percentages or codes. calamine, which reads cells, gives no formats."""

import io
import re
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from xml.etree import ElementTree

from ..data.symbols import PERCENT
from ..support.errors import InputError
from .delimited import HEAD_RECORDS

_LITERALS = r'"[^"]*"|[\\_*].|\[.*?\]'  # The parts of a number format that are only shown.
_TABLE, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office"))

Votes = Iterator[tuple[int, str]]  # For each of a sheet's first numbers: its column, and the gist of its format.


def find_formats(raw: bytes, parts: Collection[str], sheet: str) -> dict[int, str]:
    """The format of most of each column's first numbers: ``%``, zeros as in ``00000``, or empty for any other.

    ``parts`` names the files in a zipped workbook.
    """
    if "xl/workbook.bin" in parts:
        return {}
    read = _xlsx_votes if "xl/workbook.xml" in parts else _ods_votes if parts else _xls_votes
    votes = defaultdict[int, Counter[str]](Counter)
    try:
        for at, gist in read(raw, sheet):
            votes[at][gist] += 1
    except Exception:  # These readers let any error of a damaged part through.
        raise InputError("its number formats are damaged. Open it in a spreadsheet, and save it again") from None
    return {at: gist for at, tally in votes.items() for gist, count in tally.items() if 2 * count > tally.total()}


def _gist(number_format: str) -> str:
    if re.fullmatch("00+", number_format):
        return number_format
    return PERCENT if PERCENT in re.sub(_LITERALS, "", number_format) else ""


def _xlsx_votes(raw: bytes, name: str) -> Votes:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # They are about parts that openpyxl would not write back.
        sheet = load_workbook(io.BytesIO(raw), read_only=True, data_only=True, keep_links=False)[name]
        sheet.reset_dimensions()
        rows = list(sheet.iter_rows(max_row=HEAD_RECORDS))
    for row in rows:
        for at, cell in enumerate(row):
            if type(cell.value) in (int, float):
                yield at, _gist(cell.number_format)


def _xls_votes(raw: bytes, name: str) -> Votes:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=raw, formatting_info=True, on_demand=True, ignore_workbook_corruption=True, logfile=io.StringIO()
    )
    for row in islice(book.sheet_by_name(name).get_rows(), HEAD_RECORDS):
        for at, cell in enumerate(row):
            if cell.ctype == xlrd.XL_CELL_NUMBER:
                yield at, _gist(book.format_map[book.xf_list[cell.xf_index].format_key].format_str or "")


def _ods_votes(raw: bytes, name: str) -> Votes:
    content = ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(raw)).read("content.xml"))
    sheet = next(table for table in content.iter(f"{_TABLE}table") if table.get(f"{_TABLE}name") == name)
    for row in islice(sheet.iter(f"{_TABLE}table-row"), HEAD_RECORDS):
        first = 0
        for cell in row:
            kind, n_copies = cell.get(f"{_OFFICE}value-type"), int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            if kind in ("float", "percentage"):
                yield from ((at, PERCENT if kind == "percentage" else "") for at in range(first, first + n_copies))
            first += n_copies

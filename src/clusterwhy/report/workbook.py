"""A report as an Excel workbook: a sheet for each section, with figures as numbers and all else as text."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from io import BytesIO
from math import ceil
from typing import Any, assert_never

from xlsxwriter import Workbook
from xlsxwriter.format import Format

from ..data.clock import SECONDS_A_DAY
from ..data.column import DAY
from ..models.wording import shortened
from .document import (
    DEEPEST,
    FILLS,
    Basic,
    Bullets,
    Cell,
    Code,
    Document,
    Figure,
    Grid,
    Heading,
    Sql,
    Tag,
    Text,
    basic_blocks,
    cell_text,
)

_LONGEST_TEXT = 32_767  # Excel's limit for a cell.
_LINE_HEIGHT, _TALLEST = 15, 409  # In points. The second is Excel's limit.
_NARROWEST, _WIDEST, _PAGE = 11, 60, 120  # In characters: of a column, and of a paragraph.
_LONGEST_FIGURE = 11  # Characters. The words of a figure may say more than the number that its cell shows.
_HEADING_LINES = 3  # A long heading wraps on about so many, and does not widen its column.
_LONG_TABLE = 20  # Rows, from which headings are frozen and get filters.
_MOST_ON_PAPER = 240  # Characters across, beyond which a sheet is not shrunk to one page's width.
_NUMBER_FORMATS = {"count": "#,##0", "share": "0%", "date": "yyyy-mm-dd", "duration": "[h]:mm:ss"}
# From each size up: about three digits, as the page shows, and no comma in what may be a year.
_BY_SIZE = {1e15: "General", 10_000: "#,##0", 100: "0", 10: "0.0", 0.1: "0.00", 0.01: "0.000", 0: "General"}
_TONES: dict[str, dict[str, Any]] = {
    "plain": {},
    "quiet": {"font_color": "#5b6474"},
    "caution": {"bg_color": "#fff5e6"},
    "rule": {"font_name": "Consolas", "font_size": 10},
}
_UNIX_EPOCH = datetime(1970, 1, 1)
_EXCEL_DAYS = range(-25_508, 2_932_897)  # From 1970: Excel's calendar is right from March 1900 to the year 9999.


def workbook(document: Document) -> bytes:
    with Workbook(out := BytesIO(), {"in_memory": True}) as book:
        formats: dict[tuple[Any, ...], Format] = {}
        statements: list[Basic] = []
        for section in document.sections:
            blocks = list(basic_blocks(section.blocks))
            statements += [block for block in blocks if isinstance(block, Sql)]
            apart = [block for block in blocks if isinstance(block, Grid) and block.sheet]
            blocks = [block for block in blocks if not isinstance(block, Sql) and block not in apart]
            if section is document.sections[0]:
                blocks = [Text(document.lead), *blocks, Text(document.footer, "quiet")]
                _ReportSheet(book, formats, section.name).fill(document.title, blocks)
            elif blocks:
                _ReportSheet(book, formats, section.name).fill(section.title, blocks)
            for table in apart:
                if table.sheet and table.rows:
                    _ReportSheet(book, formats, table.sheet).fill(f"{section.title}: {table.sheet.lower()}", [table])
        if statements:
            _ReportSheet(book, formats, "SQL").fill("The rules as SQL", statements)
    return out.getvalue()


class _ReportSheet:
    """Writes blocks one below another. Text only ever goes through ``write_string``, so none becomes a formula."""

    def __init__(self, book: Workbook, formats: dict[tuple[Any, ...], Format], name: str) -> None:
        self._book, self._formats, self._sheet = book, formats, book.add_worksheet(name)
        self._row = 0
        self._widths: list[int] = []

    def fill(self, title: str, blocks: Sequence[Basic]) -> None:
        tables = [block for block in blocks if isinstance(block, Grid)]
        self._widths = _column_widths(tables)
        for at, width in enumerate(self._widths):
            self._sheet.set_column(at, at, width)
        self._sheet.hide_gridlines(2)
        self._sheet.set_landscape()
        if sum(self._widths) <= _MOST_ON_PAPER:
            self._sheet.fit_to_pages(1, 0)
        self._paragraph(title, bold=True, font_size=16)
        for block in blocks:
            self._block(block, is_only_table=len(tables) == 1)

    def _block(self, block: Basic, *, is_only_table: bool) -> None:
        match block:
            case Heading(text):
                self._row += 1
                self._paragraph(text, bold=True, font_size=12)
            case Text(text, tone):
                self._paragraph(text, **_TONES[tone])
            case Bullets(items):
                for item in items:
                    self._paragraph(f"• {item}")
            case Grid():
                self._table(block, is_frozen=is_only_table and len(block.rows) >= _LONG_TABLE)
            case Sql(title, statements):
                database, statement = next(iter(statements.items()))
                self._block(Heading(f"{title} ({database})"), is_only_table=False)
                for line in statement.split("\n"):
                    self._paragraph(line, **_TONES["rule"])
            case _:
                assert_never(block)

    def _paragraph(self, text: str, **style: Any) -> None:
        last, width = 0, self._widths[0]
        while width < _PAGE and last + 1 < len(self._widths):
            last += 1
            width += self._widths[last]
        look, scale = self._format(**style), style.get("font_size", 11) / 11
        self._sheet.merge_range(self._row, 0, self._row, last, "", look)
        self._write_text(0, text, look)
        self._end_row(scale * ceil(scale * len(text) / width))

    def _table(self, table: Grid, *, is_frozen: bool) -> None:
        self._row += 1
        top, last = self._row, len(table.headings) - 1
        for at, (heading, holds_figures) in enumerate(zip(table.headings, table.holds_figures, strict=True)):
            edge = heading.colour if isinstance(heading, Tag) else "#1d2330"
            align = "right" if holds_figures else "left"
            look = self._format(bold=True, bottom=2, bottom_color=edge, align=align, valign="bottom")
            self._write_text(at, cell_text(heading), look)
        self._end_row(self._count_lines(table.headings) + is_frozen)
        for row in table.rows:
            for at, cell in enumerate(row):
                self._cell(at, cell)
            self._end_row(self._count_lines(row))
        if table.scale:
            scale: dict[str, Any] = {"type": "3_color_scale"}
            for end, value, fill in zip(("min", "mid", "max"), table.scale, FILLS[::DEEPEST], strict=True):
                scale |= {f"{end}_type": "num", f"{end}_value": value, f"{end}_color": fill}
            self._sheet.conditional_format(top + 1, 0, self._row - 1, last, scale)
        if is_frozen:
            self._sheet.freeze_panes(top + 1, 1)
            self._sheet.autofilter(top, 0, self._row - 1, last)
            self._sheet.repeat_rows(top)
        self._row += 1

    def _cell(self, at: int, cell: Cell) -> None:
        style: dict[str, Any] = {"bottom": 1, "bottom_color": "#dde1e8"}
        if isinstance(cell, Figure):
            style["align"] = "right"
            if cell.shade:
                style["bg_color"] = FILLS[DEEPEST + cell.shade]
            self._write_figure(at, cell, style)
            return
        if isinstance(cell, Tag):
            style |= {"left": 5, "left_color": cell.colour}
        if isinstance(cell, Code):
            style |= _TONES["rule"]
        self._write_text(at, cell_text(cell), self._format(indent=1, align="left", **style))

    def _write_figure(self, at: int, figure: Figure, style: dict[str, Any]) -> None:
        value, look = figure.value, self._format(num_format=_number_format(figure), **style)
        if value is None or not _can_show(value, figure.form):
            self._write_text(at, figure.text, look)
        elif figure.form == "date":
            self._sheet.write_datetime(self._row, at, _UNIX_EPOCH + timedelta(microseconds=value), look)
        elif figure.form == "duration":
            self._sheet.write_number(self._row, at, value / SECONDS_A_DAY, look)
        else:
            self._sheet.write_number(self._row, at, value, look)

    def _write_text(self, at: int, text: str, look: Format) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass it on as the XML of rich text.
            text += " "
        self._sheet.write_string(
            self._row, at, text if len(text) <= _LONGEST_TEXT else shortened(text, _LONGEST_TEXT), look
        )

    def _count_lines(self, cells: Sequence[Cell]) -> int:
        return max(ceil(_length(cell) / width) for cell, width in zip(cells, self._widths, strict=False))

    def _end_row(self, n_lines: float) -> None:
        self._sheet.set_row(self._row, min(_LINE_HEIGHT * max(n_lines, 1) + 3, _TALLEST))
        self._row += 1

    def _format(self, **style: Any) -> Format:
        key = tuple(sorted(style.items()))
        if key not in self._formats:
            self._formats[key] = self._book.add_format({"text_wrap": True, "valign": "top"} | style)
        return self._formats[key]


def _number_format(figure: Figure) -> str:
    if figure.form != "number":
        return _NUMBER_FORMATS[figure.form]
    size = abs(figure.value or 0)
    if size < 100 and size == round(size):
        return "0"
    return next((pattern for least, pattern in _BY_SIZE.items() if size >= least), "General")


def _can_show(value: float, form: str) -> bool:
    """Excel fills a cell with # for a date outside its calendar, and for a negative duration."""
    if form == "date":
        return int(value // DAY) in _EXCEL_DAYS
    return form != "duration" or value >= 0


def _length(cell: Cell) -> int:
    """The characters that a cell needs, with room for wide letters and for wrapping between words."""
    length = len(cell_text(cell))
    if isinstance(cell, Figure):
        length = min(length, _LONGEST_FIGURE)
    return ceil(1.1 * length) + 2


def _column_widths(tables: Sequence[Grid]) -> list[int]:
    """Columns that hold every table, and together are as wide as a paragraph."""
    widths = [_NARROWEST] * max((len(table.headings) for table in tables), default=1)
    for table in tables:
        for at, heading in enumerate(table.headings):
            words = cell_text(heading).split()
            needed = max(
                [
                    _length(heading) // _HEADING_LINES + 2,
                    *map(_length, words),
                    *(_length(row[at]) for row in table.rows),
                ]
            )
            widths[at] = max(widths[at], min(needed, _WIDEST))
    return [*widths, max(_PAGE - sum(widths), 1)]

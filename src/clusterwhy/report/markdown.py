"""A report as Markdown, in GitHub's dialect."""

import re
from typing import assert_never

from .document import Basic, Bullets, Cell, Code, Document, Figure, Grid, Heading, Sql, Text, basic_blocks, cell_text

# What could start markup, a formula, a mention or a link anywhere, and what starts a list at the head of a line.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)(?!\d)|(?<=www)\.", re.IGNORECASE)
_LIST_START = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)])")
_STRONG = 2  # The shade from which a figure gets an arrow.


def markdown(document: Document) -> str:
    parts = [f"# {_escape(document.title)}", _paragraph(document.lead)]
    for section in document.sections:
        if blocks := list(filter(None, map(_block, basic_blocks(section.blocks)))):
            parts += [f"## {_escape(section.title)}", *blocks]
    return "\n\n".join([*parts, "---", document.footer]) + "\n"


def _block(block: Basic) -> str:
    match block:
        case Heading(text):
            return f"### {_escape(text)}"
        case Text(text, tone):
            if tone == "rule":
                return _code(text)
            return f"> {_paragraph(text)}" if tone == "caution" else _paragraph(text)
        case Bullets(items):
            return "\n".join(f"- {_paragraph(item)}" for item in items)
        case Grid():
            return "" if block.sheet else _table(block)
        case Sql(title, statements):
            database, statement = next(iter(statements.items()))
            fence = _fence(statement, 3)
            return f"{_escape(title)} ({database}):\n\n{fence}sql\n{statement}\n{fence}"
        case _:
            assert_never(block)


def _table(table: Grid) -> str:
    rule = ["--:" if holds_figures else "---" for holds_figures in table.holds_figures]
    lines = [map(_cell, table.headings), rule, *(map(_cell, row) for row in table.rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _cell(cell: Cell) -> str:
    if isinstance(cell, Code):
        return _code(cell.text).replace("|", r"\|")
    if isinstance(cell, Figure) and abs(cell.shade) >= _STRONG:
        return f"{'▲' if cell.shade > 0 else '▼'} {_escape(cell.text)}"
    return _escape(cell_text(cell))


def _code(text: str) -> str:
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _fence(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def _paragraph(text: str) -> str:
    return _LIST_START.sub(r"\1\\\2", _escape(text).lstrip())


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.splitlines()))

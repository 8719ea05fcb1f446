"""The one formatter of text tables."""

import io
import shutil
import textwrap
from collections.abc import Collection, Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

# Output that goes to a file or a pipe is not wrapped, so that each rule stays on one line.
UNWRAPPED = 100_000
_NARROWEST = 60  # Below this, the table of descriptions breaks words.


def page_width(width: int | None = None) -> int:
    """The width to wrap to, which by default is the terminal's."""
    return max(_NARROWEST, width or shutil.get_terminal_size((UNWRAPPED, 0)).columns)


def text_table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], *, left: Collection[int] = (0,), width: int = UNWRAPPED
) -> str:
    """An aligned table, or nothing if there are no rows.

    The columns at the positions ``left`` hold words, which wrap to fit ``width``. The others hold figures.
    """
    columns = (
        Column(Text(heading), justify="left" if at in left else "right", no_wrap=at not in left, overflow="fold")
        for at, heading in enumerate(headings)
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    if not table.rows:
        return ""
    text = io.StringIO()
    Console(file=text, width=width, color_system=None, force_jupyter=False, legacy_windows=False).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def wrap_lines(lines: Iterable[str], width: int, indent: str = "") -> str:
    """Each line wrapped between words, with what runs over indented further."""
    wrapper = textwrap.TextWrapper(width, indent, f"{indent}  ", break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, lines))


def paragraphs(*parts: str) -> str:
    """The parts that are not empty, with a blank line between them."""
    return "\n\n".join(filter(None, parts))

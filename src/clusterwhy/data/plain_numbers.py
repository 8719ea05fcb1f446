"""Telling text that only needs a cast from numbers with marks between thousands, units or currency."""

from msgspec.structs import replace

from ..support.arrays import Values
from .column import Column
from .notation import sample_text
from .reading import as_text
from .source import Cells, Source
from .table import missing_mask

_PLAIN_NUMBER = "^ *[-+]?[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)? *$"
_PLAIN_DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2}"
# The notes on lines of text below a file's first line of names.
_LINES_OF_TEXT = ("skipped_units", "two_line_header", "repeated_header")


def mark_plain(column: Column, cells: Cells, values: Values) -> Column:
    """Mark a column of numbers that is text only because of its blanks, or its words for a missing value."""
    if (column.kind, column.storage) != ("number", "text") or column.decimal == "," or column.unit or column.clock:
        return column
    numbers = as_text(cells).filter(~missing_mask(values))
    return replace(column, plain=numbers.str.contains(_PLAIN_NUMBER).all())


def mark_among_text(column: Column, source: Source) -> Column:
    """Mark a column that a database would load as text for lines that are no rows, as a survey's questions are."""
    if not any(note.kind in _LINES_OF_TEXT for note in source.notes):
        return column
    if column.kind == "number" and column.storage == "float64" and column.decimal != ",":
        return replace(column, plain=True)
    if column.kind == "date" and column.storage != "instant":
        return replace(
            column, plain=sample_text(as_text(source.cells(column.position))).str.contains(_PLAIN_DATE).all()
        )
    return column

"""Telling text that only needs a cast from numbers with marks between thousands, units or currency."""

from msgspec.structs import replace

from ..support.arrays import Values
from .column import Column
from .reading import as_text
from .source import Cells
from .table import missing_mask

# A number as programs write it, in a pattern that all engines take alike.
PLAIN_NUMBER = "^ *[-+]?[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)? *$"


def mark_plain(column: Column, cells: Cells, values: Values) -> Column:
    """Mark a column of numbers that is text only because of its blanks, or its words for a missing value."""
    if (column.kind, column.storage) != ("number", "text") or column.decimal == "," or column.unit or column.clock:
        return column
    numbers = as_text(cells).filter(~missing_mask(values))
    return replace(column, plain=numbers.str.contains(PLAIN_NUMBER).all())

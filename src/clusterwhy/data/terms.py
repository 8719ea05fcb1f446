"""Whether a text has a word, or a cell includes a choice. Each answer is a column of its own, of 1 and 0.

There is one test, in every engine and export: the cell is made *searchable*, and must then contain the term's *needle*.
A text is put in lower case, each run of blanks and punctuation becomes one space, and a space is put at each end.
A cell of choices is put in lower case, loses its blanks, and gets a separator at each end. A missing cell is empty.
"""

import re
import string

import narwhals as nw
import polars as pl

from ..support.arrays import Floats
from .categories import BLANK_RUN, BLANKS
from .column import Column

# It is a short list, and not a class of Unicode, so that an engine without patterns can replace each mark in turn.
_OTHER_MARKS = "‘’“”„«»…–—¿¡•€£、。，"
PUNCTUATION = string.punctuation + _OTHER_MARKS
PUNCTUATION_MARK = rf"[!-/:-@\[-`{{-~{_OTHER_MARKS}]"
BETWEEN_WORDS = f"[{BLANKS}{PUNCTUATION_MARK[1:]}+"
ANY_ENDING = "*"


def term_column(source: Column, term: str, separator: str | None = None) -> Column:
    """The column that says whether ``source`` has a word or, given their ``separator``, includes a choice."""
    return Column(
        f"{source.name} {'includes' if separator else 'has'} {term}",
        storage="integer",
        whole=True,
        position=source.position,
        width=source.width,
        source=source.name,
        term=term,
        separator=separator,
    )


def needle_of(column: Column) -> str:
    """What the searchable cell must contain. A word that may have any ending lacks the space after it."""
    assert column.term is not None
    needle = searchable_cell(column.term, column.separator)
    return needle[:-1] if column.term.endswith(ANY_ENDING) and not column.separator else needle


def searchable_cell(text: str, separator: str | None) -> str:
    if separator:
        return re.sub(BLANK_RUN, "", f"{separator}{text}{separator}".lower())
    return re.sub(BETWEEN_WORDS, " ", f" {text} ".lower())


def searchable(cell: nw.Expr, separator: str | None) -> nw.Expr:
    """:func:`searchable_cell` in any engine."""
    end = nw.lit(separator or " ")
    text = nw.when(cell.is_null()).then(nw.lit("")).otherwise(cell.cast(nw.String))
    padded = nw.concat_str(end, text, end).str.to_lowercase()
    return padded.str.replace_all(BLANK_RUN, "") if separator else padded.str.replace_all(BETWEEN_WORDS, " ")


def has_term(searchable_cells: nw.Expr, column: Column) -> nw.Expr:
    return searchable_cells.str.contains(needle_of(column), literal=True).cast(nw.Int32)


def searchable_series(text: pl.Series, separator: str | None) -> pl.Series:
    frame = nw.from_native(text.to_frame("cell"))
    return frame.select(found=searchable(nw.col("cell"), separator)).to_native().to_series()


def find_term(searchable_cells: pl.Series, column: Column) -> Floats:
    return searchable_cells.str.contains(needle_of(column), literal=True).cast(pl.Float64).to_numpy()

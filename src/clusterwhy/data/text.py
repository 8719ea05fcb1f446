"""Reading a column of text as numbers or dates, with the whole table as a witness where it is ambiguous."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from ..support.arrays import Values
from ..support.errors import InputError
from . import dates, numbers
from .column import EXACT_INTEGERS, Column, DateOrder, DecimalMark
from .source import Source

MISSING_WORDS = (
    *("", "na", "n/a", "nan", "null", "<na>", "nat", "\\n", "#n/a", "#na"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
# These may be real categories, so they are gaps only among numbers and dates.
_MORE_MISSING_WORDS = ("none", "nil", "missing", "n.a.", "?", ".", "..", "-", "--", "–", "—")
_SAMPLE = 400
_MOST_WITNESSES = 100
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Parsed:
    """A text column's values, the cells that could not be read, and the convention that it showed."""

    values: Values
    unreadable: pl.Series
    plain: bool = False
    zoned: bool = False
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None


def filled(text: pl.Series) -> pl.Series:
    """Cells without spaces round them, and null for the words that mean a gap."""
    stripped = text.str.strip_chars()
    is_missing = stripped.str.to_lowercase().is_in([*MISSING_WORDS, *_MORE_MISSING_WORDS])
    return pl.select(pl.when(~is_missing).then(stripped)).to_series()


def sample(text: pl.Series) -> pl.Series:
    present = text.drop_nulls()
    return filled(present.gather_every(max(1, present.len() // _SAMPLE))).drop_nulls()


def are_plain_numbers(text: pl.Series) -> bool:
    """A quick yes for the common case: a sample holds nothing but digits as a program writes them, and blanks."""
    some = [cell for cell in text.gather_every(max(1, text.len() // _SAMPLE)).to_list() if cell]
    return len(some) > min(text.len(), _SAMPLE) // 2 and all(map(_PLAIN_NUMBER.fullmatch, some))


def is_number(text: pl.Series) -> pl.Series:
    """Which filled cells are numbers under either decimal mark."""
    bare = numbers.bare(text)
    return numbers.plain_digits(bare, ".").is_not_null() | numbers.plain_digits(bare, ",").is_not_null()


def is_date(text: pl.Series) -> pl.Series:
    """Which filled cells are dates in some order."""
    parts = dates.date_parts(text)
    if not parts["c"].count():
        return parts["c"].is_not_null()
    return dates.moments(parts, "dmy").is_not_null() | dates.moments(parts, "mdy").is_not_null()


class TextReader:
    """Parses the text columns of one source.

    A column's own cells decide its convention if they can. Otherwise the user's option does, then the source's other
    columns, then the reading stored with the rules. If none of them tells, it is an error.
    """

    def __init__(self, source: Source) -> None:
        self.source = source

    def numbers(self, text: pl.Series, stored: Column) -> Parsed:
        if self.source.decimal != "," and (parsed := self._plain_numbers(text, stored)):
            return parsed
        cells = filled(text)
        bare = numbers.bare(cells)
        marks = numbers.fitting_marks(bare)
        mark = self.source.decimal or (marks.pop() if len(marks) == 1 else self._settle_mark(bare, stored))
        digits = numbers.plain_digits(bare, mark or ".")
        return Parsed(_exactly(digits), cells.filter(cells.is_not_null() & digits.is_null()), decimal=mark)

    def dates(self, text: pl.Series, stored: Column) -> Parsed:
        spellings = text.unique(maintain_order=True).drop_nulls()
        cells = filled(spellings)
        parts = dates.date_parts(cells)
        orders = dates.fitting_orders(parts)
        order = self.source.date_order
        if orders and not order:
            order = orders.pop() if len(orders) == 1 else self._settle_order(cells, parts, stored)
        moments = dates.moments(parts, order or "dmy")
        unreadable = text.filter(text.is_in(spellings.filter(cells.is_not_null() & moments.is_null()).implode()))
        values = text.replace_strict(spellings, moments, default=None, return_dtype=pl.Int64).cast(pl.Float64)
        return Parsed(values.to_numpy(), unreadable, zoned=parts["zone"].count() > 0, date_order=order)

    def _plain_numbers(self, text: pl.Series, stored: Column) -> Parsed | None:
        """The common case, in one cast."""
        floats = text.cast(pl.Float64, strict=False)
        if floats.null_count() > text.null_count():
            return None
        first = [cell for cell in text[:50].to_list() if cell and "." in cell]
        if not first and (floats == floats.floor()).all() and not text.str.contains(".", literal=True).any():
            return Parsed(_exactly(text, floats), text.clear(), plain=True)
        if (
            all(re.match(numbers.GROUPED, cell) for cell in first)
            and numbers.looks_grouped(text)
            and self._settle_mark(text, stored) == ","
        ):
            return None
        return Parsed(_exactly(text, floats), text.clear(), plain=True, decimal=".")

    def _settle_mark(self, bare: pl.Series, stored: Column) -> DecimalMark | None:
        marked = bare.filter(bare.str.contains(r"^[+-]?[\d.,]*[.,]\d"))
        if marked.is_empty():
            return None
        if mark := self.source.decimal or self._witnessed_mark:
            return mark
        if self.source.separator == ",":
            return "."
        # Three decimals in every cell are a format. Beside cells such as 635, the point of 1.060 may part thousands.
        is_mixed = marked.len() >= 3 and 10 * bare.str.contains(r"^[+-]?[1-9]\d\d$").sum() >= marked.len()
        is_open = self.source.separator == ";" or "," in marked[0] or (is_mixed and self.source.separator)
        if stored.decimal or not is_open:
            return stored.decimal or "."
        raise InputError(
            f"Column {stored.name!r} holds {marked[0]!r}, which may have three decimals or be in the thousands. "
            "Name the decimal mark with --decimal . or --decimal , (in Python, decimal=)."
        )

    def _settle_order(self, cells: pl.Series, parts: pl.DataFrame, stored: Column) -> DateOrder:
        if order := self._witnessed_order or stored.date_order:
            return order
        example = cells.filter(parts["a"] != parts["b"])[0]
        if "." in example[:3]:  # Nobody puts the month first between points.
            return "dmy"
        raise InputError(
            f"Column {stored.name!r} holds {example!r}, and no date in it shows whether the day or the month is first. "
            "Say which with --date-order dmy or --date-order mdy (in Python, date_order=)."
        )

    @cached_property
    def _samples(self) -> list[pl.Series]:
        columns = map(self.source.cells, range(len(self.source.names)))
        texts = (cells for cells in columns if isinstance(cells, pl.Series) and cells.dtype == pl.String)
        return [sample(cells) for cells in islice(texts, _MOST_WITNESSES)]

    @cached_property
    def _witnessed_mark(self) -> DecimalMark | None:
        shown = [numbers.fitting_marks(numbers.bare(cells)) for cells in self._samples if is_number(cells).all()]
        marks = {mark for fitting in shown if len(fitting) == 1 for mark in fitting}
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def _witnessed_order(self) -> DateOrder | None:
        shown = [dates.fitting_orders(dates.date_parts(cells)) for cells in self._samples if is_date(cells).all()]
        orders = {order for fitting in shown if len(fitting) == 1 for order in fitting}
        return orders.pop() if len(orders) == 1 else None


def exact_values(series: pl.Series) -> Values:
    """Numbers as float64, or as Python integers if float64 would merge some."""
    values = series.cast(pl.Float64).to_numpy()
    if series.dtype.is_integer() and _is_huge(values):
        return np.array([np.nan if value is None else value for value in series], dtype=object)
    return values


def _exactly(digits: pl.Series, floats: pl.Series | None = None) -> Values:
    values = (digits.cast(pl.Float64, strict=False) if floats is None else floats).to_numpy()
    if _is_huge(values):
        integers = digits.cast(pl.Int128, strict=False)
        if integers.null_count() == digits.null_count():
            return exact_values(integers)
    return values


def _is_huge(values: Values) -> bool:
    return bool((np.abs(values) >= EXACT_INTEGERS).any())

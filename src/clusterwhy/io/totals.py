"""Telling rows from the totals and notes at the ends of a table, and from the subtotals within it."""

import re
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from ..data.numbers import likely_mark, parse_finite
from ..support.arrays import Floats, Indices, Mask
from .header import Head, head_size

BLANKS = " \t\r\n\xa0\u3000\x1a"  # The last is Ctrl-Z, with which old programs end a file.
SUBTOTAL = r"(?i)sub[- ]?tota[al]|sous[- ]total|zwischensumme|小计|小計"

LABEL_COLUMNS = 3  # A subtotal's name stands in one of the first columns.
_MOST_FOOTER_LINES = 10
# A line of totals is sought in a few columns, as the sum of enough terms to rule out chance, allowing for rounding.
_SUMMED_COLUMNS, _FEWEST_TERMS, _SUM_TOLERANCE = 6, 4, 1e-4
_NAMED_TOLERANCE = 0.02  # Under the name of a total, the terms may have been rounded more coarsely.
_SUMMARY = re.compile(
    r"(?i)^\W*(?:grand |overall )?"
    r"(?:totals?|totale|totaal|sum|summe|gesamt|gesamtergebnis|合计|总计|合計)\W*$"
)
_AVERAGE = re.compile(r"(?i)^\W*(?:grand |overall )?(?:average|mean)\W*$")
_FOOTNOTE = re.compile(r"(?i)^(?:[#*(©`]|(?:source|notes?|generated|exported|end of)\b|\d+ rows)")


def names_subtotal(keys: list[str]) -> nw.Expr:
    named = (nw.col(key).str.contains(SUBTOTAL).fill_null(False) for key in keys[:LABEL_COLUMNS])
    return nw.any_horizontal(*named, ignore_nulls=False)


def subtotal_test(head: Head, start: int, keys: list[str]) -> nw.Expr | None:
    """True for a record named as a subtotal that has no other text, and lacks a label that all the first rows have.

    Those rows are the head's from ``start`` on. None if they are too few to tell, or have no number to add up.
    """
    is_other = [not re.search(SUBTOTAL, "\n".join(cells[:LABEL_COLUMNS])) for cells in head.text[start:]]
    filled = head.filled[start:][np.array(is_other, bool)][:-1]  # The last may be a total.
    if len(filled) < _FEWEST_TERMS or not head.is_numeric.any():
        return None

    def count_filled(columns: Mask) -> nw.Expr:
        tests = (is_filled_cell(nw.col(keys[at])).cast(nw.Int32) for at in np.flatnonzero(columns))
        return nw.sum_horizontal(nw.lit(0), *tests)

    is_label = ~head.is_numeric
    is_label[0] = True  # It may hold the rows' numbers. Any other number may just be missing.
    is_usual = filled.all(axis=0) & is_label
    return names_subtotal(keys) & (count_filled(~head.is_typed) <= 1) & (count_filled(is_usual) < int(is_usual.sum()))


def is_filled_cell(cell: nw.Expr) -> nw.Expr:
    """A record without such a cell is no row, in memory or streamed."""
    return cell.str.strip_chars(BLANKS).str.len_chars().fill_null(0) > 0


class _Figure(NamedTuple):
    """A record's number in one column, and of the other rows: their sum, the sum of their sizes, and their count."""

    value: float
    total: float
    size: float
    n_terms: float

    def is_sum(self) -> bool:
        """Beyond chance."""
        return self.n_terms >= _FEWEST_TERMS and self._is_near(self.total, _SUM_TOLERANCE)

    def may_be_sum(self) -> bool:
        """A total may cover more rows than the table lists. Below subtotals, it is half of the sum."""
        is_other = self.value > self.size > 0 or self._is_near(self.total / 2)
        return self._is_near(self.total) or (self.n_terms >= _FEWEST_TERMS and is_other)

    def may_be_mean(self) -> bool:
        return self.n_terms > 0 and self._is_near(self.total / self.n_terms)

    def _is_near(self, expected: float, tolerance: float = _NAMED_TOLERANCE) -> bool:
        return expected != 0 and abs(self.value - expected) <= tolerance * abs(expected)


class Ends:
    """What is kept of a table's rows as their blocks go by: enough to tell totals and notes among them.

    Attributes
    ----------
    cells, records
        The first and last rows, and their places in the file.
    sums
        For a few columns of numbers, what ``_sum`` gives for all rows.
    """

    def __init__(self, head: Head, no_cells: pl.DataFrame) -> None:
        self.head, self.cells, self.records, self.n_rows = head, no_cells, np.zeros(0, np.intp), 0
        self.judged = np.flatnonzero(head.is_typed)[:_SUMMED_COLUMNS].tolist()
        summed = [at for at in self.judged if head.is_numeric[at]]
        self.marks = {at: likely_mark(pl.Series(head.text[1:, at], dtype=pl.String)) for at in summed}
        self.sums = {at: np.zeros(3) for at in summed}

    def add(self, rows: pl.DataFrame, records: Indices) -> None:
        """Take in the next rows, as text."""
        self.add_inner(rows)
        kept = self._both_ends(len(records))
        places = self._both_ends(len(self.records) + len(kept))
        self.cells = pl.concat([self.cells, rows[kept]])[places]
        self.records = np.concatenate([self.records, records[kept]])[places]

    def add_inner(self, rows: pl.DataFrame) -> None:
        """Take in rows that are far from both ends. Their numbers may have been parsed."""
        self.n_rows += rows.height
        for at in self.sums:
            self.sums[at] += self._sum(rows.to_series(at), at)

    def find_skipped(self) -> list[int]:
        """The places in ``cells`` of the totals and notes at the end, and of a total that comes first."""
        skipped: list[int] = []
        last = self.cells.height - 1
        while len(skipped) < min(_MOST_FOOTER_LINES, self.n_rows - 2):
            if not (self._is_note(last) or self._is_total(last, skipped)):
                break
            skipped.append(last)
            last -= 1
        if self.n_rows - len(skipped) > 2 and self._is_total(0, skipped):
            skipped.append(0)
        return skipped

    def _leading_cell(self, place: int) -> tuple[int, str]:
        """A record's first filled column, and its text if no other record has the same there."""
        at, cell = next((at, cell) for at, cell in enumerate(self.cells.row(place)) if cell and cell.strip(BLANKS))
        return at, cell.strip() if (self.cells.to_series(at) == cell).sum() == 1 else ""

    def _is_note(self, place: int) -> bool:
        at, text = self._leading_cell(place)
        is_lone = sum(bool(cell and cell.strip()) for cell in self.cells.row(place)) == 1 < self.head.width
        if not text or not is_lone or re.fullmatch(r"\W*\d[\d\W]*", text):
            return False
        # A blank line sets it apart, unless the whole file is double-spaced.
        previous = self.records[place - 1]
        stands_apart = self.records[place] - previous > 1 and previous - self.records[0] < 1.5 * self.n_rows
        return bool(self.head.is_typed[at] or stands_apart or _FOOTNOTE.match(text))

    def _both_ends(self, n_rows: int) -> Indices:
        size = head_size(self.cells.width)
        return np.r_[: min(size, n_rows), max(size, n_rows - size) : n_rows].astype(np.intp)

    def _is_total(self, place: int, skipped: list[int]) -> bool:
        """Whether a record's numbers are the sums of the other rows, or it is named as a total and bears that out."""
        name = self._leading_cell(place)[1]
        filled = [at for at in self.judged if self.cells[place, at]]
        figures = [self._figure(at, place, skipped) for at in filled if at in self.sums]
        is_average = place > 0 and bool(_AVERAGE.match(name))  # In the first row, it is likelier to be a grade.
        if self.judged and (_SUMMARY.match(name) or is_average):
            has_sum = any(figure.may_be_sum() for figure in figures)
            has_means = 2 * sum(figure.may_be_mean() for figure in figures) > len(figures)  # So has a total of rates.
            if has_sum or has_means or self._lacks_cells(place, skipped):
                return True
        n_sums = sum(figure.is_sum() for figure in figures)
        return 2 * n_sums > len(filled) and len(filled) - n_sums <= 1

    def _figure(self, at: int, place: int, skipped: list[int]) -> _Figure:
        cells = self.cells.to_series(at)
        others = self.sums[at] - self._sum(cells.gather([place, *skipped]), at)
        return _Figure(float(self._sum(cells.gather([place]), at)[0]), *others.tolist())

    def _lacks_cells(self, place: int, skipped: list[int]) -> bool:
        """Whether a record leaves a column blank that the other rows fill. The first may be a total too."""
        is_filled = self.cells.select(pl.all().str.contains(r"[^\s–—-]").fill_null(False)).to_numpy()
        others = np.delete(is_filled, [0, place, *skipped], axis=0)
        return bool((others.all(axis=0) & ~is_filled[place]).any())

    def _sum(self, cells: pl.Series, at: int) -> Floats:
        """The sum of some cells of a column, the sum of their sizes, and their count."""
        values = parse_finite(cells, self.marks[at]) if cells.dtype == pl.String else cells.to_numpy()
        values = values[np.isfinite(values)]
        return np.array([values.sum(dtype=float), np.abs(values).sum(dtype=float), np.count_nonzero(values)])

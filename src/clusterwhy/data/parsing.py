"""Turning the columns of a text file that hold only plain numbers into numbers, as its blocks go by.

A column qualifies only if its text could tell nothing more: no code with a leading zero, no integer that a float would
round, no unit, no mark in doubt. Any other is left to ``inference.py``, which would read these alike, but slowly.
"""

from collections import Counter
from collections.abc import Sequence
from functools import reduce

import numpy as np
import polars as pl

from ..support.arrays import Floats, Indices, Mask
from .column import DecimalMark
from .conventions import MANY_CELLS, shown_conventions
from .notation import AMBIGUOUS, Survey, strip_missing
from .numbers import GROUPED, LIST_PROBE, may_be_lists
from .reading import NOTATIONS
from .source import ParsedNumbers

_MARKS: tuple[DecimalMark, ...] = (".", ",")
_INTEGER = "-?(?:0|[1-9][0-9]{0,14})"  # A float holds any 15 digits.
_PROBE_ROWS = 300
_CELLS_AT_ONCE = 2**20  # Short columns are checked end to end, as a call for each would cost more than its cells.


def number_pattern(marks: str) -> str:
    """Matches a plain number with one of these decimal marks, or an integer if there is none."""
    return rf"{_INTEGER}(?:[{marks}][0-9]+)?(?:[eE][-+]?[0-9]{{1,3}})?" if marks else _INTEGER


class NumberParser:
    """Holds the numbers of the columns that have been plain so far, and what their text has shown.

    Attributes
    ----------
    is_plain
        By column.
    words
        By column, its words for a missing value.
    """

    def __init__(self, width: int) -> None:
        self.is_plain: Mask = np.ones(width, bool)
        self.words: list[set[str]] = [set() for _ in range(width)]
        self._pieces: list[dict[int, pl.Series]] = [{} for _ in range(width)]  # By column, and by first row.
        self._is_whole: Mask = np.ones(width, bool)
        self._has_mark: Mask = np.zeros((width, len(_MARKS)), bool)
        # Cells such as 1.25 show the mark, and those such as 1.250 leave it open. Counting stops when many show it.
        self._n_showing, self._n_open = np.zeros(width, np.intp), np.zeros(width, np.intp)
        self._may_be_lists: Mask = np.ones(width, bool)

    def settled_mark(self, at: int) -> str | None:
        """The mark with which further cells of a column may come as numbers, or "" for integers. None needs text."""
        mark = self._mark(at)
        if not self.is_plain[at] or (mark and self._n_showing[at] < MANY_CELLS):
            return None
        return mark or ""

    def add(self, cells: pl.DataFrame, first: int) -> None:
        """Take in the rows from ``first`` on. A column may be typed only as ``settled_mark`` has said."""
        if first <= 1 and cells.height > _PROBE_ROWS:  # Most columns of words show it at once.
            self._add(cells[:_PROBE_ROWS], first)
            cells, first = cells[_PROBE_ROWS:], first + _PROBE_ROWS
        self._add(cells, first)

    def _add(self, cells: pl.DataFrame, first: int) -> None:
        columns, texts = cells.get_columns(), []
        for at in np.flatnonzero(self.is_plain).tolist() if cells.height else ():
            if columns[at].dtype == pl.String:
                texts.append(at)
                continue
            self._pieces[at][first] = columns[at]
            if self._is_whole[at] and columns[at].dtype.is_float():
                self._is_whole[at] = _fit_integers(columns[at].to_numpy()).all()
        step = max(1, _CELLS_AT_ONCE // max(1, cells.height))
        for start in range(0, len(texts), step):
            positions = texts[start : start + step]
            self._add_text([columns[at] for at in positions], np.array(positions), first)

    def rule_out_lists(self, cells: pl.DataFrame) -> None:
        """Show it the first rows, in which 1,3 may prove to be no pair of ticked options."""
        for at in np.flatnonzero(self.is_plain & self._has_mark[:, _MARKS.index(",")]).tolist():
            some = strip_missing(cells.to_series(at).head(LIST_PROBE)).drop_nulls()
            self._may_be_lists[at] = may_be_lists(some) or not some.str.contains(",", literal=True).any()

    def finish(self) -> dict[int, ParsedNumbers]:
        found = {}
        for at in np.flatnonzero(self.is_plain).tolist():
            pieces, mark = self._pieces[at], self._mark(at)
            is_empty = not any(piece.count() for piece in pieces.values())
            is_shown = mark is not None and self._is_shown(at, mark)
            is_in_doubt = (self._n_open[at] and not is_shown) or (mark == "," and self._may_be_lists[at])
            if not is_empty and not is_in_doubt:
                numbers = _joined([pieces[first] for first in sorted(pieces)], is_whole=self._is_whole[at])
                found[at] = ParsedNumbers(numbers, mark, is_shown, tuple(sorted(self.words[at])))
        return found

    def _mark(self, at: int) -> DecimalMark | None:
        return next((mark for mark, is_seen in zip(_MARKS, self._has_mark[at], strict=True) if is_seen), None)

    def _is_shown(self, at: int, mark: DecimalMark) -> bool:
        survey = Survey(Counter({mark: self._n_showing[at], AMBIGUOUS: self._n_open[at]}), {})
        return bool(shown_conventions(NOTATIONS["number"], survey))

    def _add_text(self, columns: Sequence[pl.Series], positions: Indices, first: int) -> None:
        text, height = pl.concat(columns, rechunk=True), len(columns[0])

        def count(test: pl.Series) -> Indices:
            return np.count_nonzero(test.fill_null(False).to_numpy().reshape(-1, height), axis=1)

        others = (~text.str.contains(f"^{number_pattern('.,')}$")).arg_true()
        self._add_words(text.gather(others), positions[others.to_numpy() // height])
        if len(others):
            text = text.scatter(others, None)
        n_marked = np.column_stack([count(text.str.contains(mark, literal=True)) for mark in _MARKS])
        self._has_mark[positions] |= n_marked > 0
        self.is_plain[positions] &= ~self._has_mark[positions].all(axis=1)
        if (n_marked.any(axis=1) & (self._n_showing[positions] < MANY_CELLS)).any():
            n_open = count(text.str.contains(GROUPED))
            self._n_open[positions] += n_open
            self._n_showing[positions] += n_marked.sum(axis=1) - n_open
        if n_marked[:, _MARKS.index(",")].any():
            text = text.str.replace(",", ".", literal=True)
        numbers = text.cast(pl.Float64)
        self._is_whole[positions] &= _fit_integers(numbers.to_numpy()).reshape(-1, height).all(axis=1)
        for place, at in enumerate(positions.tolist()):
            self._pieces[at][first] = numbers.slice(place * height, height)

    def _add_words(self, cells: pl.Series, positions: Indices) -> None:
        """Cells that are no numbers, and the column of each. Any but a word for a missing value rules it out."""
        if cells.is_empty():
            return
        self.is_plain[positions[strip_missing(cells).is_not_null().to_numpy()]] = False
        for at, word in pl.DataFrame({"at": positions, "word": cells}).filter(self.is_plain[positions]).unique().rows():
            self.words[at].add(word)


def _joined(pieces: Sequence[pl.Series], *, is_whole: bool) -> pl.Series:
    """One series that holds the pieces without a copy, unless their type changes."""
    dtype = pl.Int64 if is_whole else pl.Float64
    first, *others = (piece if isinstance(piece.dtype, dtype) else piece.cast(dtype) for piece in pieces)
    return reduce(pl.Series.append, others, first)


def _fit_integers(values: Floats) -> Mask:
    return np.isnan(values) | ((np.rint(values) == values) & (np.abs(values) < 2**63))

"""Telling titles, names and units from rows, among the first records of a grid."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from ..data.notation import strip_missing
from ..data.numbers import likely_mark, parse_finite
from ..data.parsing import number_pattern
from ..data.reading import NOTATIONS
from ..support.arrays import Indices, Mask
from ..support.notes import Note
from .delimited import HEAD_RECORDS

# Shares found by trial: raising one skips more lines as titles. A column counts towards the table's width if the first
# share of its cells is filled. A header or row fills the second share of that width, or the third if it is all values.
_USED_SHARE, _WIDE_SHARE, _SPARSE_SHARE = 0.2, 0.7, 0.4
_MOST_HEADER_LINES = 3
_FEWEST_ROWS = 4  # Against which a line of numbers can stand out.
# A row of so many numbers is not evenly spaced by chance. A shorter scale must start as pandas' names or years do.
_LONG_SCALE, _SCALE_STARTS = 4, (0, *range(1900, 2101))
_LONG_ORDER = 6  # So many numbers are in order by chance once in 360 rows.
_MOST_HEAD_CELLS, _FEWEST_HEAD_RECORDS = 300_000, 30  # A record of a wide table tells more.


def head_size(width: int) -> int:
    """How many records at each end of a table its layout is found from."""
    return min(HEAD_RECORDS, max(_FEWEST_HEAD_RECORDS, _MOST_HEAD_CELLS // max(1, width)))


class Head:
    """The first records that are not blank, and what their cells look like."""

    def __init__(self, cells: pl.DataFrame, records: Indices) -> None:
        self.records = records[: head_size(cells.width)]
        flat = pl.concat(cells[self.records].get_columns()).str.strip_chars().fill_null("")
        shape = (cells.width, len(self.records))
        self.text = flat.to_numpy().reshape(shape).T
        self.filled: Mask = self.text != ""
        values = strip_missing(flat)
        kinds: Indices = np.full(len(values), -1)  # The first notation that each cell is written in.
        kinds[values.str.contains(f"^{number_pattern('.')}$").arg_true()] = 0
        may_be_value = values.str.contains(r"(?i)\d|inf").fill_null(False).to_numpy()
        for number, notation in enumerate(NOTATIONS.values()):
            if len(doubtful := np.flatnonzero(may_be_value & (kinds < 0))):
                kinds[doubtful[notation.recognise(values.gather(doubtful)).to_numpy()]] = number
        kinds, is_present = kinds.reshape(shape).T, values.is_not_null().to_numpy().reshape(shape).T
        body = slice(len(self.records) // 3 or 1, None)  # Surely below the titles and the header.
        self.is_typed: Mask = 2 * (kinds[body] >= 0).sum(axis=0) > is_present[body].sum(axis=0)
        # A word is any cell of a kind that its column's body lacks, such as a date above numbers.
        is_value = np.any([(kinds == n) & (kinds[body] == n).any(axis=0) for n in range(len(NOTATIONS))], axis=0)
        is_word = is_present & ~is_value
        self.is_numeric: Mask = self.is_typed & (kinds[body] == 0).any(axis=0)
        self.words, self.values = is_word[:, self.is_typed].sum(axis=1), is_value[:, self.is_typed].sum(axis=1)
        self.width = int((self.filled[body].mean(axis=0) > _USED_SHARE).sum()) if len(self.records) > 1 else cells.width

    def find_top(self) -> tuple[int, bool]:
        """The table's first record, and whether that is a header."""
        top = self.first_wide()
        if self.is_header(top):
            return top, True
        return (top - 1, True) if top and self.names_groups(top - 1) else (top, False)

    def first_wide(self) -> int:
        """The first record that is as wide as a table's, skipping titles and comments."""
        counts = self.filled.sum(axis=1)
        wide = (counts >= _WIDE_SHARE * self.width) | ((counts >= max(1, self.width - 1)) & ~self.filled[:, 0])
        wide |= (self.values >= 2) & (self.words == 0) & (counts > _SPARSE_SHARE * self.width)
        is_comment = np.array([bool(re.match("# |//", cell)) for cell in self.text[:, 0]])
        wide[:-1] &= ~(is_comment[:-1] & (self.values[1:] == 0) & self.is_typed.any())
        return int(np.argmax(wide))

    def is_header(self, at: int) -> bool:
        if not self.is_typed.any():
            return not (self.text[at + 1 :] == self.text[at]).any(axis=0).all()
        recurs = (self.text[at + 1 :] == self.text[at]) & self.filled[at]
        return bool(self.words[at]) or (not recurs[:, ~self.is_typed].any() and self._is_scale(at))

    def _is_scale(self, at: int) -> bool:
        """Whether a record's numbers run in order, as years or minutes do, and are unlike those of the rows below."""
        columns = np.flatnonzero(self.is_typed & self.filled[at])
        cells = pl.Series(self.text[at:, columns].ravel(), dtype=pl.String)
        if len(columns) < 2 or at + 1 == len(self.records):
            return False
        numbers = parse_finite(cells, likely_mark(cells)).reshape(-1, len(columns))
        line, rows, steps = numbers[0], numbers[1:], np.diff(numbers)
        is_ordered = np.asarray((steps > 0).all(axis=1) | (steps < 0).all(axis=1))
        if not is_ordered[0]:
            return False
        if len(columns) >= _LONG_ORDER and len(rows) >= _FEWEST_ROWS and not is_ordered[1:].any():
            return True
        is_even = np.asarray(np.isclose(steps, steps[:, :1] if len(columns) > 2 else 1).all(axis=1))
        is_rare = is_even[1:].mean() < _USED_SHARE and not (rows == line).all(axis=1).any()
        is_beyond_chance = len(columns) >= _LONG_SCALE and not is_even[1:].any()
        if is_even[0] and (is_beyond_chance or (is_rare and line[0] in _SCALE_STARTS)):
            return True
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
        is_far = (line > 2 * high - low) | (line < 2 * low - high)
        is_only_whole = (line % 1 == 0) & ((rows % 1 == 0).mean(axis=0) < _USED_SHARE)
        return len(columns) > 2 and len(rows) >= _FEWEST_ROWS and (is_far | is_only_whole).mean() > _WIDE_SHARE

    def names_groups(self, at: int) -> bool:
        """Whether a record with many blanks still reaches across the table, as names for groups of columns do."""
        filled = np.flatnonzero(self.filled[at])
        return len(filled) > 1 and filled[-1] + 2 > np.argmax(self.filled.any(axis=0)) + self.width / 2

    def continues_header(self, at: int) -> bool:
        """Whether a record under the header holds units or more names: words over numbers, and none of them data."""
        if at >= len(self.records) - 1:
            return False
        if all(re.fullmatch(r"[-=:+ ]*", cell) for cell in self.text[at]) and "--" in "".join(self.text[at]):
            return True
        rows = self.text[at + 1 :][self.values[at + 1 :] > 0]
        recurs = (rows == self.text[at]).any(axis=0) & self.filled[at]
        return bool(self.words[at]) and not self.values[at] and not recurs.any()


def find_names(head: Head, top: int, notes: list[Note]) -> tuple[list[str], int]:
    """The columns' names, and the place of the first row after them."""
    names = [" ".join(cell.split()) for cell in head.text[top]]
    names[0] = re.sub(r"^#\s+(?=\S)(?!of\b)", "", names[0])
    start = top + 1
    if top and not _suffice(names, head) and head.filled[top - 1].sum() > 1:
        names = _join_names(list(head.text[top - 1]), names)
    while start < top + _MOST_HEADER_LINES and head.continues_header(start):
        lower = list(head.text[start])
        if (
            not _suffice(names, head)
            and _suffice(_join_names(names, lower), head)
            and not _lacks_only_an_index_name(names)
        ):
            names = lower if _suffice(lower, head) else _join_names(names, lower)
            notes.append(line_note("two_line_header", head.records[start]))
        else:
            notes.append(line_note("skipped_units", head.records[start], lower))
        start += 1
    return names, start


def _suffice(names: list[str], head: Head) -> bool:
    needed = [name for name, used in zip(names, head.filled[1:].sum(axis=0), strict=True) if used]
    return all(needed) and len(set(needed)) == len(needed)


def _lacks_only_an_index_name(names: list[str]) -> bool:
    return not names[0] and all(names[1:]) and len(set(names)) == len(names)


def _join_names(upper: list[str], lower: list[str]) -> list[str]:
    """Names from two lines. A heading spans the blanks to its right, and is added only where a name needs it."""
    names, heading = [], ""
    for above, below in zip(upper, lower, strict=True):
        heading = above or heading
        names.append(f"{heading} {below}".strip() if lower.count(below) > 1 and below else below or above)
    return names


def line_note(kind: str, record: int | np.intp, cells: Iterable[str | None] = ()) -> Note:
    text = ", ".join(cell.strip() for cell in cells if cell and cell.strip())
    return Note(kind, {"line": int(record) + 1}, (text,) if text else ())

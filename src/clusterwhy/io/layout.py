"""Finding the table in a grid of cells: its header, and which records are rows and not titles, units or totals."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import narwhals as nw
import numpy as np
import polars as pl

from ..data.notation import keep_where, sample_text, strip_missing
from ..data.reading import NOTATIONS
from ..data.source import made_up_names
from ..support.arrays import Indices, Mask
from ..support.errors import InputError
from ..support.notes import Note
from ..support.options import option
from .delimited import HEAD_RECORDS, CellGrid

# Shares found by trial: raising one skips more lines as titles. A column counts towards the table's width if the first
# share of its cells is filled. A header or row fills the second share of that width, or the third if it is all values.
_USED_SHARE, _WIDE_SHARE, _SPARSE_SHARE = 0.2, 0.7, 0.4
_MOST_HEADER_LINES, _MOST_FOOTER_LINES = 3, 10
# A line of totals is sought in a few columns, as the sum of enough terms to rule out chance, allowing for rounding.
_SUMMED_COLUMNS, _FEWEST_TERMS, _SUM_TOLERANCE = 6, 4, 1e-4
_SUMMARY = re.compile(
    r"(?i)^\W*(?:grand |overall )?"
    r"(?:totals?|totale|totaal|sum|summe|gesamt|gesamtergebnis|average|mean|合计|总计|合計)\W*$"
)
_FOOTNOTE = re.compile(r"(?i)^(?:[#*(©`]|(?:source|notes?|generated|exported|end of)\b|\d+ rows)")


@dataclass(frozen=True)
class Layout:
    """Where the table is: its header's record (None without one), its rows' records, and its columns."""

    header: int | None
    rows: Indices
    columns: list[int]
    names: list[str]
    notes: tuple[Note, ...]


class _Head:
    """The first records that are not blank, and what their cells look like."""

    def __init__(self, cells: pl.DataFrame, records: Indices) -> None:
        self.records = records[:HEAD_RECORDS]
        flat = pl.concat(cells[self.records].get_columns()).str.strip_chars().fill_null("")
        shape = (cells.width, len(self.records))
        self.text = flat.to_numpy().reshape(shape).T
        self.filled: Mask = self.text != ""
        values = strip_missing(flat)
        typed = pl.repeat(False, values.len(), eager=True)
        for notation in NOTATIONS.values():
            typed |= notation.recognise(keep_where(values, ~typed))
        is_value = typed.to_numpy().reshape(shape).T
        is_word = values.is_not_null().to_numpy().reshape(shape).T & ~is_value
        body = slice(len(self.records) // 3 or 1, None)  # Surely below the titles and the header.
        self.is_typed: Mask = is_value[body].sum(axis=0) > is_word[body].sum(axis=0)
        self.words, self.values = is_word[:, self.is_typed].sum(axis=1), is_value[:, self.is_typed].sum(axis=1)
        self.width = int((self.filled[body].mean(axis=0) > _USED_SHARE).sum()) if len(self.records) > 1 else cells.width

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
        cells = self.text[at, self.is_typed & self.filled[at]]
        if self.words[at] or not len(cells) or not all(cell.isdecimal() for cell in cells):
            return bool(self.words[at])
        # Years, or the numbers that pandas gives to columns without names.
        numbers = [int(cell) for cell in cells]
        in_step = len(numbers) > 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        recurs = (self.text[at + 1 :] == self.text[at])[:, ~self.is_typed].any()
        return in_step and not recurs and (1900 <= numbers[0] <= 2100 or (numbers[0] == 0 and all(self.is_typed)))

    def continues_header(self, at: int) -> bool:
        """Whether a record under the header holds units or more names: words over numbers, and none of them data."""
        if at >= len(self.records) - 1:
            return False
        if all(re.fullmatch(r"[-=:+ ]*", cell) for cell in self.text[at]) and "--" in "".join(self.text[at]):
            return True
        recurs = (self.text[at + 1 :] == self.text[at]).any(axis=0) & self.filled[at]
        return bool(self.words[at]) and not self.values[at] and not recurs.any()


def find_layout(grid: CellGrid, header: int | None = None) -> Layout:
    """``header`` is the number of the record that holds the names, from 1, or 0 if there is none. None finds it."""
    cells = grid.cells
    is_filled = nw.from_native(cells).select(is_filled_cell(nw.all())).to_native()
    n_filled = is_filled.sum_horizontal().to_numpy() if cells.width else np.zeros(0, np.intp)
    records = np.flatnonzero(n_filled)
    records = records[records >= (header or 1) - 1]
    if not len(records):
        raise InputError("it is empty")
    head, notes = _Head(cells, records), []
    top = head.first_wide() if header is None else 0
    has_header = head.is_header(top) if header is None else header > 0
    if header is None and not has_header and top and head.filled[top - 1].sum() > max(1, head.width / 2 - 1):
        top, has_header = top - 1, True
    if top:
        notes.append(_line_note("skipped_title", records[top], head.text[0]))
    names, start = [""] * cells.width, top
    if has_header:
        names, start = _names(head, top, notes)
    else:
        notes.append(Note("no_header"))
    rows = _drop_repeated_headers(cells, records[start:], records[top], notes) if has_header else records[start:]
    rows = _drop_footer(cells, rows, n_filled, head, notes)
    names = _check_lengths(grid, names, records[top] if has_header else None, rows)
    in_use = is_filled[rows].max().row(0) if len(rows) else [False] * cells.width
    columns = [at for at in range(cells.width) if names[at] or in_use[at]]
    defaults = made_up_names(len(columns))
    final = [names[at] or defaults[place] for place, at in enumerate(columns)]
    return Layout(int(records[top]) if has_header else None, rows, columns, final, tuple(notes))


def is_filled_cell(cell: nw.Expr) -> nw.Expr:
    """A record without such a cell is no row, in memory or streamed."""
    return cell.str.strip_chars().fill_null("") != ""


def repeats_header(keys: Iterable[str], header: Iterable[str | None]) -> nw.Expr:
    """Nor is a record for which this is true."""
    same = (nw.col(key).fill_null("") == (name or "") for key, name in zip(keys, header, strict=True))
    return nw.all_horizontal(*same, ignore_nulls=False)


def _names(head: _Head, top: int, notes: list[Note]) -> tuple[list[str], int]:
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
            notes.append(_line_note("two_line_header", head.records[start]))
        else:
            notes.append(_line_note("skipped_units", head.records[start], lower))
        start += 1
    return names, start


def _suffice(names: list[str], head: _Head) -> bool:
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


def _drop_repeated_headers(cells: pl.DataFrame, rows: Indices, header: int, notes: list[Note]) -> Indices:
    test = repeats_header(cells.columns, cells.row(int(header)))
    same = nw.from_native(cells).select(same=test)["same"].to_numpy()[rows]
    if same.any():
        notes.append(_line_note("repeated_header", rows[same][0]))
    return rows[~same]


def _drop_footer(cells: pl.DataFrame, rows: Indices, n_filled: Indices, head: _Head, notes: list[Note]) -> Indices:
    for _ in range(min(_MOST_FOOTER_LINES, len(rows) - 2)):
        last = [(cell or "").strip() for cell in cells.row(int(rows[-1]))]
        at, first = next((at, cell) for at, cell in enumerate(last) if cell)
        is_new = (cells.to_series(at) == first).sum() <= 1
        is_word = not re.fullmatch(r"\W*\d[\d\W]*", first)
        # A blank line sets it apart, unless the whole file is double-spaced.
        stands_apart = rows[-1] - rows[-2] > 1 and rows[-2] - rows[0] < 1.5 * len(rows)
        is_lone_word = n_filled[rows[-1]] == 1 < head.width and is_word
        is_note = is_lone_word and (head.is_typed[at] or stands_apart or _FOOTNOTE.match(first))
        is_total = _SUMMARY.match(first) and head.is_typed.any()
        if not (is_new and (is_note or is_total)) and not _adds_up(cells, rows, head):
            break
        notes.append(_line_note("skipped_total", rows[-1], last))
        rows = rows[:-1]
    return rows


def _adds_up(cells: pl.DataFrame, rows: Indices, head: _Head) -> bool:
    """Whether the last row's numbers are the sums of their columns."""
    matches = []
    for at in np.flatnonzero(head.is_typed)[:_SUMMED_COLUMNS]:
        column = cells.to_series(int(at))
        if column[int(rows[-1])]:
            some, numbers = sample_text(column), NOTATIONS["number"]
            mark = min(numbers.conventions, key=lambda mark: numbers.parse(some, mark).unreadable.len())
            values = numbers.parse(column.gather(rows), mark).values.astype(float)
            total, terms = np.nansum(values[:-1]), np.count_nonzero(np.nan_to_num(values[:-1]))
            is_sum = total != 0 and abs(values[-1] - total) <= _SUM_TOLERANCE * abs(total)
            matches.append(is_sum and terms >= _FEWEST_TERMS)
            if len(matches) - sum(matches) > 1:
                return False
    return bool(sum(matches) > len(matches) / 2)


def _check_lengths(grid: CellGrid, names: list[str], header: int | None, rows: Indices) -> list[str]:
    """Refuse a record that spills past the others, since its cells would land in the wrong columns."""
    known = rows[rows < len(grid.lengths)]
    if not len(known):
        return names
    lengths = np.array(grid.lengths)[known]
    width = int(np.median(lengths)) if header is None else grid.lengths[header]
    spilling = [
        row for row in known[lengths > width] if any((c or "").strip() for c in grid.cells.row(int(row))[width:])
    ]
    is_shifted = header is not None and (lengths == width + 1).all() and len(spilling) > len(known) / 2
    if is_shifted and grid.cells.to_series(0).gather(known).is_unique().all():  # R writes no name above its row names.
        return ["", *names[:-1]]
    if spilling:
        raise InputError(
            f"line {spilling[0] + 1} has {grid.lengths[spilling[0]]} cells where {width} are expected. "
            f"Put quotes round cells that hold {grid.separator!r}, or set {option('separator')} or {option('header')}"
        )
    return names


def _line_note(kind: str, record: int | np.intp, cells: Iterable[str] = ()) -> Note:
    text = ", ".join(filter(None, cells))
    return Note(kind, {"line": int(record) + 1}, (text,) if text else ())

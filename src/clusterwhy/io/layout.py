"""Finding the table in a grid of cells: its header, and which records are rows and not titles, units or totals."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import narwhals as nw
import numpy as np
import polars as pl

from ..data.notation import keep_where, strip_missing
from ..data.reading import NOTATIONS
from ..data.source import made_up_names
from ..support.arrays import Floats, Indices, Mask
from ..support.errors import InputError
from ..support.notes import Note
from ..support.options import option
from .delimited import HEAD_RECORDS, CellGrid, spill_error

# Shares found by trial: raising one skips more lines as titles. A column counts towards the table's width if the first
# share of its cells is filled. A header or row fills the second share of that width, or the third if it is all values.
_USED_SHARE, _WIDE_SHARE, _SPARSE_SHARE = 0.2, 0.7, 0.4
_MOST_HEADER_LINES, _MOST_FOOTER_LINES = 3, 10
# A line of totals is sought in a few columns, as the sum of enough terms to rule out chance, allowing for rounding.
_SUMMED_COLUMNS, _FEWEST_TERMS, _SUM_TOLERANCE = 6, 4, 1e-4
# A row of so many numbers is not evenly spaced by chance. A shorter scale must start as pandas' names or years do.
_LONG_SCALE, _SCALE_STARTS = 4, (0, *range(1900, 2101))
_LONG_ORDER = 6  # So many numbers are in order by chance once in 360 rows.
_BLANKS = " \t\r\n\xa0\u3000\x1a"  # The last is Ctrl-Z, with which old programs end a file.
_SUMMARY = re.compile(
    r"(?i)^\W*(?:grand |overall )?"
    r"(?:totals?|totale|totaal|sum|summe|gesamt|gesamtergebnis|合计|总计|合計)\W*$"
)
_AVERAGE = re.compile(r"(?i)^\W*(?:grand |overall )?(?:average|mean)\W*$")
_FOOTNOTE = re.compile(r"(?i)^(?:[#*(©`]|(?:source|notes?|generated|exported|end of)\b|\d+ rows)")


@dataclass(frozen=True)
class Layout:
    """Where the table is: its header's record (None without one), its rows' records in the grid, and its columns.

    ``skipped`` holds the cells of the totals and notes that stand among or below the rows.
    """

    header: int | None
    rows: Indices
    columns: list[int]
    names: list[str]
    notes: tuple[Note, ...]
    skipped: tuple[tuple[str | None, ...], ...] = ()


class _Head:
    """The first records that are not blank, and what their cells look like."""

    def __init__(self, cells: pl.DataFrame, records: Indices) -> None:
        self.records = records[:HEAD_RECORDS]
        flat = pl.concat(cells[self.records].get_columns()).str.strip_chars().fill_null("")
        shape = (cells.width, len(self.records))
        self.text = flat.to_numpy().reshape(shape).T
        self.filled: Mask = self.text != ""
        values = strip_missing(flat)
        kinds: Indices = np.full(len(values), -1)  # The first notation that each cell is written in.
        for number, notation in enumerate(NOTATIONS.values()):
            kinds[notation.recognise(keep_where(values, pl.Series(kinds < 0))).to_numpy()] = number
        kinds, is_present = kinds.reshape(shape).T, values.is_not_null().to_numpy().reshape(shape).T
        body = slice(len(self.records) // 3 or 1, None)  # Surely below the titles and the header.
        self.is_typed: Mask = 2 * (kinds[body] >= 0).sum(axis=0) > is_present[body].sum(axis=0)
        # A word is any cell of a kind that its column's body lacks, such as a date above numbers.
        is_value = np.any([(kinds == n) & (kinds[body] == n).any(axis=0) for n in range(len(NOTATIONS))], axis=0)
        is_word = is_present & ~is_value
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
        recurs = (self.text[at + 1 :] == self.text[at]) & self.filled[at]
        return bool(self.words[at]) or (not recurs[:, ~self.is_typed].any() and self._is_scale(at))

    def _is_scale(self, at: int) -> bool:
        """Whether a record's numbers run in order, as years or minutes do, and are unlike those of the rows below."""
        columns = np.flatnonzero(self.is_typed & self.filled[at])
        cells = pl.Series(self.text[at:, columns].ravel(), dtype=pl.String)
        if len(columns) < 2 or at + 1 == len(self.records):
            return False
        numbers = _parse_numbers(cells, _likely_mark(cells)).reshape(-1, len(columns))
        line, rows, steps = numbers[0], numbers[1:], np.diff(numbers)
        is_ordered = np.asarray((steps > 0).all(axis=1) | (steps < 0).all(axis=1))
        if not is_ordered[0]:
            return False
        if len(columns) >= _LONG_ORDER and len(rows) >= _FEWEST_TERMS and not is_ordered[1:].any():
            return True
        is_even = np.asarray(np.isclose(steps, steps[:, :1] if len(columns) > 2 else 1).all(axis=1))
        is_rare = is_even[1:].mean() < _USED_SHARE and not (rows == line).all(axis=1).any()
        is_beyond_chance = len(columns) >= _LONG_SCALE and not is_even[1:].any()
        if is_even[0] and (is_beyond_chance or (is_rare and line[0] in _SCALE_STARTS)):
            return True
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
        is_far = (line > 2 * high - low) | (line < 2 * low - high)
        is_only_whole = (line % 1 == 0) & ((rows % 1 == 0).mean(axis=0) < _USED_SHARE)
        return len(columns) > 2 and len(rows) >= _FEWEST_TERMS and (is_far | is_only_whole).mean() > _WIDE_SHARE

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


class _Body:
    """What is kept of the records below the header as their blocks go by: enough to tell totals and notes from rows.

    Attributes
    ----------
    rows
        The grid's records that are not blank and do not repeat the header.
    ends, records
        The cells of the first and last such records of the whole file, and their places in it.
    in_use
        The columns that have a name or a filled cell.
    """

    def __init__(self, grid: CellGrid, head: _Head, header: int | None, names: list[str], rows: Indices) -> None:
        self.grid, self.head = grid, head
        self.header = None if header is None else grid.cells.row(header)
        self.notes: list[Note] = []
        self.names, self.width = _fit_names(grid, names, header, rows)
        self.in_use = {at for at, name in enumerate(self.names) if name}
        self.ends, self.records, self.n_rows = grid.cells.clear(), np.zeros(0, np.intp), 0
        summed = map(int, np.flatnonzero(head.is_typed)[:_SUMMED_COLUMNS])
        self.marks = {at: _likely_mark(pl.Series(head.text[:, at], dtype=pl.String)) for at in summed}
        self.later_sums = {at: np.zeros(2) for at in self.marks}
        self.rows = self._take(grid.cells, rows, 0)

    def add(self, cells: pl.DataFrame, first: int) -> None:
        """Take in a block that follows the grid, and starts at the record ``first``."""
        rows = self._take(cells, _filled_records(cells), first)
        for at in self.marks:
            self.later_sums[at] += self._sum(_gather(cells.to_series(at), rows), at)

    def _take(self, cells: pl.DataFrame, rows: Indices, first: int) -> Indices:
        if self.header:
            leading = repeats_record(cells.columns[:1], self.header[:1])
            repeats = _find_records(cells, leading, repeats_record(cells.columns, self.header))
            is_repeat = np.isin(rows, repeats)
            if is_repeat.any() and not self.notes:
                self.notes.append(_line_note("repeated_header", first + rows[is_repeat][0]))
            rows = rows[~is_repeat]
        for at in range(cells.width):
            if at not in self.in_use or at >= self.width:
                filled = rows[_evaluate(cells, is_filled_cell(nw.col(cells.columns[at])))[rows]]
                if len(filled) and at >= self.width:
                    length = max(place for place, cell in enumerate(cells.row(int(filled[0])), 1) if cell)
                    raise spill_error(first + filled[0], length, self.width, self.grid.separator)
                if len(filled):
                    self.in_use.add(at)
        kept = _both_ends(rows)
        places = _both_ends(np.arange(len(self.records) + len(kept)))
        self.ends = pl.concat([self.ends, cells[kept]])[places]
        self.records = np.concatenate([self.records, first + kept])[places]
        self.n_rows += len(rows)
        return rows

    def find_skipped(self) -> list[int]:
        """The places in ``ends`` of the totals and notes at the end, and of a total that comes first."""
        skipped: list[int] = []
        last = self.ends.height - 1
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
        at, cell = next((at, cell) for at, cell in enumerate(self.ends.row(place)) if cell and cell.strip(_BLANKS))
        return at, cell.strip() if (self.ends.to_series(at) == cell).sum() == 1 else ""

    def _is_note(self, place: int) -> bool:
        at, text = self._leading_cell(place)
        is_lone = sum(bool(cell and cell.strip()) for cell in self.ends.row(place)) == 1 < self.head.width
        if not text or not is_lone or re.fullmatch(r"\W*\d[\d\W]*", text):
            return False
        # A blank line sets it apart, unless the whole file is double-spaced.
        previous = self.records[place - 1]
        stands_apart = self.records[place] - previous > 1 and previous - self.records[0] < 1.5 * self.n_rows
        return bool(self.head.is_typed[at] or stands_apart or _FOOTNOTE.match(text))

    def _is_total(self, place: int, skipped: list[int]) -> bool:
        """Whether a record is named as a total, or its numbers are the sums of the other rows."""
        name = self._leading_cell(place)[1]
        is_average = place > 0 and _AVERAGE.match(name)  # In the first row, it is likelier to be a grade.
        if self.head.is_typed.any() and (_SUMMARY.match(name) or is_average):
            return True
        matches = []
        for at in self.marks:
            ends = self.ends.to_series(at)
            if ends[place]:
                whole = self._sum(_gather(self.grid.cells.to_series(at), self.rows), at) + self.later_sums[at]
                total, terms = whole - self._sum(ends.gather([place, *skipped]), at)
                value = self._sum(ends.gather([place]), at)[0]
                is_sum = total != 0 and abs(value - total) <= _SUM_TOLERANCE * abs(total)
                matches.append(is_sum and terms >= _FEWEST_TERMS)
                if len(matches) - sum(matches) > 1:
                    return False
        return bool(sum(matches) > len(matches) / 2)

    def _sum(self, cells: pl.Series, at: int) -> Floats:
        """The sum of some cells of a column, and the number of its terms."""
        values = _parse_numbers(cells, self.marks[at])
        values = values[np.isfinite(values)]
        return np.array([values.sum(), np.count_nonzero(values)])


def find_layout(grid: CellGrid, header: int | None = None, later: Iterable[pl.DataFrame] = ()) -> Layout:
    """Find the table, alike whether the grid holds all records or ``later`` has the rest in blocks.

    ``header`` is the number of the record that holds the names, from 1, or 0 if there is none. None finds it.
    """
    cells = grid.cells
    records = _filled_records(cells)
    if not len(records):
        raise InputError("it is empty")
    if header and header - 1 > records[-1]:
        raise InputError(f"it ends on line {records[-1] + 1}, above {option('header', header)}. Name an earlier line")
    records = records[records >= (header or 1) - 1]
    head, notes = _Head(cells, records), []
    top = head.first_wide() if header is None else 0
    has_header = head.is_header(top) if header is None else header > 0
    if header is None and not has_header and top and head.names_groups(top - 1):
        top, has_header = top - 1, True
    if top:
        notes.append(_line_note("skipped_title", records[top], head.text[0]))
    names, start = [""] * cells.width, top
    if has_header:
        names, start = _names(head, top, notes)
    else:
        notes.append(Note("no_header"))
    header_record = int(records[top]) if has_header else None
    body, n_records = _Body(grid, head, header_record, names, records[start:]), cells.height
    for block in later:
        body.add(block, n_records)
        n_records += block.height
    skipped = {int(body.records[place]): body.ends.row(place) for place in body.find_skipped()}
    notes += body.notes
    notes += [_line_note("skipped_total", record, line) for record, line in skipped.items()]
    columns = sorted(body.in_use)
    defaults = made_up_names(len(columns))
    names = [body.names[at] or defaults[place] for place, at in enumerate(columns)]
    rows = body.rows[~np.isin(body.rows, list(skipped))]
    return Layout(header_record, rows, columns, names, tuple(notes), tuple(skipped.values()))


def take_body(grid: CellGrid, layout: Layout) -> pl.DataFrame:
    """The cells of the table's rows and columns."""
    return pl.DataFrame([_gather(grid.cells.to_series(at), layout.rows) for at in layout.columns])


def is_filled_cell(cell: nw.Expr) -> nw.Expr:
    """A record without such a cell is no row, in memory or streamed."""
    return cell.str.strip_chars(_BLANKS).str.len_chars().fill_null(0) > 0


def repeats_record(keys: Iterable[str], record: Iterable[str | None]) -> nw.Expr:
    """Nor is a record with the same cells as the header, a total or a note."""
    same = (nw.col(key).fill_null("") == (cell or "") for key, cell in zip(keys, record, strict=True))
    return nw.all_horizontal(*same, ignore_nulls=False)


def _evaluate(cells: pl.DataFrame, test: nw.Expr) -> Mask:
    return nw.from_native(cells).select(test=test)["test"].to_numpy()


def _find_records(cells: pl.DataFrame, quick_test: nw.Expr, test: nw.Expr) -> Indices:
    """The records that pass ``test``. Only those that pass a test of one column have to take it."""
    candidates = np.flatnonzero(_evaluate(cells, quick_test))
    return candidates[_evaluate(cells[candidates], test)]


def _filled_records(cells: pl.DataFrame) -> Indices:
    if not cells.width:
        return np.zeros(0, np.intp)
    is_blank = ~nw.any_horizontal(is_filled_cell(nw.all()), ignore_nulls=False)
    return np.delete(np.arange(cells.height), _find_records(cells, ~is_filled_cell(nw.nth(0)), is_blank))


def _gather(cells: pl.Series, rows: Indices) -> pl.Series:
    """A run of records is a slice, which copies nothing."""
    is_run = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    return cells.slice(int(rows[0]), len(rows)) if is_run else cells.gather(rows)


def _both_ends(places: Indices) -> Indices:
    return np.concatenate([places[:HEAD_RECORDS], places[HEAD_RECORDS:][-HEAD_RECORDS:]])


def _likely_mark(cells: pl.Series) -> str:
    numbers = NOTATIONS["number"]
    return min(numbers.conventions, key=lambda mark: numbers.parse(cells, mark).unreadable.len())


def _parse_numbers(cells: pl.Series, mark: str) -> Floats:
    values = NOTATIONS["number"].parse(cells, mark).values.astype(float, copy=False)
    return np.where(np.isinf(values), np.nan, values)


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


def _fit_names(grid: CellGrid, names: list[str], header: int | None, rows: Indices) -> tuple[list[str], int]:
    """The names above their own columns, and the number of cells that a row may fill."""
    lengths = np.array(grid.text.lengths if grid.text else (), np.intp)
    known = rows[rows < len(lengths)]
    if not len(known):
        return names, grid.cells.width
    if header is None:
        return names, int(np.median(lengths[known]))
    width = int(lengths[header])
    if (lengths[known] == width + 1).all():  # R writes no name above its row names.
        first = grid.cells[known]
        is_spilling = _evaluate(first, is_filled_cell(nw.nth(width)))
        if is_spilling.mean() > 0.5 and first.to_series(0).is_unique().all():
            return ["", *names[:-1]], width + 1
    return names, width


def _line_note(kind: str, record: int | np.intp, cells: Iterable[str | None] = ()) -> Note:
    text = ", ".join(cell.strip() for cell in cells if cell and cell.strip())
    return Note(kind, {"line": int(record) + 1}, (text,) if text else ())

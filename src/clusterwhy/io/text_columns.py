"""Reading the columns of a text file into memory in one pass: plain numbers as numbers, and the others as text.

The first and last blocks are split into text, to find the layout by. A block between them is parsed straight into
numbers if one pattern proves that each of its records is like those before, and is otherwise split into text too.
"""

import re
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import polars as pl

from ..data.limits import MAX_GRID_CELLS, check_shape
from ..data.notation import is_missing_word
from ..data.parsing import NumberParser, number_pattern
from ..data.source import ParsedCells
from ..support.arrays import Indices
from ..support.errors import InputError
from ..support.threads import ahead_in_threads
from .delimited import CHANGED, Block, CellGrid, TextFile, read_grid
from .header import head_size
from .layout import Layout, LayoutFinder, filled_records, find_layout, take_rows
from .totals import SUBTOTAL

_SPARE = 2  # The ends hold this many times the records that the layout needs, since some may be blank.
_MOST_TYPED_COLUMNS = 500  # A longer pattern is slower than splitting.
_TYPED_SEPARATORS = ",;\t|"
_MOST_PASSES = 2  # For one column's text each. Whoever asks for more is likely to want them all.


def read_text_columns(text: TextFile, header: int | None) -> tuple[CellGrid, Layout, ParsedCells]:
    """The first records of the file, the layout with all its rows, and the table's columns."""
    blocks = text.read_blocks()
    n_wanted = (header or 0) + (_SPARE + 1) * head_size(text.width)
    first, n_characters = text.split_first(blocks, n_wanted)
    grid = CellGrid(first, text)
    following = [block for block in (next(blocks, None), next(blocks, None)) if block]
    if not following:
        return _read_whole(grid, header)
    n_filled = np.count_nonzero(filled_records(first) >= (header or 0))
    if n_filled < _SPARE * head_size(text.width) or len(following) == 1:  # Too few to go by, or no inner block.
        return _read_whole(read_grid(text), header)
    found = _Pass(grid, header, n_characters / first.height).run(chain(following, blocks))
    return found or _read_whole(read_grid(text), header)


def _read_whole(grid: CellGrid, header: int | None) -> tuple[CellGrid, Layout, ParsedCells]:
    layout = find_layout(grid, header)
    body = take_rows(grid.cells, layout.rows)[:, layout.columns]
    parser = NumberParser(body.width)
    parser.add(body, 0)
    parser.rule_out_lists(body)
    return grid, layout, ParsedCells(body.to_series, parser.finish())


@dataclass(frozen=True)
class _Plan:
    """What a block must match to be parsed with these types, and these words for a missing value."""

    pattern: str
    types: Mapping[str, type[pl.DataType]]
    words: dict[str, str]
    has_decimal_commas: bool


class _Pass:
    """One pass over a file of many blocks."""

    def __init__(self, grid: CellGrid, header: int | None, record_length: float) -> None:
        assert grid.text
        self.grid, self.text, self.record_length = grid, grid.text, record_length
        self.finder = LayoutFinder(grid, header)
        self.parser = NumberParser(grid.cells.width)
        self.rows, self.n_rows = [self.finder.rows], len(self.finder.rows)
        self.tail: deque[Block] = deque()
        # The first row may turn out to be a total, so the parser has it last.
        self.head = take_rows(grid.cells, self.finder.rows)
        self.parser.add(self.head[1:], 1)
        self.texts = {at: [self.head.to_series(at)] for at in np.flatnonzero(~self.parser.is_plain).tolist()}

    def run(self, blocks: Iterator[Block]) -> tuple[CellGrid, Layout, ParsedCells] | None:
        """None if the last blocks hold too few rows to tell totals by."""
        planned = ((block, self._plan()) for block in self._hold_back_tail(blocks))
        in_order = ahead_in_threads if self.text.width <= _MOST_TYPED_COLUMNS else map
        for block, typed in in_order(self._parse, planned):
            first = self.finder.n_records
            if typed is None:
                cells = self.text.split(block, first)
                rows = self.finder.add(cells)
                self._keep(take_rows(cells, rows), first + rows)
            else:
                self.finder.add_rows(typed)
                self._keep(typed, np.arange(first, first + typed.height))
            check_shape(self.finder.n_records, self.text.width, MAX_GRID_CELLS)
        first = self.finder.n_records
        tail, _ = self.text.split_first(iter(self.tail), None, first)
        rows = self.finder.add(tail)
        if len(rows) < head_size(tail.width):
            return None
        layout = self.finder.finish()
        rows = rows[~np.isin(first + rows, list(layout.skipped))]
        self._keep(take_rows(tail, rows), first + rows)
        return self._finish(layout)

    def _hold_back_tail(self, blocks: Iterator[Block]) -> Iterator[Block]:
        n_wanted = _SPARE * head_size(self.text.width) * self.record_length
        for block in blocks:
            self.tail.append(block)
            while sum(len(held.text) for held in self.tail) - len(self.tail[0].text) >= n_wanted:
                yield self.tail.popleft()

    def _keep(self, cells: pl.DataFrame, records: Indices) -> None:
        self.parser.add(cells, self.n_rows)
        for at, pieces in self.texts.items():
            pieces.append(cells.to_series(at))
        self.rows.append(records)
        self.n_rows += len(records)

    def _finish(self, layout: Layout) -> tuple[CellGrid, Layout, ParsedCells]:
        start = int(self.finder.rows[0] in layout.skipped)
        self.parser.add(self.head[start:1], 0)
        self.parser.rule_out_lists(self.head[start:])
        numbers = self.parser.finish()
        layout = replace(layout, rows=np.concatenate(self.rows)[start:])
        texts = {at: pl.concat(pieces, rechunk=False)[start:] for at, pieces in self.texts.items()}
        fetch = _TextOnDemand(self.text, layout, texts, {at for at in layout.columns if at not in numbers})
        by_place = {place: numbers[at] for place, at in enumerate(layout.columns) if at in numbers}
        return self.grid, layout, ParsedCells(fetch, by_place)

    def _plan(self) -> _Plan | None:
        """None if no block can be shown to hold only rows, with numbers where there were numbers before."""
        dialect, keys = self.text.dialect, self.grid.cells.columns
        if len(keys) > _MOST_TYPED_COLUMNS or dialect.separator not in _TYPED_SEPARATORS:
            return None
        marks = {at: mark for at in self.finder.in_use if (mark := self.parser.settled_mark(at)) is not None}
        has_commas = "," in marks.values() and dialect.separator != ","
        marks = {at: mark for at, mark in marks.items() if mark in ("", "," if has_commas else ".")}
        if not marks or self._may_repeat_header(list(marks)):
            return None
        words = {at: min(self.parser.words[at]) for at in marks if self.parser.words[at]}
        words = {at: word for at, word in words.items() if not re.search(r"[\s,;|]", word)}
        cells = [dialect.regular_cell] * len(keys)
        for at, mark in marks.items():
            cell = f"{number_pattern(mark)}|{pl.escape_regex(words.get(at, ''))}"
            cells[at] = f'(?:{cell}|"(?:{cell})")?'
        pattern = rf"\A(?:{dialect.edge.join(cells)}\r?\n)*\z"
        types = {keys[at]: pl.Float64 if mark else pl.Int64 for at, mark in marks.items()}
        return _Plan(pattern, types, {keys[at]: word for at, word in words.items()}, has_commas)

    def _may_repeat_header(self, positions: list[int]) -> bool:
        """A word above one of these columns could match no pattern of numbers."""
        if self.finder.header is None:
            return False
        names = ((self.finder.header[at] or "").strip() for at in positions)
        return all(is_missing_word(name) or re.fullmatch(number_pattern(".,"), name) for name in names)

    def _parse(self, planned: tuple[Block, _Plan | None]) -> tuple[Block, pl.DataFrame | None]:
        block, plan = planned
        if plan is None:
            return block, None
        text = pl.Series([block.text]).str
        if not text.contains(plan.pattern).item() or text.contains(SUBTOTAL).item():
            return block, None
        typed = self.text.split_regular(
            block.text, plan.words, schema_overrides=plan.types, decimal_comma=plan.has_decimal_commas
        )
        return block, typed if typed is not None and _has_no_blank_record(typed, list(plan.types)) else None


def _has_no_blank_record(cells: pl.DataFrame, typed: list[str]) -> bool:
    if not all(cells[key].has_nulls() for key in typed):
        return True
    doubtful = cells.filter(pl.all_horizontal(pl.col(typed).is_null())).cast(pl.String)
    return len(filled_records(doubtful)) == doubtful.height


@dataclass
class _TextOnDemand:
    """Gives a column's text, for which the file is read again if only its numbers were kept.

    ``unparsed`` are the columns that have no numbers. Those that lack their text too come with any other.
    """

    file: TextFile
    layout: Layout
    texts: dict[int, pl.Series]
    unparsed: set[int]
    n_passes: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, place: int) -> pl.Series:
        at = self.layout.columns[place]
        with self.lock:
            if at not in self.texts:
                self._read({at, *self.unparsed} if self.n_passes < _MOST_PASSES else set(self.layout.columns))
        return self.texts[at]

    def _read(self, wanted: set[int]) -> None:
        positions = sorted(wanted - set(self.texts))
        cells = pl.concat(self.file.read_cells(positions), rechunk=False)
        if cells.height != self.layout.n_records:
            raise InputError(CHANGED)
        self.texts |= zip(positions, take_rows(cells, self.layout.rows), strict=True)
        self.n_passes += 1

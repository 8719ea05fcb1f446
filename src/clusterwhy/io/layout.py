"""Finding the table in a grid of cells: its header, and which records are rows and not titles, units or totals."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial

import narwhals as nw
import numpy as np
import polars as pl

from ..data.source import made_up_names
from ..support.arrays import Indices, Mask
from ..support.errors import InputError
from ..support.notes import Note
from ..support.options import option
from .delimited import CellGrid, spill_error
from .header import Head, find_names, line_note
from .totals import LABEL_COLUMNS, Ends, is_filled_cell, names_subtotal, subtotal_test


@dataclass(frozen=True)
class Layout:
    """Where the table is: its header's record (None without one), its rows' records in the grid, and its columns.

    ``skipped`` holds, by record, the cells of the totals and notes that stand among or below the rows.
    ``is_subtotal`` tells the subtotals, if there are any.
    """

    header: int | None
    rows: Indices
    columns: list[int]
    names: list[str]
    notes: tuple[Note, ...]
    skipped: Mapping[int, tuple[str | None, ...]]
    n_records: int
    is_subtotal: nw.Expr | None


class LayoutFinder:
    """Finds the header in a grid, and then the rows in it and in any blocks of records that follow.

    Attributes
    ----------
    header
        The cells of the header, if there is one.
    rows
        The grid's records that are not blank and do not repeat the header.
    in_use
        The columns that have a name or a filled cell.
    """

    def __init__(self, grid: CellGrid, header: int | None) -> None:
        """``header`` is the number of the record that holds the names, from 1, or 0 for none. None finds it."""
        cells, self.separator = grid.cells, grid.separator
        records = filled_records(cells)
        if not len(records):
            raise InputError("it is empty")
        if header and header - 1 > records[-1]:
            line = records[-1] + 1
            raise InputError(f"it ends on line {line}, above {option('header', header)}. Name an earlier line")
        records = records[records >= (header or 1) - 1]
        head, self.notes = Head(cells, records), list[Note]()
        top, has_header = head.find_top() if header is None else (0, header > 0)
        if top:
            self.notes.append(line_note("skipped_title", records[top], head.text[0]))
        names, start = [""] * cells.width, top
        if has_header:
            names, start = find_names(head, top, self.notes)
        else:
            self.notes.append(Note("no_header"))
        self.header_record = int(records[top]) if has_header else None
        self.header = None if self.header_record is None else cells.row(self.header_record)
        self.names, self.width = _fit_names(grid, names, self.header_record, records[start:])
        self.in_use = {at for at, name in enumerate(self.names) if name}
        self.ends, self.n_records = Ends(head, cells.clear()), 0
        self._subtotal_test = cache(partial(subtotal_test, head, start, cells.columns))
        self._subtotals: list[int] = []
        self.rows = self._add(cells, records[start:])

    def add(self, cells: pl.DataFrame) -> Indices:
        """Take in the next block, as text, and give the places of the rows in it."""
        return self._add(cells, filled_records(cells))

    def add_rows(self, rows: pl.DataFrame) -> None:
        """Take in a block that holds only rows, and is far from the end. The columns in use may be typed."""
        self._find_used(rows, np.arange(rows.height))
        self.ends.add_inner(rows)
        self.n_records += rows.height

    def finish(self) -> Layout:
        skipped = {int(self.ends.records[place]): self.ends.cells.row(place) for place in self.ends.find_skipped()}
        notes, is_subtotal = list(self.notes), None
        if self._subtotals:
            notes.append(Note("skipped_subtotals", {"line": self._subtotals[0] + 1, "count": len(self._subtotals)}))
            is_subtotal = self._subtotal_test()
        notes += (line_note("skipped_total", record, line) for record, line in skipped.items())
        columns = sorted(self.in_use)
        defaults = made_up_names(len(columns))
        names = [self.names[at] or defaults[place] for place, at in enumerate(columns)]
        rows = self.rows[~np.isin(self.rows, list(skipped))]
        return Layout(self.header_record, rows, columns, names, tuple(notes), skipped, self.n_records, is_subtotal)

    def _add(self, cells: pl.DataFrame, places: Indices) -> Indices:
        if self.header:
            repeats = places[_evaluate(cells[:, [0]], repeats_record(cells.columns[:1], self.header[:1]))[places]]
            if len(repeats):
                repeats = repeats[_evaluate(cells[repeats], repeats_record(cells.columns, self.header))]
                places = np.setdiff1d(places, repeats, assume_unique=True)
            if len(repeats) and not any(note.kind == "repeated_header" for note in self.notes):
                self.notes.append(line_note("repeated_header", self.n_records + repeats[0]))
        places = self._without_subtotals(cells, places)
        self._find_used(cells, places)
        self.ends.add(take_rows(cells, places), self.n_records + places)
        self.n_records += cells.height
        return places

    def _without_subtotals(self, cells: pl.DataFrame, places: Indices) -> Indices:
        named = places[_evaluate(cells[:, :LABEL_COLUMNS], names_subtotal(cells.columns))[places]]
        if not len(named) or (test := self._subtotal_test()) is None:
            return places
        subtotals = named[_evaluate(cells[named], test)]
        self._subtotals += (self.n_records + subtotals).tolist()
        return np.setdiff1d(places, subtotals, assume_unique=True)

    def _find_used(self, cells: pl.DataFrame, places: Indices) -> None:
        for at in range(cells.width):
            if at not in self.in_use or at >= self.width:
                filled = places[_evaluate(cells[:, [at]], is_filled_cell(nw.nth(0)))[places]]
                if len(filled) and at >= self.width:
                    length = max(place for place, cell in enumerate(cells.row(int(filled[0])), 1) if cell)
                    raise spill_error(self.n_records + filled[0], length, self.width, self.separator)
                if len(filled):
                    self.in_use.add(at)


def find_layout(grid: CellGrid, header: int | None = None, later: Iterable[pl.DataFrame] = ()) -> Layout:
    """Find the table, alike whether the grid holds all records or ``later`` has the rest in blocks."""
    finder = LayoutFinder(grid, header)
    for block in later:
        finder.add(block)
    return finder.finish()


def take_rows(cells: pl.DataFrame, rows: Indices) -> pl.DataFrame:
    """A run of records is a slice, which copies nothing."""
    is_run = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    return cells.slice(int(rows[0]), len(rows)) if is_run else cells[rows]


def repeats_record(keys: Iterable[str], record: Iterable[str | None]) -> nw.Expr:
    """A record with the same cells as the header, a total or a note is no row."""
    same = (nw.col(key).fill_null("") == (cell or "") for key, cell in zip(keys, record, strict=True))
    return nw.all_horizontal(*same, ignore_nulls=False)


def _evaluate(cells: pl.DataFrame, test: nw.Expr) -> Mask:
    return nw.from_native(cells).select(test=test)["test"].to_numpy()


def filled_records(cells: pl.DataFrame) -> Indices:
    """The records that are not blank. Only those whose first cell is blank are looked at further."""
    if not cells.width:
        return np.zeros(0, np.intp)
    is_filled = _evaluate(cells[:, [0]], is_filled_cell(nw.nth(0))).copy()
    if len(doubtful := np.flatnonzero(~is_filled)):
        flat = pl.concat(cells[doubtful].get_columns()).to_frame()
        is_filled[doubtful] = _evaluate(flat, is_filled_cell(nw.nth(0))).reshape(cells.width, -1).any(axis=0)
    return np.flatnonzero(is_filled)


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

"""The table that stands for a matrix: only its clusters' candidate columns, and the means to choose others."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from ..support.arrays import Indices, Mask
from ..support.notes import Note
from .column import Column, Kinds
from .limits import check_has_rows
from .loading import Loaded, Missing, check_has_columns, load_table, resolve_names
from .matrix import Matrix
from .source import Source, as_source
from .table import Table


@dataclass(frozen=True, eq=False)
class MatrixReader:
    """A source that holds a matrix, which of the matrix's columns may be used, and how they are chosen and read."""

    source: Source
    matrix: Matrix
    is_allowed: Mask
    positive: bool
    kinds: Kinds | None
    missing: Missing

    def read(self, positions: Indices) -> Table:
        """These columns of the matrix, as any table's are read."""
        taken, places = self.matrix.take_columns(positions), {int(at): place for place, at in enumerate(positions)}
        source = replace(self.source, cells=lambda position: taken.cells(places[position]))
        names = [source.names[at] for at in places]
        table = load_table(source, only=names, kinds=self.kinds, missing=self.missing, screen=False).table
        # Rules then apply to the bare matrix too, which has no annotations.
        columns = (structs.replace(column, width=self.matrix.width) for column in table.columns)
        return Table(columns, table.values.values(), table.n_rows, table.row_index)


class MatrixTable(Table):
    """Some columns of a matrix, for its ``rows``."""

    def __init__(self, table: Table, reader: MatrixReader, rows: Indices) -> None:
        super().__init__(table.columns, table.values.values(), table.n_rows, table.row_index)
        self.reader, self.rows = reader, rows

    def take(self, rows: Indices | Mask | slice) -> "MatrixTable":
        return MatrixTable(super().take(rows), self.reader, self.rows[rows])

    def chosen_for(self, codes: Indices, keeping: Iterable[Column] = ()) -> "MatrixTable":
        from .markers import choose_markers  # It loads numba.

        reader = self.reader
        all_codes = np.full(reader.source.n_rows, -1)
        all_codes[self.rows] = codes
        chosen = choose_markers(reader.matrix, all_codes, reader.is_allowed, positive=reader.positive)
        return self.with_columns(np.union1d(chosen, np.array([column.position for column in keeping], np.intp)))

    def with_columns(self, positions: Indices) -> "MatrixTable":
        """The same rows, with these columns of the matrix in place of the present ones."""
        table = self.reader.read(positions)
        is_whole = np.array_equal(self.rows, np.arange(len(table)))
        return MatrixTable(table if is_whole else table.take(self.rows), self.reader, self.rows)


def is_positive(source: Source | Table, positive: bool | None) -> bool:
    """The user's word, or else whether the source is a matrix of amounts, whose clusters are known by what is on."""
    if positive is not None:
        return positive
    return isinstance(source, Source) and source.matrix is not None and source.matrix.holds_amounts


def load_searchable(
    data: Any,
    *,
    exclude: Collection[str] = (),
    kinds: Kinds | None = None,
    missing: Missing = (),
    positive: bool | None = None,
) -> Loaded:
    """As :func:`load_table`, but it takes a matrix too. That gives no columns until they are chosen for some labels."""
    source = data if isinstance(data, Table) else as_source(data)
    if isinstance(source, Table) or source.matrix is None:
        return load_table(source, exclude=exclude, kinds=kinds, missing=missing)
    check_has_rows(source.n_rows)
    check_has_columns(source.n_rows, source.matrix.width)
    unwanted = set(resolve_names(source, exclude))
    is_allowed = np.array([name not in unwanted for name in source.names[: source.matrix.width]])
    reader = MatrixReader(source, source.matrix, is_allowed, is_positive(source, positive), kinds, missing)
    empty = Table((), (), source.n_rows, source.row_index)
    left_out = {name: "an annotation" for name in source.names[source.matrix.width :] if name not in unwanted}
    return Loaded(MatrixTable(empty, reader, np.arange(source.n_rows)), left_out, ())


def matrix_notes(table: MatrixTable) -> tuple[Note, ...]:
    """How the matrix was read, and what was searched. A name that repeats matters only if it may be met."""
    source, width = table.reader.source, table.reader.matrix.width
    met = {*table.values, *source.names[width:]}
    notes = [note for note in source.notes if note.kind != "repeated_name" or note.facts["new_name"] in met]
    if len(table.columns) < width:
        notes.append(Note("searched_columns", {"count": len(table.columns), "width": width}))
    return tuple(notes)

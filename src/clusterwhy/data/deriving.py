"""From columns of text and of choices to columns of 1 and 0, and into one table with the others."""

from typing import TYPE_CHECKING

import polars as pl

from ..support.arrays import Values
from ..support.errors import InputError
from .choices import find_separator, likely_separator, list_choices
from .column import Column
from .personal import is_personal_text
from .reading import MissingCodes, as_text, missing_words, storage_of
from .screening import IDENTIFIER
from .source import Source
from .sparse import SparseTable
from .table import Table
from .terms import find_term, searchable_series, term_column

if TYPE_CHECKING:
    from scipy.sparse import csc_array

DERIVED_KINDS = ("choices", "text")


class Deriver:
    """Collects the derived columns of one source. Words are many and rare, so they are held in sparse matrices."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._choices: dict[str, Values] = {}
        self._matrices: list[csc_array] = []
        self.columns: list[Column] = []
        self.left_out: dict[str, str] = {}

    def add(self, position: int, kind: object, missing: MissingCodes) -> None:
        """A column that the user gave one of ``DERIVED_KINDS``."""
        cells, name = self._source.cells(position), self._source.names[position]
        if storage_of(cells) is None:
            raise InputError(f"Column {name!r} holds lists or the like, not {kind}. Join each cell into one text.")
        text = as_text(cells)
        if kind == "text":
            is_added = self._add_words(position, text)
        else:
            is_added = self._add_choices(position, text, likely_separator(text), missing)
        if not is_added:
            self.left_out[name] = f"no {'word' if kind == 'text' else 'choice'} that five rows have and others lack"

    def add_if_choices(self, position: int, missing: MissingCodes) -> bool:
        """Whether a column that was taken for categories turns out to hold choices. A list of people is left out."""
        cells = self._source.cells(position)
        if storage_of(cells) != "text":
            return False
        text = as_text(cells)
        separator = find_separator(text)
        if separator is None:
            return False
        name, choices = self._source.names[position], list_choices(text, separator, missing=())
        if choices and is_personal_text(name, choices, len(choices)):
            self.left_out[name] = IDENTIFIER
            return True
        return self._add_choices(position, text, separator, missing)

    def extend(self, table: Table) -> Table:
        """The table, with the derived columns in the places of their sources."""
        if not self.columns:
            return table
        taken = set(self._source.names)
        for column in self.columns:
            if column.name in taken:
                raise InputError(f"The column {column.name!r} has the name of a test on {column.source!r}. Rename it.")
        columns = sorted([*table.columns, *self.columns], key=lambda column: column.position)
        dense = {**table.values, **self._choices}
        if not self._matrices:
            return Table(columns, (dense[column.name] for column in columns), len(table), table.row_index)
        from scipy.sparse import hstack

        places = {name: place for place, name in enumerate(c.name for c in self.columns if c.is_word)}
        return SparseTable(columns, dense, hstack(self._matrices, format="csc"), places, table.row_index)

    def _add_words(self, position: int, text: pl.Series) -> bool:
        from .vocabulary import find_terms  # Deferred: it loads SciPy.

        terms, matrix = find_terms(text)
        source = self._column_at(position)
        if terms:
            self.columns += [term_column(source, term) for term in terms]
            self._matrices.append(matrix)
        return bool(terms)

    def _add_choices(self, position: int, text: pl.Series, separator: str, missing: MissingCodes) -> bool:
        cells, n_before = searchable_series(text, separator), len(self.columns)
        for choice in list_choices(text, separator, missing_words(missing, from_text=self._source.from_text)):
            column = term_column(self._column_at(position), choice, separator)
            values = find_term(cells, column)
            if not values.all():
                self.columns.append(column)
                self._choices[column.name] = values
        return len(self.columns) > n_before

    def _column_at(self, position: int) -> Column:
        return Column(self._source.names[position], position=position, width=len(self._source.names))

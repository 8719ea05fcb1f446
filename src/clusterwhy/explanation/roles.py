"""The input's columns, by the part that each plays in an explanation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ..analysis.audit import read_protected
from ..data.bookkeeping import find_bookkeeping, find_weights
from ..data.column import Column, Kinds
from ..data.loading import Loaded, Missing, as_names, load_table, resolve_name
from ..data.matrix_table import MatrixTable, load_searchable
from ..data.patterns import ColumnNames, expand_kinds, expand_names, is_pattern
from ..data.source import Source
from ..data.table import Table, beside
from ..data.vectors import VECTORS, components_of, read_vectors, tf_idf, vectors_in
from ..support.arrays import Floats
from ..support.errors import InputError
from ..support.notes import Note
from ..support.options import option

_FEWEST_DIMENSIONS = 16  # Of an embedding. A shorter list is more often a place, a colour or a year's months.


@dataclass(frozen=True)
class Columns:
    """The columns that are used, profiled and protected, each read as a table, and those that form the clusters."""

    width: int
    loaded: Loaded
    profile: Table
    protected: Table | None
    set_aside: dict[str, str]
    label_column: str | None
    cluster_on: tuple[str, ...] = ()
    clustering_notes: tuple[Note, ...] = ()
    vectors: tuple[Floats, ...] = ()

    @classmethod
    def read(
        cls,
        source: Source,
        label_column: str | None,
        roles: Mapping[str, ColumnNames],
        kinds: Kinds | None,
        missing: Missing,
        positive: bool,
    ) -> "Columns":
        kinds = expand_kinds(source, kinds)
        names = {role: expand_names(source, given, spared=label_column) for role, given in roles.items()}
        set_aside = {name: role for role, chosen in names.items() for name in chosen if name != label_column}
        unused = [*set_aside, *filter(None, [label_column])]
        loaded = load_searchable(source, exclude=unused, kinds=kinds, missing=missing, positive=positive)
        profiled = load_table(source, only=names["profiled"], kinds=kinds, missing=missing, screen=False).table
        guarded = read_protected(source, names["protected"]) if names["protected"] else None
        width = source.matrix.width if source.matrix else len(source.names)
        return cls(width, loaded, profiled, guarded, set_aside, label_column)

    @property
    def left_out(self) -> dict[str, str]:
        return self.loaded.left_out | self.set_aside

    @property
    def clustered(self) -> Table:
        """The columns that form the clusters, with components in place of a matrix, of words and of vectors."""
        table = self.loaded.table
        if isinstance(table, MatrixTable) and not self.vectors:
            from ..data.components import leading_components

            reader = table.reader
            is_named = np.isin(reader.source.names[: self.width], self.cluster_on) if self.cluster_on else True
            return leading_components(reader.matrix, reader.is_allowed & is_named)
        chosen = self._forming()
        clustered = table.select(column for column in chosen if not column.is_word)
        if words := [column for column in chosen if column.is_word]:
            clustered = beside(clustered, components_of(tf_idf(table.select(words)), "words", is_text=True))
        if self.vectors:
            clustered = beside(clustered, components_of(np.hstack(self.vectors), "vectors"))
        return clustered

    @property
    def has_components(self) -> bool:
        """Whether words or vectors form the clusters."""
        return bool(self.vectors) or any(column.is_word for column in self._forming())

    def _forming(self) -> list[Column]:
        """By default, words form clusters only where there is nothing else."""
        columns = self.loaded.table.columns
        if self.cluster_on or self.vectors:
            return [column for column in columns if column.input_name in self.cluster_on]
        return [column for column in columns if not column.is_word] or list(columns)

    def clustering_on_vectors(self, source: Source, array: object) -> "Columns":
        vectors = (read_vectors(array, source.n_rows),)
        return replace(self, vectors=vectors, clustering_notes=(Note("clustered_on_vectors"),))

    def clustering_on(self, source: Source, names: ColumnNames) -> "Columns":
        """A pattern passes over the columns that are left out, but one that is named must be of use."""
        names = as_names(names)
        left_out = {name: reason for name, reason in self.left_out.items() if reason != VECTORS}
        for name in (resolve_name(source, name) for name in names if not is_pattern(source, name)):
            if name in left_out:
                raise InputError(
                    f"{name!r} is left out ({left_out[name]}), so it cannot form clusters. "
                    f"Drop it from {option('cluster_on')}."
                )
        chosen = tuple(name for name in expand_names(source, names) if name not in left_out)
        if not chosen:
            raise InputError(f"{option('cluster_on')} names no column that is used. Name one, or drop the setting.")
        has_others = any(column.input_name not in chosen for column in self.loaded.table.columns)
        is_some = len(chosen) < self.width if source.matrix else has_others
        notes = (Note("clustered_on", {"columns": list(chosen)}),) if is_some else ()
        vectors = tuple(vectors_in(source, name) for name in chosen if name in self.left_out)
        return replace(self, cluster_on=chosen, clustering_notes=notes, vectors=vectors)

    def clustering_on_answers(self, source: Source) -> "Columns":
        """Without a survey's bookkeeping and what looks like a weight, unless there is nothing else.

        A table that has embeddings is clustered on those alone.
        """
        vectors = [name for name, reason in self.left_out.items() if reason == VECTORS]
        if embeddings := [name for name in vectors if _count_dimensions(source, name) >= _FEWEST_DIMENSIONS]:
            return self.clustering_on(source, embeddings)
        whole = self.loaded.table
        table = whole.select(column for column in whole.columns if not column.is_word)
        spared = {"bookkeeping": find_bookkeeping(table, source.names), "likely_weights": find_weights(table)}
        unused = {name for names in spared.values() for name in names}
        others = tuple(dict.fromkeys(column.input_name for column in table.columns if column.name not in unused))
        texts = tuple(dict.fromkeys(column.input_name for column in whole.columns if column.is_word))
        chosen = others or texts
        if not (unused or texts) or not chosen:
            return self
        spared["text_describes"] = list(texts) if others else []
        notes = tuple(Note(kind, {"columns": names}) for kind, names in spared.items() if names)
        return replace(self._without_weights(spared["likely_weights"]), cluster_on=chosen, clustering_notes=notes)

    def _without_weights(self, names: Sequence[str]) -> "Columns":
        """A weight says nothing of a row, and so should neither name nor describe its cluster."""
        if not names:
            return self
        table = self.loaded.table
        kept = table.select(column for column in table.columns if column.name not in names)
        left_out = self.loaded.left_out | dict.fromkeys(names, "a likely weight")
        return replace(self, loaded=replace(self.loaded, table=kept, left_out=left_out))


def _count_dimensions(source: Source, name: str) -> int:
    vectors = pl.Series(source.cells(source.names.index(name))).drop_nulls()
    return len(vectors[0]) if len(vectors) else 0

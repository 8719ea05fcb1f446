"""The input's columns, by the part that each plays in an explanation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..analysis.audit import read_protected
from ..data.bookkeeping import find_bookkeeping, find_weights
from ..data.column import Kinds
from ..data.loading import Loaded, Missing, as_names, load_table, resolve_name
from ..data.matrix_table import MatrixTable, load_searchable
from ..data.patterns import ColumnNames, expand_kinds, expand_names, is_pattern
from ..data.source import Source
from ..data.table import Table
from ..support.errors import InputError
from ..support.notes import Note
from ..support.options import option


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
        """The columns that form the clusters, or a matrix's components."""
        table = self.loaded.table
        if isinstance(table, MatrixTable):
            from ..data.components import leading_components

            reader = table.reader
            is_named = np.isin(reader.source.names[: self.width], self.cluster_on) if self.cluster_on else True
            return leading_components(reader.matrix, reader.is_allowed & is_named)
        return table.select(c for c in table.columns if c.name in self.cluster_on) if self.cluster_on else table

    def clustering_on(self, source: Source, names: ColumnNames) -> "Columns":
        """A pattern passes over the columns that are left out, but one that is named must be of use."""
        names, left_out = as_names(names), self.left_out
        for name in (resolve_name(source, name) for name in names if not is_pattern(source, name)):
            if name in left_out:
                raise InputError(
                    f"{name!r} is left out ({left_out[name]}), so it cannot form clusters. "
                    f"Drop it from {option('cluster_on')}."
                )
        chosen = tuple(name for name in expand_names(source, names) if name not in left_out)
        if not chosen:
            raise InputError(f"{option('cluster_on')} names no column that is used. Name one, or drop the setting.")
        is_some = len(chosen) < (self.width if source.matrix else len(self.loaded.table.columns))
        notes = (Note("clustered_on", {"columns": list(chosen)}),) if is_some else ()
        return replace(self, cluster_on=chosen, clustering_notes=notes)

    def clustering_on_answers(self, source: Source) -> "Columns":
        """Without a survey's bookkeeping and what looks like a weight, unless there is nothing else."""
        table = self.loaded.table
        spared = {"bookkeeping": find_bookkeeping(table, source.names), "likely_weights": find_weights(table)}
        unused = {name for names in spared.values() for name in names}
        chosen = tuple(column.name for column in table.columns if column.name not in unused)
        if not unused or not chosen:
            return self
        notes = tuple(Note(kind, {"columns": names}) for kind, names in spared.items() if names)
        return replace(self, cluster_on=chosen, clustering_notes=notes)

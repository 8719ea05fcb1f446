"""Why one row is in its cluster: the rules' reason, with what the descriptions and the table's rows add to it."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..analysis.balance import Balance, balance
from ..analysis.summary import Cluster, Summary
from ..data.labels import Label, label_column
from ..data.loading import has_column
from ..data.source import Source
from ..data.table import Table
from ..models.conditions import columns_of
from ..models.reasons import Change, Reason, as_row, cell_words, read_row, why_not
from ..models.rule import Rule
from ..report.why import story_text
from ..support.arrays import thin
from ..support.errors import InputError
from .context import FitContext

_SCALE_ROWS = 20_000  # Enough for a standard deviation to 1%.


class Contribution(NamedTuple):
    """A column, the row's value in it, and that value's SHAP contribution to the cluster's probability."""

    name: str
    value: str
    shap: float


@dataclass(frozen=True, repr=False)
class RowStory:
    """Why a row is in its cluster. Prints in words.

    Attributes
    ----------
    reason
        The rule that fired, and the earlier rules that the row escaped.
    cluster, is_given
        The cluster that is explained: the row's own if it has one, and otherwise the one that the rules give it.
    balance
        The descriptions, or BEEF's boxes, that speak for and against that cluster.
    base, pushes
        The cluster's probability before any column is known, and each column's push on it, strongest first.
    typicality
        The share of the cluster's rows that are as far from its centre as this row, or farther.
        Like the pushes, it needs the table, so a saved explanation has none.
    row
        The cells that the pushes speak of.
    """

    reason: Reason
    cluster: Cluster
    is_given: bool
    balance: Balance
    base: float = 0.0
    pushes: tuple[Contribution, ...] = ()
    typicality: float | None = None
    row: Table | None = None

    @property
    def label(self) -> Label:
        return self.cluster.label

    @property
    def outcome(self) -> Label:
        """The rules' answer."""
        return self.reason.outcome

    @property
    def rule(self) -> Rule:
        """The rule that fired."""
        return self.reason.rule

    @property
    def agrees(self) -> bool:
        return self.outcome == self.label

    def to_dict(self) -> dict[str, Any]:
        """What ``clusterwhy why --json`` prints."""
        return {
            "label": self.label if self.is_given else None,
            **self.reason.to_dict(),
            "agrees": self.agrees,
            "supporting": list(map(str, self.balance.supporting)),
            "opposing": list(map(str, self.balance.opposing)),
            "pushes": [push._asdict() for push in self.pushes],
            "typicality": self.typicality,
        }

    def __repr__(self) -> str:
        return story_text(self)


def tell(summary: Summary, context: FitContext | None, row: Any) -> RowStory:
    table, code = find_row(summary, context, row)
    reason = summary.rules.why(table)
    cluster = summary.find(reason.outcome) if code < 0 else summary.clusters[code]
    weighed = balance(summary.evidence, table, cluster.label)
    if not summary.boxes:
        estimated = [c for c in summary.clusters if c.quality is None or c.quality.is_held_out]
        weighed = replace(weighed, held_out={c.label: c.quality for c in estimated})
    if context is None:
        return RowStory(reason, cluster, code >= 0, weighed)
    place = summary.clusters.index(cluster)
    values = context.surrogate.attribute(table)[0, :, place]
    pushes = tuple(
        Contribution(table.columns[at].name, cell_words(table.columns[at], table), float(values[at]))
        for at in np.argsort(-np.abs(values), kind="stable")
    )
    typicality = None if cluster.is_noise else context.typicality.of(table, place)
    return RowStory(
        reason, cluster, code >= 0, weighed, float(context.surrogate.base_values[place]), pushes, typicality, table
    )


def nearest_change(summary: Summary, context: FitContext | None, row: Any, label: Any) -> Change:
    """A move in a column is measured in that column's standard deviations, where the rows are at hand."""
    scales = {}
    if context:
        for column in summary.rules.inputs:
            values = context.table[column][thin(len(context.table), _SCALE_ROWS)].astype(float)
            if column.kind != "category" and len(np.unique(known := values[np.isfinite(values)])) > 1:
                largest = np.abs(known).max()  # The squares of the values themselves could overflow.
                scales[column.name] = float(np.std(known / largest) * largest)
    return why_not(summary.rules, find_row(summary, context, row)[0], summary.find(label).label, scales=scales)


def find_row(summary: Summary, context: FitContext | None, row: Any) -> tuple[Table, int]:
    """The row at a position of the table, or a new one, and the index of its given cluster or -1."""
    if isinstance(row, Integral):
        if context is None:
            raise InputError(
                "A saved explanation holds no rows. Pass the row's values, such as a dict, not its number."
            )
        if context.is_sample:
            raise InputError("Only a sample of this large table is held. Pass the row's values, not its number.")
        n_rows = len(context.all_rows)
        if not -n_rows <= int(row) < n_rows:
            raise InputError(f"There is no row {row}: the table has {n_rows:,}, and the first is 0.")
        return context.all_rows.take(np.array([row])), int(context.all_labels.codes[int(row)])
    tested = [condition for rule in (*summary.rules, *summary.evidence) for condition in rule.conditions]
    columns, cells = context.table.columns if context else columns_of(tested), as_row(row)
    if isinstance(cells, Table) or not cells.named:
        return read_row(cells, columns), -1
    # Only the rules' own columns are needed. The row is missing any other that it leaves out.
    names = dict.fromkeys(column.input_name for column in columns)
    absent = [name for name in names if name not in summary.rules.columns and not has_column(cells, name)]
    blank, width = pl.Series([None] * cells.n_rows, dtype=pl.String), len(cells.names)
    padded = replace(cells, names=[*cells.names, *absent], cells=lambda at: cells.cells(at) if at < width else blank)
    return read_row(padded, columns), _own_cluster(summary, cells)


def _own_cluster(summary: Summary, cells: Source) -> int:
    """The cluster named in the row's own cell of the label column, if it has one."""
    if summary.label_column is None or not has_column(cells, summary.label_column):
        return -1
    found = label_column(cells, summary.label_column).classes
    known = (at for at, c in enumerate(summary.clusters) if c.given in found or str(c.given) in map(str, found))
    return next(known, -1)

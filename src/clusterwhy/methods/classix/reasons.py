"""What a fitted CLASSIX can say of all rows, of one, and of two."""

from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from ...data.column import Column
from ...data.table import Table
from ...models.reasons import cell_words, plain_value
from ...models.wording import answer_words, plural, quoted
from ...support.arrays import Floats, Indices, Mask
from ...support.errors import InputError
from .groups import MergedGroups, distance_links, link_graph

_MOST_LINES, _MOST_COLUMNS = 10, 5  # Of the printed starting points, so that they fit a screen.


class GroupLink(NamedTuple):
    """A link between two groups, and the distance between their starting points."""

    group: int
    next_group: int
    length: float


@dataclass(frozen=True, repr=False)
class RowReason:
    """Why a row is in its cluster. Prints in words.

    Attributes
    ----------
    row, group, cluster : int
        The row's position, its group, and its cluster, which is -1 for noise.
    start : int
        The row that started its group.
    distance : float
        How far the row is from that one.
    reassigned : bool
        Whether the group's own cluster had too few rows.
    """

    row: int
    group: int
    start: int
    distance: float
    cluster: int
    reassigned: bool

    def __repr__(self) -> str:
        place = f"is in group {self.group}, {self.distance:.3g} from its starting point, row {self.start}"
        if self.row == self.start:
            place = f"is the starting point of group {self.group}"
        if not self.reassigned:
            return f"Row {self.row} {place}. The group is part of cluster {self.cluster}."
        fate = "is noise" if self.cluster < 0 else f"joined the nearest large one, cluster {self.cluster}"
        return f"Row {self.row} {place}. The group's own cluster was too small, so it {fate}."


@dataclass(frozen=True, repr=False)
class PairReason:
    """Why two rows are in one cluster, or are not. Prints in words.

    Attributes
    ----------
    first, second : RowReason
        Why each row is in its cluster.
    relation : {"group", "chain", "reassigned", "apart"}
        ``"group"`` if they share one, ``"chain"`` if links join their groups, ``"reassigned"`` if they share a cluster
        only because a small one was moved, and otherwise ``"apart"``.
    chain : tuple of GroupLink
        The fewest links that lead from the first row's group to the second's.
    """

    first: RowReason
    second: RowReason
    relation: Literal["group", "chain", "reassigned", "apart"]
    chain: tuple[GroupLink, ...] = ()

    def __repr__(self) -> str:
        first, second = self.first, self.second
        rows = f"Rows {first.row} and {second.row}"
        one, other = answer_words(first.cluster, "cluster"), answer_words(second.cluster, "cluster")
        both = f"{rows} are both {'noise' if first.cluster < 0 else f'in {one}'}"
        if self.relation == "group":
            return f"{both}, because both are in group {first.group}, within the radius of row {first.start}."
        if self.relation == "chain":
            steps = [f"  group {step.group} to group {step.next_group}: {step.length:.3g} apart" for step in self.chain]
            return "\n".join([f"{both}, because a chain of {plural(len(steps), 'link')} joins their groups:", *steps])
        verdict = f"{rows} are apart, in {one} and {other}"
        if first.cluster == second.cluster:
            verdict = both if first.cluster < 0 else f"{both}, but only because a small cluster was moved"
        return f"{verdict}: no chain of links joins their groups.\n  {first}\n  {second}"


@dataclass(frozen=True, repr=False)
class Grouping(MergedGroups):
    """How CLASSIX clustered a table. Prints in words. Arrays have an entry for each group.

    Attributes
    ----------
    clusters : ndarray
        Each group's cluster, after small ones were moved.
    start_rows : Table
        The starting points, as the table holds them.
    flat : ndarray
        Each row's point, for drawing: on the first two principal axes if it has more than two.
    shift : ndarray
    scale : float
        ``groups`` and ``radius`` are in units of ``(x - shift) / scale``.
    radius, merge_scale, min_size : number
        The settings that were used.
    is_scaled : bool
        Whether the columns were scaled before that, so that lengths are not in their own units.
    """

    clusters: Indices
    start_rows: Table
    flat: Floats
    shift: Floats
    scale: float
    radius: float
    merge_scale: float
    min_size: int
    is_scaled: bool

    @property
    def starting_points(self) -> list[dict[str, Any]]:
        """For each group: its number, its first ``row``, its ``size``, its ``cluster`` and the row's ``values``."""
        return [self._starting_point(group) for group in range(len(self.clusters))]

    def sentences(self) -> tuple[str, ...]:
        """The method's steps, with their figures.

        Returns
        -------
        tuple of str
            A sentence each on grouping, on linking, and on small clusters if there were any.
        """
        n_rows, n_groups = len(self.groups.of_rows), len(self.clusters)
        units = "scaled units" if self.is_scaled else "the columns' units"
        test = f"their starting points are within {self.merge_scale:g} radii"
        if self.links is not None:
            test = "their overlap is as dense as one of them"
        elif not self.may_link.all():
            test += f" and each has {plural(self.min_size, 'row')} or more"
        sentences = [
            f"CLASSIX gathered {plural(n_rows, 'row')} of {plural(len(self.start_rows.columns), 'column')} into "
            f"{plural(n_groups, 'group')} of radius {self.radius:g} ({self.radius * self.scale:.3g} in {units}), "
            f"computing {self.groups.n_distances / n_rows:.1f} distances a row.",
            f"Groups are linked if {test}, which gives {plural(int(self.clusters.max()) + 1, 'cluster')}.",
        ]
        if moved := int(self.groups.sizes[self.is_small].sum()):
            fate = "noise" if self.clusters.min() < 0 else "moved to the nearest larger one"
            sentences.append(f"In clusters of under {self.min_size:,} rows, and so {fate}: {plural(moved, 'row')}.")
        return tuple(sentences)

    def __repr__(self) -> str:
        largest = np.argsort(-self.groups.sizes, kind="stable")[:_MOST_LINES].tolist()
        lines = [*self.sentences(), "The starting points of the largest groups:"]
        for group in largest:
            row = self.start_rows.take(np.array([group]))
            cells = [f"{quoted(column.name)} = {_brief(column, row)}" for column in row.columns]
            if len(cells) > _MOST_COLUMNS:
                cells[_MOST_COLUMNS:] = ["..."]
            size, cluster = plural(self.groups.sizes[group], "row"), answer_words(int(self.clusters[group]), "cluster")
            start = f"row {self.groups.first_rows[group]} ({', '.join(cells)})"
            lines.append(f"  group {group}, {size}, {cluster}: {start}")
        return "\n".join(lines)

    def _starting_point(self, group: int) -> dict[str, Any]:
        row = self.start_rows.take(slice(group, group + 1))
        return {
            "group": group,
            "row": int(self.groups.first_rows[group]),
            "size": int(self.groups.sizes[group]),
            "cluster": int(self.clusters[group]),
            "values": {column.name: plain_value(column, row[column].item()) for column in row.columns},
        }


def links_among(found: Grouping, chosen: Mask) -> Indices:
    """The links between the chosen groups, as (links, 2)."""
    if found.links is not None:
        return found.links[chosen[found.links].all(axis=1)]
    return distance_links(found.groups, found.merge_scale * found.radius, np.flatnonzero(chosen & found.may_link))


def explain_row(found: Grouping, row: int) -> RowReason:
    n_rows = len(found.groups.of_rows)
    if not isinstance(row, Integral) or not 0 <= row < n_rows:
        shown = repr(row) if np.isscalar(row) else f"a {type(row).__name__}"
        raise InputError(f"Give a row by its position, from 0 to {n_rows - 1}, not {shown}.")
    group = int(found.groups.of_rows[row])
    start, distance = int(found.groups.first_rows[group]), float(found.groups.distances[row] * found.scale)
    return RowReason(int(row), group, start, distance, int(found.clusters[group]), bool(found.is_small[group]))


def explain_pair(found: Grouping, first: RowReason, second: RowReason) -> PairReason:
    if first.group == second.group:
        return PairReason(first, second, "group")
    if first.cluster != second.cluster:
        return PairReason(first, second, "apart")
    if found.components[first.group] != found.components[second.group]:
        return PairReason(first, second, "apart" if first.cluster < 0 else "reassigned")
    graph = link_graph(links_among(found, found.components == found.components[first.group]), len(found.clusters))
    towards = breadth_first_order(graph, second.group, directed=False)[1]
    path = [first.group]
    while path[-1] != second.group:
        path.append(int(towards[path[-1]]))
    lengths = np.linalg.norm(np.diff(found.groups.starts[path], axis=0), axis=1) * found.scale
    steps = (GroupLink(*ends, length) for ends, length in zip(pairwise(path), lengths.tolist(), strict=True))
    return PairReason(first, second, "chain", tuple(steps))


def _brief(column: Column, row: Table) -> str:
    """A cell in words, with a fraction cut to six digits."""
    value = row[column].item()
    is_fraction = column.kind == "number" and 0 < value % 1 < 1 and abs(value) < 1e6
    return f"{value:.6g}" if is_fraction else cell_words(column, row)

"""What a fitted CLASSIX can say of all rows, of one, and of two."""

from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from ...data.table import Table
from ...models.reasons import plain_value
from ...support.arrays import Floats, Indices, Mask
from ...support.errors import InputError
from ...support.notes import Note
from .groups import MergedGroups, distance_links, link_graph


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
        from ...report.clusterers import classix_row_words

        return classix_row_words(self)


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
        from ...report.clusterers import classix_pair_words

        return classix_pair_words(self)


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
        return tuple(map(str, notes_on(self)))

    def __repr__(self) -> str:
        from ...report.clusterers import grouping_words

        return grouping_words(self)

    def _starting_point(self, group: int) -> dict[str, Any]:
        row = self.start_rows.take(slice(group, group + 1))
        return {
            "group": group,
            "row": int(self.groups.first_rows[group]),
            "size": int(self.groups.sizes[group]),
            "cluster": int(self.clusters[group]),
            "values": {column.name: plain_value(column, row[column].item()) for column in row.columns},
        }


def notes_on(found: Grouping) -> tuple[Note, ...]:
    """On grouping, on linking, and on small clusters if there were any."""
    groups = found.groups
    grouping = {
        "rows": len(groups.of_rows),
        "columns": len(found.start_rows.columns),
        "groups": len(found.clusters),
        "radius": found.radius,
        "length": found.radius * found.scale,
        "is_scaled": found.is_scaled,
        "distances": groups.n_distances,
    }
    linking = {
        "clusters": int(found.clusters.max()) + 1,
        "reach": float(found.merge_scale) if found.links is None else None,
        "fewest_rows": None if found.may_link.all() else int(found.min_size),
    }
    notes = [Note("classix_groups", grouping), Note("classix_links", linking)]
    if moved := int(groups.sizes[found.is_small].sum()):
        facts = {"rows": moved, "min_size": int(found.min_size), "is_noise": bool(found.clusters.min() < 0)}
        notes.append(Note("small_clusters", facts))
    return tuple(notes)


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

"""The steps of CLASSIX: sorting the rows, gathering them into groups, and merging the groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components
from scipy.special import betainc
from sklearn.metrics import pairwise_distances_argmin

from ...support.arrays import Floats, Indices, Mask
from ...support.threads import in_threads
from . import kernels as group_kernels

# Kernels are called on this many rows at a time, which keeps them in the cache and lets Ctrl-C through.
_BLOCK = 4096
_PAIRS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Prepared:
    """Rows less their mean and over their median norm, with their order along the first principal axis.

    Attributes
    ----------
    plane
        The first two principal axes, as columns.
    scores
        In sorted order.
    """

    points: Floats
    shift: Floats
    scale: float
    plane: Floats
    order: Indices
    scores: Floats


class Groups(NamedTuple):
    """Each row's group and its distance from the starting point; each group's first row, point, score and size."""

    of_rows: Indices
    distances: Floats
    first_rows: Indices
    starts: Floats
    scores: Floats
    sizes: Indices
    n_distances: int


def prepared(points: Floats) -> Prepared:
    """Shifts and scales ``points``, which is stored by row, in place."""
    n_rows, n_axes = points.shape
    shift = np.einsum("ij->j", points) / n_rows
    points -= shift
    scale = float(np.median(np.sqrt(np.einsum("ij,ij->i", points, points)))) or 1.0
    points /= scale
    plane = np.eye(n_axes, 2)
    if n_axes > n_rows > 1:
        plane = np.linalg.svd(points, full_matrices=False)[2][:2].T.copy()
    elif n_axes > 1:
        plane = eigh(points.T @ points, subset_by_index=[n_axes - 2, n_axes - 1])[1][:, ::-1].copy()
    scores = np.einsum("ij,j->i", points, plane[:, 0].copy())
    if n_axes > 1 and scores[(scores != 0).argmax()] > 0:
        scores, plane = -scores, -plane
    order = np.argsort(scores)
    scores = scores[order]
    if (is_tie := scores[1:] == scores[:-1]).any():  # Mending the ties is far quicker than a stable sort.
        order = np.sort(np.append(0, np.cumsum(~is_tie)) * n_rows + order) % n_rows
    return Prepared(points, shift, scale, plane, order, scores)


def aggregated(rows: Prepared, radius: float) -> Groups:
    n_rows = len(rows.order)
    starts, state = np.empty(rows.points.shape), np.zeros(3, np.intp)
    (start_scores, squares, distances), (groups, of_rows) = np.empty((3, n_rows)), np.empty((2, n_rows), np.intp)
    for block in _blocks(n_rows):
        points, outputs = rows.points.take(rows.order[block], axis=0), (groups[block], squares[block])
        group_kernels.aggregate(points, rows.scores[block], radius, starts, start_scores, state, *outputs)
    n_groups, _, n_distances = state.tolist()
    of_rows[rows.order], distances[rows.order] = groups, np.sqrt(squares)
    first_rows = rows.order[np.maximum.accumulate(groups).searchsorted(np.arange(n_groups))]
    kept = (starts[:n_groups].copy(), start_scores[:n_groups].copy())
    return Groups(of_rows.copy(), distances.copy(), first_rows, *kept, np.bincount(groups), n_distances)


def joined_by_distance(groups: Groups, reach: float, may_link: Mask) -> Indices:
    """Each group's connected component, where groups that may link do so within ``reach``."""
    parents = np.arange(len(groups.starts))
    for block in _blocks(len(parents)):
        group_kernels.join_near(groups.starts, groups.scores, reach, may_link, block.start, block.stop, parents)
    return components(np.column_stack([np.arange(len(parents)), parents]), len(parents))


def distance_links(groups: Groups, reach: float, among: Indices) -> Indices:
    """The pairs of these groups whose starting points are within ``reach``, as (links, 2)."""
    starts, scores = groups.starts[among], groups.scores[among]
    near = _near(starts, starts, np.arange(len(among)) + 1, scores.searchsorted(scores + reach, "right"), reach)
    return among[np.column_stack(near.nonzero())]


def density_links(rows: Prepared, groups: Groups, radius: float) -> Indices:
    """The pairs of groups whose balls overlap in a lens that is as dense as the sparser ball, as (links, 2)."""
    firsts, stops = (
        rows.scores.searchsorted(groups.scores - radius),
        rows.scores.searchsorted(groups.scores + radius, "right"),
    )
    balls = _near(groups.starts, rows.points.take(rows.order, axis=0), firsts, stops, radius)
    shared = sparse.triu(balls @ balls.T, 1).tocoo()
    one, other, counts = shared.row, shared.col, np.diff(balls.indptr)
    squares = sum((np.square(values[one] - values[other]) for values in groups.starts.T), np.zeros(len(one)))
    share = lens_share(squares / radius**2, rows.points.shape[1])
    is_link = (squares < 4 * radius**2) & (shared.data >= share * np.minimum(counts[one], counts[other]))
    return np.unique(np.column_stack([one, other])[is_link].astype(np.intp), axis=0)


def lens_share(squared_gaps: Floats, n_axes: int) -> Floats:
    """The share of a unit ball that lies in another one, given the squared distance between their centres."""
    return betainc((n_axes + 1) / 2, 0.5, np.maximum(1 - squared_gaps / 4, 0))


def components(links: Indices, n_groups: int) -> Indices:
    return connected_components(link_graph(links, n_groups), directed=False)[1].astype(np.intp)


def link_graph(links: Indices, n_groups: int) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(links)), tuple(links.T)), shape=(n_groups, n_groups))


def nearest_start(points: Floats, starts: Floats) -> Indices:
    if len(starts) == 1 or not len(points):
        return np.zeros(len(points), np.intp)
    return pairwise_distances_argmin(points, starts)


def _near(some: Floats, others: Floats, firsts: Indices, stops: Indices, reach: float) -> sparse.csr_matrix:
    """A 1 for each of ``some`` and each of the ``others`` from its first to its stop that is within reach."""

    def listed(part: Indices) -> sparse.csr_matrix:
        ends, found = np.zeros(len(part) + 1, np.intp), np.empty(widths[part].sum() + 1, np.intp)
        group_kernels.list_near(some[part], others, firsts[part], stops[part], reach, ends[1:], found)
        return sparse.csr_matrix(
            (np.ones(ends[-1], np.int32), found[: ends[-1]].copy(), ends), (len(part), len(others))
        )

    widths = stops - firsts
    parts = np.split(np.arange(len(some)), np.flatnonzero(np.diff(np.cumsum(widths) // _PAIRS_AT_ONCE)) + 1)
    return sparse.vstack(in_threads(listed, parts), "csr")


def _blocks(count: int) -> Iterator[slice]:
    return (slice(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK))

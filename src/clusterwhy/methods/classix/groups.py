"""The steps of CLASSIX: sorting the rows, gathering them into groups, and merging the groups.

Points are finite. A point's *score* is its place on the first principal axis. Two scores never differ by more than the
points' distance, so a search for neighbours among sorted points can stop early.
"""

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
from ...support.compiled import inner, kernel
from ...support.progress import stage
from ...support.threads import in_threads

# Kernels are called on this many rows at a time, which keeps them in the cache and lets Ctrl-C through.
_BLOCK = 4096
_PAIRS_AT_ONCE = 1_000_000  # Bounds the memory of each thread that lists neighbours.
# Work is counted in coordinates compared. These were measured: what else a distance costs, and a step of a product of
# sparse matrices. A pair that density merging stores is priced by its memory.
_PER_DISTANCE, _PER_PRODUCT, _PER_STORED = 10, 30, 10_000


class SortedPoints(NamedTuple):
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


@dataclass(frozen=True)
class MergedGroups:
    """Groups and their links. Arrays have an entry for each group.

    Attributes
    ----------
    components, is_small : ndarray
        The clusters as the links made them, and whether a group's has too few rows.
    may_link : ndarray
        Whether distance merging gives the group links.
    links : ndarray or None
        Those of density merging. None for distance merging, whose links can be as many as all pairs.
    work : float
        What it took to form and link them, in coordinates compared.
    """

    groups: Groups
    components: Indices
    is_small: Mask
    may_link: Mask
    links: Indices | None
    work: float


def sort_points(points: Floats) -> SortedPoints:
    """Shift and scale ``points``, which is stored by row, in place, and sort them by score."""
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
    if n_axes > 1 and scores[(scores != 0).argmax()] > 0:  # An axis has either sign, so fix one.
        scores, plane = -scores, -plane
    order = np.argsort(scores)
    scores = scores[order]
    if (is_tie := scores[1:] == scores[:-1]).any():  # Mending the ties is far quicker than a stable sort.
        order = np.sort(np.append(0, np.cumsum(~is_tie)) * n_rows + order) % n_rows
    return SortedPoints(points, shift, scale, plane, order, scores)


def sample_of(rows: SortedPoints, count: int) -> SortedPoints:
    """So many rows at random, in the same units."""
    places = np.sort(np.random.default_rng(0).choice(len(rows.order), count, replace=False))
    return rows._replace(points=rows.points[rows.order[places]], order=np.arange(count), scores=rows.scores[places])


def aggregate(rows: SortedPoints, radius: float) -> Groups:
    """Gather the rows into groups, each within the radius of its starting point."""
    n_rows = len(rows.order)
    starts, start_scores, counts = state = np.empty(rows.points.shape), np.empty(n_rows), np.zeros(3, np.intp)
    groups, squares = np.empty(n_rows, np.intp), np.empty(n_rows)
    for block in _blocks("Gathering rows into groups", n_rows):
        points = rows.points.take(rows.order[block], axis=0)
        _aggregate_block(points, rows.scores[block], radius, state, groups[block], squares[block])
    n_groups, _, n_distances = counts.tolist()
    of_rows, distances = np.empty_like(groups), np.empty_like(squares)
    of_rows[rows.order], distances[rows.order] = groups, np.sqrt(squares)
    first_rows = rows.order[np.maximum.accumulate(groups).searchsorted(np.arange(n_groups))]
    starts, start_scores = starts[:n_groups].copy(), start_scores[:n_groups].copy()
    return Groups(of_rows, distances, first_rows, starts, start_scores, np.bincount(groups), n_distances)


def distance_work(n_distances: float, groups: Groups) -> float:
    return float(n_distances) * (groups.starts.shape[1] + _PER_DISTANCE)


def join_by_distance(groups: Groups, reach: float, may_link: Mask) -> tuple[Indices, float]:
    """Each group's connected component, where groups that may link do so within ``reach``, and the most work."""
    parents = np.arange(len(groups.starts))
    for block in _blocks("Linking the groups", len(parents)):
        _join_near(groups.starts, groups.scores, reach, may_link, block.start, block.stop, parents)
    every = np.arange(len(parents))
    n_pairs = (groups.scores.searchsorted(groups.scores + reach, "right") - every)[may_link].sum()
    return components(np.column_stack([every, parents]), len(parents)), distance_work(n_pairs, groups)


def distance_links(groups: Groups, reach: float, among: Indices) -> Indices:
    """The pairs of these groups whose starting points are within ``reach``, as (links, 2)."""
    starts, scores = groups.starts[among], groups.scores[among]
    near = _near(starts, starts, np.arange(len(among)) + 1, scores.searchsorted(scores + reach, "right"), reach)
    return among[np.column_stack(near.nonzero())]


def density_links(rows: SortedPoints, groups: Groups, radius: float) -> tuple[Indices, float]:
    """The pairs of groups whose balls overlap in a lens as dense as the sparser ball, as (links, 2), and the work."""
    firsts = rows.scores.searchsorted(groups.scores - radius)
    stops = rows.scores.searchsorted(groups.scores + radius, "right")
    balls = _near(groups.starts, rows.points.take(rows.order, axis=0), firsts, stops, radius)
    shared = sparse.triu(balls @ balls.T, 1).tocoo()
    one, other, counts = shared.row, shared.col, np.diff(balls.indptr)
    squares = sum((np.square(values[one] - values[other]) for values in groups.starts.T), np.zeros(len(one)))
    share = lens_share(squares / radius**2, rows.points.shape[1])
    is_link = (squares < 4 * radius**2) & (shared.data >= share * np.minimum(counts[one], counts[other]))
    n_stored = balls.nnz - len(counts) + 2 * shared.nnz  # A ball's own starting point is stored in any case.
    work = distance_work((stops - firsts).sum(), groups) + _PER_STORED * n_stored
    work += _PER_PRODUCT * float(np.square(np.bincount(balls.indices)).sum())
    return np.unique(np.column_stack([one, other])[is_link].astype(np.intp), axis=0), work


def lens_share(squared_distances: Floats, n_axes: int) -> Floats:
    """The share of a unit ball that lies in another one, given the squared distance between their centres."""
    return betainc((n_axes + 1) / 2, 0.5, np.maximum(1 - squared_distances / 4, 0))


def components(links: Indices, n_groups: int) -> Indices:
    """Each group's connected component."""
    return connected_components(link_graph(links, n_groups), directed=False)[1].astype(np.intp)


def link_graph(links: Indices, n_groups: int) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(links)), tuple(links.T)), shape=(n_groups, n_groups))


def nearest_start(points: Floats, starts: Floats) -> Indices:
    if len(starts) == 1 or not len(points):
        return np.zeros(len(points), np.intp)
    return pairwise_distances_argmin(points, starts)


def _near(some: Floats, others: Floats, firsts: Indices, stops: Indices, reach: float) -> sparse.csr_matrix:
    """A 1 for each of ``some`` and each of the ``others`` from its first to its stop that is within reach."""

    def list_part(part: Indices) -> sparse.csr_matrix:
        ends, found = np.zeros(len(part) + 1, np.intp), np.empty(widths[part].sum() + 1, np.intp)
        _list_near(some[part], others, firsts[part], stops[part], reach, ends[1:], found)
        found = found[: ends[-1]].copy()
        return sparse.csr_matrix((np.ones(len(found), np.int32), found, ends), (len(part), len(others)))

    widths = stops - firsts
    parts = np.split(np.arange(len(some)), np.flatnonzero(np.diff(np.cumsum(widths) // _PAIRS_AT_ONCE)) + 1)
    return sparse.vstack(in_threads(list_part, parts), "csr")


def _blocks(task: str, count: int) -> Iterator[slice]:
    with stage(task, count) as progress:
        for start in range(0, count, _BLOCK):
            yield slice(start, min(start + _BLOCK, count))
            progress.advance(min(_BLOCK, count - start))


@kernel(fastmath={"reassoc"})
def _squared_distance(some: Floats, one: int, others: Floats, other: int) -> float:
    total = 0.0
    for axis in range(some.shape[1]):
        total += (some[one, axis] - others[other, axis]) * (some[one, axis] - others[other, axis])
    return total


@kernel
def _aggregate_block(
    points: Floats,
    scores: Floats,
    radius: float,
    state: tuple[Floats, Floats, Indices],
    groups: Indices,
    squares: Floats,
) -> None:
    """Give each row to the earliest starting point within the radius, or make it a starting point itself.

    That makes the same groups as letting each starting point take its rows in turn, while reading the rows only once.
    ``state`` carries over to the next rows: the starting points, their scores, and three counts, of the starting points
    so far, of those left behind, and of the distances computed.
    """
    starts, start_scores, counts = state
    n_starts, first, n_distances = counts[0], counts[1], counts[2]
    for row in range(len(points)):
        while first < n_starts and scores[row] - start_scores[first] > radius:
            first += 1
        group, square = first, 0.0
        while group < n_starts:
            square = _squared_distance(points, row, starts, group)
            if square <= radius * radius:
                break
            group += 1
        n_distances += min(group + 1, n_starts) - first
        if group == n_starts:
            for axis in range(points.shape[1]):
                starts[group, axis] = points[row, axis]
            start_scores[group], square, n_starts = scores[row], 0.0, n_starts + 1
        groups[row], squares[row] = group, square
    counts[0], counts[1], counts[2] = n_starts, first, n_distances


@inner
def _root(parents: Indices, group: int) -> int:
    while parents[group] != group:
        parents[group] = parents[parents[group]]
        group = parents[group]
    return group


@kernel
def _join_near(
    starts: Floats, scores: Floats, reach: float, may_link: Mask, first: int, stop: int, parents: Indices
) -> None:
    """Join each of the groups from ``first`` to ``stop`` to the later ones within reach, in a forest of ``parents``.

    The links are not kept, for they can be as many as all pairs. Groups that are already joined are not measured.
    """
    for one in range(first, stop):
        root = _root(parents, one)
        for other in range(one + 1, len(starts) if may_link[one] else 0):
            if scores[other] - scores[one] > reach:
                break
            if parents[other] != root and may_link[other] and _root(parents, other) != root:  # noqa: SIM102
                if _squared_distance(starts, one, starts, other) <= reach * reach:
                    parents[_root(parents, other)] = root


@kernel
def _list_near(
    some: Floats, others: Floats, firsts: Indices, stops: Indices, reach: float, ends: Indices, found: Indices
) -> None:
    """For each of ``some``, list the ``others`` from its first to its stop that are within reach, and the end."""
    count = 0
    for one in range(len(some)):
        for other in range(firsts[one], stops[one]):
            found[count] = other
            count += _squared_distance(some, one, others, other) <= reach * reach
        ends[one] = count

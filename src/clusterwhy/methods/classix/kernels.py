"""The compiled loops of CLASSIX. Points are finite, and sorted by a score whose gaps never exceed their distances."""

from ...support.arrays import Floats, Indices, Mask
from ...support.compiled import inner, kernel


@kernel(fastmath={"reassoc"})
def _squared_distance(some: Floats, one: int, others: Floats, other: int) -> float:
    total = 0.0
    for axis in range(some.shape[1]):
        total += (some[one, axis] - others[other, axis]) * (some[one, axis] - others[other, axis])
    return total


@kernel
def aggregate(
    points: Floats,
    scores: Floats,
    radius: float,
    starts: Floats,
    start_scores: Floats,
    state: Indices,
    groups: Indices,
    squares: Floats,
) -> None:
    """Give each row to the earliest starting point within the radius, or make it a starting point itself.

    That makes the same groups as letting each starting point take its rows in turn, while reading the rows only once.
    ``state`` carries over to the next rows: the starting points so far, those left behind, and the distances computed.
    """
    n_starts, first, n_distances = state[0], state[1], state[2]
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
    state[0], state[1], state[2] = n_starts, first, n_distances


@inner
def _root(parents: Indices, group: int) -> int:
    while parents[group] != group:
        parents[group] = parents[parents[group]]
        group = parents[group]
    return group


@kernel
def join_near(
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
def list_near(
    some: Floats, others: Floats, firsts: Indices, stops: Indices, reach: float, ends: Indices, found: Indices
) -> None:
    """For each of ``some``, list the ``others`` from its first to its stop that are within reach, and the end."""
    count = 0
    for one in range(len(some)):
        for other in range(firsts[one], stops[one]):
            found[count] = other
            count += _squared_distance(some, one, others, other) <= reach * reach
        ends[one] = count

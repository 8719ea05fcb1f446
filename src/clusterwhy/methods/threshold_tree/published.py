"""Trees of cuts that imitate k-means, as published: IMM, ExGreedy, ExShallow and ExKMC. Points are finite here."""

import heapq
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.spatial.distance import cdist

from ...support.arrays import Floats, Indices, Mask, Values
from ...support.compiled import kernel
from ...support.threads import in_threads

Result = TypeVar("Result")

_THREADED_ROWS = 20_000  # Below this many rows, a node's axes are not worth spreading over threads.
_N_BINS = 512  # Of IMM's histogram. It changes no tree: more bins take longer to sum, and leave fewer rows to sort.


class Cut(NamedTuple):
    """Points with ``x[axis] <= threshold`` go left."""

    axis: int
    threshold: float
    left: "CutTree"
    right: "CutTree"


CutTree = Cut | int  # A leaf is the index of its centre.


class ScoredCut(NamedTuple):
    """A possible cut. The least is the best: the lowest cost, then the lowest axis, then the lowest threshold."""

    cost: float
    axis: int
    threshold: float


_NO_CUT = ScoredCut(np.inf, 0, 0.0)


def leaf_rows(tree: CutTree, points: Values, rows: Indices | None = None) -> Iterator[tuple[int, Indices]]:
    """Each leaf from left to right, with the rows that reach it."""
    rows = np.arange(len(points)) if rows is None else rows
    if isinstance(tree, Cut):
        is_left = points[:, tree.axis][rows] <= tree.threshold
        yield from leaf_rows(tree.left, points, rows.compress(is_left))
        yield from leaf_rows(tree.right, points, rows.compress(~is_left))
    else:
        yield tree, rows


def tree_labels(tree: CutTree, points: Values, rows: Indices | None = None) -> Indices:
    """The leaf that each row reaches, or each of ``rows``."""
    labels = np.empty(len(points), np.intp)
    for leaf, reached in leaf_rows(tree, points, rows):
        labels[reached] = leaf
    return labels if rows is None else labels[rows]


def leaves_of(tree: CutTree) -> list[int]:
    return leaves_of(tree.left) + leaves_of(tree.right) if isinstance(tree, Cut) else [tree]


def means_of(points: Floats, labels: Indices, fallback: Floats) -> Floats:
    """Each cluster's mean, or its row of ``fallback`` if it has no rows."""
    sizes = np.bincount(labels, minlength=len(fallback))[:, None]
    sums = np.array(_each_axis(lambda axis: np.bincount(labels, points[:, axis], len(fallback)), points, labels)).T
    return np.where(sizes > 0, sums / np.maximum(sizes, 1), fallback)


def row_costs(points: Floats, labels: Indices, centres: Floats, rows: Indices | slice = slice(None)) -> Floats:
    """The squared distance from each of ``rows`` to its centre."""
    squares = (np.square(values[rows] - own[labels]) for values, own in zip(points.T, centres.T, strict=True))
    return sum(squares, np.zeros(len(labels)))


def cost_about(points: Floats, labels: Indices, centres: Floats) -> float:
    """The summed squared distance from the rows to their centres."""

    def on_axis(axis: int) -> float:
        offsets = centres[:, axis].take(labels)
        offsets -= points[:, axis]
        return float(np.einsum("i,i", offsets, offsets))

    return sum(_each_axis(on_axis, points, labels))


def tree_cost(tree: CutTree, points: Floats, centres: Floats) -> float:
    """The k-means cost of the tree's clusters about their own means."""
    labels = tree_labels(tree, points)
    return cost_about(points, labels, means_of(points, labels, centres))


def imm(points: Floats, centres: Floats, labels: Indices) -> CutTree:
    """Part the centres by the cuts that separate the fewest rows from their own centre."""

    def grow(rows: Indices, held: Indices) -> CutTree:
        if len(held) == 1:
            return int(held[0])
        own = np.searchsorted(held, np.arange(len(centres)))[labels[rows]]
        _, axis, threshold = _fewest_mistakes(points, rows, own, centres[held])
        is_left, held_left = points[:, axis][rows] <= threshold, centres[held, axis] <= threshold
        left, right = rows.compress(is_left & held_left[own]), rows.compress(~is_left & ~held_left[own])
        return Cut(axis, threshold, grow(left, held[held_left]), grow(right, held[~held_left]))

    return grow(np.arange(len(points)), np.arange(len(centres)))


def _fewest_mistakes(points: Floats, rows: Indices, own: Indices, centres: Floats) -> ScoredCut:
    """A histogram bounds the mistakes within each bin, so that only a few rows on a few axes need sorting."""
    lows, highs = centres.min(axis=0), centres.max(axis=0)
    widths = np.maximum((highs - lows) / (_N_BINS - 3), 1e-300)

    def bounds(axis: int) -> tuple[Floats, float]:
        """The fewest mistakes that a cut in each bin could make, and a number that some cut does not exceed."""
        counts, bins, per_unit = np.zeros((len(centres), _N_BINS), np.intp), np.arange(_N_BINS), 1 / widths[axis]
        _count_in_bins(points[:, axis], rows, own, lows[axis], per_unit, counts)
        centre_at = ((centres[:, axis, None] - lows[axis]) * per_unit + 1).astype(np.intp)
        up_to = counts.cumsum(axis=1)
        before, after = up_to - counts, up_to[:, -1:] - up_to
        beyond = np.where(centre_at < bins, after, before)
        least = np.where(centre_at == bins, np.minimum(before, after), beyond).sum(axis=0)
        at_edges = np.where(centre_at <= bins, after, up_to).sum(axis=0)[1 : centre_at.max()]
        is_between = (bins >= 1) & (bins <= centre_at.max()) & (lows[axis] < highs[axis])
        return np.where(is_between, least, np.inf), at_edges.min(initial=len(rows))

    at_least, at_most = zip(*_each_axis(bounds, points, rows), strict=True)
    best, ceiling = _NO_CUT, min(at_most)
    for axis, least in enumerate(at_least):
        candidates = np.flatnonzero((least <= ceiling) & (least < best.cost))
        if not len(candidates):
            continue
        low = lows[axis] + max(candidates[0] - 2, 0) * widths[axis]
        high = min(np.nextafter(lows[axis] + (candidates[-1] + 1) * widths[axis], np.inf), highs[axis])
        low = low if low < high else lows[axis]
        # A row is a mistake for the cuts on the span between it and its centre, so mistakes fall only where one ends.
        values, centre_at = points[:, axis][rows], centres[:, axis][own]
        starts, ends = np.minimum(values, centre_at), np.maximum(values, centre_at)
        in_play = np.flatnonzero((starts < high) & (ends > low))
        starts, ends = np.sort(starts[in_play]), np.sort(ends[in_play])
        cuts = np.append(low, ends[ends < high])
        mistakes = starts.searchsorted(cuts, "right") - ends.searchsorted(cuts, "right")
        best = min(best, _cheapest_cut(mistakes, axis, cuts))
    return best


def exshallow(points: Floats, centres: Floats, depth_factor: float) -> CutTree:
    """Part the centres by the cuts that add least cost, plus ``depth_factor`` for each level. With 0, ExGreedy.

    ``held`` are the centres that reach a node. ``bounded[axis]`` says whether its path has an upper and a lower bound.
    """
    as_bytes = np.ascontiguousarray(points + 0.0).view(f"V{8 * points.shape[1]}")  # Adding 0 turns -0 into 0.
    is_first = np.zeros(len(points), bool)
    is_first[np.unique(as_bytes, return_index=True)[1]] = True

    def best_cut(rows: Indices, held: Indices, bounded: Mask) -> ScoredCut:
        distances = cdist(points[rows], centres[held], "sqeuclidean")
        before = distances.min(axis=1).sum() or 1.0

        def on_axis(axis: int) -> tuple[bool, ScoredCut]:
            values = points[:, axis][rows]
            order = np.argsort(values)
            cuts, costs, n_rows, n_centres = _cut_costs(values[order], order, distances, centres[held, axis])
            distinct = np.append(0, np.cumsum(is_first[rows[order]]))
            is_valid = (distinct[n_rows] >= n_centres) & (distinct[-1] - distinct[n_rows] >= len(held) - n_centres)
            costs /= before
            if depth_factor and len(rows):
                costs += depth_factor * _depths(len(rows), len(held), n_rows, n_centres, bounded[axis])
            # Where no cut leaves each side as many different rows as centres, the centres must be parted all the same.
            if is_valid.any():
                costs[~is_valid] = np.inf
            return not is_valid.any(), _cheapest_cut(costs, axis, cuts)

        return min(_each_axis(on_axis, points, rows))[1]

    def grow(rows: Indices, held: Indices, bounded: Mask) -> CutTree:
        if len(held) == 1:
            return int(held[0])
        _, axis, threshold = best_cut(rows, held, bounded)
        is_left, held_left = points[:, axis][rows] <= threshold, centres[held, axis] <= threshold
        left, right = bounded.copy(), bounded.copy()
        left[axis, 0] = right[axis, 1] = True
        left_tree = grow(rows[is_left], held[held_left], left)
        return Cut(axis, threshold, left_tree, grow(rows[~is_left], held[~held_left], right))

    return grow(np.arange(len(points)), np.arange(len(centres)), np.zeros((points.shape[1], 2), bool))


def _cut_costs(
    values: Floats, order: Indices, distances: Floats, centres: Floats
) -> tuple[Floats, Floats, Indices, Indices]:
    """Each threshold on one axis that parts the centres, its cost, and the rows and centres that it sends left."""
    by_value = np.argsort(centres)
    centres = centres[by_value]
    changes, totals = np.zeros(len(values)), np.zeros(len(centres) - 1)
    _side_costs(distances, order, by_value, np.searchsorted(centres, values, "right"), changes, totals)
    cuts = np.unique(np.concatenate([values, centres]))
    cuts = cuts[(centres[0] <= cuts) & (cuts < centres[-1])]
    n_rows, n_centres = np.searchsorted(values, cuts, "right"), np.searchsorted(centres, cuts, "right")
    moved = np.append(0, np.cumsum(changes))
    costs = (totals - moved[np.searchsorted(values, centres[:-1])])[n_centres - 1] + moved[n_rows]
    return cuts, costs, n_rows, n_centres


def _depths(n_rows: int, n_centres: int, rows_left: Indices, centres_left: Indices, bounded: Mask) -> Floats:
    depths, stack = np.empty(len(rows_left)), np.empty((n_centres + 1, 2), np.intp)
    _expected_depths(n_rows, n_centres, rows_left, centres_left, stack, depths)
    # A bound that replaces one on the path makes the rule no longer.
    return depths - (bounded[0] * rows_left + bounded[1] * (n_rows - rows_left)) / n_rows


def exkmc(tree: CutTree, points: Floats, centres: Floats, max_leaves: int) -> CutTree:
    """Add the cuts that most lower the cost against the fixed centres, until there are ``max_leaves`` leaves."""
    if len(leaves_of(tree)) >= max_leaves:
        return tree
    leaves = list(leaf_rows(tree, points))
    distances = cdist(centres, points, "sqeuclidean")
    nearest = distances.argmin(axis=0)
    labels: list[int] = []
    pending: list[tuple[ScoredCut, int, Indices]] = []

    def add_leaf(rows: Indices, label: int) -> int:
        own = distances[:, rows]
        labels.append(int(own.sum(axis=1).argmin()) if len(rows) else label)
        if (nearest[rows] != labels[-1]).any():
            best = min(_each_axis(partial(_surrogate_cut, points, rows, own), points, rows))
            heapq.heappush(pending, (best, len(labels) - 1, rows))
        return len(labels) - 1

    for label, rows in leaves:
        add_leaf(rows, label)
    splits: dict[int, Cut] = {}
    while pending and pending[0][0].cost < np.inf and len(leaves) + len(splits) < max_leaves:
        (_, axis, threshold), leaf, rows = heapq.heappop(pending)
        is_left = points[:, axis][rows] <= threshold
        splits[leaf] = Cut(axis, threshold, add_leaf(rows[is_left], 0), add_leaf(rows[~is_left], 0))

    def expand(leaf: int) -> CutTree:
        return map_leaves(splits[leaf], expand) if leaf in splits else labels[leaf]

    positions = iter(range(len(leaves)))
    return map_leaves(tree, lambda _: expand(next(positions)))


def _surrogate_cut(points: Floats, rows: Indices, distances: Floats, axis: int) -> ScoredCut:
    values = points[:, axis][rows]
    order = np.argsort(values)
    values, left = values[order], np.cumsum(distances.take(order, axis=1), axis=1)
    changes = left.min(axis=0) + (left[:, -1:] - left).min(axis=0) - left[:, -1].min()
    ends = np.flatnonzero(values[:-1] < values[1:])
    # Where no cut gains, the most even one wins. Otherwise the tree would peel off a row at a time.
    changes[ends] += 1e-12 * left[:, -1].min() * np.abs(1 - 2 * (ends + 1) / len(rows))
    return _cheapest_cut(changes[ends], axis, values[ends])


def map_leaves(tree: CutTree, replacement: Callable[[int], CutTree]) -> CutTree:
    """The tree with each leaf replaced, from left to right."""
    if not isinstance(tree, Cut):
        return replacement(tree)
    return tree._replace(left=map_leaves(tree.left, replacement), right=map_leaves(tree.right, replacement))


def _cheapest_cut(costs: Values, axis: int, thresholds: Floats) -> ScoredCut:
    return ScoredCut(float(costs.min()), axis, float(thresholds[costs.argmin()])) if len(costs) else _NO_CUT


def _each_axis(work: Callable[[int], Result], points: Floats, rows: Indices) -> list[Result]:
    axes = range(points.shape[1])
    return in_threads(work, axes) if len(rows) >= _THREADED_ROWS else [work(axis) for axis in axes]


@kernel
def _count_in_bins(values: Floats, rows: Indices, own: Indices, low: float, per_unit: float, counts: Indices) -> None:
    """Count each centre's rows in equal bins. Bin 1 starts at ``low``, and the first and last are unbounded."""
    top = counts.shape[1] - 1
    for at in range(len(rows)):
        counts[own[at], int(min(max((values[rows[at]] - low) * per_unit + 1, 0.0), top))] += 1


@kernel
def _side_costs(
    distances: Floats, order: Indices, centres: Indices, n_left: Indices, changes: Floats, totals: Floats
) -> None:
    """ExGreedy's costs on one axis, along which ``order`` sorts the rows and ``centres`` the centres.

    ``totals[j]`` is the cost of a cut just after centre ``j``, with the rows before that centre on the left. The row at
    ``order[i]`` has ``n_left[i]`` centres at or before it, and moving it too to the left adds ``changes[i]``.
    """
    last = len(centres) - 1
    for at in range(len(order)):
        row, place = distances[order[at]], n_left[at]
        left = right = math.inf
        for j in range(last):
            left = min(left, row[centres[j]])
            if j >= place:
                totals[j] += left
            elif j == place - 1:
                changes[at] = left
        for j in range(last - 1, -1, -1):
            right = min(right, row[centres[j + 1]])
            if j < place:
                totals[j] += right
            if j == place - 1:
                changes[at] -= right


@kernel
def _expected_depths(
    n_rows: int, n_centres: int, rows_left: Indices, centres_left: Indices, stack: Indices, out: Floats
) -> None:
    """ExShallow's mean depth for each cut, were every later cut to part rows and centres in the same shares.

    The 1e-9 keeps an exact share from being rounded up by floating-point error.
    """
    for cut in range(len(out)):
        stack[0, 0], stack[0, 1] = rows_left[cut], centres_left[cut]
        stack[1, 0], stack[1, 1] = n_rows - rows_left[cut], n_centres - centres_left[cut]
        row_share, centre_share = rows_left[cut] / n_rows, centres_left[cut] / n_centres
        size, total = 2, n_rows
        while size:
            size -= 1
            rows, centres = stack[size, 0], stack[size, 1]
            while centres > 1:
                total += rows
                some_rows = min(max(math.ceil(rows * row_share - 1e-9), 1), max(rows - 1, 0))
                some_centres = min(math.ceil(centres * centre_share - 1e-9), centres - 1)
                stack[size, 0], stack[size, 1] = some_rows, some_centres
                size, rows, centres = size + 1, rows - some_rows, centres - some_centres
        out[cut] = total / n_rows

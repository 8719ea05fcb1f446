"""Trees of cuts that imitate k-means, as published: IMM, ExGreedy, ExShallow and ExKMC."""

import heapq
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.spatial.distance import cdist

from ...support.arrays import Floats, Indices, Mask, Values
from ...support.threads import in_threads
from . import published_kernels as cut_kernels

Result = TypeVar("Result")

# Below this many rows, a node's axes are not worth spreading over threads.
_THREADED_ROWS = 20_000

_N_BINS = 512


class Cut(NamedTuple):
    """Points with ``x[axis] <= threshold`` go left."""

    axis: int
    threshold: float
    left: "CutTree"
    right: "CutTree"


# A leaf is the index of its centre.
CutTree = Cut | int


class Choice(NamedTuple):
    """A possible cut. The least is the best: the lowest cost, then the lowest axis, then the lowest threshold."""

    cost: float
    axis: int
    threshold: float


NO_CHOICE = Choice(np.inf, 0, 0.0)


def leaf_rows(tree: CutTree, points: Values, rows: Indices | None = None) -> Iterator[tuple[int, Indices]]:
    """Each leaf from left to right, with the rows that reach it."""
    rows = np.arange(len(points)) if rows is None else rows
    if isinstance(tree, Cut):
        is_left = points[:, tree.axis][rows] <= tree.threshold
        yield from leaf_rows(tree.left, points, rows.compress(is_left))
        yield from leaf_rows(tree.right, points, rows.compress(~is_left))
    else:
        yield tree, rows


def tree_labels(tree: CutTree, points: Values) -> Indices:
    labels = np.empty(len(points), np.intp)
    for leaf, rows in leaf_rows(tree, points):
        labels[rows] = leaf
    return labels


def leaves_of(tree: CutTree) -> list[int]:
    return leaves_of(tree.left) + leaves_of(tree.right) if isinstance(tree, Cut) else [tree]


def means_of(points: Floats, labels: Indices, fallback: Floats) -> Floats:
    """Each cluster's mean, or its row of ``fallback`` if it has no rows."""
    sizes = np.bincount(labels, minlength=len(fallback))[:, None]
    sums = np.array(_each_axis(lambda axis: np.bincount(labels, points[:, axis], len(fallback)), points, labels)).T
    return np.where(sizes > 0, sums / np.maximum(sizes, 1), fallback)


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


def _fewest_mistakes(points: Floats, rows: Indices, own: Indices, centres: Floats) -> Choice:
    """A histogram bounds the mistakes within each bin, so that only a few rows on a few axes need sorting."""
    lows, highs = centres.min(axis=0), centres.max(axis=0)
    widths = np.maximum((highs - lows) / (_N_BINS - 3), 1e-300)

    def bounds(axis: int) -> tuple[Floats, float]:
        """The fewest mistakes that a cut in each bin could make, and a number that some cut does not exceed."""
        counts, bins, per_unit = np.zeros((len(centres), _N_BINS), np.intp), np.arange(_N_BINS), 1 / widths[axis]
        cut_kernels.count_in_bins(points[:, axis], rows, own, lows[axis], per_unit, counts)
        homes = ((centres[:, axis, None] - lows[axis]) * per_unit + 1).astype(np.intp)
        up_to = counts.cumsum(axis=1)
        before, after = up_to - counts, up_to[:, -1:] - up_to
        least = np.where(homes == bins, np.minimum(before, after), np.where(homes < bins, after, before)).sum(axis=0)
        at_edges = np.where(homes <= bins, after, up_to).sum(axis=0)[1 : homes.max()]
        is_between = (bins >= 1) & (bins <= homes.max()) & (lows[axis] < highs[axis])
        return np.where(is_between, least, np.inf), at_edges.min(initial=len(rows))

    at_least, at_most = zip(*_each_axis(bounds, points, rows), strict=True)
    best, ceiling = NO_CHOICE, min(at_most)
    for axis, least in enumerate(at_least):
        if not len(hopeful := np.flatnonzero((least <= ceiling) & (least < best.cost))):
            continue
        low = lows[axis] + max(hopeful[0] - 2, 0) * widths[axis]
        high = min(np.nextafter(lows[axis] + (hopeful[-1] + 1) * widths[axis], np.inf), highs[axis])
        low = low if low < high else lows[axis]
        # A row is a mistake for the cuts on the span between it and its centre, so mistakes fall only where one ends.
        values, homes = points[:, axis][rows], centres[:, axis][own]
        starts, ends = np.minimum(values, homes), np.maximum(values, homes)
        in_play = np.flatnonzero((starts < high) & (ends > low))
        starts, ends = np.sort(starts[in_play]), np.sort(ends[in_play])
        cuts = np.append(low, ends[ends < high])
        best = min(best, _least(starts.searchsorted(cuts, "right") - ends.searchsorted(cuts, "right"), axis, cuts))
    return best


def exshallow(points: Floats, centres: Floats, depth_factor: float) -> CutTree:
    """Part the centres by the cuts that add least cost, plus ``depth_factor`` for each level. With 0, ExGreedy."""
    is_first = np.zeros(len(points), bool)
    is_first[np.unique(np.ascontiguousarray(points + 0.0).view(f"V{8 * points.shape[1]}"), return_index=True)[1]] = True

    def best_cut(rows: Indices, held: Indices, bounded: Mask) -> Choice:
        distances = cdist(points[rows], centres[held], "sqeuclidean")
        before = distances.min(axis=1).sum() or 1.0

        def on_axis(axis: int) -> tuple[bool, Choice]:
            values = points[:, axis][rows]
            order = np.argsort(values)
            cuts, costs, n_rows, n_centres = _cut_costs(values[order], order, distances, centres[held, axis])
            distinct = np.append(0, np.cumsum(is_first[rows[order]]))
            is_fair = (distinct[n_rows] >= n_centres) & (distinct[-1] - distinct[n_rows] >= len(held) - n_centres)
            costs /= before
            if depth_factor and len(rows):
                costs += depth_factor * _depths(len(rows), len(held), n_rows, n_centres, bounded[axis])
            # Where no cut leaves each side as many different rows as centres, the centres must be parted all the same.
            if is_fair.any():
                costs[~is_fair] = np.inf
            return not is_fair.any(), _least(costs, axis, cuts)

        return min(_each_axis(on_axis, points, rows))[1]

    def grow(rows: Indices, held: Indices, bounded: Mask) -> CutTree:
        if len(held) == 1:
            return int(held[0])
        _, axis, threshold = best_cut(rows, held, bounded)
        is_left, held_left = points[:, axis][rows] <= threshold, centres[held, axis] <= threshold
        left, right = bounded.copy(), bounded.copy()
        left[axis, 0] = right[axis, 1] = True
        return Cut(
            axis, threshold, grow(rows[is_left], held[held_left], left), grow(rows[~is_left], held[~held_left], right)
        )

    return grow(np.arange(len(points)), np.arange(len(centres)), np.zeros((points.shape[1], 2), bool))


def _cut_costs(
    values: Floats, order: Indices, distances: Floats, centres: Floats
) -> tuple[Floats, Floats, Indices, Indices]:
    """Each threshold on one axis that parts the centres, its cost, and the rows and centres that it sends left."""
    by_value = np.argsort(centres)
    centres = centres[by_value]
    changes, totals = np.zeros(len(values)), np.zeros(len(centres) - 1)
    cut_kernels.side_costs(distances, order, by_value, np.searchsorted(centres, values, "right"), changes, totals)
    cuts = np.unique(np.concatenate([values, centres]))
    cuts = cuts[(centres[0] <= cuts) & (cuts < centres[-1])]
    n_rows, n_centres = np.searchsorted(values, cuts, "right"), np.searchsorted(centres, cuts, "right")
    moved = np.append(0, np.cumsum(changes))
    costs = (totals - moved[np.searchsorted(values, centres[:-1])])[n_centres - 1] + moved[n_rows]
    return cuts, costs, n_rows, n_centres


def _depths(n_rows: int, n_centres: int, rows_left: Indices, centres_left: Indices, bounded: Mask) -> Floats:
    depths, stack = np.empty(len(rows_left)), np.empty((n_centres + 1, 2), np.intp)
    cut_kernels.expected_depths(n_rows, n_centres, rows_left, centres_left, stack, depths)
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
    pending: list[tuple[Choice, int, Indices]] = []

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

    def expanded(leaf: int) -> CutTree:
        return with_leaves(splits[leaf], expanded) if leaf in splits else labels[leaf]

    positions = iter(range(len(leaves)))
    return with_leaves(tree, lambda _: expanded(next(positions)))


def _surrogate_cut(points: Floats, rows: Indices, distances: Floats, axis: int) -> Choice:
    values = points[:, axis][rows]
    order = np.argsort(values)
    values, left = values[order], np.cumsum(distances.take(order, axis=1), axis=1)
    changes = left.min(axis=0) + (left[:, -1:] - left).min(axis=0) - left[:, -1].min()
    ends = np.flatnonzero(values[:-1] < values[1:])
    # Where no cut gains, the most even one wins. Otherwise the tree would peel off a row at a time.
    changes[ends] += 1e-12 * left[:, -1].min() * np.abs(1 - 2 * (ends + 1) / len(rows))
    return _least(changes[ends], axis, values[ends])


def with_leaves(tree: CutTree, replacement: Callable[[int], CutTree]) -> CutTree:
    """The tree with each leaf replaced, from left to right."""
    if not isinstance(tree, Cut):
        return replacement(tree)
    return tree._replace(left=with_leaves(tree.left, replacement), right=with_leaves(tree.right, replacement))


def _least(costs: Values, axis: int, thresholds: Floats) -> Choice:
    return Choice(float(costs.min()), axis, float(thresholds[costs.argmin()])) if len(costs) else NO_CHOICE


def _each_axis(work: Callable[[int], Result], points: Floats, rows: Indices) -> list[Result]:
    axes = range(points.shape[1])
    return in_threads(work, axes) if len(rows) >= _THREADED_ROWS else [work(axis) for axis in axes]

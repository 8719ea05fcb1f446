"""Trees of cuts that imitate k-means, as published: IMM, ExGreedy, ExShallow and ExKMC. Points are finite here."""

import heapq
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.spatial.distance import cdist

from ...data.sampling import rows_by_class
from ...support.arrays import Floats, Indices, Mask, Values
from ...support.compiled import kernel
from ...support.threads import in_threads
from .trees import Cut, CutTree, leaves_of, map_leaves, tree_labels

Result = TypeVar("Result")

_THREADED_ROWS = 20_000  # Below this many rows, a node's axes are not worth spreading over threads.
_N_BINS = 512  # Of IMM's histogram. It changes no tree: more bins take longer to sum, and leave fewer rows to sort.


class ScoredCut(NamedTuple):
    """A possible cut. The least is the best: the lowest cost, then the lowest axis, then the lowest threshold."""

    cost: float
    axis: int
    threshold: float


_NO_CUT = ScoredCut(np.inf, 0, 0.0)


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
        distances = cdist(centres[held], points[rows], "sqeuclidean")
        before = distances.min(axis=0).sum() or 1.0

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
    places, changes, totals = np.empty(len(values), np.intp), np.zeros(len(values)), np.zeros(len(centres) - 1)
    places[order] = np.searchsorted(centres, values, "right")
    _side_costs(distances, by_value, places, np.full((2, len(values)), np.inf), changes, totals)
    cuts = np.unique(np.concatenate([values, centres]))
    cuts = cuts[(centres[0] <= cuts) & (cuts < centres[-1])]
    n_rows, n_centres = np.searchsorted(values, cuts, "right"), np.searchsorted(centres, cuts, "right")
    moved = np.append(0, np.cumsum(changes[order]))
    costs = (totals - moved[np.searchsorted(values, centres[:-1])])[n_centres - 1] + moved[n_rows]
    return cuts, costs, n_rows, n_centres


def _depths(n_rows: int, n_centres: int, rows_left: Indices, centres_left: Indices, bounded: Mask) -> Floats:
    depths, stack = np.empty(len(rows_left)), np.empty((n_centres + 1, 2), np.intp)
    _expected_depths(n_rows, n_centres, rows_left, centres_left, stack, depths)
    # A bound that replaces one on the path makes the rule no longer.
    return depths - (bounded[0] * rows_left + bounded[1] * (n_rows - rows_left)) / n_rows


def exkmc(tree: CutTree, points: Floats, centres: Floats, max_leaves: int) -> CutTree:
    """Add the cuts that most lower the cost against the fixed centres, until there are ``max_leaves`` leaves."""
    leaves = leaves_of(tree)
    if len(leaves) >= max_leaves:
        return tree
    positions = iter(range(len(leaves)))
    numbered = map_leaves(tree, lambda _: next(positions))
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

    for label, rows in zip(leaves, rows_by_class(tree_labels(numbered, points), len(leaves)), strict=True):
        add_leaf(rows, label)
    splits: dict[int, Cut] = {}
    while pending and pending[0][0].cost < np.inf and len(leaves) + len(splits) < max_leaves:
        (_, axis, threshold), leaf, rows = heapq.heappop(pending)
        is_left = points[:, axis][rows] <= threshold
        splits[leaf] = Cut(axis, threshold, add_leaf(rows[is_left], 0), add_leaf(rows[~is_left], 0))

    def expand(leaf: int) -> CutTree:
        return map_leaves(splits[leaf], expand) if leaf in splits else labels[leaf]

    return map_leaves(numbered, expand)


def _surrogate_cut(points: Floats, rows: Indices, distances: Floats, axis: int) -> ScoredCut:
    values = points[:, axis][rows]
    order = np.argsort(values)
    values, left = values[order], np.cumsum(distances.take(order, axis=1), axis=1)
    changes = left.min(axis=0) + (left[:, -1:] - left).min(axis=0) - left[:, -1].min()
    ends = np.flatnonzero(values[:-1] < values[1:])
    # Where no cut gains, the most even one wins. Otherwise the tree would peel off a row at a time.
    changes[ends] += 1e-12 * left[:, -1].min() * np.abs(1 - 2 * (ends + 1) / len(rows))
    return _cheapest_cut(changes[ends], axis, values[ends])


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


@kernel(fastmath={"reassoc"})
def _side_costs(
    distances: Floats, centres: Indices, places: Indices, nearest: Floats, changes: Floats, totals: Floats
) -> None:
    """ExGreedy's costs on one axis, along which ``centres`` is in order. ``nearest`` is two rows of infinities.

    ``totals[j]`` is the cost of a cut just after centre ``j``, with the rows before that centre on the left. A row has
    ``places[row]`` centres at or before it, and moving it too to the left adds ``changes[row]``.
    """
    for side in range(2):
        least, sign = nearest[side], 1.0 - 2 * side
        for step in range(len(totals)):
            cut = len(totals) - 1 - step if side else step
            to_centre, total = distances[centres[cut + side]], 0.0
            for row in range(len(places)):  # Free of branches, so that it runs on several rows at once.
                distance = least[row] = min(least[row], to_centre[row])
                total += distance if (cut < places[row]) == side else 0.0
                changes[row] += sign * distance if cut + 1 == places[row] else 0.0
            totals[cut] += total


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

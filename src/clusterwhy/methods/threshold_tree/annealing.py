"""Annealing the shape of a threshold tree, to lower its own k-means cost."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
from scipy.spatial.distance import cdist

from ...support.arrays import Floats, Indices
from ...support.threads import in_threads
from .local_search import Binned, Fit, bin_edges
from .local_search_kernels import N_BINS, Singles
from .published import Cut, CutTree, leaves_of, tree_labels, with_leaves

# At each stage: the trees that stay in the race, the rows that they are judged on, and the share of all moves.
_STAGES = ((4, 3000, 0.6), (2, 10_000, 0.4))
_MOVES_PER_CUT, _MOST_MOVES = 600, 8000
_FINALISTS = 5
_MANY = 40

# A move may raise the cost by about this share of one cluster's at the start of a stage, and by nothing at its end.
_HEAT = 0.07
# The way to a node: False for each step left, and True for each step right.
Way = tuple[bool, ...]
Proposal = tuple[CutTree, Singles]


def searched(
    points: Floats, labels: Indices, centres: Floats, effort: float, rng: np.random.Generator
) -> list[CutTree]:
    """The cheapest trees found with a leaf for each centre. ``labels`` holds each row's nearest centre."""
    n_clusters, n_axes = centres.shape
    draws, chances = rng.random(len(points)), _chances(points, labels, centres)
    order = np.argsort(draws / chances)
    drawn = points[order[: _STAGES[-1][1]]].T
    edges = [bin_edges(values) for values in drawn]
    codes = np.array([np.searchsorted(*pair) for pair in zip(edges, drawn, strict=True)], np.uint8)
    drawn = drawn - np.median(drawn, axis=1, keepdims=True)
    binned = Binned(np.ascontiguousarray(drawn / (np.abs(drawn).max() or 1), np.float32), codes, np.ones(len(codes.T)))
    n_moves = (
        effort * min(_MOVES_PER_CUT * (n_clusters - 1), _MOST_MOVES) * min(1, 40 / n_axes, 0.1 + len(points) / 2000)
    )

    n_moves *= min(1, _MANY / n_clusters) ** 2  # A move costs more, and gains less, among very many clusters.
    fits: list[Fit] = []
    for n_trees, n_rows, share in _STAGES:
        rows = rng.permutation(min(n_rows, len(points)))
        sample = binned.take(rows)
        if n_rows < len(points):  # Priority sampling: a row is in with its chance times the first priority left out.
            sample.weights[:] = 1 / np.minimum(1, chances[order[rows]] * (draws / chances)[order[n_rows]])
        blank = np.zeros((n_clusters, n_axes), np.float32)
        starts = [fit[1:] for fit in fits] or [
            regrown(list(range(n_clusters)), blank, sample, rng, afresh=True) for _ in range(2 * n_trees)
        ]
        chosen = _cheapest([sample.settled(*start) for start in starts], n_trees)
        runs = zip(chosen, rng.spawn(len(chosen)), strict=True)
        fits = list(chain(*in_threads(partial(_annealed, sample, int(share * n_moves / len(chosen))), runs)))
    return [_in_values(fit.tree, edges) for fit in _cheapest(fits, _FINALISTS)]


def _cheapest(fits: list[Fit], count: int) -> list[Fit]:
    """The cheapest trees of different shapes."""
    shapes: dict[object, Fit] = {}
    for fit in sorted(fits, key=lambda fit: fit.cost):
        shapes.setdefault(_shape(fit.tree), fit)
    return list(shapes.values())[:count]


def _chances(points: Floats, labels: Indices, centres: Floats) -> Floats:
    """In proportion to these, far-out rows and those of small clusters are drawn more often."""
    losses = sum(np.square(values - own[labels]) for values, own in zip(points.T, centres.T, strict=True))
    return 1 + losses / (np.mean(losses) or 1) + 0.3 * len(points) / len(centres) / np.bincount(labels)[labels]


def _annealed(sample: Binned, n_moves: int, run: tuple[Fit, np.random.Generator]) -> list[Fit]:
    """The best few trees on the way. A sample cannot tell which of them is best for all rows."""
    fit, rng = run
    seen, cuts = [fit], list(cuts_of(fit.tree))
    for move in range(n_moves):
        way, branch = _pick(cuts, rng)
        rows = _rows_at(fit.tree, way, sample)
        slack = _HEAT * fit.cost / len(fit.centres) * rng.exponential() * (1 - move / n_moves)
        if len(rows) > 1 and (found := _tried(branch, fit.centres, sample, rows, slack, rng)):
            fit = sample.settled(grafted(fit.tree, way, found.tree), found.centres, rounds=2)
            seen.append(fit)
            cuts = list(cuts_of(fit.tree))
    return _cheapest(seen, _FINALISTS)


def _pick(cuts: list[tuple[Way, Cut]], rng: np.random.Generator) -> tuple[Way, Cut]:
    """A cut at random, favouring the root, and seldom one with only leaves below, where there is little to find."""
    while rng.random() > 0.1:
        way, cut = cuts[rng.integers(len(cuts))]
        if isinstance(cut.left, Cut) or isinstance(cut.right, Cut) or rng.random() < 0.2:
            return way, cut
    return cuts[0]


def _rows_at(tree: CutTree, way: Way, sample: Binned) -> Indices:
    inside = np.ones(len(sample), bool)
    for goes_right in way:
        assert isinstance(tree, Cut)
        inside &= (sample.codes[tree.axis] > tree.threshold) == goes_right
        tree = tree.right if goes_right else tree.left
    return np.flatnonzero(inside)


def _tried(
    branch: Cut, centres: Singles, sample: Binned, rows: Indices, slack: float, rng: np.random.Generator
) -> Fit | None:
    """Another shape for a branch, if it costs less than ``slack`` more: first on a few of its rows, then on all."""
    leaves = leaves_of(branch)
    n_few = min(200 + 50 * len(leaves), len(rows))
    start = rng.integers(len(rows) - n_few + 1)
    few, kind = sample.take(rows[start : start + n_few]), rng.integers(8)
    if kind < 2:
        proposal = regrown(leaves, centres, few, rng, afresh=kind == 0)
    elif kind < 4:
        proposal = relocated(branch, centres, few, rng)
    elif kind < 7:
        proposal = lifted(branch, centres, few, rng, afresh=kind == 4)
    else:
        proposal = branch, centres
    goal = few.settled(branch, centres, rounds=1).cost + slack * n_few / len(rows)
    found = few.settled(*proposal, goal=goal, banned=branch.axis if kind == 7 else -1)
    if found.cost >= goal or _shape(found.tree) == _shape(branch):
        return None
    if n_few < len(rows):
        whole = sample.take(rows)
        goal = whole.settled(branch, centres, rounds=1).cost + slack
        found = whole.settled(found.tree, found.centres, goal=goal)
    return found if found.cost < goal else None


def _shape(tree: CutTree) -> object:
    return (tree.axis, _shape(tree.left), _shape(tree.right)) if isinstance(tree, Cut) else None


def _in_values(tree: CutTree, edges: list[Floats]) -> CutTree:
    if not isinstance(tree, Cut):
        return tree
    threshold = np.append(edges[tree.axis], np.inf)[min(int(tree.threshold), len(edges[tree.axis]))]
    return Cut(tree.axis, float(threshold), _in_values(tree.left, edges), _in_values(tree.right, edges))


def cuts_of(tree: CutTree, way: Way = ()) -> Iterator[tuple[Way, Cut]]:
    if isinstance(tree, Cut):
        yield way, tree
        yield from cuts_of(tree.left, (*way, False))
        yield from cuts_of(tree.right, (*way, True))


def grafted(tree: CutTree, way: Way, branch: CutTree) -> CutTree:
    """The tree with ``branch`` in place of the node at ``way``."""
    if not way:
        return branch
    assert isinstance(tree, Cut)
    if way[0]:
        return Cut(tree.axis, tree.threshold, tree.left, grafted(tree.right, way[1:], branch))
    return Cut(tree.axis, tree.threshold, grafted(tree.left, way[1:], branch), tree.right)


def regrown(leaves: list[int], centres: Singles, rows: Binned, rng: np.random.Generator, afresh: bool) -> Proposal:
    """A tree like IMM's, for a few steps of k-means from the leaves' centres, or ``afresh`` from new ones."""
    own = _seeds(rows, len(leaves), rng) if afresh else centres[leaves]
    for _ in range(6 if afresh else 2):
        labels = (np.square(own).sum(axis=1) - rows.points.T @ (2 * own.T)).argmin(axis=1)
        own = _means(rows, labels, own)[0]
    n_axes = len(rows.points)
    cells = (labels * n_axes + np.arange(n_axes)[:, None]) * N_BINS + rows.codes
    below = np.bincount(cells.ravel(), minlength=len(own) * n_axes * N_BINS).reshape(len(own), n_axes, N_BINS)
    below = below.cumsum(axis=2, dtype=np.float32)
    above = below[:, :, -1:] - below
    goes_left, mistakes, love_of_balance = below > above, np.minimum(below, above), rng.random()

    def grow(held: Indices) -> CutTree:
        if len(held) == 1:
            return leaves[held[0]]
        n_left = goes_left[held].sum(axis=0, dtype=np.int16)
        fewer = np.minimum(n_left, len(held) - n_left)
        merits = (np.arange(len(held)) ** love_of_balance)[fewer] / (mistakes[held].sum(axis=0) + 3)
        axis = int((merits.max(axis=1) * rng.lognormal(0, 0.4, n_axes)).argmax())
        cut = int(merits[axis].argmax())
        is_left = goes_left[held, axis, cut] if fewer[axis, cut] else held == held[0]
        return Cut(axis, cut, grow(held[is_left]), grow(held[~is_left]))

    centres = centres.copy()
    centres[leaves] = own
    return grow(np.arange(len(leaves))), centres


def relocated(tree: Cut, centres: Singles, rows: Binned, rng: np.random.Generator) -> Proposal:
    """One leaf taken out, and put back on the way to a row that is far from its centre."""
    leaves = leaves_of(tree)
    leaf = leaves[rng.integers(len(leaves))]
    rest = _without(tree, {leaf})
    assert rest is not None
    drawn = rng.integers(len(rows), size=3)
    walks = [(rows.points[:, row], list(_walk(rest, rows.codes[:, row].tolist()))) for row in drawn]
    point, walk = max(walks, key=lambda pair: np.square(pair[0] - centres[pair[1][-1][1]]).sum())
    if rng.random() < 0.7:
        centres = centres.copy()
        centres[leaf] = 0.7 * centres[walk[-1][1]] + 0.3 * point
    way, node = walk[-1] if rng.random() < 0.5 else walk[rng.integers(len(walk))]
    return grafted(rest, way, Cut(0, N_BINS, node, leaf)), centres


def lifted(tree: Cut, centres: Singles, rows: Binned, rng: np.random.Generator, afresh: bool) -> Proposal:
    """One of the lower cuts, or ``afresh`` a new one, above two copies of the tree, pruned back to size."""
    leaves, lower = leaves_of(tree), [cut for way, cut in cuts_of(tree) if way]
    if afresh or not lower:
        axis = int(rng.integers(len(rows.codes)))
        cut: float = int(np.sort(rows.codes[axis])[int(rng.uniform(0.3, 0.7) * len(rows))])
    else:
        axis, cut, _, _ = min((lower[at] for at in rng.integers(len(lower), size=2)), key=lambda c: -len(leaves_of(c)))
    places = {leaf: place for place, leaf in enumerate(leaves)}
    left, right = with_leaves(tree, places.__getitem__), with_leaves(tree, lambda leaf: places[leaf] + len(leaves))
    labels = tree_labels(left, rows.codes.T) + len(leaves) * (rows.codes[axis] > cut)
    means, masses = _means(rows, labels, centres[leaves * 2])
    pruned = _pruned(Cut(axis, cut, left, right), means, masses.tolist(), len(leaves))
    centres, names = centres.copy(), iter(leaves)
    centres[leaves] = means[leaves_of(pruned)]
    return with_leaves(pruned, lambda _: next(names)), centres


def _pruned(tree: CutTree, means: Singles, masses: list[float], n_dropped: int) -> CutTree:
    """Drop the leaves that cost least to merge with one of their sibling's, in a few batches."""
    distances = cdist(means, means, "sqeuclidean").tolist()

    def visit(node: CutTree, merges: list[tuple[float, int, int]]) -> list[int]:
        if not isinstance(node, Cut):
            return [node]
        left, right = visit(node.left, merges), visit(node.right, merges)
        for (leaf, *more), others in ((left, right), (right, left)):
            if not more:
                other = min(others, key=lambda other: distances[leaf][other] if masses[other] else math.inf)
                shared = masses[leaf] * masses[other] / (masses[leaf] + masses[other] or 1)
                # The rows scatter over all of the sibling's leaves, not just the nearest.
                merges.append((distances[leaf][other] * shared * len(others) ** 0.25, leaf, other))
        return left + right

    while n_dropped:
        merges: list[tuple[float, int, int]] = []
        visit(tree, merges)
        dropped, touched = set[int](), set[int]()
        for _, leaf, other in sorted(merges)[: (n_dropped + 1) // 2]:
            if leaf not in touched and other not in dropped:
                dropped.add(leaf)
                touched.add(other)
                masses[other] += masses[leaf]
        smaller = _without(tree, dropped)
        assert smaller is not None
        tree, n_dropped = smaller, n_dropped - len(dropped)
    return tree


def _without(tree: CutTree, leaves: set[int]) -> CutTree | None:
    if not isinstance(tree, Cut):
        return None if tree in leaves else tree
    left, right = _without(tree.left, leaves), _without(tree.right, leaves)
    return right if left is None else left if right is None else Cut(tree.axis, tree.threshold, left, right)


def _walk(tree: CutTree, codes: list[int]) -> Iterator[tuple[Way, CutTree]]:
    way: Way = ()
    yield way, tree
    while isinstance(tree, Cut):
        way = (*way, codes[tree.axis] > tree.threshold)
        tree = tree.right if way[-1] else tree.left
        yield way, tree


def _means(rows: Binned, labels: Indices, fallback: Singles) -> tuple[Singles, Singles]:
    """Each label's weighted mean, or its row of ``fallback``, and its weight."""
    shares = np.zeros((len(rows), len(fallback)), np.float32)
    shares[np.arange(len(rows)), labels] = rows.weights
    masses = np.bincount(labels, rows.weights, len(fallback)).astype(np.float32)
    sums = (rows.points @ shares).T
    return np.divide(sums, masses[:, None], out=fallback.copy(), where=masses[:, None] > 0), masses


def _seeds(rows: Binned, count: int, rng: np.random.Generator) -> Singles:
    """As k-means++ draws them. scikit-learn's checks of its input would take longer than the move."""
    chosen, nearest = [], np.full(len(rows), 1e9, np.float32)
    for draw in rng.random(count):
        reach = np.cumsum(nearest * rows.weights)
        chosen.append(reach.searchsorted(draw * reach[-1]))
        nearest = np.minimum(nearest, np.square(rows.points - rows.points[:, chosen[-1], None]).sum(axis=0))
    return rows.points.T[chosen]

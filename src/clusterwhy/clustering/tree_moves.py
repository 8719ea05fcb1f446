"""Random changes to a threshold tree that keep its leaves. Each one is only a rough shape, for settling to tidy up."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from ..table.table import Indices
from .cuts import Cut, Tree, leaves_of, tree_labels, with_leaves
from .settle_kernels import N_BINS, Singles
from .settling import Binned

# The way to a node: False for each step left, and True for each step right.
Way = tuple[bool, ...]
Proposal = tuple[Tree, Singles]


def cuts_of(tree: Tree, way: Way = ()) -> Iterator[tuple[Way, Cut]]:
    if isinstance(tree, Cut):
        yield way, tree
        yield from cuts_of(tree.left, (*way, False))
        yield from cuts_of(tree.right, (*way, True))


def grafted(tree: Tree, way: Way, branch: Tree) -> Tree:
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

    def grow(held: Indices) -> Tree:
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


def _pruned(tree: Tree, means: Singles, masses: list[float], n_dropped: int) -> Tree:
    """Drop the leaves that cost least to merge with one of their sibling's, in a few batches."""
    distances = cdist(means, means, "sqeuclidean").tolist()

    def visit(node: Tree, merges: list[tuple[float, int, int]]) -> list[int]:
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


def _without(tree: Tree, leaves: set[int]) -> Tree | None:
    if not isinstance(tree, Cut):
        return None if tree in leaves else tree
    left, right = _without(tree.left, leaves), _without(tree.right, leaves)
    return right if left is None else left if right is None else Cut(tree.axis, tree.threshold, left, right)


def _walk(tree: Tree, codes: list[int]) -> Iterator[tuple[Way, Tree]]:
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

"""Annealing the shape of a threshold tree, to lower its own k-means cost.

A move picks a branch, proposes another with the same leaves, lets it settle, and keeps it if it costs less than a
random slack more. Of eight moves, two regrow the branch, two relocate a leaf, three lift a cut to the branch's top,
and one makes its top cut leave its axis. Those shares, the constants below and the odds within each move were found
by trial: they trade the cost reached against the time taken, and no value of them makes a tree wrong.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import cast

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from ...support.arrays import Floats, Indices
from ...support.threads import in_threads
from .local_search import N_BINS, BinnedPoints, Singles, TreeFit, bin_edges
from .trees import Cut, CutTree, leaves_of, map_leaves, row_costs, tree_labels

# At each stage: the trees that stay in the race, the rows that they are judged on, and the share of all moves.
_STAGES = ((4, 3000, 0.6), (2, 10_000, 0.4))
_MOVES_PER_CUT, _MOST_MOVES = 600, 8000
_MANY_CLUSTERS, _MANY_AXES = 40, 40  # Beyond these a move costs more and gains less, so there are fewer.
_FEW_ROWS = 2000  # Below this, the moves fall with the rows, to a tenth.
_FINALISTS = 5
_HEAT = 0.07  # A move may add about this share of one cluster's cost at the start of a stage, and nothing at its end.
_TRIAL_ROWS, _TRIAL_ROWS_PER_LEAF = 200, 50  # Enough to reject most moves.
_RELOCATE, _LIFT, _BAN_AXIS, _TICKETS = 2, 4, 7, 8  # The first ticket of each move. Regrowing starts at 0.
_ROOT_ODDS, _LOW_CUT_ODDS = 0.1, 0.2  # Of taking the root outright, and of keeping a cut with only leaves below.
_SMALL_CLUSTER_BONUS = 0.3  # The chances that each cluster gets whatever its size, relative to an average one's rows.
_COLD_STEPS, _WARM_STEPS = 6, 2  # Of k-means before a regrowth. Settling does the rest.
_AXIS_NOISE = 0.4  # On the logarithm of an axis's merit, so that regrowths differ.

NodePath = tuple[bool, ...]  # The path to a node: False for each step left, and True for each step right.
Proposal = tuple[CutTree, Singles]


def search_trees(points: Floats, labels: Indices, centres: Floats, effort: float, rng: Generator) -> list[CutTree]:
    """The cheapest trees found with a leaf for each centre. ``labels`` holds each row's nearest centre."""
    n_clusters, n_axes = centres.shape
    chances = _chances(points, labels, centres)
    priorities = rng.random(len(points)) / chances
    order = np.argsort(priorities)
    drawn = points[order[: _STAGES[-1][1]]].T
    edges = [bin_edges(values) for values in drawn]
    codes = np.array([np.searchsorted(tops, values) for tops, values in zip(edges, drawn, strict=True)], np.uint8)
    drawn = drawn - np.median(drawn, axis=1, keepdims=True)  # Single precision needs small numbers.
    binned = BinnedPoints(
        np.ascontiguousarray(drawn / (np.abs(drawn).max() or 1), np.float32), codes, np.ones(len(codes.T))
    )
    n_moves = effort * min(_MOVES_PER_CUT * (n_clusters - 1), _MOST_MOVES)
    n_moves *= min(1, _MANY_AXES / n_axes, 0.1 + len(points) / _FEW_ROWS)
    n_moves *= min(1, _MANY_CLUSTERS / n_clusters) ** 2
    leaves, blank = list(range(n_clusters)), np.zeros(centres.shape, np.float32)
    fits: list[TreeFit] = []
    for n_trees, n_rows, share in _STAGES:
        rows = rng.permutation(min(n_rows, len(points)))
        sample = binned.take(rows)
        if n_rows < len(points):  # Priority sampling: a row is in with its chance times the first priority left out.
            sample.weights[:] = 1 / np.minimum(1, chances[order[rows]] * priorities[order[n_rows]])
        starts = [(fit.tree, fit.centres) for fit in fits]
        starts = starts or [_regrow(leaves, blank, sample, rng, afresh=True) for _ in range(2 * n_trees)]
        chosen = _cheapest([sample.settle(tree, means) for tree, means in starts], n_trees)
        runs = zip(chosen, rng.spawn(len(chosen)), strict=True)
        fits = list(chain(*in_threads(partial(_anneal, sample, int(share * n_moves / len(chosen))), runs)))
    return [_in_values(fit.tree, edges) for fit in _cheapest(fits, _FINALISTS)]


def _cheapest(fits: list[TreeFit], count: int) -> list[TreeFit]:
    """The cheapest trees of different shapes."""
    shapes: dict[object, TreeFit] = {}
    for fit in sorted(fits, key=lambda fit: fit.cost):
        shapes.setdefault(_shape(fit.tree), fit)
    return list(shapes.values())[:count]


def _chances(points: Floats, labels: Indices, centres: Floats) -> Floats:
    """In proportion to these, far-out rows and those of small clusters are drawn more often."""
    losses = row_costs(points, labels, centres)
    bonus = _SMALL_CLUSTER_BONUS * len(points) / len(centres) / np.bincount(labels)[labels]
    return 1 + losses / (np.mean(losses) or 1) + bonus


def _anneal(sample: BinnedPoints, n_moves: int, run: tuple[TreeFit, Generator]) -> list[TreeFit]:
    """The best few trees on the way. A sample cannot tell which of them is best for all rows."""
    fit, rng = run
    seen, cuts = [fit], list(_cuts_of(fit.tree))
    for move in range(n_moves):
        path, branch = _pick_branch(cuts, rng)
        rows = _rows_at(fit.tree, path, sample)
        slack = _HEAT * fit.cost / len(fit.centres) * rng.exponential() * (1 - move / n_moves)
        if len(rows) > 1 and (found := _try_move(branch, fit.centres, sample, rows, slack, rng)):
            fit = sample.settle(_graft(fit.tree, path, found.tree), found.centres, rounds=2)
            seen.append(fit)
            cuts = list(_cuts_of(fit.tree))
    return _cheapest(seen, _FINALISTS)


def _pick_branch(cuts: list[tuple[NodePath, Cut]], rng: Generator) -> tuple[NodePath, Cut]:
    """A cut at random, favouring the root, and seldom one with only leaves below, where there is little to find."""
    while rng.random() > _ROOT_ODDS:
        path, cut = cuts[rng.integers(len(cuts))]
        if isinstance(cut.left, Cut) or isinstance(cut.right, Cut) or rng.random() < _LOW_CUT_ODDS:
            return path, cut
    return cuts[0]


def _rows_at(tree: CutTree, path: NodePath, sample: BinnedPoints) -> Indices:
    inside = np.ones(len(sample), bool)
    for goes_right in path:
        assert isinstance(tree, Cut)
        inside &= (sample.codes[tree.axis] > tree.threshold) == goes_right
        tree = tree.right if goes_right else tree.left
    return np.flatnonzero(inside)


def _try_move(
    branch: Cut, centres: Singles, sample: BinnedPoints, rows: Indices, slack: float, rng: Generator
) -> TreeFit | None:
    """Another shape for a branch, if it costs less than ``slack`` more: first on a few of its rows, then on all."""
    leaves = leaves_of(branch)
    n_few = min(_TRIAL_ROWS + _TRIAL_ROWS_PER_LEAF * len(leaves), len(rows))
    start = rng.integers(len(rows) - n_few + 1)
    few, ticket = sample.take(rows[start : start + n_few]), rng.integers(_TICKETS)
    if ticket < _RELOCATE:
        proposal = _regrow(leaves, centres, few, rng, afresh=ticket == 0)
    elif ticket < _LIFT:
        proposal = _relocate(branch, centres, few, rng)
    elif ticket < _BAN_AXIS:
        proposal = _lift(branch, centres, few, rng, afresh=ticket == _LIFT)
    else:
        proposal = branch, centres
    goal = few.settle(branch, centres, rounds=1).cost + slack * n_few / len(rows)
    found = few.settle(*proposal, goal=goal, banned=branch.axis if ticket == _BAN_AXIS else -1)
    if found.cost >= goal or _shape(found.tree) == _shape(branch):
        return None
    if n_few < len(rows):
        whole = sample.take(rows)
        goal = whole.settle(branch, centres, rounds=1).cost + slack
        found = whole.settle(found.tree, found.centres, goal=goal)
    return found if found.cost < goal else None


def _shape(tree: CutTree) -> object:
    """The tree's axes, without its thresholds and leaves."""
    return (tree.axis, _shape(tree.left), _shape(tree.right)) if isinstance(tree, Cut) else None


def _in_values(tree: CutTree, edges: list[Floats]) -> CutTree:
    """The tree with values for its thresholds, in place of bins."""
    if not isinstance(tree, Cut):
        return tree
    threshold = np.append(edges[tree.axis], np.inf)[min(int(tree.threshold), len(edges[tree.axis]))]
    return Cut(tree.axis, float(threshold), _in_values(tree.left, edges), _in_values(tree.right, edges))


def _cuts_of(tree: CutTree, path: NodePath = ()) -> Iterator[tuple[NodePath, Cut]]:
    if isinstance(tree, Cut):
        yield path, tree
        yield from _cuts_of(tree.left, (*path, False))
        yield from _cuts_of(tree.right, (*path, True))


def _graft(tree: CutTree, path: NodePath, branch: CutTree) -> CutTree:
    """The tree with ``branch`` in place of the node at ``path``."""
    if not path:
        return branch
    assert isinstance(tree, Cut)
    if path[0]:
        return Cut(tree.axis, tree.threshold, tree.left, _graft(tree.right, path[1:], branch))
    return Cut(tree.axis, tree.threshold, _graft(tree.left, path[1:], branch), tree.right)


def _regrow(leaves: list[int], centres: Singles, rows: BinnedPoints, rng: Generator, afresh: bool) -> Proposal:
    """A tree like IMM's, for a few steps of k-means from the leaves' centres, or ``afresh`` from new ones.

    Each centre goes the way of most of its rows. A cut's merit is the number of centres on its smaller side, to a
    random power below 1, over its mistakes plus 3, which keeps a few lucky rows from deciding. Noise picks the axis.
    """
    own = _seeds(rows, len(leaves), rng) if afresh else centres[leaves]
    for _ in range(_COLD_STEPS if afresh else _WARM_STEPS):
        labels = (np.square(own).sum(axis=1) - rows.points.T @ (2 * own.T)).argmin(axis=1)
        own = _means(rows, labels, own)[0]
    n_axes = len(rows.points)
    cells = (labels * n_axes + np.arange(n_axes)[:, None]) * N_BINS + rows.codes
    below = np.bincount(cells.ravel(), minlength=len(own) * n_axes * N_BINS).reshape(len(own), n_axes, N_BINS)
    below = below.cumsum(axis=2, dtype=np.float32)
    above = below[:, :, -1:] - below
    goes_left, mistakes = below > above, np.minimum(below, above)
    balance_power = rng.random()

    def grow(held: Indices) -> CutTree:
        if len(held) == 1:
            return leaves[held[0]]
        n_left = goes_left[held].sum(axis=0, dtype=np.int16)
        fewer = np.minimum(n_left, len(held) - n_left)
        merits = (np.arange(len(held)) ** balance_power)[fewer] / (mistakes[held].sum(axis=0) + 3)
        axis = int((merits.max(axis=1) * rng.lognormal(0, _AXIS_NOISE, n_axes)).argmax())
        cut = int(merits[axis].argmax())
        is_left = goes_left[held, axis, cut] if fewer[axis, cut] else held == held[0]
        return Cut(axis, cut, grow(held[is_left]), grow(held[~is_left]))

    centres = centres.copy()
    centres[leaves] = own
    return grow(np.arange(len(leaves))), centres


def _relocate(tree: Cut, centres: Singles, rows: BinnedPoints, rng: Generator) -> Proposal:
    """One leaf taken out, and put back on the path of a row that is far from its centre.

    The row is the farthest of three. Mostly the leaf's centre starts 0.3 of the way from that row's centre to the row.
    The new cut is a placeholder, which settling fits.
    """
    leaves = leaves_of(tree)
    leaf = leaves[rng.integers(len(leaves))]
    rest = cast(CutTree, _without(tree, {leaf}))
    drawn = rng.integers(len(rows), size=3)
    own = centres[tree_labels(rest, rows.codes.T[drawn])]
    farthest = np.square(rows.points.T[drawn] - own).sum(axis=1).argmax()
    if rng.random() < 0.7:
        centres = centres.copy()
        centres[leaf] = 0.7 * own[farthest] + 0.3 * rows.points[:, drawn[farthest]]
    walk = list(_walk(rest, rows.codes[:, drawn[farthest]].tolist()))
    path, node = walk[-1] if rng.random() < 0.5 else walk[rng.integers(len(walk))]
    return _graft(rest, path, Cut(0, N_BINS, node, leaf)), centres


def _lift(tree: Cut, centres: Singles, rows: BinnedPoints, rng: Generator, afresh: bool) -> Proposal:
    """One of the lower cuts, or ``afresh`` a new one, above two copies of the tree, pruned back to size.

    A new cut lies near the median of a random axis. A lower one is the larger branch of two drawn.
    """
    leaves, lower = leaves_of(tree), [cut for path, cut in _cuts_of(tree) if path]
    if afresh or not lower:
        axis = int(rng.integers(len(rows.codes)))
        cut: float = int(np.sort(rows.codes[axis])[int(rng.uniform(0.3, 0.7) * len(rows))])
    else:
        axis, cut, _, _ = max((lower[at] for at in rng.integers(len(lower), size=2)), key=lambda c: len(leaves_of(c)))
    places = {leaf: place for place, leaf in enumerate(leaves)}
    left, right = map_leaves(tree, places.__getitem__), map_leaves(tree, lambda leaf: places[leaf] + len(leaves))
    labels = tree_labels(left, rows.codes.T) + len(leaves) * (rows.codes[axis] > cut)
    means, masses = _means(rows, labels, centres[leaves * 2])
    pruned = _prune(Cut(axis, cut, left, right), means, masses.tolist(), len(leaves))
    centres, names = centres.copy(), iter(leaves)
    centres[leaves] = means[leaves_of(pruned)]
    return map_leaves(pruned, lambda _: next(names)), centres


def _prune(tree: CutTree, means: Singles, masses: list[float], n_dropped: int) -> CutTree:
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
        tree = cast(CutTree, _without(tree, dropped))
        n_dropped -= len(dropped)
    return tree


def _without(tree: CutTree, leaves: set[int]) -> CutTree | None:
    if not isinstance(tree, Cut):
        return None if tree in leaves else tree
    left, right = _without(tree.left, leaves), _without(tree.right, leaves)
    return right if left is None else left if right is None else Cut(tree.axis, tree.threshold, left, right)


def _walk(tree: CutTree, codes: list[int]) -> Iterator[tuple[NodePath, CutTree]]:
    """The nodes that a row passes, from the root to its leaf."""
    path: NodePath = ()
    yield path, tree
    while isinstance(tree, Cut):
        path = (*path, codes[tree.axis] > tree.threshold)
        tree = tree.right if path[-1] else tree.left
        yield path, tree


def _means(rows: BinnedPoints, labels: Indices, fallback: Singles) -> tuple[Singles, Singles]:
    """Each label's weighted mean, or its row of ``fallback``, and its weight."""
    shares = np.zeros((len(rows), len(fallback)), np.float32)
    shares[np.arange(len(rows)), labels] = rows.weights
    masses = np.bincount(labels, rows.weights, len(fallback)).astype(np.float32)
    sums = (rows.points @ shares).T
    return np.divide(sums, masses[:, None], out=fallback.copy(), where=masses[:, None] > 0), masses


def _seeds(rows: BinnedPoints, count: int, rng: Generator) -> Singles:
    """As k-means++ draws them. scikit-learn's checks of its input would take longer than the move."""
    chosen, nearest = [], np.full(len(rows), 1e9, np.float32)
    for draw in rng.random(count):
        reach = np.cumsum(nearest * rows.weights)
        chosen.append(reach.searchsorted(draw * reach[-1]))
        nearest = np.minimum(nearest, np.square(rows.points - rows.points[:, chosen[-1], None]).sum(axis=0))
    return rows.points.T[chosen]

"""Annealing the shape of a threshold tree, to lower its own k-means cost."""

from functools import partial
from itertools import chain

import numpy as np

from ..support.threads import in_threads
from ..table.table import Floats, Indices
from .cuts import Cut, Tree, leaves_of
from .settle_kernels import Singles
from .settling import Binned, Fit, bin_edges
from .tree_moves import Way, cuts_of, grafted, lifted, regrown, relocated

# At each stage: the trees that stay in the race, the rows that they are judged on, and the share of all moves.
_STAGES = ((4, 3000, 0.6), (2, 10_000, 0.4))
_MOVES_PER_CUT, _MOST_MOVES = 600, 8000
_FINALISTS = 5
_MANY = 40

# A move may raise the cost by about this share of one cluster's at the start of a stage, and by nothing at its end.
_HEAT = 0.07


def searched(points: Floats, labels: Indices, centres: Floats, effort: float, rng: np.random.Generator) -> list[Tree]:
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


def _rows_at(tree: Tree, way: Way, sample: Binned) -> Indices:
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


def _shape(tree: Tree) -> object:
    return (tree.axis, _shape(tree.left), _shape(tree.right)) if isinstance(tree, Cut) else None


def _in_values(tree: Tree, edges: list[Floats]) -> Tree:
    if not isinstance(tree, Cut):
        return tree
    threshold = np.append(edges[tree.axis], np.inf)[min(int(tree.threshold), len(edges[tree.axis]))]
    return Cut(tree.axis, float(threshold), _in_values(tree.left, edges), _in_values(tree.right, edges))

"""Each cut of the published trees against a scan of all cuts."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from clusterwhy.methods.threshold_tree.published import exkmc, exshallow, imm
from clusterwhy.methods.threshold_tree.trees import Cut, leaves_of, tree_cost, tree_labels

seeds = pytest.mark.parametrize("seed", range(6))


def rows_of_leaves(tree, points, rows):
    if isinstance(tree, Cut):
        is_left = points[rows, tree.axis] <= tree.threshold
        yield from rows_of_leaves(tree.left, points, rows[is_left])
        yield from rows_of_leaves(tree.right, points, rows[~is_left])
    else:
        yield rows


def problem(seed):
    """With odd seeds, full of ties and repeated rows."""
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 5, (60, 3)).astype(float) if seed % 2 else rng.normal(size=(60, 3))
    centres = rng.permutation(np.unique(points, axis=0))[:5] + rng.choice([0, 0.25], (5, 3))
    return points, centres, cdist(points, centres).argmin(axis=1)


def all_cuts(points, centres):
    for axis in range(points.shape[1]):
        for threshold in np.unique([*points[:, axis], *centres[:, axis]]):
            if 0 < np.sum(centres[:, axis] <= threshold) < len(centres):
                yield axis, threshold


@seeds
def test_imm_makes_the_fewest_mistakes_at_each_node(seed):
    points, centres, labels = problem(seed)

    def check(node, rows, held):
        if not isinstance(node, Cut):
            assert held.tolist() == [node]
            return

        def mistaken(axis, threshold):
            return (points[rows, axis] <= threshold) != (centres[labels[rows], axis] <= threshold)

        assert node[:2] == min(all_cuts(points[rows], centres[held]), key=lambda cut: mistaken(*cut).sum())
        kept = rows[~mistaken(*node[:2])]
        for child, side in ((node.left, np.less_equal), (node.right, np.greater)):
            check(child, *(at[side(of[at, node.axis], node.threshold)] for at, of in ((kept, points), (held, centres))))

    check(imm(points, centres, labels), np.arange(60), np.arange(5))


@pytest.mark.parametrize("seed", range(12))
def test_the_histogram_of_imm_discards_no_best_cut(seed):
    rng = np.random.default_rng(seed)
    points = rng.standard_t(2, (400, 3)).round(seed % 4) * [1, 1e-6, 1] + [0, 0, 1e13]
    centres = rng.permutation(np.unique(points, axis=0))[: 2 + seed]
    labels = cdist(points, centres).argmin(axis=1)

    def mistakes(cut):
        return np.sum((points[:, cut[0]] <= cut[1]) != (centres[labels, cut[0]] <= cut[1]))

    assert imm(points, centres, labels)[:2] == min(all_cuts(points, centres), key=mistakes)


def total_depth(n_rows, n_centres, row_share, centre_share):
    if n_centres == 1 or not n_rows:
        return 0
    rows = min(max(math.ceil(n_rows * row_share), 1), n_rows - 1)
    centres = min(math.ceil(n_centres * centre_share), n_centres - 1)
    sides = ((rows, centres), (n_rows - rows, n_centres - centres))
    return n_rows + sum(total_depth(*side, row_share, centre_share) for side in sides)


@seeds
@pytest.mark.parametrize("depth_factor", [0, 0.3])
def test_exgreedy_and_exshallow_take_the_cheapest_cut_at_each_node(seed, depth_factor):
    def check(node, points, centres, bounds):
        if not isinstance(node, Cut):
            return

        def cost(axis, threshold):
            rows, held = points[:, axis] <= threshold, centres[:, axis] <= threshold
            shares = Fraction(int(rows.sum()), len(rows)), Fraction(int(held.sum()), len(held))
            after = depth = 0
            for side, (some, own) in enumerate(((points[rows], centres[held]), (points[~rows], centres[~held]))):
                if len(np.unique(some, axis=0)) < len(own):
                    return np.inf
                after += cdist(some, own, "sqeuclidean").min(axis=1).sum()
                depth += total_depth(len(some), len(own), *shares) + len(some) * ((axis, side) not in bounds)
            return after / cdist(points, centres, "sqeuclidean").min(axis=1).sum() + depth_factor * depth / len(points)

        assert cost(*node[:2]) == pytest.approx(min(cost(*cut) for cut in all_cuts(points, centres)))
        rows, held = points[:, node.axis] <= node.threshold, centres[:, node.axis] <= node.threshold
        check(node.left, points[rows], centres[held], bounds | {(node.axis, 0)})
        check(node.right, points[~rows], centres[~held], bounds | {(node.axis, 1)})

    points, centres, _ = problem(seed)
    tree = exshallow(points, centres, depth_factor)
    check(tree, points, centres, set())
    assert tree_labels(tree, centres).tolist() == [0, 1, 2, 3, 4]


@seeds
def test_exkmc_makes_the_cut_that_most_lowers_the_surrogate_cost(seed):
    points, centres, labels = problem(seed)
    distances, base = cdist(points, centres, "sqeuclidean"), imm(points, centres, labels)

    def surrogate(rows):
        return distances[rows].sum(axis=0).min()

    def best_gain(rows):
        sides = (points[rows, axis] <= threshold for axis in range(3) for threshold in points[rows, axis])
        return max((surrogate(rows) - surrogate(rows[s]) - surrogate(rows[~s]) for s in sides), default=0)

    expected = None
    for n_leaves in range(5, 10):
        tree = exkmc(base, points, centres, n_leaves)
        leaves = list(rows_of_leaves(tree, points, np.arange(len(points))))
        cost = sum(map(surrogate, leaves))
        assert expected is None or cost == pytest.approx(expected)
        assert len(leaves) <= n_leaves and tree_cost(tree, points, centres) <= cost + 1e-9
        expected = cost - max(map(best_gain, leaves))


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_exkmc_with_unlimited_leaves_gives_the_reference_labels(seed):
    points, centres, labels = problem(seed)
    for base in (0, imm(points, centres, labels)):
        assert np.array_equal(tree_labels(exkmc(base, points, centres, 10**6), points), labels)


def test_centres_are_parted_where_there_are_no_rows():
    points, centres = np.zeros((3, 2)), np.array([[0.0, 0], [5, 5], [5, 9], [9, 9]])
    for tree in (imm(points, centres, np.zeros(3, np.intp)), exshallow(points, centres, 0.03)):
        assert tree_labels(tree, centres).tolist() == [0, 1, 2, 3] and len(leaves_of(tree)) == 4

"""Searches save work among very many clusters and on very many rows, and must still find what was planted."""

import numpy as np
import pytest

import clusterwhy as cw
from clusterwhy.data.loading import load_table
from clusterwhy.models.conditions import Interval, all_hold
from clusterwhy.search.boxes import covering
from clusterwhy.search.polish import polish_conjunction
from clusterwhy.search.sample import Sample


@pytest.fixture(scope="module")
def grid():
    """400 clusters of 12 rows, on a grid in two of five columns."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.arange(4800) % 400)
    X = rng.uniform(0, 0.5, (4800, 5))
    X[:, :2] += np.c_[np.divmod(labels, 20)]
    return X, labels


def test_each_of_very_many_clusters_gets_its_planted_box(grid):
    rules = cw.describe(*grid)
    assert np.mean([rule.f1 for rule in rules.values()]) > 0.99


def test_a_greedy_list_stops_at_its_budget(grid):
    table, rng = load_table(grid[0]).table, np.random.default_rng(0)
    sample = Sample.draw(table, grid[1], 4800, rng)
    packed = covering(sample, most_rules=400, most_comparisons=50, rng=rng)
    sizes = [sum(test.n_comparisons for test in sample.conditions(rule)) for rule in packed[:-1]]
    assert sample.is_crowded and sum(sizes[:-1]) < 50 <= sum(sizes)
    expected = [all_hold(sample.conditions(rule), table).mean() for rule in packed]
    assert sample.shares(packed).sum(axis=1) == pytest.approx(expected)


def test_a_hundred_clusters_of_any_sizes_are_searched_in_full():
    rng = np.random.default_rng(0)
    classes = np.r_[np.zeros(50_000, int), np.arange(10_000) % 100]
    sample = Sample.draw(load_table(rng.random((60_000, 1))).table, classes, 12_000, rng)
    assert not sample.is_crowded and sample.affordable(300) == 300


@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_bound_among_many_rows_is_all_but_the_best_whatever_their_order(noise):
    rng = np.random.default_rng(0)
    is_member = np.arange(300_000) % 2 == 0
    x = np.where(is_member ^ (rng.random(300_000) < noise), 0, 0.6183) + rng.uniform(0, 0.6183, 300_000)
    table, gains = load_table({"x": x}).table, np.where(is_member, 1.0, -1.0)
    (bound,) = polish_conjunction([Interval(table.columns[0], high=0.6)], table, gains, slack=0)
    best = np.cumsum(gains[np.argsort(x)]).max()
    assert gains[bound.holds(table)].sum() >= best * (1 - noise / 100)

import numpy as np
import pytest
from black_boxes import all_bits, by_disjoint, sectors, square
from scipy.stats import entropy, kstest

import clusterwhy as cw
from clusterwhy.methods.extraction.trepan.estimator import densities_differ, draw_rows
from clusterwhy.methods.extraction.trepan.splits import BinLiteral, SplitSearch
from clusterwhy.models.conditions import AtLeast, Interval, all_hold, columns_of
from clusterwhy.models.rule import Leaf
from clusterwhy.models.simplify import leaves


class Watched(cw.Trepan):
    """Keeps every node as it is made, and each expansion with the leaves that were waiting then."""

    def fit(self, X):
        self.nodes, self.expansions = [], []
        return super().fit(X)

    def _top_up(self, node, oracle, rng):
        self.nodes.append(node)
        return super()._top_up(node, oracle, rng)

    def _expand(self, leaf, oracle, rng):
        tried = [id(node) for node, _ in self.expansions]
        self.expansions.append((leaf, [n for n in self.nodes if id(n) not in tried and not self._is_final(n)]))
        return super()._expand(leaf, oracle, rng)


def votes(X):
    return (X[:, :4] > 0).sum(axis=1) + (X[:, 4] > 0.5) * 2 >= 3


@pytest.fixture(scope="module")
def watched():
    return Watched(votes, min_sample=400).fit(square(300, 6))


@pytest.mark.parametrize("dtype", [int, bool])
def test_two_of_three_is_one_node(dtype):
    X = all_bits(6).astype(dtype)
    trepan = cw.Trepan(lambda rows: rows[:, :3].sum(axis=1) >= 2).fit(X)
    (test,) = trepan.tree_.conditions
    assert (len(trepan.rules_), test.m, sorted(c.name for c in test.columns)) == (2, 2, ["x0", "x1", "x2"])
    assert trepan.score(X) == 1
    assert str(trepan.rules_.plain).startswith("if at least 2 of {")
    assert trepan.rules_[0].outcome is True


def test_every_drawn_row_meets_its_path_and_has_the_models_answer(watched):
    assert any(isinstance(test, AtLeast) for node in watched.nodes for test in node.path)
    for node in watched.nodes:
        assert all_hold(node.path, node.drawn).all()
        assert np.array_equal(node.answers, votes(node.drawn.matrix()))
    assert sum(node.counts.sum() < 400 for node in watched.nodes) == watched.n_short_nodes_


def test_each_expansion_had_the_top_priority(watched):
    assert len(watched.expansions) > 3
    for leaf, waiting in watched.expansions:
        assert leaf.priority == max(node.reach * (1 - node.counts.max() / node.counts.sum()) for node in waiting)
    assert sum(node.reach for node in watched.nodes if not node.children) == pytest.approx(1)


def test_a_column_is_in_one_m_of_n_test_of_a_path(watched):
    for _, path in leaves(watched.tree_):
        joint = [tests for tests, _ in path if len(tests) > 1 or isinstance(tests[0], AtLeast)]
        names = [column.name for tests in joint for column in columns_of(tests)]
        assert len(names) == len(set(names))


def test_the_list_and_the_disjoint_rules_agree(watched):
    X = square(2000, 6, seed=1)
    assert np.array_equal(by_disjoint(watched.disjoint_rules_, X), watched.predict(X))
    assert watched.score(X) > 0.95


def test_limits_and_a_constant_model():
    X = square()
    assert len(cw.Trepan(sectors, max_internal_nodes=3).fit(X).rules_) <= 4
    plain = cw.Trepan(sectors, max_literals=1).fit(X).rules_
    assert not any(isinstance(test, AtLeast) for rule in plain for test in rule.conditions)
    assert cw.Trepan(lambda rows: np.ones(len(rows), int)).fit(X).tree_ == Leaf(1)


def test_the_first_literal_is_the_best_by_a_direct_gain_ratio():
    X = np.random.default_rng(0).integers(0, 9, (300, 3))
    y = (X[:, 1] + X[:, 2] // 3 > 5).astype(int)

    def ratio(side):
        within = sum(part.mean() * entropy(np.bincount(y[part])) for part in (side, ~side))
        return (entropy(np.bincount(y)) - within) / entropy(np.bincount(side))

    search = SplitSearch(cw.CART()._query_model(X, y)[0].table, y)
    expected = max(ratio(X[:, column] <= cut) for column in range(3) for cut in range(8))
    assert search.best((), 1, 0.05, 1).score == pytest.approx(expected)


def test_a_literal_and_its_negation_cancel():
    X = all_bits(3).repeat(20, axis=0)
    search = SplitSearch(cw.CART()._query_model(X, X[:, 0])[0].table, X[:, 0])
    wanted, other = BinLiteral(0, 0, True), BinLiteral(1, 0, False)
    simple = search._prune(search.evaluate(2, (wanted, other, other._replace(negated=True))))
    assert simple[:2] == (1, (wanted,))


def test_draws_follow_the_truncated_density_and_stop_at_an_impossible_path():
    oracle, rng = cw.Trepan(sectors)._query_model(square(4000))[0], np.random.default_rng(0)
    rows, column = np.arange(4000), oracle.table.columns[0]
    drawn = draw_rows(oracle, rows, [Interval(column, -0.5, 0.25)], 500, rng)
    assert len(drawn) == 500
    assert kstest(drawn[column], "uniform", (-0.5, 0.75)).pvalue > 0.01
    assert not len(draw_rows(oracle, rows, [Interval(column, low=5)], 50, rng))


def test_a_node_gets_its_own_densities_only_if_its_rows_differ():
    X = square(1000, 3)
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
    oracle = cw.Trepan(sectors)._query_model(X)[0]
    for at, expected in ((0, True), (2, False)):
        path = [Interval(oracle.table.columns[at], low=0)]
        assert densities_differ(oracle, np.flatnonzero(X[:, at] > 0), np.arange(1000), path, 0.05) == expected

import numpy as np
import pytest
from black_boxes import Recorder, all_bits, sectors, square

import clusterwhy as cw
from clusterwhy.models.simplify import implies


@pytest.mark.parametrize(("width", "share"), [(3, 0.5), (6, 0.2), (8, 0.5), (10, 0.9)])
def test_a_boolean_function_is_learnt_exactly_with_no_needless_condition(width, share):
    X, truth = all_bits(width), np.random.default_rng(width).random(2**width) < share
    real = cw.REAL(lambda rows: truth[rows @ 2 ** np.arange(width)[::-1]]).fit(X)
    assert np.array_equal(real.predict(X), truth)
    assert not any(real.sampled_ + real.impure_)
    for rule in real.rules_[:-1]:
        holding = np.array([cw.Rule([condition], 0).covers(X) for condition in rule.conditions])
        assert (truth[holding.all(axis=0)] == rule.outcome).all()
        for at in range(len(holding)):
            assert (truth[np.delete(holding, at, axis=0).all(axis=0)] != rule.outcome).any()


def test_parity_of_ten_columns_needs_and_gets_every_rule():
    X = all_bits(10)
    real = cw.REAL(lambda rows: rows.sum(axis=1) % 2).fit(X)
    assert (len(real.rules_), real.coverage_, real.score(X)) == (1025, 1, 1)


def test_a_and_b_or_c_gives_two_positive_rules():
    rules = cw.REAL(lambda X: X[:, 0] & X[:, 1] | X[:, 2]).fit(all_bits(3)).rules_
    assert {str(rule) for rule in rules[:-1] if rule.outcome} == {"if x2 > 0 then 1", "if x0 > 0 and x1 > 0 then 1"}


@pytest.mark.parametrize("discretisation", ["equal_frequency", "supervised"])
def test_pure_rules_hold_no_other_answer_and_impure_ones_give_the_majority(discretisation):
    X = square(600, 3)
    real = cw.REAL(sectors, discretisation, bins=5).fit(X)
    assert any(real.impure_)
    assert real.coverage_ == 1
    for rule, impure in zip(real.rules_, real.impure_, strict=False):
        answers = sectors(X[rule.covers(X)]).tolist()
        assert answers.count(rule.outcome) == (max(map(answers.count, "abc")) if impure else len(answers))
        wider = [other for other in real.rules_[:-1] if implies(rule.conditions, other.conditions)]
        assert wider == [rule]


def test_rules_come_by_class_with_the_fullest_first():
    X = square(600)
    rules = cw.REAL(sectors, bins=6).fit(X).rules_[:-1]
    keys = [(-rule.n_outcome, -rule.covers(X).sum()) for rule in rules]
    assert keys == sorted(keys)


def test_a_wide_rule_is_tested_on_a_sample_and_says_so():
    X = np.random.default_rng(0).integers(0, 2, (200, 30))
    model = Recorder(lambda rows: rows[:, 3] & rows[:, 20])
    real = cw.REAL(model, max_queries=100).fit(X)
    assert "if x3 > 0 and x20 > 0 then 1" in map(str, real.rules_)
    assert all(real.sampled_)
    assert real.n_queries_ == model.n_rows


def test_synthetic_rows_reach_what_the_table_lacks():
    X = all_bits(4)

    def positives(**settings):
        real = cw.REAL(lambda rows: rows.all(axis=1), **settings).fit(X[:-1])
        return real.predict(X).sum()

    assert (positives(), positives(n_synthetic=200)) == (0, 1)


def test_the_limits_leave_rows_to_the_default():
    X = square(600, 3)
    assert len(cw.REAL(sectors, bins=6, max_rules=3).fit(X).rules_) <= 4
    assert cw.REAL(sectors, bins=6, max_tested=5).fit(X).coverage_ < 1


def test_categories_too_many_to_list_are_still_answered(frame):
    towns = [f"t{n:03}" for n in np.random.default_rng(0).integers(0, 90, 3000)] + ["t000"] * 50
    table = frame({"town": towns})
    real = cw.REAL(lambda rows: np.asarray(rows["town"]) == "t000").fit(table)
    assert real.score(table) == 1
    assert real.rules_.n_comparisons == 2

"""The search's steps, on made-up losses and rule counts."""

import math

import numpy as np
import pytest

from clusterwhy.methods.tuning.search import Limits, Steps, held_out, rank_trials, search


def limits(**changes):
    defaults = {"max_rules": None, "max_depth": 10, "patience": 3, "max_error_increase": 1.2}
    return Limits(**defaults | {"min_rule_decrease": 0.9, "readability_tradeoff": 0.1} | changes)


def thresholds(outcomes, **changes):
    """Those tried at one depth, where the trials give these losses and rule counts in turn."""
    given = iter(outcomes)
    return [t.threshold for t in search(lambda *_: next(given), Steps(0.1, 0.1), limits(max_depth=1, **changes))]


def test_ten_rules_cost_as_much_as_one():
    assert [limits().score(0.5, rules) for rules in (1, 10, 11, 30)] == [0.5, 0.5, 1, 1.5]
    assert limits(max_rules=4).score(0.5, 5) == math.inf


@pytest.mark.parametrize(
    ("outcomes", "n_trials"),
    [
        ([(0.3, 20)] * 9, 3),
        ([(0.3, 40), (0.3, 30), (0.3, 20)] + [(0.3, 20)] * 9, 5),
        ([(0.3, 20), (0.37, 10)], 2),
        ([(0.3, 20), (0.3, 1)], 2),
        ([(0.0, 20)], 1),
    ],
    ids=["patience", "progress is free", "loss grows", "one rule", "no loss"],
)
def test_a_depth_is_left(outcomes, n_trials):
    assert thresholds(outcomes) == [0.1, 0.2, 0.3, 0.4, 0.5][:n_trials]


def test_trials_with_too_many_rules_cost_no_patience_but_do_end():
    assert len(thresholds([(0.1, 50)] * 5 + [(0.3, 4)] * 9, max_rules=4)) == 8
    assert len(thresholds([(0.1, 50)] * 99, max_rules=4)) == 40


def test_deepening_stops_at_the_first_depth_that_gains_nothing():
    losses = {1: 0.5, 2: 0.2, 3: 0.2, 4: 0.0}
    trials = search(lambda depth, _: (losses[depth], 2**depth), Steps(0.1, 0.1), limits(), grid="even")
    assert {trial.depth for trial in trials} == {1, 2, 3}
    best = {"grid": "even", "depth": 2, "threshold": 0.1, "loss": 0.2, "rules": 4, "score": 0.2}
    assert rank_trials(trials)[0].as_row() == best


def test_a_quarter_of_the_rows_is_held_out():
    fitted, held = held_out(100, None, np.random.default_rng(0))
    assert len(held) == 25 and sorted([*fitted, *held]) == list(range(100))

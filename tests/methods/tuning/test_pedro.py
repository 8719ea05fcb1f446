import math

import numpy as np
import pytest
from black_boxes import Recorder, sectors, square, wave
from sklearn.base import clone
from sklearn.utils.estimator_checks import estimator_checks_generator

import clusterwhy as cw
from clusterwhy.methods.extraction.gridex import count_parts
from clusterwhy.methods.tuning.pedro import list_strategies


@pytest.mark.parametrize(("grid", "model"), [(cw.GridEx, wave), (cw.GridEx, sectors), (cw.GridREx, wave)])
def test_the_winners_are_the_minima_and_can_be_reproduced(grid, model):
    X, asked = square(300), Recorder(model)
    tuner = cw.PEDRO(grid(asked), max_depth=2).fit(X)
    assert tuner.n_queries_ == asked.n_rows
    for name in ("score", "loss", "rules"):
        assert getattr(tuner, f"best_by_{name}_")[name] == min(row[name] for row in tuner.results_)
    assert all(row["score"] == row["loss"] * math.ceil(row["rules"] / 10) for row in tuner.results_)
    assert clone(tuner).fit(X).results_ == tuner.results_
    best = tuner.best_estimator_
    assert all(getattr(best, name) == tuner.best_by_score_[name] for name in ("strategy", "depth", "threshold"))
    assert clone(best).fit(X).rules_ == tuner.rules_
    assert tuner.score(square(seed=1)) > 0.8


def test_a_linear_model_gets_one_rule():
    tuner = cw.PEDRO(cw.GridREx(lambda X: 3 * X[:, 0] - X[:, 1] + 0.5)).fit(square())
    assert str(tuner.rules_.plain) == "always 0.5 + 3 * x0 - 1 * x1"


def test_it_ends_on_a_perfect_model_and_on_a_constant_one():
    X = square()
    assert cw.PEDRO(cw.GridEx(lambda rows: rows[:, 0] > 0)).fit(X, X[:, 0] > 0).best_by_score_["loss"] == 0
    assert str(cw.PEDRO(cw.GridEx(lambda rows: np.full(len(rows), 1.5))).fit(X).rules_.plain) == "always 1.5"


def test_thresholds_start_at_half_the_models_own_error():
    X = square()
    own, spread = 0.2 / np.ptp(wave(X)), wave(X).std() / np.ptp(wave(X))
    tuner = cw.PEDRO(cw.GridEx(wave), max_trials=1)
    assert tuner.fit(X, wave(X) + 0.2).results_[0]["threshold"] == pytest.approx(own / 2, rel=0.01)
    assert tuner.fit(X).results_[0]["threshold"] == pytest.approx(spread / 20, rel=0.05)
    assert len({str(row["strategy"]) for row in tuner.results_}) == 1


def test_the_objective_decides_what_the_loss_is_measured_against():
    X = square()
    fidelity, accuracy = (
        cw.PEDRO(cw.GridEx(wave), objective=o, max_trials=1).fit(X, wave(X) + 50) for o in ("fidelity", "accuracy")
    )
    assert fidelity.best_by_loss_["loss"] < 1 and accuracy.best_by_loss_["loss"] == pytest.approx(50, abs=0.3)
    with pytest.raises(cw.InputError, match="requires y"):
        accuracy.fit(X)


def test_strategies_keep_to_the_budget_and_differ():
    for width in (1, 3, 4, 6, 7, 50):
        importances, budget = np.linspace(1, 0, width), min(3 * 2**width, 200)
        found = [strategy for strategy, _ in list_strategies(importances, budget)]
        parts = [tuple(count_parts(strategy, importances).tolist()) for strategy in found]
        assert (2 in found, 3 in found) == (width <= 6, width <= 4)
        assert len(set(parts)) == len(parts)
        assert all(math.prod(some) < budget for some, s in zip(parts, found, strict=True) if s not in (2, 3))
    assert list_strategies(np.ones(50), 200) == [("top", 2)]


def test_max_rules_is_kept():
    assert len(cw.PEDRO(cw.GridEx(wave), max_rules=3, max_depth=2).fit(square()).rules_) in (2, 3)


def test_another_estimator_is_refused():
    with pytest.raises(cw.InputError, match=r"PEDRO tunes GridEx\(model\), not CART"):
        cw.PEDRO(cw.CART(wave)).fit(square())


def always(X):
    return np.zeros(len(np.asarray(X)), int)


def test_scikit_learns_estimator_checks():
    for estimator, check in estimator_checks_generator(cw.PEDRO(cw.GridEx(always), max_trials=1)):
        if "array_api" not in str(check):
            check(estimator)

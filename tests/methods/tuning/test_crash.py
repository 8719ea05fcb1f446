import numpy as np
import pytest
from black_boxes import Recorder, sectors, square, wave
from sklearn.base import clone
from sklearn.utils.estimator_checks import estimator_checks_generator

import clusterwhy as cw

QUICK = {"max_depth": 3, "max_components": 3}


@pytest.mark.parametrize("model", [wave, sectors])
def test_the_winners_are_the_minima_and_can_be_reproduced(model):
    X, asked = square(300), Recorder(model)
    tuner = cw.CRASH(cw.CReEPy(asked), **QUICK).fit(X)
    assert tuner.n_queries_ == asked.n_rows == 300
    assert {row["clustering"] for row in tuner.results_} == {"exact", "cream"}
    for name in ("score", "loss", "rules"):
        assert getattr(tuner, f"best_by_{name}_")[name] == min(row[name] for row in tuner.results_)
    # True targets play no part in fidelity.
    assert clone(tuner).fit(X, model(X[::-1])).results_ == tuner.results_
    best, row = tuner.best_estimator_, tuner.best_by_score_
    assert (best.clustering, best.max_depth, best.error_threshold) == (
        row["clustering"],
        row["depth"],
        row["threshold"],
    )
    assert clone(best).fit(X).rules_ == tuner.rules_
    assert tuner.score(square(seed=1)) > 0.75


def test_it_ends_on_a_perfect_model_and_on_a_constant_one():
    X = square(200)
    perfect = cw.CRASH(cw.CReEPy(lambda rows: rows[:, 0] > 0)).fit(X, X[:, 0] > 0)
    assert (len(perfect.rules_), perfect.score(X)) == (2, 1)
    constant = cw.CRASH(cw.CReEPy(lambda rows: np.full(len(rows), 1.5))).fit(X)
    assert (str(constant.rules_.plain), len(constant.results_)) == ("always 1.5", 2)


def test_saved_answers_max_rules_and_protected_columns():
    X = square(200, 3)
    tuner = cw.CRASH(cw.CReEPy(protected=[1]), max_rules=2, **QUICK).fit(X, sectors(X))
    assert len(tuner.rules_) == 2 and "x1" not in tuner.rules_.columns
    assert tuner.best_estimator_.audit_.columns[0].name == "x1"


def test_published_boxes_serve_the_trials_and_the_winner():
    X = square(200)
    annealed, published = (
        cw.CRASH(cw.CReEPy(sectors, boxes=boxes), **QUICK).fit(X) for boxes in ("annealed", "published")
    )
    assert published.best_estimator_.boxes == "published" and published.results_ != annealed.results_


def always(X):
    return np.zeros(len(np.asarray(X)), int)


def test_scikit_learns_estimator_checks():
    for estimator, check in estimator_checks_generator(cw.CRASH(cw.CReEPy(always))):
        if "array_api" not in str(check):
            check(estimator)

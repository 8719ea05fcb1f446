"""The optimal solver's known optima, and what it says when it is stopped."""

import logging
import signal
from itertools import pairwise

import clingo
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_blobs
from sklearn.preprocessing import minmax_scale

from clusterwhy import BEEF, InputError
from clusterwhy.methods.beef import problem, program

FLOWERS = load_iris(as_frame=True).data
CLUSTERS = KMeans(3, n_init=10, random_state=0).fit_predict(FLOWERS)


def assert_pure_and_apart(model, X, y, left_out):
    inside = np.array([box.covers(X) for box in model.boxes_])
    assert inside.sum(axis=0).max() == 1
    assert [set(y[rows]) for rows in inside] == [{box.outcome} for box in model.boxes_]
    assert np.sum(~inside.any(axis=0)) == left_out
    assert (model.optimal_, model.cost_, model.bound_) == (True, (0, 0, left_out), (0, 0, left_out))


@pytest.mark.parametrize(("width", "left_out"), [(2, 11), (3, 10), (4, 10)])
def test_the_known_optima_of_iris_are_proved(width, left_out):
    model = BEEF(3, width, time_limit=None).fit(FLOWERS, CLUSTERS)
    assert_pure_and_apart(model, FLOWERS, CLUSTERS, left_out)
    assert width > 2 or model.rules_.columns == ("sepal length (cm)", "petal length (cm)")


@pytest.mark.parametrize(("load", "k", "left_out"), [(load_wine, 3, 42), (load_breast_cancer, 2, 63)])
def test_the_known_optima_of_wider_tables_are_proved(load, k, left_out):
    X = load(as_frame=True).data
    y = KMeans(k, n_init=10, random_state=0).fit_predict(minmax_scale(X))
    model = BEEF(k, 2, time_limit=None).fit(X, y)
    assert_pure_and_apart(model, X, y, left_out)
    assert k == 2 or model.rules_.columns == ("flavanoids", "proline")


def test_intervals_are_shrunk_to_the_rows_inside():
    for box in BEEF(3, 2).fit(FLOWERS, CLUSTERS).boxes_:
        inside = FLOWERS[box.covers(FLOWERS)]
        for test in box.conditions:
            assert (test.low, test.high) == (inside[test.column.name].min(), inside[test.column.name].max())


def test_long_bounds_are_rounded_and_close_values_stay_apart():
    x = np.array([0.123456789, 0.5, 1.0, 1 + 1e-12, 1.5, 2.987654321])
    model = BEEF(2, 1).fit(x[:, None], [0, 0, 0, 1, 1, 1])
    assert model.cost_ == (0, 0, 0)
    assert [(test.low, test.high) for box in model.boxes_ for test in box.conditions] == [(0.12, 1), (1 + 1e-12, 3)]


def test_more_fixed_features_than_asked_for_are_all_used():
    model = BEEF(3, 2, fixed_features=[0, "sepal width (cm)", 3]).fit(FLOWERS, CLUSTERS)
    assert {box.columns for box in model.boxes_} == {tuple(FLOWERS.columns[[0, 1, 3]])}


def test_a_row_in_three_boxes_costs_three_and_is_reported_once():
    model = BEEF(3, 1).fit([[0.0], [1.0], [2.0]], ["a", "a", "a"])
    depth = sum(box.covers([[0.0], [1.0], [2.0]]).astype(int) for box in model.boxes_)
    assert (sorted(depth), model.cost_.overlap, model.shared_rows_) == ([1, 2, 3], 4, 2)
    assert model.shared_volume_ == 0.5


def test_the_number_of_boxes_is_chosen_by_what_each_adds():
    X, blob = make_blobs(500, centers=[(0, 0), (9, 0), (18, 0), (27, 0), (36, 0)], cluster_std=0.8, random_state=0)
    model = BEEF("auto").fit(X, blob % 2)
    assert (len(model.boxes_), model.cost_, model.optimal_) == (5, (0, 0, 0), True)


def test_each_improvement_is_logged(caplog):
    with caplog.at_level(logging.INFO, "clusterwhy"):
        model = BEEF(3, 2).fit(FLOWERS, CLUSTERS)
    logged = [record.getMessage() for record in caplog.records if record.levelno == logging.INFO]
    assert logged == [f"Best boxes so far: {cost}" for cost in model.history_]
    assert len(logged) > 1
    assert all(later < earlier for earlier, later in pairwise(model.history_))


@pytest.mark.parametrize("priority", ["overlap", "exclusion"])
def test_a_search_stopped_at_any_point_has_an_answer_and_a_true_bound(monkeypatch, priority):
    X, y = FLOWERS[44::2], CLUSTERS[44::2]
    model = BEEF(3, 2, priority=priority)

    def rank(cost):
        return cost if priority == "overlap" else (cost.exclusion, cost.overlap, cost.impurity)

    best, endings = model.fit(X, y).cost_, set()
    for n_checks in (0, 10, 30, 60, 100, 150, 200, 10_000):
        clock = iter([1e6] * n_checks)
        monkeypatch.setattr(problem.Progress, "seconds_left", lambda _, clock=clock: next(clock, 0))
        model.fit(X, y)
        assert rank(model.bound_) <= rank(best) <= rank(model.cost_)
        assert model.optimal_ == (model.bound_ == model.cost_) == model.notes_[1].startswith("Proved")
        endings.add(model.optimal_)
    assert endings == {False, True}


def test_no_time_at_all_still_gives_boxes():
    X, y = make_blobs(600, 3, centers=30, cluster_std=3, random_state=0)
    model = BEEF(solver="optimal", time_limit=0).fit(X, y)
    assert (len(model.boxes_), model.optimal_) == (30, False)
    assert "time limit" in model.notes_[1]


def test_ctrl_c_while_clingo_runs_returns_the_best_so_far(monkeypatch):
    monkeypatch.setattr(clingo.SolveHandle, "wait", lambda *_: signal.default_int_handler(signal.SIGINT, None))
    model = BEEF(3, 2, priority="exclusion").fit(FLOWERS, CLUSTERS)
    assert (len(model.boxes_), model.cost_.exclusion, model.optimal_) == (3, 0, False)
    assert "was interrupted" in model.notes_[1]


def test_a_program_too_large_to_ground_is_never_started(monkeypatch):
    monkeypatch.setattr(program, "_MOST_LITERALS", 100)
    monkeypatch.delattr(clingo, "Control")
    model = BEEF(3, 2, priority="exclusion").fit(FLOWERS, CLUSTERS)
    assert not model.optimal_
    assert "too much memory" in model.notes_[1]


def test_a_request_that_only_ties_can_meet_is_infeasible():
    with pytest.raises(InputError, match="infeasible"):
        BEEF(1, 1).fit([[0.0], [0.0], [1.0], [1.0], [2.0], [2.0]], [0, 1] * 3)


def test_the_written_program_holds_no_name_and_has_the_same_optimum():
    names = ["a). #script (python) #end.", "b\n:- box(1)."]
    X = pd.DataFrame({names[0]: [1, 2, 3, 4, 5, 6, 7.5], names[1]: ["evil", "evil", "worse"] * 2 + ["evil"]})
    y = np.array(["first", "second"])[[0, 0, 1, 0, 1, 1, 0]]
    model = BEEF(2, 2, priority="exclusion")
    text = model.program(X, y)
    assert not hasattr(model, "n_features_in_")
    assert text.endswith(model.program(X, y, only_facts=True))
    assert not any(word in text for word in ("script", "box(1).", "evil", "second"))
    control, costs = clingo.Control(["--warn=none"]), []
    control.add(text)
    control.ground()
    control.solve(on_model=lambda found: costs.append(found.cost))
    cost = model.fit(X, y).cost_
    assert costs[-1] == [cost.exclusion, cost.overlap, cost.impurity]

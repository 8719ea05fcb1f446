"""BEEF as a user meets it: inputs, explanations, outputs and mistakes."""

from datetime import date, timedelta

import clingo
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris, make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import estimator_checks_generator

from clusterwhy import BEEF, InputError

FLOWERS, SPECIES = load_iris(as_frame=True, return_X_y=True)
SPECIES = np.array(["setosa", "versicolor", "virginica"])[SPECIES]
SOLVERS = ["optimal", "heuristic"]

EXCEPTIONS = {
    "check_array_api_input": "needs a setting made before SciPy is imported",
}
CHECKS = [
    pytest.param(model, check, id=f"{model.solver}-{name}")
    for model in (BEEF(n_features=1, features_per_box=True, solver="optimal", time_limit=0), BEEF(solver="heuristic"))
    for model, check in estimator_checks_generator(model)
    if (name := getattr(check, "func", check).__name__) not in EXCEPTIONS
]


@pytest.mark.parametrize(("model", "check"), CHECKS)
def test_scikit_learn_conventions(model, check):
    check(model)


@pytest.mark.parametrize("solver", SOLVERS)
def test_categories_missing_values_and_dates_make_boxes_in_any_library(frame, solver):
    days = [date(2024, 1, 1) + timedelta(int(day)) for day in np.arange(90) % 10 * 20]
    plans = ["basic", "plus", None] * 30
    y = np.array(
        ["none" if not p else "late" if day.month > 3 else "early" for p, day in zip(plans, days, strict=True)]
    )
    X = frame({"plan": plans, "joined": days, "noise": np.sin(np.arange(90))})
    model = BEEF(solver=solver).fit(X, y)
    assert (model.cost_, model.rules_.columns) == ((0, 0, 0), ("plan", "joined"))
    assert model.predict(X).tolist() == y.tolist()
    assert "plan is missing" in str(model.rules_)


@pytest.mark.parametrize("seed", range(20))
def test_the_conditions_hold_the_rows_that_the_search_counted(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "odd": rng.choice([-np.inf, -1e300, -0.0, 1e-300, 0.3, np.inf, np.nan], 40),
            "single": rng.normal(size=40).astype(np.float32),
            "vast": 2**60 + rng.integers(0, 9, 40),
            "word": rng.choice(["a", "b", "c", "d", None], 40),
        }
    )
    y, names = rng.integers(0, 3, 40), list(rng.choice(X.columns, 2, replace=False))
    model = BEEF(3, 2, names).fit(X, y)
    assert model.cost_ == model.history_[-1]
    rough = BEEF(min_purity=1, max_overlap=0, min_inclusion=1).fit(X, y)
    assert 1 - rough.shares_.purity + rough.shares_.overlap + 1 - rough.shares_.inclusion <= rough.history_[-1] + 1e-9


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_change_of_unit_changes_no_prediction(solver):
    model = BEEF(solver=solver)
    scaled = FLOWERS * [1000, 1, 0.01, 7]
    assert model.fit(scaled, SPECIES).predict(scaled).tolist() == model.fit(FLOWERS, SPECIES).predict(FLOWERS).tolist()


def test_every_box_that_is_listed_contains_the_row():
    model = BEEF(min_inclusion=1, n_features=1, max_overlap=1).fit(FLOWERS, SPECIES)
    inside, n_opposed = {box: box.covers(FLOWERS) for box in model.boxes_}, 0
    for row, label in enumerate(SPECIES):
        found = model.explain(row)
        assert list(found.supporting) == [box for box in inside if inside[box][row] and box.outcome == label]
        assert list(found.opposing) == [box for box in inside if inside[box][row] and box.outcome != label]
        assert found.opposing or not inside[found.nearest][row]
        n_opposed += bool(found.opposing)
    assert n_opposed


def test_a_classifier_is_asked_for_the_labels_of_old_rows_and_new():
    classifier = LogisticRegression(max_iter=500).fit(FLOWERS, SPECIES)
    model = BEEF().fit(FLOWERS, classifier)
    assert model.labels_.tolist() == classifier.predict(FLOWERS).tolist()
    far = pd.DataFrame([[5.0, 9.0, 0.1, 0.1]], columns=FLOWERS.columns)
    assert model.predict(far)[0] != "setosa"
    for row in (far, far.iloc[0], far.iloc[0].to_dict(), far.to_numpy()[0]):
        assert model.explain(row).label == "setosa"
    assert model.explain(far, "virginica").label == "virginica"
    with pytest.raises(InputError, match="Pass its label"):
        model.explain({"petal length (cm)": 1.0})


def test_without_labels_the_rows_are_clustered_first():
    X, blob = make_blobs(300, centers=[(0, 0), (20, 0), (0, 20)], random_state=0)
    model = BEEF(3, approximate=True).fit(X)
    assert len(set(zip(model.labels_, blob, strict=True))) == len(model.boxes_) == 3
    assert model.explain(X[0]).label == model.labels_[0]


def test_the_solver_is_optimal_by_default_unless_pure_boxes_hold_few_rows():
    X, y = make_blobs(300, 4, centers=3, cluster_std=6, random_state=0)
    assert BEEF().fit(FLOWERS, SPECIES).optimal_
    assert BEEF().fit(X, y).solver_ == "heuristic"
    assert BEEF(n_features=2).fit(X, y).optimal_


def test_clingo_gives_the_same_answers_from_the_rules_and_facts():
    model, control, answers = BEEF().fit(FLOWERS, SPECIES), clingo.Control(), {}
    control.add(model.to_asp(FLOWERS))
    control.ground()
    control.solve(on_model=lambda found: answers.update(atom.arguments for atom in found.symbols(shown=True)))
    assert [answers[row].string for row in sorted(answers)] == model.predict(FLOWERS).tolist()


def test_the_plot_has_a_rectangle_for_each_box():
    ax = BEEF().fit(FLOWERS, SPECIES).plot(FLOWERS, SPECIES, ax=Figure().add_subplot())
    assert len(ax.patches) == 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"priority": ["overlapp"]}, "Did you mean 'overlap'"),
        ({"priority": ["ou", "exclusion"]}, "names exclusion twice"),
        ({"priority": 3}, "priority must list"),
        ({"fixed_features": "petal length"}, "Did you mean 'petal length"),
        ({"fixed_features": [9]}, "no feature 9"),
        ({"fixed_features": ["same"]}, "it is constant"),
        ({"n_features": 5}, "has 4 feature"),
        ({"n_boxes": 0}, "n_boxes must be"),
        ({"n_boxes": "many"}, "n_boxes must be"),
        ({"n_boxes": 151}, "on 150 rows"),
        ({"n_boxes": 2, "approximate": True}, "one box for each"),
        ({"fringe": 0, "approximate": True}, "infeasible"),
        ({"fringe": 0.2}, "approximate"),
        ({"solver": "best"}, "no solver"),
        ({"solver": "heuristic", "n_solutions": 2}, "optimal solver"),
        ({"solver": "heuristic", "priority": "impurity"}, "optimal solver"),
        ({"solver": "optimal", "min_purity": 0.5}, "heuristic"),
        ({"min_purity": 90}, "between 0 and 1"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_a_bad_request_gets_one_clear_line(options, words):
    with pytest.raises(InputError, match=words):
        BEEF(**options).fit(FLOWERS.assign(same=1), SPECIES)


@pytest.mark.parametrize(("row", "label"), [(150, None), (0, "rose")])
def test_an_unknown_row_or_label_is_refused(row, label):
    with pytest.raises(InputError, match=str(label or row)):
        BEEF().fit(FLOWERS, SPECIES).explain(row, label)


def test_advice_names_parameters_and_no_flags():
    rng = np.random.default_rng(0)
    X, y = rng.random((60, 2)), rng.integers(3, size=60)
    assert BEEF().fit(X, y).notes_[2].endswith("use solver='optimal'.")
    assert "(n_features), features per box (features_per_box=True)" in BEEF(solver="optimal").fit(X, y).notes_[2]

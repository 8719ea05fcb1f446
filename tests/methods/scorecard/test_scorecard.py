from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import estimator_checks_generator

import clusterwhy as cw
from clusterwhy.analysis.scorecard import fit_scorecard
from clusterwhy.data.column import DAY
from clusterwhy.data.dataset import Dataset
from clusterwhy.data.labels import read_labels
from clusterwhy.data.loading import load_table
from clusterwhy.search.logistic import MOST_COUPLED, LogisticProblem


def noisy(n_rows, n_classes=3, seed=0):
    """Labels drawn from known probabilities, which depend on the first three of six columns."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    scores = X[:, :3] @ np.random.default_rng(3).normal(0, 1.5, (3, n_classes))
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1), softmax(scores, axis=1)


def test_scikit_learns_estimator_checks():
    for estimator, check in estimator_checks_generator(cw.Scorecard()):
        if "array_api" not in str(check):
            check(estimator)


@pytest.mark.parametrize("n_classes", [3, MOST_COUPLED + 4])
def test_the_solver_agrees_with_scikit_learn(n_classes):
    X, y, _ = noisy(1500, n_classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    problem = LogisticProblem(X.astype(np.float32), y, weights.astype(np.float32), 2 * np.eye(6))
    peer = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-8, max_iter=1000).fit(X, y, sample_weight=weights)
    fit, _ = problem.minimise(np.zeros((n_classes, 6)))
    assert fit.objective == pytest.approx(problem.evaluate(peer.coef_).objective, abs=1)


@pytest.mark.parametrize(("n_rows", "tolerance"), [(300, 0.06), (5000, 0.02)])
def test_probabilities_are_calibrated_and_the_fidelity_holds_on_new_rows(n_rows, tolerance):
    X, y, _ = noisy(n_rows)
    new, truth, _ = noisy(20_000, seed=1)
    model = cw.Scorecard().fit(X, y)
    sure, is_right = model.predict_proba(new).max(axis=1), model.predict(new) == truth
    for fifth in np.array_split(np.argsort(sure), 5):
        assert sure[fifth].mean() == pytest.approx(is_right[fifth].mean(), abs=tolerance)
    assert model.scores_.fidelity == pytest.approx(is_right.mean(), abs=tolerance)


def test_the_knee_takes_the_columns_that_matter_and_a_budget_holds():
    X = np.random.default_rng(0).normal(size=(3000, 6))
    y = (X[:, :3] + np.random.default_rng(1).gumbel(0, 0.5, (3000, 3))).argmax(axis=1)
    scores = cw.Scorecard().fit(X, y).scores_
    assert scores.columns == ("x0", "x1", "x2")
    assert [len(size.columns) for size in scores.curve[:4]] == [0, 1, 2, 3]
    assert sorted(scores.curve[:4], key=lambda size: size.fidelity) == list(scores.curve[:4])
    assert [len(cw.Scorecard(size).fit(X, y).scores_.columns) for size in (0, 2)] == [0, 2]
    assert len(cw.Scorecard(6).fit(X, y).scores_.columns) == 3
    with pytest.raises(cw.InputError, match="max_columns"):
        cw.Scorecard(-1).fit(X, y)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("base", "slope"), [(-1.5, 0.4), (-4, 0.8)])
def test_a_rare_class_gets_its_columns_although_they_change_few_answers(base, slope, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2500, 8))
    y = base + slope * X[:, :3].sum(axis=1) > rng.logistic(size=len(X))
    assert cw.Scorecard().fit(X, y).scores_.columns == ("x0", "x1", "x2")
    assert not cw.Scorecard().fit(X, rng.permutation(y)).scores_.columns


def test_labels_that_are_chance_get_no_false_fidelity():
    rng = np.random.default_rng(0)
    assert cw.Scorecard(8).fit(rng.normal(size=(300, 200)), rng.integers(2, size=300)).scores_.fidelity < 0.58


def test_it_halves_the_discriminants_error_on_clusters_of_logarithms():
    rng = np.random.default_rng(0)
    logs, centres = rng.normal(size=(4000, 4)), rng.normal(size=(5, 4))
    X, y = np.exp(logs), ((logs[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    models = (cw.Scorecard(4), LinearDiscriminantAnalysis())
    ours, theirs = (1 - model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) for model in models)
    assert ours < theirs / 2


def test_categories_dates_and_missing_values_give_points():
    rng = np.random.default_rng(0)
    days, town, income = rng.integers(1000, size=3000), rng.integers(60, size=3000), rng.integers(10, size=3000)
    table = pl.DataFrame(
        {
            "joined": [date(2020, 1, 1) + timedelta(day) for day in days.tolist()],
            "town": [f"town {code}" for code in town],
            "income": [None if level == 0 else 1000.0 * level for level in income.tolist()],
        }
    )
    y = np.select([income == 0, town % 3 == 0, days >= 366], ["unknown", "north", "new"], "old")
    model = cw.Scorecard().fit(table[:2000], y[:2000])
    assert model.score(table[2000:], y[2000:]) > 0.98
    assert "2021-01-01" in str(model.scores_)


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e17, 1e300])
def test_awkward_numbers_fit_without_a_warning(scale):
    X, y, _ = noisy(200)
    X[:, 1] *= scale
    X[:3, 0], X[:, 3], X[5:, 4] = [np.inf, -np.inf, 1e308], 7, np.nan
    assert "x0" in cw.Scorecard(3).fit(X, y).scores_.columns


def test_weights_decide_between_rows_that_disagree():
    x = np.tile(np.arange(100.0) % 10, 2)
    y = np.r_[x[:100] > 2, x[100:] > 6]
    table, labels = load_table({"x": x}).table, read_labels(y, 200)
    for weights, answer in (([9.0, 1.0], True), ([1.0, 9.0], False), ([0.0, 1.0], False)):
        scores = fit_scorecard(Dataset(table, labels, np.repeat(weights, 100)), 1, np.random.default_rng(0))
        assert scores.predict({"x": [0, 5, 9]}).tolist() == [False, answer, True]


def test_neither_threads_nor_the_labels_names_change_the_points(monkeypatch):
    X, y = make_blobs(1000, n_features=8, centers=5, cluster_std=5, random_state=0)
    totals = []
    for n_threads, labels in (("1", y), ("4", 4 - y)):
        monkeypatch.setenv("NUMBA_NUM_THREADS", n_threads)
        totals.append(cw.Scorecard().fit(X, labels).scores_.totals(X))
    assert np.array_equal(totals[0], totals[1][:, ::-1])


def test_why_adds_up_to_the_score():
    X, y, _ = noisy(300)
    scores = cw.Scorecard().fit(X, y).scores_
    reason = scores.why(X[0])
    sums = [base + sum(points[label] for points in reason.points.values()) for label, base in enumerate(scores.base)]
    assert sums == scores.totals(X[:1])[0].tolist() == [part["total"] for part in reason.to_dict()["scores"]]
    assert str(reason).startswith(f"The row gets cluster {scores.predict(X[:1])[0]}, ")


def test_extract_imitates_a_classifier_and_refuses_a_regressor():
    X, y, _ = noisy(1000)
    model = LogisticRegression().fit(X, y)
    scores, new = cw.extract(model, X, method="scorecard"), noisy(2000, seed=1)[0]
    assert np.mean(scores.predict(new) == model.predict(new)) > 0.95
    assert "x0" not in cw.extract(model, X, method="scorecard", protected="x0").columns
    with pytest.raises(cw.InputError, match="classifiers"):
        cw.extract(lambda rows: rows[:, 0], X, method="scorecard")


def test_every_distinct_row_is_held_out_in_a_small_table_of_many_copies():
    X, y, _ = noisy(41, n_classes=2)
    scores = cw.Scorecard().fit(np.repeat(X, 60, axis=0), np.repeat(y, 60)).scores_
    n_right = np.array([size.fidelity for size in scores.curve]) * len(y)
    assert n_right == pytest.approx(n_right.round())  # 41 is prime, so a share of fewer rows would give fractions.


def test_a_date_has_no_more_spans_than_it_needs():
    rng = np.random.default_rng(0)
    days = rng.integers(1000, size=2000)
    y = rng.random(2000) < np.where(days >= 366, 0.85, 0.15)
    (joined,) = (
        cw.Scorecard()
        .fit(pl.DataFrame({"joined": np.datetime64("2020-01-01") + days.astype("m8[D]")}), y)
        .scores_.items
    )
    assert [abs(span.condition.comparisons[0][1] / DAY - 18_628) < 10 for span in joined.levels] == [True, True]

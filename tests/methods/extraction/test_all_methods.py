"""What every extractor must do alike."""

import datetime as dt
import re

import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from black_boxes import Recorder, sectors, square, wave
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import estimator_checks_generator

import clusterwhy as cw
from clusterwhy.methods.extraction.rule_list import ListExtractor

QUICK = {
    ListExtractor: {"max_comparisons": 4},
    cw.CART: {},
    cw.CReEPy: {"max_depth": 2, "max_components": 2},
    cw.GridEx: {},
    cw.GridREx: {"min_examples": 30},
    cw.ITER: {"min_examples": 20, "step": 0.25},
    cw.REAL: {"max_queries": 30},
    cw.Trepan: {"min_sample": 250, "max_internal_nodes": 5},
}
each_method = pytest.mark.parametrize("method", QUICK)
each_that_draws = pytest.mark.parametrize("method", [m for m in QUICK if m not in (cw.CART, cw.CReEPy)])


def quick(method, model, **settings):
    return method(model, **QUICK[method] | settings)


def suited(method):
    return wave if method is cw.GridREx else sectors


@pytest.fixture(scope="module")
def customers():
    rng = np.random.default_rng(0)
    return {
        "id": list(range(200)),
        "visits": rng.integers(0, 300, 200),
        "spend": [None if n % 9 == 0 else float(value) for n, value in enumerate(rng.normal(50, 9, 200))],
        "share": rng.random(200).astype(np.float32),
        "plan": [("basic", "plus", "pro", None)[n] for n in rng.integers(0, 4, 200)],
        "stars": rng.choice([1, 3, 5], 200),
        "member": rng.random(200) < 0.5,
        "since": [dt.datetime(2020, 1, 1) + dt.timedelta(days=int(n)) for n in rng.integers(0, 900, 200)],
    }


@each_that_draws
def test_drawn_rows_are_valid_and_in_the_tables_own_types(method, frame, customers):
    def score(rows):
        rows = nw.from_native(rows).to_polars()
        return (
            rows["visits"] / 150 + (rows["plan"] == "plus").fill_null(False) + (rows["since"].dt.year() > 2020)
        ).to_numpy()

    table, model = frame(customers), Recorder(score if method is cw.GridREx else lambda rows: score(rows) > 1.8)
    found = quick(method, model).fit(table)
    original = nw.from_native(table)
    assert found.n_queries_ == model.n_rows > 200
    for asked in model.tables[:12]:
        rows = nw.from_native(asked)
        assert type(asked) is type(table) and rows.schema == original.schema
        for name in ("id", "plan", "stars", "since"):
            assert set(rows[name].drop_nulls()) <= set(original[name].drop_nulls())
        for name in ("visits", "spend", "share"):
            assert original[name].min() <= rows[name].min() and rows[name].max() <= original[name].max()
        assert not rows["visits"].null_count()
    assert found.score(table) > 0.7
    assert np.bincount(found.rules_.fired(table), minlength=len(found.rules_)).tolist() == [
        r.n_rows for r in found.rules_
    ]


@each_method
def test_a_pipeline_on_categories_and_missing_values(method, customers):
    table = pd.DataFrame(customers)[["spend", "plan", "stars"]].astype({"plan": "category", "stars": "Int8"})
    steps = make_column_transformer((OneHotEncoder(), ["plan"]), (SimpleImputer(), ["spend", "stars"]))
    last = LinearRegression() if method is cw.GridREx else LogisticRegression()
    model = make_pipeline(steps, last).fit(table, table.plan.isna() | (table.plan == "pro"))
    found = quick(method, model).fit(table)
    assert found.score(table) > 0.98
    assert "plan" in found.rules_.columns
    assert clone(found).fit(table).rules_ == found.rules_


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_neural_network_on_float32():
    X = square().astype(np.float32)
    model = Recorder(MLPClassifier(8, solver="lbfgs", max_iter=60, random_state=0).fit(X, sectors(X)).predict)
    assert cw.extract(model, X).score(X, model) > 0.9
    assert {rows.dtype for rows in model.tables} == {X.dtype}


def by_printed_text(text, row):
    """An evaluator that shares nothing with the library."""
    names = {f"x{at}": value for at, value in enumerate(row)}
    for line in text.splitlines():
        test, outcome = re.fullmatch(r"(?:(?:else )?if (.*) then|else|always) (.*)", line).groups()
        test = re.sub(r"at least (\d+) of \{(.*?)\}", r"sum([\2]) >= \1", test or "True").replace(";", ",")
        if eval(test, {}, names):
            return eval(outcome, {"a": "a", "b": "b", "c": "c"}, names)
    raise AssertionError("no rule answers")


@each_method
def test_the_printed_rules_give_the_predictions(method):
    found, X = quick(method, suited(method)).fit(square(200)), np.r_[square(60), square(40, seed=1).round(1)]
    text = str(found.rules_.plain)
    assert [by_printed_text(text, row) for row in X.tolist()] == pytest.approx(found.predict(X).tolist())


@pytest.mark.parametrize("method", [cw.CART, cw.CReEPy, cw.GridEx, cw.ITER, cw.REAL])
def test_another_unit_changes_the_bounds_and_no_prediction(method):
    # CReEPy may trade a row for a shorter number, and only a power of ten keeps short numbers short.
    X, unit = square(200), np.array([100 if method is cw.CReEPy else 2.54, 1000])
    plain, scaled = quick(method, sectors).fit(X), quick(method, lambda rows: sectors(rows / unit)).fit(X * unit)
    assert str(plain.rules_) != str(scaled.rules_)
    assert np.array_equal(plain.predict(X), scaled.predict(X * unit))


@each_method
def test_a_constant_model_one_row_and_equal_rows_give_one_rule(method):
    for X, model in (
        (square(50), lambda rows: np.full(len(rows), 3)),
        (np.ones((9, 2)), suited(method)),
        (square()[:1], suited(method)),
    ):
        assert len(quick(method, model).fit(X).rules_) == 1


@each_method
def test_infinite_and_huge_values_are_answered(method):
    X = np.column_stack([square(100), 2.0**60 * square(100, seed=1)[:, 0]])
    X[5, 0], X[6, 1], X[7, 2] = np.inf, -np.inf, np.nan
    model = suited(method)
    assert quick(method, lambda rows: model(rows.clip(-1, 1))).fit(X).score(X[10:]) > 0.7


@each_method
def test_counts_hold_for_integers_that_floats_cannot_tell_apart(method):
    X = 2**62 + 14 * np.arange(150)[:, None]
    rules = quick(method, lambda rows: rows[:, 0] > X[70, 0]).fit(X).rules_
    assert np.bincount(rules.fired(X), minlength=len(rules)).tolist() == [rule.n_rows for rule in rules]


@each_method
def test_protected_columns_stay_out_and_the_model_still_gets_them(method):
    X = square(300, 3)
    X[:, 2] = X[:, 0] + 0.2 * X[:, 2]
    found = quick(method, suited(method), protected=[0]).fit(X)
    (column,) = found.audit_.columns
    assert "x0" not in found.rules_.columns
    assert column.proxies[0].column == "x2" and column.proxies[0].stands_in
    assert column.influence > 0.1


def broken(rows):
    raise RuntimeError("the licence\nran out")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (broken, "raised RuntimeError on the table: the licence ran out"),
        (lambda X: X[:, 0] > 0 if len(X) == 50 else broken(X), "raised RuntimeError on newly drawn rows"),
        (lambda X: X, r"shape \(50, 2\).*For probabilities"),
        (lambda X: X[1:, 0], r"answered 50 rows with the shape \(49,\)"),
        (lambda X: None, r"shape \(\)"),
        (lambda X: np.where(X[:, 0] > 0, np.nan, X[:, 0]), r"answers for the table cannot be used.*NaN"),
        (lambda X: X[:, 0] * (1 if len(X) == 50 else np.nan), r"answers for newly drawn rows cannot be used.*NaN"),
        (LogisticRegression(), "NotFittedError"),
        (LogisticRegression, "must be a function, or fitted"),
        ("model.pkl", "must be a function, or fitted"),
        (np.zeros(7), "Got 7 labels for 50 rows"),
    ],
)
def test_a_faulty_model_gets_an_error_that_names_the_cause(model, message):
    with pytest.raises(cw.InputError, match=message):
        cw.extract(model, square(50))


def test_a_method_that_does_not_suit_says_why():
    X = square(50)
    for method in (cw.REAL, cw.Trepan):
        with pytest.raises(cw.InputError, match="imitates classifiers, but the model answers numbers"):
            method(wave).fit(X)
    with pytest.raises(cw.InputError, match="saved answers are not enough"):
        cw.ITER().fit(X, wave(X))


def first_column(X):
    cells = np.asarray(X, dtype=object)[:, 0]
    return np.array([isinstance(cell, float | int) and cell > 0.5 for cell in cells], int)


LEAST = {
    cw.CART: {},
    cw.CReEPy: {"max_depth": 1, "max_components": 2},
    cw.GridEx: {"depth": 1, "max_cells": 4},
    cw.GridREx: {"depth": 1, "max_cells": 4, "min_examples": 10},
    cw.ITER: {"max_iterations": 3, "min_examples": 5},
    cw.REAL: {"max_rules": 2, "max_queries": 5},
    cw.Trepan: {"max_internal_nodes": 1, "min_sample": 30},
}


@pytest.mark.parametrize("method", LEAST)
def test_scikit_learns_estimator_checks(method):
    for estimator, check in estimator_checks_generator(method(first_column, **LEAST[method])):
        if "array_api" not in str(check):
            check(estimator)

"""The rule model: evaluating, simplifying, rounding, wording and scoring."""

from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from random_rules import random_case
from sklearn import metrics

from clusterwhy import InputError, Rule, RuleSet
from clusterwhy.data.column import DAY, Column
from clusterwhy.data.loading import read_columns
from clusterwhy.models.conditions import AtLeast, Interval, IsMissing, Membership
from clusterwhy.models.rounding import shortest_decimal
from clusterwhy.models.simplify import simplify
from clusterwhy.models.wording import percent

X, PLAN = Column("x"), Column("plan", "category", "text", categories=("Basic", "Gold", "Plus"))
ROWS = pl.DataFrame({"x": [1.0, 2.0, 3.0, None, np.inf], "plan": ["Basic", "Plus", "Gold", None, "New"]})


@pytest.mark.parametrize(
    ("condition", "text", "size", "passing"),
    [
        (Interval(X, high=2), "x <= 2", 1, [0, 1]),
        (Interval(X, low=2, missing=True), "x > 2 or missing", 1, [2, 3, 4]),
        (Interval(X, 1, 3, True, False), "1 <= x < 3", 2, [0, 1]),
        (IsMissing(X), "x is missing", 1, [3]),
        (Membership(PLAN, ("Plus", "Basic")), "plan is Basic or Plus", 2, [0, 1]),
        (Membership(PLAN, ("Gold",), negated=True), "plan is not Gold", 1, [0, 1, 4]),
        (
            AtLeast(1, (IsMissing(X), Membership(PLAN, ("Gold",)))),
            "at least 1 of {x is missing; plan is Gold}",
            2,
            [2, 3],
        ),
    ],
)
def test_a_condition_means_what_it_says(condition, text, size, passing):
    assert (str(condition), condition.n_comparisons) == (text, size)
    assert np.flatnonzero(Rule((condition,), 0).covers(ROWS)).tolist() == passing


def test_dates_and_confusing_names_print_plainly():
    assert str(Interval(Column("day", "date", "date"), high=DAY, high_closed=False)) == "day < 1970-01-02"
    assert str(Interval(Column("a > b and\nc"), low=1e-7)) == '"a > b and\\nc" > 1e-07'


def test_the_first_rule_that_matches_answers():
    rules = RuleSet((Rule((Interval(X, high=1),), 5), Rule((Interval(X, high=3),), -1), Rule((), 7)))
    assert rules.predict(ROWS).tolist() == [5, -1, -1, 7, 7]
    assert str(rules) == "if x <= 1 then 5\nelse if x <= 3 then noise\nelse 7"
    with pytest.raises(ValueError, match="last rule"):
        RuleSet(rules.rules[:2])


@pytest.mark.parametrize("seed", range(24))
def test_opposites_and_simplifying_keep_every_answer(seed):
    rules, rows = random_case(seed, 300)
    table = read_columns(rows, rules.inputs)
    for condition in (part for rule in rules for part in rule.conditions):
        assert (condition.holds(table) != condition.opposite().holds(table)).all()
    shorter = RuleSet(simplify(rules.rules), rules.task)
    assert shorter.n_comparisons <= rules.n_comparisons
    np.testing.assert_array_equal(shorter.predict(table), rules.predict(table))


@given(st.integers(-30_000, 30_000), st.integers(1, 3000), st.integers(-9, 9))
def test_a_threshold_has_the_fewest_digits_of_any_in_its_range(start, length, exponent):
    def digits(number):
        return len(Decimal(str(number)).normalize().as_tuple().digits)

    low, high = (float(f"{end}e{exponent}") for end in (start, start + length))
    found = shortest_decimal(low, high)
    assert low <= found < high
    assert digits(found) <= min(map(digits, range(start, start + length)))


@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(allow_nan=False, allow_infinity=False))
def test_a_threshold_parts_any_two_floats(low, high):
    assume(low < high)
    assert low <= shortest_decimal(low, high) < high


def test_a_threshold_parts_a_vast_integer_from_a_float():
    assert 2**62 - 3 <= shortest_decimal(2**62 - 3, 2.0**62) < 2**62


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [
        (None, metrics.accuracy_score),
        ("f1", lambda *both: metrics.f1_score(*both, average="weighted")),
        ("confusion", metrics.confusion_matrix),
        ("adjusted_rand", metrics.adjusted_rand_score),
        ("adjusted_mutual_info", metrics.adjusted_mutual_info_score),
        ("v_measure", metrics.v_measure_score),
        ("fowlkes_mallows", metrics.fowlkes_mallows_score),
    ],
)
def test_scores_of_labels(metric, oracle):
    rules, truth = RuleSet((Rule((Interval(X, high=2),), 0), Rule((), 1))), [0, 1, 1, 0, 1]
    np.testing.assert_allclose(rules.score(ROWS, truth, metric), oracle(truth, [0, 0, 1, 1, 1]))


def test_a_score_says_what_it_was_measured_against():
    rules = RuleSet((Rule((Interval(X, high=2),), 1.0), Rule((), 3.0)), "number")
    against_truth, against_model = (
        rules.score(ROWS, [1, 2, 3, 3, 5], "mae"),
        rules.score(ROWS, lambda _: [1, 1, 3, 3, 3]),
    )
    assert (against_truth, against_truth.kind, against_truth.coverage) == (0.6, "accuracy", 0.4)
    assert (against_model, against_model.kind, against_model.metric) == (1, "fidelity", "r2")
    with pytest.raises(InputError, match="no metric 'f1'"):
        rules.score(ROWS, [1, 2, 3, 3, 5], "f1")


def test_a_share_is_all_or_nothing_only_if_it_is():
    assert [percent(share) for share in (0, 0.0004, 0.5, 0.996, 0.9999, 1)] == [
        "0%",
        "<0.1%",
        "50%",
        "99.6%",
        ">99.9%",
        "100%",
    ]

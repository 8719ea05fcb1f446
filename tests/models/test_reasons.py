import itertools
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from clusterwhy import InputError, Rule, RuleSet
from clusterwhy.data.column import DAY, Column
from clusterwhy.data.loading import load_table
from clusterwhy.data.table import Table
from clusterwhy.models import nearest
from clusterwhy.models.conditions import AtLeast, Interval, IsMissing, Membership
from clusterwhy.models.reasons import why_not
from clusterwhy.models.rule import Linear, Term

AGE = Column("age", whole=True, storage="integer", width=3)
SPEND = Column("spend", position=1, width=3)
PLAN = Column("plan", "category", "text", position=2, width=3, categories=("Basic", "Plus", "Pro"))
RULES = RuleSet(
    (
        Rule((Interval(AGE, low=40), Interval(SPEND, low=2.45)), 2),
        Rule((Membership(PLAN, ("Basic", "Plus")), Interval(SPEND, high=9)), 1),
        Rule((), -1),
    )
)
ROW = {"age": 31, "spend": 1.5, "plan": "Plus"}


def only(*conditions):
    return RuleSet((Rule(conditions, 1), Rule((), 0)))


@pytest.mark.parametrize(
    "row",
    [
        ROW,
        pd.Series(ROW),
        pd.DataFrame([ROW]),
        pl.DataFrame([ROW]),
        next(pd.DataFrame([ROW]).itertuples()),
        list(ROW.values()),
        np.array(list(ROW.values()), dtype=object),
        Table((AGE, SPEND, PLAN), np.array([[31.0], [1.5], [1.0]]), 1),
    ],
)
def test_why_names_the_rule_and_what_the_row_failed(row):
    reason = RULES.why(row)
    assert (reason.outcome, reason.position, reason.values) == (1, 1, ROW)
    assert str(reason).splitlines() == [
        "The row gets cluster 1 by rule 2, because:",
        "  plan is Basic or Plus (it is Plus)",
        "  spend <= 9 (it is 1.5)",
        "Earlier rules that do not apply:",
        "  rule 1, for cluster 2, needs age > 40 and spend > 2.45, but age is 31, spend is 1.5",
    ]


def test_why_for_the_last_rule_lists_only_failed_conditions():
    reason = RULES.why({"age": 50, "spend": None, "plan": "Gold"})
    assert repr(reason).startswith("The row gets noise because no other rule applies.")
    assert reason.escaped[0].failed == (Interval(SPEND, low=2.45),)
    assert "plan is a new category, spend is missing" in repr(reason)


def test_why_works_out_a_formula():
    rules = RuleSet((Rule((), Linear(1, (Term(SPEND, 2),))),), "number")
    assert rules.why(ROW).outcome == 4
    assert "gets 4, from 1 + 2 * spend" in str(rules.why(ROW))


@pytest.mark.parametrize(("row", "message"), [(3, "Expected a row"), (pd.DataFrame([ROW] * 2), "got 2"), ({}, "lacks")])
def test_what_is_not_one_row_is_refused(row, message):
    with pytest.raises(InputError, match=message):
        RULES.why(row)


def test_why_not_in_words():
    assert str(RULES.why_not(ROW, "2")).splitlines() == [
        "The row would get cluster 2, by rule 1, if:",
        "  age were 41 instead of 31",
        "  spend were 2.46 instead of 1.5",
    ]
    assert str(RULES.why_not(ROW, 1)) == "The row already gets cluster 1, by rule 2."
    assert str(RULES.why_not(ROW, 7)).startswith("No rule gives cluster 7")
    unreachable = only(Interval(AGE, 2.2, 2.8)).why_not(ROW, 1)
    assert not unreachable.possible
    assert str(unreachable).startswith("No change to the row gives cluster 1")


def test_scales_decide_between_columns():
    assert why_not(RULES, ROW, "noise", scales={"spend": 1}).changes == {"plan": "Pro"}
    assert why_not(RULES, ROW, "noise", scales={"spend": 50}).changes == {"spend": 9.1}


@pytest.mark.parametrize(
    ("cells", "test", "expected"),
    [
        ([False, True], lambda c: Membership(c, ("true",)), True),
        (pd.Categorical([3, 5]), lambda c: Membership(c, ("3",), negated=True), 5),
        ([date(2024, 1, 1), date(2020, 1, 1)], lambda c: Interval(c, high=19000 * DAY - 1), date(2022, 1, 7)),
        (
            [datetime(2020, 1, 1, 5, tzinfo=UTC), datetime(2024, 1, 1, tzinfo=UTC)],
            lambda c: Interval(c, low=19000 * DAY),
            datetime(2022, 1, 8, 0, 0, 1, tzinfo=UTC),
        ),
        ([2**60, 2**60 + 9], lambda c: Interval(c, low=2**60 + 2), 2**60 + 3),
        ([0.5, 1.5], lambda c: Interval(c, 1, 1.0002, high_closed=False), 1.0001),
        (np.float32([3.5, 1.5]), lambda c: Interval(c, high=2.45), 2.44),
        ([np.inf, 1.5], lambda c: Interval(c, high=2), 2),
        ([0.5, 1.5], IsMissing, None),
    ],
)
def test_new_values_are_short_and_of_the_columns_own_type(cells, test, expected):
    data = pd.DataFrame({"x": cells})
    rules = only(test(load_table(data, screen=False).table.columns[0]))
    change = rules.why_not(data[:1], 1)
    assert change.changes == {"x": expected}
    assert type(change.changes["x"]) is type(expected)
    assert rules.predict(change.changes) == [1]


def test_a_code_for_a_gap_is_never_the_new_value():
    rules = only(Interval(Column("x", whole=True, missing=(99,)), low=98))
    assert rules.why_not({"x": 5}, 1).changes == {"x": 100}


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(nearest, "_MOST_WORK", 5000)
    columns = [Column(f"x{at}", whole=True) for at in range(30)]
    rules = only(AtLeast(15, tuple(Interval(column, low=at) for at, column in enumerate(columns))))
    change = rules.why_not({column.name: 0 for column in columns}, 1)
    assert len(change.changes) == 15
    assert "A smaller change may exist" in str(change)


def random_condition(rng, columns, depth=0):
    kind, missing = rng.random(), rng.random() < 0.3
    if kind < 0.25 and depth < 2:
        parts = tuple(random_condition(rng, columns, depth + 1) for _ in range(3))
        return AtLeast(rng.integers(1, 4), parts)
    column = columns[rng.integers(len(columns))]
    if kind > 0.95:
        return IsMissing(column, missing)
    if column.kind == "category":
        return Membership(column, tuple(rng.choice(column.categories, 2).tolist()), rng.random() < 0.5, missing)
    low, high = np.sort(rng.integers(2, 11, 2)) / 2
    low, high = [(low, None), (None, high), (low, high)][rng.integers(3)]
    return Interval(column, low, high, rng.random() < 0.5, rng.random() < 0.5, missing)


@pytest.mark.parametrize("seed", range(60))
def test_why_not_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    columns = [*(Column(name, whole=True) for name in "abc"), PLAN]
    listed = [Rule([random_condition(rng, columns) for _ in range(2)], rng.integers(3)) for _ in range(5)]
    rules = RuleSet((*listed, Rule((), 3)))
    grid = np.array(list(itertools.product(*[[*range(7), np.nan]] * 3, [0, 1, 2, np.nan])))
    answers = rules.predict(Table.from_matrix(columns, grid))
    scales = {"a": 1.0, "b": 2.3, "c": 7.1}
    start = grid[rng.integers(len(grid))]
    row = dict(zip("abc", start, strict=False)) | {"plan": dict(enumerate(PLAN.categories)).get(start[3])}

    def cost(point):
        moved = ~((point == start) | (np.isnan(point) & np.isnan(start)))
        distances = np.nan_to_num([*(abs(point - start)[:3] / list(scales.values())), 1], nan=1)
        return np.isnan(point[moved]).sum(), moved.sum(), round(distances[moved].sum(), 9)

    for outcome in range(4):
        change = why_not(rules, row, outcome, scales=scales)
        assert change.possible == (outcome in answers)
        if change.possible:
            assert rules.predict(row | change.changes) == [outcome]
            *numbers, plan = (row | change.changes).values()
            point = np.array([*numbers, plan and PLAN.categories.index(plan)], dtype=float)
            assert cost(point) == min(map(cost, grid[answers == outcome]))

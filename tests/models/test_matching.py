"""One row, some rows and many rows take different paths through ``predict``. All must agree with ``holds``."""

import copy
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from random_rules import random_case

import clusterwhy as cw
from clusterwhy.data.column import Column
from clusterwhy.data.loading import read_columns
from clusterwhy.models import matching
from clusterwhy.models.conditions import Interval, Membership


def by_definition(rules, X):
    covered = np.array([rule.covers(read_columns(X, rules.inputs)) for rule in rules])
    return covered.argmax(axis=0).tolist()


@pytest.fixture
def compiled(monkeypatch):
    monkeypatch.setattr(matching, "MANY_ROWS", 150)
    monkeypatch.setattr(matching, "_are_many", lambda n_rows: n_rows >= 150)
    monkeypatch.setattr(matching, "_CHUNK", 140)


@pytest.mark.usefixtures("compiled")
def test_awkward_tables_get_the_same_rule_on_every_path():
    for seed in range(30):
        rules, rows = random_case(seed, n_rows=300)
        expected = by_definition(rules, rows)
        assert rules.fired(rows).tolist() == expected
        assert rules.fired(rows[:100]).tolist() == expected[:100]
        assert [rules.fired(rows[at : at + 1])[0] for at in range(8)] == expected[:8]


def numeric_case(seed, dtype):
    rng = np.random.default_rng(seed)
    bounds = [-1, 0, 0.1, float(np.float32(0.1)), 2.5]
    cells = [*bounds, *(math.nextafter(b, way) for b in bounds for way in (-9, 9)), math.nan, math.inf, -math.inf]
    columns = [Column(f"x{at}", position=at, width=5, missing=(-1,) * (seed % 5 == at == 0)) for at in range(5)]

    def interval():
        low, high = sorted(rng.choice(bounds, 2))
        ends = [(low, None), (None, high), (low, high)][rng.integers(3)]
        return Interval(columns[rng.integers(5)], *ends, *rng.integers(2, size=3))

    boxes = [[interval() for _ in range(rng.integers(1, 4))] for _ in range(rng.integers(1, 7))]
    return cw.RuleSet(tuple(map(cw.Rule, [*boxes, []], range(9)))), rng.choice(cells, (400, 5)).astype(dtype)


@pytest.mark.usefixtures("compiled")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_arrays_of_any_layout_get_the_same_rule_on_every_path(dtype):
    for seed in range(20):
        rules, X = numeric_case(seed, dtype)
        expected, frame = by_definition(rules, X), pd.DataFrame(X, columns=[f"x{at}" for at in range(5)]).iloc[:, ::-1]
        for layout in (X, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], frame):
            assert rules.predict(layout).tolist() == expected
            assert [rules.predict(layout[at : at + 1])[0] for at in range(15)] == expected[:15]
        assert [rules.predict(row)[0] for row in frame[:15].to_dict("records")] == expected[:15]


def test_one_row_is_read_as_carefully_as_many():
    plan, count = (
        Column("plan", "category", "text", categories=("Basic", "Plus")),
        Column("n", storage="integer", whole=True),
    )
    rules = cw.RuleSet((cw.Rule((Membership(plan, ("Plus",)), Interval(count, low=2**53)), 1), cw.Rule((), 0)))
    rows = [("Plus", 2**53 + 1), ("Plus", 2**53), (" plus", 2**53 + 1), ("Gold", 2**60), ("Plus", None), ("Plus", 7)]
    assert [rules.predict({"plan": p, "n": n})[0] for p, n in rows] == [1, 0, 1, 0, 0, 0]
    with pytest.raises(cw.InputError, match="lacks columns"):
        rules.predict({"plan": "Plus"})
    with pytest.raises(cw.InputError, match="Got 3 columns"):
        numeric_case(0, float)[0].predict(np.zeros((1, 3)))


def test_answers_are_the_callers_own_and_rules_still_copy():
    rules, X = numeric_case(1, float)
    rules.predict(X[:1])[0] = 99
    assert rules.predict(X[:1])[0] != 99
    assert pickle.loads(pickle.dumps(rules)) == copy.deepcopy(rules) == rules

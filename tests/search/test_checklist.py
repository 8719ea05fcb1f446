"""Checklists, positive boxes and F-beta, against brute force and planted rules."""

import re
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import fbeta_score

import clusterwhy as cw
from clusterwhy.analysis import descriptions
from clusterwhy.data.dataset import Dataset
from clusterwhy.data.labels import read_labels
from clusterwhy.data.loading import load_table
from clusterwhy.models.conditions import AtLeast, Interval, IsMissing, Membership, all_hold, single_tests
from clusterwhy.search.checklist import tidy_checklist

PRICE = 0.0015  # Of a comparison, in a cluster of over 267 rows.


def small_table(seed, n_rows=900):
    rng = np.random.default_rng(seed)
    a, b, c = rng.integers(4, size=(3, n_rows)).astype(float)
    plan = rng.choice(["basic", "plus", "pro"], n_rows)
    leaning = np.c_[a, b, c, 2 * (plan == "pro")] @ rng.normal(size=4) + rng.normal(0, 0.5, n_rows)
    c[rng.random(n_rows) < 0.15] = np.nan
    return {"a": a, "b": b, "c": c, "plan": plan}, leaning > np.quantile(leaning, 0.6)


def every_comparison(table, positive):
    tests = [table[name] > cut for name in "abc" for cut in range(3)]
    tests += [table["plan"] == plan for plan in ("basic", "plus", "pro")]
    if positive:
        return tests
    tests += [table["c"] <= cut for cut in range(3)] + [np.isnan(table["c"])]
    return tests + [~test for test in tests]


def best_merit(tests, members, most, beta, needs_all):
    def merits(chosen):
        counts = np.sum(chosen, axis=0)
        for needed in range(len(chosen) if needs_all else 1, len(chosen) + 1):
            inside = counts >= needed
            score = (1 + beta**2) * (inside & members).sum() / (beta**2 * members.sum() + inside.sum())
            yield score - PRICE * len(chosen)

    return max(merit for size in range(most) for chosen in combinations(tests, size + 1) for merit in merits(chosen))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("form", "positive", "beta"),
    [("checklist", False, 1), ("checklist", True, 0.5), ("box", True, 2), ("box", False, 3)],
)
def test_the_search_reaches_the_optimum_of_brute_force(seed, form, positive, beta):
    table, members = small_table(seed)
    rule = cw.describe(table, members, form=form, max_comparisons=3, positive=positive, beta=beta)[True]
    merit = fbeta_score(members, rule.covers(table), beta=beta) - PRICE * rule.n_comparisons
    optimum = best_merit(every_comparison(table, positive), members, 3, beta, needs_all=form == "box")
    assert rule.n_comparisons <= 3
    assert merit >= optimum - (0.002 if form == "checklist" or positive else 0.01)  # A plain box pays a higher price.
    assert rule.n_right == (rule.covers(table) & members).sum()


def test_a_checklist_of_a_wide_table_has_each_column_once():
    rng, members = np.random.default_rng(0), np.arange(400) < 100
    X = rng.normal(size=(400, 80)) + np.outer(members, [2.5, 1, 1, 1] + [0] * 76)
    rule = cw.describe(X, members, form="checklist", positive=True)[True]
    assert len(rule.columns) == rule.n_comparisons > 2


def test_the_labels_may_be_a_column_that_some_rows_lack():
    table = {"age": [21, 25, 28, 24, 61, 67, 70, 64, 22], "group": [*"aaaabbbb", None]}
    assert [(str(rule), rule.n_rows) for rule in cw.describe(table, "group").values()] == [
        ("if age <= 40 then a", 4),
        ("if age > 40 then b", 4),
    ]


def test_a_planted_checklist_is_found_with_its_round_thresholds():
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.uniform(0, 100, (30_000, 8))).with_columns(
        plan=rng.choice(["basic", "plus", "pro"], 30_000),
        score=np.where(rng.random(30_000) < 0.4, np.nan, rng.random(30_000)),
    )
    tests = [X["column_0"] > 40, X["column_3"] <= 70, X["column_5"] > 55, X["plan"] == "pro", X["score"].is_nan()]
    rule = cw.describe(X, np.sum(tests, axis=0) >= 3, form="checklist")[True]
    (checklist,) = rule.conditions
    assert checklist.m == 3 and rule.f1 == 1
    expected = {"column_0 > 40", "column_3 <= 70", "column_5 > 55", "plan is pro", "score is missing"}
    assert set(map(repr, checklist.conditions)) == expected


def test_the_two_ends_of_a_range_are_one_item():
    X = np.random.default_rng(0).integers(10, size=(3000, 3))
    ticks = np.c_[(X[:, 0] > 2) & (X[:, 0] <= 6), X[:, 1:] > 4]
    (checklist,) = cw.describe(X, ticks.sum(axis=1) >= 2, form="checklist")[True].conditions
    assert checklist.m == 2 and set(map(repr, checklist.conditions)) == {"2 < x0 <= 6", "x1 > 4", "x2 > 4"}


def test_a_cluster_of_one_row_gets_a_rule():
    assert cw.describe({"x": [1.5, 2.5]}, [0, 1], form="checklist")[1].f1 == 1


def test_tidying_changes_no_answer():
    rng = np.random.default_rng(0)
    table = load_table(
        {"x": rng.choice([0, 1, 2, 3, np.nan], 400), "plan": rng.choice([*"abcd", None], 400).tolist()}
    ).table
    x, plan = table.columns
    pool = [Interval(x, low=cut, missing=missing) for cut in range(3) for missing in (False, True)]
    pool += [Membership(plan, (name,), missing=missing) for name in "abcd" for missing in (False, True)]
    pool += [IsMissing(x), IsMissing(plan)]
    pool += [test.opposite() for test in pool]
    n_joined = 0
    for _ in range(500):
        items = [pool[at] for at in rng.choice(len(pool), rng.integers(1, 6), replace=False)]
        needed = int(rng.integers(len(items))) + 1
        tidy = tidy_checklist(needed, items)
        assert np.array_equal(all_hold(tidy, table), np.sum([item.holds(table) for item in items], axis=0) >= needed)
        assert sum(test.n_comparisons for test in tidy) <= len(items)
        n_joined += len(list(single_tests(tidy))) < len(items)
    assert n_joined > 100


@pytest.mark.parametrize("form", ["box", "checklist"])
def test_positive_rules_say_only_what_rows_have(form):
    rng = np.random.default_rng(0)
    table = {"x": np.where(rng.random(600) < 0.2, np.nan, rng.random(600)), "y": rng.random(600)}
    table["member"] = rng.random(600) < 0.5
    rules = cw.describe(table, (table["y"] > 0.5) + 2 * table["member"], form=form, positive=True)
    assert rules[3].f1 == 1
    for test in (test for rule in rules.values() for test in single_tests(rule.conditions)):
        assert not test.missing
        assert test.high is None if isinstance(test, Interval) else repr(test).casefold() == "member is true"


@pytest.mark.parametrize("form", ["box", "checklist"])
def test_each_cluster_of_a_wide_table_gets_its_own_columns(form):
    """Forty clusters need 80 columns, which is more than they could share."""
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(40), 40)
    X = (rng.random((1600, 120)) < 0.05).astype(float)
    X[np.arange(1600), 2 * labels] = X[np.arange(1600), 2 * labels + 1] = 1
    for label, rule in cw.describe(X, labels, form=form).items():
        assert {f"x{2 * label}", f"x{2 * label + 1}"} <= set(rule.columns)


def test_one_perfect_marker_is_enough_among_many_columns():
    X = np.random.default_rng(0).random((200, 300))
    assert cw.describe(X, X[:, 77] > 0.8, form="checklist", positive=True)[True].columns == ("x77",)


@pytest.mark.parametrize("form", ["box", "checklist"])
def test_heavy_rows_decide_the_description(form):
    rng = np.random.default_rng(0)
    X, is_heavy = rng.random((2000, 2)), rng.random(2000) < 0.2
    labels = read_labels(np.where(is_heavy, X[:, 0], X[:, 1]) > 0.5, 2000)
    style = descriptions.Style(form, max_comparisons=1)
    for weights, column in ((None, "x1"), (np.where(is_heavy, 50.0, 1.0), "x0")):
        describer = descriptions.Describer(Dataset(load_table(X).table, labels, weights), rng, style)
        assert describer.rules[True].columns == (column,)


def test_threads_do_not_change_a_checklist(monkeypatch):
    table, members = small_table(0)
    found = []
    for n_threads in (1, 3):
        monkeypatch.setattr("clusterwhy.support.threads.n_threads", lambda count=n_threads: count)
        found.append(cw.describe(table, members, 3, 7, form="checklist"))
    assert found[0] == found[1]


@pytest.mark.parametrize("setting", [{"form": "list"}, {"max_comparisons": 0}, {"max_comparisons": 99}, {"beta": 0}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(cw.InputError, match=next(iter(setting))):
        cw.describe(*small_table(0), **setting)


@pytest.fixture(scope="module")
def slanted():
    X = np.random.default_rng(0).random((4000, 6)).round(3)
    return pl.DataFrame(X).with_columns(segment=((X > 0.5).sum(axis=1) >= 4).astype(int))


def test_explain_offers_a_checklist_where_a_box_fits_badly(slanted, tmp_path):
    result = cw.explain(slanted.lazy(), "segment")
    cluster = result.clusters[1]
    (offer,) = cluster.better
    assert isinstance(offer.conditions[0], AtLeast) and offer.n_rows == offer.covers(slanted).sum()
    assert cluster.better_quality.f1 > 0.97 > 0.75 > cluster.quality.f1
    assert "A checklist covers" in str(result)
    result.save(tmp_path / "saved.json")
    assert cw.load(tmp_path / "saved.json").clusters[1].better == cluster.better


def test_explain_describes_by_checklists(slanted, tmp_path, monkeypatch):
    result = cw.explain(slanted, "segment", form="checklist", positive=True)
    assert result.descriptions[1].f1 == 1 and result.clusters[1].quality.f1 > 0.97
    assert set(result.stability[1].values()) == {1}
    monkeypatch.setenv("COLUMNS", "100")
    assert "at least 4 of these 6:" in str(result)
    result.report(tmp_path / "report.html")
    assert re.search(
        r"at least 4 of these 6:</p>\s*<ul[^>]*>(<li>[^<]+</li>){6}", (tmp_path / "report.html").read_text()
    )


def test_positive_rules_and_names_take_no_category_that_says_no():
    table = {"support": ["Yes", "No internet service", "Not offered", "Nordic"] * 40}
    rules = cw.describe(table, [0, 1, 2, 3] * 40, form="checklist", positive=True)
    assert rules[0].f1 == rules[3].f1 == 1
    assert not any(re.search(r"\bNot? ", str(rule)) for rule in rules.values())
    names = [cluster.name for cluster in cw.explain(table, [0, 1, 2, 3] * 40, positive=True).clusters]
    assert "Nordic" in names[3] and not re.search("internet|offered", " ".join(names))


def test_thresholds_on_one_column_print_in_rising_order():
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 4, (2, 2000))
    (checklist,) = cw.describe({"x": x, "y": y}, x + y >= 4, form="checklist")[True].conditions
    bounds = [[test.low for test in checklist.conditions if test.column.name == name] for name in "xy"]
    assert all(len(own) > 1 and own == sorted(own) for own in bounds)

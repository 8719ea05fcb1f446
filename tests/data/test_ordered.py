"""Ordered columns: finding their scales, and the words of their rules."""

from itertools import combinations, product

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterwhy as cw
from clusterwhy.cli.options import ColumnOptions
from clusterwhy.data.bookkeeping import find_bookkeeping, find_weights
from clusterwhy.data.categories import category_codes
from clusterwhy.data.loading import load_table
from clusterwhy.data.table import UNSEEN
from clusterwhy.io.files import open_table
from clusterwhy.models.conditions import Membership, all_hold
from clusterwhy.models.parsing import parse_rules
from clusterwhy.search.bins import bin_in_order
from clusterwhy.search.kernels import MISSING_BIN
from clusterwhy.support.errors import InputError

AGREEMENT = ("Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree")


def column_of(cells, **settings):
    return load_table({"q": cells}, screen=False, **settings).table.columns[0]


@pytest.mark.parametrize(
    "scale",
    [
        AGREEMENT,
        ("Never", "Rarely", "Sometimes", "Often", "Always"),
        ("Never", "Monthly", "Weekly", "Daily"),
        ("Very Dissatisfied", "Somewhat Dissatisfied", "Neutral", "Somewhat Satisfied", "Very Satisfied"),
        ("Not at all likely", "Slightly likely", "Moderately likely", "Very likely", "Extremely likely"),
        ("3 - Disagree", "2 - Neutral", "1 - Agree"),
    ],
)
def test_english_scales_are_found_and_dont_know_stays_off(scale):
    cells = [*sorted(scale), "Don’t know", None] * 3
    table = load_table({"q": cells}).table
    (column,) = table.columns
    assert column.scale == scale
    assert [None if code != code else column.categories[int(code)] for code in table[column]] == cells


def test_an_end_that_nobody_chose_is_on_the_scale():
    assert column_of(list(AGREEMENT[:-1])).scale == AGREEMENT


def test_categories_without_an_order_get_none():
    assert not column_of(["Agree", "Disagree", "Paris"]).scale
    assert not column_of(list(AGREEMENT), kinds={"q": "category"}).scale
    assert not column_of(pl.Series(["N", "S", "E"], dtype=pl.Enum(["N", "S", "E"]))).scale
    assert not column_of(pd.Series(pd.Categorical(["b", "a", "c"], ["c", "a", "b"]))).scale


def test_declared_orders_are_kept():
    assert column_of(pd.Series(pd.Categorical(["b", "a"], ["c", "a", "b"], ordered=True))).scale == ("c", "a", "b")
    assert column_of(pd.Series(pd.Categorical([10, 2, 1], ordered=True))).scale == ("1", "2", "10")
    for labels in (["low", "medium", "high"], ["Under 18", "18-24", "25-34", "35+"]):
        assert column_of(pl.Series(labels, dtype=pl.Enum(labels))).scale == tuple(labels)


def test_spss_labels_give_scales(tmp_path):
    labels = {
        "q": dict(enumerate(reversed(AGREEMENT), 1)) | {9: "Don't know"},
        "school": {1: "Primary", 2: "College", 3: "Doctorate"},
        "region": {1: "North", 2: "East", 3: "West"},
    }
    rows = pd.DataFrame({"q": [1.0, 2, 5, 9], "school": [1.0, 2, 3, 3], "region": [1.0, 2, 3, 3]})
    pyreadstat.write_sav(rows, tmp_path / "a.sav", variable_value_labels=labels, variable_measure={"school": "ordinal"})
    columns = load_table(open_table(tmp_path / "a.sav"), screen=False).table.columns
    assert [column.scale for column in columns] == [AGREEMENT, ("Primary", "College", "Doctorate"), ()]


def test_the_user_gives_a_scale():
    kinds = ColumnOptions(kind=("q=nie < Selten < oft",)).keywords["kinds"]
    loaded = load_table({"q": ["oft", "nie", "selten", "weiß nicht", "oft"]}, kinds=kinds)
    assert loaded.table.columns[0].scale == ("nie", "selten", "oft")
    assert "weiß nicht" in str(loaded.notes[0])
    with pytest.raises(InputError, match="from low to high"):
        column_of(["oft", "nie", "selten"], kinds={"q": "ordered"})
    with pytest.raises(InputError, match="No answer"):
        column_of(["oft", "nie", "selten"], kinds={"q": ["a", "b"]})


def test_runs_print_and_count_as_bounds():
    column = column_of([*AGREEMENT, "Don't know"])
    tests = {
        "q is Agree or above": (AGREEMENT[3:], 1),
        "q is Disagree or below or Don't know": ((*AGREEMENT[:2], "Don't know"), 1),
        "q is between Disagree and Agree": (AGREEMENT[1:4], 2),
        "q is Strongly agree": (AGREEMENT[4:], 1),
    }
    for words, (answers, count) in tests.items():
        assert (str(Membership(column, answers)), Membership(column, answers).n_comparisons) == (words, count)


@pytest.mark.parametrize("scale", [AGREEMENT, ("below", "between us", "a (b)", "above", "5 or above")])
def test_every_set_of_answers_parses_back(scale):
    column = column_of([*scale, "Don't know"], kinds={"q": scale})
    sets = (answers for size in range(1, 7) for answers in combinations(column.categories, size))
    for answers, negated, missing in product(sets, (False, True), (False, True)):
        test = Membership(column, answers, negated, missing)
        rule = cw.Rule((test, test), 0)
        assert parse_rules(f"{rule} else 1", [column], {"0": 0, "1": 1})[0] == rule


def test_a_saved_rule_keeps_rare_steps_and_exports_as_a_membership(tmp_path):
    answers = [AGREEMENT[0]] * 2 + [*AGREEMENT[1:], "Don't know"] * 20
    table = pl.DataFrame({"q": answers, "likes": [answer in AGREEMENT[3:] for answer in answers]})
    cw.explain(table, "likes").save(tmp_path / "a.json")
    saved = cw.load(tmp_path / "a.json")
    assert saved.columns == {"q": "ordered"}
    assert saved.rules.inputs[0].scale == AGREEMENT
    rule = saved.descriptions[True]
    assert str(rule) == "if q is Agree or above then True"
    assert duckdb.sql(f"select {rule.to_sql()} from (values ('Strongly agree'), ('Don''t know')) t(q)").fetchall() == [
        (True,),
        (False,),
    ]


def test_bookkeeping_is_found_only_in_surveys():
    rng = np.random.default_rng(0)
    days = np.datetime64("2024-01-01") + rng.integers(300, size=50)
    recorded = {"Timestamp": days, "duration": rng.integers(999, size=50), "LocationLatitude": rng.normal(size=50)}
    others = {"born": days - 9000, "commute_duration": rng.normal(size=50)}
    questions = {f"q{at}": rng.choice(AGREEMENT, 50) for at in range(3)}
    key = {"ResponseId": [f"R_{at}" for at in range(50)]}
    for extra, expected in ((questions, list(recorded)), (key, list(recorded)), ({}, [])):
        table = recorded | others | extra
        assert find_bookkeeping(load_table(table).table, list(table)) == expected


def test_survey_weights_are_told_from_body_weights():
    factors = np.random.default_rng(0).gamma(4, size=50)
    table = {"weight": factors / factors.mean(), "wt": factors, "Weight (kg)": 70 + factors, "survey_wt": 900 * factors}
    assert find_weights(load_table(table).table) == ["weight", "survey_wt"]


def survey(n_rows=300):
    """Three groups, each of which answers round its own step of each question."""
    rng = np.random.default_rng(0)
    groups, usual = np.arange(n_rows) % 3, np.array([[0, 0, 4, 4, 2, 0], [4, 4, 4, 0, 0, 2], [2, 4, 0, 2, 4, 4]])
    steps = np.clip(np.rint(usual[groups] + rng.normal(0, 0.6, (n_rows, 6))), 0, 4).astype(int)
    answers = np.where(rng.random(steps.shape) < 0.02, "Don't know", np.array(AGREEMENT)[steps])
    return pl.DataFrame(answers, schema=[f"q{at}" for at in range(6)]), groups


@pytest.mark.parametrize("method", ["auto", "imm"])
def test_a_survey_is_clustered_by_distances_along_its_scales(method):
    table, groups = survey()
    table = table.with_columns(Timestamp=np.datetime64("2024-01-01") + np.arange(300) // 150 * 200)
    explanation = cw.explain(table, method=method, n_clusters=None if method == "auto" else 3)
    labels = explanation.labelled()["cluster"]
    assert adjusted_rand_score(groups, labels) > 0.85
    assert np.mean(explanation.predict(table) == labels.to_numpy()) > 0.97
    assert any("bookkeeping: 'Timestamp'" in note for note in explanation.summary.notes)


@pytest.mark.parametrize("cells", [AGREEMENT, (*AGREEMENT, "Don't know"), (*AGREEMENT[1:], "Don't know", None)])
def test_each_run_of_bins_is_the_condition_that_it_gives(cells):
    table = load_table({"q": list(cells)}, kinds={"q": AGREEMENT}).table
    (column,) = table.columns
    bins, codes = bin_in_order(column, table[column], np.zeros(len(table), int))
    for (first, last), rest in product(combinations(range(len(bins) + 1), 2), (0, 1 << MISSING_BIN)):
        mask = (1 << last) - (1 << first) | rest
        conditions = bins.conditions(mask)
        assert all_hold(conditions, table).tolist() == [bool(mask >> int(code) & 1) for code in codes]
        assert sum(test.n_comparisons for test in conditions) <= max((first > 0) + (last < len(bins)), 1)


def test_one_comparison_takes_a_whole_side_of_the_scale():
    table, _ = survey()
    likes = np.where(table["q3"].is_in(AGREEMENT[3:]), "likes", "other")
    rules = cw.RuleList(1).fit(table, likes).rules_
    assert rules.n_comparisons == 1
    assert (rules.predict(table) == likes).all()
    assert cw.explain(table, likes).clusters[0].name == "q3 is Agree or above"


def labelled_file(folder, codes, labels, **options):
    pyreadstat.write_sav(codes, path := folder / "survey.sav", variable_value_labels=labels, **options)
    return path


def test_the_codes_of_value_labels_are_read_as_their_labels(tmp_path):
    rng = np.random.default_rng(0)
    codes = pl.DataFrame({"q": rng.choice([-1.0, 0, 1, 9], 200), "sex": rng.choice([0.0, 1], 200)})
    labels = {"q": {-1: "Too much", 0: "About right", 1: "Too little", 9: "No answer"}, "sex": {0: "Male", 1: "Female"}}
    path = labelled_file(tmp_path, codes, labels, missing_ranges={"q": [{"lo": 8, "hi": 99}]})
    segments = np.where(codes["q"] == 9, 2, (codes["q"] >= 0) & (codes["sex"] == 1)).tolist()
    cw.explain(path, segments).save(tmp_path / "saved.json")
    saved = cw.load(tmp_path / "saved.json")
    for model, rows in product((saved.rules, saved.scorecard()), (codes, codes.cast(pl.Int64))):
        exec(model.to_python(), program := {})
        by_sql = duckdb.from_arrow(rows.to_arrow()).select(model.to_sql()).pl().to_series()
        assert model.predict(rows).tolist() == by_sql.to_list() == list(map(program["predict"], rows.to_dicts()))
        assert by_sql.to_list() == model.apply(rows.lazy()).collect()["cluster"].to_list() == segments
    sex = saved.rules.inputs[1]
    assert category_codes(["F", "no"], sex) == [UNSEEN, UNSEEN]  # Though 0 often means false.


def test_codes_are_not_read_where_one_is_another_label(tmp_path):
    codes = pl.DataFrame({"children": [1.0, 2, 3] * 20})
    path = labelled_file(tmp_path, codes, {"children": {1: "none", 2: "1", 3: "2 or more"}})
    rules = cw.explain(path, [0, 1, 0] * 20).rules
    assert rules.predict({"children": ["none", "1", "2"]}).tolist() == [0, 1, 0]

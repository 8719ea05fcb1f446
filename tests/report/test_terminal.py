import numpy as np
import openpyxl
import polars as pl
import pytest

import clusterwhy as cw
from clusterwhy.analysis.column_figures import rounded


@pytest.fixture(scope="module")
def explanation():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], 101)
    table = pl.DataFrame(
        {
            "yearly spending on groceries and fuel": np.array([900, 2000, 5236])[labels] + np.tile(range(-50, 51), 3),
            "born": np.array([1950, 1975, 2000])[labels] + rng.integers(-3, 4, 303),
        }
    )
    return cw.explain(table, labels)


def test_a_wrapped_name_stays_clear_of_the_labels(explanation, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = str(explanation).split("\n\n")[1].splitlines()[:-1]
    assert lines[0].startswith("Cluster  Name")
    assert len(lines) > 4 and [line[:9].strip() for line in lines[1:] if line[:9].strip()] == ["0", "1", "2"]


def test_amounts_take_commas_and_years_do_not(explanation, tmp_path):
    explanation.report(tmp_path / "report.md")
    report = (tmp_path / "report.md").read_text()
    assert "5,236" in report and "5236" not in report
    assert "1975" in report and "1,975" not in report


def test_a_median_like_that_of_all_rows_is_said_to_be_in_the_middle(explanation):
    assert "(in the middle; " in explanation.to_dict()["clusters"][1]["sentence"]


@pytest.fixture(scope="module")
def profiled():
    labels = np.repeat([0, 1], [300, 100])
    table = {
        "x": labels + np.random.default_rng(0).normal(0, 0.1, 400),
        "age": np.where(labels, 60, 30) + np.tile([-9, 9], 200),
        "revenue": np.where(labels, 900, 100) + np.tile([-50, 50], 200),
        "left": np.where(labels, np.tile([0, 1], 200), 0),
        "shop": np.where(labels, "Web", np.tile(["North", "North", "South", "East", "South"], 80)),
    }
    return cw.explain(table, labels, profile=["age", "revenue", "left", "shop"])


def test_a_profile_stands_beside_all_rows_and_sums_only_amounts(profiled):
    text = str(profiled)
    assert "In all rows: age mean 37.5; revenue mean 300; left 12%." in text
    assert "mean 900 (holds 75% of the total)" in text and "mean 60 (" not in text
    assert "40% North, 40% South, 20% East" in text and "100% Web" in text


def test_the_workbook_has_the_profile_as_numbers(profiled, tmp_path):
    profiled.report(tmp_path / "report.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "report.xlsx")["Summary"].values)
    top = next(at for at, row in enumerate(rows) if row[0] == "Cluster")
    found = dict(zip(rows[top], rows[top + 2], strict=True))
    assert (found["age"], found["revenue"], found["Part of all revenue"], found["left"]) == (60, 900, 0.75, 0.5)


def test_all_rows_do_not_give_a_tiny_clusters_figure_away():
    labels = np.repeat([0, 1, 2], [50, 50, 2])
    explanation = cw.explain({"x": labels * 1.5, "pay": np.arange(102) * 7.3}, labels, profile="pay")
    assert "In all rows" not in str(explanation)


def test_the_summary_names_a_cluster_that_the_rules_mostly_miss():
    x = np.arange(300) / 7
    explanation = cw.explain({"x": x % 13}, (x % 13 > 6.5).astype(int)).with_rules("if x > 11 then 1\nelse 0")
    share = ((x % 13 > 11).sum() / (x % 13 > 6.5).sum()).round(2)
    assert f"The rules find only {share:.0%} of cluster 1" in str(explanation)


def test_a_likely_weight_neither_names_nor_describes_and_about_right_is_a_scale():
    rng, is_keen = np.random.default_rng(0), np.arange(400) % 2
    steps = np.array(["Too little", "About right", "Too much"])
    answers = {name: steps[np.clip(2 * is_keen + rng.integers(-1, 2, 400), 0, 2)] for name in ("a", "b", "c")}
    explanation = cw.explain(answers | {"survey_weight": 0.5 + is_keen}, n_clusters=2)
    assert explanation.columns == dict.fromkeys("abc", "ordered")
    assert explanation.left_out == {"survey_weight": "a likely weight"}


def test_a_stored_figure_prints_as_the_exact_one_does():
    shares = [part / whole for whole in range(2, 400) for part in range(1, whole)]
    assert [f"{rounded(share, is_date=False):.0%}" for share in shares] == [f"{share:.0%}" for share in shares]
    assert [f"{rounded(share, is_date=False):.3g}" for share in shares] == [f"{share:.3g}" for share in shares]

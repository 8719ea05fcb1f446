import numpy as np
import polars as pl
import pytest

import clusterwhy as cw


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

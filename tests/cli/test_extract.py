import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import clusterwhy as cw


@pytest.fixture
def scored(tmp_path):
    rng = np.random.default_rng(0)
    sex = rng.choice(["F", "M"], 400)
    table = pd.DataFrame({"id": range(400), "sex": sex, "income": rng.integers(10, 90, 400)})
    table["job"] = np.where((sex == "F") == (rng.random(400) < 0.9), "nurse", "driver")
    table["loan"] = np.where((table.job == "driver") & (table.income > 40), "yes", "no")
    table["repaid"] = np.where(rng.random(400) < 0.8, table.loan, "no")
    table["limit"] = 2.5 * table.income + 100.25 * (table.job == "driver")
    table.to_csv(tmp_path / "scored.csv", index=False)
    return tmp_path / "scored.csv", table


LOAN = ("--predictions", "loan", "--exclude", "limit", "--truth", "repaid")


def test_rules_fidelity_accuracy_and_audit_are_printed_and_the_rules_saved(command, scored, tmp_path):
    path, table = scored
    result = command("extract", path, *LOAN, "--protected", "sex", "--save", tmp_path / "rules.json")
    assert result.status == 0
    for words in ("id (an identifier)", "100.0% of 100 held-out rows", "Accuracy against", "Standing in for sex"):
        assert words in result.out
    rules = cw.load(tmp_path / "rules.json")
    assert rules.columns == ("income", "job")
    assert rules.predict(table).tolist() == table.loan.tolist()


def test_json_with_all_methods(command, scored):
    facts = json.loads(command("extract", scored[0], *LOAN, "--method", "cart", "--compare", "--json").out)
    assert (facts["rows"], facts["method"], facts["fidelity"]) == (400, "cart", 1)
    assert {row["method"] for row in facts["methods"]} == {"auto", "cart", "creepy"}
    assert sum(rule["right"] for rule in facts["rules"]) == 400


def test_numbers_with_decimal_commas_and_gaps_give_formulas(command, scored):
    path, table = scored
    table[["income", "job"]].assign(limit=table.limit.mask(table.id < 7)).to_csv(
        path, sep=";", decimal=",", index=False
    )
    out = command("extract", path, "--predictions", "limit").out
    for words in ("100.25 + 2.5 * income", "R2 1.000", "Skipped, having no answer: 7 rows"):
        assert words in out
    assert "*" not in command("extract", path, "--predictions", "limit", "--outcome", "constant").out


def test_a_column_that_copies_the_answers_is_pointed_out(command, scored):
    path, table = scored
    table.assign(code=(table.loan == "yes") + table.income / 1000).to_csv(path, index=False)
    assert "'code' alone gives the answers" in command("extract", path, *LOAN).out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--predictions", "lone"], "Did you mean 'loan'"),
        ([*LOAN, "--method", "trepan"], "saved answers are not enough"),
        ([*LOAN, "--outcome", "linear"], "'loan' holds no numbers"),
        (
            [*LOAN, "--exclude", "id", "--exclude", "sex", "--exclude", "income", "--protected", "job"],
            "No column is left",
        ),
        (["--predictions", "limit", "--truth", "loan"], "'loan' holds no numbers"),
    ],
)
def test_a_mistake_is_one_line(command, scored, arguments, words):
    result = command("extract", scored[0], *arguments)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert words in result.err


def test_the_input_is_never_overwritten_and_a_pickle_never_loaded(command, scored, tmp_path):
    before = scored[0].read_bytes()
    assert command("extract", scored[0], *LOAN, "--save", scored[0]).status == 2
    assert scored[0].read_bytes() == before

    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "loaded"), "w")

    (tmp_path / "model.pkl").write_bytes(pickle.dumps(Marker()))
    assert command("extract", tmp_path / "model.pkl", "--predictions", "loan").status == 2
    assert not (tmp_path / "loaded").exists()


@pytest.mark.parametrize("n_skilled", [10, 100])
def test_the_summary_cautions_where_groups_get_unlike_answers(command, n_skilled, tmp_path):
    skilled = np.r_[np.arange(200) < n_skilled, np.arange(200) < 100]
    table = {"skilled": skilled, "sex": np.repeat(["F", "M"], 200), "hired": np.where(skilled, "yes", "no")}
    pl.DataFrame(table).write_csv(source := tmp_path / "hired.csv")
    command("extract", source, "--predictions", "hired", "--protected", "sex", "-o", tmp_path / "report.md")
    summary = (tmp_path / "report.md").read_text(encoding="utf-8").split("The rules")[0]
    cautions = ["alike? Use with care", "5% for F and 50% for M: a ratio of 0.10", "Standing in for sex"]
    assert [words in summary for words in cautions] == [n_skilled == 10] * 3


def test_a_truth_of_other_names_is_quoted_as_the_file_has_it(command, tmp_path):
    table = pl.DataFrame({"age": range(60), "said": ["No"] * 30 + ["Yes"] * 30, "truth": [0] * 30 + [1] * 30})
    table.write_csv(source := tmp_path / "said.csv")
    assert (
        "compared with 0. Name them alike"
        in command("extract", source, "--predictions", "said", "--truth", "truth").err
    )

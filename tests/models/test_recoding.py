"""A renamed category, once its meaning is given, has the answers that it had under its old name."""

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score

import clusterwhy as cw

RNG = np.random.default_rng(0)
OLD = pl.DataFrame({"line: kind": RNG.choice(["Fiber optic", "DSL", ">=1 Gb"], 300), "age": RNG.integers(20, 80, 300)})
NEW = OLD.with_columns(pl.col("line: kind").replace("Fiber optic", "Fibre"))
LABELS = np.where(OLD["line: kind"] == "Fiber optic", 2, OLD["age"] > 50)
SPELLINGS = {"line*": {"Fibre": "fiber optic"}}


@pytest.fixture(scope="module")
def explanation():
    return cw.explain(OLD, LABELS)


def by_sql(model, rows):
    return duckdb.from_arrow(rows.to_arrow()).select(model.to_sql()).fetchnumpy().popitem()[1].tolist()


def test_predict_engines_exports_and_saved_files_read_the_new_spelling(explanation, tmp_path):
    explanation.recode(SPELLINGS).save(tmp_path / "recoded.json")
    loaded, rules, scores = cw.load(tmp_path / "recoded.json"), explanation.rules, explanation.scorecard()
    pairs = [(rules, rules.recode(SPELLINGS)), (rules, loaded.rules), (scores, loaded.scorecard())]
    for model, recoded in pairs:
        expected, program = model.predict(OLD).tolist(), {}
        exec(recoded.to_python(), program)
        assert recoded.predict(NEW).tolist() == recoded.predict(OLD).tolist() == by_sql(recoded, NEW) == expected
        assert recoded.apply(NEW.lazy()).collect()["cluster"].to_list() == expected
        assert list(map(program["predict"], NEW.to_dicts())) == expected
    assert not loaded.check(NEW).drifted


@pytest.mark.parametrize(("old", "new"), [([1, 2, 3], [10, 2, 3]), ([1, 2, 3], ["one", "2", "3"])])
def test_a_code_may_become_another_code_or_a_word(old, new):
    rules = cw.explain({"x": old * 10}, [1, 0, 0] * 10, kinds={"x": "category"}).rules.recode({"x": {new[0]: 1}})
    assert rules.predict({"x": new}).tolist() == by_sql(rules, pl.DataFrame({"x": new})) == [1, 0, 0]


@pytest.mark.parametrize(
    ("spellings", "message"),
    [
        ({"line kind": {"Fibre": "DSL"}}, "Did you mean 'line: kind'"),
        ({"line*": {"Fibre": "Fiber"}}, "Did you mean 'Fiber optic'"),
        ({"line*": {"DSL": "Fiber optic"}}, "another meaning"),
        ({"Fibre": "Fiber optic"}, "by column"),
    ],
)
def test_mistakes_are_named(explanation, spellings, message):
    with pytest.raises(cw.InputError, match=message):
        explanation.rules.recode(spellings)


def test_the_commands_refuse_and_name_a_remedy_that_works(explanation, command, tmp_path):
    saved, new, out, report = (tmp_path / name for name in ("saved.json", "new.csv", "out.csv", "drift.md"))
    explanation.save(saved)
    NEW.write_csv(new)
    remedy = ["--recode", "line: kind:Fibre=Fiber optic", "--recode", "line: kind:>=1000 Mb=>=1 Gb"]
    refused = command("apply", saved, new, "-o", out)
    assert (refused.status, out.exists()) == (2, False)
    assert f"--recode '{remedy[1]}'" in refused.err and "--allow-new 'line: kind'" in refused.err
    assert command("check", saved, new, "-o", report).out.startswith("Do not rely on the rules")
    assert "Do not rely" in report.read_text() and "Fibre" not in report.read_text()

    command("apply", saved, new, "-o", out, *remedy)
    assert pl.read_csv(out)["cluster"].to_list() == explanation.predict(OLD).tolist()
    assert command("check", saved, new, "--fail-on-drift", *remedy).status == 0
    assert "'fibre'" in command("export", saved, "--to", "python", *remedy).out.replace('"', "'")
    why = ["why", saved, "--value", "age=30", "--json", "--value"]
    assert command(*why, "line: kind=Fibre", *remedy).out == command(*why, "line: kind=Fiber optic").out
    assert command("apply", saved, new, "-o", out, "--allow-new", "line: kind").status == 0


def test_earlier_names_are_taken_once_the_renamed_category_is_given(explanation, command, tmp_path):
    explanation.rename({2: "Fast"}).save(saved := tmp_path / "saved.json")
    NEW.with_columns(segment=LABELS).write_csv(new := tmp_path / "new.csv")
    asked, remedy = ["explain", new, "--labels", "segment"], ["--recode", "line: kind:Fibre=Fiber optic"]
    assert f"--recode '{remedy[1]}'" in command(*asked, "--names-from", saved).err
    assert "then Fast" in command(*asked, "--names-from", saved, *remedy).out
    assert "Give that too" in command(*asked, *remedy).err


@pytest.mark.parametrize("estimator", [cw.RuleList(), cw.Scorecard()])
def test_classifiers_work_in_folds_that_hold_out_a_category(estimator):
    folds = {"cv": LeaveOneGroupOut(), "groups": OLD["line: kind"], "error_score": "raise"}
    labels = (OLD["age"] > np.where(OLD["line: kind"] == "DSL", 40, 60)).to_numpy()
    assert cross_val_score(estimator, OLD, labels, **folds).min() > 0.5


def is_fibre(rows):
    return (rows["line: kind"] == "Fiber optic").to_numpy()


@pytest.mark.parametrize("estimator", [cw.RuleList(), cw.Scorecard(), cw.CART(is_fibre)])
def test_an_estimator_warns_and_answers_where_its_model_refuses(estimator, caplog):
    estimator.fit(OLD, is_fibre(OLD))
    model = getattr(estimator, "rules_", None) or estimator.scores_
    with pytest.raises(cw.InputError, match="allow_new"):
        model.predict(NEW)
    allowing = model.recode(allow_new="line: kind")
    expected = allowing.predict(NEW)
    assert estimator.predict(NEW).tolist() == expected.tolist()
    assert f"In {is_fibre(OLD).sum()} rows" in caplog.text and "'Fibre'" in caplog.text and "recode" not in caplog.text
    assert estimator.score(NEW, expected) == 1
    if hasattr(estimator, "predict_proba"):
        assert np.array_equal(estimator.predict_proba(NEW), allowing.predict_proba(NEW))

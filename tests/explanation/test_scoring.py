import json

import numpy as np
import polars as pl
import pytest

import clusterwhy as cw
from clusterwhy.cli import main


def slanted(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    answers = rng.integers(1, 11, (n_rows, 6))
    plan = rng.choice(["basic", "plus"], n_rows).astype(object)
    plan[:2] = "SECRET"
    lean = answers[:, :4].sum(axis=1) + 5 * (plan == "plus")
    table = pl.DataFrame({f"q{at}": answers[:, at] for at in range(6)} | {"plan": plan.tolist()})
    return table.with_columns(segment=np.digitize(lean, [21.5, 27.5]))


TABLE = slanted()


@pytest.fixture(scope="module")
def explanation():
    return cw.explain(TABLE, "segment")


def test_poor_rules_get_a_note_of_what_the_scorecard_reaches(explanation):
    scores, new = explanation.scorecard(), slanted(3000, seed=1)
    assert scores.columns == ("q0", "q1", "q2", "q3", "plan")
    assert np.mean(scores.predict(new) == new["segment"].to_numpy()) == pytest.approx(scores.fidelity, abs=0.03)
    assert any("points for 5 columns" in note for note in explanation.summary.notes)
    assert not any("scorecard" in note for note in explanation.with_scorecard(1).summary.notes)
    assert "scorecard" not in str(cw.explain(TABLE.with_columns(segment=pl.col("q0") > 5), "segment"))


def test_a_scorecard_that_only_guesses_gets_no_note():
    noise = np.random.default_rng(1).normal(size=(150, 60))
    found = cw.explain(noise, np.repeat([0, 1, 2], [130, 10, 10]))
    assert found.scorecard().fidelity > found.fidelity + 0.03
    assert "scorecard" not in str(found)


def test_hit_rates_are_each_clusters_share_of_new_rows_that_get_it():
    rng = np.random.default_rng(0)
    segment = rng.choice(3, 30_000, p=[0.5, 0.15, 0.35])
    rows = rng.normal(1.5 * segment)[:, None]
    scores, new, truth = cw.Scorecard().fit(rows[:10_000], segment[:10_000]).scores_, rows[10_000:], segment[10_000:]
    found = [np.mean(scores.predict(new)[truth == outcome] == outcome) for outcome in scores.outcomes]
    assert scores.hit_rates == pytest.approx(found, abs=0.05)
    assert max(found) - min(found) > 0.4


def test_a_saved_explanation_holds_its_scorecard_under_the_new_names(explanation, tmp_path):
    renamed = explanation.with_scorecard(3).rename({0: "low"})
    renamed.save(tmp_path / "saved.json")
    loaded = cw.load(tmp_path / "saved.json")
    assert loaded.scorecard().outcomes == ("low", "1", "2")
    assert str(loaded.scorecard()) == str(renamed.scorecard(3))
    with pytest.raises(cw.InputError, match="rows"):
        loaded.scorecard(2)


def test_a_saved_scorecard_names_no_rare_category_and_answers_alike(explanation, tmp_path):
    explanation.scorecard().save(tmp_path / "scores.json")
    assert "SECRET" not in (tmp_path / "scores.json").read_text()
    assert np.array_equal(cw.load(tmp_path / "scores.json").totals(TABLE), explanation.scorecard().totals(TABLE))


@pytest.mark.parametrize("is_lazy", [False, True])
def test_check_counts_the_scorecards_answers(explanation, is_lazy):
    new = slanted(2000, seed=2).filter(pl.col("q0") > 5)
    drift = explanation.check(new.lazy() if is_lazy else new, "segment", scorecard=True)
    answers = explanation.scorecard().predict(new)
    assert [cluster.n_rows for cluster in drift.clusters] == np.bincount(answers).tolist()
    assert drift.clusters[0].drifted
    assert f"{np.mean(answers == new['segment'].to_numpy()):.0%}" in str(drift)
    assert not explanation.check(TABLE, scorecard=True).drifted


def test_many_clusters_get_a_scorecard_only_on_request(tmp_path):
    explanation = cw.explain(TABLE.with_columns(segment=pl.col("q0") * 2 + (pl.col("q1") > 5)), "segment")
    explanation.save(tmp_path / "saved.json")
    with pytest.raises(cw.InputError, match="holds no scorecard"):
        cw.load(tmp_path / "saved.json").scorecard()
    assert explanation.scorecard().columns == ("q0", "q1")


def test_the_commands_print_save_apply_export_and_check_it(tmp_path, monkeypatch, capsys):
    def run(command):
        main(command.split())
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("table.csv")
    facts = json.loads(run("explain table.csv --labels segment --max-columns 2 --save saved.json --json"))
    scores = cw.load("saved.json").scorecard()
    assert len(scores.columns) == 2
    assert facts["scorecard"]["base"] == list(scores.base)
    assert "(this scorecard)" in run("explain table.csv --labels segment --scorecard")
    run("apply saved.json table.csv --scorecard -o out.csv")
    assert pl.read_csv("out.csv")["cluster"].to_list() == scores.predict(TABLE).tolist()
    assert run("export saved.json --scorecard --to sql").strip() == scores.to_sql().strip()
    assert "Cluster, by the scores" in run("check saved.json table.csv --scorecard")
    scores.save("scores.json")
    assert run("why scores.json table.csv --row 3").strip() == str(scores.why(TABLE[2]))

"""``clusterwhy explain --method beef``."""

import json

import clingo
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris


@pytest.fixture
def flowers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = load_iris(as_frame=True).data.set_axis(["sl", "sw", "pl", "pw"], axis=1)
    table.assign(group=KMeans(3, n_init=10, random_state=0).fit_predict(table)).to_csv("iris.csv", index=False)
    return "explain", "iris.csv", "--labels", "group"


def facts_of(result):
    assert result.status == 0, result.err
    return json.loads(result.out)


def test_improvements_go_to_standard_error_and_the_proof_to_the_summary(command, flowers):
    result = command(*flowers, "--method", "beef")
    assert result.err.splitlines()[-1] == "Best boxes so far: overlap 0, impurity 0, exclusion 11"
    assert "Proved optimal" in result.out
    assert "11 are in no box" in result.out


def test_the_options_shape_the_search(command, flowers):
    options = "-k 2 -f 3 --fixed sw -p ou,im --features-per-box --strategy heuristic --time-limit 0 --json"
    facts = facts_of(command(*flowers, *options.split()))
    assert [(box["box"].count(" and "), "sw" in box["box"]) for box in facts["solutions"][0]] == [(2, True)] * 2
    assert any("2 boxes of 3 features each reached its time limit" in note for note in facts["notes"])
    notes = facts_of(command(*flowers, "-p", "im", "-p", "ou", "--json"))["notes"]
    assert any("by impurity, then exclusion, then overlap" in note for note in notes)


def test_a_threshold_selects_the_heuristic(command, flowers):
    assert "(meets at least 95%)" in command(*flowers, "--min-purity", "0.95").out


def test_the_approximate_mode_finds_as_many_clusters_as_boxes(command, flowers):
    facts = facts_of(
        command(*flowers[:2], "--exclude", "group", "--approximate", "-k", "2", "--fringe", ".4", "--json")
    )
    assert len(facts["clusters"]) == len(facts["solutions"][0]) == 2
    assert any("outer 40%" in note for note in facts["notes"])


def test_every_solution_is_printed_reported_and_saved_under_the_new_names(command, flowers, tmp_path):
    options = "-f 3 --solutions 2 --rename 0=Middle -o report.html --save rules.json --asp boxes.lp --plot boxes.png"
    result = command(*flowers, *options.split())
    assert "Middle" in result.out.partition("Box of solution 2")[2]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("Solution 2 of 2" in page, page.count("data:image/png")) == (True, 2)
    assert (tmp_path / "boxes.png").read_bytes().startswith(b"\x89PNG")
    control, answers = clingo.Control(), []
    control.load("boxes.lp")
    control.ground()
    control.solve(on_model=lambda found: answers.extend(atom.arguments[1] for atom in found.symbols(shown=True)))
    assert (len(answers), clingo.String("Middle") in answers) == (150, True)
    why = command("why", "rules.json", "iris.csv", "--row", "1").out
    assert "Of 50 rows where" in why
    assert "It needs" in why


def test_the_rows_can_be_shown_without_a_search(command, flowers, tmp_path):
    result = command(*flowers, "--only-facts", "--only-plot", "rows.svg")
    control = clingo.Control()
    control.add(result.out)
    control.ground()
    assert sum(atom.symbol.arguments[2].number for atom in control.symbolic_atoms.by_signature("row", 3)) == 150
    assert "<svg" in (tmp_path / "rows.svg").read_text("utf-8")
    assert "so far" not in result.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--fixed petal", "no feature 'petal'"),
        ("--priority speed", "no priority 'speed'"),
        ("--boxes some", "whole number"),
        ("--boxes 3 --method imm", "belong to --method beef"),
        ("-k 3 --method kmeans", "use --clusters"),
        ("--asp iris.csv", "would change the input"),
        ("--plot boxes.txt", ".png"),
        ("--only-facts --json", "no other output"),
    ],
)
def test_a_mistake_is_one_line(command, flowers, options, words):
    result = command(*flowers, *options.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert words in result.err


@pytest.mark.data
@pytest.mark.parametrize("name", ["penguins_raw.csv", "Telco-Customer-Churn.csv", "marketing_campaign.csv"])
def test_the_default_boxes_are_of_use_on_real_files(command, shared, name):
    facts = facts_of(command("explain", shared / "files" / name, "--method", "beef", "--json"))
    assert facts["fidelity"] > (1 + facts["baseline"]) / 2

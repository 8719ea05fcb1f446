"""Why one row is in its cluster."""

import numpy as np
import pandas as pd
import pytest

import clusterwhy as cw

RNG = np.random.default_rng(0)
Y = np.arange(900) % 3
TABLE = pd.DataFrame(
    {
        "income": RNG.normal(np.array([20, 50, 50])[Y], 3).round(),
        "visits": RNG.normal(np.array([5, 5, 25])[Y], 2).round(),
        "colour": RNG.choice(["red", "blue"], 900),
        "segment": np.array(["Low", "Mid", "Keen"])[np.r_[1, Y[1:]]],  # The first row has the wrong label.
    }
)


@pytest.fixture(scope="module")
def explanation():
    return cw.explain(TABLE, "segment")


def test_a_row_gets_its_rule_its_pushes_and_its_balance(explanation):
    story = explanation.why(2)
    assert (story.label, story.outcome, story.agrees) == ("Keen", "Keen", True)
    assert story.rule.covers(TABLE.iloc[[2]])[0]
    assert (story.pushes[0].name, story.pushes[0].value) == ("visits", f"{TABLE.visits[2]:.0f}")
    assert story.base + sum(push.shap for push in story.pushes) == pytest.approx(1, abs=0.1)
    assert story.balance.supporting == (explanation.descriptions["Keen"],)


@pytest.mark.parametrize("row", [0, TABLE.iloc[0], TABLE.iloc[0].to_dict(), TABLE.iloc[[0]]], ids=type)
def test_it_says_when_the_rules_disagree_with_the_label(explanation, row):
    story = explanation.why(row)
    assert (story.label, story.outcome) == ("Mid", "Low")
    assert "in Mid, but the rules disagree" in str(story)


def test_a_new_row_needs_only_the_columns_of_the_rules(explanation):
    story = explanation.why({"income": 20, "visits": 5})
    assert (story.label, story.is_given) == ("Low", False)
    with pytest.raises(cw.InputError, match="lacks columns that the rules use: 'visits'"):
        explanation.why({"income": 20})


def test_typicality_falls_with_distance_from_the_centre(explanation):
    shares = [explanation.why({"income": income, "visits": 5, "colour": "red"}).typicality for income in (20, 14, -10)]
    assert shares[0] > 0.6 > shares[1] > shares[2] == 0


@pytest.mark.parametrize("label", ["Low", "Mid", "Keen"])
def test_the_change_of_why_not_gives_the_cluster(explanation, label):
    for position in range(1, 7):
        change = explanation.why_not(position, label)
        assert explanation.predict(TABLE.iloc[[position]].assign(**change.changes))[0] == label
        assert bool(change.changes) == (TABLE.segment[position] != label)


def test_a_saved_explanation_gives_the_rule_part(explanation, tmp_path):
    explanation.save(tmp_path / "saved.json")
    saved = cw.load(tmp_path / "saved.json")
    story = saved.why(TABLE.iloc[0])
    assert (story.outcome, story.agrees, story.pushes, story.typicality) == ("Low", False, (), None)
    with pytest.raises(cw.InputError, match="holds no rows"):
        saved.why(0)


def test_an_unknown_row_or_cluster_is_named(explanation):
    with pytest.raises(cw.InputError, match="no row 900"):
        explanation.why(900)
    with pytest.raises(cw.InputError, match="Did you mean 'Keen'"):
        explanation.why_not(0, "keene")

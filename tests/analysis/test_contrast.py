"""Contrasts, nearest neighbours and typical rows, in the library and under the command."""

import json

import numpy as np
import pandas as pd
import pytest

import clusterwhy as cw


def shoppers(n_rows=900, seed=0):
    """The first two segments differ only in age, and the third is far from both."""
    rng, segment = np.random.default_rng(seed), np.arange(n_rows) % 3
    means = {"age": [30, 50, 50], "spend": [10, 10, 90], "visits": [5, 5, 80], "luck": [0, 0, 0]}
    columns = {name: rng.normal(np.array(by_segment)[segment], 7) for name, by_segment in means.items()}
    return pd.DataFrame(columns | {"segment": segment})


@pytest.fixture(scope="module")
def explanation():
    return cw.explain(shoppers(), "segment")


def test_the_nearest_cluster_and_what_parts_them(explanation, tmp_path):
    explanation.save(tmp_path / "saved.json")
    for result in (explanation, cw.load(tmp_path / "saved.json")):
        nearest = [cluster["nearest"] for cluster in result.to_dict()["clusters"]]
        assert [neighbour["label"] for neighbour in nearest] == [1, 0, 1]
        assert [effect["name"] for effect in nearest[0]["differences"]] == ["age"]


def test_a_contrasts_figures_hold_on_fresh_rows(explanation):
    contrast, fresh = explanation.contrast(0), shoppers(9000, seed=1).query("segment < 2")
    inside, own = contrast.rule.covers(fresh), (fresh.segment == 0).to_numpy()
    assert (contrast.a, contrast.b, contrast.rule.columns) == (0, 1, ("age",))
    assert (contrast.covers, contrast.right) == pytest.approx((inside[own].mean(), own[inside].mean()), abs=0.05)
    first, second = (shoppers().query(f"segment == {label}").age.to_numpy() for label in (0, 1))
    assert contrast.columns[0].effect == pytest.approx(np.sign(np.subtract.outer(first, second)).mean(), abs=1e-3)
    assert float(contrast.columns[0].others) == pytest.approx(np.median(second), abs=0.05)


def test_a_contrast_follows_new_names(explanation):
    assert "What tells Young from cluster 2" in str(explanation.rename({0: "Young"}).contrast("Young", 2))
    with pytest.raises(cw.InputError, match="two different"):
        explanation.contrast(1, 1)


def test_a_large_cluster_is_told_from_a_tiny_one():
    x = np.r_[np.random.default_rng(0).random(3000), 2 + np.arange(8) / 8]
    rule = cw.explain({"x": x}, (x > 1).astype(int)).contrast(0).rule
    assert np.array_equal(rule.covers({"x": x}), x <= 1) and rule.n_rows == 3000


def test_examples_are_complete_rows_near_the_centre_counted_with_the_unlabelled():
    table = shoppers()
    table.loc[:99, "segment"] = None
    table.loc[200:400, "age"] = None
    found = cw.explain(table, "segment").examples(2, 4)
    members = table[table.segment == 2].dropna()
    distances = (((members - members.mean()) / table.std()) ** 2).sum(axis=1)
    assert len(found) == 4 and set(found) <= set(distances.nsmallest(25).index)


def test_the_command_prints_them_all(explanation, command, tmp_path):
    shoppers().to_csv(tmp_path / "table.csv", index=False)
    arguments = ["explain", tmp_path / "table.csv", "--labels", "segment"]
    arguments += ["--profile-table", "--contrast", "0,2", "--examples", "2", "--title", "age=years"]
    text = command(*arguments).out
    assert all(words in text for words in ("low years", "All rows", "from cluster 2", "Typical rows"))
    facts = json.loads(command(*arguments, "--json").out)
    assert facts["clusters"][1]["examples"] == (explanation.examples(1, 2) + 1).tolist()
    assert len(facts["profile_table"]) == 16 and facts["contrasts"][0]["b"] == 2

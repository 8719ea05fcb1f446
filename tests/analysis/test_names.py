"""Names and sentences, checked against the rows that they speak of."""

import numpy as np
import pandas as pd
import pytest

import clusterwhy as cw
from clusterwhy.data.loading import load_table
from clusterwhy.models.conditions import all_hold
from clusterwhy.search.kernels import COLUMN, MISSING_BIN, N_CONDITIONS, OTHER
from clusterwhy.search.sample import Sample, always

SEGMENT = np.arange(600) % 3


def fit(values, level):
    if level == "missing":
        return values.isna()
    if isinstance(level, list):
        return values.isin(level)
    rank = values.rank(pct=True)
    return {"high": rank, "low": 1 - rank, "mid": 1 - abs(2 * rank - 1)}[level]


def names(table, labels=SEGMENT, **options):
    return [cluster.name for cluster in cw.explain(table, labels, **options).clusters]


@pytest.mark.parametrize("seed", range(4))
def test_a_name_fits_its_own_cluster_best_and_its_figures_are_true(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(4 + seed, size=700)
    table = pd.DataFrame(rng.normal(0, 2, (8, 5))[labels] + rng.normal(size=(700, 5)), columns=list("abcde"))
    table["kind"] = np.where(rng.random(700) < 0.8, rng.choice(list("pqr"), 8)[labels], "s")
    result = cw.explain(table, labels, max_comparisons=2)
    for cluster, facts in zip(result.clusters, result.to_dict()["clusters"], strict=True):
        fits = [fit(table[part["column"]], part["level"]).groupby(labels).mean() for part in facts["name_parts"]]
        assert 1 <= len(fits) <= 3 and pd.DataFrame(fits).min().idxmax() == cluster.label
        for fact in (fact for fact in cluster.facts if not fact.is_share):
            medians = table[fact.column].groupby(labels).median()
            assert fact.typical == pytest.approx(medians[cluster.label], rel=1e-3)
            furthest = {"high": medians.idxmax(), "low": medians.idxmin()}.get(fact.level)
            assert fact.is_extreme == (furthest == cluster.label)


def test_counts_and_flags_are_worded_naturally():
    table = {"kids": np.where(SEGMENT == 0, 0, 1 + np.arange(600) % 2), "member": np.where(SEGMENT == 2, "Yes", "No")}
    result = cw.explain(table, SEGMENT)
    parts = [set(cluster.name.split(", ")) for cluster in result.clusters]
    assert parts == [{"no kids"}, {"with kids", "no member"}, {"member"}]
    assert "100% have no kids (33% of all rows)" in str(result)
    assert "kids <= 0" not in str(result).split("These")[0]


def test_a_cluster_that_another_outdoes_is_not_called_high():
    spend = np.random.default_rng(0).normal(np.array([10, 10, 10, 50, 70])[np.arange(600) % 5], 8)
    labels = np.array([0, 0, 0, 1, 2])[np.arange(600) % 5]
    low, middle, high = names({"spend": spend}, labels)
    assert (low, high) == ("low spend", "high spend") and middle in ("mid spend", "fairly high spend")


def test_chance_gives_no_name():
    rng = np.random.default_rng(0)
    assert set(names(rng.normal(size=(90, 60)), np.arange(90) % 3)) == {"no clear pattern"}


def services(rng):
    internet = np.where(SEGMENT == 2, "No", rng.choice(["DSL", "Fiber"], 600))
    extras = {name: np.where(SEGMENT == 2, "No internet service", rng.choice(["Yes", "No"], 600)) for name in "abc"}
    return extras | {"internet": internet, "tenure": rng.normal(np.array([10, 40, 25])[SEGMENT], 6)}


@pytest.mark.parametrize("seed", range(3))
def test_the_plainest_of_equivalent_columns_is_used_everywhere(seed):
    result = cw.explain(services(np.random.default_rng(seed)), SEGMENT, random_state=seed)
    assert result.clusters[2].name == "internet is No" and result.stability[2] == {"internet": 1.0}
    assert "No internet service" not in str(result) and "internet" in result.rules.columns


@pytest.mark.parametrize("seed", range(20))
def test_the_plainest_form_passes_the_same_rows(seed):
    rng = np.random.default_rng(seed)
    columns = services(rng)
    for name in rng.choice(["a", "b", "internet"], 2):
        columns[name] = np.where((SEGMENT == 0) & (rng.random(600) < 0.2), None, columns[name])
    table = load_table(columns).table
    sample = Sample.draw(table, SEGMENT, 600, rng)
    for _ in range(30):
        packed = np.vstack([always(0), always(1)])
        packed[0, N_CONDITIONS] = 2
        masks = rng.integers(8, size=2) | rng.integers(2, size=2) << OTHER | rng.integers(2, size=2) << MISSING_BIN
        packed[0, COLUMN : COLUMN + 4] = np.c_[rng.choice(4, 2, replace=False), masks].ravel()
        before, after = (all_hold(sample.conditions(rules[0]), table) for rules in (packed, sample.plainest(packed)))
        assert np.array_equal(before, after)


def test_a_sentence_does_not_quote_a_median_that_is_all_but_that_of_all_rows():
    rng, segment = np.random.default_rng(0), np.repeat([0, 1, 2], 200)
    rate = rng.normal(np.array([1.3, 4.86, 4.96])[segment], 0.1)
    calls = rng.normal(np.array([10, 10, 50])[segment])
    low, _, busy = cw.explain({"calls": calls, "rate": rate, "rank": rng.random(600)}, segment).clusters
    assert "rate" in {fact.column for fact in low.facts}
    assert {fact.column for fact in busy.facts} == {"calls"}


def test_titles_stand_in_names_and_sentences_but_not_in_rules(tmp_path):
    table = {"inc": np.random.default_rng(0).normal(30 * SEGMENT, 3)}
    result = cw.explain(table, SEGMENT, titles={"inc": "yearly income"})
    assert all(directions["inc"].endswith(" yearly income") for directions in result.directions.values())
    assert "\nyearly income " in str(result.contrast(0, 2))
    assert result.clusters[0].name == "low yearly income" and "Median yearly income is" in str(result)
    assert "yearly" not in str(result.rules)
    result.save(tmp_path / "saved.json")
    assert cw.load(tmp_path / "saved.json").to_dict() == result.to_dict()
    with pytest.raises(cw.InputError, match="inc"):
        cw.explain(table, SEGMENT, titles={"incc": "income"})
    with pytest.raises(cw.InputError, match="not empty"):
        cw.explain(table, SEGMENT, titles={"inc": " "})


def test_a_file_gives_its_own_titles(tmp_path):
    frame = pd.DataFrame({"q1": np.random.default_rng(0).normal(30 * SEGMENT, 3)})
    frame.to_stata(tmp_path / "survey.dta", write_index=False, variable_labels={"q1": "trust"})
    assert names(tmp_path / "survey.dta")[2] == "high trust"


@pytest.mark.parametrize(("n_missing", "is_shown"), [(3, False), (60, True)])
def test_or_missing_is_shown_where_it_matters(n_missing, is_shown):
    income = np.random.default_rng(0).normal(30 * SEGMENT, 3)
    income[: 3 * n_missing : 3] = np.nan
    result = cw.explain({"income": income}, SEGMENT)
    assert "or missing" in str(result.descriptions[0])
    assert ("or missing" in str(result).split("These")[0]) == is_shown

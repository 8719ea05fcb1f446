"""Choosing columns, merging, splitting, typed rules, names, alternatives and the labelled table."""

import json
import pickle

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterwhy as cw
from clusterwhy.analysis.alternatives import find_parts
from clusterwhy.cli import main
from clusterwhy.io import lazy_sample


def customers(n_rows=400, seed=0, shares=(0.4, 0.3, 0.2, 0.1)):
    """Four groups by spending, of which the last two lie closest, and a plan that has nothing to do with them."""
    rng = np.random.default_rng(seed)
    group = rng.choice(4, n_rows, p=shares)
    spent = np.array([[100, 100], [900, 100], [400, 900], [700, 900]])[group] + rng.normal(0, 25, (n_rows, 2))
    table = {"MntWine": spent[:, 0].round(1), "MntMeat": spent[:, 1].round(1), "plan": rng.choice(["a", "b"], n_rows)}
    return pl.DataFrame(table | {"churn": rng.random(n_rows) < 0.3, "sex": rng.choice(["f", "m"], n_rows)}), group


TABLE, GROUP = customers()
SETTINGS = {"cluster_on": "Mnt*", "profile": "ch*", "protected": "s?x", "method": "kmeans"}
TYPED = "if MntMeat > 500 then 2\nelse if MntWine > 880 then 1\nelse 0"


@pytest.fixture(scope="module")
def found():
    return cw.explain(TABLE, n_clusters=3, **SETTINGS)


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(lazy_sample, "SAMPLE_ROWS", 150)


def test_only_the_chosen_columns_form_the_clusters(found):
    assert found.labels.tolist() == cw.explain(TABLE[:, :2], n_clusters=3, method="kmeans").labels.tolist()
    assert list(found.columns) == ["MntWine", "MntMeat", "plan"]
    assert found.left_out == {"churn": "profiled", "sex": "protected"}


def test_a_real_name_wins_over_a_pattern():
    table = TABLE.rename({"MntWine": "a*", "MntMeat": "ab [kg]", "plan": "c [kg]"})
    assert list(cw.explain(table, GROUP, exclude="a*").left_out) == ["a*"]
    assert list(cw.explain(table, GROUP, exclude="* [KG]").left_out) == ["ab [kg]", "c [kg]"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cluster_on": "Amt*"}, "No column fits"),
        ({"cluster_on": "MntWines"}, "Did you mean 'MntWine'"),
        ({"cluster_on": "sex", "protected": "sex"}, r"left out \(protected\)"),
        ({"cluster_on": []}, "names no column"),
        ({"cluster_on": "plan", "labels": GROUP}, "nothing to cluster"),
    ],
)
def test_columns_that_cannot_form_clusters_are_refused(settings, message):
    with pytest.raises(cw.InputError, match=message):
        cw.explain(TABLE, **settings)


def test_a_split_finds_the_groups_within_and_leaves_the_rest(found):
    both = found.labels[GROUP == 3][0]
    result = found.split(both)
    assert adjusted_rand_score(GROUP, result.labels) == 1
    assert result.labels.tolist() == np.where(GROUP == 3, 3, found.labels).tolist()
    assert all(cluster in result.clusters for cluster in found.clusters if cluster.label != both)
    assert result.audit
    assert all(cluster.figures for cluster in result.clusters)
    assert result.merge([both, 3]).labels.tolist() == found.labels.tolist()


def test_names_and_rows_without_a_label_survive_reshaping(tmp_path):
    labels = [None, -1, *GROUP[2:].tolist()]
    named = cw.explain(TABLE, labels).rename({0: "Savers", 2: "Meat"})
    result = named.merge(["Meat", 3]).split("Savers")
    expected = {None: {None}, -1: {"noise"}, 0: {"Savers 1", "Savers 2"}, 1: {"1"}, 2: {"Meat + 3"}, 3: {"Meat + 3"}}
    assert all(new in expected[old] for old, new in zip(labels, result.labels, strict=True))
    result.save(tmp_path / "rules.json")
    assert cw.load(tmp_path / "rules.json").rules == result.rules


def test_labels_that_are_words_are_joined_and_numbered():
    result = cw.explain(TABLE, np.array(list("abcd"))[GROUP]).merge(["c", "d"]).split("c + d")
    assert result.labels.tolist() == np.array(["a", "b", "c + d 1", "c + d 2"])[GROUP].tolist()


@pytest.mark.parametrize(("labels", "message"), [([0, 0], "two different"), ([0, 1, 2], "all the"), ([0, 7], "no clu")])
def test_a_merge_that_makes_no_sense_is_refused(found, labels, message):
    with pytest.raises(cw.InputError, match=message):
        found.merge(labels)


def test_typed_rules_are_counted_on_all_rows_and_compared(found, tmp_path):
    result = found.with_rules(TYPED)
    answers = np.where(TABLE["MntMeat"] > 500, 2, np.where(TABLE["MntWine"] > 880, 1, 0))
    assert result.predict(TABLE).tolist() == answers.tolist()
    assert result.fidelity == np.mean(answers == found.labels) < 1
    assert result.clusters == found.clusters
    assert result.audit != found.audit
    cost = np.sum(found.predict(TABLE) == found.labels) - np.sum(answers == found.labels)
    assert f"costs {cost} rows" in str(result.with_rules(TYPED))
    assert "none held out" in str(result)
    result.report(tmp_path / "report.html")
    result.save(tmp_path / "rules.json")
    assert str(cw.load(tmp_path / "rules.json").rules) == TYPED


def test_rules_are_typed_with_the_present_names(found):
    named = found.rename({0: "Everyone else"})
    result = named.with_rules(f"if MntWine > 9999 then 1\nelse {named.rules}")
    assert result.predict(TABLE).tolist() == named.predict(TABLE).tolist()
    assert "costs nothing" in str(result)
    assert "meets rule 1" in str(result)


def test_names_follow_their_clusters_to_other_numbers(found, tmp_path):
    found.rename({found.labels[GROUP == 0][0]: "Savers", found.labels[GROUP == 1][0]: "Wine"}).save(tmp_path / "a.json")
    later, group = customers(seed=1, shares=(0.2, 0, 0.5, 0.3))
    result = cw.explain(later, n_clusters=3, names_from=tmp_path / "a.json", **SETTINGS)
    assert ((result.labels == "Savers") == (group == 0)).all()
    assert "No cluster clearly continues Wine" in str(result)
    with pytest.raises(cw.InputError, match="no names of yours"):
        cw.explain(later, names_from=found)


def test_a_merger_gets_both_names_and_the_titles_are_carried_over():
    titles = {"MntWine": "spent on wine", "MntMeat": "spent on meat"}
    earlier = cw.explain(TABLE, GROUP, titles=titles).rename({0: "Savers", 2: "Meat", 3: "Both"})
    later, group = customers(seed=1)
    result = cw.explain(later, np.minimum(group, 2), names_from=earlier, titles={"MntMeat": "meat"})
    assert [cluster.label for cluster in result.clusters] == ["Savers", "1", "Meat + Both"]
    assert result.summary.titles == {"MntWine": "spent on wine", "MntMeat": "meat"}
    assert "spent on wine" in result.clusters[1].name and "No cluster clearly" not in str(result)
    assert cw.explain(later, group // 2, names_from=earlier).clusters[0].label == "Savers + earlier 1"


def test_a_range_of_counts_is_compared(tmp_path):
    result = cw.explain(TABLE, n_clusters=range(3, 5), **SETTINGS)
    three, four = result.alternatives
    assert four.shares == pytest.approx(np.bincount(GROUP) / len(GROUP))
    assert [len(parts) for parts in four.parts].count(2) == 1
    assert (three if three.is_chosen else four).fidelity == result.fidelity
    assert "splits into 2 and 3" in str(result)
    result.report(tmp_path / "report.html")
    assert "splits into 2 and 3" in (tmp_path / "report.html").read_text("utf-8")
    facts = result.to_dict()
    assert [other["n_clusters"] for other in facts["alternatives"]] == [3, 4]
    assert all(0.5 < cluster["stability"] <= 1 for cluster in facts["clusters"])
    result.save(tmp_path / "rules.json")
    assert cw.load(tmp_path / "rules.json").alternatives == result.alternatives


def test_parts_ignore_a_moved_border_but_not_a_small_new_cluster():
    old, new = np.repeat([0, 1], 100), np.repeat([0, 2, 1], [80, 10, 110])
    assert find_parts(old, new) == ((0, 2), (1,))


def test_the_labelled_table_keeps_rows_without_a_label(tmp_path):
    labels = [None, *GROUP[1:].tolist()]
    TABLE.with_columns(segment=pl.Series(labels)).write_csv(tmp_path / "in.csv")
    cw.explain(tmp_path / "in.csv", "segment").merge([2, 3]).labelled(tmp_path / "out.csv")
    before, after = ((tmp_path / name).read_text().splitlines() for name in ("in.csv", "out.csv"))
    cells = ["cluster", "", *np.minimum(GROUP[1:], 2)]
    assert after == [f"{line},{cell}" for line, cell in zip(before, cells, strict=True)]
    assert cw.explain(TABLE, labels).labelled()["cluster"].to_list() == labels


def test_an_array_is_labelled_as_a_polars_table():
    rows = cw.explain(TABLE[:, :2].to_numpy(), GROUP).labelled(name="own")
    assert rows.to_dict(as_series=False) == {"x0": list(TABLE[:, 0]), "x1": list(TABLE[:, 1]), "own": list(GROUP)}


def test_a_table_that_was_sorted_since_is_not_labelled(tmp_path):
    TABLE.write_parquet(tmp_path / "in.parquet")
    result = cw.explain(tmp_path / "in.parquet", GROUP)
    TABLE.sort("MntWine").write_parquet(tmp_path / "in.parquet")
    with pytest.raises(cw.InputError, match="has changed"):
        result.labelled(tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def lazily(table, engine):
    return table.lazy() if engine == "polars" else duckdb.connect().from_arrow(table.to_arrow())


def gathered(rows):
    return rows.collect() if isinstance(rows, pl.LazyFrame) else rows.pl()


@pytest.mark.parametrize("engine", ["polars", "duckdb"])
def test_found_clusters_reach_every_row_of_a_large_table(engine, small_samples):
    result = cw.explain(lazily(TABLE.with_columns(group=GROUP), engine), n_clusters=3, exclude="group", **SETTINGS)
    assert result.summary.is_sampled
    both = result.predict(TABLE)[GROUP == 3][0]
    rows = gathered(result.split(both).labelled())
    assert adjusted_rand_score(rows["group"], rows["cluster"]) == 1
    assert str(result.with_rules(TYPED)).count("Of all rows, the rules put") == 1
    with pytest.raises(cw.InputError, match="pickled"):
        pickle.loads(pickle.dumps(result)).labelled()


@pytest.mark.parametrize(("engine", "by_name"), [("polars", True), ("duckdb", True), ("polars", False)])
def test_given_clusters_of_a_large_table_are_merged_and_counted_whole(engine, by_name, small_samples):
    table, group = customers(2000)
    result = cw.explain(lazily(table.with_columns(group=group), engine), "group" if by_name else group).merge([2, 3])
    rows = gathered(result.labelled())
    assert rows["cluster"].to_list() == rows["group"].clip(0, 2).to_list()
    typed = result.with_rules(TYPED)
    assert typed.fidelity == np.mean(typed.predict(table) == np.minimum(group, 2))
    with pytest.raises(cw.InputError, match="cannot be split"):
        result.split(0)


def test_a_small_relation_is_labelled():
    rows = gathered(cw.explain(lazily(TABLE.with_columns(group=GROUP), "duckdb"), n_clusters=4, **SETTINGS).labelled())
    assert adjusted_rand_score(rows["group"], rows["cluster"]) == 1


def test_the_command_reshapes_names_and_labels(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("in.csv")
    (tmp_path / "rules.txt").write_text("if MntMeat > 500 then Meat\r\nelse 0", encoding="utf-16")
    common = ["explain", "in.csv", "--method", "kmeans", "--cluster-on", "Mnt*", "--json"]
    main([*common, "--clusters", "4", "--merge", "2,3", "--rename", "2=Meat", "--save", "a.json"])
    capsys.readouterr()
    main([*common, "--clusters", "3", "--names-from", "a.json", "--rules", "rules.txt", "--labelled", "out.csv"])
    assert json.loads(capsys.readouterr().out)["fidelity_basis"] == "fitted rows"
    assert ((pl.read_csv("out.csv")["cluster"] == "Meat").to_numpy() == (GROUP >= 2)).all()


def test_why_forms_the_same_clusters_as_explain(found, command, tmp_path):
    TABLE.write_csv(tmp_path / "in.csv")
    settings = ["--method", "kmeans", "--clusters", "3", "--cluster-on", "Mnt*"]
    assert f"is in cluster {found.labels[4]}" in command("why", tmp_path / "in.csv", "--row", "5", *settings).out

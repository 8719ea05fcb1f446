"""Weighted rows, against the same rows repeated and against plain sums."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from outside_engines import spark  # noqa: F401

import clusterwhy as cw
from clusterwhy.analysis.fidelity import wilson_interval
from clusterwhy.cli import main
from clusterwhy.io import lazy_sample
from clusterwhy.methods.weighted import draw_without_repeats
from clusterwhy.support.errors import InputError

TYPED = "if age <= 45 then young else old"


def people(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    age, sex = rng.integers(18, 80, n_rows), rng.choice(["F", "M"], n_rows)
    segment = np.where(age + rng.normal(0, 8, n_rows) < 45, "young", "old")
    weight = np.where(age < 35, 4, 1) * rng.integers(1, 3, n_rows)
    spend = rng.gamma(2, 10, n_rows) + age
    return pl.DataFrame({"age": age, "sex": sex, "spend": spend, "segment": segment, "w": weight})


def repeated(table):
    return table[np.repeat(np.arange(len(table)), table["w"])].drop("w")


def weight_of(table, rows):
    return table.filter(rows)["w"].sum()


@pytest.fixture(scope="module")
def both():
    roles = {"profile": "spend", "protected": "sex"}
    return cw.explain(people(), "segment", weights="w", **roles), cw.explain(repeated(people()), "segment", **roles)


def test_whole_weights_give_the_figures_of_repeated_rows(both):
    ours, theirs = (explanation.with_rules(TYPED) for explanation in both)
    for own, other in zip(ours.to_dict()["clusters"], theirs.to_dict()["clusters"], strict=True):
        assert own["share"] == pytest.approx(other["share"])
    figures = ["share", "mean", "median", "index", "effect"]
    np.testing.assert_allclose(*(e.profile_table()[figures].to_numpy() for e in (ours, theirs)), atol=1e-9)
    assert ours.summary.fidelity.share == pytest.approx(theirs.summary.fidelity.share)
    assert ours.summary.fidelity.baseline == pytest.approx(theirs.summary.fidelity.baseline)
    for own, other in zip(ours.rules, theirs.rules, strict=True):
        assert (own.precision, own.recall) == pytest.approx((other.precision, other.recall))
    for own, other in zip(ours.audit.columns[0].groups, theirs.audit.columns[0].groups, strict=True):
        assert own.by_outcome == pytest.approx(other.by_outcome)


def test_counts_are_of_rows_and_intervals_of_the_effective_rows(both):
    summary, weights = both[0].summary, people()["w"].to_numpy()
    assert summary.n_labelled == summary.fidelity.n_rows == sum(rule.n_rows for rule in summary.rules) == 400
    interval = wilson_interval(summary.fidelity.share, weights.sum() ** 2 / (weights**2).sum())
    assert (summary.fidelity.low, summary.fidelity.high) == pytest.approx(interval, abs=0.002)
    assert "weighted by 'w'" in " ".join(str(both[0]).split())


def test_the_report_has_the_weighted_shares_and_says_so(both, tmp_path):
    both[0].report(tmp_path / "a.md")
    text, share = (tmp_path / "a.md").read_text("utf-8"), (repeated(people())["segment"] == "young").mean()
    assert f"rows, {share:.0%} of all" in text
    assert "are weighted by" in text


def test_rules_and_descriptions_follow_the_weight():
    """Between 30 and 60, two rows in three are "a", but the third weighs ten times as much."""
    x = np.repeat(np.arange(90), 6)
    is_heavy = (np.arange(len(x)) % 3 == 0) & (x >= 30) & (x < 60)
    y, weights = np.where((x >= 60) | is_heavy, "b", "a"), np.where(is_heavy, 10.5, 1)
    explanation = cw.explain({"x": x}, y, weights=weights, max_comparisons=1)
    classifier = cw.RuleList(1).fit({"x": x}, y, sample_weight=weights)
    assert explanation.predict({"x": [45]}).tolist() == classifier.predict({"x": [45]}).tolist() == ["b"]
    assert cw.Scorecard().fit({"x": x}, y, sample_weight=weights).predict({"x": [45]}).tolist() == ["b"]
    assert explanation.descriptions["b"].covers({"x": [45]}).all()
    assert cw.RuleList(1).fit({"x": x}, y).predict({"x": [45]}).tolist() == ["a"]


@pytest.mark.parametrize("method", ["kmeans", "imm"])
def test_clusters_follow_the_weight(method):
    """Of three evenly spaced groups, the lightest has to share a cluster."""
    x = np.repeat([0.0, 10, 20], 100) + np.random.default_rng(0).normal(0, 0.5, 300)
    for factors, expected in (([5, 5, 0.1], [1, 2]), ([0.1, 5, 5], [0, 1])):
        found = cw.explain({"x": x}, n_clusters=2, method=method, weights=np.repeat(factors, 100))
        first, second = found.predict({"x": 10.0 * np.array(expected)})
        assert first == second


def test_rows_to_cluster_are_drawn_in_proportion_and_only_once():
    rng, weights = np.random.default_rng(0), np.tile([4.0, 1, 1, 0], 500)
    drawn = draw_without_repeats(weights, rng)
    assert len(drawn) == len(set(drawn)) > 700
    assert np.bincount(drawn % 4, minlength=4) / len(drawn) == pytest.approx([4 / 6, 1 / 6, 1 / 6, 0], abs=0.04)
    assert len(draw_without_repeats(np.full(50, 0.3), rng)) == 50


def test_a_heavy_row_does_not_pass_the_gate(tmp_path):
    table = people().with_columns(pl.when(pl.int_range(400) < 2).then(pl.lit("rare")).otherwise("segment").alias("c"))
    table = table.with_columns(w=pl.when(c="rare").then(500).otherwise("w"))
    cw.explain(table, "c", weights="w", exclude="segment", profile="spend").save(tmp_path / "a.json")
    assert cw.load(tmp_path / "a.json").summary.find("rare").figures[0].mean is None


def test_check_is_weighted_by_the_saved_column(both, tmp_path):
    both[0].with_rules(TYPED).save(tmp_path / "a.json")
    saved, later = cw.load(tmp_path / "a.json"), people(seed=1)
    expected = both[1].with_rules(TYPED).check(repeated(later), "segment")
    for rows in (later, later.lazy(), duckdb.from_arrow(later.to_arrow())):
        drift = saved.check(rows, "segment")
        assert (drift.n_rows, drift.n_before, drift.drifted) == (400, 400, False)
        assert drift.fidelity.to_dict() == pytest.approx(expected.fidelity.to_dict())
        assert drift.clusters[0].share.to_dict() == pytest.approx(expected.clusters[0].share.to_dict())
    assert "Only the fitted rows are weighted" in str(saved.check(later.drop("w")))
    with pytest.raises(InputError, match="in 1 of the rows"):
        saved.check(later.with_columns(later["w"].scatter(3, None)).lazy())


def in_engine(engine, table, request):
    if engine == "spark":
        table.write_parquet(path := request.getfixturevalue("tmp_path") / "rows.parquet")
        return request.getfixturevalue("spark").read.parquet(str(path))
    return table.lazy() if engine == "polars" else duckdb.from_arrow(table.to_arrow())


@pytest.mark.parametrize(
    "engine", ["polars", "duckdb", pytest.param("spark", marks=[pytest.mark.engine, pytest.mark.xdist_group("spark")])]
)
def test_a_table_beyond_memory_is_weighed_in_its_engine(engine, request, monkeypatch):
    monkeypatch.setattr(lazy_sample, "SAMPLE_ROWS", 600)
    table = people(5000)
    rows = in_engine(engine, table, request)
    explanation = cw.explain(rows, "segment", weights="w")
    summary, is_young, total = explanation.summary, table["segment"] == "young", table["w"].sum()
    assert summary.share(summary.find("young")) == pytest.approx(weight_of(table, is_young) / total)
    rule = explanation.descriptions["young"]
    inside = pl.Series(rule.covers(table))
    assert rule.precision == pytest.approx(weight_of(table, inside & is_young) / weight_of(table, inside))
    is_right = pl.Series(explanation.predict(table).tolist()) == table["segment"]
    assert summary.fidelity.share == pytest.approx(weight_of(table, is_right) / total, abs=0.01)
    typed = explanation.with_rules(TYPED).summary.fidelity.share
    assert typed == pytest.approx(weight_of(table, (table["age"] <= 45) == is_young) / total)
    assert not explanation.check(table).drifted
    assert not explanation.check(rows).drifted


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1, 1], "negative"),
        ([1, None, 1, 1], "missing"),
        ([0] * 4, "zero"),
        ([0, 0, 1, 1], "zero"),
        ([1], "1 w"),
    ],
)
def test_unfit_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        cw.explain({"x": [1.5, 2, 8, 9]}, [0, 0, 1, 1], weights=weights)


def test_a_series_of_weights_is_paired_by_its_index():
    table = pd.DataFrame(people(100).to_dict(as_series=False))
    rules = [cw.RuleList().fit(table[["age"]], table["segment"], w).rules_ for w in (table["w"], table["w"][::-1])]
    assert rules[0] == rules[1]


def test_the_command_takes_weights(tmp_path, capsys):
    people(100).write_csv(tmp_path / "a.csv")
    main(["explain", str(tmp_path / "a.csv"), "--labels", "segment", "--weights", "w"])
    assert "w (the weights)" in " ".join(capsys.readouterr().out.split())


def test_nearest_clusters_typical_rows_histograms_and_the_map_follow_the_weights():
    """The middle cluster has a heap near each of the others. Most rows are in one, and most weight in the other."""
    rng = np.random.default_rng(0)
    x = np.repeat([0.0, 3, 7, 10], [100, 80, 20, 100]) + rng.normal(0, 0.1, 300)
    labels, is_heavy = np.repeat([0, 1, 2], 100), np.abs(x - 7) < 1
    table = {"x": x, "y": rng.normal(size=300)}
    plain, weighted = cw.explain(table, labels), cw.explain(table, labels, weights=np.where(is_heavy, 36.0, 1))
    assert (plain.context.nearest[1], weighted.context.nearest[1]) == (0, 2)
    assert not is_heavy[plain.examples(1)].any() and is_heavy[weighted.examples(1)].all()
    for explanation, share in ((plain, 0.2), (weighted, 0.9)):
        cells = explanation.details.density_map.cells[1]
        places, mass = np.array([(cell.x, cell.n_rows * cell.weight) for cell in cells]).T
        assert mass[places > (places.min() + places.max()) / 2].sum() / mass.sum() == pytest.approx(share, abs=0.1)
        heights, edges, _ = explanation.plot.histogram("x").patches[2].get_data()
        assert heights[edges[1:] > 5].sum() == pytest.approx(100 * share)

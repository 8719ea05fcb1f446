"""The profile table, against pandas and against counting pairs."""

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest

import clusterwhy as cw
from clusterwhy.analysis.column_figures import measure_columns
from clusterwhy.analysis.profile_table import stored_table
from clusterwhy.data.dataset import Dataset
from clusterwhy.data.labels import Labels
from clusterwhy.data.loading import load_table


def customers(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    segment = rng.choice([-1, 0, 1, 2], n_rows, p=[0.05, 0.45, 0.3, 0.2])
    columns = {
        "luck": rng.normal(size=n_rows),
        "spend": np.where(rng.random(n_rows) < 0.1, np.nan, rng.gamma(9, 10 + 20 * np.abs(segment))),
        "kids": rng.poisson(0.2 + (segment == 1)),
        "plan": np.where(
            rng.random(n_rows) < 0.05, None, np.where(segment == 2, "plus", rng.choice(["a", "b"], n_rows))
        ),
        "churn": (rng.random(n_rows) < 0.1 + 0.4 * (segment == 0)).astype(int),
        "segment": segment,
    }
    return pd.DataFrame(columns)


def dataset(columns, codes, weights=None):
    return Dataset(load_table(columns).table, Labels(tuple(range(codes.max() + 1)), codes), weights)


@pytest.fixture(scope="module")
def explanation():
    return cw.explain(customers(), "segment", profile="churn")


def test_it_equals_a_group_by(explanation):
    frame, table = customers(), explanation.profile_table()
    assert table.columns == ["cluster", "column", "level", "share", "mean", "median", "index", "effect"]
    assert table["column"].unique(maintain_order=True).to_list()[::4] == ["churn", "luck"]
    assert table.height == 5 * (4 + 1 + 4)
    for row in table.iter_rows(named=True):
        is_member = frame.segment == row["cluster"] if row["cluster"] is not None else frame.segment.notna()
        values = frame[row["column"]]
        if row["level"] is not None:
            values = values.isna() if row["level"] == "(missing)" else values == row["level"]
        inside, outside = values[is_member].dropna(), values[~is_member].dropna()
        assert row["mean" if row["level"] is None else "share"] == pytest.approx(inside.mean())
        assert row["median"] == (pytest.approx(inside.median()) if row["level"] is None else None)
        assert row["index"] == (None if row["column"] == "luck" else pytest.approx(100 * inside.mean() / values.mean()))
        if row["cluster"] is not None:
            pairs = np.subtract.outer(inside.to_numpy(float), outside.to_numpy(float))
            assert row["effect"] == pytest.approx(np.sign(pairs).mean())


@pytest.mark.parametrize("seed", range(10))
def test_a_weight_is_as_good_as_repeating_the_row(seed):
    rng = np.random.default_rng(seed)
    columns = {"x": rng.integers(0, 30, 40) / 2, "c": rng.choice(["a", "b", "c"], 40)}
    codes, weights = np.arange(40) % 3, rng.integers(1, 4, 40)
    weighted = dataset(columns, codes, weights / 7)
    repeated = pd.DataFrame(columns).iloc[np.repeat(np.arange(40), weights)]
    groups = np.repeat(codes, weights)
    x, c = measure_columns(weighted)
    assert x.numbers.medians == pytest.approx(repeated.x.groupby(groups).median().to_numpy())
    assert x.numbers.means == pytest.approx(repeated.x.groupby(groups).mean().to_numpy())
    assert c.shares.inside[:, :3] == pytest.approx(pd.crosstab(groups, repeated.c.to_numpy(), normalize="index").values)
    others = [repeated.x[groups != code].median() for code in range(3)]
    assert x.numbers.other_medians == pytest.approx(others)


def test_a_saved_table_is_the_same_but_rounded(explanation, tmp_path):
    explanation.rename({0: "Savers"}).save(tmp_path / "saved.json")
    saved, whole = cw.load(tmp_path / "saved.json").profile_table(), explanation.profile_table()
    assert "Savers" in saved["cluster"] and saved["column", "level"].equals(whole["column", "level"])
    for name in ("share", "mean", "median", "index", "effect"):
        assert saved[name].to_numpy() == pytest.approx(whole[name].to_numpy(), rel=2e-3, abs=1e-3, nan_ok=True)


def test_histograms_count_the_rows_between_round_cuts(explanation):
    frame = customers().dropna(subset="spend")
    histogram = next(c.histogram for c in explanation.details.profile_table.columns if c.name == "spend")
    assert len(histogram.cuts) <= 11 and all(cut % 50 == 0 for cut in histogram.cuts)
    for cluster, shares in zip(explanation.clusters, histogram.shares, strict=False):
        counts = np.histogram(frame.spend[frame.segment == cluster.label], [-np.inf, *histogram.cuts, np.inf])[0]
        total = sum(2.5 if 0 < n < 5 else n for n in counts)
        assert list(shares) == [None if 0 < n < 5 else pytest.approx(n / total, abs=6e-4) for n in counts]


def test_a_lone_row_cannot_be_read_off_or_worked_out():
    salaries, codes = np.r_[np.tile([100.5, 200.5], 20), 9000.5], np.r_[np.tile([0, 1], 20), 2]
    data = dataset({"salary": salaries}, codes)
    (column,) = stored_table(measure_columns(data, may_leave=True), [], data).columns
    assert column.lines[0].values == (100.5, 200.5, None, 150.5)
    assert column.lines[0].medians[2] is None and set(column.histogram.shares[2]) == {None}


def test_a_histogram_is_the_same_however_many_rows_a_withheld_bin_has():
    def histogram(n_stray):
        values = np.r_[np.repeat([0, 1, 2, 1, 2, 3], 20), np.full(n_stray, 3)]
        data = dataset({"visits": values}, np.repeat([0, 1, 0], [60, 60, n_stray]))
        return stored_table(measure_columns(data, may_leave=True), [], data).columns[0].histogram

    assert histogram(1) == histogram(4) != histogram(5)
    assert histogram(1).shares[0][-1] is None


def test_no_effect_is_stored_against_a_few_other_rows():
    data = dataset({"illness": ["flu", "gout"] * 20 + ["gout"] * 2}, np.repeat([0, 1], [40, 2]))
    (column,) = stored_table(measure_columns(data), [], data).columns
    assert [(line.values[0], line.effects) for line in column.lines] == [(0.5, (None, None, None))] * 2


@pytest.mark.parametrize(("n_columns", "n_clusters"), [(1000, 3), (150, 100)])
def test_what_is_stored_stays_small_and_keeps_each_clusters_best_column(n_columns, n_clusters):
    rng, codes = np.random.default_rng(0), np.arange(600) % n_clusters
    values = rng.normal(size=(600, n_columns))
    values[codes == 2, -1] += 9
    data = dataset(values, codes)
    table = stored_table(measure_columns(data), [], data)
    assert len(msgspec.json.encode(table)) < 400_000 and table.n_omitted + len(table.columns) == n_columns
    assert table.n_omitted and data.table.columns[-1].name in [column.name for column in table.columns]


def test_chance_is_seldom_clear():
    rng = np.random.default_rng(0)
    data = dataset(rng.poisson(1, size=(300, 200)), rng.integers(0, 4, 300))
    assert np.mean([figures.numbers.is_clear for figures in measure_columns(data)]) < 0.01


def test_a_sampled_table_says_so(monkeypatch):
    frame = pl.from_pandas(customers(3000).drop(columns="plan"))
    monkeypatch.setattr("clusterwhy.io.lazy_sample.SAMPLE_ROWS", 500)
    found = cw.explain(frame.lazy(), "segment")
    assert found.details.profile_table.n_sampled < 3000 and "other figures on the sample" in " ".join(
        found.summary.notes
    )

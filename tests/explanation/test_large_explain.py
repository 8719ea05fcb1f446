"""``explain`` on lazy tables: its counts are those of all rows, in every engine."""

import duckdb
import numpy as np
import polars as pl
import pytest
from outside_engines import spark  # noqa: F401
from sklearn.cluster import KMeans

import clusterwhy as cw
from clusterwhy.io import engines, lazy, lazy_cells, lazy_sample
from clusterwhy.models import counting

N_ROWS = 40_000


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(lazy_sample, "SAMPLE_ROWS", 4000)
    monkeypatch.setattr(lazy, "MOST_TEXT_BYTES", 0)
    monkeypatch.setattr(lazy, "MOST_CELLS", 0)


@pytest.fixture(scope="module")
def rows():
    """Sorted by cluster. One has 12 rows, one lies in two far corners, and some rows have no label."""
    rng = np.random.default_rng(0)
    labels = np.repeat([-1, 0, 1, 2, 3], [400, 23_588, 10_000, 6000, 12])
    corner = np.where(labels == 2, rng.choice([-6, 6], N_ROWS), 0)
    x = rng.normal(corner + 60 * (labels == 3), 1 + 3 * (labels == -1))
    columns = {
        "a.b": np.where(rng.random(N_ROWS) < 0.02, np.nan, x.round(3)),
        "twin": (x + rng.normal(0, 0.1, N_ROWS)).round(3),
        "plan": np.where((labels == 1) ^ (rng.random(N_ROWS) < 0.03), "Plus", "Basic"),
        "revenue": np.where(labels == 3, 1000.0, rng.integers(1, 4, N_ROWS)),
        "segment": pl.Series(labels).scatter(np.arange(500, 20_000, 100), None),
    }
    return pl.DataFrame(columns)


def given_as(kind, rows, request):
    folder = request.getfixturevalue("tmp_path")
    if kind == "csv":
        rows.write_csv(folder / "rows.csv", separator=";", decimal_comma=True)
        return folder / "rows.csv"
    for at, part in enumerate(rows.iter_slices(15_000)):
        part.write_parquet(folder / f"{at}.parquet")
    if kind == "spark":
        return request.getfixturevalue("spark").read.parquet(str(folder))
    return {"folder": folder, "lazy": rows.lazy(), "duckdb": duckdb.from_arrow(rows.to_arrow())}[kind]


def counts(rule, inside, labels):
    return inside.sum(), (inside & (labels == rule.outcome)).sum(), (labels == rule.outcome).sum()


@pytest.mark.parametrize("kind", ["lazy", "folder", "csv", "duckdb", pytest.param("spark", marks=pytest.mark.engine)])
def test_every_count_is_that_of_all_rows(kind, rows, request, monkeypatch):
    table, heights = given_as(kind, rows, request), []

    def watched(frame):
        heights.append((result := engines.collected(frame)).height)
        return result

    for module in (lazy, lazy_cells, lazy_sample, counting):
        monkeypatch.setattr(module, "collected", watched)
    found = cw.explain(table, "segment", profile="revenue")
    assert 3000 < max(heights) < 5000
    known = rows.drop_nulls("segment")
    labels, fired = known["segment"].to_numpy(), found.rules.fired(known)
    assert found.summary.n_rows == N_ROWS
    assert {c.label: c.size for c in found.clusters} == dict(known["segment"].value_counts().rows())
    assert "no label: 195 rows" in repr(found)
    for at, rule in enumerate(found.rules):
        assert (rule.n_rows, rule.n_right, rule.n_outcome) == counts(rule, fired == at, labels)
    swaps = [swap.rule for cluster in found.clusters for swap in cluster.stand_ins]
    for rule in (*found.descriptions.values(), *swaps):
        assert (rule.n_rows, rule.n_right, rule.n_outcome) == counts(rule, rule.covers(known), labels)
    first, second = found.clusters[2].better
    assert second.n_rows == (second.covers(known) & ~first.covers(known)).sum()
    assert swaps and found.descriptions[3].f1 == 1 and 3 in [rule.outcome for rule in found.rules]
    assert found.fidelity == pytest.approx(np.mean(found.predict(known) == labels), abs=0.003)
    assert 35_000 < found.summary.fidelity.n_rows < 36_500
    whales = 12_000 / known["revenue"].sum()
    assert found.clusters[3].figures[0].share_of_total == pytest.approx(whales, rel=0.03)
    drift = found.check(table, "segment")
    assert drift == found.check(rows, "segment")
    assert not drift.drifted and drift.fidelity.before == drift.fidelity.now


def test_the_seed_decides_the_sample(rows):
    table = lazy.scan(rows.lazy())
    first, again, other = (lazy_sample.draw(table, None, seed)[0] for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


def test_a_lazy_table_that_is_small_is_explained_as_in_memory(rows):
    few = rows.gather_every(10)
    found, expected = cw.explain(few.lazy(), "segment"), cw.explain(few, "segment")
    assert found.summary == expected.summary
    assert found.labels.tolist() == few["segment"].to_list()


@pytest.mark.parametrize("dtype", [pl.Float32, pl.String, pl.Categorical])
def test_rare_labels_of_any_type_are_kept(rows, dtype):
    typed = rows.with_columns(pl.col("segment").cast(dtype if dtype.is_float() else pl.String).cast(dtype))
    assert min(cluster.size for cluster in cw.explain(typed.lazy(), "segment").clusters) == 12


def test_spellings_of_a_label_are_counted_as_one(rows, tmp_path):
    names = pl.col("segment").replace_strict({1: "Savers", 0: "Others", 2: "SAVERS"}, default=None)
    rows.with_columns(names).write_csv(path := tmp_path / "rows.csv")
    assert {c.label: c.size for c in cw.explain(path, "segment").clusters} == {"Others": 23_393, "Savers": 16_000}


def test_labels_may_be_an_array_where_rows_have_an_order(rows):
    table = rows.drop("segment")
    found = cw.explain(table.lazy(), rows["segment"])
    assert repr(found.rules) == repr(cw.explain(rows.lazy(), "segment").rules)
    assert [cluster.size for cluster in found.clusters] == [23_393, 10_000, 6000, 12, 400]
    with pytest.raises(cw.InputError, match="no fixed order"):
        cw.explain(duckdb.from_arrow(table.to_arrow()), rows["segment"])
    with pytest.raises(cw.InputError, match="Got 5 labels for 40,000 rows"):
        cw.explain(table.lazy(), [0, 1, 0, 1, 0])


def test_without_labels_the_figures_say_that_they_are_the_samples(rows):
    table = rows.select("twin", "plan")
    found = cw.explain(table.lazy(), n_clusters=2)
    assert found.summary.n_rows == N_ROWS > 5000 > found.summary.n_labelled
    assert "held-out rows of the sample" in repr(found)
    assert f"{(found.predict(table) == 1).sum():,} in cluster 1" in found.summary.notes[0]


def test_a_fitted_model_labels_all_rows_or_the_sample(rows):
    table = rows.select("twin")
    whole, partial = (KMeans(3, n_init=1, random_state=0).fit(part) for part in (table, table.gather_every(7)))
    assert [c.size for c in cw.explain(table.lazy(), whole).clusters] == np.bincount(whole.labels_).tolist()
    found = cw.explain(table.lazy(), partial)
    assert found.summary.is_sampled and np.mean(found.predict(table) == partial.predict(table)) > 0.99


def test_a_rare_cluster_keeps_no_rule_that_is_mostly_wrong_on_all_rows():
    x = np.random.default_rng(0).random(400_000)
    labels = np.where(x < 0.5, 0, 1)
    labels[np.flatnonzero(x > 0.995)[:150]] = 2
    found = cw.explain(pl.LazyFrame({"x": x, "y": labels}), "y")
    assert [rule.outcome for rule in found.rules if rule.precision < 0.5] == []
    assert [rule.n_rows for rule in found.rules] == np.bincount(found.rules.fired({"x": x})).tolist()
    assert "No rule was found for cluster 2" in repr(found)


def test_rows_of_the_sample_are_not_passed_off_as_the_tables(rows, tmp_path):
    found = cw.explain(rows.lazy(), "segment")
    for ask in (lambda: found.labels, lambda: found.why(0)):
        with pytest.raises(cw.InputError, match="Only a sample"):
            ask()
    assert "cluster 3" in str(found.why(rows.row(-1, named=True)))
    found.save(tmp_path / "saved.json")
    assert cw.load(tmp_path / "saved.json").summary == found.summary


def test_a_column_of_measurements_is_refused_as_labels(rows):
    with pytest.raises(cw.InputError, match="continuous measurements"):
        cw.explain(rows.lazy(), "twin")

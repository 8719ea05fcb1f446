"""``explain`` from end to end."""

import pickle
from datetime import date, timedelta

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import load_wine, make_blobs
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clusterwhy as cw

RNG = np.random.default_rng(0)
N = 120
Y = np.arange(N) % 2
BLOBS, BLOB_LABELS = make_blobs(600, n_features=4, centers=3, random_state=1)


def either(first, second, dtype=None):
    return pd.Series([(first, second)[label] for label in Y], dtype=dtype)


AWKWARD = {
    "past float32": ("x", either(16_777_216, 16_777_217), "x <= 16777216"),
    "past float64": ("x", either(2**60, 2**60 + 1), f"x <= {2**60}"),
    "tiny": ("x", either(0, 1e-7), "x <= 0"),
    "gap": ("x", pd.Series(np.where(Y, RNG.random(N), np.nan)), "x is missing"),
    "category": ("x", pd.Series(np.where(Y, RNG.choice(["a", "b", "c"], N), "owner's")), "x is owner's"),
    "nullable": ("x", either(None, 3, "Int64"), "x is missing"),
    "Boolean": ("x", either(True, False, "boolean"), None),
    "float32": ("x", either(0.1, np.nextafter(np.float32(0.1), np.float32(1)), "float32"), None),
    "int8": ("x", either(-128, 127, "int8"), "x <= 0"),
    "infinity": ("x", either(5.0, np.inf), None),
    "both infinities": ("x", either(-np.inf, np.inf), "x <= 0"),
    "date": ("x", pd.to_datetime(either(date(2023, 12, 20), date(2024, 1, 9))), "x < 2024-01-01"),
    **{
        name: (name, either(1, 9), None)
        for name in ("class", "a=b", "Income (k$)", "owner's", "年收入", "column", 'a"b')
    },
}


@pytest.mark.parametrize("case", AWKWARD)
def test_text_predict_saved_file_and_sql_agree(case, tmp_path):
    name, cells, text = AWKWARD[case]
    table = pd.DataFrame({"noise": RNG.random(N), name: cells})
    result = cw.explain(table, Y)
    result.save(tmp_path / "saved.json")
    assert result.fidelity == 1
    assert result.descriptions[0].columns == (name,)
    assert text is None or str(result.descriptions[0]) == f"if {text} then 0"
    assert result.rules.predict(table).tolist() == Y.tolist()
    assert cw.load(tmp_path / "saved.json").predict(table).tolist() == Y.tolist()
    assert duckdb.from_df(table).project(result.to_sql()).fetchall() == [(label,) for label in Y]


def test_repeated_names_are_told_apart():
    table = pd.DataFrame(np.c_[RNG.random(N), Y + RNG.random(N) / 2], columns=["a", "a"])
    result = cw.explain(table, Y)
    assert result.rules.columns == ("a_1",)
    assert result.predict(table).tolist() == Y.tolist()
    assert duckdb.from_df(table).project(result.to_sql()).fetchall() == [(label,) for label in Y]


def test_every_library_gives_the_same_explanation(frame):
    days = [date(2024, 1, 1) + timedelta(at) for at in range(600)]
    columns = {"a": BLOBS[:, 0], "b": BLOBS[:, 1], "day": days, "segment": BLOB_LABELS}
    result = cw.explain(frame(columns), "segment")
    assert result.columns == {"a": "number", "b": "number", "day": "date"}
    assert str(result) == str(cw.explain(pl.DataFrame(columns), "segment"))


@pytest.mark.parametrize(
    ("names", "order"),
    [
        ([10, 2, 1], [1, 2, 10]),
        (["c10", "c2", "C1"], ["C1", "c2", "c10"]),
        ([-1, 7, 3], [3, 7, -1]),
        ([2.0, 1.0, 0.0], [0, 1, 2]),
    ],
)
def test_given_labels_are_kept(names, order):
    labels = np.array(names)[BLOB_LABELS]
    result = cw.explain(BLOBS, labels)
    assert [cluster.label for cluster in result.clusters] == order
    assert result.labels.tolist() == labels.tolist()
    assert list(result.descriptions) == list(result.drivers) == [label for label in order if label != -1]
    assert np.mean(result.predict(BLOBS) == labels) > 0.98


def test_a_cluster_of_one_row_is_kept_and_said_to_have_no_rule():
    result = cw.explain(BLOBS, np.r_[9, BLOB_LABELS[1:]])
    assert (result.clusters[-1].label, result.clusters[-1].size) == (9, 1)
    assert "No rule was found for cluster 9 (1 row)" in str(result)


def test_rows_without_a_label_are_skipped_and_keep_their_place():
    result = cw.explain(BLOBS, np.where(np.arange(600) < 50, np.nan, BLOB_LABELS))
    assert result.labels.tolist() == [None] * 50 + BLOB_LABELS[50:].tolist()
    assert "having no label: 50 rows" in str(result)
    assert (result.why(0).is_given, result.why(50).label) == (False, BLOB_LABELS[50])


def test_fitted_models_give_their_labels():
    table = pd.DataFrame(BLOBS * [1, 1000, 1, 1], columns=list("abcd"))
    on_scaled = KMeans(3, random_state=0).fit(StandardScaler().fit_transform(table))
    pipeline = make_pipeline(StandardScaler(), KMeans(3, random_state=0)).fit(table[::2])
    mixture, dense = GaussianMixture(3, random_state=0).fit(table), DBSCAN(1.2).fit(BLOBS)
    wider = table.assign(e=RNG.random(600))
    for model, expected in [
        (on_scaled, on_scaled.labels_),
        (pipeline, pipeline.predict(table)),
        (mixture, mixture.predict(table)),
        (dense, dense.labels_),
    ]:
        assert cw.explain(wider, model).labels.tolist() == expected.tolist()


@pytest.mark.parametrize("n_rows", [150, 2000, 8000])
def test_shuffled_labels_show_as_chance(n_rows):
    rng = np.random.default_rng(n_rows)
    result = cw.explain(rng.normal(size=(n_rows, 12)), rng.choice(3, n_rows, p=[0.5, 0.3, 0.2]))
    assert result.fidelity < result.summary.fidelity.baseline + 0.03
    assert "no better than chance" in str(result)


@pytest.mark.parametrize(("n_rows", "basis"), [(1000, "cross-validation"), (10_000, "held-out rows")])
def test_the_fidelity_foretells_new_rows(n_rows, basis):
    X, y = make_blobs(n_rows + 20_000, n_features=8, centers=4, cluster_std=6, random_state=2)
    result = cw.explain(X[:n_rows], y[:n_rows])
    figures = result.summary.fidelity
    wilson = binomtest(int(np.trace(figures.confusion)), figures.n_rows).proportion_ci(method="wilson")
    assert (figures.low, figures.high) == pytest.approx(tuple(wilson), abs=1e-5)
    assert figures.basis == basis
    assert figures.low - 0.01 < result.rules.score(X[n_rows:], y[n_rows:]) < figures.high + 0.01
    assert sum(rule.n_rows for rule in result.rules) == n_rows
    sizes = [step.rules.n_comparisons for step in result.curve]
    assert sizes == sorted(set(sizes))
    assert (sizes[0], result.curve[0].fidelity) == (0, pytest.approx(figures.baseline, abs=0.01))
    assert result.rules in [step.rules for step in result.curve]


def test_a_copy_of_the_labels_and_a_likely_code_are_pointed_out():
    table = pl.DataFrame(
        {"x": np.where(RNG.random(600) < 0.1, -200, BLOBS[:, 0]), "tier": np.array(list("abc"))[BLOB_LABELS]}
    )
    text = str(cw.explain(table, BLOB_LABELS))
    assert "'tier' copies the labels" in text and "tier is" in text and "missing=-200" in text
    assert "-200" not in str(cw.explain(table, BLOB_LABELS, missing=-200))


def test_protected_columns_stay_out_and_are_audited():
    table = pl.DataFrame({"sex": np.array(["f", "m"])[Y], "height": 165 + 14 * Y + RNG.normal(0, 2, N)})
    result = cw.explain(table, Y, protected="sex")
    assert result.rules.columns == ("height",)
    assert "Standing in for sex" in str(result)


def test_wine_has_a_cluster_driven_by_low_od280_flavanoids_and_hue():
    result = cw.explain(load_wine(as_frame=True).data)
    expected = {"low od280/od315_of_diluted_wines", "low flavanoids", "low hue"}
    assert len(result.clusters) == 3
    assert any(expected <= set(list(words.values())[:5]) for words in result.directions.values())
    assert all(list(found.values()) == sorted(found.values(), reverse=True) for found in result.drivers.values())


def test_printing_computes_no_details():
    result = cw.explain(BLOBS, BLOB_LABELS)
    assert "held-out rows" in str(result)
    assert not {"surrogate", "traits", "stability", "curve", "baseline"} & set(vars(result.context))


def test_new_names_reach_every_output(tmp_path):
    original = cw.explain(BLOBS, BLOB_LABELS - 1)
    result = original.rename({0: "Savers", "1": "O'Neill"})
    expected = np.array(["noise", "Savers", "O'Neill"])[original.predict(BLOBS) + 1].tolist()
    result.save(tmp_path / "saved.json")
    result.report(tmp_path / "report.html")
    table = pd.DataFrame(BLOBS, columns=["x0", "x1", "x2", "x3"])
    assert result.predict(BLOBS).tolist() == cw.load(tmp_path / "saved.json").predict(BLOBS).tolist() == expected
    assert [row[0] for row in duckdb.from_df(table).project(result.to_sql()).fetchall()] == expected
    assert list(result.descriptions) == list(result.drivers) == ["Savers", "O'Neill"]
    assert set(result.labels) == {rule.outcome for rule in result.curve[-1].rules} == set(expected)
    assert "Savers" in (tmp_path / "report.html").read_text()
    assert list(original.descriptions) == [0, 1]
    with pytest.raises(cw.InputError, match="same name"):
        result.rename({"Savers": "O'Neill"})


def test_an_explanation_can_be_sent_to_another_process():
    result = cw.explain(BLOBS, BLOB_LABELS)
    assert pickle.loads(pickle.dumps(result)).drivers == result.drivers


@pytest.mark.parametrize("n_rows", [2, 3, 5, 9])
def test_the_smallest_tables_are_explained(n_rows, tmp_path):
    for labels in (None, Y[:n_rows]):
        result = cw.explain(BLOBS[:n_rows], labels)
        result.report(tmp_path / "report.html")
        assert sum(cluster.size for cluster in result.clusters) == n_rows


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        (np.zeros(600, int), {}, "only one cluster"),
        (np.full(600, -1), {}, "Every row is noise"),
        (np.full(600, np.nan), {}, "All the labels are missing"),
        (BLOB_LABELS[:-1], {}, "599 labels for 600 rows"),
        ("segmnt", {}, "Did you mean 'segment'"),
        ("segment", {"exclude": ["a", "b"]}, "No column is left"),
        ("segment", {"n_clusters": 3}, "labels are given"),
        (KMeans(3), {}, "not fitted"),
        (DBSCAN(), {}, "Fit it first"),
        (None, {"method": "kmeens"}, "Did you mean 'kmeans'"),
        (None, {"kinds": {"a": "colour"}}, "no kind 'colour'"),
    ],
)
def test_a_mistake_gets_one_clear_line(labels, options, cause):
    with pytest.raises(cw.InputError, match=cause) as caught:
        cw.explain(pl.DataFrame({"a": BLOBS[:, 0], "b": BLOBS[:, 1], "segment": BLOB_LABELS}), labels, **options)
    assert "\n" not in str(caught.value)


def test_measurements_are_refused_as_labels():
    with pytest.raises(cw.InputError, match="limit is 1,000"):
        cw.explain(RNG.random((1500, 2)), RNG.random(1500))


@pytest.mark.data
def test_every_real_clustering_is_explained_well(shared):
    paths = sorted((shared / "cases").glob("*.parquet"))
    results = [cw.explain(path, "cluster", exclude="held_out") for path in paths]
    assert len(results) == 12
    assert min(result.fidelity for result in results) > 0.7
    assert all(result.rules.n_comparisons <= 4 * len(result.clusters) for result in results)


@pytest.mark.parametrize("n_rows", [300, 4000])
@pytest.mark.parametrize("budget", [None, 5])
def test_explain_and_extract_give_the_list_that_rule_list_gives(n_rows, budget):
    rows = np.random.default_rng(3).normal(size=(n_rows, 4))
    labels = np.argmax(rows[:, :3] + 0.5 * rows[:, 1:], axis=1)
    expected = cw.RuleList(budget, random_state=7).fit(rows, labels).rules_
    assert cw.explain(rows, labels, max_comparisons=budget, random_state=7).rules == expected
    assert cw.extract(labels, rows, max_comparisons=budget, random_state=7).rules == expected.rules
    assert budget is None or expected.n_comparisons <= budget

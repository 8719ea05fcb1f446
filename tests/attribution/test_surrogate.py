import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import minmax_scale

from clusterwhy import tree_shap
from clusterwhy.attribution.surrogate import fit_surrogate
from clusterwhy.data.labels import read_labels
from clusterwhy.data.loading import load_table

pytestmark = pytest.mark.filterwarnings("error")


def surrogate(data, labels, random_state=0):
    return fit_surrogate(load_table(data, screen=False).table, read_labels(labels, len(labels)), random_state)


def strongest(found, label):
    return next(iter(found.directions[label].values()))


def test_one_wine_cluster_is_low_in_od280_flavanoids_and_hue():
    wines = load_wine(as_frame=True).data
    labels = KMeans(3, n_init=10, random_state=0).fit_predict(minmax_scale(wines))
    found = surrogate(wines, labels)
    top = list(found.directions[np.bincount(labels).tolist().index(54)].values())[:5]
    assert {"low od280/od315_of_diluted_wines", "low flavanoids", "low hue"} <= set(top)
    assert (found.n_fitted, len(found.sample)) == (178, 178)
    forest = RandomForestClassifier(oob_score=True, random_state=0).fit(wines, labels)
    assert found.fidelity == pytest.approx(forest.oob_score_, abs=0.03)
    full = np.abs(tree_shap(forest, wines).values).mean(axis=0)
    for label, drivers in found.drivers.items():
        assert list(drivers.values()) == sorted(drivers.values(), reverse=True)
        assert np.corrcoef([drivers[name] for name in wines], full[:, label])[0, 1] > 0.85


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    n = 1500
    return pd.DataFrame(
        {
            "vast": np.where(rng.random(n) < 0.05, np.inf, 1e300 * rng.normal(size=n)),
            "tiny": 1e-30 * rng.random(n),
            "partial": np.where(rng.random(n) < 0.3, np.nan, rng.random(n)),
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(60, size=n), "s"),
            "plan": rng.choice(["Basic", "Plus", "Two year", None], n),
            "city": [f"city {code}" for code in rng.integers(200, size=n)],
            "serial": 2**60 + 10**6 * rng.integers(9, size=n),
            "empty": np.nan,
        }
    )


@pytest.mark.parametrize(
    ("inside", "words", "opposite"),
    [
        (lambda t: t.vast > 1e300, "high vast", "low vast"),
        (lambda t: t.tiny.between(3e-31, 7e-31), "mid-range tiny", "low or high tiny"),
        (lambda t: t.partial.isna(), "partial is missing", "partial is not missing"),
        (lambda t: t.when.dt.second < 20, "early when", "late when"),
        (lambda t: t.serial > 2**60 + 5 * 10**6, "high serial", "low serial"),
        (lambda t: t.plan == "Two year", "plan is Two year", "plan is not Two year"),
        (lambda t: t.plan.isna(), "plan is missing", "plan is not missing"),
    ],
)
def test_the_deciding_column_comes_first_with_its_direction(mixed, inside, words, opposite):
    found = surrogate(mixed, inside(mixed))
    assert (strongest(found, True), strongest(found, False)) == (words, opposite)
    assert found.fidelity > 0.97
    first, *others = found.drivers[True].values()
    assert found.drivers[True]["city"] < first / 20 > max(others) / 4
    assert (found.drivers[True]["empty"], found.directions[True]["empty"]) == (0, "empty")


def test_many_categories_rank_first_if_they_decide(mixed):
    found = surrogate(mixed, mixed.city.str[5:].astype(int) % 3)
    assert found.fidelity > 0.95
    assert strongest(found, 0).startswith("city is city ")
    assert strongest(found, 0).endswith(", among others")


def test_random_labels_get_a_fidelity_of_chance(mixed):
    rng = np.random.default_rng(1)
    assert surrogate(mixed[:600], rng.integers(2, size=600)).fidelity < 0.57
    assert surrogate(rng.normal(size=(200, 1000)), np.arange(200) % 2).fidelity < 0.62


def test_new_rows_get_one_value_for_each_column_and_they_add_up(mixed):
    labels = np.where(mixed.plan == "Plus", "a", np.where(mixed.tiny > 5e-31, "b", "c"))
    found = surrogate(mixed, labels)
    np.testing.assert_allclose(found.base_values, [np.mean(labels == label) for label in "abc"])
    np.testing.assert_array_equal(found.attribute(found.sample), found.values)
    values = found.attribute(mixed[:200].assign(city="elsewhere", vast=-np.inf))
    assert values.shape == (200, 8, 3)
    probabilities = found.base_values + values.sum(axis=1)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.min() == pytest.approx(0, abs=1e-12)
    assert np.mean(np.array([*"abc"])[probabilities.argmax(axis=1)] == labels[:200]) > 0.97


def test_a_large_table_is_sampled_and_keeps_a_rare_cluster():
    X = np.random.default_rng(0).normal(size=(100_000, 4))
    labels = (X[:, 0] > 0).astype(int)
    X[:12, 3], labels[:12] = 9, 2
    found = surrogate(X, labels)
    assert len(found.sample) < found.n_fitted < 11_000
    assert np.count_nonzero(found.sample.values["x3"] == 9) == 12
    assert found.weights.sum() == pytest.approx(100_000)
    assert [strongest(found, label) for label in range(3)] == ["low x0", "high x0", "high x3"]


def test_two_thousand_columns():
    X = np.random.default_rng(0).normal(size=(300, 2000))
    found = surrogate(X, X[:, 1234] > 0)
    assert strongest(found, True) == "high x1234"
    assert len(found.drivers[True]) == len(found.directions[True]) == 2000
    assert np.abs(found.attribute(X[:20])).sum(axis=(0, 2)).argmax() == 1234


@pytest.mark.parametrize("n_rows", [600, 4000])
def test_two_hundred_clusters(n_rows):
    X, labels = make_blobs(n_rows, 5, centers=200, cluster_std=0.05, random_state=0)
    found = surrogate(X, labels)
    assert found.values.shape == (min(n_rows, 800), 5, 200)
    assert found.fidelity > 0.95


def test_the_seed_alone_decides(mixed, monkeypatch):
    results = []
    for threads, seed in (("1", 0), ("3", 0), ("3", 1)):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        results.append(surrogate(mixed[:200], mixed.tiny[:200] > 5e-31, seed).drivers)
    assert results[0] == results[1] != results[2]

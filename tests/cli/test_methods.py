"""``explain`` with each clustering method, from the command and from Python."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clusterwhy as cw
from clusterwhy.data.loading import load_table
from clusterwhy.methods import registry

METHODS = list(registry.METHODS)
SIZES = [90, 60, 40]
TRUTH = np.repeat([0, 1, 2], SIZES)


@pytest.fixture(scope="module")
def customers():
    """Three groups, two of which the column of largest numbers does not tell apart."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "income": rng.normal(np.array([30_000, 90_000, 90_000])[TRUTH], 3000).round(),
            "visits": rng.normal(np.array([2, 2, 9])[TRUTH], 0.3).round(2),
            "plan": np.array(["Basic", "Plus", "Gold"])[TRUTH],
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(700 * TRUTH + rng.integers(0, 90, 190), "D"),
        }
    )
    table.loc[[3, 100], "visits"] = np.nan
    return table


@pytest.fixture(scope="module")
def path(customers, tmp_path_factory):
    customers.to_csv(path := tmp_path_factory.mktemp("methods") / "customers.csv", index=False)
    return path


@pytest.mark.parametrize("name", METHODS)
def test_each_method_finds_the_groups_with_no_options(command, path, name):
    run = command("explain", path, "--method", name.upper(), "--json")
    assert run.status == 0 and [cluster["size"] for cluster in json.loads(run.out)["clusters"]] == SIZES


@pytest.mark.parametrize("name", sorted(set(METHODS) - {"auto", "classix", "kmeans", "mixture", "density", "beef"}))
@pytest.mark.parametrize("n_clusters", [2, 3])
def test_the_rules_give_the_labels_which_are_numbered_by_size(customers, name, n_clusters):
    shuffled = customers.sample(frac=1, random_state=0)
    found = registry.cluster(name, load_table(shuffled).table, n_clusters, 0)
    sizes = np.bincount(found.labels.to_array()).tolist()
    assert np.array_equal(found.rules.predict(shuffled), found.labels.to_array())
    assert len(sizes) == n_clusters and sizes == sorted(sizes, reverse=True)


def test_saved_rules_give_the_clusters_again(command, path, customers, tmp_path):
    run = command("explain", path, "--method", "imm", "--clusters", "3", "--save", tmp_path / "rules.json")
    assert "3 clusters by IMM" in run.out and "cost the same as those of k-means" in run.out
    assert np.array_equal(cw.load(tmp_path / "rules.json").rules.predict(customers), TRUTH)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--method cream --max-depth 1", "2 clusters by CREAM"),
        ("--method exact --max-components 4 --scaling minmax", "OrCHiD chose"),
        ("--method exshallow --depth-factor 0 --max-leaves 6 --clusters 4", "4 clusters by ExShallow"),
        ("--method classix --radius 0.5 --min-size 50 --noise --merging distance", "and so noise: 40 rows"),
    ],
)
def test_options_reach_the_method(command, path, options, words):
    assert words in command("explain", path, *options.split()).out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--radius 1", "--radius does not suit auto. It needs --method classix."),
        ("--method cream --max-leaves 4", "--max-leaves does not suit cream"),
        ("--method cream --max-depth 2 --clusters 3", "Give only one"),
        ("--method clasix --radius 1", "Did you mean 'classix'"),
        ("--method classix --radius 50", "Try a smaller radius"),
        ("--method classix --radius 0", "radius must be a positive number"),
        ("--method imm --clusters 195", "Cannot make 195 clusters from 190 distinct rows"),
        ("--method exact --clusters 1", "--clusters must be a whole number of at least 2"),
        ("--method exact --max-depth 0", "--max-depth must be a whole number"),
        ("--method beef --boxes 0", "--boxes must be a whole number"),
        ("--method beef --min-purity 2", "--min-purity must be a number between 0 and 1"),
    ],
)
def test_a_mistake_is_one_line(command, path, options, words):
    run = command("explain", path, *options.split())
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1) and words in run.err


@pytest.mark.parametrize(
    ("model", "n_clusters", "has_rules"),
    [
        (cw.ThresholdTree(3, method="imm"), None, True),
        (cw.OrCHiD(), 3, True),
        (cw.CLASSIX(0.5), None, False),
        (AgglomerativeClustering(), 3, False),
        (GaussianMixture(), 3, False),
        (DBSCAN(1.0), None, False),
        (make_pipeline(StandardScaler(), cw.ThresholdTree(method="imm")), 3, True),
        (make_pipeline(StandardScaler(), cw.CREAM()), 3, True),
        (make_pipeline(StandardScaler(), PCA(2), cw.ThresholdTree(3)), None, False),
    ],
    ids=repr,
)
def test_any_clusterer_is_cloned_and_fitted(customers, model, n_clusters, has_rules):
    found = registry.cluster(model, load_table(customers).table, n_clusters, 0)
    assert adjusted_rand_score(TRUTH, found.labels.to_array()) == 1 and not hasattr(model, "n_features_in_")
    assert np.array_equal(found.rules.predict(customers), TRUTH) if has_rules else found.rules is None


@pytest.mark.parametrize(
    ("method", "words"), [(DBSCAN(), "own number"), (cw.CLASSIX(), "not both"), (cw.CREAM, "such as CREAM()")]
)
def test_a_clusterer_that_cannot_give_the_number_is_refused(customers, method, words):
    with pytest.raises(cw.InputError, match=words):
        cw.explain(customers, method=method, n_clusters=3)


def test_a_message_names_the_option_in_the_command_and_the_parameter_in_the_library(command, path):
    assert "--clusters." in command("explain", path, "--method", "kmeans").out
    assert "n_clusters." in str(cw.explain(path, method="kmeans"))

"""The verdict, on tables whose truth is known."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

import clusterwhy as cw
from clusterwhy.analysis.verdict import fidelity_level

CENTRES = [[0, 0], [10, 0], [0, 10]]


def verdict(explanation, question):
    answer = explanation.to_dict()["verdict"][question]
    return answer["level"], {doubt["kind"]: doubt["clusters"] for doubt in answer["doubts"]}


def test_clear_groups_are_reliable_and_the_summary_opens_so():
    explanation = cw.explain(make_blobs(600, centers=CENTRES, random_state=0)[0], n_clusters=3)
    assert verdict(explanation, "groups") == verdict(explanation, "rules") == ("reliable", {})
    size, answers = str(explanation).splitlines()[:2]
    assert size.startswith("600 rows, 2 columns, 3 clusters")
    assert answers == "Are the groups real? Reliable. Do the rules match them? Reliable."


@pytest.fixture(scope="module")
def segments():
    """One long cloud, which any sample cuts in the same places."""
    rng = np.random.default_rng(0)
    return cw.explain(rng.uniform(size=(900, 1)) + rng.normal(0, 0.05, (900, 3)), n_clusters=3, method="kmeans")


def test_stable_segments_of_one_crowd_are_to_be_used_with_care(segments):
    assert verdict(segments, "groups") == ("use with care", {"one crowd": []})
    assert "Use with care (stable segments, not natural groups)" in str(segments)


def test_merging_stable_segments_leaves_them_usable(segments):
    assert verdict(segments.merge([0, 1]), "groups") == ("use with care", {"one crowd": []})


@pytest.mark.parametrize("method", ["auto", "kmeans"])
def test_a_weak_split_casts_doubt_on_its_parts_alone_and_merging_them_undoes_it(method):
    X = make_blobs([300, 200, 100], centers=20 * np.eye(3, 6), random_state=0)[0]
    finer = cw.explain(X, n_clusters=3, method=method).split(1, 3)
    assert verdict(finer, "groups") == ("use with care", {"reshaped": [], "unstable clusters": [1, 3, 4]})
    assert finer.merge([1, 3]).clusters[1].stability < 0.95
    assert [cluster.stability for cluster in finer.merge([1, 3]).merge([4, 1]).clusters] == pytest.approx([1, 1, 1])


def test_the_unstable_parts_of_one_group_are_stable_once_merged():
    X = make_blobs([400, 100], centers=20 * np.eye(2, 6), random_state=0)[0]
    found = cw.explain(X, n_clusters=4, method="kmeans")
    parts = np.unique(found.labels[X[:, 0] > 10]).tolist()
    assert len(parts) == 3 and all(found.clusters[part].stability < 0.75 for part in parts)
    assert all(cluster.stability > 0.95 for cluster in found.merge(parts).clusters)


def test_only_kmeans_gets_its_cost_curve(tmp_path):
    X = make_blobs(300, centers=CENTRES, random_state=0)[0]
    for method in ("kmeans", "mixture"):
        cw.explain(X, method=method).report(tmp_path / "report.md")
        assert ("The spread left within" in (tmp_path / "report.md").read_text("utf-8")) == (method == "kmeans")


def test_one_cloud_has_no_real_groups():
    level, doubts = verdict(cw.explain(np.random.default_rng(0).normal(size=(600, 4)), n_clusters=3), "groups")
    assert level == "do not rely on it" and "weak" in doubts


def test_shuffled_labels_fail_both_questions():
    X, y = make_blobs(600, centers=CENTRES, random_state=0)
    explanation = cw.explain(X, np.random.default_rng(0).permutation(y))
    assert verdict(explanation, "groups")[0] == verdict(explanation, "rules")[0] == "do not rely on it"


def test_given_labels_are_not_called_real_and_a_lost_cluster_is_named():
    X, y = make_blobs([400, 400, 30], centers=CENTRES, random_state=0)
    explanation = cw.explain(X, y, max_comparisons=1).rename({2: "Few"})
    assert verdict(explanation, "groups") == ("use with care", {"untested": []})
    assert verdict(explanation, "rules") == ("use with care", {"lost clusters": ["Few"]})


def test_a_cluster_made_of_a_code_stands_beside_the_verdict(tmp_path):
    X = make_blobs(900, centers=[[20, 20, 20], [30, 30, 30]], random_state=0)[0].round(2)
    X[:150] = -200
    explanation = cw.explain(X, n_clusters=3)
    level, doubts = verdict(explanation, "groups")
    assert (level, doubts["made of a code"]) == ("do not rely on it", [explanation.labels[0]])
    explanation.report(tmp_path / "report.md")
    assert "-200 lies far" in (tmp_path / "report.md").read_text("utf-8").split("\n## ")[1]
    assert "made of a code" not in verdict(cw.explain(X, n_clusters=2, missing=[-200]), "groups")[1]


@pytest.mark.parametrize(
    ("share", "level"),
    [(0.896, "reliable"), (0.894, "use with care"), (0.746, "use with care"), (0.744, "do not rely on it")],
)
def test_a_threshold_applies_to_the_figure_as_it_prints(share, level):
    assert fidelity_level(share) == level

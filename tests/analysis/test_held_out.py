"""Stated figures against what the rules do on fresh rows."""

import numpy as np
import pytest

import clusterwhy as cw
from clusterwhy.analysis import detail


def slanted(rng, n_rows):
    X = rng.normal(size=(n_rows, 12))
    return X, np.argmax(X[:, :6].reshape(-1, 3, 2).sum(axis=2), axis=1)


def test_covers_and_right_are_those_of_fresh_rows():
    rng, stated, fitted = np.random.default_rng(0), [], []
    fresh, truth = slanted(rng, 5000)
    for _ in range(8):
        for cluster in cw.explain(*slanted(rng, 150)).clusters:
            inside, own = cluster.description.covers(fresh), truth == cluster.label
            true = np.array([inside[own].mean(), own[inside].mean()])
            stated.append((cluster.quality.covers, cluster.quality.right) - true)
            fitted.append((cluster.description.recall, cluster.description.precision) - true)
    assert np.abs(np.mean(stated, axis=0)).max() < 0.05 < 0.1 < np.mean(fitted)


def test_noise_gets_the_figures_of_chance_and_no_variations():
    explanation = cw.explain(np.random.default_rng(1).normal(size=(60, 500)), np.arange(60) % 3)
    clusters = explanation.to_dict()["clusters"]
    assert np.mean([cluster["right"] for cluster in clusters]) < 0.5
    assert not any(cluster["stand_ins"] for cluster in clusters)
    assert f"right for {clusters[0]['right']:.0%} of held-out" in "".join(
        str(explanation.why(row)) for row in (0, 3, 6)
    )


def test_of_very_many_clusters_only_the_largest_get_details(monkeypatch):
    segment = np.repeat(range(4), [30, 80, 40, 70])
    values = np.random.default_rng(0).normal(10 * segment)
    monkeypatch.setattr(detail, "MOST_IN_FULL", 3)
    monkeypatch.setattr(detail, "N_LARGEST", 2)
    result = cw.explain({"a": values, "b": np.exp(values / 5)}, segment)
    clusters = result.to_dict()["clusters"]
    assert all(cluster["covers"] > 0.9 for cluster in clusters)
    assert [cluster["label"] for cluster in clusters if cluster["nearest"]] == [1, 3]
    assert [label for label, kept in result.stability.items() if kept] == [1, 3]
    assert not clusters[0]["stand_ins"] and not clusters[2]["stand_ins"]
    assert result.contrast(0).b == 1


def test_copies_of_a_row_stay_in_one_fold():
    X = np.random.default_rng(0).normal(size=(60, 5))
    explanation = cw.explain(X.repeat(10, axis=0), (np.arange(60) % 2).repeat(10))
    figures = explanation.summary.fidelity
    assert figures.share < 0.75 and figures.high - figures.low > 0.2  # The interval of 60 rows, not of 600.
    assert np.mean([cluster.quality.right for cluster in explanation.clusters]) < 0.7


@pytest.mark.parametrize("are_clusters_single_rows", [False, True])
def test_natural_repeats_are_dealt_over_the_folds(are_clusters_single_rows):
    X = np.random.default_rng(0).integers(2, size=(200, 2))
    labels = 2 * X[:, 0] + X[:, 1]
    explanation = cw.explain(np.tile(labels[:, None], 6) if are_clusters_single_rows else X, labels)
    assert explanation.fidelity == 1 and all(cluster.quality.f1 == 1 for cluster in explanation.clusters)


def test_a_cluster_of_one_row_has_no_figures_and_says_why():
    labels = np.r_[2, np.arange(99) % 2]
    explanation = cw.explain({"x": np.random.default_rng(0).normal(10 * labels)}, labels)
    lone = explanation.to_dict()["clusters"][2]
    assert lone["covers"] is lone["right"] is None and lone["no_figures"] in str(explanation)
    assert explanation.stability[2] == {} and explanation.descriptions[2].recall == 1


def test_the_caution_names_the_cause():
    rng, labels = np.random.default_rng(0), np.arange(400) % 4
    clear = {"x": rng.normal(10 * labels)}
    assert "same order" in cw.explain({"x": np.arange(400) // 4 % 7}, labels).to_dict()["notes"][0]
    caution = cw.explain(clear, labels, max_comparisons=0).to_dict()["notes"][0]
    assert "max_comparisons=0" in caution and "order" not in caution
    few = cw.explain({"x": [1.1, 1.2, 5.1, 5.3, 9.2, 9.4]}, n_clusters=3).to_dict()["notes"]
    assert not any("order" in note or "do not explain" in note for note in few)


@pytest.mark.parametrize("n_rows", [120, 13_000])
def test_renaming_a_label_changes_no_rule_and_no_figure(n_rows):
    X, codes = slanted(np.random.default_rng(0), n_rows)

    def results(names):
        labels = np.array(list(names))[codes]
        explanation, described = cw.explain(X, labels), cw.describe(X, labels)
        lists = (explanation.rules, cw.RuleList(max_comparisons=6).fit(X, labels).rules_)
        return (
            [[(rule.conditions, names.index(rule.outcome)) for rule in rules] for rules in lists],
            [(described[name].conditions, explanation.summary.find(name).quality) for name in names],
            [(explanation.stability[name], explanation.profiles[name]) for name in names],
            explanation.fidelity,
        )

    assert results("ABC") == results("ZBC")

"""Labels meet the right rows, and stay the labels that they were."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.cluster import Birch, KMeans
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

import clusterwhy as cw

RNG = np.random.default_rng(0)
GROUP = RNG.integers(3, size=150)
ROWS = pd.DataFrame({"spend": RNG.normal(100.0 * GROUP, 5), "age": RNG.normal(40, 5, 150)})
LABELS = pd.Series(GROUP)


def explain_file(folder, labels, **options):
    pl.DataFrame({"spend": ROWS["spend"].to_numpy(), "seg": np.array(labels)[GROUP]}).write_csv(folder / "rows.csv")
    return cw.explain(folder / "rows.csv", "seg", **options)


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: cw.explain(X, y).rules,
        lambda X, y: cw.RuleList().fit(X, y).rules_,
        lambda X, y: cw.extract(y, X),
        lambda X, y: cw.BEEF().fit(X, y),
    ],
)
def test_a_series_in_another_order_is_aligned(fit):
    assert fit(ROWS, LABELS.sort_values()).predict(ROWS).tolist() == GROUP.tolist()


def test_scores_and_audits_align_too():
    rules, shuffled = cw.RuleList().fit(ROWS, LABELS).rules_, LABELS.sort_values()
    assert rules.score(ROWS, shuffled) == 1
    assert cw.describe(ROWS, shuffled) == cw.describe(ROWS, LABELS)
    side = (LABELS > 0).rename("side")
    assert cw.audit(rules, ROWS, side.sort_values(), answers=shuffled) == cw.audit(rules, ROWS, side, answers=LABELS)


def test_other_keys_go_by_position_only_beside_a_default_index():
    named = ROWS.set_axis(range(1000, 1150))
    assert cw.RuleList().fit(named, LABELS).predict(named).tolist() == GROUP.tolist()
    with pytest.raises(cw.InputError, match="index of the labels"):
        cw.explain(named, LABELS.set_axis(range(1001, 1151)))


def test_a_models_own_series_is_in_the_order_of_its_rows():
    shuffled = ROWS.sample(frac=1, random_state=0)
    rules = cw.extract(lambda rows: pd.Series(np.where(rows["spend"] > 50, "high", "low")), shuffled)
    assert (rules.predict(ROWS) == "high").tolist() == (GROUP > 0).tolist()


@pytest.mark.parametrize("model", [GaussianMixture(3, random_state=0), KMeans(3, random_state=0), Birch()])
def test_a_model_of_a_scaled_copy_is_refused(model):
    raw = ROWS.to_numpy()
    assert len(cw.explain(raw[:100], model.fit(raw[50:140])).clusters) == 3
    with pytest.raises(cw.InputError, match="scaled copy"):
        cw.explain(raw[:100], model.fit(scale(raw)))


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["1.1", "1.10", "1.2"], ["1.1", "1.2", "1.10"]),
        (["1.0", "1", "2e0"], [1, 2]),
        (["0.5", "1", "1.5"], [0.5, 1, 1.5]),
    ],
)
def test_different_texts_are_different_labels_unless_whole(tmp_path, written, read):
    assert [cluster.label for cluster in explain_file(tmp_path, written).clusters] == read


def test_a_missing_code_of_the_labels_sets_rows_apart(tmp_path):
    assert [c.label for c in explain_file(tmp_path, [0, 1, 2], missing={"seg": 0}).clusters] == [1, 2]
    assert [c.label for c in explain_file(tmp_path, [0, 1, 2], missing=0).clusters] == [0, 1, 2]


def test_minus_one_is_noise_among_words(tmp_path):
    explanation = explain_file(tmp_path, ["-1", "a", "b"])
    assert [cluster.is_noise for cluster in explanation.clusters] == [False, False, True]
    assert "noise" in str(explanation)


def test_a_negative_seed_is_refused():
    with pytest.raises(cw.InputError, match="random_state"):
        cw.explain(ROWS, LABELS, random_state=-1)
    with pytest.raises(cw.InputError, match="random_state"):
        cw.RuleList(random_state=-1).fit(ROWS, LABELS)

import numpy as np
import pytest
from sklearn.datasets import load_iris, make_blobs
from sklearn.model_selection import train_test_split

import clusterwhy as cw
from clusterwhy.data.loading import load_table
from clusterwhy.data.target import read_target
from clusterwhy.methods.exact_cream import estimators
from clusterwhy.methods.tuning.search import held_out

FLOWERS, SPECIES = load_iris(return_X_y=True)
both = pytest.mark.parametrize("method", [cw.ExACT, cw.CREAM])


@both
def test_three_rules_reach_the_published_accuracy_on_iris(method):
    scores = []
    for seed in range(200, 210):
        train, test, known, truth = train_test_split(FLOWERS, SPECIES, stratify=SPECIES, random_state=seed)
        tuned = cw.OrCHiD(method(), max_rules=3).fit(train, known)
        assert len(tuned.rules_) <= 3
        scores.append(tuned.score(test, truth))
    assert np.mean(scores) >= 0.93


@both
def test_trials_can_be_repeated_and_come_close_to_a_grid(method):
    tuned = cw.OrCHiD(method()).fit(FLOWERS, SPECIES)
    fitted, held = held_out(150, read_target(load_table(FLOWERS).table, SPECIES), np.random.default_rng(0))

    def trial(depth, threshold):
        model = method(depth, threshold).fit(FLOWERS[fitted], SPECIES[fitted])
        return 1 - model.score(FLOWERS[held], SPECIES[held]), len(model.rules_)

    for row in tuned.results_[::3]:
        assert trial(row["depth"], row["threshold"]) == pytest.approx((row["loss"], row["rules"]))
    least = min(trial(depth, threshold)[0] for depth in (1, 2, 4) for threshold in (0, 0.1, 0.4))
    assert tuned.best_estimator_.max_depth >= 2 and tuned.best_by_loss_["loss"] <= least + 0.03


def test_each_winner_is_the_least_of_the_table():
    X, y = make_blobs(400, centers=7, cluster_std=2, random_state=0)
    tuned = cw.OrCHiD(readability_tradeoff=0.5).fit(X, y)
    for measure in ("score", "loss", "rules"):
        assert getattr(tuned, f"best_by_{measure}_")[measure] == min(row[measure] for row in tuned.results_)
    best = tuned.best_by_score_
    assert tuned.rules_ == cw.CREAM(best["depth"], best["threshold"]).fit(X, y).rules_


def test_without_a_target_the_silhouette_finds_the_blobs():
    X, y = make_blobs(400, centers=[[0, 0], [10, 0], [0, 10], [10, 10]], random_state=0)
    assert cw.OrCHiD().fit(X).score(X, y) == 1
    assert len(cw.OrCHiD(max_rules=3).fit(X).rules_) == 3


def test_a_perfect_single_split_ends_the_search():
    X = np.random.default_rng(0).normal(np.repeat([0, 20], 50))[:, None]
    tuned = cw.OrCHiD(cw.ExACT()).fit(X, np.repeat([0.5, 2.5], 50))
    assert [(row["depth"], row["loss"], row["rules"]) for row in tuned.results_] == [(1, 0, 2)]


def test_trials_share_their_splits(monkeypatch):
    split, original = [], estimators.choose_box
    monkeypatch.setattr(estimators, "choose_box", lambda *args: split.append(args[1].tobytes()) or original(*args))
    given = cw.CREAM()
    tuned = cw.OrCHiD(given).fit(FLOWERS, SPECIES)
    assert len(split) == len(set(split)) < len(tuned.results_) and not hasattr(given, "rules_")

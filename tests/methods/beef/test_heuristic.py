"""The heuristic's measures, recounted from its printed boxes."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_moons

from clusterwhy import BEEF
from clusterwhy.methods.beef import heuristic


def blobs(seed, n_rows=1200):
    X, y = make_blobs(n_rows, 5, centers=4, cluster_std=3.5, random_state=seed)
    return pd.DataFrame(X, columns=list("abcde")), y


def recounted(model, X, y):
    """Purity, overlap and inclusion, with pandas reading each box's text."""
    inside = np.array([X.eval(re.fullmatch("if (.*) then .*", str(box))[1]) for box in model.boxes_])
    right = [np.bincount(y[rows]).max() for rows in inside]
    assert [(box.n_rows, box.n_right) for box in model.boxes_] == list(zip(inside.sum(axis=1), right, strict=True))
    return sum(right) / inside.sum(), np.mean(inside.sum(axis=0) > 1), np.mean(inside.any(axis=0))


@pytest.mark.parametrize("seed", range(5))
def test_the_measures_are_those_of_the_printed_boxes_and_the_shortfall_never_rises(seed):
    X, y = blobs(seed)
    model = BEEF(min_purity=0.97, max_overlap=0.02, min_inclusion=0.95).fit(X, y)
    purity, overlap, inclusion = recounted(model, X, y)
    assert model.shares_ == pytest.approx((purity, overlap, inclusion))
    assert all(later <= earlier for earlier, later in pairwise(model.history_))
    met = [purity >= 0.97, overlap <= 0.02, inclusion >= 0.95]
    assert [word == "meets" for word in re.findall("meets|misses", model.notes_[1])] == met
    assert (model.solver_, model.optimal_, model.bound_) == ("heuristic", False, None)
    assert all(len(box.columns) <= 3 for box in model.boxes_)
    assert all(first.precision >= second.precision for first, second in pairwise(model.boxes_))


def test_separated_blobs_get_one_perfect_box_each():
    X, y = make_blobs(900, centers=[(0, 0), (20, 0), (0, 20)], random_state=0)
    model = BEEF(solver="heuristic").fit(X, y)
    assert (model.shares_, len(model.boxes_)) == ((1, 0, 1), 3)


def test_a_label_in_two_places_gets_two_boxes():
    X, corner = make_blobs(800, centers=[(0, 0), (20, 0), (20, 20), (0, 20)], random_state=0)
    model = BEEF(solver="heuristic").fit(X, corner % 2)
    assert (model.shares_, len(model.boxes_)) == ((1, 0, 1), 4)


@pytest.mark.parametrize(("purity", "inclusion"), [(1.0, 0.5), (0.8, 1.0)])
def test_the_thresholds_steer_the_boxes(purity, inclusion):
    X, y = make_moons(1500, noise=0.15, random_state=0)
    shares = BEEF(min_purity=purity, min_inclusion=inclusion).fit(X, y).shares_
    assert shares.purity >= purity
    assert shares.inclusion >= inclusion


def test_a_sample_is_declared_and_the_counts_are_on_all_rows(monkeypatch):
    monkeypatch.setattr(heuristic, "SEARCHED_ROWS", 1000)
    X, y = blobs(0, 5000)
    model = BEEF(solver="heuristic").fit(X, y)
    assert model.shares_ == pytest.approx(recounted(model, X, y))
    assert "sample of 1,000 rows" in model.notes_[2]


@pytest.mark.parametrize("width", [1, 2])
def test_boxes_and_features_stay_within_what_was_asked(width):
    model = BEEF(6, width, ["e"], solver="heuristic").fit(*blobs(1))
    assert len(model.boxes_) <= 6
    assert all(len({*box.columns, "e"}) <= width for box in model.boxes_)


def test_the_boxes_are_the_same_on_one_thread(monkeypatch):
    model = BEEF(min_purity=0.99)
    boxes = model.fit(*blobs(2)).boxes_
    monkeypatch.setattr("clusterwhy.support.threads.n_threads", lambda: 1)
    assert model.fit(*blobs(2)).boxes_ == boxes


def test_a_rare_label_keeps_its_box_within_a_common_one():
    X = np.random.default_rng(0).random((2000, 2))
    is_rare = (abs(X - 0.5) < 0.12).all(axis=1)
    assert BEEF(solver="heuristic").fit(X, is_rare).predict(X)[is_rare].mean() > 0.9

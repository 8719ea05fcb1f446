"""``boxes="published"`` against a plain transcription of its steps, which shares no code with the library."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_iris, make_blobs, make_circles
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import train_test_split

import clusterwhy as cw
from clusterwhy.methods.exact_cream import candidates
from clusterwhy.models.rule import Leaf

FLOWERS, SPECIES = load_iris(return_X_y=True)
MIXTURE_SEED = int(np.random.default_rng(0).integers(2**31))
both = pytest.mark.parametrize("method", [cw.ExACT, cw.CREAM])


def within(X, low, high):
    return ((low <= X) & (high >= X)).all(axis=1)


class Transcription:
    """A tree is None for a leaf, or (low, high, inner tree, outer tree)."""

    def __init__(self, X, y, is_exact, threshold):
        self.X, self.y, self.is_exact, self.threshold = X, y, is_exact, threshold
        self.Z = (X - X.min(axis=0)) / np.ptp(X, axis=0)
        self.m = min(max(2 * X.shape[1], 4), 10)
        self.has_labels = y is not None and y.dtype.kind == "i"

    def error(self, rows):
        if self.y is None:
            return self.Z[rows].var(axis=0).sum() / self.Z.var(axis=0).sum()
        if self.has_labels:
            return 1 - np.bincount(self.y[rows]).max() / len(rows)
        return self.y[rows].std() / np.ptp(self.y)

    def components(self, rows):
        features = self.Z[rows]
        if self.has_labels:
            features = np.column_stack([features, *(self.y[rows] == label for label in np.unique(self.y[rows]))])
        elif self.y is not None:
            features = np.column_stack([features, (self.y[rows] - self.y.min()) / np.ptp(self.y)])
        for k in (2, 3):
            mixture = GaussianMixture(k, reg_covar=1e-4, n_init=3 if self.y is None else 1, random_state=MIXTURE_SEED)
            found = mixture.fit_predict(features)
            yield from (rows[found == component] for component in range(k))

    def clean(self, rows):
        if len(rows) <= self.m:
            return rows
        curve = np.sort(np.sort(cdist(self.Z[rows], self.Z[rows]))[:, self.m - 1])
        below = [curve[0] + (curve[-1] - curve[0]) * at / (len(curve) - 1) - curve[at] for at in range(len(curve))]
        found = DBSCAN(2 * curve[np.argmax(below)], min_samples=self.m).fit_predict(self.Z[rows])
        return rows[found == np.bincount(found[found >= 0]).argmax()]

    def cost(self, rows, inside):
        if not self.is_exact:
            return round(sum(len(side) * self.error(side) for side in (rows[inside], rows[~inside])), 9)
        nearest = np.argsort(cdist(self.Z[rows], self.Z[rows]))[:, : self.m]
        pairs = [(a, b) for a in range(len(rows)) for b in nearest[a]]
        pairs = [(a, b) for a, b in pairs if not self.has_labels or self.y[rows[a]] == self.y[rows[b]]]
        return sum(inside[a] != inside[b] for a, b in pairs) / min(inside.sum(), (~inside).sum())

    def tree(self, rows, depth):
        if depth == 0 or self.error(rows) <= self.threshold or len(rows) < 4:
            return None
        X, options = self.X[rows], []
        for kept in map(self.clean, self.components(rows)):
            low, high = self.X[kept].min(axis=0), self.X[kept].max(axis=0)
            inside = within(X, low, high)
            if inside.sum() >= 2 and (~inside).sum() >= 2:
                volume = np.log(np.maximum(np.ptp(self.Z[kept], axis=0), 1e-3)).sum()
                options.append((self.cost(rows, inside), -volume, low, high, inside))
        if not options:
            return None
        *_, low, high, inside = min(options, key=lambda option: option[:2])
        for feature in range(X.shape[1]):
            for bounds, far in ((low, -np.inf), (high, np.inf)):
                before, bounds[feature] = bounds[feature], far
                if (within(X, low, high) != inside).any():
                    bounds[feature] = before
        outer = None if self.is_exact else self.tree(rows[~inside], depth - 1)
        return low, high, self.tree(rows[inside], depth - 1), outer

    def predict(self, depth, points):
        def leaf(tree, point):
            if tree is None:
                return ""
            return "i" + leaf(tree[2], point) if within(point[None], *tree[:2])[0] else "o" + leaf(tree[3], point)

        tree = self.tree(np.arange(len(self.X)), depth)
        leaves, answers = np.array([leaf(tree, row) for row in self.X]), {}
        for number, path in enumerate(np.unique(leaves)):
            if self.y is None:
                answers[path] = number
            else:
                values = self.y[leaves == path]
                answers[path] = np.bincount(values).argmax() if self.has_labels else values.mean()
        return np.array([answers[leaf(tree, point)] for point in points])


@both
@pytest.mark.parametrize("target", ["none", "labels", "numbers"])
@pytest.mark.parametrize("seed", range(3))
def test_it_answers_any_point_as_the_transcription_does(method, target, seed):
    rng = np.random.default_rng(seed)
    X, blob = make_blobs(240, n_features=2 + seed, centers=4, cluster_std=1.8, random_state=seed)
    X[:8] = rng.uniform(-15, 15, X[:8].shape)  # Outliers, for DBSCAN to drop.
    y = {"none": None, "labels": blob, "numbers": blob + rng.normal(0, 0.1, 240)}[target]
    points = np.vstack([X, rng.uniform(-18, 18, (500, X.shape[1]))])
    expected = Transcription(X, y, method is cw.ExACT, threshold=0.1).predict(3, points)
    assert len(set(expected)) > 1
    assert method(3, boxes="published").fit(X, y).predict(points) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(("method", "floor"), [(cw.ExACT, 0.89), (cw.CREAM, 0.91)])
def test_three_rules_classify_held_out_iris(method, floor):
    splits = [train_test_split(FLOWERS, SPECIES, stratify=SPECIES, random_state=seed) for seed in range(10)]
    tuner = cw.OrCHiD(method(boxes="published"), max_rules=3)
    assert np.mean([tuner.fit(train, known).score(test, truth) for train, test, known, truth in splits]) >= floor
    assert tuner.best_estimator_.boxes == "published"


@both
def test_the_mixtures_decide_the_boxes_on_labelled_iris(method, monkeypatch):
    assert method(boxes="published").fit(FLOWERS, SPECIES).score(FLOWERS, SPECIES) > 0.9
    monkeypatch.setattr(candidates, "_mixture_components", lambda points, *_: [np.arange(len(points))])
    assert method(boxes="published").fit(FLOWERS, SPECIES).score(FLOWERS, SPECIES) < 0.7


@both
def test_dbscan_changes_the_answers_on_iris_once_some_flowers_are_mislabelled(method, monkeypatch):
    """With the true labels alone it drops hardly a flower, and changes no rule."""

    def answers(seed):
        labels, wrong = SPECIES.copy(), np.random.default_rng(seed).choice(150, 6, replace=False)
        labels[wrong] = (labels[wrong] + 1) % 3
        return method(boxes="published").fit_predict(FLOWERS, labels)

    cleaned = [answers(seed) for seed in range(10)]
    monkeypatch.setattr(candidates, "_dense_clusters", lambda distances, _: np.zeros(len(distances), int))
    assert sum((answers(seed) != cleaned[seed]).any() for seed in range(10)) >= 3


def test_exact_parts_a_ring_from_its_core():
    X, y = make_circles(600, factor=0.25, noise=0.04, random_state=0)
    assert cw.ExACT(1, boxes="published").fit(X, y).score(X, y) > 0.98


def test_depth_never_adds_mistakes_to_cream():
    X, y = make_blobs(300, centers=6, cluster_std=2.5, random_state=4)
    scores = [cw.CREAM(depth, 0, boxes="published").fit(X, y).score(X, y) for depth in (1, 2, 3, 4)]
    assert scores == sorted(scores) and scores[0] < scores[-1]


def test_a_long_table_is_split_nearly_as_well_as_a_sample_of_it():
    X, y = make_blobs(20_000, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
    assert cw.CREAM(max_rules=3, boxes="published").fit(X, y).score(X, y) > 0.97


@both
def test_categories_dates_and_missing_values_are_ordinary_input(method):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], 80)
    X = pd.DataFrame(
        {
            "spend": np.where(rng.random(160) < 0.1, np.nan, rng.normal(100 + 800 * y, 20)),
            "plan": np.where(y, "Plus", rng.choice(["Basic", "Free"], 160)),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 90, 160) + 400 * y, "D"),
        }
    )
    model = method(boxes="published").fit(X, y)
    assert model.score(X, y) > 0.9 and np.array_equal(model.tight_rules_.predict(X), model.labels_)


@both
def test_identical_rows_give_one_rule(method):
    assert isinstance(method(boxes="published").fit(np.ones((20, 2)), np.arange(20) % 2).rules_.tree, Leaf)


def test_an_unknown_kind_of_box_is_refused():
    with pytest.raises(cw.InputError, match="published"):
        cw.CREAM(boxes="publish").fit(FLOWERS)

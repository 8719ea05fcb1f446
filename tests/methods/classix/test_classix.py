import re

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

import clusterwhy as cw
from clusterwhy.methods.classix.groups import lens_share

widths = pytest.mark.parametrize(("width", "radius"), [(1, 0.02), (2, 0.08), (5, 0.2)])
mergings = pytest.mark.parametrize("merging", ["distance", "density"])


def blobs(width, n_rows=500):
    return make_blobs(n_rows, n_features=width, centers=4, random_state=width)[0]


def scaled(X):
    centred = X - X.mean(axis=0)
    return centred / np.median(np.linalg.norm(centred, axis=1))


def pairs(matrix):
    return np.argwhere(np.triu(matrix, 1)).tolist()


@widths
@pytest.mark.parametrize("repeats", [1, 10])
def test_groups_are_those_of_a_greedy_pass_over_all_rows(width, radius, repeats):
    X = np.tile(blobs(width), (repeats, 1))
    points = scaled(X)
    scores = (points * np.linalg.svd(points, full_matrices=False)[2][0]).sum(axis=1)
    scores = points[:, 0] if width == 1 else -np.sign(scores[0]) * scores
    groups, starts = np.full(len(X), -1), []
    for row in np.argsort(scores, kind="stable"):
        if groups[row] < 0:
            groups[(groups < 0) & (np.linalg.norm(points - points[row], axis=1) <= radius)] = len(starts)
            starts.append(row)
    model = cw.CLASSIX(radius).fit(X)
    assert np.array_equal(model.groups_, groups) and np.array_equal(model.starting_points_, starts)
    assert not pairs(cdist(points[starts], points[starts]) <= radius)
    assert 0 < model.n_distances_ < len(X) * len(starts) / 4


@widths
@pytest.mark.parametrize("merge_tiny_groups", [True, False])
def test_distance_merging_gives_the_components_of_the_full_matrix(width, radius, merge_tiny_groups):
    X = blobs(width)
    model = cw.CLASSIX(radius, 4, reassign_outliers=False, merge_tiny_groups=merge_tiny_groups).fit(X)
    starts, may_link = scaled(X)[model.starting_points_], (np.bincount(model.groups_) >= 4) | merge_tiny_groups
    is_link = (cdist(starts, starts) <= 1.5 * radius) & may_link & may_link[:, None]
    expected = connected_components(is_link)[1][model.groups_]
    is_noise = np.bincount(expected)[expected] < 4
    assert model.links_.tolist() == pairs(is_link) and np.array_equal(model.labels_ < 0, is_noise)
    assert adjusted_rand_score(np.where(is_noise, -1, expected), model.labels_) == 1


@widths
def test_density_merging_links_the_groups_with_a_dense_overlap(width, radius):
    X = blobs(width)
    model, points = cw.CLASSIX(radius, merging="density").fit(X), scaled(X)
    starts = points[model.starting_points_]
    balls, lengths = 1 * (cdist(starts, points) <= radius), cdist(starts, starts) / radius
    counts = balls.sum(axis=1)
    is_link = (lengths < 2) & (balls @ balls.T >= lens_share(lengths**2, width) * np.minimum.outer(counts, counts))
    assert model.links_.tolist() == pairs(is_link) != []
    assert adjusted_rand_score(connected_components(is_link)[1], model.group_labels_) == 1


@pytest.mark.parametrize(("width", "distance"), [(1, 1.2), (2, 1.0), (3, 1.5), (10, 0.6)])
def test_the_lens_share_matches_random_points(width, distance):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(50_000, width))
    points *= rng.random((50_000, 1)) ** (1 / width) / np.linalg.norm(points, axis=1, keepdims=True)
    points[:, 0] -= distance
    assert lens_share(distance**2, width) == pytest.approx(np.mean(np.linalg.norm(points, axis=1) <= 1), abs=0.007)


@pytest.mark.peer
@mergings
@widths
def test_the_partition_is_that_of_classixclustering(width, radius, merging):
    from classix import CLASSIX

    X = blobs(width)
    theirs = CLASSIX(radius=radius, minPts=5, group_merging=merging, verbose=0).fit(X).labels_
    assert adjusted_rand_score(theirs, cw.CLASSIX(radius, 5, merging).fit_predict(X)) == 1


@mergings
def test_a_chain_is_a_shortest_way_along_real_links(merging):
    X = 100 * make_moons(400, noise=0.05, random_state=0)[0]
    model = cw.CLASSIX(0.17, merging=merging).fit(X)
    is_link = np.zeros((len(model.starting_points_),) * 2, bool)
    is_link[tuple(model.links_.T)] = True
    hops, starts = shortest_path(is_link, directed=False)[model.groups_[0]], X[model.starting_points_]
    reasons = [model.explain(0, row) for row in range(60)]
    for reason, n_hops in zip(reasons, hops[model.groups_], strict=False):
        assert reason.relation == {0: "group", np.inf: "apart"}.get(n_hops, "chain")
        assert len(reason.chain) == (n_hops if n_hops < np.inf else 0)
        for one, other, length in reason.chain:
            assert is_link[min(one, other), max(one, other)]
            assert length == pytest.approx(np.linalg.norm(starts[one] - starts[other]))
    assert {reason.relation for reason in reasons} == {"group", "chain", "apart"}


LINE = np.array([0.0, 0.1, 1.2, 1.3, 2.4, 6, 20, 20.1, 20.2])[:, None]


def test_a_small_cluster_joins_the_nearest_large_one_and_says_so():
    model = cw.CLASSIX(0.12, 3).fit(LINE)
    assert model.labels_.tolist() == [0] * 6 + [1] * 3 and model.reassigned_.tolist() == [3]
    assert (
        str(model.explain(3))
        == "Row 3 is in group 1, 0.1 from its starting point, row 2. The group is part of cluster 0."
    )
    assert "too small, so it joined" in str(model.explain(5))
    assert "only because a small cluster was moved" in str(model.explain(0, 5))
    assert "group 1 to group 2: 1.2 apart" in str(model.explain(0, 4))
    assert "are apart" in str(model.explain(0, 8)) and "both are in group 0" in str(model.explain(0, 1))
    assert "9 rows of 1 column into 5 groups of radius 0.12 (0.939" in str(model.explain())
    assert model.explain().starting_points[4] == {"group": 4, "row": 6, "size": 3, "cluster": 1, "values": {"x0": 20}}


@mergings
def test_a_small_cluster_can_be_noise(merging):
    model = cw.CLASSIX(0.2, 2, merging, reassign_outliers=False).fit(LINE)
    assert model.labels_[5] == -1 and model.predict([[6.1]]) == [-1] and "is noise" in str(model.explain(5))


def test_nothing_moves_if_no_cluster_is_large_enough(caplog):
    assert np.array_equal(cw.CLASSIX(0.12, 50).fit_predict(LINE), cw.CLASSIX(0.12).fit_predict(LINE))
    assert "No cluster reaches min_size=50" in caplog.text


def test_a_new_row_gets_the_cluster_of_the_nearest_starting_point():
    X, new = blobs(2), np.random.default_rng(0).uniform(-12, 12, (200, 2))
    model = cw.CLASSIX(0.08).fit(X)
    assert np.array_equal(model.predict(new), model.group_labels_[cdist(new, X[model.starting_points_]).argmin(axis=1)])


@pytest.mark.parametrize("n_rows", [600, 8000])
def test_the_automatic_radius_finds_two_moons(n_rows):
    X, y = make_moons(n_rows, noise=0.05, random_state=1)
    assert cw.CLASSIX("auto", "auto").fit(X).score(X, y) > 0.99


def test_the_automatic_radius_aims_for_a_number_of_clusters():
    X, _ = make_blobs(400, centers=[[0, 0], [8, 0], [40, 0], [48, 0]], cluster_std=0.7, random_state=0)
    assert [cw.CLASSIX("auto", "auto", target_clusters=k).fit_predict(X).max() + 1 for k in (2, 4)] == [2, 4]


@pytest.mark.parametrize("row", [9, -1, 0.5, {"x0": 1}])
def test_rows_are_given_by_position(row):
    with pytest.raises(cw.InputError, match="position, from 0 to 8"):
        cw.CLASSIX().fit(LINE).explain(row)


@pytest.mark.parametrize("merging", ["distance", "density"])
def test_too_much_work_is_refused_and_each_remedy_does(monkeypatch, merging):
    monkeypatch.setattr("clusterwhy.methods.classix.work._MOST_WORK", 1e9)
    X = np.random.default_rng(0).normal(size=(12_000, 12))
    with pytest.raises(cw.InputError, match="would take too long") as refusal:
        cw.CLASSIX(0.3, merging=merging).fit(X)
    radius, rows, effort = re.search(r"radius=(.*), or at most (.*) rows.*effort=(\d+)", str(refusal.value)).groups()
    assert cw.CLASSIX(float(radius), merging=merging).fit(X).explain().work <= 1e9
    assert cw.CLASSIX(0.3, merging=merging).fit(X[: int(rows.replace(",", ""))]).explain().work <= 1e9
    assert 1e9 < cw.CLASSIX(0.3, merging=merging, effort=int(effort)).fit(X).explain().work <= 1.1e9 * int(effort)

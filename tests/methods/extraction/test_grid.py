import itertools

import numpy as np
import pytest
from black_boxes import Recorder, n_matches, sectors, square, wave
from sklearn.feature_selection import f_classif, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression

import clusterwhy as cw
from clusterwhy.methods.extraction.axes import BoxSpace
from clusterwhy.methods.extraction.gridex import GridRefiner, count_parts


def quadrants(X):
    return 10.5 * (X[:, 0] > 0) + 21.0 * (X[:, 1] > 0)


@pytest.mark.parametrize("strategy", [2, 3, "adaptive", "top", {0: 4}, [3, "top"]], ids=str)
@pytest.mark.parametrize(("method", "model"), [(cw.GridEx, wave), (cw.GridEx, sectors), (cw.GridREx, wave)])
def test_each_training_row_is_in_exactly_one_region(method, model, strategy):
    X = square(150, 3)
    found = method(model, depth=2, strategy=strategy, min_examples=20).fit(X)
    assert (n_matches(found.regions_, X) == 1).all()
    assert [rule.n_rows for rule in found.regions_] == [rule.covers(X).sum() for rule in found.regions_]
    assert n_matches(found.regions_, 2 * square(1000, 3, seed=1)).max() == 1
    oracle = found._query_model(X)[0]
    assert found.rules_ == found.rules_.counted(oracle.table, oracle.target.labels)


@pytest.mark.parametrize(("model", "output"), [(wave, "constant"), (wave, "linear"), (sectors, "label")])
def test_no_pair_that_qualifies_is_left_among_siblings(model, output):
    X, threshold = square(3000), 0.06
    y, oracle = model(X), cw.CReEPy(model, output=output)._query_model(X)[0]
    grid = GridRefiner(BoxSpace(oracle), np.ones(2), 0, 100, np.random.default_rng(0))
    regions = grid.refine([grid.root()], np.array([8, 8]), threshold)

    def error(rows):
        if output == "constant":
            return y[rows].std() / np.ptp(y)
        return np.abs(LinearRegression().fit(X[rows], y[rows]).predict(X[rows]) - y[rows]).mean() / np.ptp(y)

    def label(rows):
        return max("abc", key=y[rows].tolist().count)

    n_adjacent = 0
    for one, other in itertools.permutations(regions, 2):
        same = (one.low == other.low) & (one.high == other.high)
        if same.sum() == 1 and (one.high == other.low)[~same].all():
            n_adjacent += 1
            both = np.r_[one.rows, other.rows]
            assert label(one.rows) != label(other.rows) if output == "label" else error(both) > threshold
    assert n_adjacent and len(regions) < 64
    if output != "label":
        assert [region.error for region in regions] == pytest.approx([error(region.rows) for region in regions])


def test_quadrants_give_four_regions_and_a_sign_two():
    X, new = square(), square(seed=1)
    four = cw.GridEx(quadrants).fit(X)
    assert (len(four.regions_), len(four.rules_), four.score(new, metric="mae")) == (4, 4, 0)
    two = cw.GridEx(lambda rows: 2.5 * (rows[:, 1] > 0)).fit(X)
    assert (len(two.regions_), two.rules_.columns, two.score(new, metric="mae")) == (2, ("x1",), 0)


def test_a_region_whose_cells_all_merge_again_is_split_more_finely():
    def stripe(rows):
        return (rows[:, 0] > 0.75) | (rows[:, 0] < -0.75)

    assert cw.GridEx(stripe).fit(square(width=1)).score(square(width=1, seed=1)) == 1


def test_a_column_split_at_one_level_only_stays_in_the_rules():
    found = cw.GridEx(quadrants, depth=2, strategy=[2, "top"], threshold=0).fit(square())
    assert found.rules_.columns == ("x0", "x1")


@pytest.mark.parametrize(("model", "statistic"), [(wave, f_regression), (sectors, f_classif)])
def test_importance_is_the_f_statistic_over_the_largest(model, statistic):
    X = square(width=4)
    expected = statistic(X, model(X))[0]
    assert list(cw.GridEx(model).fit(X).importances_.values()) == pytest.approx(expected / expected.max())


def test_a_column_gets_the_parts_of_the_highest_importance_that_it_reaches():
    assert count_parts("adaptive", np.array([0, 0.32, 0.33, 0.66, 0.67, 1])).tolist() == [1, 1, 2, 2, 3, 3]
    for given in ([0, 5], {"x1": 0.2}):
        assert cw.GridEx(wave, strategy="adaptive", importances=given).fit(square()).rules_.columns == ("x1",)


@pytest.mark.parametrize("method", [cw.GridEx, cw.GridREx])
@pytest.mark.parametrize("strategy", [2, 10, "adaptive"])
def test_fifty_columns_keep_to_the_limit_on_cells(method, strategy):
    model = Recorder(lambda X: np.sin(3 * X).sum(axis=1))
    found = method(model, strategy=strategy, threshold=0).fit(square(2000, 50))
    assert len(found.rules_) <= found.depth * found.max_cells + 1
    assert model.n_rows <= 2000 + 2 * found.depth * found.max_cells * found.min_examples


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1000, [1e-3, 1, 1e4])], ids=["normalised", "raw"])
def test_a_linear_model_gives_one_region_with_its_coefficients(shift, scale):
    weights = np.array([np.pi, -np.e, 1 / 7]) / scale
    (rule,) = cw.GridREx(lambda X: X @ weights + 0.25).fit((square(width=3) + shift) * scale).rules_
    assert [term.coefficient for term in rule.outcome.terms] == pytest.approx(weights, rel=1e-8)
    assert rule.outcome.intercept == pytest.approx(0.25, abs=1e-8 * (1 + 10 * shift))


def test_the_absolute_value_gives_two_slopes_that_extrapolate():
    found = cw.GridREx(lambda X: np.abs(X[:, 0]), threshold=0.01).fit(square(width=1))
    assert sorted(rule.outcome.terms[0].coefficient for rule in found.rules_) == [-1, 1]
    assert found.predict([[-7], [9]]).tolist() == [7, 9]


def test_repeated_columns_share_a_coefficient_and_few_rows_get_a_mean():
    X = square(width=1).repeat(2, axis=1)
    assert str(cw.GridREx(lambda rows: 2 * rows[:, 0]).fit(X).rules_.plain) == "always 0 + 1 * x0 + 1 * x1"
    few = cw.GridREx(wave, threshold=1, min_examples=0).fit(X[:3])
    assert few.rules_[0].outcome == pytest.approx(wave(X[:3]).mean(), abs=0.002)


def test_gridrex_refuses_labels():
    X = square()
    with pytest.raises(cw.InputError, match="answers labels, but linear outputs need numbers"):
        cw.GridREx(LogisticRegression().fit(X, X[:, 0] > 0)).fit(X)
    with pytest.raises(cw.InputError, match="need numbers, not labels such as"):
        cw.GridREx(sectors).fit(X)


@pytest.mark.parametrize("is_numeric", [False, True])
def test_importances_are_scikit_learns_f_statistics(is_numeric):
    X = square(300, 4)
    answers = X @ [3, 1, 0.5, 0] if is_numeric else np.digitize(X @ [3, 1, 0.5, 0], [-1, 1])
    scores = (f_regression if is_numeric else f_classif)(X, answers)[0]
    assert BoxSpace(cw.CART()._query_model(X, answers).oracle).importances() == pytest.approx(scores / scores.max())


def test_a_sample_and_the_leading_columns_guide_a_large_grid_but_all_rows_are_counted(monkeypatch):
    monkeypatch.setattr("clusterwhy.methods.extraction.axes._MOST_CELLS", 600)
    X = square(3000, 10)
    found = cw.GridEx(lambda rows: rows[:, 8] > 0, max_columns=2).fit(X)
    assert (found.rules_.columns, len(found.importances_)) == (("x8",), 10)
    assert [rule.n_rows for rule in found.rules_] == np.bincount(found.rules_.fired(X)).tolist()
    assert found.score(X) > 0.99

import itertools

import numpy as np
import pytest
from black_boxes import n_matches, sectors, square, wave

import clusterwhy as cw
from clusterwhy.models.simplify import conjoin


@pytest.mark.parametrize(("model", "n_points", "width"), [(wave, 1, 2), (wave, 4, 3), (sectors, 1, 3)])
def test_no_two_boxes_share_volume(model, n_points, width):
    X = square(width=width)
    found = cw.ITER(model, n_points=n_points, min_examples=50).fit(X)
    assert len(found.regions_) > 2
    for one, other in itertools.combinations(found.regions_, 2):
        assert conjoin(one.conditions + other.conditions) is None
    assert found.converged_
    assert (n_matches(found.regions_, X) == 1).all()
    assert found.score(square(width=width, seed=1)) > 0.75


def test_a_constant_model_ends_with_one_box():
    found = cw.ITER(lambda X: np.full(len(X), 2.5)).fit(square(width=3))
    assert (str(found.rules_.plain), len(found.regions_), found.converged_) == ("always 2.5", 1, True)


@pytest.mark.parametrize("border", [-0.63, 0.07, 0.37])
@pytest.mark.parametrize("step", [0.1, 0.02])
def test_the_border_of_a_step_is_found_within_one_step(border, step):
    found = cw.ITER(lambda X: 10.5 * (X[:, 0] > border), step=step, min_examples=50).fit(square())
    X = square(3000, seed=1)
    far = X[np.abs(X[:, 0] - border) > 2 * step]  # The range is 2.
    assert found.predict(far) == pytest.approx(10.5 * (far[:, 0] > border), abs=1.05)
    assert found.rules_.columns == ("x0",)


def test_running_out_is_reported_and_the_default_fits_the_rest():
    X = square()
    found = cw.ITER(wave, max_iterations=5).fit(X)
    left = n_matches(found.regions_, X) == 0
    assert not found.converged_
    assert found.coverage_ == pytest.approx(1 - left.mean())
    assert found.rules_[-1].outcome == pytest.approx(wave(X[left]).mean(), abs=0.002)


def test_fill_gaps_reaches_rows_that_growth_leaves():
    X = square(600, 3)
    without, filled = (cw.ITER(wave, n_points=8, min_examples=10, fill_gaps=fill).fit(X) for fill in (False, True))
    assert n_matches(without.regions_, X).min() == 0
    assert (n_matches(filled.regions_, X) == 1).all()


def test_of_fifty_columns_the_informative_ones_are_used():
    found = cw.ITER(lambda X: wave(X[:, [40, 7]]), min_examples=30).fit(square(2000, 50))
    assert {"x7", "x40"} <= set(found.rules_.columns)
    assert found.score(square(500, 50, seed=1)) > 0.7


def test_a_constant_column_is_ignored():
    X = np.column_stack([square(), np.ones(400)])
    assert cw.ITER(wave, min_examples=20).fit(X).rules_.columns == ("x0", "x1")

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clusterwhy as cw
from clusterwhy.data.binning import equal_frequency, supervised
from clusterwhy.methods.extraction.real import DiscreteColumn


def test_equal_frequency_cuts_at_the_quantiles_without_repeats():
    assert equal_frequency(np.arange(10.0), 3).tolist() == [3, 6]
    assert equal_frequency(np.r_[np.zeros(90), np.arange(1.0, 11)], 4).tolist() == [0]
    assert equal_frequency(np.r_[0, np.ones(99)], 3).tolist() == [0]
    assert not len(equal_frequency(np.ones(5)))


def test_supervised_cuts_by_hand():
    # Means 1 and 11, deviations 1 and 2: t = ceil(10 / 3) - 1 = 3, and midway between 1 + 3 and 11 - 6 is 4.5.
    assert supervised(np.array([9, 13, 0, 2.0]), np.array([0, 0, 1, 1])).tolist() == [4.5]
    assert supervised(np.array([1, 1, 4, 4.0]), np.array([0, 0, 1, 1])).tolist() == [2.5]
    assert not len(supervised(np.array([0, 4, 1, 3.0]), np.array([0, 0, 1, 1])))


@pytest.mark.parametrize("n_bins", [3, 7, None])
@given(st.lists(st.floats(-1e6, 1e6) | st.sampled_from([0, 1, np.nan, np.inf]), max_size=40))
def test_every_value_is_in_exactly_one_bin_as_is_its_typical_value(n_bins, numbers):
    X = np.array([-1.5, 2.5, *numbers])[:, None]
    oracle = cw.CART()._query_model(X, np.arange(len(X)) % 3)[0]
    column = DiscreteColumn.of(oracle, oracle.table.columns[0], n_bins)
    inside = np.array([cw.Rule(column.conditions(1 << value), 0).covers(X) for value in range(len(column.bits))])
    assert (inside.sum(axis=0) == 1).all()
    assert np.array_equal(inside.argmax(axis=0), column.codes(X[:, 0]))
    assert column.codes(column.typical).tolist() == list(range(len(column.bits)))

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist

from clusterwhy.data import markers
from clusterwhy.data.components import leading_components
from clusterwhy.data.markers import choose_markers, moments_by_cluster
from clusterwhy.data.matrix import Matrix, compressed
from clusterwhy.support.errors import InputError

FORMATS = [sparse.csr_array, sparse.csc_array, sparse.csr_matrix, sparse.coo_array, sparse.lil_matrix, np.asarray]


def counts(seed, shape=(60, 150), rate=0.3):
    return np.random.default_rng(seed).poisson(rate, shape).astype(float)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("rate", [0, 0.02, 0.5, 20])
def test_each_column_reads_as_the_dense_one(form, rate):
    dense = counts(0, (30, 33), rate)
    matrix = Matrix(compressed(form(dense)))
    assert np.array_equal(np.column_stack([matrix.cells(at) for at in range(33)]), dense)


def test_unsorted_and_repeated_entries_are_added_up_in_a_copy():
    given = sparse.csr_array(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3, 3]), shape=(2, 3))
    matrix = Matrix(compressed(given))
    assert [matrix.cells(at).tolist() for at in range(3)] == [[2, 0], [0, 0], [5, 0]]
    assert given.indices.tolist() == [2, 0, 2]


@pytest.mark.parametrize("form", FORMATS[:2])
def test_the_moments_agree_with_numpy(form):
    dense, groups = counts(1) - counts(2), np.arange(60) % 4 - 1
    dense[3, 5], dense[6, 7] = np.nan, np.inf
    stored = form(dense)
    stored.data[0] = 0
    dense = np.nan_to_num(stored.toarray(), posinf=0)
    found = list(moments_by_cluster(Matrix(stored), groups))
    assert [code for code, _, _ in found] == [0, 1, 2]
    for code, own, whole in found:
        for moments, rows in ((own, dense[groups == code]), (whole, dense[groups >= 0])):
            assert np.array_equal(moments.non_zero, (rows != 0).sum(axis=0))
            assert np.allclose([moments.means, moments.variances], [rows.mean(axis=0), rows.var(axis=0)])


def test_candidates_are_columns_that_are_on_or_higher_and_only_on_request_lower():
    dense, codes = counts(3, (300, 2000)), np.arange(300) % 10
    dense[:, 10], dense[:, 20], dense[:, 30], dense[:, 40] = codes == 0, 5 + (codes == 1), codes != 2, 7
    matrix, allowed = Matrix(compressed(dense)), np.ones(2000, bool)
    assert set(choose_markers(matrix, codes, allowed, positive=True)) & {10, 20, 40} == {10, 20}
    assert set(choose_markers(matrix, codes, allowed, positive=False)) >= {10, 20, 30}
    assert 10 not in choose_markers(matrix, codes, np.arange(2000) != 10, positive=True)


def test_hidden_rows_have_no_say_and_passes_do_not_matter(monkeypatch):
    dense, codes, allowed = counts(4, (90, 500)), np.arange(90) % 6 - 1, np.ones(500, bool)
    expected = choose_markers(Matrix(compressed(dense[codes >= 0])), codes[codes >= 0], allowed, positive=True)
    monkeypatch.setattr(markers, "_MOST_TALLIED", 1000)
    assert np.array_equal(choose_markers(Matrix(compressed(dense)), codes, allowed, positive=True), expected)


def test_the_union_is_bounded_and_keeps_each_clusters_best():
    dense, codes = counts(5, (1000, 3000)), np.arange(1000) % 100
    dense[:, -100:] = codes[:, None] == np.arange(100)
    chosen = choose_markers(Matrix(compressed(dense)), codes, np.ones(3000, bool), positive=True)
    assert len(chosen) == 1000
    assert set(chosen) >= set(range(2900, 3000))


def test_components_keep_the_distances_of_numpys_svd_and_vary_alike():
    rng = np.random.default_rng(6)
    dense = rng.normal(size=(200, 3)) * [9, 6, 3] @ rng.normal(size=(3, 80)) + rng.normal(size=(200, 80))
    found = leading_components(Matrix(compressed(dense)), np.ones(80, bool)).matrix()
    places, strengths, _ = np.linalg.svd(dense - dense.mean(axis=0), full_matrices=False)
    assert np.allclose(pdist(found), pdist((places * strengths)[:, :32]), atol=0.5)
    assert np.allclose(found.std(axis=0), found[:, 0].std())


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (sparse.csr_array((2, 100_001)), "limit is 100,000"),
        (sparse.csr_array(np.ones((2, 2), complex)), "real numbers"),
        (sparse.coo_array(np.ones(3)), "Reshape"),
    ],
)
def test_what_is_no_matrix_of_numbers_is_refused(values, words):
    with pytest.raises(InputError, match=words):
        compressed(values)

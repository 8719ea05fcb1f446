import numpy as np
import pytest
from scipy.sparse import csc_array

from clusterwhy.data.column import Column
from clusterwhy.data.sparse import SparseTable
from clusterwhy.data.table import Table


@pytest.mark.parametrize("rows", [slice(None), slice(1, None, 3), np.array([5, 0, 5, 9]), np.arange(20) % 2 == 0])
@pytest.mark.parametrize("places", [[0, 1, 2, 3], [3, 0, 1], [0], [2]])
def test_a_sparse_table_reads_as_the_dense_one(rows, places):
    cells = np.random.default_rng(0).poisson(0.5, (20, 4)).astype(float)
    columns = [Column(name) for name in "abcd"]
    sparse = SparseTable(columns, {"a": cells[:, 0]}, csc_array(cells[:, 1:]), {"b": 0, "c": 1, "d": 2})
    chosen = [columns[at] for at in places]
    expected = Table.from_matrix(columns, cells).select(chosen).take(rows).matrix()
    assert np.array_equal(sparse.select(chosen).take(rows).matrix(), expected)
    assert np.array_equal(sparse.take(rows).gather(chosen).matrix(), expected)

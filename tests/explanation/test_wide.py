"""Tables of thousands of columns."""

import pickle
import tracemalloc

import numpy as np
from sklearn.metrics import adjusted_rand_score

import clusterwhy as cw
from clusterwhy.analysis.held_out import HeldOutDescriptions
from clusterwhy.analysis.rule_list import ValidatedRules
from clusterwhy.data.column import Column
from clusterwhy.data.table import Table


def test_rows_of_a_wide_table_are_those_that_numpy_takes():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 400))
    table = Table.from_matrix([Column(f"x{at}") for at in range(400)], values)
    rows, mask = rng.integers(3000, size=2500), rng.random(2500) < 0.9
    taken, expected = table.take(rows).take(mask), values[rows][mask]
    rows[:] = 0
    np.testing.assert_array_equal(taken.matrix(), expected)
    np.testing.assert_array_equal(taken.take(slice(5, None, 7)).matrix(), expected[5::7])
    np.testing.assert_array_equal(taken.select(table.columns[:50:-1]).matrix(), expected[:, :50:-1])
    np.testing.assert_array_equal(taken.gather(table.columns[3:5]).matrix(), expected[:, 3:5])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(taken)).matrix(), expected)


def test_the_folds_of_a_wide_table_hold_no_copy_of_it():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=3000)
    values = rng.normal(size=(3000, 1000))
    values[:, 7] += 9 * labels
    context = cw.explain(values[:, :100], labels).context
    table = Table.from_matrix([Column(f"x{at}") for at in range(1000)], values)
    data = type(context.data)(table, context.labels)
    describer = context.describer.repeat(data, (0, 1), 0)
    tracemalloc.start()
    kept = ValidatedRules(data, 1, 0), HeldOutDescriptions(describer)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept[0].rules.columns == ("x7",)
    assert held < values.nbytes


def test_groups_are_found_among_more_columns_than_a_sample_has_rows():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=150)
    values = rng.normal(size=(150, 2100)) + 3 * rng.permuted(np.tile([-1, 0, 1], (2100, 1)), axis=1).T[truth]
    values[rng.random(values.shape) < 0.01] = np.nan
    explanation = cw.explain(values)
    assert len(explanation.model.space.weights) > 2000
    assert adjusted_rand_score(truth, explanation.labels) == 1

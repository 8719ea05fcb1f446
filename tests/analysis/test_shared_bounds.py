"""A description and the rule list print one number for one border."""

import numpy as np
import pytest

import clusterwhy as cw
from clusterwhy.analysis.shared_bounds import share_bounds
from clusterwhy.data.dataset import Dataset
from clusterwhy.data.labels import Labels
from clusterwhy.data.loading import load_table


@pytest.mark.parametrize(
    ("n_members", "listed", "shown"),
    [(2880, 2877, 2877), (2880, 2700, 2880), (20, 17, 20)],
    ids=["the same border", "another border", "costly for a small cluster"],
)
def test_a_description_takes_the_lists_bound_only_at_next_to_no_cost(n_members, listed, shown):
    x = np.arange(1, 6001)
    data = Dataset(load_table({"x": x}, kinds={"x": "number"}).table, Labels((0, 1), (x > n_members).astype(int)))
    (column,) = data.table.columns
    rules = cw.RuleSet((cw.Rule((cw.Interval(column, low=listed),), 1), cw.Rule((), 0)))
    description = cw.Rule((cw.Interval(column, high=n_members),), 0, n_members, n_members, n_members)
    found = share_bounds(description, rules, data)
    assert (found.conditions[0].high, found.n_rows, found.n_right) == (shown, shown, shown)

"""Trepan's model of the rows: each column on its own, and draws from it that meet the tests of a path."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import chi2_contingency, ks_2samp

from ....data.column import Column
from ....data.table import Table, missing_mask, stacked
from ....models.conditions import AtLeast, Condition, all_hold, columns_of
from ....support.arrays import Floats, Indices
from ..oracle import Oracle

# Sampling gives up after this many rounds, each of which draws a few times the rows that are wanted.
_MAX_ROUNDS, _OVERSAMPLING = 25, 4
_MAX_COMPARED = 2000  # More rows would only reveal differences too small to matter.


def differ(oracle: Oracle, rows: Indices, others: Indices, path: Sequence[Condition], significance: float) -> bool:
    """Whether two sets of training rows differ in some column that the path does not test, by Bonferroni's rule."""
    tested = {column.name for column in columns_of(path)}
    free = [column for column in oracle.table.columns if column.name not in tested]
    rows, others = (some[:: len(some) // _MAX_COMPARED + 1] for some in (rows, others))
    return len(rows) > 1 and any(_p_value(oracle, column, rows, others) * len(free) < significance for column in free)


def _p_value(oracle: Oracle, column: Column, rows: Indices, others: Indices) -> float:
    first, second = (oracle.table[column][some].astype(np.float64) for some in (rows, others))
    if column.kind == "category":
        codes = np.unique(np.r_[first, second], return_inverse=True)[1]
        counts = [np.bincount(some, minlength=codes.max() + 1) for some in np.split(codes, [len(first)])]
        return float(chi2_contingency(counts).pvalue)
    first, second = (np.where(missing_mask(some), np.inf, some) for some in (first, second))
    return float(ks_2samp(first, second, method="asymp").pvalue)


def draw(
    oracle: Oracle, density_rows: Indices, path: Sequence[Condition], n_rows: int, rng: np.random.Generator
) -> Table:
    """Up to ``n_rows`` that meet the path, with each column drawn on its own from its density in ``density_rows``.

    A plain test truncates its column's density. An m-of-n test rejects whole rows.
    """
    columns, joint = oracle.table.columns, [test for test in path if isinstance(test, AtLeast)]

    def draw_column(column: Column, size: int) -> Floats:
        domain = oracle.domain(column)
        bandwidth = domain.span / np.sqrt(len(density_rows))
        values = domain.blurred(oracle.table[column][rng.choice(density_rows, size)], bandwidth, rng)
        tests = [test for test in path if not isinstance(test, AtLeast) and test.column.name == column.name]
        return values[all_hold(tests, Table([column], [values], size))]

    def draw_meeting(tested: Sequence[Column], tests: Sequence[Condition]) -> Table:
        batches: list[Table] = []
        while sum(map(len, batches)) < n_rows and len(batches) < _MAX_ROUNDS:
            values = [draw_column(column, _OVERSAMPLING * n_rows) for column in tested]
            size = min(map(len, values))
            batch = Table(tested, (some[:size] for some in values), size)
            batches.append(batch.take(all_hold(tests, batch)))
        return stacked(batches).take(slice(n_rows))

    # No column is in two m-of-n tests of one path, so each test's columns can be drawn apart from the rest.
    groups = [draw_meeting(test.columns, [test]) for test in joint]
    groups += [draw_meeting([column], []) for column in columns_of(path) if column not in columns_of(joint)]
    size = min(map(len, groups), default=n_rows)
    drawn = {name: some[:size] for group in groups for name, some in group.values.items()}
    return Table(columns, (drawn[c.name] if c.name in drawn else draw_column(c, size) for c in columns), size)

"""Seeded tables of points, and rows that try to break an export: ties, halves, new categories and far values."""

import math

import numpy as np
import polars as pl
from random_rules import AWKWARD, random_rows

from clusterwhy.models.conditions import Interval, IsMissing, Membership
from clusterwhy.models.points import Level, Line, Lookup
from clusterwhy.models.scoretable import ScoreTable

# Knots round the numbers of ``random_rows``, between which many of those land on half a point.
KNOTS = [-1000, -4, -2.5, -0.1, 0, 0.2, 0.5, 1.4, 2, 5, 14, 40, 3000, 1e18]


def random_scores(seed, n_rows=60):
    """A table of points, and a polars table with the column types that it was fitted on. Odd seeds give many ties."""
    rng = np.random.default_rng(seed)
    table, rows = random_rows(rng, n_rows)
    task, labels = [("cluster", range(-1, 6)), ("label", [*AWKWARD, "${x}", ""]), ("label", [False, True])][seed % 3]
    n_outcomes = 1 if seed % 16 == 10 else rng.integers(2, 6)
    outcomes = tuple(labels[index] for index in rng.permutation(len(labels))[:n_outcomes])
    most = 1 if seed % 2 else 300

    def points():
        return tuple(rng.integers(-most, most + 1, len(outcomes)).tolist())

    def item(column):
        if column.kind == "number":
            knots = [KNOTS[index] for index in sorted(rng.permutation(len(KNOTS))[: rng.integers(2, 5)])]
            return Line(column, tuple(knots), tuple(points() for _ in knots), points())
        if column.kind == "date":
            cuts = np.unique(rng.choice(table[column], 2)).tolist()
            conditions = [Interval(column, high=cut, high_closed=False) for cut in cuts]
            conditions.append(Interval(column, low=cuts[-1], low_closed=True))
        else:
            groups = np.array_split(rng.permutation(len(column.categories))[: rng.integers(1, 6)], 3)
            conditions = [Membership(column, tuple(column.categories[i] for i in g)) for g in groups if len(g)]
            if rng.integers(2):
                conditions.append(IsMissing(column))
        return Lookup(column, tuple(Level(condition, points()) for condition in conditions), points())

    n_columns = 0 if seed % 16 == 4 else rng.integers(1, 7)
    items = tuple(item(table.columns[index]) for index in rng.permutation(len(table.columns))[:n_columns])
    target = next(name for name in [*AWKWARD, "length"] if name not in table.values)
    floats = rows.columns[0]
    far = pl.Series(np.resize([math.inf, -math.inf, 1e300, 0.25, 0.35, 0.7, 1.0], n_rows))
    rows = rows.with_columns(far.zip_with(pl.Series(rng.random(n_rows) < 0.25), rows[floats]).alias(floats))
    return ScoreTable(outcomes, points(), items, 20.0, task, target), rows

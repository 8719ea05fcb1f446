"""Seeded rule sets and rows that try to break an export: awkward text, rows on the bounds, and messy cells."""

import math
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl

from clusterwhy.data.loading import load_table
from clusterwhy.models.conditions import AtLeast, Interval, IsMissing, Membership
from clusterwhy.models.rule import Leaf, Linear, Rule, Split, Term
from clusterwhy.models.ruleset import RuleSet
from clusterwhy.models.simplify import from_tree

AWKWARD = [
    "it's",
    'say "hi"',
    "two\nlines",
    "select",
    "-- % # note",
    "*/ 1 /* *% %*",
    "back\\slash\\",
    "`tick`.dot",
    "größe 客户",
    "'); DROP TABLE t; --",
    "<a>&amp;",
    "lambda",
    "Out",
    "is",
    ":- ?",
    "{0} %s",
]
MOMENTS = [
    datetime(1969, 12, 31, 23, 59, 59),
    datetime(2024, 3, 10, 2, 30),  # An hour that New York skipped.
    datetime(2024, 3, 11),
    datetime(2024, 3, 11, 10, 20, 30, 500_000),
]
FLOATS = [-1e21, -2.5, -1e-7, 0.0, 0.1, 0.1 + 0.2, 1 / 3, 1500.0, 123456.78901234567]


def random_case(seed, n_rows=60):
    """Rules of the kind that the seed picks, and a polars table with the column types that they were fitted on."""
    rng = np.random.default_rng(seed)
    table, rows = random_rows(rng, n_rows)
    return _rules(table, seed, rng), rows


def random_rows(rng, n_rows):
    """A fitted table with a column of each type, and messy new rows for it."""
    others = [["AA", "aa"], ["Été", "Москва"], ["İzmir", "οδος"], ["New York", "New  York"]][rng.integers(4)]
    texts = [*map(str, rng.permutation(AWKWARD)[:3]), "${x}", *others, "Basic", "basic", " Basic", "unknown"]
    marks = str.maketrans(".,", ",.") if rng.integers(2) else {}
    pools = [
        pl.Series([*FLOATS, -999.0]),
        pl.Series([0.1, 0.7, 2.5, -3.3], dtype=pl.Float32),
        pl.Series([-(2**40), -3, 0, 1, 7, 2**31]),
        pl.Series([2**53 - 2, 2**53 + 1, 2**53 + 2, 2**62]),
        pl.Series([text.translate(marks) for text in ["1.5", " ", "NA", "20", "-3.25", "1,250", "1,250.5"]]),
        pl.Series([date(1969, 12, 31), date(2024, 2, 29), date(2024, 3, 1)]),
        pl.Series(MOMENTS),
        pl.Series([moment.replace(tzinfo=UTC) for moment in MOMENTS]),
        pl.Series(texts),
        pl.Series([True, False]),
        pl.Series([1, 2, 30]),
        pl.Series(["Yes", "No"]),
    ]
    names = [str(name) for name in rng.permutation(AWKWARD)[: len(pools)]]
    seen = pl.DataFrame({n: pool.gather(np.arange(10) % len(pool)) for n, pool in zip(names, pools, strict=True)})
    kinds = {names[4]: "number", names[10]: "category"}
    table = load_table(seen, screen=False, kinds=kinds, missing={names[0]: -999, names[8]: "unknown"}).table
    rows = pl.DataFrame({n: _cells(pool, n_rows, rng) for n, pool in zip(names, pools, strict=True)})
    return table, rows


def _cells(pool, n_rows, rng):
    """The pool's values, their nearest neighbours, other spellings, and missing values."""
    values = pool.to_list()
    if pool.dtype == pl.Float64:
        values += [math.nextafter(value, way) for value in values if value for way in (-math.inf, math.inf)]
    if pool.dtype == pl.Datetime:
        values += [value + timedelta(microseconds=step) for value in values for step in (-1, 1)]
    if pool.dtype.is_integer():
        values += [value + 1 for value in values]
    if pool.dtype == pl.String:
        words = [value for value in values if value != "unknown"]
        values += [respell(word) for word in words for respell in (str.upper, str.lower, " {} ".format)]
    if "Basic" in values or "Yes" in values:
        values += ["never seen", "unknown ", "true", "N", "Basic\xa0"]
    values += [None, math.nan if pool.dtype.is_float() else None]
    return pl.Series(values, dtype=pool.dtype).gather(rng.integers(len(values), size=n_rows))


def _rules(table, seed, rng):
    def pick(items):
        return items[rng.integers(len(items))]

    def flip():
        return bool(rng.integers(2))

    def condition(depth=0):
        column = pick(table.columns)
        if rng.random() < 0.2 / (1 + depth):
            parts = tuple(condition(depth + 1) for _ in range(rng.integers(2, 5)))
            return AtLeast(rng.integers(1, len(parts) + 1), parts)
        if rng.random() < 0.1:
            return IsMissing(column, flip())
        if column.kind == "category":
            return Membership(column, tuple(pick(column.categories) for _ in range(rng.integers(1, 3))), flip(), flip())
        low, high = sorted(pick([value for value in table[column].tolist() if value == value]) for _ in range(2))
        low, high = pick([(low, None), (None, high), (low, high)])
        return Interval(column, low, high, flip(), flip(), flip())

    def formula():
        columns = [column for column in table.columns if column.kind == "number" and rng.random() < 0.5]
        columns = [column for column in columns if table[column].dtype != object]  # pyarrow will not round 2**53 + 1.
        return Linear(rng.normal(), tuple(Term(c, rng.normal(), pick([0, -1.5])) for c in columns))

    task, outcome = [
        ("cluster", lambda: int(rng.integers(-1, 5))),
        ("label", lambda: pick([*AWKWARD, "${x}", "", "[]"])),
        ("number", lambda: formula() if rng.random() < 0.7 else pick([*FLOATS, 3])),
        ("label", flip),
    ][seed % 4]

    def conjunction():
        return tuple(condition() for _ in range(rng.integers(1, 4)))

    def tree(depth):
        return Split(conjunction()[:2], tree(depth - 1), tree(depth - 1)) if depth else Leaf(outcome())

    target = pick([name for name in [*AWKWARD, "length"] if name not in table.values])
    if seed % 3 == 2:
        return from_tree(tree(2), task, target)
    n_rules = 0 if seed % 16 == 4 else rng.integers(2, 7)
    return RuleSet((*(Rule(conjunction(), outcome()) for _ in range(n_rules)), Rule((), outcome())), task, target)

"""Counting the rows of a table by rule and by label, in memory or in the engine that holds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from ..support.errors import InputError
from ..table.column import Column
from ..table.engines import collected
from ..table.labels import MAX_CLUSTERS, Label, Labels, label_column, read_labels
from ..table.lazy import LazyTable
from ..table.lazy_cells import read_lazily
from ..table.loading import read_columns, resolve_name
from ..table.source import Source
from ..table.table import Indices, Table
from . import expression
from .conditions import Condition, all_hold, columns_of
from .ruleset import RuleSet

Tests = Sequence[Sequence[Condition]]


@dataclass(frozen=True)
class Counts:
    """Rows by label. Both arrays have a column for each class, and a last one for the rows without a label.

    Attributes
    ----------
    answered
        A row for each rule: the rows that it answers.
    passed
        A row for each test: the rows that meet all its conditions.
    """

    classes: tuple[Label, ...]
    answered: Indices
    passed: Indices

    @property
    def n_rows(self) -> int:
        return int(self.answered.sum())


def count_rows(rows: Source | Table | LazyTable, rules: RuleSet, tests: Tests, labels: Any = None) -> Counts:
    """Count in one pass. ``labels`` is a column's name, one label for each row in memory, or None."""
    columns = list({c.name: c for c in (*rules.inputs, *columns_of(part for test in tests for part in test))}.values())
    if isinstance(rows, LazyTable):
        return _in_engine(rows, columns, rules, tests, labels)
    table = read_columns(rows, columns)
    if labels is None:
        labels = Labels((), np.full(len(table), -1))
    elif isinstance(labels, str) and isinstance(rows, Source):
        labels = label_column(rows, labels)
    elif not isinstance(labels, Labels):
        labels = read_labels(labels, len(table), allow_gaps=True)
    width = len(labels.classes) + 1
    codes = labels.codes % width
    answered = np.bincount(rules.fired(table) * width + codes, minlength=len(rules) * width)
    passed = np.array([np.bincount(codes[all_hold(test, table)], minlength=width) for test in tests], np.intp)
    return Counts(labels.classes, answered.reshape(-1, width), passed.reshape(-1, width))


def _in_engine(table: LazyTable, columns: Sequence[Column], rules: RuleSet, tests: Tests, labels: Any) -> Counts:
    if labels is not None and not isinstance(labels, str):
        raise InputError("The labels of a lazy or large table must be one of its columns. Pass that column's name.")
    places = [] if labels is None else [table.head.names.index(resolve_name(table.head, labels))]
    keys = [table.keys[at] for at in places]
    frame, readings = read_lazily(table, columns)
    frame = frame if table.is_row is None else frame.filter(table.is_row)
    passes = {f"test{index}": expression.all_hold(test, readings) for index, test in enumerate(tests)}
    frame = frame.with_columns(rule=expression.fired(rules, readings), **passes)
    frame = frame.with_columns(nw.col(name).cast(nw.Int8) for name in passes) if passes else frame
    most = 2 * MAX_CLUSTERS * len(rules)  # More groups than this have too many labels, which reading them refuses.
    found = collected(frame.group_by("rule", *keys).agg(nw.len(), *(nw.col(name).sum() for name in passes)).head(most))
    known = label_column(table.source(found[keys], places), labels) if keys else Labels((), np.full(found.height, -1))
    answered = np.zeros((len(rules), len(known.classes) + 1), np.intp)
    passed = np.zeros((len(tests), len(known.classes) + 1), np.intp)
    np.add.at(answered, (found["rule"].to_numpy(), known.codes), found["len"].to_numpy())
    for index, name in enumerate(passes):
        np.add.at(passed[index], known.codes, found[name].cast(int).to_numpy())
    return Counts(known.classes, answered, passed)

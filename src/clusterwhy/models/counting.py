"""Counting the rows of a table by rule and by label, in memory or in the engine that holds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from msgspec.structs import replace

from ..data.column import Column
from ..data.labels import Label, Labels, label_column, read_labels
from ..data.loading import read_columns
from ..data.pairing import in_row_order
from ..data.source import Source
from ..data.table import Table
from ..data.weights import check_weights, effective_rows, is_weight, kish_size
from ..io.engines import collected
from ..io.lazy import LazyTable
from ..io.lazy_cells import read_lazily
from ..io.lazy_sample import MOST_LABEL_CELLS, check_label_cells, lazy_labels
from ..support.arrays import Floats, Indices, cross_counts, cross_weights
from . import expression, score_expression
from .conditions import Condition, all_hold, columns_of, translate_all
from .ruleset import RuleSet
from .scoretable import ScoreTable

Countable = RuleSet | ScoreTable
Tests = Sequence[Sequence[Condition]]


@dataclass(frozen=True)
class Counts:
    """Rows by label. Both arrays have a column for each class, and a last one for the rows without a label.

    Attributes
    ----------
    answered
        A row for each rule, or each outcome of a scorecard: the rows that it answers.
    passed
        A row for each test: the rows that meet all its conditions.
    weighted
        The weight of the same rows, if they were counted with weights.
    """

    classes: tuple[Label, ...]
    answered: Indices
    passed: Indices
    weighted: "Weighted | None" = None

    @property
    def n_rows(self) -> int:
        """All the rows counted."""
        return int(self.answered.sum())

    @property
    def efficiency(self) -> float:
        """How many equal rows one of these is worth."""
        return self.weighted.effective_rows / self.n_rows if self.weighted else 1.0

    def as_equal_rows(self) -> tuple[Floats, Floats]:
        """``answered`` and ``passed`` by weight, scaled to add up to the effective number of rows."""
        if self.weighted is None:
            return self.answered.astype(float), self.passed.astype(float)
        factor = self.weighted.effective_rows / self.weighted.answered.sum()
        return factor * self.weighted.answered, factor * self.weighted.passed


class Weighted(NamedTuple):
    """The arrays of :class:`Counts` as sums of weights, and how many equal rows would tell as much as all."""

    answered: Floats
    passed: Floats
    effective_rows: float


def outcomes_of(model: Countable) -> list[Any]:
    """The outcome of each rule, or those of a scorecard. Each has a row of ``Counts.answered``."""
    return [rule.outcome for rule in model] if isinstance(model, RuleSet) else list(model.outcomes)


def find_answers(model: Countable, table: Table) -> Indices:
    """Each row's index into :func:`outcomes_of`."""
    return model.fired(table) if isinstance(model, RuleSet) else model.winners(table)


def count_rows(
    rows: Source | Table | LazyTable,
    rules: Countable,
    tests: Tests,
    labels: Any = None,
    weights: Column | Floats | None = None,
) -> Counts:
    """Count in one pass. ``labels`` is a column's name, one label for each row, or None."""
    columns = list({c.name: c for c in (*rules.inputs, *columns_of(part for test in tests for part in test))}.values())
    if isinstance(rows, LazyTable):
        assert weights is None or isinstance(weights, Column)
        return _in_engine(rows, columns, rules, tests, labels, weights)
    table = read_columns(rows, columns)
    if labels is None:
        labels = Labels((), np.full(len(table), -1))
    elif isinstance(labels, str) and isinstance(rows, Source):
        labels = label_column(rows, labels)
    elif not isinstance(labels, Labels):
        labels = read_labels(in_row_order(labels, table), len(table), allow_missing=True)
    width = len(labels.classes) + 1
    codes = labels.codes % width
    fired = find_answers(rules, table)
    answered = cross_counts(fired, codes, len(outcomes_of(rules)), width)
    passed = np.array([np.bincount(codes[all_hold(test, table)], minlength=width) for test in tests], np.intp)
    weighted = None
    if weights is not None:
        values = read_columns(rows, [weights]).matrix()[:, 0] if isinstance(weights, Column) else weights
        check_weights(int(np.count_nonzero(~is_weight(values))), float(values.sum()))
        sums = np.array([np.bincount(codes, values * all_hold(test, table), width) for test in tests], float)
        by_rule = np.asarray(cross_weights(fired, codes, len(answered), width, values))
        weighted = Weighted(by_rule, sums.reshape(-1, width), effective_rows(values))
    return Counts(labels.classes, answered, passed.reshape(-1, width), weighted)


def _in_engine(
    table: LazyTable, columns: Sequence[Column], rules: Countable, tests: Tests, labels: Any, weights: Column | None
) -> Counts:
    given = None if labels is None else lazy_labels(table, labels)
    table, keys = (given.table, [given.key]) if given else (table, [])
    frame, readings = read_lazily(table, list(dict.fromkeys([*columns, *filter(None, [weights])])))
    frame = frame if table.is_row is None else frame.filter(table.is_row)
    passes = {f"test{at}": expression.express(translate_all(test), readings) for at, test in enumerate(tests)}
    n_answers = len(outcomes_of(rules))
    if isinstance(rules, RuleSet):
        fired = expression.fired(rules, readings)
    else:
        numbered = replace(rules, outcomes=tuple(range(n_answers)))
        frame, fired = score_expression.answer_in_steps(numbered, frame, readings)
    frame = frame.with_columns(rule=fired, **passes)
    frame = frame.with_columns(nw.col(name).cast(nw.Int8) for name in passes) if passes else frame
    summed = list(passes)
    if weights:
        reading = readings[weights.name]
        is_fit = ~reading.is_missing & is_weight(reading.value).fill_null(False)
        weight = nw.when(is_fit).then(reading.value.cast(nw.Float64)).otherwise(0.0)
        frame = frame.with_columns(weight=weight, unfit=(~is_fit).cast(nw.Int32))
        products = {f"weight_{name}": nw.col("weight") * nw.col(name) for name in (*passes, "weight")}
        frame = frame.with_columns(**products)
        summed += ["weight", "unfit", *products]
    groups = frame.group_by("rule", *keys).agg(nw.len(), *(nw.col(name).sum() for name in summed))
    found = collected(groups.head(MOST_LABEL_CELLS * n_answers + 1))
    if given:
        check_label_cells(found[given.key])
    known = given.read(found[given.key]) if given else Labels((), np.full(found.height, -1))

    def gather(total: str, of_tests: Sequence[str], kind: type) -> tuple[Any, Any]:
        answered: Any = np.zeros((n_answers, len(known.classes) + 1), kind)
        passed: Any = np.zeros((len(tests), len(known.classes) + 1), kind)
        np.add.at(answered, (found["rule"].to_numpy(), known.codes), found[total].to_numpy())
        for index, name in enumerate(of_tests):
            np.add.at(passed[index], known.codes, found[name].cast(kind).to_numpy())
        return answered, passed

    weighted = None
    if weights:
        total, squares = (float(found[name].sum()) for name in ("weight", "weight_weight"))
        check_weights(int(found["unfit"].sum()), total)
        weighted = Weighted(*gather("weight", [f"weight_{name}" for name in passes], float), kish_size(total, squares))
    return Counts(known.classes, *gather("len", list(passes), int), weighted)

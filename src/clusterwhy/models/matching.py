"""Finding each row's first matching rule: in plain Python for one row, NumPy for some, and compiled code for many."""

import math
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from narwhals import dependencies

from ..data.column import EXACT_INTEGERS, Column
from ..data.table import Table
from ..support.arrays import Indices, Values
from ..support.threads import in_threads
from .conditions import translate_all
from .novelty import read_new_rows
from .predicate import Compare, IsNull, Or, Predicate, evaluate
from .rule import Rule

# Fewer rows than this do not repay the compiled loop, or ten times as many where the compiler has yet to be loaded.
MANY_ROWS = 100_000

# Rows in one thread's task: few enough that the copy of their columns stays in the cache.
_CHUNK = 16_384


class _Test(NamedTuple):
    """``low <= x <= high`` for the value in a slot. Each column has a slot, as has each other kind of predicate."""

    slot: int
    low: float
    high: float
    passes_missing: bool


class Matcher:
    """The predicates of a rule set, all but the last rule's, laid out once for speed."""

    def __init__(self, rules: Sequence[Rule], columns: Sequence[Column]) -> None:
        self.rules, self.columns = rules, columns
        self.predicates = [translate_all(rule.conditions) for rule in rules[:-1]]
        self.others: list[Predicate] = []
        self.tests = [[self._lay_out(part) for part in predicate.parts] for predicate in self.predicates]
        self.are_numbers = all(_takes_numbers(c) and all(isinstance(x, str) for x in c.missing) for c in columns)
        self.codes = [{name: code for code, name in enumerate(column.categories)} for column in columns]

    def _lay_out(self, predicate: Predicate) -> _Test:
        """A range of floats where that says the same. NumPy evaluates anything else, into a slot of its own."""
        match predicate:
            case Or((IsNull(tested, negated=False), Compare(operand) as test)) if tested == operand and _is_range(test):
                return self._lay_out(test)._replace(passes_missing=True)
            case Compare(operand, bounds) if _is_range(predicate):
                ends = {sign: float(bound) for sign, bound in bounds}
                low = math.nextafter(ends[">"], math.inf) if ">" in ends else ends.get(">=", -math.inf)
                high = math.nextafter(ends["<"], -math.inf) if "<" in ends else ends.get("<=", math.inf)
                return _Test([c.name for c in self.columns].index(operand.column.name), low, high, passes_missing=False)
        self.others.append(predicate)
        return _Test(len(self.columns) + len(self.others) - 1, low=1.0, high=1.0, passes_missing=False)

    def _read_one(self, X: Any) -> list[float] | None:
        """The values of a single row whose cells are plain numbers and known categories. None for anything else."""
        cells = _only_row(X, self.columns)
        if cells is None:
            return None
        values = []
        for cell, column, codes in zip(cells, self.columns, self.codes, strict=True):
            if _takes_numbers(column) and type(cell) in (int, float) and not abs(cell) >= EXACT_INTEGERS:
                values.append(math.nan if cell in column.missing else cell)
            elif type(cell) is str and cell in codes:
                values.append(codes[cell])
            else:
                return None
        return values

    def fired(self, X: Any) -> Indices:
        """The index of the first predicate that each row meets, or their number if it meets none."""
        if (values := self._read_one(X)) is not None:
            return np.array([self._for_one(values)], np.intp)
        if self.are_numbers and not self.others and _is_plain_matrix(X, self.columns) and _are_many(len(X)):
            return self._for_matrix(X)
        table = read_new_rows(X, self.columns, self.rules)
        fired = np.zeros(len(table), np.intp)
        if _are_many(len(table)):
            chunks = [slice(start, start + _CHUNK) for start in range(0, len(table), _CHUNK)]
            in_threads(lambda rows: self._for_columns(table.take(rows), fired[rows]), chunks)
        else:
            unanswered = np.ones(len(table), bool)
            for predicate in self.predicates:
                unanswered &= ~evaluate(predicate, table)
                fired += unanswered
        return fired

    def _for_one(self, values: list[float]) -> int:
        if self.others:
            table = Table.from_matrix(self.columns, np.array([values], float))
            values = [*values, *(int(evaluate(other, table)[0]) for other in self.others)]
        for index, tests in enumerate(self.tests):
            for slot, low, high, passes_missing in tests:
                if not (low <= values[slot] <= high or (passes_missing and values[slot] != values[slot])):
                    break
            else:
                return index
        return len(self.tests)

    def _for_matrix(self, matrix: Values) -> Indices:
        """Reads the user's array where it lies."""
        step, across = (stride // matrix.itemsize for stride in matrix.strides)
        starts = np.array([column.position * across for column in self.columns], np.intp)
        cells, fired = matrix.ravel("K"), np.empty(len(matrix), np.intp)
        chunks = [slice(start, start + MANY_ROWS) for start in range(0, len(matrix), MANY_ROWS)]
        in_threads(lambda rows: self._run(cells[rows.start * step :], step, starts, fired[rows]), chunks)
        return fired

    def _for_columns(self, table: Table, fired: Indices) -> None:
        slots = [*table.values.values(), *(evaluate(other, table) for other in self.others)]
        self._run(np.array(slots, float).ravel(), 1, np.arange(len(slots)) * len(table), fired)

    def _run(self, cells: Values, step: int, starts: Indices, fired: Indices) -> None:
        from .kernels import BLOCK, first_matches

        cells = cells.view()
        cells.flags.writeable = False  # So that writable and read-only arrays share one compilation.
        scratch = np.zeros((len(starts), BLOCK)), np.empty(BLOCK, np.intp)
        first_matches(cells, step, starts, *self._arrays, *scratch, fired)

    @cached_property
    def _arrays(self) -> tuple[Values, ...]:
        flat = [test for tests in self.tests for test in tests]
        fields = [np.array([test[at] for test in flat], kind) for at, kind in enumerate((np.intp, float, float, bool))]
        return *fields, np.cumsum([0, *map(len, self.tests)], dtype=np.intp)


def _takes_numbers(column: Column) -> bool:
    return column.kind == "number" and not column.clock and column.term is None


def _is_range(test: Compare) -> bool:
    """Whether float64 holds the bounds exactly."""
    return all(abs(bound) < EXACT_INTEGERS for _, bound in test.bounds)


def _are_many(n_rows: int) -> bool:
    return n_rows >= MANY_ROWS * (1 if "numba" in sys.modules else 10)


def _is_plain_matrix(X: Any, columns: Sequence[Column]) -> bool:
    has_shape = type(X) is np.ndarray and X.ndim == 2 and bool(columns) and X.shape[1] == columns[0].width
    return has_shape and X.dtype in (np.float64, np.float32) and X.flags.forc and X.flags.aligned


def _only_row(X: Any, columns: Sequence[Column]) -> list[Any] | None:
    """The cells for ``columns`` as Python objects, if ``X`` is one row. None stands for a cell not found."""
    if type(X) is np.ndarray:
        if not columns or X.shape != (1, columns[0].width) or X.dtype.kind not in "fiuO":
            return None
        cells = X[0].tolist()
        return [cells[column.position] for column in columns]
    if type(X) is dict and all(type(cell) in (int, float, str) for cell in X.values()) and X:
        row = X
    elif isinstance(X, pl.DataFrame) and X.height == 1:
        row = X.row(0, named=True)
    elif dependencies.is_pandas_dataframe(X) and len(X) == 1 and X.columns.is_unique:
        array = X.to_numpy()
        row = dict(zip(X.columns.tolist(), array[0].tolist(), strict=True)) if array.dtype.kind in "fiuO" else {}
    else:
        return None
    return [row.get(column.name) for column in columns]

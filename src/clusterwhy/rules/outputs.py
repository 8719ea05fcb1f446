"""What a region of rows answers, and how wrong that is: a cluster id, a label, a constant or a linear formula."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from ..support.errors import InputError, check_choice
from ..table.column import Column
from ..table.labels import Label, Labels, read_labels
from ..table.source import as_cells
from ..table.table import Floats, Table, Values, gaps
from .rounding import shortest_decimal
from .rule import Linear, Outcome, Term
from .ruleset import Task

Output = Literal["cluster", "label", "constant", "linear"]

# Rounding may move the answers by these shares of the region's own error, and by this share of the target's range.
_CONSTANT_SLACK, _FORMULA_SLACK, _LEAST_SLACK = 0.001, 0.02, 1e-11


@dataclass(frozen=True)
class Target:
    """The answers for some rows, and what stays the same for every region of one fit.

    Attributes
    ----------
    output
        With ``"cluster"`` or ``"label"`` the answers are labels, and otherwise numbers.
    values
        Each row's index in ``classes``, or its number.
    low, span
        ``(y - low) / span`` scales the training numbers to [0, 1], the unit of errors.
    with_gaps
        The columns that had gaps in training, for which a formula names a stand-in.
    """

    output: Output
    values: Values
    classes: tuple[Label, ...] = ()
    low: float = 0.0
    span: float = 1.0
    with_gaps: frozenset[str] = frozenset()

    @property
    def is_numeric(self) -> bool:
        return self.output in ("constant", "linear")

    @property
    def task(self) -> Task:
        return "number" if self.is_numeric else "cluster" if self.output == "cluster" else "label"

    @property
    def labels(self) -> Labels | None:
        """What ``RuleSet.counted`` takes."""
        return None if self.is_numeric else Labels(self.classes, self.values)

    @property
    def scaled(self) -> Floats:
        return (self.values - self.low) / self.span

    def take(self, rows: Any) -> "Target":
        return replace(self, values=self.values[rows])

    def extended(self, answers: Any) -> "Target":
        """With more answers at the end, such as a model's for drawn rows. New labels go after the known ones."""
        if self.is_numeric:
            return replace(self, values=np.concatenate([self.values, read_numbers(answers, len(answers))]))
        more = read_labels(answers, len(answers))
        classes = tuple(dict.fromkeys([*self.classes, *more.classes]))
        codes = np.array([classes.index(label) for label in more.classes], np.intp)[more.codes]
        return replace(self, values=np.concatenate([self.values, codes]), classes=classes)


def read_target(table: Table, y: Any, output: Output | None = None) -> Target:
    """Check one answer for each training row. Without ``output``, measurements give constants and the rest labels."""
    check_choice("output", output, [None, *get_args(Output)])
    output = output or ("constant" if y is not None and _is_measurement(_one_column(y)) else "label")
    if y is None or output in ("cluster", "label"):
        labels = read_labels(y, len(table))
        return Target(output, labels.codes, labels.classes)
    numbers = read_numbers(y, len(table))
    with_gaps = frozenset(column.name for column in table.columns if gaps(table[column]).any())
    return Target(output, numbers, (), float(numbers.min()), float(np.ptp(numbers)) or 1.0, with_gaps)


def read_numbers(y: Any, n_rows: int) -> Floats:
    """One finite number for each row."""
    series = _one_column(y)
    if not series.dtype.is_numeric() and series.dtype != pl.Boolean:
        raise InputError(f"Constant and linear outputs need numbers, not labels such as {series[0]!r}.")
    if series.len() != n_rows:
        raise InputError(f"Got {series.len():,} target values for {n_rows:,} rows, but each row needs exactly one.")
    numbers = series.cast(pl.Float64).to_numpy()
    if n_bad := np.count_nonzero(~np.isfinite(numbers)):
        raise InputError(f"{n_bad:,} of the target values are missing (NaN) or infinity. Drop those rows.")
    return numbers


def region_error(table: Table, target: Target) -> float:
    """The error of one answer for all these rows, and 0 for no rows. Only a formula looks at ``table``.

    It is the share of other labels, a constant's standard deviation, or a formula's mean absolute residual.
    """
    if not len(target.values):
        return 0.0
    if not target.is_numeric:
        return 1 - int(np.bincount(target.values).max()) / len(target.values)
    if target.output == "constant":
        return float(target.scaled.std()) if np.ptp(target.values) else 0.0
    _, _, inputs = _inputs(table, target.with_gaps)
    return float(np.abs(_least_squares(inputs, target.scaled)[1]).mean())


def cluster_error(points: Floats, total: float) -> float:
    """The error of a region that has no target: its summed variance, over the ``total`` of all rows."""
    return float(points.var(axis=0).sum()) / total if len(points) and total else 0.0


def region_outcome(table: Table, target: Target) -> Outcome:
    """The answer for these rows, of which there must be some, with numbers as short as costs next to nothing."""
    if not target.is_numeric:
        return target.classes[int(np.bincount(target.values).argmax())]
    if not np.ptp(target.values):
        return float(target.values[0])
    if target.output == "linear":
        return _formula(table, target)
    return _shortened(target.values.mean(), _CONSTANT_SLACK * target.span * target.scaled.std())


def _formula(table: Table, target: Target) -> Outcome:
    columns, fills, inputs = _inputs(table, target.with_gaps)
    coefficients, residuals = _least_squares(inputs, target.values)
    slack = max(_FORMULA_SLACK * np.abs(residuals).mean(), _LEAST_SLACK * target.span)
    room = slack / math.sqrt(len(columns) or 1) / inputs.std(axis=0)
    short = np.array([_shortened(*pair) for pair in zip(coefficients, room, strict=True)])
    intercept = _shortened((target.values - inputs @ short).mean(), slack)
    terms = tuple(
        Term(column, coefficient, fill)
        for column, coefficient, fill in zip(columns, short, fills, strict=True)
        if coefficient
    )
    return Linear(intercept, terms) if terms else intercept


def _inputs(table: Table, with_gaps: frozenset[str]) -> tuple[list[Column], list[float], Floats]:
    """The columns that a formula can use, what stands for a gap in each, and their values with gaps filled."""
    columns, fills, filled = [], [], []
    for column in table.columns:
        values = table[column].astype(np.float64, copy=False)
        known = values[~gaps(values)]
        if column.kind == "number" and known.size and np.isfinite(known).all() and np.ptp(known):
            fill = _shortened(known.mean(), _FORMULA_SLACK * known.std()) if column.name in with_gaps else 0.0
            columns.append(column)
            fills.append(fill)
            filled.append(np.where(gaps(values), fill, values))
    if len(table) < len(columns) + 2 or not columns:  # So few rows would fit any formula.
        return [], [], np.empty((len(table), 0))
    return columns, fills, np.array(filled).T


def _least_squares(inputs: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Coefficients and residuals. Where columns repeat each other, the solution of least norm on standardised ones."""
    spread = inputs.std(axis=0)
    standard, centred = (inputs - inputs.mean(axis=0)) / spread, y - y.mean()
    weights = np.linalg.lstsq(standard, centred, rcond=1e-9)[0]
    return weights / spread, centred - standard @ weights


def _shortened(number: float, slack: float) -> float:
    if abs(number) <= slack:
        return 0.0
    low, high = float(number - slack), float(number + slack)
    return float(shortest_decimal(low, high) if low < high else number)


def _one_column(y: Any) -> pl.Series:
    shape = y.shape if hasattr(y, "shape") else np.shape(y)
    if len(shape) != 1 and tuple(shape[1:]) != (1,):
        raise InputError(f"The target must be one column, but it has the shape {shape}.")
    return pl.Series(as_cells(y if len(shape) == 1 else np.asarray(y)[:, 0]))


def _is_measurement(series: pl.Series) -> bool:
    """Whether numbers have fractions, or more different values than labels would."""
    if series.dtype.is_integer():
        return series.n_unique() > max(20, math.isqrt(series.len()))
    return series.dtype.is_float() and bool(series.n_unique() > 20 or (series.fill_nan(0) % 1 != 0).any())

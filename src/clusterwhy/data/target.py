"""The answers that rules are fitted to: cluster ids, labels or numbers."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from ..support.arrays import Floats, Indices, Mask, Values
from ..support.errors import InputError, check_choice
from .labels import Label, Labels, read_labels
from .pairing import in_row_order
from .source import as_one_column
from .table import Table, missing_mask

Task = Literal["cluster", "label", "number"]
Output = Literal["cluster", "label", "constant", "linear"]

_MOST_NUMERIC_LABELS = 20  # More different numbers than this are seldom the names of classes.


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
    with_missing
        The columns that had missing values in training, for which a formula names a fill value.
    """

    output: Output
    values: Values
    classes: tuple[Label, ...] = ()
    low: float = 0.0
    span: float = 1.0
    with_missing: frozenset[str] = frozenset()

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

    def to_array(self) -> Values:
        """Each row's label or number."""
        return self.labels.to_array() if self.labels else self.values

    def take(self, rows: Indices | Mask | slice) -> "Target":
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
    y = in_row_order(y, table, "targets")
    output = output or ("constant" if y is not None and _is_measurement(as_one_column(y, "The target")) else "label")
    if y is None or output in ("cluster", "label"):
        labels = read_labels(y, len(table))
        return Target(output, labels.codes, labels.classes)
    numbers = read_numbers(y, len(table))
    with_missing = frozenset(column.name for column in table.columns if missing_mask(table[column]).any())
    return Target(output, numbers, (), float(numbers.min()), float(np.ptp(numbers)) or 1.0, with_missing)


def read_numbers(y: Any, n_rows: int) -> Floats:
    """One finite number for each row."""
    series = as_one_column(y, "The target")
    if not series.dtype.is_numeric() and series.dtype != pl.Boolean:
        raise InputError(f"Constant and linear outputs need numbers, not labels such as {series[0]!r}.")
    if series.len() != n_rows:
        raise InputError(f"Got {series.len():,} target values for {n_rows:,} rows, but each row needs exactly one.")
    numbers = series.cast(pl.Float64).to_numpy()
    if n_bad := np.count_nonzero(~np.isfinite(numbers)):
        raise InputError(f"{n_bad:,} of the target values are missing (NaN) or infinity. Drop those rows.")
    return numbers


def _is_measurement(series: pl.Series) -> bool:
    """Whether numbers have fractions, or more different values than labels would."""
    if series.dtype.is_integer():
        return series.n_unique() > max(_MOST_NUMERIC_LABELS, math.isqrt(series.len()))
    return series.dtype.is_float() and bool(
        series.n_unique() > _MOST_NUMERIC_LABELS or (series.fill_nan(0) % 1 != 0).any()
    )

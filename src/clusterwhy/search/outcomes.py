"""What a region of rows answers, and how wrong that is: a cluster id, a label, a constant or a linear formula."""

import math

import numpy as np

from ..data.column import Column
from ..data.table import Table, missing_mask
from ..data.target import Target
from ..models.rounding import shortest_decimal
from ..models.rule import Linear, Outcome, Term
from ..support.arrays import Floats

# Rounding may move the answers by these shares of the region's own error, and by this share of the target's range.
_CONSTANT_SLACK, _FORMULA_SLACK, _LEAST_SLACK = 0.001, 0.02, 1e-11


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
    _, _, inputs = _formula_inputs(table, target.with_missing)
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
        return _fit_formula(table, target)
    return _shorten(target.values.mean(), _CONSTANT_SLACK * target.span * target.scaled.std())


def _fit_formula(table: Table, target: Target) -> Outcome:
    columns, fills, inputs = _formula_inputs(table, target.with_missing)
    coefficients, residuals = _least_squares(inputs, target.values)
    slack = max(_FORMULA_SLACK * np.abs(residuals).mean(), _LEAST_SLACK * target.span)
    room = slack / math.sqrt(len(columns) or 1) / inputs.std(axis=0)
    short = np.array([_shorten(number, leeway) for number, leeway in zip(coefficients, room, strict=True)])
    intercept = _shorten((target.values - inputs @ short).mean(), slack)
    terms = tuple(
        Term(column, coefficient, fill)
        for column, coefficient, fill in zip(columns, short, fills, strict=True)
        if coefficient
    )
    return Linear(intercept, terms) if terms else intercept


def _formula_inputs(table: Table, with_missing: frozenset[str]) -> tuple[list[Column], list[float], Floats]:
    """The columns that a formula can use, what stands for a missing value in each, and their filled values."""
    columns, fills, filled = [], [], []
    for column in table.columns:
        values = table[column].astype(np.float64, copy=False)
        known = values[~missing_mask(values)]
        if column.kind == "number" and known.size and np.isfinite(known).all() and np.ptp(known):
            fill = _shorten(known.mean(), _FORMULA_SLACK * known.std()) if column.name in with_missing else 0.0
            columns.append(column)
            fills.append(fill)
            filled.append(np.where(missing_mask(values), fill, values))
    if len(table) < len(columns) + 2 or not columns:  # So few rows would fit any formula.
        return [], [], np.empty((len(table), 0))
    return columns, fills, np.array(filled).T


def _least_squares(inputs: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Coefficients and residuals. Where columns repeat each other, the solution of least norm on standardised ones."""
    spread = inputs.std(axis=0)
    standard, centred = (inputs - inputs.mean(axis=0)) / spread, y - y.mean()
    weights = np.linalg.lstsq(standard, centred, rcond=1e-9)[0]
    return weights / spread, centred - standard @ weights


def _shorten(number: float, slack: float) -> float:
    """The shortest decimal within ``slack`` of the number."""
    if abs(number) <= slack:
        return 0.0
    low, high = float(number - slack), float(number + slack)
    return float(shortest_decimal(low, high) if low < high else number)

"""Foreseeing the work of a fit from samples, and refusing one that would not end in reasonable time.

Where most rows start groups of their own, the work grows with the square of the rows.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from ...support.errors import InputError
from ...support.options import option
from .groups import SortedPoints, sample_of

# The work of forming and linking the groups of some rows at a radius.
Trial = Callable[[SortedPoints, float], float]

_MOST_WORK = 1e12  # Coordinates compared: a minute or two on one core.
_FIRST_SAMPLE = 1000
_TRIAL_SHARE = 0.002  # Of the limit. Samples double until one takes this much, which is a fraction of a second.
_LARGEST_RADIUS, _RADIUS_STEP = 4.0, 0.9  # A remedy is sought from here down, since large radii are quick to try.
_SAFE_SHARE = 0.7  # Of the rows that are foreseen to fit, since another sample will foresee a little otherwise.


class Forecast(NamedTuple):
    """The work on all rows, and the power of the rows by which it grows."""

    work: float
    power: float


def forecast(rows: SortedPoints, radius: float, trial: Trial) -> Forecast:
    """Extend the growth between the last two samples. It errs high, as rows start fewer groups the more there are."""
    n_rows, size = len(rows.order), _FIRST_SAMPLE
    last = trial(sample_of(rows, size), radius)
    while True:
        size *= 2
        work = trial(sample_of(rows, size), radius)
        power = max(1.0, math.log2(work / last))
        is_slight = work * (n_rows / size) ** max(power, 2) <= _MOST_WORK
        if is_slight or work >= _TRIAL_SHARE * _MOST_WORK or 2 * size > n_rows:
            return Forecast(work * (n_rows / size) ** power, power)
        last = work


def check_work(rows: SortedPoints, radius: float, trial: Trial, effort: float) -> None:
    """Refuse a radius that needs more than ``effort`` times the usual limit, and say what would do."""
    n_rows, limit = len(rows.order), effort * _MOST_WORK
    if n_rows < 10 * _FIRST_SAMPLE:  # The samples would take as long as the fit.
        return
    work, power = forecast(rows, radius, trial)
    if work <= limit:
        return
    most_rows = int(float(f"{_SAFE_SHARE * n_rows * (limit / work) ** (1 / power):.2g}"))
    remedies = f"at most {most_rows:,} rows"
    if larger := _smallest_radius(rows, radius, trial, limit):
        remedies = f"{option('radius', larger)}, or {remedies}"
    raise InputError(
        f"A radius of {radius:g} makes so many groups of these {n_rows:,} rows that CLASSIX would take too long. "
        f"Use {remedies}, or set {option('effort', math.ceil(work / _MOST_WORK))} and wait about as many minutes."
    )


def _smallest_radius(rows: SortedPoints, refused: float, trial: Trial, limit: float) -> float | None:
    found, radius = None, _LARGEST_RADIUS
    while radius > refused and forecast(rows, radius, trial).work <= limit:
        found, radius = radius, float(f"{_RADIUS_STEP * radius:.2g}")
    return found

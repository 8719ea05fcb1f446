"""Choosing thresholds that are short to read."""

import math
from datetime import datetime
from decimal import Decimal

import numpy as np

from ..data.column import DAY, EPOCH, EXACT_INTEGERS, Column, Number
from .conditions import Interval

# A day, an hour, a minute, a second and its parts, in microseconds.
_TIME_STEPS = (DAY, 3_600_000_000, 60_000_000, 1_000_000, 1000, 1)
_CLOCK_STEPS = (7 * 86_400, 86_400, 3600, 1800, 900, 300, 60, 30, 10, 1)  # In seconds.


def cut_between(column: Column, below: Number, above: Number, *, missing: bool = False) -> Interval:
    """The shortest condition that ``below`` and all smaller values meet, and that ``above`` does not.

    It is ``x <= t`` for numbers, and ``x < t`` for dates and times, so that a whole day stays on one side.
    Its ``opposite()`` is the other side of the cut.
    """
    if column.kind == "date":
        return Interval(column, high=_roundest_moment(int(below), int(above)), high_closed=False, missing=missing)
    if column.clock and (round_times := [time for time in _round_times(below, above) if below < time <= above]):
        return Interval(column, high=round_times[0], high_closed=False, missing=missing)
    return Interval(column, high=threshold_between(column, below, above), missing=missing)


def threshold_between(column: Column, below: Number, above: Number) -> Number:
    """The shortest decimal ``t`` with ``below <= t < above``. Among equally short ones, the most central."""
    below, above = _make_finite(below, above)
    if column.clock and (round_times := [time for time in _round_times(below, above) if below <= time < above]):
        return round_times[0]
    if column.storage == "float32" and not column.whole:
        # Keep clear of numbers that float32 rounds up to ``above``, so that both precisions agree.
        above = max((above + float(np.nextafter(np.float32(above), -np.inf))) / 2, math.nextafter(below, math.inf))
    return shortest_decimal(below, above)


def shortest_decimal(low: Number, high: Number) -> Number:
    """The most central of the numbers in ``[low, high)`` with the fewest digits. An integer unless it is vast."""
    if low == 0:
        return 0
    low, high = (value.item() if isinstance(value, np.generic) else value for value in (low, high))
    is_exact = isinstance(low, int) and (isinstance(high, int) or abs(low) >= EXACT_INTEGERS)
    middle = (Decimal(low) + Decimal(high)) / 2
    if low < 0 < high and 4 * abs(middle) < Decimal(high) - Decimal(low):  # Zero is in the middle half.
        return 0
    exponent = middle.adjusted()
    while True:
        steps = round(middle.scaleb(-exponent))
        for candidate in (steps, steps - 1, steps + 1):
            number: Number = float(f"{candidate}e{exponent}")
            if math.isinf(number):
                continue
            if exponent >= 0 and (is_exact or abs(number) < EXACT_INTEGERS):
                number = candidate * 10**exponent
            if low <= number < high:
                return number
        exponent -= 1


def _round_times(below: Number, above: Number) -> list[int]:
    """The whole hours, half hours and so on that lie nearest to the middle, the roundest first."""
    middle = sum(_make_finite(below, above)) / 2
    return [(round(middle / step) + shift) * step for step in _CLOCK_STEPS for shift in (0, 1, -1)]


def _make_finite(below: Number, above: Number) -> tuple[Number, Number]:
    """Bring an infinite neighbour in to just past the finite one."""
    if below == -math.inf and above == math.inf:
        return -1.0, 1.0
    if below == -math.inf:
        return max(above - max(1.0, abs(above)), -np.finfo(float).max), above
    if above == math.inf:
        return below, min(below + max(1.0, abs(below)), np.finfo(float).max)
    return below, above


def _roundest_moment(below: int, above: int) -> int:
    """The moment in ``(below, above]`` that starts a year, else a month, a day, an hour, and so on."""
    middle = np.datetime64((below + above) // 2, "us")
    starts = [(middle.astype(f"M8[{u}]") + np.arange(2).astype(f"m8[{u}]")).astype("M8[us]") for u in "YM"]
    candidates = np.concatenate(starts).astype(np.int64).tolist()
    candidates += [((below + above) // 2 // step + shift) * step for step in _TIME_STEPS for shift in (0, 1)]
    latest = (datetime.max - EPOCH).days * DAY
    return next((moment for moment in candidates if below < moment <= min(above, latest)), above)

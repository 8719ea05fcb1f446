"""Finding the nearest row that gets a given outcome, by branch and bound.

Each column has a few candidate values, cheapest first, the row's own being the first. A set of candidates is the bits
of an integer, so the cheapest row that some sets allow takes the lowest bit of each. Where that row breaks a
condition, the search branches on the ways to mend it.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from ..data.column import DAY, Column, Number
from ..data.labels import Label
from ..data.table import Table
from ..support.arrays import Values
from .conditions import AtLeast, Condition, collect_bounds
from .rounding import shortest_decimal
from .ruleset import RuleSet

# Conditions and columns looked at before the search settles for the best so far. Only large m-of-n tests come near it.
_MOST_WORK = 500_000
_SECOND = 1_000_000

# Values blanked, columns changed, distance.
ChangeCost = tuple[float, float, float]
Allowed = tuple[int, ...]


class _BitTest(NamedTuple):
    axis: int
    passing: int


class _Vote(NamedTuple):
    m: int
    parts: "tuple[_BitTest | _Vote, ...]"


def nearest_row(
    rules: RuleSet, row: Table, outcome: Label, scales: Mapping[str, float]
) -> tuple[dict[Column, Number] | None, bool]:
    """The new value of each column that changes, or None if nothing will do, and whether the search finished."""
    bounds = collect_bounds(part for rule in rules for part in rule.conditions)
    found = [list_candidates(c, row[c].item(), bounds.get(c, []), scales.get(c.name)) for c in row.columns]
    values, costs = [values for values, _ in found], [costs for _, costs in found]
    axes = {column.name: axis for axis, column in enumerate(row.columns)}

    def as_bits(condition: Condition) -> _BitTest | _Vote:
        if isinstance(condition, AtLeast):
            return _Vote(condition.m, tuple(map(as_bits, condition.conditions)))
        axis = axes[condition.column.name]
        passes = condition.holds(Table(condition.columns, [values[axis]], len(values[axis])))
        return _BitTest(axis, int.from_bytes(np.packbits(passes, bitorder="little").tobytes(), "little"))

    goals: list[list[_BitTest | _Vote]] = []
    escapes: list[_BitTest | _Vote] = []
    for rule in rules:
        if rule.outcome == outcome:  # To be caught by an earlier rule with the same outcome does no harm.
            goals.append([*map(as_bits, rule.conditions), *escapes])
        else:
            escapes.append(_Vote(1, tuple(as_bits(part.opposite()) for part in rule.conditions)))
    best, finished = _search(goals, costs)
    if best is None:
        return None, finished
    return {row.columns[axis]: values[axis][_lowest(bits)] for axis, bits in enumerate(best) if not bits & 1}, finished


def list_candidates(
    column: Column, own: Number, bounds: list[Number], scale: float | None, *, steps_aside: bool = True
) -> tuple[Values, list[ChangeCost]]:
    """The row's own value, the others by distance, and a missing one. Together they do all that any value can.

    The others are the categories, or the values at each bound and, if ``steps_aside``, on both sides of it.
    """
    if scale is None or not 0 < scale < math.inf:
        scale = 365 * DAY if column.kind == "date" else max(map(abs, bounds), default=0) or 1.0
    if column.kind == "category":
        distances: dict[Number, float] = dict.fromkeys(range(len(column.categories)), 1.0)
    else:
        others = (
            _around(column, bounds or [0], scale) if steps_aside else (b for b in bounds if b not in column.missing)
        )
        distances = {value: abs(value - own) / scale if math.isfinite(own) else 1.0 for value in others}
    ordered = sorted((value for value in distances if value != own), key=distances.__getitem__)
    costs: list[ChangeCost] = [(0, 0, 0.0), *((0, 1, distances[value]) for value in ordered), (1, 1, 1.0)]
    return np.array([own, *ordered, math.nan], dtype=object), costs


def _around(column: Column, bounds: Sequence[Number], scale: float) -> Iterator[Number]:
    """Short, valid values at each bound and on both sides of it."""
    limits = [-math.inf, *bounds, math.inf]
    for before, bound, after in zip(limits, bounds, limits[2:], strict=False):
        unit = (DAY if column.whole else _SECOND) if column.kind == "date" else int(column.whole)
        # A float32 column could not hold the bound itself, only a number on one side of it.
        is_held = bound % unit == 0 if unit else column.storage != "float32" or float(np.float32(bound)) == bound
        if is_held and bound not in column.missing:
            yield bound
        for sign, limit in ((1, after), (-1, before)):
            value = sign * _just_above(sign * bound, sign * limit, unit, scale)
            while value in column.missing:
                value = sign * _just_above(sign * value, sign * limit, unit, scale)
            yield value


def _just_above(bound: Number, limit: Number, unit: int, scale: float) -> Number:
    """The next multiple of ``unit``. Without one, a short number within about a hundredth of ``scale``."""
    if unit:
        return (math.floor(bound) // unit + 1) * unit
    last_digit = int(Decimal(str(bound)).normalize().as_tuple().exponent)
    reach = 1.5 * 10.0 ** min(last_digit, math.floor(math.log10(scale)) - 2)
    low = math.nextafter(bound, math.inf)
    high = min(bound + reach, limit) if bound < limit else bound + reach
    return shortest_decimal(low, high) if low < high < math.inf else low


def _search(
    goals: Sequence[Sequence[_BitTest | _Vote]], costs: Sequence[Sequence[ChangeCost]]
) -> tuple[Allowed | None, bool]:
    """The cheapest choice of candidates that meets all the conditions of some goal."""

    def cost_of(allowed: Allowed) -> ChangeCost:
        moves = [costs[axis][_lowest(bits)] for axis, bits in enumerate(allowed) if not bits & 1]
        return sum(move[0] for move in moves), len(moves), sum(move[2] for move in moves)

    anything = tuple((1 << len(column)) - 1 for column in costs)
    pending = [(cost_of(anything), anything, goal) for goal in reversed(goals)]
    best, least, work = None, (math.inf, 0.0, 0.0), 0
    while pending and work < _MOST_WORK:
        cost, allowed, goal = pending.pop()
        if cost >= least:
            continue
        work += len(goal) + len(allowed)
        broken = (list(_remedies(part, allowed)) for part in goal if not _holds(part, allowed))
        remedies = min(broken, key=len, default=None)
        if remedies is None:
            best, least = allowed, cost
            continue
        branches = []
        for axis, passing in sorted(remedies, key=lambda test: cost_of(_narrowed(allowed, *test))):
            if allowed[axis] & passing:
                narrowed = _narrowed(allowed, axis, passing)
                branches.append((cost_of(narrowed), narrowed, goal))
                allowed = _narrowed(allowed, axis, ~passing)  # So that no two branches share a row.
        pending += reversed(branches)
    return best, not pending


def _holds(condition: _BitTest | _Vote, allowed: Allowed) -> bool:
    """Whether the cheapest allowed row meets the condition."""
    if isinstance(condition, _BitTest):
        bits = allowed[condition.axis]
        return bool(bits & -bits & condition.passing)
    return sum(_holds(part, allowed) for part in condition.parts) >= condition.m


def _can_hold(condition: _BitTest | _Vote, allowed: Allowed) -> bool:
    if isinstance(condition, _BitTest):
        return bool(allowed[condition.axis] & condition.passing)
    return sum(_can_hold(part, allowed) for part in condition.parts) >= condition.m


def _remedies(condition: _BitTest | _Vote, allowed: Allowed) -> Iterator[_BitTest]:
    """The failing tests of a condition, one of which must come to pass if the condition is to hold."""
    if _holds(condition, allowed) or not _can_hold(condition, allowed):
        return
    if isinstance(condition, _BitTest):
        yield condition
    else:
        for part in condition.parts:
            yield from _remedies(part, allowed)


def _narrowed(allowed: Allowed, axis: int, passing: int) -> Allowed:
    return (*allowed[:axis], allowed[axis] & passing, *allowed[axis + 1 :])


def _lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1

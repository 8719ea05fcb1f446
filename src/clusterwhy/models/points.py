"""The points that one column gives each outcome. They are whole numbers, so that their sum is exact in any order."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import force_setattr

from ..data.column import Column, Number
from ..data.table import Table
from ..support.arrays import Floats
from .conditions import OnOneColumn, plain_number
from .term_wording import term_test

OutcomePoints = tuple[int, ...]  # One number for each outcome of the table.

# ``floor(x + HALF)`` rounds a half up. Short decimals often land on a half, where the last bit would decide, and
# engines differ in that bit. The excess is far above any such error, and no short decimal lands on it.
HALF = 0.500000001


class Piece(NamedTuple):
    """The part of a line between two knots, over which each outcome's points change by its ``rise``."""

    low: Number
    high: Number
    rise: OutcomePoints


class Line(Struct, frozen=True, tag="Line"):
    """Points for a number: straight from knot to knot, flat beyond the ends, and rounded to a whole number.

    In double precision, a value ``x`` that is present gives an outcome ``floor(points[0] + HALF + climb)``, where
    ``climb`` is the sum over the pieces of ``(clip(x, low, high) - low) * rise / (high - low)``.

    Parameters
    ----------
    column : Column
        A column of numbers.
    knots : tuple of int or float
        Two or more values, in rising order.
    points : tuple of tuple of int
        At each knot, the points for each outcome.
    missing : tuple of int
        The points for a missing value.
    """

    column: Column
    knots: tuple[Number, ...]
    points: tuple[OutcomePoints, ...]
    missing: OutcomePoints

    def __post_init__(self) -> None:
        force_setattr(self, "knots", tuple(plain_number(knot, whole=True) for knot in self.knots))
        if self.column.kind != "number" or not 2 <= len(self.knots) == len(self.points):
            raise ValueError(f"a line on {self.column.name!r} needs a number, and points at two knots or more")
        if not all(0 < float(high) - float(low) < np.inf for low, high in pairwise(self.knots)):
            raise ValueError(f"the knots of {self.column.name!r} do not rise")

    @property
    def pieces(self) -> tuple[Piece, ...]:
        rises = np.diff(self.points, axis=0).tolist()
        return tuple(Piece(*ends, tuple(rise)) for ends, rise in zip(pairwise(self.knots), rises, strict=True))

    @property
    def all_points(self) -> tuple[OutcomePoints, ...]:
        return (*self.points, self.missing)

    def evaluate(self, table: Table) -> Floats:
        """The points, as (outcomes, rows)."""
        values = np.asarray(table[self.column], float)
        total = np.repeat(np.add(self.points[0], HALF)[:, None], len(values), axis=1)
        for low, high, rise in self.pieces:
            start, end = float(low), float(high)
            total += np.outer(rise, (values.clip(start, end) - start) / (end - start))
        total[:, np.isnan(values)] = np.array(self.missing)[:, None]
        return np.floor(total, out=total)


class Level(Struct, frozen=True):
    """Some categories, a span of dates or the missing value, and the points for it."""

    condition: OnOneColumn
    points: OutcomePoints


class Lookup(Struct, frozen=True, tag="Lookup"):
    """Points for a category, a date or a word: those of the first level whose condition holds.

    Parameters
    ----------
    column : Column
        The column that each level tests.
    levels : tuple of Level
        One or more.
    otherwise : tuple of int
        The points where no level holds, as for a category that fitting never saw.
    """

    column: Column
    levels: tuple[Level, ...]
    otherwise: OutcomePoints

    def __post_init__(self) -> None:
        if {level.condition.column.name for level in self.levels} != {self.column.name}:
            raise ValueError(f"the points for {self.column.name!r} need levels that test that column")

    @property
    def all_points(self) -> tuple[OutcomePoints, ...]:
        return (*(level.points for level in self.levels), self.otherwise)

    def evaluate(self, table: Table) -> Floats:
        """The points, as (outcomes, rows)."""
        holds = [level.condition.holds(table) for level in self.levels]
        chosen = np.select(holds, list(range(len(holds))), default=len(holds))
        return np.array(self.all_points, float).T[:, chosen]


Item = Line | Lookup


def simplest_form(item: Item) -> Item:
    """The same points. A word or a choice is only ever present or absent, so it needs no line."""
    if item.column.term is None or isinstance(item, Lookup):
        return item
    absent, present = item.evaluate(Table([item.column], [np.arange(2.0)], 2)).T.astype(int).tolist()
    return Lookup(item.column, (Level(term_test(item.column, is_present=True), tuple(present)),), tuple(absent))

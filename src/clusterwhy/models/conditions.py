"""The tests that rules are made of. Their ``holds`` methods define what each one means."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import force_setattr, replace

from ..data.column import Column, Number
from ..data.table import Table, missing_mask
from ..support.arrays import Mask

Sign = Literal["<", "<=", ">", ">="]
COMPARE: dict[Sign, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Printable(Struct, frozen=True, omit_defaults=True):
    """An immutable part of the model that prints as words."""

    def __repr__(self) -> str:
        from .wording import words

        return words(self)


def plain_number(value: Number | np.number, whole: bool = False) -> Number:
    """A finite Python number, which is an integer if ``whole`` and it has no fraction."""
    number: Any = value.item() if isinstance(value, np.generic) else value
    if not math.isfinite(number):
        raise ValueError(f"a rule cannot hold the number {number}")
    return int(number) if whole and number == int(number) and abs(number) < 2**64 else number


class Interval(Printable, frozen=True, tag="Interval"):
    """``low < x <= high`` on a number or date. Each end is open, closed or absent (None), but one must be there.

    A missing value passes if ``missing``.
    """

    column: Column
    low: Number | None = None
    high: Number | None = None
    low_closed: bool = False
    high_closed: bool = True
    missing: bool = False

    def __post_init__(self) -> None:
        if self.column.kind == "category" or (self.low is None and self.high is None):
            raise ValueError(f"an interval on {self.column.name!r} needs a number or date, and a bound")
        for end in ("low", "high"):
            if (bound := getattr(self, end)) is not None:
                force_setattr(self, end, plain_number(bound, self.column.whole or self.column.kind == "date"))
        force_setattr(self, "low_closed", bool(self.low_closed) and self.low is not None)
        force_setattr(self, "high_closed", bool(self.high_closed) or self.high is None)
        force_setattr(self, "missing", bool(self.missing))

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def n_comparisons(self) -> int:
        return (self.low is not None) + (self.high is not None)

    @property
    def comparisons(self) -> tuple[tuple[Sign, Number], ...]:
        """The sign and the bound of each test, which has the value on its left."""
        lower: tuple[Sign, Number | None] = (">=" if self.low_closed else ">", self.low)
        upper: tuple[Sign, Number | None] = ("<=" if self.high_closed else "<", self.high)
        return tuple((sign, bound) for sign, bound in (lower, upper) if bound is not None)

    def holds(self, table: Table) -> Mask:
        values = table[self.column]
        tests = []
        with np.errstate(invalid="ignore"):
            if self.low is not None:
                tests.append(values >= self.low if self.low_closed else values > self.low)
            if self.high is not None:
                tests.append(values <= self.high if self.high_closed else values < self.high)
        inside = tests[0] & tests[1] if len(tests) == 2 else tests[0]
        return inside | missing_mask(values) if self.missing else inside

    def opposite(self) -> "Condition":
        sides = []
        if self.low is not None:
            sides.append(Interval(self.column, high=self.low, high_closed=not self.low_closed))
        if self.high is not None:
            sides.append(Interval(self.column, low=self.high, low_closed=not self.high_closed))
        sides[0] = replace(sides[0], missing=not self.missing)
        return sides[0] if len(sides) == 1 else AtLeast(1, tuple(sides))


class Membership(Printable, frozen=True, tag="Membership"):
    """``x in categories``, or ``not in`` if ``negated``. An unseen category is in no set.

    A missing value passes if ``missing``.
    """

    column: Column
    categories: tuple[str, ...]
    negated: bool = False
    missing: bool = False

    def __post_init__(self) -> None:
        if not self.categories or not set(self.categories) <= set(self.column.categories):
            raise ValueError(f"a test of {self.column.name!r} must list some of its categories")
        force_setattr(self, "categories", tuple(sorted(set(self.categories))))
        force_setattr(self, "negated", bool(self.negated))
        force_setattr(self, "missing", bool(self.missing))

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def n_comparisons(self) -> int:
        return len(self.categories)

    @property
    def spellings(self) -> tuple[str, ...]:
        """Every text that was read as one of the categories."""
        return tuple(text for category in self.categories for text in self.column.spellings_of(category))

    def holds(self, table: Table) -> Mask:
        values = table[self.column]
        codes = [self.column.categories.index(category) for category in self.categories]
        is_listed = values == codes[0] if len(codes) == 1 else np.isin(values, codes)
        if self.missing != self.negated:
            is_listed |= missing_mask(values)
        return ~is_listed if self.negated else is_listed

    def opposite(self) -> "Condition":
        return replace(self, negated=not self.negated, missing=not self.missing)


class IsMissing(Printable, frozen=True, tag="Gap"):
    """``x is missing``, or ``is not missing`` if ``missing`` is false."""

    column: Column
    missing: bool = True

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def n_comparisons(self) -> int:
        return 1

    def holds(self, table: Table) -> Mask:
        return missing_mask(table[self.column]) == self.missing

    def opposite(self) -> "Condition":
        return IsMissing(self.column, not self.missing)


class AtLeast(Printable, frozen=True, tag="AtLeast"):
    """An m-of-n test: at least ``m`` of the conditions hold."""

    m: int
    conditions: "tuple[Condition, ...]"

    def __post_init__(self) -> None:
        if not 1 <= self.m <= len(self.conditions):
            raise ValueError(f"cannot ask for {self.m} of {len(self.conditions)} conditions")
        force_setattr(self, "m", int(self.m))

    @property
    def columns(self) -> tuple[Column, ...]:
        return columns_of(self.conditions)

    @property
    def n_comparisons(self) -> int:
        return sum(condition.n_comparisons for condition in self.conditions)

    def holds(self, table: Table) -> Mask:
        return np.sum([condition.holds(table) for condition in self.conditions], axis=0) >= self.m

    def opposite(self) -> "Condition":
        return AtLeast(len(self.conditions) - self.m + 1, tuple(part.opposite() for part in self.conditions))


OnOneColumn = Interval | Membership | IsMissing
Condition = Interval | Membership | IsMissing | AtLeast
Conjunction = tuple[Condition, ...]


def all_hold(conditions: Iterable[Condition], table: Table) -> Mask:
    inside = np.ones(len(table), bool)
    for condition in conditions:
        inside &= condition.holds(table)
    return inside


def columns_of(conditions: Iterable[Condition]) -> tuple[Column, ...]:
    """The columns that the conditions test, each once, in order of appearance."""
    return tuple({column.name: column for condition in conditions for column in condition.columns}.values())


def single_tests(conditions: Iterable[Condition]) -> Iterator[OnOneColumn]:
    """The conditions, with each m-of-n test replaced by its parts."""
    for condition in conditions:
        yield from single_tests(condition.conditions) if isinstance(condition, AtLeast) else [condition]

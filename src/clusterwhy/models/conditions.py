"""The tests that rules are made of. :func:`translate` defines what each one means."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, assert_never, cast

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, force_setattr, replace

from ..data.column import Column, Number
from ..data.operands import operand_of
from ..data.table import Table
from ..support.arrays import Mask, Values
from .predicate import And, AtLeastOf, Compare, IsIn, IsNull, Or, Predicate, Sign, evaluate
from .scale_runs import count_comparisons


class Printable(Struct, frozen=True, omit_defaults=True):
    """An immutable part of the model that prints as words."""

    def __repr__(self) -> str:
        from .wording import words

        return words(self)


class _BaseCondition(Printable, frozen=True):
    @property
    def columns(self) -> tuple[Column, ...]:
        """The columns that the condition tests."""
        return columns_of([cast("Condition", self)])

    def holds(self, table: Table) -> Mask:
        """Test rows that are already read. For a data frame or an array, see :meth:`Rule.covers`.

        Parameters
        ----------
        table : Table
            Rows that have the condition's columns.

        Returns
        -------
        ndarray of bool
            Whether each row meets the condition.
        """
        return evaluate(translate(cast("Condition", self)), table)


def plain_number(value: Number | np.number, whole: bool = False) -> Number:
    """A finite Python number, which is an integer if ``whole`` and it has no fraction."""
    number: Any = value.item() if isinstance(value, np.generic) else value
    if not math.isfinite(number):
        raise ValueError(f"a rule cannot hold the number {number}")
    return int(number) if whole and number == int(number) and abs(number) < 2**64 else number


class Interval(_BaseCondition, frozen=True, tag="Interval"):
    """``low < x <= high`` on a number or date. Each end is open, closed or absent (None), but one must be there.

    Parameters
    ----------
    column : Column
        A column of numbers or dates, such as one of ``RuleSet.inputs``.
    low, high : int or float, optional
        The bounds. A date is in microseconds since 1970.
    low_closed : bool, default=False
        Whether ``low`` itself passes.
    high_closed : bool, default=True
        Whether ``high`` itself passes.
    missing : bool, default=False
        Whether a missing value passes.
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
    def n_comparisons(self) -> int:
        """The number of bounds."""
        return (self.low is not None) + (self.high is not None)

    @property
    def comparisons(self) -> tuple[tuple[Sign, Number], ...]:
        """The sign and the bound of each test, which has the value on its left."""
        lower: tuple[Sign, Number | None] = (">=" if self.low_closed else ">", self.low)
        upper: tuple[Sign, Number | None] = ("<=" if self.high_closed else "<", self.high)
        return tuple((sign, bound) for sign, bound in (lower, upper) if bound is not None)

    def opposite(self) -> "Condition":
        """The condition that holds for exactly the other rows, missing values included."""
        sides = []
        if self.low is not None:
            sides.append(Interval(self.column, high=self.low, high_closed=not self.low_closed))
        if self.high is not None:
            sides.append(Interval(self.column, low=self.high, low_closed=not self.high_closed))
        sides[0] = replace(sides[0], missing=not self.missing)
        return sides[0] if len(sides) == 1 else AtLeast(1, tuple(sides))


class Membership(_BaseCondition, frozen=True, tag="Membership"):
    """``x in categories``, or ``not in`` if ``negated``. An unseen category is in no set.

    Parameters
    ----------
    column : Column
        A column of categories, such as one of ``RuleSet.inputs``.
    categories : tuple of str
        Some of the column's categories.
    negated : bool, default=False
        Whether all other categories pass instead.
    missing : bool, default=False
        Whether a missing value passes.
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
    def n_comparisons(self) -> int:
        """The number of categories listed or, on a scale, of bounds: "Agree or above" is one."""
        return count_comparisons(self.column, self.categories) if self.column.n_steps else len(self.categories)

    def opposite(self) -> "Condition":
        """The condition that holds for exactly the other rows, missing values included."""
        return replace(self, negated=not self.negated, missing=not self.missing)


def answers_like(column: Column, codes: Values, passes: Mask) -> "Condition":
    """The test of an ordered column that these rows pass as given. Their steps must part at one place on the scale."""
    passing, failing = codes[passes], codes[~passes]
    steps, others = (some[(some >= 0) & (some < column.n_steps)] for some in (passing, failing))
    listed = [column.categories[int(code)] for code in np.unique(passing[passing >= column.n_steps])]
    if len(steps):
        first = int(steps.min()) if (others < steps.min()).any() else 0
        last = int(steps.max()) if (others > steps.max()).any() else column.n_steps - 1
        listed += column.scale[first : last + 1]
    return Membership(column, tuple(listed), missing=bool(np.isnan(passing).any())) if listed else IsMissing(column)


class IsMissing(_BaseCondition, frozen=True, tag="Gap"):
    """``x is missing``, or ``is not missing`` if ``missing`` is false.

    Parameters
    ----------
    column : Column
        A column of any kind, such as one of ``RuleSet.inputs``.
    missing : bool, default=True
        Whether it is the missing values that pass, or all others.
    """

    column: Column
    missing: bool = True

    @property
    def n_comparisons(self) -> int:
        """One, for the test itself."""
        return 1

    def opposite(self) -> "Condition":
        """The condition that holds for exactly the other rows, missing values included."""
        return IsMissing(self.column, not self.missing)


class AtLeast(_BaseCondition, frozen=True, tag="AtLeast"):
    """An m-of-n test: at least ``m`` of the conditions hold.

    Parameters
    ----------
    m : int
        How many must hold, from one to all.
    conditions : tuple of Condition
        The conditions, which may be m-of-n tests themselves.
    """

    m: int
    conditions: "tuple[Condition, ...]"

    def __post_init__(self) -> None:
        if not 1 <= self.m <= len(self.conditions):
            raise ValueError(f"cannot ask for {self.m} of {len(self.conditions)} conditions")
        force_setattr(self, "m", int(self.m))

    @property
    def n_comparisons(self) -> int:
        """The comparisons of all the conditions together."""
        return sum(condition.n_comparisons for condition in self.conditions)

    def opposite(self) -> "Condition":
        """The condition that holds for exactly the other rows, missing values included."""
        return AtLeast(len(self.conditions) - self.m + 1, tuple(part.opposite() for part in self.conditions))


OnOneColumn = Interval | Membership | IsMissing
Condition = Interval | Membership | IsMissing | AtLeast
Conjunction = tuple[Condition, ...]


def translate(condition: Condition) -> Predicate:
    """What a condition means. ``predict`` and every export work from this tree alone."""
    if isinstance(condition, AtLeast):
        parts = tuple(map(translate, condition.conditions))
        if condition.m == 1:
            return Or(parts)
        return And(parts) if condition.m == len(parts) else AtLeastOf(condition.m, parts)
    operand = operand_of(condition.column)
    match condition:
        case IsMissing():
            return IsNull(operand, negated=not condition.missing)
        case Interval():
            test: Predicate = Compare(operand, condition.comparisons)
        case Membership():
            test = IsIn(operand, condition.categories, condition.negated)
        case _:
            assert_never(condition)
    return Or((IsNull(operand), test)) if condition.missing else test


def translate_all(conditions: Iterable[Condition]) -> And:
    """The predicate that is true where all the conditions hold."""
    return And(tuple(map(translate, conditions)))


def all_hold(conditions: Iterable[Condition], table: Table) -> Mask:
    """Which rows meet all the conditions."""
    return evaluate(translate_all(conditions), table)


def columns_of(conditions: Iterable[Condition]) -> tuple[Column, ...]:
    """The columns that the conditions test, each once, in order of appearance."""
    return tuple({test.column.name: test.column for test in single_tests(conditions)}.values())


def collect_bounds(conditions: Iterable[Condition]) -> dict[Column, list[Number]]:
    """The distinct bounds on each column that has any, in rising order."""
    bounds = defaultdict[Column, set[Number]](set)
    for test in single_tests(conditions):
        if isinstance(test, Interval):
            bounds[test.column] |= {bound for _, bound in test.comparisons}
    return {column: sorted(found) for column, found in bounds.items()}


def single_tests(conditions: Iterable[Condition]) -> Iterator[OnOneColumn]:
    """The conditions, with each m-of-n test replaced by its parts."""
    for condition in conditions:
        yield from single_tests(condition.conditions) if isinstance(condition, AtLeast) else [condition]


def tests_within(rules: object) -> Iterator[OnOneColumn]:
    """Every test of one column within ``rules``. They may be nested in structs and tuples."""
    waiting = [rules]
    while waiting:
        part = waiting.pop()
        if isinstance(part, OnOneColumn):
            yield part
        elif isinstance(part, tuple | list):
            waiting += part
        elif isinstance(part, Struct) and not isinstance(part, Column):
            waiting += astuple(part)


def tested_categories(rules: object) -> dict[str, set[str]]:
    """The categories that any condition within ``rules`` lists, by column."""
    tested: dict[str, set[str]] = {}
    for test in tests_within(rules):
        if isinstance(test, Membership):
            tested.setdefault(test.column.name, set()).update(test.categories)
    return tested

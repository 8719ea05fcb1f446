"""The small tree that every condition is translated into, and its value on a table.

Each node is true or false for every row. ``Compare`` and ``IsIn`` are false for a missing value, so a condition that
lets one pass is an ``Or`` with ``IsNull``. "Not" stands only in the leaves, so SQL's null may serve for false.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, Literal, assert_never

import numpy as np
from msgspec import Struct

from ..data.column import Number
from ..data.operands import Operand
from ..data.table import Table, missing_mask
from ..support.arrays import Mask

Sign = Literal["<", "<=", ">", ">="]
COMPARE: dict[Sign, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Compare(Struct, frozen=True):
    """The value is present, and meets one or two bounds. It stands on the left of each sign."""

    operand: Operand
    bounds: tuple[tuple[Sign, Number], ...]


class IsIn(Struct, frozen=True):
    """The value is present, and is one of the categories, or none of them if ``negated``."""

    operand: Operand
    categories: tuple[str, ...]
    negated: bool


class IsNull(Struct, frozen=True):
    """The value is missing, or present if ``negated``."""

    operand: Operand
    negated: bool = False


class And(Struct, frozen=True):
    """All the parts hold, as they do if there are none."""

    parts: "tuple[Predicate, ...]"


class Or(Struct, frozen=True):
    """Some part holds."""

    parts: "tuple[Predicate, ...]"


class AtLeastOf(Struct, frozen=True):
    """At least ``m`` of the parts hold."""

    m: int
    parts: "tuple[Predicate, ...]"


Predicate = Compare | IsIn | IsNull | And | Or | AtLeastOf


def evaluate(predicate: Predicate, table: Table) -> Mask:
    """Which rows the predicate is true for, in a new array."""
    match predicate:
        case Compare(operand, bounds):
            with np.errstate(invalid="ignore"):  # NaN among Python integers would warn.
                return reduce(operator.iand, (COMPARE[sign](table[operand.column], end) for sign, end in bounds))
        case IsIn(operand, categories, negated):
            values = table[operand.column]
            codes = [operand.column.categories.index(category) for category in categories]
            is_listed = values == codes[0] if len(codes) == 1 else np.isin(values, codes)
            return ~(is_listed | missing_mask(values)) if negated else is_listed
        case IsNull(operand, negated):
            return missing_mask(table[operand.column]) != negated
        case And(parts):
            return reduce(operator.iand, (evaluate(part, table) for part in parts), np.ones(len(table), bool))
        case Or(parts):
            return reduce(operator.ior, (evaluate(part, table) for part in parts))
        case AtLeastOf(m, parts):
            return np.sum([evaluate(part, table) for part in parts], axis=0) >= m
    assert_never(predicate)

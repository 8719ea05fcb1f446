"""Checking what the user asked of BEEF against the table."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, get_args

from ..support.errors import InputError, unknown
from ..table.table import Table
from .grid import Subset
from .measures import Count

_COUNTS: dict[str, Count] = {
    **{name: name for name in get_args(Count)},
    "outlier": "exclusion",
    "ov": "overlap",
    "im": "impurity",
    "ou": "exclusion",
    "ex": "exclusion",
}


def full_priority(priority: str | Iterable[str]) -> tuple[Count, ...]:
    """All three counts: those named, then the others in the usual order."""
    names = priority.replace(",", " ").split() if isinstance(priority, str) else priority
    if not isinstance(names, Iterable):
        raise InputError(f"priority must list some of overlap, impurity and exclusion, not {priority!r}.")
    named: list[Count] = []
    for name in map(str, names):
        if name not in _COUNTS:
            raise unknown("priority", name, get_args(Count))
        if _COUNTS[name] in named:
            raise InputError(f"The priority names {_COUNTS[name]} twice. Give each count once.")
        named.append(_COUNTS[name])
    return tuple(dict.fromkeys([*named, *get_args(Count)]))


def fixed_columns(features: Any, table: Table, left_out: Mapping[str, str]) -> Subset:
    """The indices in ``table`` of features given by name, or by position among the user's columns."""
    index_of = {column.name: at for at, column in enumerate(table.columns)}
    name_at = {column.position: column.name for column in table.columns}
    found = set()
    for feature in features if isinstance(features, Iterable) and not isinstance(features, str) else [features]:
        name = str(feature)
        if isinstance(feature, Integral) and name not in index_of:
            name = name_at.get(int(feature), name)
        if name in left_out:
            raise InputError(f"The feature {feature!r} cannot be fixed, as it is {left_out[name]}.")
        if name not in index_of:
            raise unknown("feature", feature, index_of)
        found.add(index_of[name])
    return tuple(sorted(found))


def box_width(n_features: int | None, usual: int, fixed: Subset, table: Table) -> int:
    """The columns in each box. Only a number that the user gave is refused for being too many."""
    if n_features is not None and n_features > len(table.columns):
        raise InputError(
            f"Cannot give each box {n_features} features: the table has {len(table.columns)} feature(s) to use. "
            "Ask for fewer."
        )
    return max(n_features or min(usual, len(table.columns)), len(fixed))

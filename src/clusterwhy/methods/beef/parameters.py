"""Checking BEEF's parameters, and reading what they ask for."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, Literal, get_args

import numpy as np

from ...data.table import Table
from ...support.errors import InputError, check_between, check_choice, check_whole, unknown
from ...support.options import option
from .grid import Count, Subset
from .problem import Strategy

Solver = Literal["auto", "optimal", "heuristic"]

# The parameters that only one solver reads.
_SOLVER_PARAMETERS: dict[Solver, set[str]] = {
    "optimal": {"priority", "n_solutions", "approximate", "fringe", "strategy"},
    "heuristic": {"boxes_per_class", "min_purity", "max_overlap", "min_inclusion", "max_iter"},
}
# aspBEEF's names for the counts.
_ALIASES = {"outlier": "exclusion", "ov": "overlap", "im": "impurity", "ou": "exclusion", "ex": "exclusion"}


def check_parameters(values: Mapping[str, Any]) -> None:
    check_choice("solver", values["solver"], get_args(Solver))
    check_choice("strategy", values["strategy"], get_args(Strategy))
    parse_priority(values["priority"])
    for name in ("n_boxes", "n_features", "n_solutions", "boxes_per_class", "max_iter"):
        if (name, values[name]) not in (("n_boxes", None), ("n_boxes", "auto"), ("n_features", None)):
            check_whole(name, values[name], 1)
    for name in ("min_purity", "max_overlap", "min_inclusion", "fringe"):
        check_between(name, values[name], 0, 1)
    if values["time_limit"] is not None:
        check_between("time_limit", values["time_limit"], 0)


def choose_solver(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> Solver:
    """The solver that was asked for, by name or by setting parameters. One that it would ignore is refused."""
    given = {name for name, value in values.items() if not np.array_equal(value, defaults[name])}
    if "fringe" in given and not values["approximate"]:
        raise InputError(f"A fringe belongs to the approximate mode. Add {option('approximate', True)}.")
    solver: Solver = values["solver"]
    if solver == "auto" and given - {"time_limit", "random_state"}:
        solver = "heuristic" if given & _SOLVER_PARAMETERS["heuristic"] else "optimal"
    other: Solver = "heuristic" if solver == "optimal" else "optimal"
    # max_iter also bounds the heuristic that starts the optimal search.
    if ignored := sorted(given & _SOLVER_PARAMETERS[other] - {"max_iter"}):
        raise InputError(f"{option(ignored[0])} is read only by the {other} solver, but the {solver} one is asked for.")
    return solver


def parse_priority(priority: str | Iterable[str]) -> tuple[Count, ...]:
    """All three counts: those named, then the others in the usual order."""
    names = priority.replace(",", " ").split() if isinstance(priority, str) else priority
    if not isinstance(names, Iterable):
        raise InputError(f"{option('priority')} must list some of overlap, impurity and exclusion, not {priority!r}.")
    named: list[Any] = [_ALIASES.get(name, name) for name in map(str, names)]
    for name in named:
        check_choice("priority", name, get_args(Count))
        if named.count(name) > 1:
            raise InputError(f"The priority names {name} twice. Give each count once.")
    return tuple(dict.fromkeys([*named, *get_args(Count)]))


def find_fixed(features: Any, table: Table, left_out: Mapping[str, str]) -> Subset:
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

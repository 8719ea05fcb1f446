"""What a surrogate forest says about each cluster: plain data that can be saved, with each direction in words.

Saved explanations are loaded through this module, so it imports neither scikit-learn nor numba.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

import numpy as np
from msgspec import Struct

from ..data.column import Column
from ..data.table import missing_mask
from ..models.term_wording import verbs_of
from ..models.wording import quoted, quoted_term
from ..support.arrays import Floats, Indices, Mask

if TYPE_CHECKING:
    from .surrogate import Surrogate

# The share of the positive, or the negative, SHAP values that the words must account for.
_MOST = 0.75
# SHAP values lie on both sides of a value if each side has this share of them.
_ONE_SIDE = 0.2
_MOST_NAMED = 3  # Categories in one phrase.


class Driver(Struct, frozen=True):
    """A column's mean absolute SHAP value for one cluster, and which of its values push rows in, in words."""

    name: str
    strength: float
    direction: str


class Drivers(Struct, frozen=True):
    """For each cluster, the columns that the forest uses, strongest first, and how the forest was made."""

    by_cluster: tuple[tuple[Driver, ...], ...]
    fidelity: float
    n_fitted: int
    n_explained: int

    @classmethod
    def of(cls, surrogate: "Surrogate") -> Self:
        by_cluster = tuple(
            tuple(Driver(name, value, surrogate.directions[label][name]) for name, value in strengths.items() if value)
            for label, strengths in surrogate.drivers.items()
        )
        return cls(by_cluster, surrogate.fidelity, surrogate.n_fitted, n_explained=len(surrogate.sample))


def direction_words(column: Column, values: Floats, shap: Floats, titles: Mapping[str, str]) -> list[str]:
    """A phrase for each cluster, from the column's values and their SHAP values, as (rows, clusters).

    It is the bare name where no SHAP value is positive.
    """
    name = quoted(titles.get(column.input_name, column.input_name))
    if column.term is not None:
        has, lacks = verbs_of(column)
        return [
            f"{name} {has if push > 0 else lacks} {quoted_term(column.term)}"
            for push in (values - values.mean()) @ shap
        ]
    phrases = (_category_words if column.kind == "category" else _number_words)(column, name, values, shap)
    return [phrase if (shap[:, at] > 0).any() else name for at, phrase in enumerate(phrases)]


def _number_words(column: Column, name: str, values: Floats, shap: Floats) -> list[str]:
    """Low or high by the correlation of rank and SHAP value, unless missing or mid-range values decide."""
    is_missing = missing_mask(values)
    if is_missing.all():
        return [f"{name} is missing"] * shap.shape[1]
    order = np.argsort(values)[: np.count_nonzero(~is_missing)]
    _, starts, counts = np.unique(values[order], return_index=True, return_counts=True)
    by_value = np.add.reduceat(shap[order], starts)
    rises = (starts + counts / 2 - len(order) / 2) @ by_value > 0
    shares_for, shares_against = _shares(by_value).cumsum(axis=0), _shares(-by_value).cumsum(axis=0)
    low, high = ("early", "late") if column.kind == "date" else ("low", "high")
    cases = {
        f"{name} is missing": _shares(shap)[is_missing].sum(axis=0) >= _MOST,
        f"{name} is not missing": _shares(-shap)[is_missing].sum(axis=0) >= _MOST,
        f"mid-range {name}": _is_flanked(shares_for, shares_against),
        f"{low} or {high} {name}": _is_flanked(shares_against, shares_for),
        f"{high} {name}": rises,
    }
    return np.select(list(cases.values()), list(cases), f"{low} {name}").tolist()


def _is_flanked(middle: Floats, flanks: Floats) -> Mask:
    """Whether the central half of one cumulative distribution has a good part of the other on each side."""
    clusters = np.arange(middle.shape[1])
    below, above = (flanks[(middle >= quartile).argmax(axis=0), clusters] for quartile in (0.25, 0.75))
    return (below >= _ONE_SIDE) & (above <= 1 - _ONE_SIDE) & (above - below < _ONE_SIDE / 2)


def _category_words(column: Column, name: str, values: Floats, shap: Floats) -> list[str]:
    """The few categories that push rows in, or else the few that keep them out."""
    seen, rows = np.unique(level_codes(column, values), return_inverse=True)
    totals = np.zeros((len(seen), shap.shape[1]))
    np.add.at(totals, rows, shap)
    levels = [*column.categories, None, "a new category"]
    phrases = []

    def words(chosen: Indices) -> list[str]:
        found = [levels[code] for code in seen[chosen[:_MOST_NAMED]]]
        return ["missing" if level is None else quoted(level) for level in found]

    for total in totals.T:
        inward, outward = _find_leading(total), _find_leading(-total)
        if len(inward) > 2 and 0 < len(outward) < min(len(inward), _MOST_NAMED + 1):
            phrases.append(f"{name} is {'not' if len(outward) == 1 else 'neither'} {' nor '.join(words(outward))}")
        else:
            others = ", among others" if len(inward) > _MOST_NAMED else ""
            phrases.append(f"{name} is {' or '.join(words(inward))}{others}")
    return phrases


def _find_leading(totals: Floats) -> Indices:
    """The fewest entries, largest first, that make up most of the positive total."""
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals > 0)]
    return order[: np.searchsorted(np.cumsum(_shares(totals[order])), _MOST) + 1]


def _shares(amounts: Floats) -> Floats:
    """Each positive amount's share of their sum along the first axis. The others get 0."""
    amounts = np.maximum(amounts, 0)
    totals = amounts.sum(axis=0)
    return amounts / np.where(totals > 0, totals, 1)


def level_codes(column: Column, values: Floats) -> Indices:
    """Each category's code, with the next two for a missing value and for a new category."""
    n_categories = len(column.categories)
    return np.where(missing_mask(values), n_categories, np.where(values < 0, n_categories + 1, values)).astype(np.intp)

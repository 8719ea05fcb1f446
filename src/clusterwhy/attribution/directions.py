"""Saying in words which values of a column push rows into a cluster."""

import numpy as np

from ..data.column import Column
from ..data.table import missing_mask
from ..models.wording import quoted
from ..support.arrays import Floats, Indices, Mask
from .features import level_codes

# The share of all pushes for, or against, that the words must account for.
_MOST = 0.75
# Pushes lie on both sides of a value if each side has this share of them.
_ONE_SIDE = 0.2
_MOST_NAMED = 3


def direction_words(column: Column, values: Floats, pushes: Floats) -> list[str]:
    """A phrase for each cluster, from the column's values and their SHAP values, ``pushes`` (rows, clusters).

    It is the bare name where the column pushes no row in.
    """
    phrases = (_category_words if column.kind == "category" else _number_words)(column, values, pushes)
    return [
        phrase if any_for else quoted(column.name)
        for phrase, any_for in zip(phrases, pushes.max(axis=0) > 0, strict=True)
    ]


def _number_words(column: Column, values: Floats, pushes: Floats) -> list[str]:
    """Low or high by the sign of the correlation of rank and push, unless gaps or the middle of the range decide."""
    name, is_missing = quoted(column.name), missing_mask(values)
    if is_missing.all():
        return [f"{name} is missing"] * pushes.shape[1]
    gaps_for, gaps_against = (
        _shares(np.maximum(side, 0))[is_missing].sum(axis=0) >= _MOST for side in (pushes, -pushes)
    )
    order = np.argsort(values)[: np.count_nonzero(~is_missing)]
    _, starts, counts = np.unique(values[order], return_index=True, return_counts=True)
    by_value = np.add.reduceat(pushes[order], starts)
    rises = (starts + counts / 2 - len(order) / 2) @ by_value > 0
    shares_for, shares_against = (np.cumsum(_shares(np.maximum(side, 0)), axis=0) for side in (by_value, -by_value))
    inside, outside = _is_flanked(shares_for, shares_against), _is_flanked(shares_against, shares_for)
    low, high = ("early", "late") if column.kind == "date" else ("low", "high")
    cases = {
        f"{name} is missing": gaps_for,
        f"{name} is not missing": gaps_against,
        f"mid-range {name}": inside,
        f"{low} or {high} {name}": outside,
        f"{high} {name}": rises,
    }
    return np.select(list(cases.values()), list(cases), f"{low} {name}").tolist()


def _is_flanked(middle: Floats, flanks: Floats) -> Mask:
    """Whether the central half of one cumulative distribution has a good part of the other on each side."""
    clusters = np.arange(middle.shape[1])
    below, above = (flanks[(middle >= quartile).argmax(axis=0), clusters] for quartile in (0.25, 0.75))
    return (below >= _ONE_SIDE) & (above <= 1 - _ONE_SIDE) & (above - below < _ONE_SIDE / 2)


def _category_words(column: Column, values: Floats, pushes: Floats) -> list[str]:
    """The few categories that push rows in, or else the few that keep them out."""
    seen, rows = np.unique(level_codes(column, values), return_inverse=True)
    totals = np.zeros((len(seen), pushes.shape[1]))
    np.add.at(totals, rows, pushes)
    levels, name, phrases = [*column.categories, None, "a new category"], quoted(column.name), []

    def words(chosen: Indices) -> list[str]:
        found = [levels[code] for code in seen[chosen[:_MOST_NAMED]]]
        return ["missing" if level is None else quoted(level) for level in found]

    for total in totals.T:
        inward, outward = _leading(total), _leading(-total)
        if len(inward) > 2 and 0 < len(outward) < min(len(inward), _MOST_NAMED + 1):
            phrases.append(f"{name} is {'not' if len(outward) == 1 else 'neither'} {' nor '.join(words(outward))}")
        else:
            phrases.append(f"{name} is {' or '.join(words(inward))}{', among others' * (len(inward) > _MOST_NAMED)}")
    return phrases


def _leading(totals: Floats) -> Indices:
    """The fewest entries, largest first, that make up most of the positive total."""
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals > 0)]
    return order[: np.searchsorted(np.cumsum(_shares(totals[order])), _MOST) + 1]


def _shares(amounts: Floats) -> Floats:
    totals = amounts.sum(axis=0)
    return amounts / np.where(totals > 0, totals, 1)

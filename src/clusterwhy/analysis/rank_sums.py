"""The compiled passes over a sorted column, from which ``column_figures.py`` takes every cluster's figures."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..support.arrays import Floats, Indices
from ..support.compiled import kernel

ClassCodes = NDArray[np.int16]


class RankSums(NamedTuple):
    """For each class, weighted sums over its rows. A rank is from 0 to 1, and equal values share theirs.

    Attributes
    ----------
    ranks, centrality, squares
        Of the ranks, of their nearness to the middle, and of their squared distances from the class's mean rank.
    at_lowest, finite, values
        The weight of the rows that have the lowest value, and of those that have a finite one, and the sum of those.
    """

    ranks: Floats
    centrality: Floats
    squares: Floats
    at_lowest: Floats
    finite: Floats
    values: Floats


def sum_ranks(ordered: Floats, codes: ClassCodes, weights: Floats, mass: Floats) -> RankSums:
    """``mass`` is the weight of each class."""
    sums = np.zeros((len(RankSums._fields), len(mass)))
    _add_ranks(ordered, codes, weights, mass, mass.sum(), np.empty(len(ordered)), sums)
    return RankSums(*sums)


def find_medians(ordered: Floats, codes: ClassCodes, weights: Floats, mass: Floats, tie: float) -> Floats:
    """The median within each class, then outside each, and last that of all rows. It is NaN where they weigh nothing.

    Where half the weight, to within the share ``tie``, ends with a value, the median is midway to the next.
    """
    running, shares = np.cumsum(weights), 0.5 + np.array([[-tie], [tie]])
    outside = np.append(mass.sum() - mass, mass.sum())
    places, before = np.zeros((2, len(mass)), np.intp), np.zeros((2, len(outside)))
    _find_halves(codes, weights, running, shares * mass, shares * outside, np.zeros(len(mass)), places, before)
    # Among all rows, the others' half-way point lies further on by the weight of the members that come before it.
    others = np.searchsorted(running, shares * outside + before).clip(max=len(ordered) - 1)
    lower, upper = ordered[np.hstack([places, others])]
    with np.errstate(invalid="ignore"):  # Midway between the two infinities there is no number.
        return np.where(np.append(mass, outside) > 0, lower / 2 + upper / 2, np.nan)


@kernel(_nrt=False)
def _add_ranks(
    ordered: Floats, codes: ClassCodes, weights: Floats, mass: Floats, total: float, ranks: Floats, sums: Floats
) -> None:
    """The rows of ``sums`` are the fields of :class:`RankSums`."""
    start, below = 0, 0.0
    while start < len(ordered):
        value, end, tied = ordered[start], start, 0.0
        while end < len(ordered) and ordered[end] == value:
            tied += weights[end]
            end += 1
        rank = (below + tied / 2) / total
        for row in range(start, end):
            code, weight, ranks[row] = codes[row], weights[row], rank
            sums[0, code] += weight * rank
            sums[1, code] += weight * (1 - 2 * abs(rank - 0.5))
            if start == 0:
                sums[3, code] += weight
            if math.isfinite(value):
                sums[4, code] += weight
                sums[5, code] += weight * value
        start, below = end, below + tied
    for row in range(len(ordered)):
        code = codes[row]
        sums[2, code] += weights[row] * (ranks[row] - sums[0, code] / mass[code]) ** 2


@kernel(_nrt=False)
def _find_halves(
    codes: ClassCodes,
    weights: Floats,
    running: Floats,
    own_halves: Floats,
    other_halves: Floats,
    own: Floats,
    places: Indices,
    before: Floats,
) -> None:
    """For each class: the row at which it reaches each of its halves, and its weight before the others reach theirs."""
    for row in range(len(codes)):
        code = codes[row]
        earlier = own[code]
        own[code] += weights[row]
        for side in range(2):
            if earlier < own_halves[side, code]:
                places[side, code] = row
            if running[row] - own[code] < other_halves[side, code]:
                before[side, code] = own[code]

"""Cutting a column of numbers into a few bins ``(low, high]``, the outer ones unbounded."""

from itertools import pairwise

import numpy as np

from ..support.arrays import Floats, Indices, Values

# To get a shorter number, a cut may pass this share of the rows.
_SLACK = 0.001


def finite_sorted(values: Values) -> Floats:
    numbers = values.astype(np.float64, copy=False)
    return np.sort(numbers[np.isfinite(numbers)])


def equal_frequency(ordered: Floats, bins: int = 3) -> Floats:
    """Cuts at the quantiles ``i / bins`` of sorted values, without repeats.

    A cut at the largest value would part nothing, so it moves to just below it. That keeps a rare flag apart.
    """
    if not len(ordered) or ordered[0] == ordered[-1]:
        return np.empty(0)
    runner_up = ordered[np.searchsorted(ordered, ordered[-1]) - 1]
    cuts = np.quantile(ordered, np.arange(1, bins) / bins)
    return _drop_idle_cuts(ordered, np.where(cuts < ordered[-1], cuts, runner_up))


def supervised(values: Values, classes: Indices) -> Floats:
    """Cuts between classes that are neighbours by mean, each nearer to the class that varies less."""
    numbers = values.astype(np.float64, copy=False)
    known = np.isfinite(numbers)
    groups = [numbers[known & (classes == code)] for code in np.unique(classes[known])]
    moments = sorted((group.mean(), group.std()) for group in groups)
    cuts = []
    for (mean, spread), (next_mean, next_spread) in pairwise(moments):
        if mean < next_mean:
            # Both classes grow by their own deviation, a step at a time, and the cut is midway just before they meet.
            steps = np.ceil((next_mean - mean) / (spread + next_spread)) - 1 if spread + next_spread else 0
            cuts.append((mean + steps * spread + next_mean - steps * next_spread) / 2)
    return _drop_idle_cuts(finite_sorted(values), np.array(cuts))


def room_for_cut(ordered: Floats, cut: float) -> tuple[float, float]:
    """Two of the sorted values between which a cut parts them as ``cut`` does, but for a thousandth at most."""
    after, slack = int(np.searchsorted(ordered, cut, "right")), int(_SLACK * len(ordered) / 2)
    lowest, highest = ordered[max(after - 1 - slack, 0)], ordered[min(after + slack, len(ordered) - 1)]
    # A value that many rows share stays on its side: ``lowest`` is never passed, and ``highest`` never reached.
    return float(lowest), float(highest)


def _drop_idle_cuts(ordered: Floats, cuts: Floats) -> Floats:
    """The cuts in order, without those that would leave a bin empty."""
    sizes, first = np.unique(np.searchsorted(ordered, cuts, "right"), return_index=True)
    return cuts[first[(sizes > 0) & (sizes < len(ordered))]]

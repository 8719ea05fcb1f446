"""The compiled loop behind ``predict`` on many rows."""

import numpy as np

from ..support.arrays import Floats, Indices, Mask, Values
from ..support.compiled import kernel

# Rows at a time: few enough that their cells stay in the nearest cache.
BLOCK = 128


@kernel
def first_matches(
    cells: Values,
    step: int,
    starts: Indices,
    slots: Indices,
    lows: Floats,
    highs: Floats,
    passes_missing: Mask,
    firsts: Indices,
    block: Floats,
    inside: Indices,
    fired: Indices,
) -> None:
    """Write each row's first matching rule to ``fired``. A row's cell for a slot is ``starts[slot] + row * step``.

    Rule r has the tests from ``firsts[r]`` up to ``firsts[r + 1]``. The rules run last to first, so that an earlier
    match overwrites a later one, and the inner loops vectorise for having no branches.
    """
    n_rules = len(firsts) - 1
    for top in range(0, len(fired), BLOCK):
        found = fired[top : top + BLOCK]
        size = len(found)
        for slot in range(len(starts)):
            for row in range(size):
                block[slot, row] = cells[np.uintp(starts[slot] + (top + row) * step)]
        for row in range(size):
            found[row] = n_rules
        for rule in range(n_rules - 1, -1, -1):
            for row in range(BLOCK):
                inside[row] = rule
            for test in range(firsts[rule], firsts[rule + 1]):
                at, low, high = np.uintp(slots[test]), lows[test], highs[test]
                if passes_missing[test]:  # NaN fails every comparison.
                    for row in range(BLOCK):
                        inside[row] |= -((block[at, row] < low) | (block[at, row] > high))
                else:
                    for row in range(BLOCK):
                        inside[row] |= ((block[at, row] >= low) & (block[at, row] <= high)) - 1
            for row in range(size):
                found[row] = found[row] if inside[row] < 0 else rule

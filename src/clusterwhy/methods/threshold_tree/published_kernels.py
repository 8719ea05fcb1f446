"""The compiled loops of the published threshold trees. Points are finite here."""

import math

from ...support.arrays import Floats, Indices
from ...support.compiled import kernel


@kernel
def count_in_bins(values: Floats, rows: Indices, own: Indices, low: float, per_unit: float, counts: Indices) -> None:
    """Count each centre's rows in equal bins. Bin 1 starts at ``low``, and the first and last are unbounded."""
    top = counts.shape[1] - 1
    for at in range(len(rows)):
        counts[own[at], int(min(max((values[rows[at]] - low) * per_unit + 1, 0.0), top))] += 1


@kernel
def side_costs(
    distances: Floats, order: Indices, centres: Indices, n_left: Indices, changes: Floats, totals: Floats
) -> None:
    """ExGreedy's costs on one axis, along which ``order`` sorts the rows and ``centres`` the centres.

    ``totals[j]`` is the cost of a cut just after centre ``j``, with the rows before that centre on the left. The row at
    ``order[i]`` has ``n_left[i]`` centres at or before it, and moving it too to the left adds ``changes[i]``.
    """
    last = len(centres) - 1
    for at in range(len(order)):
        row, place = distances[order[at]], n_left[at]
        left = right = math.inf
        for j in range(last):
            left = min(left, row[centres[j]])
            if j >= place:
                totals[j] += left
            elif j == place - 1:
                changes[at] = left
        for j in range(last - 1, -1, -1):
            right = min(right, row[centres[j + 1]])
            if j < place:
                totals[j] += right
            if j == place - 1:
                changes[at] -= right


@kernel
def expected_depths(
    n_rows: int, n_centres: int, rows_left: Indices, centres_left: Indices, stack: Indices, out: Floats
) -> None:
    """ExShallow's mean depth for each cut, were every later cut to part rows and centres in the same shares."""
    for cut in range(len(out)):
        stack[0, 0], stack[0, 1] = rows_left[cut], centres_left[cut]
        stack[1, 0], stack[1, 1] = n_rows - rows_left[cut], n_centres - centres_left[cut]
        row_share, centre_share = rows_left[cut] / n_rows, centres_left[cut] / n_centres
        size, total = 2, n_rows
        while size:
            size -= 1
            rows, centres = stack[size, 0], stack[size, 1]
            while centres > 1:
                total += rows
                some_rows = min(max(math.ceil(rows * row_share - 1e-9), 1), max(rows - 1, 0))
                some_centres = min(math.ceil(centres * centre_share - 1e-9), centres - 1)
                stack[size, 0], stack[size, 1] = some_rows, some_centres
                size, rows, centres = size + 1, rows - some_rows, centres - some_centres
        out[cut] = total / n_rows

"""Finding the nearest row to which a scorecard gives a certain outcome, as an integer program.

Each column takes one of some candidate values. A rival's score is held down only once a solution has lost to it, which
keeps the program small however many outcomes there are.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import Bounds, LinearConstraint, milp

from ..data.clock import MINUTE
from ..data.column import Column, Number
from ..data.table import Table
from ..support.arrays import Floats, Values
from ..support.progress import stage
from .conditions import collect_bounds
from .nearest import list_candidates
from .points import Item, Line
from .scoretable import ScoreTable

_FEWEST_STEPS = 10  # Between two knots. A step is a power of ten, so there may be ten times as many.
# These bound the work: the rounds, the rivals that each adds, and the nodes of the solver's tree in each.
_MOST_ROUNDS, _NEW_RIVALS, _MOST_NODES = 8, 8, 500


@stage("Looking for the smallest change")
def nearest_winner(scores: ScoreTable, row: Table, target: int) -> tuple[dict[Column, Number] | None, bool]:
    """The new value of each column that changes, or None if nothing will do, and whether the search finished."""
    rivals = _ahead_of(target, scores.totals(row)[0])
    if not rivals or not scores.items:
        return None if rivals else {}, True
    values, costs, points = zip(*(_options(item, row[item.column].item()) for item in scores.items), strict=True)
    blanks, changes, distances = np.vstack(costs).T
    n_columns = len(values)
    # A blank outweighs any number of other changes, and one more change outweighs any distance.
    prices = blanks * (n_columns + 1) + changes + distances / (distances.max() * n_columns + 1)
    one_each = LinearConstraint(block_diag(*(np.ones(len(some)) for some in values)), 1, 1)
    earned, base = np.hstack(points), np.array(scores.base)
    for _ in range(_MOST_ROUNDS):
        needed = base[rivals] - base[target] + (np.array(rivals) < target)  # The first outcome wins a tie.
        leads = LinearConstraint(earned[target] - earned[rivals], needed)
        options = {"node_limit": _MOST_NODES, "mip_rel_gap": 0}
        found = milp(prices, constraints=[one_each, leads], integrality=1, bounds=Bounds(0, 1), options=options)
        is_finished = found.status in (0, 2)  # Optimal, or infeasible.
        if found.x is None:
            return None, is_finished
        chosen = np.flatnonzero(found.x > 0.5)
        if not (others := _ahead_of(target, base + earned[:, chosen].sum(axis=1))):
            moves = zip(scores.items, np.concatenate(values)[chosen], changes[chosen], strict=True)
            return {item.column: value for item, value, is_changed in moves if is_changed}, is_finished
        rivals += others
    return None, False


def _ahead_of(target: int, totals: Values) -> list[int]:
    """The few outcomes that beat the target most clearly."""
    ranking = np.argsort(-totals, kind="stable").tolist()
    return ranking[: min(ranking.index(target), _NEW_RIVALS)]


def _options(item: Item, own: Number) -> tuple[Values, Floats, Floats]:
    """The cheapest value for each set of points that a column can give, its cost, and those points by outcome."""
    if isinstance(item, Line):
        span = float(item.knots[-1]) - float(item.knots[0])
        values, costs = list_candidates(item.column, own, list(_round_values(item)), span, steps_aside=False)
    else:
        bounds = collect_bounds(level.condition for level in item.levels).get(item.column, [])
        values, costs = list_candidates(item.column, own, bounds, None)
    points = item.evaluate(Table([item.column], [values], len(values)))
    firsts = np.sort(np.unique(points, axis=1, return_index=True)[1])
    return values[firsts], np.array(costs, float)[firsts], points[:, firsts]


def _round_values(line: Line) -> Iterator[Number]:
    """Short numbers from the first knot to the last, or just beyond them where only whole numbers are valid."""
    unit = MINUTE if line.column.clock and line.knots[-1] - line.knots[0] > _FEWEST_STEPS * MINUTE else 1
    for low, high, _ in line.pieces:
        digits = -math.floor(math.log10((high - low) / unit / _FEWEST_STEPS))
        digits = min(digits, 0) if line.column.whole else digits
        first, last = (end / unit * 10.0**digits for end in (low, high))
        yield math.floor(low) if line.column.whole else low
        between = (unit * round(step / 10.0**digits, digits) for step in range(math.ceil(first), math.ceil(last)))
        yield from (value for value in between if low < value < high)
    yield math.ceil(line.knots[-1]) if line.column.whole else line.knots[-1]

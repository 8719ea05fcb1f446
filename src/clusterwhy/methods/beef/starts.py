"""Good answers to an exact problem, found without proof: the search starts from them, and prunes by them."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ...support.arrays import Floats
from .grid import RankBox, Subset
from .measures import has_majority, tally
from .moves import Descent, Loss, Movable, Totals
from .problem import Problem, Progress, Rank

# How many times each count outweighs the next, stage by stage. Going straight to the strict order would
# purify a box by crushing it from one side.
_RATIOS = (1.5, 4, 16)
_ROUNDS = 12


def most_used(boxes: Sequence[RankBox], problem: Problem) -> Subset:
    """The free columns, in order of the rows that they help these boxes to get right."""
    use: Counter[int] = Counter()
    for box in boxes:
        use.update(dict.fromkeys(box.columns, int(tally(box.rows, problem.grid.labels).max())))
    return tuple(sorted(problem.free, key=lambda column: -use[column]))


def conformed(boxes: Sequence[RankBox], problem: Problem) -> list[RankBox]:
    """Boxes round the same rows of their labels, as many and on such columns as the problem asks, or else none."""
    grid, result = problem.grid, []
    for box in boxes:
        own = [column for column in box.columns if column in problem.free] if problem.per_box else []
        columns = list(dict.fromkeys([*problem.fixed, *own, *problem.free]))[: problem.width]
        is_right = grid.labels.codes[box.rows] == tally(box.rows, grid.labels).argmax()
        result.append(grid.enclose(tuple(sorted(columns)), box.rows[is_right]))
    # A copy is a poor box but a lawful one, and moving its bounds can make it better.
    result = [box for box in result if has_majority(box, grid.labels)]
    return result + sorted(result, key=lambda box: len(box.rows))[:1] * (problem.n_boxes - len(result))


def tree_boxes(problem: Problem, columns: Subset) -> list[RankBox]:
    """The leaves of a decision tree, which is a good start where every row should be in a box."""
    grid = problem.grid
    ranks = np.column_stack([grid.ranks(column)[0] for column in columns])
    leaves = np.zeros(len(grid), np.intp)
    if problem.n_boxes > 1:
        some = slice(None, None, max(1, len(grid) // 20_000))
        tree = DecisionTreeClassifier(max_leaf_nodes=problem.n_boxes, random_state=0)
        leaves = tree.fit(ranks[some], grid.labels.codes[some]).apply(ranks)
    return [grid.enclose(columns, np.flatnonzero(leaves == leaf)) for leaf in np.unique(leaves)]


def cluster_boxes(problem: Problem, columns: Subset) -> list[RankBox]:
    """The box round each whole label."""
    return [RankBox(columns, rows) for rows in problem.grid.members]


def improve(progress: Progress, boxes: Sequence[RankBox], ratios: Sequence[float] = _RATIOS) -> Rank | None:
    """Offer the boxes, and what moving their bounds makes of them. Returns the last rank, if they are an answer.

    Where there is a fringe, the boxes come in the order of their clusters.
    """
    problem = progress.problem
    movables = [movable for at, box in enumerate(boxes) if (movable := _movable(problem, box, at))]
    if len(movables) != problem.n_boxes:
        return None
    descent = Descent(movables, problem.grid)

    def counts(totals: Totals) -> list[Floats]:
        named = {"overlap": totals.overlap, "impurity": totals.impurity, "exclusion": -totals.covered}
        return [named[name] for name in problem.priority]

    def blended(ratio: float, totals: Totals) -> list[Floats]:
        first, second, third = counts(totals)
        return [(first * ratio + second) * ratio + third]

    rank = progress.offer(descent.boxes)
    losses: list[Loss] = [partial(blended, ratio) for ratio in ratios]
    for loss in [*losses, counts]:
        for _ in descent.moves(loss, _ROUNDS):
            if progress.seconds_left() <= 0:
                break
        rank = progress.offer(descent.boxes)
        progress.check_time()
    return rank


def _movable(problem: Problem, box: RankBox, code: int) -> Movable | None:
    """The box with its bounds moved out to the nearest places where they may rest, if there are any."""
    needs = problem.grid.needs(box.columns)
    limits, stops = needs.widened(needs.around(box.rows)), None
    if problem.fringe is not None:
        stops, sides = problem.stops(box.columns, code), np.arange(len(limits))
        limits = stops[np.searchsorted(stops, needs.places(sides, limits))] - needs.places(sides, 0)
        if (limits > needs.top).any():
            return None
    return Movable(box.columns, limits.astype(np.int32), True, stops)

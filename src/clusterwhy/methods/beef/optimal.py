"""The exact search: which subsets of columns to give to which solver, and what has been proved when it stops.

Pure boxes of different labels share no row. So when the best answer has no overlap and no impurity, each label is
packed alone (packing.py), and the boxes are allocated to the labels. Otherwise clingo gets the whole problem, one
subset of columns at a time, with the best cost so far as its bound.
"""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Literal

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ...support.arrays import Floats, thin
from .descent import Descent, Loss, MovableBox, Totals
from .grid import Cost, RankBox, Subset, count_labels, has_majority
from .packing import Packing, best_allocation
from .problem import OutOfTime, Problem, Progress, Rank, Scope, columns_in
from .program import TooLarge, solve, write_program

Ending = Literal["finished", "time", "interrupt", "size"]

# When each box has its own columns, their subsets are held in a list.
_MOST_SUBSETS = 200_000
# clingo's effort on a scope in the first round, its growth in each later one, and a limit that fits clingo's integers.
_FIRST_CONFLICTS, _CONFLICT_GROWTH, _MOST_CONFLICTS = 2_000, 4, 2**30
# A quick trial looks at this many subsets. More judge the table better, and leave less time for the proof.
_TRIAL_SUBSETS = 10
_UNBOUNDED = 2**48  # Above any count.
# How many times each count outweighs the next, stage by stage. Going straight to the strict order would
# purify a box by crushing it from one side.
_RATIOS = (1.5, 4, 16)
# The turns of each box at each stage, and the rows for a tree. More give a better start, and less time to prove.
_ROUNDS, _TREE_ROWS = 12, 20_000


@dataclass(frozen=True)
class SearchResult:
    """The best answers, each improving cost, a cost that no answer can beat, and why the search ended."""

    answers: list[Sequence[RankBox]]
    history: list[Cost]
    bound: Cost
    ending: Ending


@dataclass
class _OpenScope:
    """A scope that may still hold the best answer, and a rank that none of its answers can beat."""

    scope: Scope
    bound: Rank = (0, 0, 0)
    packings: list[Packing] = field(default_factory=list)
    is_solved: bool = False


def find_optimum(problem: Problem, start: Sequence[RankBox], n_answers: int, deadline: float) -> SearchResult:
    """Improve on ``start`` until the best is proved, the clock reaches ``deadline``, or the user presses Ctrl-C."""
    search = _SubsetSearch(Progress(problem, deadline))
    ending: Ending = "finished"
    try:
        search.start_from(start)
        search.optimise()
        search.find_ties(n_answers)
    except OutOfTime:
        ending = "time"
    except KeyboardInterrupt:
        ending = "interrupt"
    except TooLarge:
        ending = "size"
    return SearchResult(search.progress.answers, search.progress.history, problem.cost(search.bound()), ending)


def estimate_cost(problem: Problem, deadline: float) -> Cost | None:
    """The cost of a quick answer on the first few subsets of columns, if there is one by the ``deadline``."""
    subsets = tuple(islice(problem.subsets(), _TRIAL_SUBSETS))
    search = _SubsetSearch(Progress(problem, deadline, is_quiet=True))
    try:
        for scope in [subsets] if problem.per_box else zip(subsets):
            search.survey(scope)
    except OutOfTime:
        return None
    return search.progress.history[-1] if search.progress.history else None


class _SubsetSearch:
    def __init__(self, progress: Progress) -> None:
        self.progress, self.problem = progress, progress.problem
        self.open: list[_OpenScope] = []
        self.is_surveyed = False

    def bound(self) -> Rank:
        if not self.is_surveyed:
            return (0, 0, 0)
        bounds = [item.bound for item in self.open if not item.is_solved]
        return min([*bounds, self.progress.rank] if self.progress.rank else bounds, default=(0, 0, 0))

    def start_from(self, boxes: Sequence[RankBox]) -> None:
        problem, columns = self.problem, next(self.problem.subsets())
        if problem.fringe is not None:
            improve(self.progress, _box_clusters(problem, columns))
            return
        boxes = conform(boxes, problem)
        if self.progress.offer(boxes) is None:
            self.progress.offer(_box_leaves(problem, columns))
        improve(self.progress, boxes)

    def optimise(self) -> None:
        ranked = []
        for scope in self._scopes():
            ranked.append(self.survey(scope))
            if self.progress.rank == (0, 0, 0):
                return
        self.open = [item for _, item in sorted(ranked, key=lambda pair: pair[0])]
        self.is_surveyed = True
        if self.problem.purity_first:
            self._pack()
        self._solve_whole()

    def survey(self, scope: Scope) -> tuple[Rank, _OpenScope]:
        """Offer a greedy answer, and take a first bound. Returns a rank by which to order the scopes."""
        self.progress.check_time()
        item, problem = _OpenScope(scope), self.problem
        if not problem.purity_first:
            boxes = (_box_leaves if problem.fringe is None else _box_clusters)(problem, scope[0])
            return improve(self.progress, boxes, ratios=()) or (len(problem.grid),) * 3, item
        item.packings = [Packing(self.progress, scope, code) for code in range(len(problem.grid.labels.classes))]
        self._update_bound(item)
        if self._is_promising(item):
            gains = [packing.lower[1] for packing in item.packings]
            for _ in range(problem.n_boxes - 1):
                if max(gains) > 0:
                    at = int(np.argmax(gains))
                    gains[at] = item.packings[at].grow()
            self._update_bound(item)
            if problem.fringe is not None and all(1 in packing.best for packing in item.packings):
                improve(self.progress, [packing.best[1][0] for packing in item.packings], ratios=())
        else:
            item.packings = []
        return item.bound, item

    def find_ties(self, n_answers: int) -> None:
        def enough() -> bool:
            return len(self.progress.answers) >= n_answers

        if (best := self.progress.rank) is None:
            return
        for item in self.open if self.is_surveyed else map(_OpenScope, self._scopes()):
            if enough():
                return
            if item.bound <= best:
                program = write_program(self.problem, columns_in(item.scope), self.progress)
                solve(program, self.progress, best, self.progress.add_tie, enough=enough)

    def _scopes(self) -> Iterator[Scope]:
        if not self.problem.per_box:
            yield from zip(self.problem.subsets())
            return
        scope = tuple(islice(self.problem.subsets(), _MOST_SUBSETS + 1))
        if len(scope) > _MOST_SUBSETS:
            raise TooLarge
        yield scope

    def _is_promising(self, item: _OpenScope) -> bool:
        return not item.is_solved and (self.progress.rank is None or item.bound < self.progress.rank)

    def _update_bound(self, item: _OpenScope) -> None:
        """Offer the best that the scope's packings have found, and take its bound from theirs."""
        held, allocation = best_allocation([packing.lower for packing in item.packings])
        if held > 0 and self.problem.fringe is None:
            self.progress.offer([box for p, n in zip(item.packings, allocation, strict=True) for box in p.best[n]])
        uppers = [packing.upper for packing in item.packings]
        if self.problem.priority[2] != "exclusion":  # Boxes may share rows, so one more never holds fewer.
            uppers = [np.maximum.accumulate(upper) for upper in uppers]
        most = best_allocation(uppers)[0]
        if most > 0:
            item.bound = self.problem.rank(Cost(0, 0, len(self.problem.grid) - int(most)))
        else:  # No packing exists, so every answer pays in a count that comes before exclusion.
            item.bound = (0, 1, 0) if self.problem.priority[2] == "exclusion" else (1, 0, 0)

    def _pack(self) -> None:
        """Always tighten the lowest bound, until none is below the best answer or packing can do no more."""
        is_exact = self.problem.priority[2] == "exclusion" and self.problem.fringe is None
        queue = [(item.bound, at) for at, item in enumerate(self.open)]
        heapq.heapify(queue)
        while queue:
            _, at = heapq.heappop(queue)
            item = self.open[at]
            if self._is_promising(item) and self._tighten(item, is_exact):
                self._update_bound(item)
                heapq.heappush(queue, (item.bound, at))

    def _tighten(self, item: _OpenScope, is_exact: bool) -> bool:
        """Narrow one label's bounds in the most hopeful allocation of boxes. Returns whether there was one."""
        most, allocation = best_allocation([packing.upper for packing in item.packings])
        unsettled = [(p, n) for p, n in zip(item.packings, allocation, strict=True) if p.lower[n] < p.upper[n]]
        if most <= 0 or not unsettled:
            return False
        packing, n_boxes = min(unsettled, key=lambda pair: (pair[0].is_relaxed(pair[1]), pair[1]))
        to_beat = self.progress.history[-1] if self.progress.history else None
        held = len(self.problem.grid) - to_beat.exclusion if to_beat and to_beat[:2] == (0, 0) else 0
        wanted = max(n_boxes, packing.lower[n_boxes] + 1, held + 1 - (most - packing.upper[n_boxes]))
        if not packing.is_relaxed(n_boxes):
            packing.relax(n_boxes, wanted)
            return True
        if is_exact:
            with suppress(TooLarge):
                packing.solve_exactly(n_boxes, wanted)
                return True
        return False

    def _solve_whole(self) -> None:
        """Visit the scopes in rounds of growing effort, so that a hard one does not hide an easy improvement."""
        pending, conflicts = self.open, _FIRST_CONFLICTS
        while pending:
            pending = [item for item in pending if self._is_promising(item) and self._solve_scope(item, conflicts)]
            conflicts = min(_CONFLICT_GROWTH * conflicts, _MOST_CONFLICTS)
        if any(map(self._is_promising, self.open)):
            raise TooLarge

    def _solve_scope(self, item: _OpenScope, conflicts: int) -> bool:
        """Let clingo look for a better answer, and return whether more effort could be of use."""
        try:
            program = write_program(self.problem, columns_in(item.scope), self.progress)
        except TooLarge:
            return False
        at_most = _just_better(self.progress.rank) if self.progress.rank else None
        item.is_solved, bound = solve(program, self.progress, at_most, self.progress.offer, conflicts=conflicts)
        item.bound = max(item.bound, bound)
        return not item.is_solved


def _just_better(rank: Rank) -> Rank:
    """The worst rank that beats this one. clingo mishandles a negative count in a bound."""
    last = max(at for at, amount in enumerate(rank) if amount)
    return (*rank[:last], rank[last] - 1, *[_UNBOUNDED] * (len(rank) - last - 1))


def sort_by_use(boxes: Sequence[RankBox], problem: Problem) -> Subset:
    """The free columns, in order of the rows that they help these boxes to get right."""
    use: Counter[int] = Counter()
    for box in boxes:
        use.update(dict.fromkeys(box.columns, int(count_labels(box.rows, problem.grid.labels).max())))
    return tuple(sorted(problem.free, key=lambda column: -use[column]))


def conform(boxes: Sequence[RankBox], problem: Problem) -> list[RankBox]:
    """Boxes round the same rows of their labels, as many and on such columns as the problem asks, or else none."""
    grid, result = problem.grid, []
    for box in boxes:
        own = [column for column in box.columns if column in problem.free] if problem.per_box else []
        columns = list(dict.fromkeys([*problem.fixed, *own, *problem.free]))[: problem.width]
        is_right = grid.labels.codes[box.rows] == count_labels(box.rows, grid.labels).argmax()
        result.append(grid.enclose(tuple(sorted(columns)), box.rows[is_right]))
    # A copy is a poor box but a valid one, and moving its bounds can make it better.
    result = [box for box in result if has_majority(box, grid.labels)]
    while 0 < len(result) < problem.n_boxes:
        result.append(min(result, key=lambda box: len(box.rows)))
    return result


def _box_leaves(problem: Problem, columns: Subset) -> list[RankBox]:
    """The leaves of a decision tree, which is a good start where every row should be in a box."""
    grid = problem.grid
    ranks = np.column_stack([grid.ranks(column)[0] for column in columns])
    leaves = np.zeros(len(grid), np.intp)
    if problem.n_boxes > 1:
        some = thin(len(grid), _TREE_ROWS)
        tree = DecisionTreeClassifier(max_leaf_nodes=problem.n_boxes, random_state=0)
        leaves = tree.fit(ranks[some], grid.labels.codes[some]).apply(ranks)
    return [grid.enclose(columns, np.flatnonzero(leaves == leaf)) for leaf in np.unique(leaves)]


def _box_clusters(problem: Problem, columns: Subset) -> list[RankBox]:
    """The box round each whole label."""
    return [RankBox(columns, rows) for rows in problem.grid.members]


def improve(progress: Progress, boxes: Sequence[RankBox], ratios: Sequence[float] = _RATIOS) -> Rank | None:
    """Offer the boxes, and what moving their bounds makes of them. Returns the last rank, if they are an answer.

    Where there is a fringe, the boxes come in the order of their clusters.
    """
    problem = progress.problem
    movables = [movable for at, box in enumerate(boxes) if (movable := _make_movable(problem, box, at))]
    if len(movables) != problem.n_boxes:
        return None
    descent = Descent(movables, problem.grid)

    def counts(totals: Totals) -> list[Floats]:
        named = {"overlap": totals.overlap, "impurity": totals.impurity, "exclusion": -totals.covered}
        return [named[name] for name in problem.priority]

    def blend(ratio: float, totals: Totals) -> list[Floats]:
        first, second, third = counts(totals)
        return [(first * ratio + second) * ratio + third]

    rank = progress.offer(descent.boxes)
    losses: list[Loss] = [partial(blend, ratio) for ratio in ratios]
    for loss in [*losses, counts]:
        for _ in descent.moves(loss, _ROUNDS):
            if progress.seconds_left() <= 0:
                break
        rank = progress.offer(descent.boxes)
        progress.check_time()
    return rank


def _make_movable(problem: Problem, box: RankBox, code: int) -> MovableBox | None:
    """The box with its bounds moved out to the nearest places where they may rest, if there are any."""
    needs = problem.grid.needs(box.columns)
    limits, stops = needs.widen(needs.around(box.rows)), None
    if problem.fringe is not None:
        stops, sides = problem.stops(box.columns, code), np.arange(len(limits))
        limits = stops[np.searchsorted(stops, needs.places(sides, limits))] - needs.firsts
        if (limits > needs.top).any():
            return None
    return MovableBox(box.columns, limits.astype(np.int32), spans_two=True, stops=stops)

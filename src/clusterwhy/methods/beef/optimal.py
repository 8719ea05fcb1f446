"""The exact search: which subsets of columns to give to which solver, and what has been proved when it stops.

Pure boxes of different labels share no row. So when the best answer has no overlap and no impurity, each label is
packed alone (packing.py), and the boxes are dealt out among the labels. Otherwise clingo gets the whole problem, one
subset of columns at a time, with the best cost so far as its bound.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

import numpy as np

from .grid import RankBox, Subset
from .measures import Cost
from .packing import Packing, best_shares
from .problem import OutOfTime, Problem, Progress, Rank, Scope
from .program import TooLarge, solve, whole_program
from .starts import cluster_boxes, conformed, improve, tree_boxes

Ending = Literal["finished", "time", "interrupt", "size"]

# When each box has its own columns, their subsets are held in a list.
_MOST_SUBSETS = 200_000
_FIRST_CONFLICTS = 2_000
_TRIAL_SUBSETS = 10


@dataclass(frozen=True)
class SearchResult:
    """The best answers, each improving cost, a cost that no answer can beat, and why the search ended."""

    answers: list[Sequence[RankBox]]
    history: list[Cost]
    bound: Cost
    ending: Ending


@dataclass
class _Open:
    """A scope that may still hold the best answer, and a rank that none of its answers can beat."""

    scope: Scope
    bound: Rank = (0, 0, 0)
    packings: list[Packing] = field(default_factory=list)
    is_solved: bool = False

    @property
    def columns(self) -> Subset:
        return tuple(sorted({column for subset in self.scope for column in subset}))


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


def greedy_cost(problem: Problem, deadline: float) -> Cost | None:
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
        self.open: list[_Open] = []
        self.is_surveyed = False

    def bound(self) -> Rank:
        if not self.is_surveyed:
            return (0, 0, 0)
        bounds = [item.bound for item in self.open if not item.is_solved]
        return min([*bounds, self.progress.rank] if self.progress.rank else bounds, default=(0, 0, 0))

    def start_from(self, boxes: Sequence[RankBox]) -> None:
        problem, columns = self.problem, next(self.problem.subsets())
        if problem.fringe is not None:
            improve(self.progress, cluster_boxes(problem, columns))
            return
        boxes = conformed(boxes, problem)
        if self.progress.offer(boxes) is None:
            self.progress.offer(tree_boxes(problem, columns))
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

    def survey(self, scope: Scope) -> tuple[Rank, _Open]:
        """Offer a greedy answer, and take a first bound. Returns a rank by which to order the scopes."""
        self.progress.check_time()
        item, problem = _Open(scope), self.problem
        if not problem.purity_first:
            boxes = (tree_boxes if problem.fringe is None else cluster_boxes)(problem, scope[0])
            return improve(self.progress, boxes, ratios=()) or (len(problem.grid),) * 3, item
        item.packings = [Packing(self.progress, scope, code) for code in range(len(problem.grid.labels.classes))]
        self._take_stock(item)
        if self._is_promising(item):
            gains = [packing.lower[1] for packing in item.packings]
            for _ in range(problem.n_boxes - 1):
                if max(gains) > 0:
                    at = int(np.argmax(gains))
                    gains[at] = item.packings[at].grow()
            self._take_stock(item)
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
        for item in self.open if self.is_surveyed else map(_Open, self._scopes()):
            if enough():
                return
            if item.bound <= best:
                program = whole_program(self.problem, item.columns, self.progress)
                solve(program, self.progress, best, self.progress.add_tie, enough=enough)

    def _scopes(self) -> Iterator[Scope]:
        if not self.problem.per_box:
            yield from zip(self.problem.subsets())
            return
        scope = tuple(islice(self.problem.subsets(), _MOST_SUBSETS + 1))
        if len(scope) > _MOST_SUBSETS:
            raise TooLarge
        yield scope

    def _is_promising(self, item: _Open) -> bool:
        return not item.is_solved and (self.progress.rank is None or item.bound < self.progress.rank)

    def _take_stock(self, item: _Open) -> None:
        """Offer the best that the scope's packings have found, and take its bound from theirs."""
        held, shares = best_shares([packing.lower for packing in item.packings])
        if held > 0 and self.problem.fringe is None:
            self.progress.offer([box for p, share in zip(item.packings, shares, strict=True) for box in p.best[share]])
        uppers = [packing.upper for packing in item.packings]
        if self.problem.priority[2] != "exclusion":  # Boxes may share rows, so one more never holds fewer.
            uppers = [np.maximum.accumulate(upper) for upper in uppers]
        most = best_shares(uppers)[0]
        if most > 0:
            item.bound = self.problem.rank(Cost(0, 0, len(self.problem.grid) - int(most)))
        else:
            item.bound = (0, 1, 0) if self.problem.priority[2] == "exclusion" else (1, 0, 0)

    def _pack(self) -> None:
        """Always tighten the lowest bound, until none is below the best answer or packing can do no more."""
        is_exact = self.problem.priority[2] == "exclusion" and self.problem.fringe is None
        queue = [(item.bound, at) for at, item in enumerate(self.open)]
        heapq.heapify(queue)
        while queue:
            item = self.open[at := heapq.heappop(queue)[1]]
            if self._is_promising(item) and self._tighten(item, is_exact):
                self._take_stock(item)
                heapq.heappush(queue, (item.bound, at))

    def _tighten(self, item: _Open, is_exact: bool) -> bool:
        """Work on one doubtful label of the most hopeful way to deal out the boxes. Returns whether there was one."""
        most, shares = best_shares([packing.upper for packing in item.packings])
        doubts = [(p, n) for p, n in zip(item.packings, shares, strict=True) if p.lower[n] < p.upper[n]]
        if most <= 0 or not doubts:
            return False
        packing, n_boxes = min(doubts, key=lambda doubt: (doubt[0].is_relaxed(doubt[1]), doubt[1]))
        to_beat = self.progress.history[-1] if self.progress.history else None
        held = len(self.problem.grid) - to_beat.exclusion if to_beat and to_beat[:2] == (0, 0) else 0
        wanted = max(n_boxes, packing.lower[n_boxes] + 1, held + 1 - (most - packing.upper[n_boxes]))
        if not packing.is_relaxed(n_boxes):
            packing.relax(n_boxes, wanted)
        elif is_exact:
            try:
                packing.settle(n_boxes, wanted)
            except TooLarge:
                return False
        else:
            return False
        return True

    def _solve_whole(self) -> None:
        """Visit the scopes in rounds of growing effort, so that a hard one does not hide an easy improvement."""
        pending, conflicts = self.open, _FIRST_CONFLICTS
        while pending:
            pending = [item for item in pending if self._is_promising(item) and self._solve_scope(item, conflicts)]
            conflicts = min(4 * conflicts, 2**30)
        if any(map(self._is_promising, self.open)):
            raise TooLarge

    def _solve_scope(self, item: _Open, conflicts: int) -> bool:
        """Let clingo look for a better answer, and return whether more effort could be of use."""
        try:
            program = whole_program(self.problem, item.columns, self.progress)
        except TooLarge:
            return False
        best = self.progress.rank
        verdict = solve(program, self.progress, best and _just_better(best), self.progress.offer, conflicts=conflicts)
        item.is_solved, item.bound = verdict.finished, max(item.bound, verdict.bound)
        return not verdict.finished


def _just_better(rank: Rank) -> Rank:
    """The worst rank that beats this one. clingo mishandles a negative count in a bound."""
    last = max(at for at, amount in enumerate(rank) if amount)
    return (*rank[:last], rank[last] - 1, *[2**48] * (len(rank) - last - 1))

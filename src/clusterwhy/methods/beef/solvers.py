"""The two solvers from end to end: from labelled rows to boxes as conditions, with what can be said of them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from ...data.labels import Labels
from ...data.table import Table
from ...models.wording import percent, plural
from ...support.arrays import Indices
from ...support.errors import InputError
from .drawing import Conjunction, closed_box, measured, open_box
from .grid import RankBox
from .heuristic import Goal, deal, draw_grid, find_boxes
from .measures import Cost, Shares, shares_of
from .optimal import SearchResult, find_optimum, greedy_cost
from .problem import OutOfTime, Problem, Progress
from .settings import Solver
from .starts import conformed, improve, most_used

# Shares of the rows: what one more box must put right, and what pure boxes may leave out and still be of use.
BOX_PRICE, MOST_LEFT_OUT = 0.02, 0.3
# The share of a heuristic box's rows that one bound may let in for a rounder number. Where that is a row or more, the
# search aims this far beyond its thresholds, which also absorbs the error of a sample.
_SLACK, _MARGIN = 0.002, 0.005


@dataclass(frozen=True)
class Solutions:
    """Equally good sets of boxes, the steps that led to them, and what was proved."""

    solver: Solver
    solutions: list[list[Conjunction]]
    history: list[Cost] | list[float]
    notes: list[str]
    bound: Cost | None = None
    is_optimal: bool = False


def by_heuristic(table: Table, labels: Labels, deals: list[Indices], goal: Goal, rng: np.random.Generator) -> Solutions:
    grid, _, weights = draw_grid(table, labels, rng)
    wanted, margin = goal.thresholds, _MARGIN * (_SLACK * len(grid) >= 1)
    aim = Shares(min(wanted.purity + margin, 1), max(wanted.overlap - margin, 0), min(wanted.inclusion + margin, 1))
    attempt = find_boxes(grid, weights, deals, replace(goal, thresholds=aim), rng)
    drafts = []
    for slack in (_SLACK, 0.0):  # Round numbers must not cost a threshold.
        boxes = list(dict.fromkeys(open_box(grid.table, box, slack) for box in attempt.boxes))
        shares = shares_of(measured(boxes, table, labels)[1], labels)
        drafts.append((np.count_nonzero(shares.misses(wanted)), boxes, shares))
        if not drafts[-1][0]:
            break
    _, boxes, shares = min(drafts, key=lambda draft: draft[0])
    verdicts = [
        f"{name} is {percent(share)} ({'misses' if miss else 'meets'} {'at most' if name == 'overlap' else 'at least'} "
        f"{100 * threshold:g}%)"
        for name, share, threshold, miss in zip(Shares._fields, shares, wanted, shares.misses(wanted), strict=True)
    ]
    notes = [f"The boxes come from the heuristic, which proves nothing: {', '.join(verdicts)}."]
    if len(grid) < len(table):
        notes.append(f"It searched a sample of {len(grid):,} rows. The counts are on all {len(table):,}.")
    return Solutions("heuristic", [boxes], attempt.shortfalls, notes)


def started(problem: Problem, goal: Goal, rng: np.random.Generator, deadline: float) -> tuple[Problem, list[RankBox]]:
    """The problem with its most promising columns first, and the heuristic's boxes for it."""
    grid, rows, weights = draw_grid(problem.grid.table, problem.grid.labels, rng)
    boxes: Sequence[RankBox] = find_boxes(grid, weights, [deal(grid.labels, problem.n_boxes)], goal, rng).boxes
    problem = replace(problem, free=most_used(boxes, replace(problem, grid=grid)))
    if len(grid) < len(problem.grid) and problem.fringe is None:  # Moves on the sample are far cheaper.
        trial = Progress(replace(problem, grid=grid), _halfway(deadline), is_quiet=True)
        with suppress(OutOfTime):
            improve(trial, conformed(boxes, trial.problem))
        boxes = trial.answers[0] if trial.answers else boxes
    return problem, [RankBox(box.columns, rows[box.rows]) for box in boxes]


def suits_proof(problem: Problem, deadline: float) -> bool:
    """Whether a quick trial finds pure boxes that hold most of the rows."""
    cost = greedy_cost(problem, _halfway(deadline))
    return cost is not None and sum(cost) <= MOST_LEFT_OUT * len(problem.grid)


def choose_n_boxes(problem: Problem, deadline: float) -> int:
    """The number of boxes whose quick answer has the least sum of counts, each box being charged a share of the rows.

    If half of the time goes before that is clear, it is at least the problem's own number.
    """
    best, least, stop = problem.n_boxes, np.inf, _halfway(deadline)
    for n_boxes in count(1):
        cost = greedy_cost(replace(problem, n_boxes=n_boxes), stop)
        if time.monotonic() >= stop:
            return max(best, problem.n_boxes)
        if cost and (charged := sum(cost) + n_boxes * max(1.0, BOX_PRICE * len(problem.grid))) < least:
            best, least = n_boxes, charged
        elif n_boxes >= best + 2:
            break
    return best


def by_proof(problem: Problem, start: list[RankBox], n_solutions: int, deadline: float) -> Solutions:
    result = find_optimum(problem, start, n_solutions, deadline)
    if not result.answers:
        raise _no_answer(problem, result)
    is_optimal = result.bound == result.history[-1] and problem.fringe is None
    solutions = [[closed_box(problem.grid.table, box) for box in answer] for answer in result.answers]
    notes = [_verdict(problem, result), *_ties(result, n_solutions)]
    if problem.purity_first and result.history[-1].exclusion > len(problem.grid) / 2:
        notes.append(
            "Most rows are in no box, because purity comes first. For boxes that hold more, use more features "
            "(--features), features per box (--features-per-box), or the heuristic (--solver heuristic)."
        )
    return Solutions("optimal", solutions, result.history, notes, result.bound, is_optimal)


def _halfway(deadline: float) -> float:
    return (time.monotonic() + deadline) / 2


def _request(problem: Problem) -> str:
    boxes = "1 box" if problem.n_boxes == 1 else f"{problem.n_boxes} boxes"
    features = plural(problem.width, "feature")
    return f"{boxes} of {features} each" if problem.per_box else f"{boxes} on the same {features}"


def _verdict(problem: Problem, result: SearchResult) -> str:
    order = ", then ".join(problem.priority)
    if result.bound != result.history[-1]:
        stop = {
            "time": "reached its time limit",
            "interrupt": "was interrupted",
            "size": "stopped because the next step needs too much memory or time",
        }[result.ending]
        bound = f"No answer can do better than {result.bound}." if any(result.bound) else "It reached no bound above 0."
        return f"Not proved optimal: the search for {_request(problem)} {stop}. {bound}"
    if problem.fringe is not None:
        return (
            f"These are the best {_request(problem)} by {order}, among those with bounds in the outer "
            f"{percent(problem.fringe)} of a cluster's range. Other bounds may do better."
        )
    return f"Proved optimal over all cuts of these {len(problem.grid):,} rows, for {_request(problem)}, by {order}."


def _ties(result: SearchResult, n_solutions: int) -> list[str]:
    if n_solutions == 1 or result.bound != result.history[-1]:
        return []
    found = f"Found {plural(len(result.answers), 'solution')} of that cost"
    if len(result.answers) == n_solutions:
        return [f"{found}, as many as were asked for."]
    return [f"{found}, and there is no other." if result.ending == "finished" else f"{found} before the search ended."]


def _no_answer(problem: Problem, result: SearchResult) -> BaseException:
    if result.ending == "interrupt":
        return KeyboardInterrupt()
    if result.ending != "finished":
        return InputError(f"Found no {_request(problem)} within the limits. Allow more time, or use the heuristic.")
    fringe = "" if problem.fringe is None else " within a cluster's fringe"
    return InputError(
        f"The request for {_request(problem)} is infeasible: each box needs two different values{fringe} on each "
        "feature, and one label that outnumbers every other. Try other features."
    )

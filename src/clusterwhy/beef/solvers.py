"""The two solvers from end to end: from labelled rows to boxes as conditions, with what can be said of them."""

import time
from dataclasses import dataclass, replace

import numpy as np

from ..rules.wording import percent, plural
from ..support.errors import InputError
from ..table.labels import Labels
from ..table.table import Indices, Table
from .drawing import Conjunction, closed_box, measured, open_box
from .grid import Box
from .heuristic import Goal, deal, draw_grid, find_boxes
from .measures import Cost, Shares, shares_of
from .optimal import BOX_PRICE, Result, choose_n_boxes, find_optimum
from .problem import Problem
from .starts import most_used

# The share of a heuristic box's rows that one bound may let in for a rounder number. Where that is a row or more, the
# search aims this far beyond its thresholds, which also absorbs the error of a sample.
_SLACK, _MARGIN = 0.002, 0.005


@dataclass(frozen=True)
class Found:
    """Equally good sets of boxes, the steps that led to them, and what was proved."""

    solutions: list[list[Conjunction]]
    history: list[Cost] | list[float]
    notes: list[str]
    bound: Cost | None = None
    is_optimal: bool = False


def by_heuristic(table: Table, labels: Labels, deals: list[Indices], goal: Goal, rng: np.random.Generator) -> Found:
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
    return Found([boxes], attempt.shortfalls, notes)


def by_proof(
    problem: Problem, goal: Goal, rng: np.random.Generator, *, choose: bool, n_solutions: int, deadline: float
) -> Found:
    """Solve ``problem``, starting from the heuristic's boxes. If ``choose``, its number of boxes is only a guess."""
    table, notes = problem.grid.table, []
    start = _heuristic_start(problem, goal, rng)
    problem = replace(problem, free=most_used(start, problem))
    if choose:
        problem = replace(problem, n_boxes=choose_n_boxes(problem, (time.monotonic() + deadline) / 2))
        start = start if len(start) == problem.n_boxes else _heuristic_start(problem, goal, rng)
        notes.append(
            f"The number of boxes is {problem.n_boxes}: in greedy trials, more did not put right "
            f"{percent(BOX_PRICE)} of the rows each. That choice is no part of any proof."
        )
    result = find_optimum(problem, start, n_solutions, deadline)
    if not result.answers:
        raise _no_answer(problem, result)
    is_proved = result.bound == result.history[-1]
    solutions = [[closed_box(table, box) for box in answer] for answer in result.answers]
    notes = [_verdict(problem, result), *_ties(result, n_solutions), *notes]
    return Found(solutions, result.history, notes, result.bound, is_proved and problem.fringe is None)


def _heuristic_start(problem: Problem, goal: Goal, rng: np.random.Generator) -> list[Box]:
    grid, rows, weights = draw_grid(problem.grid.table, problem.grid.labels, rng)
    attempt = find_boxes(grid, weights, [deal(grid.labels, problem.n_boxes)], goal, rng)
    return [Box(box.columns, rows[box.rows]) for box in attempt.boxes]


def _request(problem: Problem) -> str:
    boxes = "1 box" if problem.n_boxes == 1 else f"{problem.n_boxes} boxes"
    features = plural(problem.width, "feature")
    return f"{boxes} of {features} each" if problem.per_box else f"{boxes} on the same {features}"


def _verdict(problem: Problem, result: Result) -> str:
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
    return f"Proved optimal on all rows and all cuts, for {_request(problem)}, by {order}."


def _ties(result: Result, n_solutions: int) -> list[str]:
    if n_solutions == 1 or result.bound != result.history[-1]:
        return []
    found = f"Found {plural(len(result.answers), 'solution')} of that cost"
    if len(result.answers) == n_solutions:
        return [f"{found}, as many as were asked for."]
    return [f"{found}, and there is no other." if result.ending == "finished" else f"{found} before the search ended."]


def _no_answer(problem: Problem, result: Result) -> BaseException:
    if result.ending == "interrupt":
        return KeyboardInterrupt()
    if result.ending != "finished":
        return InputError(f"Found no {_request(problem)} within the limits. Allow more time, or use the heuristic.")
    fringe = "" if problem.fringe is None else " within a cluster's fringe"
    return InputError(
        f"The request for {_request(problem)} is infeasible: each box needs two different values{fringe} on each "
        "feature, and one label that outnumbers every other. Try other features."
    )

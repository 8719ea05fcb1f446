"""The two solvers from end to end: from labelled rows to boxes as conditions, with what can be said of them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

import numpy as np

from ...data.labels import Labels
from ...data.table import Table
from ...models.conditions import Conjunction
from ...support.arrays import Indices
from ...support.errors import InputError
from ...support.notes import Note
from .grid import Cost, RankBox, Shares, shares_of, shortfalls
from .heuristic import Goal, allocate_boxes, draw_grid, find_boxes
from .optimal import SearchResult, conform, estimate_cost, find_optimum, improve, sort_by_use
from .problem import OutOfTime, Problem, Progress
from .rules import count_boxes, write_closed_box, write_open_box

# Shares of the rows: what one more box must put right, and what pure boxes may leave out and still be of use.
BOX_PRICE, MOST_LEFT_OUT = 0.02, 0.3
# The share of a heuristic box's rows that one bound may let in for a rounder number. Where that is a row or more, the
# search aims this far beyond its thresholds, which also absorbs the error of a sample.
_SLACK, _MARGIN = 0.002, 0.005


@dataclass(frozen=True)
class Solutions:
    """Equally good sets of boxes, the steps that led to them, and what was proved."""

    solver: Literal["optimal", "heuristic"]
    solutions: list[list[Conjunction]]
    history: list[Cost] | list[float]
    notes: list[Note]
    bound: Cost | None = None


def solve_heuristically(
    table: Table, labels: Labels, allocations: list[Indices], goal: Goal, rng: np.random.Generator
) -> Solutions:
    grid, _, weights = draw_grid(table, labels, rng)
    wanted = goal.thresholds
    margin = _MARGIN if _SLACK * len(grid) >= 1 else 0.0
    aim = Shares(min(wanted.purity + margin, 1), max(wanted.overlap - margin, 0), min(wanted.inclusion + margin, 1))
    attempt = find_boxes(grid, weights, allocations, replace(goal, thresholds=aim), rng)
    drafts = []
    for slack in (_SLACK, 0.0):  # Round numbers must not cost a threshold.
        boxes = list(dict.fromkeys(write_open_box(grid.table, box, slack) for box in attempt.boxes))
        shares = shares_of(count_boxes(boxes, table, labels)[1], labels)
        n_missed = np.count_nonzero(shortfalls(shares, wanted))
        drafts.append((n_missed, boxes, shares))
        if not n_missed:
            break
    _, boxes, shares = min(drafts, key=lambda draft: draft[0])
    missed = [name for name, miss in zip(Shares._fields, shortfalls(shares, wanted), strict=True) if miss]
    notes = [Note("heuristic_boxes", {"shares": shares._asdict(), "thresholds": wanted._asdict(), "missed": missed})]
    if len(grid) < len(table):
        notes.append(Note("sampled_boxes", {"searched": len(grid), "rows": len(table)}))
    return Solutions("heuristic", [boxes], attempt.history, notes)


def warm_start(
    problem: Problem, goal: Goal, rng: np.random.Generator, deadline: float
) -> tuple[Problem, list[RankBox]]:
    """The problem with its most promising columns first, and the heuristic's boxes for it."""
    grid, rows, weights = draw_grid(problem.grid.table, problem.grid.labels, rng)
    allocation = allocate_boxes(grid.labels, problem.n_boxes)
    boxes: Sequence[RankBox] = find_boxes(grid, weights, [allocation], goal, rng).boxes
    problem = replace(problem, free=sort_by_use(boxes, replace(problem, grid=grid)))
    if len(grid) < len(problem.grid) and problem.fringe is None:  # Moves on the sample are far cheaper.
        trial = Progress(replace(problem, grid=grid), _halfway(deadline), is_quiet=True)
        with suppress(OutOfTime):
            improve(trial, conform(boxes, trial.problem))
        boxes = trial.answers[0] if trial.answers else boxes
    return problem, [RankBox(box.columns, rows[box.rows]) for box in boxes]


def suits_proof(problem: Problem, deadline: float) -> bool:
    """Whether a quick trial finds pure boxes that hold most of the rows."""
    cost = estimate_cost(problem, _halfway(deadline))
    return cost is not None and sum(cost) <= MOST_LEFT_OUT * len(problem.grid)


def choose_n_boxes(problem: Problem, deadline: float) -> int:
    """The number of boxes whose quick answer has the least sum of counts, each box being charged a share of the rows.

    If half of the time goes before that is clear, it is at least the problem's own number.
    """
    best, least, stop = problem.n_boxes, np.inf, _halfway(deadline)
    for n_boxes in count(1):
        cost = estimate_cost(replace(problem, n_boxes=n_boxes), stop)
        if time.monotonic() >= stop:
            return max(best, problem.n_boxes)
        if cost and (charged := sum(cost) + n_boxes * max(1.0, BOX_PRICE * len(problem.grid))) < least:
            best, least = n_boxes, charged
        elif n_boxes >= best + 2:  # One box more may not pay where two do.
            break
    return best


def solve_optimally(problem: Problem, start: list[RankBox], n_solutions: int, deadline: float) -> Solutions:
    result = find_optimum(problem, start, n_solutions, deadline)
    if not result.answers:
        raise _no_answer_error(problem, result)
    solutions = [[write_closed_box(problem.grid.table, box) for box in answer] for answer in result.answers]
    notes = _notes_on_proof(problem, result, n_solutions)
    if problem.purity_first and result.history[-1].exclusion > len(problem.grid) / 2:
        notes.append(Note("mostly_unboxed"))
    return Solutions("optimal", solutions, result.history, notes, bound=result.bound)


def _halfway(deadline: float) -> float:
    return (time.monotonic() + deadline) / 2


def _notes_on_proof(problem: Problem, result: SearchResult, n_solutions: int) -> list[Note]:
    request = {"boxes": problem.n_boxes, "width": int(problem.width), "per_box": problem.per_box}
    if result.bound != result.history[-1]:
        return [Note("unproved_boxes", {"request": request, "ending": result.ending, "bound": result.bound._asdict()})]
    scope = {"priority": list(problem.priority), "rows": len(problem.grid), "fringe": problem.fringe}
    notes = [Note("optimal_boxes", {"request": request, **scope})]
    if n_solutions > 1:
        ties = {"found": len(result.answers), "asked": int(n_solutions), "is_finished": result.ending == "finished"}
        notes.append(Note("tied_solutions", ties))
    return notes


def _no_answer_error(problem: Problem, result: SearchResult) -> BaseException:
    if result.ending == "interrupt":
        return KeyboardInterrupt()
    if result.ending != "finished":
        return InputError("Found no such boxes within the limits. Allow more time, or use the heuristic.")
    fringe = "" if problem.fringe is None else " within a cluster's fringe"
    return InputError(
        f"The request is infeasible: each box needs two different values{fringe} on each feature, and one label that "
        "outnumbers every other. Try other features."
    )

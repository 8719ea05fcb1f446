"""Writing a problem as facts, and running clingo on them. Only integers are written, never a name or a label."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise, repeat
from typing import Any

import clingo
import numpy as np

from ...support.arrays import Indices
from .grid import Needs, RankBox, RankGrid, Subset
from .problem import Problem, Progress, Rank

# Grounding cannot be interrupted, so a program is refused beforehand by its size in literals: for memory, of which
# each takes up to about 200 bytes, and for time, at a rate that a slow machine manages.
_MOST_LITERALS = 4_000_000
_LITERALS_A_SECOND = 150_000

_STRATEGIES = {
    "weak": ["--opt-strategy=usc,oll,disjoint", "--opt-usc-shrink=min"],
    "heuristic": ["--opt-strategy=bb,lin", "--opt-heuristic=sign,model"],
}
_LEGEND = """\
% Facts written by clusterwhy. Columns count from 0 among those in use, and labels from 0 in sorted order.
% row(R,L,N): R stands for N equal rows with label L. needs(R,S,V): R has rank V on side S of a column.
"""


class TooLarge(Exception):
    """A program would take too much memory or time to ground."""


@dataclass(frozen=True)
class Program:
    """Facts for an encoding. Row ``rows[i]`` of the table is ``merged[i]`` in them."""

    encoding: str
    facts: str
    rows: Indices
    merged: Indices

    def boxes(self, model: clingo.Model) -> list[RankBox]:
        found: dict[int, dict[str, list[int]]] = {}
        for symbol in model.symbols(shown=True):
            box, item = symbol.arguments
            found.setdefault(box.number, {"in": [], "uses": []})[symbol.name].append(item.number)
        return [
            RankBox(tuple(sorted(box["uses"])), self.rows[np.isin(self.merged, box["in"])]) for box in found.values()
        ]


def _read_encoding(name: str) -> str:
    return "\n".join(files(__package__).joinpath(f"{part}.lp").read_text("utf-8") for part in ("boxes", name))


def write_program(problem: Problem, columns: Subset, progress: Progress | None = None) -> Program:
    """The whole problem on some columns. It is refused if there is a ``progress`` that cannot afford it."""
    grid, rows = problem.grid, np.arange(len(problem.grid))
    if progress:
        per_row = 6 * len(columns) + 2 * len(grid.labels.classes) + problem.n_boxes + 8  # Estimated literals.
        _check_size(problem.n_boxes * per_row, grid, columns, rows, progress)
    needs = grid.needs(columns)
    lines, merged = _write_facts(problem, problem.n_boxes, columns, needs, rows, rows[:0])
    lines += [f"priority({name},{3 - at})." for at, name in enumerate(problem.priority)]
    if problem.fringe is not None:
        lines.append(f"owner(1..{problem.n_boxes}).")
        for code in range(problem.n_boxes):
            sides, levels = needs.locate(problem.stops(columns, code)[:-1])
            lines += _facts("stop", zip(repeat(code + 1), sides.tolist(), levels.tolist()))
    return Program("costs", "\n".join(lines), rows, merged)


def format_program(problem: Problem, only_facts: bool) -> str:
    """The whole problem on every column that it may use, as a file for clingo."""
    columns = problem.fixed if len(problem.fixed) == problem.width else tuple(sorted(problem.fixed + problem.free))
    facts = f"{_LEGEND}{write_program(problem, columns).facts}\n"
    return facts if only_facts else f"{_read_encoding('costs')}\n{facts}"


def write_packing(problem: Problem, n_boxes: int, columns: Subset, rows: Indices, progress: Progress) -> Program:
    """The problem of covering most of ``rows``, and nothing else, with boxes that share no row."""
    grid, per_row = problem.grid, n_boxes * (12 * len(columns) + 8)  # Estimated literals.
    _check_size(per_row, grid, columns, rows, progress)
    needs = grid.needs(columns)
    # A box need never stretch more than one value past these rows. One that ignores a column is boundless there.
    near = needs.within(needs.around(rows) + 1 if len(columns) == problem.width else needs.top)
    _check_size(per_row, grid, columns, np.flatnonzero(near), progress)
    near[rows] = False
    lines, merged = _write_facts(problem, n_boxes, columns, needs, rows, np.flatnonzero(near))
    return Program("pure", "\n".join(lines), rows, merged)


def solve(
    program: Program,
    progress: Progress,
    at_most: Sequence[int] | None,
    found: Callable[[list[RankBox]], Any],
    *,
    conflicts: int | None = None,
    enough: Callable[[], bool] | None = None,
) -> tuple[bool, Rank]:
    """Pass ever better answers that cost ``at_most`` to ``found``, or all such answers until there are ``enough``.

    Returns whether nothing was left unexplored, and a rank that no answer can beat.
    """
    bound = "".join(f",{count}" for count in at_most or ())
    if enough:
        options = [f"--opt-mode=enum{bound}", "--project=show"]
    else:
        options = [f"--opt-mode=opt{bound}", *_STRATEGIES[progress.problem.strategy]]
    if conflicts:
        options.append(f"--solve-limit={conflicts}")
    control = clingo.Control(["--models=0", "--warn=none", *options])
    control.add(_read_encoding(program.encoding) + program.facts)
    control.ground()

    def on_model(model: clingo.Model) -> bool:
        found(program.boxes(model))
        return not (enough and enough())

    with control.solve(on_model=on_model, async_=True) as handle:
        while not handle.wait(0.05):  # Short waits let Ctrl-C through.
            progress.check_time()
        finished = handle.get().exhausted
    lower = control.statistics["summary"].get("lower", ())
    return finished, tuple(int(count) if 0 < count < np.inf else 0 for count in lower)


def _check_size(per_row: int, grid: RankGrid, columns: Subset, rows: Indices, progress: Progress) -> None:
    """Refuse a program with ``per_row`` literals for each of these rows that differs from the others."""
    kinds = grid.labels.codes[rows]
    for column in columns:
        progress.check_time()
        ranks, size = grid.ranks(column)
        distinct, kinds = np.unique(kinds * (size + 1) + ranks[rows], return_inverse=True)
        if per_row * len(distinct) > min(_MOST_LITERALS, _LITERALS_A_SECOND * progress.seconds_left()):
            raise TooLarge


def _write_facts(
    problem: Problem, n_boxes: int, columns: Subset, needs: Needs, rows: Indices, barred: Indices
) -> tuple[list[str], Indices]:
    """The facts of boxes.lp, and the number that each of ``rows`` has in them."""
    places = np.hstack(needs.of_rows)
    labelled = np.column_stack([problem.grid.labels.codes[rows], places[rows]])
    kinds, merged, counts = np.unique(labelled, axis=0, return_inverse=True, return_counts=True)
    sides, levels = np.hsplit(np.vstack([kinds[:, 1:], np.unique(places[barred], axis=0)]), 2)
    own_sides, own_levels = sides[: len(kinds)], levels[: len(kinds)]
    lines = [f"box(1..{n_boxes}). width({problem.width}).", "" if problem.per_box else "shared."]
    lines += [*_facts("column", zip(columns)), *_facts("fixed", zip(problem.fixed))]
    lines += _facts("row", zip(range(len(kinds)), kinds[:, 0].tolist(), counts.tolist(), strict=True))
    if len(barred):
        lines.append(f"barred({len(kinds)}..{len(sides) - 1}).")
    lines += _facts("needs", np.column_stack([levels.nonzero()[0], sides[levels > 0], levels[levels > 0]]).tolist())
    for side in np.unique(sides[levels > 0]).tolist():
        own = own_levels[own_sides == side]
        steps = np.unique(np.concatenate([[0], levels[sides == side], np.minimum(own + 1, needs.top[side])])).tolist()
        lines += [f"side({side},{needs.column[side]}).", *(f"step({side},{v},{w})." for v, w in pairwise(steps))]
        if needs.least[side] and side % 2 == 0:
            span = int(needs.top[side]) + 1
            lines += _facts("value", ((side, level, side + 1, span - level) for level in np.unique(own).tolist()))
    return lines, merged.ravel()


def _facts(name: str, arguments: Iterable[Iterable[int]]) -> list[str]:
    return [f"{name}({','.join(map(str, numbers))})." for numbers in arguments]

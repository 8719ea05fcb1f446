"""A table of points in words. Every number is printed in full, so the printed table is the scored one."""

import math
from collections.abc import Callable, Iterator, Sequence

from .conditions import Interval, IsMissing, Membership, OnOneColumn
from .points import Item, Line, Lookup, OutcomePoints
from .scoretable import ScoreTable
from .term_wording import asks_presence
from .wording import answer_words, category_words, condition_words, number_words, percent, plural, quoted, value_words


def table_words(scores: ScoreTable) -> str:
    """A line for each level of each column, with the outcomes side by side, and how to use them."""
    rows = [["", "", *(answer_words(outcome, scores.task) for outcome in scores.outcomes)]]
    rows += [[name, level, *map(str, points)] for name, level, points in table_lines(scores, quoted)]
    return "\n".join([*aligned(rows, n_left=2), "", *instructions(scores)])


def table_lines(scores: ScoreTable, name_words: Callable[[str], str]) -> Iterator[tuple[str, str, OutcomePoints]]:
    """Each line's column, level and points, from the starting points on. Only a column's first line names it."""
    yield "Start with", "", scores.base
    for item in scores.items:
        for index, (level, points) in enumerate(levels_of(item)):
            yield "" if index else name_words(item.column.name), level, points


def instructions(scores: ScoreTable) -> list[str]:
    sentences = ["Add up the points. The highest score wins, and the first of equals."]
    if any(isinstance(item, Line) for item in scores.items):
        sentences.append("A number between two that are listed gets points in proportion, to the nearest whole one.")
    if any(item.column.kind == "date" for item in scores.items):
        sentences.append("A date gets the points of the first line that fits it.")
    return [*sentences, f"A lead of {number_words(scores.points_to_double)} points doubles the odds."]


def accuracy_words(scores: ScoreTable) -> str:
    size = f"A scorecard of {plural(len(scores.items), 'column')}"
    if scores.fidelity is None:
        return f"{size}, from too few rows to measure."
    return f"{size} gives {percent(scores.fidelity)} of held-out rows their own {scores.task}."


def fewest_answers(n_questions: int) -> int:
    """How many a form waits for. With most of them blank, the starting points would decide."""
    return math.ceil(n_questions / 2)


def levels_of(item: Item) -> list[tuple[str, OutcomePoints]]:
    """Each line of a column's part of the table."""
    if isinstance(item, Lookup):
        listed = [(_level_words(level.condition), level.points) for level in item.levels]
        return [*listed, (_otherwise_words(item), item.otherwise)]
    knots = [value_words(item.column, knot) for knot in item.knots]
    names = [f"{knots[0]} or less", *knots[1:-1], f"{knots[-1]} or more", "missing"]
    return list(zip(names, item.all_points, strict=True))


def aligned(rows: Sequence[Sequence[str]], *, n_left: int) -> list[str]:
    """Cells in columns: the first ``n_left`` flush left, and the numbers flush right."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    padded = [[c.ljust(widths[i]) if i < n_left else c.rjust(widths[i]) for i, c in enumerate(row)] for row in rows]
    return ["  ".join(cells).rstrip() for cells in padded]


def presence_words(is_present: bool) -> str:
    return "present" if is_present else "absent"


def _level_words(condition: OnOneColumn) -> str:
    """A condition without its column's name, where that reads well."""
    if (is_present := asks_presence(condition)) is not None:
        return presence_words(is_present)
    match condition:
        case IsMissing(missing=True):
            return "missing"
        case Membership(column, categories, negated=False, missing=False):
            return " or ".join(category_words(column, categories))
        case Interval(column, None, int(high), high_closed=False, missing=False):
            return f"before {value_words(column, high)}"
        case Interval(column, int(low), None, low_closed=True, missing=False):
            return f"from {value_words(column, low)}"
    return condition_words(condition)


def _otherwise_words(item: Lookup) -> str:
    if item.column.term is not None:
        return presence_words(not asks_presence(item.levels[0].condition))
    if item.column.kind == "date":
        return "missing"
    lists_missing = any(level.condition.missing for level in item.levels)
    return "any other" if lists_missing else "any other, or missing"

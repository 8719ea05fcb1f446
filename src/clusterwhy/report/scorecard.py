"""A scorecard in the terminal and in a report, where the page also has a form that scores a row."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.labels import Label
from ..data.table import Table
from ..models.points import HALF, Item, Line
from ..models.score_wording import accuracy_words, fewest_answers, instructions, levels_of, table_lines
from ..models.scoretable import ScoreTable
from ..models.wording import answer_words, percent, printable, shortened, value_words
from .document import Block, Cell, Figure, Grid, Heading, Rich, Tag, Text
from .sentences import and_words
from .tables import paragraphs, text_table

_CURVE_HEADINGS = ["Columns", "Right", "Change"]
# Characters for the clusters' titles above their points: side by side on a page, and for each however many there are.
_ROOM_FOR_HEADINGS, _SHORTEST_HEADING = 144, 12


@dataclass(frozen=True)
class Question:
    """One column of the form: a box for a number, or else a choice of levels, of which the last is for any other."""

    name: str
    hint: str
    levels: Sequence[str]


@dataclass(frozen=True)
class ScoreForm(Rich):
    """``sums`` is what the page's script needs to add up the points."""

    questions: Sequence[Question]
    tags: Sequence[Tag]
    sums: Mapping[str, Any]

    def simplify(self) -> Iterable[Block]:
        return []


def scorecard_text(scores: ScoreTable) -> str:
    """What ``explain --scorecard`` prints after the summary."""
    rows = [[str(n_columns), percent(right), change] for n_columns, right, change in _curve(scores, printable)]
    curve = text_table(_CURVE_HEADINGS, rows, left=(2,)) if rows else ""
    names = (answer_words(outcome, scores.task) for outcome in scores.outcomes)
    return paragraphs(accuracy_words(scores) + _hit_rates(scores, names), str(scores), curve)


def scorecard_facts(scores: ScoreTable) -> dict[str, Any]:
    return {
        "outcomes": list(scores.outcomes),
        "base": list(scores.base),
        "points": [
            {"column": item.column.name, "level": level, "points": list(points)}
            for item in scores.items
            for level, points in levels_of(item)
        ],
        "points_to_double": scores.points_to_double,
        "fidelity": scores.fidelity,
        "hit_rates": list(scores.hit_rates),
        "curve": [{"columns": list(size.columns), "fidelity": size.fidelity} for size in scores.curve],
    }


def scorecard_blocks(
    scores: ScoreTable, tags: Mapping[Label, Tag], titles: Mapping[str, str], rules_fidelity: float
) -> Iterator[Block]:
    if not scores.items:
        return
    shown = [tags[outcome] for outcome in scores.outcomes]
    names = (f"cluster {tag.title}" if tag.title.isdigit() else tag.title for tag in shown)
    accuracy = accuracy_words(scores) + _hit_rates(scores, names)
    yield Text(f"{accuracy} The recommended rule list is right for {percent(rules_fidelity)}.")
    sums = {"base": scores.base, "double": scores.points_to_double, "half": HALF, "items": [*map(_sums, scores.items)]}
    sums["fewest"] = fewest_answers(sum(item.column.term is None for item in scores.items))

    def title(name: str) -> str:
        return printable(titles.get(name, name))

    yield ScoreForm([_question(item, title(item.column.name)) for item in scores.items], shown, sums)
    yield Heading("The points")
    yield Text(" ".join(instructions(scores)), "quiet")
    lines = table_lines(scores, title)
    rows: list[list[Cell]] = [[name, level, *map(_points, points)] for name, level, points in lines]
    room = max(_ROOM_FOR_HEADINGS // len(shown), _SHORTEST_HEADING)
    headings = [Tag(shortened(tag.title, room), "", tag.colour) for tag in shown]
    yield Grid(["Column", "Value", *headings], rows)
    if scores.curve:
        yield Heading("How many columns it takes")
        yield Grid(
            _CURVE_HEADINGS,
            [[Figure.count(n), Figure.share(right), change] for n, right, change in _curve(scores, title)],
        )


def _hit_rates(scores: ScoreTable, names: Iterable[str]) -> str:
    """The whole can hide a cluster that is often missed."""
    rates = [
        f"{'too few to measure' if rate is None else percent(rate)} for {name}"
        for name, rate in zip(names, scores.hit_rates, strict=False)
    ]
    return f" That is {and_words(rates)}." if rates else ""


def _curve(scores: ScoreTable, name_words: Callable[[str], str]) -> Iterator[tuple[int, float, str]]:
    """Each size's number of columns, its fidelity, and how its columns differ from those of the size before."""
    before: tuple[str, ...] = ()
    for size in scores.curve:
        changes = [f"+ {name_words(name)}" for name in size.columns if name not in before]
        changes += [f"- {name_words(name)}" for name in before if name not in size.columns]
        mark = " (this scorecard)" if len(size.columns) == len(scores.items) else ""
        if size.columns:  # Without any it is guessing, whose figure the rules state for all rows.
            yield len(size.columns), size.fidelity, ", ".join(changes) + mark
        before = size.columns


def _points(points: int) -> Figure:
    return Figure(points, str(points))


def _question(item: Item, name: str) -> Question:
    if not isinstance(item, Line):
        return Question(name, "", [level for level, _ in levels_of(item)])
    low, high = (value_words(item.column, knot) for knot in (item.knots[0], item.knots[-1]))
    return Question(name, f"{low} to {high}", [])


def _sums(item: Item) -> dict[str, Any]:
    """The last points are those of a blank. A word or a choice that is left blank is absent."""
    if not isinstance(item, Line):
        blank = Table.from_matrix([item.column], np.array([[np.nan if item.column.term is None else 0.0]]))
        points = [*item.all_points, item.evaluate(blank)[:, 0].astype(int).tolist()]
        return {"points": points, "optional": item.column.term is not None}
    codes = [code for code in item.column.missing if not isinstance(code, str)]
    return {"points": item.all_points, "knots": item.knots, "codes": codes, "clock": bool(item.column.clock)}

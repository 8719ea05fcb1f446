"""A table of points as a narwhals expression, which any data frame library can run."""

from collections.abc import Callable

import narwhals as nw

from ..data.operands import operand_of
from ..io.engines import Frame
from .conditions import translate
from .expression import Readings, express, label_type, read_operand
from .points import HALF, Item, Line
from .scoretable import ScoreTable

# Gives what stands for an expression that is used more than once.
Keep = Callable[[nw.Expr], nw.Expr]


def to_narwhals(scores: ScoreTable) -> nw.Expr:
    """An expression, named after the target, for a frame whose columns have the names and types seen in fitting."""
    readings = {column.name: read_operand(operand_of(column)) for column in scores.inputs}
    return _answer(scores, readings, keep=lambda step: step).alias(scores.target)


def answer_in_steps(scores: ScoreTable, frame: Frame, readings: Readings) -> tuple[Frame, nw.Expr]:
    """The frame with a working column for each shared step, and the answers. That keeps an engine's plan small."""
    steps: dict[str, nw.Expr] = {}

    def keep(step: nw.Expr) -> nw.Expr:
        steps[name := f"step{len(steps)}"] = step
        return nw.col(name)

    winner = _answer(scores, readings, keep)
    for name, step in steps.items():
        frame = frame.with_columns(step.alias(name))
    return frame, winner


def _answer(scores: ScoreTable, readings: Readings, keep: Keep) -> nw.Expr:
    """The outcome with the highest score, for each row."""
    n_outcomes, dtype = len(scores.outcomes), label_type(scores.outcomes[0])
    if n_outcomes == 1 or not scores.items:
        return nw.lit(scores.outcomes[scores.base.index(max(scores.base))], dtype)
    # So that no score is needed twice, each score, kept above zero, carries its outcome's rank
    # as a remainder, which also gives a tie to the first.
    lowest = min(scores.base) + sum(min(map(min, item.all_points)) for item in scores.items)
    ranks = range(n_outcomes - 1, -1, -1)
    points = [_points(item, readings, keep) for item in scores.items]
    ranked = []
    for index, rank in enumerate(ranks):
        total = nw.sum_horizontal(by_outcome[index] for by_outcome in points)
        ranked.append((total + (scores.base[index] - lowest)) * n_outcomes + rank)
    highest = keep(nw.max_horizontal(ranked).cast(nw.Int64))
    winner = highest - highest // n_outcomes * n_outcomes  # pandas has no % for Arrow's integers.
    return winner.replace_strict(list(ranks), list(scores.outcomes), default=scores.outcomes[0], return_dtype=dtype)


def _points(item: Item, readings: Readings, keep: Keep) -> list[nw.Expr]:
    """What one column gives each outcome."""
    if not isinstance(item, Line):
        tests = [express(translate(level.condition), readings) for level in item.levels]
        branches = [nw.when(test).then(nw.lit(index, nw.Int64)) for index, test in enumerate(tests)]
        level = keep(nw.coalesce(*branches, nw.lit(len(tests), nw.Int64)))
        return [
            level.replace_strict(list(range(len(points))), list(points), default=points[-1], return_dtype=nw.Int64())
            for points in zip(*item.all_points, strict=True)
        ]
    reading = readings[item.column.name]
    value, is_missing = reading.value.cast(nw.Float64), keep(reading.is_missing)
    totals = [nw.lit(start + HALF, nw.Float64) for start in item.points[0]]
    for low, high, rises in item.pieces:
        start, end = float(low), float(high)
        share = keep((value.clip(start, end) - start) / (end - start))
        totals = [total + share * rise if rise else total for total, rise in zip(totals, rises, strict=True)]
    return [
        nw.when(is_missing).then(nw.lit(missing, nw.Float64)).otherwise(total).floor().cast(nw.Int64)
        for total, missing in zip(totals, item.missing, strict=True)
    ]

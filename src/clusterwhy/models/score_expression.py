"""A table of points as a narwhals expression, which any data frame library can run."""

import narwhals as nw

from ..data.operands import operand_of
from .conditions import translate
from .expression import Readings, express, label_type, read_operand
from .points import HALF, Item, Line
from .scoretable import ScoreTable


def to_narwhals(scores: ScoreTable) -> nw.Expr:
    """An expression, named after the target, for a frame whose columns have the names and types seen in fitting."""
    readings = {column.name: read_operand(operand_of(column)) for column in scores.inputs}
    return answer(scores, readings).alias(scores.target)


def answer(scores: ScoreTable, readings: Readings) -> nw.Expr:
    """The outcome with the highest score, for each row."""
    n_outcomes, dtype = len(scores.outcomes), label_type(scores.outcomes[0])
    if n_outcomes == 1 or not scores.items:
        return nw.lit(scores.outcomes[scores.base.index(max(scores.base))], dtype)
    # An expression cannot name a score to use it twice. So each score, kept above zero, carries its outcome's rank
    # as a remainder, which also gives a tie to the first.
    lowest = min(scores.base) + sum(min(map(min, item.all_points)) for item in scores.items)
    ranks = range(n_outcomes - 1, -1, -1)
    ranked = []
    for index, rank in enumerate(ranks):
        total = nw.sum_horizontal(_points(item, index, readings).cast(nw.Int64) for item in scores.items)
        ranked.append((total + (scores.base[index] - lowest)) * n_outcomes + rank)
    highest = nw.max_horizontal(ranked).cast(nw.Int64)
    winner = highest - highest // n_outcomes * n_outcomes  # pandas has no % for Arrow's integers.
    return winner.replace_strict(list(ranks), list(scores.outcomes), default=scores.outcomes[0], return_dtype=dtype)


def _points(item: Item, index: int, readings: Readings) -> nw.Expr:
    """What one column gives one outcome."""
    if not isinstance(item, Line):
        tests = [(express(translate(level.condition), readings), level.points[index]) for level in item.levels]
        branches = [nw.when(test).then(nw.lit(points, nw.Int64)) for test, points in tests]
        return nw.coalesce(*branches, nw.lit(item.otherwise[index], nw.Int64))
    reading = readings[item.column.name]
    value = reading.value.cast(nw.Float64)
    total = nw.lit(item.points[0][index] + HALF, nw.Float64)
    for low, high, rises in item.pieces:
        if rises[index]:
            start, end = float(low), float(high)
            total += (value.clip(start, end) - start) / (end - start) * rises[index]
    return nw.when(reading.is_missing).then(nw.lit(item.missing[index], nw.Float64)).otherwise(total).floor()

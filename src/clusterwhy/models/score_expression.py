"""A table of points as a narwhals expression, which any data frame library can run."""

from collections.abc import Callable, Sequence

import narwhals as nw

from ..io.engines import Frame
from ..io.lazy_cells import Reading
from .conditions import IsMissing, Membership, translate
from .expression import Readings, express, label_type
from .points import HALF, Line, Lookup
from .scoretable import ScoreTable

# Gives what stands for an expression that is used more than once.
Keep = Callable[[nw.Expr], nw.Expr]


def answer(scores: ScoreTable, readings: Readings) -> nw.Expr:
    """The outcome for each row, in one expression."""
    highest = _highest(scores, readings, keep=lambda step: step)
    # pandas has no % for Arrow's numbers, and any other arithmetic would work the scores out twice.
    return _outcome_at(scores, highest.cast(nw.String).str.slice(-_n_digits(scores)).cast(nw.Int64))


def answer_in_steps(scores: ScoreTable, frame: Frame, readings: Readings) -> tuple[Frame, nw.Expr]:
    """The frame with a working column for each shared step, and the answers. That keeps an engine's plan small."""
    steps: dict[str, nw.Expr] = {}

    def keep(step: nw.Expr) -> nw.Expr:
        steps[name := f"step{len(steps)}"] = step
        return nw.col(name)

    highest = _highest(scores, readings, keep)
    frame = frame.with_columns(**steps) if steps else frame
    return frame.with_columns(highest=highest), _outcome_at(scores, nw.col("highest") % 10 ** _n_digits(scores))


def _highest(scores: ScoreTable, readings: Readings, keep: Keep) -> nw.Expr:
    """The highest score. So that no score is needed twice, it carries its outcome's place in its last digits.

    Scores are raised above zero for that, and places count from the last outcome, which gives a tie to the first.
    """
    last, shift = len(scores.outcomes) - 1, 10 ** _n_digits(scores)
    lowest = min(scores.base) + sum(min(map(min, item.all_points)) for item in scores.items)
    points = [
        _along_line(item, readings[item.column.name], keep)
        if isinstance(item, Line)
        else _look_up(item, readings, keep)
        for item in scores.items
    ]
    ranked = []
    for index, (base, *terms) in enumerate(zip(scores.base, *points, strict=True)):
        total = sum(terms, nw.lit(base - lowest + 1, nw.Float64))
        ranked.append(total * shift + (last - index))
    return nw.max_horizontal(ranked).cast(nw.Int64)


def _n_digits(scores: ScoreTable) -> int:
    return len(str(len(scores.outcomes)))


def _outcome_at(scores: ScoreTable, place: nw.Expr) -> nw.Expr:
    outcomes, dtype = scores.outcomes, label_type(scores.outcomes[0])
    if len(outcomes) == 1 or not scores.items:
        return nw.lit(outcomes[scores.base.index(max(scores.base))], dtype)
    return place.replace_strict(list(range(len(outcomes))), outcomes[::-1], default=outcomes[0], return_dtype=dtype)


def _along_line(line: Line, reading: Reading, keep: Keep) -> list[nw.Expr]:
    """What a number gives each outcome."""
    value, is_missing = reading.value.cast(nw.Float64), keep(reading.is_missing)
    totals = [nw.lit(start + HALF, nw.Float64) for start in line.points[0]]
    for low, high, rises in line.pieces:
        start, end = float(low), float(high)
        share = keep((value.clip(start, end) - start) / (end - start))
        totals = [total + share * rise if rise else total for total, rise in zip(totals, rises, strict=True)]
    return [
        nw.when(is_missing).then(nw.lit(missing, nw.Float64)).otherwise(total).floor()
        for total, missing in zip(totals, line.missing, strict=True)
    ]


def _look_up(lookup: Lookup, readings: Readings, keep: Keep) -> list[nw.Expr]:
    """What a category or a date gives each outcome."""
    level = keep(_find_level(lookup, readings))
    return [_replace(level, range(len(points)), points, points[-1]) for points in zip(*lookup.all_points, strict=True)]


def _find_level(lookup: Lookup, readings: Readings) -> nw.Expr:
    """The index of the first level that holds. A category is looked up once, and not tested against each level."""
    column, tests = lookup.column, [level.condition for level in lookup.levels]
    reading, n_levels = readings[column.name], len(tests)
    listed = {at: test for at, test in enumerate(tests) if isinstance(test, Membership) and not test.negated}
    if len(listed) < sum(not isinstance(test, IsMissing) or not test.missing for test in tests):
        branches = [
            nw.when(express(translate(test), readings)).then(nw.lit(at, nw.Int64)) for at, test in enumerate(tests)
        ]
        return nw.coalesce(*branches, nw.lit(n_levels, nw.Int64))
    level_of = {category: at for at, test in reversed(listed.items()) for category in test.categories}
    levels = [level_of.get(column.categories[code], n_levels) for code in reading.codes.values()]
    if_missing = next((at for at, test in enumerate(tests) if test.missing), n_levels)
    if_present = (
        _replace(reading.value, list(reading.codes), levels, n_levels) if levels else nw.lit(n_levels, nw.Int64)
    )
    return nw.when(reading.is_missing).then(nw.lit(if_missing, nw.Int64)).otherwise(if_present)


def _replace(value: nw.Expr, old: Sequence[object], new: Sequence[int], otherwise: int) -> nw.Expr:
    pairs = {key: number for key, number in zip(old, new, strict=True) if number != otherwise}
    pairs = pairs or {old[0]: otherwise}
    return value.replace_strict(pairs, default=otherwise, return_dtype=nw.Int64())

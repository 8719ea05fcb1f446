"""A table of points as a narwhals expression, which any data frame library can run."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

import narwhals as nw

from ..io.engines import Frame, engine_of, with_sql
from .conditions import IsMissing, Membership, translate
from .expression import Readings, express, label_type
from .points import HALF, Item, Lookup
from .scoretable import ScoreTable

Share = TypeVar("Share", nw.Expr, str)


def answer(scores: ScoreTable, readings: Readings) -> nw.Expr:
    """The outcome for each row, in one expression."""
    highest = _highest(scores, [_list_steps(item, readings) for item in scores.items])
    # pandas has no % for Arrow's numbers, and any other arithmetic would work the scores out twice.
    return _outcome_at(scores, highest.cast(nw.String).str.slice(-_n_digits(scores)).cast(nw.Int64))


def answer_in_steps(scores: ScoreTable, frame: Frame, readings: Readings) -> tuple[Frame, nw.Expr]:
    """The frame with a working column for each shared step, and the answers. That keeps an engine's plan small."""
    if len(scores.outcomes) == 1 or not scores.items:
        return frame, answer(scores, readings)
    steps = [
        {f"step{index}_{at}": step for at, step in enumerate(_list_steps(item, readings))}
        for index, item in enumerate(scores.items)
    ]
    frame = frame.with_columns(step.alias(name) for named in steps for name, step in named.items())
    if engine_of(frame.to_native()) == "polars":
        frame = frame.with_columns(highest=_highest(scores, [[*map(nw.col, named)] for named in steps]))
    else:  # Spark takes several calls to its Java process for each node of an expression, but one for a text.
        frame = with_sql(frame, _highest_in_sql(scores, [list(named) for named in steps]), "highest")
    return frame, _outcome_at(scores, nw.col("highest") % 10 ** _n_digits(scores))


def _list_steps(item: Item, readings: Readings) -> list[nw.Expr]:
    """What all outcomes share: a lookup's level, or whether a number is missing and its share of each piece."""
    if isinstance(item, Lookup):
        return [_find_level(item, readings)]
    reading = readings[item.column.name]
    value, ends = reading.value.cast(nw.Float64), pairwise(map(float, item.knots))
    return [reading.is_missing, *((value.clip(low, high) - low) / (high - low) for low, high in ends)]


def _rank(scores: ScoreTable) -> tuple[int, list[int]]:
    """A factor and an offset for each outcome's points, which put its place into the last digits of its score.

    So no score is needed twice. All are above zero, and places count from the last, which gives a tie to the first.
    """
    factor, last = 10 ** _n_digits(scores), len(scores.outcomes) - 1
    lowest = min(scores.base) + sum(min(map(min, item.all_points)) for item in scores.items)
    return factor, [(base - lowest + 1) * factor + last - index for index, base in enumerate(scores.base)]


def _highest(scores: ScoreTable, steps: Sequence[Sequence[nw.Expr]]) -> nw.Expr:
    factor, offsets = _rank(scores)
    totals = [nw.lit(0.0, nw.Float64) for _ in offsets]
    for item, (first, *shares) in zip(scores.items, steps, strict=True):
        for index, points in enumerate(zip(*item.all_points, strict=True)):
            if isinstance(item, Lookup):
                totals[index] += _replace(first, range(len(points)), points, points[-1])
                continue
            exact = sum((share * rise for share, rise in _climb(shares, points)), nw.lit(points[0] + HALF, nw.Float64))
            totals[index] += nw.when(first).then(nw.lit(points[-1], nw.Float64)).otherwise(exact).floor()
    ranked = (total * factor + offset for total, offset in zip(totals, offsets, strict=True))
    return nw.max_horizontal(ranked).cast(nw.Int64)


def _highest_in_sql(scores: ScoreTable, steps: Sequence[Sequence[str]]) -> str:
    """:func:`_highest` as DuckDB and Spark both spell it."""
    factor, offsets = _rank(scores)
    terms: list[list[str]] = [[] for _ in offsets]
    for item, (first, *shares) in zip(scores.items, steps, strict=True):
        for own, points in zip(terms, zip(*item.all_points, strict=True), strict=True):
            if isinstance(item, Lookup):
                own.append(f"CASE {first} {' '.join(f'WHEN {at} THEN {n}' for at, n in enumerate(points))} END")
                continue
            climb = "".join(f" + {share} * {rise}" for share, rise in _climb(shares, points))
            own.append(f"CASE WHEN {first} THEN {points[-1]} ELSE FLOOR({points[0]} + {HALF}e0{climb}) END")
    totals = (f"CAST({' + '.join(own)} AS BIGINT) * {factor}" for own in terms)
    return f"GREATEST({', '.join(f'{total} + {offset}' for total, offset in zip(totals, offsets, strict=True))})"


def _climb(shares: Sequence[Share], points: Sequence[int]) -> list[tuple[Share, int]]:
    """The pieces over which one outcome's points change, and by how much."""
    return [(share, end - start) for share, (start, end) in zip(shares, pairwise(points), strict=False) if end != start]


def _n_digits(scores: ScoreTable) -> int:
    return len(str(len(scores.outcomes)))


def _outcome_at(scores: ScoreTable, place: nw.Expr) -> nw.Expr:
    outcomes, dtype = scores.outcomes, label_type(scores.outcomes[0])
    if len(outcomes) == 1 or not scores.items:
        return nw.lit(outcomes[scores.base.index(max(scores.base))], dtype)
    return place.replace_strict(list(range(len(outcomes))), outcomes[::-1], default=outcomes[0], return_dtype=dtype)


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

import math
from fractions import Fraction

import numpy as np
import pytest
from random_scores import random_scores

from clusterwhy.data.column import DAY, Column
from clusterwhy.data.loading import read_columns
from clusterwhy.models.conditions import Interval, Membership
from clusterwhy.models.points import Level, Line, Lookup
from clusterwhy.models.scoretable import ScoreTable

AGE = Column("age", width=3)
PLAN = Column("plan", "category", "text", position=1, width=3, categories=("basic", "plus", "pro"))
JOINED = Column("joined", "date", "date", whole=True, position=2, width=3)
SPANS = Interval(JOINED, high=365 * DAY, high_closed=False), Interval(JOINED, low=365 * DAY, low_closed=True)
SCORES = ScoreTable(
    outcomes=(0, 1),
    base=(10, 0),
    items=(
        Line(AGE, (20, 40, 60.5), ((0, 0), (0, 5), (0, 50)), missing=(0, 10)),
        Lookup(PLAN, (Level(Membership(PLAN, ("plus", "pro")), (0, 30)),), otherwise=(0, 0)),
        Lookup(JOINED, (Level(SPANS[0], (3, 0)), Level(SPANS[1], (0, 0))), otherwise=(0, 0)),
    ),
)


def exact_points(item, row):
    """In fractions, from the short decimals that a reader sees."""
    if isinstance(item, Lookup):
        return next((level.points for level in item.levels if level.condition.holds(row)[0]), item.otherwise)
    value = float(row[item.column][0])
    if math.isnan(value):
        return item.missing
    value = Fraction(str(min(max(value, item.knots[0]), item.knots[-1])))
    knots = [Fraction(str(knot)) for knot in item.knots]
    at = max(index for index, knot in enumerate(knots[:-1]) if knot <= value)
    share = (value - knots[at]) / (knots[at + 1] - knots[at])
    ends = zip(item.points[at], item.points[at + 1], strict=True)
    return [math.floor(start + (end - start) * share + Fraction("0.500000001")) for start, end in ends]


@pytest.mark.parametrize("seed", range(32))
def test_scores_are_those_of_exact_arithmetic(seed):
    scores, rows = random_scores(seed)
    table = read_columns(rows, scores.inputs)
    each = [table.take(slice(row, row + 1)) for row in range(len(rows))]
    totals = [np.sum([scores.base, *(exact_points(item, row) for item in scores.items)], 0).tolist() for row in each]
    assert scores.totals(rows).tolist() == totals
    assert scores.predict(rows).tolist() == [scores.outcomes[total.index(max(total))] for total in totals]


def test_halves_round_up_far_values_are_flat_and_the_first_wins_a_tie():
    rows = {"age": [22, -1e9, math.inf, None], "plan": ["basic", "PRO", "new", None], "joined": ["2020-01-31"] * 4}
    assert SCORES.totals(rows).tolist() == [[10, 1], [10, 30], [10, 50], [10, 10]]
    assert SCORES.predict(rows).tolist() == [0, 1, 1, 0]
    assert SCORES.predict_proba(rows)[1:, 1] == pytest.approx([2 / 3, 4 / 5, 1 / 2])


def test_the_printed_table_has_every_number():
    assert str(SCORES).splitlines()[:12] == [
        "                                   cluster 0  cluster 1",
        "Start with                                10          0",
        "age         20 or less                     0          0",
        "            40                             0          5",
        "            60.5 or more                   0         50",
        "            missing                        0         10",
        "plan        plus or pro                    0         30",
        "            any other, or missing          0          0",
        "joined      before 1971-01-01              3          0",
        "            from 1971-01-01                0          0",
        "            missing                        0          0",
        "",
    ]
    assert "A date gets the points of the first line that fits it." in str(SCORES)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Line(AGE, (2, 2), ((0,), (1,)), (0,)),
        lambda: Line(PLAN, (1, 2), ((0,), (1,)), (0,)),
        lambda: Lookup(PLAN, (Level(SPANS[0], (0,)),), (0,)),
        lambda: ScoreTable((0, 1), (0,), ()),
        lambda: ScoreTable((0, 1), (0, 0.5), ()),
        lambda: ScoreTable((0, 1), (0, 0), SCORES.items[:1] * 2),
    ],
)
def test_a_table_that_makes_no_sense_is_refused(build):
    with pytest.raises(ValueError, match=r"needs?|rise|twice"):
        build()

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from random_scores import random_scores

from clusterwhy.data.column import DAY, Column
from clusterwhy.data.loading import read_columns
from clusterwhy.data.table import UNSEEN
from clusterwhy.data.terms import term_column
from clusterwhy.models.conditions import Interval, Membership
from clusterwhy.models.points import Level, Line, Lookup
from clusterwhy.models.scoretable import ScoreTable
from clusterwhy.support.errors import InputError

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


def test_a_word_is_present_or_absent():
    word = term_column(Column("note", "category", "text"), "atm")
    scores = ScoreTable((0, 1), (1, 0), (Line(word, (0, 1), ((0, -2), (0, 7)), missing=(0, 0)),))
    assert [line.split()[-3:] for line in str(scores).splitlines()[2:4]] == [
        ["present", "0", "7"],
        ["absent", "0", "-2"],
    ]
    assert "absent" in repr(scores.why({"note": "my card"}))
    assert repr(scores.why_not({"note": "my card"}, 1)) == "The row would get cluster 1 if:\n  'atm' were added to note"


@pytest.mark.parametrize("seed", range(12))
def test_why_not_changes_as_little_as_a_search_of_all_rows_does(seed):
    rng = np.random.default_rng(seed)
    columns = [Column(name, whole=True, position=at, width=3) for at, name in enumerate("abc")]
    points = [[tuple(each) for each in rng.integers(-9, 10, (3, 4)).tolist()] for _ in columns]
    lines = (Line(column, (0, 3, 8), tuple(at), missing=(0,) * 4) for column, at in zip(columns, points, strict=True))
    scores, grid = ScoreTable((0, 1, 2, 3), (0,) * 4, tuple(lines)), np.array(list(product(range(9), repeat=3)))
    row = rng.integers(9, size=3)
    for outcome in scores.outcomes:
        moves = np.abs(grid[scores.predict(grid) == outcome] - row)
        changes = scores.why_not(row, outcome).changes
        if len(moves):
            distance = sum(abs(value - row["abc".index(name)]) for name, value in changes.items())
            assert (len(changes), distance) == min(zip((moves > 0).sum(axis=1), moves.sum(axis=1), strict=True))
        else:
            assert not changes or None in changes.values()


@pytest.mark.parametrize("seed", range(12))
def test_a_change_gives_its_outcome_in_columns_of_every_kind(seed):
    scores, rows = random_scores(seed, 20)
    row = rows.row(0, named=True)
    table = read_columns(rows, scores.inputs)
    is_known = np.all([table[column] != UNSEEN for column in table.columns if column.categories] or [True], axis=0)
    for outcome in set(scores.predict(rows)[np.broadcast_to(is_known, len(rows))].tolist()):
        change = scores.why_not(row, outcome)
        assert change.possible
        assert scores.predict(row | change.changes).tolist() == [outcome]


def test_why_not_knows_only_the_outcomes_of_the_table():
    with pytest.raises(InputError, match="outcome"):
        SCORES.why_not({"age": 22, "plan": "basic", "joined": "2020-01-31"}, 7)

import pytest

from clusterwhy.analysis.balance import balance
from clusterwhy.data.column import Column
from clusterwhy.models.conditions import Interval, Membership
from clusterwhy.models.rule import Rule
from clusterwhy.support.errors import InputError

AGE = Column("age", width=2)
PLAN = Column("plan", "category", "text", position=1, width=2, categories=("basic", "plus"))
YOUNG = Rule((Interval(AGE, 18, 30, True),), 0, 40, 36, 50)
BASIC = Rule((Membership(PLAN, ("basic",)),), 0, 20, 20, 50)
MIDDLE = Rule((Interval(AGE, 28, 50, True),), 1, 30, 24, 30)
OLD = Rule((Interval(AGE, 60, 90, True),), 2, 10, 10, 10)
BOXES = [YOUNG, BASIC, OLD, MIDDLE, Rule((), 1)]


def test_boxes_that_hold_the_row_are_sorted_into_for_and_against_purest_first():
    found = balance(BOXES, {"age": 29, "plan": "basic"}, 0)
    assert (found.supporting, found.opposing, found.nearest) == ((BASIC, YOUNG), (MIDDLE,), None)
    assert "Of 30 rows where 28 <= age <= 50, 24 (80%) are cluster 1." in str(found)


def test_with_nothing_against_the_nearest_other_box_is_given_with_what_the_row_misses():
    found = balance(BOXES, [20, "plus"], 0)
    assert (found.supporting, found.opposing, found.nearest) == ((YOUNG,), (), MIDDLE)
    assert "does not contain the row" in str(found)
    assert "It needs age >= 28, but age is 20." in str(found)


def test_a_row_in_no_box_is_told_so():
    assert "the row is in no box of cluster 1" in str(balance(BOXES, {"age": None, "plan": "new"}, 1))


def test_a_row_without_a_needed_column_is_refused():
    with pytest.raises(InputError, match="plan"):
        balance(BOXES, {"age": 20}, 0)

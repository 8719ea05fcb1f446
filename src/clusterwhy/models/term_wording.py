"""Tests of words and choices, as they print: ``text has at least 2 of: atm, stuck, kept my card``."""

from collections.abc import Callable

from ..data.column import Column
from .conditions import AtLeast, Condition, Interval
from .predicate import COMPARE

AGAINST = "less 1 for each of:"


def verbs_of(column: Column) -> tuple[str, str]:
    """What says that a cell has the column's term, and that it has not."""
    return ("includes", "does not include") if column.separator else ("has", "lacks")


def term_test(column: Column, *, is_present: bool) -> Interval:
    return Interval(column, low=0) if is_present else Interval(column, high=0)


def asks_presence(condition: Condition) -> bool | None:
    """Whether a test of a term passes the rows that have it, or those that lack it. None for any other condition."""
    if not isinstance(condition, Interval) or condition.column.term is None:
        return None
    absent, present = (all(COMPARE[sign](value, end) for sign, end in condition.comparisons) for value in (0, 1))
    return None if absent == present else present


def is_term_list(condition: Condition) -> bool:
    """Whether it counts terms of one column, and no row can pass by lacking terms alone."""
    if not isinstance(condition, AtLeast):
        return False
    wanted = [asks_presence(item) for item in condition.conditions]
    sources = {column.source for column in condition.columns}
    return None not in wanted and len(sources) == 1 and condition.m > wanted.count(False)


def term_words(condition: Condition, name: Callable[[str], str], term: Callable[[str], str]) -> str | None:
    """A test of one term, or a list of them, given how to quote a name and a term. None for any other condition."""
    is_present = asks_presence(condition)
    if is_present is None and not is_term_list(condition):
        return None
    column = condition.columns[0]
    subject, (has, lacks) = name(column.input_name), verbs_of(column)
    if not isinstance(condition, AtLeast):
        return f"{subject} {has if is_present else lacks} {term(str(column.term))}"
    wanted, unwanted = (
        [term(str(item.columns[0].term)) for item in condition.conditions if asks_presence(item) is side]
        for side in (True, False)
    )
    # Each unwanted term that a row lacks is one item met, so the count is the same with that many fewer needed.
    counted = f"{subject} {has} at least {condition.m - len(unwanted)} of: {', '.join(wanted)}"
    return f"{counted} ({AGAINST} {', '.join(unwanted)})" if unwanted else counted

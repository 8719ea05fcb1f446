"""An ordered list as unordered conjunctions, which is all that SWRL can say.

SWRL has no order, no "or" and no "not". So the rows are cut into disjoint pieces, one test at a time. Their number can
double with each test, so a region of many pieces becomes a class of its own, and later pieces start from that class.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ..models.conditions import AtLeast, Condition, IsMissing, Membership, OnOneColumn, single_tests
from ..models.rule import Outcome
from ..models.ruleset import RuleSet
from ..models.simplify import conjoin

# More pieces in a region mean more rules, and fewer mean more classes for the reasoner to work through.
_MOST_PIECES = 24


class Atoms(NamedTuple):
    """The rows of a class that meet some tests, none of which is an "or". Class 0 is the whole table."""

    region: int
    tests: tuple[Condition, ...]


def disjoint_pieces(rules: RuleSet) -> tuple[list[list[Atoms]], list[tuple[Atoms, Outcome]]]:
    """The pieces that make up classes 1, 2 and so on, and the pieces that give answers. A row is in one of these."""
    regions: list[list[Atoms]] = []

    def limit(pieces: list[Atoms]) -> list[Atoms]:
        if len(pieces) <= _MOST_PIECES:
            return pieces
        regions.append(pieces)
        return [Atoms(len(regions), ())]

    def split(pieces: list[Atoms], condition: Condition) -> tuple[list[Atoms], list[Atoms]]:
        if not isinstance(condition, AtLeast):
            return limit(_narrow(pieces, condition)), limit(_narrow(pieces, condition.opposite()))
        passed: list[Atoms] = []
        failed: list[Atoms] = []
        by_votes = {0: pieces}
        for done, part in enumerate(condition.conditions, 1):
            after: dict[int, list[Atoms]] = {}
            for votes, some in by_votes.items():
                for count, side in zip((votes + 1, votes), split(limit(some), part), strict=True):
                    is_lost = count + len(condition.conditions) - done < condition.m
                    if count == condition.m:
                        passed += side
                    elif is_lost:
                        failed += side
                    else:
                        after.setdefault(count, []).extend(side)
            by_votes = after
        return limit(passed), limit(failed)

    answers, unanswered = [], [Atoms(0, ())]
    for rule in rules:
        inside, unanswered = limit(unanswered), []
        for condition in rule.conditions:
            inside, outside = split(inside, condition)
            unanswered += outside
        answers += [(piece, rule.outcome) for piece in inside]
    return regions, answers


def _narrow(pieces: list[Atoms], condition: Condition) -> list[Atoms]:
    """The opposite of an interval with two ends is a 1-of-2 test, but its sides share no row."""
    ways = [way for test in single_tests([condition]) for way in _ways(test)]
    joined = ((piece.region, conjoin([*piece.tests, way])) for piece in pieces for way in ways)
    return [Atoms(region, tests) for region, tests in joined if tests is not None]


def _ways(test: OnOneColumn) -> Iterator[OnOneColumn]:
    """The disjoint ways to meet a test. Each spelling of a category is a value of its own."""
    if test.missing or isinstance(test, IsMissing):
        yield IsMissing(test.column, test.missing)
    if isinstance(test, Membership):
        column = replace(test.column, categories=(*test.column.categories, *dict(test.column.spellings)), spellings=())
        spellings = tuple(text for category in test.categories for text in test.column.spellings_of(category))
        sets = [spellings] if test.negated else [(spelling,) for spelling in spellings]
        yield from (Membership(column, texts, test.negated) for texts in sets)
    elif not isinstance(test, IsMissing):
        yield replace(test, missing=False)

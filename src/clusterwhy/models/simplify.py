"""Shortening rules without changing any answer, and reading rules off a tree."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from ..data.target import Task
from .conditions import AtLeast, Condition, Conjunction, Interval, IsMissing, Membership, OnOneColumn
from .rule import Leaf, Node, Rule
from .ruleset import RuleSet

_Path = tuple[tuple[Conjunction, bool], ...]


def conjoin(conditions: Iterable[Condition]) -> Conjunction | None:
    """The same conjunction with one condition for each column, or None if no row can meet it."""
    merged: dict[object, Condition] = {}
    for condition in conditions:
        if isinstance(condition, AtLeast):
            merged[condition] = condition
            continue
        earlier = merged.get(condition.column.name, condition)
        assert not isinstance(earlier, AtLeast)
        if (both := intersect(earlier, condition)) is None:
            return None
        merged[condition.column.name] = both
    return tuple(merged.values())


def intersect(first: OnOneColumn, second: OnOneColumn) -> OnOneColumn | None:
    """The one condition that holds where two on the same column both do, or None if they never do."""
    missing = first.missing and second.missing
    only_missing = IsMissing(first.column) if missing else None
    for test, other in ((first, second), (second, first)):
        if isinstance(test, IsMissing):
            if test.missing:
                return only_missing
            return None if other == test.opposite() else replace(other, missing=False)
    if isinstance(first, Membership) and isinstance(second, Membership):
        if first.negated and second.negated:
            return Membership(first.column, first.categories + second.categories, negated=True, missing=missing)
        listing, other = (second, first) if first.negated else (first, second)
        kept = tuple(value for value in listing.categories if (value in other.categories) != other.negated)
        return Membership(first.column, kept, missing=missing) if kept else only_missing
    assert isinstance(first, Interval) and isinstance(second, Interval)
    low, low_open = max(((c.low, not c.low_closed) for c in (first, second) if c.low is not None), default=(None, True))
    high, closed = min(((c.high, c.high_closed) for c in (first, second) if c.high is not None), default=(None, True))
    if low is not None and high is not None and (low > high or (low == high and (low_open or not closed))):
        return only_missing
    return Interval(first.column, low, high, low_closed=not low_open, high_closed=closed, missing=missing)


def implies(conditions: Sequence[Condition], others: Sequence[Condition]) -> bool:
    """Whether every row that meets ``conditions`` meets ``others``. An m-of-n test implies only itself."""
    return set(conjoin([*conditions, *others]) or ()) == set(conjoin(conditions) or ())


def simplify(rules: Sequence[Rule]) -> tuple[Rule, ...]:
    """An ordered list with the same answer for any row, without the rules and conditions that do no work.

    Counts are not carried over.
    """
    kept: list[Rule] = []
    for rule in rules:
        conditions = conjoin(rule.conditions)
        if conditions is None or any(implies(conditions, earlier.conditions) for earlier in kept):
            continue
        kept.append(Rule(_drop_needless(conditions, kept), rule.outcome))
        if not kept[-1].conditions:
            break
    for index in reversed(range(len(kept) - 1)):
        if _falls_to_its_own_outcome(kept[index], kept[index + 1 :]):
            del kept[index]
    return tuple(kept)


def _drop_needless(conditions: Conjunction, earlier: Sequence[Rule]) -> Conjunction:
    """Drop each bound or condition whose failure would already have sent the row to an earlier rule."""
    parts = [part for condition in conditions for part in sides(condition)]
    for part in list(parts):
        others = [other for other in parts if other is not part]
        failing = conjoin([*others, part.opposite()])
        if failing is None or any(implies(failing, rule.conditions) for rule in earlier):
            parts = others
    return conjoin(parts) or ()


def sides(condition: Condition) -> Conjunction:
    """An interval with two ends as one condition for each. Any other condition alone."""
    if isinstance(condition, Interval) and condition.n_comparisons == 2:
        column, missing = condition.column, condition.missing
        return (
            Interval(column, low=condition.low, low_closed=condition.low_closed, missing=missing),
            Interval(column, high=condition.high, high_closed=condition.high_closed, missing=missing),
        )
    return (condition,)


def _falls_to_its_own_outcome(rule: Rule, later: Sequence[Rule]) -> bool:
    for other in later:
        if other.outcome == rule.outcome and implies(rule.conditions, other.conditions):
            return True
        if other.outcome != rule.outcome and conjoin(rule.conditions + other.conditions) is not None:
            return False
    return False


def leaves(tree: Node) -> Iterator[tuple[Leaf, _Path]]:
    """Each leaf, ``yes`` before ``no``, with its path: every split's conditions, and whether they held."""
    pending: list[tuple[Node, _Path]] = [(tree, ())]
    while pending:
        node, path = pending.pop()
        if isinstance(node, Leaf):
            yield node, path
        else:
            pending.append((node.no, (*path, (node.conditions, False))))
            pending.append((node.yes, (*path, (node.conditions, True))))


def from_tree(tree: Node, task: Task = "cluster", target: str = "cluster") -> RuleSet:
    """One rule for each leaf. A rule needs only the splits that its path passed: earlier rules took the other rows."""
    rules = []
    for leaf, path in leaves(tree):
        passed = [condition for conditions, held in path if held for condition in conditions]
        rules.append(Rule(conjoin(passed) or tuple(passed), leaf.outcome))
    return RuleSet(tuple(rules), task, target, tree)


def disjoint_rules(tree: Node) -> tuple[Rule, ...]:
    """One rule for each leaf that rows can reach, with its whole path, so that any row meets exactly one."""
    rules = []
    for leaf, path in leaves(tree):
        conditions = conjoin(part for tests, held in path for part in (tests if held else (none_of(tests),)))
        if conditions is not None:
            rules.append(Rule(conditions, leaf.outcome))
    return tuple(rules)


def none_of(conditions: Sequence[Condition]) -> Condition:
    """The condition that holds where a conjunction fails."""
    opposites = tuple(condition.opposite() for condition in conditions)
    return opposites[0] if len(opposites) == 1 else AtLeast(1, opposites)

"""From the rows inside a box to conditions in the user's units, and from conditions to counted rules."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from ...analysis.balance import purest_first
from ...data.column import Number
from ...data.labels import Labels
from ...data.table import Table, missing_mask
from ...data.target import Task
from ...models.conditions import Condition, Conjunction, Interval, IsMissing, Membership, all_hold, columns_of
from ...models.rounding import threshold_between
from ...models.rule import Rule
from ...models.ruleset import RuleSet
from ...models.simplify import conjoin
from ...models.wording import number_words
from ...support.arrays import Indices, Values
from ...support.threads import in_threads
from .grid import RankBox, count_covering, count_labels

# Rounding moves the end of a closed interval by no more than this share of its length.
_REACH = 0.01


def write_closed_box(table: Table, box: RankBox) -> Conjunction:
    """The tightest closed box round the rows, with long bounds rounded outwards as far as no other row gets in."""
    table = table.select(table.columns[at] for at in box.columns)
    parts = _extent(table, box.rows)
    for at, part in enumerate(parts):
        kept_out = _kept_out(table, parts, at)
        if isinstance(part, Interval):
            inner = table[part.column][box.rows]
            inner = inner[np.isfinite(inner.astype(float))]
            parts[at] = _round_bound(part, kept_out, spare=0, reach=_REACH * (float(inner.max()) - float(inner.min())))
        elif isinstance(part, Membership):
            parts[at] = _shorten(part, kept_out)
    return conjoin(parts) or ()


def write_open_box(table: Table, box: RankBox, slack: float) -> Conjunction:
    """Only the bounds that keep rows out. For a rounder number, each may let in ``slack`` of the box's rows more."""
    table = table.select(table.columns[at] for at in box.columns)
    parts, spare = _extent(table, box.rows), int(slack * len(box.rows))
    for at in reversed(range(len(parts))):
        part, kept_out = parts[at], _kept_out(table, parts, at)
        if len(kept_out) <= spare:
            del parts[at]
        elif isinstance(part, Membership):
            parts[at] = _shorten(part, kept_out)
        elif isinstance(part, Interval):
            is_needed = np.count_nonzero(~missing_mask(kept_out)) > spare
            parts[at] = _round_bound(part, kept_out, spare, math.inf) if is_needed else IsMissing(part.column, False)
    return conjoin(parts) or ()


def count_boxes(conjunctions: Sequence[Conjunction], table: Table, labels: Labels) -> tuple[list[Rule], list[RankBox]]:
    """Each box as a rule with its most frequent label and its counts, purest first, and the rows of each."""
    held = in_threads(lambda conditions: np.flatnonzero(all_hold(conditions, table)), conjunctions)
    sizes, rules = labels.counts, []
    for conditions, rows in zip(conjunctions, held, strict=True):
        counts = count_labels(rows, labels)
        code = counts.argmax()
        rules.append(Rule(conditions, labels.classes[code], len(rows), counts[code], sizes[code]))
    rows_of = dict(zip(conjunctions, held, strict=True))
    rules = purest_first(rules)
    return rules, [RankBox((), rows_of[rule.conditions]) for rule in rules]


def build_rule_set(
    rules: Sequence[Rule], boxes: Sequence[RankBox], table: Table, labels: Labels, task: Task
) -> RuleSet:
    """The boxes in order, then the most frequent label of the rows that they leave, or of all rows."""
    bounded = [at for at, rule in enumerate(rules) if rule.conditions]
    is_left = count_covering([boxes[at] for at in bounded], len(table)) == 0
    otherwise = labels.classes[count_labels(np.flatnonzero(is_left if is_left.any() else ~is_left), labels).argmax()]
    listed = (*dict.fromkeys(rules[at] for at in bounded), Rule((), otherwise))
    return RuleSet(listed, task, task).counted(table, labels)


def shared_volume(rules: Sequence[Rule], table: Table) -> float:
    """The space that pairs of boxes share, summed, over that of the box round all rows. It omits missing values."""
    ranges = {}
    for column in columns_of(part for rule in rules for part in rule.conditions):
        values = table[column].astype(float)
        finite = values[np.isfinite(values)]
        ranges[column.name] = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)

    def share(test: Condition) -> float:
        if isinstance(test, Membership):
            listed = len(test.categories) / len(test.column.categories)
            return 1 - listed if test.negated else listed
        if isinstance(test, Interval):
            first, last = ranges[test.column.name]
            low = first if test.low is None else max(test.low, first)
            high = last if test.high is None else min(test.high, last)
            return max(high - low, 0) / (last - first) if last > first else 1.0
        return float(isinstance(test, IsMissing) and not test.missing)

    # The boxes have few different tests on any one column, so each pair of those is met only once.
    shared = np.ones((len(rules), len(rules)))
    for name in ranges:
        own = [tuple(test for test in rule.conditions if test.columns[0].name == name) for rule in rules]
        kinds = {tests: at for at, tests in enumerate(dict.fromkeys(own))}
        shares = np.zeros((len(kinds), len(kinds)))
        for first, second in combinations_with_replacement(kinds, 2):
            if (both := conjoin(first + second)) is not None:
                shares[kinds[first], kinds[second]] = shares[kinds[second], kinds[first]] = math.prod(map(share, both))
        kind_of = [kinds[tests] for tests in own]
        shared *= shares[np.ix_(kind_of, kind_of)]
    return float(np.triu(shared, 1).sum())


def _extent(table: Table, rows: Indices) -> list[Condition]:
    """The tightest bounds and sets round some rows, one bound to a condition."""
    parts: list[Condition] = []
    for column in table.columns:
        values = table[column][rows]
        known = values[~missing_mask(values)]
        missing = len(known) < len(values)
        if not len(known):
            parts.append(IsMissing(column))
        elif column.kind == "category":
            present = tuple(column.categories[int(code)] for code in np.unique(known))
            parts.append(Membership(column, present, missing=missing))
        else:
            # A rule holds only finite numbers, so infinity lies beyond the largest of them.
            low, high, largest = known.min(), known.max(), np.finfo(float).max
            if low > -np.inf:
                parts.append(Interval(column, low=min(low, largest), low_closed=low < np.inf, missing=missing))
            if high < np.inf:
                parts.append(Interval(column, high=max(high, -largest), high_closed=high > -np.inf, missing=missing))
            if low == -np.inf and high == np.inf and not missing:
                parts.append(IsMissing(column, False))
    return parts


def _kept_out(table: Table, parts: Sequence[Condition], at: int) -> Values:
    """The values that fail one part, in the rows that no other column keeps out."""
    column = parts[at].columns[0]
    others = [part for index, part in enumerate(parts) if index != at]
    return table[column][all_hold(others, table) & ~parts[at].holds(table)]


def _shorten(test: Membership, kept_out: Values) -> Membership:
    """The test, or the negation of the categories that it keeps out, if they are fewer."""
    barred = tuple(test.column.categories[int(code)] for code in np.unique(kept_out[~missing_mask(kept_out)]))
    return Membership(test.column, barred, True, test.missing) if 0 < len(barred) < len(test.categories) else test


def _round_bound(bound: Interval, kept_out: Values, spare: int, reach: float) -> Interval:
    """The bound, or a shorter one within ``reach`` that lets in no more than ``spare`` of the values."""
    column = bound.column
    sign, value = bound.comparisons[0]
    direction = 1 if bound.low is None else -1
    beyond = np.sort(direction * kept_out[~missing_mask(kept_out)])
    step = math.ceil(reach) if column.whole and reach < math.inf else reach  # Vast integers must stay exact.
    limit = min([direction * value + step, *beyond[spare : spare + 1].tolist()])
    if column.kind == "date" or "=" not in sign or limit <= direction * value:
        return bound
    short = direction * threshold_between(column, direction * value, limit)
    if _count_digits(short) >= _count_digits(value):
        return bound
    low, high = (None, short) if bound.low is None else (short, None)
    return Interval(column, low, high, low_closed=True, missing=bound.missing)


def _count_digits(number: Number) -> int:
    return len(number_words(abs(number)).replace(".", "").strip("0"))

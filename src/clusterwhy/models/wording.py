"""Rules in words. Every number is printed in full, so the printed rule is the applied rule."""

import json
import re
from collections.abc import Sequence

import numpy as np

from ..data.clock import clock_words
from ..data.column import DAY, Column, Number
from ..data.labels import is_noise
from ..data.target import Task
from .conditions import AtLeast, Condition, Interval, IsMissing, Membership
from .rule import Linear, Outcome, Rule
from .ruleset import RuleSet
from .scale_runs import runs_of
from .term_wording import is_term_list, term_words

_CONFUSING = re.compile(r"^$|^\s|\s$|[<>=≤≥;{}\"]|,$|\b(?:and|n?or|is|then)\b|^(?:not|neither)\b|^missing\W*$")
_LIST_MARKS = re.compile(r"[,()]|!=|^at\s+least\b")
_RUN_WORDS = re.compile(r"^(?:above|below)\W*$|^between\s")


def words(thing: object) -> str:
    """Any part of the rule model, in words."""
    if isinstance(thing, RuleSet):
        return "\n".join(rule_lines(thing))
    if isinstance(thing, Rule):
        outcome = outcome_words(thing.outcome, "label")
        if not thing.conditions:
            return f"otherwise {outcome}"
        return f"if {conjunction_words(thing.conditions)} then {outcome}"
    if isinstance(thing, Linear):
        return outcome_words(thing, "number")
    assert isinstance(thing, Condition)
    return conjunction_words([thing])


def rule_lines(rules: RuleSet) -> list[str]:
    """One line for each rule, as a chain of "if" and "else"."""
    lines: list[str] = []
    for rule in rules[:-1]:
        opening = "else if" if lines else "if"
        lines.append(f"{opening} {conjunction_words(rule.conditions)} then {outcome_words(rule.outcome, rules.task)}")
    return [*lines, f"{'else' if lines else 'always'} {outcome_words(rules[-1].outcome, rules.task)}"]


def checklist_lines(rule: Rule) -> list[str]:
    """A heading and then each item, if the rule is one checklist, and otherwise nothing."""
    match rule.conditions:
        case [AtLeast(m, items)]:
            return [f"at least {m} of these {len(items)}:", *map(condition_words, items)]
    return []


def conjunction_words(conditions: Sequence[Condition]) -> str:
    """Conditions joined by "and". Among several, one that lets missing values pass too is in brackets."""
    return " and ".join(conjunct_words(condition, conditions) for condition in conditions) or "any row"


def conjunct_words(condition: Condition, conditions: Sequence[Condition]) -> str:
    """One of the conditions, as it stands among them."""
    needs_brackets = len(conditions) > 1 and (_has_extras(condition) or is_term_list(condition))
    return f"({condition_words(condition)})" if needs_brackets else condition_words(condition)


def _has_extras(condition: Condition) -> bool:
    """Whether it ends in "or missing", or in answers off a scale."""
    if isinstance(condition, Membership) and condition.column.n_steps and len(condition.categories) > 1:
        return condition.missing or not set(condition.categories) <= set(condition.column.scale)
    return isinstance(condition, Interval | Membership) and condition.missing


def condition_words(condition: Condition) -> str:
    """One condition, with no brackets round it."""
    if (of_terms := term_words(condition, quoted, quoted_term)) is not None:
        return of_terms
    if isinstance(condition, AtLeast):
        return f"at least {condition.m} of {{{'; '.join(map(condition_words, condition.conditions))}}}"
    name = quoted(condition.column.name)
    if isinstance(condition, IsMissing):
        return f"{name} is missing" if condition.missing else f"{name} is not missing"
    test = _membership_words(name, condition) if isinstance(condition, Membership) else _interval_words(name, condition)
    return f"{test} or missing" if condition.missing else test


def _membership_words(name: str, condition: Membership) -> str:
    values = category_words(condition.column, condition.categories)
    if not condition.negated:
        return f"{name} is {' or '.join(values)}"
    joined = f"not {values[0]}" if len(values) == 1 else f"neither {' nor '.join(values)}"
    return f"{name} is {joined}," if condition.missing else f"{name} is {joined}"


def category_words(column: Column, categories: Sequence[str]) -> list[str]:
    """The terms that "or" joins. A run along a scale is a step and "above" or "below", or "between" two steps."""
    terms: list[str] = []
    for run in runs_of(column, categories):
        steps = [quoted_answer(column, step) for step in run.steps]
        if len(steps) > 1 and (run.is_highest or run.is_lowest):
            terms += [steps[0], "above"] if run.is_highest else [steps[-1], "below"]
        else:
            terms += [f"between {steps[0]} and {steps[-1]}"] if len(steps) > 2 else steps
    return [*terms, *(quoted_answer(column, category) for category in categories if category not in column.scale)]


def quoted_answer(column: Column, category: str) -> str:
    """As :func:`quoted`, and in an ordered column also where it could be taken for the words of a run."""
    if column.n_steps and _RUN_WORDS.search(category):
        return printable(json.dumps(category, ensure_ascii=False))
    return quoted(category)


def quoted_term(term: str) -> str:
    """As :func:`quoted`, and also where a word or a choice could be taken for part of a list."""
    return printable(json.dumps(term, ensure_ascii=False)) if _LIST_MARKS.search(term) else quoted(term)


def _interval_words(name: str, interval: Interval) -> str:
    low, high = (None if end is None else value_words(interval.column, end) for end in (interval.low, interval.high))
    if high is None:
        return f"{name} {'>=' if interval.low_closed else '>'} {low}"
    upper = f"{name} {'<=' if interval.high_closed else '<'} {high}"
    return upper if low is None else f"{low} {'<=' if interval.low_closed else '<'} {upper}"


def outcome_words(outcome: Outcome, task: Task) -> str:
    """A label, a constant or a formula. A negative cluster is noise."""
    if isinstance(outcome, Linear):
        terms = [
            f"{'-' if term.coefficient < 0 else '+'} {number_words(abs(term.coefficient))} * {quoted(term.column.name)}"
            + (f" ({number_words(term.fill)} if missing)" if term.fill else "")
            for term in outcome.terms
        ]
        return " ".join([number_words(outcome.intercept), *terms])
    if task == "cluster" and is_noise(outcome):
        return "noise" if float(outcome) == -1 else f"noise ({number_words(float(outcome))})"
    return number_words(outcome) if isinstance(outcome, float) else printable(str(outcome))


def answer_words(outcome: Outcome, task: Task) -> str:
    """An outcome within a sentence, where a bare number would not read as a cluster."""
    text = outcome_words(outcome, task)
    return f"cluster {text}" if task == "cluster" and text.isdigit() else text


def value_words(column: Column, value: Number) -> str:
    """A value as the table holds it, in the user's terms."""
    if value != value:
        return "missing"
    if column.kind == "category":
        return quoted(column.categories[int(value)]) if value >= 0 else "a new category"
    if column.kind == "number":
        return clock_words(value, column.clock) if column.clock and np.isfinite(value) else number_words(value)
    moment = column.moment(value).replace(tzinfo=None)
    text = moment.isoformat(" ") if value % DAY else moment.date().isoformat()
    return f"{text} UTC" if column.storage == "instant" else text


def number_words(number: Number) -> str:
    """The shortest text that reads back as exactly this number."""
    if isinstance(number, int):
        return str(number)
    return np.format_float_positional(number, trim="-") if 1e-6 <= abs(number) < 1e16 or not number else str(number)


def quoted(text: str) -> str:
    """A name or category, in quotes if it could be taken for part of the rule."""
    return printable(json.dumps(text, ensure_ascii=False) if _CONFUSING.search(text) else text)


def printable(text: str) -> str:
    """With line breaks and terminal controls spelled out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shortened(text: object, most: int = 32) -> str:
    """A printable name, cut in the middle to fit. It is for captions: a rule always has its names in full."""
    words = printable(str(text))
    return words if len(words) <= most else f"{words[: most - 1 - most // 3]}…{words[-(most // 3) :]}"


def percent(share: float) -> str:
    """A share that shows as 0% or 100% only if it is."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    if 0 < share <= 0.005 or 0.995 <= share < 1:
        return f"{share:.1%}"
    return f"{share:.0%}"


def plural(count: int, noun: str) -> str:
    """A count and its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

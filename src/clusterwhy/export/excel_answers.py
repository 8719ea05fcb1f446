"""The formulas that lead from a row's values to the answer of rules or of a scorecard."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell

from ..data.labels import Label
from ..data.operands import operand_of
from ..models.conditions import translate, translate_all
from ..models.points import HALF, Item, Line
from ..models.rule import Linear, Outcome
from ..models.ruleset import RuleSet
from ..models.scoretable import ScoreTable
from ..models.wording import answer_words
from .excel_formulas import Working, print_number

POINTS = "Points"
# Where the starting points stand in that sheet, from 0. The levels of each column follow in the rows below.
BASE_ROW, FIRST_OUTCOME = 1, 2
_LOWEST_EXPONENT = -700  # Below it, EXP underflows.


class AnswerFormulas(NamedTuple):
    """Formulas for a row's results. ``rule`` is for rules, and the last three, by outcome, are for a scorecard."""

    outcome: str
    rule: str = ""
    points: Sequence[Sequence[str]] = ()
    totals: Sequence[str] = ()
    probabilities: Sequence[str] = ()


def work_out(model: RuleSet | ScoreTable, working: Working) -> AnswerFormulas:
    """Add the steps that the answer needs."""
    return _apply_rules(model, working) if isinstance(model, RuleSet) else _add_up_points(model, working)


def _apply_rules(rules: RuleSet, working: Working) -> AnswerFormulas:
    tests = [working.test(translate_all(rule.conditions)) for rule in rules[:-1]]
    holds = working.add_run((f"Rule {at} holds" for at in range(1, len(rules))), tests)
    fired = working.add("First rule that holds", working.first(holds))
    if rules.task != "number":
        labels = [rule.outcome for rule in rules if not isinstance(rule.outcome, Linear)]
        return AnswerFormulas(_pick(labels, fired, working), fired)
    formulas = [_formula(rule.outcome, working) for rule in rules]
    values = working.add_run((f"Rule {at} gives" for at in range(1, len(rules) + 1)), formulas)
    return AnswerFormulas(f"INDEX({_span(values)},{fired})", fired)


def _formula(outcome: Outcome, working: Working) -> str:
    if not isinstance(outcome, Linear):
        return print_number(float(outcome))
    terms = [print_number(outcome.intercept)]
    for term in outcome.terms:
        value = working.value(operand_of(term.column))
        terms.append(f'{print_number(term.coefficient)}*IF({value}="",{print_number(term.fill)},{value})')
    return working.call("SUM", terms)


def _add_up_points(scores: ScoreTable, working: Working) -> AnswerFormulas:
    names = [answer_words(outcome, scores.task) for outcome in scores.outcomes]
    places = range(FIRST_OUTCOME, FIRST_OUTCOME + len(names))
    points = [[f"{POINTS}!{xl_rowcol_to_cell(BASE_ROW, at, True, True)}" for at in places]]
    top = BASE_ROW + 1
    for item in scores.items:
        bottom = top + len(item.all_points) - 1
        points.append(_points(item, [f"{POINTS}!{xl_range_abs(top, at, bottom, at)}" for at in places], working))
        top = bottom + 1
    sums = [working.call("SUM", terms) for terms in zip(*points, strict=True)]
    totals = working.add_run((f"{name}: score" for name in names), sums)
    best = working.add("Highest score", f"MAX({_span(totals)})")
    rate = print_number(math.log(2) / scores.points_to_double)
    powers = [f"EXP(MAX({_LOWEST_EXPONENT},({total}-{best})*{rate}))" for total in totals]
    odds = working.add_run((f"{name}: odds" for name in names), powers)
    winner = working.add("First with that score", f"MATCH({best},{_span(totals)},0)")
    probabilities = [f"{each}/SUM({_span(odds)})" for each in odds]
    return AnswerFormulas(
        _pick(scores.outcomes, winner, working), points=points, totals=totals, probabilities=probabilities
    )


def _points(item: Item, tables: Sequence[str], working: Working) -> list[str]:
    """For each outcome, given the range that lists its points for this column."""
    name = item.column.name
    if not isinstance(item, Line):
        tests = [working.test(translate(level.condition)) for level in item.levels]
        level = working.add(f"{name}: level", working.first(tests))
        return [f"INDEX({table},{level})" for table in tables]
    value = working.value(operand_of(item.column))
    piece = working.add(
        f"{name}: piece", working.first([f"{value}<={print_number(knot)}" for knot in item.knots[1:-1]])
    )
    lows = ",".join(print_number(low) for low, _, _ in item.pieces)
    widths = ",".join(print_number(float(high) - float(low)) for low, high, _ in item.pieces)
    along = f"({value}-CHOOSE({piece},{lows}))/CHOOSE({piece},{widths})"
    share = working.add(f"{name}: share of the piece", f'IF({value}="","",MIN(1,MAX(0,{along})))')
    formulas = []
    for table in tables:
        start, end = f"INDEX({table},{piece})", f"INDEX({table},{piece}+1)"
        between = f"INT({start}+({end}-{start})*{share}+{HALF})"
        formulas.append(f'IF({value}="",INDEX({table},{len(item.all_points)}),{between})')
    return formulas


def _pick(labels: Sequence[Label], place: str, working: Working) -> str:
    label = f"INDEX({working.lists.add('Answers', labels)},{place})"
    return f'{label}&""' if isinstance(labels[0], str) else label  # An empty cell would be 0.


def _span(addresses: Sequence[str]) -> str:
    return f"{addresses[0]}:{addresses[-1].rpartition('!')[2]}"

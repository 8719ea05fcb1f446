"""Rules, one rule's conditions or a scorecard as one SQL expression."""

from typing import Literal, get_args

from ..models.conditions import translate, translate_all
from ..models.points import HALF, Item, Line
from ..models.rule import Rule
from ..models.ruleset import RuleSet
from ..models.scoretable import ScoreTable
from ..models.wording import answer_words
from ..support.errors import check_choice
from .sql_predicates import Printer
from .sql_syntax import Step, print_number, vote

Dialect = Literal["duckdb", "sqlite", "postgres", "mysql", "spark", "bigquery", "snowflake", "tsql", "sqlserver"]

# A reading of up to about two lines is easier to follow in place, in one flat CASE, than under a name.
_LONGEST_IN_RULES = 300


def to_sql(model: RuleSet | ScoreTable, dialect: Dialect) -> str:
    """One expression that answers as ``model.predict`` does. A comment in it states the columns' types."""
    if isinstance(model, ScoreTable):
        return _print_scorecard(model, Printer(model.columns, _check_dialect(dialect), longest_in_place=0))
    return _print_rules(model, Printer(model.columns, _check_dialect(dialect), longest_in_place=_LONGEST_IN_RULES))


def where_clause(rule: Rule, dialect: Dialect) -> str:
    """An expression that is true for the rows that ``rule`` covers, and false, never null, for the others."""
    printer = Printer(rule.columns, _check_dialect(dialect), longest_in_place=_LONGEST_IN_RULES)
    test = printer.test(translate_all(rule.conditions))
    if printer.dialect == "tsql":
        return f"{printer.finish(vote(test, printer.dialect))} = 1"
    return printer.finish(f"COALESCE({test}, FALSE)")


def _check_dialect(dialect: Dialect) -> str:
    """The dialect under the name that sqlglot has for it."""
    check_choice("dialect", dialect, get_args(Dialect))
    return "tsql" if dialect == "sqlserver" else dialect


def _print_rules(rules: RuleSet, printer: Printer) -> str:
    lines = [f"CASE{printer.state_types(rules.inputs)}"]
    for rule in rules[:-1] or rules:
        lines.append(f"  WHEN {printer.test(translate_all(rule.conditions))} THEN {printer.outcome(rule.outcome)}")
    return printer.finish("\n".join([*lines, f"  ELSE {printer.outcome(rules[-1].outcome)}", "END"]))


def _print_scorecard(scores: ScoreTable, printer: Printer) -> str:
    answers = [printer.outcome(outcome) for outcome in scores.outcomes]
    if len(answers) == 1:
        return answers[0]
    totals = Step("scores", printer.names, printer.dialect)
    by_outcome = zip(map(str, scores.base), *(_points(item, printer) for item in scores.items), strict=True)
    each = [
        totals.name("\n    + ".join(terms), f"score of {answer_words(outcome, scores.task)}")
        for outcome, terms in zip(scores.outcomes, by_outcome, strict=True)
    ]
    lines = [f"CASE{printer.state_types(scores.inputs)} {_highest(each, printer.dialect)}"]
    lines += [f"  WHEN {score} THEN {answer}" for score, answer in zip(each[:-1], answers, strict=False)]
    return printer.finish(totals.wrap("\n".join([*lines, f"  ELSE {answers[-1]}", "END"])))


def _highest(scores: list[str], dialect: str) -> str:
    if dialect == "tsql":  # GREATEST came only in 2022.
        return f"(SELECT MAX(score) FROM (VALUES ({'), ('.join(scores)})) AS every_score(score))"
    return f"{'MAX' if dialect == 'sqlite' else 'GREATEST'}({', '.join(scores)})"


def _points(item: Item, printer: Printer) -> list[str]:
    """What one column gives each outcome."""
    by_outcome = list(zip(*item.all_points, strict=True))
    if isinstance(item, Line):
        value = printer.number(item.column)
        return [_along_line(item, value, points, printer.dialect) for points in by_outcome]
    tests = [printer.test(translate(level.condition)) for level in item.levels]
    return [_first(list(zip(tests, map(str, points), strict=False)), points[-1]) for points in by_outcome]


def _along_line(line: Line, value: str, points: tuple[int, ...], dialect: str) -> str:
    """``points`` has one outcome's at each knot, and then those for a missing value."""
    if len(set(points)) == 1:
        return str(points[0])
    branches = [(f"{value} <= {print_number(line.knots[0])}", str(points[0]))]
    for low, high, start, end in zip(line.knots, line.knots[1:], points, points[1:], strict=False):
        beyond = f"{value} {'+' if low < 0 else '-'} {print_number(abs(low))}"
        exact = f"{start} + ({beyond}) * {end - start} / {print_number(float(high) - float(low))} + {HALF}"
        # Not every build of SQLite has FLOOR.
        whole = f"ROUND({exact} - 0.5)" if dialect == "sqlite" else f"FLOOR({exact})"
        branches.append((f"{value} <= {print_number(high)}", str(start) if start == end else whole))
    branches.append((f"{value} > {print_number(line.knots[-1])}", str(points[-2])))
    return _first(branches, points[-1])


def _first(branches: list[tuple[str, str]], otherwise: int) -> str:
    return f"CASE {' '.join(f'WHEN {test} THEN {result}' for test, result in branches)} ELSE {otherwise} END"

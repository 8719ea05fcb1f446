"""A table of points as SQL."""

from sqlglot import exp

from ..data.operands import operand_of
from ..models.conditions import translate
from ..models.points import HALF, Item, Line
from ..models.scoretable import ScoreTable
from ..models.wording import answer_words
from .naming import Identifiers
from .sql import Dialect, check_dialect, finish, print_number, print_outcome, print_test, read_operand, state_types
from .sql_steps import Step, mark_reading


def to_sql(scores: ScoreTable, dialect: Dialect = "duckdb") -> str:
    """One expression that answers as ``scores.predict`` does. A comment in it states the columns' types."""
    dialect = check_dialect(dialect)
    answers = [print_outcome(outcome, dialect).sql(dialect) for outcome in scores.outcomes]
    if len(answers) == 1:
        return answers[0]
    names = Identifiers(scores.columns)
    cells, totals = Step("cells", names, dialect), Step("scores", names, dialect)
    terms = [[_points(item, index, dialect) for item in scores.items] for index in range(len(answers))]
    cells.name_readings([term for row in terms for term in row], longer_than=0)
    sums = [
        "\n    + ".join([str(base), *(term.sql(dialect) for term in row)])
        for base, row in zip(scores.base, terms, strict=True)
    ]
    hints = [f"score of {answer_words(outcome, scores.task)}" for outcome in scores.outcomes]
    each = [totals.name(total, hint).sql(dialect) for total, hint in zip(sums, hints, strict=True)]
    branches = [f"  WHEN {score} THEN {answer}" for score, answer in zip(each[:-1], answers, strict=False)]
    opening = f"CASE{state_types(scores.inputs, dialect)} {_highest(each, dialect)}"
    return finish(cells.wrap(totals.wrap("\n".join([opening, *branches, f"  ELSE {answers[-1]}", "END"]))), dialect)


def _highest(scores: list[str], dialect: Dialect) -> str:
    if dialect == "tsql":  # GREATEST came only in 2022.
        return f"(SELECT MAX(score) FROM (VALUES ({'), ('.join(scores)})) AS every_score(score))"
    return f"{'MAX' if dialect == 'sqlite' else 'GREATEST'}({', '.join(scores)})"


def _points(item: Item, index: int, dialect: Dialect) -> exp.Expr:
    """What one column gives one outcome."""
    if isinstance(item, Line):
        return _line_points(item, index, dialect)
    tests = [(print_test(translate(level.condition), dialect), level.points[index]) for level in item.levels]
    branches = [exp.If(this=test, true=print_number(points)) for test, points in tests]
    return exp.Case(ifs=branches, default=print_number(item.otherwise[index]))


def _line_points(line: Line, index: int, dialect: Dialect) -> exp.Expr:
    if len({points[index] for points in line.all_points}) == 1:
        return print_number(line.missing[index])
    value = mark_reading(exp.cast(read_operand(operand_of(line.column), dialect), "double"), line.column.name)
    branches = [exp.If(this=value <= print_number(line.knots[0]), true=print_number(line.points[0][index]))]
    for (low, high, rises), start in zip(line.pieces, line.points, strict=False):
        points = print_number(start[index])
        if rises[index]:
            beyond = value + print_number(-low) if low < 0 else value - print_number(low)
            width = print_number(float(high) - float(low))
            # Typed, or sqlglot would guard a division of doubles with casts.
            points += exp.Div(this=beyond * rises[index], expression=width, typed=True)
            points = _round(points + print_number(HALF), dialect)
        branches.append(exp.If(this=value <= print_number(high), true=points))
    branches.append(exp.If(this=value > print_number(line.knots[-1]), true=print_number(line.points[-1][index])))
    return exp.Case(ifs=branches, default=print_number(line.missing[index]))


def _round(points: exp.Expr, dialect: Dialect) -> exp.Expr:
    """Rounded down. Not every build of SQLite has FLOOR."""
    return exp.Round(this=points - print_number(0.5)) if dialect == "sqlite" else exp.Floor(this=points)

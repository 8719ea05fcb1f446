"""Rules as SQL. sqlglot spells each dialect and quotes all names and text."""

from decimal import Decimal
from typing import Literal, get_args

from sqlglot import exp

from ..rules.conditions import AtLeast, Condition, Gap, Interval, Membership
from ..rules.rule import Linear, Outcome, Rule
from ..rules.ruleset import RuleSet
from ..rules.wording import number_words
from ..support.errors import check_choice
from ..table.column import DAY, Column, Number

Dialect = Literal["duckdb", "sqlite", "postgres", "mysql", "spark", "bigquery", "snowflake"]


def to_sql(rules: RuleSet, dialect: Dialect = "duckdb") -> str:
    """One CASE expression that answers as ``rules.predict`` does."""
    check_choice("dialect", dialect, get_args(Dialect))
    answers = [_outcome(rule.outcome).sql(dialect) for rule in rules]
    branches = [f"  WHEN {where_clause(r, dialect)} THEN {a}" for r, a in zip(rules[:-1], answers, strict=False)]
    return "\n".join(["CASE", *(branches or [f"  WHEN TRUE THEN {answers[-1]}"]), f"  ELSE {answers[-1]}", "END"])


def where_clause(rule: Rule, dialect: Dialect = "duckdb") -> str:
    """An expression that is true for the rows that ``rule`` covers."""
    check_choice("dialect", dialect, get_args(Dialect))
    tests = [_test(condition) for condition in rule.conditions]
    return (exp.and_(*tests) if tests else exp.true()).sql(dialect)


def _test(condition: Condition) -> exp.Condition:
    if isinstance(condition, AtLeast):
        votes = [exp.case().when(_test(part), "1").else_("0") for part in condition.conditions]
        return sum(votes[1:], votes[0]) >= condition.m
    value = _value(condition.column)
    if isinstance(condition, Gap):
        return value.is_(exp.null()) if condition.missing else value.is_(exp.null()).not_()
    test = _listed(value, condition) if isinstance(condition, Membership) else _within(value, condition)
    return test.or_(value.is_(exp.null())) if condition.missing else test


def _within(value: exp.Condition, interval: Interval) -> exp.Condition:
    tests = []
    if interval.low is not None:
        low = _bound(interval.column, interval.low)
        tests.append(value >= low if interval.low_closed else value > low)
    if interval.high is not None:
        high = _bound(interval.column, interval.high)
        tests.append(value <= high if interval.high_closed else value < high)
    return exp.and_(*tests)


def _listed(value: exp.Condition, membership: Membership) -> exp.Condition:
    column = membership.column
    texts = [text for category in membership.categories for text in column.spellings_of(category)]
    if any(text != text.strip(" ") for text in texts):
        value, texts = exp.Trim(this=value), list(dict.fromkeys(text.strip(" ") for text in texts))
    items = [_category(column, text) for text in texts]
    if len(items) == 1:
        return value.neq(items[0]) if membership.negated else value.eq(items[0])
    return value.isin(*items).not_() if membership.negated else value.isin(*items)


def _value(column: Column) -> exp.Condition:
    """The column as rules see it: in double precision, and null at every gap."""
    value: exp.Condition = exp.column(column.name, quoted=True)
    if column.kind == "number" and column.storage == "text":
        value = exp.TryCast(this=value, to=exp.DataType.build("double"))
    elif column.kind == "number" and column.storage == "float32":
        value = exp.cast(value, "double")
    for code in column.missing:
        if column.kind == "category":
            value = exp.Nullif(this=value, expression=_category(column, str(code)))
        elif column.kind == "number" and code == "NaN":
            value = exp.Nullif(this=value, expression=exp.cast(exp.Literal.string("NaN"), "double"))
        elif column.kind == "number" and not isinstance(code, str):
            value = exp.Nullif(this=value, expression=_number(code))
    return value


def _category(column: Column, text: str) -> exp.Condition:
    if column.storage == "boolean":
        return exp.Boolean(this=text == "true")
    if column.storage in ("integer", "float64"):
        return _number(int(text) if column.storage == "integer" else float(text))
    return exp.Literal.string(text)


def _bound(column: Column, bound: Number) -> exp.Condition:
    if column.kind == "number":
        return _number(bound)
    moment = column.moment(bound)
    if column.storage == "date" and bound % DAY == 0:
        return exp.cast(exp.Literal.string(moment.date().isoformat()), "date")
    return exp.cast(exp.Literal.string(moment.isoformat(" ")), "timestamptz" if moment.tzinfo else "timestamp")


def _number(number: Number) -> exp.Condition:
    """A literal. An exponent makes it a double at once: engines round long decimals on the way there."""
    text = number_words(number)
    if isinstance(number, float) and len(Decimal(text).as_tuple().digits) > 15 and "e" not in text:
        text += "e0"
    return exp.Literal(this=text, is_string=False)


def _outcome(outcome: Outcome) -> exp.Condition:
    if isinstance(outcome, Linear):
        total: exp.Condition = exp.cast(_number(outcome.intercept), "double")
        for term in outcome.terms:
            value = exp.Coalesce(this=exp.cast(_value(term.column), "double"), expressions=[_number(term.fill)])
            total = exp.Add(this=total, expression=exp.Mul(this=_number(term.coefficient), expression=value))
        return total
    if isinstance(outcome, bool):
        return exp.Boolean(this=outcome)
    if isinstance(outcome, float):
        return exp.cast(_number(outcome), "double")
    return exp.Literal.string(outcome) if isinstance(outcome, str) else _number(outcome)

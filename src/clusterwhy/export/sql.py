"""Rules as SQL. sqlglot spells each dialect and quotes all names and text."""

import re
from decimal import Decimal
from typing import Literal, get_args

from sqlglot import exp

from ..data.column import DAY, EXACT_INTEGERS, Column, Number
from ..models.cells import Cell, cell, missing_cells
from ..models.conditions import COMPARE, AtLeast, Condition, Interval, IsMissing, Membership, Sign
from ..models.rule import Linear, Outcome, Rule
from ..models.ruleset import RuleSet
from ..models.wording import number_words
from ..support.errors import InputError, check_choice
from .naming import expected

Dialect = Literal["duckdb", "sqlite", "postgres", "mysql", "spark", "bigquery", "snowflake"]

# What no quoting keeps literal in a name. Spark fills in ${...} before it parses.
_UNQUOTABLE = {"bigquery": r"[`\\\r\n]", "spark": r"\$\{", "snowflake": r"\\"}
_TIMESTAMPS = {"spark": "timestampntz", "snowflake": "timestampntz", "mysql": "datetime(6)"}


def to_sql(rules: RuleSet, dialect: Dialect = "duckdb") -> str:
    """One CASE expression that answers as ``rules.predict`` does. A comment in it states the columns' types."""
    check_choice("dialect", dialect, get_args(Dialect))
    answers = [_outcome(rule.outcome, dialect).sql(dialect) for rule in rules]
    tests = [where_clause(rule, dialect) for rule in rules[:-1] or rules]
    branches = [f"  WHEN {test} THEN {answer}" for test, answer in zip(tests, answers, strict=False)]
    date = "ISO text, as 2024-01-31 or 2024-01-31 23:59:00 (in UTC if it has a zone)" if dialect == "sqlite" else None
    types = "; ".join(expected(column, date) for column in rules.inputs)
    comment = re.sub(r"(?<=[*/$])(?=[*/{])", " ", types)  # So that no name ends the comment, or starts another.
    return "\n".join([f"CASE /* {comment} */" if types else "CASE", *branches, f"  ELSE {answers[-1]}", "END"])


def where_clause(rule: Rule, dialect: Dialect = "duckdb") -> str:
    """An expression that is true for the rows that ``rule`` covers, and false or null for the others."""
    check_choice("dialect", dialect, get_args(Dialect))
    tests = [_test(condition, dialect) for condition in rule.conditions]
    clause = exp.and_(*tests) if tests else exp.true()
    return (exp.paren(clause) if isinstance(clause, exp.Or) else clause).sql(dialect)


def _test(condition: Condition, dialect: Dialect) -> exp.Expr:
    if isinstance(condition, AtLeast):
        return _vote([_test(part, dialect) for part in condition.conditions], condition.m)
    value = _value(condition.column, dialect)
    if _minds_nan(condition):
        value = _without_nan(value, condition.column, dialect)
    if isinstance(condition, IsMissing):
        return value.is_(exp.null()) if condition.missing else value.is_(exp.null()).not_()
    if isinstance(condition, Membership):
        test = _listed(value, condition, dialect)
    else:
        test = exp.and_(*(_compared(value, condition.column, *end, dialect) for end in condition.comparisons))
    return test.or_(value.is_(exp.null())) if condition.missing else test


def _vote(tests: list[exp.Expr], m: int) -> exp.Expr:
    if m in (1, len(tests)):
        return exp.or_(*tests) if m == 1 else exp.and_(*tests)
    votes = [exp.cast(exp.Coalesce(this=test, expressions=[exp.false()]), "int") for test in tests]
    enough = exp.case(sum(votes[1:], votes[0]))
    for too_few in range(m):
        enough = enough.when(exp.convert(too_few), exp.false())
    return enough.else_(exp.true())


def _compared(value: exp.Expr, column: Column, sign: Sign, bound: Number, dialect: Dialect) -> exp.Expr:
    if column.kind == "number":
        return COMPARE[sign](value, _literal(bound, dialect))
    if dialect == "sqlite":
        return _compared_as_text(value, column, sign, bound)
    moment = column.moment(bound)
    if column.storage == "date" and bound % DAY == 0:
        return COMPARE[sign](value, exp.cast(exp.Literal.string(moment.date().isoformat()), "date"))
    if dialect == "mysql":  # Its DATETIME has no zone.
        moment = moment.replace(tzinfo=None)
    kind = "timestamptz" if moment.tzinfo else _TIMESTAMPS.get(dialect, "timestamp")
    return COMPARE[sign](value, exp.cast(exp.Literal.string(moment.isoformat(" ")), kind))


def _compared_as_text(value: exp.Expr, column: Column, sign: Sign, bound: Number) -> exp.Expr:
    """SQLite's dates are text. Any spelling of a moment sorts at or after its shortest, so test only < and >=."""
    if sign in ("<=", ">"):
        step = DAY if column.storage == "date" else 1
        bound = (bound // step + 1) * step
    text = column.moment(bound).replace(tzinfo=None).isoformat(" ", "microseconds")
    shortest = re.sub(r"( 00:00:00\.|:00\.|\.)?0*$", "", text)
    if column.storage != "date":
        value = exp.func("REPLACE", value, exp.Literal.string("T"), exp.Literal.string(" "))
    return COMPARE["<" if "<" in sign else ">="](value, exp.Literal.string(shortest))


def _listed(value: exp.Expr, membership: Membership, dialect: Dialect) -> exp.Expr:
    column = membership.column
    items = [_literal(_trimmed(cell(column, category)), dialect) for category in membership.categories]
    others = {(_trimmed(text), _trimmed(meant)) for text, meant in column.spellings if meant in membership.categories}
    if respelled := sorted((text, meant) for text, meant in others if text != meant):
        pairs = [exp.If(this=_literal(text, dialect), true=_literal(meant, dialect)) for text, meant in respelled]
        value = exp.Case(this=value.copy(), ifs=pairs, default=value.copy())
    if len(items) == 1:
        return value.neq(items[0]) if membership.negated else value.eq(items[0])
    return value.isin(*items).not_() if membership.negated else value.isin(*items)


def _value(column: Column, dialect: Dialect) -> exp.Expr:
    """The column as the rules see it: in double precision, and null for each code that means a gap."""
    value = _name(column.name, dialect)
    if column.storage == "float32":
        value = exp.cast(value, "double")
    elif column.storage == "text" and column.kind == "number":
        value = _parsed(value, column, dialect)
    elif column.storage == "text":
        # Loaders differ on whether they keep the spaces round a cell.
        if any(text != _trimmed(text) for text in (*column.categories, *dict(column.spellings), *column.missing)):
            value = exp.Trim(this=exp.cast(value, "text"))
        if dialect == "mysql":  # Its usual collations ignore case and accents.
            value = exp.cast(value, "binary")
    for code in dict.fromkeys(map(_trimmed, missing_cells(column))):
        value = exp.Nullif(this=value, expression=_literal(code, dialect))
    return value


def _parsed(value: exp.Expr, column: Column, dialect: Dialect) -> exp.Expr:
    """Numbers that were text may be so in the database too. Text without a digit is a gap; the rest must cast."""
    text: exp.Expr = exp.Trim(this=exp.cast(value, "text"))
    for word in column.missing:
        if isinstance(word, str) and re.search(r"\d", word):
            text = exp.Nullif(this=text, expression=_literal(word, dialect))
    if dialect == "sqlite":
        digits: exp.Expr = exp.case().when(exp.Glob(this=text, expression=_literal("*[0-9]*", dialect)), value)
    elif dialect == "mysql":
        digits = exp.case().when(text.rlike(_literal("[0-9]", dialect)), value)
    else:
        others = exp.Anonymous(this="TRANSLATE", expressions=[text.copy(), *map(exp.convert, ("0123456789", ""))])
        digits = exp.Nullif(this=text, expression=others)
    return exp.cast(digits, "double")


def _minds_nan(condition: Interval | Membership | IsMissing) -> bool:
    """Whether NaN, which most engines hold to be above all numbers, could get another answer than a gap."""
    if isinstance(condition, Interval):
        # To null NaN takes a cast to double, which would merge integers this large.
        is_exact = any(isinstance(end, int) and abs(end) >= EXACT_INTEGERS for _, end in condition.comparisons)
        return (condition.missing or condition.high is None) and not is_exact
    return isinstance(condition, IsMissing) or condition.missing or condition.negated


def _without_nan(value: exp.Expr, column: Column, dialect: Dialect) -> exp.Expr:
    if column.storage not in ("float32", "float64") or dialect in ("sqlite", "mysql"):
        return value
    if dialect == "bigquery":
        return exp.If(this=exp.IsNan(this=value.copy()), true=exp.null(), false=value)
    return exp.Nullif(this=value, expression=exp.cast(exp.Literal.string("NaN"), "double"))


def _outcome(outcome: Outcome, dialect: Dialect) -> exp.Expr:
    if not isinstance(outcome, Linear):
        return exp.cast(_number(outcome), "double") if isinstance(outcome, float) else _literal(outcome, dialect)
    total: exp.Expr = exp.cast(_number(outcome.intercept), "double")
    for term in outcome.terms:
        value = exp.cast(_without_nan(_value(term.column, dialect), term.column, dialect), "double")
        filled = exp.Coalesce(this=value, expressions=[_number(term.fill)])
        product = exp.Mul(this=_number(abs(term.coefficient)), expression=filled)
        total = (exp.Sub if term.coefficient < 0 else exp.Add)(this=total, expression=product)
    return total


def _name(name: str, dialect: Dialect) -> exp.Expr:
    if found := re.search(f"\0|{_UNQUOTABLE.get(dialect, '(?!)')}", name):
        raise InputError(f"The {dialect} dialect cannot quote {found[0]!r} in the column name {name!r}. Rename it.")
    column = exp.column(name, quoted=True)
    # SQLite takes an unknown name in double quotes for a string, and would answer without a word.
    return exp.var(column.sql("mysql")) if dialect == "sqlite" else column


def _literal(value: Cell, dialect: Dialect) -> exp.Expr:
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    if not isinstance(value, str):
        return _number(value)
    if "\0" in value:
        raise InputError(f"SQL cannot hold the null character in {value!r}.")
    if dialect == "spark" and "${" in value:
        return exp.Concat(expressions=[exp.Literal.string(part) for part in re.split(r"(?<=\$)(?=\{)", value)])
    return exp.Literal.string(value)


def _number(number: Number) -> exp.Expr:
    """A literal. An exponent makes it a double at once: engines round long decimals on the way there."""
    text = number_words(number)
    if isinstance(number, float) and len(Decimal(text).as_tuple().digits) > 15 and "e" not in text:
        text += "e0"
    return exp.Literal(this=text, is_string=False)


def _trimmed(value: Cell) -> Cell:
    return value.strip(" ") if isinstance(value, str) else value

"""Rules as SQL. sqlglot spells each dialect and quotes all names and text."""

import re
import sys
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal, assert_never, get_args

from sqlglot import exp

from ..data.categories import BLANKS, Cell
from ..data.column import DAY, EXACT_INTEGERS, Column, Number
from ..data.operands import (
    BLANK,
    CategoryCell,
    CategoryKey,
    ClockCell,
    DateCell,
    HasTerm,
    NumberCell,
    Operand,
    ParsedNumber,
    PlainNumber,
    operand_of,
)
from ..data.plain_numbers import PLAIN_NUMBER
from ..data.terms import PUNCTUATION_MARK
from ..data.units import unit_pattern, unit_spellings
from ..models.conditions import translate_all
from ..models.predicate import COMPARE, And, AtLeastOf, Compare, IsIn, IsNull, Or, Predicate, Sign
from ..models.rule import Linear, Outcome, Rule
from ..models.ruleset import RuleSet
from ..models.wording import number_words
from ..support.errors import InputError, check_choice
from . import sql_terms, sqlite, tsql
from .naming import Identifiers, expected
from .sql_steps import Step, mark_reading

Dialect = Literal["duckdb", "sqlite", "postgres", "mysql", "spark", "bigquery", "snowflake", "tsql", "sqlserver"]

# What no quoting keeps literal in a name. Spark fills in ${...} before it parses.
_UNQUOTABLE = {"bigquery": r"[`\\\r\n]", "spark": r"\$\{", "snowflake": r"\\"}
_TIMESTAMPS = {"spark": "timestampntz", "snowflake": "timestampntz", "mysql": "datetime(6)"}
# How to ask for a cell's type, and the answers that mean text.
_TEXT_TYPES: dict[Dialect, tuple[str, list[Cell]]] = {
    "duckdb": ("TYPEOF({})", ["VARCHAR"]),
    "postgres": ("CAST(PG_TYPEOF({}) AS TEXT)", ["text", "character varying"]),
    "mysql": ("NULLIF(CHARSET({}), 'binary') IS NULL", [False]),
    "spark": ("TYPEOF({})", ["string"]),
    "bigquery": ("TYPEOF({})", ["STRING"]),
    "snowflake": ("TYPEOF(TO_VARIANT({}))", ["VARCHAR"]),
}
# The decimal digits that always survive the trip through a double.
_DOUBLE_DIGITS = 15
# A reading of up to about two lines is easier to follow in place, in one flat CASE, than under a name.
_LONGEST_REPEATED = 300


def to_sql(rules: RuleSet, dialect: Dialect = "duckdb") -> str:
    """One expression that answers as ``rules.predict`` does. A comment in it states the columns' types."""
    dialect = check_dialect(dialect)
    answers = [print_outcome(rule.outcome, dialect) for rule in rules]
    tests = [print_test(translate_all(rule.conditions), dialect) for rule in rules[:-1] or rules]
    cells = Step("cells", Identifiers(rules.columns), dialect)
    cells.name_readings([*tests, *answers], longer_than=_LONGEST_REPEATED)
    pairs = zip(tests, answers, strict=False)
    branches = [f"  WHEN {_condition(test, dialect)} THEN {answer.sql(dialect)}" for test, answer in pairs]
    lines = [f"CASE{state_types(rules.inputs, dialect)}", *branches, f"  ELSE {answers[-1].sql(dialect)}", "END"]
    return finish(cells.wrap("\n".join(lines)), dialect)


def where_clause(rule: Rule, dialect: Dialect = "duckdb") -> str:
    """An expression that is true for the rows that ``rule`` covers, and false, never null, for the others."""
    dialect = check_dialect(dialect)
    test = print_test(translate_all(rule.conditions), dialect)
    cells = Step("cells", Identifiers(rule.columns), dialect)
    cells.name_readings([test], longer_than=_LONGEST_REPEATED)
    if dialect == "tsql":
        return f"{finish(cells.wrap(_vote(test, dialect).sql(dialect)), dialect)} = 1"
    return cells.wrap(_never_null(test).sql(dialect))


def check_dialect(dialect: Dialect) -> Dialect:
    """The dialect under the name that sqlglot has for it."""
    check_choice("dialect", dialect, get_args(Dialect))
    return "tsql" if dialect == "sqlserver" else dialect


def state_types(columns: Iterable[Column], dialect: Dialect) -> str:
    """A comment after a space, or nothing if there are no columns."""
    date = "ISO text, as 2024-01-31 or 2024-01-31 23:59:00" if dialect == "sqlite" else None
    types = "; ".join(dict.fromkeys(expected(column, date) for column in columns))
    comment = re.sub(r"(?<=[*/$])(?=[*/{])", " ", types)  # So that no name ends the comment, or starts another.
    return f" /* {comment} */" if types else ""


def finish(sql: str, dialect: Dialect) -> str:
    """The expression, once it is seen to be within the dialect's limits."""
    if dialect == "tsql":
        tsql.check_nesting(sql)
    return sql


def _condition(test: exp.Expr, dialect: Dialect) -> str:
    return "1 = 1" if dialect == "tsql" and isinstance(test, exp.Boolean) else test.sql(dialect)


def print_test(predicate: Predicate, dialect: Dialect) -> exp.Expr:
    """True where the predicate holds, and false or null elsewhere."""
    match predicate:
        case Compare(operand, bounds):
            # Most engines rank NaN above all numbers, so an upper bound keeps it out. To make it null takes a cast to
            # double, which would merge large integers.
            keeps_nan = any("<" in sign or (type(end) is int and abs(end) >= EXACT_INTEGERS) for sign, end in bounds)
            value = read_operand(operand, dialect, keeps_nan=keeps_nan)
            return exp.and_(*(_compare(value, operand.column, sign, end, dialect) for sign, end in bounds))
        case IsIn():
            return _is_in(predicate, dialect)
        case IsNull(operand, negated):
            is_null = read_operand(operand, dialect).is_(exp.null())
            return is_null.not_() if negated else is_null
        case And(parts):
            return exp.and_(*(print_test(part, dialect) for part in parts)) if parts else exp.true()
        case Or(parts):
            return exp.or_(*(print_test(part, dialect) for part in parts))
        case AtLeastOf(m, parts):
            votes = [_vote(print_test(part, dialect), dialect) for part in parts]
            if dialect == "tsql":  # No CASE of its can give a truth value.
                return sum(votes[1:], votes[0]) >= m
            return _switch(sum(votes[1:], votes[0]), map(exp.convert, range(m)), exp.false()).else_(exp.true())
    assert_never(predicate)


def _vote(test: exp.Expr, dialect: Dialect) -> exp.Expr:
    """1 where the test is true, and 0 elsewhere."""
    if dialect == "tsql":
        return exp.Case(ifs=[exp.If(this=test, true=exp.convert(1))], default=exp.convert(0))
    return exp.cast(_never_null(test), "int")


def _never_null(test: exp.Expr) -> exp.Expr:
    return exp.Coalesce(this=test, expressions=[exp.false()])


def _switch(value: exp.Expr, options: Iterable[exp.Expr], result: exp.Expr) -> exp.Case:
    """``result`` where the value is one of the options."""
    return exp.Case(this=value.copy(), ifs=[exp.If(this=option, true=result.copy()) for option in options])


def _compare(value: exp.Expr, column: Column, sign: Sign, bound: Number, dialect: Dialect) -> exp.Expr:
    if column.kind == "number":
        return COMPARE[sign](value, _literal(bound, dialect))
    moment = column.moment(bound)
    if dialect == "sqlite":
        text = moment.replace(tzinfo=None).isoformat(" ")
        return COMPARE[sign](value, exp.Literal.string(text.rstrip("0") if moment.microsecond else text))
    if column.storage == "date" and bound % DAY == 0:
        return COMPARE[sign](value, exp.cast(exp.Literal.string(moment.date().isoformat()), "date"))
    if moment.tzinfo and dialect in ("duckdb", "postgres"):  # Untyped, so that a column without a zone is in UTC.
        return COMPARE[sign](value, exp.Literal.string(moment.isoformat(" ")))
    if dialect == "mysql":  # Its DATETIME has no zone.
        moment = moment.replace(tzinfo=None)
    kind = "timestamptz" if moment.tzinfo else _TIMESTAMPS.get(dialect, "timestamp")
    return COMPARE[sign](value, exp.cast(exp.Literal.string(moment.isoformat(" ")), kind))


def _is_in(test: IsIn, dialect: Dialect) -> exp.Expr:
    cells = _keep_numerals(test.operand, dialect).values_of(test.categories)
    # What stands for a missing value is in no list, so only a negated test has to tell it.
    value = (read_operand if test.negated else _read_cell)(test.operand, dialect)
    value = _lower_accents(value, test.operand, cells, dialect)
    items = [_literal(cell, dialect) for cell in cells]
    # So that a list after IN is the one that the rule prints.
    if len(items) > len(test.categories) and dialect != "tsql":
        is_listed = _switch(value, items, exp.Boolean(this=not test.negated))
        return is_listed.else_(value.is_(exp.null()).not_() if test.negated else exp.false())
    if len(items) == 1:
        return value.neq(items[0]) if test.negated else value.eq(items[0])
    return value.isin(*items).not_() if test.negated else value.isin(*items)


def _read_cell(operand: Operand, dialect: Dialect) -> exp.Expr:
    """The cell's value, which may yet be NaN or a code for a missing one."""
    operand = _keep_numerals(operand, dialect)
    column, value = operand.column, _name(operand.column.input_name, dialect)
    match operand:
        case HasTerm():
            return _has_term(value, operand, dialect)
        case NumberCell() | CategoryCell():
            value = _read_typed(value, column, dialect)
        case PlainNumber():
            value = _cast_number(value, dialect)
        case DateCell():
            value = _read_date(value, column, dialect)
        case ParsedNumber():
            value = _parse_number(value, operand, dialect)
        case ClockCell():
            value = _parse_clock(value, operand, dialect)
        case CategoryKey():
            value = _tidy_blanks(value, operand, dialect)
            value = exp.Lower(this=value) if operand.ignores_case else value
        case _:
            assert_never(operand)
    return mark_reading(value, column.name)


def read_operand(operand: Operand, dialect: Dialect, *, keeps_nan: bool = False) -> exp.Expr:
    """The value that the rules see: in double precision, and null if it is missing."""
    operand = _keep_numerals(operand, dialect)
    column, value = operand.column, _read_cell(operand, dialect)
    if dialect == "tsql":  # It has no NaN, and each NULLIF would count as a nested CASE.
        codes = [_literal(code, dialect) for code in operand.missing_codes]
        if len(codes) > 1:
            return exp.Case(ifs=[exp.If(this=value.isin(*codes), true=exp.null())], default=value)
        return exp.Nullif(this=value, expression=codes[0]) if codes else value
    for code in operand.missing_codes:
        value = exp.Nullif(this=_lower_accents(value, operand, [code], dialect), expression=_literal(code, dialect))
    is_float = column.storage in ("float32", "float64") or (isinstance(operand, ParsedNumber) and column.decimal == ",")
    is_float |= isinstance(operand, PlainNumber) and dialect != "postgres"  # A cast reads the text NaN.
    if keeps_nan or not is_float or dialect in ("sqlite", "mysql"):
        return value
    if dialect == "bigquery":
        return exp.If(this=exp.IsNan(this=value.copy()), true=exp.null(), false=value)
    return exp.Nullif(this=value, expression=exp.cast(exp.Literal.string("NaN"), "double"))


def _read_typed(cell: exp.Expr, column: Column, dialect: Dialect) -> exp.Expr:
    if dialect == "sqlite" and column.storage == "boolean":
        return exp.var(sqlite.read_boolean(cell.sql(dialect)))
    if dialect == "sqlite" and column.storage in ("integer", "float32", "float64"):
        return exp.var(sqlite.read_number(cell.sql(dialect)))
    return exp.cast(cell, "double") if column.storage == "float32" else cell


def _cast_number(cell: exp.Expr, dialect: Dialect) -> exp.Expr:
    """Null for text that is no plain number."""
    match dialect:
        case "sqlite":
            return exp.var(sqlite.read_number(cell.sql(dialect)))
        case "tsql":
            return exp.var(tsql.read_number(cell.sql(dialect)))
        case "postgres" | "mysql":  # They have no cast that fails softly.
            is_plain = _matches(exp.cast(cell, "text"), PLAIN_NUMBER, dialect)
            return exp.Case(ifs=[exp.If(this=is_plain, true=exp.cast(cell, "double"))])
        case "duckdb":  # It hands a bare TRY_CAST to its reader of CSV files, where a blank is then an error.
            cell = exp.Trim(this=_as_text(cell, dialect))
        case "snowflake":  # Its soft cast takes only text.
            return exp.var(f"TRY_CAST({_as_text(cell, dialect).sql(dialect)} AS DOUBLE)")
    return exp.TryCast(this=cell, to=exp.DataType.build("double"), safe=True)


def _read_date(cell: exp.Expr, column: Column, dialect: Dialect) -> exp.Expr:
    name = cell.sql(dialect)
    if dialect == "sqlite":
        return exp.var(f"DATETIME({name})" if column.storage == "date" else sqlite.read_moment(name))
    if dialect == "mysql" and column.storage == "instant":
        # It shows a TIMESTAMP in the session's zone. UNIX_TIMESTAMP does not, but is 0 or null outside its range.
        return exp.var(f"COALESCE(TIMESTAMP('1970-01-01') + INTERVAL NULLIF(UNIX_TIMESTAMP({name}), 0) SECOND, {name})")
    if dialect in ("duckdb", "postgres"):  # An open end is no date.
        for end in ("infinity", "-infinity"):
            cell = exp.Nullif(this=cell, expression=exp.convert(end))
    return cell


def _keep_numerals(operand: Operand, dialect: Dialect) -> Operand:
    """Categories that are all numerals are compared as they stand: a database that holds numbers may spell 2 as 2.0."""
    column = operand.column
    if dialect == "sqlite" and all(map(str.isdigit, column.categories)):  # The keys have both of its spellings.
        return operand
    are_numerals = not column.spellings and all(re.fullmatch("[-+0-9.:]+", text) for text in column.categories)
    return CategoryCell(column) if isinstance(operand, CategoryKey) and are_numerals else operand


def _lower_accents(value: exp.Expr, operand: Operand, keys: list[Cell], dialect: Dialect) -> exp.Expr:
    """LOWER knows only ASCII in SQLite, and in PostgreSQL's C locale. This lowers the other letters of the keys."""
    ignores_case = isinstance(operand, HasTerm) or (isinstance(operand, CategoryKey) and operand.ignores_case)
    if dialect in ("sqlite", "postgres") and ignores_case:
        for letter in sorted(set("".join(map(str, keys)))):
            if not letter.isascii() and letter.upper() != letter == letter.upper().lower():
                value = _replace(value, letter.upper(), letter)
    return value


def _parse_number(cell: exp.Expr, operand: ParsedNumber, dialect: Dialect) -> exp.Expr:
    """Numbers that were text may be either in the database."""
    text = _as_text(cell, dialect)
    if dialect == "sqlite":
        text = exp.var(sqlite.tidy_blanks(text.sql(dialect), inner=False))
    elif dialect == "tsql":
        text = exp.var(tsql.tidy_blanks(text.sql(dialect), inner=False))
    elif operand.missing_words:
        text = _substitute(text, f"^{BLANK}+|{BLANK}+$", "", dialect)
    for word in operand.missing_words:
        text = exp.Nullif(this=text, expression=_literal(word, dialect))
    if dialect == "tsql":
        return exp.var(tsql.parse_number(cell.sql(dialect), text.sql(dialect), operand))
    unit = operand.column.unit
    if dialect == "sqlite":
        bare = sqlite.drop_ending(text.sql(dialect), unit_spellings(unit)) if unit else text.sql(dialect)
        return exp.var(sqlite.parse_number(cell.sql(dialect), bare, operand))
    text = _substitute(text, unit_pattern(unit), "", dialect) if unit else text
    has_comma = operand.marks[1] == ","
    digits = _substitute(text, operand.decoration, "", dialect)
    digits = _replace(digits, ",", ".") if has_comma else digits
    is_number = _matches(_substitute(text, operand.currency, "¤", dialect), operand.pattern, dialect)
    infinity = print_number(sys.float_info.max) if dialect == "mysql" else exp.cast(exp.convert("inf"), "double")
    size = _switch(is_number, [exp.true()], exp.cast(digits, "double"))
    size = size.else_(_switch(_matches(text, operand.infinity, dialect), [exp.true()], infinity))
    parsed = size * _switch(_matches(text, operand.negative, dialect), [exp.true()], exp.convert(-1)).else_("1")
    if not has_comma and dialect != "mysql":  # A number's own text has the right mark, and every digit.
        return parsed
    question, text_types = _TEXT_TYPES[dialect]
    cell_type = exp.var(question.format(cell.sql(dialect)))
    return _switch(cell_type, map(exp.convert, text_types), parsed).else_(exp.cast(cell, "double"))


def _parse_clock(cell: exp.Expr, operand: ClockCell, dialect: Dialect) -> exp.Expr:
    if dialect == "sqlite":
        return exp.var(sqlite.parse_clock(cell.sql(dialect)))
    if dialect == "tsql":
        return exp.var(tsql.parse_clock(cell.sql(dialect)))
    text = exp.Nullif(this=exp.Lower(this=exp.Trim(this=_as_text(cell, dialect))), expression=exp.convert(""))

    def number(others: str) -> exp.Expr:
        digits = _replace(_substitute(text, others, "", dialect), ",", ".")
        return exp.cast(exp.Concat(expressions=[exp.convert("0"), digits]), "double")

    def matches(pattern: str) -> exp.Expr:
        return _switch(_matches(text, pattern, dialect), [exp.true()], exp.convert(1)).else_("0")

    parsed = _switch(_matches(text, operand.pattern, dialect), [exp.true()], operand.seconds(number, matches))
    if dialect == "spark":  # Its intervals have a text of their own.
        typed = f"CAST(CAST({cell.sql(dialect)} AS INTERVAL DAY TO SECOND) AS DECIMAL(20, 6))"
        return parsed.else_(exp.var(f"IF(TYPEOF({cell.sql(dialect)}) LIKE 'interval%', {typed}, NULL)"))
    return parsed


def _has_term(cell: exp.Expr, operand: HasTerm, dialect: Dialect) -> exp.Expr:
    """1 or 0. All the terms of a column share one reading, the searchable cell."""
    text: exp.Expr = exp.Lower(this=exp.Coalesce(this=_as_text(cell, dialect), expressions=[exp.convert("")]))
    end, is_word = _literal(operand.end, dialect), operand.column.is_word
    if dialect in ("sqlite", "tsql"):
        tidy = sql_terms.part_words if is_word else sql_terms.drop_blanks
        parts = [end.sql(dialect), tidy(text.sql(dialect), dialect), end.sql(dialect)]
        text = exp.var(f"CONCAT({', '.join(parts)})" if dialect == "tsql" else f"({' || '.join(parts)})")
    else:
        padded = exp.Concat(expressions=[end, text, end.copy()])
        pattern, new = (f"({BLANK}|{PUNCTUATION_MARK})+", " ") if is_word else (f"{BLANK}+", "")
        text = _substitute(padded, pattern, new, dialect)
    text = _lower_accents(mark_reading(text, operand.column.input_name), operand, [operand.needle], dialect)
    return _vote(exp.StrPosition(this=text, substr=_literal(operand.needle, dialect)) > 0, dialect)


def _tidy_blanks(cell: exp.Expr, operand: CategoryKey, dialect: Dialect) -> exp.Expr:
    text = _as_text(cell, dialect)
    if dialect in ("sqlite", "tsql"):
        tidy = sqlite.tidy_blanks if dialect == "sqlite" else tsql.tidy_blanks
        keys = [*operand.values_of(operand.column.categories), *operand.missing_codes]
        return exp.var(tidy(text.sql(dialect), inner=any(" " in str(key) for key in keys)))
    space = exp.convert(" ") if dialect in ("duckdb", "bigquery") else None  # These two would trim rarer blanks too.
    return exp.Trim(this=_substitute(text, f"{BLANK}+", " ", dialect), expression=space)


def _as_text(cell: exp.Expr, dialect: Dialect) -> exp.Expr:
    if dialect == "mysql":  # Its columns have many character sets, and its usual collations ignore case and accents.
        return exp.var(f"CONVERT({cell.sql(dialect)} USING utf8mb4) COLLATE utf8mb4_bin")
    if dialect == "tsql":
        return exp.var(tsql.as_text(cell.sql(dialect)))
    return exp.cast(cell, "text")


def _matches(text: exp.Expr, pattern: str, dialect: Dialect) -> exp.Expr:
    """Whether some part of the text matches."""
    if dialect == "mysql":  # MariaDB has no REGEXP_LIKE.
        return exp.var(f"({text.sql(dialect)} REGEXP {_pattern(pattern, dialect).sql(dialect)})")
    return text.rlike(_pattern(pattern, dialect))


def _substitute(text: exp.Expr, pattern: str, new: str, dialect: Dialect) -> exp.Expr:
    """Replace every match."""
    flags = [exp.convert("g")] if dialect in ("duckdb", "postgres") else []
    return exp.Anonymous(
        this="REGEXP_REPLACE", expressions=[text.copy(), _pattern(pattern, dialect), exp.convert(new), *flags]
    )


def _pattern(pattern: str, dialect: Dialect) -> exp.Expr:
    """Snowflake's patterns are POSIX's, which have no escapes for characters."""
    return exp.convert(pattern.replace(BLANK, f"[{BLANKS}]") if dialect == "snowflake" else pattern)


def _replace(text: exp.Expr, old: str, new: str) -> exp.Expr:
    return exp.func("REPLACE", text, exp.convert(old), exp.convert(new))


def print_outcome(outcome: Outcome, dialect: Dialect) -> exp.Expr:
    if not isinstance(outcome, Linear):
        return exp.cast(print_number(outcome), "double") if isinstance(outcome, float) else _literal(outcome, dialect)
    total: exp.Expr = exp.cast(print_number(outcome.intercept), "double")
    for term in outcome.terms:
        value = exp.cast(read_operand(operand_of(term.column), dialect), "double")
        filled = exp.Coalesce(this=value, expressions=[print_number(term.fill)])
        product = exp.Mul(this=print_number(abs(term.coefficient)), expression=filled)
        total = (exp.Sub if term.coefficient < 0 else exp.Add)(this=total, expression=product)
    return total


def _name(name: str, dialect: Dialect) -> exp.Expr:
    if found := re.search(f"\0|{_UNQUOTABLE.get(dialect, '(?!)')}", name):
        raise InputError(f"The {dialect} dialect cannot quote {found[0]!r} in the column name {name!r}. Rename it.")
    column = exp.column(name, quoted=True)
    # SQLite takes an unknown name in double quotes for a string, and would answer without a word.
    return exp.var(column.sql("mysql")) if dialect == "sqlite" else column


def _literal(value: Cell, dialect: Dialect) -> exp.Expr:
    if isinstance(value, bool) and dialect == "tsql":
        return exp.var(f"CAST({value:d} AS BIT)")
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    if not isinstance(value, str):
        return print_number(value)
    if "\0" in value:
        raise InputError(f"SQL cannot hold the null character in {value!r}.")
    if dialect == "tsql":
        return exp.var(tsql.string(value))
    if dialect == "spark" and "${" in value:
        return exp.Concat(expressions=[exp.Literal.string(part) for part in re.split(r"(?<=\$)(?=\{)", value)])
    return exp.Literal.string(value)


def print_number(number: Number) -> exp.Expr:
    """A literal. An exponent makes it a double at once: engines round long decimals on the way there."""
    text = number_words(number)
    if isinstance(number, float) and len(Decimal(text).as_tuple().digits) > _DOUBLE_DIGITS and "e" not in text:
        text += "e0"
    return exp.Literal(this=text, is_string=False)

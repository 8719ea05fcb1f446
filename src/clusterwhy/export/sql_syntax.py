"""Names, literals and named values in each dialect. sqlglot quotes all names and text."""

import re
from decimal import Decimal

from sqlglot import exp

from ..data.categories import Cell
from ..data.column import Number
from ..models.wording import number_words
from ..support.errors import InputError
from .naming import Identifiers

# What no quoting keeps literal in a name. Spark fills in ${...} before it parses.
_UNQUOTABLE = {"bigquery": r"[`\\\r\n]", "spark": r"\$\{", "snowflake": r"\\"}
# The decimal digits that always survive the trip through a double.
_DOUBLE_DIGITS = 15
# MariaDB and Snowflake let no table in a subquery see the outer row.
_WITHOUT_STEPS = ("mysql", "snowflake")


def print_name(name: str, dialect: str) -> str:
    if found := re.search(f"\0|{_UNQUOTABLE.get(dialect, '(?!)')}", name):
        raise InputError(f"The {dialect} dialect cannot quote {found[0]!r} in the column name {name!r}. Rename it.")
    # SQLite takes an unknown name in double quotes for a string, and would answer without a word.
    return exp.column(name, quoted=True).sql("mysql" if dialect == "sqlite" else dialect)


def print_literal(value: Cell, dialect: str) -> str:
    if isinstance(value, bool):
        return f"CAST({value:d} AS BIT)" if dialect == "tsql" else str(value).upper()
    if not isinstance(value, str):
        return print_number(value)
    if "\0" in value:
        raise InputError(f"SQL cannot hold the null character in {value!r}.")
    if dialect == "tsql":  # The server would drop a backslash that ends a line, and the line break too.
        parts = ["N'{}'".format(part.replace("'", "''")) for part in re.split(r"(?<=\\)(?=[\r\n])", value)]
    else:
        texts = re.split(r"(?<=\$)(?=\{)", value) if dialect == "spark" else [value]
        parts = [exp.Literal.string(text).sql(dialect, copy=False) for text in texts]
    return parts[0] if len(parts) == 1 else f"CONCAT({', '.join(parts)})"


def print_number(number: Number) -> str:
    """An exponent makes it a double at once: engines round long decimals on the way there."""
    text = number_words(number)
    is_long = isinstance(number, float) and len(Decimal(text).as_tuple().digits) > _DOUBLE_DIGITS
    return f"{text}e0" if is_long and "e" not in text else text


def cast(value: str, kind: str, dialect: str) -> str:
    return exp.Cast(this=exp.Var(this=value), to=exp.DataType.build(kind)).sql(dialect, copy=False)


def vote(test: str, dialect: str) -> str:
    """1 where the test is true, and 0 elsewhere."""
    if dialect == "tsql":
        return f"CASE WHEN {test} THEN 1 ELSE 0 END"
    return cast(f"COALESCE({test}, FALSE)", "int", dialect)


class Step:
    """Named values inside one expression, so that a long one is printed, and worked out, once."""

    def __init__(self, title: str, names: Identifiers, dialect: str) -> None:
        self.title, self.names, self.dialect = names.new(title), names, dialect
        self.values: dict[str, str] = {}

    def name(self, value: str, hint: str) -> str:
        """What stands for a value in the body that is given to :meth:`wrap`: itself, if the dialect can name none."""
        if self.dialect in _WITHOUT_STEPS:
            return f"({value})"
        if value not in self.values:
            self.values[value] = self.names.new(hint)
        return f"{self.title}.{self.values[value]}"

    def wrap(self, body: str) -> str:
        """One expression with the value of ``body``."""
        if not self.values:
            return body
        form = "  {name} := {value}" if self.dialect == "duckdb" else "  {value} AS {name}"
        values = ",\n".join(form.format(name=name, value=value) for value, name in self.values.items())
        match self.dialect:
            case "duckdb":  # A subquery would be a join, which may change the order of the rows.
                return f"[{body}\nFOR {self.title} IN [STRUCT_PACK(\n{values}\n)]][1]"
            case "spark":
                return f"TRANSFORM(ARRAY(STRUCT(\n{values}\n)), {self.title} -> {body})[0]"
        return f"(SELECT {body}\nFROM (SELECT\n{values}\n) AS {self.title})"

"""Rules, their SQL and their audit as blocks, which the reports of explain and extract share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from ..analysis.audit_result import Audit
from ..data.column import FEWEST_ROWS
from ..export.sql import Dialect
from ..models.rule import Rule
from ..models.ruleset import RuleSet
from ..models.wording import conjunction_words, printable
from ..support.errors import InputError
from .audit import RATIO_KEY, group_table, influence_words
from .document import Block, Cell, Code, Figure, Grid, Heading, Sql, Text

DATABASES: dict[Dialect, str] = {
    "duckdb": "DuckDB",
    "postgres": "PostgreSQL",
    "spark": "Spark",
    "bigquery": "BigQuery",
    "snowflake": "Snowflake",
    "mysql": "MySQL",
    "tsql": "SQL Server",
    "sqlite": "SQLite",  # Last, as it takes by far the most words to read dates and text.
}
# Characters of SQL for one rule list. A report has as many again for all other lists, and for all cards.
ROOM = 400_000


def rule_table(rules: Iterable[Rule], outcome: Callable[[Rule], Cell], right: str | None = "Right") -> Grid:
    """``right`` heads the share of each rule's rows that it is right for, which rules for numbers lack."""
    rows = []
    for rule in rules:
        row: list[Cell] = [Code(conjunction_words(rule.conditions) if rule.conditions else "otherwise"), outcome(rule)]
        row.append(Figure.count(rule.n_rows))
        if right:
            row.append(Figure.share(rule.precision if rule.n_rows else None))
        rows.append(row)
    return Grid(["If", "Then", "Rows", *filter(None, [right])], rows)


def select_answers(rules: RuleSet, name: str, room: int = ROOM) -> Sql | Text:
    def statement(dialect: Dialect) -> str:
        return f"SELECT *,\n{rules.to_sql(dialect)} AS {name}\nFROM my_table;"

    return _sql("SQL for these rules", statement, room)


def select_members(rule: Rule, cluster: str, room: int) -> Sql | Text:
    def statement(dialect: Dialect) -> str:
        return f"SELECT * FROM my_table\nWHERE {rule.to_sql(dialect)};"

    return _sql(f"SQL for {cluster}", statement, room)


def _sql(title: str, statement: Callable[[Dialect], str], room: int) -> Sql | Text:
    """For the first database, and for as many others as fit in ``room`` characters."""
    statements: dict[str, str] = {}
    for dialect, database in DATABASES.items():
        with suppress(InputError):  # A database that cannot hold one of the names is not offered.
            text = statement(dialect)
            if not statements or len(text) <= room:
                statements[database] = text
                room -= len(text)
            if len(text) > room:
                break
    if not statements:
        return Text(f"There is no {title}, as no database can hold one of the names or categories.", "quiet")
    return Sql(title, statements)


def audit_blocks(audit: Audit | None) -> Iterator[Block]:
    if audit is None:
        return
    for column in audit.columns:
        yield Heading(printable(column.name))
        yield Text(f"It took no part in the rules. {column.verdict} {influence_words(column, audit.outcomes)}".strip())
        yield Grid(*group_table(audit, column))
    yield Text(f"{RATIO_KEY} Groups of fewer than {FEWEST_ROWS} rows are not shown.", "quiet")

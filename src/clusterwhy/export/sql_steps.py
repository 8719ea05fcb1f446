"""Naming values inside one SQL expression, so that a long one is printed, and worked out, once."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sqlglot import exp

from .naming import Identifiers

_COLUMN = "reads_column"
# MariaDB and Snowflake let no table in a subquery see the outer row.
_WITHOUT_STEPS = ("mysql", "snowflake")


def mark_reading(value: exp.Expr, column_name: str) -> exp.Expr:
    """Mark an expression as a column's reading, for :meth:`Step.name_readings`."""
    value.meta[_COLUMN] = column_name
    return value


class Step:
    """Some named values. Where the dialect cannot name one, the value itself stands for its name."""

    def __init__(self, title: str, names: Identifiers, dialect: str) -> None:
        self.title, self.names, self.dialect = names.new(title), names, dialect
        self.values: dict[str, str] = {}

    def name(self, value: str, hint: str) -> exp.Expr:
        """What stands for a value in the body that is given to :meth:`wrap`."""
        if self.dialect in _WITHOUT_STEPS:
            return exp.var(f"({value})")
        if value not in self.values:
            self.values[value] = self.names.new(hint)
        return exp.var(f"{self.title}.{self.values[value]}")

    def name_readings(self, trees: Sequence[exp.Expr], *, longer_than: int) -> None:
        """Put a name in the place of each long reading that the trees repeat."""
        readings = [(node, node.sql(self.dialect)) for tree in trees for node in _find_readings(tree)]
        counts = Counter(text for _, text in readings)
        for node, text in readings:
            if counts[text] > 1 and len(text) > longer_than and self.dialect not in _WITHOUT_STEPS:
                whole = node.parent if isinstance(node.parent, exp.Paren) else node
                whole.replace(self.name(text, f"{node.meta[_COLUMN]} read"))

    def wrap(self, body: str) -> str:
        """One expression with the value of ``body``."""
        if not self.values:
            return body
        sign = " :=" if self.dialect == "duckdb" else ""
        pairs = (f"{name}{sign} {value}" if sign else f"{value} AS {name}" for value, name in self.values.items())
        values = ",\n".join(f"  {pair}" for pair in pairs)
        match self.dialect:
            case "duckdb":  # A subquery would be a join, which may change the order of the rows.
                return f"[{body}\nFOR {self.title} IN [STRUCT_PACK(\n{values}\n)]][1]"
            case "spark":
                return f"TRANSFORM(ARRAY(STRUCT(\n{values}\n)), {self.title} -> {body})[0]"
        return f"(SELECT {body}\nFROM (SELECT\n{values}\n) AS {self.title})"


def _find_readings(tree: exp.Expr) -> Iterator[exp.Expr]:
    """The outermost ones."""
    return (node for node in tree.dfs(prune=lambda node: _COLUMN in node.meta) if _COLUMN in node.meta)

"""SQL Server's dialect, translated so that DuckDB can stand in for the server."""

import sqlglot
from sqlglot import exp


def tsql_in_duckdb(sql):
    """Also refuses what the server lacks: truth values, and regular expressions."""
    tree = sqlglot.parse_one(f"SELECT {sql}", read="tsql")
    assert not tree.find(exp.Boolean, exp.RegexpLike, exp.RegexpReplace)
    for node in reversed(list(tree.dfs())):
        if (translated := _translate(node)) is not node:
            node.replace(translated)
    return tree.expressions[0].sql("duckdb")


def _translate(node):
    match node:
        case exp.Collate():  # DuckDB compares bytes anyway.
            assert node.expression.name.endswith("_BIN2")
            return node.this
        case exp.Like():  # The server's LIKE has classes of characters, as GLOB has, and takes numbers too.
            pattern = node.expression.name.replace("%", "*").replace("_", "?").replace("[^", "[!")
            if not pattern.isascii():  # GLOB's classes are of bytes.
                expression = exp.convert(pattern.replace("*", ".*"))
                return exp.func("REGEXP_FULL_MATCH", node.this, expression)
            return exp.Glob(this=exp.cast(node.this, "text"), expression=exp.convert(pattern))
        case exp.National():
            return exp.convert(node.name)
        case exp.Anonymous() if node.name == "NCHAR":
            return exp.Chr(expressions=node.expressions)
        case exp.DataType(this=exp.DataType.Type.FLOAT):  # The server's FLOAT has double precision.
            return exp.DataType.build("double")
        case exp.DataType(this=exp.DataType.Type.BIT):
            return exp.DataType.build("boolean")
    return node

"""The few things that narwhals cannot ask of polars, DuckDB and Spark in one way."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from typing import Any, Literal

import narwhals as nw
import polars as pl

from ..data.column import DAY
from ..support.errors import InputError, first_line
from ..support.options import option

Engine = Literal["polars", "duckdb", "spark"]
Frame = nw.LazyFrame[Any]

DRAW = "draw"
DRAWS = 2**52
# The longest list that DuckDB leaves as a test, and the most cells for which so many tests stay quick to plan.
_SHORT_LIST, _MOST_IN_SHORT_LISTS = 4, 400


def engine_of(data: Any) -> Engine | None:
    """The engine behind a lazy frame. None for anything else."""
    if isinstance(data, pl.LazyFrame):
        return "polars"
    if (duckdb := sys.modules.get("duckdb")) and isinstance(data, duckdb.DuckDBPyRelation):
        return "duckdb"
    if (spark := sys.modules.get("pyspark.sql")) and isinstance(data, spark.DataFrame):
        return "spark"
    return None


def column_names(native: Any) -> list[str]:
    return native.collect_schema().names() if engine_of(native) == "polars" else list(native.columns)


def renamed(native: Any, names: Sequence[str]) -> Any:
    """The columns under new names, by position. Each engine reads something into a name: a dot, a star or a quote."""
    match engine_of(native):
        case "polars":
            return native.rename(dict(zip(column_names(native), names, strict=True)))
        case "duckdb":
            return native.project(", ".join(f"#{at} AS {_quote(name)}" for at, name in enumerate(names, 1)))
    return native.toDF(*names)


def with_draws(frame: Frame, seed: int) -> Frame:
    """Add the column ``DRAW``: an integer below ``DRAWS``, from the seed and the row's place, not its cells."""
    native = frame.to_native()
    if engine_of(native) == "polars":
        return nw.from_native(native.with_row_index(DRAW).with_columns(pl.col(DRAW).hash(seed) % DRAWS))
    if engine_of(native) == "duckdb":
        return with_sql(frame, f"hash(xor(hash(row_number() OVER ()), hash({seed}))) % {DRAWS}", DRAW)
    return with_sql(frame, f"floor(rand({seed}) * {DRAWS})", DRAW)


def with_microseconds(frame: Frame, source: str, name: str, *, has_zone: bool) -> Frame:
    """Add a date column as microseconds since 1970, whatever the session's time zone.

    Spark puts times that were written without a zone into the session's. So unless the rules' column ``has_zone``,
    they are read as its clock shows them.
    """
    native = frame.to_native()
    if engine_of(native) == "polars":
        return nw.from_native(native.with_columns(pl.col(source).dt.epoch("us").alias(name)))
    if engine_of(native) == "duckdb":
        return with_sql(frame, f"epoch_us({source})", name)
    midnight = f"unix_date(CAST({source} AS DATE)) * {DAY}"
    # Field by field, since Spark's differences of timestamps go through the session's zone and its skipped hours.
    seconds = f"hour({source}) * 3600 + minute({source}) * 60 + extract(SECOND FROM {source})"
    clock = f"{midnight} + CAST(({seconds}) * 1000000 AS BIGINT)"
    by_type = {"date": midnight, "timestamp": f"unix_micros({source})" if has_zone else clock, "timestamp_ntz": clock}
    return with_sql(frame, by_type[dict(native.dtypes)[source]], name)


def among(value: nw.Expr, cells: Sequence[Any]) -> nw.Expr:
    """``is_in``, in short lists: DuckDB makes a join of a longer one, and then returns the rows in any order."""
    size = _SHORT_LIST if len(cells) <= _MOST_IN_SHORT_LISTS else len(cells)
    return nw.any_horizontal(
        *(value.is_in(cells[at : at + size]) for at in range(0, len(cells), size)), ignore_nulls=False
    )


def with_lookup(frame: Frame, source: str, known: dict[str, Any], name: str) -> Frame:
    """Add the value that ``known`` has for each cell's text, or null. For DuckDB and Spark."""
    native = frame.to_native()
    if engine_of(native) == "spark":
        return frame.with_columns(nw.col(source).cast(nw.String).replace_strict(known, default=None).alias(name))
    from duckdb import ColumnExpression, ConstantExpression, FunctionExpression, StarExpression

    pairs = FunctionExpression("map", ConstantExpression(list(known)), ConstantExpression(list(known.values())))
    found = FunctionExpression("map_extract_value", pairs, ColumnExpression(source).cast("VARCHAR"))
    return nw.from_native(native.select(StarExpression(), found.alias(name)))


def collected(frame: Frame) -> pl.DataFrame:
    """Run a query whose result is small."""
    if engine_of(frame.to_native()) == "polars":
        with plain_errors():
            return frame.to_native().collect(engine="streaming")
    native = frame.to_native()
    if engine_of(native) == "spark":
        return (
            nw.from_native(native.selectExpr(*starmap(_portable_in_spark, native.dtypes))).collect("polars").to_native()
        )
    types = dict(zip(native.columns, map(str, native.types), strict=True))
    rows = native.project(", ".join(starmap(_portable_in_duckdb, types.items()))).pl()
    return rows.cast({name: pl.Duration("us") for name, kind in types.items() if kind == "INTERVAL"})


def stream_to_polars(native: Any) -> pl.LazyFrame:
    """The rows of a polars or DuckDB frame, to be written. A type that polars lacks becomes its text."""
    if engine_of(native) == "polars":
        return native
    columns = []
    for at, (name, kind) in enumerate(zip(native.columns, native.types, strict=True), 1):
        value = f"CAST(#{at} AS VARCHAR)" if _is_foreign(str(kind)) else f"#{at}"
        columns.append(f"{value} AS {_quote(name)}")
    return native.project(", ".join(columns)).pl(lazy=True)


def _quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _is_foreign(kind: str) -> bool:
    """Whether polars lacks this type of DuckDB's, or a part of it."""
    return bool(re.search(r"\b(INTERVAL|UNION|VARIANT)\b", kind)) and not kind.startswith("ENUM")


def _portable_in_duckdb(name: str, kind: str) -> str:
    """A column in a type that polars has. What has no such type becomes a list, which no rule tests."""
    column = value = _quote(name)
    if kind == "INTERVAL":
        value = f"epoch_us({column})"
    elif _is_foreign(kind):
        value = f"[CAST({column} AS VARCHAR)]"
    elif re.fullmatch(r"DATE|TIMESTAMP[\w ]*", kind):  # An open end is no date.
        value = f"CASE WHEN isfinite({column}) THEN {column} END"
    return f"{value} AS {column}"


def _portable_in_spark(name: str, kind: str) -> str:
    """As :func:`_portable_in_duckdb`."""
    column = "`" + name.replace("`", "``") + "`"
    is_portable = not re.search(r"\b(interval(?! (day|hour|minute|second))|variant|vector|matrix|udt)\b", kind)
    return column if is_portable else f"array(CAST({column} AS STRING)) AS {column}"


@contextmanager
def plain_errors() -> Iterator[None]:
    """polars finds the faults of a file only when a query reaches them."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        reason = first_line(error)
        remedy = f" Name its encoding with {option('encoding')}." if "utf-8" in reason.lower() else ""
        raise InputError(f"Cannot go through the whole table: {reason}.{remedy}") from None


def with_sql(frame: Frame, expression: str, name: str) -> Frame:
    """Add a column by an expression in SQL. For DuckDB and Spark."""
    native, added = frame.to_native(), f"{expression} AS {name}"
    return nw.from_native(
        native.project(f"*, {added}") if engine_of(native) == "duckdb" else native.selectExpr("*", added)
    )

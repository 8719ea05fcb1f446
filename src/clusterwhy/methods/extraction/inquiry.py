"""Reading the rows and asking the model about them, once for any number of methods and settings."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...analysis.audit import Protected, read_protected
from ...data.column import Kinds
from ...data.labels import can_predict
from ...data.loading import load_table
from ...data.source import Source, as_source
from ...data.table import Table
from ...data.target import Output, Target, read_target
from .oracle import Oracle


class Inquiry(NamedTuple):
    """The oracle, and what only the audit and the accuracy may see of its training rows."""

    oracle: Oracle
    protected: Table | None = None
    truth: Target | None = None


def read_rows(source: Source, kinds: Kinds | None = None) -> Table:
    return load_table(source, kinds=kinds).table


def query_model(
    model: Any,
    X: Any,
    saved: Any = None,
    *,
    output: Output | None = None,
    protected: Protected = (),
    truth: Any = None,
    read: Callable[[Source], Table] = read_rows,
) -> Inquiry:
    """Read ``X``, set the protected columns aside, and ask the model. Without one, take its ``saved`` answers."""
    source = as_source(X)
    table, guarded = read(source), read_protected(source, protected)
    table = table.select(column for column in table.columns if column.input_name not in guarded.values)
    oracle = Oracle.of(model, X, source, table, saved, output)
    target = None if truth is None else read_target(table, truth, oracle.target.output)
    return Inquiry(oracle, guarded if guarded.columns else None, target)


def model_or_answers(given: Any) -> tuple[Any, Any]:
    """A model and None, or None and saved answers."""
    is_saved = hasattr(given, "__len__") and not can_predict(given) and not isinstance(given, str)
    return (None, given) if is_saved else (given, None)

"""Why rules give one row its outcome, and what would give it another by rules or by a scorecard."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..data.categories import restore_type
from ..data.clock import clock_words
from ..data.column import DAY, Column, Number
from ..data.labels import Label
from ..data.loading import read_columns
from ..data.matrix import is_anndata, is_sparse
from ..data.source import Source, as_source
from ..data.table import Table
from ..support.errors import InputError, unknown
from .conditions import Condition
from .counting import find_answers, outcomes_of
from .nearest import nearest_row
from .rule import Linear, Rule
from .ruleset import RuleSet
from .scoretable import ScoreTable
from .wording import outcome_words, value_words

# From here on float32 skips integers, and its shortest text would be another one.
_FLOAT32_INTEGERS = 2**24


class Escape(NamedTuple):
    """An earlier rule, its index, and those of its conditions that the row failed."""

    position: int
    rule: Rule
    failed: tuple[Condition, ...]


@dataclass(frozen=True, repr=False)
class Reason:
    """Why a row gets its outcome. Prints in words.

    Attributes
    ----------
    rules : RuleSet
        The rules that were asked.
    row : Table
        The row, as they read it.
    position : int
        The index of the rule that fired, which prints counting from 1.
    escaped : tuple of Escape
        Each earlier rule, with the conditions that the row failed.
    """

    rules: RuleSet
    row: Table
    position: int
    escaped: tuple[Escape, ...]

    @property
    def rule(self) -> Rule:
        """The rule that fired."""
        return self.rules[self.position]

    @property
    def outcome(self) -> Label:
        """The answer for the row. A formula is worked out."""
        outcome = self.rule.outcome
        return float(outcome.evaluate(self.row)[0]) if isinstance(outcome, Linear) else outcome

    @property
    def values(self) -> dict[str, Any]:
        """The row's value in each column that the rules use. None is a missing value or a new category."""
        return {column.name: plain_value(column, self.row[column].item()) for column in self.rules.inputs}

    def to_dict(self) -> dict[str, Any]:
        """The outcome, the rule and the escaped rules as JSON values. Rules are numbered from 1."""
        escaped = [
            {"number": at + 1, "text": str(rule), "failed": [*map(str, failed)]} for at, rule, failed in self.escaped
        ]
        return {
            "outcome": self.outcome,
            "rule": {"number": self.position + 1, "text": str(self.rule)},
            "escaped": escaped,
        }

    def __repr__(self) -> str:
        from ..report.reasons import reason_text

        return reason_text(self)


@dataclass(frozen=True, repr=False)
class Change:
    """The smallest change that gives a row another outcome. Prints in words.

    Attributes
    ----------
    rules : RuleSet or ScoreTable
        The rules or the scorecard that were asked.
    row : Table
        The row, as they read it.
    outcome : int, float, bool or str
        The outcome that was asked for.
    changes : dict
        The new value of each column that changes. Empty if the row has the outcome already, or cannot get it.
    position : int or None
        The index of the rule that answers the changed row, or of a scorecard's outcome. None if no change was found.
    exhaustive : bool
        False if the search reached its limit of work, so that it may have missed a smaller change.
    """

    rules: RuleSet | ScoreTable
    row: Table
    outcome: Label
    changes: dict[str, Any]
    position: int | None
    exhaustive: bool = True

    @property
    def possible(self) -> bool:
        """Whether the row has the outcome once ``changes`` is applied."""
        return self.position is not None

    @property
    def changed_row(self) -> Table:
        """The row with the changes, which are read as the user's own values would be."""
        changed = [column for column in self.row.columns if column.name in self.changes]
        new = read_columns(self.changes, [column for column in changed if column.term is None])
        terms = {c.name: np.array([self.changes[c.name]], float) for c in changed if c.term is not None}
        return Table(self.row.columns, {**self.row.values, **new.values, **terms}.values(), 1)

    def to_dict(self) -> dict[str, Any]:
        """The outcome, whether it is possible, and the changes."""
        return {"outcome": self.outcome, "possible": self.possible, "changes": self.changes}

    def __repr__(self) -> str:
        from ..report.reasons import change_text

        return change_text(self)


def why(rules: RuleSet, row: Any) -> Reason:
    """The rule that answers one row, and the earlier rules that the row escaped."""
    table = read_row(row, rules.inputs)
    fired = int(rules.fired(table)[0])
    escaped = tuple(
        Escape(position, rule, tuple(part for part in rule.conditions if not part.holds(table)[0]))
        for position, rule in enumerate(rules[:fired])
    )
    return Reason(rules, table, fired, escaped)


def why_not(
    model: RuleSet | ScoreTable, row: Any, outcome: Label, *, scales: Mapping[str, float] | None = None
) -> Change:
    """The change of fewest columns, and then of least distance, that gives one row ``outcome``.

    A value is blanked only if nothing else will do.

    Parameters
    ----------
    scales : mapping of str to float, optional
        Each column's spread, in microseconds for a date. A move counts as its share of that. The default is the size
        of the column's largest threshold, or a year. Another category, or filling a missing value, counts as 1.
    """
    table = read_row(row, model.inputs)
    outcome = _find_outcome(model, outcome)
    if isinstance(model, RuleSet):
        moves, exhaustive = nearest_row(model, table, outcome, scales or {})
    elif outcome in model.outcomes:
        from .nearest_score import nearest_winner  # It loads SciPy.

        moves, exhaustive = nearest_winner(model, table, model.outcomes.index(outcome))
    else:
        raise unknown("outcome", outcome, model.outcomes)
    changes = {column.name: plain_value(column, value) for column, value in (moves or {}).items()}
    change = Change(model, table, outcome, changes, None, exhaustive)
    if moves is None:
        return change
    position = int(find_answers(model, change.changed_row)[0])
    if outcomes_of(model)[position] != outcome:
        raise RuntimeError(f"The change {changes} does not give {outcome!r}. This is a fault in clusterwhy.")
    return replace(change, position=position)


def read_row(row: Any, columns: Sequence[Column]) -> Table:
    """One row, read for these columns."""
    table = read_columns(as_row(row), columns).select(columns)
    if len(table) != 1:
        raise InputError(f"Expected one row, but got {len(table):,}.")
    return table


def as_row(row: Any) -> Source | Table:
    """One row from a mapping, a named tuple, a pandas series, a table of one row, or values in the fitted order."""
    if hasattr(row, "_asdict"):
        row = row._asdict()
    elif np.isscalar(row) or row is None:
        raise InputError(f"Expected a row, such as a dict of column names to values, but got {row!r}.")
    elif is_sparse(row):
        row = row.reshape(1, -1) if row.ndim == 1 else row
    elif not hasattr(row, "keys") and not isinstance(row, Table) and not is_anndata(row):
        row = np.array(row, dtype=object) if isinstance(row, list | tuple) else row
        row = np.asarray(row)[None] if len(getattr(row, "shape", ())) == 1 else row
    return row if isinstance(row, Table) else as_source(row)


def cell_words(column: Column, row: Table) -> str:
    """A row's value in words, without the digits that float32 adds to it."""
    value = row[column].item()
    if column.term is not None:
        return "true" if value else "false"
    if column.storage == "float32" and abs(value) < _FLOAT32_INTEGERS and float(np.float32(value)) == value:
        value = float(str(np.float32(value)))
    return value_words(column, value)


def _find_outcome(model: RuleSet | ScoreTable, outcome: Label) -> Any:
    """The outcome that equals or prints as the one given, so that ``"2"`` and ``"noise"`` are understood."""
    outcomes = outcomes_of(model)
    equal = [known for known in outcomes if known == outcome]
    alike = [known for known in outcomes if str(outcome) in (str(known), outcome_words(known, model.task))]
    return [*equal, *alike, outcome][0]


def plain_value(column: Column, value: Number) -> Any:
    """A value of a table, in the type that the user's column has."""
    if value != value or (column.kind == "category" and value < 0):
        return None
    if column.clock:
        return clock_words(value, column.clock)
    if column.kind == "number":
        return int(value) if column.whole and value % 1 == 0 else value
    if column.kind == "date":
        moment = column.moment(value)
        return moment.date() if column.storage == "date" and not value % DAY else moment
    return restore_type(column, column.categories[int(value)])

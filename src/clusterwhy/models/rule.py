"""A rule, its outcome, and the tree that some rule sets come from."""

from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from msgspec.structs import force_setattr

from ..data.column import Column
from ..data.labels import Label
from ..data.loading import read_columns
from ..data.table import Table, missing_mask
from ..support.arrays import Floats, Mask
from .conditions import Conjunction, Printable, all_hold, columns_of, plain_number

if TYPE_CHECKING:
    from ..export.sql import Dialect


class Term(Struct, frozen=True, tag="Term"):
    """``coefficient * x`` for a column of numbers, with ``fill`` in place of a missing value."""

    column: Column
    coefficient: float
    fill: float = 0.0

    def __post_init__(self) -> None:
        if self.column.kind != "number":
            raise ValueError(f"a formula cannot use {self.column.name!r}, which holds no numbers")
        force_setattr(self, "coefficient", float(plain_number(self.coefficient)))
        force_setattr(self, "fill", float(plain_number(self.fill)))


class Linear(Printable, frozen=True, tag="Linear"):
    """An outcome that is a linear formula. Its terms are added to the intercept from left to right."""

    intercept: float
    terms: tuple[Term, ...]

    def __post_init__(self) -> None:
        force_setattr(self, "intercept", float(plain_number(self.intercept)))

    def evaluate(self, table: Table) -> Floats:
        """The formula's value for each row of a table that is already read."""
        total = np.full(len(table), self.intercept)
        for term in self.terms:
            values = table[term.column].astype(np.float64, copy=False)
            total += term.coefficient * np.where(missing_mask(values), term.fill, values)
        return total


Outcome = Label | Linear


def plain_outcome(outcome: Any) -> Outcome:
    """An outcome as a Python value, not a NumPy one."""
    value = outcome.item() if isinstance(outcome, np.generic) else outcome
    return plain_number(value) if isinstance(value, float) else value


class Rule(Printable, frozen=True, tag="Rule"):
    """Conditions that must all hold, an outcome, and counts on the rows that it was fitted to.

    Parameters
    ----------
    conditions : tuple of Condition
        Empty in the rule that means "otherwise".
    outcome : int, float, bool, str or Linear
        A cluster id, a label, a constant or a :class:`Linear` formula.
    n_rows : int, default=0
        The rows that the rule answers. In a rule set, those that no earlier rule took.
    n_right : int, default=0
        Those among them that have the outcome. Zero for numeric targets, as is ``n_outcome``.
    n_outcome : int, default=0
        All rows that have the outcome.
    weights : tuple of three floats, optional
        The weight of those three sets of rows, if the rows have weights. The shares are then taken of these.
    """

    conditions: Conjunction
    outcome: Outcome
    n_rows: int = 0
    n_right: int = 0
    n_outcome: int = 0
    weights: tuple[float, float, float] | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "conditions", tuple(self.conditions))
        force_setattr(self, "outcome", plain_outcome(self.outcome))
        for count in ("n_rows", "n_right", "n_outcome"):
            force_setattr(self, count, int(getattr(self, count)))
        if self.weights is not None:
            force_setattr(self, "weights", tuple(float(plain_number(weight)) for weight in self.weights))

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that the conditions test."""
        return tuple(column.name for column in columns_of(self.conditions))

    @property
    def n_comparisons(self) -> int:
        """The size of the rule: each bound, listed category and test for a missing value counts as one."""
        return sum(condition.n_comparisons for condition in self.conditions)

    @property
    def amounts(self) -> tuple[float, float, float]:
        """``weights`` or, without them, ``n_rows``, ``n_right`` and ``n_outcome``."""
        return self.weights or (self.n_rows, self.n_right, self.n_outcome)

    @property
    def precision(self) -> float:
        """How often the rule is right, on the rows that it was fitted to."""
        inside, right, _ = self.amounts
        return right / (inside or 1)

    @property
    def recall(self) -> float:
        """How much of its outcome the rule covers, on the rows that it was fitted to."""
        _, right, members = self.amounts
        return right / (members or 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        inside, right, members = self.amounts
        return 2 * right / (inside + members or 1)

    def covers(self, X: Any) -> Mask:
        """Test rows against the conditions, whatever other rules say.

        Parameters
        ----------
        X : table
            A data frame, an array, or a mapping of column names to one row's values or to columns.

        Returns
        -------
        ndarray of bool
            Whether each row meets all the conditions.
        """
        return all_hold(self.conditions, read_columns(X, columns_of(self.conditions)))

    def to_sql(self, dialect: "Dialect" = "duckdb") -> str:
        """Write the conditions as SQL, for a WHERE clause.

        Parameters
        ----------
        dialect : str, default="duckdb"
            One of ``duckdb``, ``sqlite``, ``postgres``, ``mysql``, ``spark``, ``bigquery``, ``snowflake`` and
            ``tsql``, which is also spelled ``sqlserver``.

        Returns
        -------
        str
            An expression that is true for the rows that the rule covers, and false, never null, for the others.
        """
        from ..export.sql import where_clause

        return where_clause(self, dialect)


class Leaf(Struct, frozen=True, tag="Leaf"):
    """The end of a path through a tree."""

    outcome: Outcome

    def __post_init__(self) -> None:
        force_setattr(self, "outcome", plain_outcome(self.outcome))


class Split(Struct, frozen=True, tag="Split"):
    """A node of a tree: rows that meet all the conditions go to ``yes``, and the others to ``no``."""

    conditions: Conjunction
    yes: "Node"
    no: "Node"


Node = Leaf | Split

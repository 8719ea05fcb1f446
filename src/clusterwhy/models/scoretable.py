"""The table of points that a scorecard ends in."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from msgspec.structs import force_setattr

from ..data.column import Column
from ..data.labels import Label, label_array
from ..data.table import Table
from ..data.target import Task
from ..support.arrays import Floats, Indices, Values
from ..support.threads import in_threads
from .model import Model, open_path
from .novelty import read_new_rows
from .points import Item, OutcomePoints, simplest_form

if TYPE_CHECKING:
    from .reasons import Change
    from .score_reason import ScoreReason

# No entry of a table is larger, so that every sum fits a 32-bit integer and rounding errors stay far below a point.
MOST_POINTS = 99_999
# Scores in one thread's task: few enough to stay in the cache.
_CHUNK = 65_536


class Size(Struct, frozen=True):
    """Some columns, in the order in which they were chosen, and the held-out fidelity of a scorecard of as many."""

    columns: tuple[str, ...]
    fidelity: float


class ScoreTable(Model, frozen=True, tag="ScoreTable"):
    """Points for a few columns: each outcome's points are added up, and the highest score wins.

    All points are whole numbers. The first outcome wins a tie.

    Parameters
    ----------
    outcomes : tuple
        The clusters or labels, in the order of every tuple of points.
    base : tuple of int
        The points that each outcome starts with.
    items : tuple of Line or Lookup
        The points of each column, the most telling first.
    points_to_double : float, default=20.0
        The lead that makes one outcome twice as likely as another.
    task : {"cluster", "label"}, default="cluster"
        What the outcomes are. Only among clusters does a negative label mean noise.
    target : str, default="cluster"
        A name for the answer, used by ``apply`` and the exports.
    curve : tuple of Size, default=()
        For each number of columns that the search tried, from none: their names and their held-out fidelity.
    hit_rates : tuple of float or None, default=()
        For each outcome, the share of its held-out rows that got it. None where fewer than five were held out.
    titles : tuple of (str, str), default=()
        The names of some columns, each with what a form calls it.
    """

    outcomes: tuple[Label, ...]
    base: OutcomePoints
    items: tuple[Item, ...]
    points_to_double: float = 20.0
    task: Task = "cluster"
    target: str = "cluster"
    curve: tuple[Size, ...] = ()
    hit_rates: tuple[float | None, ...] = ()
    titles: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        force_setattr(self, "items", tuple(map(simplest_form, self.items)))
        if self.task == "number" or len({type(outcome) for outcome in self.outcomes}) != 1:
            raise ValueError("the outcomes are not labels of one type")
        for points in (self.base, *(points for item in self.items for points in item.all_points)):
            if len(points) != len(self.outcomes) or any(type(n) is not int or abs(n) > MOST_POINTS for n in points):
                raise ValueError(f"each outcome needs a whole number of points, of at most {MOST_POINTS}")
        if len({item.column.name for item in self.items}) < len(self.items):
            raise ValueError("a column gives points twice")
        if len(self.hit_rates) not in (0, len(self.outcomes)) or not all(0 <= (r or 0) <= 1 for r in self.hit_rates):
            raise ValueError("the hit rates do not suit the outcomes")
        if not 0 < self.points_to_double < math.inf:
            raise ValueError("the points that double the odds must be above zero")

    def __repr__(self) -> str:
        from .score_wording import table_words

        return table_words(self)

    @property
    def inputs(self) -> tuple[Column, ...]:
        """Each column that gives points, with how it is read, in the order of the fitted table."""
        return tuple(sorted((item.column for item in self.items), key=lambda column: column.position))

    @property
    def fidelity(self) -> float | None:
        """The share of held-out rows that a table of this size gave their own label, if that was measured."""
        return next((size.fidelity for size in self.curve if len(size.columns) == len(self.items)), None)

    def totals(self, X: Any) -> Indices:
        """Add up the points.

        Parameters
        ----------
        X : table
            A file's path, a data frame, an array, or a mapping of column names to one row's values or to columns.

        Returns
        -------
        ndarray of int, of shape (n_rows, n_outcomes)
            Each row's score for each outcome.
        """
        table = self._read(X)
        totals = np.empty((len(table), len(self.outcomes)), np.intp)
        in_threads(lambda rows: np.copyto(totals[rows], self._add_up(table.take(rows)).T), self._chunks(table))
        return totals

    def winners(self, X: Any) -> Indices:
        """Find the outcome with the highest score.

        Parameters
        ----------
        X : table
            A file's path, a data frame, an array, or a mapping of column names to one row's values or to columns.

        Returns
        -------
        ndarray of int
            Each row's index into ``outcomes``.
        """
        table = self._read(X)
        winners = np.empty(len(table), np.intp)
        in_threads(lambda rows: self._add_up(table.take(rows)).argmax(axis=0, out=winners[rows]), self._chunks(table))
        return winners

    def predict(self, X: Any) -> Values:
        """Answer each row. Columns are found by name, and read as they were in fitting.

        Parameters
        ----------
        X : table
            A file's path, a data frame, an array, or a mapping of column names to one row's values or to columns.

        Returns
        -------
        ndarray
            Each row's outcome.
        """
        return label_array(self.outcomes).take(self.winners(X))

    def predict_proba(self, X: Any) -> Floats:
        """Turn the scores into probabilities, by ``points_to_double``.

        Parameters
        ----------
        X : table
            A file's path, a data frame, an array, or a mapping of column names to one row's values or to columns.

        Returns
        -------
        ndarray of shape (n_rows, n_outcomes)
            The probability of each of ``outcomes``.
        """
        totals = self.totals(X)
        odds = np.exp2((totals - totals.max(axis=1, keepdims=True)) / self.points_to_double)
        probabilities: Floats = odds / odds.sum(axis=1, keepdims=True)
        return probabilities

    def why(self, row: Any) -> "ScoreReason":
        """Explain the answer for one row.

        Parameters
        ----------
        row : mapping, sequence or table of one row
            The row's values, by column name or in the order of the fitted table.

        Returns
        -------
        ScoreReason
            The points that each column gave each outcome.
        """
        from .reasons import read_row
        from .score_reason import ScoreReason

        return ScoreReason(self, read_row(row, self.inputs))

    def why_not(self, row: Any, outcome: Label) -> "Change":
        """Find the smallest change that would give one row another outcome.

        Parameters
        ----------
        row : mapping, sequence or table of one row
            The row's values, by column name or in the order of the fitted table.
        outcome : int, float, bool or str
            The outcome wanted, or its printed form.

        Returns
        -------
        Change
            The change of fewest columns, and then of least distance. Numbers move in round steps, each measured
            against the range that the table lists.
        """
        from .reasons import why_not

        return why_not(self, row, outcome)

    def _read(self, X: Any) -> Table:
        return read_new_rows(open_path(X), self.inputs, self)

    def _chunks(self, table: Table) -> list[slice]:
        size = max(_CHUNK // len(self.outcomes), 1)
        return [slice(start, start + size) for start in range(0, len(table), size)]

    def _add_up(self, table: Table) -> Indices:
        """The scores, as (outcomes, rows)."""
        totals = np.repeat(np.array(self.base, float)[:, None], len(table), axis=1)
        for item in self.items:
            totals += item.evaluate(table)
        return totals.astype(np.intp)

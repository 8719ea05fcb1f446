"""Rows, their answers and their weights, which travel together."""

from dataclasses import dataclass

import numpy as np

from ..support.arrays import Floats, Indices, Mask
from .labels import Labels
from .sampling import order_of_appearance, stratified_sample
from .table import Table
from .weights import effective_rows

_MOST_REPEATED = 5000  # Rows. Beyond them a search would sample the repeats, which is what it does with weights.
_MOST_SORTED_CELLS = 20_000  # Sorting whole rows is slow.


@dataclass(frozen=True)
class Dataset:
    """A table with an answer for each row.

    Attributes
    ----------
    table : Table
    target : Labels or ndarray
        Each row's label, or its number.
    weights : ndarray or None
        How many rows each one stands for. None means one.
    """

    table: Table
    target: Labels | Floats
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.table)

    @property
    def labels(self) -> Labels:
        """The target of work that only makes sense for labels."""
        assert isinstance(self.target, Labels)
        return self.target

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def effective_rows(self) -> float:
        """How many equal rows would tell as much."""
        return len(self) if self.weights is None else effective_rows(self.weights)

    def take(self, rows: Indices | Mask | slice) -> "Dataset":
        target = self.target.take(rows) if isinstance(self.target, Labels) else self.target[rows]
        return Dataset(self.table.take(rows), target, None if self.weights is None else self.weights[rows])

    def without_weightless(self) -> "Dataset":
        return self if self.weights is None or self.weights.all() else self.take(self.weights > 0)

    def chosen_on(self, rows: Mask) -> "Dataset":
        """All rows, with the columns that a search of ``rows`` may use: no other row has had a say in their choice."""
        return Dataset(self.table.chosen_for(np.where(rows, self.labels.codes, -1)), self.target, self.weights)

    def by_appearance(self) -> "Dataset":
        """The same rows, with the labels in the order of their first rows, so that their names cannot matter."""
        if not isinstance(self.target, Labels):
            return self
        order = order_of_appearance(self.target.codes, len(self.target.classes))
        labels = Labels(tuple(self.target.classes[code] for code in order), np.argsort(order)[self.target.codes])
        return Dataset(self.table, labels, self.weights)

    def as_plain_rows(self) -> "Dataset":
        """What a classifier searches, so that whole weights give the very model of repeated rows, in any order.

        Where rows repeat and columns outnumber the different ones, many models fit equally, and the rows' order would
        choose among them. So those rows are sorted.
        """
        data, weights = self, self.weights
        if weights is not None and weights.sum() <= _MOST_REPEATED and not (weights % 1).any():
            data = Dataset(self.table, self.target).take(np.repeat(np.arange(len(self)), weights.astype(np.intp)))
        width = len(data.table.columns)
        if not 0 < len(data) * width <= _MOST_SORTED_CELLS:
            return data
        _, places, sizes = np.unique(data.table.matrix(), axis=0, return_inverse=True, return_counts=True)
        if len(sizes) > width or len(sizes) == len(data):
            return data
        return data.take(np.lexsort((data.labels.codes, places.ravel())))

    def sample(self, size: int, rng: np.random.Generator) -> "Dataset":
        """About ``size`` rows, among which small clusters survive, weighted to stand for all."""
        rows, stands_for = stratified_sample(self.labels.codes, size, rng)
        drawn = self.take(rows)
        return Dataset(drawn.table, drawn.target, drawn.row_weights * stands_for)

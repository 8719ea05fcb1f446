"""What ``explain`` was asked, kept so that other clusters and other rules can be explained in the same way."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ..data.labels import Labels
from ..data.source import Source
from ..data.table import Table
from ..data.weights import Weights
from ..io.files import FileOptions, open_table
from ..io.lazy_sample import LazyLabels
from ..methods.result import Clustering
from ..support.arrays import Indices
from ..support.errors import InputError

if TYPE_CHECKING:
    from ..analysis.descriptions import Style
    from .large import DrawnSample
    from .roles import Columns


@dataclass(frozen=True, eq=False)
class Job:
    """The input, its clusters and the settings.

    Attributes
    ----------
    table, options
        The input as the user gave it, and how to read it.
    drawn
        The sample, if the input is lazy.
    is_given, is_range
        Whether the labels came from the user, and whether a range of counts was to be compared.
    """

    table: Any
    options: FileOptions
    drawn: "DrawnSample | None"
    columns: "Columns"
    clustering: Clustering
    is_given: bool
    is_range: bool
    method: Any
    max_comparisons: int | None
    style: "Style"
    seed: int
    titles: dict[str, str]
    weights: Weights | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A lazy table, and the function that labels its further rows, cannot go to another process."""
        state = vars(self) | {"clustering": replace(self.clustering, assign=None)}
        return state | {"table": None, "drawn": None} if self.drawn else state

    def check_input(self) -> None:
        if self.table is None:
            raise InputError("A lazy table does not travel with a pickled explanation. Run explain again here.")

    def source(self) -> Source:
        """The rows that were explained, with all their columns."""
        self.check_input()
        return self.drawn.source if self.drawn else open_table(self.table, **self.options)

    @property
    def assign(self) -> Callable[[Table], Indices] | None:
        """Gives further rows the codes of their clusters, if the method can."""
        return self.clustering.assigner

    def lazy_labels(self) -> LazyLabels:
        """The given labels of all rows of a lazy table, read as the clusters that they now stand for."""
        assert self.drawn and self.drawn.all_labels
        given, labels = self.drawn.all_labels, self.clustering.labels
        codes = dict(zip(self.drawn.cells[given.key].cast(pl.String), labels.codes.tolist(), strict=True))

        def read(cells: pl.Series) -> Labels:
            return Labels(labels.classes, np.array([codes.get(cell, -1) for cell in cells.cast(pl.String)]))

        return replace(given, read=read)

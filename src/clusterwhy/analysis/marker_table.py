"""For each cluster, the columns of amounts that are highest in it beside the other rows: the marker genes of cells."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct, structs

from ..data.column import FEWEST_ROWS
from ..data.dataset import Dataset
from ..data.labels import Label, is_noise
from ..data.matrix import Matrix, compressed
from ..data.matrix_table import MatrixTable
from ..support.arrays import Floats, Indices, Mask, thin
from ..support.errors import InputError
from ..support.progress import stage
from .column_figures import are_few, rounded

if TYPE_CHECKING:
    import polars as pl

    from ..data.markers import Moments

_STORED_EACH, _MOST_STORED = 10, 2000  # Markers in a report and a saved file: of a cluster, and of all.
_HIGHEST_LOGARITHM = 20  # No cell has e to this power of any gene.
_VALUES_TO_TELL = 100_000  # Enough to find a fraction, if there are any.
_PSEUDO_COUNT = 1e-9  # As in scanpy. It keeps the fold change of a gene that no other cell has finite.


class Marker(Struct, frozen=True):
    """A column, in a cluster and in the other rows.

    Attributes
    ----------
    share_in, share_out
        Of the rows above zero.
    effect
        Cohen's d: the gap between the means, over the root of the mean of the two variances.
    """

    column: str
    share_in: float
    share_out: float
    mean_in: float
    mean_out: float
    log2_fold_change: float
    effect: float


class MarkerTable(Struct, frozen=True):
    """Each cluster's markers, the best first. If the values ``are_logged``, the fold change undoes that."""

    by_cluster: tuple[tuple[Marker, ...], ...]
    are_logged: bool

    def top(self, count: int) -> "MarkerTable":
        return MarkerTable(tuple(markers[:count] for markers in self.by_cluster), self.are_logged)

    def as_frame(self, labels: Sequence[Label]) -> "pl.DataFrame":
        import polars as pl

        codes = [code for code, markers in enumerate(self.by_cluster) for _ in markers]
        rows = [structs.astuple(marker) for markers in self.by_cluster for marker in markers]
        schema = {name: pl.String if name == "column" else pl.Float64 for name in Marker.__struct_fields__}
        clusters = pl.Series("cluster", labels, strict=False).gather(codes)
        return pl.DataFrame(rows, schema, orient="row").insert_column(0, clusters)


def stored_markers(data: Dataset) -> MarkerTable | None:
    """Those that a report and a saved file hold. Only the readers of a matrix of amounts look for any."""
    if not isinstance(data.table, MatrixTable) or not data.table.reader.matrix.holds_amounts:
        return None
    return find_markers(data, max(1, min(_STORED_EACH, _MOST_STORED // len(data.labels.classes))))


@stage("Ranking the markers")
def find_markers(data: Dataset, count: int) -> MarkerTable:
    """Of all of a matrix's columns, searched or not. Noise has none, nor has a cluster of too few rows to be shown."""
    from ..data.markers import moments_by_cluster  # It loads numba.

    matrix, names, is_allowed, rows = _amounts(data)
    sizes, classes = data.labels.counts, data.labels.classes
    is_counted = ~are_few(sizes)
    codes, weights = np.full(matrix.values.shape[0], -1), np.zeros(matrix.values.shape[0])
    codes[rows], weights[rows] = np.where(is_counted[data.labels.codes], data.labels.codes, -1), data.row_weights
    are_logged = _are_logged(matrix.values.data)
    found: list[tuple[Marker, ...]] = [()] * len(classes)
    for code, own, whole in moments_by_cluster(matrix, codes, weights):
        if min(sizes[code], sizes[is_counted].sum() - sizes[code]) >= FEWEST_ROWS and not is_noise(classes[code]):
            others = whole.without(own)
            effects = np.where(is_allowed, _cohens_d(own, others), 0)
            best = np.argsort(-effects, kind="stable")[: min(count, np.count_nonzero(effects > 0))]
            figures = np.c_[_figures(own, others, best, are_logged=are_logged), effects[best]].tolist()
            found[code] = tuple(
                Marker(names[at], *(rounded(figure, is_date=False) for figure in line))
                for at, line in zip(best.tolist(), figures, strict=True)
            )
    return MarkerTable(tuple(found), are_logged)


def _amounts(data: Dataset) -> tuple[Matrix, Sequence[str], Mask, Indices]:
    """The matrix, its columns' names, which of those may be used, and where the table's rows are in it."""
    table = data.table
    if isinstance(table, MatrixTable):
        if table.reader.matrix.holds_amounts:
            return table.reader.matrix, table.reader.source.names, table.reader.is_allowed, table.rows
    elif columns := [c for c in table.columns if c.kind == "number" and not c.clock and (table[c] >= 0).all()]:
        matrix = Matrix(compressed(table.select(columns).matrix()))
        return matrix, [column.name for column in columns], np.ones(len(columns), bool), np.arange(len(table))
    raise InputError("Markers need amounts, of which none is negative or missing. Give counts, or their logarithms.")


def _are_logged(values: Floats) -> bool:
    some = values[thin(len(values), _VALUES_TO_TELL)]
    return bool((some % 1 > 0).any() and np.fmax.reduce(values, initial=0) <= _HIGHEST_LOGARITHM)


def _cohens_d(own: "Moments", others: "Moments") -> Floats:
    gap = own.means - others.means
    least_spread = _PSEUDO_COUNT + np.abs(own.means) / 1000  # Or a column that is constant on both sides has none.
    return gap / np.maximum(np.sqrt((own.variances + others.variances) / 2), least_spread)


def _figures(own: "Moments", others: "Moments", places: Indices, *, are_logged: bool) -> Floats:
    """The shares, the means and the fold change, for each of some columns."""
    shares = np.array([side.non_zero[places] / side.weight for side in (own, others)])
    means = np.array([side.means[places] for side in (own, others)])
    levels = (np.expm1(means) if are_logged else means) + _PSEUDO_COUNT
    return np.vstack([shares, means, np.log2(levels[0] / levels[1])]).T

"""Vectors, which form clusters and never describe them: a model's embeddings, or the TF-IDF of a text."""

from typing import Any

import numpy as np
import polars as pl

from ..support.arrays import Floats, thin
from ..support.errors import InputError
from ..support.options import option
from ..support.threads import one_thread
from .column import Column
from .source import Cells, Source
from .sparse import SparseTable
from .table import Table
from .terms import ANY_ENDING

VECTORS = "vectors, which never describe"

_FIT_ROWS = 20_000  # Leading components hardly change with more.
_COMPONENTS = 32


def holds_vectors(cells: Cells) -> bool:
    """Whether the cells are lists of floats, all of one length."""
    if not isinstance(cells, pl.Series) or not isinstance(cells.dtype, pl.List | pl.Array):
        return False
    if not cells.dtype.inner.is_float():
        return False
    return isinstance(cells.dtype, pl.Array) or cells.drop_nulls().list.len().n_unique() == 1


def vectors_in(source: Source, name: str) -> Floats:
    """A column that :func:`holds_vectors`, as (rows, dimensions)."""
    cells = pl.Series(source.cells(source.names.index(name)))
    if cells.has_nulls():
        raise InputError(f"Column {name!r} has no vector in {cells.null_count():,} of its rows. Drop those rows.")
    return _checked(cells.explode().to_numpy().reshape(len(cells), -1), f"Column {name!r}")


def are_vectors(cluster_on: Any) -> bool:
    """Whether it is an array of (rows, dimensions), and not names."""
    if isinstance(cluster_on, list | tuple):
        return bool(cluster_on) and isinstance(cluster_on[0], list | tuple | np.ndarray)
    return len(getattr(cluster_on, "shape", ())) == 2


def read_vectors(array: Any, n_rows: int) -> Floats:
    try:
        vectors = np.asarray(array, float)
    except (TypeError, ValueError):
        raise InputError(f"{option('cluster_on')} needs columns' names, or a dense array of numbers.") from None
    if len(vectors) != n_rows:
        raise InputError(f"{option('cluster_on')} has {len(vectors):,} vectors, but the table has {n_rows:,} rows.")
    return _checked(vectors, option("cluster_on"))


def _checked(vectors: Floats, subject: str) -> Floats:
    if not np.isfinite(vectors).all():
        raise InputError(f"{subject} has vectors with missing or infinite numbers. Drop those rows.")
    if not (vectors != vectors[:1]).any():
        raise InputError(f"{subject} has the same vector in every row, so there is nothing to cluster.")
    return vectors


def tf_idf(words: Table) -> Any:
    """A sparse matrix of unit rows, from the single words of a text. A word counts once in a row."""
    from scipy.sparse import csc_array
    from sklearn.feature_extraction.text import TfidfTransformer

    stems = tuple(c.name.removesuffix(ANY_ENDING) for c in words.columns if c.name.endswith(ANY_ENDING))
    single = (c for c in words.columns if " " not in str(c.term))
    table = words.select(c for c in single if c.name.endswith(ANY_ENDING) or not c.name.startswith(stems))
    table = table if table.columns else words
    matrix = table.sparse_matrix() if isinstance(table, SparseTable) else csc_array(table.matrix())
    return TfidfTransformer().fit_transform(matrix.tocsr().astype(float))


def components_of(vectors: Any, name: str, *, is_text: bool = False) -> Table:
    """The leading principal components of dense or sparse vectors, as columns to cluster."""
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import normalize

    if min(vectors.shape) > _COMPONENTS:
        analysis = PCA(_COMPONENTS, svd_solver="arpack", random_state=0)
    else:
        analysis, vectors = PCA(svd_solver="full"), vectors.toarray() if is_text else vectors
    with one_thread():
        points = analysis.fit(vectors[thin(vectors.shape[0], _FIT_ROWS)]).transform(vectors)
    if is_text:  # Or the texts that share few words with any topic would gather at the centre, as one more cluster.
        points = normalize(points)
    points = rotate_evenly(points)
    return Table.from_matrix([Column(f"{name}, component {at + 1}") for at in range(points.shape[1])], points)


def rotate_evenly(components: Floats) -> Floats:
    """Turn the columns by a Hadamard matrix, which keeps every distance and gives them all the same variance.

    Methods scale each column alike, which would otherwise give a component of noise the weight of the first.
    """
    from scipy.linalg import hadamard

    width = 2 ** (components.shape[1] - 1).bit_length()
    return components @ hadamard(width)[: components.shape[1]] / np.sqrt(width)

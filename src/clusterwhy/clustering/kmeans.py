"""Clustering a table of any kinds of column by k-means, with no settings needed."""

from typing import Any

import numpy as np

from ..support.errors import InputError, check_between, check_whole
from ..support.threads import in_threads, one_thread
from ..table.labels import MAX_CLUSTERS
from ..table.sampling import as_generator
from ..table.table import Table
from .result import Clustering, Structure, numbers_by_size
from .space import Space
from .structure import fit_kmeans, judge

_JUDGED_ROWS = 2000
_FITTED_ROWS = 20_000
_BLOCK_CELLS = 2_000_000


def find_clusters(table: Table, n_clusters: int | None = None, random_state: Any = 0) -> Clustering:
    """Scale the columns, choose k unless it is given, fit k-means on a sample, and give every row its cluster."""
    if n_clusters is not None:
        check_whole("n_clusters", n_clusters, 2)
        check_between("n_clusters", n_clusters, 2, MAX_CLUSTERS)
    rng = as_generator(random_state)
    sample = table.take(rng.choice(len(table), min(len(table), _FITTED_ROWS), replace=False))
    space = Space.fit(sample)
    points = np.ascontiguousarray(space.transform(sample))
    distinct = len(set(map(bytes, points)))
    if distinct < (n_clusters or 2):
        raise InputError(f"Cannot make {n_clusters or 2} clusters from {distinct} distinct row{'s' * (distinct > 1)}.")
    seed, block = int(rng.integers(2**31)), max(1, _BLOCK_CELLS // points.shape[1])
    with one_thread():
        judged = points[: max(_JUDGED_ROWS, 5 * (n_clusters or 0))]
        structure = judge(judged, space, n_clusters, max(2, min(distinct, len(points) // 3)), rng)
        model = fit_kmeans(points, structure.k, seed, 10 if structure.k * points.size < 2_000_000 else 3)
        parts = (table.take(slice(start, start + block)) for start in range(0, len(table), block))
        labels = np.concatenate(in_threads(lambda part: model.predict(space.transform(part)), parts))
    return Clustering(numbers_by_size(labels)[labels], "k-means", model, None, _notes(structure), structure)


def _notes(structure: Structure) -> tuple[str, ...]:
    notes = []
    if structure.elbow is not None:
        why = "the elbow" if structure.k == structure.elbow else f"clearer than the elbow, which is {structure.elbow}"
        notes.append(
            f"k = {structure.k} is {why} (silhouette {structure.silhouette:.2f}, stability {structure.stability:.2f}). "
            "Set another with --clusters (n_clusters)."
        )
    if structure.is_weak:
        notes.append(
            f"The structure is weak: the silhouette is {structure.silhouette:.2f}, against {structure.by_chance:.2f} "
            f"for rows without groups, and the stability is {structure.stability:.2f}. "
            "These clusters divide the rows, but may not be natural groups."
        )
    return tuple(notes)

"""The two steps of ``explain`` that differ for a matrix: what is clustered, and which columns are searched."""

from dataclasses import replace
from typing import Any

from ..analysis.descriptions import check_labels, check_usable
from ..data.matrix_table import MatrixTable, matrix_notes
from ..methods.result import Clustering
from ..methods.weighted import cluster_weighted
from ..support.arrays import Floats
from ..support.errors import InputError
from ..support.notes import Note
from ..support.options import option
from .job import Job
from .roles import Columns


def find_clusters(
    method: Any, columns: Columns, weights: Floats | None, n_clusters: int | range | None, seed: int
) -> Clustering:
    """A matrix is clustered on its components, so nothing that the method says of them is kept."""
    clustered = columns.clustered
    clustering = cluster_weighted(method, clustered, weights, n_clusters, seed)
    if not isinstance(columns.loaded.table, MatrixTable):
        return clustering
    if clustering.rules is not None:
        raise InputError(
            "A matrix is clustered on its components, and this method's rules would speak of those. "
            f"Leave {option('method')} out."
        )
    notes = [note for note in clustering.notes if note.kind != "noise_columns"]
    return replace(clustering, notes=(Note("clustered_components", {"count": len(clustered.columns)}), *notes))


def with_candidates(job: Job) -> Job:
    """The job with its clusters' candidate columns. Earlier ones stay, for the descriptions that outlive a merge."""
    loaded, labels = job.columns.loaded, job.clustering.labels
    if not isinstance(loaded.table, MatrixTable):
        return job
    check_labels(labels)
    table = loaded.table.chosen_for(labels.codes, keeping=loaded.table.columns)
    check_usable(table, job.columns.left_out)
    return replace(job, columns=replace(job.columns, loaded=replace(loaded, table=table, notes=matrix_notes(table))))

"""The steps that differ for a matrix: what is clustered, and which of its columns are read."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from ..analysis.descriptions import check_labels, check_usable
from ..analysis.summary import Summary
from ..data.matrix_table import MatrixTable, matrix_notes
from ..methods.result import Clustering
from ..methods.weighted import cluster_weighted
from ..support.arrays import Floats
from ..support.errors import InputError
from ..support.notes import Note
from ..support.options import option
from ..support.progress import stage
from .context import FitContext
from .job import Job
from .roles import Columns


@stage("Finding clusters")
def find_clusters(
    method: Any, columns: Columns, weights: Floats | None, n_clusters: int | range | None, seed: int
) -> Clustering:
    """A matrix, words and vectors are clustered on components, and what the method says of those is dropped."""
    clustering = cluster_weighted(method, columns.clustered, weights, n_clusters, seed)
    is_of_matrix = isinstance(columns.loaded.table, MatrixTable) and not columns.vectors
    if not is_of_matrix and not columns.has_components:
        return clustering
    if clustering.rules is not None:
        raise InputError(
            "A matrix, a text or a vector is clustered on its components, "
            f"and this method's rules would speak of those. Leave {option('method')} out."
        )
    notes = tuple(note for note in clustering.notes if note.kind != "noise_columns")
    if is_of_matrix:
        notes = (Note("clustered_components"), *notes)
    return replace(clustering, notes=notes, assign=None)


def with_mentioned(summary: Summary, context: FitContext, text: str) -> tuple[Summary, FitContext]:
    """The same explanation, whose table also has the columns of the matrix that typed rules name."""
    table = context.all_rows
    if not isinstance(table, MatrixTable):
        return summary, context
    names, text = table.reader.source.names, text.casefold()

    def is_mentioned(name: str) -> bool:
        return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None

    mentioned = [at for at in np.flatnonzero(table.reader.is_allowed).tolist() if is_mentioned(names[at].casefold())]
    table = table.with_columns(np.unique([*mentioned, *(column.position for column in table.columns)]))
    data = replace(context.data, table=table.take(context.all_labels.codes >= 0))
    summary = structs.replace(summary, columns={column.name: column.shown_kind for column in table.columns})
    return summary, replace(context, all_rows=table, data=data)


def with_candidates(job: Job) -> Job:
    """The job with its clusters' candidate columns. Earlier ones stay, for the descriptions that outlive a merge."""
    loaded, labels = job.columns.loaded, job.clustering.labels
    if not isinstance(loaded.table, MatrixTable):
        return job
    check_labels(labels)
    table = loaded.table.chosen_for(labels.codes, keeping=loaded.table.columns)
    check_usable(table, job.columns.left_out)
    return replace(job, columns=replace(job.columns, loaded=replace(loaded, table=table, notes=matrix_notes(table))))

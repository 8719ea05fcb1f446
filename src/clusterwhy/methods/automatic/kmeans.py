"""Clustering a table of any kinds of column by k-means, with no settings needed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances

from ...analysis.structure import Candidate, Structure
from ...data.dummies import Dummies
from ...data.sampling import as_generator
from ...data.scaling import RobustScaler
from ...data.table import Table
from ...support.arrays import Floats, Indices
from ...support.progress import stage
from ...support.threads import one_thread
from ..result import Clustering, Request, numbers_by_size
from .elbow import RESTARTS, SILHOUETTE_ROWS, choose_k, fit_kmeans, refit_halves, silhouette_by_chance, silhouette_of
from .notes import structure_notes
from .points import Points, check_distinct, count_distinct
from .space import heights_of, in_blocks, steps_of
from .stability import stability_of
from .valleys import Valleys

_JUDGED_ROWS = 2000  # Enough to choose k. Each k is fitted several times.
_FITTED_ROWS = 20_000  # More rows barely move the centres.
_JUDGED_A_CLUSTER = 5  # Rows, so that each half of them still has some for every cluster.
_FEWEST_A_CLUSTER = 3  # Rows on average, where k is chosen. With fewer, any rows look like clusters.
_FULL_RESTARTS, _MOST_WORK = 10, 2_000_000  # The last fit gets them while its cells times k are fewer than this.


class KMeansFit(NamedTuple):
    """Each row's cluster, numbered by falling size, with the model and the evidence for k."""

    labels: Indices
    model: KMeans
    structure: Structure
    assign: Callable[[Table], Indices]
    overlaps: Floats


def cluster(request: Request) -> Clustering:
    """Of a range of counts, the one with the highest silhouette is taken."""
    table, rng = request.table, as_generator(request.seed)
    rows = rng.choice(len(table), min(len(table), _JUDGED_ROWS), replace=False)
    fits = [find_clusters(table, k, request.seed) for k in request.counts or [request.n_clusters]]
    fits.sort(key=lambda fit: -fit.structure.silhouette)
    labels, model, structure, assign, overlaps = fits[0]
    candidates = tuple(
        Candidate("k-means", s.k, rows, found[rows], s.silhouette, s.stability, s.stabilities)
        for found, _, s, *_ in fits
    )
    found = Clustering.found(request, "k-means", model, labels, notes=structure_notes(structure), structure=structure)
    return replace(found, candidates=candidates, assign=assign, overlaps=overlaps)


@stage("Running k-means")
def find_clusters(table: Table, n_clusters: int | None = None, random_state: Any = 0) -> KMeansFit:
    """Scale the columns, choose k unless it is given, fit k-means on a sample, and give every row its cluster."""
    rng = as_generator(random_state)
    sample = table.take(rng.choice(len(table), min(len(table), _FITTED_ROWS), replace=False))
    dummies = Dummies.find(sample)
    scaler = RobustScaler.fit(dummies.fold(sample))
    points = np.ascontiguousarray(scaler.transform(dummies.fold(sample)))
    distinct = count_distinct(points)
    check_distinct(distinct, n_clusters or 2)
    seed = int(rng.integers(2**31))
    with one_thread():
        judged = points[: max(_JUDGED_ROWS, _JUDGED_A_CLUSTER * (n_clusters or 0))]
        k, elbow, inertias = n_clusters, None, tuple[float, ...]()
        if k is None:
            k, elbow, inertias = choose_k(judged, max(2, min(distinct, len(points) // _FEWEST_A_CLUSTER)), rng)
        model = fit_kmeans(points, k, seed, _FULL_RESTARTS if k * points.size < _MOST_WORK else RESTARTS)

    def predict(rows: Table) -> Indices:
        return in_blocks(lambda part: model.predict(scaler.transform(dummies.fold(part))), rows, points.shape[1])

    labels = predict(table)
    numbers = numbers_by_size(labels)
    own = numbers[model.labels_[: len(judged)]]
    with one_thread():
        stability, stabilities, overlaps = stability_of(own, refit_halves(judged, k, seed, rng), k)
        valleys = Valleys(Points.of(judged, heights_of(scaler), steps_of(scaler, judged)))
        structure = Structure(
            k=k,
            elbow=elbow,
            inertias=inertias,
            silhouette=silhouette_of(pairwise_distances(judged[:SILHOUETTE_ROWS]), own),
            by_chance=silhouette_by_chance(valleys.points.coordinates, k),
            stability=stability,
            stabilities=stabilities,
            valley=valleys.mean_depth(np.unique(own, return_inverse=True)[1]),
        )
    return KMeansFit(numbers[labels], model, structure, lambda rows: numbers[predict(rows)], overlaps)

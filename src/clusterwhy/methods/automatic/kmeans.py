"""Clustering a table of any kinds of column by k-means, with no settings needed."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_score

from ...analysis.structure import UNSTABLE, Candidate, Structure
from ...data.sampling import as_generator
from ...data.scaling import RobustScaler
from ...data.table import Table
from ...models.wording import plural
from ...support.arrays import Floats, Indices
from ...support.errors import InputError
from ...support.notes import Note
from ...support.threads import in_threads, one_thread
from ..result import Clustering, Request, numbers_by_size
from .stability import stability_of

_JUDGED_ROWS = 2000  # Enough to choose k. Each k is fitted several times.
_FITTED_ROWS = 20_000  # More rows barely move the centres.
_BLOCK_CELLS = 2_000_000  # Cells that are scaled at a time, or beyond which k-means gets fewer restarts.
_FIRST_RANGE, _MOST = 9, 30  # The k that the elbow is drawn over, and the most that a peak of silhouette may ask for.
_SILHOUETTE_ROWS = 1000  # Its cost is quadratic.
_STABLE = 0.8  # An adjusted Rand index at which two clusterings read as the same.
_CLEARLY = 0.04  # A difference of silhouettes beyond what sampling gives.


class KMeansFit(NamedTuple):
    """Each row's cluster, numbered by falling size, with the model and the evidence for k."""

    labels: Indices
    model: KMeans
    structure: Structure
    assign: Callable[[Table], Indices]


def cluster(request: Request) -> Clustering:
    table, rng = request.table, as_generator(request.seed)
    rows = rng.choice(len(table), min(len(table), _JUDGED_ROWS), replace=False)
    fits = [find_clusters(table, k, request.seed) for k in request.counts or [request.n_clusters]]
    fits.sort(key=lambda fit: -fit.structure.silhouette)
    labels, model, structure, assign = fits[0]
    candidates = tuple(
        Candidate("k-means", s.k, rows, found[rows], s.silhouette, s.stability, s.stabilities)
        for found, _, s, _ in fits
    )
    found = Clustering.found(request, "k-means", model, labels, notes=structure_notes(structure), structure=structure)
    return replace(found, candidates=candidates, assign=assign)


def find_clusters(table: Table, n_clusters: int | None = None, random_state: Any = 0) -> KMeansFit:
    """Scale the columns, choose k unless it is given, fit k-means on a sample, and give every row its cluster."""
    rng = as_generator(random_state)
    sample = table.take(rng.choice(len(table), min(len(table), _FITTED_ROWS), replace=False))
    scaler = RobustScaler.fit(sample)
    points = np.ascontiguousarray(scaler.transform(sample))
    distinct = len(set(map(bytes, points)))
    if distinct < (n_clusters or 2):
        raise InputError(f"Cannot make {n_clusters or 2} clusters from {plural(distinct, 'distinct row')}.")
    seed, block = int(rng.integers(2**31)), max(1, _BLOCK_CELLS // points.shape[1])
    with one_thread():
        judged = points[: max(_JUDGED_ROWS, 5 * (n_clusters or 0))]
        structure = judge(judged, scaler, n_clusters, max(2, min(distinct, len(points) // 3)), rng)
        model = fit_kmeans(points, structure.k, seed, 10 if structure.k * points.size < _BLOCK_CELLS else 3)
        halves = (judged[rng.permutation(len(judged))[: max(structure.k, len(judged) // 2)]] for _ in range(4))
        refits = [fit_kmeans(half, structure.k, seed, 3).predict(judged) for half in halves]

    def predict(rows: Table) -> Indices:
        parts = (rows.take(slice(start, start + block)) for start in range(0, len(rows), block))
        with one_thread():
            return np.concatenate(in_threads(lambda part: model.predict(scaler.transform(part)), parts))

    labels = predict(table)
    numbers = numbers_by_size(labels)
    _, stabilities = stability_of(numbers[model.labels_[: len(judged)]], refits, structure.k)
    structure = msgspec.structs.replace(structure, stabilities=stabilities)
    return KMeansFit(numbers[labels], model, structure, lambda rows: numbers[predict(rows)])


def structure_notes(structure: Structure) -> tuple[Note, ...]:
    notes, evidence = [], {"silhouette": structure.silhouette, "stability": structure.stability}
    if structure.elbow is not None:
        notes.append(Note("chosen_k", {"k": structure.k, "elbow": structure.elbow, **evidence}))
    if structure.is_weak:
        notes.append(Note("weak_structure", {"by_chance": structure.by_chance, **evidence}))
    return tuple(notes)


def fit_kmeans(points: Floats, k: int, seed: int, n_init: int) -> KMeans:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Half of the rows may hold fewer than k distinct ones.
        return KMeans(min(k, len(points)), n_init=n_init, random_state=seed).fit(points)


def find_elbow(inertias: Floats) -> int:
    """The k furthest below the chord between the curve's ends, but at least 2."""
    chord = np.linspace(inertias[0], inertias[-1], len(inertias))
    return 2 + int(np.argmax((chord - inertias)[1:]))


def judge(
    points: Floats, scaler: RobustScaler, n_clusters: int | None, most: int, rng: np.random.Generator
) -> Structure:
    """Choose k, up to ``most``, unless it is given. The ``points`` are in random order.

    The elbow stands unless its clusters are unstable, or a larger k has a clearly higher peak of silhouette.
    """
    seed = int(rng.integers(2**31))
    distances = pairwise_distances(points[:_SILHOUETTE_ROWS])

    @cache
    def model(k: int) -> KMeans:
        return fit_kmeans(points, k, seed, 3 if k > 1 else 1)

    @cache
    def silhouette(k: int) -> float:
        return _silhouette(distances, model(k).labels_)

    @cache
    def stability(k: int) -> float:
        halves = (points[rng.permutation(len(points))[: max(k, len(points) // 2)]] for _ in range(4))
        refits = (fit_kmeans(half, k, seed, 3).predict(points) for half in halves)
        return float(np.mean([adjusted_rand_score(model(k).labels_, labels) for labels in refits]))

    elbow, inertias = None, []
    if n_clusters is None:
        last = min(_FIRST_RANGE, most)
        elbow = n_clusters = find_elbow(np.array([model(k).inertia_ for k in range(1, last + 1)]))
        while last < min(_MOST, most, 1.6 * (peak := max(range(elbow, last + 1), key=silhouette))):
            if silhouette(peak) < max(0.3, silhouette(elbow) - _CLEARLY):
                break
            last = min(last + 3, _MOST, most)
        # A silhouette that never stops rising only shows that the rows take few distinct values.
        if peak < last and silhouette(peak) > silhouette(elbow) + _CLEARLY and stability(peak) >= _STABLE:
            n_clusters = peak
        elif stability(elbow) < UNSTABLE:
            near = [k for k in (elbow - 1, elbow + 1) if 2 <= k <= last and stability(k) >= _STABLE]
            n_clusters = max(near, key=silhouette, default=elbow)
        inertias = [model(k).inertia_ / model(1).inertia_ for k in range(1, last + 1)]
    clouds = _without_groups(points[:_SILHOUETTE_ROWS], scaler, rng)
    by_chance = max(_silhouette(pairwise_distances(c), fit_kmeans(c, n_clusters, seed, 3).labels_) for c in clouds)
    return Structure(n_clusters, elbow, tuple(inertias), silhouette(n_clusters), by_chance, stability(n_clusters))


def _silhouette(distances: Floats, labels: Indices) -> float:
    labels = labels[: len(distances)]
    if not 2 <= len(np.unique(labels)) < len(labels):
        return 0.0
    return float(silhouette_score(distances, labels, metric="precomputed"))


def _without_groups(points: Floats, scaler: RobustScaler, rng: np.random.Generator) -> list[Floats]:
    """A Gaussian and a uniform cloud with the covariance of the measures, beside each other column shuffled alone."""
    shuffled = points.copy()
    for column in np.unique(scaler.encoder.source[~scaler.is_measure]):
        axes = scaler.encoder.source == column
        shuffled[:, axes] = rng.permutation(points[:, axes])
    measures = points[:, scaler.is_measure]
    spreads = np.linalg.svd(measures - measures.mean(axis=0), compute_uv=False) / np.sqrt(len(points))
    shape = (len(points), len(spreads))
    draws = (rng.standard_normal(shape), rng.uniform(-np.sqrt(3), np.sqrt(3), shape))
    return [np.hstack([draw * spreads, shuffled[:, ~scaler.is_measure]]) for draw in draws]

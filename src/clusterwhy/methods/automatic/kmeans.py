"""Clustering a table of any kinds of column by k-means, with no settings needed."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances, silhouette_score

from ...analysis.structure import SHALLOW, STABLE, UNSTABLE, Candidate, Structure
from ...data.dummies import Dummies
from ...data.sampling import as_generator
from ...data.scaling import RobustScaler
from ...data.table import Table
from ...models.wording import plural
from ...support.arrays import Floats, Indices
from ...support.errors import InputError
from ...support.notes import Note
from ...support.threads import in_threads, one_thread
from ..result import Clustering, Request, numbers_by_size
from .points import Points
from .space import heights_of, steps_of
from .stability import stability_of
from .valleys import Valleys

_JUDGED_ROWS = 2000  # Enough to choose k. Each k is fitted several times.
_FITTED_ROWS = 20_000  # More rows barely move the centres.
_BLOCK_CELLS = 2_000_000  # Cells that are scaled at a time, or beyond which k-means gets fewer restarts.
_FIRST_RANGE, _MOST = 9, 30  # The k that the elbow is drawn over, and the most that a peak of silhouette may ask for.
_SILHOUETTE_ROWS = 1000  # Its cost is quadratic.
_CLEARLY = 0.04  # A difference of silhouettes beyond what sampling gives.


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
        judged = points[: max(_JUDGED_ROWS, 5 * (n_clusters or 0))]
        k, elbow, inertias = n_clusters, None, tuple[float, ...]()
        if k is None:
            k, elbow, inertias = choose_k(judged, max(2, min(distinct, len(points) // 3)), rng)
        model = fit_kmeans(points, k, seed, 10 if k * points.size < _BLOCK_CELLS else 3)

    def predict(rows: Table) -> Indices:
        return in_blocks(lambda part: model.predict(scaler.transform(dummies.fold(part))), rows, points.shape[1])

    labels = predict(table)
    numbers = numbers_by_size(labels)
    own = numbers[model.labels_[: len(judged)]]
    with one_thread():
        stability, stabilities, overlaps = stability_of(own, _refits(judged, k, seed, rng), k)
        valleys = Valleys(Points.of(judged, heights_of(scaler), steps_of(scaler, judged)))
        structure = Structure(
            k=k,
            elbow=elbow,
            inertias=inertias,
            silhouette=_silhouette(pairwise_distances(judged[:_SILHOUETTE_ROWS]), own),
            by_chance=silhouette_by_chance(valleys.points.coordinates, k),
            stability=stability,
            stabilities=stabilities,
            valley=valleys.mean_depth(np.unique(own, return_inverse=True)[1]),
        )
    return KMeansFit(numbers[labels], model, structure, lambda rows: numbers[predict(rows)], overlaps)


def count_distinct(points: Floats) -> int:
    return len(set(map(bytes, np.ascontiguousarray(points))))


def check_distinct(distinct: int, k: int) -> None:
    if distinct < k:
        raise InputError(f"Cannot make {k} clusters from {plural(distinct, 'distinct row')}.")


def in_blocks(predict: Callable[[Table], Indices], table: Table, width: int) -> Indices:
    """``predict`` on a block of rows at a time, where a row takes ``width`` numbers."""
    block = max(1, _BLOCK_CELLS // width)
    parts = (table.take(slice(start, start + block)) for start in range(0, len(table), block))
    with one_thread():
        return np.concatenate([np.empty(0, np.intp), *in_threads(predict, parts)])


def structure_notes(structure: Structure) -> tuple[Note, ...]:
    if structure.elbow is None:
        return weakness_notes(structure)
    evidence = {"silhouette": structure.silhouette, "stability": structure.stability}
    return Note("chosen_k", {"k": structure.k, "elbow": structure.elbow, **evidence}), *weakness_notes(structure)


def weakness_notes(structure: Structure) -> tuple[Note, ...]:
    if not structure.is_weak:
        return ()
    kind = "no_valley" if (structure.valley or 0) < SHALLOW else "unstable_groups"
    return (Note(kind, {"k": structure.k, "stability": structure.stability}),)


def fit_kmeans(points: Floats, k: int, seed: int, n_init: int) -> KMeans:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Half of the rows may hold fewer than k distinct ones.
        return KMeans(min(k, len(points)), n_init=n_init, random_state=seed).fit(points)


def find_elbow(inertias: Floats) -> int:
    """The k furthest below the chord between the curve's ends, but at least 2."""
    chord = np.linspace(inertias[0], inertias[-1], len(inertias))
    return 2 + int(np.argmax((chord - inertias)[1:]))


def choose_k(points: Floats, most: int, rng: np.random.Generator) -> tuple[int, int, tuple[float, ...]]:
    """A k up to ``most``, the elbow, and the costs that were seen. The ``points`` are in random order.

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
        return stability_of(model(k).labels_, _refits(points, k, seed, rng), k)[0]

    last = min(_FIRST_RANGE, most)
    elbow = chosen = find_elbow(np.array([model(k).inertia_ for k in range(1, last + 1)]))
    while last < min(_MOST, most, 1.6 * (peak := max(range(elbow, last + 1), key=silhouette))):
        if silhouette(peak) < max(0.3, silhouette(elbow) - _CLEARLY):
            break
        last = min(last + 3, _MOST, most)
    # A silhouette that never stops rising only shows that the rows take few distinct values.
    if peak < last and silhouette(peak) > silhouette(elbow) + _CLEARLY and stability(peak) >= STABLE:
        chosen = peak
    elif stability(elbow) < UNSTABLE:
        near = [k for k in (elbow - 1, elbow + 1) if 2 <= k <= last and stability(k) >= STABLE]
        chosen = max(near, key=silhouette, default=elbow)
    return chosen, elbow, tuple(model(k).inertia_ / model(1).inertia_ for k in range(1, last + 1))


def _refits(points: Floats, k: int, seed: int, rng: np.random.Generator) -> list[Indices]:
    """The clusters that all the points get from k-means on random halves of them."""
    halves = (points[rng.permutation(len(points))[: max(k, len(points) // 2)]] for _ in range(4))
    return [fit_kmeans(half, k, seed, 3).predict(points) for half in halves]


def _silhouette(distances: Floats, labels: Indices) -> float:
    labels = labels[: len(distances)]
    if not 2 <= len(np.unique(labels)) < len(labels):
        return 0.0
    return float(silhouette_score(distances, labels, metric="precomputed"))


def silhouette_by_chance(components: Floats, k: int) -> float:
    """The silhouette of k-means on a cloud without groups that is as wide along each principal component."""
    rng, shape = np.random.default_rng(0), components[:_SILHOUETTE_ROWS].shape
    cloud = rng.uniform(-np.sqrt(3), np.sqrt(3), shape) * components.std(axis=0)
    return _silhouette(pairwise_distances(cloud), fit_kmeans(cloud, k, 0, 1).labels_)

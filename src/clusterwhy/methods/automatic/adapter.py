"""The methods ``auto``, ``mixture`` and ``density``: from a table to its clusters and their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn import config_context

from ...analysis.structure import Candidate, Structure
from ...data.dummies import Dummies
from ...data.sampling import as_generator
from ...data.table import Table
from ...support.arrays import Floats, Indices, Mask
from ...support.threads import one_thread
from ..result import Clustering, Request, numbers_by_size
from . import choosing, kmeans
from .criterion import Judge
from .elbow import ELBOW_COUNTS, find_elbow, silhouette_by_chance
from .notes import search_notes
from .points import check_distinct, count_distinct
from .pool import Assigner, Family, Partition, centres_of
from .relevance import can_hold_groups
from .space import Space, in_blocks

_FAMILIES = {"auto": choosing.ALL_FAMILIES, "mixture": choosing.MIXTURES, "density": choosing.DENSITY}
_IN_WORDS: dict[Family, str] = {
    "k-means": "k-means",
    "tied": "a Gaussian mixture",
    "full": "a Gaussian mixture",
    "independent": "latent classes",
    "spectral": "spectral clustering",
    "density": "density",
}
_SAMPLE_ROWS = 2000  # The distances between all of them are held. A group of one row in 200 still shows.
_SORTED_CELLS = 2_000_000  # A larger table is first sampled at random, since sorting it would take too long.
_ROWS_A_GROUP = 5  # On average. With fewer, any rows look like groups.
_ALTERNATIVES = 4


@dataclass(frozen=True)
class Clusterer:
    """What ``explain`` fitted. It gives the rows of any table their clusters, each row on its own."""

    space: Space
    model: Assigner
    numbers: Indices

    def assign(self, table: Table) -> Indices:
        """Each row's cluster, numbered as the explanation's labels are."""
        width = max(_SAMPLE_ROWS // 10, len(self.space.weights))
        return self.numbers[in_blocks(lambda rows: self.model.predict(self.space.transform(rows)), table, width)]


@dataclass(frozen=True)
class _Search:
    space: Space
    judge: Judge
    ranked: list[Partition]


def cluster(request: Request) -> Clustering:
    table, families = request.table, _FAMILIES[request.method.name]
    asked = request.counts or ([request.n_clusters] if request.n_clusters else [])
    if "k-means" in families and max(asked, default=0) > choosing.MOST_GROUPS:
        return kmeans.cluster(request)
    rows = draw_sample(table, request.seed)
    with one_thread(), config_context(assume_finite=True, skip_parameter_validation=True):  # Of hundreds of small fits.
        search = _search(table.take(rows), families, asked)
        (best, *others), judge = search.ranked, search.judge
        clusterer = Clusterer(search.space, best.model, np.arange(best.k))
        labels = clusterer.assign(table)
        numbers = numbers_by_size(labels)
        clusterer, labels = replace(clusterer, numbers=numbers), numbers[labels]
        candidates = (
            _candidate(judge, best, rows, labels[rows]),
            *(_candidate(judge, other, rows, numbers_by_size(other.labels)[other.labels]) for other in others),
        )
        structure = _structure(judge, candidates[0], is_chosen=not asked)
    notes = search_notes(structure, search.space.ignored, is_chosen=request.n_clusters is None)
    found = Clustering.found(request, structure.family, clusterer, labels, notes=notes, structure=structure)
    order = np.argsort(numbers[:-1])
    overlaps = judge.stability(best).overlaps[np.ix_(order, order)]
    return replace(found, candidates=candidates, assign=clusterer.assign, overlaps=overlaps)


def draw_sample(table: Table, seed: int) -> Indices:
    """Positions of evenly spaced rows of the sorted table, shuffled. The table's own order plays no part."""
    most = max(_SAMPLE_ROWS, _SORTED_CELLS // len(table.columns))
    rows = np.arange(len(table)) if len(table) <= most else as_generator(seed).choice(len(table), most, replace=False)
    rows = rows[np.lexsort(table.take(rows).matrix().T)]
    size = min(len(rows), _SAMPLE_ROWS)
    return np.random.default_rng(0).permutation(rows[(2 * np.arange(size) + 1) * len(rows) // (2 * size)])


def _search(sample: Table, families: Sequence[Family], asked: Sequence[int]) -> _Search:
    """Look for natural groups. If the best are none, cut segments."""
    dummies, wanted = Dummies.find(sample), len(asked) or _ALTERNATIVES
    folded = dummies.fold(sample)
    is_relevant = can_hold_groups(folded)

    def prepare(is_kept: Mask) -> tuple[Space, Judge, int]:
        space = Space.fit(sample, dummies, is_kept)
        judge = Judge(space.transform(sample))
        return space, judge, count_distinct(judge.points.axes)

    if is_relevant.any():
        space, judge, distinct = prepare(is_relevant)
        if distinct >= max(asked, default=2):
            most = min(choosing.MOST_GROUPS, distinct, len(sample) // _ROWS_A_GROUP)
            ranked = choosing.rank_groups(judge, families, asked or range(2, max(2, most) + 1), wanted)
            if ranked:
                return _Search(space, judge, ranked)
    # A number that is tied to no other still sets customers apart. Such a category would only repeat itself.
    is_kept = is_relevant | [len(np.unique(folded[c])) > 2 and not c.is_nominal for c in folded.columns]
    if not is_kept.any():
        is_kept[:] = True
    if not np.array_equal(is_kept, is_relevant):
        space, judge, distinct = prepare(is_kept)
    if distinct < max(asked, default=choosing.SEGMENT_COUNTS[0]):
        space, judge, distinct = prepare(np.ones_like(is_kept))
    check_distinct(distinct, max(asked, default=2))
    families = [family for family in families if family in choosing.STRAIGHT] or families
    counts = asked or [k for k in choosing.SEGMENT_COUNTS if k <= min(distinct, len(sample) // _ROWS_A_GROUP)] or [2]
    ranked = choosing.rank_segments(judge, families, counts, wanted)
    return _Search(space, judge, ranked if asked else choosing.fall_back_on_halves(judge, families, ranked))


def _candidate(judge: Judge, partition: Partition, rows: Indices, labels: Indices) -> Candidate:
    """The partition, with the ``labels`` that number it for the user."""
    stability, stabilities, _ = judge.stability(partition)
    in_order = np.zeros(labels.max() + 1)
    in_order[labels] = np.array(stabilities)[partition.labels]
    separation = judge.silhouette(partition.labels)
    return Candidate(
        _IN_WORDS[partition.family], len(in_order), rows, labels, separation, stability, (*in_order.tolist(),)
    )


def _structure(judge: Judge, best: Candidate, *, is_chosen: bool) -> Structure:
    coordinates, labels = judge.points.coordinates, np.unique(best.labels, return_inverse=True)[1]
    counts = range(1, max(ELBOW_COUNTS, best.k) + 1) if is_chosen else ()
    costs = [_inertia(coordinates, judge.pool.fit("k-means", k).labels) for k in counts]
    return Structure(
        k=best.k,
        elbow=find_elbow(np.array(costs[:ELBOW_COUNTS])) if costs else None,
        inertias=tuple(cost / costs[0] for cost in costs),
        silhouette=best.separation,
        by_chance=silhouette_by_chance(coordinates, best.k),
        stability=best.stability,
        stabilities=best.stabilities,
        family=best.family,
        valley=judge.valleys.mean_depth(labels),
    )


def _inertia(coordinates: Floats, labels: Indices) -> float:
    return float(((coordinates - centres_of(coordinates, labels)[labels]) ** 2).sum())

"""Clustering weighted rows with any method: it is fitted to rows drawn in proportion to weight, and then places all."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.labels import Labels
from ..data.sampling import as_generator
from ..data.table import Table
from ..data.weights import in_proportion
from ..models.wording import plural
from ..support.arrays import Floats, Indices
from ..support.errors import InputError
from ..support.options import option
from . import registry
from .result import Clustering

_TRIMMED = 0.05  # The share of all weight that the heaviest rows give up, so that a few do not shrink the draw.
_FEWEST_DRAWN = 10


def draw_without_repeats(weights: Floats, rng: np.random.Generator) -> Indices:
    """As many rows as can be drawn in proportion to weight, each once. Repeats would look like small dense groups."""
    falling = np.sort(weights)[::-1]
    # Were only the k heaviest rows trimmed, they would come down to caps[k - 1]. The true cap is the largest of those.
    caps = (np.cumsum(falling) - _TRIMMED * falling.sum()) / np.arange(1, len(falling) + 1)
    chances = np.minimum(weights / caps.max(), 1)
    return np.unique(in_proportion(rng.permutation(len(weights)), int(chances.sum()), chances))


def cluster_weighted(
    method: Any, table: Table, weights: Floats | None, n_clusters: int | range | None, seed: int
) -> Clustering:
    """The clusters of all rows, numbered by falling weight in the rows drawn."""
    if weights is None:
        return registry.cluster(method, table, n_clusters, seed)
    drawn = draw_without_repeats(weights, as_generator(seed))
    if len(drawn) < min(_FEWEST_DRAWN, len(table) / 2):
        raise InputError(
            f"The weights are so unequal that {plural(len(drawn), 'row')} would decide the clusters. Trim the largest."
        )
    found = registry.cluster(method, table.take(drawn), n_clusters, seed)
    if (assign := found.assigner) is None:
        raise InputError(
            f"This method cannot place further rows, so it takes no weights. Choose another {option('method')}, "
            f"or give its clusters as {option('labels')}."
        )
    candidates = tuple(replace(candidate, rows=drawn[candidate.rows]) for candidate in found.candidates)
    return replace(found, labels=Labels(found.labels.classes, assign(table)), candidates=candidates)

"""Clustering weighted rows with any method: it is fitted to rows drawn in proportion to weight, and then places all."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.labels import Labels
from ..data.sampling import as_generator
from ..data.table import Table
from ..data.weights import effective_rows, in_proportion
from ..support.arrays import Floats
from ..support.errors import InputError
from ..support.options import option
from . import registry
from .result import Clustering


def cluster_weighted(
    method: Any, table: Table, weights: Floats | None, n_clusters: int | range | None, seed: int
) -> Clustering:
    """As many rows are drawn as the weights are worth. More would be repeats, which look like small dense groups."""
    if weights is None:
        return registry.cluster(method, table, n_clusters, seed)
    shuffled = as_generator(seed).permutation(len(table))
    drawn = np.sort(in_proportion(shuffled, round(effective_rows(weights)), weights))
    found = registry.cluster(method, table.take(drawn), n_clusters, seed)
    if (assign := found.assigner) is None:
        raise InputError(
            f"This method cannot place further rows, so it takes no weights. Choose another {option('method')}, "
            f"or give its clusters as {option('labels')}."
        )
    candidates = tuple(replace(candidate, rows=drawn[candidate.rows]) for candidate in found.candidates)
    return replace(found, labels=Labels(found.labels.classes, assign(table)), candidates=candidates)

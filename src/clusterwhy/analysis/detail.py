"""Which clusters get the details that take searches of their own: variations, stability and the nearest cluster."""

import numpy as np

from ..data.labels import Label, Labels

# Those details are over half of the work for hundreds of clusters, whose cards nobody reads one by one.
MOST_IN_FULL, N_LARGEST = 100, 30


def in_detail(labels: Labels) -> frozenset[Label]:
    """All clusters, or of very many, the largest."""
    if len(labels.classes) <= MOST_IN_FULL:
        return frozenset(labels.classes)
    return frozenset(labels.classes[code] for code in np.argsort(-labels.counts, kind="stable")[:N_LARGEST])

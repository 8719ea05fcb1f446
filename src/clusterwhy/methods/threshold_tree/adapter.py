"""``explain`` with a threshold tree."""

import numpy as np

from ...support.notes import Note
from ..automatic.kmeans import find_clusters
from ..automatic.notes import structure_notes
from ..registry import Named
from ..result import Clustering, Request
from .estimator import ThresholdTree

_NAMES = {"best": "a threshold tree", "imm": "IMM", "exkmc": "ExKMC", "exgreedy": "ExGreedy", "exshallow": "ExShallow"}


def cluster(request: Request) -> Clustering:
    model, table, n_clusters, seed = request
    if isinstance(model, Named):
        settings = {"method": model.name.replace("threshold-tree", "best"), **model.settings}
        model = ThresholdTree(scaling="tamed", random_state=seed).set_params(**settings)
    notes: tuple[Note, ...] = ()
    model.n_clusters = n_clusters or model.n_clusters
    if model.n_clusters is None and model.centres is None:
        structure = find_clusters(table, None, model.random_state).structure
        model.n_clusters, notes = structure.k, structure_notes(structure)
    if model.method == "exkmc" and model.max_leaves is None and model.n_clusters:  # Or it would be IMM.
        model.max_leaves = 2 * model.n_clusters
    model.fit(table)
    agreement = float(np.mean(model.labels_ == model.reference_labels_))
    notes += (Note("tree_cost", {"ratio": float(model.cost_ratio_), "agreement": agreement}),)
    return Clustering.found(request, _NAMES[model.method], model, model.labels_, rules=model.rules_, notes=notes)

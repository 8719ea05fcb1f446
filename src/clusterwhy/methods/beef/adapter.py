"""``explain`` with BEEF's boxes in place of a rule list."""

from dataclasses import replace

from sklearn.base import clone

from ...data.dataset import Dataset
from ..registry import Named
from ..result import Clustering
from .estimator import BEEF


def explain_labels(method: Named | BEEF, data: Dataset, clustering: Clustering, seed: int) -> Clustering:
    model = BEEF(random_state=seed) if isinstance(method, Named) else clone(method)
    model.fit(data.table, data.labels.to_array())
    notes = (*clustering.notes, *model._notes)
    return replace(
        clustering, model=model, rules=model.rules_, notes=notes, solutions=tuple(map(tuple, model.solutions_))
    )

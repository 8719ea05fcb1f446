"""Running the method that ``explain`` was asked for. Each is imported only when it is used."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..analysis.structure import Structure
from ..data.labels import Labels
from ..data.table import Table
from ..models.rule import Rule
from ..models.ruleset import RuleSet
from ..support.errors import check_choice


@dataclass(frozen=True)
class Found:
    """Clusters, where they came from in words, and whatever else their method has to say."""

    labels: Labels
    origin: str
    notes: tuple[str, ...] = ()
    model: Any = None
    rules: RuleSet | None = None
    structure: Structure | None = None
    boxes: tuple[Rule, ...] = ()
    ties: tuple[tuple[Rule, ...], ...] = ()


def is_beef(method: Any) -> bool:
    return method.casefold() == "beef" if isinstance(method, str) else hasattr(method, "fixed_features")


def find_labels(table: Table, method: Any, n_clusters: int | None, seed: int) -> Found:
    if method is None or (isinstance(method, str) and method.casefold() in ("kmeans", "k-means")):
        from .automatic.kmeans import find_clusters

        found = find_clusters(table, n_clusters, seed)
    else:
        from .named import METHODS, cluster_by

        if isinstance(method, str):
            check_choice("method", method.casefold(), ["kmeans", *METHODS, "beef"])
        found = cluster_by(method, table, n_clusters, seed)
    n_found, has_noise = int(found.labels.max()) + 1, bool(found.labels.min() < 0)
    labels = Labels((*range(n_found), *[-1] * has_noise), np.where(found.labels < 0, n_found, found.labels))
    return Found(labels, f"by {found.method}", found.notes, found.model, found.rules, found.structure)


def fit_boxes(method: Any, table: Table, found: Found, seed: int) -> Found:
    """The same clusters with BEEF's boxes for rules. ``table`` holds the rows that have a label."""
    from sklearn.base import clone

    from .beef.estimator import BEEF

    beef = BEEF(random_state=seed) if isinstance(method, str) else clone(method)
    beef.fit(table, found.labels.take(found.labels.codes >= 0).to_array())
    boxes, *ties = map(tuple, beef.solutions_)
    notes = (*found.notes, *beef.notes_)
    return replace(found, notes=notes, model=beef, rules=beef.rules_, boxes=boxes, ties=tuple(ties))

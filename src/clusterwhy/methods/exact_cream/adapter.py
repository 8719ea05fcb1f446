"""``explain`` with ExACT or CREAM, tuned by OrCHiD unless their size is given."""

from ...support.notes import Note
from ..registry import Named
from ..result import Clustering, Request
from ..tuning.orchid import OrCHiD
from .estimators import CREAM, ExACT

_MOST_TUNED_RULES = 20  # More clusters than this would not be read.


def cluster(request: Request) -> Clustering:
    model, table, n_clusters, seed = request
    if isinstance(model, Named):
        name, settings = model.name, dict(model.settings)
        if settings.pop("published", False):
            settings["boxes"] = "published"
        model = (ExACT if name == "exact" else CREAM)(scaling="tamed", random_state=seed).set_params(**settings)
        if n_clusters is None and not settings.keys() & {"max_depth", "error_threshold"}:
            model = OrCHiD(model, _MOST_TUNED_RULES, readability_tradeoff=0, random_state=seed)
    model.max_rules = n_clusters or model.max_rules
    if n_clusters is not None and not isinstance(model, OrCHiD):
        model.max_depth, model.error_threshold = n_clusters - 1, 0.0
    model.fit(table)
    if not isinstance(model, OrCHiD):
        return Clustering.found(request, type(model).__name__, model, model.labels_, rules=model.rules_)
    notes = (Note("tuned_count", {"silhouette": float(1 - model.best_by_score_["loss"])}),)
    name = type(model.best_estimator_).__name__
    return Clustering.found(request, name, model, model.labels_, rules=model.rules_, notes=notes)

"""``explain`` with CLASSIX."""

from ..registry import Named
from ..result import Clustering, Request
from .estimator import CLASSIX
from .reasons import notes_on


def cluster(request: Request) -> Clustering:
    model, table, n_clusters, _ = request
    if isinstance(model, Named):
        settings = dict(model.settings)
        settings["reassign_outliers"] = not settings.pop("noise", False)
        model = CLASSIX(radius="auto", min_size="auto", merging="density", scaling="tamed").set_params(**settings)
    model.set_params(target_clusters=n_clusters or model.target_clusters).fit(table)
    return Clustering.found(
        request,
        "CLASSIX",
        model,
        model.labels_,
        notes=notes_on(model.explain()),
        if_too_few="other settings" if model.radius == "auto" else "a smaller radius",
        if_too_many="a larger radius or minimum size",
    )

"""``explain`` with CLASSIX."""

from ...support.notes import Note
from ..registry import Named
from ..result import Clustering, Request
from .estimator import CLASSIX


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
        notes=tuple(Note("verbatim", {"text": text}) for text in model.explain().sentences()),
        if_too_few="other settings" if model.radius == "auto" else "a smaller radius",
        if_too_many="a larger radius or minimum size",
    )

"""``explain`` with any scikit-learn clusterer, or a pipeline that ends in one."""

from contextlib import suppress

import numpy as np
from sklearn.pipeline import Pipeline

from ..data.scaling import fit_scaler
from ..models.ruleset import RuleSet
from ..support.errors import InputError
from ..support.options import option
from .pipelines import translated
from .result import Clustering, Request

_COUNTS = ("n_clusters", "target_clusters", "n_components", "max_rules")


def cluster(request: Request) -> Clustering:
    """A pipeline has its own scaling, so it gets the numbers as they are, with missing values filled."""
    model, table, n_clusters, _ = request
    last = model[-1] if isinstance(model, Pipeline) else model
    if n_clusters is not None:
        count = next((name for name in _COUNTS if name in last.get_params()), None)
        if count is None:
            raise InputError(
                f"{type(last).__name__} finds its own number of clusters. Leave {option('n_clusters')} out."
            )
        last.set_params(**{count: n_clusters})
    points = np.ascontiguousarray(fit_scaler(table, "tamed" if last is model else "none").transform(table))
    labels, rules = np.asarray(model.fit_predict(points), np.intp), None
    if last is not model and isinstance(getattr(last, "rules_", None), RuleSet):
        with suppress(InputError):  # After PCA, say, the rules are not about the user's columns.
            rules = translated(last.rules_, model[:-1].transform(points), table)
    return Clustering.found(request, type(last).__name__, model, labels, rules=rules)

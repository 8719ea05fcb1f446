"""The methods that ``explain`` offers, by name. This module loads nothing heavy, so ``--help`` can list them.

A method is one line of ``METHODS``, and a module with the function ``cluster(request) -> Clustering``.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from ..support.errors import InputError, check_choice
from ..support.options import option

if TYPE_CHECKING:
    from ..data.dataset import Dataset
    from ..data.table import Table
    from .result import Clustering


class Method(NamedTuple):
    """Where a method's adapter is, the classes of estimator that it serves, and the settings that a name can take.

    A method that does not ``cluster`` explains labels. Its adapter has ``explain_labels`` in place of ``cluster``.
    """

    adapter: str
    estimators: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    clusters: bool = True


class Named(NamedTuple):
    """A method's name, with settings in place of its defaults."""

    name: str
    settings: Mapping[str, Any] = {}


_BOXES = Method(
    "exact_cream.adapter",
    ("BoxClusterer", "OrCHiD"),
    ("scaling", "max_depth", "error_threshold", "max_components", "published"),
)
_TREE = Method("threshold_tree.adapter", ("ThresholdTree",), ("scaling", "max_leaves"))
_ANY_CLUSTERER = Method("any_clusterer")
_AUTOMATIC = Method("automatic.adapter")
DEFAULT = "auto"
METHODS = {
    "auto": _AUTOMATIC,
    "kmeans": Method("automatic.kmeans"),
    "mixture": _AUTOMATIC,
    "density": _AUTOMATIC,
    "exact": _BOXES,
    "cream": _BOXES,
    "threshold-tree": _TREE._replace(settings=(*_TREE.settings, "effort")),
    "imm": _TREE,
    "exkmc": _TREE,
    "exgreedy": _TREE,
    "exshallow": _TREE._replace(settings=(*_TREE.settings, "depth_factor")),
    "classix": Method("classix.adapter", ("CLASSIX",), ("scaling", "radius", "min_size", "merging", "noise", "effort")),
    "beef": Method("beef.adapter", ("BEEF",), clusters=False),
}


def resolve(method: Any) -> tuple[Method, Any]:
    """The entry that serves what a user gave as ``method``, and that as a :class:`Named` or an estimator."""
    if method is None or isinstance(method, str):
        method = Named(method or DEFAULT)
    if isinstance(method, Named):
        name = method.name.casefold().replace("k-means", "kmeans")
        check_choice("method", name, list(METHODS))
        for setting in method.settings.keys() - METHODS[name].settings:
            suited = " or ".join(other for other, entry in METHODS.items() if setting in entry.settings)
            raise InputError(f"{option(setting)} does not suit {name}. It needs {option('method')} {suited}.")
        return METHODS[name], Named(name, method.settings)
    ours = {kind.__name__ for kind in type(method).__mro__ if kind.__module__.startswith("clusterwhy.")}
    entry = next((entry for entry in METHODS.values() if ours.intersection(entry.estimators)), _ANY_CLUSTERER)
    if entry is _ANY_CLUSTERER and (isinstance(method, type) or not hasattr(method, "fit_predict")):
        raise InputError(f"method must be a name, such as 'cream', or a clusterer, such as CREAM(), not {method!r}.")
    return entry, method


def cluster(method: Any, table: "Table", n_clusters: int | range | None = None, seed: int = 0) -> "Clustering":
    """Cluster by a name, or by a clone of an estimator. For a method that only explains labels, by the default."""
    from .result import Request

    entry, method = resolve(method if resolve(method)[0].clusters else None)
    return _adapter(entry).cluster(Request.of(method, table, n_clusters, seed))


def explain_labels(method: Any, data: "Dataset", clustering: "Clustering", seed: int) -> "Clustering":
    """The clustering with the rules of ``method``, if that is one that explains labels."""
    entry, method = resolve(method)
    return clustering if entry.clusters else _adapter(entry).explain_labels(method, data, clustering, seed)


def _adapter(entry: Method) -> Any:
    return import_module(f".{entry.adapter}", __package__)

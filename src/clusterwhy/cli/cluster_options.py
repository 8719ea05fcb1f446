"""The options of the clustering methods that ``clusterwhy explain --method`` offers."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from cyclopts import Group, Parameter

from ..support.errors import InputError, check_choice

_BOXES = ("exact", "cream")
_TREES = ("threshold-tree", "imm", "exkmc", "exgreedy", "exshallow")
_ALL = (*_BOXES, *_TREES, "classix")
_SUITS = {
    "scaling": _ALL,
    **dict.fromkeys(("max_depth", "error_threshold", "max_components"), _BOXES),
    "max_leaves": _TREES,
    "depth_factor": ("exshallow",),
    "effort": ("threshold-tree",),
    **dict.fromkeys(("radius", "min_size", "merging", "noise"), ("classix",)),
}


@Parameter(name="*", group=Group("Clustering methods", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class ClusterOptions:
    """Settings for the method that finds the clusters. None is needed.

    Parameters
    ----------
    scaling
        How columns are scaled for distances. The default, tamed, standardises them and pulls in long tails.
    max_depth
        exact, cream: the most boxes on the way to a rule.
    error_threshold
        exact, cream: a region with no more than this share of the table's variance is not split.
    max_components
        exact, cream: the largest mixture that suggests boxes.
    max_leaves
        Threshold trees: the most leaves. The default is one for each cluster, or two for exkmc.
    depth_factor
        exshallow: the price of a level of depth, as a share of the cost.
    effort
        threshold-tree: multiplies the length of the search.
    radius
        classix: the radius of a group, as a share of the rows' median distance from their mean.
    min_size
        classix: the fewest rows in a cluster. The default is 1% of them, or 5 if that is more.
    merging
        classix: how groups are linked. The default is density.
    noise
        classix: call the rows of too small a cluster noise, in place of moving them to the nearest large one.
    """

    scaling: Literal["tamed", "standard", "minmax", "none"] | None = None
    max_depth: int | None = None
    error_threshold: float | None = None
    max_components: int | None = None
    max_leaves: int | None = None
    depth_factor: float | None = None
    effort: float | None = None
    radius: float | None = None
    min_size: int | None = None
    merging: Literal["distance", "density"] | None = None
    noise: bool = False

    def method(self, name: str | None, n_clusters: int | None, random_state: int) -> Any:
        """What ``explain`` takes as its method: the name, or if any option is given, an unfitted estimator."""
        given = {option: value for option, value in asdict(self).items() if value is not None and value is not False}
        if not given:
            return name
        chosen = (name or "kmeans").casefold()
        check_choice("method", chosen, (*_ALL, "kmeans", "k-means", "beef"))
        for option in given:
            flag = f"--{option.replace('_', '-')}"
            if chosen not in _SUITS[option]:
                raise InputError(f"{flag} does not suit {chosen}. It needs --method {' or '.join(_SUITS[option])}.")
            if n_clusters is not None and option in ("max_depth", "error_threshold", "radius"):
                raise InputError(f"{flag} and --clusters both set the number of clusters. Give only one.")
        if given.pop("noise", False):
            given["reassign_outliers"] = False
        from ..methods.named import estimator_named

        return estimator_named(chosen, n_clusters, random_state, **given)

"""The options of the clustering methods that ``clusterwhy explain --method`` offers."""

from dataclasses import asdict, dataclass
from typing import Literal

from cyclopts import Group, Parameter

from ..methods.registry import DEFAULT, Named
from ..support.errors import InputError
from ..support.options import option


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
    published
        exact, cream: follow the papers step by step, in place of our search for shorter boxes.
    max_leaves
        Threshold trees: the most leaves. The default is one for each cluster, or two for exkmc.
    depth_factor
        exshallow: the price of a level of depth, as a share of the cost.
    effort
        threshold-tree: multiplies the length of the search. classix: the work beyond which it refuses a radius.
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
    published: bool = False
    max_leaves: int | None = None
    depth_factor: float | None = None
    effort: float | None = None
    radius: float | None = None
    min_size: int | None = None
    merging: Literal["distance", "density"] | None = None
    noise: bool = False

    def method(self, name: str | None, n_clusters: int | range | None) -> Named | None:
        """What ``explain`` takes as its method."""
        given = {setting: value for setting, value in asdict(self).items() if value is not None and value is not False}
        if n_clusters and (rivals := given.keys() & {"max_depth", "error_threshold", "radius"}):
            raise InputError(f"{option(min(rivals))} and --clusters both set the number of clusters. Give only one.")
        return Named(name or DEFAULT, given) if name or given else None

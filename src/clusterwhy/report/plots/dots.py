"""The dot plot of single-cell analysis: for each cluster and column, how many rows have any, and how much."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...data.dataset import Dataset
from ...support.arrays import Floats
from .axes import caption, finish_axes, prepare_axes

_CELL = 0.3  # Inches for a dot.
_FULL_AREA = 250  # Square points, of a dot for all rows: it nearly fills its cell.
_MARGINS, _LEAST_HEIGHT = (4.4, 1.5), 3.4  # Inches, for the captions, the colour bar and the legend.
_KEY_SHARES = (0.25, 0.5, 0.75, 1.0)


def shares_and_means(data: Dataset) -> tuple[Floats, Floats]:
    """As (clusters, columns): the share of values above zero, and the mean, zeros included. NaN counts for neither."""
    n_clusters = len(data.labels.classes)
    shares, means = np.zeros((2, n_clusters, len(data.table.columns)))
    for at, values in enumerate(data.table.matrix().T):
        is_known = np.isfinite(values)
        codes, weights, values = data.labels.codes[is_known], data.row_weights[is_known], values[is_known]
        totals = np.bincount(codes, weights, n_clusters)
        totals[totals == 0] = 1
        shares[:, at] = np.bincount(codes, weights * (values > 0), n_clusters) / totals
        means[:, at] = np.bincount(codes, weights * values, n_clusters) / totals
    return shares, means


def plot_dots(
    data: Dataset,
    clusters: Sequence[str],
    *,
    group_ends: Sequence[int] = (),
    titles: Mapping[str, str],
    scaled: bool,
    ax: Axes | None = None,
) -> Axes:
    """A line for each cluster. A rule follows each of the ``group_ends``, which count columns."""
    shares, means = shares_and_means(data)
    if scaled:
        means -= np.minimum(means.min(axis=0), 0)
        means /= np.where(means.any(axis=0), means.max(axis=0), 1)
    height, width = shares.shape
    ax = prepare_axes(ax, (_MARGINS[0] + _CELL * width, max(_MARGINS[1] + _CELL * height, _LEAST_HEIGHT)))
    y, x = np.indices(shares.shape).reshape(2, -1)
    areas, colours = _FULL_AREA * shares.ravel(), colormaps["Reds"]
    dots = ax.scatter(x, y, areas, means.ravel(), cmap=colours, vmin=min(means.min(), 0), edgecolors="0.4", lw=0.4)
    for end in sorted(set(group_ends) - {0, width}):
        ax.axvline(end - 0.5, color="0.85", linewidth=0.8, zorder=0)
    ax.set_xticks(range(width), [caption(titles.get(c.name, c.name)) for c in data.table.columns], rotation=90)
    ax.set_yticks(range(height), [caption(cluster) for cluster in clusters])
    ax.set(xlim=(-0.7, width - 0.3), ylim=(height - 0.3, -0.7))
    bar = ax.figure.colorbar(dots, ax.inset_axes((1 + 0.7 / width, 0, 0.5 / width, 0.4)))
    bar.set_label("mean / highest mean" if scaled else "mean")
    marks = [
        Line2D([], [], color="0.5", marker="o", markersize=np.sqrt(_FULL_AREA * share), markeredgewidth=0, linestyle="")
        for share in _KEY_SHARES
    ]
    words = [f"{share:.0%}" for share in _KEY_SHARES]
    ax.legend(
        marks, words, title="above zero", frameon=False, loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.8
    )
    return finish_axes(ax)

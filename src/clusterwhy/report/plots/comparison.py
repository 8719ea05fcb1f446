"""The extraction methods' fidelity, against their size and against their time."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from .axes import caption, prepare_axes
from .palette import looks

_MARKERS = "oD^svP<X"


def plot_comparison(table: pl.DataFrame, metric: str, axes: Sequence[Axes] | None = None) -> Sequence[Axes]:
    """One point a method on each of two axes. The best lie at the top left."""
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.subplots(1, 2, figsize=(9.6, 4.0), sharey=True, layout="constrained")[1]
    by_size, by_time = (prepare_axes(ax) for ax in axes)
    names = sorted(table["method"])
    colours = looks(names)
    for row in table.to_dicts():
        name = row["method"]
        style: dict[str, Any] = {
            "color": colours[name].colour,
            "marker": _MARKERS[names.index(name) % len(_MARKERS)],
            "markersize": 8,
        }
        by_size.plot(max(row["comparisons"] + row["terms"], 1), row["fidelity"], linestyle="", **style)
        by_time.plot(row["seconds"], row["fidelity"], linestyle="", **style)
    by_size.set_xlabel("comparisons and terms" if table["terms"].sum() else "comparisons")
    by_time.set_xlabel("seconds, the model's included")
    by_size.set_ylabel("held-out fidelity" if metric == "accuracy" else "held-out fidelity (R²)")
    for ax in (by_size, by_time):
        ax.set_xscale("log")
        ax.margins(0.1)
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.grid(alpha=0.25)
        if metric == "accuracy":
            ax.yaxis.set_major_formatter(PercentFormatter(1))
    labels = [caption(name) for name in table["method"]]
    by_time.legend(by_time.lines[-len(labels) :], labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return by_size, by_time

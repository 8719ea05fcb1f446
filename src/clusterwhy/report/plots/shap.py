"""Plots of SHAP values. Both say in words what they show, since such plots are often misread."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from ...attribution.surrogate import Surrogate
from ...support.arrays import Floats
from .axes import caption, finish_axes, prepare_axes

_NEUTRAL, _AGAINST = "#9A9A9A", "#5A5A5A"


def plot_beeswarm(surrogate: Surrogate, code: int, name: str, most: int = 10, ax: Axes | None = None) -> Axes:
    """A line for each driver of one cluster, and a dot for each row, placed by its push and coloured by its value."""
    label, sample = surrogate.classes[code], surrogate.sample
    places = {column.name: at for at, column in enumerate(sample.columns)}
    drivers = [driver for driver in surrogate.drivers[label] if driver in places][:most]
    ax, colours = prepare_axes(ax, (7.5, 1.4 + 0.4 * len(drivers))), colormaps["viridis"].with_extremes(bad=_NEUTRAL)
    for line, driver in enumerate(drivers):
        column, pushes = sample.columns[places[driver]], 100 * surrogate.values[:, places[driver], code]
        ranks = np.full(len(pushes), np.nan) if column.kind == "category" else _ranks(sample[column].astype(float))
        ax.scatter(pushes, line + _swarm(pushes), 9, colours(ranks), linewidths=0)
    ax.axvline(0, color="0.6", linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(drivers)), [caption(surrogate.directions[label][driver], 40) for driver in drivers])
    ax.set(ylim=(len(drivers) - 0.4, -0.6), xlabel="pushes out  ←  SHAP value, in points of probability  →  pushes in")
    bar = ax.figure.colorbar(
        ScalarMappable(cmap=colours), ax=ax, aspect=35, label="the row's value (grey: none, or a category)"
    )
    bar.set_ticks([0, 1], labels=["low", "high"])
    return finish_axes(ax, f"What pushes rows into {caption(name)}")


def plot_waterfall(
    base: float, pushes: Sequence[tuple[str, str, float]], name: str, colour: str, most: int = 8, ax: Axes | None = None
) -> Axes:
    """From a cluster's share of all rows to one row's probability, column by column."""
    words = [caption(f"{column} = {value}", 44) for column, value, _ in pushes[:most]]
    steps = [100 * push for *_, push in pushes[:most]]
    if rest := pushes[most:]:
        words, steps = [*words, f"{len(rest)} more"], [*steps, 100 * sum(push for *_, push in rest)]
    ends = 100 * base + np.cumsum(steps)
    ax = prepare_axes(ax, (7.5, 1.4 + 0.38 * len(steps)))
    bars = ax.barh(range(len(steps)), steps, 0.6, ends - steps, color=[colour if s > 0 else _AGAINST for s in steps])
    ax.bar_label(bars, [f"{step:+.1f}" for step in steps], padding=3, fontsize="small")
    for level in (100 * base, ends[-1]):
        ax.axvline(level, color="0.6", linewidth=0.8, linestyle=":", zorder=0)
    ax.set_yticks(range(len(steps)), words)
    ax.use_sticky_edges = False
    ax.margins(x=0.12)
    ax.set(ylim=(len(steps) - 0.4, -0.6), xlabel="probability, %")
    return finish_axes(ax, f"From {100 * base:.0f}% for any row to {abs(ends[-1]):.0f}% for this one: {caption(name)}")


def _ranks(values: Floats) -> Floats:
    """From 0 to 1, so that a long tail does not take all the colours. Equal values share a rank."""
    ordered = np.sort(values[~np.isnan(values)])
    middles = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    return np.where(np.isnan(values), np.nan, middles / max(2 * len(ordered), 1))


def _swarm(pushes: Floats) -> Floats:
    """Offsets that stack the dots of one place above and below the line."""
    places = np.rint(60 * pushes / (np.ptp(pushes) or 1))
    order = np.lexsort((np.random.default_rng(0).random(len(places)), places))
    turns = np.empty(len(places))
    turns[order] = np.arange(len(places)) - np.searchsorted(places[order], places[order])
    return np.ceil(turns / 2) * (-1) ** turns * 0.8 / max(turns.max(), 12)

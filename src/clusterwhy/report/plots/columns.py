"""Plots of the columns by cluster."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ...analysis.profiles import Effect
from ...data.scaling import RobustScaler
from ...support.errors import InputError
from .axes import caption, finish_axes, prepare_axes
from .scene import Key, Scene, coordinates, label_axis, spread_out

_MOST_BINS = 40


def plot_profiles(traits: Sequence[Sequence[Effect]], key: Key, most: int = 12, ax: Axes | None = None) -> Axes:
    """Each cluster's effect size in the columns that set clusters apart most."""
    ranked = sorted((rank, -abs(t.effect), t.name, t.category or "") for each in traits for rank, t in enumerate(each))
    lines = list(dict.fromkeys((name, category) for *_, name, category in ranked))[:most]
    if not lines:
        raise InputError("The clusters have too few rows for their profiles to be shown.")
    ax = prepare_axes(ax, (7.5, 1.2 + 0.36 * len(lines)))
    for offset, look, each in zip(np.linspace(-0.25, 0.25, len(traits)), key.looks, traits, strict=True):
        shown = [(t.effect, lines.index(line) + offset) for t in each if (line := (t.name, t.category or "")) in lines]
        effects, places = np.reshape(shown, (-1, 2)).T
        ax.hlines(places, 0, effects, look.colour, linewidth=1, alpha=0.4)
        ax.scatter(effects, places, 30, look.colour, marker=look.marker, zorder=3)
    ax.axvline(0, color="0.6", linewidth=0.8)
    ax.set_yticks(
        range(len(lines)), [caption(f"{name} is {category}" if category else name) for name, category in lines]
    )
    ax.set(
        xlim=(-1.05, 1.05),
        ylim=(len(lines) - 0.5, -0.5),
        xlabel="lower or rarer  ←  effect size  →  higher or commoner",
    )
    key.add_legend(ax)
    return finish_axes(ax, "Each cluster against the other rows")


def plot_histogram(scene: Scene, name: str, ax: Axes | None = None) -> Axes:
    """One column's distribution within each cluster. The last half percent at each end joins the end bins."""
    column = scene.column(name)
    values = coordinates(column, scene.table[column])
    known = values[~np.isnan(values)]
    if not len(known):
        raise InputError(f"The column {name!r} has no values to draw.")
    low, high = np.quantile(known, (0, 1) if column.kind == "category" else (0.005, 0.995), method="nearest")
    is_discrete = column.kind == "category" or ((column.whole or low == high) and high - low <= _MOST_BINS)
    edges = np.arange(low - 0.5, high + 1) if is_discrete else np.linspace(low, high, _MOST_BINS // 2 + 6)
    ax, width = prepare_axes(ax, (7.5, 4)), 0.8 / len(scene.key.looks)
    weights = np.ones(len(values)) if scene.weights is None else scene.weights
    for code, look in enumerate(scene.key.looks):
        is_member = scene.codes == code
        rows = is_member & ~np.isnan(values)
        mass = np.histogram(np.clip(values[rows], low, high), edges, weights=weights[rows])[0]
        shares = 100 * mass / (weights[is_member].sum() or 1)
        if is_discrete:
            ax.bar(edges[:-1] + 0.1 + code * width, shares, width, align="edge", color=look.colour)
        else:
            ax.stairs(shares, edges, fill=True, color=look.colour, alpha=0.15)
            ax.stairs(shares, edges, color=look.colour, linewidth=1.5)
    label_axis(ax.xaxis, column)
    ax.set_ylabel("% of the cluster's rows")
    scene.key.add_legend(ax)
    return finish_axes(
        ax, f"{len(values) - len(known):,} rows have no value to draw" if len(known) < len(values) else ""
    )


def plot_scatter(scene: Scene, x: str, y: str, space: RobustScaler | None = None, ax: Axes | None = None) -> Axes:
    """Two columns of up to some thousands of rows, raw or, given a ``space``, as it scales them."""
    ax, scene = prepare_axes(ax, (7.5, 4.5)), scene.sampled()
    points = space.transform(scene.table) if space else None
    places = []
    for axis, column in ((ax.xaxis, scene.column(x)), (ax.yaxis, scene.column(y))):
        if space is None or points is None or column.kind == "category":
            places.append(spread_out(column, scene.table[column]))
            label_axis(axis, column)
        else:
            places.append(points[:, space.encoder.source == scene.table.columns.index(column)][:, 0])
            axis.set_label_text(f"{caption(column.name)}, scaled")
    scene.draw_points(ax, *places)
    return finish_axes(ax)

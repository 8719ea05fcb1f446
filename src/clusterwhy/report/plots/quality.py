"""Plots of how far to trust the clusters and the rules."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...analysis.fidelity import CurvePoint, Fidelity
from ...analysis.structure import Structure
from .axes import finish_axes, prepare_axes
from .scene import Key

_INK = "#333333"
_MOST_NUMBERED = 16
_MOST_NAMED = 40


def plot_fidelity(curve: Sequence[CurvePoint], chosen: CurvePoint, baseline: float, ax: Axes | None = None) -> Axes:
    """Held-out fidelity against the size of the rule list."""
    ax = prepare_axes(ax)
    _line(ax, [step.rules.n_comparisons for step in curve], [step.fidelity for step in curve])
    _ring(ax, chosen.rules.n_comparisons, chosen.fidelity)
    ax.axhline(baseline, color="0.6", linestyle=":", label="always guessing the largest")
    ax.set(xlabel="comparisons", ylabel="held-out rows given their own cluster", ylim=(0, 1.03))
    ax.legend(frameon=False, loc="lower right")
    return finish_axes(ax, "Fidelity against size")


def plot_elbow(structure: Structure, ax: Axes | None = None) -> Axes:
    """The k-means cost against the number of clusters."""
    ax = prepare_axes(ax)
    _line(ax, range(1, len(structure.inertias) + 1), structure.inertias)
    _ring(ax, structure.k, structure.inertias[structure.k - 1])
    ax.set(xlabel="clusters", ylabel="spread left within clusters", ylim=(0, 1.03))
    ax.legend(frameon=False)
    return finish_axes(ax, "The elbow")


def plot_confusion(fidelity: Fidelity, key: Key, ax: Axes | None = None) -> Axes:
    """Where the rules send each cluster's rows. The shade is the share of the cluster."""
    counts, amounts = np.array(fidelity.confusion), np.array(fidelity.amounts)
    totals = amounts.sum(axis=1, keepdims=True)
    shares, side = amounts / np.where(totals > 0, totals, 1), min(12, 3.5 + 0.3 * len(counts))
    ax = prepare_axes(ax, (side + 1, side))
    ax.imshow(shares, cmap="Greys", vmin=0, vmax=1.15)
    for row, column in np.argwhere(counts) if len(counts) <= _MOST_NUMBERED else ():
        ink = "white" if shares[row, column] > 0.6 else _INK
        ax.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=ink, fontsize="small")
    every = 1 + len(counts) // _MOST_NAMED
    ax.set_xticks(range(0, len(counts), every), key.captions[::every], rotation=35, ha="right")
    ax.set_yticks(range(0, len(counts), every), key.captions[::every])
    for code, look in enumerate(key.looks):
        ax.plot(-0.5, code, look.marker, color=look.colour, clip_on=False, zorder=5)
    ax.set(xlabel="the rules' answer", ylabel="the row's cluster")
    return finish_axes(ax, "Fitted rows" if fidelity.basis == "fitted rows" else "Held-out rows")


def _line(ax: Axes, x: Sequence[int], y: Sequence[float]) -> None:
    ax.plot(x, y, "o-", color=_INK, markersize=4)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))


def _ring(ax: Axes, x: int, y: float) -> None:
    ax.plot(x, y, "o", markersize=12, markerfacecolor="none", color=_INK, label="chosen")

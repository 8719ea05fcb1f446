"""Rows and their clusters made ready for drawing: one colour and one position for each cluster, and columns as axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D

from ...analysis.summary import Cluster
from ...data.clock import clock_words
from ...data.column import DAY, Column
from ...data.labels import Label, Labels, is_noise, read_labels
from ...data.pairing import in_row_order
from ...data.sampling import stratified_sample
from ...data.table import Table
from ...models.wording import outcome_words
from ...support.arrays import Floats, Indices
from ...support.errors import unknown
from .axes import caption
from .palette import Look, looks

_MOST_POINTS = 4000
_MOST_IN_LEGEND = 40
_MOST_TICKS = 30


@dataclass(frozen=True)
class Key:
    """The clusters in order: the label that rules answer, the caption and the look of each."""

    labels: tuple[Any, ...]
    captions: tuple[str, ...]
    looks: tuple[Look, ...]

    @classmethod
    def of(cls, labels: Sequence[Label]) -> Self:
        captions = tuple(caption(outcome_words(label, "cluster")) for label in labels)
        return cls(tuple(labels), captions, tuple(looks(labels).values()))

    @classmethod
    def of_clusters(cls, clusters: Sequence[Cluster]) -> Self:
        styles = tuple(looks([cluster.given for cluster in clusters]).values())
        return cls(tuple(c.label for c in clusters), tuple(caption(c.heading) for c in clusters), styles)

    def add_legend(self, ax: Axes) -> None:
        shown = self.looks[:_MOST_IN_LEGEND]
        marks = [Line2D([], [], color=look.colour, marker=look.marker, linestyle="") for look in shown]
        legend = ax.legend(
            marks,
            ["-"] * len(marks),
            frameon=False,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=1 + len(shown) // 17,
        )
        for text, words in zip(legend.get_texts(), self.captions, strict=False):
            text.set_text(words)  # Set afterwards, since a legend drops labels that start with an underscore.


@dataclass(frozen=True)
class Scene:
    """A table, and each row's position in the key. Only histograms show the ``weights``."""

    table: Table
    codes: Indices
    key: Key
    weights: Floats | None = None

    @classmethod
    def of(cls, table: Table, labels: Any, outcomes: Sequence[Any] = ()) -> Self:
        """The key holds the labels and any other ``outcomes``, sorted, with noise last."""
        known = labels if isinstance(labels, Labels) else read_labels(in_row_order(labels, table), len(table))
        order = sorted({*known.classes, *outcomes}, key=lambda label: (is_noise(label), isinstance(label, str), label))
        return cls(table, np.array([order.index(label) for label in known.classes])[known.codes], Key.of(order))

    def column(self, name: str) -> Column:
        for column in self.table.columns:
            if column.name == name:
                return column
        raise unknown("usable column", name, [column.name for column in self.table.columns])

    def sampled(self) -> "Scene":
        rows, _ = stratified_sample(self.codes, _MOST_POINTS, np.random.default_rng(0))
        return Scene(self.table.take(rows), self.codes[rows], self.key)

    def draw_points(self, ax: Axes, x: Floats, y: Floats) -> None:
        size = float(np.clip(12_000 / len(x), 5, 28))
        for code in np.argsort(-np.bincount(self.codes), kind="stable"):  # Small clusters go on top.
            rows, look = self.codes == code, self.key.looks[code]
            ax.scatter(x[rows], y[rows], size, look.colour, marker=look.marker, alpha=0.7, linewidths=0)
        self.key.add_legend(ax)


def coordinates(column: Column, values: Any) -> Floats:
    """Values as an axis places them: dates in days, categories at their codes, and NaN for what cannot be drawn."""
    numbers = np.asarray(values, dtype=np.float64) / (DAY if column.kind == "date" else 1)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def spread_out(column: Column, values: Any) -> Floats:
    """Coordinates, shaken a little where so few values occur that points would hide each other."""
    places = coordinates(column, values)
    distinct = np.unique(places[~np.isnan(places)])
    if len(distinct) > 20 and column.kind != "category":
        return places
    step = np.diff(distinct).min() if len(distinct) > 1 else 1.0
    return places + step * np.random.default_rng(column.position).uniform(-0.25, 0.25, len(places))


def label_axis(axis: Axis, column: Column) -> None:
    axis.set_label_text(caption(column.name, 48))
    if column.kind == "date":
        from matplotlib.dates import ConciseDateFormatter

        axis.axis_date()
        axis.set_major_formatter(ConciseDateFormatter(axis.get_major_locator()))
    elif clock := column.clock:
        axis.set_major_formatter(lambda seconds, _: clock_words(seconds, clock))
    elif column.kind == "category":
        codes = range(0, len(column.categories), 1 + len(column.categories) // _MOST_TICKS)
        slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if axis.axis_name == "x" and len(codes) > 4 else {}  # type: ignore[attr-defined]
        axis.set_ticks(codes, [caption(column.categories[code], 18) for code in codes], **slant)

"""BEEF's boxes as a picture for the report. It shows no rows."""

import base64
import io
from collections.abc import Sequence

from matplotlib.figure import Figure

from ...analysis.summary import Summary
from ...models.conditions import collect_bounds, columns_of
from ...models.rule import Rule
from .axes import finish_axes, prepare_axes
from .rules import add_boxes, limits_round, shown_columns
from .scene import Key, coordinates, label_axis


def box_picture(summary: Summary, boxes: Sequence[Rule]) -> str:
    """A PNG image as a data address."""
    tests = [test for box in boxes for test in box.conditions]
    shown, key = shown_columns(boxes, columns_of(tests), None, None), Key.of_clusters(summary.clusters)
    figure = Figure((7.5, 4.2), layout="constrained")
    ax, limits = prepare_axes(figure.add_subplot()), []
    for axis, column in zip((ax.xaxis, ax.yaxis), shown, strict=True):
        bounds = collect_bounds(tests).get(column, [])
        limits.append(limits_round(column, coordinates(column, bounds)))
        label_axis(axis, column)
    add_boxes(ax, boxes, key, shown, limits)
    key.add_legend(ax)
    finish_axes(ax)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"

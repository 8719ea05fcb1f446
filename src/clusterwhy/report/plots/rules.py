"""Rules drawn over two columns: as boxes, or as the regions that they give each outcome."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.patches import Rectangle

from ...data.column import DAY, Column
from ...data.loading import load_table, read_columns, resolve_name
from ...data.source import as_source
from ...data.table import Table
from ...models.conditions import AtLeast, Interval, Membership, columns_of
from ...models.rule import Rule
from ...models.ruleset import RuleSet
from ...support.arrays import Floats
from ...support.errors import InputError
from .axes import finish_axes, prepare_axes
from .scene import Key, Scene, coordinates, label_axis, spread_out

_GRID = 240
_MARGIN = 0.04

Stretch = tuple[float, float]


def plot_boxes(
    rules: Sequence[Rule],
    X: Any,
    labels: Any = None,
    x: str | None = None,
    y: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each rule as a box over the rows. A dashed box also tests columns that are not shown.

    ``x`` and ``y`` are by default the columns that the rules test most. Rows are grey unless ``labels`` are given.
    """
    outcomes = [rule.outcome for rule in rules]
    if isinstance(rules, RuleSet) and rules.task == "number":
        raise InputError("Boxes are coloured by label, and these rules answer numbers. Plot their regions.")
    table = _with_shown(X, columns_of(part for rule in rules for part in rule.conditions), x, y)
    return draw_boxes(rules, Scene.of(table, np.full(len(table), -1) if labels is None else labels, outcomes), x, y, ax)


def draw_boxes(
    rules: Sequence[Rule], scene: Scene, x: str | None = None, y: str | None = None, ax: Axes | None = None
) -> Axes:
    shown, ax = shown_columns(rules, scene.table.columns, x, y, scene), prepare_axes(ax, (7.5, 4.5))
    limits = _draw_rows(ax, scene.sampled(), shown)
    add_boxes(ax, rules, scene.key, shown, limits)
    return finish_axes(ax)


def add_boxes(ax: Axes, rules: Sequence[Rule], key: Key, shown: Sequence[Column], limits: Sequence[Stretch]) -> None:
    names = {column.name for column in shown}
    for rule in rules:
        if not names & set(rule.columns):
            continue
        colour = key.looks[key.labels.index(rule.outcome)].colour
        is_whole = set(rule.columns) <= names and not any(isinstance(part, AtLeast) for part in rule.conditions)
        style: dict[str, Any] = {
            "facecolor": to_rgba(colour, 0.07),
            "edgecolor": colour,
            "linestyle": "-" if is_whole else "--",
        }
        for left, right in _stretches(rule, shown[0], limits[0]):
            for bottom, top in _stretches(rule, shown[1], limits[1]):
                ax.add_patch(Rectangle((left, bottom), right - left, top - bottom, linewidth=1.6, **style))
    ax.set(xlim=limits[0], ylim=limits[1])


def plot_regions(
    rules: RuleSet, X: Any, labels: Any = None, x: str | None = None, y: str | None = None, ax: Axes | None = None
) -> Axes:
    """The rules' answer at each point of two columns, with any others held at their median or commonest value.

    Rows are coloured by ``labels``, or else by the rules' answer.
    """
    table = _with_shown(X, rules.inputs, x, y)
    if rules.task == "number":
        scene = Scene(table, np.zeros(len(table), np.intp), Key.of([-1]))
    else:
        scene = Scene.of(table, rules.predict(table) if labels is None else labels, [rule.outcome for rule in rules])
    return draw_regions(rules, scene, x, y, ax)


def draw_regions(
    rules: RuleSet, scene: Scene, x: str | None = None, y: str | None = None, ax: Axes | None = None
) -> Axes:
    shown, ax = shown_columns(rules.rules, scene.table.columns, x, y, scene), prepare_axes(ax, (7.5, 4.5))
    limits = _draw_rows(ax, scene.sampled(), shown)
    places = np.meshgrid(*(np.linspace(*ends, _GRID) for ends in limits))
    cells = {column.name: np.full(_GRID**2, _typical(column, scene.table)) for column in rules.inputs}
    for column, along in zip(shown, places, strict=True):
        values = along.ravel() * (DAY if column.kind == "date" else 1)
        cells[column.name] = np.rint(values) if column.kind == "category" else values
    grid = Table(rules.inputs, (cells[column.name] for column in rules.inputs), _GRID**2)
    style: dict[str, Any] = {"extent": (*limits[0], *limits[1]), "origin": "lower", "aspect": "auto", "zorder": 0}
    if rules.task == "number":
        ax.legend([], [], frameon=False)
        image = ax.imshow(rules.predict(grid).reshape(_GRID, _GRID), alpha=0.6, interpolation="nearest", **style)
        ax.figure.colorbar(image, ax=ax, label="the rules' answer")
    else:
        colours = [scene.key.looks[scene.key.labels.index(rule.outcome)].colour for rule in rules]
        ax.imshow(ListedColormap(colours)(rules.fired(grid).reshape(_GRID, _GRID), alpha=0.18), **style)
    is_slice = not {column.name for column in rules.inputs} <= {column.name for column in shown}
    return finish_axes(ax, "With the other columns at their typical values" if is_slice else "")


def shown_columns(
    rules: Sequence[Rule], columns: Sequence[Column], x: str | None, y: str | None, scene: Scene | None = None
) -> list[Column]:
    """The named columns, and in place of a missing name the column that the rules test most."""
    uses = Counter(name for rule in rules for name in rule.columns)
    spare = sorted((c for c in columns if c.name not in (x, y)), key=lambda column: -uses[column.name])
    if len(spare) < (x is None) + (y is None):
        raise InputError("This plot needs two columns, and the table has one. Plot its histogram.")
    return [spare.pop(0) if name is None or scene is None else scene.column(name) for name in (x, y)]


def _with_shown(X: Any, used: Sequence[Column], x: str | None, y: str | None) -> Table:
    """The rules' columns as the rules read them, and any other that is needed to make up the two axes."""
    if isinstance(X, Table):
        return X
    source, names = as_source(X), {column.name for column in used}
    asked = {resolve_name(source, name) for name in (x, y) if name is not None}
    unwanted = [name for name in source.names if name in names or (name not in asked and len(names | asked) > 1)]
    own, more = read_columns(source, used), load_table(source, exclude=unwanted, screen=not asked, derive=False).table
    return Table((*own.columns, *more.columns), (*own.values.values(), *more.values.values()), len(own))


def _draw_rows(ax: Axes, scene: Scene, shown: Sequence[Column]) -> list[Stretch]:
    places = [spread_out(column, scene.table[column]) for column in shown]
    scene.draw_points(ax, *places)
    for axis, column in zip((ax.xaxis, ax.yaxis), shown, strict=True):
        label_axis(axis, column)
    return [limits_round(column, along) for column, along in zip(shown, places, strict=True)]


def limits_round(column: Column, places: Floats) -> Stretch:
    if column.kind == "category":
        return -0.5, len(column.categories) - 0.5
    known = places[~np.isnan(places)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    margin = max(_MARGIN * (high - low), 1e-9 * abs(low)) or 1.0
    return low - margin, high + margin


def _stretches(rule: Rule, column: Column, limits: Stretch) -> list[Stretch]:
    """The parts of an axis that a rule lets through."""
    parts = [limits]
    for test in rule.conditions:
        if isinstance(test, Membership) and test.column.name == column.name:
            codes = (at for at, name in enumerate(column.categories) if (name in test.categories) != test.negated)
            parts = [(code - 0.42, code + 0.42) for code in codes]
        elif isinstance(test, Interval) and test.column.name == column.name:
            low, high = coordinates(column, [test.low, test.high])
            parts = [(float(np.fmax(start, low)), float(np.fmin(end, high))) for start, end in parts]
    return [(start, end) for start, end in parts if start <= end]


def _typical(column: Column, table: Table) -> float:
    values = table[column].astype(float)
    known = values[np.isfinite(values) & ((values >= 0) | (column.kind != "category"))]
    if not len(known):
        return np.nan
    return float(np.bincount(known.astype(np.intp)).argmax() if column.kind == "category" else np.median(known))

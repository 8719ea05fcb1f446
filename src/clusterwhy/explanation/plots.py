"""The plots of an explanation, gathered as ``explanation.plot``."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from ..analysis.fidelity import CurvePoint
from ..data.patterns import ColumnNames
from ..report.plots import columns as column_plots
from ..report.plots import quality as quality_plots
from ..report.plots import rules as rule_plots
from ..report.plots import shap as shap_plots
from ..report.plots.dots import plot_dots
from ..report.plots.scene import Key, Scene
from ..support.errors import InputError
from .dots import marker_columns, named_columns

if TYPE_CHECKING:
    from .result import Explanation


class Plots:
    """Each plot draws on ``ax``, or on a new figure, and returns the Axes. A cluster has one colour in all of them.

    Where two columns are not named, those that the rules test most are shown.
    """

    def __init__(self, explanation: "Explanation") -> None:
        self._of, self._summary = explanation, explanation.summary
        self._key = Key.of_clusters(explanation.clusters)

    def profiles(self, most: int = 12, ax: Axes | None = None) -> Axes:
        """How far each cluster is from the other rows, in the columns that differ most."""
        return column_plots.plot_profiles(self._of.details.traits, self._key, most, ax)

    def dots(
        self, columns: ColumnNames | None = None, each: int = 3, scaled: bool = True, ax: Axes | None = None
    ) -> Axes:
        """A dot for each cluster and column: its area is the share of rows above zero, and its colour their mean.

        Parameters
        ----------
        columns : str or list of str, default=None
            Names or patterns. By default the columns that are high in each cluster, first those that describe it.
        each : int, default=3
            How many columns each cluster brings, unless they are named.
        scaled : bool, default=True
            Whether a column's means are drawn as shares of its highest, so that columns of any size show.
        ax : matplotlib.axes.Axes, default=None

        Returns
        -------
        matplotlib.axes.Axes
        """
        context, summary = self._of.context, self._summary
        table, ends = (
            marker_columns(summary, context, each) if columns is None else (named_columns(context, columns), [])
        )
        clusters = [cluster.title for cluster in summary.clusters]
        return plot_dots(
            replace(context.data, table=table), clusters, group_ends=ends, titles=summary.titles, scaled=scaled, ax=ax
        )

    def histogram(self, column: str, ax: Axes | None = None) -> Axes:
        """One column's distribution within each cluster."""
        return column_plots.plot_histogram(self._scene(), column, ax)

    def scatter(self, x: str | None = None, y: str | None = None, scaled: bool = False, ax: Axes | None = None) -> Axes:
        """The rows in two columns, raw or ``scaled`` as automatic k-means scales them."""
        scene = self._scene()
        first, second = rule_plots.shown_columns(self._of.rules.rules, scene.table.columns, x, y, scene)
        space = self._of.context.typicality.scaler if scaled else None
        return column_plots.plot_scatter(scene, first.name, second.name, space, ax)

    def boxes(self, x: str | None = None, y: str | None = None, ax: Axes | None = None) -> Axes:
        """The descriptions, or BEEF's boxes, over the rows. A dashed box also tests other columns."""
        return rule_plots.draw_boxes(self._summary.evidence, self._scene(), x, y, ax)

    def regions(self, x: str | None = None, y: str | None = None, ax: Axes | None = None) -> Axes:
        """The rule list's answer over two columns, with the others at their typical values."""
        return rule_plots.draw_regions(self._of.rules, self._scene(), x, y, ax)

    def beeswarm(self, label: Any, most: int = 10, ax: Axes | None = None) -> Axes:
        """The SHAP summary of one cluster: a line for each driver, and a dot for each explained row."""
        cluster = self._summary.find(label)
        code = self._summary.clusters.index(cluster)
        return shap_plots.plot_beeswarm(self._of.context.surrogate, code, cluster.called, most, ax)

    def waterfall(self, row: Any, most: int = 8, ax: Axes | None = None) -> Axes:
        """How each column moves one row's probability of its cluster. ``row`` is as for ``why``."""
        self._scene()
        story = self._of.why(row)
        colour = self._key.looks[self._summary.clusters.index(story.cluster)].colour
        return shap_plots.plot_waterfall(story.base, story.pushes, story.cluster.called, colour, most, ax)

    def fidelity(self, ax: Axes | None = None) -> Axes:
        """Held-out fidelity against the size of the rule list."""
        if not self._of.curve:
            raise InputError("These rules came with their method, so there is no curve of other sizes.")
        chosen = CurvePoint(self._of.rules, self._of.fidelity)
        return quality_plots.plot_fidelity(self._of.curve, chosen, self._summary.fidelity.baseline, ax)

    def elbow(self, ax: Axes | None = None) -> Axes:
        """The k-means cost against the number of clusters, whichever family was chosen."""
        if self._summary.structure is None or not self._summary.structure.inertias:
            raise InputError("There is an elbow only where explain chose the number of clusters itself.")
        return quality_plots.plot_elbow(self._summary.structure, ax)

    def confusion(self, ax: Axes | None = None) -> Axes:
        """The rules' answers against the clusters, on the rows that the fidelity was measured on."""
        return quality_plots.plot_confusion(self._summary.fidelity, self._key, ax)

    def _scene(self) -> Scene:
        context = self._of.context
        return Scene(context.table, context.labels.codes, self._key, context.weights)

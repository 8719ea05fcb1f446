"""The questions that an explanation answers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..analysis.alternatives import Alternatives
from ..analysis.contrast import Contrast
from ..analysis.fidelity import CurvePoint
from ..analysis.marker_table import find_markers
from ..analysis.profile_table import as_frame
from ..analysis.profiles import Effect
from ..analysis.summary import Cluster, Summary
from ..data.column import Kind
from ..data.labels import Label, label_array
from ..models.rule import Rule
from ..models.ruleset import RuleSet
from ..support.arrays import Indices, Values
from ..support.errors import InputError, check_whole
from ..support.forks import require_polars
from .context import Details, FitContext

if TYPE_CHECKING:
    import polars as pl

    from ..analysis.audit_result import Audit
    from ..models.reasons import Change
    from .why import RowStory


class Findings:
    """The half of :class:`Explanation` that only reads. The other half changes it, applies it and writes it out."""

    def __init__(self, summary: Summary, details: FitContext | Details) -> None:
        self.summary, self.details = summary, details

    @property
    def context(self) -> FitContext:
        """The rows that were explained."""
        if not isinstance(self.details, FitContext):
            raise InputError("This needs the table's rows, which a saved explanation does not hold. Run explain again.")
        return self.details

    @property
    def labels(self) -> Values:
        """Each row's cluster, or None where a row was given none."""
        if self.context.is_sample:
            raise InputError("Only a sample of this large table is held. Label all its rows with labelled().")
        codes = self.context.all_labels.codes
        labels = label_array([cluster.label for cluster in self.clusters])
        return labels[codes] if codes.min() >= 0 else np.append(labels.astype(object), np.array([None]))[codes]

    @property
    def model(self) -> Any:
        """The fitted estimator of ``method``. None where labels were given and explained by a rule list."""
        return self.context.model

    @property
    def columns(self) -> dict[str, Kind]:
        """The kind of each column that was used."""
        return dict(self.summary.columns)

    @property
    def left_out(self) -> dict[str, str]:
        """Why each other column was not used."""
        return dict(self.summary.left_out)

    @property
    def clusters(self) -> tuple[Cluster, ...]:
        """Each cluster's label, size, name, description and figures."""
        return self.summary.clusters

    @property
    def descriptions(self) -> dict[Label, Rule]:
        """For each cluster, the rule of at most three columns that best tells it from all other rows."""
        return {cluster.label: cluster.description for cluster in self.clusters if cluster.description}

    @property
    def rules(self) -> RuleSet:
        """The ordered list that gives every row a cluster."""
        return self.summary.rules

    @property
    def fidelity(self) -> float:
        """The share of held-out rows that get their own cluster from the rules. A method's own rules hold none out."""
        return self.summary.fidelity.share

    @property
    def audit(self) -> "Audit | None":
        """How the rules treat the groups of the ``protected`` columns."""
        return self.summary.audit

    @property
    def curve(self) -> tuple[CurvePoint, ...]:
        """Shorter and longer rule lists, each with its ``rules`` and held-out ``fidelity``."""
        return tuple(CurvePoint(self.summary.as_named(step.rules), step.fidelity) for step in self.details.curve)

    @property
    def alternatives(self) -> Alternatives:
        """The best few clusterings that were weighed, or one for each count of a range. They print as a table."""
        return Alternatives(self.details.alternatives)

    @property
    def profiles(self) -> dict[Label, tuple[Effect, ...]]:
        """Each cluster's typical values against the other rows', by falling effect size."""
        return self._by_cluster(self.details.traits)

    @property
    def stability(self) -> dict[Label, dict[str, float]]:
        """For each column of each description, the share of random halves of the rows whose description has it."""
        return self._by_cluster(self.details.stability)

    @property
    def drivers(self) -> dict[Label, dict[str, float]]:
        """For each cluster, each column's mean absolute SHAP value in a surrogate forest, strongest first."""
        found = ({driver.name: driver.strength for driver in drivers} for drivers in self.details.drivers.by_cluster)
        return self._by_cluster([used | {name: 0.0 for name in self.columns if name not in used} for used in found])

    @property
    def directions(self) -> dict[Label, dict[str, str]]:
        """For each cluster, which values of each driver push rows in, such as ``"low income"``."""
        return self._by_cluster([{d.name: d.direction for d in found} for found in self.details.drivers.by_cluster])

    def profile_table(self) -> "pl.DataFrame":
        """Every cluster by every column and category, beside all rows.

        The ``profile`` columns come first, and then the most telling. A saved explanation has the most telling 400
        lines or so, rounded, and no figure of fewer than five rows. For a table beyond memory, it is the sample's.

        Returns
        -------
        polars.DataFrame
            ``cluster`` is null for all rows, and ``level`` is null for a number. A category has its ``share``, and a
            number its ``mean`` and ``median``. ``index`` is the share or mean, where 100 is that of all rows.
            ``effect`` is from -1 to 1, against the other rows: Cliff's delta, or the difference in share.
        """
        require_polars()
        context = self._context_if_any
        table = context.whole_profile if context else self.details.profile_table
        if table is None:
            raise InputError("This file was saved by an earlier release, without the table. Run explain again.")
        return as_frame(table, [cluster.label for cluster in self.clusters])

    def markers(self, n: int = 10) -> "pl.DataFrame":
        """The columns that are highest in each cluster beside the other rows: for cells, the marker genes.

        All columns of a matrix take part, searched or not. Of a table, the numbers that are never negative or missing.

        Parameters
        ----------
        n : int, default=10
            The most markers of a cluster. A saved explanation of a matrix has ten at most.

        Returns
        -------
        polars.DataFrame
            ``cluster``, ``column``, ``share_in`` and ``share_out`` (of the rows above zero), ``mean_in``, ``mean_out``,
            ``log2_fold_change``, and ``effect``: Cohen's d, by which they are ranked.
        """
        require_polars()
        check_whole("The number of markers", n, 1)
        stored = None if self._context_if_any else self.details.markers
        table = stored.top(n) if stored else find_markers(self.context.data, n)
        return table.as_frame([cluster.label for cluster in self.clusters])

    def contrast(self, a: Any, b: Any = None) -> Contrast:
        """What parts two clusters: a rule, how well it does on held-out rows, and the columns that differ most.

        Parameters
        ----------
        a : int or str
            The label or name of the cluster for which the rule is true.
        b : int or str, default=None
            The other cluster. By default the one whose centre is nearest.

        Returns
        -------
        Contrast
            It prints in words.
        """
        from .comparing import contrast_of

        return contrast_of(self.summary, self.context, a, b)

    def examples(self, label: Any, n: int = 5) -> Indices:
        """The rows nearest to a cluster's centre. No report or saved file holds them.

        Parameters
        ----------
        label : int or str
            The cluster's label or name.
        n : int, default=5
            How many. A smaller cluster gives all its rows.

        Returns
        -------
        ndarray of int
            Positions in the table, from 0, the most typical first.
        """
        from .comparing import examples_of

        return examples_of(self.summary, self.context, label, n)

    def why(self, row: Any) -> "RowStory":
        """Why a row is in its cluster.

        Parameters
        ----------
        row : int, dict, series or table of one row
            A position in the table, from 0, or a new row, which needs only the columns of the rules.

        Returns
        -------
        RowStory
            It prints in words.
        """
        from .why import tell

        return tell(self.summary, self._context_if_any, row)

    def why_not(self, row: Any, label: Label) -> "Change":
        """The smallest change to a row that would put it under a rule for another cluster.

        Parameters
        ----------
        row : int, dict, series or table of one row
            A position in the table, from 0, or a new row, which needs only the columns of the rules.
        label : int or str
            The cluster's label or name.

        Returns
        -------
        Change
            It prints in words.
        """
        from .why import nearest_change

        return nearest_change(self.summary, self._context_if_any, row, label)

    @property
    def _context_if_any(self) -> FitContext | None:
        return self.details if isinstance(self.details, FitContext) else None

    def _by_cluster(self, values: Sequence[Any]) -> dict[Label, Any]:
        return {c.label: value for c, value in zip(self.clusters, values, strict=True) if not c.is_noise}

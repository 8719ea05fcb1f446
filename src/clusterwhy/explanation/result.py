"""The result of ``explain``."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from ..analysis.drift import Baseline, check
from ..analysis.summary import Summary
from ..io.files import FileOptions
from ..models.recoding import Spellings, recode
from ..models.ruleset import RuleSet
from ..models.scoretable import ScoreTable
from ..report.formats import report_format, write_report
from ..support.arrays import Values
from ..support.forks import require_polars
from ..support.progress import stage
from ..support.writing import PathLike, check_output, check_saved_output
from .context import Details, FitContext
from .findings import Findings
from .gate import release, release_for_report
from .scoring import fit_scores, held_scores, named_scores, with_score_note

if TYPE_CHECKING:
    from ..analysis.drift_result import Drift
    from ..export.sql import Dialect
    from ..report.document import Document
    from .plots import Plots


class Explanation(Findings):
    """What the clusters of a table are. It prints as a summary, and shows as a report in a notebook.

    Whatever the summary does not print is computed on first use. One that was saved and loaded holds no rows: it has
    no ``labels``, no plots of rows, and only the rule part of ``why``.

    Attributes
    ----------
    summary : Summary
        The printed facts as plain data, with the notes and the interval of the fidelity.
    """

    def __init__(self, summary: Summary, details: FitContext | Details, inputs: Sequence[PathLike] = ()) -> None:
        super().__init__(summary, details)
        self._inputs = inputs

    @property
    def plot(self) -> "Plots":
        """The plots, as in ``explanation.plot.profiles()``. Each takes and returns a matplotlib Axes."""
        from .plots import Plots

        return Plots(self)

    def rename(self, names: Mapping[Any, str]) -> "Explanation":
        """Give clusters your own names, in the rules, the report, the saved file and the exports.

        Parameters
        ----------
        names : dict of label to str

        Returns
        -------
        Explanation
            A copy, all of whose labels are text.
        """
        return Explanation(self.summary.rename(names), self.details, self._inputs)

    def named_after(self, earlier: "Explanation") -> "Explanation":
        """Take over the names that you gave to the clusters of an earlier explanation, and its columns' titles.

        A cluster gets a name if the earlier rules give it to most of its rows, and to fewer rows elsewhere. One that
        joins several earlier clusters is called "A + B".

        Parameters
        ----------
        earlier : Explanation

        Returns
        -------
        Explanation
            A copy, as from :meth:`rename`. A note says which names were taken.
        """
        from .reshaping import take_names

        return Explanation(*take_names(self.summary, self.context, earlier.summary), self._inputs)

    def recode(self, spellings: Spellings | None = None, *, allow_new: str | Iterable[str] = ()) -> "Explanation":
        """Say what the new values of a later table mean, to the rules, the scorecard, the exports and ``check``.

        Parameters
        ----------
        spellings : dict of str to dict, default=None
            As for :meth:`RuleSet.recode`: ``{"plan": {"Premium": "Plus"}}`` reads Premium as the known Plus.
        allow_new : str or list of str, default=()
            The columns whose unknown values really are new categories.

        Returns
        -------
        Explanation
            A copy that holds no rows, as if it had been saved and loaded.
        """
        summary, details = release(self.summary, self.details)
        columns = [*summary.rules.inputs, *(spread.column for spread in details.baseline.spreads)]
        summary, details = recode((summary, details), columns, spellings, allow_new)
        return Explanation(summary, details, self._inputs)

    @stage("Merging the clusters")
    def merge(self, labels: Iterable[Any]) -> "Explanation":
        """Make one cluster of several, and search for the rules again. The others stay as they are.

        Parameters
        ----------
        labels : list
            The clusters' labels or names. The new cluster has the number of the first, or their names joined by "+".

        Returns
        -------
        Explanation
        """
        from .reshaping import merge

        return Explanation(*merge(self.summary, self.context, labels), self._inputs)

    @stage("Splitting the cluster")
    def split(self, label: Any, n_clusters: int = 2) -> "Explanation":
        """Cluster the rows of one cluster, and search for the rules again. The others stay as they are.

        Parameters
        ----------
        label : int or str
            The cluster's label or name. The largest part keeps its number, or the parts have its name and 1, 2 etc.
        n_clusters : int, default=2
            How many parts to make.

        Returns
        -------
        Explanation
        """
        from .reshaping import split

        return Explanation(*split(self.summary, self.context, label, n_clusters), self._inputs)

    @stage("Scoring the rules")
    def with_rules(self, text: str) -> "Explanation":
        """Score rules that you typed or edited against the same clusters.

        Parameters
        ----------
        text : str
            A rule list, written as ``rules`` prints. Lines may be wrapped, and one that starts with # is a comment.

        Returns
        -------
        Explanation
            It predicts, saves and exports these rules. Their fidelity is counted on all rows, with none held out,
            and a note compares it with that of the searched list.
        """
        from .reshaping import with_rules

        return Explanation(*with_rules(self.summary, self.context, text), self._inputs)

    def scorecard(self, max_columns: int | None = None) -> ScoreTable:
        """Points for a few columns, of which the highest sum gives the cluster. It suits slanted borders.

        Parameters
        ----------
        max_columns : int, default=None
            The most columns. By default the explanation's own scorecard, whose size is the knee of fidelity against
            columns. A saved explanation has only its own.

        Returns
        -------
        ScoreTable
        """
        context = self._context_if_any
        if max_columns is None and (context is None or context.scores):
            return held_scores(self.summary, self.details)
        return named_scores(self.summary, fit_scores(self.context.data, max_columns, self.context.seed))

    def with_scorecard(self, max_columns: int | None = None) -> "Explanation":
        """Choose the scorecard that the report shows and the saved file holds.

        Parameters
        ----------
        max_columns : int, default=None
            The most columns. By default the knee, which an explanation of up to 16 clusters has already.

        Returns
        -------
        Explanation
            A copy.
        """
        context = replace(self.context, chosen_scores=fit_scores(self.context.data, max_columns, self.context.seed))
        return Explanation(with_score_note(self.summary, context), context, self._inputs)

    @stage("Labelling the rows")
    def labelled(self, output: PathLike | None = None, *, name: str | None = None, overwrite: bool = False) -> Any:
        """The explained table with each row's own cluster, not the rules' answer, as one more column.

        Every row and cell is kept. A row that has no label gets an empty cell.

        Parameters
        ----------
        output : path, default=None
            A file to write, whole or not at all: Parquet, a workbook or text, as its name ends. Never the input.
        name : str, default=None
            The new column's name. By default ``cluster``, numbered if the table has such a column.
        overwrite : bool, default=False
            Whether to replace a file that the table may have been read from, as for :meth:`RuleSet.apply`.

        Returns
        -------
        table or None
            Without ``output``, a table of the type that came in. A path gives a polars LazyFrame, and so does a
            DuckDB relation whose clusters were found here.
        """
        from .labelling import labelled

        return labelled(self.summary, self.context, output, name, overwrite)

    def predict(self, X: Any) -> Values:
        """The cluster that the rules give each row.

        Parameters
        ----------
        X : table
            Its columns are found by name, and read as they were in fitting.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self.rules.predict(X)

    def to_sql(self, dialect: "Dialect" = "duckdb") -> str:
        """The rules as one CASE expression.

        Parameters
        ----------
        dialect : str, default="duckdb"
            As for :meth:`RuleSet.to_sql`.

        Returns
        -------
        str
        """
        return self.rules.to_sql(dialect)

    def to_excel(self, path: PathLike, *, n_rows: int = 1000, overwrite: bool = False) -> None:
        """Write the rules as a workbook of live formulas: a form for one row, and a sheet for pasting many.

        Parameters
        ----------
        path : str or path-like
            The file to write. Its name ends in ``.xlsx``.
        n_rows : int, default=1000
            The pasted rows that have formulas ready. For more, fill them down.
        overwrite : bool, default=False
            Whether to replace an existing file. The explained file is never replaced.
        """
        check_output(path, *self._inputs)
        self.rules.to_excel(path, n_rows=n_rows, overwrite=overwrite)

    def check(
        self,
        new_table: Any,
        labels: Any = None,
        *,
        weights: Any = None,
        scorecard: bool = False,
        **options: Unpack[FileOptions],
    ) -> "Drift":
        """How a later table has drifted from the explained one.

        Parameters
        ----------
        new_table : table, lazy frame or path
        labels : str or array-like of shape (n_rows,), default=None
            A fresh clustering of it, to show how far each rule has decayed.
        weights : str or array-like of shape (n_rows,), default=None
            Its rows' weights. By default the column that weighted the explained rows, if it has that.
        scorecard : bool, default=False
            Whether the scorecard gives each row its cluster, in place of the rules.
        **options : dict
            How to read a file: see :func:`read_table`.

        Returns
        -------
        Drift
        """
        require_polars()
        noise = [cluster.label for cluster in self.clusters if cluster.is_noise]
        model: RuleSet | ScoreTable = self.rules
        weighting, baseline = self.summary.weighting, self.details.baseline
        if weights is None and weighting:
            weights = weighting.column
        if scorecard:
            model, tally = held_scores(self.summary, self.details), self.details.score_counts
            efficiency = weighting.effective_rows / self.summary.n_labelled if weighting else None
            equal_rows = tuple(efficiency * n_rows for _, _, n_rows in tally) if efficiency else ()
            baseline = Baseline(tally, baseline.spreads, equal_rows)
        return check(model, baseline, new_table, labels, noise, weights, self._fitted_names(), **options)

    def _fitted_names(self) -> set[str] | None:
        """The explained table's columns, unless some are not listed, as of a sparse matrix."""
        names = {*self.columns, *self.left_out, *filter(None, [self.summary.label_column])}
        return names if len(names) >= self.summary.n_columns else None

    @stage("Gathering the facts")
    def to_dict(self) -> dict[str, Any]:
        """What ``clusterwhy explain --json`` prints."""
        from ..report.facts import as_dict

        return as_dict(self.summary, self.details.traits, self.curve, self.alternatives, self.details.neighbours)

    @stage("Writing the report")
    def report(self, path: PathLike) -> None:
        """Write the report: one file that works offline, and holds no identifier and no row.

        Parameters
        ----------
        path : str or path-like
            Its ending chooses the format: ``.html``, ``.xlsx`` or ``.md``.
        """
        check_output(path, *self._inputs)
        report_format(path)
        write_report(self._document(), path)

    @stage("Saving the explanation")
    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write everything but the rows as JSON, for :func:`clusterwhy.load` and the commands.

        Parameters
        ----------
        path : str or path-like
        overwrite : bool, default=False
            Whether to replace a file that does not hold saved rules, and so could be the fitted table.
        """
        from .storage import save

        check_output(path, *self._inputs)
        check_saved_output(path, overwrite=overwrite or bool(self._inputs))
        save(self, path)

    def __repr__(self) -> str:
        from ..report.terminal import summary_text

        return summary_text(self.summary, alternatives=self.alternatives if self.summary.is_range else ())

    def _repr_html_(self) -> str:
        from ..report.page import framed, page

        return framed(page(self._document()))

    @stage("Preparing the report")
    def _document(self) -> "Document":
        from ..report.content import explanation_document

        return explanation_document(*release_for_report(self.summary, self.details))

"""What the scikit-learn estimators that end in a rule set or a table of points share."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from ..data.dataset import Dataset
from ..data.labels import Labels, label_array, read_labels
from ..data.loading import load_table
from ..data.matrix_table import load_searchable
from ..data.pairing import in_row_order
from ..data.source import Source, as_source
from ..data.table import Table
from ..data.weights import read_weights
from ..support.arrays import Values
from ..support.errors import InputError
from .novelty import read_new_rows, warn_of_new_categories
from .ruleset import RuleSet
from .scores import Score, score

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .scoretable import ScoreTable


class TableEstimator(BaseEstimator):
    """An estimator whose ``fit`` calls :meth:`_read`."""

    def _read(self, X: Any, *, screen: bool = True, derive: bool = False, takes_matrix: bool = False) -> Table:
        """Read the training rows, and record their columns as scikit-learn asks."""
        if isinstance(X, Table):
            self.n_features_in_ = X.columns[0].width if X.columns else 0
            return X
        source = as_source(X)
        loaded = load_searchable(source) if takes_matrix else load_table(source, screen=screen, derive=derive)
        self.n_features_in_ = source.matrix.width if source.matrix else len(source.names)
        self.left_out_ = loaded.left_out
        self.__dict__.pop("feature_names_in_", None)
        if source.named:
            self.feature_names_in_ = np.array(source.names[: self.n_features_in_], dtype=object)
        return loaded.table

    def _read_labelled(self, X: Any, y: Any, sample_weight: Any = None) -> Dataset:
        """Read a classifier's training rows, and record its classes. A row that weighs nothing is as good as absent."""
        table = self._read(X, takes_matrix=True)
        y = in_row_order(y, table)
        labels = read_labels(column_or_1d(y, warn=True) if getattr(y, "ndim", 1) == 2 else y, len(table))
        data = Dataset(table, labels)
        if sample_weight is not None:
            weights = read_weights(in_row_order(sample_weight, X, "weights"), table).values
            present, codes = np.unique(labels.codes[weights > 0], return_inverse=True)
            labels = Labels(tuple(labels.classes[code] for code in present), codes)
            data = Dataset(table.take(weights > 0), labels, weights[weights > 0])
        self.classes_ = label_array(labels.classes)
        if self.classes_.dtype.kind == "f":
            check_classification_targets(self.classes_)
        return data.chosen_on(np.ones(len(data), bool))

    def _new_rows(self, X: Any) -> Source | Table:
        check_is_fitted(self)
        if isinstance(X, Table):
            return X
        source = as_source(X)
        if not source.named and len(source.names) != self.n_features_in_:
            raise InputError(
                f"X has {len(source.names)} features, but {type(self).__name__} "
                f"is expecting {self.n_features_in_} features as input."
            )
        return source

    def _rows_for(self, X: Any, fitted: str) -> Table:
        """The columns for the model in the attribute ``fitted``.

        No category is refused, since a fold of a grouped cross-validation looks just like a renaming.
        """
        rows = self._new_rows(X)
        model: RuleSet | ScoreTable = getattr(self, fitted)
        return read_new_rows(rows, model.inputs, model, check=warn_of_new_categories)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.sparse = isinstance(self, ClassifierMixin)  # A matrix's columns are chosen by the labels.
        return tags


class RuleEstimator(TableEstimator):
    """An estimator whose ``fit`` sets ``rules_``."""

    rules_: RuleSet

    def predict(self, X: Any) -> Values:
        """Answer each row by the first rule that it meets.

        Parameters
        ----------
        X : table
            A data frame, an array, or a mapping of column names to one row's values or to columns.

        Returns
        -------
        ndarray
            Each row's outcome.
        """
        rows = self._rows_for(X, "rules_")
        return self.rules_.predict(rows)


class RuleClusterer(ClusterMixin, RuleEstimator):
    """A clusterer whose ``fit`` ends in :meth:`_keep`."""

    def _keep(self, rules: RuleSet, table: Table, truth: Any = None) -> None:
        """Store the rules and their answers, with counts against ``truth``, or else against those answers."""
        if truth is not None or rules.task == "number":
            self.labels_, self.rules_ = rules.predict(table), rules.counted(table, truth)
            return
        fired, ids = rules.fired(table), np.array([rule.outcome for rule in rules])
        self.labels_, classes = ids[fired], np.unique(ids)
        sizes = np.bincount(fired, minlength=len(rules))
        tally = np.where(ids[:, None] == classes, sizes[:, None], 0)
        self.rules_ = rules.tallied(tally, classes.tolist())

    def fit_predict(self, X: Any, y: Any = None) -> Values:
        """Fit the rules, and answer the same rows.

        Parameters
        ----------
        X : table
            A data frame, an array, or a mapping of column names to one row's values or to columns.
        y : array-like, optional
            Passed on to ``fit``.

        Returns
        -------
        ndarray
            ``labels_``.
        """
        return self.fit(X, y).labels_

    def explain(self, row: Any = None) -> Any:
        """Give the rules, or explain the answer for one row.

        Parameters
        ----------
        row : mapping, sequence or table of one row, optional
            One row's values, by column name or in the order of the fitted table.

        Returns
        -------
        RuleSet or Reason
            The rules, or the rule that the row meets and the earlier ones that it escapes.
        """
        check_is_fitted(self)
        return self.rules_ if row is None else self.rules_.why(row)

    def plot(self, row: Any = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the tree, with the path of one row if given.

        Parameters
        ----------
        row : mapping, sequence or table of one row, optional
            One row's values, by column name or in the order of the fitted table.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from ..report.plots.tree import plot_tree

        check_is_fitted(self)
        return plot_tree(self.rules_, row, ax)

    def score(self, X: Any, y: Any, metric: str | None = None) -> Score | Values:
        """Score the answers on some rows.

        Parameters
        ----------
        X : table
            A data frame, an array, or a mapping of column names to one row's values or to columns.
        y : array-like
            What to compare the answers with.
        metric : str, optional
            One of those of :meth:`RuleSet.score`. By default the adjusted Rand index for cluster ids, accuracy for
            labels, or R2 for numbers.

        Returns
        -------
        Score or ndarray
            A float that says what it measures, or a matrix for ``confusion``.
        """
        rows = self._rows_for(X, "rules_")
        return score(
            self.rules_, X, y, metric or ("adjusted_rand" if self.rules_.task == "cluster" else None), rows=rows
        )

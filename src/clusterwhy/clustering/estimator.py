"""What the clusterers that end in a rule set share."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from ..rules.estimator import RuleEstimator
from ..rules.ruleset import RuleSet
from ..table.table import Table, Values

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RuleClusterer(ClusterMixin, RuleEstimator):
    """A clusterer whose ``fit`` ends in :meth:`_keep`."""

    def _keep(self, rules: RuleSet, table: Table, truth: Any = None) -> None:
        """Store the rules and their answers, with counts against ``truth``, or else against those answers."""
        if truth is not None or rules.task == "number":
            self.labels_, self.rules_ = rules.predict(table), rules.counted(table, truth)
            return
        fired, ids = rules.fired(table), np.array([rule.outcome for rule in rules])
        self.labels_, classes = ids[fired], np.unique(ids)
        tally = np.bincount(fired, minlength=len(rules))[:, None] * (ids[:, None] == classes)
        self.rules_ = rules.tallied(tally, classes.tolist())

    def fit_predict(self, X: Any, y: Any = None) -> Values:
        return self.fit(X, y).labels_

    def explain(self, row: Any = None) -> Any:
        """The rules, or for one row of values, the rule that it meets and the earlier ones that it escapes."""
        check_is_fitted(self)
        return self.rules_ if row is None else self.rules_.why(row)

    def plot(self, row: Any = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the tree, with the path of one row of values if given."""
        from ..report.tree_plot import plot_tree

        return plot_tree(self.explain(), row, ax)

    def score(self, X: Any, y: Any, metric: str | None = None) -> Any:
        """A score against ``y``: by default the adjusted Rand index for cluster ids, accuracy for labels, or R2."""
        rows = self._new_rows(X)
        return self.rules_.score(rows, y, metric or ("adjusted_rand" if self.rules_.task == "cluster" else None))

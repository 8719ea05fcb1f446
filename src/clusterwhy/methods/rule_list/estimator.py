"""The rule list as a scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import ClassifierMixin

from ...analysis.rule_list import fit_rule_list
from ...data.sampling import as_generator
from ...models.estimator import RuleEstimator
from ...support.progress import stage


@dataclass(repr=False, eq=False)
class RuleList(ClassifierMixin, RuleEstimator):
    """The most faithful ordered list of rules within a budget of comparisons.

    Categories, dates and missing values are used as they come. Identifiers, free text and constants are left out.

    Parameters
    ----------
    max_comparisons : int or None, default=None
        The budget: one bound or one listed category is one comparison. None picks the size at the knee of fidelity
        against size, and then adds a rule for each small cluster that a short rule can pick out.
    random_state : int or None, default=0
        Seeds the search. The result does not depend on the number of threads.

    Attributes
    ----------
    rules_ : RuleSet
        Its counts are those of the training rows.
    classes_ : ndarray of shape (n_classes,)
    left_out_ : dict of str to str
        Each column that was not used, with the reason.

    Examples
    --------
    >>> import clusterwhy as cw
    >>> cw.RuleList().fit({"age": [21, 25, 28, 61, 67, 70, 64]}, ["young"] * 3 + ["old"] * 4).rules_
    if age <= 40 then young
    else old
    """

    max_comparisons: int | None = None
    random_state: int | None = 0

    @stage("Searching for rules")
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the rules that give each row its label.

        Parameters
        ----------
        X : table
            A pandas, polars or pyarrow table, a NumPy array, a SciPy sparse matrix or an AnnData.
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), default=None
            How many rows each one stands for: zero or more.

        Returns
        -------
        self
        """
        data = self._read_labelled(X, y, sample_weight)
        rules, _ = fit_rule_list(data.as_plain_rows(), self.max_comparisons, as_generator(self.random_state))
        self.rules_ = rules if data.weights is None else rules.counted(data.table, data.labels, data.weights)
        return self

"""The rule list as a scikit-learn classifier."""

from typing import Any, Self

from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ...analysis.rule_list import KneeSearch
from ...analysis.smoothing import smooth_rules
from ...data.labels import label_array, read_labels
from ...data.sampling import as_generator
from ...models.estimator import RuleEstimator
from ...search.rule_list import MAX_COMPARISONS, find_rules
from ...support.errors import check_between, check_whole


class RuleList(ClassifierMixin, RuleEstimator):
    """The most faithful ordered list of rules within a budget of comparisons.

    Categories, dates and gaps are used as they come. Identifiers, free text and constant columns are left out.

    Parameters
    ----------
    max_comparisons
        The budget: one bound or one listed category is one comparison. None picks the size at the knee of fidelity
        against size, and then adds a rule for each small cluster that a short rule can pick out.
    random_state
        Seeds the search. The result does not depend on the number of threads.

    Attributes
    ----------
    rules_ : RuleSet
        Its counts are those of the training rows.
    classes_ : ndarray
    left_out_ : dict
        Each column that was not used, with the reason.
    """

    def __init__(self, max_comparisons: int | None = None, random_state: int | None = 0) -> None:
        self.max_comparisons = max_comparisons
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Search for the rules that give each row of ``X`` its label in ``y``."""
        if self.max_comparisons is not None:
            check_whole("max_comparisons", self.max_comparisons, 0)
            check_between("max_comparisons", self.max_comparisons, 0, MAX_COMPARISONS)
        table = self._read(X)
        labels = read_labels(column_or_1d(y, warn=True) if getattr(y, "ndim", 1) == 2 else y, len(table))
        self.classes_ = label_array(labels.classes)
        if self.classes_.dtype.kind == "f":
            check_classification_targets(self.classes_)
        budget, rng = self.max_comparisons, as_generator(self.random_state)
        if budget is None:
            self.rules_ = KneeSearch(table, labels, rng).rules(table, labels)
        else:
            self.rules_ = smooth_rules(find_rules(table, labels, budget, rng), table, labels, budget, rng)
        return self

"""The rule list as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from ..rules.estimator import RuleEstimator
from ..search.rule_list import find_rules
from ..table.labels import label_array, read_labels
from ..table.sampling import as_generator


class RuleList(ClassifierMixin, RuleEstimator):
    def __init__(self, max_comparisons: int | None = None, random_state: int | None = 0) -> None:
        self.max_comparisons = max_comparisons
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        table = self._read(X)
        labels = read_labels(y, len(table))
        self.classes_ = label_array(labels.classes)
        self.rules_ = find_rules(table, labels, self.max_comparisons, as_generator(self.random_state))
        return self

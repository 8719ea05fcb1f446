"""What the scikit-learn estimators that end in a rule set share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..support.errors import InputError
from ..table.loading import load_table
from ..table.source import Source, as_source
from ..table.table import Table, Values
from .ruleset import RuleSet


class RuleEstimator(BaseEstimator):
    """An estimator whose ``fit`` calls :meth:`_read` and sets ``rules_``."""

    rules_: RuleSet

    def _read(self, X: Any, *, screen: bool = True) -> Table:
        """Read the training rows, and record their columns as scikit-learn asks."""
        if isinstance(X, Table):
            self.n_features_in_ = X.columns[0].width if X.columns else 0
            return X
        source = as_source(X)
        loaded = load_table(source, screen=screen)
        self.n_features_in_ = len(source.names)
        self.left_out_ = loaded.left_out
        self.__dict__.pop("feature_names_in_", None)
        if source.named:
            self.feature_names_in_ = np.array(source.names, dtype=object)
        return loaded.table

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

    def predict(self, X: Any) -> Values:
        """The outcome of the first rule that each row meets."""
        rows = self._new_rows(X)
        return self.rules_.predict(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

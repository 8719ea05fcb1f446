"""What PEDRO and CRASH share: asking the model once, holding rows out, and refitting the winner."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from ...data.sampling import as_generator
from ...data.target import Target, read_target
from ...models.ruleset import RuleSet
from ...support.arrays import Values
from ...support.errors import InputError, check_choice
from ..extraction.base import BaseExtractor
from ..extraction.oracle import Oracle
from .search import Limits, Trial, Tuner, held_out, loss_against

FidelityLoss = Callable[[RuleSet], float]

# Trials are fitted on at most three quarters of so many rows, and measured on the rest.
_SAMPLE = 8000


class ExtractorTuner(Tuner):
    """A tuner whose ``estimator`` imitates a model. It adds :meth:`_trials` and :meth:`_settings`."""

    _tunes: ClassVar[type[BaseExtractor]]

    estimator: Any
    objective: str
    random_state: int | None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Run the trials, and fit the winner on all rows.

        ``y`` holds true targets, which only ``objective="accuracy"`` needs. If the estimator has no model, it holds
        the model's saved answers.
        """
        if not isinstance(self.estimator, self._tunes):
            raise InputError(f"{type(self).__name__} tunes {self._tunes.__name__}(model), not {self.estimator!r:.60}.")
        check_choice("objective", self.objective, ("fidelity", "accuracy"))
        if self.objective == "accuracy" and y is None:
            raise InputError("objective='accuracy' requires y to be passed, but the target y is None.")
        limits, rng, extractor = self._limits(), as_generator(self.random_state), clone(self.estimator)
        oracle, protected = extractor.consult(X, y)
        if reason := extractor.unsuited(oracle):
            raise InputError(reason)
        truth = None if y is None else read_target(oracle.table, y, oracle.target.output)
        goal = truth if truth and self.objective == "accuracy" else oracle.target
        sample = np.sort(rng.permutation(len(oracle.table))[:_SAMPLE])
        fitted, held = (sample[rows] for rows in held_out(len(sample), oracle.target.take(sample), rng))
        loss = partial(loss_against, table=oracle.table.take(held), target=goal.take(held))
        trials = self._trials(clone(extractor), oracle.take(fitted), loss, limits, _own_error(oracle.target, truth))
        self._keep(trials, lambda best: extractor.set_params(**self._settings(best)).fit_oracle(oracle, protected))
        self.n_queries_ = oracle.n_queries
        return self

    @property
    def n_features_in_(self) -> int:  # type: ignore[override]
        return self.best_estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Values:  # type: ignore[override]
        return self.best_estimator_.feature_names_in_

    def _trials(
        self, extractor: Any, oracle: Oracle, loss: FidelityLoss, limits: Limits, own_error: float
    ) -> list[Trial]:
        """``own_error`` is the model's against true targets, in the unit of thresholds, or 0 if there are none."""
        raise NotImplementedError

    def _settings(self, trial: Trial) -> dict[str, Any]:
        """The estimator's parameters for a trial."""
        raise NotImplementedError

    def score(self, X: Any, y: Any = None, metric: str | None = None) -> Any:
        """The best estimator's fidelity to the model on these rows, or its accuracy against true targets ``y``."""
        self._new_rows(X)
        return self.best_estimator_.score(X, y, metric)


def _own_error(answers: Target, truth: Target | None) -> float:
    if truth is None:
        return 0.0
    if answers.labels and truth.labels:
        return float(np.mean(answers.labels.to_array() != truth.labels.to_array()))
    return float(np.abs(answers.values - truth.values).mean()) / answers.span

"""CRASH: choosing the clusterer, components, depth and error threshold of CReEPy."""

import math
from typing import Any, Literal

from ...data.sampling import as_generator
from ...support.errors import check_whole
from ..extraction.creepy import CLUSTERERS, CReEPy
from ..extraction.oracle import Oracle
from .extractors import ExtractorTuner, FidelityLoss
from .orchid import box_trials
from .search import Limits, Trial

# A few hundred rows support no more rules than this.
_MOST_RULES = 30


class CRASH(ExtractorTuner):
    """Picks ``clustering``, ``max_components``, ``max_depth`` and ``error_threshold`` for CReEPy.

    All trials are measured on one held-out quarter of the rows: the share of wrong labels, or the mean absolute error.

    Parameters
    ----------
    estimator
        ``CReEPy(model)``. It is not changed.
    max_rules
        The most rules that the result may have. By default the estimator's limit, or else 30.
    objective
        Whether the loss is against the model's answers (``"fidelity"``) or against ``y`` (``"accuracy"``).
    max_components
        The most mixture components to try. Trials with ``c`` components are fitted on ``100 * c`` rows.
    max_depth, patience, max_error_increase, min_rule_decrease, readability_tradeoff
        As for :class:`clusterwhy.OrCHiD`.

    Attributes
    ----------
    best_estimator_, rules_
        The winner, fitted on all rows, and its rules.
    results_ : list of dict
        Each trial's ``clustering``, ``max_components``, ``depth``, ``threshold``, ``loss``, ``rules`` and ``score``.
    best_by_score_, best_by_loss_, best_by_rules_ : dict
        The best trial by each measure.
    n_queries_ : int
        The rows that the model was asked about, in all.
    """

    _tunes = CReEPy

    def __init__(
        self,
        estimator: CReEPy | None = None,
        max_rules: int | None = None,
        *,
        objective: Literal["fidelity", "accuracy"] = "fidelity",
        max_components: int = 5,
        max_depth: int = 10,
        patience: int = 5,
        max_error_increase: float = 1.2,
        min_rule_decrease: float = 0.9,
        readability_tradeoff: float = 0.1,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.max_rules = max_rules
        self.objective = objective
        self.max_components = max_components
        self.max_depth = max_depth
        self.patience = patience
        self.max_error_increase = max_error_increase
        self.min_rule_decrease = min_rule_decrease
        self.readability_tradeoff = readability_tradeoff
        self.random_state = random_state

    def _trials(
        self, extractor: CReEPy, oracle: Oracle, loss: FidelityLoss, limits: Limits, own_error: float
    ) -> list[Trial]:
        check_whole("max_components", self.max_components, 2)
        oracle, trials = extractor.heeded(oracle), []
        for clustering in CLUSTERERS:
            best = math.inf
            for n_components in range(2, self.max_components + 1):
                settings = {"clustering": clustering, "max_components": n_components}
                sample = oracle.sample(100 * n_components, as_generator(self.random_state))
                root = extractor.set_params(**settings).root_region(sample)
                found = box_trials(root, loss, limits, self._max_rules, **settings)
                trials += found
                if not 0 < (reached := min(trial.score for trial in found)) < best:
                    break
                best = reached
        return trials

    @property
    def _max_rules(self) -> int:
        assert self.estimator is not None
        return min(filter(None, (self.max_rules, self.estimator.max_rules)), default=_MOST_RULES)

    def _settings(self, trial: Trial) -> dict[str, Any]:
        return {
            "max_depth": trial.depth,
            "error_threshold": trial.threshold,
            "max_rules": self._max_rules,
            **trial.others,
        }

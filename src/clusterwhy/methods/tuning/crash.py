"""CRASH: choosing the clusterer, components, depth and error threshold of CReEPy."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ...data.sampling import as_generator
from ...support.errors import check_whole
from ..extraction.creepy import CLUSTERERS, CReEPy, drop_unimportant, make_creepy_root
from ..extraction.oracle import Oracle
from .orchid import run_box_trials
from .search import ExtractorTuner, HeldOutLoss, Limits, Trial

# A few hundred rows support no more rules than this.
_MOST_RULES = 30
# A trial's sample grows with its mixture, so that each component has rows enough for a covariance.
_ROWS_PER_COMPONENT = 100


@dataclass(repr=False, eq=False)
class CRASH(ExtractorTuner):
    """Picks ``clustering``, ``max_components``, ``max_depth`` and ``error_threshold`` for CReEPy.

    All trials are measured on one held-out quarter of the rows: the share of wrong labels, or the mean absolute error.

    Parameters
    ----------
    estimator : CReEPy, default=None
        ``CReEPy(model)``, which must be given. It is cloned, and its other parameters, such as ``boxes``, are kept.
    max_rules : int, optional
        The most rules that the result may have. By default the estimator's limit, or else 30.
    objective : {"fidelity", "accuracy"}, default="fidelity"
        Whether the loss is against the model's answers (``"fidelity"``) or against ``y`` (``"accuracy"``).
    max_components : int, default=5
        The most mixture components to try. Trials with ``c`` components are fitted on ``100 * c`` rows.
    max_depth : int, default=10
        The greatest depth to try.
    patience : int, default=5
        How many thresholds that bring no progress are tried at each depth.
    max_error_increase : float, default=1.2
        A depth is left once the loss is this many times that of its first trial.
    min_rule_decrease : float, default=0.9
        To count as progress, a trial needs no more than this share of the previous one's rules.
    readability_tradeoff : float, default=0.1
        A trial's score is ``loss * ceil(rules * readability_tradeoff)``, and the lowest wins.
    random_state : int or None, default=0
        Seeds the choice of rows for the trials.

    Attributes
    ----------
    best_estimator_ : CReEPy
        The winner, fitted on all rows.
    rules_ : RuleSet
        The winner's rules.
    results_ : list of dict
        Each trial's ``clustering``, ``max_components``, ``depth``, ``threshold``, ``loss``, ``rules`` and ``score``.
    best_by_score_, best_by_loss_, best_by_rules_ : dict
        The best trial by each measure.
    n_queries_ : int
        The rows that the model was asked about, in all.

    Examples
    --------
    >>> import clusterwhy as cw
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    >>> def model(rows):
    ...     return rows[:, 0] > 0
    >>> tuner = cw.CRASH(cw.CReEPy(model), max_rules=3).fit(X)
    >>> len(tuner.rules_)
    2
    """

    _tunes = CReEPy

    estimator: CReEPy | None = None
    _: KW_ONLY
    max_components: int = 5

    def _run_trials(
        self, extractor: CReEPy, oracle: Oracle, loss: HeldOutLoss, limits: Limits, own_error: float
    ) -> list[Trial]:
        check_whole("max_components", self.max_components, 2)
        oracle = drop_unimportant(extractor, oracle)
        trials = []
        for clustering in CLUSTERERS:
            best = math.inf
            for n_components in range(2, self.max_components + 1):
                settings = {"clustering": clustering, "max_components": n_components}
                sample = oracle.sample(_ROWS_PER_COMPONENT * n_components, as_generator(self.random_state))
                root = make_creepy_root(extractor.set_params(**settings), sample)
                found = run_box_trials(root, loss, limits, self._max_rules, **settings)
                trials += found
                reached = min(trial.score for trial in found)
                if not 0 < reached < best:
                    break
                best = reached
        return trials

    @property
    def _max_rules(self) -> int:
        assert self.estimator is not None
        return min(filter(None, (self.max_rules, self.estimator.max_rules)), default=_MOST_RULES)

    def _settings(self, depth: int, threshold: float) -> dict[str, Any]:
        return {"max_depth": depth, "error_threshold": threshold, "max_rules": self._max_rules}

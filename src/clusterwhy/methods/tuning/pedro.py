"""PEDRO: choosing the strategy, depth and threshold of GridEx or GridREx."""

import itertools
import math
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

from ...data.sampling import as_generator
from ...search.outcomes import region_error
from ...support.arrays import Floats
from ...support.errors import check_whole
from ..extraction.gridex import GridEx, GridStrategy, count_parts
from ..extraction.oracle import Oracle
from .search import FIRST_THRESHOLD_DIVISOR, ExtractorTuner, HeldOutLoss, Limits, Steps, Trial, search

# PSyKE's schedule: the most cells of one split, and the adaptive strategies, each as {least importance: parts}.
_MOST_CELLS = 200
_ADAPTIVE: list[GridStrategy] = [
    *({least: parts} for least, parts in itertools.product((0.99, 0.75, 0.67, 0.5, 0.3), (2, 3, 5, 10))),
    *({lower: 2, upper: 3} for lower, upper in ((0.33, 0.67), (0.25, 0.75), (0.1, 0.9))),
]


@dataclass(repr=False, eq=False)
class PEDRO(ExtractorTuner):
    """Picks ``strategy``, ``depth`` and ``threshold`` for GridEx or GridREx.

    The loss is measured on a held-out quarter of the rows: the share of wrong labels, or the mean absolute error.

    Parameters
    ----------
    estimator : GridEx or GridREx, default=None
        ``GridEx(model)`` or ``GridREx(model)``, which must be given. It is not changed.
    max_rules : int, optional
        The most rules that the result may have.
    objective : {"fidelity", "accuracy"}, default="fidelity"
        Whether the loss is against the model's answers (``"fidelity"``) or against ``y`` (``"accuracy"``).
    min_examples : int, default=25
        It replaces the estimator's, in the trials and in the result. So does a ``max_cells`` of 200.
    max_trials : int, default=150
        No further strategy is started after so many trials.
    max_depth : int, default=3
        The greatest depth to try.
    patience : int, default=3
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
    best_estimator_ : GridEx or GridREx
        The winner, fitted on all rows.
    rules_ : RuleSet
        The winner's rules.
    results_ : list of dict
        Each trial's ``strategy``, ``depth``, ``threshold``, ``loss``, ``rules`` and ``score``.
    best_by_score_, best_by_loss_, best_by_rules_ : dict
        The best trial by each measure.
    n_queries_ : int
        The rows that the model was asked about, in all.

    References
    ----------
    F. Sabbatini and R. Calegari (2022).

    Examples
    --------
    >>> import clusterwhy as cw
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    >>> def model(rows):
    ...     return rows[:, 0] > 0
    >>> tuner = cw.PEDRO(cw.GridEx(model), max_rules=3).fit(X)
    >>> tuner.rules_.columns
    ('x0',)
    """

    _tunes = GridEx

    estimator: GridEx | None = None
    _: KW_ONLY
    min_examples: int = 25
    max_trials: int = 150
    max_depth: int = 3
    patience: int = 3

    def _run_trials(
        self, extractor: GridEx, oracle: Oracle, loss: HeldOutLoss, limits: Limits, own_error: float
    ) -> list[Trial]:
        check_whole("max_trials", self.max_trials, 1)
        space, importances = extractor._make_space(oracle)
        budget = min(3 * 2 ** len(importances), _MOST_CELLS)
        candidates = list_strategies(importances, budget)
        mean_cells = sum(n_cells for _, n_cells in candidates) / len(candidates)
        first = own_error / 2 or region_error(space.oracle.table, oracle.target) / FIRST_THRESHOLD_DIVISOR

        def attempt(strategy: GridStrategy, depth: int, threshold: float) -> tuple[float, int]:
            extractor.set_params(strategy=strategy, **self._settings(depth, threshold))
            rules = extractor._search_boxes(space, importances, as_generator(extractor.random_state))
            return loss(rules), len(rules)

        trials: list[Trial] = []
        for strategy, n_cells in candidates:
            if len(trials) < self.max_trials:
                is_small = n_cells <= mean_cells
                steps = Steps(first, step=first, unit=oracle.target.span, restores=is_small, most_rules=budget)
                trials += search(partial(attempt, strategy), steps, limits, strategy=strategy)
        return trials

    def _settings(self, depth: int, threshold: float) -> dict[str, Any]:
        return {"depth": depth, "threshold": threshold, "min_examples": self.min_examples, "max_cells": _MOST_CELLS}


def list_strategies(importances: Floats, budget: int) -> list[tuple[GridStrategy, int]]:
    """The strategies that fit the budget and differ from each other, with their numbers of cells, fewest first."""
    n_columns = len(importances)
    fixed = [parts for parts in (2, 3) if max(3 * 2**n_columns, parts**n_columns) <= _MOST_CELLS]
    found: dict[tuple[int, ...], GridStrategy] = {}
    for strategy in [*fixed, *_ADAPTIVE]:
        parts = tuple(count_parts(strategy, importances).tolist())
        if strategy in fixed or math.prod(parts) < budget:
            found.setdefault(parts, strategy)
    if not found:  # Columns that tie for the top can put every strategy over the budget.
        return [("top", 2)]
    return sorted(((strategy, math.prod(parts)) for parts, strategy in found.items()), key=lambda pair: pair[1])

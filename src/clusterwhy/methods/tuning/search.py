"""The search over depth and error threshold behind OrCHiD, PEDRO and CRASH."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...data.sampling import stratified_folds
from ...data.table import Table
from ...data.target import Target
from ...models.estimator import RuleEstimator
from ...models.ruleset import RuleSet
from ...support.arrays import Indices
from ...support.errors import InputError, check_between, check_whole

# Fits a depth and a threshold, and gives the held-out loss and the number of rules.
Attempt = Callable[[int, float], tuple[float, int]]

_MOST_TRIALS_AT_A_DEPTH = 40


class Trial(NamedTuple):
    """One fit. ``others`` holds whatever else the tuner varied, such as a grid's strategy."""

    depth: int
    threshold: float
    loss: float
    rules: int
    score: float
    others: Mapping[str, Any]

    def as_row(self) -> dict[str, Any]:
        return {**self.others, **{name: getattr(self, name) for name in self._fields[:-1]}}


@dataclass(frozen=True)
class Limits:
    """The parameters that all tuners have. See :class:`clusterwhy.OrCHiD`."""

    max_rules: int | None
    max_depth: int
    patience: int
    max_error_increase: float
    min_rule_decrease: float
    readability_tradeoff: float

    def __post_init__(self) -> None:
        if self.max_rules is not None:
            check_whole("max_rules", self.max_rules, 1)
        check_whole("max_depth", self.max_depth, 1)
        check_whole("patience", self.patience, 1)
        check_between("max_error_increase", self.max_error_increase, 1)
        check_between("min_rule_decrease", self.min_rule_decrease, 0, 1)
        check_between("readability_tradeoff", self.readability_tradeoff, 0, 1e6)

    def score(self, loss: float, rules: int) -> float:
        """Lower is better. Rules beyond ``max_rules`` score infinity."""
        if self.max_rules is not None and rules > self.max_rules:
            return math.inf
        return loss * max(1, math.ceil(round(rules * self.readability_tradeoff, 9)))


class Steps(NamedTuple):
    """How the threshold rises at each depth.

    Attributes
    ----------
    unit
        If given, a trial that costs patience may widen the step, and its loss over this is in the unit of thresholds.
    restores
        Whether a trial that costs no patience gives back what was spent.
    most_rules
        A trial with more rules than this ends the search.
    """

    first: float
    step: float
    unit: float | None = None
    restores: bool = False
    most_rules: float = math.inf


def search(attempt: Attempt, steps: Steps, limits: Limits, **others: Any) -> list[Trial]:
    """Try thresholds at each depth from 1, until a depth fails to beat the best score."""
    trials: list[Trial] = []
    best = math.inf
    for depth in range(1, limits.max_depth + 1):
        found = list(_at_depth(attempt, depth, steps, limits, others))
        trials += found
        reached = min(trial.score for trial in found)
        if not 0 < reached < best or found[-1].rules > steps.most_rules:
            break
        best = reached
    return trials


def _at_depth(attempt: Attempt, depth: int, steps: Steps, limits: Limits, others: Mapping[str, Any]) -> Iterator[Trial]:
    threshold, step, patience = steps.first, steps.step, limits.patience
    allowed: list[Trial] = []
    for _ in range(_MOST_TRIALS_AT_A_DEPTH):
        threshold = float(f"{threshold:.3g}")
        loss, rules = attempt(depth, threshold)
        yield (trial := Trial(depth, threshold, loss, rules, limits.score(loss, rules), others))
        if rules == 1 or rules > steps.most_rules:
            return
        if trial.score == math.inf:  # Too many rules: hurry on to thresholds that give fewer.
            threshold = max(threshold + step, 1.5 * threshold, 1e-3)
            continue
        allowed.append(trial)
        if not loss or not step or loss > limits.max_error_increase * allowed[0].loss:
            return
        if len(allowed) > 1 and _is_progress(allowed[-2], trial, limits):
            patience = limits.patience if steps.restores else patience
        elif not (patience := patience - 1):
            return
        elif steps.unit:
            step = max(step, abs(loss / steps.unit - threshold) / patience)
        threshold += step


def _is_progress(previous: Trial, trial: Trial, limits: Limits) -> bool:
    is_worth_it = previous.loss / trial.loss > trial.rules / previous.rules
    return is_worth_it and trial.rules <= math.ceil(previous.rules * limits.min_rule_decrease)


def ranked(trials: Sequence[Trial]) -> list[Trial]:
    """The trials within ``max_rules``, best score first. Ties go to fewer rules, then to less depth."""
    return sorted((t for t in trials if t.score < math.inf), key=lambda t: (t.score, t.rules, t.depth))


def held_out(n_rows: int, target: Target | None, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Rows to fit on, and a quarter to measure on, with every label in proportion. A handful of rows serve as both."""
    if n_rows < 12:
        return np.arange(n_rows), np.arange(n_rows)
    classes = np.zeros(n_rows, np.intp) if target is None or target.is_numeric else target.values
    is_held = stratified_folds(classes, 4, rng) == 3
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def loss_against(rules: RuleSet, table: Table, target: Target) -> float:
    """The share of wrong labels, or the mean absolute error in the target's units."""
    answers = rules.predict(table)
    if target.labels is not None:
        return float(np.mean(answers != target.labels.to_array()))
    loss = float(np.abs(answers - target.values).mean())
    return loss if loss > 1e-9 * target.span else 0.0  # A perfect formula still leaves a rounding error.


class Tuner(RuleEstimator):
    """An estimator that has the fields of :class:`Limits` as parameters, and whose ``fit`` ends in :meth:`_keep`."""

    def _limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.__dataclass_fields__})

    def _keep(self, trials: Sequence[Trial], refit: Callable[[Trial], Any]) -> None:
        """Store the trials, and the best one whose fit on all rows still keeps to ``max_rules``."""
        order, limits = ranked(trials), self._limits()
        for trial in order:
            estimator = refit(trial)
            if limits.score(0, len(estimator.rules_)) < math.inf:
                break
        else:
            raise InputError(f"No setting that was tried gives at most {limits.max_rules} rules. Raise max_rules.")
        self.results_ = [tried.as_row() for tried in trials]
        self.best_by_score_ = trial.as_row()
        self.best_by_loss_ = min(order, key=lambda t: (t.loss, t.rules)).as_row()
        self.best_by_rules_ = min(order, key=lambda t: (t.rules, t.loss)).as_row()
        self.best_estimator_, self.rules_ = estimator, estimator.rules_

    def score(self, X: Any, y: Any, metric: str | None = None) -> Any:
        """The best estimator's score."""
        rows = self._new_rows(X)
        return self.best_estimator_.score(rows, y, metric)

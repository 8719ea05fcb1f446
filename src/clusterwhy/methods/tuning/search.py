"""The search over depth and error threshold behind OrCHiD, PEDRO and CRASH, and the classes that run it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from sklearn.base import clone

from ...data.sampling import as_generator, stratified_folds
from ...data.table import Table
from ...data.target import Target
from ...models.estimator import RuleEstimator
from ...models.ruleset import RuleSet
from ...support.arrays import Indices, Values
from ...support.errors import InputError, check_between, check_choice, check_whole
from ...support.options import option
from ...support.progress import stage
from ..extraction.base import BaseExtractor
from ..extraction.oracle import Oracle

# Fits a depth and a threshold, and gives the held-out loss and the number of rules.
Attempt = Callable[[int, float], tuple[float, int]]
HeldOutLoss = Callable[[RuleSet], float]

# Thresholds start this many times below a shallow fit's error, where nearly every region is split.
FIRST_THRESHOLD_DIVISOR = 20
# Trials with too many rules cost no patience, so this ends them. Each raises the threshold by the factor, from a floor.
_MOST_TRIALS_AT_A_DEPTH, _HURRY_FACTOR, _HURRY_FLOOR = 40, 1.5, 1e-3
# One fold is held out, unless it would have fewer than three rows.
_FOLDS, _FEWEST_ROWS = 4, 12
# As a share of the target's range: what even a perfect formula leaves.
_ROUNDING_ERROR = 1e-9
# An extractor's trials are fitted on at most three quarters of so many rows, and measured on the rest.
_SAMPLE = 8000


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
    """The parameters of a :class:`Tuner` that steer the search, once checked."""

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
        cost = round(rules * self.readability_tradeoff, 9)  # Or a rounding error could lift it past a whole number.
        return loss * max(1, math.ceil(cost))


class Steps(NamedTuple):
    """How the threshold rises at each depth.

    Attributes
    ----------
    unit : float or None
        If given, a trial that costs patience may widen the step, and its loss over this is in the unit of thresholds.
    restores : bool
        Whether a trial that costs no patience gives back what was spent.
    most_rules : float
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
        found = list(_try_depth(attempt, depth, steps, limits, others))
        trials += found
        reached = min(trial.score for trial in found)
        if not 0 < reached < best or found[-1].rules > steps.most_rules:
            break
        best = reached
    return trials


def _try_depth(
    attempt: Attempt, depth: int, steps: Steps, limits: Limits, others: Mapping[str, Any]
) -> Iterator[Trial]:
    threshold, step, patience = steps.first, steps.step, limits.patience
    allowed: list[Trial] = []
    for _ in range(_MOST_TRIALS_AT_A_DEPTH):
        threshold = float(f"{threshold:.3g}")  # Short enough to be typed back in.
        loss, rules = attempt(depth, threshold)
        trial = Trial(depth, threshold, loss, rules, score=limits.score(loss, rules), others=others)
        yield trial
        if rules == 1 or rules > steps.most_rules:
            return
        if trial.score == math.inf:  # Too many rules: hurry on to thresholds that give fewer.
            threshold = max(threshold + step, _HURRY_FACTOR * threshold, _HURRY_FLOOR)
            continue
        allowed.append(trial)
        if not loss or not step or loss > limits.max_error_increase * allowed[0].loss:
            return
        if len(allowed) > 1 and _is_progress(allowed[-2], trial, limits):
            if steps.restores:
                patience = limits.patience
        else:
            patience -= 1
            if not patience:
                return
            if steps.unit:
                step = max(step, abs(loss / steps.unit - threshold) / patience)
        threshold += step


def _is_progress(previous: Trial, trial: Trial, limits: Limits) -> bool:
    is_worth_it = previous.loss / trial.loss > trial.rules / previous.rules
    return is_worth_it and trial.rules <= math.ceil(previous.rules * limits.min_rule_decrease)


def rank_trials(trials: Sequence[Trial]) -> list[Trial]:
    """The trials within ``max_rules``, best score first. Ties go to fewer rules, then to less depth."""
    return sorted((t for t in trials if t.score < math.inf), key=lambda t: (t.score, t.rules, t.depth))


def held_out(n_rows: int, target: Target | None, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Rows to fit on, and a quarter to measure on, with every label in proportion. A handful of rows serve as both."""
    if n_rows < _FEWEST_ROWS:
        return np.arange(n_rows), np.arange(n_rows)
    classes = np.zeros(n_rows, np.intp) if target is None or target.is_numeric else target.values
    is_held = stratified_folds(classes, _FOLDS, rng) == _FOLDS - 1
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def loss_against(rules: RuleSet, table: Table, target: Target) -> float:
    """The share of wrong labels, or the mean absolute error in the target's units."""
    answers = rules.predict(table)
    if target.labels is not None:
        return float(np.mean(answers != target.labels.to_array()))
    loss = float(np.abs(answers - target.values).mean())
    return loss if loss > _ROUNDING_ERROR * target.span else 0.0


@dataclass(repr=False, eq=False)
class Tuner(RuleEstimator):
    """The parameters that all tuners have, which :class:`clusterwhy.OrCHiD` describes.

    Its ``fit`` ends in :meth:`_keep_best`.
    """

    estimator: Any = None
    max_rules: int | None = None
    _: KW_ONLY
    max_depth: int = 10
    patience: int = 5
    max_error_increase: float = 1.2
    min_rule_decrease: float = 0.9
    readability_tradeoff: float = 0.1
    random_state: int | None = 0

    def _limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.__dataclass_fields__})

    def _keep_best(self, trials: Sequence[Trial], refit: Callable[[Trial], Any]) -> None:
        """Store the trials, and the best one whose fit on all rows still keeps to ``max_rules``."""
        order, limits = rank_trials(trials), self._limits()
        for trial in order:
            estimator = refit(trial)
            if limits.score(0, len(estimator.rules_)) < math.inf:
                break
        else:
            raise InputError(f"No trial gives at most {limits.max_rules} rules. Raise {option('max_rules')}.")
        self.results_ = [tried.as_row() for tried in trials]
        self.best_by_score_ = trial.as_row()
        self.best_by_loss_ = min(order, key=lambda t: (t.loss, t.rules)).as_row()
        self.best_by_rules_ = min(order, key=lambda t: (t.rules, t.loss)).as_row()
        self.best_estimator_, self.rules_ = estimator, estimator.rules_


@dataclass(repr=False, eq=False, kw_only=True)
class ExtractorTuner(Tuner):
    """A tuner whose ``estimator`` imitates a model. It adds :meth:`_run_trials` and :meth:`_settings`."""

    _tunes: ClassVar[type[BaseExtractor]]

    objective: Literal["fidelity", "accuracy"] = "fidelity"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Run the trials, and fit the winner on all rows.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
            The rows to ask the model about.
        y : array of shape (n_rows,), optional
            True targets, for ``objective="accuracy"`` and an audit. If the estimator has no model, its saved answers.

        Returns
        -------
        self
        """
        if not isinstance(self.estimator, self._tunes):
            raise InputError(f"{type(self).__name__} tunes {self._tunes.__name__}(model), not {self.estimator!r:.60}.")
        check_choice("objective", self.objective, ("fidelity", "accuracy"))
        if self.objective == "accuracy" and y is None:
            raise InputError(f"{option('objective', 'accuracy')} requires y to be passed, but the target y is None.")
        limits = self._limits()
        rng = as_generator(self.random_state)
        extractor = clone(self.estimator)
        inquiry = extractor._query_model(X, y, truth=None if extractor.model is None else y)
        oracle, truth = extractor._prepare(inquiry.oracle), inquiry.truth
        goal = truth if truth and self.objective == "accuracy" else oracle.target
        sample = np.sort(rng.permutation(len(oracle.table))[:_SAMPLE])
        fitted, held = (sample[rows] for rows in held_out(len(sample), oracle.target.take(sample), rng))
        loss = partial(loss_against, table=oracle.table.take(held), target=goal.take(held))
        with stage("Trying settings"):
            trials = self._run_trials(
                clone(extractor), oracle.take(fitted), loss, limits, _own_error(oracle.target, truth)
            )

        def refit(best: Trial) -> BaseExtractor:
            extractor.set_params(**self._settings(best.depth, best.threshold), **best.others)
            return extractor._fit_inquiry(inquiry)

        self._keep_best(trials, refit)
        self.n_queries_ = oracle.n_queries
        return self

    @property
    def n_features_in_(self) -> int:  # type: ignore[override]
        """The number of columns seen in ``fit``."""
        return self.best_estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Values:  # type: ignore[override]
        """The names of the columns seen in ``fit``, if they had names."""
        return self.best_estimator_.feature_names_in_

    def _run_trials(
        self, extractor: Any, oracle: Oracle, loss: HeldOutLoss, limits: Limits, own_error: float
    ) -> list[Trial]:
        """``own_error`` is the model's against true targets, in the unit of thresholds, or 0 if there are none."""
        raise NotImplementedError

    def _settings(self, depth: int, threshold: float) -> dict[str, Any]:
        """The estimator's parameters for a trial, but for its ``others``."""
        raise NotImplementedError

    def score(self, X: Any, y: Any = None, metric: str | None = None) -> Any:
        """The best estimator's fidelity to the model on these rows, or its accuracy against true targets ``y``.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
            The rows to answer.
        y : array of shape (n_rows,), optional
            True targets.
        metric : str, optional
            As for :meth:`clusterwhy.RuleSet.score`.

        Returns
        -------
        float or ndarray
            The score, or the confusion matrix.
        """
        self._new_rows(X)
        return self.best_estimator_.score(X, y, metric)


def _own_error(answers: Target, truth: Target | None) -> float:
    if truth is None:
        return 0.0
    if answers.labels and truth.labels:
        return float(np.mean(answers.labels.to_array() != truth.labels.to_array()))
    return float(np.abs(answers.values - truth.values).mean()) / answers.span

"""OrCHiD: choosing the depth and error threshold of ExACT or CREAM."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.metrics import pairwise_distances, silhouette_score

from ...data.sampling import as_generator
from ...data.table import Table
from ...models.estimator import RuleClusterer
from ...models.ruleset import RuleSet
from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.progress import stage
from ..exact_cream.estimators import CREAM, BoxClusterer, Region, grow_rules, make_root
from .search import FIRST_THRESHOLD_DIVISOR, HeldOutLoss, Limits, Steps, Trial, Tuner, held_out, loss_against, search

# The silhouette needs every distance between its rows.
_SILHOUETTE_ROWS = 2000
# Within the patience, the thresholds rise by this share of a single split's error, as in PSyKE.
_THRESHOLD_RANGE = 0.75


@dataclass(repr=False, eq=False)
class OrCHiD(RuleClusterer, Tuner):
    """Picks ``max_depth`` and ``error_threshold`` for ExACT or CREAM, trading loss against the number of rules.

    The loss is measured on a held-out quarter of the rows: the share of wrong labels, the mean absolute error, or for
    cluster ids one minus the silhouette.

    Parameters
    ----------
    estimator : ExACT or CREAM, optional
        By default ``CREAM()``. It is cloned, and its other parameters, such as ``boxes``, are kept.
    max_rules : int, optional
        The most rules that the result may have.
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
    best_estimator_ : ExACT or CREAM
        The winner, fitted on all rows.
    rules_ : RuleSet
        The winner's rules.
    labels_ : ndarray of shape (n_rows,)
        The rules' answers for the training rows.
    results_ : list of dict
        Each trial's ``depth``, ``threshold``, ``loss``, ``rules`` and ``score``.
    best_by_score_, best_by_loss_, best_by_rules_ : dict
        The best trial by each measure.

    References
    ----------
    F. Sabbatini and R. Calegari (2023).

    Examples
    --------
    >>> import clusterwhy as cw
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> tuner = cw.OrCHiD(cw.CREAM(), max_rules=3).fit(X, y)
    >>> len(tuner.rules_), bool(tuner.score(X, y) > 0.9)
    (3, True)
    """

    estimator: BoxClusterer | None = None

    @stage("Trying settings")
    def fit(self, X: Any, y: Any = None) -> Self:
        """Run the trials, and fit the winner on all rows.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
            It may hold missing values, categories and dates.
        y : array of shape (n_rows,), optional
            Labels or numbers for the rules to give. Without them the rules give cluster ids.

        Returns
        -------
        self
        """
        if not isinstance(self.estimator, BoxClusterer | None):
            raise InputError(f"OrCHiD tunes ExACT() or CREAM(), not {self.estimator!r}.")
        limits = self._limits()
        rng = as_generator(self.random_state)
        clusterer = CREAM() if self.estimator is None else clone(self.estimator)
        clusterer.max_rules = min(filter(None, (self.max_rules, clusterer.max_rules)), default=None)
        table = self._read(X)
        task = make_root(clusterer, table, y).task
        fitted, held = held_out(len(table), task.target, rng)
        loss: HeldOutLoss
        if task.answers is None:
            held = rng.permutation(held)[:_SILHOUETTE_ROWS]
            distances = pairwise_distances(task.points(held)) if table.columns else np.empty((0, 0))
            loss = partial(_silhouette_loss, table=table.take(held), distances=distances)
        else:
            loss = partial(loss_against, table=table.take(held), target=task.answers.take(held))
        trials = run_box_trials(Region(task, fitted), loss, limits, clusterer.max_rules)
        self._keep_best(
            trials, lambda best: clusterer.set_params(max_depth=best.depth, error_threshold=best.threshold).fit(X, y)
        )
        self.labels_ = self.best_estimator_.labels_
        return self


def run_box_trials(
    root: Region, loss: HeldOutLoss, limits: Limits, max_rules: int | None, **others: Any
) -> list[Trial]:
    """OrCHiD's trials on the tree that ``root`` starts. No region is split twice, and no rule set measured twice."""
    loss_of = cache(loss)

    def attempt(depth: int, threshold: float) -> tuple[float, int]:
        rules = grow_rules(root, depth, threshold, max_rules)
        return loss_of(rules), len(rules)

    if (answers := root.task.answers) is not None:
        error = attempt(depth=1, threshold=0.0)[0] / answers.span
    else:
        sides = (root.division.inner, root.division.outer) if root.division else (root,)
        error = sum(side.error * len(side.rows) for side in sides) / len(root.rows)
    steps = Steps(first=error / FIRST_THRESHOLD_DIVISOR, step=_THRESHOLD_RANGE * error / limits.patience)
    return search(attempt, steps, limits, **others)


def _silhouette_loss(rules: RuleSet, table: Table, distances: Floats) -> float:
    clusters = rules.fired(table)
    if not 1 < len(np.unique(clusters)) < len(clusters):
        return 1.0
    return 1 - float(silhouette_score(distances, clusters, metric="precomputed"))

"""OrCHiD: choosing the depth and error threshold of ExACT or CREAM."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin, clone
from sklearn.metrics import pairwise_distances, silhouette_score
from sklearn.utils.validation import check_is_fitted

from ...data.sampling import as_generator
from ...data.table import Table
from ...models.ruleset import RuleSet
from ...support.arrays import Floats, Values
from ...support.errors import InputError
from ..exact_cream.estimators import CREAM, BoxClusterer
from ..exact_cream.regions import Region, grown
from .search import Limits, Steps, Trial, Tuner, held_out, loss_against, search

_SILHOUETTE_ROWS = 2000


class OrCHiD(ClusterMixin, Tuner):
    """Picks ``max_depth`` and ``error_threshold`` for ExACT or CREAM, trading loss against the number of rules.

    The loss is measured on a held-out quarter of the rows: the share of wrong labels, the mean absolute error, or for
    cluster ids one minus the silhouette.

    Parameters
    ----------
    estimator
        An :class:`ExACT` or a :class:`CREAM`, which is the default. It is not changed.
    max_rules
        The most rules that the result may have.
    max_depth
        The greatest depth to try.
    patience
        How many thresholds that bring no progress are tried at each depth.
    max_error_increase
        A depth is left once the loss is this many times that of its first trial.
    min_rule_decrease
        To count as progress, a trial needs no more than this share of the previous one's rules.
    readability_tradeoff
        A trial's score is ``loss * ceil(rules * readability_tradeoff)``, and the lowest wins.

    Attributes
    ----------
    best_estimator_, rules_, labels_
        The winner, fitted on all rows, with its rules and their answers.
    results_ : list of dict
        Each trial's ``depth``, ``threshold``, ``loss``, ``rules`` and ``score``.
    best_by_score_, best_by_loss_, best_by_rules_ : dict
        The best trial by each measure.

    References
    ----------
    F. Sabbatini and R. Calegari (2023).
    """

    def __init__(
        self,
        estimator: BoxClusterer | None = None,
        max_rules: int | None = None,
        *,
        max_depth: int = 10,
        patience: int = 5,
        max_error_increase: float = 1.2,
        min_rule_decrease: float = 0.9,
        readability_tradeoff: float = 0.1,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.max_rules = max_rules
        self.max_depth = max_depth
        self.patience = patience
        self.max_error_increase = max_error_increase
        self.min_rule_decrease = min_rule_decrease
        self.readability_tradeoff = readability_tradeoff
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Run the trials, and fit the winner on all rows."""
        if not isinstance(self.estimator, BoxClusterer | None):
            raise InputError(f"OrCHiD tunes ExACT() or CREAM(), not {self.estimator!r}.")
        limits, rng = self._limits(), as_generator(self.random_state)
        clusterer = CREAM() if self.estimator is None else clone(self.estimator)
        clusterer.max_rules = min(filter(None, (self.max_rules, clusterer.max_rules)), default=None)
        table = self._read(X)
        problem = clusterer.root_region(table, y).problem
        fitted, held = held_out(len(table), problem.target, rng)
        loss: Callable[[RuleSet], float]
        if problem.answers is None:
            held = rng.permutation(held)[:_SILHOUETTE_ROWS]
            distances = pairwise_distances(problem.points(held)) if table.columns else np.empty((0, 0))
            loss = partial(_silhouette_loss, table=table.take(held), distances=distances)
        else:
            loss = partial(loss_against, table=table.take(held), target=problem.answers.take(held))
        trials = box_trials(Region(problem, fitted), loss, limits, clusterer.max_rules)
        self._keep(
            trials, lambda best: clusterer.set_params(max_depth=best.depth, error_threshold=best.threshold).fit(X, y)
        )
        self.labels_ = self.best_estimator_.labels_
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Values:
        return self.fit(X, y).labels_

    def explain(self, row: Any = None) -> Any:
        """The best estimator's rules, or its reason for one row."""
        check_is_fitted(self)
        return self.best_estimator_.explain(row)


def box_trials(
    root: Region, loss: Callable[[RuleSet], float], limits: Limits, max_rules: int | None = None, **others: Any
) -> list[Trial]:
    """OrCHiD's trials on the tree that ``root`` starts. No region is split twice, and no rule set measured twice."""
    loss_of = cache(loss)

    def attempt(depth: int, threshold: float) -> tuple[float, int]:
        rules = grown(root, depth, threshold, max_rules or limits.max_rules)
        return loss_of(rules), len(rules)

    if (answers := root.problem.answers) is not None:
        error = attempt(1, 0.0)[0] / answers.span
    else:
        sides = root.division[1:] if root.division else (root,)
        error = sum(side.error * len(side.rows) for side in sides) / len(root.rows)
    return search(attempt, Steps(error / 20, 0.75 * error / limits.patience), limits, **others)


def _silhouette_loss(rules: RuleSet, table: Table, distances: Floats) -> float:
    clusters = rules.fired(table)
    if not 1 < len(np.unique(clusters)) < len(clusters):
        return 1.0
    return 1 - float(silhouette_score(distances, clusters, metric="precomputed"))

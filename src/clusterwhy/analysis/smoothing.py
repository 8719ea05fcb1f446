"""Rule lists for small tables that follow the clusters' borders and not the luck of a few rows.

Most clusterings have nearly flat borders, which a linear model finds from far fewer rows than boxes need. Where one
does fit well, it labels rows drawn near the real ones, and the search sees both.
"""

import warnings
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.encoding import Encoder
from ..data.labels import Labels
from ..data.sampling import stratified_folds
from ..data.table import Table, stack
from ..models.ruleset import RuleSet
from ..search.rule_list import LUCK, ListSearch, with_best_outcomes
from ..support.arrays import Floats, Indices
from ..support.threads import one_thread

_MOST_ROWS = 1000  # With more, the real rows fix the thresholds well enough.
_DRAWN = 8000  # With the real rows repeated, about what the search samples.
_DRAWN_TO_REAL = 5  # The real rows are repeated until they weigh this much less than the drawn ones.
_MIX = 0.3  # How far a drawn row moves, in standard deviations: enough to cross a nearby border.
_STRETCH = 3.2  # Wider features make the model's penalty a tenth as strong.
_MOST_CELLS = 200_000  # Classes times cells, beyond which the model takes longer than the search.
_FOLDS, _LEAST_CLASS = 4, 5  # So that every training fold has every class.


def smooth_rules(rules: RuleSet, data: Dataset, budget: int, rng: np.random.Generator) -> RuleSet:
    """Rules that should do better on new rows than these, which are the best on the table's own. Often the same."""
    wrong, luck = _n_wrong(rules), LUCK * rules.n_comparisons
    is_plain_truth = not wrong and rules.n_comparisons <= len(data.labels.classes)
    if len(data) > _MOST_ROWS or not rules.n_comparisons or is_plain_truth:
        return rules
    with one_thread():
        more = _with_drawn_rows(data, (wrong + luck) / 2 / len(data), rng)
    if more:
        search = ListSearch(more, rng)
        found = with_best_outcomes(search.rules(search.solve(budget)), data)
        if _n_wrong(found) <= wrong + 2 * luck:
            return found
    return rules


def _n_wrong(rules: RuleSet) -> int:
    return sum(rule.n_rows - rule.n_right for rule in rules)


def _with_drawn_rows(data: Dataset, most_error: float, rng: np.random.Generator) -> Dataset | None:
    """The rows repeated, then many drawn ones. None unless a linear model's held-out error is below ``most_error``."""
    table, labels = data.table, data.labels
    is_exact = all(table[column].dtype != object for column in table.columns)
    work = len(labels.classes) * len(table.columns) * len(table)
    if not is_exact or labels.counts.min() < _LEAST_CLASS or work > _MOST_CELLS:
        return None
    features = _TeacherInputs(table)
    points, folds = features.of(table), stratified_folds(labels.codes, _FOLDS, rng)
    wrong = 0
    for fold in range(_FOLDS):
        teacher = _teacher(points[folds != fold], labels.codes[folds != fold])
        wrong += int(np.sum(teacher.predict(points[folds == fold]) != labels.codes[folds == fold]))
        if wrong >= most_error * len(table):
            return None
    drawn = _drawn_near(table, rng)
    answers = _teacher(points, labels.codes).predict(features.of(drawn))
    real = np.tile(np.arange(len(table)), max(1, _DRAWN // (_DRAWN_TO_REAL * len(table))))
    codes = np.concatenate([labels.codes[real], answers])
    return Dataset(stack([table.take(real), drawn]), Labels(labels.classes, codes))


class _TeacherInputs:
    """Standardised columns, and also the logarithms of the long-tailed ones, since people often cluster on those."""

    def __init__(self, table: Table) -> None:
        self.encoder = Encoder.fit(table, "standard")
        points = self.encoder.transform(table)
        self.tailed = np.isnan(self.encoder.category) & (self.encoder.low >= 0) & (np.mean(points**3, axis=0) > 1)
        self.floor = np.array([np.min(v[v > 0], initial=np.inf) for v in self._raw(points).T])
        logarithms = self._logarithms(points)
        self.shift, self.scale = logarithms.mean(axis=0), logarithms.std(axis=0) + 1e-12

    def of(self, table: Table) -> Floats:
        points = self.encoder.transform(table)
        return _STRETCH * np.hstack([points, (self._logarithms(points) - self.shift) / self.scale])

    def _raw(self, points: Floats) -> Floats:
        return (points * self.encoder.scale + self.encoder.shift)[:, self.tailed]

    def _logarithms(self, points: Floats) -> Floats:
        return np.log(np.maximum(self._raw(points), np.maximum(self.floor, 1e-4 * self.encoder.scale[self.tailed])))


def _teacher(points: Floats, codes: Indices) -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # A rough fit is judged on held-out rows like any other.
        return LogisticRegression(tol=1e-3).fit(points, codes)


def _drawn_near(table: Table, rng: np.random.Generator) -> Table:
    """Move each row a little towards another, in normal scores, in a way that keeps the table's covariance."""
    from scipy.special import ndtr, ndtri
    from scipy.stats import rankdata

    first, second = np.arange(_DRAWN) % len(table), rng.integers(len(table), size=_DRAWN)
    drawn = dict(table.take(first).values)
    for column in table.columns:
        finite = np.isfinite(values := table[column])
        if column.kind == "category" or not finite.any():
            continue
        scores = np.zeros(len(table))
        scores[finite] = ndtri((rankdata(values[finite]) - 0.5) / np.count_nonzero(finite))
        blend = np.sqrt(1 - _MIX**2) * scores[first] + _MIX * scores[second]
        # Only values that occur are drawn, so that every threshold is one that the real rows could have given.
        blended = np.quantile(values[finite], ndtr(blend), method="inverted_cdf")
        drawn[column.name] = np.where(finite[first], blended, values[first])
    return Table(table.columns, drawn.values(), _DRAWN)

"""The search for a scorecard: choosing columns one at a time on rough lines, then fitting finer ones to those."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ..data.column import Column
from ..data.dataset import Dataset
from ..data.table import Table
from ..support.arrays import Floats, Values
from .bins import screen_columns
from .logistic import Fit, LogisticProblem, class_sum
from .score_features import FeatureBasis, final_basis, rough_basis

MAX_COLUMNS = 30  # In a scorecard.
_MOST_CANDIDATES = 40  # Wider tables are screened first.
_ROUGH_PIECES = 3
_IMITATED_ROWS = 2000  # Enough for a start.
_SHORTLIST, _RIVAL = 3, 0.3  # So many candidates are fitted, if they promise this share of the best one's gain.
_TOLERANCE = 2.0  # Where the classes are all but apart, the criterion is too harsh on further columns by about this.
_BASE_PRECISION = 0.002  # Next to none, but a class without rows keeps a finite score.
_PRIOR_CLASSES = 0.5  # When a column's prior is learnt, the first one weighs as much as so many classes.
_SLIGHT_BEND = 0.5  # A knot goes if its Wald statistic is lower for each class. Chance alone gives up to 1.
# Two spans of dates are joined if theirs is below this and 1 for each class. Cuts are placed where chance is largest.
_SLIGHT_STEP = 7.0
# Without a budget, each column must put this share of the rows right, and the search looks so many columns past that.
_COLUMN_PRICE, _LOOK_AHEAD, _MOST_AT_KNEE = 0.01, 2, 12
# Or it must add this share to the log loss saved so far, beyond what the luckiest of 40 columns of noise would save.
_LOSS_PRICE, _LUCKY_SAVING = 0.1, 6.0


class Effort(NamedTuple):
    """The work that a search may do.

    Attributes
    ----------
    search_rows, final_rows
        For choosing the columns, and for fitting their lines.
    careful_steps
        The first steps, in which a whole shortlist is fitted and not only its best column.
    swaps
        The most columns that others replace afterwards.
    pieces, rounds
        Of a final line, and of learning its prior and dropping a knot.
    """

    search_rows: int
    final_rows: int
    careful_steps: int
    swaps: int
    pieces: int
    rounds: int


# As with rule lists, the default size is found quickly, and a budget is searched hard.
QUICK = Effort(search_rows=2500, final_rows=10_000, careful_steps=2, swaps=0, pieces=4, rounds=2)
THOROUGH = Effort(search_rows=8000, final_rows=24_000, careful_steps=MAX_COLUMNS, swaps=6, pieces=6, rounds=4)


@dataclass(frozen=True)
class ScoreFit:
    """Scores as logarithms of odds. The coefficients are (classes, features), with the constant's first."""

    bases: tuple[FeatureBasis, ...]
    coefficients: Floats

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(basis.column for basis in self.bases)

    def scores(self, table: Table) -> Floats:
        """As (classes, rows)."""
        return self.coefficients @ _stack(len(table), [basis.features(table[basis.column]) for basis in self.bases]).T

    def parts(self) -> list[tuple[FeatureBasis, Floats]]:
        return [(basis, self.coefficients[:, at]) for basis, at in zip(self.bases, _blocks(self.bases), strict=True)]


class _SelectionStep(NamedTuple):
    """Some candidates, their fit, and the loss that new rows would show by Akaike's criterion."""

    chosen: list[int]
    fit: Fit
    expected_loss: float
    share_right: float


class ColumnSearch:
    """Forward selection on a sample, and then swaps. ``path`` has a model for each number of columns, from none."""

    def __init__(self, data: Dataset, max_columns: int | None, effort: Effort, rng: np.random.Generator) -> None:
        self._effort = effort
        self._sample = sample = data.sample(effort.search_rows, rng)
        table, classes = sample.table, sample.labels.codes
        columns = list(table.columns)
        if len(columns) > _MOST_CANDIDATES:
            columns = screen_columns(table, classes, _MOST_CANDIDATES)
        found = (rough_basis(column, table[column], classes, _ROUGH_PIECES) for column in columns)
        self._bases = [basis for basis in found if basis is not None]
        self._features = [basis.features(table[basis.column]) for basis in self._bases]
        steps = self._walk(max_columns)
        size = _knee(steps) if max_columns is None else len(steps) - 1
        steps[size] = self._swap(steps[size])
        self.path = [self._model(step) for step in steps]
        self.chosen = self.path[size]

    def _walk(self, max_columns: int | None) -> list[_SelectionStep]:
        labels = self._sample.labels
        sizes = np.bincount(labels.codes, self._sample.row_weights, len(labels.classes))
        steps = [self._fit([], np.log(sizes / sizes.mean() + _BASE_PRECISION)[:, None])]
        for size in range(min(_MOST_AT_KNEE if max_columns is None else max_columns, len(self._bases))):
            if max_columns is None and size >= _knee(steps) + _LOOK_AHEAD:
                break
            longer = min((self._with(steps[-1], index) for index in self._shortlist(steps[-1])), key=_expected_loss)
            is_apart = 2 * longer.fit.loss < longer.expected_loss  # Most of it is the charge for the coefficients.
            if longer.expected_loss >= steps[-1].expected_loss + (_TOLERANCE if is_apart else 0):
                break
            steps.append(longer)
        return steps

    def _swap(self, step: _SelectionStep) -> _SelectionStep:
        """Try others in the place of each column, since later ones may have made an early one needless."""
        waiting, n_swaps = step.chosen[:-1], 0
        while waiting and n_swaps < self._effort.swaps and len(step.chosen) < len(self._bases):
            dropped, *waiting = waiting
            shorter = self._without(step, dropped)
            swaps = [self._with(shorter, index) for index in self._shortlist(shorter) if index != dropped]
            if (best := min([step, *swaps], key=_expected_loss)) is not step:
                waiting += [index for index in shorter.chosen if index not in waiting]
                step, n_swaps = best, n_swaps + 1
        return step

    def _shortlist(self, step: _SelectionStep) -> list[int]:
        """The candidates that are worth fitting. The score test overrates those that pick out a small class."""
        others = [index for index in range(len(self._bases)) if index not in step.chosen]
        blocks = _blocks([self._bases[index] for index in step.chosen + others])[len(step.chosen) :]
        gains = np.array(self._problem(step.chosen + others).gains(step.fit, blocks))
        ranked = np.argsort(-gains, kind="stable")[: _SHORTLIST if len(step.chosen) < self._effort.careful_steps else 1]
        return [others[at] for at in ranked if at == ranked[0] or gains[at] > _RIVAL * gains.max()]

    def _with(self, step: _SelectionStep, index: int) -> _SelectionStep:
        return self._fit([*step.chosen, index], np.pad(step.fit.coefficients, ((0, 0), (0, len(self._bases[index])))))

    def _without(self, step: _SelectionStep, index: int) -> _SelectionStep:
        block = _blocks(self._model(step).bases)[step.chosen.index(index)]
        return self._fit([other for other in step.chosen if other != index], np.delete(step.fit.coefficients, block, 1))

    def _fit(self, chosen: list[int], start: Floats) -> _SelectionStep:
        problem = self._problem(chosen)
        fit, curvature = problem.minimise(start)
        freedom = start.size - np.vdot(class_sum(curvature.covariance(start.shape[1])), problem.precision)
        is_right = fit.probabilities.argmax(axis=0) == problem.classes
        return _SelectionStep(chosen, fit, fit.loss + freedom, float(np.average(is_right, weights=problem.weights)))

    def _problem(self, chosen: Sequence[int]) -> LogisticProblem:
        return _problem(self._sample, [self._features[i] for i in chosen], [self._bases[i].precision for i in chosen])

    def _model(self, step: _SelectionStep) -> ScoreFit:
        return ScoreFit(tuple(self._bases[index] for index in step.chosen), step.fit.coefficients)


def _expected_loss(step: _SelectionStep) -> float:
    return step.expected_loss


def _knee(steps: Sequence[_SelectionStep]) -> int:
    """The larger of the sizes that pay in right answers and in log loss.

    Where one class is much the commonest, a column can tell a great deal and yet change no answer.
    """
    sizes = np.arange(len(steps))
    right = np.array([step.share_right for step in steps]) - _COLUMN_PRICE * sizes
    saved = np.array([steps[0].expected_loss - step.expected_loss for step in steps]) - _LUCKY_SAVING * sizes
    return int(max(right.argmax(), (saved / (1 + _LOSS_PRICE) ** sizes).argmax()))


def refine(rough: ScoreFit, data: Dataset, effort: Effort, rng: np.random.Generator) -> ScoreFit:
    """The same columns with finer lines, on more rows.

    Clusters mostly share the shape of a column's line, and differ in its height. So each column's prior is learnt from
    the coefficients of all classes, by expectation-maximisation. Knots at which no line clearly bends are dropped,
    and so are cuts between spans of dates that get like points.
    """
    sample = data.sample(effort.final_rows, rng)
    table, classes = sample.table, sample.labels.codes
    found = (final_basis(column, table[column], classes, effort.pieces) for column in rough.columns)
    bases = [basis for basis in found if basis is not None]
    problem = _problem_of(sample, bases)
    coefficients = _imitate(rough, problem, table)
    for _ in range(effort.rounds):
        fit, curvature = problem.minimise(coefficients)
        covariance = curvature.covariance(coefficients.shape[1])
        blocks = zip(bases, _blocks(bases), strict=True)
        learnt = [_learn(basis, fit.coefficients[:, at], covariance[:, at, :, at]) for basis, at in blocks]
        bases = [basis for basis, _ in learnt]
        coefficients = np.hstack([fit.coefficients[:, :1], *(part for _, part in learnt)])
        problem = _problem_of(sample, bases)
    return ScoreFit(tuple(bases), problem.minimise(coefficients)[0].coefficients)


def _imitate(model: ScoreFit, problem: LogisticProblem, table: Table) -> Floats:
    """The coefficients of other features that come closest to a model's scores."""
    some = slice(None, None, 1 + len(table) // _IMITATED_ROWS)
    features = problem.features[some].astype(float)
    return np.linalg.solve(features.T @ features + problem.precision, features.T @ model.scores(table.take(some)).T).T


def _learn(basis: FeatureBasis, coefficients: Floats, covariance: Floats) -> tuple[FeatureBasis, Floats]:
    """A column's new prior and knots, from its coefficients and their covariance."""
    n_classes = len(coefficients)
    scatter = coefficients.T @ coefficients + class_sum(covariance) + _PRIOR_CLASSES * basis.covariance
    basis = replace(basis, covariance=scatter / (n_classes + _PRIOR_CLASSES))
    if basis.column.kind == "date":
        return _join_like_spans(basis, coefficients, covariance)
    if len(basis.knots) <= 2:
        return basis, coefficients
    wald = _wald(basis.bends(), coefficients, covariance)
    if wald.min() >= _SLIGHT_BEND * n_classes:
        return basis, coefficients
    return basis.without_knot(int(wald.argmin()), coefficients)


def _join_like_spans(basis: FeatureBasis, coefficients: Floats, covariance: Floats) -> tuple[FeatureBasis, Floats]:
    while len(basis.levels) > 2:
        steps = np.diff(np.eye(len(basis))[: len(basis.levels)], axis=0)
        wald = _wald(steps, coefficients, covariance)
        if wald.min() >= _SLIGHT_STEP + len(coefficients):
            break
        basis, merge = basis.with_spans_joined(int(wald.argmin()))
        coefficients = coefficients @ merge.T
        covariance = np.einsum("ai,gicjd,bj->gacbd", merge, covariance, merge, optimize=True)
    return basis, coefficients


def _wald(contrasts: Floats, coefficients: Floats, covariance: Floats) -> Floats:
    """For each row of weights on the coefficients, the statistic for its being zero in every class."""
    spreads = np.einsum("bi,gicjd,bj->bgcd", contrasts, covariance, contrasts)
    sizes = (contrasts @ coefficients.T).reshape(*spreads.shape[:3], 1)
    statistics: Floats = np.sum(sizes * np.linalg.solve(spreads, sizes), axis=(1, 2, 3))
    return statistics


def _problem_of(sample: Dataset, bases: Sequence[FeatureBasis]) -> LogisticProblem:
    features = [basis.features(sample.table[basis.column]) for basis in bases]
    return _problem(sample, features, [basis.precision for basis in bases])


def _problem(sample: Dataset, features: Sequence[Values], precisions: Sequence[Floats]) -> LogisticProblem:
    """The weights add up to the number of equal rows that would tell as much."""
    weights = sample.row_weights / sample.row_weights.max()
    weights = (weights * weights.sum() / np.sum(weights**2)).astype(np.float32)
    stacked = _stack(len(sample), features)
    precision = np.zeros((stacked.shape[1],) * 2)  # SciPy's block_diag would take a sixth of a small table's time.
    precision[0, 0] = _BASE_PRECISION
    for block, part in zip(_blocks(precisions), precisions, strict=True):
        precision[block, block] = part
    return LogisticProblem(stacked, sample.labels.codes, weights, precision)


def _stack(n_rows: int, features: Sequence[Values]) -> Values:
    return np.hstack([np.ones((n_rows, 1), np.float32), *features])


def _blocks(bases: Sequence[Sized]) -> list[slice]:
    """Where each column's features lie, after the constant."""
    return [slice(*ends) for ends in pairwise(accumulate(map(len, bases), initial=1))]

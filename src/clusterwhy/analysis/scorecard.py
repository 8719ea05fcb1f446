"""Fitting a scorecard, and measuring its fidelity and its certainty on rows that its search never saw."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from ..data.column import FEWEST_ROWS
from ..data.dataset import Dataset
from ..data.labels import Label
from ..data.sampling import find_copies, stratified_folds
from ..models.scoretable import MOST_POINTS, ScoreTable, Size
from ..search.score_features import whole_points
from ..search.scorecard import MAX_COLUMNS, QUICK, THOROUGH, ColumnSearch, Effort, ScoreFit, refine
from ..support.arrays import Floats, Indices
from ..support.errors import check_between, check_whole
from ..support.progress import stage
from ..support.threads import one_blas_thread

_MOST_ROWS = 40_000  # More would hardly change the table, and a quarter of them pins its fidelity down to a point.
_FOLDS = 4
_ENOUGH = 250  # Folds are held out until so many rows have been scored, which gives a standard error of two points.
_SEARCHED_AGAIN = 2000  # In a larger table, the held-out rows would not improve the choice of columns.
# At 10 points, rounding blurs the odds by under a tenth. Half as many serve where entries would have four digits.
_POINTS_TO_DOUBLE, _LONG_POINTS = 10.0, 999
_SHARPNESS_SPREAD = 0.5  # Of the logarithm of the factor that calibrates the scores, before any row is seen.
# That logarithm is sought in this range, as scores are more often too sure than too shy, and only as finely as shows.
_SHARPNESS_BOUNDS, _SHARPNESS_STEP = (-3, 1), 0.02


class _ScorecardTrial(NamedTuple):
    search: ColumnSearch
    model: ScoreFit
    held_out: Dataset


@stage("Fitting the scorecard")
def fit_scorecard(data: Dataset, max_columns: int | None, rng: np.random.Generator) -> ScoreTable:
    """The table that ``explain``, ``Scorecard`` and ``extract`` give. Without a budget, its size is the knee."""
    if max_columns is not None:
        check_whole("max_columns", max_columns, 0)
        check_between("max_columns", max_columns, 0, MAX_COLUMNS)
    outcomes = data.labels.classes
    if data.weights is not None:
        data = data.take(data.weights > 0)
    data = data.by_appearance().sample(_MOST_ROWS, rng)
    effort = QUICK if max_columns is None else THOROUGH
    originals = find_copies(data.table, data.labels.codes)
    with one_blas_thread():
        if _count_distinct(originals) <= _SEARCHED_AGAIN:
            search = ColumnSearch(data, max_columns, effort, rng)
            trials = _run_trials(data, originals, len(search.path) - 1, len(search.chosen.bases), effort, rng)
        else:
            trials = _run_trials(data, originals, max_columns, None, effort, rng)
            search = trials[0].search
        model = refine(search.chosen, data, effort, rng)
        sharpness = _calibrate(trials)
        curve = _curve(search, trials)
    order = [data.labels.classes.index(outcome) for outcome in outcomes]
    scores = _round(ScoreFit(model.bases, sharpness * model.coefficients[order]), outcomes)
    return replace(scores, curve=curve, hit_rates=_hit_rates(trials, order))


def _count_distinct(originals: Indices) -> int:
    """Copies of a row tell no more than the row does, so a table is as large as its distinct rows make it."""
    return len(np.unique(originals))


def _run_trials(
    data: Dataset,
    originals: Indices,
    max_columns: int | None,
    size: int | None,
    effort: Effort,
    rng: np.random.Generator,
) -> list[_ScorecardTrial]:
    """The whole search, without each of as many folds as it takes. It refines ``size`` columns, or those it chose."""
    folds = stratified_folds(data.labels.codes, _FOLDS, rng, originals)
    trials = []
    for fold in range(min(_FOLDS, math.ceil(_FOLDS * _ENOUGH / _count_distinct(originals)))):
        rows = data.chosen_on(folds != fold)
        training, held_out = rows.take(folds != fold), rows.take(folds == fold)
        if len(training) and len(held_out):
            search = ColumnSearch(training, max_columns, effort, rng)
            rough = search.chosen if size is None else _of_size(search, size)
            trials.append(_ScorecardTrial(search, refine(rough, training, effort, rng), held_out))
    return trials


def _of_size(search: ColumnSearch, size: int) -> ScoreFit:
    return search.path[min(size, len(search.path) - 1)]


def _curve(search: ColumnSearch, trials: Sequence[_ScorecardTrial]) -> tuple[Size, ...]:
    if not trials:
        return ()
    truth, weights = _held_out_truth(trials)
    sizes = []
    for size, shown in enumerate(search.path):
        models = [trial.model if shown is search.chosen else _of_size(trial.search, size) for trial in trials]
        answers = _held_out_scores(models, trials).argmax(axis=0)
        names = tuple(column.name for column in shown.columns)
        sizes.append(Size(names, float(np.average(answers == truth, weights=weights))))
    return tuple(sizes)


def _hit_rates(trials: Sequence[_ScorecardTrial], codes: Sequence[int]) -> tuple[float | None, ...]:
    """For each of these classes, the share of its held-out rows that are given it."""
    if not trials:
        return ()
    truth, weights = _held_out_truth(trials)
    is_right = _held_out_scores([trial.model for trial in trials], trials).argmax(axis=0) == truth
    return tuple(
        float(np.average(is_right[own], weights=weights[own])) if own.sum() >= FEWEST_ROWS else None
        for own in (truth == code for code in codes)
    )


def _held_out_truth(trials: Sequence[_ScorecardTrial]) -> tuple[Indices, Floats]:
    """The class and the weight of each held-out row."""
    parts = [trial.held_out for trial in trials]
    return np.concatenate([part.labels.codes for part in parts]), np.concatenate([part.row_weights for part in parts])


def _held_out_scores(models: Sequence[ScoreFit], trials: Sequence[_ScorecardTrial]) -> Floats:
    return np.hstack([model.scores(trial.held_out.table) for model, trial in zip(models, trials, strict=True)])


def _calibrate(trials: Sequence[_ScorecardTrial]) -> float:
    """The factor on the scores under which the held-out rows' own classes are likeliest."""
    if not trials:
        return 1.0
    scores = _held_out_scores([trial.model for trial in trials], trials)
    truth, weights = _held_out_truth(trials)

    def loss(log_factor: float) -> float:
        own = log_softmax(math.exp(log_factor) * scores, axis=0)[truth, np.arange(len(truth))]
        return float(-own @ weights / weights.mean() + (log_factor / _SHARPNESS_SPREAD) ** 2 / 2)

    return math.exp(minimize_scalar(loss, bounds=_SHARPNESS_BOUNDS, options={"xatol": _SHARPNESS_STEP}).x)


def _round(model: ScoreFit, outcomes: tuple[Label, ...]) -> ScoreTable:
    """The model in whole points, which add up to about zero over the outcomes."""
    doublings = (model.coefficients - model.coefficients.mean(axis=0)) / math.log(2)
    points_to_double = _POINTS_TO_DOUBLE
    while True:
        scaled = ScoreFit(model.bases, points_to_double * doublings)
        base = whole_points(scaled.coefficients[:, 0])
        items = tuple(basis.item(coefficients) for basis, coefficients in scaled.parts())
        largest = np.abs([base, *(points for item in items for points in item.all_points)]).max()
        if largest <= (_LONG_POINTS if points_to_double == _POINTS_TO_DOUBLE else MOST_POINTS):
            return ScoreTable(outcomes, base, items, points_to_double)
        points_to_double /= 2

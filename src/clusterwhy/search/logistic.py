"""Multinomial logistic regression with a Gaussian prior, and what more features would gain it.

Coefficients are (classes, features), and scores and probabilities are (classes, rows). A Hessian has a matrix for
each group of classes, whose rows go by feature, and within a feature by class.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, lapack, solve_triangular

from ..support.arrays import Floats, Indices, Values

# Up to so many classes are one group. Beyond, each class is its own, and quasi-Newton steps make up for that.
MOST_COUPLED = 16
# A row that bends the loss less than this enters the Hessian only by chance, so that sure rows cost nothing.
_SLIGHT = 0.02
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples are spread evenly over [0, 1), and serve as those chances.
_LOWEST_SCORE = -30.0  # Below the best. Lower ones would give subnormal numbers, which are slow.
_STEPS_PER_HESSIAN = 4
_MOST_STEPS = 24
_MOST_HALVINGS = 16
_CLOSE_ENOUGH = 0.02  # The loss left to gain, for each coefficient. Chance alone gives one a half.


class Fit(NamedTuple):
    """Coefficients, their probabilities, the rows' loss, and that loss with the prior's penalty."""

    coefficients: Floats
    probabilities: Values
    loss: float
    objective: float


class Curvature:
    """A Hessian, factored."""

    def __init__(self, hessian: Floats) -> None:
        self.factors = [cho_factor(matrix, lower=True, check_finite=False)[0] for matrix in hessian]

    def solve(self, gradient: Floats) -> Floats:
        groups = _by_group(gradient, len(self.factors))
        parts = [lapack.dpotrs(factor, part, lower=True)[0] for factor, part in zip(self.factors, groups, strict=True)]
        return np.reshape(parts, (len(parts), gradient.shape[1], -1)).transpose(0, 2, 1).reshape(gradient.shape)

    def covariance(self, n_features: int) -> Floats:
        """Of the coefficients, as (groups, features, classes of a group, features, classes of a group)."""
        lower = np.tril([lapack.dpotri(factor, lower=True)[0] for factor in self.factors])
        size = lower.shape[1] // n_features
        inverse: Floats = lower + np.tril(lower, -1).transpose(0, 2, 1)
        return inverse.reshape(-1, n_features, size, n_features, size)


@dataclass(frozen=True)
class LogisticProblem:
    """Features as (rows, features), each row's class and weight, and the precision of one class's coefficients."""

    features: Values
    classes: Indices
    weights: Values
    precision: Floats

    def evaluate(self, coefficients: Floats) -> Fit:
        scores = coefficients.astype(np.float32) @ self.features.T
        scores -= scores.max(axis=0)
        own = scores[self.classes, np.arange(len(self.classes))]
        odds = np.exp(np.maximum(scores, _LOWEST_SCORE, out=scores), out=scores)
        total = odds.sum(axis=0)
        loss = float(np.sum(self.weights * (np.log(total) - own), dtype=float))
        odds /= total
        return Fit(coefficients, odds, loss, loss + float(np.vdot(coefficients @ self.precision, coefficients)) / 2)

    def minimise(self, start: Floats) -> tuple[Fit, Curvature]:
        """The best coefficients, by BFGS steps from a Hessian that is renewed every few steps, and the last Hessian."""
        fit = self.evaluate(start)
        gradient = self.gradient(fit)
        history: list[tuple[Floats, Floats]] = []
        for number in range(_MOST_STEPS):
            if number % _STEPS_PER_HESSIAN == 0:
                curvature, history = self.curvature(fit), []
            direction = -_quasi_newton(gradient, curvature, history)
            is_close = -np.vdot(direction, gradient) / 2 < _CLOSE_ENOUGH * start.size**0.5
            better = self._step(fit, direction)
            if better is None or is_close:
                return better or fit, curvature
            new_gradient = self.gradient(better)
            step, change = better.coefficients - fit.coefficients, new_gradient - gradient
            if np.vdot(step, change) > 0:
                history.append((step, change))
            fit, gradient = better, new_gradient
        return fit, curvature

    def _step(self, fit: Fit, direction: Floats) -> Fit | None:
        for halvings in range(_MOST_HALVINGS):
            trial = self.evaluate(fit.coefficients + direction / 2**halvings)
            if trial.objective <= fit.objective:
                return trial
        return None

    def gradient(self, fit: Fit) -> Floats:
        gradient: Floats = self._residuals(fit) @ self.features + fit.coefficients @ self.precision
        return gradient

    def curvature(self, fit: Fit) -> Curvature:
        n_classes = len(fit.probabilities)
        return Curvature(_assemble(self._grams(fit), n_classes, self.precision))

    def gains(self, fit: Fit, candidates: Sequence[slice]) -> list[float]:
        """How far each block of features would lower the loss on new rows, by the score test and Akaike's criterion.

        ``fit`` has coefficients for the first features only, and the blocks lie after those.
        """
        n_classes, n_used = fit.coefficients.shape
        used, grams = slice(n_used), self._grams(fit)
        factors = Curvature(_assemble(grams[:, used, used], n_classes, self.precision[used, used])).factors
        crossed = zip(factors, _assemble(grams[:, used, n_used:], n_classes), strict=True)
        explained = np.array([solve_triangular(f, cross, lower=True, check_finite=False) for f, cross in crossed])
        gradient, size = self._residuals(fit) @ self.features, n_classes // len(factors)
        gains = []
        for block in candidates:
            known = explained[:, :, (block.start - n_used) * size : (block.stop - n_used) * size]
            hessian = _assemble(grams[:, block, block], n_classes, self.precision[block, block])
            covariance = np.linalg.inv(hessian - known.transpose(0, 2, 1) @ known)
            slope, n_features = _by_group(gradient[:, block], len(factors)), block.stop - block.start
            spread = class_sum(covariance.reshape(-1, n_features, size, n_features, size))
            freedom = n_classes * n_features - np.vdot(spread, self.precision[block, block])
            gains.append(float(np.einsum("gi,gij,gj->", slope, covariance, slope) / 2 - freedom))
        return gains

    def _residuals(self, fit: Fit) -> Values:
        residuals = fit.probabilities * self.weights
        residuals[self.classes, np.arange(len(self.classes))] -= self.weights
        return residuals

    def _grams(self, fit: Fit) -> Floats:
        """The features' products over the rows in doubt: for each pair of classes, or of many for each class."""
        probabilities, (n_rows, n_features) = fit.probabilities, self.features.shape
        if len(probabilities) <= MOST_COUPLED:
            first, second = _pairs(len(probabilities))
            bends = (probabilities * self.weights)[first] * probabilities[second]
        else:
            bends = probabilities * self.weights * (1 - probabilities)
        chances = (_SLIGHT * (np.arange(1, n_rows + 1) * _GOLDEN % 1)).astype(np.float32)
        entries = np.flatnonzero(bends > chances)
        rows, roots = entries % n_rows, np.sqrt(np.maximum(bends.ravel()[entries], _SLIGHT), dtype=float)[:, None]
        grams = np.zeros((len(bends), n_features, n_features))
        ends = np.searchsorted(entries, np.arange(len(bends) + 1) * n_rows).tolist()
        for gram, (start, end) in zip(grams, pairwise(ends), strict=True):
            if start < end:
                scaled = self.features.take(rows[start:end], axis=0) * roots[start:end]
                np.dot(scaled.T, scaled, out=gram)
        return grams


def class_sum(covariance: Floats) -> Floats:
    """The covariance of each class's coefficients, added up over the classes."""
    total: Floats = np.einsum("gicjc->ij", covariance)
    return total


def _assemble(grams: Floats, n_classes: int, precision: Floats | float = 0.0) -> Floats:
    """A Hessian, or a block of one."""
    if n_classes > MOST_COUPLED:
        return grams + precision
    (first, second), (_, height, width) = _pairs(n_classes), grams.shape
    blocks, own = np.zeros((n_classes, n_classes, height, width)), np.arange(n_classes)
    blocks[first, second] = blocks[second, first] = -grams
    blocks[own, own] = precision - blocks.sum(axis=1)
    return blocks.transpose(2, 0, 3, 1).reshape(1, height * n_classes, width * n_classes)


@cache
def _pairs(n_classes: int) -> tuple[Indices, ...]:
    return np.triu_indices(n_classes, 1)


def _by_group(coefficients: Floats, n_groups: int) -> Floats:
    """A row for each group, in the order of its Hessian."""
    return coefficients.reshape(n_groups, -1, coefficients.shape[1]).transpose(0, 2, 1).reshape(n_groups, -1)


def _quasi_newton(gradient: Floats, curvature: Curvature, history: Sequence[tuple[Floats, Floats]]) -> Floats:
    """The gradient times the inverse Hessian, as BFGS updates it by each step and its change of the gradient."""
    if not history:
        return curvature.solve(gradient)
    *earlier, (step, change) = history
    along = np.vdot(step, gradient) / np.vdot(step, change)
    rest = _quasi_newton(gradient - along * change, curvature, earlier)
    updated: Floats = rest + (along - np.vdot(change, rest) / np.vdot(step, change)) * step
    return updated

"""How often rules give rows their own cluster, and how well a description fits its own."""

import math
from collections.abc import Sequence
from typing import Literal, Self, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..data.labels import Label
from ..data.table import Table
from ..data.weights import effective_rows
from ..models.ruleset import RuleSet
from ..support.arrays import Floats, Indices, cross_counts, cross_weights

_Z_95 = 1.96

Amount = TypeVar("Amount", np.intp, np.float64)
Basis = Literal["cross-validation", "held-out rows", "fitted rows"]


class Fidelity(Struct, frozen=True, omit_defaults=True):
    """How often rules give a row its own cluster.

    Attributes
    ----------
    share, low, high
        The estimate, and its 95% Wilson interval.
    baseline
        The share that always guessing the largest cluster gets right.
    basis
        ``"fitted rows"`` means that no rows were held out.
    confusion
        The scored rows, counted by their cluster and then by the cluster that the rules gave them.
    weighted
        The weight of the same rows, if they have any. The shares are then taken of that.
    """

    share: float
    low: float
    high: float
    baseline: float
    basis: Basis
    confusion: tuple[tuple[int, ...], ...]
    weighted: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def of(cls, confusion: Indices, basis: Basis, efficiency: float = 1, weighted: Floats | None = None) -> Self:
        """``efficiency`` is what a row is worth to the interval. Copies and unequal weights bring it below one."""
        amounts = confusion if weighted is None else weighted
        total = float(amounts.sum()) or 1.0
        share = min(float(np.trace(amounts)) / total, 1.0)
        low, high = wilson_interval(share, int(confusion.sum()) * efficiency or 1)
        baseline = float(amounts.sum(axis=1).max()) / total
        weights = () if weighted is None else tuple(map(tuple, weighted.tolist()))
        return cls(share, low, high, baseline, basis, tuple(map(tuple, confusion.tolist())), weights)

    @property
    def amounts(self) -> tuple[tuple[float, ...], ...]:
        """The table to take shares of."""
        return self.weighted or self.confusion

    @property
    def n_rows(self) -> int:
        return sum(map(sum, self.confusion))

    @property
    def beats_guessing(self) -> bool:
        return self.low > self.baseline


class Quality(Struct, frozen=True, omit_defaults=True):
    """How well a description fits its cluster.

    Attributes
    ----------
    covers, right
        The share of the cluster that meets it, and the share of the rows that meet it that are in the cluster.
    is_held_out
        False for figures of the fitted rows, which a file of format version 1 holds.
    """

    covers: float
    right: float
    is_held_out: bool = True

    def __post_init__(self) -> None:
        if not (0 <= self.covers <= 1 and 0 <= self.right <= 1):
            raise ValueError("a description's figures are not shares")

    @property
    def f1(self) -> float:
        return 2 * self.covers * self.right / (self.covers + self.right or 1)


class CurvePoint(Struct, frozen=True):
    """A point on the curve of sizes: rules counted on all rows, and the held-out fidelity at their size."""

    rules: RuleSet
    fidelity: float


def confusion(rules: RuleSet, data: Dataset) -> Indices:
    """The rows counted by their own label, and then by the rules' answer."""
    classes = data.labels.classes
    return cross_counts(data.labels.codes, answer_codes(rules, classes, data.table), len(classes), len(classes))


def weighted_confusion(rules: RuleSet, data: Dataset) -> Floats | None:
    """The same by weight, or None for rows that have none."""
    if data.weights is None:
        return None
    classes = data.labels.classes
    answers = answer_codes(rules, classes, data.table)
    return cross_weights(data.labels.codes, answers, len(classes), len(classes), data.weights)


def measure_fidelity(
    lists: Sequence[RuleSet], folds: Sequence[Dataset], basis: Basis, share_of_originals: float = 1
) -> Fidelity:
    """Of each list on its own rows, pooled. Copies of a row tell nothing new, so only originals narrow the interval."""
    counts = np.sum([confusion(rules, rows) for rules, rows in zip(lists, folds, strict=True)], axis=0)
    if folds[0].weights is None:
        return Fidelity.of(counts, basis, share_of_originals)
    weighted = np.array([weighted_confusion(rules, rows) for rules, rows in zip(lists, folds, strict=True)]).sum(axis=0)
    weights = np.concatenate([rows.row_weights for rows in folds])
    return Fidelity.of(counts, basis, share_of_originals * effective_rows(weights) / len(weights), weighted)


def by_answer(tally: NDArray[Amount], rules: RuleSet, classes: Sequence[Label]) -> NDArray[Amount]:
    """From amounts by rule and label to a confusion table."""
    table = np.zeros((len(classes), len(classes)), tally.dtype)
    np.add.at(table.T, [classes.index(rule.outcome) for rule in rules], tally)  # type: ignore[arg-type]
    return table


def answer_codes(rules: RuleSet, classes: Sequence[Label], table: Table) -> Indices:
    """The place among ``classes`` of each row's answer."""
    codes: dict[object, int] = {label: code for code, label in enumerate(classes)}
    return np.array([codes[rule.outcome] for rule in rules])[rules.fired(table)]


def wilson_interval(share: float, n_rows: float, z: float = _Z_95) -> tuple[float, float]:
    """Wilson's interval for a share of ``n_rows`` rows, ``z`` standard errors wide on each side."""
    centre = share + z**2 / (2 * n_rows)
    reach = z * math.sqrt((share * (1 - share) + z**2 / (4 * n_rows)) / n_rows)
    scale = 1 + z**2 / n_rows
    return max((centre - reach) / scale, 0.0), 1.0 if share == 1 else (centre + reach) / scale

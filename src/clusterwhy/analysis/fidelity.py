"""How often rules give rows their own cluster, and how well a description fits its own."""

import math
from typing import Literal, Self

import numpy as np
from msgspec import Struct

from ..data.dataset import Dataset
from ..models.ruleset import RuleSet
from ..support.arrays import Indices, cross_counts

_Z_95 = 1.96

Basis = Literal["cross-validation", "held-out rows", "fitted rows"]


class Fidelity(Struct, frozen=True):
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
    """

    share: float
    low: float
    high: float
    baseline: float
    basis: Basis
    confusion: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, confusion: Indices, basis: Basis, share_of_originals: float = 1) -> Self:
        """Copies of a row tell nothing new, so only the originals narrow the interval."""
        n_rows = int(confusion.sum())
        share = int(np.trace(confusion)) / n_rows
        low, high = wilson_interval(share, n_rows * share_of_originals)
        baseline = int(confusion.sum(axis=1).max()) / n_rows
        return cls(share, low, high, baseline, basis, tuple(map(tuple, confusion.tolist())))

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
    labels, width = data.labels, len(data.labels.classes)
    codes: dict[object, int] = {label: code for code, label in enumerate(labels.classes)}
    answers = np.array([codes[rule.outcome] for rule in rules])[rules.fired(data.table)]
    return cross_counts(labels.codes, answers, width, width)


def wilson_interval(share: float, n_rows: float, z: float = _Z_95) -> tuple[float, float]:
    """Wilson's interval for a share of ``n_rows`` rows, ``z`` standard errors wide on each side."""
    centre = share + z**2 / (2 * n_rows)
    reach = z * math.sqrt((share * (1 - share) + z**2 / (4 * n_rows)) / n_rows)
    scale = 1 + z**2 / n_rows
    return max((centre - reach) / scale, 0.0), 1.0 if share == 1 else (centre + reach) / scale

"""How good some boxes are: the counts that the exact search minimises, and the shares that the heuristic aims at."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ...data.labels import Labels
from ...support.arrays import Indices
from .grid import RankBox

Count = Literal["overlap", "impurity", "exclusion"]


class Cost(NamedTuple):
    """Counts of rows.

    Attributes
    ----------
    overlap
        Each row once for every pair of boxes that contain it.
    impurity
        Rows in a box of another label.
    exclusion
        Rows in no box.
    """

    overlap: int
    impurity: int
    exclusion: int

    def __str__(self) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in self._asdict().items())


class Shares(NamedTuple):
    """Shares from 0 to 1.

    Attributes
    ----------
    purity
        A box's share of rows with its label, averaged over the boxes by their rows.
    overlap, inclusion
        The share of rows in two boxes or more, and in any box.
    """

    purity: Any
    overlap: Any
    inclusion: Any

    def misses(self, thresholds: "Shares") -> "Shares":
        """How far each is on the wrong side of its threshold."""
        excess = (
            thresholds.purity - self.purity,
            self.overlap - thresholds.overlap,
            thresholds.inclusion - self.inclusion,
        )
        return Shares(*(amount * (amount > 1e-9) for amount in excess))

    def shortfall(self, thresholds: "Shares") -> Any:
        return sum(self.misses(thresholds))


def tally(rows: Indices, labels: Labels) -> Indices:
    return np.bincount(labels.codes[rows], minlength=len(labels.classes))


def has_majority(box: RankBox, labels: Labels) -> bool:
    """Whether one label is more frequent in the box than any other."""
    counts = tally(box.rows, labels)
    return bool(len(box.rows) and np.count_nonzero(counts == counts.max()) == 1)


def depths(boxes: Sequence[RankBox], n_rows: int) -> Indices:
    """The number of boxes that each row is in."""
    depth = np.zeros(n_rows, np.intp)
    for box in boxes:
        depth[box.rows] += 1
    return depth


def cost_of(boxes: Sequence[RankBox], labels: Labels) -> Cost:
    depth = depths(boxes, len(labels.codes))
    impure = np.zeros(len(depth), bool)
    for box in boxes:
        impure[box.rows] |= labels.codes[box.rows] != tally(box.rows, labels).argmax()
    return Cost(int(depth @ (depth - 1)) // 2, int(impure.sum()), int((depth == 0).sum()))


def shares_of(boxes: Sequence[RankBox], labels: Labels) -> Shares:
    depth = depths(boxes, len(labels.codes))
    purity = sum(tally(box.rows, labels).max() for box in boxes) / depth.sum()
    return Shares(float(purity), float(np.mean(depth > 1)), float(np.mean(depth > 0)))

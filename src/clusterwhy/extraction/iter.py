"""ITER: disjoint boxes that grow a slab at a time."""

from typing import Any

import numpy as np

from ..description.audit import Protected
from ..rules.outputs import Output
from ..rules.ruleset import RuleSet
from ..support.errors import check_between, check_whole
from .axes import Space
from .base import BaseExtractor
from .growth import Growth
from .oracle import Oracle


class ITER(BaseExtractor):
    """Disjoint boxes with constant outputs or labels (Huysmans, Baesens and Vanthienen, 2006).

    Parameters
    ----------
    model
        Anything with ``predict``, or a function.
    step
        The thickness of a slab, as a share of each column's range.
    n_points
        The boxes to start with. Labels start with one for each class.
    max_iterations
        The most slabs to add.
    min_examples
        A slab with fewer training rows is topped up with drawn ones.
    threshold
        A slab joins its box if their outputs differ by no more than this share of the answers' range.
    fill_gaps
        When no box can grow, start another at a training row that none covers.
    max_columns
        Of more columns, the boxes use those that best tell the answers apart. Each costs iterations, useful or not.
    output
        ``"label"`` or ``"constant"``. By default the model's type decides, or else its answers.
    protected
        Columns that the rules may not use, and that ``audit_`` reports on.

    Attributes
    ----------
    regions_ : tuple of Rule
        The boxes, fullest first. ``rules_`` ends in a default, or in the last box if they leave no gap.
    converged_ : bool
        False if the iterations ran out, which is usual beyond a few columns.
    """

    def __init__(
        self,
        model: Any = None,
        step: float = 0.1,
        n_points: int = 1,
        max_iterations: int = 600,
        min_examples: int = 250,
        threshold: float = 0.1,
        fill_gaps: bool = True,
        max_columns: int = 12,
        output: Output | None = None,
        protected: Protected = (),
        random_state: int | None = 0,
    ) -> None:
        self.model = model
        self.step = step
        self.n_points = n_points
        self.max_iterations = max_iterations
        self.min_examples = min_examples
        self.threshold = threshold
        self.fill_gaps = fill_gaps
        self.max_columns = max_columns
        self.output = output
        self.protected = protected
        self.random_state = random_state

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        for name in ("n_points", "max_iterations", "min_examples", "max_columns"):
            check_whole(name, getattr(self, name), 1)
        check_between("step", self.step, 0.001, 1)
        check_between("threshold", self.threshold, 0)
        space = Space(oracle.narrowed(self.max_columns))
        seeds = _seeds(space, self.n_points)
        growth = Growth(space, seeds[0], self.step, self.min_examples, rng)
        for row in seeds:
            growth.start(row, shrink=False)
        for _ in range(self.max_iterations):
            if not growth.advance(self.threshold) and not (self.fill_gaps and growth.fill()):
                break
        self.converged_ = not growth.can_advance() and (not self.fill_gaps or bool(growth.covered.all()))
        lows, highs = growth.bounds(growth.first, growth.stop)
        self.regions_, rules = space.rules(lows, highs, self.min_examples, rng)
        return rules


def _seeds(space: Space, n_points: int) -> list[int]:
    """Rows whose answers are spread evenly over their range, or for each class, largest first, its most central row."""
    target = space.oracle.target
    if target.is_numeric:
        return [int(np.abs(target.scaled - (at + 0.5) / n_points).argmin()) for at in range(n_points)]
    spans = np.array([axis.high - axis.low or 1 for axis in space.axes])
    seeds = []
    for code in np.argsort(-np.bincount(target.values), kind="stable"):
        if len(rows := np.flatnonzero(target.values == code)):
            points = space.places[:, rows].T / spans
            seeds.append(int(rows[np.abs(points - points.mean(axis=0)).sum(axis=1).argmin()]))
    return seeds

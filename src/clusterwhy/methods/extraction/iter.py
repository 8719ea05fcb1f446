"""ITER: disjoint boxes that grow a slab at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...analysis.audit import Protected
from ...data.target import Output
from ...models.ruleset import RuleSet
from ...support.arrays import Floats, Indices, Mask, Values
from ...support.errors import check_between, check_whole
from .axes import BoxSpace
from .base import BaseExtractor
from .oracle import Oracle

SlabCells = NDArray[np.int16]

# The training rows that guide the growth. Outputs and counts come from all of them.
_SAMPLE = 10_000
# To get a shorter number, a cut may move by this share of a step.
_ROOM = 0.1


@dataclass
class _GrowingBox:
    """What is known of a box and its slabs. Face ``2 * axis`` is the lower one on that axis, and the next the upper.

    Answers are vectors: the scaled number, or an indicator of the label.

    Attributes
    ----------
    total, n_examples
        The sum and the count of the box's answers.
    drawn
        The mean answer for rows drawn in each slab, or NaN if none were.
    totals, sizes
        The sum and the count of each slab's answers, topped up.
    """

    total: Floats
    n_examples: float
    drawn: Floats
    totals: Floats
    sizes: Indices


class Growth:
    """Boxes on a lattice of cuts one step apart, through the first seed. A box has the cells ``first <= c < stop``.

    ``differences`` says for each box and face how far the slab's output is from the box's, or infinity if it is closed.
    """

    def __init__(self, space: BoxSpace, anchor: int, step: float, min_examples: int, rng: np.random.Generator) -> None:
        self.space, self.min_examples, self.rng = space, min_examples, rng
        self.steps = [step * (axis.high - axis.low) for axis in space.axes]
        offsets = np.arange(-int(1 / step) - 1, int(1 / step) + 2)
        n_axes, n_rows = space.places.shape
        self.edges = np.full((n_axes, len(offsets) + 2), np.inf)
        self.cells = np.empty((n_axes, n_rows), np.int16)
        for at, (axis, size) in enumerate(zip(space.axes, self.steps, strict=True)):
            cuts = axis.cuts(space.places[at, anchor] + size * offsets, _ROOM * size)
            self.edges[at, : len(cuts) + 1] = [-np.inf, *cuts]
            self.cells[at] = np.searchsorted(cuts, space.places[at])
        self.n_cells = (self.edges < np.inf).sum(axis=1)
        self.sample = rng.permutation(n_rows)[:_SAMPLE]
        self._sampled_cells = np.ascontiguousarray(self.cells[:, self.sample])
        self.covered = np.zeros(len(self.sample), bool)
        self.first, self.stop = np.empty((2, 0, n_axes), np.int16)
        self.differences = np.empty((0, 2 * n_axes))
        self._boxes: list[_GrowingBox] = []

    def start(self, row: int, *, shrink: bool) -> bool:
        """Put a box one step each way round a row, unless it overlaps another and may not ``shrink``."""
        own = self.cells[:, row]
        first, stop = own.copy(), own + 1
        for at, axis in enumerate(self.space.axes):
            edges = self.edges[at, : self.n_cells[at] + 1].clip(axis.low, axis.high)
            near = np.flatnonzero(np.abs((edges[1:] + edges[:-1]) / 2 - self.space.places[at, row]) < self.steps[at])
            first[at], stop[at] = near.min(initial=own[at]), near.max(initial=own[at]) + 1
        if self._overlap(first[None], stop[None])[0]:
            if not shrink:
                return False
            first, stop = own.copy(), own + 1
        answers = self.space.oracle.target.values[self._members(first, stop)]
        if self.space.axes:
            lacking = np.array([max(self.min_examples - len(answers), 0)])
            answers = np.r_[answers, self.space.query(*self.bounds(first[None], stop[None]), lacking, self.rng)[1]]
        self._add(first, stop, self._sums(answers, np.zeros(len(answers), np.intp), 1)[0], len(answers))
        return True

    def fill(self) -> bool:
        """Start a box at a row that none covers, if there is one."""
        return not self.covered.all() and self.start(self.sample[self.covered.argmin()], shrink=True)

    def can_advance(self) -> bool:
        """Whether any face is open. First closes the best ones while other boxes have taken their room."""
        while self.differences.min(initial=np.inf) < np.inf:
            box, face = divmod(int(self.differences.argmin()), self.differences.shape[1])
            if not self._overlap(*self._slabs(box, np.array([face])))[0]:
                return True
            self.differences[box, face] = np.inf
        return False

    def advance(self, threshold: float) -> bool:
        """Take the slab that is most like its box, into that box or as a new one."""
        if not self.can_advance():
            return False
        at, face = divmod(int(self.differences.argmin()), self.differences.shape[1])
        box, ((first,), (stop,)) = self._boxes[at], self._slabs(at, np.array([face]))
        if self.differences[at, face] > (threshold + 1e-9 if self.space.oracle.target.is_numeric else 0.5):
            self.differences[at, face] = np.inf
            self._add(first, stop, box.totals[face].copy(), box.sizes[face])
            return True
        box.total, box.n_examples = box.total + box.totals[face], box.n_examples + box.sizes[face]
        self.first[at], self.stop[at] = np.minimum(self.first[at], first), np.maximum(self.stop[at], stop)
        box.drawn[face] = np.nan
        self._survey(at, face)
        return True

    def _members(self, first: SlabCells, stop: SlabCells) -> Mask:
        inside = np.ones(self.cells.shape[1], bool)
        for at in np.flatnonzero(stop - first < self.n_cells):
            inside &= (self.cells[at] >= first[at]) & (self.cells[at] < stop[at])
        return inside

    def bounds(self, first: SlabCells, stop: SlabCells) -> tuple[Floats, Floats]:
        axes = np.arange(len(self.edges))
        return self.edges[axes, first], self.edges[axes, stop]

    def _add(self, first: SlabCells, stop: SlabCells, total: Floats, n_examples: float) -> None:
        n_faces = 2 * len(first)
        self.first, self.stop = np.vstack([self.first, first]), np.vstack([self.stop, stop])
        self.differences = np.vstack([self.differences, np.zeros(n_faces)])
        unknown = np.full((n_faces, len(total)), np.nan)
        self._boxes.append(_GrowingBox(total, n_examples, unknown, unknown, np.zeros(n_faces, np.intp)))
        self._survey(len(self._boxes) - 1, None)

    def _survey(self, at: int, grown: int | None) -> None:
        """Work out the slabs of a box that is new, or that has just grown at one face."""
        box, target = self._boxes[at], self.space.oracle.target
        faces = np.flatnonzero(self.differences[at] < np.inf)
        first, stop = self._slabs(at, faces)
        has_room = ((first >= 0) & (stop <= self.n_cells)).all(axis=1) & ~self._overlap(first, stop)
        faces, first, stop = faces[has_room], first[has_room], stop[has_room]
        rows, sides = self._adjoining(at)
        counts = np.bincount(sides, minlength=len(box.drawn))
        lacking = np.maximum(self.min_examples - counts, 0)
        self._draw(box, faces, first, stop, lacking[faces], grown)
        box.totals = self._sums(target.values[rows], sides, len(counts)) + lacking[:, None] * np.nan_to_num(box.drawn)
        box.sizes = counts + lacking
        means = box.totals[faces] / box.sizes[faces, None]
        self.differences[at] = np.inf
        if target.is_numeric:
            self.differences[at, faces] = np.abs(means[:, 0] - box.total[0] / box.n_examples)
        else:  # 0 or 1, and among equals the purest slab first.
            label = box.total.argmax()
            self.differences[at, faces] = (means.argmax(axis=1) != label) + (1 - means[:, label]) / 4

    def _draw(
        self, box: _GrowingBox, faces: Indices, first: SlabCells, stop: SlabCells, lacking: Indices, grown: int | None
    ) -> None:
        """Bring ``box.drawn`` up to date. A slab that only gained a strip keeps its answers, and the strip is added."""
        shares = np.ones(len(faces))
        if grown is not None:
            axis, is_known = grown // 2, ~np.isnan(box.drawn[faces, 0])
            shares[is_known] = (faces[is_known] // 2 != axis) / (stop - first)[is_known, axis]
            if grown % 2:
                first[is_known, axis] = stop[is_known, axis] - 1
            else:
                stop[is_known, axis] = first[is_known, axis] + 1
        sizes = np.ceil(shares * lacking).astype(np.intp)
        if sizes.any():
            answers = self.space.query(*self.bounds(first, stop), sizes, self.rng)[1]
            sums = self._sums(answers, np.arange(len(faces)).repeat(sizes), len(faces))
            faces, shares, means = faces[sizes > 0], shares[sizes > 0, None], sums[sizes > 0] / sizes[sizes > 0, None]
            box.drawn[faces] = shares * means + (1 - shares) * np.nan_to_num(box.drawn[faces])

    def _adjoining(self, at: int) -> tuple[Indices, Indices]:
        """The sampled rows in a box's slabs, and each one's face. Also marks the rows in the box as covered."""
        cells = self._sampled_cells
        beyond = cells - np.minimum(np.maximum(cells, self.first[at, :, None]), self.stop[at, :, None] - 1)
        distance = np.abs(beyond).sum(axis=0, dtype=np.int32)
        self.covered |= distance == 0
        rows = np.flatnonzero(distance == 1)
        signed = (np.arange(1, len(cells) + 1)[:, None] * beyond[:, rows]).sum(axis=0)
        return self.sample[rows], 2 * (np.abs(signed) - 1) + (signed > 0)

    def _slabs(self, at: int, faces: Indices) -> tuple[SlabCells, SlabCells]:
        first, stop = self.first[[at] * len(faces)], self.stop[[at] * len(faces)]
        each, axes = np.arange(len(faces)), faces // 2
        first[each, axes] = np.where(faces % 2, stop[each, axes], first[each, axes] - 1)
        stop[each, axes] = first[each, axes] + 1
        return first, stop

    def _overlap(self, first: SlabCells, stop: SlabCells) -> Mask:
        meets = (first[:, None] < self.stop) & (stop[:, None] > self.first)
        return np.logical_or.reduce(meets.all(axis=2), axis=1)

    def _sums(self, answers: Values, owners: Indices, n_owners: int) -> Floats:
        """Labels that no training row has count as one."""
        target = self.space.oracle.target
        if target.is_numeric:
            return np.bincount(owners, (answers - target.low) / target.span, n_owners)[:, None].astype(float)
        width = len(target.classes) + 1
        counts = np.bincount(owners * width + np.minimum(answers, width - 1), minlength=n_owners * width)
        return counts.reshape(-1, width).astype(float)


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
        fill_missing: bool = True,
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
        self.fill_missing = fill_missing
        self.max_columns = max_columns
        self.output = output
        self.protected = protected
        self.random_state = random_state

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        for name in ("n_points", "max_iterations", "min_examples", "max_columns"):
            check_whole(name, getattr(self, name), 1)
        check_between("step", self.step, 0.001, 1)
        check_between("threshold", self.threshold, 0)
        space = BoxSpace(oracle.narrowed(self.max_columns))
        seeds = _seeds(space, self.n_points)
        growth = Growth(space, seeds[0], self.step, self.min_examples, rng)
        for row in seeds:
            growth.start(row, shrink=False)
        for _ in range(self.max_iterations):
            if not growth.advance(self.threshold) and not (self.fill_missing and growth.fill()):
                break
        self.converged_ = not growth.can_advance() and (not self.fill_missing or bool(growth.covered.all()))
        lows, highs = growth.bounds(growth.first, growth.stop)
        self.regions_, rules = space.rules(lows, highs, self.min_examples, rng)
        return rules


def _seeds(space: BoxSpace, n_points: int) -> list[int]:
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

"""ITER: disjoint boxes that grow a slab at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...analysis.audit import Protected
from ...data.target import Output
from ...models.ruleset import RuleSet
from ...support.arrays import Floats, Indices, Mask, Values, cross_counts
from ...support.errors import check_between
from .axes import BoxSpace
from .base import BaseExtractor
from .oracle import Oracle, Predictor

LatticeCells = NDArray[np.int16]

_MAX_ROWS = 10_000  # The training rows that guide the growth. Outputs and counts come from all of them.
_CUT_SLACK = 0.1  # To get a shorter number, a cut may move by this share of a step.
_MIN_STEP = 0.001  # This keeps the cells of an axis well within int16.
_TOLERANCE = 1e-9  # Equal outputs still differ by a rounding error.
# Labels differ by 0 or 1. A slab's impurity only breaks ties, so its weight keeps it below the threshold between them.
_IMPURITY_WEIGHT, _LABEL_THRESHOLD = 0.25, 0.5


@dataclass(repr=False, eq=False)
class ITER(BaseExtractor):
    """Disjoint boxes with constant outputs or labels (Huysmans, Baesens and Vanthienen, 2006).

    Parameters
    ----------
    model : estimator or callable, default=None
        Anything fitted that has ``predict``, or a function. It must be set before ``fit``.
    step : float, default=0.1
        The thickness of a slab, as a share of each column's range.
    n_points : int, default=1
        The boxes to start with. Labels start with one for each class.
    max_iterations : int, default=600
        The most slabs to add.
    min_examples : int, default=250
        A slab with fewer training rows is topped up with drawn ones.
    threshold : float, default=0.1
        A slab joins its box if their outputs differ by no more than this share of the answers' range.
    fill_gaps : bool, default=True
        When no box can grow, start another at a training row that none covers.
    max_columns : int, default=12
        Of more columns, the boxes use those that best tell the answers apart. Each costs iterations, useful or not.
    output : {"label", "cluster", "constant"}, default=None
        By default the model's type decides, or else its answers.
    protected : str, int, list of these or table, default=()
        Columns that the rules may not use, and that ``audit_`` reports on.
    random_state : int or None, default=0
        Seeds the drawn rows.

    Attributes
    ----------
    rules_ : RuleSet
        The boxes as a list. It ends in a default, or in the last box if they cover all space.
    regions_ : tuple of Rule
        Disjoint boxes, fullest first.
    converged_ : bool
        False if the iterations ran out, which is usual beyond a few columns.
    n_queries_, coverage_, audit_
        As for :class:`CART`.

    Examples
    --------
    >>> import clusterwhy as cw, numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    >>> boxes = cw.ITER(lambda rows: np.where(rows[:, 0] > 0, "right", "left")).fit(X)
    >>> boxes.predict([[-0.5, 0], [0.5, 0]]).tolist(), boxes.converged_
    (['left', 'right'], True)
    """

    model: Predictor | None = None
    step: float = 0.1
    n_points: int = 1
    max_iterations: int = 600
    min_examples: int = 250
    threshold: float = 0.1
    fill_gaps: bool = True
    max_columns: int = 12
    output: Output | None = None
    protected: Protected = ()
    random_state: int | None = 0

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        self._check_at_least(n_points=1, max_iterations=1, min_examples=1, max_columns=1)
        check_between("step", self.step, _MIN_STEP, 1)
        check_between("threshold", self.threshold, 0)
        space = BoxSpace(oracle.screen_columns(self.max_columns))
        seeds = _choose_seeds(space, self.n_points)
        grower = BoxGrower(space, seeds[0], self.step, self.min_examples, rng)
        for row in seeds:
            grower.start(row, shrink=False)
        for _ in range(self.max_iterations):
            if grower.can_advance():
                grower.advance(self.threshold)
            elif self.fill_gaps and not grower.covered.all():
                grower.start(grower.sample[grower.covered.argmin()], shrink=True)
            else:
                break
        self.converged_ = not grower.can_advance() and (not self.fill_gaps or bool(grower.covered.all()))
        lows, highs = grower.bounds(grower.first, grower.stop)
        self.regions_, rules = space.to_rules(lows, highs, self.min_examples, rng)
        return rules


def _choose_seeds(space: BoxSpace, n_points: int) -> list[int]:
    """Rows whose answers are spread evenly over their range, or for each class, largest first, its most central row."""
    target = space.oracle.target
    if target.is_numeric:
        return [int(np.abs(target.scaled - (at + 0.5) / n_points).argmin()) for at in range(n_points)]
    spans = np.array([axis.high - axis.low or 1 for axis in space.axes])
    seeds = []
    for code in np.argsort(-np.bincount(target.values), kind="stable"):
        if len(rows := np.flatnonzero(target.values == code)):
            points = space.coordinates[:, rows].T / spans
            seeds.append(int(rows[np.abs(points - points.mean(axis=0)).sum(axis=1).argmin()]))
    return seeds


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


class BoxGrower:
    """Boxes on a lattice of cuts one step apart, through the first seed. A box has the cells ``first <= c < stop``.

    ``differences`` says for each box and face how far the slab's output is from the box's, or infinity if it is closed.
    """

    def __init__(self, space: BoxSpace, anchor: int, step: float, min_examples: int, rng: np.random.Generator) -> None:
        self.space, self.min_examples, self.rng = space, min_examples, rng
        self.steps = [step * (axis.high - axis.low) for axis in space.axes]
        offsets = np.arange(-int(1 / step) - 1, int(1 / step) + 2)
        n_axes, n_rows = space.coordinates.shape
        self.edges = np.full((n_axes, len(offsets) + 2), np.inf)
        self.cells = np.empty((n_axes, n_rows), np.int16)
        for at, (axis, size) in enumerate(zip(space.axes, self.steps, strict=True)):
            cuts = axis.round_cuts(space.coordinates[at, anchor] + size * offsets, _CUT_SLACK * size)
            self.edges[at, : len(cuts) + 1] = [-np.inf, *cuts]
            self.cells[at] = np.searchsorted(cuts, space.coordinates[at])
        self.n_cells = (self.edges < np.inf).sum(axis=1)
        self.sample = rng.permutation(n_rows)[:_MAX_ROWS]
        self._sampled_cells = np.ascontiguousarray(self.cells[:, self.sample])
        self.covered = np.zeros(len(self.sample), bool)
        self.first, self.stop = np.empty((2, 0, n_axes), np.int16)
        self.differences = np.empty((0, 2 * n_axes))
        self._boxes: list[_GrowingBox] = []

    def start(self, row: int, *, shrink: bool) -> None:
        """Put a box one step each way round a row, unless it overlaps another and may not ``shrink``."""
        own = self.cells[:, row]
        first, stop = own.copy(), own + 1
        for at, axis in enumerate(self.space.axes):
            edges = self.edges[at, : self.n_cells[at] + 1].clip(axis.low, axis.high)
            centres = (edges[1:] + edges[:-1]) / 2
            near = np.flatnonzero(np.abs(centres - self.space.coordinates[at, row]) < self.steps[at])
            first[at], stop[at] = near.min(initial=own[at]), near.max(initial=own[at]) + 1
        if self._overlaps(first[None], stop[None])[0]:
            if not shrink:
                return
            first, stop = own.copy(), own + 1
        answers = self.space.oracle.target.values[self._members(first, stop)]
        if self.space.axes:
            shortfall = self.space.shortfall([len(answers)], self.min_examples)
            answers = np.r_[answers, self._query(first[None], stop[None], shortfall)]
        self._add(first, stop, self._sums(answers, np.zeros(len(answers), np.intp), 1)[0], len(answers))

    def can_advance(self) -> bool:
        """Whether any face is open. First closes the best ones while other boxes have taken their room."""
        while self.differences.min(initial=np.inf) < np.inf:
            box, face = divmod(int(self.differences.argmin()), self.differences.shape[1])
            if not self._overlaps(*self._slabs(box, np.array([face])))[0]:
                return True
            self.differences[box, face] = np.inf
        return False

    def advance(self, threshold: float) -> None:
        """Take the slab that is most like its box, into that box or as a new one. Call :meth:`can_advance` first."""
        at, face = divmod(int(self.differences.argmin()), self.differences.shape[1])
        box = self._boxes[at]
        (first,), (stop,) = self._slabs(at, np.array([face]))
        limit = threshold + _TOLERANCE if self.space.oracle.target.is_numeric else _LABEL_THRESHOLD
        if self.differences[at, face] > limit:
            self.differences[at, face] = np.inf
            self._add(first, stop, box.totals[face].copy(), box.sizes[face])
            return
        box.total += box.totals[face]
        box.n_examples += box.sizes[face]
        self.first[at], self.stop[at] = np.minimum(self.first[at], first), np.maximum(self.stop[at], stop)
        box.drawn[face] = np.nan
        self._update_slabs(at, grown=face)

    def _members(self, first: LatticeCells, stop: LatticeCells) -> Mask:
        inside = np.ones(self.cells.shape[1], bool)
        for at in np.flatnonzero(stop - first < self.n_cells):
            inside &= (self.cells[at] >= first[at]) & (self.cells[at] < stop[at])
        return inside

    def bounds(self, first: LatticeCells, stop: LatticeCells) -> tuple[Floats, Floats]:
        axes = np.arange(len(self.edges))
        return self.edges[axes, first], self.edges[axes, stop]

    def _query(self, first: LatticeCells, stop: LatticeCells, sizes: Indices) -> Values:
        lows, highs = self.bounds(first, stop)
        return self.space.query(lows, highs, sizes, self.rng)[1]

    def _add(self, first: LatticeCells, stop: LatticeCells, total: Floats, n_examples: float) -> None:
        n_faces = 2 * len(first)
        self.first, self.stop = np.vstack([self.first, first]), np.vstack([self.stop, stop])
        self.differences = np.vstack([self.differences, np.zeros(n_faces)])
        unknown = np.full((n_faces, len(total)), np.nan)
        self._boxes.append(_GrowingBox(total, n_examples, drawn=unknown, totals=unknown, sizes=np.zeros(n_faces, int)))
        self._update_slabs(len(self._boxes) - 1, grown=None)

    def _update_slabs(self, at: int, grown: int | None) -> None:
        """Work out the slabs of a box that is new, or that has just grown at one face."""
        box, target = self._boxes[at], self.space.oracle.target
        faces = np.flatnonzero(self.differences[at] < np.inf)
        first, stop = self._slabs(at, faces)
        has_room = ((first >= 0) & (stop <= self.n_cells)).all(axis=1) & ~self._overlaps(first, stop)
        faces = faces[has_room]
        rows, sides = self._rows_in_slabs(at)
        counts = np.bincount(sides, minlength=len(box.drawn))
        shortfall = np.maximum(self.min_examples - counts, 0)
        self._draw(at, faces, shortfall[faces], grown)
        box.totals = self._sums(target.values[rows], sides, len(counts)) + shortfall[:, None] * np.nan_to_num(box.drawn)
        box.sizes = counts + shortfall
        means = box.totals[faces] / box.sizes[faces, None]
        self.differences[at] = np.inf
        if target.is_numeric:
            self.differences[at, faces] = np.abs(means[:, 0] - box.total[0] / box.n_examples)
        else:
            label = box.total.argmax()
            self.differences[at, faces] = (means.argmax(axis=1) != label) + _IMPURITY_WEIGHT * (1 - means[:, label])

    def _draw(self, at: int, faces: Indices, shortfall: Indices, grown: int | None) -> None:
        """Bring a box's ``drawn`` up to date. A slab that only gained a strip keeps its answers, and adds the strip's.

        ``shares`` is the part of each slab that is new: all of it, a strip, or none for the face opposite ``grown``.
        """
        box, shares = self._boxes[at], np.ones(len(faces))
        first, stop = self._slabs(at, faces)
        if grown is not None:
            axis, is_upper = divmod(grown, 2)
            is_known = ~np.isnan(box.drawn[faces, 0])
            widths = (stop - first)[is_known, axis]
            shares[is_known] = np.where(faces[is_known] // 2 == axis, 0, 1 / widths)
            if is_upper:
                first[is_known, axis] = stop[is_known, axis] - 1
            else:
                stop[is_known, axis] = first[is_known, axis] + 1
        sizes = np.ceil(shares * shortfall).astype(np.intp)
        if (asked := sizes > 0).any():
            sums = self._sums(self._query(first, stop, sizes), np.arange(len(faces)).repeat(sizes), len(faces))
            means = sums[asked] / sizes[asked, None]
            faces, shares = faces[asked], shares[asked, None]
            box.drawn[faces] = shares * means + (1 - shares) * np.nan_to_num(box.drawn[faces])

    def _rows_in_slabs(self, at: int) -> tuple[Indices, Indices]:
        """The sampled rows in a box's slabs, and each one's face. Also marks the rows in the box as covered."""
        cells = self._sampled_cells
        beyond = cells - np.minimum(np.maximum(cells, self.first[at, :, None]), self.stop[at, :, None] - 1)
        distance = np.abs(beyond).sum(axis=0, dtype=np.int32)
        self.covered |= distance == 0
        rows = np.flatnonzero(distance == 1)
        # Each of these rows is one cell out on one axis, so the sum is that axis, counted from 1, with the side's sign.
        signed = (np.arange(1, len(cells) + 1)[:, None] * beyond[:, rows]).sum(axis=0)
        return self.sample[rows], 2 * (np.abs(signed) - 1) + (signed > 0)

    def _slabs(self, at: int, faces: Indices) -> tuple[LatticeCells, LatticeCells]:
        """The boxes, one cell thick, that adjoin these faces of a box."""
        first, stop = self.first[[at] * len(faces)], self.stop[[at] * len(faces)]
        each, axes = np.arange(len(faces)), faces // 2
        first[each, axes] = np.where(faces % 2, stop[each, axes], first[each, axes] - 1)
        stop[each, axes] = first[each, axes] + 1
        return first, stop

    def _overlaps(self, first: LatticeCells, stop: LatticeCells) -> Mask:
        meets = (first[:, None] < self.stop) & (stop[:, None] > self.first)
        return np.logical_or.reduce(meets.all(axis=2), axis=1)

    def _sums(self, answers: Values, owners: Indices, n_owners: int) -> Floats:
        """The sum of each owner's answers, as vectors. Labels that no training row has count as one."""
        target = self.space.oracle.target
        if target.is_numeric:
            return np.bincount(owners, (answers - target.low) / target.span, n_owners)[:, None].astype(float)
        width = len(target.classes) + 1
        return cross_counts(owners, np.minimum(answers, width - 1), n_owners, width).astype(float)

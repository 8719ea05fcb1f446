"""GridEx and GridREx: rules from a grid that is refined where the model's answers vary."""

import heapq
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ...analysis.audit import Protected
from ...data.table import Table
from ...data.target import Output
from ...models.ruleset import RuleSet
from ...support.arrays import Floats, Indices, Values
from ...support.errors import InputError, check_between, check_whole, unknown
from ...support.options import option
from .axes import BoxSpace
from .base import BaseExtractor
from .formulas import solve_least_squares
from .oracle import Oracle, Predictor

# Equal parts for every column, "adaptive", "top", or the parts for each importance that a column may reach.
GridStrategy = int | str | Mapping[float, int]
Importances = Mapping[str, float] | Sequence[float] | None
# A cell's place in its region's grid: for each axis that was split, its first part and the one after its last.
Span = tuple[tuple[int, int], ...]

ADAPTIVE = {0.33: 2, 0.67: 3}
_CUT_SLACK = 0.05  # To get a shorter number, a cut may move by this share of a cell.
_ERROR_TOLERANCE = 1e-7  # A perfect formula still leaves a rounding error.


@dataclass(repr=False, eq=False)
class GridEx(BaseExtractor):
    """A grid of labels or constants (Sabbatini, Ciatto and Omicini, 2021).

    Parameters
    ----------
    model : estimator or callable, default=None
        Anything fitted that has ``predict``, or a function. It must be set before ``fit``.
    depth : int, default=3
        How often a region may be split.
    strategy : int, dict, {"adaptive", "top"} or list of these, default=2
        A number of equal parts for every column. Or a dict of importance to parts, such as ``{0.33: 2, 0.67: 3}``,
        which ``"adaptive"`` stands for: a column gets the parts of the highest importance that it reaches.
        ``"top"`` halves the most important column alone. A list gives one strategy for each level.
    threshold : float, default=0.1
        A region with more error is split, and cells merge up to this error. It is the share of other labels, or for
        numbers their standard deviation as a share of the answers' range.
    min_examples : int, default=25
        A cell with fewer training rows is topped up with drawn ones.
    max_cells : int, default=128
        The most cells that one level makes. Where a strategy asks for more, the least important columns stay whole.
    importances : dict or sequence of float, default=None
        By column name, or one for each column of ``X``. By default the F statistic against the answers.
    output : {"label", "cluster", "constant"}, default=None
        By default the model's type decides, or else its answers.
    protected : str, int, list of these or table, default=()
        Columns that the rules may not use, and that ``audit_`` reports on.
    random_state : int or None, default=0
        Seeds the drawn rows.
    max_columns : int, default=64
        Of more columns, the grid uses the most important. The others are copied from real rows.

    Attributes
    ----------
    rules_ : RuleSet
        The boxes as a list. It ends in a default, or in the last box if they cover all space.
    regions_ : tuple of Rule
        Disjoint boxes, fullest first.
    importances_ : dict of str to float
        Each column's importance, of which the largest is 1.
    n_queries_, coverage_, audit_
        As for :class:`CART`.

    Examples
    --------
    >>> import clusterwhy as cw, numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    >>> cw.GridEx(lambda rows: 2.5 * (rows[:, 1] > 0)).fit(X).predict([[0, -0.5], [0, 0.5]]).tolist()
    [0.0, 2.5]
    """

    model: Predictor | None = None
    depth: int = 3
    strategy: GridStrategy | Sequence[GridStrategy] = 2
    threshold: float = 0.1
    min_examples: int = 25
    max_cells: int = 128
    importances: Importances = None
    output: Output | None = None
    protected: Protected = ()
    random_state: int | None = 0
    _: KW_ONLY
    max_columns: int = 64

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        return self._search_boxes(*self._make_space(oracle), rng)

    def _make_space(self, oracle: Oracle) -> tuple[BoxSpace, Floats]:
        """The space of the most important columns, and their importances."""
        self._check_at_least(max_columns=1)
        space = BoxSpace(oracle)
        importances = read_importances(self.importances, space)
        self.importances_ = dict(zip(oracle.table.values, importances.tolist(), strict=True))
        if len(importances) <= self.max_columns:
            return space, importances
        kept = np.sort(np.argsort(-importances, kind="stable")[: self.max_columns])
        return BoxSpace(oracle.select(oracle.table.columns[at] for at in kept)), importances[kept]

    def _search_boxes(self, space: BoxSpace, importances: Floats, rng: np.random.Generator) -> RuleSet:
        """The search alone. A tuner prepares the space once for all its trials."""
        self._check_at_least(depth=1, min_examples=0, max_cells=2)
        check_between("threshold", self.threshold, 0)
        strategies = self.strategy if isinstance(self.strategy, list | tuple) else [self.strategy] * self.depth
        if len(strategies) != self.depth:
            depth = option("depth", self.depth)
            raise InputError(f"Got {len(strategies)} strategies for {depth}. Give one, or one a level.")
        grid = GridRefiner(space, importances, self.min_examples, self.max_cells, rng)
        regions = [grid.root()]
        for strategy in strategies:
            regions = grid.refine(regions, count_parts(strategy, importances), self.threshold)
        lows, highs = _widen(regions, grid.by_importance[::-1])
        self.regions_, rules = space.to_rules(lows, highs, self.min_examples, rng)
        return rules


@dataclass(repr=False, eq=False)
class GridREx(GridEx):
    """A grid of linear formulas, for regressors (Sabbatini and Calegari, 2022).

    Parameters
    ----------
    model : estimator or callable, default=None
        Anything fitted that has ``predict``, or a function. It must be set before ``fit``.
    depth : int, default=2
        How often a region may be split.
    strategy : int, dict, {"adaptive", "top"} or list of these, default=2
        How many equal parts each column gets, as for :class:`GridEx`.
    threshold : float, default=0.05
        A region with more error is split, and cells merge up to this error. It is the formula's mean absolute
        residual, as a share of the answers' range.
    min_examples : int, default=250
        A cell with fewer training rows is topped up with drawn ones.
    max_cells : int, default=16
        The most cells that one level makes. Where a strategy asks for more, the least important columns stay whole.
    importances : dict or sequence of float, default=None
        By column name, or one for each column of ``X``. By default the F statistic against the answers.
    protected : str, int, list of these or table, default=()
        Columns that the rules may not use, and that ``audit_`` reports on.
    random_state : int or None, default=0
        Seeds the drawn rows.
    max_columns : int, default=256
        Of more columns, the grid and the formulas use the most important. The others are copied from real rows.

    Attributes
    ----------
    rules_, regions_, importances_, n_queries_, coverage_, audit_
        As for :class:`GridEx`.

    Examples
    --------
    >>> import clusterwhy as cw, numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    >>> print(cw.GridREx(lambda rows: 1 + 2 * rows[:, 0]).fit(X).rules_.plain)
    always 1 + 2 * x0
    """

    outputs = ("linear",)

    depth: int = 2
    threshold: float = 0.05
    min_examples: int = 250
    max_cells: int = 16
    output: Output | None = field(default="linear", init=False)
    _: KW_ONLY
    max_columns: int = 256


def read_importances(given: Importances, space: BoxSpace) -> Floats:
    """An importance for each axis, of which the largest is 1."""
    columns = space.oracle.table.columns
    if given is None or not columns:
        return space.importances()
    if isinstance(given, Mapping):
        if len(given) and not any(column.name in given for column in columns):
            raise unknown("column", next(iter(given)), [column.name for column in columns])
        importances = np.array([given.get(column.name, 0) for column in columns], float)
    elif len(given) == columns[0].width:
        importances = np.asarray(given, float)[[column.position for column in columns]]
    else:
        raise InputError(f"Got {len(given)} importances for {columns[0].width} columns. Give one each, or a dict.")
    if not (np.isfinite(importances).all() and importances.min() >= 0 and importances.any()):
        raise InputError("Importances must be finite and not negative, and at least one must be above 0.")
    return importances / importances.max()


def count_parts(strategy: object, importances: Floats) -> Indices:
    """How many equal parts each column gets."""
    if strategy == "top":
        return np.where(np.arange(len(importances)) == importances.argmax(), 2, 1)
    if isinstance(strategy, Integral):
        strategy = {0: strategy}
    elif strategy == "adaptive":
        strategy = ADAPTIVE
    if not isinstance(strategy, Mapping):
        raise InputError(
            f"A strategy is a number of parts, 'adaptive', 'top' or a dict such as {ADAPTIVE}, not {strategy!r}."
        )
    for least, n_parts in strategy.items():
        check_between("A strategy's importance", least, 0, 1)
        check_whole("A strategy's number of parts", n_parts, 1)
    parts = np.ones(len(importances), np.intp)
    for least, n_parts in sorted(strategy.items()):
        parts[importances >= least] = n_parts
    return parts


class GridRegion(NamedTuple):
    """A box, its training rows, and the error of one output for those and its drawn rows.

    If all its cells merged again, the same split would do so again. So the next has ``fineness`` times the parts.
    """

    low: Floats
    high: Floats
    rows: Indices
    error: float = 0.0
    fineness: int = 1


@dataclass(frozen=True)
class CellStatistics:
    """The answers in a box, summed up so that two boxes join cheaply.

    ``sums`` holds the count of each label, or for numbers the Gram matrix of the columns 1, a formula's inputs if
    there is a formula, and the scaled answer. A formula's absolute residuals also need the rows of those columns,
    which are in ``examples``, in blocks so that trying a merge copies nothing.
    """

    sums: Floats
    examples: tuple[Floats, ...] = ()

    def __add__(self, other: "CellStatistics") -> "CellStatistics":
        return CellStatistics(self.sums + other.sums, self.examples + other.examples)

    def compact(self) -> "CellStatistics":
        return CellStatistics(self.sums, (np.concatenate(self.examples),)) if self.examples else self

    def merged_error(self, other: "CellStatistics", threshold: float) -> float | None:
        """The error of the two together, if they qualify for merging."""
        if self.sums.ndim == 1:
            return (self + other).error() if self.sums.argmax() == other.sums.argmax() else None
        error = (self + other).error()
        return error if error <= threshold + _ERROR_TOLERANCE else None

    def error(self) -> float:
        """What ``region_error`` gives for the same rows, without a pass over them to fit."""
        sums = self.sums
        if sums.ndim == 1:
            return float(1 - sums.max() / sums.sum())
        n_rows = sums[0, 0]
        mean = sums[0, -1] / n_rows
        if not self.examples:
            return float(np.sqrt(max(sums[-1, -1] / n_rows - mean**2, 0)))
        weights = np.zeros(len(sums))
        weights[0], weights[-1] = mean, -1
        if n_rows >= len(sums):  # Fewer rows would fit any formula, so they keep their mean.
            weights[:-1] = solve_least_squares(sums)
        return float(sum(np.abs(block @ weights).sum() for block in self.examples) / n_rows)


class GridRefiner:
    """Splits regions into cells and merges those again, one level at a time. A sample guides it in a long table."""

    def __init__(
        self, space: BoxSpace, importances: Floats, min_examples: int, max_cells: int, rng: np.random.Generator
    ) -> None:
        self.space, self.min_examples, self.max_cells, self.rng = space, min_examples, max_cells, rng
        self.by_importance = np.argsort(-importances, kind="stable")
        self.oracle = space.oracle.sample(space.max_rows, rng)
        self.coordinates = space.locate(self.oracle.table)

    def root(self) -> GridRegion:
        ends = np.full(len(self.space.axes), np.inf)
        whole = GridRegion(-ends, ends, np.arange(len(self.oracle.table)))
        return whole._replace(error=self._summarise([whole])[0].error())

    def refine(self, regions: Sequence[GridRegion], parts: Indices, threshold: float) -> list[GridRegion]:
        """One level. The regions that are too wrong share ``max_cells``, and the worst go first if there are many."""
        wrong = [at for at, region in enumerate(regions) if region.error > threshold + _ERROR_TOLERANCE]
        wrong.sort(key=lambda at: -regions[at].error * len(regions[at].rows))
        wrong = wrong[: self.max_cells // 2]
        grids = [self._split(regions[at], parts, self.max_cells // len(wrong)) for at in wrong]
        statistics = iter(self._summarise([cell for grid in grids for cell in grid.values()]))
        refined = [region for at, region in enumerate(regions) if at not in wrong]
        for at, grid in zip(wrong, grids, strict=True):
            merged = _merge({span: (cell, next(statistics)) for span, cell in grid.items()}, threshold)
            if len(merged) == 1:
                merged = [merged[0]._replace(fineness=2 * regions[at].fineness)]
            refined += merged
        return refined

    def _split(self, region: GridRegion, parts: Indices, budget: int) -> dict[Span, GridRegion]:
        """The cells that hold training rows. The most important axes are cut first, while the budget lasts.

        Each row's cell is a number with one digit for each axis that is cut.
        """
        edges, row_cells = {}, np.zeros(len(region.rows), np.intp)
        for at in self.by_importance:
            n_parts = min(int(parts[at]) * region.fineness, budget)
            if parts[at] < 2 or n_parts < 2:
                continue
            axis, low, high = self.space.axes[at], region.low[at], region.high[at]
            even = np.linspace(max(low, axis.low), min(high, axis.high), n_parts + 1)
            if len(cuts := axis.round_cuts(even[1:-1], _CUT_SLACK * (even[1] - even[0]), low, high)):
                edges[at] = np.r_[low, cuts, high]
                budget //= len(cuts) + 1
                row_cells = row_cells * (len(cuts) + 1) + np.searchsorted(cuts, self.coordinates[at, region.rows])
        order = np.argsort(row_cells, kind="stable")
        numbers, starts = np.unique(row_cells[order], return_index=True)
        cells = {}
        for number, rows in zip(numbers.tolist(), np.split(region.rows[order], starts[1:]), strict=True):
            low, high, span = region.low.copy(), region.high.copy(), []
            for at, bounds in reversed(edges.items()):
                number, part = divmod(number, len(bounds) - 1)
                low[at], high[at] = bounds[part], bounds[part + 1]
                span.append((part, part + 1))
            cells[tuple(span)] = GridRegion(low, high, rows)
        return cells

    def _summarise(self, cells: Sequence[GridRegion]) -> list[CellStatistics]:
        """Each cell's training rows, topped up with drawn ones in one query."""
        if not cells:
            return []
        oracle = self.oracle
        sizes = self.space.shortfall([len(cell.rows) for cell in cells], self.min_examples)
        lows, highs = np.array([cell.low for cell in cells]), np.array([cell.high for cell in cells])
        drawn = self._examples(*self.space.query(lows, highs, sizes, self.rng))
        real = self._examples(oracle.table, oracle.target.values)
        statistics = []
        for cell, top_up in zip(cells, np.split(drawn, np.cumsum(sizes)[:-1]), strict=True):
            examples = np.concatenate([real[cell.rows], top_up])
            if oracle.target.is_numeric:
                blocks = (examples,) if oracle.target.output == "linear" else ()
                statistics.append(CellStatistics(examples.T @ examples, blocks))
            else:
                statistics.append(CellStatistics(np.bincount(examples, minlength=len(oracle.classes)).astype(float)))
        return statistics

    def _examples(self, table: Table, answers: Values) -> Values:
        """The labels, or for numbers the columns that :class:`CellStatistics` describes."""
        target = self.oracle.as_target(answers)
        if not target.is_numeric:
            return answers
        axes = [axis for axis in self.space.axes if target.output == "linear" and axis.column.kind == "number"]
        inputs = [(axis.locate(table[axis.column]) - axis.median) / (axis.high - axis.low or 1) for axis in axes]
        return np.column_stack([np.ones(len(table)), *inputs, target.scaled])


def _merge(cells: dict[Span, tuple[GridRegion, CellStatistics]], threshold: float) -> list[GridRegion]:
    """Join the adjacent pair that qualifies with the least error, until none does.

    Two boxes join into a box only if they share a whole face, so neighbours are looked up by their faces.
    """
    alive: dict[Span, tuple[GridRegion, CellStatistics]] = {}
    faces: dict[tuple[Span, int], Span] = {}
    pairs: list[tuple[float, int, Span, Span]] = []
    tie_breaks = itertools.count()

    def add(span: Span, region: GridRegion, statistics: CellStatistics) -> None:
        alive[span] = region, statistics
        for axis, side in itertools.product(range(len(span)), (0, 1)):
            face = (*span[:axis], (span[axis][side], span[axis][side]), *span[axis + 1 :])
            faces[face, side] = span
            other = faces.get((face, 1 - side))
            if other in alive and (error := statistics.merged_error(alive[other][1], threshold)) is not None:
                heapq.heappush(pairs, (error, next(tie_breaks), span, other))

    for span, (region, statistics) in cells.items():
        add(span, region, statistics)
    while pairs:
        _, _, first, second = heapq.heappop(pairs)
        if first in alive and second in alive:
            one, statistics = alive.pop(first)
            other, other_statistics = alive.pop(second)
            span = tuple((min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(first, second, strict=True))
            rows = np.concatenate([one.rows, other.rows])
            union = GridRegion(np.minimum(one.low, other.low), np.maximum(one.high, other.high), rows)
            add(span, union, (statistics + other_statistics).compact())
    return [region._replace(error=statistics.error()) for region, statistics in alive.values()]


def _widen(regions: Sequence[GridRegion], axes: Indices) -> tuple[Floats, Floats]:
    """The regions' bounds, each pushed through dropped cells as far as the next region, along ``axes`` in turn.

    No training row changes its region, needless bounds go, and fewer new rows fall to the default.
    """
    lows, highs = np.array([region.low for region in regions]), np.array([region.high for region in regions])
    cut = [at for at in axes if np.isfinite(lows[:, at]).any() or np.isfinite(highs[:, at]).any()]
    fullest_first = np.argsort([-len(region.rows) for region in regions], kind="stable")
    low, high = lows[:, cut], highs[:, cut]
    for axis, box in itertools.product(range(len(cut)), fullest_first):
        apart = (low >= high[box]) | (high <= low[box])
        in_line = apart[:, axis] & (apart.sum(axis=1) == 1)
        ends, starts = high[in_line, axis], low[in_line, axis]
        low[box, axis] = ends[ends <= low[box, axis]].max(initial=-np.inf)
        high[box, axis] = starts[starts >= high[box, axis]].min(initial=np.inf)
    lows[:, cut], highs[:, cut] = low, high
    return lows, highs

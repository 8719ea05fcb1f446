"""GridEx and GridREx: rules from a grid that is refined where the model's answers vary."""

import heapq
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ...analysis.audit import Protected
from ...data.table import Table
from ...data.target import Output
from ...models.ruleset import RuleSet
from ...support.arrays import Floats, Indices, Values
from ...support.errors import InputError, check_between, check_whole, unknown
from .axes import BoxSpace
from .base import BaseExtractor
from .oracle import Oracle

# A cell's place in its region's grid: for each axis that was split, its first part and the one after its last.
Span = tuple[tuple[int, int], ...]

# To get a shorter number, a cut may move by this share of a cell.
_ROOM = 0.05
# A perfect formula still leaves a rounding error.
_ROUNDING = 1e-7
# Equal parts for every column, "adaptive", "top", or the parts for each importance that a column may reach.
GridStrategy = int | str | Mapping[float, int]
Importances = Mapping[str, float] | Sequence[float] | None

ADAPTIVE = {0.33: 2, 0.67: 3}

_DETAILS = """
    Parameters
    ----------
    model
        Anything with ``predict``, or a function.
    depth
        How often a region may be split.
    strategy
        A number of equal parts for every column. Or a dict of importance to parts, such as ``{0.33: 2, 0.67: 3}``,
        which ``"adaptive"`` stands for: a column gets the parts of the highest importance that it reaches.
        ``"top"`` halves the most important column alone. A list gives one strategy for each level.
    threshold
        A region with more error is split, and cells merge up to this error. It is the share of other labels, or for
        numbers a share of the answers' range.
    min_examples
        A cell with fewer training rows is topped up with drawn ones.
    max_cells
        The most cells that one level makes. Where a strategy asks for more, the least important columns stay whole.
    importances
        By column name, or one for each column of ``X``. By default the F statistic against the answers.
    protected
        Columns that the rules may not use, and that ``audit_`` reports on.

    Attributes
    ----------
    regions_ : tuple of Rule
        Disjoint boxes, fullest first. ``rules_`` ends in a default, or in the last box if they leave no gap.
    importances_ : dict
        Each column's importance, of which the largest is 1.
"""


class GridRegion(NamedTuple):
    """A box, its training rows, and the error of one output for those and its drawn rows.

    If all its cells merged again, the same split would do so again. So the next has ``fineness`` times the parts.
    """

    low: Floats
    high: Floats
    rows: Indices
    error: float
    fineness: int = 1


@dataclass(frozen=True)
class Evidence:
    """The answers in a box, summed up so that two boxes join cheaply.

    ``sums`` holds the count of each label, or the products of the columns of ``examples``, which are a one, a
    formula's inputs if there is a formula, and the scaled answer.
    """

    sums: Floats
    examples: tuple[Floats, ...] = ()

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.sums + other.sums, self.examples + other.examples)

    def packed(self) -> "Evidence":
        return Evidence(self.sums, (np.concatenate(self.examples),)) if self.examples else self

    def agrees(self, other: "Evidence", threshold: float) -> float | None:
        """The error of the two together, if they qualify for merging."""
        if self.sums.ndim == 1:
            return (self + other).error() if self.sums.argmax() == other.sums.argmax() else None
        error = (self + other).error()
        return error if error <= threshold + _ROUNDING else None

    def error(self) -> float:
        sums = self.sums
        if sums.ndim == 1:
            return float(1 - sums.max() / sums.sum())
        n_rows, mean = sums[0, 0], sums[0, -1] / sums[0, 0]
        if not self.examples:
            return float(np.sqrt(max(sums[-1, -1] / n_rows - mean**2, 0)))
        weights = np.zeros(len(sums))
        weights[0], weights[-1] = mean, -1
        if n_rows >= len(sums):
            ridge = 1e-11 * n_rows * np.eye(len(sums) - 1)
            weights[:-1] = np.linalg.solve(sums[:-1, :-1] + ridge, sums[:-1, -1])
        return float(sum(np.abs(examples @ weights).sum() for examples in self.examples) / n_rows)


class GridRefiner:
    """Refines the regions of one space."""

    def __init__(
        self, space: BoxSpace, importances: Floats, min_examples: int, max_cells: int, rng: np.random.Generator
    ) -> None:
        self.space, self.min_examples, self.max_cells, self.rng = space, min_examples, max_cells, rng
        self.by_importance = np.argsort(-importances, kind="stable")

    def root(self) -> GridRegion:
        ends = np.full(len(self.space.axes), np.inf)
        whole = GridRegion(-ends, ends, np.arange(len(self.space.oracle.table)), 0.0)
        return whole._replace(error=self.evidence([whole])[0].error())

    def refined(self, regions: Sequence[GridRegion], parts: Indices, threshold: float) -> list[GridRegion]:
        """One level. The regions that are too wrong share ``max_cells``, and the worst go first if there are many."""
        wrong = [at for at, region in enumerate(regions) if region.error > threshold + _ROUNDING]
        wrong = sorted(wrong, key=lambda at: -regions[at].error * len(regions[at].rows))[: self.max_cells // 2]
        families = [self.cells(regions[at], parts, self.max_cells // len(wrong)) for at in wrong]
        evidence = iter(self.evidence([cell for family in families for cell in family.values()]))
        result = [region for at, region in enumerate(regions) if at not in wrong]
        for at, family in zip(wrong, families, strict=True):
            found = merged({span: (cell, next(evidence)) for span, cell in family.items()}, threshold)
            result += found if len(found) > 1 else [found[0]._replace(fineness=2 * regions[at].fineness)]
        return result

    def cells(self, region: GridRegion, parts: Indices, budget: int) -> dict[Span, GridRegion]:
        """The cells that hold training rows. The most important axes are cut first, while the budget lasts."""
        edges, number = {}, np.zeros(len(region.rows), np.intp)
        for at in self.by_importance:
            if parts[at] < 2 or (n_parts := min(int(parts[at]) * region.fineness, budget)) < 2:
                continue
            axis, low, high = self.space.axes[at], region.low[at], region.high[at]
            even = np.linspace(max(low, axis.low), min(high, axis.high), n_parts + 1)
            if len(cuts := axis.cuts(even[1:-1], _ROOM * (even[1] - even[0]), low, high)):
                edges[at], budget = np.r_[low, cuts, high], budget // (len(cuts) + 1)
                number = number * (len(cuts) + 1) + np.searchsorted(cuts, self.space.places[at, region.rows])
        order = np.argsort(number, kind="stable")
        numbers, starts = np.unique(number[order], return_index=True)
        found = {}
        for cell, rows in zip(numbers.tolist(), np.split(region.rows[order], starts[1:]), strict=True):
            low, high, span = region.low.copy(), region.high.copy(), []
            for at, bounds in reversed(edges.items()):
                cell, part = divmod(cell, len(bounds) - 1)
                low[at], high[at] = bounds[part], bounds[part + 1]
                span.append((part, part + 1))
            found[tuple(span)] = GridRegion(low, high, rows, 0.0)
        return found

    def evidence(self, cells: Sequence[GridRegion]) -> list[Evidence]:
        """Each cell's training rows, topped up with drawn ones in one query."""
        if not cells:
            return []
        oracle = self.space.oracle
        sizes = np.array([max(self.min_examples - len(cell.rows), 0) * bool(self.space.axes) for cell in cells])
        lows, highs = np.array([cell.low for cell in cells]), np.array([cell.high for cell in cells])
        drawn, answers = self.space.query(lows, highs, sizes, self.rng)
        real, made = self._examples(oracle.table, oracle.target.values), self._examples(drawn, answers)
        found = []
        for cell, more in zip(cells, np.split(made, np.cumsum(sizes)[:-1]), strict=True):
            examples = np.concatenate([real[cell.rows], more])
            if not oracle.target.is_numeric:
                found.append(Evidence(np.bincount(examples, minlength=len(oracle.classes)).astype(float)))
            else:
                found.append(Evidence(examples.T @ examples, (examples,) * (oracle.target.output == "linear")))
        return found

    def _examples(self, table: Table, answers: Values) -> Values:
        target = self.space.oracle.answered(answers)
        if not target.is_numeric:
            return answers
        axes = [axis for axis in self.space.axes if target.output == "linear" and axis.domain.column.kind == "number"]
        examples = np.ones((len(table), len(axes) + 2))
        for out, axis in zip(examples.T[1:], axes, strict=False):
            out[:] = (axis.places(table[axis.domain.column]) - axis.median) / (axis.high - axis.low or 1)
        examples[:, -1] = target.scaled
        return examples


def merged(cells: dict[Span, tuple[GridRegion, Evidence]], threshold: float) -> list[GridRegion]:
    """Join the adjacent pair that qualifies with the least error, until none does."""
    alive: dict[Span, tuple[GridRegion, Evidence]] = {}
    faces: dict[tuple[Span, int], Span] = {}
    pairs: list[tuple[float, int, Span, Span]] = []
    tickets = itertools.count()

    def admit(span: Span, region: GridRegion, evidence: Evidence) -> None:
        alive[span] = region, evidence
        for axis, side in itertools.product(range(len(span)), (0, 1)):
            face = (*span[:axis], (span[axis][side],) * 2, *span[axis + 1 :])
            faces[face, side] = span  # type: ignore[index]
            other = faces.get((face, 1 - side))  # type: ignore[arg-type]
            if other in alive and (error := evidence.agrees(alive[other][1], threshold)) is not None:
                heapq.heappush(pairs, (error, next(tickets), span, other))

    for span, (region, evidence) in cells.items():
        admit(span, region, evidence)
    while pairs:
        _, _, first, second = heapq.heappop(pairs)
        if first in alive and second in alive:
            (one, some), (other, more) = alive.pop(first), alive.pop(second)
            span = tuple((min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(first, second, strict=True))
            rows = np.concatenate([one.rows, other.rows])
            union = GridRegion(np.minimum(one.low, other.low), np.maximum(one.high, other.high), rows, 0.0)
            admit(span, union, (some + more).packed())
    return [region._replace(error=evidence.error()) for region, evidence in alive.values()]


def widened(regions: Sequence[GridRegion], axes: Indices) -> tuple[Floats, Floats]:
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


class GridEx(BaseExtractor):
    __doc__ = f"""A grid of labels or constants (Sabbatini, Ciatto and Omicini, 2021).\n{_DETAILS}"""

    def __init__(
        self,
        model: Any = None,
        depth: int = 3,
        strategy: GridStrategy | Sequence[GridStrategy] = 2,
        threshold: float = 0.1,
        min_examples: int = 25,
        max_cells: int = 128,
        importances: Importances = None,
        output: Output | None = None,
        protected: Protected = (),
        random_state: int | None = 0,
    ) -> None:
        self.model = model
        self.depth = depth
        self.strategy = strategy
        self.threshold = threshold
        self.min_examples = min_examples
        self.max_cells = max_cells
        self.importances = importances
        self.output = output
        self.protected = protected
        self.random_state = random_state

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        space = BoxSpace(oracle)
        return self.rules_in(space, read_importances(self.importances, space), rng)

    def rules_in(self, space: BoxSpace, importances: Floats, rng: np.random.Generator) -> RuleSet:
        """The search alone. A tuner prepares the space once for all its trials."""
        for name, least in (("depth", 1), ("min_examples", 0), ("max_cells", 2)):
            check_whole(name, getattr(self, name), least)
        check_between("threshold", self.threshold, 0)
        strategies = self.strategy if isinstance(self.strategy, list | tuple) else [self.strategy] * self.depth
        if len(strategies) != self.depth:
            raise InputError(f"Got {len(strategies)} strategies for depth={self.depth}. Give one, or one a level.")
        grid = GridRefiner(space, importances, self.min_examples, self.max_cells, rng)
        regions = [grid.root()]
        for strategy in strategies:
            regions = grid.refined(regions, parts_of(strategy, importances), self.threshold)
        lows, highs = widened(regions, grid.by_importance[::-1])
        self.regions_, rules = space.rules(lows, highs, self.min_examples, rng)
        self.importances_ = dict(zip(space.oracle.table.values, importances.tolist(), strict=True))
        return rules


class GridREx(GridEx):
    __doc__ = f"""A grid of linear formulas, for regressors (Sabbatini and Calegari, 2022).\n{_DETAILS}"""

    outputs = ("linear",)
    output = "linear"

    def __init__(
        self,
        model: Any = None,
        depth: int = 2,
        strategy: GridStrategy | Sequence[GridStrategy] = 2,
        threshold: float = 0.05,
        min_examples: int = 250,
        max_cells: int = 16,
        importances: Importances = None,
        protected: Protected = (),
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            model, depth, strategy, threshold, min_examples, max_cells, importances, "linear", protected, random_state
        )


def parts_of(strategy: Any, importances: Floats) -> Indices:
    """How many equal parts each column gets."""
    if strategy == "top":
        return 1 + (np.arange(len(importances)) == importances.argmax())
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


def read_importances(given: Importances, space: BoxSpace) -> Floats:
    """An importance for each axis, of which the largest is 1."""
    columns = space.oracle.table.columns
    if given is None or not columns:
        return space.importances()
    if isinstance(given, Mapping):
        if len(given) and not any(column.name in given for column in columns):
            raise unknown("column", next(iter(given)), [column.name for column in columns])
        found = np.array([given.get(column.name, 0) for column in columns], float)
    elif len(given) == columns[0].width:
        found = np.asarray(given, float)[[column.position for column in columns]]
    else:
        raise InputError(f"Got {len(given)} importances for {columns[0].width} columns. Give one each, or a dict.")
    if not (np.isfinite(found).all() and found.min() >= 0 and found.any()):
        raise InputError("Importances must be finite and not negative, and at least one must be above 0.")
    return found / found.max()

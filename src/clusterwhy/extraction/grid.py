"""GridEx and GridREx: rules from a grid that is refined where the model's answers vary."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from ..description.audit import Protected
from ..rules.outputs import Output
from ..rules.ruleset import RuleSet
from ..support.errors import InputError, check_between, check_whole, unknown
from ..table.table import Floats, Indices
from .axes import Space
from .base import BaseExtractor
from .cells import Grid, widened
from .oracle import Oracle

# Equal parts for every column, "adaptive", "top", or the parts for each importance that a column may reach.
Strategy = int | str | Mapping[float, int]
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


class GridEx(BaseExtractor):
    __doc__ = f"""A grid of labels or constants (Sabbatini, Ciatto and Omicini, 2021).\n{_DETAILS}"""

    def __init__(
        self,
        model: Any = None,
        depth: int = 3,
        strategy: Strategy | Sequence[Strategy] = 2,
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
        space = Space(oracle)
        return self.rules_in(space, read_importances(self.importances, space), rng)

    def rules_in(self, space: Space, importances: Floats, rng: np.random.Generator) -> RuleSet:
        """The search alone. A tuner prepares the space once for all its trials."""
        for name, least in (("depth", 1), ("min_examples", 0), ("max_cells", 2)):
            check_whole(name, getattr(self, name), least)
        check_between("threshold", self.threshold, 0)
        strategies = self.strategy if isinstance(self.strategy, list | tuple) else [self.strategy] * self.depth
        if len(strategies) != self.depth:
            raise InputError(f"Got {len(strategies)} strategies for depth={self.depth}. Give one, or one a level.")
        grid = Grid(space, importances, self.min_examples, self.max_cells, rng)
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
        strategy: Strategy | Sequence[Strategy] = 2,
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


def read_importances(given: Importances, space: Space) -> Floats:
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

"""ExACT and CREAM: clusters as boxes within boxes."""

from typing import Any, ClassVar, Self

from msgspec.structs import replace

from ...data.sampling import as_generator
from ...data.scaling import Scaling, fit_scaler
from ...data.table import Table
from ...data.target import Output, read_target
from ...models.estimator import RuleClusterer
from ...models.simplify import from_tree
from ...support.errors import check_between, check_whole
from .regions import Region, RegionTask, grown, tightened

_DETAILS = """
    Parameters
    ----------
    max_depth
        The most splits on the way to a rule.
    error_threshold
        A region with no more error than this is not split. The error is the share of other labels; for numbers, a share
        of the target's range; and for cluster ids, the region's variance as a share of the table's.
    max_components
        Mixtures of 2 up to this many components suggest the boxes.
    output
        ``"cluster"``, ``"label"``, ``"constant"`` or ``"linear"``. By default cluster ids without ``y``, constants if
        ``y`` holds measurements, and otherwise labels. With ``"cluster"``, ``y`` only guides the mixtures.
    max_rules
        Stop at this many rules, splitting the regions that hold most error first.
    max_columns
        The most columns that one box tests.
    scaling
        How columns are scaled for distances: ``"minmax"``, ``"standard"``, ``"tamed"`` or ``"none"``.
        Rules are in original units.

    Attributes
    ----------
    rules_ : RuleSet
        Inner boxes first, with only the bounds that do work. Its ``tree`` holds the nesting.
    tight_rules_ : RuleSet
        The same rules with each box drawn tightly round its training rows, on every column.
    labels_ : ndarray of shape (rows,)
        The rules' answers for the training rows.

    References
    ----------
    F. Sabbatini and R. Calegari (2023).
"""


class BoxClusterer(RuleClusterer):
    """What ExACT and CREAM share: all but whether the rows outside a box are split further."""

    _nested: ClassVar[bool]

    def __init__(
        self,
        max_depth: int = 2,
        error_threshold: float = 0.1,
        max_components: int = 3,
        output: Output | None = None,
        random_state: int | None = 0,
        *,
        max_rules: int | None = None,
        max_columns: int = 4,
        scaling: Scaling = "minmax",
    ) -> None:
        self.max_depth = max_depth
        self.error_threshold = error_threshold
        self.max_components = max_components
        self.output = output
        self.random_state = random_state
        self.max_rules = max_rules
        self.max_columns = max_columns
        self.scaling = scaling

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the boxes. ``X`` may hold gaps, categories and dates."""
        table = self._read(X)
        root = self.root_region(table, y)
        rules, answers = grown(root, self.max_depth, self.error_threshold, self.max_rules), root.problem.answers
        self._keep(rules, table, answers.labels if answers else None)
        assert rules.tree is not None
        tight = from_tree(tightened(rules.tree, table), rules.task, rules.target)
        counted = (replace(rule, conditions=box.conditions) for rule, box in zip(self.rules_, tight, strict=True))
        self.tight_rules_ = replace(tight, rules=tuple(counted))
        return self

    def root_region(self, table: Table, y: Any) -> Region:
        """The tree before it grows. A tuner grows it once for all the depths and thresholds that it tries."""
        check_whole("max_depth", self.max_depth, 1)
        check_between("error_threshold", self.error_threshold, 0)
        check_whole("max_components", self.max_components, 2)
        check_whole("max_columns", self.max_columns, 1)
        if self.max_rules is not None:
            check_whole("max_rules", self.max_rules, 1)
        gives_ids = self.output == "cluster" or (self.output is None and y is None)
        target = None if gives_ids and y is None else read_target(table, y, None if gives_ids else self.output)
        seed = int(as_generator(self.random_state).integers(2**31))
        limits = (self.max_components, self.max_columns)
        return Region(
            RegionTask(table, fit_scaler(table, self.scaling), target, gives_ids, self._nested, *limits, seed)
        )


class ExACT(BoxClusterer):
    __doc__ = f"""Clusters as nested boxes, each inside the last. Suits concentric clusters.\n{_DETAILS}"""
    _nested = True


class CREAM(BoxClusterer):
    __doc__ = (
        f"""Clusters as boxes that are split further inside and outside. Suits clusters side by side.\n{_DETAILS}"""
    )
    _nested = False

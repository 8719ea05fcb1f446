"""CReEPy: ExACT or CREAM, with the model's answers as the target."""

from typing import Any, Literal

import numpy as np

from ...analysis.audit import Protected
from ...data.encoding import LinearScaling
from ...data.target import Output
from ...models.ruleset import RuleSet
from ...support.errors import check_between, check_choice
from ..exact_cream.estimators import CREAM, ExACT
from ..exact_cream.regions import Region, grown
from .axes import BoxSpace
from .base import BaseExtractor
from .gridex import Importances, read_importances
from .oracle import Oracle

CLUSTERERS = {"exact": ExACT, "cream": CREAM}


class CReEPy(BaseExtractor):
    """Boxes within boxes, found by clustering the rows with the model's answers (Sabbatini and Calegari, 2023).

    Parameters
    ----------
    model
        Anything with ``predict``, or a function. With None, ``fit`` takes saved answers as ``y``.
    clustering
        ``"exact"`` nests each box in the last. ``"cream"`` also splits what lies outside a box.
    max_depth, error_threshold, max_components, max_rules, scaling
        As for :class:`clusterwhy.ExACT`.
    output
        ``"label"``, ``"constant"`` or ``"linear"``. By default the model's type decides, or else its answers.
    importances
        By column name, or one for each column of ``X``. By default the F statistic against the answers.
    ignore_threshold
        Columns whose importance is less than this share of the largest are left out.
    protected
        Columns that the rules may not use, and that ``audit_`` reports on.
    """

    outputs = ("label", "cluster", "constant", "linear")
    draws_rows = False

    def __init__(
        self,
        model: Any = None,
        clustering: Literal["exact", "cream"] = "cream",
        max_depth: int = 3,
        error_threshold: float = 0.1,
        max_components: int = 3,
        output: Output | None = None,
        importances: Importances = None,
        ignore_threshold: float = 0.0,
        max_rules: int | None = None,
        scaling: LinearScaling = "minmax",
        protected: Protected = (),
        random_state: int | None = 0,
    ) -> None:
        self.model = model
        self.clustering = clustering
        self.max_depth = max_depth
        self.error_threshold = error_threshold
        self.max_components = max_components
        self.output = output
        self.importances = importances
        self.ignore_threshold = ignore_threshold
        self.max_rules = max_rules
        self.scaling = scaling
        self.protected = protected
        self.random_state = random_state

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        rules = grown(self.root_region(self.heeded(oracle)), self.max_depth, self.error_threshold, self.max_rules)
        return RuleSet(rules.rules, oracle.target.task, tree=rules.tree).counted(oracle.table, oracle.target.labels)

    def heeded(self, oracle: Oracle) -> Oracle:
        """The oracle without the columns that are to be ignored."""
        check_between("ignore_threshold", self.ignore_threshold, 0, 1)
        if not self.ignore_threshold:
            return oracle
        is_kept = read_importances(self.importances, BoxSpace(oracle)) >= self.ignore_threshold
        kept = (column for column, keep in zip(oracle.table.columns, is_kept, strict=True) if keep)
        return oracle.select(kept)

    def root_region(self, oracle: Oracle) -> Region:
        """The clusterer's tree before it grows."""
        check_choice("clustering", self.clustering, list(CLUSTERERS))
        target = oracle.target
        clusterer = CLUSTERERS[self.clustering](
            max_depth=self.max_depth,
            error_threshold=self.error_threshold,
            max_components=self.max_components,
            output=target.output if target.is_numeric else "label",
            random_state=self.random_state,
            max_rules=self.max_rules,
            scaling=self.scaling,
        )
        return clusterer.root_region(oracle.table, target.labels.to_array() if target.labels else target.values)

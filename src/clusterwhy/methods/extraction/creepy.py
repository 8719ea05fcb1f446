"""CReEPy: ExACT or CREAM, with the model's answers as the target."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from ...analysis.audit import Protected
from ...data.encoding import LinearScaling
from ...data.target import Output
from ...models.ruleset import RuleSet
from ...support.errors import check_between, check_choice, check_whole
from ..exact_cream.boxes import BoxMethod
from ..exact_cream.estimators import CREAM, ExACT, Region, grow_rules, make_root
from .axes import BoxSpace
from .base import BaseExtractor
from .gridex import Importances, read_importances
from .oracle import Oracle

CLUSTERERS = {"exact": ExACT, "cream": CREAM}
_PASSED_ON = ("max_depth", "error_threshold", "max_components", "max_rules", "scaling", "boxes", "random_state")


@dataclass(repr=False, eq=False)
class CReEPy(BaseExtractor):
    """Boxes within boxes, found by clustering the rows with the model's answers.

    Parameters
    ----------
    model : estimator or callable, optional
        Anything with ``predict``, or a function. With None, ``fit`` takes saved answers as ``y``.
    clustering : {"exact", "cream"}, default="cream"
        ``"exact"`` nests each box in the last. ``"cream"`` also splits what lies outside a box.
    max_depth : int, default=3
        The most splits on the way to a rule.
    error_threshold : float, default=0.1
        A region with no more error than this is not split: a share of other labels, or of the answers' range.
    max_components : int, default=3
        Mixtures of 2 up to this many components suggest the boxes.
    output : {"label", "constant", "linear"}, optional
        By default the model's type decides, or else its answers.
    importances : mapping or sequence of float, optional
        By column name, or one for each column of ``X``. By default the F statistic against the answers.
    ignore_threshold : float, default=0.0
        Columns whose importance is less than this share of the largest are left out.
    max_rules : int, optional
        Stop at this many rules, splitting the regions that hold most error first.
    scaling : {"minmax", "standard", "none"}, default="minmax"
        How columns are scaled for distances. Rules are in original units.
    protected : column or sequence of columns, default=()
        Columns that the rules may not use, and that ``audit_`` reports on.
    random_state : int or None, default=0
        Seeds the mixtures, the samples and the annealer.
    boxes : {"annealed", "published"}, default="annealed"
        Our variant, or the published boxes: see :class:`clusterwhy.ExACT`.
    max_columns : int, default=64
        Of more columns, the mixtures, boxes and formulas use those on which the answers depend most.

    Attributes
    ----------
    rules_ : RuleSet
        Inner boxes first, counted on the training rows.
    n_queries_ : int
        The rows that the model was asked about.
    coverage_ : float
        The share of training rows that do not need the last rule.
    audit_ : Audit or None
        How the rules treat the groups of the protected columns.

    References
    ----------
    F. Sabbatini and R. Calegari (2023).

    Examples
    --------
    >>> import clusterwhy as cw
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    >>> def model(rows):
    ...     return rows[:, 0] > 0
    >>> cw.CReEPy(model).fit(X).rules_.columns
    ('x0',)
    """

    outputs = ("label", "cluster", "constant", "linear")
    draws_rows = False

    model: Any = None
    clustering: Literal["exact", "cream"] = "cream"
    max_depth: int = 3
    error_threshold: float = 0.1
    max_components: int = 3
    output: Output | None = None
    importances: Importances = None
    ignore_threshold: float = 0.0
    max_rules: int | None = None
    scaling: LinearScaling = "minmax"
    protected: Protected = ()
    random_state: int | None = 0
    _: KW_ONLY
    boxes: BoxMethod = "annealed"
    max_columns: int = 64

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        root = make_creepy_root(self, drop_unimportant(self, oracle))
        rules = grow_rules(root, self.max_depth, self.error_threshold, self.max_rules)
        return RuleSet(rules.rules, oracle.target.task, tree=rules.tree).counted(oracle.table, oracle.target.labels)


def drop_unimportant(creepy: CReEPy, oracle: Oracle) -> Oracle:
    """The oracle without the columns that are to be ignored, or that are too many."""
    check_between("ignore_threshold", creepy.ignore_threshold, 0, 1)
    check_whole("max_columns", creepy.max_columns, 1)
    if creepy.ignore_threshold:
        is_kept = read_importances(creepy.importances, BoxSpace(oracle)) >= creepy.ignore_threshold
        oracle = oracle.select(column for column, keep in zip(oracle.table.columns, is_kept, strict=True) if keep)
    return oracle.screen_columns(creepy.max_columns)


def make_creepy_root(creepy: CReEPy, oracle: Oracle) -> Region:
    """The clusterer's tree before it grows."""
    check_choice("clustering", creepy.clustering, list(CLUSTERERS))
    target = oracle.target
    clusterer = CLUSTERERS[creepy.clustering](output=target.output if target.is_numeric else "label")
    clusterer.set_params(**{name: getattr(creepy, name) for name in _PASSED_ON})
    return make_root(clusterer, oracle.table, target.to_array())

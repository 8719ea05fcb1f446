"""CART: an ordinary decision tree, fitted to the model's answers."""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ...analysis.audit import Protected
from ...data.column import Column
from ...data.encoding import Encoder
from ...data.scales import positions
from ...data.table import missing_mask
from ...data.target import Output
from ...models.conditions import Condition, IsMissing, Membership, answers_like
from ...models.rounding import cut_between
from ...models.rule import Leaf, Node, Split
from ...models.ruleset import RuleSet
from ...models.simplify import disjoint_rules, from_tree, simplify
from ...search.outcomes import region_outcome
from ...support.arrays import Floats, Indices, Mask, Values
from ...support.errors import InputError, check_whole
from ...support.options import option
from .base import BaseExtractor
from .oracle import Oracle, Predictor
from .trees import put_short_side_first

_MAX_DEPTH = 200  # Trees are walked by recursion, which Python limits.


@dataclass(repr=False, eq=False)
class CART(BaseExtractor):
    """A decision tree of the model's answers (Breiman, Friedman, Stone and Olshen, 1984): the baseline.

    Parameters
    ----------
    model : estimator or callable, default=None
        Anything fitted that has ``predict``, or a function. With None, ``fit`` takes saved answers as ``y``.
    max_depth : int or None, default=3
        The most tests on a path. None means no limit.
    max_leaves : int, default=None
        The most leaves. Under a limit, the split that gains most comes first.
    min_samples_leaf : int, default=1
        The fewest rows in a leaf.
    simplify : bool, default=True
        Join sibling leaves of one outcome, and drop the conditions that earlier rules make needless.
    output : {"label", "cluster", "constant"}, default=None
        By default the model's type decides, or else its answers.
    protected : str, int, list of these or table, default=()
        Columns that the rules may not use, and that ``audit_`` reports on.

    Attributes
    ----------
    rules_ : RuleSet
        The tree as an ordered list, counted on the training rows.
    tree_ : Leaf or Split
        The root.
    disjoint_rules_ : tuple of Rule
        One rule for each leaf, with its whole path. Any row meets exactly one.
    n_queries_ : int
        The rows that the model was asked about, the training rows included.
    coverage_ : float
        The share of training rows that do not need the last rule.
    audit_ : Audit or None
        How the rules treat the groups of the protected columns.

    Examples
    --------
    >>> import clusterwhy as cw, numpy as np
    >>> X = np.random.default_rng(0).integers(0, 10, (200, 2))
    >>> cart = cw.CART(lambda rows: rows[:, 0] > 5).fit(X)
    >>> cart.rules_.columns, float(cart.score(X))
    (('x0',), 1.0)
    """

    draws_rows = False

    model: Predictor | None = None
    max_depth: int | None = 3
    max_leaves: int | None = None
    min_samples_leaf: int = 1
    simplify: bool = True
    output: Output | None = None
    protected: Protected = ()

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        self._check_at_least(min_samples_leaf=1)
        for name, least in (("max_depth", 1), ("max_leaves", 2)):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), least)
        table, target = oracle.table, oracle.target
        tree = self._grow(oracle) if table.columns else Leaf(region_outcome(table, target))
        self.tree_ = put_short_side_first(tree, oracle)
        self.disjoint_rules_ = disjoint_rules(self.tree_)
        rules = from_tree(self.tree_, target.task)
        if self.simplify and (shorter := simplify(rules.rules)) != rules.rules:
            rules = RuleSet(shorter, target.task)
        return rules.counted(table, target.labels)

    def _grow(self, oracle: Oracle) -> Node:
        table, target = oracle.table, oracle.target
        encoder = Encoder.fit(table, "none")
        columns = [table.columns[at] for at in encoder.source]
        # scikit-learn works in float32, which keeps ranks apart, but not timestamps or close measurements.
        points = np.empty((len(table), len(columns)), np.float32, order="F")
        for out, column, code in zip(points.T, columns, encoder.category, strict=True):
            values = positions(column, table[column])
            out[:] = _dense_ranks(values.astype(float)) if np.isnan(code) else values == code
        tree_type = DecisionTreeRegressor if target.is_numeric else DecisionTreeClassifier
        learner = tree_type(
            max_depth=self.max_depth,
            max_leaf_nodes=self.max_leaves,
            min_samples_leaf=self.min_samples_leaf,
            random_state=0,
        )
        fitted = learner.fit(points, target.scaled if target.is_numeric else target.values).tree_
        if fitted.max_depth > _MAX_DEPTH:
            raise InputError(
                f"The tree is {fitted.max_depth} levels deep. Set {option('max_depth', _MAX_DEPTH)} or less."
            )

        def convert(at: int, rows: Indices) -> Node:
            if fitted.children_left[at] < 0:
                return Leaf(region_outcome(table, target.take(rows)))
            axis, column = fitted.feature[at], columns[fitted.feature[at]]
            ranks = points[rows, axis]
            left = np.where(missing_mask(ranks), bool(fitted.missing_go_to_left[at]), ranks <= fitted.threshold[at])
            yes, no = convert(fitted.children_left[at], rows[left]), convert(fitted.children_right[at], rows[~left])
            if self.simplify and isinstance(yes, Leaf) and yes == no:
                return yes
            if column.n_steps:
                return Split((answers_like(column, table[column][rows], left),), yes, no)
            if column.kind == "category":
                return Split((Membership(column, (column.categories[int(encoder.category[axis])],)),), no, yes)
            return Split((_separating_condition(column, table[column][rows], left),), yes, no)

        return convert(0, np.arange(len(table)))


def _dense_ranks(values: Floats) -> Floats:
    return np.where(missing_mask(values), np.nan, np.unique(values, return_inverse=True)[1])


def _separating_condition(column: Column, values: Values, left: Mask) -> Condition:
    """The shortest condition that holds for the ``left`` values alone."""
    is_missing = missing_mask(values)
    below, above = values[left & ~is_missing], values[~left & ~is_missing]
    if not len(below) or not len(above):
        return IsMissing(column, missing=not len(below))
    return cut_between(column, below.max(), above.min(), missing=bool(left[is_missing].any()))

"""BEEF and aspBEEF as one scikit-learn classifier."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted, column_or_1d

from ...analysis.balance import Balance, balance
from ...analysis.descriptions import check_usable
from ...data.labels import Labels, label_array, read_labels
from ...data.sampling import as_generator
from ...data.table import Table
from ...data.target import Task
from ...models.estimator import RuleEstimator
from ...models.wording import percent, plural
from ...support.errors import InputError, check_between, listed, unknown
from ..automatic.kmeans import find_clusters
from .classifier import Classifier
from .drawing import measured, rule_set, shared_volume
from .grid import RankGrid
from .heuristic import Goal, deal
from .measures import Shares, cost_of, shares_of
from .problem import Problem, Strategy
from .program import program_text
from .settings import Solver, box_width, check_parameters, fixed_columns, full_priority, implied_solver
from .solvers import BOX_PRICE, MOST_LEFT_OUT, Solutions, by_heuristic, by_proof, choose_n_boxes, started, suits_proof

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Rows times boxes, beyond which a proof is tried only on request.
_MOST_FOR_PROOF = 500_000


class BEEF(ClassifierMixin, RuleEstimator):
    """Cover labelled rows with a few boxes, and give reasons for and against each row's label.

    The heuristic follows Grover, Pulice, Simari and Subrahmanian (2018), and the optimal solver follows Cabalar,
    Martín, Muñiz and Pérez (2020).

    Parameters
    ----------
    n_boxes
        A number, or ``"auto"`` to choose it. By default the optimal solver takes as many as there are labels, and the
        heuristic goes by ``boxes_per_class``.
    n_features
        The features of each box: exactly 2 by default, or up to 3 for the heuristic.
    fixed_features
        Names or positions of features that are among them. The search chooses the others.
    priority
        The order in which ``"overlap"``, ``"impurity"`` and ``"exclusion"`` are minimised. Those left out follow.
    solver
        ``"optimal"``, ``"heuristic"`` or ``"auto"``, which goes by the parameters that were set. If none was, it is
        optimal where pure boxes hold most of the rows, and otherwise the heuristic.
    time_limit
        Seconds after which the optimal solver returns its best so far, as it does at Ctrl-C. None for no limit.
    features_per_box
        Whether each optimal box chooses its own features, as the heuristic's always do.
    n_solutions
        The most optimal solutions to find.
    approximate, fringe
        Take one box for each cluster, with bounds from the outer ``fringe`` of that cluster's range at either end.
    strategy
        How clingo optimises: ``"weak"`` raises a lower bound, and ``"heuristic"`` improves on each model.
    boxes_per_class, min_purity, max_overlap, min_inclusion, max_iter
        For the heuristic: the most boxes for a label, the shares that it aims at, and the most moves of each box.

    Attributes
    ----------
    boxes_
        A :class:`Rule` for each box, purest first, each counted on its own.
    solutions_
        Lists like ``boxes_``, which is the first.
    rules_
        The boxes as ordered rules, then "otherwise".
    cost_, bound_, optimal_
        The overlap, impurity and exclusion in rows; a cost that no answer beats (None from the heuristic); and whether
        the boxes are proved best on all rows and all cuts.
    shares_, shared_rows_, shared_volume_
        Purity, overlap and inclusion as shares; the rows in two boxes or more; and the space that pairs of boxes share.
    history_, n_iter_
        Each improving cost, or the heuristic's shortfall after each move that cut it; and their number.
    labels_, classes_
        The label of each training row, and the distinct labels.
    solver_, notes_
        The solver that found the boxes, and sentences on the cost, and on what was proved.
    """

    def __init__(
        self,
        n_boxes: int | Literal["auto"] | None = None,
        n_features: int | None = None,
        fixed_features: Iterable[str | int] = (),
        priority: Iterable[str] = ("overlap", "impurity", "exclusion"),
        solver: Solver = "auto",
        time_limit: float | None = 30.0,
        *,
        features_per_box: bool = False,
        n_solutions: int = 1,
        approximate: bool = False,
        fringe: float = 0.5,
        strategy: Strategy = "weak",
        boxes_per_class: int = 2,
        min_purity: float = 0.9,
        max_overlap: float = 0.1,
        min_inclusion: float = 0.9,
        max_iter: int = 200,
        random_state: Any = 0,
    ) -> None:
        self.n_boxes = n_boxes
        self.n_features = n_features
        self.fixed_features = fixed_features
        self.priority = priority
        self.solver = solver
        self.time_limit = time_limit
        self.features_per_box = features_per_box
        self.n_solutions = n_solutions
        self.approximate = approximate
        self.fringe = fringe
        self.strategy = strategy
        self.boxes_per_class = boxes_per_class
        self.min_purity = min_purity
        self.max_overlap = max_overlap
        self.min_inclusion = min_inclusion
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the boxes for ``y``: labels, a fitted classifier whose predictions they are, or None to run k-means."""
        began = time.monotonic()
        table, labels = self._prepare(X, y)
        found = self._solve(table, labels, began + (math.inf if self.time_limit is None else self.time_limit))
        counted = [measured(solution, table, labels) for solution in found.solutions]
        self.solutions_ = [rules for rules, _ in counted]
        self.boxes_, held = counted[0]
        task: Task = "label" if hasattr(y, "classes_") else "cluster"
        self.rules_ = rule_set(self.boxes_, held, table, labels, task)
        self.cost_, self.bound_, self.optimal_ = cost_of(held, labels), found.bound, found.is_optimal
        self.shares_ = shares_of(held, labels)
        self.shared_rows_ = round(self.shares_.overlap * len(table))
        self.shared_volume_ = shared_volume(self.boxes_, table)
        self.solver_, self.history_, self.n_iter_ = found.solver, found.history, len(found.history)
        self.labels_, self.classes_ = labels.to_array(), label_array(labels.classes)
        self.notes_ = [self._cost_note(len(table)), *found.notes]
        if bare := [label for label in labels.classes if all(box.outcome != label for box in self.boxes_)]:
            self.notes_.append(f"No box is labelled {listed(bare)}.")
        self._rows = table.select(self.rules_.inputs).take(np.arange(len(table)))
        self._classifier = Classifier(y, X) if hasattr(y, "predict") else None
        return self

    def explain(self, row: Any, label: Any = None) -> Balance:
        """The boxes that speak for and against a row's label, which print as sentences.

        Parameters
        ----------
        row
            The position of a training row, or a mapping, a series, a table of one row, or values in the fitted order.
        label
            By default a training row's own, else what the classifier predicts, else what the boxes do.
        """
        check_is_fitted(self)
        if isinstance(row, Integral):
            check_between("row", row, 0, len(self._rows) - 1)
            label = self.labels_[int(row)] if label is None else label
            row = self._rows.take(np.array([row]))
        elif label is None:
            label = self._classifier.label_of(row) if self._classifier else self.rules_.why(row).rule.outcome
        if label not in self.classes_.tolist():
            raise unknown("label", label, self.classes_.tolist())
        return balance(self.boxes_, row, label, self.rules_.task)

    def plot(
        self, X: Any, labels: Any = None, x: Any = None, y: Any = None, ax: Any = None, solution: int = 0
    ) -> "Axes":
        """Draw the rows of ``X`` on two columns, with the boxes of one solution."""
        from ...report.plots.rules import plot_boxes

        return plot_boxes(self.solutions_[solution], X, labels, x, y, ax)

    def to_asp(self, rows: Any = None) -> str:
        """The boxes as rules for clingo, followed by the facts of ``rows`` if given."""
        check_is_fitted(self)
        return self.rules_.to_asp(rows)

    def program(self, X: Any, y: Any = None, *, only_facts: bool = False) -> str:
        """The whole search as one answer set program, or only its facts about the rows. Nothing is solved."""
        if self.n_boxes == "auto":
            raise InputError("A program needs a number of boxes, not 'auto'.")
        table, labels = (unfitted := clone(self))._prepare(X, y)
        return program_text(unfitted._problem(table, labels), only_facts)

    def _prepare(self, X: Any, y: Any) -> tuple[Table, Labels]:
        check_parameters(self.get_params())
        table = self._read(X)
        if len(table) == 1:
            raise InputError("Boxes need two rows or more, but the table has only 1 sample.")
        check_usable(table, getattr(self, "left_out_", {}))
        if y is None:
            y = find_clusters(table, self._given_boxes, self.random_state).labels
        elif hasattr(y, "predict"):
            y = y.predict(X)
        labels = read_labels(column_or_1d(y, warn=True) if getattr(y, "ndim", 1) == 2 else y, len(table))
        if any(isinstance(label, float) and not label.is_integer() for label in labels.classes):
            raise InputError(
                "The labels have fractions, as continuous measurements do. Boxes need classes or clusters."
            )
        return table, labels

    @property
    def _given_boxes(self) -> int | None:
        return int(self.n_boxes) if isinstance(self.n_boxes, Integral) else None

    def _problem(self, table: Table, labels: Labels) -> Problem:
        fixed = fixed_columns(self.fixed_features, table, getattr(self, "left_out_", {}))
        n_labels, n_boxes = len(labels.classes), self._given_boxes or len(labels.classes)
        if n_boxes > len(table):
            raise InputError(f"Cannot place {n_boxes:,} boxes on {plural(len(table), 'row')}. Ask for fewer.")
        if self.approximate and (n_boxes != n_labels or self.n_boxes == "auto"):
            raise InputError(
                f"The approximate mode takes one box for each of the {n_labels} clusters, not {self.n_boxes!r}. "
                "Leave out the number of boxes."
            )
        return Problem(
            RankGrid(table, labels),
            n_boxes,
            box_width(self.n_features, 2, fixed, table),
            fixed,
            tuple(at for at in range(len(table.columns)) if at not in fixed),
            bool(self.features_per_box),
            full_priority(self.priority),
            self.fringe if self.approximate else None,
            self.strategy,
        )

    def _solve(self, table: Table, labels: Labels, deadline: float) -> Solutions:
        problem, notes = self._problem(table, labels), []
        solver = implied_solver(self.get_params(), BEEF().get_params())
        thresholds = Shares(self.min_purity, self.max_overlap, self.min_inclusion)
        goal = Goal(problem.width, problem.fixed, thresholds, self.max_iter)
        if solver == "optimal" or (solver == "auto" and len(table) * problem.n_boxes <= _MOST_FOR_PROOF):
            rng = as_generator(self.random_state)
            problem, start = started(problem, goal, rng, deadline)
            if self.n_boxes == "auto":
                problem = replace(problem, n_boxes=choose_n_boxes(problem, deadline))
                problem, start = started(problem, goal, rng, deadline)
                notes.append(
                    f"The number of boxes is {problem.n_boxes}: in quick trials, more did not put right "
                    f"{percent(BOX_PRICE)} of the rows each. That choice is no part of any proof."
                )
            if solver == "optimal" or suits_proof(problem, deadline):
                found = by_proof(problem, start, self.n_solutions, deadline)
                return replace(found, notes=found.notes + notes)
            notes.append(
                f"A quick trial found no pure boxes on {plural(problem.width, 'feature')} that hold "
                f"{percent(1 - MOST_LEFT_OUT)} of the rows. For the optimal ones all the same, use --solver optimal."
            )
        goal = replace(goal, width=box_width(self.n_features, 3, problem.fixed, table))
        deals = [np.full(len(labels.classes), each) for each in range(1, self.boxes_per_class + 1)]
        deals = [deal(labels, problem.n_boxes)] if self._given_boxes else deals
        found = by_heuristic(table, labels, deals, goal, as_generator(self.random_state))
        return replace(found, notes=found.notes + notes)

    def _cost_note(self, n_rows: int) -> str:
        return (
            f"Of {n_rows:,} rows, {self.shared_rows_:,} are in two boxes or more (overlap {self.cost_.overlap:,}, "
            f"shared volume {percent(self.shared_volume_)}), {self.cost_.impurity:,} are in a box of another label "
            f"(impurity), and {self.cost_.exclusion:,} are in no box (exclusion)."
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

"""BEEF and aspBEEF as one scikit-learn classifier."""

import math
import time
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted, column_or_1d

from ...analysis.balance import Balance, balance
from ...analysis.descriptions import check_usable
from ...data.fitted_range import check_fitted_range
from ...data.labels import Labels, label_array, read_labels
from ...data.pairing import in_row_order
from ...data.sampling import as_generator
from ...data.table import Table
from ...data.target import Task
from ...models.estimator import RuleEstimator
from ...models.wording import plural
from ...support.errors import InputError, check_between, unknown
from ...support.notes import Note
from ...support.progress import stage
from ..automatic.kmeans import find_clusters
from . import solvers
from .classifier import Classifier
from .grid import RankGrid, Shares, cost_of, shares_of
from .heuristic import Goal, allocate_boxes
from .parameters import Solver, box_width, check_parameters, choose_solver, find_fixed, parse_priority
from .problem import Problem, Strategy
from .program import format_program
from .rules import build_rule_set, count_boxes, shared_volume

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Rows times boxes, beyond which a proof is tried only on request.
_MOST_FOR_PROOF = 500_000
# A box's features by default. Each one more multiplies the subsets that a proof must visit.
_OPTIMAL_WIDTH, _HEURISTIC_WIDTH = 2, 3


@dataclass(repr=False, eq=False)
class BEEF(ClassifierMixin, RuleEstimator):
    """Cover labelled rows with a few boxes, and give reasons for and against each row's label.

    The heuristic follows Grover, Pulice, Simari and Subrahmanian (2018), and the optimal solver follows Cabalar,
    Martín, Muñiz and Pérez (2020).

    Parameters
    ----------
    n_boxes : int or "auto", default=None
        A number, or ``"auto"`` to choose it. By default the optimal solver takes as many as there are labels, and the
        heuristic goes by ``boxes_per_class``.
    n_features : int, default=None
        The features of each box: exactly 2 by default, or up to 3 for the heuristic.
    fixed_features : iterable of str or int, default=()
        Names or positions of features that are among them. The search chooses the others.
    priority : iterable of str, default=("overlap", "impurity", "exclusion")
        The order in which ``"overlap"``, ``"impurity"`` and ``"exclusion"`` are minimised. Those left out follow.
    solver : {"auto", "optimal", "heuristic"}, default="auto"
        ``"optimal"``, ``"heuristic"`` or ``"auto"``, which goes by the parameters that were set. If none was, it is
        optimal where pure boxes hold most of the rows, and otherwise the heuristic.
    time_limit : float or None, default=30.0
        Seconds after which the optimal solver returns its best so far, as it does at Ctrl-C. None for no limit.
    features_per_box : bool, default=False
        Whether each optimal box chooses its own features, as the heuristic's always do.
    n_solutions : int, default=1
        The most optimal solutions to find.
    approximate : bool, default=False
        Whether to take one box for each cluster, with bounds from that cluster's outer rows.
    fringe : float, default=0.5
        The share of a cluster's range, at either end, that counts as outer.
    strategy : {"weak", "heuristic"}, default="weak"
        How clingo optimises: ``"weak"`` raises a lower bound, and ``"heuristic"`` improves on each model.
    boxes_per_class : int, default=2
        The heuristic's most boxes for a label.
    min_purity : float, default=0.9
        The heuristic's aim for the share of a box's rows that have its label.
    max_overlap : float, default=0.1
        The heuristic's aim for the share of rows in two boxes or more.
    min_inclusion : float, default=0.9
        The heuristic's aim for the share of rows in any box.
    max_iter : int, default=200
        The most moves of each box in the heuristic.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the samples, k-means and the heuristic.

    Attributes
    ----------
    boxes_ : list of Rule
        A :class:`Rule` for each box, purest first, each counted on its own.
    solutions_ : list of list of Rule
        Lists like ``boxes_``, which is the first.
    rules_ : RuleSet
        The boxes as ordered rules, then "otherwise".
    cost_ : Cost
        The ``overlap``, ``impurity`` and ``exclusion``, in rows.
    bound_ : Cost or None
        A cost that no answer beats. None from the heuristic.
    optimal_ : bool
        Whether the boxes are proved best on all rows and all cuts.
    shares_ : Shares
        The ``purity``, ``overlap`` and ``inclusion``, from 0 to 1.
    shared_rows_ : int
        The rows in two boxes or more.
    shared_volume_ : float
        The space that each pair of boxes shares, summed, over that of the box round all rows.
    history_ : list of Cost or list of float
        Each improving cost, or the heuristic's shortfall after each move that cut it.
    n_iter_ : int
        The length of ``history_``.
    labels_, classes_ : ndarray
        The label of each training row, and the distinct labels.
    solver_ : {"optimal", "heuristic"}
        The solver that found the boxes.
    notes_ : list of str
        Sentences on the cost, and on what was proved.

    References
    ----------
    Grover, Pulice, Simari and Subrahmanian (2018), "BEEF: Balanced English Explanations of Forecasts".

    Cabalar, Martín, Muñiz and Pérez (2020), "aspBEEF: Explaining Predictions Through Optimal Clustering",
    doi:10.3390/proceedings2020054051.

    Examples
    --------
    >>> from clusterwhy import BEEF
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> beef = BEEF(n_boxes=3, n_features=2).fit(X, y)
    >>> beef.optimal_, beef.cost_.impurity
    (True, 0)
    >>> beef.predict(X[[0, 50, 100]]).tolist()
    [0, 1, 2]
    """

    n_boxes: int | Literal["auto"] | None = None
    n_features: int | None = None
    fixed_features: Iterable[str | int] = ()
    priority: Iterable[str] = ("overlap", "impurity", "exclusion")
    solver: Solver = "auto"
    time_limit: float | None = 30.0
    _: KW_ONLY
    features_per_box: bool = False
    n_solutions: int = 1
    approximate: bool = False
    fringe: float = 0.5
    strategy: Strategy = "weak"
    boxes_per_class: int = 2
    min_purity: float = 0.9
    max_overlap: float = 0.1
    min_inclusion: float = 0.9
    max_iter: int = 200
    random_state: int | np.random.Generator | np.random.RandomState | None = 0

    @stage("Finding boxes")
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the boxes.

        Parameters
        ----------
        X : table or array-like of shape (n_rows, n_columns)
            The rows, in their own units.
        y : array-like of shape (n_rows,) or fitted classifier, default=None
            The labels, or a classifier whose predictions are the labels. With neither, k-means finds clusters.

        Returns
        -------
        BEEF
            This estimator, fitted.
        """
        began = time.monotonic()
        table, labels = self._prepare(X, y)
        found = self._solve(table, labels, began + (math.inf if self.time_limit is None else self.time_limit))
        counted = [count_boxes(solution, table, labels) for solution in found.solutions]
        self.solutions_ = [rules for rules, _ in counted]
        self.boxes_, held = counted[0]
        task: Task = "label" if hasattr(y, "classes_") else "cluster"
        self.rules_ = build_rule_set(self.boxes_, held, table, labels, task)
        self.cost_, self.bound_ = cost_of(held, labels), found.bound
        self.optimal_ = found.bound == found.history[-1] and not self.approximate
        self.shares_ = shares_of(held, labels)
        self.shared_rows_ = round(self.shares_.overlap * len(table))
        self.shared_volume_ = shared_volume(self.boxes_, table)
        self.solver_, self.history_, self.n_iter_ = found.solver, found.history, len(found.history)
        self.labels_, self.classes_ = labels.to_array(), label_array(labels.classes)
        shared = {"shared_rows": self.shared_rows_, "shared_volume": self.shared_volume_}
        self._notes = [Note("box_costs", {"rows": len(table), **shared, **self.cost_._asdict()}), *found.notes]
        if unboxed := [label for label in labels.classes if all(box.outcome != label for box in self.boxes_)]:
            self._notes.append(Note("unboxed_labels", {"labels": unboxed}))
        self.notes_ = [str(note) for note in self._notes]
        self._rows = table.select(self.rules_.inputs).take(np.arange(len(table)))
        return self

    def explain(self, row: Any, label: Any = None) -> Balance:
        """The boxes that speak for and against a row's label, which print as sentences.

        Parameters
        ----------
        row : int, mapping, series, table or sequence
            The position of a training row, or a mapping, a series, a table of one row, or values in the fitted order.
        label : label, default=None
            By default a training row's own, else what the classifier predicts, else what the boxes do.

        Returns
        -------
        Balance
            The ``supporting`` and ``opposing`` boxes, purest first.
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
        self,
        X: Any,
        labels: Any = None,
        x: str | None = None,
        y: str | None = None,
        ax: "Axes | None" = None,
        solution: int = 0,
    ) -> "Axes":
        """Draw rows on two columns, with the boxes of one solution.

        Parameters
        ----------
        X : table or array-like of shape (n_rows, n_columns)
            The rows to draw.
        labels : array-like of shape (n_rows,), default=None
            Colours the rows, which are otherwise grey.
        x, y : str, default=None
            The columns to draw. By default those that the boxes test most.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default a new figure.
        solution : int, default=0
            A position in ``solutions_``.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ...report.plots.rules import plot_boxes

        return plot_boxes(self.solutions_[solution], X, labels, x=x, y=y, ax=ax)

    def to_asp(self, rows: Any = None) -> str:
        """Write the boxes as rules for clingo.

        Parameters
        ----------
        rows : table or array-like, default=None
            Rows to add as facts.

        Returns
        -------
        str
        """
        check_is_fitted(self)
        return self.rules_.to_asp(rows)

    def program(self, X: Any, y: Any = None, *, only_facts: bool = False) -> str:
        """Write the whole search as one answer set program. Nothing is solved.

        Parameters
        ----------
        X : table or array-like of shape (n_rows, n_columns)
            The rows.
        y : array-like of shape (n_rows,) or fitted classifier, default=None
            The labels, as for :meth:`fit`.
        only_facts : bool, default=False
            Whether to give only the facts about the rows, without the encoding.

        Returns
        -------
        str
            A program that holds ranks, and no name or label.
        """
        if self.n_boxes == "auto":
            raise InputError("A program needs a number of boxes, not 'auto'.")
        unfitted = clone(self)
        table, labels = unfitted._prepare(X, y)
        return format_program(unfitted._problem(table, labels), only_facts)

    def _prepare(self, X: Any, y: Any) -> tuple[Table, Labels]:
        check_parameters(self.get_params())
        table = self._read(X)
        if len(table) == 1:
            raise InputError("Boxes need two rows or more, but the table has only 1 sample.")
        check_usable(table, getattr(self, "left_out_", {}))
        self._classifier = Classifier(y, X) if hasattr(y, "predict") else None
        if y is None:
            y = find_clusters(table, self._given_boxes, self.random_state).labels
        elif self._classifier:
            check_fitted_range(y, X)
            y = y.predict(X)
        else:
            y = in_row_order(y, X)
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
        fixed = find_fixed(self.fixed_features, table, getattr(self, "left_out_", {}))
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
            n_boxes=n_boxes,
            width=box_width(self.n_features, _OPTIMAL_WIDTH, fixed, table),
            fixed=fixed,
            free=tuple(at for at in range(len(table.columns)) if at not in fixed),
            per_box=bool(self.features_per_box),
            priority=parse_priority(self.priority),
            fringe=float(self.fringe) if self.approximate else None,
            strategy=self.strategy,
        )

    def _solve(self, table: Table, labels: Labels, deadline: float) -> solvers.Solutions:
        problem, notes = self._problem(table, labels), []
        solver = choose_solver(self.get_params(), BEEF().get_params())
        thresholds = Shares(float(self.min_purity), float(self.max_overlap), float(self.min_inclusion))
        goal = Goal(problem.width, problem.fixed, thresholds, self.max_iter)
        if solver == "optimal" or (solver == "auto" and len(table) * problem.n_boxes <= _MOST_FOR_PROOF):
            rng = as_generator(self.random_state)
            problem, start = solvers.warm_start(problem, goal, rng, deadline)
            if self.n_boxes == "auto":
                problem = replace(problem, n_boxes=solvers.choose_n_boxes(problem, deadline))
                problem, start = solvers.warm_start(problem, goal, rng, deadline)
                notes.append(Note("chosen_boxes", {"boxes": problem.n_boxes, "price": solvers.BOX_PRICE}))
            if solver == "optimal" or solvers.suits_proof(problem, deadline):
                found = solvers.solve_optimally(problem, start, self.n_solutions, deadline)
                return replace(found, notes=found.notes + notes)
            notes.append(Note("no_pure_boxes", {"width": int(problem.width), "share": 1 - solvers.MOST_LEFT_OUT}))
        goal = replace(goal, width=box_width(self.n_features, _HEURISTIC_WIDTH, problem.fixed, table))
        if self._given_boxes:
            allocations = [allocate_boxes(labels, problem.n_boxes)]
        else:
            allocations = [np.full(len(labels.classes), each) for each in range(1, self.boxes_per_class + 1)]
        found = solvers.solve_heuristically(table, labels, allocations, goal, as_generator(self.random_state))
        return replace(found, notes=found.notes + notes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.sparse = False
        return tags

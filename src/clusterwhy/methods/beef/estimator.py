"""BEEF and aspBEEF as one scikit-learn classifier, and the checks of its parameters."""

import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

import narwhals as nw
import numpy as np
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted, column_or_1d

from ...analysis.balance import Balance, balance
from ...analysis.descriptions import check_usable
from ...data.fitted_range import check_fitted_range
from ...data.labels import Label, Labels, label_array, read_labels
from ...data.pairing import in_row_order
from ...data.sampling import as_generator
from ...data.table import Table
from ...data.target import Task
from ...models.estimator import RuleEstimator
from ...models.wording import percent, plural
from ...support.errors import InputError, check_between, check_choice, check_whole, listed, unknown
from ...support.options import option
from ..automatic.kmeans import find_clusters
from . import solvers
from .grid import Count, RankGrid, Shares, Subset, cost_of, shares_of
from .heuristic import Goal, allocate_boxes
from .problem import Problem, Strategy
from .program import format_program
from .rules import build_rule_set, count_boxes, shared_volume

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Solver = Literal["auto", "optimal", "heuristic"]

# Rows times boxes, beyond which a proof is tried only on request.
_MOST_FOR_PROOF = 500_000
# A box's features by default. Each one more multiplies the subsets that a proof must visit.
_OPTIMAL_WIDTH, _HEURISTIC_WIDTH = 2, 3

# The parameters that only one solver reads.
_SOLVER_PARAMETERS: dict[Solver, set[str]] = {
    "optimal": {"priority", "n_solutions", "approximate", "fringe", "strategy"},
    "heuristic": {"boxes_per_class", "min_purity", "max_overlap", "min_inclusion", "max_iter"},
}
# aspBEEF's names for the counts.
_ALIASES = {"outlier": "exclusion", "ov": "overlap", "im": "impurity", "ou": "exclusion", "ex": "exclusion"}

# Characters of a classifier's own error that are quoted.
_LONGEST_CAUSE = 200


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
        self.notes_ = [self._cost_note(len(table)), *found.notes]
        if unboxed := [label for label in labels.classes if all(box.outcome != label for box in self.boxes_)]:
            self.notes_.append(f"No box is labelled {listed(unboxed)}.")
        self._rows = table.select(self.rules_.inputs).take(np.arange(len(table)))
        self._classifier = _Classifier(y, X) if hasattr(y, "predict") else None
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
        _check_parameters(self.get_params())
        table = self._read(X)
        if len(table) == 1:
            raise InputError("Boxes need two rows or more, but the table has only 1 sample.")
        check_usable(table, getattr(self, "left_out_", {}))
        if y is None:
            y = find_clusters(table, self._given_boxes, self.random_state).labels
        elif hasattr(y, "predict"):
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
        fixed = _find_fixed(self.fixed_features, table, getattr(self, "left_out_", {}))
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
            width=_box_width(self.n_features, _OPTIMAL_WIDTH, fixed, table),
            fixed=fixed,
            free=tuple(at for at in range(len(table.columns)) if at not in fixed),
            per_box=bool(self.features_per_box),
            priority=_parse_priority(self.priority),
            fringe=self.fringe if self.approximate else None,
            strategy=self.strategy,
        )

    def _solve(self, table: Table, labels: Labels, deadline: float) -> solvers.Solutions:
        problem, notes = self._problem(table, labels), []
        solver = _choose_solver(self.get_params(), BEEF().get_params())
        thresholds = Shares(self.min_purity, self.max_overlap, self.min_inclusion)
        goal = Goal(problem.width, problem.fixed, thresholds, self.max_iter)
        if solver == "optimal" or (solver == "auto" and len(table) * problem.n_boxes <= _MOST_FOR_PROOF):
            rng = as_generator(self.random_state)
            problem, start = solvers.warm_start(problem, goal, rng, deadline)
            if self.n_boxes == "auto":
                problem = replace(problem, n_boxes=solvers.choose_n_boxes(problem, deadline))
                problem, start = solvers.warm_start(problem, goal, rng, deadline)
                notes.append(
                    f"The number of boxes is {problem.n_boxes}: in quick trials, more did not put right "
                    f"{percent(solvers.BOX_PRICE)} of the rows each. That choice is no part of any proof."
                )
            if solver == "optimal" or solvers.suits_proof(problem, deadline):
                found = solvers.solve_optimally(problem, start, self.n_solutions, deadline)
                return replace(found, notes=found.notes + notes)
            notes.append(
                f"A quick trial found no pure boxes on {plural(problem.width, 'feature')} that hold "
                f"{percent(1 - solvers.MOST_LEFT_OUT)} of the rows. "
                f"For the optimal ones all the same, use {option('solver', 'optimal')}."
            )
        goal = replace(goal, width=_box_width(self.n_features, _HEURISTIC_WIDTH, problem.fixed, table))
        if self._given_boxes:
            allocations = [allocate_boxes(labels, problem.n_boxes)]
        else:
            allocations = [np.full(len(labels.classes), each) for each in range(1, self.boxes_per_class + 1)]
        found = solvers.solve_heuristically(table, labels, allocations, goal, as_generator(self.random_state))
        return replace(found, notes=found.notes + notes)

    def _cost_note(self, n_rows: int) -> str:
        return (
            f"Of {n_rows:,} rows, {self.shared_rows_:,} are in two boxes or more (overlap {self.cost_.overlap:,}, "
            f"shared volume {percent(self.shared_volume_)}), {self.cost_.impurity:,} are in a box of another label "
            f"(impurity), and {self.cost_.exclusion:,} are in no box (exclusion)."
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.sparse = False
        return tags


def _check_parameters(values: Mapping[str, Any]) -> None:
    check_choice("solver", values["solver"], get_args(Solver))
    check_choice("strategy", values["strategy"], get_args(Strategy))
    _parse_priority(values["priority"])
    for name in ("n_boxes", "n_features", "n_solutions", "boxes_per_class", "max_iter"):
        if (name, values[name]) not in (("n_boxes", None), ("n_boxes", "auto"), ("n_features", None)):
            check_whole(name, values[name], 1)
    for name in ("min_purity", "max_overlap", "min_inclusion", "fringe"):
        check_between(name, values[name], 0, 1)
    if values["time_limit"] is not None:
        check_between("time_limit", values["time_limit"], 0)


def _choose_solver(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> Solver:
    """The solver that was asked for, by name or by setting parameters. One that it would ignore is refused."""
    given = {name for name, value in values.items() if not np.array_equal(value, defaults[name])}
    if "fringe" in given and not values["approximate"]:
        raise InputError(f"A fringe belongs to the approximate mode. Add {option('approximate', True)}.")
    solver: Solver = values["solver"]
    if solver == "auto" and given - {"time_limit", "random_state"}:
        solver = "heuristic" if given & _SOLVER_PARAMETERS["heuristic"] else "optimal"
    other: Solver = "heuristic" if solver == "optimal" else "optimal"
    # max_iter also bounds the heuristic that starts the optimal search.
    if ignored := sorted(given & _SOLVER_PARAMETERS[other] - {"max_iter"}):
        raise InputError(f"{option(ignored[0])} is read only by the {other} solver, but the {solver} one is asked for.")
    return solver


def _parse_priority(priority: str | Iterable[str]) -> tuple[Count, ...]:
    """All three counts: those named, then the others in the usual order."""
    names = priority.replace(",", " ").split() if isinstance(priority, str) else priority
    if not isinstance(names, Iterable):
        raise InputError(f"{option('priority')} must list some of overlap, impurity and exclusion, not {priority!r}.")
    named: list[Any] = [_ALIASES.get(name, name) for name in map(str, names)]
    for name in named:
        check_choice("priority", name, get_args(Count))
        if named.count(name) > 1:
            raise InputError(f"The priority names {name} twice. Give each count once.")
    return tuple(dict.fromkeys([*named, *get_args(Count)]))


def _find_fixed(features: Any, table: Table, left_out: Mapping[str, str]) -> Subset:
    """The indices in ``table`` of features given by name, or by position among the user's columns."""
    index_of = {column.name: at for at, column in enumerate(table.columns)}
    name_at = {column.position: column.name for column in table.columns}
    found = set()
    for feature in features if isinstance(features, Iterable) and not isinstance(features, str) else [features]:
        name = str(feature)
        if isinstance(feature, Integral) and name not in index_of:
            name = name_at.get(int(feature), name)
        if name in left_out:
            raise InputError(f"The feature {feature!r} cannot be fixed, as it is {left_out[name]}.")
        if name not in index_of:
            raise unknown("feature", feature, index_of)
        found.add(index_of[name])
    return tuple(sorted(found))


def _box_width(n_features: int | None, usual: int, fixed: Subset, table: Table) -> int:
    """The columns in each box. Only a number that the user gave is refused for being too many."""
    if n_features is not None and n_features > len(table.columns):
        raise InputError(
            f"Cannot give each box {n_features} features: the table has {len(table.columns)} feature(s) to use. "
            "Ask for fewer."
        )
    return max(n_features or min(usual, len(table.columns)), len(fixed))


class _Classifier:
    """Asks a model about one row at a time, in the kind of table that it was asked about in fitting."""

    def __init__(self, model: Any, X: Any) -> None:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        self._model = model
        self._like = (frame.columns, frame.implementation) if isinstance(frame, nw.DataFrame) else None

    def label_of(self, row: Any) -> Label:
        try:
            answer = self._model.predict(self._as_table(row))
        except Exception as error:
            cause = " ".join(str(error).split())[:_LONGEST_CAUSE]
            raise InputError(
                f"The classifier could not predict this row ({type(error).__name__}: {cause}). Pass its label too."
            ) from error
        return read_labels(answer, 1).classes[0]

    def _as_table(self, row: Any) -> Any:
        if len(getattr(row, "shape", ())) == 2:
            return row
        if self._like is None:
            return np.asarray(row)[None]
        names, library = self._like
        row = row._asdict() if hasattr(row, "_asdict") else row
        cells = [row[name] for name in names] if hasattr(row, "keys") else row
        columns = {name: [cell] for name, cell in zip(names, cells, strict=True)}
        return nw.from_dict(columns, backend=library).to_native()

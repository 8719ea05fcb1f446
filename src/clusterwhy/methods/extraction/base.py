"""What all extractors share: reading the rows, asking the model, and reporting on the result."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any, ClassVar, Self, get_args

import numpy as np
from msgspec.structs import replace

from ...analysis.audit import Protected, audit
from ...analysis.audit_result import Audit
from ...data.sampling import as_generator
from ...data.table import Table
from ...data.target import Output, Target
from ...models.estimator import RuleEstimator
from ...models.rule import Rule
from ...models.ruleset import RuleSet
from ...models.scores import Score, score
from ...search.outcomes import region_outcome
from ...support.arrays import Indices, Values, cross_counts
from ...support.errors import InputError, check_choice, check_whole, listed
from ...support.progress import stage
from .inquiry import Inquiry, query_model
from .oracle import Oracle, Predictor
from .result import Agreement, Extracted

# The rows on which a protected column is swapped to see if the model uses it. A share is then good to 1.5 points.
_MAX_SWAPS = 5000


class BaseExtractor(RuleEstimator):
    """An estimator that imitates ``model``.

    A method adds :meth:`_extract`, and its parameters as dataclass fields.

    Attributes
    ----------
    rules_ : RuleSet
        Counted on the training rows. They print with their fidelity.
    n_queries_ : int
        The rows that the model was asked about, the training rows included.
    coverage_ : float
        The share of training rows that do not need the last rule.
    audit_ : Audit or None
        How the rules treat the groups of the protected columns.
    """

    # The outputs that the method can give, and whether it must ask about rows of its own making.
    outputs: ClassVar[tuple[Output, ...]] = ("label", "cluster", "constant")
    draws_rows: ClassVar[bool] = True

    model: Predictor | None
    protected: Protected
    rules_: Extracted

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find rules that answer the rows of ``X`` as the model does.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
            Rows as the model takes them.
        y : array-like of shape (n_rows,), default=None
            The model's saved answers, if ``model`` is None. Otherwise true targets, which only an audit uses.

        Returns
        -------
        self
        """
        is_audited = not isinstance(self.protected, list | tuple) or len(self.protected) > 0
        truth = y if is_audited and self.model is not None else None
        return self._fit_inquiry(self._query_model(X, y, truth))

    def _query_model(self, X: Any, saved: Any = None, truth: Any = None) -> Inquiry:
        """The first half of :meth:`fit`."""
        output = getattr(self, "output", None)
        self._check_output(output)
        read = partial(self._read, derive=True)
        return query_model(self.model, X, saved, output=output, protected=self.protected, truth=truth, read=read)

    def _fit_inquiry(self, inquiry: Inquiry, work: str = "Extracting rules") -> Self:
        """The second half of :meth:`fit`, for trying several methods or settings on one set of answers."""
        oracle, protected, truth = inquiry
        oracle = self._prepare(oracle)
        asked_before = oracle.n_queries
        rng = as_generator(getattr(self, "random_state", 0))
        with stage(work):
            rules = self._extract(oracle, rng)
        self.audit_ = None if protected is None else _audit_with_model(rules, oracle, protected, truth, rng)
        self.n_queries_ = len(oracle.table) + oracle.n_queries - asked_before if oracle.model else 0
        self.coverage_ = 1 - rules[-1].n_rows / len(oracle.table)
        target = "cluster" if rules.task == "cluster" else "prediction"
        agreement = Agreement.on_fitted(rules, oracle.table, oracle.target, truth)
        self.rules_ = Extracted(rules.rules, rules.task, target, rules.tree, self.n_queries_, self.audit_, agreement)
        return self

    def _prepare(self, oracle: Oracle) -> Oracle:
        """The oracle as this method can use it."""
        if reason := self._why_unsuited(oracle):
            raise InputError(reason)
        oracle = oracle.with_output(getattr(self, "output", None) or "constant")
        return oracle.with_whole_cells() if self.draws_rows else oracle.screen_words()

    def _check_output(self, output: Output | None) -> None:
        check_choice("output", output, [None, *get_args(Output)])
        if output not in (None, *self.outputs):
            raise InputError(f"{type(self).__name__} cannot give {output} outputs, only {listed(self.outputs)}.")

    def _why_unsuited(self, oracle: Oracle) -> str | None:
        """Why this method cannot imitate this model, if it cannot."""
        name = type(self).__name__
        if self.draws_rows and oracle.model is None:
            return f"{name} asks the model about new rows, so saved answers are not enough. Use auto, cart or creepy."
        if oracle.target.is_numeric and not {"constant", "linear"} & set(self.outputs):
            return f"{name} imitates classifiers, but the model answers numbers. Use GridEx, GridREx or extract."
        if not oracle.target.is_numeric and "label" not in self.outputs:
            return f"{name} imitates regressors, but the model answers labels. Use GridEx or extract."
        return None

    def _check_at_least(self, **minimums: int) -> None:
        """Each named parameter must be a whole number of at least its minimum."""
        for name, minimum in minimums.items():
            check_whole(name, getattr(self, name), minimum)

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        """The rules, counted on the oracle's training rows."""
        raise NotImplementedError

    def score(self, X: Any, y: Any = None, metric: str | None = None) -> Score | Values:
        """Fidelity to the model on these rows, or accuracy against true targets.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
            Rows as the model takes them.
        y : array-like of shape (n_rows,), default=None
            True targets. By default the model's answers.
        metric : str, default=None
            As for :meth:`RuleSet.score`. By default the share of equal answers, or R2 for numbers.

        Returns
        -------
        float or ndarray
            An array only where the metric gives one.
        """
        rows = self._rows_for(X, "rules_")
        return score(self.rules_, X, self.model if y is None else y, metric, rows=rows)

    def __sklearn_clone__(self) -> Self:
        """An unfitted copy that shares the model, which would be useless unfitted."""
        settings = self.get_params(deep=False)
        return type(self)(**{name: value if name == "model" else deepcopy(value) for name, value in settings.items()})


def _audit_with_model(
    rules: RuleSet, oracle: Oracle, protected: Table, truth: Target | None, rng: np.random.Generator
) -> Audit:
    """The audit, with the model beside the rules: they leave out the protected columns, but it may not."""
    target = oracle.target
    report = audit(rules, oracle.table, protected, target.to_array(), truth=truth and truth.to_array())
    findings = []
    for column, finding in zip(protected.columns, report.columns, strict=True):
        values, influence = protected[column], None
        if oracle.model and column.name in oracle.source.names:
            rows, donors = _draw_unlike_pairs(values, rng)
            change = np.abs(oracle.ask_swapped(column.name, rows, donors) - target.values[rows])
            influence = float(np.mean(change if target.is_numeric else change > 0)) if len(rows) else None
        findings.append(replace(finding, influence=influence))
    return replace(report, columns=tuple(findings))


def _draw_unlike_pairs(values: Values, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Some rows, and for each a random row that has another value. No rows if all have the same."""
    groups = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(groups)
    rows = rng.permutation(len(values))[: _MAX_SWAPS if len(sizes) > 1 else 0]
    # With the rows sorted by group and read as a ring, step a random distance past the end of the row's own group.
    steps = np.cumsum(sizes)[groups[rows]] + rng.integers(len(values) - sizes[groups[rows]])
    return rows, np.argsort(groups, kind="stable")[steps % len(values)]


def close_with_default(rules: Sequence[Rule], fired: Indices, oracle: Oracle) -> RuleSet:
    """Close a list with the answer for the training rows that it leaves, or for all if it leaves none, and count.

    ``fired`` gives each training row's first matching rule, or ``len(rules)``.
    """
    table, target = oracle.table, oracle.target
    if not rules or rules[-1].conditions:
        uncovered = fired == len(rules)
        rows = uncovered if uncovered.any() else ~uncovered
        rules = [*rules, Rule((), region_outcome(table.take(rows), target.take(rows)))]
    if target.is_numeric:
        sizes = np.bincount(fired, minlength=len(rules))
        return RuleSet(tuple(replace(rule, n_rows=n) for rule, n in zip(rules, sizes, strict=True)), "number")
    tally = cross_counts(fired, target.values, len(rules), len(target.classes))
    return RuleSet(tuple(rules), target.task).tallied(tally, target.classes)

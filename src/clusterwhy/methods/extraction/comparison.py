"""``compare``: the extraction methods side by side on one model."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import ArrayLike

from ...analysis.audit import Protected
from ...data.column import Kinds
from ...data.loading import as_names
from ...data.sampling import as_generator
from ...data.target import Output
from ...models.rule import Linear
from ...support.errors import InputError
from ..tuning.search import held_out
from .base import BaseExtractor
from .default import METHODS, make_extractor
from .inquiry import Inquiry, model_or_answers, query_model, read_rows
from .oracle import Oracle, Predictor
from .result import Agreement, Extracted

if TYPE_CHECKING:
    from matplotlib.axes import Axes


Methods = Sequence[str] | Mapping[str, str | BaseExtractor] | None

_MIN_ROWS = 12  # A quarter of them, three, are held out.


@dataclass(frozen=True)
class Comparison:
    """The result of :func:`compare`. It prints as a table, and ``comparison["fidelity"]`` gives one column.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each method, the most faithful first: ``method``, ``fidelity``, ``accuracy`` if there were true
        targets, ``rules``, ``comparisons``, the ``terms`` of formulas, ``queries``, ``seconds`` and, of those, the
        ``model_seconds``.
    rules : dict
        Each method's :class:`RuleSet`, fitted on the rows that were not held out. It prints its held-out fidelity.
    metric : str
        ``"accuracy"``, the share of equal answers, or ``"r2"``.
    n_held_out : int
        The rows that fidelity was measured on.
    baseline : float
        The fidelity of always giving the same answer.
    """

    table: pl.DataFrame
    rules: dict[str, Extracted]
    metric: str
    n_held_out: int
    baseline: float

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, key: Any) -> Any:
        return self.table[key]

    @property
    def columns(self) -> list[str]:
        """The names of the columns of ``table``."""
        return self.table.columns

    def __repr__(self) -> str:
        from ...report.extraction import comparison_text

        return comparison_text(self)

    def plot(self, axes: "Sequence[Axes] | None" = None) -> "Sequence[Axes]":
        """Fidelity against size, and against time, on two axes.

        Parameters
        ----------
        axes : pair of matplotlib Axes, default=None
            Where to draw. By default in a new figure.

        Returns
        -------
        pair of matplotlib Axes
        """
        from ...report.plots.comparison import plot_comparison

        return plot_comparison(self.table, self.metric, axes)


def compare(
    model: Predictor | ArrayLike,
    X: Any,
    y: ArrayLike | None = None,
    *,
    methods: Methods = None,
    output: Output | None = None,
    protected: Protected = (),
    kinds: Kinds | None = None,
    random_state: int | None = 0,
) -> Comparison:
    """Run the extraction methods on three quarters of the rows, and measure each on the rest.

    Parameters
    ----------
    model : estimator, callable or array-like
        As for :func:`clusterwhy.extract`. With saved answers, only the methods that ask nothing new can run.
    X : data frame or array of shape (n_rows, n_columns)
        Rows as the model takes them.
    y : array-like of shape (n_rows,), default=None
        True targets, for a column of accuracy.
    methods : list of str or dict, default=None
        Names as :func:`clusterwhy.extract` takes them, or a dict of your own names to extractors with their settings,
        such as ``{"deep": CART(max_depth=6)}``. By default all methods that suit the model.
    output : {"label", "cluster", "constant", "linear"}, default=None
        As for :func:`clusterwhy.extract`, for the methods that can give it.
    protected : str, int, list of these or table, default=()
        Columns that the rules may not use.
    kinds : dict, default=None
        As for :func:`clusterwhy.extract`.
    random_state : int or None, default=0
        Seeds the choice of held-out rows, and the methods that are given by name.

    Returns
    -------
    Comparison
        The figures and the rules of each method. It prints as a table.

    Examples
    --------
    >>> import clusterwhy as cw, numpy as np
    >>> X = np.random.default_rng(0).integers(0, 10, (200, 2))
    >>> comparison = cw.compare(lambda rows: rows[:, 0] > 5, X, methods=["cart", "trepan"])
    >>> comparison.table["method", "fidelity"].rows()
    [('cart', 1.0), ('trepan', 1.0)]
    """
    model, answers = model_or_answers(model)
    read = partial(read_rows, kinds=kinds)
    inquiry = query_model(model, X, answers, output=output, protected=protected, truth=y, read=read)
    return compare_methods(inquiry, methods, output, random_state)


def compare_methods(inquiry: Inquiry, methods: Methods, output: Output | None, random_state: int | None) -> Comparison:
    """:func:`compare`, once the model has answered."""
    oracle, _, truth = inquiry
    if len(oracle.table) < _MIN_ROWS:
        raise InputError(f"Holding rows out takes at least {_MIN_ROWS}, but the table has {len(oracle.table)}.")
    if not isinstance(methods, Mapping):
        names = as_names(methods or [name for name, kind in METHODS.items() if not kind()._why_unsuited(oracle)])
        methods = {name.lower(): name for name in names}
    training_rows, held = held_out(len(oracle.table), oracle.target, as_generator(random_state))
    training, answers = oracle.take(training_rows), oracle.target.take(held)
    baseline = (
        0.0 if answers.is_numeric else float(np.mean(answers.values == np.bincount(training.target.values).argmax()))
    )
    rows, rule_sets = [], {}
    for name, method in methods.items():
        estimator = _estimator(method, output, random_state)
        rules, cost = _run(estimator, training, name)
        table = (oracle.with_whole_cells() if estimator.draws_rows else oracle).table.select(rules.inputs).take(held)
        agreement = Agreement.on_held_out(rules, table, answers, truth and truth.take(held), baseline)
        scores = {"fidelity": agreement.fidelity} | ({"accuracy": agreement.accuracy} if truth else {})
        n_terms = sum(len(rule.outcome.terms) for rule in rules if isinstance(rule.outcome, Linear))
        size = {"rules": len(rules), "comparisons": rules.n_comparisons, "terms": n_terms}
        rows.append({"method": name, **scores, **size, **cost})
        rule_sets[name] = replace(rules, agreement=agreement)
    ranked = pl.DataFrame(rows).sort(-pl.col("fidelity"), "comparisons", maintain_order=True)
    metric = "r2" if answers.is_numeric else "accuracy"
    return Comparison(ranked, rule_sets, metric=metric, n_held_out=len(held), baseline=baseline)


def _estimator(method: str | BaseExtractor, output: Output | None, seed: int | None) -> BaseExtractor:
    if isinstance(method, BaseExtractor):
        return method.__sklearn_clone__()
    can_give = output in make_extractor(method).outputs
    return make_extractor(method, random_state=seed, output=output if can_give else None)


def _run(estimator: BaseExtractor, oracle: Oracle, name: str) -> tuple[Extracted, dict[str, float]]:
    """One method's rules, and what they cost."""
    start, model_start = time.perf_counter(), oracle.model_seconds
    estimator._fit_inquiry(Inquiry(oracle), work=f"Trying the method {name} on three quarters of the rows")
    times = {"seconds": time.perf_counter() - start, "model_seconds": oracle.model_seconds - model_start}
    return estimator.rules_, {"queries": estimator.n_queries_, **times}

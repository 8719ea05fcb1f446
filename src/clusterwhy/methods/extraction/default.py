"""``extract``: one call from a model to its rules, by the name of a method."""

from functools import partial
from typing import Any

from msgspec.structs import replace
from numpy.typing import ArrayLike

from ...analysis.audit import Protected
from ...analysis.scorecard import fit_scorecard
from ...data.column import Kinds
from ...data.dataset import Dataset
from ...data.sampling import as_generator
from ...data.target import Output
from ...models.scoretable import ScoreTable
from ...support.errors import InputError, check_choice
from ...support.options import option
from .base import BaseExtractor
from .cart import CART
from .creepy import CReEPy
from .gridex import GridEx, GridREx
from .inquiry import model_or_answers, query_model, read_rows
from .iter import ITER
from .oracle import Oracle, Predictor
from .real import REAL
from .result import Extracted
from .rule_list import ListExtractor
from .trepan.estimator import Trepan

METHODS: dict[str, type[BaseExtractor]] = {
    "auto": ListExtractor,
    **{method.__name__.lower(): method for method in (CART, CReEPy, GridEx, GridREx, ITER, REAL, Trepan)},
}


def extract(
    model: Predictor | ArrayLike,
    X: Any,
    method: str = "auto",
    max_comparisons: int | None = None,
    random_state: int | None = 0,
    *,
    output: Output | None = None,
    protected: Protected = (),
    truth: ArrayLike | None = None,
    kinds: Kinds | None = None,
    max_columns: int | None = None,
) -> Extracted | ScoreTable:
    """Find short rules that answer rows as a model does.

    Parameters
    ----------
    model : estimator, callable or array-like
        Anything fitted that has ``predict``, or a function from rows to answers. Or its saved answers for ``X``.
    X : data frame or array of shape (n_rows, n_columns)
        Rows as the model takes them. It is asked about new rows of the same library, columns and types.
    method : str, default="auto"
        ``"auto"`` searches for the most faithful ordered list. The others are published methods at their defaults:
        ``"cart"``, ``"creepy"``, ``"gridex"``, ``"gridrex"``, ``"iter"``, ``"real"`` and ``"trepan"``.
        ``"scorecard"`` gives a table of points for a classifier, in place of rules.
    max_comparisons : int, default=None
        The most bounds and listed categories in all rules together, for ``"auto"``. With None, the list grows while
        that pays.
    random_state : int or None, default=0
        Seeds the drawn rows and the search.
    output : {"label", "cluster", "constant", "linear"}, default=None
        By default a regressor gets formulas if they remove 30% of the squared error of constants. A function's answers
        are labels unless they have fractions or many values.
    protected : str, int, list of these or table, default=()
        Names of columns that the rules may not use, and that the result's ``audit`` reports on. If the model does not
        take those columns, pass them as a table of their own.
    truth : array-like of shape (n_rows,), default=None
        True targets. They take no part in the rules, and give their accuracy and the audit's error rates.
    kinds : dict, default=None
        As for :func:`clusterwhy.explain`. With ``{"notes": "text"}``, rules can test the words of that column.
    max_columns : int, default=None
        The most columns of a scorecard. With None, the knee of fidelity against columns.

    Returns
    -------
    RuleSet or ScoreTable
        A scorecard has its held-out ``fidelity``, and no audit. Rules are counted on the rows of ``X``, and print
        with their fidelity there. They have ``agreement``, ``n_queries`` and ``audit``. Measure them on other rows:
        ``score(rows, model)`` gives fidelity, and ``score(rows, targets)`` accuracy.

    Examples
    --------
    >>> import clusterwhy as cw, numpy as np
    >>> X = np.random.default_rng(0).integers(0, 10, (200, 2))
    >>> def model(rows):
    ...     return np.where(rows[:, 0] > 5, "approve", "refuse")
    >>> rules = cw.extract(model, X)
    >>> rules.columns, float(rules.score(X, model))
    (('x0',), 1.0)
    """
    model, answers = model_or_answers(model)
    read = partial(read_rows, kinds=kinds)
    ask = partial(query_model, model, X, answers, output=output, protected=protected, truth=truth, read=read)
    if str(method).lower() == "scorecard":
        if max_comparisons is not None:
            raise InputError(f"A scorecard's budget is {option('max_columns')}, not {option('max_comparisons')}.")
        return _extract_scorecard(ask().oracle, max_columns, random_state)
    if max_columns is not None:
        raise InputError(f"Only the method 'scorecard' keeps to {option('max_columns')}.")
    return make_extractor(method, max_comparisons, random_state, output)._fit_inquiry(ask()).rules_


def _extract_scorecard(oracle: Oracle, max_columns: int | None, random_state: int | None) -> ScoreTable:
    """The model is asked about the training rows alone, so that the held-out ones are new to the search."""
    labels, task = oracle.target.labels, oracle.target.task
    if labels is None:
        raise InputError("A scorecard imitates classifiers, but the model answers numbers. Use the method 'auto'.")
    scores = fit_scorecard(Dataset(oracle.table, labels), max_columns, as_generator(random_state))
    return replace(scores, task=task, target="cluster" if task == "cluster" else "prediction")


def make_extractor(
    method: str, max_comparisons: int | None = None, random_state: int | None = 0, output: Output | None = None
) -> BaseExtractor:
    """The estimator of a method's name, with those of these settings that it has."""
    name = str(method).lower()
    check_choice("method", name, list(METHODS))
    if max_comparisons is not None and name != "auto":
        raise InputError(f"Only the method 'auto' keeps to {option('max_comparisons')}. {method} has its own limits.")
    estimator = METHODS[name]()
    estimator._check_output(output)
    settings = {"max_comparisons": max_comparisons, "random_state": random_state, "output": output}
    return estimator.set_params(**{key: settings[key] for key in estimator.get_params(deep=False) if key in settings})

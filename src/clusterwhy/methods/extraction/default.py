"""``extract``: one call from a model to its rules, by the name of a method."""

from typing import Any

from numpy.typing import ArrayLike

from ...analysis.audit import Audit, Protected
from ...data.labels import can_predict
from ...data.target import Output
from ...models.ruleset import RuleSet
from ...models.scoretable import ScoreTable
from ...models.wording import rule_lines
from ...support.errors import InputError, check_choice
from ...support.options import option
from ...support.writing import PathLike
from .base import BaseExtractor
from .cart import CART
from .creepy import CReEPy
from .gridex import GridEx, GridREx
from .iter import ITER
from .oracle import Predictor
from .real import REAL
from .rule_list import ListExtractor
from .scorecard import extract_scorecard
from .trepan.estimator import Trepan

METHODS: dict[str, type[BaseExtractor]] = {
    "auto": ListExtractor,
    **{method.__name__.lower(): method for method in (CART, CReEPy, GridEx, GridREx, ITER, REAL, Trepan)},
}


class Extracted(RuleSet, frozen=True, eq=False):
    """The result of :func:`extract`: a :class:`RuleSet` that also tells how it was found.

    An audit prints after the rules, which are then numbered. Comparing and saving look at the rules alone.

    Attributes
    ----------
    n_queries : int
        The rows that the model was asked about.
    audit : Audit or None
        How the rules treat the groups of the protected columns, if there are any.
    """

    n_queries: int = 0
    audit: Audit | None = None

    @property
    def plain(self) -> RuleSet:
        """The rules alone."""
        return RuleSet(self.rules, self.task, self.target, self.tree)

    def __repr__(self) -> str:
        if self.audit is None:
            return repr(self.plain)
        numbered = "\n".join(f"{at:>2}. {line}" for at, line in enumerate(rule_lines(self), 1))
        return f"{numbered}\n\n{self.audit}"

    def __eq__(self, other: object) -> bool:
        return self.plain == (other.plain if isinstance(other, Extracted) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.plain)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the rules as JSON, for :func:`clusterwhy.load`.

        Parameters
        ----------
        path : str or path
            The file to write.
        overwrite : bool, default=False
            Whether to replace a file that does not hold saved rules, and so could be the fitted table.
        """
        self.plain.save(path, overwrite=overwrite)


def extract(
    model: Predictor | ArrayLike,
    X: Any,
    method: str = "auto",
    max_comparisons: int | None = None,
    random_state: int | None = 0,
    *,
    output: Output | None = None,
    protected: Protected = (),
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
    max_columns : int, default=None
        The most columns of a scorecard. With None, the knee of fidelity against columns.

    Returns
    -------
    RuleSet or ScoreTable
        A scorecard has its held-out ``fidelity``, and no audit. Rules are counted on the rows of ``X``, with
        ``n_queries`` and ``audit``. Measure them on other rows:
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
    if str(method).lower() == "scorecard":
        if max_comparisons is not None:
            raise InputError(f"A scorecard's budget is {option('max_columns')}, not {option('max_comparisons')}.")
        return extract_scorecard(
            model, X, answers, max_columns=max_columns, output=output, protected=protected, random_state=random_state
        )
    if max_columns is not None:
        raise InputError(f"Only the method 'scorecard' keeps to {option('max_columns')}.")
    fitted = make_extractor(method, model, max_comparisons, random_state, output, protected).fit(X, answers)
    rules = fitted.rules_
    return Extracted(rules.rules, rules.task, rules.target, rules.tree, fitted.n_queries_, fitted.audit_)


def model_or_answers(given: Any) -> tuple[Any, Any]:
    """A model and None, or None and saved answers."""
    is_saved = hasattr(given, "__len__") and not can_predict(given) and not isinstance(given, str)
    return (None, given) if is_saved else (given, None)


def make_extractor(
    method: str,
    model: Any,
    max_comparisons: int | None = None,
    random_state: int | None = 0,
    output: Output | None = None,
    protected: Protected = (),
) -> BaseExtractor:
    """The estimator of a method's name, with those of these settings that it has."""
    name = str(method).lower()
    check_choice("method", name, list(METHODS))
    if max_comparisons is not None and name != "auto":
        raise InputError(f"Only the method 'auto' keeps to {option('max_comparisons')}. {method} has its own limits.")
    estimator = METHODS[name](model)  # type: ignore[call-arg]
    estimator._check_output(output)
    settings = {
        "max_comparisons": max_comparisons,
        "random_state": random_state,
        "output": output,
        "protected": protected,
    }
    return estimator.set_params(**{key: settings[key] for key in estimator.get_params(deep=False) if key in settings})

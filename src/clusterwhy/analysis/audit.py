"""How rules treat the groups of a protected column, and which of their columns stand in for it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import narwhals as nw
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..data.binning import equal_frequency, finite_sorted
from ..data.column import Column
from ..data.labels import read_labels
from ..data.limits import check_has_rows
from ..data.loading import load_table, read_columns, resolve_name
from ..data.pairing import in_row_order
from ..data.source import Source, as_source
from ..data.table import Table, missing_mask
from ..data.target import read_numbers
from ..data.weights import effective_rows, read_weights
from ..models.conditions import Interval
from ..models.rounding import cut_between
from ..models.ruleset import RuleSet
from ..models.wording import condition_words, outcome_words, value_words
from ..support.arrays import Floats, Indices, Values, cross_weights
from ..support.errors import InputError

Protected = str | int | Iterable[str | int]

# Cohen's thresholds for a medium and a large association.
STANDS_IN, STRONGLY = 0.3, 0.5
_MOST_GROUPS = 8  # As many as fit across a terminal.
_PROXY_BINS = 12  # Enough to see a band of values, with rows left in each cell.
_CUT_SLACK = 2000  # For a shorter number, a cut may pass one distinct value in so many.


class Group(Struct, frozen=True):
    """The rows with one value, or one range of values, of a protected column.

    Attributes
    ----------
    by_rule, by_outcome
        The share of the group's rows that each rule answers, and that gets each of ``Audit.outcomes``.
    mean
        The group's mean answer, where the rules answer numbers.
    model_by_outcome, model_mean, fidelity
        The same for the model that the rules imitate, if its answers were given, and how well they do so for this
        group: the share of equal answers, or for numbers the mean absolute difference.
    """

    name: str
    n_rows: int
    by_rule: tuple[float, ...]
    by_outcome: tuple[float, ...]
    mean: float | None = None
    model_by_outcome: tuple[float, ...] = ()
    model_mean: float | None = None
    fidelity: float | None = None


class Proxy(Struct, frozen=True):
    """A column of the rules, and how much it gives the groups away: Cramér's V, from 0 (nothing) to 1 (all)."""

    column: str
    strength: float

    @property
    def stands_in(self) -> bool:
        return self.strength >= STANDS_IN


class ProtectedColumn(Struct, frozen=True):
    """One protected column's groups, and every column of the rules as a proxy for it, strongest first.

    ``influence`` is what changing this column alone does to the model, if it could be asked: the share of answers that
    change, or for numbers the mean absolute change.
    """

    name: str
    groups: tuple[Group, ...]
    proxies: tuple[Proxy, ...]
    influence: float | None = None

    @property
    def verdict(self) -> str:
        """One sentence on the columns that stand in for this one."""
        from ..report.checks import proxy_verdict

        return proxy_verdict(self)


class Audit(Struct, frozen=True):
    """The result of :func:`audit`. ``outcomes`` is empty where the rules answer numbers."""

    outcomes: tuple[str, ...]
    columns: tuple[ProtectedColumn, ...]

    def __repr__(self) -> str:
        from ..report.checks import audit_text

        return audit_text(self)


def audit(rules: RuleSet, X: Any, protected: Protected | Table, answers: Any = None, *, weights: Any = None) -> Audit:
    """Show how rules treat protected groups, and which of their columns stand in for a protected one.

    Parameters
    ----------
    rules : RuleSet
        The rules to audit.
    X : table
        The rows to count on. They hold the columns of the rules and the protected ones.
    protected : str, int, list of these, or data frame
        Names of columns, positions in an array, or a data frame of such columns that has the rows of ``X``.
        A column of many numbers is cut into three equal groups.
    answers : array-like of shape (n_rows,), default=None
        The answers of the model that the rules imitate, to show beside theirs.
    weights : str or array-like of shape (n_rows,), default=None
        A column's name, or a weight for each row. Shares and associations are then weighted.

    Returns
    -------
    Audit
        It prints as tables. Columns are judged one at a time: several weak proxies may together make a strong one.

    Examples
    --------
    >>> import clusterwhy as cw
    >>> people = {"hours": [20, 22, 25, 24, 40, 42, 45, 41] * 5, "sex": list("FFFMMMMF") * 5}
    >>> rules = cw.RuleList().fit({"hours": people["hours"]}, [h > 30 for h in people["hours"]]).rules_
    >>> print(cw.audit(rules, people, "sex").columns[0].verdict)
    Standing in for sex, by Cramér's V: hours (..., strongly).
    """
    if not isinstance(protected, Table):
        X = as_source(X)
        protected = read_protected(X, protected)
    table = read_columns(X, rules.inputs)
    check_has_rows(len(table))
    row_weights = np.ones(len(table)) if weights is None else read_weights(weights, _rows_of(X)).values
    fired = rules.fired(table)
    outcomes, ours, theirs = _answers(rules, table, fired, in_row_order(answers, table, "answers"))
    inputs = {column.name: _fine_bins(column, table[column]) for column in rules.inputs}
    findings = []
    for column in protected.columns:
        names, member = _groups(column, protected[column])
        groups = []
        for at in np.unique(member[row_weights > 0]):
            rows = member == at
            own = row_weights[rows]
            by_rule = _shares(fired[rows], len(rules), own)
            group = Group(names[at], int(rows.sum()), by_rule, *_summary(ours[rows], outcomes, own))
            if theirs is not None:
                shares, mean = _summary(theirs[rows], outcomes, own)
                agreement = ours[rows] == theirs[rows] if outcomes else np.abs(ours[rows] - theirs[rows])
                fidelity = np.average(agreement, weights=own)
                group = replace(group, model_by_outcome=shares, model_mean=mean, fidelity=float(fidelity))
            groups.append(group)
        proxies = [Proxy(name, _cramers_v(member, bins, row_weights)) for name, bins in inputs.items()]
        findings.append(ProtectedColumn(column.name, tuple(groups), tuple(sorted(proxies, key=lambda p: -p.strength))))
    return Audit(outcomes, tuple(findings))


def _rows_of(X: Any) -> Source | Table:
    return X if isinstance(X, Table) else as_source(X)


def _answers(
    rules: RuleSet, table: Table, fired: Indices, answers: Any
) -> tuple[tuple[str, ...], Values, Values | None]:
    """The outcomes in words, and each row's answer from the rules and the model: a number or an outcome's index."""
    if rules.task == "number":
        return (), rules.predict(table), None if answers is None else read_numbers(answers, len(table))
    labels = None if answers is None else read_labels(answers, len(table))
    given = [*(rule.outcome for rule in rules), *(labels.classes if labels else ())]
    said = [outcome_words(outcome, rules.task) for outcome in given]
    outcomes = tuple(dict.fromkeys(said))
    places = np.array([outcomes.index(words) for words in said])
    return outcomes, places[fired], places[len(rules) :][labels.codes] if labels else None


def _summary(answers: Values, outcomes: Sequence[str], weights: Floats) -> tuple[tuple[float, ...], float | None]:
    if outcomes:
        return _shares(answers, len(outcomes), weights), None
    return (), float(np.average(answers, weights=weights))


def _shares(codes: Indices, width: int, weights: Floats) -> tuple[float, ...]:
    return tuple(np.minimum(np.bincount(codes, weights, width) / weights.sum(), 1).tolist())


def read_protected(source: Source, protected: Protected) -> Table:
    """The protected columns, given by name, by position, or as a data frame or series of their own."""
    protected = in_row_order(protected, source, "protected columns")
    own = nw.from_native(protected, pass_through=True, eager_only=True, allow_series=True)  # type: ignore[call-overload]
    if isinstance(own, nw.DataFrame | nw.Series):
        separate = as_source((own.to_frame() if isinstance(own, nw.Series) else own).to_native())
        if separate.n_rows != source.n_rows:
            raise InputError(
                f"The protected columns have {separate.n_rows:,} rows, but the table has {source.n_rows:,}."
            )
        return read_protected(separate, separate.names)
    names = [protected] if isinstance(protected, str | int) else protected
    by_position: dict[object, str] = {} if source.named else dict(enumerate(source.names))
    wanted = list(dict.fromkeys(resolve_name(source, by_position.get(name, name)) for name in names))
    loaded = load_table(source, only=wanted, screen=False)
    if loaded.left_out:
        raise InputError(f"The protected column {min(loaded.left_out)!r} holds no numbers, categories or dates.")
    return loaded.table.select(sorted(loaded.table.columns, key=lambda column: wanted.index(column.name)))


def _groups(column: Column, values: Values) -> tuple[list[str], Indices]:
    """The names of a protected column's groups, the last for missing values, and each row's group."""
    known = ~missing_mask(values)
    distinct, places, sizes = np.unique(values[known], return_inverse=True, return_counts=True)
    if column.kind == "category" or len(distinct) <= _MOST_GROUPS:
        shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_GROUPS])
        names = [*(value_words(column, distinct[at]) for at in shown), "all others"]
        places = np.where(np.isin(places, shown), np.searchsorted(shown, places), len(shown))
    else:
        # Cutting the ranks, and not the values, keeps apart integers that floats cannot, and copes with infinities.
        lasts = equal_frequency(np.sort(places).astype(float)).astype(np.intp)
        slack = len(distinct) // _CUT_SLACK
        sides = zip(np.maximum(lasts - slack, 0), np.minimum(lasts + 1 + slack, len(distinct) - 1), strict=True)
        cuts = list(dict.fromkeys(cut_between(column, distinct[below], distinct[above]) for below, above in sides))
        ends = [None, *(cut.high for cut in cuts), None]
        is_date = column.kind == "date"
        names = [condition_words(Interval(column, low, high, is_date, not is_date)) for low, high in pairwise(ends)]
        rows = Table([column], [values[known]], len(places))
        places = np.sum([~cut.holds(rows) for cut in cuts], axis=0)
    member = np.full(len(values), len(names))
    member[known] = places
    return [*names, "missing"], member


def _fine_bins(column: Column, values: Values) -> Indices:
    if column.kind == "category":
        return np.unique(values, return_inverse=True)[1]
    ordered = finite_sorted(values)
    distinct = np.unique(ordered)
    cuts = distinct if len(distinct) <= _PROXY_BINS else equal_frequency(ordered, _PROXY_BINS)
    return np.where(missing_mask(values), len(cuts) + 1, np.searchsorted(cuts, values.astype(np.float64)))


def _cramers_v(first: Indices, second: Indices, weights: Floats | None = None) -> float:
    """With Bergsma's (2013) correction, without which any column of many values would look like a proxy."""
    weights = np.ones(len(first)) if weights is None else weights
    counts = np.asarray(cross_weights(first, second, int(first.max()) + 1, int(second.max()) + 1, weights))
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    freedom, n_rows = np.array(counts.shape) - 1, max(effective_rows(weights) - 1, 1)
    phi_square = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1 - freedom.prod() / n_rows
    most = (freedom - freedom**2 / n_rows).min()
    return float(np.sqrt(np.clip(phi_square / most, 0, 1))) if most > 0 else 0.0

"""How rules treat the groups of a protected column, and which of their columns stand in for it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, SupportsInt

import narwhals as nw
import numpy as np
from msgspec.structs import replace

from ..data.binning import equal_frequency, finite_sorted
from ..data.column import FEWEST_ROWS, Column
from ..data.labels import read_labels
from ..data.limits import check_has_rows
from ..data.loading import load_table, position_of, read_columns, resolve_name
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
from ..support.errors import InputError, listed
from ..support.progress import stage
from .audit_result import Answerer, Audit, Average, Errors, Group, ProtectedColumn, Proxy

Protected = str | int | Iterable[str | int]

_MOST_GROUPS = 8  # As many as fit across a terminal.
_PROXY_BINS = 12  # Enough to see a band of values, with rows left in each cell.
_CUT_SLACK = 2000  # For a shorter number, a cut may pass one distinct value in so many.


@stage("Auditing the protected columns")
def audit(
    rules: RuleSet, X: Any, protected: Protected | Table, answers: Any = None, *, truth: Any = None, weights: Any = None
) -> Audit:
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
    answers : str or array-like of shape (n_rows,), default=None
        A column's name, or the answers of the model that the rules imitate, to show beside theirs.
    truth : str or array-like of shape (n_rows,), default=None
        Likewise, the true outcomes or numbers. Each group then gets the error rates of the rules, and of the model.
    weights : str or array-like of shape (n_rows,), default=None
        A column's name, or a weight for each row. Shares and associations are then weighted.

    Returns
    -------
    Audit
        It prints as tables, with the ratio between the groups.
        Columns are judged one at a time: several weak proxies may together make a strong one.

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
    outcomes, given = _answers(rules, table, fired, {"model": _values(X, answers), "truth": _values(X, truth)})
    inputs = {column.name: _fine_bins(column, table[column]) for column in rules.inputs}
    findings = []
    for column in protected.columns:
        names, member = _groups(column, protected[column])
        groups = []
        for at in np.unique(member[row_weights > 0]):
            rows = member == at
            own = {of: values[rows] for of, values in given.items()}
            by_rule = _shares(fired[rows], len(rules), row_weights[rows])
            groups.append(_group(names[at], by_rule, own, outcomes, row_weights[rows]))
        proxies = [Proxy(name, _cramers_v(member, bins, row_weights)) for name, bins in inputs.items()]
        findings.append(ProtectedColumn(column.name, tuple(groups), tuple(sorted(proxies, key=lambda p: -p.strength))))
    return Audit(outcomes, tuple(findings))


def _values(X: Any, given: Any) -> Any:
    """The cells of the column that ``given`` names, or else ``given`` itself."""
    if not isinstance(given, str):
        return given
    source = as_source(X)
    return source.cells(position_of(source, given))


def _rows_of(X: Any) -> Source | Table:
    return X if isinstance(X, Table) else as_source(X)


def _answers(
    rules: RuleSet, table: Table, fired: Indices, others: dict[Answerer, Any]
) -> tuple[tuple[str, ...], dict[Answerer, Values]]:
    """The outcomes in words, and each row's answer from the rules and the others: a number or an outcome's index."""
    given = {of: in_row_order(values, table, "answers") for of, values in others.items() if values is not None}
    if rules.task == "number":
        given["rules"] = rules.predict(table)
        return (), {of: values if of == "rules" else read_numbers(values, len(table)) for of, values in given.items()}
    said = {rule.outcome: outcome_words(rule.outcome, rules.task) for rule in rules}
    outcomes = list(dict.fromkeys(said.values()))
    answers: dict[Answerer, Values] = {"rules": np.array([outcomes.index(said[r.outcome]) for r in rules])[fired]}
    for of, values in given.items():
        labels = read_labels(values, len(table))
        words = [said.setdefault(label, outcome_words(label, rules.task)) for label in labels.classes]  # True is 1.
        if of == "truth" and set(words).isdisjoint(outcomes):
            raise InputError(f"The truth is {listed(words)}, but the answers are {listed(outcomes)}. Name them alike.")
        outcomes = list(dict.fromkeys([*outcomes, *words]))
        answers[of] = np.array([outcomes.index(one) for one in words])[labels.codes]
    return tuple(outcomes), answers


def _group(
    name: str, by_rule: tuple[float, ...], answers: dict[Answerer, Values], outcomes: Sequence[str], weights: Floats
) -> Group:
    ours, theirs, truth = answers["rules"], answers.get("model"), answers.get("truth")
    group = Group(name, len(ours), by_rule, *_summary(ours, outcomes, weights))
    if theirs is not None:
        shares, mean = _summary(theirs, outcomes, weights)
        fidelity = np.average(ours == theirs if outcomes else np.abs(ours - theirs), weights=weights)
        group = replace(group, model_by_outcome=shares, model_mean=mean, fidelity=float(fidelity))
    if truth is not None and np.count_nonzero(weights) >= FEWEST_ROWS:
        shares, mean = _summary(truth, outcomes, weights)
        errors, model_errors = (_errors(one, truth, outcomes, weights) for one in (ours, theirs))
        group = replace(group, true_by_outcome=shares, true_mean=mean, errors=errors, model_errors=model_errors)
    return group


def _errors(answers: Values | None, truth: Values, outcomes: Sequence[str], weights: Floats) -> Errors | None:
    if answers is None:
        return None
    answers, truth, weights = answers[weights > 0], truth[weights > 0], weights[weights > 0]
    if not outcomes:
        signed, absolute = (float(np.average(e, weights=weights)) for e in (answers - truth, np.abs(answers - truth)))
        return Errors(mean_error=Average(signed, len(truth)), mean_absolute_error=Average(absolute, len(truth)))
    wrong = np.where(answers == truth, 0, weights)
    wrongly_given, missed = (np.bincount(codes, wrong, len(outcomes)) for codes in (answers, truth))
    n_true, true = np.bincount(truth, minlength=len(outcomes)), np.bincount(truth, weights, len(outcomes))
    return Errors(
        error_rate=_rate(wrong.sum(), true.sum(), len(truth)),
        false_positive_rate=tuple(map(_rate, wrongly_given, true.sum() - true, len(truth) - n_true)),
        false_negative_rate=tuple(map(_rate, missed, true, n_true)),
    )


def _rate(part: float, whole: float, n_rows: SupportsInt) -> Average | None:
    return Average(min(float(part / whole), 1.0), int(n_rows)) if int(n_rows) >= FEWEST_ROWS else None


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

"""How rules treat the groups of a protected column, and which of their columns stand in for it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec import Struct

from ..rules.conditions import Interval
from ..rules.rounding import cut_between
from ..rules.ruleset import RuleSet
from ..rules.wording import condition_words, outcome_words, percent, printable, value_words
from ..support.errors import InputError
from ..table.column import Column
from ..table.discretise import equal_frequency, finite_sorted, room_for_cut
from ..table.loading import load_table, read_columns, resolve_name
from ..table.source import Source, as_source
from ..table.table import Indices, Table, Values, gaps

Protected = str | int | Iterable[str | int]

STANDS_IN = 0.3
STRONGLY = 0.5

_MOST_GROUPS = 8
_PROXY_BINS = 12


class Group(Struct, frozen=True):
    """The rows with one value, or one range of values, of a protected column.

    Attributes
    ----------
    by_rule, by_outcome
        The share of the group's rows that each rule answers, and that gets each of ``Audit.outcomes``.
    mean
        The group's mean answer, where the rules answer numbers.
    """

    name: str
    n_rows: int
    by_rule: tuple[float, ...]
    by_outcome: tuple[float, ...]
    mean: float | None = None


class Proxy(Struct, frozen=True):
    """A column of the rules, and how much it gives the groups away: Cramér's V, from 0 (nothing) to 1 (all)."""

    column: str
    strength: float

    @property
    def stands_in(self) -> bool:
        return self.strength >= STANDS_IN

    def __str__(self) -> str:
        return f"{printable(self.column)} ({self.strength:.2f}{', strongly' if self.strength >= STRONGLY else ''})"


class ProtectedColumn(Struct, frozen=True):
    """One protected column's groups, and every column of the rules as a proxy for it, strongest first."""

    name: str
    groups: tuple[Group, ...]
    proxies: tuple[Proxy, ...]

    @property
    def verdict(self) -> str:
        """One sentence on the columns that stand in for this one."""
        name = printable(self.name)
        if found := [str(proxy) for proxy in self.proxies if proxy.stands_in]:
            return f"Standing in for {name}, by Cramér's V: {', '.join(found)}."
        nearest = f" The nearest, by Cramér's V, is {self.proxies[0]}." if self.proxies else ""
        return f"No single column in the rules stands in for {name}.{nearest}"


class Audit(Struct, frozen=True):
    """The result of :func:`audit`. ``outcomes`` is empty where the rules answer numbers."""

    outcomes: tuple[str, ...]
    columns: tuple[ProtectedColumn, ...]

    def __repr__(self) -> str:
        return "\n\n".join(_section(column, self.outcomes) for column in self.columns)


def audit(rules: RuleSet, X: Any, protected: Protected | Table) -> Audit:
    """Show how rules treat protected groups, and which of their columns stand in for a protected one.

    Parameters
    ----------
    X
        The rows to count on. They hold the columns of the rules and the protected ones.
    protected
        Names of columns, or positions in an array. A column of many numbers is cut into three equal groups.

    Returns
    -------
    Audit
        It prints as tables. Columns are judged one at a time: several weak proxies may together make a strong one.
    """
    if not isinstance(protected, Table):
        X = as_source(X)
        protected = read_protected(X, protected)
    table = read_columns(X, rules.inputs)
    if not len(table):
        raise InputError("The table has no rows.")
    fired = rules.fired(table)
    answers = rules.predict(table) if rules.task == "number" else None
    said = [outcome_words(rule.outcome, rules.task) for rule in rules] if answers is None else []
    outcomes = tuple(dict.fromkeys(said))
    gives = np.array([[words == outcome for words in said] for outcome in outcomes], int).reshape(-1, len(rules))
    inputs = {column.name: _fine_bins(column, table[column]) for column in rules.inputs}
    findings = []
    for column in protected.columns:
        names, member = _groups(column, protected[column])
        groups = []
        for at, counts in enumerate(_crossed(member, fired, len(rules))):
            if n_rows := int(counts.sum()):
                mean = None if answers is None else float(answers[member == at].mean())
                shares = (tuple((part / n_rows).tolist()) for part in (counts, gives @ counts))
                groups.append(Group(names[at], n_rows, next(shares), next(shares), mean))
        proxies = [Proxy(name, _cramers_v(member, bins)) for name, bins in inputs.items()]
        findings.append(ProtectedColumn(column.name, tuple(groups), tuple(sorted(proxies, key=lambda p: -p.strength))))
    return Audit(outcomes, tuple(findings))


def read_protected(source: Source, protected: Protected) -> Table:
    """The protected columns, given by name or by position."""
    names = [protected] if isinstance(protected, str | int) else protected
    by_position: dict[object, str] = {} if source.named else dict(enumerate(source.names))
    wanted = {resolve_name(source, by_position.get(name, name)) for name in names}
    loaded = load_table(source, exclude=[name for name in source.names if name not in wanted], screen=False)
    if loaded.left_out:
        raise InputError(f"The protected column {min(loaded.left_out)!r} holds no numbers, categories or dates.")
    return loaded.table


def _groups(column: Column, values: Values) -> tuple[list[str], Indices]:
    """The names of a protected column's groups, the last for gaps, and each row's group."""
    known = ~gaps(values)
    distinct, places, sizes = np.unique(values[known], return_inverse=True, return_counts=True)
    if column.kind == "category" or len(distinct) <= _MOST_GROUPS:
        shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_GROUPS])
        names = [*(value_words(column, distinct[at]) for at in shown), "all others"]
        places = np.where(np.isin(places, shown), np.searchsorted(shown, places), len(shown))
    else:
        ordered = finite_sorted(values)
        cuts = [cut_between(column, *room_for_cut(ordered, cut)) for cut in equal_frequency(ordered)]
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
    return np.where(gaps(values), len(cuts) + 1, np.searchsorted(cuts, values.astype(np.float64)))


def _crossed(first: Indices, second: Indices, width: int) -> Indices:
    return np.bincount(first * width + second, minlength=(first.max() + 1) * width).reshape(-1, width)


def _cramers_v(first: Indices, second: Indices) -> float:
    """With Bergsma's (2013) correction, without which any column of many values would look like a proxy."""
    counts = _crossed(first, second, second.max() + 1)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    freedom, n_rows = np.array(counts.shape) - 1, max(len(first) - 1, 1)
    phi_square = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1 - freedom.prod() / n_rows
    most = (freedom - freedom**2 / n_rows).min()
    return float(np.sqrt(np.clip(phi_square / most, 0, 1))) if most > 0 else 0.0


def _section(column: ProtectedColumn, outcomes: Sequence[str]) -> str:
    groups = column.groups
    rows = [["", *(group.name for group in groups)], ["rows", *(f"{group.n_rows:,}" for group in groups)]]
    for at, outcome in enumerate(outcomes):
        rows.append([f"outcome {outcome}", *(percent(group.by_outcome[at]) for group in groups)])
    if not outcomes:
        rows.append(["mean answer", *(f"{group.mean:.6g}" for group in groups)])
    for at in range(len(groups[0].by_rule)):
        rows.append([f"rule {at + 1}", *(percent(group.by_rule[at]) for group in groups)])
    heading = f"Share of each group of {printable(column.name)} under each outcome and rule:"
    return "\n".join([heading, *aligned(rows), column.verdict])


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a plain table: the first column to the left, and the others to the right."""
    first, *others = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]).rstrip() for row in rows]

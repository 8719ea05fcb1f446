"""How a new table differs from the one that rules were fitted on."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Unpack

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from ..data.column import FEWEST_ROWS, Column, Number
from ..data.dataset import Dataset
from ..data.labels import Label, is_noise
from ..data.limits import check_has_rows
from ..data.loading import find_columns, has_column, resolve_name
from ..data.reading import read_cells
from ..data.source import Source
from ..data.table import UNSEEN, Table, missing_mask
from ..data.weights import check_is_column, read_weights, weight_column
from ..io.files import FileOptions
from ..io.lazy import LazyTable, count_cells, head_of, open_rows
from ..models.conditions import Condition, Interval, IsMissing, Membership
from ..models.counting import Countable, Counts, count_rows, outcomes_of
from ..models.novelty import find_renamings
from ..models.rounding import cut_between
from ..models.ruleset import RuleSet
from ..models.scoretable import ScoreTable
from ..models.wording import condition_words, quoted
from ..support.arrays import Floats, Indices, Values, cross_weights, thin
from ..support.errors import InputError
from ..support.progress import stage
from .column_figures import are_few
from .drift_result import ClusterDrift, ColumnDrift, Drift, Move, RuleDrift, Shift

_QUANTILES = (0.02, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.98)
_QUANTILE_SLACK = 0.015  # The share of rows that a cut may pass to be a round number.
_MOST_CATEGORIES = 12  # Each costs a test in the query.
_MOST_ROWS = 200_000  # Enough to place the outer quantiles.
# Two clusters are the same only if they share this much of the smaller one.
_LEAST_OVERLAP = 1 / 3
_NO_RULE = -1
_MOST_NEW = 10  # New categories to name.


class ReferenceDistribution(Struct, frozen=True, tag="Spread", omit_defaults=True):
    """A column's coarse distribution: the share of ``n_rows`` rows that pass each of its :attr:`tests`."""

    column: Column
    n_rows: int = 0
    cuts: tuple[Number, ...] = ()
    categories: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.n_rows < 1 or len(self.shares) != len(self.tests) or not all(0 <= s <= 1 for s in self.shares):
            raise ValueError(f"the shares of {self.column.name!r} do not suit its cuts and categories")

    @property
    def tests(self) -> list[Condition]:
        return _tests(self.column, self.cuts, self.categories)


def _tests(column: Column, cuts: Sequence[Number], categories: Sequence[str]) -> list[Condition]:
    """Private categories count with the new ones, as a saved file cannot tell them apart."""
    tests: list[Condition] = [IsMissing(column)]
    private = set(column.private)
    if known := tuple(category for category in column.categories if category not in private):
        tests.append(Membership(column, known, negated=True))
    tests += [Membership(column, (category,)) for category in categories]
    return tests + [Interval(column, high=cut, high_closed=column.kind != "date") for cut in cuts]


Tally = tuple[tuple[int, int, int], ...]


class Baseline(Struct, frozen=True, omit_defaults=True):
    """What a later check needs to know of the fitted rows. It holds no labels, so renaming clusters leaves it true.

    Attributes
    ----------
    tally
        A rule's position, the position of the first rule that gives some label (-1 if none does), and the number of
        rows with that label that the rule answered.
    spreads
        One for each column that was used or profiled.
    equal_rows
        For each entry of ``tally``, if the rows have weights: its weight, scaled to add up to the effective rows.
    """

    tally: Tally
    spreads: tuple[ReferenceDistribution, ...]
    equal_rows: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if len(self.equal_rows) not in (0, len(self.tally)) or min(self.equal_rows, default=0) < 0:
            raise ValueError("the weights do not suit the counts")


def fit_baseline(
    rules: RuleSet, data: Dataset, profiled: Table | None = None, counts: Counts | None = None
) -> Baseline:
    """Summarise the fitted rows, and the same rows of the ``profiled`` columns. ``counts`` may be of more rows."""
    counts = counts or count_rows(data.table, rules, [], data.labels, data.weights)
    rows: Indices | slice = thin(len(data), _MOST_ROWS)
    if (is_few := are_few(data.labels.counts)).any():  # The other clusters' shares are saved too.
        rows = np.flatnonzero(~is_few[data.labels.codes])[rows]
    weights = None if data.weights is None else data.weights[rows]
    tables = [table.take(rows) for table in (data.table, profiled) if table is not None]
    n_rows = math.ceil(len(tables[0]) * counts.efficiency)
    spreads = tuple(_reference(table.gather([c]), weights, n_rows) for table in tables for c in table.columns)
    tally = _by_first_rule(rules, counts.answered[:, :-1], data.labels.classes)
    equal_rows = _by_first_rule(rules, counts.as_equal_rows()[0][:, :-1], data.labels.classes)
    return Baseline(
        tuple((*key, int(n_rows)) for key, n_rows in tally.items()),
        spreads,
        tuple(equal_rows.get(key, 0.0) for key in tally) if counts.weighted else (),
    )


def score_tally(scores: ScoreTable, data: Dataset) -> Tally:
    """The fitted rows by a scorecard's answer and their own label, each counted by its weight."""
    n_classes = len(data.labels.classes)
    weights = data.row_weights / data.row_weights.mean()
    tally = np.asarray(cross_weights(scores.winners(data.table), data.labels.codes, n_classes, n_classes, weights))
    amounts = _by_first_rule(scores, np.rint(tally), data.labels.classes)
    return tuple((*key, int(n_rows)) for key, n_rows in amounts.items())


def _by_first_rule(rules: Countable, tally: Indices | Floats, classes: Sequence[Label]) -> dict[tuple[int, int], float]:
    """Amounts by rule and class, under the positions that :attr:`Baseline.tally` has."""
    first = {outcome: at for at, outcome in reversed(list(enumerate(outcomes_of(rules))))}
    sparse = defaultdict[tuple[int, int], float](float)
    for at, code in np.argwhere(tally).tolist():
        sparse[at, first.get(classes[code], _NO_RULE)] += float(tally[at, code])
    return dict(sorted(sparse.items()))


def _reference(table: Table, weights: Floats | None, n_rows: int) -> ReferenceDistribution:
    """The distribution of a table's one column."""
    (column,) = table.columns
    values = table[column]
    cuts: tuple[Number, ...] = ()
    categories: tuple[str, ...] = ()
    if column.kind == "category":
        sizes, private = np.bincount(values[values >= 0].astype(np.intp)), set(column.private)
        public = [code for code in np.argsort(-sizes, kind="stable") if column.categories[code] not in private]
        categories = tuple(column.categories[code] for code in sorted(public[:_MOST_CATEGORIES]))
    else:
        cuts = _cuts(column, values)
    passing = np.array([test.holds(table) for test in _tests(column, cuts, categories)])
    shares = np.average(passing, axis=1, weights=weights).round(8)
    return ReferenceDistribution(column, n_rows, cuts, categories, tuple(shares.tolist()))


def _cuts(column: Column, values: Values) -> tuple[Number, ...]:
    """Round numbers near the quantiles. Each has enough rows on both sides not to give one away."""
    ordered = np.sort(values[~missing_mask(values)])
    if len(ordered) < 2 * FEWEST_ROWS:
        return ()
    cuts = set()
    for share in _QUANTILES:
        first = max(int((share - _QUANTILE_SLACK) * len(ordered)), FEWEST_ROWS - 1)
        last = min(int((share + _QUANTILE_SLACK) * len(ordered)), len(ordered) - FEWEST_ROWS)
        if first > last:
            continue
        if ordered[first] == ordered[last]:  # A value that many rows share: cut just above it, or else just below.
            start, end = (int(np.searchsorted(ordered, ordered[first], side)) for side in ("left", "right"))
            last = end if end <= len(ordered) - FEWEST_ROWS else start
            first = last - 1
        if first >= FEWEST_ROWS - 1:
            cuts.add(cut_between(column, ordered[first], ordered[last]).comparisons[0][1])
    return tuple(sorted(cuts))


@stage("Comparing the new table")
def check(
    rules: Countable,
    baseline: Baseline,
    new_table: Any,
    labels: Any = None,
    noise: Sequence[Label] = (),
    weights: Any = None,
    fitted_names: Collection[str] | None = None,
    **options: Unpack[FileOptions],
) -> Drift:
    """Compare a new table with the fitted one.

    Parameters
    ----------
    new_table
        A table, a lazy frame or a path. It is counted in its own engine.
    labels
        A fresh clustering of the new table: a column's name, or one label for each row. Its ids may be new.
    noise
        The names that noise was given in place of its negative labels.
    weights
        A column's name, a weight for each row, or the fitted ``Column``, which serves if the new table has it.
    fitted_names
        All the columns of the fitted table, if they are known.
    """
    outcomes = outcomes_of(rules)
    if not baseline.tally or not all(
        0 <= at < len(outcomes) > first >= _NO_RULE and n > 0 for at, first, n in baseline.tally
    ):
        raise InputError("The saved counts do not belong to these rules. Run explain again, and save the result.")
    rows = open_rows(new_table, **options)
    head = head_of(rows)
    absent = [s.column.name for s in baseline.spreads if _lacks(head, s.column) and s.column not in rules.inputs]
    spreads = [spread for spread in baseline.spreads if spread.column.name not in absent]
    counts = count_rows(
        rows, rules, [[test] for spread in spreads for test in spread.tests], labels, _weights_in(rows, weights)
    )
    check_has_rows(counts.n_rows)
    clusters = sorted(set(outcomes))
    cluster_of = np.array([*map(clusters.index, outcomes), len(clusters)])
    before, answered = np.zeros((len(outcomes), len(clusters) + 1)), counts.as_equal_rows()[0]
    for entry, (at, first, n_rows) in enumerate(baseline.tally):
        before[at, cluster_of[first]] += baseline.equal_rows[entry] if baseline.equal_rows else n_rows
    old, new, new_rows = (_by_cluster(tally, cluster_of[:-1]) for tally in (before, answered, counts.answered))
    sizes = [
        ClusterDrift(label, int(new_rows[at].sum()), Shift.of(old[at].sum(), old.sum(), new[at].sum(), new.sum()))
        for at, label in enumerate(clusters)
    ]
    columns = sorted(_columns(spreads, counts, rows), key=lambda column: (not column.drifted, -column.share.size))
    drift = Drift(
        sum(n_rows for _, _, n_rows in baseline.tally),
        counts.n_rows,
        tuple(sizes),
        tuple(columns),
        absent=tuple(absent),
        by_scorecard=isinstance(rules, ScoreTable),
        was_weighted=bool(baseline.equal_rows),
        is_weighted=counts.weighted is not None,
        added=() if fitted_names is None else _added_columns(head, [*fitted_names, labels, weights]),
        renamings=tuple(found for found in find_renamings(rows, rules.inputs, rules) if found.is_clear),
    )
    if labels is None:
        return drift
    if not counts.classes:
        raise InputError("Every one of the fresh labels is missing.")
    matches = _matches(new[:, :-1], clusters, counts.classes, noise)
    now, n_now, own = answered[:, :-1], counts.answered[:, :-1].sum(axis=1), cluster_of[:-1]
    right = np.where(matches == own[:, None], now, 0).sum(axis=1)
    was_right = before[np.arange(len(outcomes)), own]
    decay = [
        RuleDrift(rule, int(n_now[at]), Shift.of(was_right[at], before[at].sum(), right[at], now[at].sum()))
        for at, rule in enumerate(rules if isinstance(rules, RuleSet) else ())
    ]
    moves = _moves(old, new[:, :-1], new_rows[:, :-1], clusters, counts.classes, matches)
    return replace(
        drift,
        fidelity=Shift.of(was_right.sum(), before.sum(), right.sum(), now.sum()),
        rules=tuple(decay),
        matches={label: clusters[at] if at >= 0 else None for label, at in zip(counts.classes, matches, strict=True)},
        moves=tuple(sorted(moves, key=lambda move: -move.n_rows)),
    )


def _weights_in(rows: Source | LazyTable, weights: Any) -> Column | Floats | None:
    head = head_of(rows)
    if weights is None or isinstance(weights, Column):
        return None if weights is None or _lacks(head, weights) else weights
    if isinstance(rows, LazyTable):
        check_is_column(weights)
        return weight_column(head, weights).columns[0]
    return read_weights(weights, rows).values


def _added_columns(head: Source, known: Sequence[object]) -> tuple[str, ...]:
    """The columns that no name among ``known`` stands for. None, if columns are found by position."""
    found = {resolve_name(head, name) for name in known if isinstance(name, str) and has_column(head, name)}
    return tuple(name for name in head.names if name not in found) if head.named and found else ()


def _by_cluster(by_rule: Indices | Floats, cluster_of: Indices) -> Floats:
    tally = np.zeros((cluster_of.max() + 1, by_rule.shape[1]))
    np.add.at(tally, cluster_of, by_rule)
    return tally


def _lacks(source: Source, column: Column) -> bool:
    """Columns of an array, which have no names, are found by position."""
    is_by_position = not source.named or (
        column.input_name == f"x{column.position}" and len(source.names) == column.width
    )
    return not is_by_position and not has_column(source, column.input_name)


def _columns(
    spreads: Sequence[ReferenceDistribution], counts: Counts, rows: Source | LazyTable
) -> Iterator[ColumnDrift]:
    """The test of each column whose share has changed the most."""
    answered, by_test = counts.as_equal_rows()
    passed, total = iter(by_test.sum(axis=1).tolist()), float(answered.sum())
    for spread in spreads:
        column = spread.column
        shifts = [
            Shift(share, min(next(passed) / total, 1), spread.n_rows, math.ceil(total)) for share in spread.shares
        ]
        changes = list(zip(spread.tests, shifts, strict=True))
        has_moved_on = column.kind == "date" and any(isinstance(t, Interval) and s.has_fallen for t, s in changes)
        if has_moved_on:  # Fewer rows before a date is only time passing.
            changes = [(t, s) for t, s in changes if not (isinstance(t, Interval) and s.now < s.before)]
        test, shift = max(changes, key=lambda change: (change[1].matters, change[1].size))
        words = condition_words(test)
        if _is_unlisted(test):
            has_rare = column.private or column.n_withheld
            words = f"{quoted(column.name)} is a {'new or rare' if has_rare else 'new'} category"
        has_unlisted = any(_is_unlisted(test) and shift.now for test, shift in changes)
        new = _new_categories(rows, column) if has_unlisted else ()
        yield ColumnDrift(column.name, words, shift, new, has_moved_on, _above(test, shift, missing=shifts[0]))


def _above(test: Condition, shift: Shift, missing: Shift) -> tuple[str, Shift] | None:
    """The other side of a cut, if rows have moved there."""
    if not isinstance(test, Interval) or shift.now >= shift.before:
        return None
    before, now = max(1 - missing.before - shift.before, 0), max(1 - missing.now - shift.now, 0)
    words = condition_words(Interval(test.column, low=test.high, low_closed=not test.high_closed))
    return (words, replace(shift, before=before, now=now)) if now > before else None


def _is_unlisted(test: Condition) -> bool:
    return isinstance(test, Membership) and test.negated


def _new_categories(rows: Source | LazyTable, column: Column) -> tuple[str, ...]:
    """The commonest categories that fitting never saw. Where some were withheld, a rare one may be among those."""
    head = head_of(rows)
    (position,) = find_columns(head, [column])
    found = count_cells(rows, position)
    is_new = read_cells(column, found["cell"], from_text=head.from_text).values == UNSEEN
    found = found.filter(pl.Series(is_new), pl.col("count") >= (FEWEST_ROWS if column.n_withheld else 1))
    return tuple(found["cell"].head(_MOST_NEW))


def _matches(overlap: Floats, clusters: Sequence[Any], classes: Sequence[Label], noise: Sequence[Label]) -> Indices:
    """For each fresh label, the index of the old cluster that it continues, or -1. Noise continues only noise."""
    from scipy.optimize import linear_sum_assignment

    old_noise, new_noise = (np.array([is_noise(x) or x in noise for x in side]) for side in (clusters, classes))
    smaller = np.minimum(overlap.sum(axis=1)[:, None], overlap.sum(axis=0))
    gain = np.where(old_noise[:, None] | new_noise | (overlap < _LEAST_OVERLAP * smaller), 0, overlap)
    matches = np.where(new_noise & old_noise.any(), old_noise.argmax(), -1)
    for old, new in zip(*linear_sum_assignment(gain, maximize=True), strict=True):
        if gain[old, new]:
            matches[new] = old
    return matches


def _moves(
    old: Floats, new: Floats, new_rows: Floats, clusters: Sequence[Any], classes: Sequence[Label], matches: Indices
) -> Iterator[Move]:
    for at, code in np.argwhere(new).tolist():
        if (match := matches[code]) != at:
            share = Shift.of(old[at, match] if match >= 0 else 0, old[at].sum(), new[at, code], new[at].sum())
            yield Move(
                clusters[at], clusters[match] if match >= 0 else None, classes[code], int(new_rows[at, code]), share
            )

"""REAL: for each class, conjunctions that are widened for as long as the model agrees.

Its subset test asks whether the model gives one answer throughout a set of bins. There, a rule is one integer for each
column, whose bits are the bins that pass. Sets of rows are bitsets too.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from ...analysis.audit import Protected
from ...data.binning import equal_frequency, room_for_cut, supervised
from ...data.column import Column
from ...data.table import Table, missing_mask
from ...data.target import Output
from ...models.conditions import Condition
from ...models.rounding import cut_between
from ...models.rule import Rule
from ...models.ruleset import RuleSet
from ...models.simplify import conjoin
from ...search.bins import Bins
from ...search.kernels import MISSING_BIN, OTHER
from ...support.arrays import Floats, Indices, Mask, Values
from ...support.errors import check_choice, check_whole
from .base import BaseExtractor, with_default
from .oracle import Oracle

# With no more combinations than this, the model is asked about all of them in one batch.
_WHOLE_GRID = 2**16
# Most failures show in the first few combinations.
_FIRST_LOOK = 24
# Rows that are generalised side by side, so that their questions share a batch.
_LARGEST_WAVE = 128


@dataclass(frozen=True)
class Discrete:
    """A column's values for REAL: its bins, then one for very rare categories and one for gaps, where needed.

    Attributes
    ----------
    typical
        What the model is asked for each value: the bin's training median.
    bits
        Each value's bit in a mask of ``bins``.
    """

    bins: Bins
    typical: Floats
    bits: list[int]
    _conditions: dict[int, list[Condition]] = field(default_factory=dict)

    @classmethod
    def of(cls, oracle: Oracle, column: Column, n_bins: int | None) -> Self:
        """With ``n_bins`` of equal frequency, or with None, cut between the classes."""
        domain = oracle.domain(column)
        ordered, has_missing = domain.ordered, domain.gap_share > 0
        distinct, sizes = np.unique(ordered, return_counts=True)
        if column.kind == "category":
            commonest = distinct[np.argsort(-sizes, kind="stable")]
            listed = np.sort(commonest[:OTHER]).astype(np.intp)
            bins, typical = Bins(column, listed, listed, has_missing), [*listed, *commonest[OTHER : OTHER + 1]]
        else:
            if len(distinct) <= (n_bins or 2):
                cuts = distinct[:-1]
            else:
                cuts = (
                    equal_frequency(ordered, n_bins)
                    if n_bins
                    else supervised(oracle.table[column], oracle.target.values)
                )
            cuts = cuts[np.unique(np.linspace(0, len(cuts) - 1, min(len(cuts), OTHER - 1)).astype(np.intp))]
            below, above = np.array([room_for_cut(ordered, cut) for cut in cuts]).reshape(-1, 2).T
            bins = Bins(column, below, above, has_missing)
            starts = np.searchsorted(_bin_numbers(bins, ordered), np.arange(len(bins) + 1))
            typical = list(ordered[(starts[:-1] + starts[1:] - 1) // 2])
        return cls(
            bins,
            np.array(typical + [np.nan] * has_missing, float),
            [*range(len(typical))] + [MISSING_BIN] * has_missing,
        )

    def codes(self, values: Values) -> Indices:
        if self.bins.column.kind == "category":
            found = np.where(np.isin(values, self.bins.below), np.searchsorted(self.bins.below, values), OTHER)
        else:
            found = _bin_numbers(self.bins, values)
        return np.where(missing_mask(values), len(self.bits) - 1, found)

    def conditions(self, mask: int) -> list[Condition]:
        if mask not in self._conditions:
            passing = [bit for value, bit in enumerate(self.bits) if mask >> value & 1]
            is_most = 2 * len(set(passing) - {MISSING_BIN}) > len(self.bins)
            if self.bins.column.kind == "category" and is_most and OTHER not in self.bits:
                passing.append(OTHER)  # It is shorter to list the categories that fail.
            self._conditions[mask] = self.bins.conditions(sum(1 << bit for bit in passing))
        return self._conditions[mask]


def _bin_numbers(bins: Bins, values: Values) -> Indices:
    table, numbers = Table([bins.column], [values], len(values)), np.zeros(len(values), np.intp)
    for below, above in zip(bins.below, bins.above, strict=True):
        numbers += ~cut_between(bins.column, below, above).holds(table)
    return numbers


class Subsets:
    """Widens rules round the rows of one oracle."""

    def __init__(
        self, oracle: Oracle, columns: Sequence[Discrete], max_queries: int, max_tested: int, rng: np.random.Generator
    ) -> None:
        self.oracle, self.columns, self.max_queries, self.rng = oracle, columns, max_queries, rng
        self.n_tested, self.max_tested = 0, max_tested
        self._codes = np.array([column.codes(oracle.table[column.bins.column]) for column in columns], np.int8)
        self._shape = [len(column.bits) for column in columns]
        self._having = [
            self.packed(codes == np.arange(n)[:, None]) for codes, n in zip(self._codes, self._shape, strict=True)
        ]
        self._of_class = np.array([self.packed(oracle.target.values == code) for code in range(len(oracle.classes))])
        self._truth: Indices | None = None
        if math.prod(self._shape) <= _WHOLE_GRID and len(columns) <= 32:
            self._truth = self._answers(np.indices(self._shape).reshape(len(columns), -1))

    def packed(self, rows: Mask) -> Indices:
        padding = [(0, 0)] * (rows.ndim - 1) + [(0, -rows.shape[-1] % 64)]
        return np.packbits(np.pad(rows, padding), axis=-1).view(np.uint64)

    def unpacked(self, words: Indices) -> Mask:
        return np.unpackbits(words.view(np.uint8), count=len(self.oracle.table)).view(bool)

    def covers(self, masks: Indices) -> Indices:
        """The rows that each rule covers."""
        inside = self._passing(0, masks[:, 0])
        for at in range(1, len(self.columns)):
            inside &= self._passing(at, masks[:, at])
        return inside

    def generalised(self, rows: Indices) -> tuple[Indices, Indices, Mask, Mask]:
        """The widest rule from each row, its label, and whether it is sampled and whether impure."""
        codes, labels = self._codes[:, rows].astype(np.int64), self.oracle.target.values[rows]
        masks = (1 << codes).T.copy()
        own = self.covers(masks)
        impure = (own & ~self._of_class[labels]).any(axis=1) | (self._answers(codes) != labels)
        self.n_tested += len(rows)
        for at in np.flatnonzero(impure):
            labels[at] = np.bitwise_count(own[at] & self._of_class).sum(axis=1).argmax()
        sampled = np.zeros(len(rows), bool)
        if not impure.all():
            masks[~impure], sampled[~impure] = self._widened(masks[~impure], labels[~impure])
        return masks, labels, sampled, impure

    def _widened(self, masks: Indices, labels: Indices) -> tuple[Indices, Mask]:
        sampled = np.zeros(len(masks), bool)
        # For each column, the rows of other classes that meet the rule on all later columns.
        later = [~self._of_class[labels]]
        for at in reversed(range(1, len(self.columns))):
            later.append(later[-1] & self._passing(at, masks[:, at]))
        earlier = ~np.zeros_like(later[0])
        for at, column in enumerate(self.columns):
            if self.n_tested > 2 * self.max_tested:  # The last rules may finish, within reason.
                break
            intruders = earlier & later.pop()
            barred = sum(
                (intruders & rows).any(axis=1).astype(np.int64) << value for value, rows in enumerate(self._having[at])
            )
            everything = (1 << self._shape[at]) - 1
            self._admit(masks, labels, sampled, at, np.where(barred, 0, everything & ~masks[:, at]))
            # One by one, where the whole column failed. A column of two values has nothing more to try.
            untried = everything & ~masks[:, at] & ~barred & (-1 if self._shape[at] > 2 else 0)
            while (new := _next_value(column, masks[:, at], untried)).any():
                self._admit(masks, labels, sampled, at, new)
                untried &= ~new
            earlier &= self._passing(at, masks[:, at])
        return masks, sampled

    def _admit(self, masks: Indices, labels: Indices, sampled: Mask, at: int, new: Indices) -> None:
        """Add the ``new`` values of one column to each rule that the model then still agrees with."""
        rules = np.flatnonzero(new)
        added = masks[rules]
        added[:, at] = new[rules]
        sizes = np.exp2(np.log2(np.bitwise_count(added), dtype=float).sum(axis=1).clip(max=60)).round()
        holds = np.ones(len(rules), bool)
        for look in (min(_FIRST_LOOK, self.max_queries), self.max_queries):
            tested = np.flatnonzero(holds & ((look <= _FIRST_LOOK) | (sizes > _FIRST_LOOK)))
            if len(tested):
                owners, codes = self._combinations(added[tested], sizes[tested], look)
                holds[tested[owners[self._answers(codes) != labels[rules[tested]][owners]]]] = False
                self.n_tested += len(owners)
        masks[rules[holds], at] |= new[rules[holds]]
        sampled[rules[holds & (sizes > self.max_queries)]] = True

    def _combinations(self, masks: Indices, sizes: Floats, most: int) -> tuple[Indices, Values]:
        """All combinations of each rule, or ``most`` random ones: the rule of each, and their values by column."""
        counts = np.minimum(sizes, most).astype(np.intp)
        owners = np.arange(len(masks)).repeat(counts)
        serial = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        random = np.flatnonzero((sizes > most)[owners])
        codes = np.empty((len(self.columns), len(owners)), np.int8)
        for at, n_values in enumerate(self._shape):
            passing = masks[:, at, None] >> np.arange(n_values) & 1
            values, n_passing = np.argsort(-passing, axis=1, kind="stable"), passing.sum(axis=1)
            if n_passing.max() == 1:
                codes[at] = values[:, 0].repeat(counts)
                continue
            serial[random] = self.rng.integers(2**31, size=len(random))
            serial, digit = np.divmod(serial, n_passing.repeat(counts))
            codes[at] = values[owners, digit]
        return owners, codes

    def _answers(self, codes: Values) -> Indices:
        if self._truth is not None:
            return self._truth[np.ravel_multi_index(tuple(codes), self._shape)]
        values = (column.typical[found] for column, found in zip(self.columns, codes, strict=True))
        drawn = Table(self.oracle.table.columns, values, codes.shape[1])
        return self.oracle.ask(drawn, self.oracle.anyone(len(drawn), self.rng))

    def _passing(self, at: int, masks: Indices) -> Indices:
        distinct, which = np.unique(masks, return_inverse=True)
        having = self._having[at]
        return np.array([np.bitwise_or.reduce(having[mask >> np.arange(len(having)) & 1 > 0]) for mask in distinct])[
            which
        ]


def _next_value(column: Discrete, masks: Indices, untried: Indices) -> Indices:
    """For each rule, the lowest untried value that it may take, or 0. Ordered bins must adjoin those that it has."""
    if column.bins.column.kind != "category":
        ordered = (1 << len(column.bins)) - 1
        run = masks & ordered
        untried = untried & np.where(run, run << 1 | run >> 1 | ~ordered, -1)
    return untried & -untried


class REAL(BaseExtractor):
    """Rules that hold wherever the model was asked (Craven and Shavlik, 1994). For classifiers.

    Parameters
    ----------
    model
        Anything with ``predict``, or a function.
    discretisation, bins
        Numbers and dates are cut into ``bins`` of ``"equal_frequency"``, or between the classes if ``"supervised"``.
    max_queries
        A widening with more new combinations than this is tested on so many of them.
    n_synthetic
        Random rows to start rules from, after the training rows.
    max_rules, max_tested
        The search ends once there are so many rules, or once so many combinations were tested.
        The rows that are left get the default.
    max_columns
        Of more columns, the rules use those that best tell the answers apart. The others are copied from real rows.
    output
        ``"label"`` takes a function's numbers for labels.
    protected
        Columns that the rules may not use, and that ``audit_`` reports on.

    Attributes
    ----------
    sampled_, impure_ : tuple of bool
        For each rule before the default: whether a test of it was sampled, and whether the model gives other answers
        in it too. An impure rule is one combination of bins.
    """

    outputs = ("label", "cluster")

    def __init__(
        self,
        model: Any = None,
        discretisation: Literal["equal_frequency", "supervised"] = "equal_frequency",
        bins: int = 3,
        max_queries: int = 1000,
        n_synthetic: int = 0,
        max_rules: int = 1024,
        max_tested: int = 300_000,
        max_columns: int = 32,
        output: Output | None = None,
        protected: Protected = (),
        random_state: int | None = 0,
    ) -> None:
        self.model = model
        self.discretisation = discretisation
        self.bins = bins
        self.max_queries = max_queries
        self.n_synthetic = n_synthetic
        self.max_rules = max_rules
        self.max_tested = max_tested
        self.max_columns = max_columns
        self.output = output
        self.protected = protected
        self.random_state = random_state

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        check_choice("discretisation", self.discretisation, ("equal_frequency", "supervised"))
        for name, least in (("bins", 2), ("max_queries", 1), ("n_synthetic", 0), ("max_rules", 1), ("max_tested", 1)):
            check_whole(name, getattr(self, name), least)
        check_whole("max_columns", self.max_columns, 1)
        oracle = oracle.narrowed(self.max_columns)
        n_rows, n_bins = len(oracle.table), None if self.discretisation == "supervised" else self.bins
        self.sampled_: tuple[bool, ...] = ()
        self.impure_: tuple[bool, ...] = ()
        if not oracle.table.columns:
            return with_default([], np.zeros(n_rows, np.intp), oracle)
        columns = [Discrete.of(oracle, column, n_bins) for column in oracle.table.columns]
        values = (rng.choice(column.typical, self.n_synthetic) for column in columns)
        seeds = oracle.with_drawn(
            Table(oracle.table.columns, values, self.n_synthetic), oracle.anyone(self.n_synthetic, rng)
        )
        subsets = Subsets(seeds, columns, self.max_queries, self.max_tested, rng)
        masks, labels, sampled, impure = self._covering(subsets)
        covers = subsets.covers(masks)
        sizes = np.bitwise_count(covers & subsets.packed(np.arange(len(seeds.table)) < n_rows)).sum(axis=1, dtype=int)
        order = np.lexsort((-sizes, labels, -np.bincount(seeds.target.values)[labels]))
        order = order[~_contained(masks, labels)[order]]
        rules: list[Rule] = []
        fired, left = np.full(n_rows, len(order)), ~np.zeros_like(covers[0])
        for at in order:
            parts = (
                part
                for column, mask in zip(columns, masks[at].tolist(), strict=True)
                for part in column.conditions(mask)
            )
            fired[subsets.unpacked(covers[at] & left)[:n_rows]] = len(rules)
            left &= ~covers[at]
            rules.append(Rule(conjoin(parts) or (), oracle.classes[labels[at]]))
        self.sampled_, self.impure_ = tuple(sampled[order].tolist()), tuple(impure[order].tolist())
        return with_default(rules, fired, oracle)

    def _covering(self, subsets: Subsets) -> tuple[Indices, Indices, Mask, Mask]:
        """A rule from each row in turn that none covers yet: its bins, its label, and if it is sampled or impure."""
        found: list[tuple[Any, ...]] = []
        left, wave = np.ones(len(subsets.oracle.table), bool), 1
        while left.any() and len(found) < self.max_rules and subsets.n_tested < self.max_tested:
            rows, before = np.flatnonzero(left)[:wave], len(found)
            rules = subsets.generalised(rows)
            for row, inside, *rule in zip(rows, subsets.covers(rules[0]), *rules, strict=True):
                if left[row] and len(found) < self.max_rules:
                    left &= ~subsets.unpacked(inside)
                    found.append(tuple(rule))
            # Work on a row that an earlier rule of its wave covers is wasted, and a wave should not overrun the budget.
            affordable = (self.max_tested - subsets.n_tested) * len(found) // subsets.n_tested
            wave = max(1, min(2 * (len(found) - before), affordable, _LARGEST_WAVE))
        masks, labels, sampled, impure = map(np.array, zip(*found, strict=True))
        return masks, labels, sampled, impure


def _contained(masks: Indices, labels: Indices) -> Mask:
    """Which rules lie within another of their class. No two are equal."""
    return np.array(
        [
            (((mask & ~masks) == 0).all(axis=1) & (labels == label)).sum() > 1
            for mask, label in zip(masks, labels, strict=True)
        ]
    )

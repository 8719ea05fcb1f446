"""REAL's subset test: does the model give one answer throughout a set of bins?

A rule is one integer for each column, whose bits are the bins that pass. Sets of rows are bitsets too.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..rules.conditions import Condition
from ..rules.rounding import cut_between
from ..search.bins import Bins
from ..search.kernels import GAP, OTHER
from ..table.column import Column
from ..table.discretise import equal_frequency, room_for_cut, supervised
from ..table.table import Floats, Indices, Mask, Table, Values, gaps
from .oracle import Oracle

# With no more combinations than this, the model is asked about all of them in one batch.
_WHOLE_GRID = 2**16
# Most failures show in the first few combinations.
_FIRST_LOOK = 24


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
        ordered, has_gaps = domain.ordered, domain.gap_share > 0
        distinct, sizes = np.unique(ordered, return_counts=True)
        if column.kind == "category":
            commonest = distinct[np.argsort(-sizes, kind="stable")]
            listed = np.sort(commonest[:OTHER]).astype(np.intp)
            bins, typical = Bins(column, listed, listed, has_gaps), [*listed, *commonest[OTHER : OTHER + 1]]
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
            bins = Bins(column, below, above, has_gaps)
            starts = np.searchsorted(_bin_numbers(bins, ordered), np.arange(len(bins) + 1))
            typical = list(ordered[(starts[:-1] + starts[1:] - 1) // 2])
        return cls(bins, np.array(typical + [np.nan] * has_gaps, float), [*range(len(typical))] + [GAP] * has_gaps)

    def codes(self, values: Values) -> Indices:
        if self.bins.column.kind == "category":
            found = np.where(np.isin(values, self.bins.below), np.searchsorted(self.bins.below, values), OTHER)
        else:
            found = _bin_numbers(self.bins, values)
        return np.where(gaps(values), len(self.bits) - 1, found)

    def conditions(self, mask: int) -> list[Condition]:
        if mask not in self._conditions:
            passing = [bit for value, bit in enumerate(self.bits) if mask >> value & 1]
            is_most = 2 * len(set(passing) - {GAP}) > len(self.bins)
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

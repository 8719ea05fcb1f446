"""REAL: for each class, conjunctions that are widened for as long as the model agrees.

Columns are discretised first. While it is widened, a rule is one mask for each column, whose bits are the values that
pass. Sets of rows are bitsets too.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, NamedTuple, Self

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
from ...support.errors import check_choice
from .base import BaseExtractor, close_with_default
from .oracle import Oracle, Predictor

_WHOLE_GRID = 2**16  # With no more combinations than this, the model is asked about all of them in one batch.
_MAX_GRID_COLUMNS = 32  # NumPy limits an array's dimensions, and constant columns add some without adding combinations.
_FIRST_LOOK = 24  # Most failures show in the first few combinations.
_MAX_BATCH = 128  # Rows that are generalised side by side, so that they share calls of the model.
_MAX_BATCH_BITS = 2**29  # A batch holds a bit for each of its rules, each column and each row: 64 MB.
_MAX_OVERRUN = 2  # Rules that were started may use this multiple of ``max_tested`` to finish.
_MAX_LOG2_SIZE = 60  # A count of combinations is capped, since beyond ``max_queries`` only a sample is tested.


@dataclass(repr=False, eq=False)
class REAL(BaseExtractor):
    """Rules that hold wherever the model was asked (Craven and Shavlik, 1994). For classifiers.

    Parameters
    ----------
    model : estimator or callable, default=None
        Anything fitted that has ``predict``, or a function. It must be set before ``fit``.
    discretisation : {"equal_frequency", "supervised"}, default="equal_frequency"
        Numbers and dates are cut into bins of equal frequency, or between the classes.
    bins : int, default=3
        The number of bins of equal frequency.
    max_queries : int, default=1000
        A widening with more new combinations than this is tested on so many of them.
    n_synthetic : int, default=0
        Random rows to start rules from, after the training rows.
    max_rules : int, default=1024
        The search ends once there are so many rules. The rows that are left get the default.
    max_tested : int, default=300000
        It also ends once so many combinations were tested.
    max_columns : int, default=32
        Of more columns, the rules use those that best tell the answers apart. The others are copied from real rows.
    output : {"label", "cluster"}, default=None
        ``"label"`` takes a function's numbers for labels. By default the model's type decides, or else its answers.
    protected : str, int, list of these or table, default=()
        Columns that the rules may not use, and that ``audit_`` reports on.
    random_state : int or None, default=0
        Seeds the drawn rows.

    Attributes
    ----------
    rules_ : RuleSet
        By class, fullest first, and then a default.
    sampled_, impure_ : tuple of bool
        For each rule before the default: whether a test of it was sampled, and whether the model gives other answers
        in it too. An impure rule is one combination of bins.
    n_queries_, coverage_, audit_
        As for :class:`CART`.

    Examples
    --------
    >>> import itertools, clusterwhy as cw, numpy as np
    >>> X = np.array(list(itertools.product([0, 1], repeat=3)))
    >>> real = cw.REAL(lambda rows: rows[:, 0] & rows[:, 1] | rows[:, 2]).fit(X)
    >>> [str(rule) for rule in real.rules_[:2]]
    ['if x2 > 0 then 1', 'if x0 > 0 and x1 > 0 then 1']
    """

    outputs = ("label", "cluster")

    model: Predictor | None = None
    discretisation: Literal["equal_frequency", "supervised"] = "equal_frequency"
    bins: int = 3
    max_queries: int = 1000
    n_synthetic: int = 0
    max_rules: int = 1024
    max_tested: int = 300_000
    max_columns: int = 32
    output: Output | None = None
    protected: Protected = ()
    random_state: int | None = 0

    def _extract(self, oracle: Oracle, rng: np.random.Generator) -> RuleSet:
        check_choice("discretisation", self.discretisation, ("equal_frequency", "supervised"))
        self._check_at_least(bins=2, max_queries=1, n_synthetic=0, max_rules=1, max_tested=1, max_columns=1)
        oracle = oracle.screen_columns(self.max_columns)
        n_rows = len(oracle.table)
        self.sampled_: tuple[bool, ...] = ()
        self.impure_: tuple[bool, ...] = ()
        if not oracle.table.columns:
            return close_with_default([], np.zeros(n_rows, np.intp), oracle)
        n_bins = None if self.discretisation == "supervised" else self.bins
        columns = [DiscreteColumn.of(oracle, column, n_bins) for column in oracle.table.columns]
        values = [rng.choice(column.typical, self.n_synthetic) for column in columns]
        synthetic = Table(oracle.table.columns, values, self.n_synthetic)
        seeds = oracle.with_drawn(synthetic, oracle.random_donors(self.n_synthetic, rng))
        search = Generaliser(seeds, columns, self.max_queries, self.max_tested, rng)
        masks, labels, sampled, impure = search.cover(self.max_rules)
        is_real = _pack(np.arange(len(seeds.table)) < n_rows)
        sizes = np.array([np.bitwise_count(search.covers(mask[None]) & is_real).sum(dtype=int) for mask in masks])
        order = np.lexsort((-sizes, labels, -np.bincount(seeds.target.values)[labels]))
        order = order[~_is_subsumed(masks, labels)[order]]
        rules: list[Rule] = []
        fired, unanswered = np.full(n_rows, len(order)), is_real
        for at in order:
            parts = chain.from_iterable(map(DiscreteColumn.conditions, columns, masks[at].tolist()))
            inside = search.covers(masks[at, None])[0] & unanswered
            fired[_unpack(inside, n_rows)] = len(rules)
            unanswered = unanswered & ~inside
            rules.append(Rule(conjoin(parts) or (), oracle.classes[labels[at]]))
        self.sampled_, self.impure_ = tuple(sampled[order].tolist()), tuple(impure[order].tolist())
        return close_with_default(rules, fired, oracle)


def _is_subsumed(masks: Indices, labels: Indices) -> Mask:
    """Which rules lie within another of their class. No two are equal, and each lies within itself."""
    n_around = [((mask & ~masks[labels == labels[at]]) == 0).all(axis=1).sum() for at, mask in enumerate(masks)]
    return np.array(n_around) > 1


@dataclass(frozen=True)
class DiscreteColumn:
    """A column's values for REAL: its bins, then one for very rare categories and one for missing values, where needed.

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
        ordered, has_missing = domain.ordered, domain.missing_share > 0
        distinct, sizes = np.unique(ordered, return_counts=True)
        if column.kind == "category":
            commonest = distinct[np.argsort(-sizes, kind="stable")]
            listed = np.sort(commonest[:OTHER]).astype(np.intp)
            bins = Bins(column, listed, listed, has_missing)
            typical = [*listed, *commonest[OTHER : OTHER + 1]]
        else:
            if len(distinct) <= (n_bins or 2):
                cuts = distinct[:-1]
            elif n_bins:
                cuts = equal_frequency(ordered, n_bins)
            else:
                cuts = supervised(oracle.table[column], oracle.target.values)
            n_kept = min(len(cuts), OTHER - 1)  # A mask has no more bits.
            cuts = cuts[np.unique(np.linspace(0, len(cuts) - 1, n_kept).astype(np.intp))]
            below, above = np.array([room_for_cut(ordered, cut) for cut in cuts]).reshape(-1, 2).T
            bins = Bins(column, below, above, has_missing)
            starts = np.searchsorted(_bin_numbers(bins, ordered), np.arange(len(bins) + 1))
            typical = list(ordered[(starts[:-1] + starts[1:] - 1) // 2])
        bits = list(range(len(typical)))
        if has_missing:
            typical.append(np.nan)
            bits.append(MISSING_BIN)
        return cls(bins, np.array(typical, float), bits)

    def codes(self, values: Values) -> Indices:
        if self.bins.column.kind == "category":
            codes = np.where(np.isin(values, self.bins.below), np.searchsorted(self.bins.below, values), OTHER)
        else:
            codes = _bin_numbers(self.bins, values)
        return np.where(missing_mask(values), len(self.bits) - 1, codes)

    def conditions(self, mask: int) -> list[Condition]:
        if mask not in self._conditions:
            passing = [bit for value, bit in enumerate(self.bits) if mask >> value & 1]
            is_most = 2 * len(set(passing) - {MISSING_BIN}) > len(self.bins)
            if self.bins.column.kind == "category" and is_most and OTHER not in self.bits:
                passing.append(OTHER)  # It is shorter to list the categories that fail.
            self._conditions[mask] = self.bins.conditions(sum(1 << bit for bit in passing))
        return self._conditions[mask]

    def next_value(self, masks: Indices, untried: Indices) -> Indices:
        """For each rule, the lowest untried value that it may take, or 0. Ordered bins must adjoin those it has."""
        if self.bins.column.kind != "category":
            ordered = (1 << len(self.bins)) - 1
            run = masks & ordered
            untried = np.where(run, untried & (run << 1 | run >> 1 | ~ordered), untried)
        return untried & -untried  # The lowest set bit.


def _bin_numbers(bins: Bins, values: Values) -> Indices:
    table, numbers = Table([bins.column], [values], len(values)), np.zeros(len(values), np.intp)
    for below, above in zip(bins.below, bins.above, strict=True):
        numbers += ~cut_between(bins.column, below, above).holds(table)
    return numbers


class MaskRules(NamedTuple):
    """Some rules: their masks (rules, columns), their labels, and whether each is sampled and whether impure."""

    masks: Indices
    labels: Indices
    sampled: Mask
    impure: Mask


class Generaliser:
    """Widens rules round the rows of one oracle, by the paper's subset test: does the model agree throughout?"""

    def __init__(
        self,
        oracle: Oracle,
        columns: Sequence[DiscreteColumn],
        max_queries: int,
        max_tested: int,
        rng: np.random.Generator,
    ) -> None:
        self.oracle, self.columns, self.max_queries, self.rng = oracle, columns, max_queries, rng
        self.n_tested, self.max_tested = 0, max_tested
        self._codes = np.array([column.codes(oracle.table[column.bins.column]).astype(np.int8) for column in columns])
        self._shape = [len(column.bits) for column in columns]
        self._rows_by_value = [_pack(self._codes[at] == np.arange(n)[:, None]) for at, n in enumerate(self._shape)]
        self._rows_by_class = np.array([_pack(oracle.target.values == code) for code in range(len(oracle.classes))])
        self._grid_answers: Indices | None = None
        if math.prod(self._shape) <= _WHOLE_GRID and len(columns) <= _MAX_GRID_COLUMNS:
            self._grid_answers = self._answers(np.indices(self._shape).reshape(len(columns), -1))

    def cover(self, max_rules: int) -> MaskRules:
        """A rule from each row in turn that none covers yet."""
        kept: list[MaskRules] = []
        uncovered = np.ones(len(self.oracle.table), bool)
        n_rules, batch_size = 0, 1
        max_batch = min(_MAX_BATCH, _MAX_BATCH_BITS // self._codes.size)
        while uncovered.any() and n_rules < max_rules and self.n_tested < self.max_tested:
            rows = np.flatnonzero(uncovered)[:batch_size]
            batch = self._generalise(rows)
            useful: list[int] = []
            for at, inside in enumerate(self.covers(batch.masks)):
                if uncovered[rows[at]] and n_rules + len(useful) < max_rules:
                    uncovered &= ~_unpack(inside, len(uncovered))
                    useful.append(at)
            kept.append(MaskRules._make(part[useful] for part in batch))
            n_rules += len(useful)
            # Work on a row that an earlier rule of its batch covers is wasted, and a batch should keep to the budget.
            affordable = (self.max_tested - self.n_tested) * n_rules // self.n_tested
            batch_size = max(1, min(2 * len(useful), affordable, max_batch))
        return MaskRules._make(map(np.concatenate, zip(*kept, strict=True)))

    def covers(self, masks: Indices) -> Indices:
        """The rows that each rule covers."""
        inside = self._passing(0, masks[:, 0])
        for at in range(1, len(self.columns)):
            inside &= self._passing(at, masks[:, at])
        return inside

    def _generalise(self, rows: Indices) -> MaskRules:
        """The widest rule from each row. One that starts with two answers stays as it is, and gives the majority."""
        codes, labels = self._codes[:, rows].astype(np.int64), self.oracle.target.values[rows]
        masks = (1 << codes).T.copy()
        own = self.covers(masks)
        impure = (own & ~self._rows_by_class[labels]).any(axis=1) | (self._answers(codes) != labels)
        self.n_tested += len(rows)
        for at in np.flatnonzero(impure):
            labels[at] = np.bitwise_count(own[at] & self._rows_by_class).sum(axis=1).argmax()
        sampled = np.zeros(len(rows), bool)
        if not impure.all():
            masks[~impure], sampled[~impure] = self._widen(masks[~impure], labels[~impure])
        return MaskRules(masks, labels, sampled, impure)

    def _widen(self, masks: Indices, labels: Indices) -> tuple[Indices, Mask]:
        """The rules, widened column by column, and whether a test of each was sampled."""
        sampled = np.zeros(len(masks), bool)
        # For each column, the rows of other classes that meet the rule on all later columns.
        later = [~self._rows_by_class[labels]]
        for at in reversed(range(1, len(self.columns))):
            later.append(later[-1] & self._passing(at, masks[:, at]))
        earlier = ~np.zeros_like(later[0])
        for at, column in enumerate(self.columns):
            if self.n_tested > _MAX_OVERRUN * self.max_tested:
                break
            counterexamples = earlier & later.pop()
            barred = np.zeros(len(masks), np.int64)
            for value, rows in enumerate(self._rows_by_value[at]):
                barred[(counterexamples & rows).any(axis=1)] |= 1 << value
            absent = ((1 << self._shape[at]) - 1) & ~masks[:, at]
            self._admit(masks, labels, sampled, at, np.where(barred, 0, absent))
            # One by one, where the whole column failed. A column of two values has nothing more to try.
            untried = absent & ~masks[:, at] & ~barred if self._shape[at] > 2 else np.zeros_like(absent)
            while (new := column.next_value(masks[:, at], untried)).any():
                self._admit(masks, labels, sampled, at, new)
                untried &= ~new
            earlier &= self._passing(at, masks[:, at])
        return masks, sampled

    def _admit(self, masks: Indices, labels: Indices, sampled: Mask, at: int, new: Indices) -> None:
        """Add the ``new`` values of one column to each rule that the model then still agrees with."""
        rules = np.flatnonzero(new)
        added = masks[rules]
        added[:, at] = new[rules]
        log_sizes = np.log2(np.bitwise_count(added), dtype=float).sum(axis=1)
        sizes = np.exp2(log_sizes.clip(max=_MAX_LOG2_SIZE)).round()
        holds = np.ones(len(rules), bool)
        for look in (min(_FIRST_LOOK, self.max_queries), self.max_queries):
            tested = np.flatnonzero(holds & ((look <= _FIRST_LOOK) | (sizes > _FIRST_LOOK)))
            if len(tested):
                owners, codes = self._combinations(added[tested], sizes[tested], look)
                disagrees = self._answers(codes) != labels[rules[tested]][owners]
                holds[tested[owners[disagrees]]] = False
                self.n_tested += len(owners)
        masks[rules[holds], at] |= new[rules[holds]]
        sampled[rules[holds & (sizes > self.max_queries)]] = True

    def _combinations(self, masks: Indices, sizes: Floats, most: int) -> tuple[Indices, Values]:
        """All combinations of each rule, or ``most`` random ones: the rule of each, and their values by column.

        A combination's serial number has one digit for each column, which picks among the values that pass there.
        """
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
        if self._grid_answers is not None:
            return self._grid_answers[np.ravel_multi_index(tuple(codes), self._shape)]
        values = (column.typical[code] for column, code in zip(self.columns, codes, strict=True))
        drawn = Table(self.oracle.table.columns, values, codes.shape[1])
        return self.oracle.ask(drawn, self.oracle.random_donors(len(drawn), self.rng))

    def _passing(self, at: int, masks: Indices) -> Indices:
        """The rows that pass each of these masks of one column."""
        distinct, which = np.unique(masks, return_inverse=True)
        passes = (distinct[:, None] >> np.arange(self._shape[at]) & 1).astype(bool)
        return np.array([np.bitwise_or.reduce(self._rows_by_value[at][values]) for values in passes])[which]


def _pack(rows: Mask) -> Indices:
    """The last axis as a bitset of 64-bit words."""
    padding = [(0, 0)] * (rows.ndim - 1) + [(0, -rows.shape[-1] % 64)]
    return np.packbits(np.pad(rows, padding), axis=-1).view(np.uint64)


def _unpack(words: Indices, n_rows: int) -> Mask:
    return np.unpackbits(words.view(np.uint8), count=n_rows).view(bool)

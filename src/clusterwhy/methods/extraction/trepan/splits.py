"""Trepan's search for a node's test: the best literal by gain ratio, grown into an m-of-n test by beam search."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, xlogy

from ....data.table import Table
from ....models.conditions import AtLeast, Condition, Interval, IsMissing, Membership
from ....models.rounding import cut_between
from ....search.bins import bin_column
from ....search.kernels import MISSING_BIN, N_BINS
from ....search.polish import polish_thresholds
from ....support.arrays import Floats, Indices, Mask, cross_counts
from ..oracle import Oracle
from ..trees import negate

_NO_GAIN = 1e-9  # A smaller gain is a rounding error.
_SCORE_DIGITS = 12  # Scores that agree so far tie.
_MIN_GAIN_SHARE = 0.5  # Of the best gain. The gain ratio alone would favour splitting off a few rows.
_PSEUDO_COUNT = 0.5  # Jeffreys' prior, which keeps the log loss of an absent class finite.


class BinLiteral(NamedTuple):
    """A row's bin in a column is ``code``, or for numbers at most ``code``. Or the opposite, if ``negated``."""

    column: int
    code: int
    negated: bool


class MOfN(NamedTuple):
    """At least ``m`` of the literals. ``passing`` counts the rows of each class that pass."""

    m: int
    literals: tuple[BinLiteral, ...]
    score: float
    passing: Floats


class SplitSearch:
    """Finds tests for one node's sample."""

    def __init__(self, table: Table, labels: Indices) -> None:
        self.table, self.labels = table, np.unique(labels, return_inverse=True)[1]
        self.totals = np.bincount(self.labels).astype(float)
        binned = [bin_column(column, table[column], self.labels) for column in table.columns]
        self.bins, codes = zip(*binned, strict=True)
        self.codes = np.array(codes)
        self.is_ordered = np.array([column.kind != "category" for column in table.columns])
        self.usable = np.arange(N_BINS) < np.array([len(bins.below) for bins in self.bins])[:, None]
        self.usable[:, MISSING_BIN] = [bins.has_missing for bins in self.bins]

    def best(self, banned: Collection[str], beam_width: int, significance: float, max_literals: int) -> MOfN | None:
        """The best test, if any gains. ``banned`` columns appear only in tests of one literal."""
        if (single := self._best_literal(self.usable)) is None:
            return None
        allowed = self.usable & np.array([column.name not in banned for column in self.table.columns])[:, None]
        if (start := self._best_literal(allowed)) is None:
            return single
        # A test and its opposite tie. The negation goes first, as it reads "is true" or "is more than".
        beam = fresh = [self.evaluate(1, (start.literals[0]._replace(negated=True),)), start]
        for _ in range(max_literals - 1):
            longer = [found for test in fresh for found in self._extend(test, allowed, beam_width, significance)]
            distinct = {(test.m, frozenset(test.literals)): test for test in longer}
            beam = sorted([*beam, *distinct.values()], key=lambda test: -round(test.score, _SCORE_DIGITS))[:beam_width]
            fresh = [test for test in beam if any(test is found for found in longer)]
        grown = self._prune(beam[0])
        return grown if grown.score > single.score + _NO_GAIN else single

    def holds(self, literal: BinLiteral) -> Mask:
        codes, is_bound = self.codes[literal.column], self.is_ordered[literal.column] and literal.code != MISSING_BIN
        return (codes <= literal.code if is_bound else codes == literal.code) != literal.negated

    def evaluate(self, m: int, literals: tuple[BinLiteral, ...]) -> MOfN:
        passing = np.bincount(self.labels, sum(map(self.holds, literals)) >= m, len(self.totals)).astype(float)
        return MOfN(m, literals, float(self._gains(passing)[1]), passing)

    def condition(self, test: MOfN, oracle: Oracle) -> Condition:
        """The test in the user's terms, with each bound moved to the best short number nearby."""
        parts = [self._literal_condition(literal, oracle) for literal in test.literals]
        sides = np.array([test.passing, self.totals - test.passing]) + _PSEUDO_COUNT
        losses = -np.log(sides / sides.sum(axis=1, keepdims=True))[:, self.labels]
        for at, part in enumerate(parts):
            if isinstance(part, Interval):
                held = np.array([other.holds(self.table) for other in parts])
                deciding = np.delete(held, at, axis=0).sum(axis=0) == test.m - 1
                table = self.table.select([part.column]).take(deciding)
                polished = polish_thresholds([[part], []], table, losses[:, deciding].__getitem__)[0]
                parts[at] = polished[0] if polished else part
        return parts[0] if len(parts) == 1 else AtLeast(test.m, tuple(parts))

    def _literal_condition(self, literal: BinLiteral, oracle: Oracle) -> Condition:
        bins, code = self.bins[literal.column], literal.code
        test: Condition = IsMissing(bins.column)
        if code != MISSING_BIN and bins.column.kind == "category":
            test = Membership(bins.column, (bins.column.categories[bins.below[code]],))
        elif code != MISSING_BIN:
            test = cut_between(bins.column, bins.below[code], bins.above[code])
        return negate(test, oracle) if literal.negated else test

    def _best_literal(self, usable: Mask) -> MOfN | None:
        """The literal of the best gain ratio, among those with a fair share of the best gain."""
        gains, ratios = self._gains(self._counts(np.ones(len(self.labels), bool))[usable])
        if gains.max(initial=0) <= _NO_GAIN:
            return None
        best = np.where(gains >= _MIN_GAIN_SHARE * gains.max(), ratios, 0).argmax()
        column, code = np.argwhere(usable)[best].tolist()
        return self.evaluate(1, (BinLiteral(column, code, negated=False),))

    def _extend(self, test: MOfN, usable: Mask, beam_width: int, significance: float) -> list[MOfN]:
        """The best tests with one more literal that score higher and split the classes differently.

        ``passing`` has four blocks of all usable literals: with m plain and negated, then with m + 1 likewise.
        """
        held = np.sum([self.holds(literal) for literal in test.literals], axis=0)
        options = []
        for m in (test.m, test.m + 1):
            sure, undecided = (np.bincount(self.labels, rows, len(self.totals)) for rows in (held >= m, held == m - 1))
            counts = self._counts(held == m - 1)[usable]
            options += [sure + counts, sure + undecided - counts]
        passing = np.concatenate(options)
        gains, ratios = self._gains(passing)
        min_gain = _MIN_GAIN_SHARE * self._gains(test.passing)[0]
        better = np.flatnonzero((ratios > test.score + _NO_GAIN) & (gains >= min_gain))
        better = better[self._p_values(passing[better], test.passing) < significance]
        places, found = np.argwhere(usable), []
        for at in better[np.argsort(-ratios[better], kind="stable")[:beam_width]].tolist():
            option, place = divmod(at, len(places))
            literal = BinLiteral(int(places[place, 0]), int(places[place, 1]), bool(option % 2))
            found.append(MOfN(test.m + option // 2, (*test.literals, literal), float(ratios[at]), passing[at]))
        return found

    def _prune(self, test: MOfN) -> MOfN:
        """Drop literals, one or a cancelling pair at a time, while the score does not fall."""
        n = len(test.literals)
        drops = [{at} for at in range(n)] + [{first, second} for second in range(n) for first in range(second)]
        for dropped in drops:
            kept = tuple(literal for at, literal in enumerate(test.literals) if at not in dropped)
            for m in (test.m, test.m - 1):
                if 1 <= m <= len(kept) and (shorter := self.evaluate(m, kept)).score >= test.score - _NO_GAIN:
                    return self._prune(shorter)
        return test

    def _counts(self, rows: Mask) -> Floats:
        """Among these rows, those of each class that meet each literal: (columns, codes, classes)."""
        labels, n_classes = self.labels[rows], len(self.totals)
        by_column = self.codes[:, rows].astype(np.intp)
        counts = np.array([cross_counts(codes, labels, N_BINS, n_classes) for codes in by_column], float)
        counts[self.is_ordered, :MISSING_BIN] = counts[self.is_ordered, :MISSING_BIN].cumsum(axis=1)
        return counts

    def _gains(self, passing: Floats) -> tuple[Floats, Floats]:
        """The information gain and the gain ratio of splits, from the class counts on one side."""
        failing = self.totals - passing
        gains = _entropy(self.totals) - _entropy(passing) - _entropy(failing)
        split_entropy = _entropy(np.stack([passing.sum(axis=-1), failing.sum(axis=-1)], axis=-1))
        return gains / len(self.labels), gains / np.maximum(split_entropy, 1)

    def _p_values(self, passing: Floats, before: Floats) -> Floats:
        """The chi-square p-value of each split sending the classes to its two sides as ``before`` does."""
        new, old = np.hstack([passing, self.totals - passing]), np.r_[before, self.totals - before]
        statistic = (np.square(new - old) / np.maximum(new + old, 1)).sum(axis=1)
        return chdtrc(len(self.totals), statistic)


def _entropy(counts: Floats) -> Floats:
    """The entropy of the shares along the last axis, times their count."""
    total = counts.sum(axis=-1)
    return xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)

"""A stratified sample of a table, laid out for the compiled search, and one run of that search."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..data.sampling import rows_by_class, stratified_sample
from ..data.table import Table
from ..data.weights import in_proportion
from ..models.conditions import Condition
from ..support.arrays import Floats, Indices
from .bins import Bins, bin_in_order, screen_columns
from .equivalents import Equivalents
from .kernels import (
    COLUMN,
    MISSING_BIN,
    N_BINS,
    N_CONDITIONS,
    RULE_WIDTH,
    BinnedRows,
    Schedule,
    Words,
    Work,
    anneal,
    cover_all,
    fill_bitsets,
)
from .words import shared_words, with_only, word_columns

MAX_COLUMNS = 64  # Wider tables are screened first, since a move's time grows with the columns.
GLANCE = 2000  # Enough rows to rank columns, or to correlate them.
_MOST_WORDS = 340  # A sample of up to a hundred classes has no more. A move reads every word.
_MOST_DRAWS = 4  # For each row of a small table whose weights differ, so that its light rows are drawn too.
_TWINS = 0.995  # Columns whose bins correlate so well give nearly the same rules.


@dataclass(frozen=True)
class Sample:
    """Binned rows, sorted by class, each class padded to whole words.

    Attributes
    ----------
    word_class, word_weight, word_size
        For each word: its rows' class, the share of the table that one of them stands for, and their number.
    """

    bins: tuple[Bins, ...]
    rows: BinnedRows
    word_class: Indices
    word_weight: Floats
    word_size: Indices
    equivalents: Equivalents

    @classmethod
    def draw(
        cls,
        table: Table,
        classes: Indices,
        size: int,
        rng: np.random.Generator,
        *,
        weights: Floats | None = None,
        max_columns: int = MAX_COLUMNS,
    ) -> Self:
        """Draw about ``size`` rows, within each class in proportion to their ``weights``."""
        if len(table.columns) > max_columns and (words := word_columns(table)):
            room = max(max_columns - len(table.columns) + len(words), max_columns // 2)
            table = with_only(table, shared_words(table, classes, room))
        if len(table.columns) > max_columns:
            some = stratified_sample(classes, GLANCE, rng)[0]
            table = table.select(screen_columns(table.take(some), classes[some], max_columns))
        chosen = stratified_sample(classes, size, rng)[0]
        chosen = chosen[np.argsort(classes[chosen], kind="stable")]
        drawn, mass = classes[chosen], np.bincount(classes, weights).astype(float)
        counts = np.bincount(drawn)
        if weights is not None:
            shuffled = rng.permutation(len(classes))  # Even steps could fall in with a pattern in the rows' order.
            members = [shuffled[rows] for rows in rows_by_class(classes[shuffled], len(counts))]
            if any(np.ptp(weights[rows]) for rows in members if len(rows)):
                counts = counts * np.clip(size // len(classes), 1, _MOST_DRAWS)
                drawn = np.repeat(np.arange(len(counts)), counts)
            chosen = np.concatenate(
                [in_proportion(*own, weights) for own in zip(members, counts.tolist(), strict=True)]
            )
        n_words = -(-counts // 64)
        padding = 64 * n_words - counts
        places = np.arange(len(chosen)) + (np.cumsum(padding) - padding)[drawn]
        word_class = np.repeat(np.arange(len(counts)), n_words)
        codes = np.zeros((64 * len(word_class), len(table.columns)), np.uint8)
        all_bins = []
        for at, column in enumerate(table.columns):
            bins, codes[places, at] = bin_in_order(column, table[column][chosen], drawn)
            all_bins.append(bins)
        up_to = np.zeros((len(table.columns), N_BINS, len(word_class)), np.int64)
        fill_bitsets(codes, places, up_to)
        facts = [(len(bins), bins.is_category, bins.has_missing) for bins in all_bins]
        n_bins, is_category, has_missing = np.array(facts, np.int64).T.copy()
        rows = BinnedRows(codes, up_to, n_bins, is_category, has_missing, np.empty((0, 0)), np.empty(0, np.int64))
        word_weight = (mass / mass.sum() / np.maximum(counts, 1))[word_class]
        word_size = _count_bits(up_to[0, MISSING_BIN])
        return cls(tuple(all_bins), rows, word_class, word_weight, word_size, Equivalents(all_bins, up_to))

    @property
    def is_crowded(self) -> bool:
        """Whether there are so many classes, each with a word at least, that searches must save on their moves."""
        return len(self.word_class) > _MOST_WORDS

    def affordable(self, effort: int) -> int:
        """The moves that take as long here as so many do in a sample that is not crowded."""
        return min(effort, effort * _MOST_WORDS // len(self.word_class))

    def among(self, kept: Words) -> Self:
        """The same bins, with only the rows whose bits are set."""
        rows = self.rows._replace(up_to=self.rows.up_to & kept)
        return replace(self, rows=rows, word_size=_count_bits(rows.up_to[0, MISSING_BIN]))

    def halved(self, rng: np.random.Generator) -> Self:
        """A random half of the rows. The first of each word stays, so that no class vanishes."""
        return self.among(rng.integers(2**64, size=len(self.word_size), dtype=np.uint64).view(np.int64) | 1)

    def later_twins(self) -> list[int]:
        """The columns of numbers that put the rows in nearly the order of an earlier column, or in its reverse.

        Which of two twins fits better changes with the rows and the seed, and their order in the table does not.
        """
        is_row = (np.arange(64) < self.word_size[:, None]).ravel()
        codes = self.rows.codes[is_row][:: 1 + len(is_row) // GLANCE].astype(np.float32)
        codes -= codes.mean(axis=0)
        codes /= np.linalg.norm(codes, axis=0) + 1e-9
        codes[:, self.rows.is_category == 1] = 0
        alike = np.abs(np.einsum("ri,rj->ij", codes, codes)) > _TWINS
        twins: list[int] = []
        for at in range(len(self.bins)):
            if np.delete(alike[at, :at], twins).any():
                twins.append(at)
        return twins

    def rewarded(self, rewards: Floats) -> BinnedRows:
        """The rows, where one of class ``c`` earns ``rewards[outcome, c]`` times its weight."""
        reward = rewards.take(self.word_class, axis=1) * self.word_weight
        return self.rows._replace(reward=reward, favourite=reward.argmax(axis=0).astype(np.int64))

    def plainest(self, packed: Words, banned: Collection[int] = ()) -> Words:
        """A packed list that answers the same, in the plainest of any equivalent categories."""
        plain = packed.copy()
        for rule in plain[:-1]:
            masks = self.equivalents.plainest(condition_pairs(rule), banned)
            rule[N_CONDITIONS] = len(masks)
            rule[COLUMN : COLUMN + 2 * len(masks)] = [number for pair in masks.items() for number in pair]
        return plain

    def conditions(self, rule: Words) -> list[Condition]:
        """The conditions of a packed rule."""
        return [test for column, mask in condition_pairs(rule).tolist() for test in self.bins[column].conditions(mask)]

    def shares(self, rules: Words) -> Floats:
        """For each packed rule and each word, the share of the table that the rows under the rule stand for."""
        return _count_bits(self.passing(rules)) * self.word_weight

    def passing(self, rules: Words) -> Words:
        """For each of some packed rules, the bitset of the rows that meet it."""
        passing = np.empty((len(rules) + 1, len(self.word_size)), np.int64)
        cover_all(self.rows.up_to, np.ascontiguousarray(rules), passing)
        return passing[:-1]


class Records:
    """The best list seen of each size, and what it earns."""

    def __init__(self, max_size: int, max_rules: int) -> None:
        self.rewards = np.full(max_size + 1, -np.inf)
        self.lists = np.zeros((max_size + 1, max_rules + 1, RULE_WIDTH), np.int64)

    def best_size(self, budget: int, price: float) -> int:
        """The size within the budget that earns most, less the price of its comparisons."""
        rewards = self.rewards[: budget + 1]
        return int(np.argmax(rewards - price * np.arange(len(rewards))))

    def list_of(self, size: int) -> Words:
        """The packed list of that size, which ends at its first rule without conditions."""
        return self.lists[size, : np.argmin(self.lists[size, :, N_CONDITIONS] > 0) + 1]

    def absorb(self, other: "Records") -> None:
        """Take each list of ``other`` that earns more than ours."""
        better = other.rewards > self.rewards
        self.rewards[better], self.lists[better] = other.rewards[better], other.lists[better]


def always(outcome: int) -> Words:
    """The packed list that gives every row one outcome."""
    return np.array([[outcome] + [0] * (RULE_WIDTH - 1)], np.int64)


def condition_pairs(rule: Words) -> Words:
    """A view of a packed rule's conditions, each as a column and a mask."""
    return rule[COLUMN:].reshape(-1, 2)[: rule[N_CONDITIONS]]


def run(rows: BinnedRows, start: Words, plan: Schedule, records: Records, columns: Indices | None = None) -> float:
    """Anneal from the list ``start`` using only ``columns``, and return the final price of a comparison.

    The pool holds the accepted list, a copy of each rule, and a few spare. The plan's fields are converted to their
    declared types, because numba would compile anew for an int in place of a float.
    """
    n_slots, n_words = 2 * plan.max_rules + 8, len(rows.favourite)
    n_stakes = min(64, n_slots) * n_words + 1  # A word has at most one for each row, and for each rule.
    usable = np.arange(len(rows.n_bins)) if columns is None else columns
    work = Work(
        pool=np.zeros((n_slots, RULE_WIDTH), np.int64),
        covers=np.empty((n_slots, n_words), np.int64),
        orders=np.zeros((3, n_slots), np.int64),
        bits=np.empty((2, n_words), np.int64),
        stakes=np.empty((n_stakes, 2), np.int64),
        gains=np.empty(n_stakes),
        histogram=np.empty((len(usable), 64)),
        columns=usable.astype(np.int64),
        random=np.array([plan.seed | 1], np.int64),  # Xorshift never leaves 0.
    )
    work.pool[: len(start)] = start
    typed = Schedule(*(kind(value) for kind, value in zip(Schedule.__annotations__.values(), plan, strict=True)))
    return float(anneal(rows, work, typed, len(start), records.rewards, records.lists))


def _count_bits(words: Words) -> Indices:
    return np.bitwise_count(words.view(np.uint64)).astype(np.intp)

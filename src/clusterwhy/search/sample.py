"""A stratified sample of a table, laid out for the compiled search, and one run of that search."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..data.sampling import stratified_sample
from ..data.table import Table
from ..models.conditions import Condition
from ..support.arrays import Floats, Indices
from .bins import Bins, bin_column, screen_columns
from .kernels import MISSING_BIN, N_BINS, RULE_WIDTH, BinnedRows, Schedule, Words, Work, anneal

MAX_COLUMNS = 64

_TWINS = 0.995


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

    @classmethod
    def draw(
        cls, table: Table, classes: Indices, size: int, rng: np.random.Generator, weights: Floats | None = None
    ) -> Self:
        """Draw about ``size`` rows. ``weights`` says what a row of each class counts for, if they are not all alike."""
        if len(table.columns) > MAX_COLUMNS:
            some = stratified_sample(classes, 2000, rng)[0]
            table = table.select(screen_columns(table.take(some), classes[some], MAX_COLUMNS))
        chosen = stratified_sample(classes, size, rng)[0]
        chosen = chosen[np.argsort(classes[chosen], kind="stable")]
        drawn, mass = classes[chosen], np.bincount(classes).astype(float)
        mass *= 1 if weights is None else weights[: len(mass)]
        counts = np.bincount(drawn)
        n_words = -(-counts // 64)
        places = np.arange(len(chosen)) + (64 * (np.cumsum(n_words) - n_words) - (np.cumsum(counts) - counts))[drawn]
        word_class = np.repeat(np.arange(len(counts)), n_words)
        codes = np.zeros((64 * len(word_class), len(table.columns)), np.uint8)
        up_to = np.empty((len(table.columns), N_BINS, len(word_class)), np.int64)
        all_bins = []
        for at, column in enumerate(table.columns):
            bins, found = bin_column(column, table[column][chosen], drawn)
            all_bins.append(bins)
            codes[places, at] = found
            in_bin = np.zeros((N_BINS, len(word_class)), np.int64)
            np.add.at(in_bin.ravel(), found.astype(np.intp) * len(word_class) + (places >> 6), 1 << (places & 63))
            np.cumsum(in_bin, axis=0, out=up_to[at])
        facts = np.array([(len(b), b.column.kind == "category", b.has_missing) for b in all_bins], np.int64).T.copy()
        rows = BinnedRows(codes, up_to, facts[0], facts[1], facts[2], np.empty((0, 0)), np.empty(0, np.int64))
        word_weight = (mass / mass.sum() / np.maximum(counts, 1))[word_class]
        return cls(tuple(all_bins), rows, word_class, word_weight, _bit_counts(up_to[0, MISSING_BIN]))

    def among(self, kept: Words) -> Self:
        """The same bins, with only the rows whose bits are set."""
        rows = self.rows._replace(up_to=self.rows.up_to & kept)
        return replace(self, rows=rows, word_size=_bit_counts(rows.up_to[0, MISSING_BIN]))

    def halved(self, rng: np.random.Generator) -> Self:
        """A random half of the rows. The first of each word stays, so that no class vanishes."""
        return self.among(rng.integers(2**64, size=len(self.word_size), dtype=np.uint64).view(np.int64) | 1)

    def later_twins(self) -> list[int]:
        """The columns of numbers that put the rows in nearly the order of an earlier column, or in its reverse.

        Which of two twins fits better changes with the rows and the seed, and their order in the table does not.
        """
        is_row = (np.arange(64) < self.word_size[:, None]).ravel()
        codes, twins = self.rows.codes[is_row][:: 1 + len(is_row) // 2000].astype(np.float32), list[int]()
        codes -= codes.mean(axis=0)
        codes /= np.linalg.norm(codes, axis=0) + 1e-9
        alike = np.abs(np.einsum("ri,rj->ij", codes, codes)) * np.outer(*[1 - self.rows.is_category] * 2) > _TWINS
        for at in range(len(self.bins)):
            if np.delete(alike[at, :at], twins).any():
                twins.append(at)
        return twins

    def rewarded(self, rewards: Floats) -> BinnedRows:
        """The rows, where one of class ``c`` earns ``rewards[outcome, c]`` times its weight."""
        reward = np.ascontiguousarray(rewards[:, self.word_class] * self.word_weight)
        return self.rows._replace(reward=reward, favourite=reward.argmax(axis=0).astype(np.int64))

    def conditions(self, rule: Words) -> list[Condition]:
        pairs = rule[2 : 2 + 2 * rule[1]].reshape(-1, 2).tolist()
        return [condition for column, mask in pairs for condition in self.bins[column].conditions(mask)]

    def shares(self, rule: Words) -> Floats:
        """For each word, the share of the table that its rows under a packed rule stand for."""
        return _bit_counts(self.passing(rule)) * self.word_weight

    def passing(self, rule: Words) -> Words:
        passing = self.rows.up_to[0, MISSING_BIN].copy()
        for column, mask in rule[2 : 2 + 2 * rule[1]].reshape(-1, 2).tolist():
            borders = np.flatnonzero((mask ^ mask >> 1) >> np.arange(N_BINS) & 1)
            passing &= np.bitwise_xor.reduce(self.rows.up_to[column, borders])
        return passing


class Records:
    """The best list seen of each size, and what it earns."""

    def __init__(self, max_size: int, max_rules: int) -> None:
        self.rewards = np.full(max_size + 1, -np.inf)
        self.lists = np.zeros((max_size + 1, max_rules + 1, RULE_WIDTH), np.int64)

    def best_size(self, budget: int, price: float) -> int:
        rewards = self.rewards[: budget + 1]
        return int(np.argmax(rewards - price * np.arange(len(rewards))))

    def list_of(self, size: int) -> Words:
        return self.lists[size, : np.argmin(self.lists[size, :, 1] > 0) + 1]

    def absorb(self, other: "Records") -> None:
        better = other.rewards > self.rewards
        self.rewards[better], self.lists[better] = other.rewards[better], other.lists[better]


def always(outcome: int) -> Words:
    """The packed list that gives every row one outcome."""
    rules = np.zeros((1, RULE_WIDTH), np.int64)
    rules[0, 0] = outcome
    return rules


def run(rows: BinnedRows, start: Words, plan: Schedule, records: Records, columns: Indices | None = None) -> float:
    """Anneal from the list ``start`` using only ``columns``, and return the final price of a comparison."""
    n_slots, n_words = 2 * plan.max_rules + 8, len(rows.favourite)
    usable = np.arange(len(rows.n_bins)) if columns is None else columns
    work = Work(
        pool=np.zeros((n_slots, RULE_WIDTH), np.int64),
        covers=np.empty((n_slots, n_words), np.int64),
        orders=np.zeros((3, n_slots), np.int64),
        bits=np.empty((2, n_words), np.int64),
        stakes=np.empty((64 * n_words + 1, 2), np.int64),
        gains=np.empty(64 * n_words + 1),
        histogram=np.empty((len(usable), 64)),
        columns=usable.astype(np.int64),
        random=np.array([plan.seed | 1], np.int64),
    )
    work.pool[: len(start)] = start
    typed = Schedule(*(kind(value) for kind, value in zip(Schedule.__annotations__.values(), plan, strict=True)))
    return float(anneal(rows, work, typed, len(start), records.rewards, records.lists))


def _bit_counts(words: Words) -> Indices:
    return np.bitwise_count(words.view(np.uint64)).astype(np.intp)

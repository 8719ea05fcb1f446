"""The most faithful ordered list of rules within a budget of comparisons, for labels or for numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.labels import Labels
from ..data.table import Table
from ..models.rounding import shortest_decimal
from ..models.rule import Rule
from ..models.ruleset import RuleSet
from ..support.arrays import Floats, Indices, cross_counts
from ..support.threads import in_threads
from .boxes import covering
from .kernels import MAX_CONDITIONS, Schedule, Words
from .polish import polish_thresholds
from .sample import Records, Sample, always, run

MAX_COMPARISONS = 2000
# Each comparison makes about this many more training rows right by luck alone.
LUCK = 1.2

_SAMPLE = 12_000
_LEVELS = 32
# From this many rows, polishing takes its share of the time, and the search is shorter. That adds under 1% of error.
_LONG_POLISH = 200_000
# A move costs about rules * words. Beyond this product, long lists get fewer moves for each comparison.
_COSTLY = 4000
# With more classes than this, annealing from nothing is too slow, so it starts from a greedy list.
_MANY = 20


def find_rules(table: Table, target: Labels | Floats, max_comparisons: int | None, rng: np.random.Generator) -> RuleSet:
    """The best list of at most ``max_comparisons``, or with None, the list at the knee of fidelity against size.

    Its thresholds are polished, its outcomes chosen and its rows counted on the whole table.
    """
    search = ListSearch(table, target, rng)
    return search.rules(search.explore() if max_comparisons is None else search.solve(max_comparisons))


@dataclass(frozen=True)
class _SearchClasses:
    """Classes for the search: the labels themselves, or levels of a number."""

    classes: Indices
    rewards: Floats
    outcomes: tuple[Any, ...]

    @classmethod
    def of(cls, target: Labels | Floats) -> "_SearchClasses":
        if isinstance(target, Labels):
            return cls(target.codes, np.eye(len(target.classes)) - 1, target.classes)
        some = target[:: max(1, len(target) // _SAMPLE)]
        cuts = np.r_[
            np.quantile(some, np.linspace(0, 1, _LEVELS // 2)), np.linspace(some.min(), some.max(), _LEVELS // 2)
        ]
        classes = np.unique(np.searchsorted(np.unique(cuts), target), return_inverse=True)[1]
        means = np.bincount(classes, target) / np.bincount(classes)
        return cls(classes, -np.square((means[:, None] - means) / (target.std() or 1)), tuple(means))


class ListSearch:
    """Anneals lists on a sample of one table, and remembers the best of each size.

    Rewards are negative losses, as shares: of the rows for labels, and of the variance for numbers.
    """

    def __init__(self, table: Table, target: Labels | Floats, rng: np.random.Generator, size: int = _SAMPLE) -> None:
        self.table, self.target, self.rng = table, target, rng
        self._levels = _SearchClasses.of(target)
        self._n_classes = len(self._levels.outcomes) if isinstance(target, Labels) else 8
        rewards = self._levels.rewards
        self._start = always(int(np.argmax(rewards @ np.bincount(self._levels.classes, minlength=len(rewards)))))
        self._records = Records(0, 0)
        self._records.lists[0] = self._start
        self._records.rewards[0] = 0.0
        if table.columns:
            self._sample = Sample.draw(table, self._levels.classes, size, rng)
            self._rows = self._sample.rewarded(rewards)

    def solve(self, budget: int) -> int:
        """Search hard within one budget, and return the size of the best list."""
        if not self.table.columns or not budget:
            return 0
        self._begin(budget)
        price, n_moves = 0.3 / budget, self._n_moves(800 if len(self.table) < _LONG_POLISH else 450, budget)
        chains = self._chains([self._best_list(budget)] * 6, budget, n_moves, price, hot=0.5)
        for survivors, hot in ((4, 0.35), (2, 0.25)):
            chains = sorted(chains, key=lambda chain: -chain[0].rewards.max())[:survivors]
            starts = [records.list_of(self._best_size(records, budget)) for records, _ in chains]
            chains = self._chains(starts, budget, n_moves, chains[0][1], hot)
        return self._best_size(self._records, budget)

    def explore(self) -> int:
        """Search at rising sizes until comparisons stop paying, and return the size at the knee."""
        if not self.table.columns:
            return 0
        largest = min(max(16, self._n_classes * (6 if self._n_classes > _MANY else 4)), MAX_COMPARISONS)
        self._begin(largest)
        budget, price = max(2, self._n_classes // 2), 0.5 / self._n_classes
        while True:
            price = self._chains([self._best_list(budget)], budget, self._n_moves(150, budget), price, hot=0.5)[0][1]
            if budget == largest or budget >= 1.5 * self._knee() + 2:
                break
            budget = min(largest, max(budget + 2, round(1.4 * budget)))
        if knee := self._knee():
            starts = [self._records.list_of(knee)] * 2
            self._chains(starts, knee, self._n_moves(350, knee), 1.5 * self._worth(), hot=0.5)
        return self._knee()

    def sizes(self) -> list[int]:
        """The sizes at which the list found beats all shorter ones."""
        rewards = self._records.rewards
        shorter = np.maximum.accumulate(np.r_[-np.inf, rewards[:-1]])
        return np.flatnonzero(rewards > shorter + 0.3 / len(self.table)).tolist()

    def rules(self, size: int, table: Table | None = None, target: Labels | Floats | None = None) -> RuleSet:
        """The best list of at most this size, fitted to all the searched rows, or to another table of their kind."""
        if table is None or target is None:
            table, target = self.table, self.target
        packed = self._best_list(size)
        kept = [(box, rule[0]) for rule in packed[:-1] if (box := self._sample.conditions(rule))]
        boxes, outcomes = zip(*kept, ([], packed[-1, 0]), strict=True)

        def loss(index: int) -> Floats:
            if isinstance(target, Labels):
                return (target.codes != outcomes[index]).astype(float)
            return np.square(target - self._levels.outcomes[outcomes[index]])

        found = polish_thresholds(boxes, table, loss)
        return with_best_outcomes(RuleSet(tuple(Rule(box, 0) for box in found if box is not None)), table, target)

    def _begin(self, largest: int) -> None:
        """Record the lists to start from: the one without rules, and for many classes, parts of a greedy list."""
        self._records, starts = self._blank(largest), [self._start]
        if self._n_classes > _MANY:
            greedy = covering(self._sample, self._max_rules(largest), self.rng)
            starts += [np.vstack([greedy[:length], greedy[-1]]) for length in range(len(greedy) - 1, 0, -3)]
        plan = Schedule(0, largest, self._max_rules(largest), MAX_CONDITIONS, 1, 1, 1, 1, 0)
        for start in starts:
            run(self._rows, start, plan, self._records)

    def _best_list(self, budget: int) -> Words:
        return self._records.list_of(self._best_size(self._records, budget))

    def _blank(self, budget: int) -> Records:
        return Records(budget, self._max_rules(budget))

    def _max_rules(self, budget: int) -> int:
        return min(budget + 2, max(64, 3 * self._n_classes))

    def _n_moves(self, each: int, budget: int) -> int:
        cost = min(budget, self._max_rules(budget)) * len(self._rows.favourite)
        return round(each * (budget + 4) * min(1, _COSTLY / cost))

    def _best_size(self, records: Records, budget: int) -> int:
        return records.best_size(budget, 0.3 / len(self.table))

    def _chains(
        self, starts: list[Words], budget: int, n_moves: int, price: float, hot: float
    ) -> list[tuple[Records, float]]:
        """Anneal from each start. The seeds are drawn first, so the number of threads changes nothing."""
        largest = len(self._records.rewards) - 1
        limits = (budget, self._max_rules(largest), MAX_CONDITIONS, price, 0.3 / len(self.table))
        is_number = not isinstance(self.target, Labels)
        plans = [Schedule(n_moves, *limits, hot, 0.03, int(self.rng.integers(2**62)), is_number) for _ in starts]

        def chain(at: int) -> tuple[Records, float]:
            records = self._blank(largest)
            run(self._rows, self._start, plans[at]._replace(n_moves=0), records)
            return records, run(self._rows, starts[at], plans[at], records)

        chains = in_threads(chain, range(len(starts)))
        for records, _ in chains:
            self._records.absorb(records)
        return chains

    def _worth(self) -> float:
        """What a comparison must gain to earn its place: enough to matter, and more than luck would give it."""
        rewards = self._records.rewards
        n_rows = int(self._sample.word_size.sum())
        at_stake = max(-rewards.max(), 0) * min(1, 3 / self._n_classes)  # A comparison parts only a few classes.
        lucky_rows = np.clip(len(self.table) / 50, 0.9, 2)  # Some comparison can nearly always pick off so many.
        luck = max(0.9 * np.sqrt(at_stake / n_rows), lucky_rows / len(self.table))
        return -rewards[0] * min(0.005, 0.07 / self._n_classes) + luck

    def _knee(self) -> int:
        return self._records.best_size(MAX_COMPARISONS, self._worth())


def with_best_outcomes(rules: RuleSet, table: Table, target: Labels | Floats) -> RuleSet:
    """Give each rule the majority or mean of its rows and count them. Drop the rules that then do nothing."""
    fired = rules.fired(table)
    sizes = np.bincount(fired, minlength=len(rules))
    if isinstance(target, Labels):
        tally = cross_counts(fired, target.codes, len(rules), len(target.classes))
        outcomes = [target.classes[code] for code in tally.argmax(axis=1)]
    else:
        slack = 0.005 * target.std()
        means = np.bincount(fired, target, len(rules)) / np.maximum(sizes, 1)
        outcomes = [float(shortest_decimal(mean - slack, np.nextafter(mean + slack, np.inf))) for mean in means]
    kept = np.flatnonzero(sizes).tolist()
    while len(kept) > 1 and outcomes[kept[-2]] == outcomes[kept[-1]]:
        last = kept.pop()
        sizes[kept[-1]] += sizes[last]
        if isinstance(target, Labels):
            tally[kept[-1]] += tally[last]
    found = tuple(Rule(rules[at].conditions if at != kept[-1] else (), outcomes[at], sizes[at]) for at in kept)
    if isinstance(target, Labels):
        return RuleSet(found).tallied(tally[kept], target.classes)
    return RuleSet(found, "number", "prediction")

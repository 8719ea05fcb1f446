"""The most faithful ordered list of rules within a budget of comparisons, for labels or for numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..data.labels import Label, Labels
from ..models.rounding import shortest_decimal
from ..models.rule import Outcome, Rule
from ..models.ruleset import RuleSet
from ..support.arrays import Floats, Indices, cross_counts, cross_weights
from ..support.threads import in_threads
from .boxes import SAMPLE, covering
from .kernels import MAX_CONDITIONS, Schedule, Words
from .polish import polish_thresholds
from .sample import Records, Sample, always, run

MAX_COMPARISONS = 2000
LUCK = 1.2  # Each comparison makes about this many more training rows right by luck alone.

_CUTS = 16  # A numeric target is cut at so many quantiles, and at so many equal steps.
_AS_CLASSES = 8  # Its search is sized as one for so many classes.
_MEAN_SLACK = 0.005  # Standard deviations by which a mean may move to be a shorter number.
_MANY_CLASSES = 20  # With more, annealing from nothing is too slow, so it starts from a greedy list.
_MOST_STARTS = 50  # About so many parts of that list are scored, each from its first rule.
_TIE_ROWS = 0.3  # The least price of a comparison. Under one row, it only breaks ties for the shorter list.

# Effort, in moves for each comparison, was found by trial: four times as much gains under 1%.
_SCOUTING_EFFORT, _KNEE_EFFORT, _FULL_EFFORT = 150, 350, 800
# From this many rows, polishing takes its share of the time, and the search is shorter. That adds under 1% of error.
_LONG_POLISH, _SHORT_EFFORT = 200_000, 450
_COSTLY = 4000  # A move costs about rules * words. Beyond this product, long lists get fewer moves.
# Starting temperatures, in prices of a comparison. The best chains of each round go on, and cooler.
_HOT, _COLD = 0.5, 0.03
_FIRST_CHAINS, _LATER_ROUNDS = 6, ((4, 0.35), (2, 0.25))
_GROWTH, _PAST_KNEE = 1.4, 1.5  # Budgets grow by the first factor, until they pass the knee by the second.


class _Classes(NamedTuple):
    """What the annealer sees of a target. ``rewards[outcome, class]`` is minus the loss of that answer."""

    codes: Indices
    rewards: Floats
    outcomes: tuple[Any, ...]


class _Chain(NamedTuple):
    records: Records
    price: float


def _as_classes(target: Labels | Floats) -> _Classes:
    """The labels themselves, or levels of a number."""
    if isinstance(target, Labels):
        return _Classes(target.codes, np.eye(len(target.classes)) - 1, target.classes)
    some = target[:: max(1, len(target) // SAMPLE)]
    cuts = np.union1d(np.quantile(some, np.linspace(0, 1, _CUTS)), np.linspace(some.min(), some.max(), _CUTS))
    codes = np.unique(np.searchsorted(cuts, target), return_inverse=True)[1]
    means = np.bincount(codes, target) / np.bincount(codes)
    return _Classes(codes, -np.square((means[:, None] - means) / (target.std() or 1)), tuple(means))


class ListSearch:
    """Anneals lists on a sample of one table, and remembers the best of each size.

    Rewards are negative losses, as shares: of the rows for labels, and of the variance for numbers.
    """

    def __init__(self, data: Dataset, rng: np.random.Generator) -> None:
        self.data, self.rng = data, rng
        self._classes = _as_classes(data.target)
        self._is_number = not isinstance(data.target, Labels)
        self._n_classes = _AS_CLASSES if self._is_number else len(self._classes.outcomes)
        self._least_price = _TIE_ROWS / len(data)
        self._effective_rows = data.effective_rows
        codes, rewards, _ = self._classes
        self._start = always(int(np.argmax(rewards @ np.bincount(codes, data.weights, len(rewards)))))
        self._records = Records(0, 0)
        self._records.lists[0], self._records.rewards[0] = self._start, 0.0
        if data.table.columns:
            self._sample = Sample.draw(data.table, codes, SAMPLE, rng, weights=data.weights)
            self._rows = self._sample.rewarded(rewards)

    def solve(self, budget: int) -> int:
        """Search hard within one budget, and return the size of the best list."""
        if not self.data.table.columns or not budget:
            return 0
        self._begin(budget)
        effort = _FULL_EFFORT if len(self.data) < _LONG_POLISH else _SHORT_EFFORT
        price = 0.3 / budget  # Only a first guess: the annealer moves the price until lists fill the budget.
        chains = self._anneal([self._best_list(self._records, budget)] * _FIRST_CHAINS, budget, effort, price)
        for survivors, hot in _LATER_ROUNDS:
            chains = sorted(chains, key=lambda chain: -chain.records.rewards.max())[:survivors]
            starts = [self._best_list(chain.records, budget) for chain in chains]
            chains = self._anneal(starts, budget, effort, chains[0].price, hot)
        return self._records.best_size(budget, self._least_price)

    def explore(self) -> int:
        """Search at rising sizes until comparisons stop paying, and return the size at the knee."""
        if not self.data.table.columns:
            return 0
        per_class = 6 if self._n_classes > _MANY_CLASSES else 4  # Among many classes, each needs more bounds.
        largest = min(max(16, per_class * self._n_classes), MAX_COMPARISONS)
        self._begin(largest)
        budget, price = max(2, self._n_classes // 2), 0.5 / self._n_classes  # Half a class, as a first guess.
        while True:
            price = self._anneal([self._best_list(self._records, budget)], budget, _SCOUTING_EFFORT, price)[0].price
            if budget == largest or budget >= _PAST_KNEE * self._knee() + 2:
                break
            budget = min(largest, max(budget + 2, round(_GROWTH * budget)))
        if knee := self._knee():
            self._anneal([self._records.list_of(knee)] * 2, knee, _KNEE_EFFORT, _PAST_KNEE * self._worth())
        return self._knee()

    def sizes(self) -> list[int]:
        """The sizes at which the list found beats all shorter ones."""
        rewards = self._records.rewards
        shorter = np.maximum.accumulate(np.r_[-np.inf, rewards[:-1]])
        return np.flatnonzero(rewards > shorter + self._least_price).tolist()

    def rules(self, size: int) -> RuleSet:
        """The best list of at most this size, with its thresholds and outcomes fitted to all rows."""
        packed, target = self._best_list(self._records, size), self.data.target
        if len(packed) > 1:
            packed = self._sample.plainest(packed)
        kept = [(box, rule[0]) for rule in packed[:-1] if (box := self._sample.conditions(rule))]
        boxes, outcomes = zip(*kept, ([], packed[-1, 0]), strict=True)

        def loss(index: int) -> Floats:
            if isinstance(target, Labels):
                is_wrong = target.codes != outcomes[index]
                return is_wrong.astype(float) if self.data.weights is None else is_wrong * self.data.weights
            return np.square(target - self._classes.outcomes[outcomes[index]])

        found = polish_thresholds(boxes, self.data.table, loss)
        return with_best_outcomes(RuleSet(tuple(Rule(box, 0) for box in found if box is not None)), self.data)

    def _begin(self, largest: int) -> None:
        """Record the lists to start from: the one without rules, and for many classes, parts of a greedy list."""
        self._records, starts = Records(largest, self._max_rules(largest)), [self._start]
        if self._n_classes > _MANY_CLASSES:
            greedy = covering(self._sample, self._max_rules(largest), MAX_COMPARISONS, self.rng)
            lengths = range(len(greedy) - 1, 0, -max(3, len(greedy) // _MOST_STARTS))
            starts += [np.vstack([greedy[:length], greedy[-1]]) for length in lengths]
        for start in starts:
            run(self._rows, start, self._plan(0, largest, price=1, hot=1, seed=0), self._records)

    def _best_list(self, records: Records, budget: int) -> Words:
        return records.list_of(records.best_size(budget, self._least_price))

    def _max_rules(self, budget: int) -> int:
        """Lists of over three rules for each class gain nothing, and every rule slows every move."""
        return min(budget + 2, max(64, 3 * self._n_classes))

    def _plan(self, effort: int, budget: int, price: float, hot: float, seed: int) -> Schedule:
        cost = min(budget, self._max_rules(budget)) * len(self._rows.favourite)
        n_moves = round(effort * (budget + 4) * min(1, _COSTLY / cost))  # Even the shortest list needs some.
        return Schedule(
            n_moves=n_moves,
            budget=budget,
            max_rules=self._max_rules(len(self._records.rewards) - 1),
            max_conditions=MAX_CONDITIONS,
            price=price,
            least_price=self._least_price,
            hot=hot,
            cold=_COLD,
            seed=seed,
            ordered=self._is_number,
        )

    def _anneal(self, starts: list[Words], budget: int, effort: int, price: float, hot: float = _HOT) -> list[_Chain]:
        """Run a chain from each start. The seeds are drawn first, so the number of threads changes nothing."""
        largest = len(self._records.rewards) - 1
        plans = [self._plan(effort, budget, price, hot, int(self.rng.integers(2**62))) for _ in starts]

        def run_chain(at: int) -> _Chain:
            records = Records(largest, self._max_rules(largest))
            run(self._rows, self._start, plans[at]._replace(n_moves=0), records)
            return _Chain(records, run(self._rows, starts[at], plans[at], records))

        chains = in_threads(run_chain, range(len(starts)))
        for chain in chains:
            self._records.absorb(chain.records)
        return chains

    def _worth(self) -> float:
        """What a comparison must gain to earn its place: enough to matter, and more than luck would give it."""
        rewards = self._records.rewards
        # Half a percent of the first loss matters to a reader, or among many classes 7% of one class's part.
        matters = -rewards[0] * min(0.005, 0.07 / self._n_classes)
        at_stake = max(-rewards.max(), 0) * min(1, 3 / self._n_classes)  # A comparison parts only a few classes.
        n_rows = self._effective_rows
        n_searched = min(int(self._sample.word_size.sum()), n_rows)
        sampling_luck = 0.9 * np.sqrt(at_stake / n_searched)  # Just under a standard error.
        lucky_rows = np.clip(n_rows / 50, 0.9, 2)  # Some comparison can nearly always pick off so many.
        return matters + max(sampling_luck, lucky_rows / n_rows)

    def _knee(self) -> int:
        return self._records.best_size(MAX_COMPARISONS, self._worth())


def with_best_outcomes(rules: RuleSet, data: Dataset) -> RuleSet:
    """Give each rule the majority or mean of its rows and count them. Drop the rules that then do nothing."""
    fired, target = rules.fired(data.table), data.target
    if isinstance(target, Labels):
        tally = cross_counts(fired, target.codes, len(rules), len(target.classes))
        weighted = cross_weights(fired, target.codes, len(rules), len(target.classes), data.weights)
        return with_majorities(rules, tally, target.classes, weighted)[0]
    sizes, slack = np.bincount(fired, minlength=len(rules)), _MEAN_SLACK * target.std()
    means = np.bincount(fired, target, len(rules)) / np.maximum(sizes, 1)
    outcomes = [float(shortest_decimal(mean - slack, np.nextafter(mean + slack, np.inf))) for mean in means]
    return RuleSet(working_rules(rules, outcomes, sizes)[0], "number", "prediction")


def with_majorities(
    rules: RuleSet, tally: Indices, classes: Sequence[Label], weighted: Floats | None = None
) -> tuple[RuleSet, Indices, Floats | None]:
    """As :func:`with_best_outcomes`, from rows and weights by rule and class. Also gives both for the new rules."""
    votes = tally if weighted is None else np.where(weighted.any(axis=1, keepdims=True), weighted, tally)
    working, kept = working_rules(rules, [classes[code] for code in votes.argmax(axis=1)], tally.sum(axis=1))
    weighted = None if weighted is None else np.add.reduceat(weighted, kept)
    tally = np.add.reduceat(tally, kept)
    return RuleSet(working, rules.task, rules.target).tallied(tally, classes, weighted), tally, weighted


def working_rules(rules: RuleSet, outcomes: Sequence[Outcome], sizes: Indices) -> tuple[tuple[Rule, ...], list[int]]:
    """The rules that answer some rows, with these outcomes, and their positions. The last takes over those like it."""
    kept = np.flatnonzero(sizes).tolist()
    while len(kept) > 1 and outcomes[kept[-2]] == outcomes[kept[-1]]:
        kept.pop()
    boxes = [*(rules[at].conditions for at in kept[:-1]), ()]
    return tuple(map(Rule, boxes, (outcomes[at] for at in kept), np.add.reduceat(sizes, kept))), kept

"""The box of a few columns that best sets one class apart from the rest, by F-beta.

A box has an F1 above ``f`` exactly when it earns more than ``f`` times the class's size, if each member inside earns
``2 - f`` and each other row inside loses ``f``, and likewise for any beta. So the search anneals a list of one rule
with those rewards, raises ``f`` to the score that it reached, and repeats (Dinkelbach's method).
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..data.labels import Label
from ..data.table import Table
from ..models.conditions import Conjunction, all_hold
from ..models.rule import Rule
from ..support.arrays import Floats, Mask
from .f_beta import f_beta, gains_inside
from .kernels import MAX_CONDITIONS, N_CONDITIONS, Schedule, Words
from .polish import polish_conjunction, standard_error
from .sample import Records, Sample, always, condition_pairs, run

SAMPLE = 12_000  # Rows enough to choose columns. Thresholds are then polished on all.

# These were found by trial. They trade F1 against the length of a rule, and against time.
_PRICE, _LUCK = 0.004, 0.4  # A comparison must add so much F1, and at least this share of one member's worth.
_MAX_COMPARISONS = 14
_HEATS, _WARM_START_HEATS, _COLD = (6.0, 4.0, 2.0, 0.3), (0.5, 0.2), 0.1  # Each round cools from its heat to _COLD.
_ROUNDING = 0.3  # More than for a list: a box has few thresholds to pay for, and is made to be read.
# Until a box reaches this F-beta, a crowded sample affords it only so many rounds, of so many moves.
_HOPELESS, _FEW_ROUNDS, _FEW_MOVES = 0.4, 2, 30
_COVERING_COLUMNS, _COVERING_EFFORT, _COVERING_F1 = 6, 60, 0.3  # A greedy list is only a start, so rough boxes serve.


@dataclass(frozen=True)
class BinnedBox:
    """A box in bins: the packed list of one rule and "otherwise", and its F-beta on the sample."""

    packed: Words
    score: float

    @property
    def columns(self) -> list[int]:
        return condition_pairs(self.packed[0])[:, 0].tolist()


def is_hopeless(sample: Sample, score: float) -> bool:
    """Whether a rule for one of very many classes is so poor that more work would only fit it to luck."""
    return sample.is_crowded and score < _HOPELESS


def search_box(
    sample: Sample,
    code: int,
    max_columns: int,
    rng: np.random.Generator,
    *,
    beta: float = 1.0,
    max_comparisons: int | None = None,
    start: BinnedBox | None = None,
    banned: Collection[int] = (),
    effort: int = 300,
) -> BinnedBox:
    """The best box for class ``code``, in ``effort`` moves a round. One from ``start`` can be kept off some columns."""
    is_member = np.arange(sample.word_class.max() + 1) == code
    members = sample.word_class == code
    share = float((sample.word_size * sample.word_weight)[members].sum())
    n_members = int(sample.word_size[members].sum())
    price = max(_PRICE, _LUCK / n_members) * 2 * share
    columns = np.array([at for at in range(len(sample.bins)) if at not in banned])
    if not len(columns):
        return BinnedBox(always(1), 0.0)
    current = BinnedBox(always(1), 0.5) if start is None else BinnedBox(_without(start.packed, banned), start.score)
    result, reached = BinnedBox(always(1), f_beta(share, 1, share, beta)), -np.inf  # At first, all rows.
    budget = min(max_comparisons or _MAX_COMPARISONS, _MAX_COMPARISONS)
    for turn, hot in enumerate(_HEATS if start is None else _WARM_START_HEATS):
        is_poor = is_hopeless(sample, (start or result).score)
        if is_poor and turn >= _FEW_ROUNDS:
            break
        records = Records(budget, 1)
        rows = sample.rewarded(np.array([gains_inside(is_member, current.score, beta), np.zeros(len(is_member))]))
        plan = Schedule(
            n_moves=min(effort, _FEW_MOVES) if is_poor else effort,
            budget=budget,
            max_rules=1,
            max_conditions=min(max_columns, MAX_CONDITIONS),
            price=price,
            least_price=price,
            hot=hot,
            cold=_COLD,
            seed=int(rng.integers(2**62)),
        )
        run(rows, current.packed, plan, records, columns)
        sizes = np.flatnonzero(records.lists[:, 0, N_CONDITIONS])
        shares = sample.shares(records.lists[sizes, 0])
        both, inside = shares.compress(members, axis=1).sum(axis=1).tolist(), shares.sum(axis=1).tolist()
        for at, size in enumerate(sizes.tolist()):
            score = f_beta(both[at], inside[at], share, beta)
            if (merit := score - size * price / (2 * share)) > reached:
                result, reached = BinnedBox(records.list_of(size), score), merit
        current = result
    return BinnedBox(sample.plainest(result.packed, banned), result.score)


def covering(sample: Sample, most_rules: int, most_comparisons: int, rng: np.random.Generator) -> Words:
    """A packed list made greedily: each class in turn, largest first, takes its best box among the rows still left."""
    shares = np.bincount(sample.word_class, sample.word_size * sample.word_weight)
    largest, *others = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)].tolist()
    rules, size = [], 0
    for code in others[:most_rules]:
        if size >= most_comparisons:
            break
        if not sample.word_size[sample.word_class == code].any():
            continue
        box = search_box(sample, code, _COVERING_COLUMNS, rng, effort=_COVERING_EFFORT)
        if len(box.packed) > 1 and box.score > _COVERING_F1:
            rules.append(np.r_[code, box.packed[0, N_CONDITIONS:]])
            sample = sample.among(~sample.passing(box.packed)[0])
            size += sum(test.n_comparisons for test in sample.conditions(box.packed[0]))
    return np.vstack([*rules, always(largest)])


def polish_box(sample: Sample, box: BinnedBox, table: Table, gains: Floats) -> Conjunction:
    """The box as conditions, with short thresholds fitted to all rows. ``gains`` is what each earns inside."""
    if not (found := sample.conditions(box.packed[0])):
        return ()
    slack = _ROUNDING * standard_error(all_hold(found, table), gains)
    return polish_conjunction(found, table, gains, slack) or ()


def count_rule(
    conditions: Conjunction, table: Table, members: Mask, label: Label, weights: Floats | None = None
) -> Rule:
    """The conditions as a rule, with its rows counted."""
    inside = all_hold(conditions, table)
    sets = (inside, inside & members, members)
    n_rows, n_right, n_outcome = (int(np.count_nonzero(rows)) for rows in sets)
    if weights is None:
        return Rule(conditions, label, n_rows, n_right, n_outcome)
    answered, right, of_outcome = (float(weights[rows].sum()) for rows in sets)
    return Rule(conditions, label, n_rows, n_right, n_outcome, (answered, right, of_outcome))


def best_box(table: Table, members: Mask, label: Label, max_columns: int, rng: np.random.Generator) -> Rule:
    """The rule of at most ``max_columns`` columns that best tells ``members`` from the other rows."""
    sample = Sample.draw(table, members.astype(np.intp), SAMPLE, rng)
    box = search_box(sample, 1, max_columns, rng)
    return count_rule(polish_box(sample, box, table, gains_inside(members, box.score)), table, members, label)


def _without(packed: Words, columns: Collection[int]) -> Words:
    """A packed box without its conditions on these columns."""
    pairs = condition_pairs(packed[0])
    pairs = pairs[~np.isin(pairs[:, 0], list(columns))]
    if not len(pairs):
        return always(1)
    result = packed.copy()
    result[0, N_CONDITIONS] = len(pairs)
    condition_pairs(result[0])[:] = pairs
    return result

import numpy as np
import pytest

from clusterwhy.data.loading import load_table
from clusterwhy.models.conditions import all_hold
from clusterwhy.search.kernels import N_CONDITIONS, OUTCOME, Schedule
from clusterwhy.search.polish import find_good_cuts
from clusterwhy.search.sample import Records, Sample, always, run


@pytest.mark.parametrize(("max_rules", "ordered"), [(1, False), (3, False), (6, False), (6, True)])
def test_each_recorded_list_earns_what_a_plain_count_gives(max_rules, ordered):
    rng = np.random.default_rng(max_rules)
    x, z = rng.normal(size=(2, 500))
    colour = rng.choice(list("abcde"), 500)
    classes = (x + rng.normal(size=500) > 0) + 2 * np.isin(colour, ["a", "d"]) * (z > -1)
    table = load_table({"x": np.where(rng.random(500) < 0.1, np.nan, x), "z": z, "colour": colour}).table
    rewards = np.eye(4)[:2] if max_rules == 1 else np.eye(4)
    sample, records = Sample.draw(table, classes, 500, rng), Records(12, max_rules)
    plan = Schedule(3000, 8, max_rules, max_conditions=3, price=0.01, least_price=0.001, hot=1, cold=0.1, seed=7)
    run(sample.rewarded(rewards), always(1), plan._replace(ordered=ordered), records)

    sizes = np.flatnonzero(records.rewards > -np.inf)
    assert len(sizes) > 2
    for size in sizes:
        answers = np.full(500, -1)
        for rule in records.list_of(size)[::-1]:
            assert rule[N_CONDITIONS] <= 3
            answers[all_hold(sample.conditions(rule), table)] = rule[OUTCOME]
        assert answers.min() >= 0
        assert records.rewards[size] == pytest.approx(rewards[answers, classes].mean())


@pytest.mark.parametrize("seed", range(20))
def test_good_cuts_are_the_longest_run_round_the_best_within_the_slack(seed):
    rng = np.random.default_rng(seed)
    values, gains, slack = rng.integers(15, size=60), rng.normal(size=60), rng.uniform(0, 4)
    distinct = np.unique(values)
    earned = [gains[values <= cut].sum() for cut in distinct[:-1]]
    low = high = np.argmax(earned)
    while low > 0 and earned[low - 1] >= max(earned) - slack:
        low -= 1
    while high + 1 < len(earned) and earned[high + 1] >= max(earned) - slack:
        high += 1

    places, beats_no_cut = find_good_cuts(values, gains, slack)
    assert values[places].tolist() == distinct[low : high + 2].tolist()
    assert beats_no_cut == (max(earned) >= max(0, gains.sum()))

"""The optimal solver against a search that tries every set of boxes, and shares no code with it."""

from itertools import chain, combinations, combinations_with_replacement, permutations, product

import numpy as np
import pandas as pd
import pytest

from clusterwhy import BEEF, InputError

COUNTS = ("overlap", "impurity", "exclusion")
PRIORITIES = list(permutations(COUNTS))


def bits(mask):
    return sum(1 << int(row) for row in np.flatnonzero(mask))


def choices(cells, ends=None):
    """The sets of rows that one column's condition can pass, as bits."""
    values = sorted(cells.dropna().unique())
    if cells.dtype.kind not in "if" or len(values) <= 2:
        sets = chain.from_iterable(combinations(values, size) for size in range(len(values) + 1))
        found = {bits(cells.isin(chosen)) for chosen in sets}
    else:
        found = {0} | {bits(cells.between(*pair)) for pair in combinations(values if ends is None else ends, 2)}
    return found | {rows | bits(cells.isna()) for rows in found}


def valid_boxes(options, y):
    """Each box's rows, and those of them that lack its label."""
    members, boxes = [bits(y == label) for label in np.unique(y)], {-1}
    for passing in options:
        boxes = {box & rows for box in boxes for rows in passing}
    found = set()
    for box in boxes:
        *others, most = sorted(members, key=lambda rows: (rows & box).bit_count())
        if (most & box).bit_count() > max([(rows & box).bit_count() for rows in others], default=0):
            found.add((box, box & ~most))
    return sorted(found)


def costs(answers, n_rows):
    """Overlap, impurity and exclusion, for an array of (answers, boxes, 2)."""
    rows, foreign = answers[..., 0], answers[..., 1]
    overlap = np.zeros(len(answers), int)
    for first, second in combinations(rows.T, 2):
        overlap += np.bitwise_count(first & second)
    impurity, covered = (np.bitwise_count(np.bitwise_or.reduce(part, axis=1)).astype(int) for part in (foreign, rows))
    return np.column_stack([overlap, impurity, n_rows - covered])


def every_answer(boxes, n_boxes):
    picks = np.fromiter(chain.from_iterable(combinations_with_replacement(range(len(boxes)), n_boxes)), int)
    return np.array(boxes, int).reshape(-1, 2)[picks.reshape(-1, n_boxes)]


def every_cost(X, y, n_boxes, width, fixed=(), per_box=False):
    subsets = [names for names in combinations(X, width) if set(fixed) <= set(names)]
    pools = [valid_boxes([choices(X[name]) for name in names], y) for names in subsets]
    pools = [sorted(set(chain(*pools)))] if per_box else pools
    found = np.vstack([costs(every_answer(pool, n_boxes), len(y)) for pool in pools])
    return set(map(tuple, np.array(np.unravel_index(np.unique(found @ [10_000, 100, 1]), (100,) * 3)).T.tolist()))


def least(found, priority):
    return min(found, key=lambda cost: [cost[COUNTS.index(name)] for name in priority])


def printed_cost(boxes, X, y):
    answer = [(bits(box.covers(X)), bits(box.covers(X) & (y != box.outcome))) for box in boxes]
    return tuple(costs(np.array([answer]), len(y))[0])


def random_problem(seed):
    rng = np.random.default_rng(seed)
    n_boxes = int(rng.choice([1, 2, 2, 3]))
    n_rows = 9 if n_boxes == 3 else 12
    X = pd.DataFrame({name: rng.integers(0, rng.integers(3, 7), n_rows) / 2 for name in "abc"})
    X.iloc[:2] = [[0.0] * 3, [1.0] * 3]
    if seed % 2:
        X.loc[2 + rng.choice(n_rows - 2, 2), "a"] = np.nan
        X["b"] = ["p", "q", *rng.choice(["p", "q", "r", None], n_rows - 2)]
    width = int(rng.choice([1, 2, 2, 2, 3]))
    return X, rng.integers(0, rng.integers(2, 4), n_rows), n_boxes, width, ("c",) if rng.random() < 0.3 else ()


def check_problem(seed, per_box):
    X, y, n_boxes, width, fixed = random_problem(seed)
    found = every_cost(X, y, n_boxes, width, fixed, per_box)
    for priority in PRIORITIES:
        strategy = "weak" if seed % 3 else "heuristic"
        model = BEEF(n_boxes, width, fixed, priority, "optimal", None, features_per_box=per_box, strategy=strategy)
        if not found:
            with pytest.raises(InputError, match="infeasible"):
                model.fit(X, y)
            continue
        model.fit(X, y)
        assert model.optimal_
        assert model.cost_ == model.bound_ == printed_cost(model.boxes_, X, y) == least(found, priority), priority
        assert len(model.boxes_) == n_boxes
        assert all(len(box.columns) == width and set(fixed) <= set(box.columns) for box in model.boxes_)
        assert per_box or len({box.columns for box in model.boxes_}) == 1


@pytest.mark.parametrize("per_box", [False, True], ids=["shared features", "features per box"])
@pytest.mark.parametrize("seed", range(12))
def test_the_optimum_is_that_of_exhaustive_search_under_all_six_priorities(seed, per_box):
    check_problem(seed, per_box)


@pytest.mark.parametrize("seed", range(8))
def test_the_approximate_mode_finds_the_best_boxes_within_the_fringes(seed):
    rng = np.random.default_rng(seed)
    y, fringe = np.arange(14) % 2, rng.choice([0.25, 0.5])
    X = pd.DataFrame({name: rng.integers(0, 9, 14) + 2.0 * y for name in "abc"})

    def outer(own):
        return sorted({v for v in own if min(v - own.min(), own.max() - v) < fringe * (own.max() - own.min())})

    found = set()
    for names in combinations(X, 2):
        pools = [valid_boxes([choices(X[name], outer(X[name][y == k])) for name in names], y) for k in (0, 1)]
        found |= set(map(tuple, costs(np.array(list(product(*pools))).reshape(-1, 2, 2), 14).tolist()))
    for priority in PRIORITIES:
        model = BEEF(priority=priority, approximate=True, fringe=fringe).fit(X, y)
        assert model.cost_ == model.bound_ == least(found, priority), priority
        assert not model.optimal_


@pytest.mark.parametrize("seed", range(6))
def test_every_optimal_solution_is_found_once(seed):
    X, y, _, _, _ = random_problem(seed)
    priority = PRIORITIES[seed]
    best, expected = least(every_cost(X, y, 2, 2), priority), set()
    for names in combinations(X, 2):
        answers = every_answer(valid_boxes([choices(X[name]) for name in names], y), 2)
        ties = answers[(costs(answers, len(y)) == best).all(axis=1), :, 0]
        expected |= {(names, *sorted(rows)) for rows in ties.tolist()}
    model = BEEF(2, 2, priority=priority, n_solutions=len(expected) + 1).fit(X, y)
    found = [(boxes[0].columns, *sorted(bits(box.covers(X)) for box in boxes)) for boxes in model.solutions_]
    assert sorted(found) == sorted(expected)
    assert "there is no other" in model.notes_[2]


@pytest.mark.parametrize("seed", range(6))
def test_packing_many_rows_agrees_with_exhaustive_search(seed):
    """Forty rows and more boxes than labels, so that the linear program and pure.lp have work to do."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(0, 8, (40, 2)), columns=["a", "b"])
    y = ((X.a - 3.5) ** 2 + (X.b - 3.5) ** 2 + rng.normal(0, 4, 40) > 9).to_numpy()
    pure = [rows for rows, foreign in valid_boxes([choices(X.a), choices(X.b)], y) if not foreign]
    pure.sort(key=int.bit_count, reverse=True)

    def most(n_boxes, boxes, held, best):
        for at, box in enumerate(boxes):
            if held + n_boxes * box.bit_count() <= best:
                break
            if n_boxes == 1:
                return held + box.bit_count()
            best = most(n_boxes - 1, [b for b in boxes[at:] if not b & box], held + box.bit_count(), best)
        return best

    model = BEEF(5, 2).fit(X, y)
    assert (model.optimal_, model.cost_) == (True, (0, 0, 40 - most(5, pure, 0, 0)))

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import train_test_split

import clusterwhy as cw
from clusterwhy.data.loading import load_table, read_columns
from clusterwhy.methods.exact_cream.boxes import annealed_boxes
from clusterwhy.methods.exact_cream.estimators import make_root
from clusterwhy.models.conditions import Interval, all_hold
from clusterwhy.models.rule import Linear, Split
from clusterwhy.models.simplify import implies

FLOWERS, SPECIES = load_iris(return_X_y=True, as_frame=True)
both = pytest.mark.parametrize("method", [cw.ExACT, cw.CREAM])


@both
def test_three_short_rules_classify_held_out_iris(method):
    scores = []
    for seed in range(100, 110):
        train, test, known, truth = train_test_split(FLOWERS, SPECIES, stratify=SPECIES, random_state=seed)
        model = method(max_rules=3).fit(train, known)
        assert len(model.rules_) == 3 and max(rule.n_comparisons for rule in model.rules_) <= 4
        scores.append(model.score(test, truth))
    assert np.mean(scores) >= 0.93


def test_exact_finds_the_species_without_a_target():
    labels = cw.ExACT().fit_predict(FLOWERS)
    assert set(labels) == {0, 1, 2} and adjusted_rand_score(SPECIES, labels) > 0.65


def test_one_split_of_exact_parts_a_ring_from_its_core():
    X, y = make_circles(600, factor=0.25, noise=0.04, random_state=0)
    assert cw.ExACT(max_depth=1).fit(X).score(X, y) > 0.95


@pytest.mark.data
@pytest.mark.parametrize(("method", "name"), [(cw.ExACT, "ring"), (cw.CREAM, "twodiamonds")])
def test_one_split_parts_the_known_shapes(shared, method, name):
    X = pd.read_csv(shared / "shapes" / f"{name}.csv")
    y = X.pop("label")
    assert adjusted_rand_score(y, method(max_depth=1).fit_predict(X)) >= 0.9


def test_the_boxes_of_exact_nest():
    X, _ = make_blobs(400, centers=6, random_state=3)
    model = cw.ExACT(max_depth=4, error_threshold=0).fit(X)
    assert 3 <= len(model.rules_) <= 5
    for rules in (model.rules_, model.tight_rules_):
        assert all(implies(rules[at].conditions, rules[at + 1].conditions) for at in range(len(rules) - 1))


@both
def test_list_and_tree_agree_on_random_points(method):
    X, _ = make_blobs(300, n_features=3, centers=6, random_state=1)
    rules = method(max_depth=3, error_threshold=0).fit(X).rules_
    points = np.random.default_rng(0).uniform(-14, 14, (200, 3))
    table, walked = read_columns(points, rules.inputs), []
    for row in range(len(points)):
        node = rules.tree
        while isinstance(node, Split):
            node = node.yes if all_hold(node.conditions, table)[row] else node.no
        walked.append(node.outcome)
    assert 3 <= len(rules) <= 8 and walked == rules.predict(points).tolist()


@both
def test_tight_boxes_bound_every_column_and_keep_the_answers(method):
    model = method().fit(FLOWERS, SPECIES)
    assert np.array_equal(model.tight_rules_.predict(FLOWERS), model.labels_)
    inside = FLOWERS[model.tight_rules_[0].covers(FLOWERS)]
    found = {test.column.name: (test.low, test.high) for test in model.tight_rules_[0].conditions}
    assert found == {name: (values.min(), values.max()) for name, values in inside.items()}


def test_tight_rules_follow_the_last_fit_and_not_later_changes_to_its_rows():
    X = FLOWERS.to_numpy(copy=True)
    model = cw.CREAM().fit(X, SPECIES)
    expected = model.tight_rules_
    assert model.fit(X[::2], SPECIES[::2]).tight_rules_ != expected
    model.fit(X, SPECIES)
    X[:] = 0
    assert model.tight_rules_ == expected and not hasattr(cw.CREAM(), "tight_rules_")


def test_a_pickle_holds_the_tight_rules_and_not_the_training_rows():
    X, y = make_blobs(300, random_state=0)
    saved = pickle.dumps(cw.CREAM().fit(X, y))
    assert sum(value.tobytes() in saved for value in X.ravel()) == 0
    assert pickle.loads(saved).tight_rules_ == cw.CREAM().fit(X, y).tight_rules_


def test_cream_takes_the_candidate_with_the_fewest_mistakes():
    X, y = make_blobs(200, centers=4, cluster_std=3, random_state=2)
    root = make_root(cw.CREAM(), load_table(X).table, y)

    def mistakes(box):
        inside = all_hold(box, root.task.table)
        return sum(len(side) - np.bincount(side).max() for side in (y[inside], y[~inside]))

    rng = np.random.default_rng([root.task.seed, 0])
    counts = [mistakes(box) for _, box in annealed_boxes(root.task, root.rows, rng)]
    assert len(set(counts)) > 2 and mistakes(root.division.box) == min(counts)


def test_depth_never_adds_mistakes_to_cream():
    X, y = make_blobs(300, centers=6, cluster_std=2.5, random_state=4)
    scores = [cw.CREAM(depth, 0).fit(X, y).score(X, y) for depth in (1, 2, 3, 4)]
    assert scores == sorted(scores) and scores[0] < scores[-1]


@both
def test_constants_and_formulas_recover_a_step(method):
    X = np.random.default_rng(0).uniform(0, 10, (400, 2))
    is_low = X[:, 0] <= 4
    constants = method(max_depth=1).fit(X, np.where(is_low, 2.5, 7.5))
    assert {rule.outcome for rule in constants.rules_} == {2.5, 7.5}
    y = np.where(is_low, 2 * X[:, 1], 60 - 3 * X[:, 1])
    formulas = method(max_depth=1, error_threshold=0.01, output="linear").fit(X, y)
    assert all(isinstance(rule.outcome, Linear) for rule in formulas.rules_)
    assert formulas.predict(X) == pytest.approx(y, abs=1e-6)


@both
def test_a_change_of_unit_changes_the_bounds_and_no_answer(method):
    metres, millimetres = (method().fit(FLOWERS * unit, SPECIES) for unit in (1, 1000))
    assert np.array_equal(metres.labels_, millimetres.labels_) and str(metres.rules_) != str(millimetres.rules_)


def test_a_long_table_is_split_as_well_as_a_sample_of_it():
    X, y = make_blobs(30_000, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
    assert cw.CREAM(max_rules=3).fit(X).score(X, y) > 0.995


def test_one_class_gives_one_rule():
    assert str(cw.CREAM().fit(FLOWERS, ["iris"] * 150).rules_) == "always iris"


def test_a_row_is_told_which_earlier_boxes_it_escaped():
    reason = cw.CREAM().fit(FLOWERS, SPECIES).explain(FLOWERS.iloc[0])
    assert reason.outcome == 0 and len(reason.escaped) == reason.position > 0


@pytest.mark.parametrize(
    ("boxes", "otherwise", "n_right"),
    [
        (
            {2: [(5.7, 7.9), (2.5, 3.8), (4.8, 6.9), (1.6, 2.5)], 1: [(4.9, 7.9), (2.2, 3.8), (3, 6.9), (0.9, 2.5)]},
            0,
            141,
        ),
        ({1: [(5, 7), (2, 3.4), (3, 5.2), (0.9, 1.7)], 0: [(4.3, 5.8), (2.3, 4.4), (0.9, 2), (0, 0.7)]}, 2, 146),
    ],
)
def test_the_published_rules_score_as_published(boxes, otherwise, n_right):
    columns = load_table(FLOWERS).table.columns
    rules = [
        cw.Rule([Interval(column, *ends, low_closed=True) for column, ends in zip(columns, box, strict=True)], label)
        for label, box in boxes.items()
    ]
    assert np.sum(cw.RuleSet([*rules, cw.Rule((), otherwise)], "label").predict(FLOWERS) == SPECIES) == n_right

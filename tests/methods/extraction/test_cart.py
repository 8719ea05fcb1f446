import numpy as np
import pytest
from black_boxes import by_disjoint, sectors, square, wave
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import clusterwhy as cw
from clusterwhy.models.rule import Split


def by_tree(node, row):
    while isinstance(node, Split):
        node = node.yes if cw.Rule(node.conditions, 0).covers(row[None])[0] else node.no
    return node.outcome


@pytest.mark.parametrize("model", [sectors, wave])
def test_tree_disjoint_rules_and_list_agree_also_on_the_thresholds(model):
    cart = cw.CART(model, max_depth=4).fit(square())
    X = square(200, seed=1)
    bounds = [
        (c.column.position, at) for rule in cart.disjoint_rules_ for c in rule.conditions for _, at in c.comparisons
    ]
    for row, (position, at) in zip(X, bounds, strict=False):
        row[position] = at
    assert cart.predict(X).tolist() == by_disjoint(cart.disjoint_rules_, X).tolist()
    assert cart.predict(X).tolist() == [by_tree(cart.tree_, row) for row in X]


@pytest.mark.parametrize(("depth", "n_leaves", "least"), [(3, None, 1), (None, 7, 1), (5, None, 20), (None, None, 1)])
@pytest.mark.parametrize(("model", "peer"), [(sectors, DecisionTreeClassifier), (wave, DecisionTreeRegressor)])
def test_training_fidelity_is_scikit_learns(model, peer, depth, n_leaves, least):
    X = square(150)
    tree = peer(max_depth=depth, max_leaf_nodes=n_leaves, min_samples_leaf=least, random_state=0).fit(X, model(X))
    assert cw.CART(model, depth, n_leaves, least).fit(X).score(X) == pytest.approx(tree.score(X, model(X)), abs=1e-6)


def test_simplifying_shortens_the_list_and_changes_no_answer():
    X, new = square(), square(2000, seed=1)
    short, long = (cw.CART(sectors, min_samples_leaf=30, simplify=simplify).fit(X).rules_ for simplify in (True, False))
    assert short.n_comparisons < long.n_comparisons
    assert np.array_equal(short.predict(new), long.predict(new))


def test_the_task_comes_from_the_model_or_a_parameter():
    X = square()
    y = np.digitize(X[:, 0], [-0.5, 0, 0.5])
    assert cw.CART(DecisionTreeRegressor().fit(X, y)).fit(X).rules_.task == "number"
    assert cw.CART(DecisionTreeClassifier().fit(X, y)).fit(X).rules_.task == "label"
    assert cw.CART(output="constant").fit(X, y).rules_.task == "number"


def test_categories_are_tested_by_name(frame):
    table = frame({"plan": ["basic", "plus", "pro", None] * 10})
    assert str(cw.CART().fit(table, [0, 1, 0, 0] * 10).rules_.plain) == "if plan is plus then 1\nelse 0"

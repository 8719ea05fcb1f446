import pickle

import numpy as np
import pandas as pd
import pytest
from black_boxes import Recorder, sectors, square, wave
from sklearn.cluster import KMeans
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import clusterwhy as cw
from clusterwhy.methods.extraction.inquiry import query_model
from clusterwhy.models.rule import Linear

FLOORS = {
    "iris": {"CART": 0.97, "Trepan": 0.92, "GridEx": 0.92, "CReEPy": 0.86, "REAL": 0.86},
    "diabetes": {"GridEx": 0.69, "GridREx": 0.79, "CReEPy": 0.38, "ITER": 0.38},
}


@pytest.fixture(scope="module")
def forests():
    found = {}
    for name, load, forest in (
        ("iris", load_iris, RandomForestClassifier),
        ("diabetes", load_diabetes, RandomForestRegressor),
    ):
        train, test, known, _ = train_test_split(*load(return_X_y=True, as_frame=True), random_state=0)
        found[name] = forest(random_state=0).fit(train, known), train, test
    return found


@pytest.mark.parametrize(("name", "method"), [(name, method) for name in FLOORS for method in FLOORS[name]])
def test_default_settings_reach_psykes_fidelity(forests, name, method):
    model, train, test = forests[name]
    assert getattr(cw, method)(model).fit(train).score(test) >= FLOORS[name][method]


@pytest.mark.parametrize(
    ("name", "tree", "budget"), [("iris", DecisionTreeClassifier, 4), ("diabetes", DecisionTreeRegressor, 8)]
)
def test_the_default_is_as_faithful_as_cart_with_twice_the_splits(forests, name, tree, budget):
    model, train, test = forests[name]
    rules = cw.extract(model, train, max_comparisons=budget)
    cart = tree(max_leaf_nodes=2 * budget + 1, random_state=0).fit(train, model.predict(train))
    assert rules.n_comparisons <= budget
    assert rules.score(test, model) >= cart.score(test, model.predict(test))
    assert sum(rule.n_rows for rule in rules) == len(train)


def test_queries_find_a_threshold_that_the_rows_leave_open():
    X = square(40, 3)

    def model(rows):
        return rows[:, 1] > 0.372

    asked, saved = (cw.extract(given, X)[0].conditions[0].comparisons[0][1] for given in (model, model(X)))
    assert asked == 0.372 != saved


def test_steps_get_constants_and_slopes_get_formulas():
    X, new = square(), square(seed=1)
    steps = cw.extract(lambda rows: 2.5 * (rows[:, 0] > 0.25) + 7 * (rows[:, 1] > -0.5), X)
    assert sorted(rule.outcome for rule in steps) == pytest.approx([0, 2.5, 7, 9.5], abs=0.02)

    def tent(rows):
        return np.abs(rows[:, 0] - 0.3) + 2 * rows[:, 1]

    formulas = cw.extract(tent, X)
    assert sorted(rule.outcome.terms[0].coefficient for rule in formulas) == pytest.approx([-1, 1], abs=0.01)
    assert formulas.score(new, tent) > 0.9999
    assert not any(isinstance(rule.outcome, Linear) for rule in cw.extract(tent, X, output="constant"))


@pytest.mark.parametrize("output", ["constant", "linear"])
def test_a_larger_budget_is_kept_and_used(output):
    X, new = square(), square(seed=1)
    found = {budget: cw.extract(wave, X, max_comparisons=budget, output=output) for budget in (0, 2, 7)}
    assert all(rules.n_comparisons <= budget for budget, rules in found.items())
    assert found[0].score(new, wave) < found[2].score(new, wave) < found[7].score(new, wave)


def test_formulas_find_their_columns_among_many_and_follow_a_category():
    table = pd.DataFrame(square(600, 40)).add_prefix("c").assign(plan=["a", "b", "c"] * 200)

    def model(rows):
        return np.where(rows.plan == "b", 5 + rows.c31, -2 * rows.c7)

    rules = cw.extract(model, table, output="linear")
    assert str(rules.plain) == "if plan is b then 5 + 1 * c31\nelse 0 - 2 * c7"


def test_scores_say_what_they_are_measured_against():
    X = square()
    rules = cw.extract(sectors, X, "cart")
    assert repr(rules.score(X, sectors)).startswith("fidelity")
    assert repr(rules.score(X, sectors(X))).startswith("accuracy")


def test_the_result_counts_its_queries_and_is_an_ordinary_rule_set(tmp_path):
    model = Recorder(sectors)
    rules = cw.extract(model, square(100))
    assert (rules.n_queries, len(model.tables)) == (model.n_rows, 3)
    rules.save(tmp_path / "rules.json")
    loaded = cw.load(tmp_path / "rules.json")
    assert loaded == rules == pickle.loads(pickle.dumps(rules))
    assert not loaded != rules  # noqa: SIM202
    assert (str(loaded), hash(loaded), loaded.to_sql()) == (str(rules.plain), hash(rules), rules.to_sql())


def test_a_clusterer_gives_clusters():
    X = square()
    rules = cw.extract(KMeans(3, n_init=1, random_state=0).fit(X), X, "CART")
    assert (rules.task, rules.target) == ("cluster", "cluster")


@pytest.mark.parametrize("model", [sectors, wave])
def test_the_number_of_threads_changes_nothing(model, monkeypatch):
    found = set()
    for threads in "13":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        found.add(cw.extract(model, square(60), max_comparisons=4))
    assert len(found) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "trepn"}, "Did you mean 'trepan'"),
        ({"method": "cart", "max_comparisons": 5}, "Only the method 'auto'"),
        ({"method": "cart", "output": "linear"}, "CART cannot give linear outputs"),
        ({"max_comparisons": -1}, "max_comparisons must be a whole number"),
        ({"output": "liner"}, "Did you mean 'linear'"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(cw.InputError, match=message):
        cw.extract(wave, square(), **settings)


@pytest.mark.data
def test_every_regression_method_follows_a_forest_on_the_power_plant(shared):
    table = cw.read_table(shared / "files" / "Folds5x2_pp.xlsx")
    model = RandomForestRegressor(10, random_state=0).fit(table.drop("PE"), table["PE"])
    found = cw.compare(model, table.drop("PE"))
    assert (found["method"][0], len(found)) == ("auto", 6)
    assert found["fidelity"].min() > 0.8


@pytest.mark.peer
def test_xgboost_is_asked_in_its_own_categories():
    from xgboost import XGBClassifier

    table = pd.DataFrame({"x": square()[:, 0], "plan": pd.Categorical(["c", "a", "b", None] * 100, ["c", "b", "a"])})
    model = XGBClassifier(n_estimators=10, enable_categorical=True, n_jobs=1)
    model.fit(table, (table.plan == "a") & (table.x > 0))
    for method in ("auto", "trepan", "gridex"):
        assert cw.extract(model, table, method).score(table, model) > 0.99


def test_printed_rules_show_their_counts_and_say_which_rows_the_fidelity_is_of():
    X = square(400)
    truth = np.where(X[:, 0] > 0.9, "a", sectors(X))
    rules = cw.extract(sectors, X, "cart", truth=truth)
    lines = str(rules).splitlines()
    assert [int(line.split()[1]) for line in lines[1 : len(rules) + 1]] == np.bincount(rules.fired(X)).tolist()
    assert f"model: {np.mean(rules.predict(X) == sectors(X)):.1%} of 400 fitted rows" in str(rules)
    assert f"truth: {np.mean(rules.predict(X) == truth):.1%}.\nNo rows were held out" in str(rules)
    assert str(cw.CART(sectors).fit(X).rules_).splitlines()[: len(rules) + 1] == lines[: len(rules) + 1]
    found = cw.compare(sectors, X, methods=["cart"])
    assert f"model: {found['fidelity'][0]:.1%} of 100 held-out rows" in str(found.rules["cart"])


def test_printed_rules_can_be_typed_back_with_their_figures():
    X = square(400)
    rules = cw.extract(sectors, X, protected=pd.DataFrame({"sex": ["F", "M"] * 200}))
    typed = cw.explain(X, sectors(X)).with_rules(str(rules))
    assert [rule.conditions for rule in typed.rules] == [rule.conditions for rule in rules]


@pytest.fixture(scope="module")
def tickets():
    rng = np.random.default_rng(0)
    words = [f"w{first}{second}" for first in "abcdefghijklmn" for second in "abcdefghijklmn"]
    notes = [" ".join([*rng.choice(words, 8), *rng.choice(["refund", "", ""], 1)]) for _ in range(400)]
    channels = [
        ";".join(rng.choice(["web", "app", "shop", "phone", "post"], n, False)) for n in rng.integers(1, 4, 400)
    ]
    return pd.DataFrame({"notes": notes, "channels": channels, "age": rng.integers(18, 80, 400)})


def urgent(rows):
    return (rows.notes.str.contains("refund") & rows.channels.str.contains("app")).to_numpy()


@pytest.mark.parametrize("method", ["auto", "cart"])
def test_rules_test_words_and_choices(tickets, method):
    rules = cw.extract(urgent, tickets, method, kinds={"notes": "text"})
    assert {column.name for column in rules.inputs} == {"notes has refund", "channels includes app"}
    assert rules.predict(tickets).tolist() == urgent(tickets).tolist()


def test_methods_that_draw_columns_take_whole_cells_beside_those_that_take_choices(tickets):
    table = tickets.drop(columns="notes").assign(channels=tickets.channels.str.split(";").map(sorted).str.join(";"))
    found = cw.compare(lambda rows: rows.channels.str.contains("app"), table, methods=["auto", "gridex"])
    assert found.rules["auto"].inputs[0].term == "app"
    assert found.rules["gridex"].inputs[0].kind == "category"
    assert found["fidelity"].min() > found.baseline + 0.2


@pytest.mark.parametrize(
    ("model", "needed"),
    [
        (lambda X: 10 * X[:, 0] + 0.2 * X[:, 7] + 0.1 * X[:, 150], {0, 7, 150}),
        (lambda X: X[:, 0] + 9 * (X[:, 40] > 0.99) * (X[:, 0] > 0.4), {0, 40}),
        (lambda X: X[:, 5] + 3 * X[:, 60] * X[:, 61], {5, 60, 61}),
    ],
    ids=["weak beside strong", "in a tail", "a product"],
)
def test_screening_keeps_the_columns_that_move_a_number(model, needed):
    X = np.random.default_rng(0).uniform(-1, 1, (3000, 200))
    assert needed <= {column.position for column in query_model(model, X).oracle.screen_columns(6).table.columns}

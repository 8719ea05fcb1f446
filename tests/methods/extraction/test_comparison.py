import numpy as np
import pytest
from black_boxes import Recorder, sectors, square, wave
from matplotlib import pyplot

import clusterwhy as cw


@pytest.fixture(scope="module")
def compared():
    model = Recorder(sectors)
    return cw.compare(model, square(), np.full(400, "a")), model


def test_the_methods_are_those_that_suit(compared):
    assert set(compared[0]["method"]) == {"auto", "cart", "creepy", "gridex", "iter", "real", "trepan"}
    assert set(cw.compare(wave, square(100))["method"]) == {"auto", "cart", "creepy", "gridex", "gridrex", "iter"}
    assert set(cw.compare(sectors(square()), square())["method"]) == {"auto", "cart", "creepy"}


def test_the_figures_are_those_of_the_rules_on_rows_that_they_never_saw(compared):
    found, model = compared
    X = square()
    assert found["fidelity"].is_sorted(descending=True)
    assert (found["queries"] - 300).sum() + 400 == model.n_rows
    for row in found.table.to_dicts():
        rules = found.rules[row["method"]]
        n_right = (rules.predict(X) == sectors(X)).sum() - sum(rule.n_right for rule in rules)
        n_a = (rules.predict(X) == "a").sum() - sum(rule.n_rows for rule in rules if rule.outcome == "a")
        assert (row["fidelity"], row["accuracy"]) == pytest.approx((n_right / 100, n_a / 100))
        assert (row["rules"], row["comparisons"]) == (len(rules), rules.n_comparisons)
        assert 0 <= row["model_seconds"] < row["seconds"]
    assert "on 100 rows held out" in str(found)


def test_the_plot_has_each_method_on_both_axes(compared):
    found = compared[0]
    by_size, by_time = found.plot()
    for ax, name in ((by_size, "comparisons"), (by_time, "seconds")):
        assert [tuple(line.get_xydata()[0]) for line in ax.lines] == found.table[name, "fidelity"].rows()
    assert [text.get_text() for text in by_time.get_legend().texts] == found["method"].to_list()
    pyplot.close(by_size.figure)


def test_own_settings_and_protected_columns():
    deep = cw.CART(max_depth=6)
    found = cw.compare(wave, square(), methods={"deep": deep, "usual": "cart"}, protected=1)
    assert len(found.rules["usual"]) <= 8 < len(found.rules["deep"])
    assert all(rules.columns == ("x0",) for rules in found.rules.values())
    assert not hasattr(deep, "rules_")


def test_mistakes_are_named():
    with pytest.raises(cw.InputError, match="GridREx imitates regressors"):
        cw.compare(sectors, square(), methods=["gridrex"])
    with pytest.raises(cw.InputError, match="at least 12"):
        cw.compare(sectors, square(5))

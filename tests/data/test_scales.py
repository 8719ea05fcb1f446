"""A number on another scale, in another currency or in another century is never taken for the fitted one."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import clusterwhy as cw
from clusterwhy.data.loading import load_table

AMOUNTS = list(range(2, 100))


def above(cells, bound):
    column = load_table(pl.DataFrame({"x": cells}), screen=False).table.columns[0]
    return cw.RuleSet((cw.Rule((cw.Interval(column, low=bound),), 1), cw.Rule((), 0)))


def answers(rules, cells):
    rows = pl.DataFrame({"x": cells})
    found = rules.predict(rows).tolist()
    assert rules.apply(rows.lazy()).collect()["cluster"].to_list() == found
    return found


def assert_refused(rules, cells, words):
    rows = pl.DataFrame({"x": cells})
    with pytest.raises(cw.InputError, match=words):
        rules.predict(rows)
    with pytest.raises(cw.InputError, match=words):
        rules.apply(rows.lazy())


@pytest.mark.parametrize("other", ["€{}", "{} EUR", "R${}", "{}%"])
def test_another_currency_is_refused(other, tmp_path):
    above([f"${amount}" for amount in AMOUNTS], 50).save(tmp_path / "rules.json")
    rules = cw.load(tmp_path / "rules.json")
    assert_refused(rules, [other.format(amount) for amount in AMOUNTS], r"numbers in \$")
    assert answers(rules, ["$70", "70 USD", "US$ 70", "70", "$7", other.format(70)]) == [1, 1, 1, 1, 0, 0]


def test_amounts_in_several_currencies_are_no_numbers():
    assert cw.read_table(pl.DataFrame({"x": ["$5", "€6", "¥900", "$8"] * 5}))["x"].dtype == pl.String


def test_fractions_and_percentages_are_not_mixed_up():
    percentages, fractions = [f"{amount}%" for amount in AMOUNTS], [amount / 100 for amount in AMOUNTS]
    assert_refused(above(percentages, 50), fractions, "holds fractions")
    assert_refused(above(fractions, 0.5), percentages, "holds percentages")
    assert answers(above(percentages, 50), [0.5, 12, 70]) == [0, 0, 1]
    assert answers(above(percentages, 0.25), ["0.1%", "0.2%", "0.3%"]) == [0, 0, 1]
    assert answers(above([f"{small}%" for small in fractions], 0.25), [0.1, 0.2, 0.3]) == [0, 0, 1]


def test_years_of_two_digits_stay_in_order_across_1969():
    born = [date(year, 3, 15) for year in range(1940, 2006)]
    written = [f"{day:%d/%m/%y}" for day in born]
    assert cw.read_table(pl.DataFrame({"x": written}))["x"].to_list() == born
    rules = above(written, int(np.datetime64("1980-01-01", "us").astype(np.int64)))
    assert answers(rules, ["15/03/55", "15/03/99", "15/03/07", "15/03/2055"]) == [0, 1, 1, 1]


def test_categories_that_a_saved_file_left_out_are_not_refused(tmp_path):
    towns = ["Bern"] * 40 + ["Basel"] * 40 + [f"town {number}" for number in range(10)] * 3
    cw.explain(pl.DataFrame({"x": towns}), [town == "Bern" for town in towns]).save(tmp_path / "rules.json")
    rules = cw.load(tmp_path / "rules.json").rules
    assert rules.inputs[0].n_withheld == 10
    assert answers(rules, towns[80:]) == [False] * 30
    assert answers(rules, ["Bern"] + ["town 1"] * 30) == [True] + [False] * 30
    with pytest.raises(cw.InputError, match="'Bern', which no row has, and do not know 'Berne'"):
        rules.apply(pl.DataFrame({"x": ["Berne", "Bâle"] * 20}))

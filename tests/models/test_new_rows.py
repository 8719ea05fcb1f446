"""Rows whose answers would rest on an empty column or on unknown values do not get them in silence."""

import duckdb
import numpy as np
import openpyxl
import polars as pl
import pytest

import clusterwhy as cw

RNG = np.random.default_rng(0)
ROWS = pl.DataFrame({"fee": RNG.integers(10, 99, 1200), "plan": RNG.choice(["Basic", "Plus", "Free"], 1200)})
LABELS = np.where(ROWS["plan"] == "Plus", 2, ROWS["fee"] > 50)
ENGINES = [
    lambda rows: rows,
    pl.DataFrame.lazy,
    pl.DataFrame.to_pandas,
    lambda rows: duckdb.from_arrow(rows.to_arrow()),
]


@pytest.fixture(scope="module")
def rules():
    return cw.RuleList().fit(ROWS, LABELS).rules_


def emptied(name, cell=None):
    return ROWS.with_columns(pl.lit(cell, ROWS.schema[name] if cell is None else None).alias(name))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("name", "cell"), [("fee", None), ("fee", np.nan), ("fee", "#REF!"), ("plan", None)])
def test_an_empty_column_is_refused(rules, engine, name, cell):
    with pytest.raises(cw.InputError, match=f"'{name}', which has no value in any of the 1,200 rows"):
        rules.apply(engine(emptied(name, cell)))


def test_a_scorecard_refuses_it_too():
    with pytest.raises(cw.InputError, match="no value"):
        cw.Scorecard(2).fit(ROWS, LABELS).scores_.apply(emptied("fee"))


def test_few_rows_one_late_value_and_predict_are_answered(rules, caplog):
    rows = emptied("fee")
    expected = rules.predict(rows).tolist()
    assert rules.apply(rows[:1])[rules.target].to_list() == expected[:1]
    assert rules.apply(rows, allow_empty="fee")[rules.target].to_list() == expected
    assert rules.apply(pl.concat([rows, ROWS[:1]]).lazy()).collect()[rules.target].to_list()[:-1] == expected
    assert not caplog.text
    assert rules.apply(rows[:49])[rules.target].to_list() == expected[:49]
    assert "no value in any of these 49 rows" in caplog.text


def test_rules_that_provide_for_missing_values_take_an_empty_column(rules):
    provided = cw.RuleSet((cw.Rule((cw.Interval(rules.inputs[0], low=50, missing=True),), 1), cw.Rule((), 0)))
    assert provided.apply(emptied("fee"))["cluster"].to_list() == [1] * ROWS.height


def test_the_command_names_formulas_without_results_and_a_remedy_that_works(rules, command, tmp_path):
    saved, new, out = (tmp_path / name for name in ("rules.json", "new.xlsx", "out.csv"))
    rules.save(saved)
    book = openpyxl.Workbook()
    for row in [["plan", "age", "fee"], *([plan, fee, f"={fee}*1"] for fee, plan in ROWS[:60].rows())]:
        book.active.append(row)
    book.save(new)
    refused = command("apply", saved, new, "-o", out)
    assert (refused.status, out.exists()) == (2, False)
    assert "recalculate" in refused.err and "--allow-empty fee" in refused.err
    assert command("apply", saved, new, "-o", out, "--allow-empty", "fee").status == 0


@pytest.mark.parametrize("engine", ENGINES)
def test_unknown_values_beside_the_known_ones_are_counted(rules, engine, caplog):
    rows = pl.concat([ROWS, ROWS[:400].with_columns(plan=pl.lit("Premium"))])
    rules.apply(engine(ROWS))
    rules.recode(allow_new="plan").apply(engine(rows))
    rules.recode({"plan": {"Premium": "Plus"}}).apply(engine(rows))
    assert not caplog.text
    rules.apply(engine(rows))
    (message,) = caplog.messages
    assert all(part in message for part in ("400 rows (25%)", "'Premium'", "allow_new='plan'"))

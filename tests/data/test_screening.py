"""Columns that say who a row is about, codes for missing values, and categories that arrive respelled."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import clusterwhy as cw
from clusterwhy.data.column import Column
from clusterwhy.data.loading import load_table
from clusterwhy.data.screening import likely_code

RNG = np.random.default_rng(0)
FOREIGN_NAMES = [
    "Prénom",
    "Kundenname",
    "Mitgliedsname",
    "nom du client",
    "NOM DE FAMILLE",
    "nombre_completo",
    "Apellidos",
    "nome_cliente",
    "klantnaam",
    "Efternamn",
    "nazwisko",
    "Фамилия",
    "客户姓名",
    "顧客名",
    "고객명",
    "firstname",
    "USERNAME",
    "Name des Kunden",
]


def load(name, values):
    return load_table(pl.DataFrame({name: list(values) * 30}).with_columns(spend=pl.int_range(pl.len()) % 7 / 2))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a", [f"user{at}@example.org" for at in range(4)]),
        ("a", [f"+44 20 7946 0{at}00" for at in range(4)]),
        ("a", [f"(202) 555-010{at}" for at in range(4)]),
        ("a", [f"{at} High Street" for at in range(1, 5)]),
        ("a", [f"Hauptstraße {at}" for at in range(1, 5)]),
        ("a", [f"DE0{at} 0000 0000 0000 0000 00" for at in range(4)]),
        ("a", [f"{given} Example" for given in ("Mary", "John", "Ngozi")]),
        ("a", RNG.integers(10**6, 10**7, 100)),
        ("surname", ["Aa", "Bb"]),
        ("CustomerName", ["Aa", "Bb"]),
        ("patient", [f"P{at}" for at in range(25)]),
        ("Member_number", range(1000, 1010)),
        ("customer", RNG.integers(10**4, 10**5, 30)),
        ("home phone", [2025550100, 2025550101]),
        ("customer_id", [f"C{at}" for at in range(25)]),
        *((name, ["Aa", "Bb"]) for name in FOREIGN_NAMES),
        *((name, [f"P{at}" for at in range(25)]) for name in ("Klant", "Straße", "dirección", "id_cliente", "住所")),
        *((name, range(1000, 1010)) for name in ("Kundennummer", "numéro de compte", "Kunden-Nr.", "номер клиента")),
        ("a", ["Jürgen Beispiel", "Jean-Luc Exemple"]),
        ("a", [f"https://www.linkedin.com/in/{name}" for name in ("aa", "bb")]),
        ("a", [f"https://example.org/users/{name}/" for name in ("aa", "bb")]),
        ("a", [f"example.org/~{name}" for name in ("aa", "bb")]),
        ("a", [f"https://example.org/{name}-example" for name in ("mary", "john")]),
        ("profile_url", [f"https://example.org/{name}" for name in ("aa", "bb")]),
        ("website", [f"https://example.org/a{at}" for at in range(25)]),
        ("brand_manager", ["Mary Example", "John Example"]),
        ("supplier", [f"Mary Example{at}" for at in range(25)]),
    ],
)
def test_personal_columns_are_identifiers_however_often_they_repeat(name, values):
    loaded = load(name, values)
    assert loaded.left_out == {name: "an identifier"}
    assert f"about 30 rows for each value of {name!r}" in str(loaded.notes[0])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("address", ["urban", "rural"]),
        ("phone", ["yes", "no"]),
        ("email", [0, 1]),
        ("customer", ["Small Business", "Home Office"]),
        ("product_name", [f"item {at}" for at in range(30)]),
        ("income", ["10000-20000", "100 000 - 200 000"]),
        ("city", ["San Jose", "St. Louis", "New York"]),
        ("drive", ["4 wheel drive", "2 wheel drive"]),
        ("sales_per_customer", range(1000, 1030)),
        ("number_of_orders", range(30)),
        *((name, ["Tom Ford", "Marc Jacobs", "Paul Smith"]) for name in ("brand", "BrandName", "Marke", "retailer")),
        *((name, [f"item {at}" for at in range(30)]) for name in ("Produktname", "nombre_producto", "tipo de cliente")),
        *((name, [f"item {at}" for at in range(30)]) for name in ("genome", "filename", "Kundengruppe", "客户类型")),
        ("nombre de clients", range(1000, 1030)),
        ("url", ["https://example.org/pricing", "https://example.org/blog/news"]),
        ("referrer", ["https://www.facebook.com/", "https://example.org"]),
        ("landing_page", [f"https://example.org/offer{at}" for at in range(25)]),
        ("price", RNG.lognormal(15, 0.2, 100).astype(int)),
    ],
)
def test_their_lookalikes_are_kept(name, values):
    assert not load(name, values).left_out


def test_an_ordered_column_of_people_is_an_identifier_and_never_leaves(tmp_path):
    table = pd.DataFrame({"surname": pd.Categorical(["MARKa", "MARKb", "MARKc"] * 20, ordered=True), "x": [1, 5] * 30})
    assert load_table(table).left_out == {"surname": "an identifier"}
    cw.explain(table, [0, 1] * 30, profile="surname").save(tmp_path / "saved.json")
    assert "MARK" not in (tmp_path / "saved.json").read_text()


def test_a_counter_that_starts_again_gets_no_note_on_its_repeats():
    loaded = load("Sample Number", range(1, 41))
    assert loaded.left_out == {"Sample Number": "an identifier"}
    assert not loaded.notes


@pytest.mark.parametrize(("value", "is_code"), [(999, True), (-200, True), (9998, True), (-1, True), (48_213, False)])
def test_only_a_number_like_a_code_is_suggested(value, is_code):
    values = np.r_[np.linspace(20, 60, 200), np.full(100, value)]
    assert likely_code(Column("x"), values) == (value if is_code else None)


@pytest.mark.parametrize("fitted", [["01", "02", "10"], [1, 2, 10]])
@pytest.mark.parametrize("new", [["1.0", "2.0", "10.0"], [1, 2, 10], [1.0, 2.0, 10.0], ["01", "02", "010"]])
def test_codes_match_however_a_loader_spells_them(fitted, new):
    rules = cw.explain({"shop": fitted * 20}, [0, 1, 2] * 20, kinds={"shop": "category"}).rules
    assert rules.predict({"shop": new}).tolist() == [0, 1, 2]


def test_codes_that_differ_only_in_zeros_stay_apart():
    rules = cw.explain({"shop": ["01", "1", "001"] * 20}, [0, 1, 2] * 20).rules
    assert rules.predict({"shop": ["01", "1", "001"]}).tolist() == [0, 1, 2]


def test_a_record_batch_keeps_its_names():
    rows = pl.DataFrame({"a": RNG.normal(size=50), "b": RNG.normal(size=50)})
    rules = cw.RuleList().fit(rows, rows["a"] > 0).rules_
    assert rules.predict(rows.select("b", "a").to_arrow().to_batches()[0]).tolist() == (rows["a"] > 0).to_list()


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.LazyFrame, lambda rows: duckdb.from_arrow(pa.table(rows))])
def test_apply_notices_renamed_categories(convert, caplog):
    rules = cw.explain({"line": ["Fiber optic", "DSL", "None"] * 20}, [1, 0, 0] * 20).rules
    rules.apply(convert({"line": ["Fiber optic"] * 10 + [f"rare {at // 2}" for at in range(40)]}))
    assert "40 rows (80%)" in caplog.text and "which no row has" not in caplog.text
    rules.apply(convert({"line": ["Fibre", "DSL", "None"] * 5}))
    assert "'Fiber optic', which no row has" in caplog.text
    assert "5 rows: 'Fibre'" in caplog.text
    for lines in (["Fibre", "DSL", "None"] * 10, ["Fibre"] * 20 + ["DSL"] * 1000):
        with pytest.raises(cw.InputError, match=r"recode\({'line': {'Fibre': 'Fiber optic'}}\)"):
            rules.apply(convert({"line": lines}))
    with pytest.raises(cw.InputError, match="Most of column 'line' is unknown"):
        rules.apply(convert({"line": ["Cable", "ADSL", "Fiber optic"] * 10}))


@pytest.mark.parametrize("model", ["rules", "scorecard"])
def test_predict_notices_renamed_categories_and_codes_for_labels(model, caplog):
    answers = ["Disagree", "Neutral", "Agree"]
    explanation = cw.explain({"q": answers * 20}, [0, 0, 1] * 20)
    predict = explanation.predict if model == "rules" else explanation.scorecard().predict
    predict({"q": ["Unsure", "Agree"]})
    assert not caplog.text
    with pytest.raises(cw.InputError, match="'Agree', which no row has"):
        predict({"q": ["Disagree", "Neutral", "Yes"] * 10})
    for codes in ([1, 3], 3, ["3", None]):
        with pytest.raises(cw.InputError, match="Replace the codes with their labels"):
            predict({"q": codes})


@pytest.mark.parametrize(
    "people", [["Ann Lee", "John Ray", "Maria Diaz"], ["ann@example.com", "john@example.com", "maria@example.com"]]
)
def test_lists_of_people_are_identifiers_and_not_choices(people):
    first, second, third = people
    cells = [*people, f"{first};{second}", f"{second};{third}", f"{third};{first};{second}"] * 10
    loaded = load_table({"present": cells, "hours": [1.5, 2.5] * 30})
    assert loaded.left_out == {"present": "an identifier"}
    assert [column.name for column in loaded.table.columns] == ["hours"]


def test_a_list_of_coordinates_does_not_take_over_the_clustering():
    rng, groups = np.random.default_rng(0), np.arange(120) % 2
    table = pl.DataFrame({"spend": rng.normal(20 * groups), "place": [None, *rng.random((119, 2)).tolist()]})
    found = cw.explain(table, n_clusters=2).labelled()["cluster"]
    assert len(set(zip(found, groups, strict=True))) == 2


@pytest.mark.parametrize("bands", [["10.000-19.999", "20.000-29.999"], ["50 000-99 999", "100 000-199 999"]])
def test_bands_of_grouped_numbers_are_no_phone_numbers(bands):
    table = {"income": bands * 30, "reach": ["030.123.456-789", "612 345 678"] * 30}
    assert list(load_table(table).left_out) == ["reach"]
    assert load_table(table, kinds={"income": bands}).table.columns[0].n_steps == 2


def test_numbered_answers_are_no_addresses():
    answers = ["1 Not at all close", "2 Fairly close", "3 Very close"] * 20
    streets = ["1 Mill Close", "2 Mill Close", "3 Mill Close"] * 20
    explanation = cw.explain({"q1": answers, "q2": streets}, [0, 1, 1] * 20)
    assert explanation.left_out == {"q2": "an identifier"}

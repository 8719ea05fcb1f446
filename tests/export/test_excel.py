"""What a workbook promises beyond the same answers: its form, its checks, Excel's limits, and what it leaves alone."""

import re
from datetime import date, time, timedelta
from itertools import accumulate

import numpy as np
import openpyxl
import polars as pl
import pytest
from random_rules import random_case
from random_scores import random_scores
from spreadsheets import fill_form, paste, recalculate, results
from term_cases import term_case

import clusterwhy as cw
from clusterwhy.data.loading import load_table
from clusterwhy.models.rule import Linear, Term

SHARED_FUNCTIONS = {
    "AND",
    "CELL",
    "CHOOSE",
    "COLUMN",
    "COUNTA",
    "DATE",
    "EXACT",
    "EXP",
    "FIND",
    "IF",
    "IFERROR",
    "INDEX",
    "INT",
    "ISBLANK",
    "ISERROR",
    "ISLOGICAL",
    "ISNUMBER",
    "LEFT",
    "LEN",
    "LOWER",
    "MATCH",
    "MAX",
    "MID",
    "MIN",
    "MOD",
    "MONTH",
    "NA",
    "NOT",
    "NUMBERVALUE",
    "OR",
    "ROUND",
    "SUBSTITUTE",
    "SUM",
    "SUMPRODUCT",
    "TIMEVALUE",
    "TRIM",
    "UNICHAR",
    "VALUE",
    "YEAR",
}


def fitted(cells):
    return load_table(pl.DataFrame({"x": cells}), screen=False).table.columns[0]


def where(condition):
    return cw.RuleSet((cw.Rule((condition,), 1), cw.Rule((), 0)))


def value_of(cells):
    return cw.RuleSet((cw.Rule((), Linear(0.0, (Term(fitted(cells), 1.0, -7.0),))),), "number")


def opened(model, folder, n_rows=30):
    model.to_excel(folder / "model.xlsx", n_rows=n_rows, overwrite=True)
    return openpyxl.load_workbook(folder / "model.xlsx")


def with_cells(model, cells, folder):
    """One column of cells of any types."""
    paste(
        book := opened(model, folder), pl.DataFrame({"id": range(len(cells)), "x": pl.Series(cells, dtype=pl.Object)})
    )
    return book


AFTER_FEBRUARY = where(cw.Interval(fitted([date(2024, 1, 1)]), low=19782 * 86_400_000_000))
READINGS = [  # None is no answer, and -7 that of a missing value.
    (
        value_of([1.5]),
        {0: 0, None: -7, " 30 ": 30, "-4e-2": -0.04, "NA": -7, "12,5": None, "2024-01-05": None, ".": None},
    ),
    (value_of(["1,200.5"]), {"1,200": 1200, "$ 3,000.5": 3000.5, "(30)": -30, "5%": 5, "12,5": None, "12abc": None}),
    (value_of(["1.200,5"]), {"1.200": 1200, "3 000,5 €": 3000.5, 1.234: 1.234, "1.5": None, "−2": -2}),
    (value_of(["$5", "$1,200.5"]), {"$7": 7, "7 USD": 7, "€7": None, "7%": None}),
    (value_of(["1.5 m", "2 m"]), {"39.1 m": 39.1, 7: 7, "soon": None}),
    (value_of(["8:00", "9:00"]), {time(8, 29): 30540, "12:05 pm": 43500, timedelta(hours=30): 108000, "soon": None}),
    (
        AFTER_FEBRUARY,
        {date(2024, 2, 29): 0, "2024-03-01": 1, "2024-02-29T00:00:01Z": 1, 20240301: 1, "2024-13-01": None},
    ),
    (
        where(cw.Membership(fitted(["a*", "A*", "=1+1"] * 5), ("a*",))),
        {"a*": 1, " a*": 1, "A*": 0, "ab": None, "=1+1": 0},
    ),
    (where(cw.Membership(fitted(["a", "b"]), ("a",))).recode({"x": {7: "a"}}, allow_new="x"), {7: 1, "c": 0}),
    (where(cw.Membership(fitted(["Yes", "No"] * 5), ("No",))), {False: 1, True: 0, "NO": 1, "0": 1, None: 0}),
    (where(cw.Membership(fitted(["a", "b"] * 5 + ["rare"]), ("a",))), {"rare": 0, "a": 1}),
]


@pytest.mark.engine
def test_cells_are_read_as_people_type_them(tmp_path):
    books = recalculate([with_cells(model, list(cells), tmp_path) for model, cells in READINGS], tmp_path)
    for book, (_, cells) in zip(books, READINGS, strict=True):
        assert dict(zip(cells, (row[0] for row in results(book, len(cells))), strict=True)) == cells
    blank, unreadable = "Blank: 1 of 1 answers", "Unreadable or new: x"
    assert [row[-1] for row in results(books[0], 8)] == [None, blank, None, None, blank, *[unreadable] * 3]
    assert [row[-1] for row in results(books[-1], 2)] == [unreadable, None]


@pytest.mark.engine
def test_the_typing_tool_asks_by_title_states_its_accuracy_and_waits_for_answers(tmp_path):
    steps = np.random.default_rng(0).integers(3, size=(400, 4))
    survey = pl.DataFrame(np.array(["Disagree", "Neutral", "Agree"])[steps], ["a", "b", "c", "d"])
    scores = cw.explain(survey, steps.sum(axis=1) // 5, titles={"a": "=Good value"}).scorecard(4)
    fillings = [{"b": "Agree"}, {"=Good value": "Agree", "b": "Agree"}, {"b": "Agree", "c": "Agree", "d": "Maybe"}]
    books = [opened(scores, tmp_path, n_rows=1) for _ in fillings]
    for book, filling in zip(books, fillings, strict=True):
        fill_form(book, filling)
    forms = [book["One row"] for book in recalculate(books, tmp_path)]
    assert [(form["B4"].value, form["B5"].value) for form in forms] == [
        (None, "Blank: 3 of 4 answers. Fill in at least 2."),
        (scores.predict({"a": "Agree", "b": "Agree", "c": None, "d": None})[0], "Blank: 2 of 4 answers"),
        (None, "Correct the answer that is marked in red."),
    ]
    lines = {row[0]: row[2:] for row in forms[2].values}
    assert [lines[name][0] for name in ("=Good value", "b", "d")] == ["Choose from the list", None, "Not in the list"]
    assert lines["Hit rate"][1:] == pytest.approx(scores.hit_rates)
    assert "of held-out rows their own cluster" in forms[0]["A3"].value


@pytest.mark.engine
def test_the_sheets_show_probabilities_and_say_what_is_amiss(tmp_path):
    scores, rows = random_scores(0, 5)
    rows = rows.select(scores.columns).fill_nan(None).with_columns(pl.col(pl.Float64).clip(-1e300, 1e300))
    paste(full := opened(scores, tmp_path), rows)
    fill_form(full, rows.row(0, named=True))
    paste(lacking := opened(value_of([1.5]), tmp_path), pl.DataFrame({"y": [1]}))
    fill_form(lacking, {"x": 0.12})
    lacking["One row"]["B7"].number_format = "0%"
    paste(too_long := opened(value_of([1.5]), tmp_path, n_rows=2), pl.DataFrame({"x": [1, 2, 3]}))
    full, lacking, too_long = recalculate([full, lacking, too_long], tmp_path)

    shares = [share for row in results(full, 5) for share in row[1:-1]]
    assert shares == pytest.approx(scores.predict_proba(rows).ravel().tolist())
    form = {row[0]: row[3:] for row in full["One row"].values}
    assert list(form["Score"]) == scores.totals(rows)[0].tolist()
    assert results(lacking, 2) == [(None, None, "Needs one column named x"), (None, None, None)]
    assert lacking["One row"]["B4"].value == 12
    assert "no answer" in too_long["Many rows"]["A1"].value
    assert "no answer" not in full["Many rows"]["A1"].value


def test_formulas_keep_to_the_limits_and_functions_of_excel(tmp_path):
    column = fitted(["$1,200.5"])
    nested = single = cw.Interval(column, high=1)
    for _ in range(40):
        nested = cw.AtLeast(2, (nested, single, single))
    long = cw.RuleSet((*(cw.Rule((single,) * (1 + 400 * (at == 0)), at) for at in range(400)), cw.Rule((), 0)))
    for model in (where(nested), long, random_case(1)[0], random_case(2)[0], random_scores(1)[0]):
        cells = (cell for sheet in opened(model, tmp_path, n_rows=1) for row in sheet.rows for cell in row)
        for formula in (cell.value for cell in cells if cell.data_type == "f"):
            bare = re.sub('"[^"]*"', "", formula)
            assert len(formula) <= 8192
            assert max(accumulate((letter == "(") - (letter == ")") for letter in bare)) <= 64
            assert set(re.findall(r"([A-Z]+)\(", bare)) <= SHARED_FUNCTIONS


@pytest.fixture(scope="module")
def explanation():
    plans = ["=1+1"] * 20 + ["<r>Plus</r>"] * 20 + ["Rare plan"]
    return cw.explain(pl.DataFrame({"=plan": plans}), [0] * 20 + [1] * 21).rename({0: "=2+2"})


def test_text_stays_text_and_rare_categories_are_not_listed(explanation, tmp_path):
    book = opened(explanation, tmp_path)
    cells = [cell for sheet in book for row in sheet.rows for cell in row if isinstance(cell.value, str)]
    assert {cell.data_type for cell in cells if re.search(r"1\+1|2\+2|plan|Plus", cell.value)} == {"s"}
    assert not any("rare plan" in cell.value.lower() for cell in cells)
    (choices,) = book["One row"].data_validations.dataValidation
    listed = book["Lists"][choices.formula1.partition("!")[2].replace("$", "")]
    assert [cell.value for (cell,) in listed] == ["<r>Plus</r>", "=1+1"]


def test_no_file_is_replaced_unasked(explanation, tmp_path, command):
    explanation.save(saved := tmp_path / "saved.json")
    (table := tmp_path / "table.xlsx").write_text("rows")
    for arguments in (["-o", table], ["-o", tmp_path / "rules.csv"], []):
        run = command("export", saved, "--to", "excel", *arguments)
        assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert table.read_text() == "rows"
    assert command("export", saved, "--to", "excel", "-o", table, "--overwrite", "--n-rows", "3").status == 0
    assert openpyxl.load_workbook(table)["Many rows"].max_row == 5


def test_the_explained_file_is_never_replaced(tmp_path):
    pl.DataFrame({"x": [1.5, 9.5] * 10, "y": [0, 1] * 10}).write_excel(path := tmp_path / "table.xlsx")
    with pytest.raises(cw.InputError, match="would change the input"):
        cw.explain(path, "y").to_excel(path, overwrite=True)


@pytest.mark.engine
def test_words_and_choices_are_found_in_one_cell_for_each_column(tmp_path):
    rules, rows, answers = term_case()
    paste(book := opened(rules, tmp_path, n_rows=len(rows)), rows.fill_null("").with_row_index())
    fill_form(book, {"the text": "No ATM!"})
    (book,) = recalculate([book], tmp_path)
    assert [row[0] for row in results(book, len(rows))] == answers
    assert book["One row"]["B4"].value == 4

"""New rows are read as the rules were fitted, whatever the other rows and the engine, or else it is said."""

import duckdb
import narwhals as nw
import numpy as np
import polars as pl
import pytest

import clusterwhy as cw
from clusterwhy.data.column import DAY, Column
from clusterwhy.data.loading import load_table
from clusterwhy.data.reading import read_cells
from clusterwhy.models.conditions import Interval, IsMissing

THOUSANDS = [f"{amount:,}" for amount in range(1001, 2001)]
POINT, DAY_FIRST = Column("x", decimal="."), Column("x", "date", "date", date_order="dmy")
FEBRUARY = 19754 * DAY


@pytest.fixture(params=["memory", "polars", "duckdb"])
def answer(request):
    """For each cell, whether it is above the bound, or None if it is missing."""

    def answer(column, bound, cells, **options):
        rules = [cw.Rule((IsMissing(column),), 0), cw.Rule((Interval(column, low=bound),), 1), cw.Rule((), 2)]
        rows = pl.DataFrame({"x": cells})
        batches = pl.concat(rows.iter_slices(300), rechunk=False).lazy()
        table = {"memory": rows, "polars": batches, "duckdb": duckdb.from_arrow(rows.to_arrow())}[request.param]
        result = nw.from_native(cw.RuleSet(tuple(rules)).apply(table, **options)).lazy().collect()
        return [[None, True, False][code] for code in result["cluster"]]

    return answer


@pytest.mark.parametrize("column", [POINT, Column("x")], ids=["stored", "fitted on typed numbers"])
@pytest.mark.parametrize("place", [0, 1000])
def test_one_odd_cell_is_unreadable_and_changes_no_other(answer, column, place, caplog):
    found = answer(column, 1000, [*THOUSANDS[:place], "12,5", *THOUSANDS[place:]])
    assert found.pop(place) is None
    assert found == [True] * 1000
    assert "read as missing (1): '12,5'" in caplog.text


def test_the_stored_convention_wins_where_it_fits(answer, caplog):
    assert answer(Column("x", decimal=","), 1000, ["1.500", "1,500"]) == [True, False]
    assert answer(DAY_FIRST, FEBRUARY, ["02/01/2024", "01/03/2024"]) == [False, True]
    assert not caplog.text


def test_many_cells_far_down_switch_the_convention_with_a_note(answer, caplog):
    assert answer(POINT, 1000, [*THOUSANDS, *["1200,5"] * 30]) == [False] * 1000 + [True] * 30
    assert answer(DAY_FIRST, FEBRUARY, ["01/03/2024"] * 1500 + ["01/13/2024"] * 30) == [False] * 1530
    assert "decimal=','" in caplog.text
    assert "date_order='mdy'" in caplog.text


def test_a_mixture_is_an_error_that_names_the_option(answer):
    cells = ["1.5"] * 1500 + ["2,5"] * 30
    with pytest.raises(cw.InputError, match=r"like '1\.5' and like '2,5'.*decimal="):
        answer(POINT, 1, cells)
    with pytest.raises(cw.InputError, match="decimal="):
        load_table(pl.DataFrame({"x": cells}))
    assert answer(POINT, 1, cells, decimal=".") == [True] * 1500 + [None] * 30


def test_a_lone_row_in_another_convention_is_read_with_a_note(answer, caplog):
    assert answer(POINT, 12.4, ["12,5"]) == [True]
    assert "decimal=','" in caplog.text


@pytest.mark.parametrize("repeats", [1, 30])
def test_an_even_mixture_offers_no_option_that_would_fail_too(answer, repeats):
    with pytest.raises(cw.InputError, match="one way") as refusal:
        answer(POINT, 1, ["1.5", "2.5", "3,5", "4,5"] * repeats)
    assert "decimal=" not in str(refusal.value)


def test_the_year_comes_first_on_the_users_word(answer):
    assert answer(DAY_FIRST, FEBRUARY, ["99/01/31", "24/03/01"], date_order="ymd") == [False, True]


@pytest.mark.parametrize("column", [POINT, Column("x", decimal=","), DAY_FIRST], ids=["point", "comma", "date"])
def test_a_cell_has_the_same_value_alone_and_in_any_batch(column):
    pool = ["1.250", "1,250", "12,5", "12.5", " 7", "1e3", "(5)", "$3", "NA", "x", None, "1/2/24", "1/13/24", "inf"]
    alone = np.array([read_cells(column, pl.Series([cell], dtype=pl.String)).values[0] for cell in pool])
    for rows in np.random.default_rng(0).integers(len(pool), size=(30, 3)):
        np.testing.assert_array_equal(read_cells(column, pl.Series(pool).gather(rows)).values, alone[rows])


def test_only_the_chosen_columns_are_read():
    table = pl.DataFrame({"open": ["01/02/2024", "03/04/2024"], "Net Sales": [1, 2], "n": [3, 5]})
    assert [column.position for column in load_table(table, only=["n", "net_sales"]).table.columns] == [1, 2]


def test_a_slip_in_fitting_is_not_stored_as_a_missing_value(answer):
    cells = [f"{number}.5" for number in range(200)] + ["12,5"] * 2
    (column,) = load_table(pl.DataFrame({"x": cells})).table.columns
    assert answer(column, 12, ["12,5", "11,5", "13,5"]) == [True, False, True]

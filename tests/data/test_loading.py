"""Deciding each column's kind, leaving columns out, and reading new rows alike."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterwhy import InputError
from clusterwhy.data.loading import load_table, read_columns
from clusterwhy.data.sampling import stratified_folds, stratified_sample
from clusterwhy.data.screening import likely_code
from clusterwhy.data.source import Source

RNG = np.random.default_rng(0)


def test_every_library_gives_the_same_table(frame):
    days = [date(2024, 1, 1), None, date(1970, 1, 2)]
    table = load_table(frame({"n": [1.5, None, 3], "c": ["b", "a", None], "f": [True, False, True], "d": days})).table
    assert [column.kind for column in table.columns] == ["number", "category", "category", "date"]
    expected = [[1.5, 1, 1, 19723 * 86_400e6], [np.nan, 0, 0, np.nan], [3, np.nan, 1, 86_400e6]]
    np.testing.assert_array_equal(table.matrix(), expected)


def test_what_explains_nothing_is_left_out_with_its_reason():
    n = 600
    loaded = load_table(
        pl.DataFrame(
            {
                "row": range(1, n + 1),
                "CustomerID": RNG.permutation(10_000)[:n],
                "email": [f"user{at}@example.org" for at in range(n)],
                "remark": [f"called back about order number {at % 400}" for at in range(n)],
                "country": ["NL"] * n,
                "fax": [None] * n,
                "balance": RNG.lognormal(7, 1, n).round(2),
                "income": RNG.permutation(100_000)[:n],
            }
        )
    )
    assert [column.name for column in loaded.table.columns] == ["balance", "income"]
    assert loaded.left_out == {
        **dict.fromkeys(["row", "CustomerID", "email"], "an identifier"),
        "remark": "free text",
        "country": "constant",
        "fax": "empty",
    }


def test_a_forced_kind_keeps_a_column_that_looks_like_an_identifier():
    table = load_table(pl.DataFrame({"id": range(50), "x": RNG.random(50)}), kinds={"id": "number"}).table
    assert [column.name for column in table.columns] == ["id", "x"]


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (np.r_[RNG.normal(20, 5, 500), [-200] * 30], -200),
        (np.r_[RNG.integers(0, 22, 100), [999] * 900], 999),
        (np.r_[RNG.lognormal(3, 1.5, 500), [0] * 300], None),
        (np.minimum(RNG.normal(30, 12, 900).round(), 52), None),
        (np.r_[RNG.normal(20, 5, 500), 900], None),
    ],
    ids=["far below", "far above", "many zeros", "capped", "one outlier"],
)
def test_a_likely_code_is_a_spike_far_outside_the_rest(values, code):
    table = load_table(values[:, None]).table
    assert likely_code(table.columns[0], table[table.columns[0]]) == code


def test_new_rows_are_matched_by_name_and_read_alike():
    columns = load_table(pd.DataFrame({"Plan type": ["Basic", "Plus"], "age": [30, -1]}), missing=-1).table.columns
    new = read_columns(pl.DataFrame({"AGE": ["-1", "41"], "other": [0, 0], "plan_type": ["plus ", "Gold"]}), columns)
    np.testing.assert_array_equal(new.matrix(), [[1, np.nan], [-1, 41]])
    with pytest.raises(InputError, match="lacks columns that the rules use: 'age'"):
        read_columns(pl.DataFrame({"Plan type": ["Basic"]}), columns)
    with pytest.raises(InputError, match="'age' should hold numbers"):
        read_columns(pl.DataFrame({"Plan type": ["Basic"] * 2, "age": ["young", "old"]}), columns)


CELL = st.one_of(
    st.none(),
    st.text(max_size=6),
    st.text("0123456789.,-+/:e%$() T", max_size=22),
    st.integers().map(str),
    st.floats().map(str),
    st.datetimes().map(str),
    st.dates().map("{:%d/%m/%Y}".format),
)


@given(st.lists(CELL, min_size=1, max_size=12), st.sampled_from([None, "number", "category", "date"]))
def test_any_cells_are_read_the_same_way_twice_or_refused(cells, kind):
    source = Source(["a"], lambda _: pl.Series(cells, dtype=pl.String), len(cells), from_text=True, separator=",")
    try:
        table = load_table(source, screen=False, kinds=kind and {"a": kind}).table
        again = read_columns(source, table.columns)
    except InputError as error:
        assert "'a'" in str(error)
    else:
        np.testing.assert_array_equal(again.matrix(), table.matrix())


def test_a_sample_keeps_rare_classes_and_its_weights_restore_their_sizes():
    codes = RNG.permutation(np.repeat([0, 1, 2], [50_000, 9_990, 10]))
    rows, weights = stratified_sample(codes, 1000, RNG)
    assert np.bincount(codes[rows])[2] == 10
    np.testing.assert_allclose(np.bincount(codes[rows], weights), [50_000, 9_990, 10])


def test_folds_deal_every_class_evenly():
    codes = RNG.integers(4, size=203)
    counts = pd.crosstab(codes, stratified_folds(codes, 5, RNG)).to_numpy()
    assert np.ptp(counts, axis=1).max() <= 1

"""Times of day, durations and numbers with a unit, and readers that meet odd text."""

from contextlib import suppress
from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import clusterwhy as cw
from clusterwhy.data.clock import clock_words, parse_clock
from clusterwhy.data.loading import load_table, read_columns

MINUTES = np.r_[np.arange(400, 505, 2), np.arange(515, 800, 5)].tolist()
IS_LATE = [int(minute > 510) for minute in MINUTES]
TIMES = [time(minute // 60, minute % 60) for minute in MINUTES]
SPELLINGS = {
    "text": pl.DataFrame({"start": [f"{at.hour}:{at.minute:02}" for at in TIMES]}),
    "twelve hours": pl.DataFrame({"start": [at.strftime("%I:%M %p") for at in TIMES]}),
    "polars": pl.DataFrame({"start": TIMES}),
    "pandas": pd.DataFrame({"start": TIMES}),
}


def column_of(cells, **others):
    return load_table(pl.DataFrame({"x": cells, **others}), screen=False).table.columns[0]


@pytest.mark.parametrize("fitted", SPELLINGS)
def test_times_of_day_give_rules_on_the_clock(fitted, tmp_path):
    explanation = cw.explain(SPELLINGS[fitted], IS_LATE)
    assert str(explanation.descriptions[0]) == "if start < 08:30 then 0"
    explanation.save(tmp_path / "saved.json")
    rules = cw.load(tmp_path / "saved.json").rules
    for table in SPELLINGS.values():
        assert rules.predict(table).tolist() == IS_LATE
    for name in ("text", "polars"):
        assert rules.apply(SPELLINGS[name].lazy()).collect()["cluster"].to_list() == IS_LATE
    with pytest.raises(cw.InputError, match="should hold times"):
        rules.predict({"start": 8.5})


def test_durations_of_every_library_are_read_alike():
    spans = [timedelta(minutes=5 * minute) for minute in MINUTES]
    tables = [pd.DataFrame({"wait": spans}), pl.DataFrame({"wait": spans}), {"wait": [*map(str, spans)]}]
    tables.append({"wait": [str(pd.Timedelta(span)) for span in spans]})
    for fitted in tables:
        rules = cw.describe(fitted, IS_LATE)
        assert str(rules[0]) == "if wait < 42:30:00 then 0"
        for table in tables:
            assert read_columns(table, [rules[0].conditions[0].column]).values["wait"].tolist() == [
                span.total_seconds() for span in spans
            ]


def test_a_workbooks_times_and_durations(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "shifts.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["start", "length"])
        for row, at in enumerate(TIMES, 1):
            sheet.write_datetime(row, 0, at, book.add_format({"num_format": "hh:mm"}))
            sheet.write_number(row, 1, row * 0.75, book.add_format({"num_format": "[h]:mm:ss"}))
    explanation = cw.explain(tmp_path / "shifts.xlsx", IS_LATE, exclude="length")
    assert str(explanation.descriptions[0]) == "if start < 08:30 then 0"
    assert "length < 40 days" in str(cw.explain(tmp_path / "shifts.xlsx", IS_LATE, exclude="start").descriptions[0])


@pytest.mark.parametrize("clock", ["time", "duration"])
def test_a_printed_time_reads_back(clock):
    rng = np.random.default_rng(0)
    seconds = rng.integers(-(10**6), 10**7, 300) * rng.choice([1000, 10**6, 60 * 10**6], 300) / 1e6 % 1e8 - 1000
    seconds = np.round(seconds, 3)
    assert parse_clock(pl.Series([clock_words(value, clock) for value in seconds])).values.tolist() == seconds.tolist()


def test_a_shared_unit_is_a_number_and_another_unit_is_not():
    lengths = np.linspace(30, 60, 61)
    rules = cw.explain({"bill": [f"{length} mm" for length in lengths]}, lengths > 45).rules
    assert rules.predict({"bill": ["44mm", "46 mm", "46"]}).tolist() == [False, True, True]
    for other in ("cm", "m", "mmm"):
        with pytest.raises(cw.InputError, match="should hold numbers in mm"):
            rules.predict({"bill": [f"4.4 {other}", f"4.6 {other}"]})


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1 year", "2 years", "7 years"], "number"),
        (["4G", "5G"], "category"),
        (["3 mm", "4 cm", "5 m"], "category"),
        (["45:30", "1:02:03", "58:10"], "category"),
    ],
)
def test_what_is_a_measure(cells, kind):
    assert column_of(cells * 10).kind == kind


def test_ticked_options_are_no_decimals():
    ticked = ["1,3", "4", "1,2", "2"] * 5
    assert column_of(ticked, spend=["30.83", "1.5"] * 10).kind == "category"
    assert column_of(ticked, spend=[30.83, 1.5] * 10).kind == "category"
    assert column_of(ticked, spend=["30,83", "1,5"] * 10).kind == "number"


def test_a_large_integer_is_exact_beside_a_fraction():
    large = 2**53 + 1
    for cells in ([str(large), "0.5", None], [large, 0.5, None]):
        assert load_table({"x": cells}, screen=False).table.values["x"][:2].tolist() == [large, 0.5]


def test_the_end_of_time_can_be_explained():
    ends = [datetime(2020, 1, 1) + timedelta(hours=hour) for hour in range(30)] + [datetime.max] * 30
    explanation = cw.explain(pl.DataFrame({"valid_to": ends}), [0] * 30 + [1] * 30)
    assert explanation.predict(pl.DataFrame({"valid_to": ends})).tolist() == [0] * 30 + [1] * 30
    assert "valid_to" in explanation._repr_html_()


def test_no_text_gives_a_traceback():
    pieces = [*"0123456789", *",.-+/: ()%€$e'T", "12", "2024", "000", "9" * 19, "9" * 40, "١", "²", "\0", "inf", "NA"]
    pieces += ["jan", " pm", " mm", " days ", "Z", "+05:30", "1899-12-31 ", "1e999"]
    shapes = ["1.5", "1,5", "1.250", "31/01/2024", "2024-01-31 10:00", "08:30", "2 days 01:00:00", "3 mm", "1,3"]
    rng, n_read = np.random.default_rng(0), 0

    def mutated(text):
        at = rng.integers(len(text) + 1)
        return text[:at] + "".join(rng.choice(pieces, rng.integers(3))) + text[at + rng.integers(3) :]

    for shape in shapes * 12:
        fitted, new = ({"x": [shape] * rng.integers(20) + [mutated(shape) for _ in range(8)]} for _ in range(2))
        with suppress(cw.InputError):
            kinds = [None, {"x": "number"}, {"x": "date"}][rng.integers(3)]
            table = load_table(fitted, kinds=kinds).table
            n_read += 1
            read_columns(new, table.columns)
    assert n_read > 40


def test_read_table_gives_times_durations_and_wide_integers(tmp_path):
    (tmp_path / "rows.csv").write_text(f"at,took,n\n8:30,30:00:00,(3)\n9:00,1:00:00,{10**19 - 1}\n9:10,2:00:00,1\n")
    rows = cw.read_table(tmp_path / "rows.csv").rows()
    assert rows[:2] == [(time(8, 30), timedelta(hours=30), -3), (time(9), timedelta(hours=1), 10**19 - 1)]


def test_a_parquet_file_may_have_an_offset_for_a_zone(tmp_path):
    pq.write_table(pa.table({"at": pa.array([0], pa.timestamp("us", "+05:30"))}), tmp_path / "rows.parquet")
    assert cw.read_table(tmp_path / "rows.parquet")["at"].dt.epoch().to_list() == [0]


@pytest.mark.parametrize("day", ["", "2024-01-31 "])
def test_an_hour_past_twelve_is_never_in_the_morning(day):
    times = ["12:30 am", "1:00 am", "12:30 pm", "1:00 pm", "13:00 pm", "13:00 am"]
    read = cw.read_table({"at": [day + time for time in times]})["at"]
    assert read.dt.hour().to_list() == [0, 1, 12, 13, 13, None]


def test_standard_dates_are_read_as_python_reads_them():
    cells = ["2024-02-29", "1999-12-31 23:59:59", "2024-01-31T08:00:00.1234567", "9999-12-31", "5 May 2020"]
    expected = [*map(datetime.fromisoformat, cells[:-1]), datetime(2020, 5, 5)]
    for odd in ("2023-02-29", "2024-01-31 25:00:00", "2024-01-31 08:61:00"):
        assert cw.read_table({"at": [*cells, odd]})["at"].to_list() == [*expected, None]

"""What a sheet shows and what a Parquet file holds come through unchanged."""

import os
from datetime import UTC, datetime

import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import clusterwhy as cw

RULES = cw.RuleSet((cw.Rule((cw.Interval(cw.Column("x"), low=4),), 1), cw.Rule((), 0)))


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Shops"], [], ["zip", "share", "x"]):
        book.active.append(row)
    for number in range(1, 9):
        book.active.append([500 + number, number / 10, number])
        code, share, _ = book.active[book.active.max_row]
        code.number_format, share.number_format = "00000", "0%"
    book.active.append(["Total", None, 36])
    book.save(tmp_path / "in.xlsx")
    return tmp_path / "in.xlsx"


def test_a_sheet_keeps_its_titles_codes_and_totals_as_text(workbook, tmp_path):
    RULES.apply(workbook, out := tmp_path / "out.csv")
    lines = out.read_text().splitlines()
    assert lines[:4] == ["Shops,,,", ",,,", "zip,share,x,cluster", "00501,10%,1,0"]
    assert lines[-2:] == ["00508,80%,8,1", "Total,,36,"]
    assert cw.read_table(out).drop("cluster").equals(cw.read_table(workbook))


def test_rules_on_a_sheets_percentages_refuse_its_fractions(workbook):
    rules = cw.explain(workbook, [0] * 4 + [1] * 4, exclude=["zip", "x"]).rules
    assert rules.predict(workbook).tolist() == [0] * 4 + [1] * 4
    with pytest.raises(cw.InputError, match="holds fractions"):
        rules.predict(pl.DataFrame({"share": [number / 10 for number in range(1, 9)]}))


def test_a_zone_that_is_an_offset_is_read_without_a_switch_for_the_whole_process(tmp_path):
    moments = [datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2)]
    table = pa.table({"x": [1, 9], "t": pa.array(moments, pa.timestamp("us", "+05:30"))})
    (part := tmp_path / "year=2024" / "store=01").mkdir(parents=True)
    pq.write_table(table, part / "a.parquet")
    before = dict(os.environ)
    assert cw.read_table(part / "a.parquet")["t"].to_list() == moments
    assert RULES.apply(tmp_path).collect().rows() == [(1, moments[0], 2024, "01", 0), (9, moments[1], 2024, "01", 1)]
    assert dict(os.environ) == before


def test_ctrl_z_may_be_one_byte_after_utf_16(tmp_path):
    (path := tmp_path / "in.csv").write_bytes("a,b\r\n1,2\r\n".encode("utf-16") + b"\x1a")
    assert cw.read_table(path).rows() == [(1, 2)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("end", ["\x1a", "\r\n\x1a", "\r\n\x1a\r\n", "\r\n\x1a\0\0"])
def test_a_tiny_file_may_end_in_ctrl_z(encoding, end, tmp_path):
    (path := tmp_path / "in.csv").write_bytes(f"city,x\r\nZürich,1\r\nGenève,9{end}".encode(encoding))
    assert cw.read_table(path).rows() == [("Zürich", 1), ("Genève", 9)]

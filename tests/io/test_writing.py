"""A table that is written back reads the same as it came in, and no output replaces an input."""

import csv
import datetime as dt
import gzip
import io
import re
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import clusterwhy as cw
from clusterwhy.data.column import Column
from clusterwhy.io import delimited, lazy, write_parquet, write_rows
from clusterwhy.io.appending import append_column, known_answers
from clusterwhy.io.files import open_table
from clusterwhy.models.conditions import Interval

RULES = cw.RuleSet((cw.Rule((Interval(Column("x"), high=100),), 0), cw.Rule((), 1)))
PLAIN_ROWS = [f"{n}.5,k{n},{n % 3}" for n in range(12)]


@pytest.fixture(params=["in memory", "streamed"])
def size(request, monkeypatch):
    monkeypatch.setattr(write_rows, "BATCH_ROWS", 5)
    monkeypatch.setattr(write_parquet, "BATCH_ROWS", 7)
    if request.param == "streamed":
        monkeypatch.setattr(lazy, "MOST_TEXT_BYTES", 0)
        monkeypatch.setattr(lazy, "MOST_CELLS", 0)


def copied(folder, text, ending=".csv"):
    (path := folder / "in.csv").write_bytes(text.encode())
    RULES.apply(path, out := folder / f"out{ending}")
    return out


def sheet_rows(path):
    return list(openpyxl.load_workbook(path, data_only=True).active.values)


@pytest.mark.parametrize("seed", range(6))
def test_each_record_keeps_its_own_text(tmp_path, size, seed, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200 + seed)
    rng = np.random.default_rng(seed)
    cells = ["a", '"a"', '""', "", "b  ", '"c,d"', '"e\nf"', '"g\r\n\r\nh"', '"i""j"', "é\u2028ü", '"""k"""']
    if seed % 2:
        cells += ["  padded", '5" nail', '"Big" Al']
    xs = rng.choice([1.5, 200.5], 40)
    records = [f"{x},{cells[rng.integers(len(cells))]},{n}" for n, x in enumerate(xs)]
    ends = [*rng.choice(["\n", "\r\n"], len(xs) - 1), ""]
    text = '"x",t,"n"\n' + "".join(map(str.__add__, records, ends))
    expected = "".join(f"{record},{int(x > 100)}{end}" for record, x, end in zip(records, xs, ends, strict=True))
    assert copied(tmp_path, text).read_bytes().decode() == '"x",t,"n",cluster\n' + expected


def test_a_short_record_gets_its_answer_in_the_right_column(tmp_path, size):
    text = "\n".join(["x,t,n", *PLAIN_ROWS, "", '200,"a,b"', "3", "4,d,1", ""])
    assert copied(tmp_path, text).read_text().endswith('\n\n200,"a,b",,1\n3,,,0\n4,d,1,0\n')


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"x","t"\n"r1",1,"a"\n"r2",200,"b"\n', '"x","t",cluster\n"r1",1,"a",0\n"r2",200,"b",1\n'),
        ("sep=;\r\nx;t\r\n1;a\r\n200;b\r\n", "sep=;\r\nx;t;cluster\r\n1;a;0\r\n200;b;1\r\n"),
        ("x,t\r1,a\r200,b\r", "x,t,cluster\r1,a,0\r200,b,1\r"),
        ("x\tt\n1\t\ta\n200\tb\n3\tc\n", "x\tt\tcluster\n1\t\ta\t0\n200\tb\t1\n3\tc\t0\n"),
        ("x,t\n1,a,\n200,b,\n", "x,t,,cluster\n1,a,,0\n200,b,,1\n"),
        ("  x   y\n  1   2\n200   3\n", "  x   y cluster\n  1   2 0\n200   3 1\n"),
    ],
)
def test_other_styles_of_text_stay(tmp_path, size, text, expected):
    assert copied(tmp_path, text).read_bytes().decode() == expected


@pytest.mark.parametrize("pack", [gzip.compress, lambda raw: raw.decode().encode("utf-16")])
def test_packed_text_is_copied_as_plain_text(tmp_path, pack):
    (path := tmp_path / "in").write_bytes(pack('x,t\n1,"é"\n200,b\n'.encode()))
    RULES.apply(path, out := tmp_path / "out.csv")
    assert out.read_text("utf-8-sig") == 'x,t,cluster\n1,"é",0\n200,b,1\n'


def test_known_answers_are_written_in_order_and_quoted(tmp_path, size):
    (path := tmp_path / "in.csv").write_text("\n".join(["x,t,n", *PLAIN_ROWS[:5], ",,", *PLAIN_ROWS[5:], ""]))
    names = [f'a,"{n}"\n' for n in range(12)]
    append_column(path, known_answers("group", np.array(names, object)), out := tmp_path / "out.csv")
    assert [row[-1] for row in csv.reader(io.StringIO(out.read_text()))] == ["group", *names[:5], "", *names[5:]]
    with pytest.raises(cw.InputError, match="12 rows now"):
        append_column(path, known_answers("group", np.arange(3)), out)


@pytest.mark.parametrize("ending", [".parquet", ".xlsx"])
def test_text_that_would_read_back_otherwise_stays_text(tmp_path, size, ending):
    first = ["1.10", "12E3", "123456789012345.678", "+4", "2024-1-02", "1e5"]
    second = ["1.1", "7E999", "0.12345678901234567890", "5", "2024-01-03", "3"]
    text = f"x,a,b,c,d,e,f,g\n1,{','.join(first)},0.30000000000000004\n150,{','.join(second)},2\n"
    out = copied(tmp_path, text, ending)
    rows = pl.read_parquet(out).rows() if ending == ".parquet" else sheet_rows(out)[1:]
    assert rows == [(1, *first, 0.30000000000000004, 0), (150, *second, 2, 1)]


def test_prices_keep_their_places_as_numbers(tmp_path, size):
    text = "x,price\n1,12.50\n150,3.00\n"
    assert [*map(repr, pl.read_parquet(copied(tmp_path, text, ".parquet"))["price"])] == [
        repr(Decimal("12.50")),
        repr(Decimal("3.00")),
    ]
    cell = openpyxl.load_workbook(copied(tmp_path, text, ".xlsx")).active["B2"]
    assert (cell.value, cell.number_format) == (12.5, "0.00")


def test_a_new_workbook_holds_every_cell(tmp_path):
    kept = {
        "x": [1.5],
        "Name": ["=1+1"],
        "name": ["http://example.com"],
        "markup": ["<r>a & b</r>"],
        "narrow": pl.Series([-128], dtype=pl.Int8),
        "flag": [True],
        "moment": [dt.datetime(2024, 1, 2, 3, 4, 5)],
        "time": [dt.time(8, 30)],
        "span": [dt.timedelta(hours=30)],
    }
    as_text = {
        "-9223372036854775808": -(2**63),
        "1850-01-02": dt.date(1850, 1, 2),
        "2024-01-02 00:00:00.000000+00:00": dt.datetime(2024, 1, 2, tzinfo=dt.UTC),
        "inf": np.inf,
    }
    frame = pl.DataFrame(kept | {text: [value] for text, value in as_text.items()})
    RULES.apply(frame, out := tmp_path / "out.xlsx")
    assert sheet_rows(out) == [(*frame.columns, "cluster"), (*frame.row(0)[: len(kept)], *as_text, 0)]
    RULES.apply(pl.DataFrame({"x": [1], "a\x02": ["b\x01c"]}), out)
    assert pl.read_excel(out).to_dicts() == [{"x": 1, "a\x02": "b\x01c", "cluster": 0}]


@pytest.mark.parametrize(("cell", "message"), [("a" * 40_000, "32,767"), ([1], "cannot hold")], ids=["long", "list"])
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, cell, message):
    with pytest.raises(cw.InputError, match=message):
        RULES.apply(pl.DataFrame({"x": [1.5], "t": [cell]}), tmp_path / "out.xlsx")
    assert not any(tmp_path.iterdir())


def test_a_workbook_keeps_its_sheets_formulas_and_formats(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "in.xlsx") as book:
        book.add_worksheet("Cover").write("A1", "keep me")
        sheet, postal = book.add_worksheet("Data"), book.add_format({"num_format": "00000"})
        sheet.write("B2", "Quarterly report")
        sheet.add_table("B4:F16", {"columns": [{"header": name} for name in ("x", "zip", "twice", "word", "error")]})
        for row in range(4, 16):
            sheet.write(row, 1, row * 10)
            sheet.write(row, 2, 501, postal)
            sheet.write_formula(row, 3, f"=B{row + 1}*2", postal, row * 20)
            sheet.write_formula(row, 4, '="a<"&"b"', None, "a<b")
            sheet.write_formula(row, 5, "=1/0", None, "#DIV/0!")
        sheet.write("B17", "Total")
    RULES.rename({0: "=low", 1: "high"}).apply(path, out := tmp_path / "out.xlsx")
    for data_only in (False, True):
        before, after = (openpyxl.load_workbook(each, data_only=data_only) for each in (path, out))
        assert after.sheetnames == before.sheetnames
        for cell in (cell for sheet in before for row in sheet for cell in row):
            same = after[cell.parent.title][cell.coordinate]
            assert (same.value, same.data_type, same.number_format) == (cell.value, cell.data_type, cell.number_format)
    assert [cell.value for cell in after["Data"]["G"]] == [*[None] * 3, "cluster", *["=low"] * 7, *["high"] * 5, None]
    assert after["Data"].tables["Table1"].ref == "B4:G16"


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_workbook_keeps_its_macros_and_shapes(tmp_path):
    (macros := tmp_path / "vbaProject.bin").write_bytes(b"macros")
    with xlsxwriter.Workbook(path := tmp_path / "in.xlsm") as book:
        book.add_vba_project(str(macros))
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 1, 200])
        sheet.write_blank("B2", None, book.add_format({"bold": True}))
        sheet.write_blank("D2", None, book.add_format({"italic": True}))
        sheet.autofilter("A1:A3")
        sheet.insert_textbox("F2", "A shape")
        sheet.add_sparkline("E9", {"range": "A2:A3"})
    with pytest.raises(cw.InputError, match=r"has macros.*\.xlsm"):
        RULES.apply(path, tmp_path / "out.xlsx")
    RULES.rename({0: "<a> & _x0041_\x01", 1: " b"}).apply(path, out := tmp_path / "out.xlsm")
    before, after = parts_of(path), parts_of(out)
    assert b"<x14:sparkline>" in after.pop("xl/worksheets/sheet1.xml")
    assert after == {name: part for name, part in before.items() if name != "xl/worksheets/sheet1.xml"}
    assert open_table(out).cells(1).to_list() == ["<a> & _x0041_\x01", " b"]
    sheet = openpyxl.load_workbook(out).active
    assert (sheet["D2"].font.i, sheet.auto_filter.ref) == (True, "A1:B3")


def test_a_sheet_may_prefix_its_tags_and_leave_out_its_places(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "in.xlsx") as book:
        book.add_worksheet().write_column("A1", ["x", 1, 200])
    parts, name = parts_of(path), "xl/worksheets/sheet1.xml"
    bare = re.sub(rb' r="\w+"', b"", parts[name]).replace(b"xmlns=", b"xmlns:x=")
    with zipfile.ZipFile(path, "w") as archive:
        for each, part in (parts | {name: re.sub(rb"</?(?=\w)", rb"\g<0>x:", bare)}).items():
            archive.writestr(each, part)
    RULES.apply(path, out := tmp_path / "out.xlsx")
    assert list(openpyxl.load_workbook(out).active.values) == [("x", "cluster"), (1, 0), (200, 1)]


@pytest.mark.parametrize("from_file", [True, False])
def test_parquet_keeps_its_types_and_metadata(tmp_path, size, from_file):
    columns = {
        "x": np.arange(30) * 10.0,
        "uuid": pa.array([b"0" * 16] * 30, pa.uuid()),
        "time": pa.array(range(30), pa.time32("ms")),
        "ordered": pa.DictionaryArray.from_arrays([0, 1] * 15, ["lo", "hi"], ordered=True),
        "pairs": pa.array([[("a", 1)]] * 30, pa.map_(pa.string(), pa.int8())),
    }
    pq.write_table(pa.table(columns, metadata={"geo": "{}"}), path := tmp_path / "in.parquet")
    before = pq.read_table(path)
    RULES.apply(path if from_file else before, out := tmp_path / "out.parquet")
    after = pq.read_table(out)
    assert after.drop_columns("cluster").equals(before)
    assert after.schema.metadata == {b"geo": b"{}"}
    assert after["cluster"].to_pylist() == [0] * 11 + [1] * 19


def test_a_pandas_index_is_written_unless_it_only_numbers_the_rows(tmp_path):
    frame, out = pd.DataFrame({"id": ["C1", "C2"], "x": [1.5, 200.5], 7: [1, "a"]}), tmp_path / "out.csv"
    for given, expected in [
        (frame[::-1], "id,x,7,cluster\nC2,200.5,a,1"),
        (frame.set_index("id"), "id,x,7,cluster\nC1,1.5,1,0"),
        (frame.set_index(["id", 7]), "id,7,x,cluster\nC1,1,1.5,0"),
        (frame.set_index("id", drop=False), "id_1,id,x,7,cluster\nC1,C1,1.5,1,0"),
        (frame.set_index("id").rename_axis(None), "index,x,7,cluster\nC1,1.5,1,0"),
    ]:
        RULES.apply(given, out)
        assert out.read_text().startswith(expected)


def test_pandas_types_that_polars_lacks_are_written_as_they_print(tmp_path):
    odd = {"zone": pd.to_datetime(["2024-01-01 00:00+05:30"]), "bin": pd.cut([1], [0, 2]), "span": [pd.Timedelta("1h")]}
    RULES.apply(pd.DataFrame({"x": [1.5], **odd}), out := tmp_path / "out.csv")
    assert out.read_text().splitlines()[1] == '1.5,2024-01-01 00:00:00+05:30,"(0, 2]",PT1H,0'


def test_nothing_is_saved_over_a_table(tmp_path):
    pl.DataFrame({"x": [1.5, 200.5] * 20}).write_parquet(path := tmp_path / "in.parquet")
    before, labels = path.read_bytes(), [0, 1] * 20
    for table in (path, pl.scan_parquet(path), pl.read_parquet(path)):
        explanation = cw.explain(table, labels)
        for write in (explanation.save, explanation.rules.save, explanation.report):
            with pytest.raises(cw.InputError):
                write(path)
    assert path.read_bytes() == before
    explanation.save(saved := tmp_path / "rules.json")
    RULES.save(saved)
    RULES.save(path, overwrite=True)
    assert cw.load(saved) == cw.load(path) == RULES


@pytest.mark.parametrize("name", ["report.docx", "report.pdf", "report"])
def test_a_report_of_an_unknown_format_is_refused_before_any_work(tmp_path, command, name):
    run = command("explain", tmp_path / "absent.csv", "-o", tmp_path / name)
    assert (run.status, "End the name in .html" in run.err) == (2, True)

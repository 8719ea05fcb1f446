"""Each format gives the table that was written, and any other is refused by name."""

import bz2
import datetime as dt
import json
import lzma
import sqlite3
import zipfile

import openpyxl
import polars as pl
import pyreadstat
import pytest
import xlwt
from polars.testing import assert_frame_equal

import clusterwhy as cw
from clusterwhy.io import lazy
from clusterwhy.io.files import open_table

TABLE = pl.DataFrame({"plan": ["básico", "plus", None] * 8, "spend": [at * 1.25 for at in range(24)]})


def zipped(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)


def arff(path):
    rows = "".join(f"{plan or '?'},{spend}\n" for plan, spend in TABLE.rows())
    header = "% Shoppers\n@RELATION shop\n@attribute plan {básico,plus}\n@attribute spend numeric\n@data\n"
    path.write_text(header + rows, encoding="utf-8")


WRITERS = {
    "t.jsonl": TABLE.write_ndjson,
    "t.json": TABLE.write_json,
    "wrapped.json": lambda path: path.write_text(json.dumps({"count": 24, "data": TABLE.to_dicts()}, indent=1)),
    "t.zip": lambda path: zipped(path, **{"in/t.csv": TABLE.write_csv(), "__MACOSX/._t.csv": "x"}),
    "t.csv.bz2": lambda path: path.write_bytes(bz2.compress(TABLE.write_csv().encode())),
    "t.jsonl.xz": lambda path: path.write_bytes(lzma.compress(TABLE.write_ndjson().encode())),
    "t.arff": arff,
    "t.sav": lambda path: pyreadstat.write_sav(TABLE, path),
    "t.dta": lambda path: pyreadstat.write_dta(TABLE, path),
    "t.xpt": lambda path: pyreadstat.write_xport(TABLE, path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_gives_the_table(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_frame_equal(cw.read_table(tmp_path / name), TABLE)


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_short_gets_one_line(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:45])
    with pytest.raises(cw.InputError, match=r"^Cannot read [^\n]*$"):
        cw.read_table(path)


def test_nested_keys_become_columns(tmp_path):
    (path := tmp_path / "t.jsonl").write_text('{"a": {"b": 1}}\n' * 200 + '{"a": {"b": 2.5}, "late": 1}')
    assert cw.read_table(path).row(-1, named=True) == {"a.b": 2.5, "late": 1}


def test_json_as_python_writes_it_and_a_fault_by_its_line(tmp_path):
    rows = [json.dumps({"x": x, "y": y}) for x, y in ((1, "a"), (float("nan"), 2), (2.5, True))]
    (path := tmp_path / "t.jsonl").write_text("\r".join(rows), encoding="utf-16")
    assert cw.read_table(path).rows() == [(1, "a"), (None, "2"), (2.5, "true")]
    path.write_text("\n".join([*rows, "// the end"]))
    with pytest.raises(cw.InputError, match="line 4"):
        cw.read_table(path)


@pytest.mark.parametrize("name", ["BMI", "MZ", "ID3", "MATLAB score", "GIF89a"])
def test_a_first_name_is_not_taken_for_a_binary_format(tmp_path, name):
    (path := tmp_path / "t.csv").write_text(f"{name},x\n1,5\n7,2\n\x1a")
    assert cw.read_table(path).columns == [name, "x"]


def test_labels_are_read_and_keep_their_order(tmp_path):
    table = pl.DataFrame({"q1": [3.0, 1, 2, 9], "q2": [1.0, 4, 7, 2]})
    labels = {"q1": {1: "Poor", 2: "Fair", 3: "Good"}, "q2": {1: "Never", 7: "Always"}}
    options = {"variable_value_labels": labels, "column_labels": {"q1": "Our staff"}, "missing_ranges": {"q1": [9]}}
    pyreadstat.write_sav(table, path := tmp_path / "t.sav", **options)
    assert cw.read_table(path).to_dict(as_series=False) == {"q1": ["Good", "Poor", "Fair", None], "q2": [1, 4, 7, 2]}
    source = open_table(path)
    assert source.variable_labels == {"q1": "Our staff"}
    assert source.value_labels == {"q1": {"1": "Poor", "2": "Fair", "3": "Good", "9": None}}


def database(path):
    with sqlite3.connect(path) as connection:
        connection.execute("CREATE TABLE t (x)")
    connection.close()


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (database, "sqlite"),
        (TABLE.write_ipc, "Feather"),
        (lambda path: path.write_bytes(b"%PDF-1.4\n1 0 obj\n"), "PDF"),
        (lambda path: zipped(path, **{"word/document.xml": ""}), "Word"),
        (lambda path: zipped(path, a="x\n1", b="x\n2"), "2 files"),
    ],
)
def test_another_format_is_refused_by_name(tmp_path, write, name):
    write(tmp_path / "table")
    with pytest.raises(cw.InputError, match=name):
        cw.read_table(tmp_path / "table")


@pytest.fixture
def workbook(tmp_path):
    def write(rows, change=lambda sheet: None):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        change(book.active)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_numeric_cell_keeps_its_value(workbook, decimal):
    rows = [[(1101 + 10 * at) / 1000, f"{at},5", f"{at},25" if at % 3 else at + 0.125] for at in range(20)]
    table = cw.read_table(workbook([["kg", "text", "both"], *rows]), decimal=decimal)
    assert table.rows() == [(rows[at][0], at + 0.5, at + (0.25 if at % 3 else 0.125)) for at in range(20)]


def test_rules_fitted_on_decimal_commas_apply_to_numeric_cells(workbook, tmp_path):
    rules = cw.explain({"kg": [f"{at},5" for at in range(40)]}, ["light"] * 20 + ["heavy"] * 20).rules
    rules.apply(workbook([["kg", "n"], [1.101, 1], [30.5, 1], [2.202, 7]]), out := tmp_path / "out.parquet")
    assert pl.read_parquet(out).rows() == [(1.101, 1, "light"), (30.5, 1, "heavy"), (2.202, 7, "light")]
    zipped(path := tmp_path / "t.zip", **{"t.csv": "kg;n\n1,5;1\n30,5;1\n"})
    rules.apply(path, out := tmp_path / "out.csv")
    assert out.read_text() == "kg;n;cluster\n1,5;1;light\n30,5;1;heavy\n"


def test_percentages_are_as_the_sheet_shows_them(workbook):
    def show(sheet):
        for share, other in sheet.iter_rows(min_row=2):
            share.number_format, other.number_format = "0%", '0.00"%"'

    table = cw.read_table(workbook([["share", "other"], *([at / 100, at / 4] for at in range(30))], show))
    assert table.rows() == [(at, at / 4) for at in range(30)]


def test_percentages_in_the_older_and_the_open_format(tmp_path):
    book, percent = xlwt.Workbook(), xlwt.easyxf(num_format_str="0.0%")
    sheet, rows = book.add_sheet("s"), ""
    for at in range(12):
        sheet.write(at, 0, at * 1.5)
        sheet.write(at, 1, at / 100, percent)
        cells = (("float", at * 1.5), ("percentage", at / 100))
        row = "".join(f'<table:table-cell office:value-type="{kind}" office:value="{x}"/>' for kind, x in cells)
        rows += f"<table:table-row>{row}</table:table-row>"
    book.save(tmp_path / "t.xls")
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table")
    )
    content = f'<office:body {spaces}><table:table table:name="s">{rows}</table:table></office:body>'
    parts = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "META-INF/manifest.xml": "<manifest/>"}
    zipped(tmp_path / "t.ods", **parts, **{"content.xml": content})
    for name in ("t.xls", "t.ods"):
        assert cw.read_table(tmp_path / name, header=0).rows() == [(at * 1.5, at) for at in range(12)]


def test_merged_cells_fill_rows_and_leave_a_title_alone(workbook):
    def merge(sheet):
        for area in ("A1:C1", "A3:A12", "A13:A22"):
            sheet.merge_cells(area)

    rows = [[["North", "South"][at // 10], at * at, at % 4] for at in range(20)]
    table = cw.read_table(workbook([["Sales"], ["region", "sales", "n"], *rows], merge))
    assert (table.columns, table.rows()) == (["region", "sales", "n"], list(map(tuple, rows)))


def test_a_hidden_sheet_is_read_only_by_name(workbook):
    def hide(sheet):
        sheet.parent.active = shown = sheet.parent.create_sheet("Data")
        sheet.sheet_state = "hidden"
        for row in (["x", "y"], [1, 5], [7, 2]):
            shown.append(row)

    path = workbook([["code", "v"], *([at, 1] for at in range(20))], hide)
    assert (cw.read_table(path).columns, cw.read_table(path, sheet=1).columns) == (["x", "y"], ["code", "v"])


def test_times_and_durations_read_as_in_a_csv(workbook, tmp_path):
    rows = [[dt.time(8 + at, 30), dt.timedelta(hours=20 + at, seconds=5)] for at in range(12)]
    lines = [f"{8 + at:02}:30:00,{20 + at}:00:05" for at in range(12)]
    (path := tmp_path / "t.csv").write_text("\n".join(["start,took", *lines]))
    assert_frame_equal(cw.read_table(workbook([["start", "took"], *rows])), cw.read_table(path))


def test_partitions_keep_their_zeros_and_come_only_from_within_the_folder(tmp_path):
    folder = tmp_path / "run=7" / "table"
    for store in ("01", "10"):
        (part := folder / f"store={store}" / "year=2024").mkdir(parents=True)
        pl.DataFrame({"x": [1.5]}).write_parquet(part / "0.parquet")
    table = lazy.scan(folder)
    assert table.names == ["x", "store", "year"]
    assert table.rows.to_native().collect().rows() == [(1.5, "01", 2024), (1.5, "10", 2024)]


@pytest.mark.parametrize("inside", ["", "data"])
def test_an_iceberg_folder_is_refused(tmp_path, inside):
    for name in ("data", "metadata"):
        (tmp_path / name).mkdir()
    (tmp_path / "metadata" / "00001-a.metadata.json").write_text("{}")
    TABLE.write_parquet(tmp_path / "data" / "old.parquet")
    with pytest.raises(cw.InputError, match="Iceberg"):
        cw.explain(tmp_path / inside)

"""What a sheet shows and what a Parquet file holds come through unchanged."""

import os
import struct
import zipfile
from datetime import UTC, datetime

import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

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


# Each workbook below has these cells. The region is one merged range, and the shares are shown as percentages.
SHOWN = ["region,x,share,cluster", "North,1,25%,0", "North,9,#DIV/0!,1", "South,2,50%,0"]


def write_xlsx(path):
    book = openpyxl.Workbook()
    for row in (["region", "x", "share"], ["North", 1, 0.25], [None, 9, "#DIV/0!"], ["South", 2, 0.5]):
        book.active.append(row)
        book.active.cell(book.active.max_row, 3).number_format = "0%"
    book.active.merge_cells("A2:A3")
    book.save(path)


def write_xls(path):
    book = xlwt.Workbook()
    sheet, percent = book.add_sheet("Data"), xlwt.easyxf(num_format_str="0%")
    for place, value in {(0, 0): "region", (0, 1): "x", (0, 2): "share", (3, 0): "South"}.items():
        sheet.write(*place, value)
    for row, x in enumerate([1, 9, 2], 1):
        sheet.write(row, 1, x)
    sheet.write_merge(1, 2, 0, 0, "North")
    sheet.write(1, 2, 0.25, percent)
    sheet.row(2).set_cell_error(2, "#DIV/0!")
    sheet.write(3, 2, 0.5, percent)
    book.save(path)


def write_zip(path, parts):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def write_ods(path):
    def word(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    def number(value, kind="float"):
        return f'<table:table-cell office:value-type="{kind}" office:value="{value}"/>'

    error = word("#DIV/0!", 'office:string-value="" calcext:value-type="error"')
    rows = [
        word("region") + word("x") + word("share"),
        word("North", 'table:number-rows-spanned="2"') + number(1) + number(0.25, "percentage"),
        "<table:covered-table-cell/>" + number(9) + error,
        word("South") + number(2) + number(0.5, "percentage"),
    ]
    spaces = [
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    ]
    spaces.append('xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"')
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    content = (
        f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
        f'<table:table table:name="Data">{table}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    write_zip(path, {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def write_xlsb(path):
    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind % 128 + 128, kind // 128]) + bytes([len(body)]) + body

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    def cell(at, value):
        if value == "#DIV/0!":
            return record(3, struct.pack("<IIB", at, 0, 7))
        if isinstance(value, str):
            return record(6, struct.pack("<II", at, 0) + text(value))
        return b"" if value is None else record(5, struct.pack("<IId", at, at == 2, value))

    def listing(kind, records):
        return record(kind, struct.pack("<I", len(records))) + b"".join(records) + record(kind + 1)

    def links(**targets):
        space = "http://schemas.openxmlformats.org"
        tags = (
            f'<Relationship Id="{kind}" Type="{space}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
            for kind, target in targets.items()
        )
        return f'<Relationships xmlns="{space}/package/2006/relationships">{"".join(tags)}</Relationships>'

    rows = [["region", "x", "share"], ["North", 1, 0.25], [None, 9, "#DIV/0!"], ["South", 2, 0.5]]
    cells = b"".join(
        record(0, struct.pack("<I13x", line)) + b"".join(map(cell, range(3), row)) for line, row in enumerate(rows)
    )
    sheet = record(148, struct.pack("<4I", 0, 3, 0, 2)) + record(145) + cells + record(146)
    sheet += listing(177, [record(176, struct.pack("<4I", 1, 2, 0, 0))])
    plain, percent = (record(47, struct.pack("<HH10xBx", 0, key, 1)) for key in (0, 164))
    formats = listing(615, [record(44, struct.pack("<H", 164) + text("0.0%"))])
    named = record(156, struct.pack("<II", 0, 1) + text("worksheet") + text("Data"))
    parts = {
        "_rels/.rels": links(officeDocument="xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": links(worksheet="worksheets/sheet1.bin", styles="styles.bin"),
        "xl/workbook.bin": record(131) + record(143) + named + record(144) + record(132),
        "xl/styles.bin": record(278) + formats + listing(626, [plain]) + listing(617, [plain, percent]) + record(279),
        "xl/worksheets/sheet1.bin": record(129) + sheet + record(130),
    }
    write_zip(path, parts)


@pytest.mark.parametrize("write", [write_xlsx, write_xls, write_ods, write_xlsb])
def test_every_kind_of_workbook_gives_its_percentages_merged_cells_and_errors(write, tmp_path):
    write(path := tmp_path / f"in.{write.__name__.removeprefix('write_')}")
    assert cw.read_table(path).rows() == [("North", 1, 25), ("North", 9, None), ("South", 2, 50)]
    RULES.apply(path, out := tmp_path / "out.csv")
    assert out.read_text().splitlines() == SHOWN


def test_a_workbook_that_cannot_be_copied_whole_says_so(tmp_path, caplog):
    write_xls(path := tmp_path / "in.xls")
    RULES.apply(path, tmp_path / "out.xlsx")
    assert "holds only the table's rows" in caplog.text
    with pytest.raises(cw.InputError, match=r"End the name in \.xlsx"):
        RULES.apply(path, tmp_path / "out.xlsm")


def test_old_timestamps_of_parquet_keep_their_century(tmp_path):
    moments = [datetime(9999, 12, 31), datetime(1600, 1, 1, 8, 30)]
    (folder := tmp_path / "year=2024").mkdir()
    table = pa.table({"x": [1, 9], "t": moments})
    pq.write_table(table, folder / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert cw.read_table(folder / "a.parquet")["t"].to_list() == moments
    assert RULES.apply(tmp_path).collect().rows() == [(1, moments[0], 2024, 0), (9, moments[1], 2024, 1)]


@pytest.mark.parametrize("names", [["[[1]]", "[[2]]"], ["[[weight]] kg", "x"]])
def test_names_in_double_brackets_are_no_json(names, tmp_path):
    (path := tmp_path / "in.csv").write_text(",".join(names) + "\n1,7\n5,4\n")
    assert cw.read_table(path).columns == names


def test_cells_may_be_filled_up_with_nul_but_a_long_run_is_damage(tmp_path):
    (path := tmp_path / "in.csv").write_bytes(b'city,x\nBern\0\0,1\n"Genf\0",9\0\n')
    assert cw.read_table(path).rows() == [("Bern", 1), ("Genf", 9)]
    path.write_bytes(b"city,x\n" + b"Bern,1\n" * 900 + b"Ge" + b"\0" * 512 + b",9\n")
    with pytest.raises(cw.InputError, match="NUL"):
        cw.read_table(path)

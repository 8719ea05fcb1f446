"""Files as people save them give the table that a clean file gives, or an error that names the cause."""

import gzip
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import clusterwhy as cw

NAMES = ["city", "joined", "balance", "visits", "active"]
RNG = np.random.default_rng(0)
ROWS = [
    (
        ["Zürich", "São Paulo", "New York"][at % 3],
        date(2021, 1, 20) + timedelta(17 * at),
        round(float(RNG.uniform(-900, 9000)), 2),
        int(RNG.integers(40)),
        "Yes" if at % 4 else "No",
    )
    for at in range(40)
]
CLEAN = pl.DataFrame(ROWS, NAMES, orient="row")


def lines(separator=",", day=str, number=str, flag=lambda at, word: word):
    rows = (
        [city, day(joined), number(money), str(n), flag(at, word)]
        for at, (city, joined, money, n, word) in enumerate(ROWS)
    )
    return [separator.join(cells) for cells in (NAMES, *rows)]


def european(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


HEAD, *BODY = lines()
TOTAL = f",,{CLEAN['balance'].sum():.2f},{CLEAN['visits'].sum()},"
SAVED = {
    "clean": lines(),
    "tabs": lines("\t"),
    "pipes": lines("|"),
    "spaces after commas": lines(", "),
    "decimal commas and grouped thousands": lines(";", number=european),
    "euros": lines(";", number=lambda money: f"{european(money)} €"),
    "dollars, with losses in brackets": lines(number=lambda m: f'"${m:,.2f}"' if m > 0 else f'"(${-m:,.2f})"'),
    "full-width digits": lines(number=lambda money: str(money).translate(str.maketrans("123.", "１２３．"))),
    "day first": lines(day=lambda day: f"{day:%d/%m/%Y}"),
    "month first": lines(day=lambda day: f"{day.month}/{day.day}/{day:%y}"),
    "month by name": lines(day=lambda day: f"{day:%d-%b-%Y}"),
    "case and spaces": lines(flag=lambda at, word: f"{word.lower()} " if at % 5 == 0 else word),
    "title": ["Customers, 2023", "", *lines()],
    "comments": ["# exported from the shop", "# do not edit", *lines()],
    "Excel's separator line": ["sep=;", *lines(";")],
    "units": [HEAD, ",date,EUR,per year,", *BODY],
    "two-line header": ["Who,,Money,Use,", *lines()],
    "blank rows": [HEAD, *BODY[:9], "", ",,,,", *BODY[9:], ",,,,", ""],
    "trailing separators": [f"{line},," for line in lines()],
    "repeated header": [HEAD, *BODY[:20], HEAD, *BODY[20:]],
    "named total": [*lines(), f"Total{TOTAL}"],
    "unnamed total": [*lines(), TOTAL],
    "total first": [HEAD, f"All shops{TOTAL}", *BODY],
    "totals at both ends": [HEAD, TOTAL, *BODY, f"Total{TOTAL}"],
    "three header lines": ["city,when,money,money,active", HEAD, "city,date,EUR,count,active", *BODY],
    "Ctrl-Z": [*lines(), "\x1a"],
    "footnote": [*lines(), "", "Source: the shop"],
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else "\n".join(content).encode())
        return cw.read_table(path, **options)

    return read


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_like_the_clean_one(read, way):
    assert_frame_equal(read(SAVED[way]), CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_encodings_and_line_ends(read, encoding, newline):
    assert_frame_equal(read(newline.join(lines()).encode(encoding)), CLEAN)


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Málaga y León", "cp1252"),
        ("Москва", "cp1251"),
        ("北京市朝阳区", "gbk"),
        ("厚呆姬撑" * 3, "utf-8"),
        ("\x1b[1mKöln", "utf-8"),
    ],
)
def test_text_in_any_script_is_read_as_written(read, word, encoding):
    assert read("\n".join(lines()).replace("Zürich", word).replace("ã", "a").encode(encoding))["city"][0] == word


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("서울특별시 부산광역시 대구광역시", "cp949"),
        ("東京都 さいたま市 ひろしま", "cp932"),
        ("Eskişehir Ağrı İstanbul", "cp1254"),
        ("Łódź Kraków Gdańsk", "cp1250"),
        ("Αθήνα Πάτρα", "cp1253"),
        ("España", "cp1252"),
        ("São Paulo", "cp1252"),
        ("£5", "cp1252"),
        ("°C", "cp1252"),
    ],
)
def test_a_few_late_words_tell_the_encoding(read, words, encoding):
    content = "name,x\n" + "plain,1\n" * 2000 + f"{words},2\n" * 5
    assert read(content.encode(encoding))["name"][-1] == words


def test_a_named_encoding_and_gzip(read):
    assert_frame_equal(read("\n".join(lines()).encode("cp850"), encoding="cp850"), CLEAN)
    with pytest.raises(cw.InputError, match="no encoding 'utf-9'"):
        read(lines(), encoding="utf-9")
    assert_frame_equal(read(gzip.compress("\n".join(lines()).encode())), CLEAN)


@pytest.mark.parametrize("stray", ["#DIV/0!", "n/a", "unknown", " ", "-"])
def test_one_stray_cell_among_numbers_is_a_gap(read, stray):
    table = read(lines(number=lambda money: stray if money == ROWS[7][2] else str(money)))
    assert table["balance"].to_list() == [None if at == 7 else row[2] for at, row in enumerate(ROWS)]


def test_a_file_without_a_header_keeps_its_first_row(read):
    assert read(BODY).rows() == ROWS
    assert read(BODY).columns == ["x0", "x1", "x2", "x3", "x4"]


def test_codes_stay_text_and_percentages_stay_as_written(read):
    table = read(["zip,rate,size", *(f"0{2100 + at},{at}%,{'4+' if at % 4 == 0 else at % 4}" for at in range(30))])
    assert table.row(4) == ("02104", 4, "4+")


def test_open_day_and_month_are_an_error_that_names_the_option(read):
    content = ["day,x", *(f"0{1 + at % 9}/0{1 + at % 7}/2024,{at}" for at in range(20))]
    with pytest.raises(cw.InputError, match="date_order='dmy'"):
        read(content)
    assert read(content, date_order="mdy")["day"][8] == date(2024, 9, 2)
    assert read(content, date_order="dmy")["day"][8] == date(2024, 2, 9)


def test_an_open_decimal_mark_is_an_error_that_names_the_option(read):
    content = ["amount;x", *(f"{1 + at}.{250 + at};{at}" for at in range(20))]
    with pytest.raises(cw.InputError, match="decimal="):
        read(content)
    assert (read(content, decimal=",")["amount"][0], read(content, decimal=".")["amount"][0]) == (1250, 1.25)


def test_points_beside_whole_hundreds_are_open_between_tabs_too(read):
    content = ["amount\tx", *(f"{european(amount)[:-3]}\t1" for amount in range(700, 1400, 50))]
    with pytest.raises(cw.InputError, match="decimal="):
        read(content)
    assert read(content, decimal=",")["amount"][-1] == 1350
    assert read(["amount\tx", *(f"{1 + at / 7:.3f}\t1" for at in range(20))])["amount"][1] == 1.143


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"a,b\n", "no rows"),
        (bytes(range(256)) * 9, "text, a workbook or Parquet"),
        (b"PAR1 cut short", "Cannot read"),
        (b"PK\x03\x04 cut short", "workbook"),
        ([HEAD, *BODY[:5], f"Rome, Italy{BODY[5][8:]}", *BODY[6:]], "line 7 has 6 cells"),
        ([HEAD, *BODY[:5], f'"{BODY[5]}', *BODY[6:]], "quote that opens on line 7"),
    ],
)
def test_a_broken_file_gets_one_line(read, content, cause):
    with pytest.raises(cw.InputError, match=cause) as caught:
        read(content)
    assert "\n" not in str(caught.value)


def test_a_workbook_with_a_cover_a_title_and_a_total(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "d.m.yy"}) as book:
        book.add_worksheet("Cover").write(0, 0, "Annual figures")
        sheet = book.add_worksheet("Data")
        for at, row in enumerate([["Customers"], [], NAMES, *ROWS, ["Total", None, 1, 2]]):
            sheet.write_row(at, 1, row)
    assert_frame_equal(cw.read_table(path), CLEAN)
    assert_frame_equal(cw.read_table(path, sheet=2), CLEAN)
    with pytest.raises(cw.InputError, match="Did you mean 'Data'"):
        cw.read_table(path, sheet="Date")


def test_kinds_and_missing_codes_can_be_set(read):
    table = read(lines(), kinds={"visits": "category"}, missing={"balance": ROWS[0][2], "city": "New York"})
    assert table["visits"].dtype == pl.Categorical
    assert (table["balance"].null_count(), table["city"].null_count()) == (1, 13)


SHAPES = {
    "AirQualityUCI.csv": (9357, 15),
    "Country-data.csv": (167, 10),
    "Folds5x2_pp.xlsx": (9568, 5),
    "Mall_Customers.csv": (200, 5),
    "Telco-Customer-Churn.csv": (7043, 21),
    "bank-additional.csv": (4119, 21),
    "cc_general.csv": (8950, 18),
    "marketing_campaign.csv": (2240, 29),
    "penguins_raw.csv": (344, 17),
    "seeds_dataset.txt": (210, 8),
    "wine-clustering.csv": (178, 13),
    "winequality-red.csv": (1599, 12),
}


@pytest.mark.data
@pytest.mark.parametrize("name", SHAPES)
def test_real_files_have_their_known_shape(shared, name):
    assert cw.read_table(shared / "files" / name).shape == SHAPES[name]


@pytest.mark.data
def test_real_files_have_their_known_values(shared):
    def read(name):
        return cw.read_table(shared / "files" / name)

    for copy in ("semicolon", "titled"):
        assert_frame_equal(read(f"marketing_campaign_{copy}.csv"), read("marketing_campaign.csv"))
    assert read("marketing_campaign.csv")["Dt_Customer"][0] == date(2012, 9, 4)
    assert read("Telco-Customer-Churn.csv")["TotalCharges"].null_count() == 11
    assert read("AirQualityUCI.csv").select("Date", "CO(GT)").row(0) == (date(2004, 3, 10), 2.6)

"""Headers, totals and quotes are found alike in memory and streamed, and no text gives a traceback."""

import csv
import io
import random

import polars as pl
import pytest

import clusterwhy as cw
from clusterwhy.cli import main
from clusterwhy.io import delimited, lazy
from clusterwhy.io.files import open_table


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 6000)


def in_memory(path, **options):
    source = open_table(path, **options)
    return source.names, pl.DataFrame([source.cells(at) for at in range(len(source.names))]).rows()


def streamed(path, monkeypatch):
    monkeypatch.setattr(lazy, "MOST_TEXT_BYTES", 0)
    table = lazy.scan(path)
    return table.names, table.rows.select(table.keys).to_native().collect(engine="streaming").rows()


@pytest.mark.parametrize(
    "names",
    [
        "gene,0,10,20,30",
        "gene,0,5,15,60",
        "gene,2019,2020,2021,2022",
        "gene,2022,2021,2020,2019",
        "gene,400.5,612.25,700.75,980.5",
        "gene,2020-01-22,2020-01-23,2020-01-24,2020-01-25",
    ],
)
def test_numbers_and_dates_can_be_names(path, names):
    rng = random.Random(0)
    rows = [f"G{at}x," + ",".join(f"{rng.gauss(0, 1):.2f}" for _ in range(4)) for at in range(30)]
    path.write_text("\n".join([names, *rows]))
    assert cw.read_table(path).columns == names.split(",")
    path.write_text("\n".join(rows))
    assert cw.read_table(path).height == 30


def test_a_first_row_that_happens_to_rise_is_a_row(path):
    rng = random.Random(0)
    path.write_text(
        "1,2,3\n" + "".join(f"{rng.randint(1, 5)},{rng.randint(1, 5)},{rng.randint(1, 5)}\n" for _ in range(50))
    )
    assert cw.read_table(path).height == 51


def test_a_long_uneven_scale_above_counts_is_a_header(path):
    rng = random.Random(0)
    rows = (f"G{at}x," + ",".join(str(rng.randrange(200)) for _ in range(6)) for at in range(20))
    path.write_text("\n".join(["gene,0,5,15,30,60,120", *rows]))
    assert cw.read_table(path).columns[-1] == "120"


def test_a_first_row_called_average_is_a_row(path):
    path.write_text("grade,x\nAverage,5\nGood,1\nPoor,7\nFair,2\n")
    assert cw.read_table(path).height == 4


def test_tabs_are_closed_up_only_if_no_cell_is_missing(path):
    rows = [f"a{at}\t{at}\t7" for at in range(9)]
    path.write_text("\n".join(["n\tx\ty", "b\t\t1\t2", *rows]))
    assert in_memory(path)[1][0] == ("b", "1", "2")
    path.write_text("\n".join(["n\tx\ty\tnote", "b\t\t1\t2", *rows]))
    assert in_memory(path)[1][0] == ("b", None, "1", "2")


def test_a_named_header_far_down(path):
    path.write_text("text\n" * 399 + "a,b\n1,5\n7,2\n")
    assert in_memory(path, header=400) == (["a", "b"], [("1", "5"), ("7", "2")])


def test_a_header_that_names_only_groups_of_columns(path):
    rows = [f"{at},Tea,Coffee,Juice,1,{at % 3},3,Fair,Good,Poor,{20 + at}" for at in range(30)]
    path.write_text("\n".join(["Customer,Drinks,,,Rank,,,Staff,,,Age", *rows]))
    table = cw.read_table(path)
    assert (table.shape, table["Age"][0]) == ((30, 11), 20)


@pytest.mark.parametrize("header", [[], ["speed   mass   year   name"]])
def test_spaces_and_then_a_tab(path, header):
    path.write_text("\n".join([*header, *(f'{at}.5   {2000 + at * at}.   74\t"van {at}"' for at in range(30))]))
    table = cw.read_table(path)
    assert (table.shape, table.row(2)) == ((30, 4), (2.5, 2004, 74, "van 2"))


ROWS = [(f"item {at}", str(at * 7 % 90)) for at in range(3000)]
LINES = [",".join(row) for row in ROWS]
SUM = sum(int(row[1]) for row in ROWS)


@pytest.mark.parametrize(
    ("lines", "more"),
    [
        ([*LINES, f"Total,{SUM}"], []),
        ([*LINES, f"Everything,{SUM}", "", "Source: the shop"], []),
        ([f"Everything,{SUM}", *LINES], []),
        ([*LINES, "Total,7"], [("Total", "7")]),
        ([*LINES, f"Total,{3 * SUM}"], []),
        ([*LINES, "\x1a"], []),
        ([*LINES, '5" nail,1', '6" nail,2'], [('5" nail', "1"), ('6" nail', "2")]),
        ([*LINES, "nail,1,", "name,x", ","], [("nail", "1")]),
        ([*LINES, *['"two\nlines, ""quoted""",1'] * 900], [('two\nlines, "quoted"', "1")] * 900),
    ],
)
def test_the_same_rows_at_any_size(path, small_blocks, monkeypatch, lines, more):
    path.write_text("\n".join(["Shop report", "name,x", *lines]))
    assert in_memory(path) == streamed(path, monkeypatch) == (["name", "x"], ROWS + more)


@pytest.mark.parametrize(
    ("late", "cause"),
    [
        ("a,1,2", "line 3002 has 3 cells"),
        ('"a,1\nb,2', "opens on line 3002"),
        ('"a,1\n5" nail,2', "opens on line 3002"),
    ],
)
def test_the_same_refusal_at_any_size(path, small_blocks, monkeypatch, late, cause):
    path.write_text("\n".join(["name,x", *LINES, late, "z,1"]))
    with pytest.raises(cw.InputError, match=cause):
        in_memory(path)
    with pytest.raises(cw.InputError, match=cause):
        streamed(path, monkeypatch)


@pytest.mark.parametrize(
    ("last", "is_row"),
    [
        ("Total,France,218,-0.4", True),
        ("Total,France,,0.9", False),  # It lacks a figure that all others have.
        ("Total,,218,0.9", False),
        ("Total,All,1380,0.9", False),  # The sum, of figures that were rounded.
        ("Total,All,275,0.02", False),  # The means.
        ("Average,France,218,0.9", True),
        ("Average,All,276,0.02", False),
    ],
)
def test_a_name_alone_makes_no_total(path, last, is_row):
    rows = ["Shell,UK,381,0.3", "BP,UK,241,-0.5", "Eni,Italy,132,0.2", "Exxon,US,413,0.4", "Chevron,US,212,-0.3"]
    path.write_text("\n".join(["firm,country,revenue,growth", *rows, last]))
    assert cw.read_table(path).height == len(rows) + is_row


@pytest.mark.parametrize("seed", range(12))
def test_cells_are_split_as_the_csv_module_wrote_them(seed, monkeypatch):
    rng = random.Random(seed)
    separator, newline = rng.choice(",;|"), rng.choice(["\n", "\r\n", "\r"])
    rows = [["".join(rng.choices('ab é,;"\n', k=rng.randrange(5))) for _ in range(3)] for _ in range(80)]
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\r\n").writerows(rows)
    content = text.getvalue().replace("\r\n", newline)
    file = delimited.open_text(lambda: io.BytesIO(content.encode()), separator=separator, encoding="utf-8", header=None)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", rng.randrange(20, 300))
    assert delimited.read_grid(file).cells.fill_null("").rows() == list(map(tuple, rows))


@pytest.mark.parametrize("seed", range(4))
def test_any_text_gives_a_table_or_one_line(path, seed):
    rng = random.Random(seed)
    pieces = [
        *',,,;\t| ""\n\n\r#\x1a\0',
        "\r\n",
        "Total",
        "sep=",
        "1",
        "2019",
        "0,5",
        "1e999",
        "é",
        "---",
        "2020-01-31",
    ]
    for _ in range(40):
        separator = rng.choice(",;\t ")
        rows = [["a", "b", "c"], *([str(rng.randrange(9)) for _ in range(3)] for _ in range(rng.randrange(9)))]
        text = list("\n".join(map(separator.join, rows[rng.randrange(2) :])))
        for _ in range(rng.choice([1, 3, 30])):
            text.insert(rng.randint(0, len(text)), rng.choice(pieces))
        path.write_bytes("".join(text).encode(rng.choice(["utf-8", "utf-8", "cp1252", "utf-16"])))
        try:
            names, found = in_memory(path, header=rng.choice([None, None, None, 0, 2]))
        except cw.InputError as error:
            assert "\n" not in str(error)
        else:
            assert all(len(row) == len(names) for row in found)


@pytest.mark.parametrize("most_bytes", [0, 2**20])
@pytest.mark.parametrize("cells", [["1.200", *["2,5"] * 30], ["2000,5", *["2.5"] * 30]])
def test_why_and_predict_read_a_row_of_a_file_as_apply_does(path, monkeypatch, capsys, most_bytes, cells):
    monkeypatch.setattr(lazy, "MOST_TEXT_BYTES", most_bytes)
    spend = [f"{at * 20}.25" for at in range(100)]
    rules = cw.explain({"spend": spend}, ["small"] * 45 + ["large"] * 30 + ["huge"] * 25).rules
    rules.save(saved := path.with_name("rules.json"))
    path.write_text("\n".join(["spend;n", *(f"{cell};1" for cell in cells)]))
    answers = rules.apply(path).collect()[:, -1].to_list()
    assert rules.predict(path).tolist() == rules.predict(str(path)).tolist() == answers
    capsys.readouterr()
    main(["why", str(saved), str(path), "--row", "1"])
    told = capsys.readouterr().out
    assert answers[0] in told.splitlines()[0]
    assert ("1,200" if cells[0] == "1.200" else "missing") in told.replace("1200", "1,200")

"""What stands far down a file is read as it is at the top, and nothing is lost without a warning."""

import polars as pl
import pytest

import clusterwhy as cw
from clusterwhy.io import delimited, lazy

HEAD = "name,plan,branch,months"
LINES = [f"n{at},{'AB'[at % 2]},{501 + at % 4},{at % 70}" for at in range(3000)]


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 6000)

    def write_lines(lines, head=HEAD):
        (path := tmp_path / "table.csv").write_text("\n".join([head, *lines]))
        return path

    return write_lines


def inserted(line, at):
    return [*LINES[:at], line, *LINES[at:]]


@pytest.mark.parametrize("at", [0, 1, 1501, 3000])
def test_one_leading_zero_makes_a_column_of_codes_wherever_it_stands(write, at):
    lines = inserted("odd,A,0501,3", at)
    codes = [line.split(",")[2] for line in lines]
    assert cw.read_table(write(lines))["branch"].to_list() == codes
    assert cw.read_table(pl.DataFrame({"branch": codes}))["branch"].to_list() == codes


@pytest.mark.parametrize("at", [0, 1501])
def test_zeros_among_dates_leave_them_dates(at):
    days = [f"2024-01-{1 + number % 28:02}" for number in range(3000)]
    days[at] = "00000000"
    assert cw.read_table(pl.DataFrame({"day": days}))["day"].dtype == pl.Date


def test_lost_cells_and_skipped_lines_are_logged_once(write, caplog):
    cw.read_table(write(LINES))
    assert not caplog.messages
    path = write([*LINES, HEAD, "a,A,501,72+", "b,B,502,72+", HEAD, *LINES, "Total,,,7"])
    assert cw.read_table(path)["months"].null_count() == 2
    header, total, cells = caplog.messages
    assert "line 3002" in header and "Line 6006" in total and "(2): '72+'" in cells


@pytest.mark.parametrize("huge", [2**63, -(10**24) - 1, 10**38 - 1, 10**38 + 1])
def test_a_huge_integer_stays_exact_outside_polars(write, huge):
    table = cw.read_table(write([*LINES, f"odd,A,{huge},3", "blank,A,,3"]))
    expected = [int(line.split(",")[2]) for line in LINES] + [huge]
    for cells in (table.to_pandas()["branch"].tolist(), table.to_arrow()["branch"].to_pylist()):
        assert list(map(int, cells[:-1])) == expected


@pytest.mark.parametrize("at", [5, 1501, 2990])
@pytest.mark.parametrize(
    ("line", "is_row"),
    [
        ("Subtotal,,,4321", False),
        (",Sub-total A,,4321", False),
        ("Subtotal,A,501,12", True),
        ("Subtotal is wrong,A,,12", True),
        ("Total,,,12", True),
    ],
)
def test_a_subtotal_is_no_row_in_memory_or_streamed(write, monkeypatch, tmp_path, at, line, is_row):
    path = write(inserted(line, at))
    assert cw.read_table(path).height == len(LINES) + is_row
    rules = cw.RuleList().fit({"months": range(70)}, [0] * 35 + [1] * 35).rules_
    rules.apply(path, in_memory := tmp_path / "memory.csv", name="answer")
    monkeypatch.setattr(lazy, "MOST_TEXT_BYTES", 0)
    rules.apply(path, streamed := tmp_path / "streamed.csv", name="answer")
    assert streamed.read_text() == in_memory.read_text()
    assert pl.read_csv(streamed)["answer"].is_null().arg_true().to_list() == ([] if is_row else [at])


def test_subtotals_have_one_note_and_leave_the_total_to_be_found(write, caplog):
    group = [f"n{at},A,501,{at}" for at in range(1, 5)] + ["Subtotal,,,10"]
    assert cw.read_table(write([*group * 3, "All,,,30"]))["months"].to_list() == [1, 2, 3, 4] * 3
    assert caplog.messages[0] == "Skipped 3 subtotals, first on line 6."


def test_a_category_called_subtotal_may_lack_a_number(write):
    lines = [f"{at},Total gastrectomy,{40 + at % 30}" for at in range(50)]
    lines[20] = "20,Subtotal gastrectomy,"
    assert cw.read_table(write(lines, head="case,operation,age")).height == 50


def test_a_stray_leading_zero_leaves_decimals_numbers(tmp_path):
    cells = [f"{at}.5" for at in range(500)]
    (tmp_path / "table.csv").write_text("\n".join(["x,y", *(f"{cell},1" for cell in [*cells, "07", *cells])]))
    assert cw.read_table(tmp_path / "table.csv")["x"][499:502].to_list() == [499.5, 7, 0.5]

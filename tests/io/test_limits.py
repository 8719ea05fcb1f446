"""Input past a limit is refused in one line, by a process that is given little memory and time."""

import gzip
import subprocess
import sys

import numpy as np
import pytest
import xlsxwriter

import clusterwhy as cw

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from clusterwhy.cli import main
main(sys.argv[1:])
"""


def wide(path):
    path.write_text("a," * 500_000 + "b\n" + "1," * 500_000 + "2\n")


def one_wide_line(path):
    path.write_text("a,b\n" + "1,2\n" * 50_000 + "," * 3_000_000 + "x\n")


def packed(path):
    path.write_bytes(gzip.compress(b"1,2\n" * 2**20) * 2000)


def stray_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", *range(30)])
        sheet.write(1_000_000, 16_000, "x")


@pytest.mark.parametrize("write", [wide, one_wide_line, packed, stray_cell])
def test_a_file_past_a_limit_is_refused(write, tmp_path):
    write(tmp_path / "table")
    run = subprocess.run([sys.executable, "-c", CAPPED, "explain", tmp_path / "table"], capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert "limit" in run.stderr


def test_formatting_far_from_the_table_does_not_count(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table.xlsx") as book:
        sheet = book.add_worksheet()
        for at in range(30):
            sheet.write_column(0, at, [f"c{at}", *range(at, at + 20)])
        sheet.write_blank(1_000_000, 16_000, None, book.add_format({"bold": True}))
    assert cw.read_table(tmp_path / "table.xlsx").shape == (20, 30)


@pytest.mark.parametrize("shape", [(10**9, 2), (10**6, 10_000), (2, 20_001)])
def test_an_array_past_a_limit_is_refused(shape):
    with pytest.raises(cw.InputError, match="limit"):
        cw.explain(np.broadcast_to(0.0, shape), np.broadcast_to(0, shape[0]))

"""Files that are saved in less usual ways."""

import bz2

import pytest

import clusterwhy as cw
from clusterwhy.support.errors import InputError

ARFF = "@relation r\n@attribute drink {café,cafè}\n@data\ncafé\ncafè\n"


@pytest.mark.parametrize("level", [1, 5, 9])
def test_bzip2_is_read_at_any_level(tmp_path, level):
    path = tmp_path / "table.csv.bz2"
    path.write_bytes(bz2.compress(b"a,b\n1,2\n3,5\n", level))
    assert cw.read_table(path).rows() == [(1, 2), (3, 5)]


@pytest.mark.parametrize(("saved", "given"), [("utf-8-sig", None), ("cp1252", None), ("cp850", "cp850")])
def test_arff_keeps_its_letters(tmp_path, saved, given):
    path = tmp_path / "table.arff"
    path.write_bytes(ARFF.encode(saved))
    assert cw.read_table(path, encoding=given)["drink"].to_list() == ["café", "cafè"]


def test_a_header_past_the_end_is_named(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("a,b\n1,2\n3,5\n")
    with pytest.raises(InputError, match="ends on line 3, above header=9"):
        cw.read_table(path, header=9)

"""Numbers that are parsed with the file give the same columns, values, notes and errors as its text gives."""

import random

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import clusterwhy as cw
from clusterwhy.data.loading import load_table, read_columns
from clusterwhy.data.source import Source
from clusterwhy.io import delimited, header
from clusterwhy.io.files import open_table

N_ROWS = 400
CELLS = {
    "count": lambda rng: str(rng.randrange(-5, 2000)),
    "float": lambda rng: repr(rng.gauss(0, 1) * 10 ** rng.randrange(-9, 9)),
    "price": lambda rng: f"{rng.uniform(0, 900):.2f}",
    "whole float": lambda rng: f"{rng.randrange(50)}.0",
    "three decimals": lambda rng: f"{rng.uniform(1, 900):.3f}",
    "rare fraction": lambda rng: rng.choice(["1.5", "2.250"]) if rng.random() < 0.02 else str(rng.randrange(999)),
    "share": lambda rng: f"{rng.random():.3f}",
    "comma": lambda rng: f"{rng.uniform(0, 900):.2f}".replace(".", ","),
    "ticks": lambda rng: ",".join(map(str, sorted(rng.sample(range(1, 6), rng.randint(1, 2))))),
    "code": lambda rng: f"{rng.randrange(2000):05}",
    "version": lambda rng: rng.choice(["1.1", "1.10", "1.2"]),
    "word": lambda rng: rng.choice(["basic", "Basic ", "plus", "NA", 'a "b", c', "two\nlines", "é", "É"]),
    "date": lambda rng: f"{rng.randint(1, 28):02}/{rng.randint(1, 12):02}/2024",
    "empty": lambda rng: "",
}
ODD_CELLS = ["NA", "NaN", "null", "-", " ", "007", "9007199254740993", "1e3", "1e999", "-0", " 5", "+5", ".5", "5."]
ODD_CELLS += ["1,5", "1.5", "1.500", "1,500", "$5", "12%", "unknown", "-999"]


def random_text(rng):
    kinds, separator = rng.choices(list(CELLS), k=rng.randint(2, 6)), rng.choice(",;\t")
    columns = [[CELLS[kind](rng) for _ in range(N_ROWS)] for kind in kinds]
    for column in columns:
        for word in rng.sample(["", "NA"], rng.choice([0, 0, 1, 2])):
            for at in rng.sample(range(N_ROWS), rng.choice([3, 150])):
                column[at] = word
        if rng.random() < 0.4:
            column[rng.choice([0, 5, N_ROWS // 2, N_ROWS - 1])] = rng.choice(ODD_CELLS)
    names = [str(2020 + at) if rng.random() < 0.1 else f"{kind} {at}" for at, kind in enumerate(kinds)]
    rows = [["name", *names], *([f"n{at % 7}", *row] for at, row in enumerate(zip(*columns, strict=True)))]
    extras = [(0, ["A title"]), (N_ROWS // 3, []), (N_ROWS // 2, [""] * len(rows[0])), (300, rows[0])]
    total = ["Total", "1,234.50", *[""] * (len(kinds) - 1)]
    for at, row in [*extras, (1, total), (2 * N_ROWS, total), (2 * N_ROWS, ["Source: the shop"])]:
        if rng.random() < 0.2:
            rows.insert(at, row)
    quotes_all = rng.random() < 0.2

    def written(cell):
        is_quoted = quotes_all or any(letter in cell for letter in f'{separator}"\n')
        return '"' + cell.replace('"', '""') + '"' if is_quoted else cell

    newline = rng.choice(["\n", "\r\n"])
    return newline.join(separator.join(map(written, row)) for row in rows) + rng.choice(["", newline])


def outcome(path, options, missing, kinds):
    try:
        source = open_table(path, **options)
        kinds = {source.names[-1]: kinds} if kinds else None
        loaded = load_table(source, missing=missing, kinds=kinds, screen=False)
        again = read_columns(open_table(path, **options), loaded.table.columns)
        frame = cw.read_table(path, missing=missing, kinds=kinds, **options)
        text = [source.cells(at).to_list() for at in range(len(source.names))]
    except cw.InputError as error:
        return str(error), None, None
    values = [
        [None if value != value else value for value in column.tolist()]
        for column in (*loaded.table.values.values(), *again.values.values())
    ]
    return (loaded.table.columns, loaded.notes, text), values, frame


@pytest.mark.parametrize("seed", range(12))
def test_parsed_numbers_are_read_as_their_text_is(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    path = tmp_path / "table.csv"
    path.write_bytes(random_text(rng).encode())
    options = {"decimal": rng.choice([None] * 6 + [".", ","])}
    settings = (options, rng.choice([(), (), (-999, "NA")]), rng.choice([None, None, None, "category", "number"]))
    monkeypatch.setattr(header, "HEAD_RECORDS", 30)
    in_one_block = outcome(path, *settings)
    with monkeypatch.context() as patch:
        patch.setattr(Source, "parsed", lambda self, position: None)
        as_text = outcome(path, *settings)
    read_blocks = delimited.TextFile.read_blocks

    def read_small_blocks(self):
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "BLOCK_CHARACTERS", path.stat().st_size // 16)
            return iter(list(read_blocks(self)))

    monkeypatch.setattr(delimited.TextFile, "read_blocks", read_small_blocks)
    for found in (in_one_block, outcome(path, *settings)):
        assert found[:2] == as_text[:2]
        if found[2] is not None:
            assert_frame_equal(found[2], as_text[2], check_exact=True)


def test_a_long_file_is_read_once_and_its_inner_blocks_are_never_text(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 20_000)
    rng = np.random.default_rng(0)
    prices, counts = rng.uniform(0, 99, 20_000).round(2), rng.integers(0, 99, 20_000)
    lines = (f'{price};{count or "NA"};"a; b"'.replace(".", ",") for price, count in zip(prices, counts, strict=True))
    (path := tmp_path / "table.csv").write_text("\n".join(["Prices", "price;count;word", *lines]))
    split, heights = delimited.TextFile.split, []

    def counting_split(self, *arguments):
        cells = split(self, *arguments)
        heights.append(cells.height)
        return cells

    monkeypatch.setattr(delimited.TextFile, "split", counting_split)
    table = cw.read_table(path)
    assert table["price"].to_list() == prices.tolist()
    assert table["count"].to_list() == [count or None for count in counts]
    assert sum(heights) < 5000


def test_a_file_that_changes_before_its_text_is_needed_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 6000)
    (path := tmp_path / "table.csv").write_text("a,b\n" + "1,2\n3,4\n" * 5000)
    source = open_table(path)
    path.write_text("a,b\n1,2\n")
    with pytest.raises(cw.InputError, match="changed while it was read"):
        source.cells(0)


@pytest.mark.parametrize("seed", range(8))
def test_read_table_spells_categories_as_fitting_does(seed):
    rng = random.Random(seed)
    pieces = ["straße", "STRASSE", "Aa", "AA", "no", "No", "é", "e\u0301", " ", "\t", "\xa0", "NA", "x1", "X1", "web"]
    cells = ["".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(300)]
    table = load_table({"word": cells}, screen=False, missing="web").table
    (column,) = table.columns
    expected = [None if code != code else column.categories[int(code)] for code in table[column]]
    assert cw.read_table({"word": cells}, missing="web")["word"].to_list() == expected

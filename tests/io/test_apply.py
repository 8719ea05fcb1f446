"""``apply`` keeps every cell, answers as ``predict`` does, and leaves nothing behind when it fails."""

import csv
import io
import subprocess
import sys
import time
from datetime import date, timedelta

import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest
from outside_engines import spark  # noqa: F401

import clusterwhy as cw
from clusterwhy.data.column import DAY, Column
from clusterwhy.io import lazy
from clusterwhy.models.conditions import Interval, IsMissing, Membership

PRICE, PLAN, DAY_OF = (
    Column("price"),
    Column("plan", "category", "text", categories=("Basic", "Plus")),
    Column("day", "date", "date"),
)
RULES = cw.RuleSet(
    (
        cw.Rule((IsMissing(PRICE),), "unknown"),
        cw.Rule((Interval(PRICE, low=1500.5), Membership(PLAN, ("Plus",))), "=dear"),
        cw.Rule((Interval(DAY_OF, low=(date(2024, 2, 1) - date(1970, 1, 1)).days * DAY),), "late"),
        cw.Rule((), "rest"),
    )
)
MESSY = (
    "\ufeffSales report;;;;\r\n"
    "id;Price;plan;day;note\r\n"
    '007;1.500,50 €;Plus;13/01/2024;"two\nlines"\r\n'
    "008;1.500,51 €; plus;02/01/2024;=1+1\r\n"
    ";;;;\r\n"
    "id;Price;plan;day;note\r\n"
    '009;NA;Basic;02/02/2024;"a;""b"""\r\n'
    "010;2,5;Gold;02/02/2024;\r\n"
)


@pytest.fixture(params=["in memory", "streamed"])
def size(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(lazy, "MOST_TEXT_BYTES", 0)
        monkeypatch.setattr(lazy, "MOST_CELLS", 0)
    return request.param


@pytest.fixture
def messy(tmp_path, size):
    (path := tmp_path / "in.csv").write_bytes(MESSY.encode())
    assert bool(lazy.scan(path)) == (size == "streamed")
    return path


def plain(n_rows=40):
    rng = np.random.default_rng(0)
    days = [date(2024, 1, 1) + timedelta(int(step)) for step in rng.integers(60, size=n_rows)]
    price, plan = rng.choice([1.5, 1500.5, 2000, np.nan], n_rows), rng.choice(["Basic", "Plus", "Gold"], n_rows)
    return pl.DataFrame({"price": price, "plan": plan, "day": days, "*": range(n_rows)})


def records(text):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=";"))


def test_a_text_file_keeps_its_cells_and_style(messy):
    RULES.apply(messy, out := messy.with_name("out.csv"))
    written = out.read_bytes().decode()
    assert [record[:-1] for record in records(written)] == records(MESSY)
    assert [record[-1] for record in records(written)] == ["", "cluster", "rest", "'=dear", "", "", "unknown", "late"]
    assert written.count("\r\n") == MESSY.count("\r\n")


@pytest.mark.parametrize(("suffix", "read"), [(".parquet", pl.read_parquet), (".xlsx", pl.read_excel)])
def test_text_becomes_typed_only_where_nothing_is_lost(tmp_path, size, suffix, read):
    rows = "".join(f"0{n},{n}.5,Plus,2024-01-02,{n},{10**17 + n}\n" for n in range(1200))
    (path := tmp_path / "in.csv").write_text(f"id,price,plan,day,late word,long\n{rows}1,1600,Plus,2024-01-02,x,1\n")
    RULES.apply(path, out := tmp_path / f"out{suffix}")
    written = read(out)
    assert written.row(1)[:5] == ("01", 1.5, "Plus", date(2024, 1, 2), "1")
    assert int(written["long"][1]) == 10**17 + 1
    assert written["cluster"].to_list() == ["rest"] * 1200 + ["=dear"]


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".tsv"])
def test_a_parquet_file_keeps_its_columns(tmp_path, size, suffix):
    plain().write_parquet(path := tmp_path / "in [1].parquet")
    RULES.apply(path, out := tmp_path / f"out{suffix}")
    expected = plain().with_columns(cluster=pl.Series(RULES.predict(plain()).tolist()))
    if suffix == ".parquet":
        assert pl.read_parquet(out).equals(expected)
    else:
        inert = expected.with_columns(pl.col("cluster").replace("=dear", "'=dear"))
        assert out.read_text() == inert.write_csv(separator="\t" if suffix == ".tsv" else ",")


def test_a_folder_is_read_with_its_partitions_and_without_its_litter(tmp_path):
    rows = plain().rename({"*": "n"})
    rows.write_parquet(folder := tmp_path / "table", partition_by="plan")
    (folder / "_SUCCESS").touch()
    (folder / "_temporary").mkdir()
    rows.write_parquet(folder / "_temporary" / "half.parquet")
    found = RULES.apply(folder).sort("n").collect()
    assert found["cluster"].to_list() == RULES.predict(rows).tolist()
    with pytest.raises(cw.InputError, match="would change the input"):
        RULES.apply(folder, folder / "more.parquet")
    (empty := tmp_path / "empty").mkdir()
    with pytest.raises(cw.InputError, match=r"no \.parquet files"):
        RULES.apply(empty)


KINDS = {
    "polars": lambda rows: rows,
    "pandas": lambda rows: rows.to_pandas().set_axis(range(len(rows), 0, -1)),
    "pyarrow": pl.DataFrame.to_arrow,
    "lazy": pl.DataFrame.lazy,
    "duckdb": lambda rows: duckdb.from_arrow(rows.to_arrow()),
}


@pytest.mark.parametrize("convert", KINDS.values(), ids=KINDS)
def test_a_frame_comes_back_as_it_came(convert, tmp_path):
    rows = plain().rename({"*": "Cluster"})
    given, expected = convert(rows), RULES.predict(rows).tolist()
    result = RULES.apply(given)
    assert type(result) is type(given)
    assert nw.from_native(result).lazy().collect()["cluster_1"].to_list() == expected
    assert not isinstance(given, pd.DataFrame) or (result.index.equals(given.index) and given.shape[1] == 4)
    RULES.apply(given, tmp_path / "out.parquet", name="answer")
    assert pl.read_parquet(tmp_path / "out.parquet")["answer"].to_list() == expected


def as_text(n_rows=3000):
    """Cells as people write them, with the odd ones far beyond the first rows."""
    rows = plain(n_rows).select(
        pl.col("price").fill_nan(None).cast(pl.String).str.replace(".", ",", literal=True),
        pl.col("plan"),
        pl.col("day").dt.strftime("%d/%m/%Y"),
    )
    odd = [("1.600,00 €", "PLUS ", "13/01/2024"), ("oops", "Plus", ""), ("n/a", None, "01/02/2024")]
    return pl.concat([rows, pl.DataFrame(odd, rows.schema, orient="row")])


@pytest.mark.parametrize("engine", ["lazy", "duckdb", pytest.param("spark", marks=pytest.mark.engine)])
def test_engines_read_text_as_memory_does(engine, request, caplog):
    convert = KINDS.get(engine) or (lambda rows: request.getfixturevalue("spark").createDataFrame(rows.to_arrow()))
    result = RULES.apply(convert(as_text()))
    assert "read as missing (1): 'oops'" in caplog.text
    assert nw.from_native(result).collect()["cluster"].to_list() == RULES.predict(as_text()).tolist()
    assert engine != "spark" or "Python" not in result._jdf.queryExecution().executedPlan().toString()
    words = pl.concat([as_text(), as_text(500).with_columns(price=pl.lit("cheap"))])
    with pytest.raises(cw.InputError, match="'price' should hold numbers, but holds 'cheap'"):
        RULES.apply(convert(words))


def test_plain_numbers_and_odd_ones_share_a_streamed_column(tmp_path, size):
    cells = ["1600", "1.5e3", "NaN", "-999", "inf", '"$1,600.25"', " 1600 ", "NA", "oops"]
    (path := tmp_path / "in.csv").write_text(
        "id,price\n" + "".join(f"{n},{cells[n % 9]}\n" for n in [*range(8)] * 9 + [8])
    )
    price = Column("price", missing=(-999,))
    rules = cw.RuleSet((cw.Rule((IsMissing(price),), 0), cw.Rule((Interval(price, high=1600),), 1), cw.Rule((), 2)))
    assert rules.apply(path).collect()["cluster"].to_list() == [1, 1, 0, 0, 2, 2, 1, 0] * 9 + [0]


def test_duckdb_gets_no_join_that_would_shuffle_its_rows():
    names = tuple(f"plan {at}" for at in range(30))
    plan = Column("plan", "category", "text", categories=("Basic", "Gold", "Plus", *names))
    many = cw.Rule((Membership(plan, names),), "many")
    rows = pl.concat([as_text(), as_text(30).head(30).with_columns(plan=pl.Series(names))])
    result = cw.RuleSet((many, *RULES[2:])).apply(duckdb.from_arrow(rows.to_arrow()))
    assert "join" not in result.explain().lower()
    assert result.pl()["cluster"].tail(31).to_list() == ["rest", *["many"] * 30]


def test_the_first_rows_fix_the_date_order_for_every_batch():
    days = pl.Series(["01/13/2024", *["02/01/2024", "01/03/2024"] * 150_000]).to_frame("day")
    rows = pl.concat([days[start : start + 50_000] for start in range(0, len(days), 50_000)], rechunk=False)
    rules = cw.RuleSet(RULES[2:])
    found = rules.apply(rows.lazy()).collect(engine="streaming")
    assert found["cluster"].unique().to_list() == ["rest"]
    later = rows.with_columns(pl.col("day").replace("02/01/2024", "02/02/2024"))
    assert (rules.apply(later.lazy()).collect(engine="streaming")["cluster"] == "late").sum() == 150_000


@pytest.mark.parametrize(
    "content",
    ["price,plan,day\n1,Crème brûlée à côté,2024-01-01\n".encode("cp1252"), b"price  plan day\n1   Plus 2024-01-01\n"],
)
def test_a_large_file_that_cannot_be_streamed_is_still_read(tmp_path, monkeypatch, caplog, content):
    monkeypatch.setattr(lazy, "MOST_TEXT_BYTES", 0)
    (path := tmp_path / "in.csv").write_bytes(content)
    assert RULES.apply(path).collect()["cluster"].to_list() == ["rest"]
    assert "into memory" in caplog.text


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("in.csv", {}, "would change the input"),
        ("out.xls", {}, "Cannot write .xls"),
        ("no/out.csv", {}, "no folder"),
        ("out.csv", {"name": "PLAN"}, "already has a column"),
        ("out.csv", {"header": 0}, "lacks columns"),
    ],
)
def test_a_mistake_writes_nothing(messy, output, options, message):
    with pytest.raises(cw.InputError, match=message):
        RULES.apply(messy, messy.parent / output, **options)
    assert list(messy.parent.iterdir()) == [messy]
    assert messy.read_bytes() == MESSY.encode()


@pytest.mark.parametrize("scan", [pl.scan_parquet, duckdb.read_parquet])
def test_a_lazy_frame_does_not_replace_its_own_file(tmp_path, scan):
    plain().write_parquet(path := tmp_path / "in.parquet")
    before = path.read_bytes()
    with pytest.raises(cw.InputError, match="overwrite=True"):
        RULES.apply(scan(str(tmp_path / "*.parquet")).limit(3), path)
    assert path.read_bytes() == before
    (out := tmp_path / "out.csv").write_text("old")
    RULES.apply(scan(str(path)).limit(3), out, overwrite=True)
    assert pl.read_csv(out).height == 3


def test_a_fault_deep_in_a_file_keeps_the_old_output(tmp_path, size):
    (path := tmp_path / "in.csv").write_text(
        "price,plan,day\n" + "1,Plus,2024-01-01\n" * 5000 + "1,Plus,2024-01-01,5\n"
    )
    (out := tmp_path / "out.csv").write_text("old")
    with pytest.raises(cw.InputError):
        cw.RuleSet((RULES[-1],)).apply(path, out)
    assert (sorted(tmp_path.iterdir()), out.read_text()) == ([path, out], "old")


def test_an_array_is_sent_to_predict():
    with pytest.raises(cw.InputError, match="Use predict"):
        cw.RuleSet(RULES[::3]).apply(np.zeros((2, 1)))


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".xlsx"])
def test_a_full_disk_leaves_no_partial_output(tmp_path, command, suffix):
    import resource

    plain(5000).write_parquet(path := tmp_path / "in.parquet")
    RULES.recode(allow_new="plan").save(saved := tmp_path / "rules.json")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        run = command("apply", saved, path, "-o", tmp_path / f"out{suffix}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert "too large" in run.err
    assert sorted(tmp_path.iterdir()) == [path, saved]


def test_a_killed_run_leaves_no_output(tmp_path):
    RULES.save(saved := tmp_path / "rules.json")
    part = "pl.LazyFrame({'price': [1.0] * 10**5, 'plan': 'Plus'}).with_columns(day=pl.date(2024, 1, 1))"
    endless = f"pl.concat([{part}] * 3000)"
    program = f"import sys, polars as pl, clusterwhy as cw; cw.load(sys.argv[1]).apply({endless}, sys.argv[2])"
    with subprocess.Popen([sys.executable, "-c", program, saved, out := tmp_path / "out.csv"]) as run:
        while run.poll() is None and not any(path.stat().st_size for path in tmp_path.glob(".*.part")):
            time.sleep(0.01)
        run.kill()
    assert run.returncode < 0
    assert not out.exists()


def test_the_command_names_the_new_column(messy, command):
    RULES.save(saved := messy.with_name("rules.json"))
    run = command("apply", saved, messy, "-o", out := messy.with_name("out.parquet"), "--column", "group")
    assert (run.status, run.out) == (0, "")
    assert "'group'" in run.err
    assert pl.read_parquet(out)["group"].to_list() == ["rest", "=dear", "unknown", "late"]
    assert command("apply", saved, messy, "-o", saved).status == 2


@pytest.mark.data
def test_real_files_stream_to_the_same_bytes(shared, tmp_path, monkeypatch):
    n_streamed = 0
    for path in sorted((shared / "files").glob("*.csv")):
        table = cw.read_table(path)
        rules = cw.RuleList(8).fit(table, table.hash_rows().to_numpy() % 2 == 0).rules_
        rules.apply(path, tmp_path / "small.csv")
        with monkeypatch.context() as patch:
            patch.setattr(lazy, "MOST_TEXT_BYTES", 0)
            n_streamed += bool(lazy.scan(path))
            rules.apply(path, tmp_path / "large.csv")
        assert (tmp_path / "small.csv").read_bytes() == (tmp_path / "large.csv").read_bytes(), path.name
    assert n_streamed >= 10

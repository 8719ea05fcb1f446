"""Saved files come back whole, and a damaged one gets an error."""

import contextlib
import html
import json
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from random_rules import random_case

import clusterwhy as cw
from clusterwhy.data.loading import read_columns
from clusterwhy.explanation import storage
from clusterwhy.explanation.gate import release

SAVED = Path(__file__).parents[1] / "saved"
EXPLANATION = (SAVED / "explanation-1.json").read_text("utf-8")
# What the release that wrote each file read from it.
AS_FIRST_READ = {
    name: facts
    for path in sorted(SAVED.glob("as-read-by-*.json"))
    for name, facts in json.loads(path.read_bytes()).items()
}
ROWS = pl.read_csv(SAVED / "rows.csv")


@pytest.mark.parametrize("seed", range(16))
def test_any_rule_set_comes_back_as_released(seed, tmp_path):
    rules, rows = random_case(seed)
    rules.save(tmp_path / "rules.json")
    loaded = cw.load(tmp_path / "rules.json")
    assert loaded == release(rules)
    np.testing.assert_array_equal(*(each.predict(read_columns(rows, each.inputs)) for each in (loaded, rules)))


def test_an_explanation_comes_back_with_everything_but_its_rows(tmp_path):
    table = ROWS.rename({"balance": "column", "plan": "type"})
    original = cw.explain(table, n_clusters=3, profile="churn", protected="sex", exclude=["segment", "expected"])
    original.save(tmp_path / "saved.json")
    loaded = cw.load(tmp_path / "saved.json")
    for name in ("summary", "drivers", "directions", "profiles", "stability", "curve"):
        assert getattr(loaded, name) == getattr(original, name)
    assert loaded._repr_html_() == original._repr_html_()
    assert not any(customer in (tmp_path / "saved.json").read_text() for customer in table["id"])
    with pytest.raises(cw.InputError, match="does not hold"):
        _ = loaded.labels


def assert_holds_all_of(now, then):
    """A later release may add facts, but changes none."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds_all_of(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds_all_of(*pair)
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then)


@pytest.mark.parametrize("name", AS_FIRST_READ)
@pytest.mark.parametrize("saved_again", [False, True])
def test_files_of_each_released_format_open_whole(name, saved_again, tmp_path):
    loaded = cw.load(SAVED / name)
    if saved_again:
        loaded.save(tmp_path / "again.json")
        loaded = cw.load(tmp_path / "again.json")
    now = {"answers": loaded.predict(ROWS).tolist()}
    if isinstance(loaded, cw.Explanation):
        now |= {"facts": loaded.to_dict(), "check": loaded.check(ROWS.head(40), "segment").to_dict()}
        now |= {"drivers": list(loaded.drivers.values()), "stability": list(loaded.stability.values())}
        loaded.report(tmp_path / "report.html")
        page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
        assert all(cluster.name in page and cluster.name in str(loaded) for cluster in loaded.clusters)
    assert_holds_all_of(now, AS_FIRST_READ[name])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged"),
        (EXPLANATION[:900].encode(), "damaged"),
        (b"[1, 2]", "damaged"),
        (b"[" * 100_000, "damaged"),
        (b"\x80\x04cos\nsystem\n.", "damaged"),
        (b'{"format": "clusterwhy", "version": 99}', "version 99.*Upgrade"),
    ],
    ids=["empty", "cut short", "other JSON", "deep", "pickle", "later version"],
)
def test_a_damaged_file_gets_one_line(content, cause, tmp_path):
    (tmp_path / "rules.json").write_bytes(content)
    with pytest.raises(cw.InputError, match=cause) as caught:
        cw.load(tmp_path / "rules.json")
    assert "\n" not in str(caught.value)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "rules.json").open("wb") as file:
        file.truncate(storage.MAX_BYTES + 1)
    with pytest.raises(cw.InputError, match="limit"):
        cw.load(tmp_path / "rules.json")


def places(item):
    for key in item if isinstance(item, dict) else range(len(item)) if isinstance(item, list) else ():
        yield item, key
        yield from places(item[key])


DROP = object()
VALUES = [
    DROP,
    DROP,
    None,
    True,
    -1,
    0,
    7,
    10**30,
    1e308,
    -0.5,
    "",
    "plan",
    "Interval",
    "date",
    "category",
    [],
    {},
    [[]],
]


def use_in_every_way(loaded, folder):
    rules = loaded if isinstance(loaded, cw.RuleSet) else loaded.rules
    row = ROWS.row(0, named=True)
    uses = [loaded.__repr__, rules.to_sql, rules.to_python, rules.to_prolog, rules.to_asp, rules.to_narwhals]
    uses += [lambda: loaded.predict(ROWS), lambda: str(loaded.why(row)), lambda: loaded.save(folder / "again.json")]
    if isinstance(loaded, cw.Explanation):
        uses += [lambda: loaded.report(folder / "report.html"), lambda: str(loaded.check(ROWS, "segment"))]
    for use in uses:
        with contextlib.suppress(cw.InputError):
            use()


@pytest.mark.parametrize(
    ("name", "n_edits"),
    [("explanation-1.json", 30), ("found-1.json", 30), ("rules-1.json", 150), ("formulas-1.json", 150)],
)
@pytest.mark.parametrize("version", [1, 2])
def test_any_edit_gives_one_line_or_a_result_that_works(name, n_edits, version, tmp_path):
    path, rng, n_refused = tmp_path / "edited.json", random.Random(version), 0
    cw.load(SAVED / name).save(path)
    text = (SAVED / name if version == 1 else path).read_text("utf-8")
    for _ in range(n_edits):
        document = json.loads(text)
        (holder, key), value = rng.choice(list(places(document))), rng.choice(VALUES)
        if value is DROP:
            del holder[key]
        else:
            holder[key] = value
        path.write_text(json.dumps(document))
        try:
            loaded = cw.load(path)
        except cw.InputError as error:
            n_refused += 1
            assert "\n" not in str(error)
        else:
            use_in_every_way(loaded, tmp_path)
    assert 0 < n_refused < n_edits

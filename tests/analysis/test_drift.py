"""Drift is counted exactly, found where it was planted, and not found where it was not."""

import json

import numpy as np
import polars as pl
import pytest

import clusterwhy as cw
from clusterwhy.analysis.drift import check, fit_baseline
from clusterwhy.analysis.drift_result import Shift
from clusterwhy.data.dataset import Dataset
from clusterwhy.data.labels import read_labels
from clusterwhy.data.loading import load_table


def customers(seed, n_rows=3000, shares=(0.6, 0.3, 0.1)):
    rng = np.random.default_rng(seed)
    segment = rng.choice(3, n_rows, p=shares)
    columns = {
        "id": [f"C{seed}-{row}" for row in range(n_rows)],
        "balance": rng.normal(1000 + 2000 * (segment == 1), 400).round(2),
        "plan": np.where((segment == 2) ^ (rng.random(n_rows) < 0.02), "Plus", rng.choice(["Basic", "Free"], n_rows)),
        "segment": segment,
    }
    return pl.DataFrame(columns)


@pytest.fixture(scope="module")
def fitted():
    return cw.explain(customers(0, 4000), "segment")


def drifted(parts):
    return [part for part in parts if part.drifted]


def test_more_of_the_same_is_no_drift(fitted):
    tables = [customers(seed, n_rows) for seed in range(1, 11) for n_rows in (5, 40, 2000)]
    assert [table.height for table in tables if fitted.check(table, "segment").drifted] == []
    assert "No drift." in repr(fitted.check(customers(1)))


def test_chance_rarely_passes_for_drift_at_any_share_or_size():
    rng = np.random.default_rng(0)
    cases = [(share, n, m) for share in (0.001, 0.02, 0.5) for n in (30, 5000) for m in (3, 100, 5000)] * 200
    false = sum(Shift.of(rng.binomial(n, p), n, rng.binomial(m, p), m).is_beyond_chance for p, n, m in cases)
    assert false <= 2


def test_sizes_are_those_that_the_rules_give(fitted):
    new = customers(1, shares=(0.45, 0.3, 0.25))
    drift = fitted.check(new.drop("segment"))
    assert [c.n_rows for c in drift.clusters] == np.bincount(fitted.predict(new)).tolist()
    assert [c.share.before for c in drift.clusters] == (np.bincount(fitted.predict(customers(0, 4000))) / 4000).tolist()
    assert [c.label for c in drifted(drift.clusters)] == [0, 2]
    assert (drift.fidelity, drift.moves) == (None, ())
    assert "shrank" in repr(drift) and "grew" in repr(drift)


@pytest.mark.parametrize(
    ("change", "test", "share"),
    [
        (pl.col("plan").replace("Free", "Trial"), "plan is Free", 0),
        (pl.when(pl.int_range(3000) >= 150).then("plan").otherwise(pl.lit("Gold")), "plan is a new category", 0.05),
        (pl.when(pl.int_range(3000) >= 300).then("balance"), "balance is missing", 0.1),
        (pl.col("balance") * 100, "balance <= ", 0.005),
    ],
)
def test_a_changed_column_is_named_with_its_largest_change(fitted, change, test, share):
    (column,) = drifted(fitted.check(customers(1).with_columns(change)).columns)
    assert column.test.startswith(test) or (share == 0 and column.test == "plan is a new category")
    assert share == 0 or column.share.now == pytest.approx(share, abs=0.005)


def test_fresh_labels_are_matched_by_overlap_whatever_they_are_called(fitted):
    new = customers(1).with_columns(pl.col("segment").replace_strict({0: "c", 1: "a", 2: "b"}))
    drift = fitted.check(new, "segment")
    assert drift.matches == {"a": 1, "b": 2, "c": 0}
    assert drift.fidelity.now == np.mean(fitted.predict(new) == customers(1)["segment"].to_numpy())
    assert [rule.right.before for rule in drift.rules] == [rule.precision for rule in fitted.rules]
    assert drift == fitted.check(new, new["segment"].to_list()) == fitted.check(new.lazy(), new["segment"])


def test_a_moved_border_decays_its_rule_and_shows_who_moved(fitted):
    new = customers(1).with_columns(segment=pl.when(pl.col("balance") < 2800, segment=1).then(0).otherwise("segment"))
    drift, answers = fitted.check(new, "segment"), fitted.predict(new)
    assert {rule.rule.outcome for rule in drifted(drift.rules)} == {1}
    crossed = new.group_by(pl.Series("answer", answers), "segment").len().filter(pl.col("answer") != pl.col("segment"))
    assert sorted((m.source, m.target, m.n_rows) for m in drift.moves) == sorted(crossed.rows())
    assert (drift.moves[0].source, drift.moves[0].target) == (1, 0)
    assert "decayed" in repr(drift) and "1 -> 0" in repr(drift)


def test_a_split_a_merger_and_noise_are_not_forced_into_matches(fitted):
    rich, odd = pl.col("balance") > 3200, pl.int_range(3000) % 50
    fresh = pl.when(odd == 0).then(-1).when(odd == 1).then(None).when(rich).then(7).otherwise(pl.col("segment") % 2)
    drift = fitted.check(customers(1).with_columns(segment=fresh), "segment")
    assert drift.matches == {-1: None, 0: 0, 1: 1, 7: None}
    assert drift.fidelity.n_now == 2940
    assert "1 -> 7 (new)" in repr(drift) and "0 -> noise (new)" in repr(drift)


def test_the_baseline_survives_renaming_and_saving_and_holds_no_row(fitted, tmp_path):
    fitted.rename({1: "Savers"}).save(path := tmp_path / "saved.json")
    drift, before = (found.check(customers(1), "segment") for found in (cw.load(path), fitted))
    assert drift.matches == {0: "0", 1: "Savers", 2: "2"}
    assert (drift.fidelity, drift.columns) == (before.fidelity, before.columns)
    assert "C0-" not in path.read_text()
    assert all(cut % 1 == 0 for spread in fitted.details.baseline.spreads for cut in spread.cuts)


def test_dates_flags_and_constant_columns_have_a_baseline():
    days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 12, 31), eager=True)
    old = pl.DataFrame({"day": days, "flag": np.arange(366) % 40 == 0}).cast({"flag": int})
    labels = np.where(old["flag"] == 1, 2, days.dt.month() > 6)
    rules = cw.RuleList(3).fit(old, labels).rules_
    data = Dataset(load_table(old).table, read_labels(labels, len(labels)))
    kept = fit_baseline(rules, data)
    assert not check(rules, kept, old, labels).drifted
    new = old.with_columns(pl.col("day").dt.offset_by("1y"), flag=1)
    assert {c.test[:11] for c in drifted(check(rules, kept, new.lazy()).columns)} == {"flag <= 0"}
    always = cw.RuleSet((cw.Rule((), 0),))
    assert not drifted(check(always, fit_baseline(always, data), new.lazy()).clusters)


@pytest.mark.parametrize(
    ("table", "labels", "message"),
    [
        (customers(1).clear(), None, "no rows"),
        (customers(1).drop("plan"), None, "lacks columns"),
        (customers(1), "segmnt", "Did you mean 'segment'"),
        (customers(1).with_columns(segment=None), "segment", "labels is missing"),
    ],
)
def test_mistakes_are_named(fitted, table, labels, message):
    for given in (table, table.lazy()):
        with pytest.raises(cw.InputError, match=message):
            fitted.check(given, labels)


def test_the_command_prints_json_and_can_fail(fitted, command, tmp_path):
    fitted.save(saved := tmp_path / "saved.json")
    customers(1, shares=(0.3, 0.3, 0.4)).write_csv(path := tmp_path / "new.csv")
    run = command("check", saved, path, "--labels", "segment", "--json")
    facts = json.loads(run.out)
    assert (run.status, facts["drifted"], facts["matches"][2]) == (0, True, {"label": 2, "cluster": 2})
    assert command("check", saved, path, "--fail-on-drift").status == 1
    fitted.rules.save(saved)
    assert "holds only rules" in command("check", saved, path).err


def wider(seed, *, age=40, towns=("Leeds", "York"), spend=10, year=2024):
    rng, segment = np.random.default_rng(seed), np.arange(600) % 2
    days = np.datetime64(f"{year}-01-01") + rng.integers(365, size=600)
    columns = {"x": rng.normal(20 * segment), "age": rng.normal(age, 5, 600), "town": rng.choice(towns, 600)}
    return pl.DataFrame(columns | {"day": days, "spend": rng.normal(spend, 1, 600), "segment": segment})


@pytest.mark.parametrize("is_lazy", [False, True])
def test_every_used_or_profiled_column_is_watched(is_lazy, tmp_path):
    cw.explain(wider(0), "segment", profile="spend").save(tmp_path / "saved.json")
    explanation, changed = cw.load(tmp_path / "saved.json"), wider(1, age=50, towns=("Leeds", "Hull"), spend=20)
    drift = explanation.check(changed.lazy() if is_lazy else changed)
    assert explanation.rules.columns == ("x",)
    assert {column.name for column in drift.columns if column.drifted} == {"age", "town", "spend"}
    assert "No drift in 2 other columns: day, x." in str(drift) and "New in town: Hull." in str(drift)
    other = explanation.check(wider(1).drop("age").rename({"town": "TOWN"}).with_columns(region=1, fresh=0), "fresh")
    assert (other.absent, other.added) == (("age",), ("region",))
    assert "Added, and not used: region." in str(other)


@pytest.mark.parametrize(("age", "sign"), [(50, ">"), (30, "<=")])
def test_a_number_is_shown_by_the_side_that_its_rows_moved_to(age, sign):
    old, new = (rows.with_columns(pl.when(pl.col("x") > -1).then("age")) for rows in (wider(0), wider(1, age=age)))
    ((test, share),) = [column.shown for column in drifted(cw.explain(old, "segment").check(new).columns)]
    assert test.startswith(f"age {sign} ")
    assert [share.before, share.now] == pytest.approx(
        [rows.filter(pl.sql_expr(test)).height / 600 for rows in (old, new)]
    )


def test_a_date_that_moved_on_is_no_drift_but_one_that_fell_back_is():
    explanation = cw.explain(wider(0), "segment")
    later = explanation.check(wider(1, year=2025))
    assert not later.drifted and "moved on" in str(later)
    assert explanation.check(wider(1, year=1970)).drifted


def test_of_many_columns_only_those_that_drifted_are_listed():
    rng = np.random.default_rng(0)
    old, new = (pl.DataFrame(rng.normal(size=(300, 40)), [f"gene{at}" for at in range(40)]) for _ in range(2))
    explanation = cw.explain(old, old["gene0"] > 0)
    assert "No drift in 40 columns" in str(explanation.check(new))
    drift = explanation.check(new.with_columns(pl.col("gene7") + 2))
    assert (str(drift).count("rose"), "gene7 > " in str(drift), len(drift.columns)) == (1, True, 40)

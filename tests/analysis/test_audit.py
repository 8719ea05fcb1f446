import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats.contingency import association
from sklearn.metrics import confusion_matrix, mean_absolute_error

import clusterwhy as cw
from clusterwhy.analysis.audit import audit
from clusterwhy.analysis.audit_result import Audit


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    sex = rng.choice(["F", "M"], 4000)
    return pd.DataFrame(
        {
            "sex": sex,
            "age": np.where(rng.random(4000) < 0.05, np.nan, rng.integers(18, 80, 4000)),
            "job": np.where((sex == "F") == (rng.random(4000) < 0.9), "nurse", "driver"),
            "income": rng.normal(50, 10, 4000),
        }
    )


def fitted(people, answers):
    return cw.CART().fit(people[["job", "income"]], answers).rules_


@pytest.fixture(scope="module")
def rules(people):
    return fitted(people, np.where((people.job == "driver") & (people.income > 45), "yes", "no"))


def test_shares_agree_with_pandas(people, rules):
    found = audit(rules, people, "sex")
    by_rule = pd.crosstab(people.sex, rules.fired(people), normalize="index")
    by_outcome = pd.crosstab(people.sex, rules.predict(people), normalize="index")
    assert [group.name for group in found.columns[0].groups] == ["F", "M"]
    for group in found.columns[0].groups:
        assert group.n_rows == (people.sex == group.name).sum()
        assert group.by_rule == pytest.approx(by_rule.loc[group.name].tolist())
        assert group.by_outcome == pytest.approx(by_outcome.loc[group.name, list(found.outcomes)].tolist())


def test_a_planted_proxy_is_found_with_the_strength_that_scipy_gives(people, rules):
    job, income = audit(rules, people, ["sex"]).columns[0].proxies
    assert (job.column, job.stands_in, income.stands_in) == ("job", True, False)
    assert job.strength == pytest.approx(association(pd.crosstab(people.sex, people.job)), abs=0.001)
    assert "Standing in for sex, by Cramér's V: job (0.8" in str(audit(rules, people, "sex"))


def test_numbers_are_grouped_by_ranges_that_say_what_they_hold(people, rules):
    (age,) = audit(rules, people, "age").columns
    assert len(age.groups) == 4
    for group in age.groups:
        assert group.n_rows == (people.age.isna() if group.name == "missing" else people.eval(group.name)).sum()
    assert age.verdict.startswith("No single column")


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        (2**62 + np.arange(4000) % 30, [1340, 1330, 1330]),
        (np.r_[np.zeros(3880), np.arange(1.5, 121)], [3880, 120]),
        (np.r_[np.arange(20.0), np.full(3980, np.inf)], [20, 3980]),
    ],
    ids=["huge", "mostly zero", "mostly infinite"],
)
def test_awkward_numbers_still_make_groups(people, rules, values, sizes):
    (column,) = audit(rules, people.assign(code=values), "code").columns
    assert [group.n_rows for group in column.groups] == sizes


def test_rare_categories_share_a_group_and_many_values_make_no_proxy(people, rules):
    towns = people.assign(town=[f"t{n}" for n in np.random.default_rng(1).integers(0, 40, len(people))])
    (town,) = audit(rules, towns, "town").columns
    assert [len(town.groups), town.groups[-1].name] == [9, "all others"]
    assert sum(group.n_rows for group in town.groups) == len(people)
    assert max(proxy.strength for proxy in town.proxies) < 0.06


def test_numeric_answers_give_each_group_a_mean(people):
    rules = fitted(people, people.income + 20 * (people.job == "driver"))
    found = audit(rules, people, "sex")
    means = pd.Series(rules.predict(people)).groupby(people.sex).mean()
    assert [group.mean for group in found.columns[0].groups] == pytest.approx(means.tolist())
    assert "mean of rules" in str(found)


def test_an_audit_is_plain_data(people, rules):
    found = audit(rules, people, ["sex", "age"])
    assert msgspec.json.decode(msgspec.json.encode(found), type=Audit) == found


def test_an_unknown_column_is_named(people, rules):
    with pytest.raises(cw.InputError, match="Did you mean 'sex'"):
        audit(rules, people, "sexx")


def hires(rows):
    return np.where((rows.job == "driver") & ((rows.income > 55) | (rows.sex == "M")), "yes", "no")


def test_the_model_is_shown_beside_the_rules_with_its_direct_use_of_each_column(people):
    rules = cw.extract(hires, people, "cart", protected=["age", "sex"])
    age, sex = rules.audit.columns
    by_model = pd.crosstab(people.sex, hires(people), normalize="index")
    agreeing = pd.Series(rules.predict(people) == hires(people)).groupby(people.sex).mean()
    for group in sex.groups:
        assert group.model_by_outcome == pytest.approx(by_model.loc[group.name, list(rules.audit.outcomes)].tolist())
        assert group.fidelity == pytest.approx(agreeing[group.name])
    flipped = people.assign(sex=people.sex.map({"F": "M", "M": "F"}))
    assert (age.influence, sex.influence) == (0, pytest.approx(np.mean(hires(flipped) != hires(people))))
    for words in (
        "answered by rule 1",
        "model says yes",
        "The model itself uses sex",
        "Changing age alone changed none",
    ):
        assert words in str(rules)


def test_an_outcome_that_only_the_model_gives_is_listed(people, rules):
    found = cw.audit(rules, people, "sex", np.where(people.sex == "F", "refer", "no"))
    assert found.columns[0].groups[0].model_by_outcome[found.outcomes.index("refer")] == 1


def test_protected_columns_that_the_model_does_not_take_come_as_their_own_table(people):
    X = people[["job", "income"]]
    for protected in (people[["sex"]], people.sex):
        (sex,) = cw.extract(lambda rows: rows.job == "nurse", X, "cart", protected=protected).audit.columns
        assert (sex.name, sex.proxies[0].stands_in, sex.influence) == ("sex", True, None)
    with pytest.raises(cw.InputError, match="have 5 rows, but the table has 4,000"):
        cw.extract(hires, X, protected=people.sex[:5])


@pytest.mark.parametrize("outcomes", [["no", "yes"], ["no", "refer", "yes"]])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_error_rates_and_ratios_agree_with_scikit_learn(people, rules, outcomes, is_weighted):
    rng = np.random.default_rng(1)
    truth = np.where(rng.random(4000) < 0.7, hires(people), rng.choice(outcomes, 4000))
    weights = rng.integers(0, 4, 4000) if is_weighted else np.ones(4000)
    table = cw.audit(rules, people, "sex", hires(people), truth=truth, weights=weights).table()
    found = {(r["of"], r["measure"], r["outcome"], r["group"]): r for r in table.to_dicts()}
    for of, answers in (("rules", rules.predict(people)), ("model", hires(people))):
        expected = {}
        for sex in "FM":
            rows = (people.sex == sex) & (weights > 0)
            cells = confusion_matrix(truth[rows], answers[rows], labels=outcomes, sample_weight=weights[rows])
            expected["error_rate", None, sex] = 1 - cells.trace() / cells.sum(), rows.sum()
            for at, outcome in enumerate(outcomes):
                others, n_true = np.delete(cells, at, axis=0), (truth[rows] == outcome).sum()
                expected["share", outcome, sex] = cells[:, at].sum() / cells.sum(), (people.sex == sex).sum()
                expected["false_positive_rate", outcome, sex] = others[:, at].sum() / others.sum(), rows.sum() - n_true
                expected["false_negative_rate", outcome, sex] = 1 - cells[at, at] / cells[at].sum(), n_true
        for (*measure, sex), (value, n_rows) in expected.items():
            highest = max(expected[*measure, group][0] for group in "FM")
            row = found[of, *measure, sex]
            assert (row["value"], row["rows"]) == (pytest.approx(value), n_rows)
            assert row["ratio"] == (pytest.approx(value / highest) if highest else None)


def test_errors_of_numbers_agree_with_scikit_learn(people):
    truth = people.income + 20 * (people.sex == "M")
    rules = fitted(people, truth)
    found, answers = cw.audit(rules, people, "sex", truth=truth), rules.predict(people)
    for group in found.columns[0].groups:
        rows = people.sex == group.name
        assert group.errors.mean_error.value == pytest.approx(answers[rows].mean() - truth[rows].mean())
        assert group.errors.mean_absolute_error.value == pytest.approx(mean_absolute_error(truth[rows], answers[rows]))
    assert [m.name for m in found.measures(found.columns[0]) if m.ratio is None] == ["mean_error"]


def test_no_error_or_ratio_rests_on_fewer_than_five_rows(people, rules):
    people = people.assign(sex=np.r_[["X"] * 4, ["Y"] * 9, people.sex[13:]])
    truth = np.r_[["yes"] * 8, ["no"] * 5, hires(people)[13:]]
    found = cw.audit(rules, people, "sex", truth=truth)
    _, _, few, some = found.columns[0].groups
    yes = found.outcomes.index("yes")
    assert (few.errors, few.true_by_outcome, some.errors.false_negative_rate[yes]) == (None, (), None)
    assert some.errors.false_positive_rate[yes].n_rows == 5
    assert {(r["measure"], r["ratio"]) for r in found.table().to_dicts() if r["rows"] < 5} == {("share", None)}
    assert "false positive rate (yes, but truly no)" in str(found)


def test_the_truth_may_be_flags_for_ones_and_zeros_but_not_other_words(people):
    rules = fitted(people, (people.job == "driver").astype(int))
    found = cw.audit(rules, people, "sex", truth=people.job == "driver")
    assert [group.errors.error_rate.value for group in found.columns[0].groups] == [0, 0]
    with pytest.raises(cw.InputError, match=r"The truth is 'driver', 'nurse'.*Name them alike"):
        cw.audit(rules, people, "sex", truth=people.job)


@pytest.mark.parametrize(("n_hired", "shown"), [(1599, "0.79"), (1600, "0.80"), (1601, "0.80")])
def test_a_ratio_prints_on_its_own_side_of_four_fifths(n_hired, shown):
    skilled = np.r_[np.arange(2000) < n_hired, np.ones(2000, bool)]
    table = {"skilled": skilled, "sex": np.repeat(["F", "M"], 2000)}
    rules = cw.RuleList().fit({"skilled": skilled}, np.where(skilled, "yes", "no")).rules_
    (line,) = (line for line in str(cw.audit(rules, table, "sex")).splitlines() if "rules say yes" in line)
    assert line.split()[-1] == shown


def test_the_truth_may_be_a_column_and_renaming_reaches_the_audit():
    table = pl.DataFrame({"x": np.arange(60) % 10 + 0.5, "sex": ["f", "m"] * 30, "paid": np.arange(60) % 10 // 4 % 2})
    rules = cw.extract(lambda rows: (rows["x"] > 4).cast(int), table["x", "sex"], output="label", protected="sex")
    assert cw.audit(rules, table, "sex", truth="paid") == cw.audit(rules, table, "sex", truth=table["paid"])
    assert set(rules.rename({0: "no", 1: "yes"}).audit.outcomes) == {"no", "yes"}

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import association

import clusterwhy as cw
from clusterwhy.description.audit import Audit, audit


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
    assert "mean answer" in str(found)


def test_an_audit_is_plain_data(people, rules):
    found = audit(rules, people, ["sex", "age"])
    assert msgspec.json.decode(msgspec.json.encode(found), type=Audit) == found


def test_an_unknown_column_is_named(people, rules):
    with pytest.raises(cw.InputError, match="Did you mean 'sex'"):
        audit(rules, people, "sexx")

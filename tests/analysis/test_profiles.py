"""Names, typical values, profiled columns and the variations on a description."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import mannwhitneyu

import clusterwhy as cw
from clusterwhy.analysis.profiles import rough_words
from clusterwhy.data.column import Column

RNG = np.random.default_rng(0)
N = 900
Y = np.arange(N) % 3
TABLE = pl.DataFrame(
    {
        "income": RNG.normal(np.array([20, 50, 80])[Y], 4).round(),
        "plan": np.where((Y == 1) & (RNG.random(N) < 0.8), "Plus", RNG.choice(["Basic", "Gold"], N)),
        "score": pl.Series(np.where((Y == 2) & (RNG.random(N) < 0.7), np.nan, RNG.random(N)), nan_to_null=True),
        "revenue": RNG.exponential(10 + 20 * Y),
        "churn": np.where(RNG.random(N) < 0.1 + 0.2 * Y, "Yes", "No"),
    }
)


@pytest.fixture(scope="module")
def explanation():
    return cw.explain(TABLE, Y, profile=["revenue", "churn"])


def test_names_come_from_the_most_telling_column(explanation):
    assert [cluster.name for cluster in explanation.clusters] == ["low income", "mid income", "high income"]


def test_a_bound_that_only_trims_a_tail_does_not_make_a_name_mid():
    X = RNG.random((800, 1))
    assert cw.explain(X, (X[:, 0] > 0.6) & (X[:, 0] < 0.96)).clusters[1].name == "high x0"


def test_names_grow_until_they_differ():
    X = RNG.random((800, 2))
    names = [cluster.name for cluster in cw.explain(X, 2 * (X[:, 0] > 0.5) + (X[:, 1] > 0.5)).clusters]
    assert len(set(names)) == 4


def test_effects_are_cliffs_delta_and_differences_in_share(explanation):
    for label, traits in explanation.profiles.items():
        inside, outside = TABLE.filter(label == Y), TABLE.filter(label != Y)
        by_name = {trait.name: trait for trait in traits}
        delta = 2 * mannwhitneyu(inside["income"], outside["income"]).statistic / (len(inside) * len(outside)) - 1
        assert by_name["income"].effect == pytest.approx(delta, abs=1e-3)
        assert float(by_name["income"].typical) == pytest.approx(inside["income"].median(), abs=0.5)
        assert [abs(trait.effect) for trait in traits] == sorted((abs(trait.effect) for trait in traits), reverse=True)
    plan, score = explanation.profiles[1][0], explanation.profiles[2][1]
    assert (plan.category, plan.others, score.category) == ("Plus", "0%", "missing")
    assert plan.effect == pytest.approx((TABLE.filter(Y == 1)["plan"] == "Plus").mean(), abs=1e-3)


def test_profiled_columns_are_summarised_and_used_for_nothing_else(explanation):
    assert set(explanation.columns) == {"income", "plan", "score"}
    for cluster in explanation.clusters:
        rows, (revenue, churn) = TABLE.filter(cluster.label == Y), cluster.figures
        assert revenue.mean == pytest.approx(rows["revenue"].mean())
        assert revenue.share_of_total == pytest.approx(rows["revenue"].sum() / TABLE["revenue"].sum())
        assert churn.mean == pytest.approx((rows["churn"] == "Yes").mean())
    assert "of the total)" in str(explanation)


@pytest.mark.parametrize(
    ("value", "words"),
    [(58_283.5, "58,280"), (-1_234_567, "-1,235,000"), (9999.7, "10,000"), (1978, "1978"), (1.234, "1.23")],
)
def test_typical_values_take_commas_unless_they_could_be_years(value, words):
    assert rough_words(Column("x"), value) == words


def test_a_column_that_would_do_as_well_is_named():
    size = RNG.random(N)
    result = cw.explain(pl.DataFrame({"metres": size, "feet": 3.28 * size, "other": RNG.random(N)}), size > 0.4)
    (swap,) = result.clusters[0].stand_ins
    assert (swap.name, swap.other) == ("metres", "feet")
    assert "would do as well as" not in str(result)
    assert result.to_dict()["clusters"][0]["stand_in_rules"]["metres"].startswith("feet <= 1.3")


def test_the_first_of_two_twins_is_chosen_unless_the_second_is_the_truth():
    size = RNG.random(3000)
    X = np.c_[size + RNG.normal(0, 0.005, 3000), size]
    blurred = size + RNG.normal(0, 0.1, 3000) > 0.5
    assert {cw.describe(X, blurred, random_state=seed)[True].columns for seed in range(5)} == {("x0",)}
    assert cw.describe(X, size > 0.5)[True].columns == ("x1",)


def test_a_cluster_in_two_corners_gets_two_alternatives():
    X = RNG.random((2000, 2))
    y = (X.max(axis=1) < 0.3) | (X.min(axis=1) > 0.7)
    result = cw.explain(X, y)
    first, second = result.clusters[1].better
    assert np.mean((first.covers(X) | second.covers(X)) == y) > 0.995
    assert "Two alternatives cover" in str(result)


def test_a_cluster_that_needs_five_columns_gets_a_longer_rule():
    X = RNG.random((6000, 6))
    result = cw.explain(X, X[:, :5].min(axis=1) > 0.45)
    (longer,) = result.clusters[1].better
    assert set(longer.columns) == {"x0", "x1", "x2", "x3", "x4"}
    assert longer.f1 > 0.97


def test_a_real_column_is_stable_and_a_lucky_one_is_not(explanation):
    assert explanation.stability[0] == {"income": 1.0}
    by_luck = cw.explain(RNG.random((300, 30)), RNG.integers(3, size=300)).stability
    assert np.mean([share for shares in by_luck.values() for share in shares.values()]) < 0.6

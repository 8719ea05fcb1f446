import pickle

import numpy as np
import openpyxl
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import clusterwhy as cw
from clusterwhy.support.errors import InputError

LABELS = np.arange(300) % 3


@pytest.fixture(scope="module")
def cells():
    """The column 100 * (c + 1) is on in cluster c, with 15 weaker ones after it. Rows differ in their totals."""
    rng = np.random.default_rng(0)
    rates = np.full((3, 400), 0.2)
    for code in range(3):
        start = 100 * (code + 1)
        rates[:, start], rates[code, start], rates[code, start + 1 : start + 16] = 0, 9, 1.5
    return sparse.csr_array(rng.poisson(rates[LABELS] * rng.uniform(0.7, 3, (300, 1))).astype(np.float32))


@pytest.fixture(scope="module")
def explained(cells):
    return cw.explain(cells, LABELS)


def test_clusters_are_described_and_named_by_their_markers(explained):
    assert [str(rule) for rule in explained.descriptions.values()] == [f"if x{c + 1}00 > 0 then {c}" for c in range(3)]
    assert [cluster.name for cluster in explained.clusters] == ["x100", "x200", "x300"]
    assert f"Searched {len(explained.summary.columns)} of the matrix's 400 columns" in str(explained)


@pytest.mark.parametrize("is_logged", [False, True])
def test_markers_agree_with_the_dense_matrix(cells, is_logged):
    values = cells.log1p() if is_logged else cells
    table, dense = cw.explain(values, LABELS, exclude="x101").markers(20), values.toarray().astype(float)
    own, others = dense[LABELS == 0], dense[LABELS != 0]
    effects = (own.mean(0) - others.mean(0)) / np.sqrt((own.var(0) + others.var(0)) / 2)
    best = [at for at in np.argsort(-effects) if at != 101][:20]
    means = np.array([own.mean(0), others.mean(0)])[:, best]
    levels = (np.expm1(means) if is_logged else means) + 1e-9
    shares = [(rows[:, best] > 0).mean(0) for rows in (own, others)]
    found = table.filter(cluster=0)
    assert found["column"].to_list() == [f"x{at}" for at in best]
    expected = np.vstack([shares, means, np.log2(levels[0] / levels[1]), effects[best]]).T
    assert np.allclose(found[:, 2:], expected, rtol=1e-3)


def test_a_weight_counts_in_markers_as_copies_of_the_row_do(cells):
    weights = 1 + np.arange(300) % 2
    dense, copies = cells[:, 98:104].toarray(), np.repeat(np.arange(300), weights)
    assert (
        cw.explain(dense, LABELS, weights=weights).markers().equals(cw.explain(dense[copies], LABELS[copies]).markers())
    )
    with pytest.raises(InputError, match="none is negative"):
        cw.explain(dense - 1, LABELS).markers()


def test_markers_are_saved_and_in_the_workbook_without_a_tiny_cluster(cells, tmp_path):
    explanation = cw.explain(cells, np.r_[3, 3, LABELS[2:]])
    explanation.save(tmp_path / "saved.json")
    loaded = cw.load(tmp_path / "saved.json")
    loaded.report(tmp_path / "report.xlsx")
    assert loaded.markers(3).equals(explanation.markers(3))
    assert loaded.markers().equals(cw.explain(cells[2:], LABELS[2:]).markers())
    assert ("0", "x100", 1, 0) in [
        row[:4] for row in openpyxl.load_workbook(tmp_path / "report.xlsx")["Markers"].values
    ]


def test_a_description_that_fails_on_held_out_rows_is_not_given(cells):
    labels = np.where(np.arange(300) < 9, 3, LABELS)
    explanation = cw.explain(cells, labels)
    cluster = explanation.to_dict()["clusters"][3]
    assert (cluster["description"], cluster["covers"]) == ("no short rule was found", None)
    assert explanation.stability[3] == {}
    drawn = explanation.plot.dots(ax=Figure().subplots(), each=1).get_xticklabels()
    assert [label.get_text() for label in drawn] == ["x100", "x200", "x300"]


def test_a_gene_that_another_cluster_has_less_of_is_called_high():
    rates = np.array([[30, 0], [6, 0], [0, 9], [0, 9], [0, 9]])[np.arange(300) % 5]
    cells = sparse.csr_array(np.random.default_rng(0).poisson(rates))
    assert cw.explain(cells, np.minimum(np.arange(300) % 5, 2)).clusters[0].name == "high x0"


def test_rules_answer_as_on_the_dense_matrix(cells, explained, tmp_path):
    explained.save(tmp_path / "rules.json")
    expected = explained.predict(cells.toarray())
    assert (expected == LABELS).mean() > 0.98
    for rules in (explained, cw.load(tmp_path / "rules.json"), pickle.loads(pickle.dumps(explained))):
        assert np.array_equal(rules.predict(cells), expected)
        assert np.array_equal(rules.predict(cells.tocsc()), expected)
    assert explained.why(cells[[4]]).outcome == explained.why(cells[4]).outcome == expected[4]
    assert explained.labelled()["cluster"].to_list() == LABELS.tolist()


def test_describe_and_the_classifiers_take_a_matrix(cells, explained):
    assert cw.describe(cells.tocsc(), LABELS)[1].columns == explained.descriptions[1].columns
    assert str(cw.RuleList().fit(cells, LABELS).rules_) == str(explained.rules)
    assert cw.Scorecard(max_columns=3).fit(cells, LABELS).score(cells, LABELS) > 0.95


def test_a_narrow_matrix_gives_what_the_dense_one_does(cells):
    narrow = cells[:, 90:130]
    assert str(cw.describe(narrow, LABELS, positive=False)) == str(cw.describe(narrow.toarray(), LABELS))


def test_the_choice_of_columns_does_not_flatter_held_out_figures():
    """With candidates chosen on all rows, the rules of these random labels score far above a half."""
    shares = []
    for seed in range(3):
        noise = sparse.random_array((60, 100_000), density=0.15, format="csr", rng=seed)
        shares.append(cw.explain(noise, np.arange(60) % 2).fidelity)
    assert np.mean(shares) < 0.6


def test_rows_are_clustered_by_their_pattern_and_not_their_total(cells):
    found = cw.explain(cells)
    assert adjusted_rand_score(LABELS, found.labelled()["cluster"]) > 0.95
    assert "truncated SVD" in str(found)


def test_given_vectors_form_the_clusters_of_a_matrix(cells):
    halves = np.arange(300) // 150
    found = cw.explain(
        cells, cluster_on=np.random.default_rng(0).normal(20 * halves[:, None], 1, (300, 2)), n_clusters=2
    )
    assert adjusted_rand_score(halves, found.labelled()["cluster"]) == 1
    assert "truncated SVD" not in str(found)


def test_a_split_gets_candidates_of_its_own(cells):
    parted = cw.explain(cells, np.minimum(LABELS, 1)).split(1)
    assert {cluster.name for cluster in parted.clusters} == {"x100", "x200", "x300"}
    assert len(parted.merge([0, 1]).clusters) == 2


def test_typed_rules_may_test_any_column(cells, explained, tmp_path):
    at = next(at for at in range(400) if f"x{at}" not in explained.summary.columns)
    explained.with_rules(f"if x{at} > 0 then 1\nelse 0").save(tmp_path / "typed.json")
    assert np.array_equal(cw.load(tmp_path / "typed.json").predict(cells), cells.toarray()[:, at] > 0)


def test_excluded_columns_are_not_searched(cells):
    assert not {"x100", "x200", "x300"} & set(cw.explain(cells, LABELS, exclude="x?00").summary.columns)


def test_a_tall_matrix_has_a_curve_and_a_report(cells, tmp_path):
    noise = sparse.random_array((3300, 400), density=0.3, format="csr", rng=0)
    tall = cw.explain(sparse.vstack([cells] * 11) + noise * 9, np.tile(LABELS, 11))
    assert all(name in tall.summary.columns for point in tall.curve for rule in point.rules for name in rule.columns)
    tall.report(tmp_path / "report.md")
    assert "of the matrix's 400 columns" in (tmp_path / "report.md").read_text()


def test_what_cannot_be_explained_is_refused(cells):
    with pytest.raises(InputError, match="No column is left"):
        cw.explain(sparse.csr_array((300, 5)), LABELS)
    with pytest.raises(InputError, match="nothing to cluster"):
        cw.explain(sparse.csr_array((300, 5)))
    with pytest.raises(InputError, match="its components"):
        cw.explain(cells, method="imm", n_clusters=3)
    with pytest.raises(InputError, match="dense table"):
        cw.CLASSIX().fit(cells)


def test_dots_show_each_clusters_share_and_mean(cells, explained):
    unsearched = next(at for at in range(400) if f"x{at}" not in explained.summary.columns)
    ax = explained.plot.dots(["x201", f"x{unsearched}"], scaled=False, ax=Figure().subplots())
    dots, values = ax.collections[0], cells.toarray()[:, [201, unsearched]].reshape(100, 3, 2)
    assert np.allclose(dots.get_array(), values.mean(axis=0).ravel())
    assert np.allclose(dots.get_sizes() / 250, (values > 0).mean(axis=0).ravel())


def test_dots_start_with_each_clusters_own_markers(explained):
    ax = explained.plot.dots(each=2, ax=Figure().subplots())
    assert [text.get_text() for text in ax.get_xticklabels()][::2] == ["x100", "x200", "x300"]


def test_dots_are_weighted():
    weighted = cw.explain({"x": [0, 2, 5, 9] * 10}, [0, 0, 1, 1] * 10, weights=[3, 1, 1, 3] * 10)
    dots = weighted.plot.dots("x", scaled=False, ax=Figure().subplots()).collections[0]
    assert np.allclose(dots.get_array(), [0.5, 8])
    assert np.allclose(dots.get_sizes() / 250, [0.25, 1])


def test_dots_need_numbers():
    words = cw.explain({"plan": ["a", "b"] * 20}, [0, 1] * 20)
    with pytest.raises(InputError, match="no column of numbers"):
        words.plot.dots()
    with pytest.raises(InputError, match="'plan' is none"):
        words.plot.dots("plan")


def test_positive_names_say_nothing_of_what_is_lacking():
    table = {"CD3D": [0, 0, 2.5, 3.5] * 20, "LYZ": [4.5, 5.5, 1.5, 0.5] * 20}
    names = [cluster.name for cluster in cw.explain(table, [0, 0, 1, 1] * 20, positive=True).clusters]
    assert names == ["high LYZ", "CD3D"]

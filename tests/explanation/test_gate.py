"""Marked text, planted wherever a table can hold some, reaches no report and no saved file."""

import re

import msgspec
import numpy as np
import openpyxl
import polars as pl
import pytest
from msgspec.structs import replace

import clusterwhy as cw
from clusterwhy.analysis.contrast import Neighbour
from clusterwhy.analysis.density_map import Trend
from clusterwhy.analysis.names import NamePart
from clusterwhy.analysis.profiles import Effect
from clusterwhy.analysis.summary import Cluster, Summary
from clusterwhy.data.loading import load_table, read_columns
from clusterwhy.explanation.context import Details, details_of
from clusterwhy.explanation.gate import release

# The fields that the gate rebuilds, or that hold no text from a cell and no figure of few rows. List a new one only
# once explanation/gate.py has seen to it.
SEEN_TO = {
    Summary: "n_rows n_columns columns left_out origin clusters rules fidelity label_column remarks structure audit "
    "boxes is_sampled ties is_range is_typed labels_given max_comparisons titles counts has_estimated_facts weighting",
    Cluster: "label given size name description better stand_ins figures stability quality better_quality "
    "name_parts facts rarely_missing weight",
    Details: "drivers traits stability curve baseline alternatives profile_table neighbours density_map table_name "
    "markers scores score_counts",
}


@pytest.mark.parametrize("facts", SEEN_TO)
def test_the_gate_has_seen_to_every_field(facts):
    assert set(facts.__struct_fields__) == set(SEEN_TO[facts].split())


def outputs(explanation, folder):
    explanation.report(folder / "report.html")
    explanation.save(folder / "saved.json")
    explanation.rules.save(folder / "rules.json")
    cw.load(folder / "saved.json").report(folder / "again.html")
    texts = [(folder / name).read_text("utf-8") for name in ("report.html", "saved.json", "rules.json", "again.html")]
    explanation.report(folder / "report.md")
    explanation.report(folder / "report.xlsx")
    texts.append((folder / "report.md").read_text("utf-8"))
    texts += [str(row) for sheet in openpyxl.load_workbook(folder / "report.xlsx") for row in sheet.values]
    return "\n".join([*texts, explanation._repr_html_()])


def planted(n_rows=300):
    rng, rows = np.random.default_rng(0), range(n_rows)
    segment = np.arange(n_rows) % 3
    segment[-1] = 3
    plan = np.where(segment == 1, "Plus", "Basic").astype(object)
    plan[[0, 3, 6, 9]] = ["MARKplan", "markplan", "MARKother", "MARKthird"]
    spend = rng.normal(100 + 100 * (segment == 2), 10).round(1).astype(str).astype(object)
    spend[12] = "MARKstray"
    columns = {
        "name": [f"MARKname{row}" for row in rows],
        "remark": [f"MARK wrote a long remark here, number {row}" for row in rows],
        "same": ["MARKconstant"] * n_rows,
        "dropped": ["MARKexcluded", "markexcluded", "MARKtoo"] * (n_rows // 3),
        "plan": plan.tolist(),
        "town": [f"MARKtown{row}" if row % 30 == 1 else "Leeds" for row in rows],
        "spend": spend.tolist(),
        "customer_id": [f"MARKcustomer{row % 50}" for row in rows],
        "illness": ["flu"] * (n_rows - 1) + ["MARKillness"],
        "bonus": [987654.0 if row == 0 else 1.0 if row % 3 else None for row in rows],
        "salary": [*rng.normal(5e4, 9e3, n_rows - 1).round(), 876543.0],
        "faith": ["MARKfaith" if row < 3 else "ab"[row % 2] for row in rows],
        "segment": segment,
    }
    return pl.DataFrame(columns)


@pytest.mark.parametrize("is_lazy", [False, True])
def test_no_marked_text_leaves(is_lazy, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(f"Exported by MARKtitle\n\n{planted().write_csv()}")
    explanation = cw.explain(
        planted().lazy() if is_lazy else path,
        "segment",
        exclude="dropped",
        profile=["customer_id", "illness", "salary", "bonus"],
        protected="faith",
    )
    assert "plan" in explanation.rules.columns and "MARKstray" in str(explanation)
    text = outputs(explanation, tmp_path)
    assert not re.findall(r"(?i:mark(?!er|s\b|ed)[a-z]+\d*)(?<!marks)|MARK |876543|987654", text.replace("remark", ""))
    assert "Plus" in text and "100% flu" in text
    assert cw.load(tmp_path / "saved.json").predict(planted()).tolist() == explanation.predict(planted()).tolist()


def test_nothing_that_leaves_depends_on_the_profile_of_a_few_rows():
    def released(salary, illness, bonus):
        table = {
            "x": [*[0, 10] * 20, 20, 20],
            "salary": [*[100.0, 200, 120, 260] * 10, salary, salary],
            "illness": [*["flu", "gout", "gout", "gout"] * 10, illness, illness],
            "bonus": [bonus, 5, None, 7, *[None, 5, None, 9] * 9, 6, 6],
        }
        found = cw.explain(table, [*[0, 1] * 20, 2, 2], profile=["salary", "illness", "bonus"])
        summary, details = release(found.summary, found.details)
        spreads = [spread for spread in details.baseline.spreads if spread.column.name != "bonus"]
        return summary, details.profile_table, spreads

    assert released(90, "flu", 1) == released(9000, "gout", 8)


def test_the_rules_counts_do_not_give_away_a_few_protected_rows():
    table = {"x": [0, 10] * 21, "faith": [*"aaab" * 10, "c", "d"]}
    found = cw.explain(table, [0, 1] * 21, protected="faith")
    groups = release(found.summary, found.details).summary.audit.columns[0].groups
    assert [(group.name, group.n_rows) for group in groups] == [("a, or rare", 32), ("b", 10)]
    assert sum(np.multiply(group.by_rule, group.n_rows) for group in groups) == pytest.approx([21, 21])


def test_the_gate_itself_withholds_a_rare_category_from_names_tables_neighbours_and_maps():
    explanation = cw.explain(planted().select("town", "spend", "salary", "segment").head(299), "segment")
    context, rare = explanation.context, "MARKtown1"
    part, trend = NamePart("town", (rare,), 0.9, 0.1), Trend("town", rare, rises=True)
    clusters = [replace(c, name=f"town is {rare}", name_parts=(part,), facts=(part,)) for c in explanation.clusters]
    details = replace(
        details_of(context),
        profile_table=context.whole_profile,
        neighbours=(Neighbour(0, (Effect("town", 0.8, "90%", "10%", rare),)),) * 3,
        density_map=replace(context.density_map, across=(trend,), upwards=(trend,)),
    )
    text = msgspec.json.encode(release(replace(explanation.summary, clusters=tuple(clusters)), details)).decode()
    assert rare not in text and "Leeds" in text


def slanted(seed):
    """A noisy border, where naming the town of a single row would put that row right."""
    rng = np.random.default_rng(seed)
    x, is_north = rng.normal(size=(300, 3)).round(2), np.arange(300) % 2
    town = [f"MARK{row}" if row % 12 == 0 else "Leeds" if is_north[row] else "York" for row in range(300)]
    segment = (x.sum(axis=1) + 2 * is_north + rng.normal(size=300) > 2).astype(int)
    return pl.DataFrame(x).with_columns(town=pl.Series(town)), segment


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_checklist_names_no_rare_category(seed, positive):
    rules = cw.describe(*slanted(seed), form="checklist", positive=positive)
    assert not any("MARK" in str(rule) for rule in rules.values())


def test_no_rare_category_leaves_with_checklists_or_a_scorecard(tmp_path):
    table, segment = slanted(0)
    explanation = cw.explain(table, segment, form="checklist").with_scorecard(4)
    scores = explanation.scorecard()
    assert "Leeds" in str(scores) and "at least" in str(explanation.descriptions[1])
    scores.save(tmp_path / "scores.json")
    scores.to_excel(tmp_path / "scores.xlsx", n_rows=2)
    texts = [outputs(explanation, tmp_path), (tmp_path / "scores.json").read_text("utf-8")]
    texts += [scores.to_sql(), scores.to_python()]
    texts += [str(row) for sheet in openpyxl.load_workbook(tmp_path / "scores.xlsx") for row in sheet.values]
    assert not re.findall(r"(?i:mark\d+)", "\n".join(texts))
    assert cw.load(tmp_path / "saved.json").scorecard().predict(table).tolist() == scores.predict(table).tolist()


@pytest.mark.parametrize("seed", range(40))
def test_saved_rules_answer_as_before_without_their_rare_categories(seed, tmp_path):
    rng = np.random.default_rng(seed)
    words = ["yes", "no", "y", "1", "01", "1.0", "NA", "null", "AA", "Aa", "aa", "Plus", "PLUS ", "ΣΑΣ", "İz", "x  y"]
    common, *others = rng.permutation(words)[: rng.integers(2, 8)].tolist()
    cells = [common] * 30 + [word for word in others for _ in range(rng.choice([1, 3, 20]))]
    table = load_table({"c": cells}, kinds={"c": "category"}).table
    rules = cw.RuleSet(
        (cw.Rule((cw.Membership(table.columns[0], table.columns[0].categories[:1]),), 1), cw.Rule((), 0))
    )
    rules.save(tmp_path / "rules.json")
    loaded = cw.load(tmp_path / "rules.json")
    for cell in [*words, *map(str.upper, words), *map(str.lower, words), "true", None]:
        now, before = (each.predict(read_columns({"c": cell}, each.inputs)).tolist() for each in (loaded, rules))
        assert now == before
    assert loaded.to_sql() == rules.to_sql()

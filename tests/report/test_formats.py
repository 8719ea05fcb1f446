"""The workbook and Markdown, read back by other libraries, and the reports of extract and check."""

import html
import re
from datetime import timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest
from markdown_it import MarkdownIt
from report_cases import MARKUP, blobs, hostile, shoppers

import clusterwhy as cw

TRICKY = ["=1+1", "@SUM(A1)", "{=A1}", "<r>x</r>", "a|b `c` *d* _e_", "[f](http://g.example)", "1. h", "![i](j) \\"]


def rendered(path):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(path.read_text("utf-8"))


def sheets(path):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


def read_text(path):
    if path.suffix == ".xlsx":
        return "\n".join(str(cell) for rows in sheets(path).values() for row in rows for cell in row if cell)
    return html.unescape(re.sub("<[^>]*>", "", rendered(path) if path.suffix == ".md" else path.read_text("utf-8")))


def test_the_workbook_holds_a_group_by_as_numbers_under_colour_scales(tmp_path):
    table, explanation = shoppers()
    explanation.report(tmp_path / "report.xlsx")
    found, groups = sheets(tmp_path / "report.xlsx"), table.to_pandas().groupby("segment")

    def figures(sheet, name, level=None):
        return next(list(row[2:5]) for row in found[sheet] if row[0] == name and (row[1] or None) == level)

    for name in ("spend", "visits", "idle3"):
        assert figures("Table", name) == pytest.approx(groups[name].mean().tolist(), rel=1e-3)
        assert figures("Medians", name) == pytest.approx(groups[name].median().tolist(), rel=1e-3)
    assert figures("Table", "plan", "Gold") == [0, 0, 1]
    assert figures("Index", "spend") == pytest.approx(100 * groups["spend"].mean() / table["spend"].mean(), abs=0.6)
    book = openpyxl.load_workbook(tmp_path / "report.xlsx")
    assert [rule.type for cells in book["Effect"].conditional_formatting for rule in cells.rules] == ["colorScale"]


def test_the_workbook_holds_times_of_day_as_excel_does(tmp_path):
    table = {"start": ["08:00:00", "10:00:00", "17:00:00", "19:00:00"] * 10, "shift": list("aabb") * 10}
    cw.explain(table, "shift").report(tmp_path / "report.xlsx")
    means = next(row[2:4] for row in sheets(tmp_path / "report.xlsx")["Table"] if row[0] == "start")
    assert means == (timedelta(hours=9), timedelta(hours=18))


@pytest.mark.parametrize("ending", ["html", "md", "xlsx"])
def test_each_format_says_the_same(ending, tmp_path):
    _, explanation = shoppers()
    explanation.report(path := tmp_path / f"report.{ending}")
    text, facts = read_text(path), explanation.to_dict()
    assert f"Do the rules match them? {facts['verdict']['rules']['level'].capitalize()}" in text
    assert all(cluster["name"] in text for cluster in facts["clusters"])
    assert all(line.strip() in text for line in explanation.to_sql().splitlines())


def test_a_users_text_stays_text(tmp_path):
    table, y = blobs(800, TRICKY, len(TRICKY))
    for explanation, texts in ((cw.explain(table, np.array(TRICKY)[y]), TRICKY), (hostile(), MARKUP)):
        for path in (tmp_path / "report.md", tmp_path / "report.xlsx"):
            explanation.report(path)
            assert all(text in read_text(path) for text in texts)
        tags = set(re.findall(r"<(\w+)", rendered(tmp_path / "report.md")))
        assert not tags & {"a", "img", "em", "script", "ol", "r"}
        cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
        assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)


@pytest.mark.parametrize("ending", ["html", "md", "xlsx"])
def test_rules_that_no_database_can_hold_still_have_a_report(ending, tmp_path):
    explanation = cw.explain({"plan": ["a\0b", "c\0d"] * 20, "segment": [0, 1] * 20}, "segment")
    explanation.report(path := tmp_path / f"report.{ending}")
    assert "There is no SQL for these rules" in read_text(path)


def test_another_ending_is_refused(tmp_path):
    with pytest.raises(cw.InputError, match=r"\.html, \.xlsx or \.md"):
        shoppers()[1].report(tmp_path / "report.pdf")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ending", ["html", "md", "xlsx"])
@pytest.mark.parametrize("answers", ["segment", "spend"])
def test_extract_has_a_report_behind_the_gate(command, answers, ending, tmp_path):
    faith = ["MARKfaith" if row < 3 else "ab"[row % 2] for row in range(900)]
    visits = pl.when(pl.int_range(900) == 7).then(pl.lit("MARKstray")).otherwise(pl.col("visits").cast(pl.String))
    table = shoppers()[0].select("segment", "spend", "plan", visits=visits, faith=pl.Series(faith))
    table.write_csv(source := tmp_path / "scored.csv")
    path = tmp_path / f"report.{ending}"
    run = command("extract", source, "--predictions", answers, "--protected", "faith", "--compare", "-o", path)
    text = read_text(path)
    assert "MARKstray" in run.out and "MARK" not in text
    assert re.search("Fidelity to the model: .*", run.out)[0] in text
    assert "scored.csv" in text and "faith" in text and "cart" in text


@pytest.mark.parametrize("ending", ["html", "md", "xlsx"])
def test_check_has_a_report_behind_the_gate(command, ending, tmp_path):
    table, explanation = shoppers()
    explanation.save(saved := tmp_path / "saved.json")
    table.write_csv(tmp_path / "same.csv")
    later = table.with_columns(pl.col("spend") + 80, pl.col("visits") + 9, pl.col("plan").replace("Gold", "MARKnew"))
    later.write_csv(tmp_path / "later.csv")
    path = tmp_path / f"report.{ending}"
    command("check", saved, tmp_path / "same.csv", "-o", path)
    assert "still hold? Reliable" in read_text(path)
    run = command("check", saved, tmp_path / "later.csv", "--labels", "segment", "-o", path)
    assert "still hold? Do not rely on it" in read_text(path)
    assert "MARKnew" in run.out and "MARK" not in read_text(path)


def test_a_report_never_replaces_its_input(command, tmp_path):
    table, explanation = shoppers()
    explanation.save(saved := tmp_path / "saved.json")
    table.write_excel(source := tmp_path / "table.xlsx")
    before = source.read_bytes()
    for arguments in (["explain", source], ["extract", source, "--predictions", "segment"], ["check", saved, source]):
        assert command(*arguments, "-o", source).status == 2
    assert source.read_bytes() == before

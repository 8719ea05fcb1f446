"""The report, as text and in real browsers."""

import html
import re
import sqlite3

import duckdb
import numpy as np
import polars as pl
import pytest
from browsers import Chromium, Firefox
from report_cases import MARKUP, blobs, crowded, hostile, plain, shoppers

import clusterwhy as cw
from clusterwhy.models.wording import percent

RNG = np.random.default_rng(0)


def test_the_page_holds_no_identifier_and_no_row(tmp_path):
    table, y = blobs(400, ["a", "b"])
    table = table.with_columns(id=pl.format("person-{}", pl.int_range(400)), salary=RNG.uniform(1e5, 1e6, 400).round())
    cw.explain(table, np.r_[7, y[1:]], profile="salary").report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "person-" not in page
    assert f"{table['salary'][0]:.0f}" not in page  # The only row of its cluster.
    assert not any(f"{value:.6f}" in page for value in table["a"])
    assert not re.search(r'https?:|src=|href="[^#]|url\(', page)


def test_the_page_does_not_grow_with_the_rows():
    small, large = (len(cw.explain(*blobs(n_rows, ["a", "b", "c"]))._repr_html_()) for n_rows in (2000, 200_000))
    assert large < 2 * small < 600_000


def test_a_notebook_gets_the_same_page_in_a_frame(tmp_path):
    explanation = plain()
    explanation.report(tmp_path / "report.html")
    inner = re.fullmatch(r'<iframe [^>]*srcdoc="([^"]*)"></iframe>', explanation._repr_html_())[1]
    assert html.unescape(inner) == (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("n_columns", "n_clusters"), [(2000, 3), (100, 100)])
def test_the_page_stays_under_three_megabytes(n_columns, n_clusters, tmp_path):
    table, y = blobs(max(200, 12 * n_clusters), [f"measurement {at}" for at in range(n_columns)], n_clusters)
    cw.explain(table, y).report(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 3_000_000


def test_a_column_that_only_chance_ties_to_a_cluster_is_not_on_its_card():
    cards = re.findall(r"<article.*?</article>", html.unescape(shoppers()[1]._repr_html_()), re.DOTALL)
    assert len(cards) == 3 and all("What pushes rows in" in card for card in cards)
    assert not any("idle" in table for card in cards for table in re.findall("<table.*?</table>", card, re.DOTALL))


def test_thirty_clusters_have_thirty_colours():
    assert len(set(re.findall(r'class="card" style="--colour:(#\w+)', html.unescape(crowded()._repr_html_())))) == 30


@pytest.fixture(scope="module", params=[pytest.param(kind, marks=pytest.mark.engine) for kind in (Chromium, Firefox)])
def browser(request, tmp_path_factory):
    with request.param.start(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    def show(explanation, width=1200):
        explanation.report(tmp_path / "report.html")
        browser.open((tmp_path / "report.html").as_uri(), width)
        return browser

    return show


def test_every_figure_follows_the_slider_and_a_lost_cluster_is_named(show):
    table, explanation = shoppers()
    page = show(explanation)
    recommended = page.texts("header .finding")[1]
    page.press("#size", "Home")
    steps = {step.rules.n_comparisons: step for step in explanation.curve}
    for at in range(int(page.run("document.querySelector('#size').max")) + 1):
        spoken = page.run("document.querySelector('#size').ariaValueText")
        step = steps[int(re.search(r"(\d+) comparison", spoken)[1])]
        page.press("#rules [data-size]:not([hidden]) summary", "Enter")
        (sql,) = page.texts("#rules pre")
        answers = duckdb.from_arrow(table).query("my_table", sql).pl()["rule_cluster"].to_list()
        assert answers == step.rules.predict(table).tolist()
        for finding in (page.texts("header .finding")[1], *page.texts("#rules .finding")):
            assert f"for {percent(step.fidelity)} of" in finding
            assert ("No rule gives" in finding) == (len(set(answers)) < 3)
        assert at > 0 or len(set(answers)) < 3
        page.press("#size", "ArrowRight")
    page.press("#size", "Home")
    page.press("#method summary", "Enter")
    assert "These" not in page.texts("#method [data-size]")[0]
    page.press("#recommended", "Enter")
    assert page.texts("header .finding")[1] == recommended


def test_the_chosen_database_gets_a_whole_statement_that_can_be_copied(show):
    table, explanation = shoppers()
    page, part = show(explanation), "#rules [data-size]:not([hidden])"
    page.press(f"{part} summary", "Enter")
    page.choose(f"{part} .database", "SQLite")
    page.press(f"{part} .copy", "Enter")
    sql = page.run("getSelection().toString()")
    page.press("#find", "Paste")
    assert page.run("document.querySelector('#find').value").startswith("SELECT *,")
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE my_table ({', '.join(table.columns)})")
    database.executemany(f"INSERT INTO my_table VALUES ({', '.join('?' * table.width)})", table.rows())
    assert [row[-1] for row in database.execute(sql)] == explanation.predict(table).tolist()
    database.close()
    assert page.run("document.querySelector('.card .database').value") == "SQLite"


def test_the_heat_map_is_searched_sorted_and_opened_from_the_keyboard(show):
    table, explanation = shoppers()
    page = show(explanation)

    def names():
        return page.run("[...document.querySelectorAll('#heat tbody:not([hidden])')].map(part => part.dataset.name)")

    assert names()[0] == "churned" and len(names()) == 15
    page.press("#all", "Enter")
    assert len(names()) == 24
    for place, name in ((3, "visits"), (4, "plan"), (1, "churned")):
        page.press(f"#heat thead th:nth-child({place}) button", "Enter")
        assert names()[0] == name
    page.choose("#measure", "Median")
    medians = table.group_by("segment").agg(pl.median("spend")).sort("segment")["spend"].to_list()
    assert [float(text) for text in page.texts("[data-name=spend] td")[:3]] == pytest.approx(medians, abs=0.5)
    page.press("[data-name=spend] button", "Enter")
    assert len(page.texts("[data-name=spend] [role=img]")) == 4
    page.type("#find", "zinc")
    assert names() == ["plan"] and "Zinc" in page.texts("#heat .level")


def test_any_two_clusters_are_compared(show):
    page = show(shoppers()[1])
    page.choose("#pick label:first-child select", page.run("document.querySelector('#pick select').options[2].text"))
    page.choose("#pick label:last-child select", page.run("document.querySelector('#pick select').options[0].text"))
    widest = page.texts("#pair td")[:6]
    assert {widest[0], widest[3]} == {"spend", "plan: Gold"}
    assert widest[widest.index("plan: Gold") + 1 :][:2] == ["100%", "0%"]


def test_markup_stays_text(show):
    page = show(hostile())
    page.press("#heat tbody button", "Enter")
    assert page.run("['broken' in window, document.scripts.length, document.images.length]") == [False, 1, 0]
    assert all(text in page.texts("header")[0] for text in MARKUP)


SPILLING = "[...document.querySelectorAll('html, .card')].filter(part => part.scrollWidth > part.clientWidth).length"


@pytest.mark.parametrize("explain", [plain, hostile, crowded])
def test_nothing_spills_on_a_phone_or_a_desk(show, explain):
    for width in (360, 1200):
        page = show(explain(), width)
        page.press("#method summary", "Enter")
        assert len(page.texts(".card")) == len(explain().clusters)
        assert page.run(SPILLING) == 0


@pytest.mark.parametrize("browser", [pytest.param(Chromium, marks=pytest.mark.engine)], indirect=True)
@pytest.mark.parametrize("explain", [plain, hostile, crowded])
def test_paper_cuts_nothing_off(show, explain):
    page = show(explain(), 680)
    assert page.print().startswith(b"%PDF")
    assert not page.texts("#size") and len(page.texts("#rules .finding")) == 1 and page.texts("#method li")
    assert page.run(SPILLING) == 0

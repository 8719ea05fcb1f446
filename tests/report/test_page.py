"""The report, as text and in a real browser."""

import html
import re
import shutil

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs

import clusterwhy as cw

RNG = np.random.default_rng(0)
MARKUP = ["<script>window.broken = 1</script>", '"><img src=x onerror="window.broken = 1">', "{{ 7 * 7 }} $x^2$ &amp;"]
QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"


def blobs(n_rows, names, n_clusters=3):
    X, y = make_blobs(n_rows, n_features=len(names), centers=n_clusters, cluster_std=3, random_state=2)
    return pl.DataFrame(X, names, orient="row"), y


def plain():
    return cw.explain(*blobs(900, ["a", "b", "c", "d"]))


def hostile():
    table, y = blobs(600, [f"{text} column" for text in MARKUP])
    words = np.array(MARKUP)
    table = table.with_columns(kind=words[np.where(RNG.random(600) < 0.9, y, 0)], group=RNG.choice(words, 600))
    return cw.explain(table, words[y], profile="group", protected="group")


def crowded():
    table, y = blobs(3100, ["客户年收入总额", "w" * 150, "very long name " * 10, "d"], 30)
    return cw.explain(table, np.array([f"第{at}组客户" if at % 5 else f"{at}" + "n" * 150 for at in range(30)])[y])


def test_the_page_holds_no_identifier_and_no_row(tmp_path):
    table, y = blobs(400, ["a", "b"])
    table = table.with_columns(id=pl.format("person-{}", pl.int_range(400)), salary=RNG.uniform(1e5, 1e6, 400).round())
    cw.explain(table, np.r_[7, y[1:]], profile="salary").report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "person-" not in page
    assert f"{table['salary'][0]:.0f}" not in page  # The only row of its cluster.
    assert not any(f"{value:.6f}" in page for value in table["a"])
    assert not re.search(r"https?:|src=|href=|url\(", page)


def test_the_page_does_not_grow_with_the_rows():
    small, large = (len(cw.explain(*blobs(n_rows, ["a", "b", "c"]))._repr_html_()) for n_rows in (2000, 200_000))
    assert large < 2 * small < 300_000


def test_a_notebook_gets_the_same_page_in_a_frame(tmp_path):
    explanation = plain()
    explanation.report(tmp_path / "report.html")
    inner = re.fullmatch(r'<iframe [^>]*srcdoc="([^"]*)"></iframe>', explanation._repr_html_())[1]
    assert html.unescape(inner) == (tmp_path / "report.html").read_text()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and afterwards checks that it raised no error and asked for nothing."""
    context, problems = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"]), []

    def show(explanation, width=1200):
        explanation.report(tmp_path / "report.html")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.endswith("report.html") or problems.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield show
    context.close()
    assert not problems


@pytest.mark.engine
def test_the_slider_shows_each_list_with_sql_that_can_be_copied_and_run(show):
    explanation, (table, _) = plain(), blobs(900, ["a", "b", "c", "d"])
    page = show(explanation)
    assert "chosen size" in page.locator(".stop:visible").inner_text()
    for at, step in list(enumerate(explanation.curve))[::3]:
        page.locator("#size").fill(str(at))
        stop = page.locator(".stop:visible")
        stop.locator("summary").click()
        stop.locator(".copy").click()
        sql = page.evaluate("navigator.clipboard.readText()")
        assert stop.locator("td.rule").count() == len(step.rules)
        assert [row[0] for row in duckdb.from_arrow(table).project(sql).fetchall()] == step.rules.predict(
            table
        ).tolist()


@pytest.mark.engine
def test_markup_stays_text(show):
    page = show(hostile())
    assert page.evaluate("[window.broken, document.scripts.length, document.images.length]") == [None, 1, 0]
    assert all(text in page.locator("header").inner_text() for text in MARKUP)


@pytest.mark.engine
@pytest.mark.parametrize("explain", [plain, hostile, crowded])
def test_nothing_spills_on_a_phone_a_desk_or_paper(show, explain):
    explanation = explain()
    spilling = (
        "[document.documentElement, ...document.querySelectorAll('.card')].filter(e => e.scrollWidth > e.clientWidth)"
    )
    for width in (360, 1200):
        page = show(explanation, width)
        assert page.locator(".card").count() == len(explanation.clusters)
        assert page.evaluate(f"{spilling}.length") == 0
    page.emulate_media(media="print")
    assert not page.locator("#size").is_visible() and page.locator(".stop:visible").count() == 1
    assert page.pdf().startswith(b"%PDF")

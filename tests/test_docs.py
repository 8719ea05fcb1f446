"""The manual's examples run, and its links and names are real."""

import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
from matplotlib import pyplot

import clusterwhy as cw

ROOT = Path(__file__).parents[1]
TUTORIAL = "docs/tutorial.md"
PAGES = {
    str(path.relative_to(ROOT)): path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
}


def blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```$", text, re.S | re.M)


def run_examples(page, command):
    """A command runs if the page has made its input by then. Otherwise its arguments are only parsed."""
    from clusterwhy.cli.app import app

    names = {}
    for language, code in blocks(PAGES[page]):
        if language == "python":
            exec(compile(code, page, "exec"), names)
        for line in re.findall(r"^clusterwhy (.*)", code.replace("\\\n", ""), re.M) if language == "sh" else ():
            arguments = shlex.split(line, comments=True)
            app.parse_args(arguments, exit_on_error=False)
            if Path(arguments[1]).exists():
                assert command(*arguments).status == 0
    pyplot.close("all")


@pytest.mark.parametrize("page", sorted(page for page in PAGES.keys() - {TUTORIAL} if "```python" in PAGES[page]))
def test_the_examples_of_a_page_run(page, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page, command)


@pytest.mark.data
def test_the_tutorials_job_gives_the_finding_that_it_states(command, shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(shared / "files/Telco-Customer-Churn.csv", tmp_path)
    run_examples(TUTORIAL, command)
    labelled = pl.read_csv("labelled.csv")
    is_new_premium = labelled["cluster"] == "New premium"
    assert is_new_premium.mean() == pytest.approx(1 / 3, abs=0.02)
    assert is_new_premium.filter(labelled["Churn"] == "Yes").mean() == pytest.approx(0.61, abs=0.02)


def test_a_saved_file_may_be_written_as_the_manual_shows(tmp_path):
    (tmp_path / "rules.json").write_text(dict(blocks(PAGES["docs/saved-format.md"]))["json"])
    assert str(cw.load(tmp_path / "rules.json")) == "if balance > 3000 then 1\nelse 0"


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_every_public_name_loads_and_is_in_the_reference():
    assert all(getattr(cw, name) for name in cw.__all__)
    assert [name for name in cw.__all__ if f"`{name}" not in PAGES["docs/reference.md"]] == []

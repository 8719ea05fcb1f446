"""The manual's examples run, and its links and names are real."""

import re
import shlex
from pathlib import Path

import pytest
from matplotlib import pyplot

import clusterwhy as cw

ROOT = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
}


def blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```$", text, re.S | re.M)


@pytest.mark.parametrize("page", sorted(page for page, text in PAGES.items() if "```python" in text))
def test_the_examples_of_a_page_run(page, command, tmp_path, monkeypatch):
    """A command runs if the page has made its input by then. Otherwise its arguments are only parsed."""
    from clusterwhy.cli.app import app

    monkeypatch.chdir(tmp_path)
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

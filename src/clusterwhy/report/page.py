"""A report as one HTML file that needs no network. templates/blocks.html has a macro for each class of block."""

import re
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup, escape

from ..analysis.verdict import LEVELS
from ..models.wording import percent, plural, shortened
from .document import DEEPEST, FILLS, Document
from .heat_map import ALL_ROWS, MEASURES
from .outlines import HEIGHT, WIDTH

# Where a name such as NumStorePurchases or year_of_birth may break, rather than in the middle of a word.
_JOINTS = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Za-z][_.])(?=[A-Za-z])")


def page(document: Document) -> str:
    return _template().render(document=document)


def framed(html: str) -> str:
    """The page in a frame of its own, so that its styles and a notebook's leave each other alone."""
    style = "width:100%;height:720px;border:0;resize:vertical"
    return (
        f'<iframe title="clusterwhy report" sandbox="allow-scripts" style="{style}" srcdoc="{escape(html)}"></iframe>'
    )


def _breakable(text: str) -> Markup:
    return Markup("<wbr>").join(_JOINTS.split(text))


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("clusterwhy.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers: dict[str, Any] = {
        "plural": plural,
        "LEVELS": LEVELS,
        "FILLS": dict(enumerate(FILLS, -DEEPEST)),
        "MEASURES": MEASURES,
        "ALL_ROWS": ALL_ROWS,
        "MAP_WIDTH": WIDTH,
        "MAP_HEIGHT": HEIGHT,
    }
    environment.globals |= helpers
    environment.filters |= {"percent": percent, "shortened": shortened, "kind": lambda part: type(part).__name__}
    environment.filters["breakable"] = _breakable
    return environment.get_template("page.html")

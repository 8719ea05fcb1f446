"""A report as one HTML file that needs no network. templates/blocks.html has a macro for each class of block."""

from functools import cache
from typing import Any

import jinja2
from markupsafe import escape

from ..analysis.verdict import LEVELS
from ..models.wording import percent, plural, shortened
from .document import DEEPEST, FILLS, Document
from .heat_map import ALL_ROWS, MEASURES
from .outlines import HEIGHT, WIDTH


def page(document: Document) -> str:
    return _template().render(document=document)


def framed(html: str) -> str:
    """The page in a frame of its own, so that its styles and a notebook's leave each other alone."""
    style = "width:100%;height:720px;border:0;resize:vertical"
    return (
        f'<iframe title="clusterwhy report" sandbox="allow-scripts" style="{style}" srcdoc="{escape(html)}"></iframe>'
    )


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
    return environment.get_template("page.html")

"""The report: one HTML file, filled from the facts that ``explanation/gate.py`` released."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import jinja2
from markupsafe import escape

from ..analysis.alternatives import Alternative
from ..analysis.fidelity import CurvePoint
from ..analysis.profiles import Effect
from ..analysis.summary import N_RESAMPLES, Summary
from ..attribution.drivers import Drivers
from ..data.column import FEWEST_ROWS
from ..models.rule import Rule
from ..models.wording import condition_words, conjunction_words, percent, plural, printable, shortened
from . import alternatives as comparison
from . import sentences
from .plots.palette import looks

# Other sizes of the rule list are left off the slider once their text passes this many characters.
_MOST_SLIDER_TEXT = 500_000
_MOST_IN_MATRIX = 12  # A wider confusion matrix would not fit the page, so the commonest mistakes are listed.
_MOST_MIXUPS = 12


class Stop(NamedTuple):
    """One position of the slider."""

    step: CurvePoint
    sql: str
    is_chosen: bool


def page(
    summary: Summary,
    drivers: Drivers,
    traits: Sequence[Sequence[Effect]],
    stability: Sequence[Mapping[str, float]],
    curve: Sequence[CurvePoint],
    alternatives: Sequence[Alternative] = (),
) -> str:
    clusters, counts = summary.clusters, summary.fidelity.confusion
    colours = [look.colour for look in looks([cluster.given for cluster in clusters]).values()]
    mixups = [(n, own, other) for own, row in enumerate(counts) for other, n in enumerate(row) if n and own != other]
    kept = [share for columns in stability for share in columns.values()]
    return _template().render(
        summary=summary,
        colours=colours,
        colour_of={cluster.label: colour for cluster, colour in zip(clusters, colours, strict=True)},
        drivers=drivers,
        traits=traits,
        stability=stability,
        mean_stability=sum(kept) / len(kept) if kept else None,
        alternatives=alternatives,
        stops=_stops(summary, curve),
        mixups=sorted(mixups, reverse=True)[:_MOST_MIXUPS] if len(clusters) > _MOST_IN_MATRIX else None,
        n_lines=5 if len(clusters) <= 100 else 2,
        solutions=[(boxes, _boxes_picture(summary, boxes)) for boxes in (summary.boxes, *summary.ties) if boxes],
    )


def framed(html: str) -> str:
    """The page in a frame of its own, so that its styles and a notebook's leave each other alone."""
    style = "width:100%;height:720px;border:0;resize:vertical"
    return (
        f'<iframe title="clusterwhy report" sandbox="allow-scripts" style="{style}" srcdoc="{escape(html)}"></iframe>'
    )


def _stops(summary: Summary, curve: Sequence[CurvePoint]) -> list[Stop]:
    stops, length = [Stop(CurvePoint(summary.rules, summary.fidelity.share), summary.rules.to_sql(), True)], 0
    for step in curve:
        if step.rules.n_comparisons != summary.rules.n_comparisons and length < _MOST_SLIDER_TEXT:
            stops.append(Stop(step, step.rules.to_sql(), False))
            length += 3 * len(stops[-1].sql)
    return sorted(stops, key=lambda stop: stop.step.rules.n_comparisons)


def _boxes_picture(summary: Summary, boxes: Sequence[Rule]) -> str:
    if len({name for box in boxes for name in box.columns}) < 2:
        return ""
    from .plots.box_picture import box_picture

    return box_picture(summary, boxes)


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
        "say": sentences,
        "comparison": comparison,
        "plural": plural,
        "FEWEST_ROWS": FEWEST_ROWS,
        "N_RESAMPLES": N_RESAMPLES,
    }
    environment.globals |= helpers
    environment.filters |= {
        "percent": percent,
        "printable": printable,
        "shortened": shortened,
        "conjunction": conjunction_words,
        "condition": condition_words,
        "count": "{:,}".format,
    }
    return environment.get_template("page.html")

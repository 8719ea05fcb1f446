"""An explanation's summary as plain text."""

import io
import shutil
import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ..analysis.summary import Summary
from ..models.wording import conjunction_words, percent, printable, rule_lines
from . import sentences

# Output that goes to a file or a pipe is not wrapped, so that each rule stays on one line.
_UNWRAPPED = 100_000
_MOST_REMARKS = 30


def summary_text(summary: Summary, width: int | None = None) -> str:
    """The summary, wrapped to ``width``, which by default is the terminal's."""
    width = max(60, width or shutil.get_terminal_size((_UNWRAPPED, 0)).columns)

    def wrapped(lines: Sequence[str], indent: str = "") -> str:
        options = {"initial_indent": indent, "subsequent_indent": f"{indent}  ", "break_on_hyphens": False}
        return "\n".join(textwrap.fill(line, width, break_long_words=False, **options) for line in lines if line)  # type: ignore[arg-type]

    remarks = [
        f"{cluster.called[0].upper()}{cluster.called[1:]}: {remark}"
        for cluster in summary.clusters
        for remark in (sentences.fit_remark(cluster), sentences.stand_in_remark(cluster))
        if remark
    ]
    more = [f"The report has {len(remarks) - _MOST_REMARKS} more remarks."] * (len(remarks) > _MOST_REMARKS)
    parts = [
        wrapped([f"{sentences.overview(summary)} {sentences.left_out(summary)}".strip()]),
        _descriptions(summary, width) + f"\nCovers and Right are counted on {summary.counted_on}, with none held out.",
        wrapped([*remarks[:_MOST_REMARKS], *more]),
        _figures(summary, width),
        f"{wrapped([f'{sentences.fidelity(summary)}:'])}\n{wrapped(rule_lines(summary.rules), '  ')}",
        _solutions(summary, width),
        repr(summary.audit) if summary.audit else "",
        wrapped([f"Note: {note}" for note in (*sentences.rule_cautions(summary), *summary.notes)]),
    ]
    return "\n\n".join(filter(None, parts))


def _descriptions(summary: Summary, width: int) -> str:
    rows = []
    for cluster in summary.clusters:
        rule, share = cluster.description, percent(cluster.size / summary.n_labelled)
        described = [sentences.description(rule), percent(rule.recall), percent(rule.precision)] if rule else []
        rows.append([cluster.heading, share, *described[: 3 if rule and rule.conditions else 1]])
    headings = [Column("Cluster"), _number("Share"), Column("Description"), _number("Covers"), _number("Right")]
    return _table(headings, rows, width)


def _solutions(summary: Summary, width: int) -> str:
    """BEEF's boxes by cluster, under the number of their solution if there are several."""
    tables = []
    for number, boxes in enumerate((summary.boxes, *summary.ties) if summary.boxes else (), 1):
        rows = [
            [cluster.title, conjunction_words(box.conditions), f"{box.n_rows:,}", percent(box.precision)]
            for cluster in summary.clusters
            for box in boxes
            if box.outcome == cluster.label
        ]
        heading = f"Box of solution {number}" if summary.ties else "Box"
        tables.append(_table([Column("Cluster"), Column(heading), _number("Rows"), _number("Right")], rows, width))
    return "\n\n".join(tables)


def _figures(summary: Summary, width: int) -> str:
    headings = [Column(Text(printable(figure.name))) for figure in summary.clusters[0].figures]
    rows = [[cluster.heading, *(figure.words for figure in cluster.figures)] for cluster in summary.clusters]
    return _table([Column("Cluster"), *headings], rows, width) if headings else ""


def _number(heading: str) -> Column:
    return Column(heading, justify="right", no_wrap=True, min_width=6)


def _table(columns: Sequence[Column], rows: Sequence[Sequence[str]], width: int) -> str:
    for column in columns:
        column.overflow = "fold"
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    text = io.StringIO()
    Console(file=text, width=width, color_system=None, force_jupyter=False, legacy_windows=False).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

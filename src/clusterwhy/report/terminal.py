"""An explanation's summary as plain text."""

from collections.abc import Iterable, Iterator, Sequence
from operator import add

from ..analysis.alternatives import Alternative
from ..analysis.summary import Cluster, Summary
from ..models.wording import checklist_lines, conjunction_words, percent, rule_lines
from . import names, sentences
from .alternatives import alternatives_text, stability_legend
from .tables import UNWRAPPED, page_width, paragraphs, text_table, wrap_lines
from .verdict import verdict_line

_MOST_REMARKS = 30  # About a screen.


def summary_text(summary: Summary, width: int | None = None, alternatives: Sequence[Alternative] = ()) -> str:
    """The summary, wrapped to ``width``, which by default is the terminal's."""
    width = page_width(width)

    def wrap(*lines: str, indent: str = "") -> str:
        return wrap_lines(lines, width, indent)

    legends = (sentences.quality_basis(summary), stability_legend(summary.clusters))
    return paragraphs(
        wrap(f"{sentences.overview(summary)} {sentences.left_out(summary.left_out)}".rstrip(), verdict_line(summary)),
        f"{_descriptions(summary, width)}\n{wrap(*filter(None, legends))}",
        wrap(*_remarks(summary)),
        _profile(summary, width),
        wrap(f"{sentences.fidelity(summary)}:") + "\n" + wrap(*rule_lines(summary.rules), indent="  "),
        *_solutions(summary, width),
        alternatives_text(alternatives, width),
        repr(summary.audit) if summary.audit else "",
        wrap(*(f"Note: {note}" for note in (*sentences.rule_cautions(summary), *summary.notes))),
    )


def _descriptions(summary: Summary, width: int) -> str:
    headings, rows = ["Share", "Description", "Covers", "Right"], []
    if any(cluster.stability is not None for cluster in summary.clusters):
        headings.append("Stable")
    for cluster in summary.clusters:
        row = [percent(summary.share(cluster)), _description(cluster, summary, width)]
        row += [percent(cluster.quality.covers), percent(cluster.quality.right)] if cluster.quality else ["", ""]
        if cluster.stability is not None:
            row.append(f"{cluster.stability:.2f}")
        rows.append(row)
    return _cluster_table(summary.clusters, headings, rows, left=[1], width=width)


def _cluster_table(
    clusters: Sequence[Cluster], headings: list[str], rows: Sequence[list[str]], *, left: Iterable[int], width: int
) -> str:
    """A table with each row after its cluster's label and, if any says more than the label, its name."""
    if any(cluster.has_own_name for cluster in clusters):
        leading, cells = ["Cluster", "Name"], [[c.title, c.name if c.has_own_name else ""] for c in clusters]
    else:
        leading, cells = ["Cluster"], [[cluster.title] for cluster in clusters]
    words = [*range(len(leading)), *(len(leading) + at for at in left)]
    return text_table(leading + headings, map(add, cells, rows), left=words, width=width)


def _description(cluster: Cluster, summary: Summary, width: int) -> str:
    """On a screen a checklist has a line for each item. In a file or a pipe each rule stays on one line."""
    if cluster.description is None:
        return ""
    if width < UNWRAPPED and (lines := checklist_lines(cluster.description)):
        return "\n- ".join(lines)
    return names.brief_description(cluster, summary)


def _remarks(summary: Summary) -> list[str]:
    remarks = []
    for cluster in summary.clusters:
        if words := f"{names.sentence(cluster, summary)} {sentences.fit_remark(cluster, summary)}".strip():
            remarks.append(f"{cluster.called[0].upper()}{cluster.called[1:]}: {words}")
    if len(remarks) > _MOST_REMARKS:
        remarks[_MOST_REMARKS:] = [f"The report has {len(remarks) - _MOST_REMARKS} more remarks."]
    return remarks


def _solutions(summary: Summary, width: int) -> Iterator[str]:
    """BEEF's boxes by cluster, under the number of their solution if there are several."""
    for number, boxes in enumerate((summary.boxes, *summary.ties), 1):
        rows = [
            [cluster.title, conjunction_words(box.conditions), f"{box.n_rows:,}", percent(box.precision)]
            for cluster in summary.clusters
            for box in boxes
            if box.outcome == cluster.label
        ]
        heading = f"Box of solution {number}" if summary.ties else "Box"
        yield text_table(["Cluster", heading, "Rows", "Right"], rows, left=(0, 1), width=width)


def _profile(summary: Summary, width: int) -> str:
    clusters = [cluster for cluster in summary.clusters if cluster.figures]
    headings = [names.column_title(figure.name, summary.titles) for figure in summary.clusters[0].figures]
    rows = [[figure.words for figure in cluster.figures] for cluster in clusters]
    table = _cluster_table(clusters, headings, rows, left=range(len(headings)), width=width)
    return f"{table}\n{wrap_lines([names.overall_profile(summary)], width)}".strip()

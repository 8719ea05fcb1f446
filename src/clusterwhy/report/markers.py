"""The marker table, on the terminal and in a report."""

from collections.abc import Iterator

from ..analysis.marker_table import Marker, MarkerTable
from ..analysis.summary import Summary
from ..models.wording import printable
from .document import Block, Cell, Figure, Grid, Text
from .names import column_title
from .tables import text_table

_HEADINGS = ("Cluster", "Marker", "Share in", "Share out", "Mean in", "Mean out", "Log2 fold change", "Effect")


def markers_text(table: MarkerTable, summary: Summary) -> str:
    rows = [
        ["" if rank else cluster.title, _title(marker, summary), *(figure.text for figure in _figures(marker))]
        for cluster, markers in zip(summary.clusters, table.by_cluster, strict=True)
        for rank, marker in enumerate(markers)
    ]
    return f"{text_table(_HEADINGS, rows, left=(0, 1))}\n{_legend(table)}" if rows else "No cluster has a marker."


def marker_blocks(table: MarkerTable, summary: Summary) -> Iterator[Block]:
    rows: list[list[Cell]] = [
        [cluster.title, _title(marker, summary), *_figures(marker)]
        for cluster, markers in zip(summary.clusters, table.by_cluster, strict=True)
        for marker in markers
    ]
    if rows:
        yield Text(_legend(table), "quiet")
        yield Grid(_HEADINGS, rows)


def _title(marker: Marker, summary: Summary) -> str:
    return printable(column_title(marker.column, summary.titles))


def _figures(marker: Marker) -> list[Figure]:
    scores = (marker.mean_in, marker.mean_out, marker.log2_fold_change, marker.effect)
    return [Figure.share(marker.share_in), Figure.share(marker.share_out), *map(Figure.score, scores)]


def _legend(table: MarkerTable) -> str:
    taken = "takes the values for log(1 + x), and undoes that" if table.are_logged else "is that of the means"
    return (
        "A share is of the rows above zero, in the cluster and out of it. Markers are ranked by Cohen's d, the effect, "
        f"with no row held out. The fold change {taken}."
    )

"""The evidence for the clusters in words: how stable each is, and the other clusterings that were weighed."""

from collections.abc import Sequence
from statistics import fmean

from ..analysis.alternatives import Alternative
from ..analysis.summary import Cluster
from ..models.wording import percent, shortened
from .sentences import and_words
from .tables import UNWRAPPED, paragraphs, text_table, wrap_lines

_DOUBTFUL = 0.6  # A mean Jaccard index below which resamples give a cluster largely other rows.
_HEADINGS = ("Clusters", "Shares (%)", "Apart", "Stable", "Weakest", "Rules right", "Comparisons")
_LEGEND = (
    "* is explained here. Apart is the silhouette: near 1 for groups with gaps between them. Stable is the mean "
    "stability of the clusters, and Weakest is the lowest. Rules right is on held-out rows, for a list of that many "
    "Comparisons. Of a large table, all are taken on a sample, so shares can differ by a point or two from those "
    "above. Shares are in the order of the clusters' numbers, from 0."
)


def stability_legend(clusters: Sequence[Cluster]) -> str:
    measured = {shortened(c.called): c.stability for c in clusters if c.stability is not None}
    if not measured:
        return ""
    legend = "Stable is 1 if the cluster comes back with the same rows when resamples are clustered."
    doubtful = [name for name, stability in measured.items() if round(stability, 2) < _DOUBTFUL]
    return f"{legend} Do not rely on {and_words(doubtful)}." if doubtful else legend


def alternatives_text(alternatives: Sequence[Alternative], width: int = UNWRAPPED) -> str:
    if not alternatives:
        return ""
    table = text_table(_HEADINGS, map(_row, alternatives), left=(0, 1), width=width)
    return paragraphs(f"{table}\n{wrap_lines([_LEGEND], width)}", wrap_lines(_changes(alternatives), width))


def _changes(alternatives: Sequence[Alternative]) -> list[str]:
    return [
        f"From {way_words(alternatives[found.compared_with])} to {way_words(found)}: {change_words(found)}."
        for found in alternatives
        if found.compared_with is not None
    ]


def change_words(alternative: Alternative) -> str:
    """Which clusters of the alternative that it is compared with split, and which merge."""
    parts = alternative.parts
    changes = [f"{old} splits into {and_words(sorted(new))}" for old, new in enumerate(parts) if len(new) > 1]
    for new in range(alternative.n_clusters):
        if len(merged := [old for old, found in enumerate(parts) if found == (new,)]) > 1:
            changes.append(f"{and_words(merged)} merge into {new}")
    return "; ".join(changes) or "only the borders move"


def way_words(alternative: Alternative) -> str:
    return f"{alternative.n_clusters} by {alternative.method}"


def _row(alternative: Alternative) -> list[str]:
    return [
        f"{way_words(alternative)}{' *' if alternative.is_chosen else ''}",
        " ".join(percent(share).removesuffix("%") for share in alternative.shares),
        f"{alternative.separation:.2f}",
        f"{fmean(alternative.stabilities):.2f}",
        f"{min(alternative.stabilities):.2f}",
        percent(alternative.fidelity),
        str(alternative.n_comparisons),
    ]

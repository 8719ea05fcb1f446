"""Drawing the clusters of CLASSIX, and the groups that explain one row or join two."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from ...methods.classix.reasons import Grouping, PairReason, RowReason
from ...models.wording import answer_words, plural
from .axes import caption, finish_axes, prepare_axes
from .palette import looks

_MOST_POINTS, _MOST_NAMED, _MOST_NUMBERED = 5000, 9, 15


def plot_groups(reason: Grouping | RowReason | PairReason, found: Grouping, ax: Axes | None = None) -> Axes:
    """Draw the rows by cluster, and then all starting points, or the groups that ``reason`` speaks of.

    Circles show the groups' radius. With more than two columns the picture is a projection, and distances look shorter.
    """
    ax, columns = prepare_axes(ax, (6.4, 4.8)), found.start_rows.columns
    flat = np.zeros((len(found.flat), 2))
    flat[:, : found.flat.shape[1]] = found.flat * found.scale
    names = ["first principal axis", "second principal axis"] if len(found.shift) > 2 else ["", ""]
    if len(found.shift) == len(columns) <= 2:
        flat[:, : len(columns)] += found.shift
        names[: len(columns)] = [caption(column.name) + (" (scaled)" if found.is_scaled else "") for column in columns]
    shown = np.random.default_rng(0).permutation(len(flat))[:_MOST_POINTS]
    labels = found.clusters[found.groups.of_rows[shown]]
    for at, (label, look) in enumerate(looks(np.unique(found.clusters).tolist()).items()):
        name = answer_words(label, "cluster") if at < _MOST_NAMED else None
        x, y = flat[shown[labels == label]].T
        ax.scatter(x, y, s=9, c=look.colour, marker=look.marker, alpha=0.5, lw=0, label=name)
    starts = flat[found.groups.first_rows]
    if isinstance(reason, Grouping):
        x, y = starts[:_MOST_POINTS].T
        ax.scatter(x, y, s=18, c="black", marker="+", lw=0.7, label="starting point")
        title = f"{plural(len(starts), 'group')} in {plural(int(found.clusters.max()) + 1, 'cluster')}"
    else:
        rows = [reason] if isinstance(reason, RowReason) else [reason.first, reason.second]
        way = [rows[0].group, *(step.next_group for step in getattr(reason, "chain", ()))]
        groups = list(dict.fromkeys([*way, rows[-1].group]))
        for group in groups:
            ax.add_patch(Circle(starts[group], found.radius * found.scale, fill=False, color="#444444", lw=0.8))
            if len(groups) <= _MOST_NUMBERED:
                ax.annotate(str(group), starts[group], (4, 4), textcoords="offset points", size=8)
        ax.plot(*starts[way].T, color="black", lw=1.2)
        ax.scatter(starts[groups, 0], starts[groups, 1], s=30, c="black", marker="+", lw=1, label="starting point")
        for row, marker in zip(rows, "*X", strict=False):
            x, y = flat[row.row]
            ax.scatter(x, y, s=110, c="white", ec="black", marker=marker, zorder=3, label=f"row {row.row}")
        title = f"Row {reason.row} is in group {reason.group}" if isinstance(reason, RowReason) else _verdict(reason)
    ax.set(xlabel=names[0], ylabel=names[1], title=title)
    ax.set_aspect("equal", adjustable="datalim")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return finish_axes(ax)


def _verdict(reason: PairReason) -> str:
    links = f"A chain of {plural(len(reason.chain), 'link')} joins" if reason.chain else "No chain of links joins"
    opening = "One group holds" if reason.relation == "group" else links
    return f"{opening} rows {reason.first.row} and {reason.second.row}"

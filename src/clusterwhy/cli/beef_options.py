"""The options of ``clusterwhy explain --method beef``."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from ..support.errors import InputError
from ..support.writing import replacing, write_text

if TYPE_CHECKING:
    from ..explanation.result import Explanation
    from ..methods.beef.estimator import BEEF
    from ..models.rule import Rule

_RENAMED = {"boxes": "n_boxes", "features": "n_features", "fixed": "fixed_features", "solutions": "n_solutions"}
_OUTPUTS = ("asp", "plot", "only_facts", "only_plot")
_PICTURES = (".png", ".svg", ".pdf")


@Parameter(name="*", group=Group("Boxes (each implies --method beef)", sort_key=6))
@dataclass(frozen=True, kw_only=True)
class BeefOptions:
    """Which boxes to search for, and what to write of them.

    Parameters
    ----------
    solver
        By default optimal, unless pure boxes would leave out many rows, or a threshold of the heuristic is set.
    boxes
        How many boxes, or auto. By default as many as there are clusters.
    features
        How many columns each box tests: 2, or up to 3 for the heuristic.
    fixed
        A column that every box tests. Can be repeated.
    features_per_box
        Let each optimal box choose its own columns.
    priority
        What to minimise, in order. The default is overlap,impurity,exclusion.
    solutions
        How many equally good solutions to show.
    time_limit
        Seconds after which the best boxes so far are shown, as at Ctrl-C. The default is 30.
    approximate
        One box for each cluster, with bounds from that cluster's outer rows.
    fringe
        The share of a cluster's range, at either end, that counts as outer. The default is 0.5.
    strategy
        How clingo optimises. The default is weak.
    boxes_per_class
        The heuristic's most boxes for one cluster. The default is 2.
    min_purity
        The heuristic's aim for the share of a box's rows that have its label. The default is 0.9.
    max_overlap
        The heuristic's aim for the share of rows in two boxes or more. The default is 0.1.
    min_inclusion
        The heuristic's aim for the share of rows in any box. The default is 0.9.
    asp
        Write the boxes as rules for clingo, with the rows as facts.
    plot
        Draw the rows and the boxes to a PNG, SVG or PDF file.
    only_facts
        Print the rows as the facts of the optimal search, and stop.
    only_plot
        Draw the rows without boxes to a PNG, SVG or PDF file, and stop.
    """

    solver: Literal["auto", "optimal", "heuristic"] | None = None
    boxes: Annotated[str | None, Parameter(name=["--boxes", "-k"])] = None
    features: Annotated[int | None, Parameter(name=["--features", "-f"])] = None
    fixed: tuple[str, ...] | None = None
    features_per_box: bool = False
    priority: Annotated[tuple[str, ...] | None, Parameter(name=["--priority", "-p"])] = None
    solutions: int | None = None
    time_limit: float | None = None
    approximate: bool = False
    fringe: float | None = None
    strategy: Literal["weak", "heuristic"] | None = None
    boxes_per_class: int | None = None
    min_purity: float | None = None
    max_overlap: float | None = None
    min_inclusion: float | None = None
    asp: Path | None = None
    plot: Path | None = None
    only_facts: bool = False
    only_plot: Path | None = None

    @property
    def given(self) -> bool:
        return self != BeefOptions()

    @property
    def paths(self) -> list[Path | None]:
        return [self.asp, self.plot, self.only_plot]

    @property
    def stops_early(self) -> bool:
        return self.only_facts or self.only_plot is not None

    @property
    def n_clusters(self) -> int | None:
        """The clusters to find, in the mode that takes one box for each."""
        return int(self.boxes) if self.approximate and self.boxes and self.boxes.isdecimal() else None

    def check(self, method: str | None, *other_outputs: object) -> None:
        """Refuse, before any work, options that cannot all be honoured."""
        if self.given and method is not None and method.casefold() != "beef":
            remedy = " -k counts boxes: for the number of clusters, use --clusters." if self.boxes else ""
            raise InputError(f"The options for boxes belong to --method beef, not to {method!r}.{remedy}")
        if self.stops_early and any([self.asp, self.plot, *other_outputs]):
            raise InputError("--only-facts and --only-plot stop before the search, so they go with no other output.")
        for path in filter(None, [self.plot, self.only_plot]):
            if path.suffix.lower() not in _PICTURES:
                raise InputError(f"Cannot draw to '{path}'. End its name in {', '.join(_PICTURES)}.")

    def estimator(self, random_state: int) -> "BEEF":
        from ..methods.beef.estimator import BEEF

        values = {name: value for name, value in asdict(self).items() if value is not None and name not in _OUTPUTS}
        if self.boxes and self.boxes.isdecimal():
            values["boxes"] = int(self.boxes)
        if self.priority:
            values["priority"] = tuple(" ".join(self.priority).replace(",", " ").split())
        return BEEF(random_state=random_state, **{_RENAMED.get(name, name): value for name, value in values.items()})

    def preview(self, result: "Explanation") -> None:
        """Show the rows and clusters of an explanation that has no boxes."""
        context = result.context
        if self.only_facts:
            facts = self.estimator(context.seed).program(context.table, context.labels.to_array(), only_facts=True)
            print(facts, end="")
        if self.only_plot:
            tested = [name for rule in result.descriptions.values() for name in rule.columns]
            names = dict.fromkeys([*(self.fixed or ()), *sorted(tested, key=tested.count, reverse=True)])
            _draw(self.only_plot, result, boxes=(), columns=list(names))

    def write(self, result: "Explanation") -> None:
        if self.asp:
            write_text(self.asp, result.rules.to_asp(result.context.all_rows))
        if self.plot:
            _draw(self.plot, result, result.summary.boxes)


def _draw(path: Path, result: "Explanation", boxes: Sequence["Rule"], columns: Sequence[str] = ()) -> None:
    """Draw the rows and the boxes on the first two ``columns``, or on those that the boxes test most."""
    from matplotlib.figure import Figure

    from ..data.labels import label_array
    from ..report.plots.rules import plot_boxes

    figure, context = Figure((7.5, 4.5), layout="constrained"), result.context
    labels = label_array([cluster.label for cluster in result.clusters])[context.labels.codes]
    x, y = [*columns, None, None][:2]
    plot_boxes(boxes, context.table, labels, x=x, y=y, ax=figure.add_subplot())
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=150)

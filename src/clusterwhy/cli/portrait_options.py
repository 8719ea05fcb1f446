"""The options of ``clusterwhy explain`` that say more of who the clusters are."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from ..support.errors import InputError, check_whole
from .options import cluster_list, pairs

if TYPE_CHECKING:
    from ..analysis.contrast import Contrast
    from ..explanation.result import Explanation


@Parameter(name="*", group=Group("Who the clusters are", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class PortraitOptions:
    """More to print after the summary, or to add to the JSON.

    Parameters
    ----------
    title
        COLUMN=TEXT, a readable title for a column in names and sentences. Can be repeated.
    profile_table
        Print every cluster by every column and category, beside all rows.
    contrast
        What parts two clusters, such as 1,3, or one from its nearest. Can be repeated.
    examples
        Print so many typical rows of each cluster: their numbers, and any text that --kind names.
    markers
        Print so many marker genes of each cluster, with their shares and fold change.
    """

    title: tuple[str, ...] = ()
    profile_table: bool = False
    contrast: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = ()
    examples: int | None = None
    markers: int | None = None

    @property
    def titles(self) -> dict[str, str]:
        return pairs("--title", self.title, "MntWines='spent on wine'")

    def check(self) -> None:
        for flag, count in (("--examples", self.examples), ("--markers", self.markers)):
            if count is not None:
                check_whole(flag, count, 1)

    def text(self, result: "Explanation") -> str:
        """The summary, and what was asked for."""
        from ..analysis.marker_table import find_markers
        from ..explanation.texts import texts_at
        from ..report.markers import markers_text
        from ..report.portraits import examples_text, profile_text
        from ..report.tables import paragraphs

        table = profile_text(result.context.whole_profile, result.summary) if self.profile_table else ""
        examples = {result.summary.find(label).title: rows for label, rows in self._examples(result).items()}
        texts = texts_at(result.context, [row for rows in examples.values() for row in rows]) if examples else {}
        markers = markers_text(find_markers(result.context.data, self.markers), result.summary) if self.markers else ""
        contrasts = map(str, self._contrasts(result))
        return paragraphs(str(result), table, markers, *contrasts, examples_text(examples, texts))

    def facts(self, result: "Explanation") -> dict[str, Any]:
        """``to_dict``, and what was asked for."""
        from ..report.facts import contrast_as_dict

        facts = result.to_dict()
        if self.profile_table:
            facts["profile_table"] = result.profile_table().to_dicts()
        if self.markers:
            facts["markers"] = result.markers(self.markers).to_dicts()
        if self.contrast:
            facts["contrasts"] = list(map(contrast_as_dict, self._contrasts(result)))
        if self.examples:
            examples = self._examples(result)
            for cluster in facts["clusters"]:
                cluster["examples"] = examples[cluster["label"]]
        return facts

    def _contrasts(self, result: "Explanation") -> "list[Contrast]":
        asked = [cluster_list(text, result, fewest=1) for text in self.contrast]
        if any(len(labels) not in (1, 2) for labels in asked):
            raise InputError("--contrast takes one cluster or two, such as 1,3. Repeat it for more pairs.")
        return [result.contrast(*labels) for labels in asked]

    def _examples(self, result: "Explanation") -> dict[Any, list[int]]:
        """Counted from 1, as by ``clusterwhy why``."""
        if self.examples is None:
            return {}
        clusters = (cluster for cluster in result.clusters if not cluster.is_noise)
        return {cluster.label: (result.examples(cluster.label, self.examples) + 1).tolist() for cluster in clusters}

"""The options of ``clusterwhy explain`` that ask for a scorecard."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cyclopts import Group, Parameter

if TYPE_CHECKING:
    from ..explanation.result import Explanation


@Parameter(name="*", group=Group("Scorecard", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class ScorecardOptions:
    """Points for a few columns, of which the highest sum gives the cluster.

    Parameters
    ----------
    scorecard
        Print the scorecard, and how many columns it takes.
    max_columns
        The most columns in the scorecard that is printed, reported and saved. By default it is chosen.
    """

    scorecard: bool = False
    max_columns: int | None = None

    def fit(self, result: "Explanation") -> "Explanation":
        if self.max_columns is not None or (self.scorecard and result.details.scores is None):
            return result.with_scorecard(self.max_columns)
        return result

    def add_to(self, printed: Any, result: "Explanation") -> Any:
        """The text or the JSON values of a result, with its scorecard if that was asked for."""
        from ..report.scorecard import scorecard_facts, scorecard_text

        if not self.scorecard and self.max_columns is None:
            return printed
        if isinstance(printed, dict):
            return printed | {"scorecard": scorecard_facts(result.scorecard())}
        return f"{printed}\n\n{scorecard_text(result.scorecard())}"

"""Why a table of points gives one row its outcome."""

from dataclasses import dataclass
from typing import Any

from ..data.labels import Label
from ..data.table import Table
from .reasons import plain_value
from .scoretable import ScoreTable


@dataclass(frozen=True, repr=False)
class ScoreReason:
    """The points that each column gave one row. Prints as a sum, with the winner first.

    Attributes
    ----------
    scores : ScoreTable
        The table that was asked.
    row : Table
        The row, as it was read.
    """

    scores: ScoreTable
    row: Table

    @property
    def outcome(self) -> Label:
        """The answer for the row."""
        return self.scores.outcomes[self.scores.winners(self.row)[0]]

    @property
    def points(self) -> dict[str, dict[Label, int]]:
        """By column, the points for each outcome. With the table's ``base`` they add up to ``totals``."""
        earned = {item.column.name: item.evaluate(self.row)[:, 0].astype(int) for item in self.scores.items}
        return {name: self._by_outcome(points) for name, points in earned.items()}

    @property
    def totals(self) -> dict[Label, int]:
        """Each outcome's score."""
        return self._by_outcome(self.scores.totals(self.row)[0])

    @property
    def probabilities(self) -> dict[Label, float]:
        """Each outcome's probability."""
        return self._by_outcome(self.scores.predict_proba(self.row)[0])

    @property
    def values(self) -> dict[str, Any]:
        """The row's value in each column that gives points. None is a missing value or a new category."""
        return {column.name: plain_value(column, self.row[column].item()) for column in self.scores.inputs}

    def to_dict(self) -> dict[str, Any]:
        """The outcome, and each outcome's points, score and probability, as JSON values."""
        points, totals, probabilities = self.points, self.totals, self.probabilities
        scores = [
            {
                "outcome": outcome,
                "base": base,
                "points": {name: earned[outcome] for name, earned in points.items()},
                "total": totals[outcome],
                "probability": probabilities[outcome],
            }
            for outcome, base in zip(self.scores.outcomes, self.scores.base, strict=True)
        ]
        return {"outcome": self.outcome, "scores": scores}

    def __repr__(self) -> str:
        from ..report.reasons import points_text

        return points_text(self)

    def _by_outcome(self, numbers: Any) -> dict[Label, Any]:
        return dict(zip(self.scores.outcomes, numbers.tolist(), strict=True))

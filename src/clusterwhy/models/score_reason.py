"""Why a table of points gives one row its outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.labels import Label
from ..data.table import Table
from .reasons import cell_words, plain_value
from .score_wording import aligned
from .scoretable import ScoreTable
from .wording import answer_words, percent, plural, quoted

_MOST_SHOWN = 4  # Outcomes in print: the winner and its nearest rivals.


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
        points, totals, probabilities = self.points, self.totals, self.probabilities
        shown = sorted(totals, key=lambda outcome: -totals[outcome])[:_MOST_SHOWN]
        names = [answer_words(outcome, self.scores.task) for outcome in shown]
        base = self._by_outcome(np.array(self.scores.base))
        rows = [["", "", *names], ["Start with", "", *(str(base[outcome]) for outcome in shown)]]
        for column in (item.column for item in self.scores.items):
            earned = (str(points[column.name][outcome]) for outcome in shown)
            rows.append([quoted(column.name), cell_words(column, self.row), *earned])
        rows.append(["Score", "", *(str(totals[outcome]) for outcome in shown)])
        rows.append(["Probability", "", *(percent(probabilities[outcome]) for outcome in shown)])
        opening = f"The row gets {names[0]}"
        if len(shown) > 1:
            lead = totals[shown[0]] - totals[shown[1]]
            opening += f", {plural(lead, 'point')} ahead of {names[1]}" if lead else ", the first of equal scores"
        return "\n".join([f"{opening}:", *aligned(rows, n_left=2)])

    def _by_outcome(self, numbers: Any) -> dict[Label, Any]:
        return dict(zip(self.scores.outcomes, numbers.tolist(), strict=True))

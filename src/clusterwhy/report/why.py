"""Why a row is in its cluster, in words."""

from typing import TYPE_CHECKING

from ..analysis.balance import Balance
from ..models.rule import Rule
from ..models.wording import answer_words, condition_words, conjunction_words, percent, plural
from .reasons import fact_words
from .tables import paragraphs

if TYPE_CHECKING:
    from ..explanation.why import RowStory

_MOST_CONTRIBUTIONS = 4  # On each side: more would not fit on a line.
_LEAST_CONTRIBUTION = 0.005  # Half a point of probability.
# Shares of a cluster's rows that lie as far from its centre.
_TYPICAL, _UNUSUAL = 0.25, 0.05


def story_text(story: "RowStory") -> str:
    """The rules' reason, the descriptions for and against, the forest's contributions, and how typical the row is."""
    reason, name = repr(story.reason), story.cluster.called
    if story.is_given:
        reason = f"The row is in {name}{'' if story.agrees else ', but the rules disagree'}.\n{reason}"
    typicality = ""
    if (share := story.typicality) is not None:
        verdict = "typical" if share >= _TYPICAL else "somewhat unusual" if share >= _UNUSUAL else "unusual"
        typicality = f"It is {verdict} for {name}: {percent(share)} of its rows lie as far from the centre."
    return paragraphs(reason, balance_text(story.balance), _contributions(story) if story.pushes else "", typicality)


def _contributions(story: "RowStory") -> str:
    assert story.row is not None
    row, columns = story.row, {column.name: column for column in story.row.columns}
    final = min(max(story.base + sum(part.shap for part in story.pushes), 0), 1)
    chances = f"{percent(round(final, 6))}, against {percent(story.base)} for any row"
    lines = [f"A forest puts the row's chance of {story.cluster.called} at {chances}. The columns that push it:"]
    for side, sign in (("for", 1), ("against", -1)):
        chosen = [part for part in story.pushes if sign * part.shap >= _LEAST_CONTRIBUTION][:_MOST_CONTRIBUTIONS]
        words = (f"{fact_words(columns[part.name], row)} ({100 * part.shap:+.1f} points)" for part in chosen)
        lines.append(f"  {side}: {', '.join(words) or 'no column'}")
    return "\n".join(lines)


def balance_text(balance: Balance) -> str:
    """The boxes that speak for a row's label, and those that speak against it."""

    def evidence(box: Rule) -> str:
        verb, label = "is" if box.n_right == 1 else "are", answer_words(box.outcome, balance.task)
        rows = f"{plural(box.n_rows, 'row')} where {conjunction_words(box.conditions)}"
        if box.outcome not in balance.held_out:
            return f"  Of {rows}, {box.n_right:,} ({percent(box.precision)}) {verb} {label}."
        quality = balance.held_out[box.outcome]
        worth = f"right for {percent(quality.right)} of held-out rows" if quality else "too few rows to tell"
        return f"  Of {rows}, {box.n_right:,} {verb} {label} ({worth})."

    name = answer_words(balance.label, balance.task)
    supporting = [*map(evidence, balance.supporting)] or [f"  Nothing: the row is in no box of {name}."]
    opposing = [*map(evidence, balance.opposing)] or ["  Nothing: the row is in no box of another label."]
    lines = [f"For {name}:", *supporting, f"Against {name}:", *opposing]
    if balance.nearest:
        lines += ["The nearest such box, which does not contain the row:", evidence(balance.nearest)]
    for condition in balance.missed:
        cells = ", ".join(fact_words(column, balance.row) for column in condition.columns)
        lines.append(f"  It needs {condition_words(condition)}, but {cells}.")
    return "\n".join(lines)

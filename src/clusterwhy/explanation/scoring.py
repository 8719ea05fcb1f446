"""The scorecard that an explanation holds beside its rules."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from ..analysis.summary import Summary
from ..data.dataset import Dataset
from ..data.sampling import as_generator
from ..models.scoretable import ScoreTable
from ..support.errors import InputError
from ..support.notes import Note

if TYPE_CHECKING:
    from .context import Details, FitContext

# With more clusters, a table of points fits no page and takes long to find, so it is fitted only on request.
MOST_CLUSTERS = 16
# A list below this fidelity misses over one row in ten. A scorecard is worth a note if it gains more than noise.
_POOR_FIDELITY, _CLEAR_GAIN = 0.9, 0.03


def fit_scores(data: Dataset, max_columns: int | None, seed: int) -> ScoreTable:
    """It answers with the labels as they were given."""
    from ..analysis.scorecard import fit_scorecard

    return fit_scorecard(data, max_columns, as_generator(seed))


def named_scores(summary: Summary, scores: ScoreTable) -> ScoreTable:
    """The same table, answering as the explanation's rules do, and with its titles."""
    labels = {cluster.given: cluster.label for cluster in summary.clusters}
    outcomes = tuple(labels[outcome] for outcome in scores.outcomes)
    titles = tuple((name, summary.titles[name]) for name in scores.columns if name in summary.titles)
    return replace(scores, outcomes=outcomes, task=summary.rules.task, target=summary.rules.target, titles=titles)


def held_scores(summary: Summary, details: "FitContext | Details") -> ScoreTable:
    if details.scores is None:
        raise InputError(
            "This explanation holds no scorecard. Run explain again with --scorecard, or use with_scorecard()."
        )
    return named_scores(summary, details.scores)


def with_score_note(summary: Summary, context: "FitContext") -> Summary:
    """Where the rules are poor, say what the scorecard reaches. Not for texts, where a few words seldom do better."""
    notes = [note for note in summary.remarks if note.kind != "better_scorecard"]
    share = summary.fidelity.share
    needed = max(share, summary.fidelity.baseline) + _CLEAR_GAIN
    is_worth_trying = share < _POOR_FIDELITY and not all(column.is_word for column in context.table.columns)
    if is_worth_trying and (scores := context.scores) and (scores.fidelity or 0) >= needed:
        notes.append(Note("better_scorecard", {"n_columns": len(scores.items), "fidelity": scores.fidelity}))
    return replace(summary, remarks=tuple(notes))

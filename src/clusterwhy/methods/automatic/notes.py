"""What a user should know of how clusters were chosen, and how far they are natural groups."""

from collections.abc import Sequence

from ...analysis.structure import SHALLOW, Structure
from ...support.notes import Note


def search_notes(structure: Structure, ignored: Sequence[str], *, is_chosen: bool) -> tuple[Note, ...]:
    notes = []
    if ignored:
        notes.append(Note("noise_columns", {"columns": list(ignored)}))
    if is_chosen and not structure.is_weak:
        evidence = {"silhouette": structure.silhouette, "stability": structure.stability}
        notes.append(Note("natural_groups", {"k": structure.k, "valley": structure.valley, **evidence}))
    return (*notes, *_weakness_notes(structure))


def structure_notes(structure: Structure) -> tuple[Note, ...]:
    if structure.elbow is None:
        return _weakness_notes(structure)
    evidence = {"silhouette": structure.silhouette, "stability": structure.stability}
    return Note("chosen_k", {"k": structure.k, "elbow": structure.elbow, **evidence}), *_weakness_notes(structure)


def _weakness_notes(structure: Structure) -> tuple[Note, ...]:
    if not structure.is_weak:
        return ()
    kind = "no_valley" if (structure.valley or 0) < SHALLOW else "unstable_groups"
    return (Note(kind, {"k": structure.k, "stability": structure.stability}),)

"""What a user should know about a result, held as data. ``report/notes.py`` words it."""

from typing import Any

from msgspec import Struct


class Note(Struct, frozen=True, omit_defaults=True):
    """One remark on the input or the result.

    Attributes
    ----------
    kind : str
        Names the function in ``report/notes.py`` that words it.
    facts : dict
        That function's arguments, as JSON values: counts, line numbers and columns' names.
    cells : tuple of str
        Text quoted from the user's table. It is kept apart from the facts, so that it can be withheld.
    """

    kind: str
    facts: dict[str, Any] = {}
    cells: tuple[str, ...] = ()

    def __str__(self) -> str:
        from ..report.notes import note_words

        return note_words(self)

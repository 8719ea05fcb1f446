"""Categories of different columns that hold the very same rows, and which of them to show.

A customer with "No internet service" under TechSupport is one whose InternetService is "No". The search takes either
by chance, so its result is rewritten with the plainest.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from ..data.column import Column
from .bins import Bins
from .kernels import MISSING_BIN, OTHER, Words

Place = tuple[int, int]  # A column's position, and one of its bins.

_MISSING, _OTHER = 1 << MISSING_BIN, 1 << OTHER


def plainness(column: Column, category: str) -> tuple[int, ...]:
    """Sorts the plainest first: a word before a code, fewer words before more, and then the table's order."""
    return category.isdigit(), len(category.split()), column.position


class Equivalents:
    """Built from a sample's bins, and its bitsets of the rows up to each bin."""

    def __init__(self, bins: Sequence[Bins], up_to: Words) -> None:
        self._bins = bins
        self._occupied: dict[int, int] = {}
        by_rows: dict[bytes, list[Place]] = defaultdict(list)
        for at in (at for at, found in enumerate(bins) if found.is_category):
            rows = np.diff(up_to[at], axis=0, prepend=0)
            self._occupied[at] = sum(1 << code for code in np.flatnonzero(rows.any(axis=1)).tolist())
            for code in range(len(bins[at])):
                by_rows[rows[code].tobytes()].append((at, code))
        groups = (sorted(places, key=self._plainness) for places in by_rows.values())
        self._plainer = {place: group[:at] for group in groups for at, place in enumerate(group) if at}

    def plainest(self, pairs: Words, banned: Collection[int] = ()) -> dict[int, int]:
        """A mask for each column, such that the same rows pass as under these pairs of a column and a mask."""
        masks: dict[int, int] = {}
        for tested, passing in pairs.tolist():
            column, mask = self._rewritten(tested, passing, banned)
            masks[column] = masks.get(column, mask) & mask
        return masks

    def _rewritten(self, column: int, mask: int, banned: Collection[int]) -> tuple[int, int]:
        """A test that takes or refuses one category, on the plainest column that has its rows."""
        occupied = self._occupied.get(column, 0)
        for is_taken, bits in ((True, mask & occupied), (False, ~mask & occupied)):
            plainer = self._plainer.get((column, bits.bit_length() - 1), ()) if bits.bit_count() == 1 else ()
            for other, code in (place for place in plainer if place[0] not in banned):
                rows = self._occupied[other]
                passing = 1 << code if is_taken else rows & ~(1 << code)
                if passing.bit_count() > 1 or passing == _MISSING:
                    passing |= _OTHER  # "Is not" takes one comparison, where a list of the rest would take more.
                if not (occupied | rows) & _MISSING:
                    passing |= mask & _MISSING
                return other, passing
        return column, mask

    def _plainness(self, place: Place) -> tuple[int, ...]:
        bins = self._bins[place[0]]
        return plainness(bins.column, bins.column.categories[bins.below[place[1]]])

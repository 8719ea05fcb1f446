"""Local search: move one bound of one box to its best place, and repeat."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from .grid import Levels, RankBox, RankGrid, Subset


class Totals(NamedTuple):
    """Weighted counts of rows, with an entry for each move that is considered.

    ``held`` and ``right`` count a row once for each box that it is in, or that has its label too. ``covered`` and
    ``shared`` are the rows in one box or more, and in two or more, and ``supported`` those in a box of their own
    label. The others are as in :class:`Cost`.
    """

    held: Floats
    right: Floats
    covered: Floats
    shared: Floats
    overlap: Floats
    impurity: Floats
    supported: Floats


# Keys to minimise, the first before the others.
Loss = Callable[[Totals], Sequence[Floats]]


@dataclass
class Movable:
    """A box by its limits.

    Attributes
    ----------
    spans_two
        Each interval must take in two values.
    stops
        If given, the only ``Needs.places`` at which a bound may rest.
    """

    columns: Subset
    limits: Levels
    spans_two: bool = False
    stops: Indices | None = None


class Descent:
    """Some boxes, none of them empty, and how they cover the rows."""

    def __init__(self, movables: Sequence[Movable], grid: RankGrid, weights: Floats | None = None) -> None:
        self.movables, self.grid, self.codes = movables, grid, grid.labels.codes
        self.weights = np.ones(len(self.codes)) if weights is None else weights
        self._depth, self._foreign = np.zeros((2, len(self.codes)), np.int32)
        self._totals = np.zeros(len(Totals._fields))
        self._placed = [self._put_down(movable) for movable in movables]

    @property
    def boxes(self) -> list[RankBox]:
        return [RankBox(movable.columns, rows) for movable, (rows, _) in zip(self.movables, self._placed, strict=True)]

    @property
    def totals(self) -> Totals:
        return Totals(*self._totals)

    def moves(self, loss: Loss, max_rounds: int) -> Iterator[None]:
        """Let the boxes take turns until none can lower the loss. Pauses after each turn."""
        idle = 0
        for turn in range(max_rounds * len(self.movables)):
            at = turn % len(self.movables)
            self._lift(*self._placed[at])
            idle = 0 if self._move(self.movables[at], *self._placed[at], loss) else idle + 1
            self._placed[at] = self._put_down(self.movables[at], self._placed[at] if idle else None)
            if idle == len(self.movables):
                return
            yield

    def _effects(self, rows: Indices, code: int) -> Floats:
        """What each row would add to each total, by joining a box of this label."""
        own, depth, foreign = self.codes[rows] == code, self._depth[rows], self._foreign[rows]
        effects = (
            np.ones(len(rows)),
            own,
            depth == 0,
            depth == 1,
            depth,
            ~own & (foreign == 0),
            own & (depth == foreign),
        )
        return np.array(effects) * self.weights[rows]

    def _put_down(self, movable: Movable, known: tuple[Indices, int] | None = None) -> tuple[Indices, int]:
        """Count a box in, and return its rows and its label."""
        if known is None:
            rows = np.flatnonzero(self.grid.needs(movable.columns).within(movable.limits))
            known = rows, int(np.bincount(self.codes[rows], self.weights[rows]).argmax())
        rows, code = known
        self._totals += self._effects(rows, code).sum(axis=1)
        self._depth[rows] += 1
        self._foreign[rows] += self.codes[rows] != code
        return known

    def _lift(self, rows: Indices, code: int) -> None:
        self._depth[rows] -= 1
        self._foreign[rows] -= self.codes[rows] != code
        self._totals -= self._effects(rows, code).sum(axis=1)

    def _move(self, movable: Movable, inside: Indices, code: int, loss: Loss) -> bool:
        """Make a lifted box's best move, and return whether there was one."""
        needs, limits = self.grid.needs(movable.columns), movable.limits
        now = self._effects(inside, code).sum(axis=1)
        sides, levels, changes = self._options(movable, code)
        after = now[:, None] + changes
        box, opposite = Totals(*after), limits[sides ^ 1]
        # Without the test of purity, a small cluster's box would be spent on covering other rows.
        allowed = (box.right > 1e-6) & (box.right * now[0] >= box.held * min(now[1], 0.51 * now[0]) - 1e-6)
        if movable.spans_two:
            allowed &= (levels == 0) | (opposite == 0) | (levels + opposite >= needs.least[sides])
        if movable.stops is not None:
            allowed &= np.isin(needs.places(sides, levels), movable.stops)
        choices = np.flatnonzero(allowed)
        # Staying comes first, so that it wins any tie.
        best = np.arange(len(choices) + 1)
        for key in loss(Totals(*(self._totals[:, None] + np.column_stack([now, after[:, choices]])))):
            best = best[key[best] <= key[best].min() + 1e-9]
        if best[0]:
            limits[sides[choices[best[0] - 1]]] = levels[choices[best[0] - 1]]
        return bool(best[0])

    def _options(self, movable: Movable, code: int) -> tuple[Indices, Indices, Floats]:
        """Each side and level that gives the box other rows, and how that changes each total."""
        needs, every_side = self.grid.needs(movable.columns), np.arange(len(movable.limits))
        failed = needs.levels > movable.limits[needs.sides]
        n_failed = failed.sum(axis=1)
        near = np.flatnonzero(n_failed <= 1)
        # A side decides on the rows inside, and on those that only it keeps out.
        at, slots = np.nonzero(failed[near] == n_failed[near, None])
        rows = near[at]
        places = needs.places(needs.sides[rows, slots], needs.levels[rows, slots])
        firsts = needs.places(every_side, 0)
        occurs = np.zeros(firsts[-1] + needs.top[-1] + 1, bool)
        occurs[firsts] = occurs[places] = True
        options, option_of = np.flatnonzero(occurs), np.cumsum(occurs) - 1
        tallies = [np.bincount(option_of[places], effect[at], len(options)) for effect in self._effects(near, code)]
        running: Floats = np.cumsum(np.array(tallies, float), axis=1)
        sides = np.searchsorted(firsts, options, "right") - 1
        return sides, options - firsts[sides], running - running[:, option_of[firsts + movable.limits][sides]]

"""What parts two clusters: the columns in which they differ most, and a rule that tells one from the other."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ..data.column import FEWEST_ROWS
from ..data.dataset import Dataset
from ..data.labels import Label, Labels
from ..data.sampling import rows_by_class
from ..models.rule import Rule
from ..support.arrays import Floats, Indices, thin
from .column_figures import ColumnFigures, measure_columns
from .profiles import Effect, strongest_effects

_MOST_STORED = 5  # Columns for each cluster.
_SHORTLIST = 8  # Columns that are measured on the pair's own rows, to find those.
_MOST_ROWS = 50_000  # Of each cluster, for what is stored. Medians are then right to about three digits.
# By F1, "every row" describes a cluster that dwarfs the other, so the search sees no more of it than this.
_MOST_TIMES_THE_OTHER, _FEWEST_SEARCHED = 10, 100


class Neighbour(Struct, frozen=True):
    """A cluster's nearest, by its position among the clusters, and the columns that part them beyond chance.

    In each effect, ``typical`` is the cluster's figure and ``others`` is its neighbour's.
    """

    position: int
    effects: tuple[Effect, ...] = ()


class Contrast(Struct, frozen=True):
    """What parts cluster ``a`` from cluster ``b``. It prints in words.

    Attributes
    ----------
    a, b : int or str
    rule : Rule
        True for ``a`` and false for ``b``, as far as three columns allow. It is counted on the rows of those two.
    covers, right : float or None
        On held-out rows: the share of ``a`` that meets the rule, and the share of ``a`` among those that meet it.
        None where there are too few rows, or no rule was found.
    columns : tuple of Effect
        The strongest first. ``typical`` is the figure of ``a``, and ``others`` is that of ``b``.
    is_sampled : bool
        The figures are those of a sample of a table beyond memory.
    titles : dict of str to str
        The readable titles of those ``columns`` that have one.
    """

    a: Label
    b: Label
    rule: Rule
    covers: float | None
    right: float | None
    columns: tuple[Effect, ...]
    is_sampled: bool = False
    titles: dict[str, str] = {}

    def __repr__(self) -> str:
        from ..report.portraits import contrast_text

        return contrast_text(self)


def contrast(data: Dataset, codes: tuple[int, int], labels: tuple[Label, Label], seed: int) -> Contrast:
    from ..search.boxes import count_rule
    from .descriptions import Describer
    from .held_out import HeldOutDescriptions

    own, other = (np.flatnonzero(data.labels.codes == code) for code in codes)
    pair, rng = _pair(data, own, other), np.random.default_rng(seed)
    most = max(_FEWEST_SEARCHED, _MOST_TIMES_THE_OTHER * len(other))
    searched = pair
    if len(own) > most:
        searched = _pair(data, np.sort(rng.choice(own, most, replace=False)), other)
        stands_for = np.where(searched.labels.codes == 0, len(own) / most, 1)
        searched = Dataset(searched.table, searched.labels, searched.row_weights * stands_for)
    describer = Describer(searched, rng, only=[0])
    conditions, quality = describer.rules[0].conditions, HeldOutDescriptions(describer).assess(0).quality
    rule = count_rule(conditions, pair.table, pair.labels.codes == 0, labels[0], pair.weights)
    covers, right = (quality.covers, quality.right) if quality else (None, None)
    return Contrast(*labels, rule, covers, right, strongest_effects(measure_columns(pair), pair)[0])


def neighbours(
    data: Dataset, columns: Sequence[ColumnFigures], nearest: Sequence[int | None]
) -> tuple[Neighbour | None, ...]:
    """For each label, the clearest differences from its nearest. None is measured on few rows."""
    members = [rows[thin(len(rows), _MOST_ROWS)] for rows in rows_by_class(data.labels.codes, len(nearest))]
    standings = [_standings(figures) for figures in columns]
    all_standings, starts = np.hstack(standings), np.cumsum([0, *(part.shape[1] for part in standings[:-1])])

    def neighbour(code: int, other: int) -> Neighbour:
        if min(len(members[code]), len(members[other])) < FEWEST_ROWS:
            return Neighbour(other)
        gaps = np.maximum.reduceat(np.abs(all_standings[code] - all_standings[other]), starts)
        table = data.table.select(columns[at].column for at in np.sort(np.argsort(-gaps, kind="stable")[:_SHORTLIST]))
        pair = _pair(Dataset(table, data.labels, data.weights), members[code], members[other])
        measured = measure_columns(pair)
        clear = {figures.column.name for figures in measured if figures.is_clear[0]}
        effects = [effect for effect in strongest_effects(measured, pair)[0] if effect.name in clear]
        return Neighbour(other, tuple(effects[:_MOST_STORED]))

    return tuple(None if other is None else neighbour(code, other) for code, other in enumerate(nearest))


def _standings(figures: ColumnFigures) -> Floats:
    """For each cluster, figures whose differences foretell the column's effect between two clusters."""
    if figures.numbers is None:
        return figures.shares.inside
    # Against the spread within clusters, a small step in rank can part two of many clusters wholly.
    spread = np.sqrt(np.average(np.nan_to_num(figures.numbers.spreads) ** 2, weights=figures.mass)) + 1e-9
    return np.c_[figures.shares.inside, np.nan_to_num(figures.numbers.ranks, nan=0.5) / (2 * spread)]


def _pair(data: Dataset, own: Indices, other: Indices) -> Dataset:
    """These rows as class 0, and then the other's as class 1."""
    both = data.take(np.r_[own, other])
    return Dataset(both.table, Labels((0, 1), np.repeat([0, 1], [len(own), len(other)])), both.weights)

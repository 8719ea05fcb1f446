"""Every cluster by every column and category, beside all rows: the analyst's table, as plain data.

Each tuple of figures has one for each cluster, in their order and with the noise, and then one for all rows. A figure
is None where there is none, or where it is withheld.
"""

from collections.abc import Sequence
from math import isnan
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..data.column import DAY, FEWEST_ROWS, Clock, Column, Kind
from ..data.dataset import Dataset
from ..data.labels import Label
from ..support.arrays import Floats, Mask, Values, thin
from .column_figures import ColumnFigures, are_few, rounded

if TYPE_CHECKING:
    import polars as pl

Figures = tuple[float | None, ...]

MISSING_LEVEL = "(missing)"

# Bounds on what is stored, which keep a saved file and a report under about a megabyte.
_MOST_LINES, _FEWEST_LINES = 400, 10
_MOST_CELLS = 10_000  # Lines times clusters.
_MOST_HISTOGRAMS = 2000  # Columns times clusters.
_MOST_LEVELS = 25  # Of one column, the commonest.
_BINS = 10
_TAIL = 0.02  # The share of rows at each end that has no say in the bins, so that outliers do not stretch them.
_ROWS_FOR_BINS = 20_000


class ProfileLine(Struct, frozen=True, omit_defaults=True):
    """A number, one category, or a column's missing values.

    Attributes
    ----------
    values
        The mean of a number, or else the share of the rows. A date is in microseconds since 1970.
    effects
        From -1 to 1, against the other rows: Cliff's delta for a number, or else the difference in share.
    is_clear
        Whether the effect is more than chance would give.
    level
        The category, or ``MISSING_LEVEL``. None for a number, which alone has ``medians``.
    """

    values: Figures
    effects: Figures
    is_clear: tuple[bool, ...]
    level: str | None = None
    medians: Figures = ()


class Histogram(Struct, frozen=True):
    """A number's distribution in each cluster, on shared bins.

    Attributes
    ----------
    cuts
        Round numbers. A bin runs from one cut up to, but not including, the next. The outer two bins have no end.
    shares
        For each cluster and then all rows, each bin's share of the known values. None for one to four rows.
    """

    cuts: tuple[float, ...]
    shares: tuple[Figures, ...]


class ColumnProfile(Struct, frozen=True, omit_defaults=True):
    """One column's lines.

    Attributes
    ----------
    strength
        From 0 to 1: the size of the column's effect in the cluster of the average row.
    is_profiled
        It was named in ``profile``, and took no part in clusters or rules.
    is_flag
        It holds only 0 and 1, so that its mean is a share.
    has_index
        No value is negative, and it is no date or time, so a mean can be set against another as a ratio.
    """

    name: str
    kind: Kind
    lines: tuple[ProfileLine, ...]
    strength: float
    is_profiled: bool = False
    is_flag: bool = False
    has_index: bool = True
    clock: Clock | None = None
    histogram: Histogram | None = None

    @property
    def column(self) -> Column:
        """Enough of the column to word its values, as with ``rough_words``."""
        return Column(self.name, self.kind, clock=self.clock)

    def index(self, line: ProfileLine) -> Figures:
        """The line's values, where 100 is that of all rows."""
        overall = line.values[-1]
        if not overall or (line.level is None and not self.has_index):
            return (None,) * len(line.values)
        return tuple(None if value is None else 100 * value / overall for value in line.values)


class ProfileTable(Struct, frozen=True, omit_defaults=True):
    """The ``profile`` columns, and then the others, the most telling first.

    Attributes
    ----------
    n_omitted
        The columns that were dropped to keep it small.
    n_sampled
        The rows that it was taken on, if those are only a sample.
    """

    columns: tuple[ColumnProfile, ...]
    n_omitted: int = 0
    n_sampled: int | None = None

    def suits(self, n_clusters: int) -> bool:
        """Whether every tuple has a figure for each of so many clusters, and for all rows."""
        lines = [line for column in self.columns for line in column.lines]
        histograms = [column.histogram for column in self.columns if column.histogram]
        parts = [part for line in lines for part in (line.values, line.effects, line.is_clear)]
        parts += [line.medians for line in lines if line.level is None]
        return (
            all(len(part) == n_clusters + 1 for part in parts)
            and all(len(histogram.shares) == n_clusters + 1 for histogram in histograms)
            and all(len(shares) == len(h.cuts) + 1 for h in histograms for shares in h.shares)
        )


def whole_table(used: Sequence[ColumnFigures], profiled: Sequence[ColumnFigures]) -> ProfileTable:
    """Every figure, unrounded. It is for the user who holds the rows."""
    return _in_order([_profile(f, is_profiled=True) for f in profiled] + [_profile(f) for f in used])


def stored_table(used: Sequence[ColumnFigures], profiled: Sequence[ColumnFigures], data: Dataset) -> ProfileTable:
    """The table that a saved file and a report hold: bounded, rounded, and with no figure of few rows.

    Both lists are of figures that may leave, and ``data`` has their columns.
    Each cluster's best column is kept before any cluster's second best.
    """
    n_figures = len(data.labels.classes) + 1
    lines_left = int(np.clip(_MOST_CELLS // n_figures, _FEWEST_LINES, _MOST_LINES))
    histograms_left = _MOST_HISTOGRAMS // n_figures
    is_large = data.labels.counts >= FEWEST_ROWS
    kept = []
    for at, figures in enumerate([*profiled, *_by_best_place(used, is_large)]):
        if lines_left <= 0:
            break
        profile = _profile(figures, is_profiled=at < len(profiled))
        listed = _commonest(profile.lines, figures.column)
        lines = tuple(_fit_to_leave(line, figures, data) for line in listed if _has_enough_rows(line, figures))
        profile = replace(profile, lines=lines, strength=round(profile.strength, 3))
        if figures.numbers and histograms_left > 0 and figures.n_known.sum() >= FEWEST_ROWS:
            profile = replace(profile, histogram=_histogram(figures.column, data))
            histograms_left -= 1
        kept.append(profile)
        lines_left -= len(lines)
    return replace(_in_order([p for p in kept if p.lines]), n_omitted=len(used) + len(profiled) - len(kept))


def as_frame(table: ProfileTable, labels: Sequence[Label]) -> "pl.DataFrame":
    """One row for each line and cluster. Dates have no mean or median here, since those columns hold numbers."""
    import polars as pl

    none = (None,) * (len(labels) + 1)
    figures: dict[str, list[float | None]] = {name: [] for name in ("share", "mean", "median", "index", "effect")}
    lines = [(column, line) for column in table.columns for line in column.lines]
    for column, line in lines:
        is_number = line.level is None and column.kind == "number"
        figures["share"] += none if line.level is None else line.values
        figures["mean"] += line.values if is_number else none
        figures["median"] += line.medians if is_number else none
        figures["index"] += column.index(line)
        figures["effect"] += line.effects
    line_of_row, cluster_of_row = np.divmod(np.arange(len(lines) * len(none)), len(none))
    return pl.DataFrame(
        [
            pl.Series("cluster", [*labels, None], strict=False).gather(cluster_of_row),
            pl.Series("column", [column.name for column, _ in lines], pl.String).gather(line_of_row),
            pl.Series("level", [line.level for _, line in lines], pl.String).gather(line_of_row),
            *(pl.Series(name, values, pl.Float64) for name, values in figures.items()),
        ]
    )


def _in_order(columns: Sequence[ColumnProfile]) -> ProfileTable:
    return ProfileTable(tuple(sorted(columns, key=lambda column: (not column.is_profiled, -column.strength))))


def _by_best_place(columns: Sequence[ColumnFigures], is_large: Mask) -> list[ColumnFigures]:
    sizes = np.abs([figures.effects[is_large] for figures in columns])
    places = np.argsort(np.argsort(-sizes, axis=0, kind="stable"), axis=0).min(axis=1, initial=len(columns))
    return [columns[at] for at in np.lexsort((-np.array([figures.strength for figures in columns]), places))]


def _profile(figures: ColumnFigures, *, is_profiled: bool = False) -> ColumnProfile:
    column, numbers, shares = figures.column, figures.numbers, figures.shares
    lines = []
    if numbers:
        effects = np.where(figures.n_known > 0, numbers.effects, np.nan)
        means, medians = _figures(numbers.means, numbers.mean), _figures(numbers.medians, numbers.median)
        lines.append(ProfileLine(means, _figures(effects), (*numbers.is_clear.tolist(), False), medians=medians))
    excess = shares.effects
    for at in np.flatnonzero(shares.overall):
        level = shares.levels[at]
        values, is_clear = _figures(shares.inside[:, at], shares.overall[at]), shares.is_clear[:, at].tolist()
        lines.append(
            ProfileLine(values, _figures(excess[:, at]), (*is_clear, False), MISSING_LEVEL if level is None else level)
        )
    return ColumnProfile(
        name=column.name,
        kind=column.kind,
        lines=tuple(lines),
        strength=figures.strength,
        is_profiled=is_profiled,
        is_flag=figures.is_flag,
        has_index=not numbers or (numbers.lowest >= 0 and column.kind == "number" and column.clock != "time"),
        clock=column.clock,
    )


def _figures(by_cluster: Floats, overall: float = np.nan) -> Figures:
    values = np.append(by_cluster, overall)
    return tuple(np.where(np.isfinite(values), values.astype(object), None).tolist())  # type: ignore[call-overload]


def _commonest(lines: Sequence[ProfileLine], column: Column) -> list[ProfileLine]:
    """Private categories get none of the room, which the gate would then leave empty."""
    private = set(column.private)
    public = [line for line in lines if line.level not in private]
    chosen = {line.level for line in sorted(public, key=lambda line: -(line.values[-1] or 0))[:_MOST_LEVELS]}
    return [line for line in public if line.level in chosen]


def _has_enough_rows(line: ProfileLine, figures: ColumnFigures) -> bool:
    return line.level is not None or int(figures.n_known.sum()) >= FEWEST_ROWS


def _fit_to_leave(line: ProfileLine, figures: ColumnFigures, data: Dataset) -> ProfileLine:
    sizes = figures.n_known if line.level is None else data.labels.counts
    is_shown = np.append(sizes, sizes.sum()) >= FEWEST_ROWS
    # An effect is against the other rows, so with the cluster's own figure it gives theirs.
    has_effect = is_shown & np.append(sizes.sum() - sizes >= FEWEST_ROWS, False)
    is_date = line.level is None and figures.column.kind == "date"
    return replace(
        line,
        values=_rounded_or_withheld(line.values, is_shown, is_date=is_date),
        medians=_rounded_or_withheld(line.medians, is_shown, is_date=is_date),
        effects=_rounded_or_withheld([effect and round(effect, 3) for effect in line.effects], has_effect),
        is_clear=tuple((np.array(line.is_clear) & has_effect).tolist()),
    )


def _rounded_or_withheld(numbers: Sequence[float | None], is_shown: Mask, *, is_date: bool = False) -> Figures:
    return tuple(
        rounded(number, is_date=is_date) if passes and number is not None and not isnan(number) else None
        for number, passes in zip(numbers, is_shown, strict=False)
    )


def _histogram(column: Column, data: Dataset) -> Histogram | None:
    values, codes, weights = data.table[column].astype(float), data.labels.codes, data.weights
    is_known = np.isfinite(values)
    is_few = are_few(np.bincount(codes, is_known, len(data.labels.classes)).astype(np.intp))
    if is_few.any() or not is_known.all():
        is_known &= ~is_few[codes]
        values, codes, weights = values[is_known], codes[is_known], data.row_weights[is_known]
    cuts = _round_cuts(column, values)
    if not len(cuts):
        return None
    shape = (len(data.labels.classes), len(cuts) + 1)
    cells = codes * shape[1] + np.searchsorted(cuts, values, "right")
    counts: Values = np.bincount(cells, None, shape[0] * shape[1]).reshape(shape)
    mass: Values = np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)
    # A withheld bin counts as a middling one in every total, or else the other bins and clusters would give it away.
    mean_weights = mass.sum(axis=1, keepdims=True) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    mass = np.where((counts > 0) & (counts < FEWEST_ROWS), mean_weights * FEWEST_ROWS / 2, mass)
    counts, mass = (np.vstack([tally, tally.sum(axis=0)]) for tally in (counts, mass))
    shares = (mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-300)).round(3)
    shares[((counts > 0) & (counts < FEWEST_ROWS)) | (counts.sum(axis=1, keepdims=True) < FEWEST_ROWS)] = np.nan
    return Histogram(tuple(cuts.tolist()), tuple(_figures(row[:-1], row[-1]) for row in shares))


def _round_cuts(column: Column, values: Floats) -> Floats:
    """Multiples of 1, 2 or 5 times a power of ten, across all but the outermost rows."""
    some = np.sort(values[thin(len(values), _ROWS_FOR_BINS)])
    skipped = max(FEWEST_ROWS - 1, int(_TAIL * len(some)))
    if len(some) <= 2 * skipped + 1:
        return np.empty(0)
    if some[skipped] == some[-1 - skipped]:  # As for a rare flag.
        skipped = FEWEST_ROWS - 1
    unit = DAY if column.kind == "date" else 1
    low, high = float(some[skipped]) / unit, float(some[-1 - skipped]) / unit
    if not 1e-300 < high - low < np.inf:
        return np.empty(0)
    least = max((high - low) / _BINS, 1 if column.whole or column.kind == "date" else 0)
    exponent = int(np.floor(np.log10(least)))
    digit = next((digit for digit in (1, 2, 5) if digit * 10.0**exponent >= least), 10)
    step = digit * 10.0**exponent
    multiples = range(int(np.floor(low / step)) + 1, int(np.floor(high / step)) + 1)
    return np.unique([float(f"{multiple * digit}e{exponent}") * unit for multiple in multiples])

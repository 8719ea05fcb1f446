"""The profile table as blocks of a report: the heat map, and two clusters side by side."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import copysign

from ..analysis.profile_table import MISSING_LEVEL, ColumnProfile, ProfileLine, ProfileTable
from ..analysis.profiles import rough_words
from ..models.wording import printable, value_words
from .document import Block, Cell, Figure, Grid, Rich, Tag

MEASURES = ("Mean", "Median", "Index", "Effect")
ALL_ROWS = "All rows"

_SHADES = (0.1, 0.25, 0.45, 0.7)  # The size of effect at which each deeper shade starts.
_MOST_LEADING = 3  # Lines of one column that show before it is opened.
_NONE = Figure(None, "–")


@dataclass(frozen=True)
class Row:
    """One line. ``figures`` has one of each of ``MEASURES`` for each cluster, and then for all rows."""

    level: str
    figures: Sequence[tuple[Figure, Figure, Figure, Figure]]
    is_leading: bool


@dataclass(frozen=True)
class RowGroup:
    """One column. ``spreads`` has the share in each of ``bins`` for each cluster, and then for all rows."""

    name: str
    is_profiled: bool
    is_number: bool
    rows: Sequence[Row]
    bins: Sequence[str]
    spreads: Sequence[Sequence[float | None]]

    @property
    def tallest(self) -> float:
        return max((share or 0 for shares in self.spreads for share in shares), default=0) or 1


@dataclass(frozen=True)
class HeatMap(Rich):
    tags: Sequence[Tag]
    shares: Sequence[float]
    groups: Sequence[RowGroup]

    def simplify(self) -> Iterable[Block]:
        spreads: list[list[Cell]] = [
            [group.name, words, *(Figure.share(shares[at]) for shares in group.spreads)]
            for group in self.groups
            if group.is_number
            for at, words in enumerate(group.bins)
        ]
        return [
            self._table("Mean"),
            replace(self._table("Median"), sheet="Medians"),
            replace(self._table("Index"), sheet="Index", scale=(0, 100, 200)),
            replace(self._table("Effect"), sheet="Effect", scale=(-1, 0, 1)),
            Grid(["Column", "Range", *self.tags, ALL_ROWS], spreads, scale=(-1, 0, 1), sheet="Distributions"),
        ]

    def _table(self, measure: str) -> Grid:
        at = MEASURES.index(measure)
        rows: list[list[Cell]] = [
            [group.name, row.level, *(figures[at] for figures in row.figures)]
            for group in self.groups
            for row in group.rows
        ]
        return Grid(["Column", "Category", *self.tags, ALL_ROWS], rows)


@dataclass(frozen=True)
class Pair(Rich):
    """Two clusters that the reader picks, from the heat map's figures. It starts at these two positions."""

    tags: Sequence[Tag]
    first: int
    second: int

    def simplify(self) -> Iterable[Block]:
        return []


def heat_map(table: ProfileTable, tags: Sequence[Tag], shares: Sequence[float], titles: Mapping[str, str]) -> HeatMap:
    return HeatMap(
        tags,
        shares,
        [_group(profile, titles.get(profile.name, profile.name)) for profile in table.columns if profile.lines],
    )


def _group(profile: ColumnProfile, title: str) -> RowGroup:
    leading = _leading_levels(profile)
    lines = sorted(profile.lines, key=lambda line: line.level not in leading)
    rows = [Row(printable(line.level or ""), list(_figures(profile, line)), line.level in leading) for line in lines]
    bins: Sequence[str] = ()
    spreads: Sequence[Sequence[float | None]] = ()
    if histogram := profile.histogram:
        bins, spreads = _bin_words(profile, histogram.cuts), histogram.shares
    return RowGroup(printable(title), profile.is_profiled, profile.kind != "category", rows, bins, spreads)


def _leading_levels(profile: ColumnProfile) -> set[str | None]:
    """The number itself, or the most telling categories, of which one speaks for two. Missing values, if telling."""

    def strength(line: ProfileLine) -> float:
        return max(
            (abs(effect or 0) for effect, clear in zip(line.effects, line.is_clear, strict=True) if clear), default=0
        )

    known = [line for line in profile.lines if line.level != MISSING_LEVEL]
    if len(known) == 2:
        known = [max(known, key=lambda line: line.level or "")]  # "Yes" and "true" sort after "No" and "false".
    chosen = sorted(known, key=strength, reverse=True)[:_MOST_LEADING]
    chosen += [line for line in profile.lines if line.level == MISSING_LEVEL and strength(line) >= _SHADES[1]]
    return {line.level for line in chosen or profile.lines}


def _figures(profile: ColumnProfile, line: ProfileLine) -> Iterator[tuple[Figure, Figure, Figure, Figure]]:
    is_share = line.level is not None or profile.is_flag
    for at, index in enumerate(profile.index(line)):
        effect = line.effects[at]
        shade = int(copysign(bisect(_SHADES, abs(effect)), effect)) if effect and line.is_clear[at] else 0
        if shade * ((line.values[at] or 0) - (line.values[-1] or 0)) < 0:
            shade = 0  # A long tail has put the mean on the other side, so a colour would contradict the figure.
        if is_share:
            mean = median = replace(Figure.share(line.values[at]), shade=shade)
        else:
            mean, median = (_value(profile, values, at, shade) for values in (line.values, line.medians))
        yield (
            mean,
            median,
            _NONE if index is None else Figure.count(round(index)),
            _NONE if effect is None else Figure(effect, f"{effect:+.2f}"),
        )


def _value(profile: ColumnProfile, values: Sequence[float | None], at: int, shade: int) -> Figure:
    if (value := values[at]) is None:
        return _NONE
    words = rough_words(profile.column, value, values)
    if profile.kind == "date" or profile.clock:
        return Figure(value, words, "duration" if profile.clock else "date", shade)
    return Figure(value, words, shade=shade)


def _bin_words(profile: ColumnProfile, cuts: Sequence[float]) -> list[str]:
    ends = [value_words(profile.column, cut) for cut in cuts]
    return [f"under {ends[0]}", *(f"{low} to under {high}" for low, high in pairwise(ends)), f"{ends[-1]} or more"]

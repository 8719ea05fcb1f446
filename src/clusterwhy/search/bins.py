"""Binning a sample of rows for the compiled search, and turning its masks back into conditions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..data.column import Column
from ..data.scales import positions
from ..data.table import Table, missing_mask
from ..models.conditions import Condition, IsMissing, Membership
from ..models.rounding import cut_between
from ..support.arrays import Floats, Indices, Values
from .kernels import MISSING_BIN, OTHER

BinCodes = NDArray[np.uint8]

_TAILS = np.array([0.001, 0.003, 0.008, 0.992, 0.997, 0.999])  # Quantiles at which even bins would miss outliers.
_COARSE = np.r_[0, 0.02, np.arange(1, 12) / 12, 0.98]  # Quantiles enough to rank columns.
_SCREENED = 64  # Columns at a time, which bounds the memory.


@dataclass(frozen=True)
class Bins:
    """One column's bins.

    For a number or date, the cut after bin ``i`` lies between the values ``below[i]`` and ``above[i]``.
    For a category, ``below`` holds the code of each bin's category.
    """

    column: Column
    below: Values
    above: Values
    has_missing: bool

    def __len__(self) -> int:
        return len(self.below) + (self.column.kind != "category")

    @property
    def is_category(self) -> bool:
        """Whether a condition is any set of the bins, and not a run of them."""
        return self.column.kind == "category"

    def conditions(self, mask: int) -> list[Condition]:
        """The conditions that pass the bins of ``mask``, each of them one bound or one set."""
        missing = bool(mask >> MISSING_BIN & 1)
        passing = [code for code in range(len(self)) if mask >> code & 1]
        negated = bool(mask >> OTHER & 1)
        tests: list[Condition] = []
        if self.column.kind == "category":
            listed = [self.column.categories[code] for at, code in enumerate(self.below) if (at in passing) != negated]
            if listed:
                tests.append(Membership(self.column, tuple(listed), negated, missing))
        elif passing:
            if (cut := passing[0] - 1) >= 0:
                tests.append(cut_between(self.column, self.below[cut], self.above[cut], missing=not missing).opposite())
            if (cut := passing[-1]) < len(self.below):
                tests.append(cut_between(self.column, self.below[cut], self.above[cut], missing=missing))
        if tests or (missing and (passing or negated)):
            return tests
        if passing or negated:
            return [IsMissing(self.column, False)] if self.has_missing else []
        return [IsMissing(self.column)] if missing else [IsMissing(self.column), IsMissing(self.column, False)]


@dataclass(frozen=True)
class ScaleBins(Bins):
    """An ordered column, binned as a number. ``below`` holds each bin's step.

    The answers ``off_scale`` share the bin of missing values, and ``has_blank`` says whether any is truly missing.
    """

    off_scale: tuple[str, ...]
    has_blank: bool

    def __len__(self) -> int:
        return len(self.below)

    @property
    def is_category(self) -> bool:
        return False

    def conditions(self, mask: int) -> list[Condition]:
        column, takes_rest = self.column, bool(mask >> MISSING_BIN & 1)
        passing = [code for code in range(len(self)) if mask >> code & 1]
        off_scale, missing = self.off_scale if takes_rest else (), takes_rest and self.has_blank
        if len(passing) == len(self) > 0 and (takes_rest or not self.has_missing):
            return []
        if len(passing) == len(self) and not takes_rest:
            return [Membership(column, self.off_scale, negated=True) if self.off_scale else IsMissing(column, False)]
        if not passing and not off_scale:
            return [IsMissing(column)] if takes_rest else [IsMissing(column), IsMissing(column, False)]
        if not passing:
            return [Membership(column, off_scale, missing=missing)]
        first = self.below[passing[0]] if passing[0] else 0
        last = self.below[passing[-1]] if passing[-1] < len(self) - 1 else column.n_steps - 1
        return [Membership(column, (*column.scale[first : last + 1], *off_scale), missing=missing)]


def bin_in_order(column: Column, values: Values, classes: Indices) -> tuple[Bins, BinCodes]:
    """As :func:`bin_column`, but an ordered column's conditions are runs along its scale."""
    places = positions(column, values)
    if not column.n_steps or missing_mask(places).all():
        return bin_column(column, values, classes)
    is_off = missing_mask(places)
    steps, found = np.unique(places[~is_off].astype(np.intp), return_inverse=True)
    codes = np.full(len(values), MISSING_BIN, np.uint8)
    codes[~is_off] = found
    off_scale = tuple(column.categories[int(code)] for code in np.unique(values[values >= column.n_steps]))
    return ScaleBins(column, steps, steps, bool(is_off.any()), off_scale, bool(missing_mask(values).any())), codes


def bin_column(column: Column, values: Values, classes: Indices) -> tuple[Bins, BinCodes]:
    """Choose a column's bins with an eye on the rows' classes, and give each row's bin."""
    codes = np.full(len(values), MISSING_BIN, np.uint8)
    present = np.flatnonzero(~missing_mask(values))
    has_missing = len(present) < len(values)
    if column.kind == "category":
        found = values[present].astype(np.intp)
        listed = _choose_categories(found, classes[present], len(column.categories))
        lookup = np.full(len(column.categories) + 1, OTHER, np.uint8)
        lookup[listed] = np.arange(len(listed))
        codes[present] = lookup[found]
        return Bins(column, listed, listed, has_missing), codes
    if column.term is not None and 0 < np.count_nonzero(values) < len(values):  # Only 0 and 1, which need no sorting.
        return Bins(column, np.zeros(1), np.ones(1), has_missing=False), values.astype(np.uint8)
    order = present[np.argsort(values[present])]
    ordered = values[order]
    starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if len(starts) >= OTHER:
        starts = starts[_choose_cuts(starts, classes[order])]
    codes[order] = np.repeat(np.arange(len(starts) + 1), np.diff(starts, prepend=0, append=len(order)))
    return Bins(column, ordered[starts - 1], ordered[starts], has_missing), codes


def _choose_cuts(starts: Indices, classes: Indices) -> Indices:
    """Some of the places between distinct values: in the tails, within small classes, and where classes alternate."""
    edges = np.concatenate(([0], starts))
    lowest, highest = np.minimum.reduceat(classes, edges), np.maximum.reduceat(classes, edges)
    borders = np.flatnonzero((lowest[1:] != highest[:-1]) | (highest[1:] != lowest[:-1]))
    if len(borders) < OTHER:
        return borders
    mass: Floats = np.add.reduceat(1 / np.sqrt(np.bincount(classes)[classes]), edges)
    n_cuts = OTHER - 1 - len(_TAILS)
    for _ in range(3):  # A value that many rows share needs only one bin.
        mass = np.minimum(mass, mass.sum() / n_cuts)
    levels = np.concatenate((_TAILS, (np.arange(n_cuts) + 0.5) / n_cuts))
    wanted = np.searchsorted(np.cumsum(mass), levels * mass.sum())
    return np.unique(borders[np.minimum(np.searchsorted(borders, wanted), len(borders) - 1)])


def _choose_categories(codes: Indices, classes: Indices, n_categories: int) -> Indices:
    """The categories that occur. If there are too many, those that depend most on the class, by chi-square."""
    sizes = np.bincount(codes[codes >= 0], minlength=n_categories)
    occurring = np.flatnonzero(sizes)
    if len(occurring) <= OTHER:
        return occurring
    n_classes = classes.max() + 1
    pairs, counts = np.unique((codes * n_classes + classes)[codes >= 0], return_counts=True)
    category, label = np.divmod(pairs, n_classes)
    expected = sizes[category] * np.bincount(classes)[label] / len(codes)
    chi_square = np.bincount(category, counts**2 / expected, n_categories) - sizes
    return np.sort(occurring[np.argsort(-chi_square[occurring], kind="stable")[:OTHER]])


def screen_columns(table: Table, classes: Indices, most: int) -> list[Column]:
    """The columns that best set some class apart, the classes choosing in turn."""
    turns = np.argsort(-column_strengths(table, classes), axis=0, kind="stable").ravel()
    return [table.columns[at] for at in sorted(list(dict.fromkeys(turns.tolist()))[:most])]


def column_strengths(table: Table, classes: Indices, *, positive: bool = False) -> Floats:
    """For each column and class, the range of the class's excess share of rows: by category, or up to each bin.

    If ``positive``, only an excess in one category or above some bin counts.
    """
    n_classes, strengths = classes.max() + 1, []
    sizes = np.maximum(np.bincount(classes), 1)[:, None]
    for start in range(0, len(table.columns), _SCREENED):
        columns = table.columns[start : start + _SCREENED]
        codes = _coarse_bins(np.array([positions(column, table[column]) for column in columns], float))
        is_category = np.array([column.is_nominal for column in columns])
        for at in np.flatnonzero(is_category):
            codes[at] = bin_column(columns[at], table[columns[at]], classes)[1]
        width = int(codes.max()) + 1
        cells = (np.arange(len(columns))[:, None] * n_classes + classes) * width + codes
        counts = np.bincount(cells.ravel(), minlength=len(columns) * n_classes * width).reshape(-1, n_classes, width)
        excess = counts / sizes - counts.sum(axis=1, keepdims=True) / len(classes)
        if positive:
            excess[:, :, len(_COARSE) + 1 :][~is_category] = 0  # A missing value is not high.
        running = np.cumsum(excess[:, :, ::-1] if positive else excess, axis=2)
        excess = np.where(is_category[:, None, None], excess, running)
        strengths.append(excess.max(axis=2) if positive else np.ptp(excess, axis=2))
    return np.concatenate(strengths)


def _coarse_bins(values: Floats) -> BinCodes:
    """Bins between a few quantiles of each row of ``values``, and a last one for missing values."""
    ordered = np.sort(values, axis=1)
    is_missing = np.isnan(values)
    n_known = values.shape[1] - is_missing.sum(axis=1, keepdims=True)
    codes = is_missing.view(np.uint8) * np.uint8(len(_COARSE) + 1)
    for edges in np.take_along_axis(ordered, (_COARSE * n_known).astype(np.intp), axis=1).T:
        codes += (values > edges[:, None]).view(np.uint8)  # A cast would take as long as the comparison.
    return codes

"""A table's columns as numbers that scikit-learn's trees can split."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..data.column import Column
from ..data.labels import Labels
from ..data.table import Table, missing_mask
from ..support.arrays import Floats, Indices, Values, cross_counts

# A column with more categories than this gets one feature for all of them.
_MOST_INDICATORS = 12
_FOLDS = 5


@dataclass(frozen=True)
class Features:
    """Each feature belongs to one column, and is found by looking the column's value up.

    A number or date becomes a place on a ruler, which float32 holds exactly however large or small the value.
    A few categories become an indicator each. Many would drown the other columns, so each becomes the cluster that it
    leans to.

    Attributes
    ----------
    lookups
        For a number or date, its values and their places. For categories, a row of features for each code, then a row
        for a gap and a row for a new category.
    starts
        The index of each column's first feature.
    """

    columns: tuple[Column, ...]
    lookups: tuple[Values, ...]
    starts: Indices

    @classmethod
    def fit(cls, table: Table, labels: Labels, rng: np.random.Generator) -> tuple[Self, Values]:
        """The features, and these rows' own to train on, in which no row's label has a say in where it leans."""
        folds = rng.permutation(len(table)) % _FOLDS
        lookups, parts = [], []
        for column in table.columns:
            values = table[column].astype(np.float64, copy=False)
            if len(column.categories) > _MOST_INDICATORS:
                codes = level_codes(column, values)
                lookup, part = _leanings(column, codes, labels), np.empty((len(table), 1))
                for held_out in (folds == fold for fold in range(_FOLDS)):
                    part[held_out] = _leanings(column, codes[~held_out], labels.take(~held_out))[codes[held_out]]
            else:
                lookup = _indicators(column, values) if column.kind == "category" else _ruler(values)
                part = _look_up(column, lookup, values)
            lookups.append(lookup)
            parts.append(part)
        widths = np.array([part.shape[1] for part in parts])
        features = cls(table.columns, tuple(lookups), np.cumsum(widths) - widths)
        return features, np.concatenate(parts, axis=1, dtype=np.float32)

    def transform(self, table: Table) -> Floats:
        """(rows, features), with NaN for a gap in a number or date."""
        pairs = zip(self.columns, self.lookups, strict=True)
        parts = [_look_up(column, lookup, table[column].astype(np.float64, copy=False)) for column, lookup in pairs]
        return np.concatenate(parts, axis=1, dtype=np.float64)


def level_codes(column: Column, values: Floats) -> Indices:
    """Each category's code, with the next two for a gap and for a new category."""
    n_categories = len(column.categories)
    return np.where(missing_mask(values), n_categories, np.where(values < 0, n_categories + 1, values)).astype(np.intp)


def _ruler(values: Floats) -> Floats:
    """The distinct values, and a whole number for each. Half of a step is even, and half follows the values' spacing.

    Ranks alone would lose the empty stretches between clusters, in the middle of which a tree should cut.
    """
    distinct = np.unique(values[~missing_mask(values)]) if not missing_mask(values).all() else np.zeros(1)
    spacing = np.nan_to_num(np.diff(distinct / 4), posinf=0)
    steps = 1 + np.rint(len(spacing) * (spacing / (spacing.sum() or 1)))
    return np.array([_finite(distinct), np.cumsum(np.append(0, steps))])


def _finite(values: Floats) -> Floats:
    """In the same order, and so small that no difference overflows."""
    return np.clip(values / 4, -5e307, 5e307)


def _look_up(column: Column, lookup: Values, values: Floats) -> Values:
    if column.kind == "category":
        return lookup[level_codes(column, values)]
    return np.where(missing_mask(values), np.nan, np.interp(_finite(values), *lookup))[:, None]


def _indicators(column: Column, values: Floats) -> Floats:
    """One for each code that occurs, or one in all if there are two."""
    seen = np.unique(level_codes(column, values))
    return np.eye(len(column.categories) + 2)[:, seen[1:] if len(seen) == 2 else seen]


def _leanings(column: Column, codes: Indices, labels: Labels) -> Values:
    """For each code, the cluster that has most of its rows beyond what chance would give, or -1 if it has no rows."""
    seen, rows = np.unique(codes, return_inverse=True)
    n_classes = len(labels.classes)
    counts = cross_counts(rows, labels.codes, len(seen), n_classes)
    leanings = np.full((len(column.categories) + 2, 1), -1)
    leanings[seen, 0] = (counts * len(codes) - np.outer(counts.sum(axis=1), labels.counts)).argmax(axis=1)
    return leanings

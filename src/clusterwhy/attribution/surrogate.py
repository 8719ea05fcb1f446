"""A random forest that imitates a clustering, and what its SHAP values say about each cluster."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ..data.column import Column
from ..data.labels import Label, Labels
from ..data.loading import read_columns
from ..data.sampling import as_generator, rows_by_class, stratified_sample
from ..data.table import Table, missing_mask
from ..models.wording import quoted
from ..search.bins import screen_columns
from ..support.arrays import Floats, Indices, Mask, Values, cross_counts
from ..support.progress import stage
from ..support.threads import in_threads
from .drivers import direction_words, level_codes
from .ensemble import Ensemble, FlatTree
from .from_sklearn import as_tree

# A column with more categories than this gets one feature for all of them.
_MOST_INDICATORS = 12
_FOLDS = 5  # For target encoding.

# Larger sizes bring the ranking little nearer to a full forest's: benchmarks/tree_shap.py measures how near it is.
_FEWEST_TREES, _MOST_TREES = 44, 100
_MOST_OUTPUTS = 20_000  # Trees times clusters. Every node holds a share for every cluster, which fills the memory.
_LEAST_WEIGHT = 1e-30  # A bag of rows that all weigh nothing still grows a tree.
_FITTED_ROWS, _TREE_ROWS = 10_000, 2200
_SCORED_ROWS, _EXPLAINED_ROWS = 2500, 768
_MOST_COLUMNS, _SCREENING_ROWS = 100, 600
# The clusters beyond which splits go by entropy: in a small table, and in a larger one, where it costs more.
_MANY_CLUSTERS_IF_SMALL, _MANY_CLUSTERS = 8, 40


@dataclass(frozen=True)
class _Features:
    """A table's columns as numbers that scikit-learn's trees can split, each found by looking a column's value up.

    A number or date becomes a spaced rank, which float32 holds exactly however large or small the value. A few
    categories are one-hot encoded. Many would drown the other columns, so they are target encoded.

    Attributes
    ----------
    lookups
        For a number or date, its values and their ranks. For categories, a row of features for each code, then a row
        for a missing value and a row for a new category.
    starts
        The index of each column's first feature.
    """

    columns: tuple[Column, ...]
    lookups: tuple[Values, ...]
    starts: Indices

    @classmethod
    def fit(cls, table: Table, labels: Labels, rng: np.random.Generator) -> tuple[Self, Values]:
        """The features, and these rows' own to train on, whose target encoding is out of fold."""
        folds = rng.permutation(len(table)) % _FOLDS
        lookups, parts = [], []
        for column in table.columns:
            values = table[column].astype(np.float64, copy=False)
            if len(column.categories) > _MOST_INDICATORS:
                codes = level_codes(column, values)
                lookup, part = _target_encode(column, codes, labels), np.empty((len(table), 1))
                for held_out in (folds == fold for fold in range(_FOLDS)):
                    part[held_out] = _target_encode(column, codes[~held_out], labels.take(~held_out))[codes[held_out]]
            else:
                lookup = _one_hot(column, values) if column.kind == "category" else _spaced_ranks(values)
                part = _look_up(column, lookup, values)
            lookups.append(lookup)
            parts.append(part)
        widths = np.array([part.shape[1] for part in parts])
        features = cls(table.columns, tuple(lookups), np.cumsum(widths) - widths)
        return features, np.concatenate(parts, axis=1, dtype=np.float32)

    def transform(self, table: Table) -> Floats:
        """(rows, features), with NaN for a missing number or date."""
        pairs = zip(self.columns, self.lookups, strict=True)
        parts = [_look_up(column, lookup, table[column].astype(np.float64, copy=False)) for column, lookup in pairs]
        return np.concatenate(parts, axis=1, dtype=np.float64)


def _spaced_ranks(values: Floats) -> Floats:
    """The distinct values, and a whole number for each. Half of a step is even, and half follows the values' spacing.

    Ranks alone would lose the empty stretches between clusters, in the middle of which a tree should cut.
    """
    known = values[~missing_mask(values)]
    distinct = np.unique(known) if len(known) else np.zeros(1)
    spacing = np.nan_to_num(np.diff(distinct / 4), posinf=0)
    steps = 1 + np.rint(len(spacing) * (spacing / (spacing.sum() or 1)))
    return np.array([_shrink(distinct), np.cumsum(np.append(0, steps))])


def _shrink(values: Floats) -> Floats:
    """In the same order, and so small that no difference overflows."""
    return np.clip(values / 4, -5e307, 5e307)


def _look_up(column: Column, lookup: Values, values: Floats) -> Values:
    if column.kind == "category":
        return lookup[level_codes(column, values)]
    return np.where(missing_mask(values), np.nan, np.interp(_shrink(values), *lookup))[:, None]


def _one_hot(column: Column, values: Floats) -> Floats:
    """One for each code that occurs, or one in all if there are two."""
    seen = np.unique(level_codes(column, values))
    return np.eye(len(column.categories) + 2)[:, seen[1:] if len(seen) == 2 else seen]


def _target_encode(column: Column, codes: Indices, labels: Labels) -> Values:
    """For each code, the cluster that has most of its rows beyond what chance would give, or -1 if it has no rows."""
    seen, rows = np.unique(codes, return_inverse=True)
    counts = cross_counts(rows, labels.codes, len(seen), len(labels.classes))
    encoded = np.full((len(column.categories) + 2, 1), -1)
    encoded[seen, 0] = (counts * len(codes) - np.outer(counts.sum(axis=1), labels.counts)).argmax(axis=1)
    return encoded


@dataclass(frozen=True, repr=False, eq=False)
class Surrogate:
    """A forest that predicts each row's cluster, and the SHAP values of its probabilities.

    Attributes
    ----------
    columns, classes
        The table's columns, and the labels along the last axis of every array.
    fidelity
        The share of rows that get their own cluster from the trees that never saw them.
    n_fitted
        The rows that the trees drew from.
    sample, weights
        The rows that were explained, and how many rows of the table each stands for. Of a very wide table, it holds
        only the columns that the forest was given.
    values
        (sample's rows, sample's columns, clusters).
    titles
        What ``directions`` calls the columns, where not by their names.
    """

    columns: tuple[Column, ...]
    classes: tuple[Label, ...]
    fidelity: float
    n_fitted: int
    sample: Table
    weights: Floats
    features: _Features
    forest: Ensemble
    titles: Mapping[str, str] = field(default_factory=dict)

    @property
    def base_values(self) -> Floats:
        """Each cluster's probability before any column is known, which is its share of the table."""
        return self.forest.expected

    @cached_property
    def values(self) -> Floats:
        return self._shap_values(self.sample)

    @cached_property
    def drivers(self) -> dict[Label, dict[str, float]]:
        """For each cluster, each column's mean absolute SHAP value over the table, strongest first."""
        strengths = np.zeros((len(self.columns), len(self.classes)))
        strengths[self._used] = np.einsum("r,rck->ck", self.weights / self.weights.sum(), np.abs(self.values))
        names = np.array([column.name for column in self.columns], dtype=object)
        orders = np.argsort(-strengths, axis=0, kind="stable").T
        return {
            label: dict(zip(names[order], strength[order].tolist(), strict=True))
            for label, order, strength in zip(self.classes, orders, strengths.T, strict=True)
        }

    @cached_property
    def directions(self) -> dict[Label, dict[str, str]]:
        """For each cluster, the values of each column that push rows into it, in words, strongest first."""
        phrases = {}
        for at, column in enumerate(self.sample.columns):
            weighted = self.values[:, at] * self.weights[:, None]
            phrases[column.name] = direction_words(column, self.sample[column].astype(float), weighted, self.titles)
        return {
            label: {name: phrases[name][at] if name in phrases else quoted(name) for name in self.drivers[label]}
            for at, label in enumerate(self.classes)
        }

    def attribute(self, table: Any) -> Floats:
        """The SHAP values of any rows, as (rows, columns, clusters)."""
        rows = read_columns(table, self.features.columns)
        values = np.zeros((len(rows), len(self.columns), len(self.classes)))
        values[:, self._used] = self._shap_values(rows)
        return values

    @cached_property
    def _used(self) -> Mask:
        return np.array([column.name in self.sample.values for column in self.columns])

    def _shap_values(self, table: Table) -> Floats:
        matrix = self.features.transform(table)
        parts = np.empty((*matrix.shape, len(self.classes)))
        self.forest.attribute(matrix, parts)
        if matrix.shape[1] == len(self.features.columns):
            return parts
        return np.add.reduceat(parts, self.features.starts, axis=1)


@stage("Finding what pushes rows into each cluster")
def fit_surrogate(
    table: Table, labels: Labels, random_state: int | np.random.Generator | None = 0, row_weights: Floats | None = None
) -> Surrogate:
    """Fit a forest from a table to its labels, in a time that hardly grows with the rows. SHAP values wait for use."""
    rng = as_generator(random_state)
    rows, _ = stratified_sample(labels.codes, _FITTED_ROWS, rng)
    pool, known, sizes = table.take(rows), labels.take(rows), labels.counts
    scorable = np.arange(len(rows))

    def stands_for(drawn: Indices) -> Floats:
        """How much of the table each of these rows of the pool stands for."""
        n_rows = _sample_weights(known.take(drawn), sizes)
        return n_rows if row_weights is None else n_rows * row_weights[rows[drawn]] + _LEAST_WEIGHT

    if len(table.columns) > _MOST_COLUMNS:
        # The rows that choose the columns would flatter the fidelity, so they are not scored.
        screening = _draw(known, 2 * _SCREENING_ROWS, rng)[::2]
        pool = pool.select(screen_columns(pool.take(screening), known.codes[screening], _MOST_COLUMNS))
        scorable = np.setdiff1d(scorable, screening)
    features, matrix = _Features.fit(pool, known, rng)
    scored = scorable[_draw(known.take(scorable), _SCORED_ROWS, rng)]

    def grow(seed: int) -> tuple[FlatTree, Indices]:
        """A tree, and the leaf of each scored row, or -1 if the tree saw the row."""
        bag = _draw(known, _TREE_ROWS, np.random.default_rng(seed), replace=True)
        weights = np.bincount(bag, stands_for(bag), len(rows))
        seen = np.flatnonzero(weights)
        fitted = DecisionTreeClassifier(max_features="sqrt", random_state=seed, **_tree_options(len(rows), len(sizes)))
        fitted.fit(matrix[seen], known.codes[seen], sample_weight=weights[seen])
        shares = np.zeros((fitted.tree_.node_count, len(sizes)))
        shares[:, fitted.classes_] = fitted.tree_.value[:, 0]
        return as_tree(fitted.tree_, shares), np.where(weights[scored], -1, fitted.tree_.apply(matrix[scored]))

    n_trees = min(_MOST_TREES, _FEWEST_TREES * _TREE_ROWS // min(len(rows), _TREE_ROWS))
    n_trees = min(n_trees, _MOST_OUTPUTS // len(sizes))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # Tiny clusters are no regression problem.
        grown = in_threads(grow, rng.integers(2**31, size=n_trees))
    votes = np.zeros((len(scored), len(sizes)))
    for tree, leaves in grown:
        votes[leaves >= 0] += tree.value[leaves[leaves >= 0]]
    is_right = votes.any(axis=1) & (votes.argmax(axis=1) == known.codes[scored])
    fidelity = float(np.average(is_right, weights=stands_for(scored)))
    forest = Ensemble([tree for tree, _ in grown], matrix.shape[1], len(sizes), scale=1 / n_trees)
    explained = np.sort(_draw(known, _EXPLAINED_ROWS, rng))
    sample, weights = pool.take(explained), stands_for(explained)
    return Surrogate(table.columns, labels.classes, fidelity, len(rows), sample, weights, features, forest)


def _tree_options(n_rows: int, n_clusters: int) -> dict[str, Any]:
    """With many clusters, trees split by Gini shed one cluster at a time, and grow deep with narrow margins.

    Entropy halves them instead, but costs a logarithm for each cluster at each cut, so on more rows few cuts are tried.
    """
    if n_rows <= _TREE_ROWS // 2:
        return {"criterion": "entropy"} if n_clusters > _MANY_CLUSTERS_IF_SMALL else {}
    return {"criterion": "entropy", "splitter": "random", "min_samples_leaf": 2} if n_clusters > _MANY_CLUSTERS else {}


def _draw(labels: Labels, size: int, rng: np.random.Generator, replace: bool = False) -> Indices:
    """About ``size`` rows, cluster by cluster: each one's share, but no less than a quarter of an equal share.

    Unlike ``stratified_sample`` it has no fixed floor, so that hundreds of clusters do not multiply the work.
    """
    counts = labels.counts
    quotas = np.minimum(counts, np.ceil(size * np.maximum(counts / counts.sum(), 0.25 / len(counts))).astype(np.intp))
    groups = zip(rows_by_class(labels.codes, len(counts)), quotas, strict=True)
    return np.concatenate([rng.choice(members, quota, replace) for members, quota in groups])


def _sample_weights(drawn: Labels, sizes: Indices) -> Floats:
    """How many rows of the table each drawn row stands for."""
    return sizes[drawn.codes] / drawn.counts[drawn.codes]

"""A random forest that imitates a clustering, and what its SHAP values say about each cluster."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ..data.column import Column
from ..data.labels import Label, Labels
from ..data.loading import read_columns
from ..data.sampling import as_generator, rows_by_class, stratified_sample
from ..data.table import Table
from ..models.wording import percent, plural, quoted
from ..search.bins import screen_columns
from ..support.arrays import Floats, Indices, Mask
from ..support.threads import in_threads
from .directions import direction_words
from .ensemble import Ensemble, FlatTree
from .features import Features
from .from_sklearn import as_tree

# Larger sizes bring the ranking little nearer to a full forest's: benchmarks/tree_shap.py measures how near it is.
_FEWEST_TREES, _MOST_TREES = 44, 100
_FITTED_ROWS = 10_000
_TREE_ROWS = 2200
_SCORED_ROWS = 2500
_EXPLAINED_ROWS = 768
_MOST_COLUMNS = 100
_SCREENING_ROWS = 600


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
    sample, sample_labels, weights
        The rows that were explained, and how many rows of the table each stands for. Of a very wide table, it holds
        only the columns that the forest was given.
    values
        (sample's rows, sample's columns, clusters).
    """

    columns: tuple[Column, ...]
    classes: tuple[Label, ...]
    fidelity: float
    n_fitted: int
    sample: Table
    sample_labels: Labels
    weights: Floats
    features: Features
    forest: Ensemble

    @property
    def n_explained(self) -> int:
        return len(self.sample)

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
        phrases = {
            column.name: direction_words(
                column, self.sample[column].astype(float), self.values[:, at] * self.weights[:, None]
            )
            for at, column in enumerate(self.sample.columns)
        }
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
        return (
            parts
            if matrix.shape[1] == len(self.features.columns)
            else np.add.reduceat(parts, self.features.starts, axis=1)
        )

    def __repr__(self) -> str:
        return (
            f"A forest fitted on {plural(self.n_fitted, 'row')}, right for {percent(self.fidelity)} of held-out rows, "
            f"and explained on {plural(self.n_explained, 'row')}"
        )


def fit_surrogate(table: Table, labels: Labels, random_state: Any = 0) -> Surrogate:
    """Fit a forest from a table to its labels, in a time that hardly grows with the rows. SHAP values wait for use."""
    rng = as_generator(random_state)
    rows, _ = stratified_sample(labels.codes, _FITTED_ROWS, rng)
    pool, known, sizes = table.take(rows), labels.take(rows), labels.counts
    unspoilt = np.arange(len(rows))
    if len(table.columns) > _MOST_COLUMNS:
        # The rows that choose the columns would flatter the fidelity, so they are not scored.
        screening = _draw(known, 2 * _SCREENING_ROWS, rng)[::2]
        pool = pool.select(screen_columns(pool.take(screening), known.codes[screening], _MOST_COLUMNS))
        unspoilt = np.setdiff1d(unspoilt, screening)
    features, matrix = Features.fit(pool, known, rng)
    scored = unspoilt[_draw(known.take(unspoilt), _SCORED_ROWS, rng)]

    def grow(seed: int) -> tuple[FlatTree, Indices]:
        """A tree, and the leaf of each scored row, or -1 if the tree saw the row."""
        bag = _draw(known, _TREE_ROWS, np.random.default_rng(seed), replace=True)
        weights = np.bincount(bag, _stands_for(known.take(bag), sizes), len(rows))
        seen = np.flatnonzero(weights)
        fitted = DecisionTreeClassifier(max_features="sqrt", random_state=seed, **_growth(len(rows), len(sizes)))
        fitted.fit(matrix[seen], known.codes[seen], sample_weight=weights[seen])
        shares = np.zeros((fitted.tree_.node_count, len(sizes)))
        shares[:, fitted.classes_] = fitted.tree_.value[:, 0]
        return as_tree(fitted.tree_, shares), np.where(weights[scored], -1, fitted.tree_.apply(matrix[scored]))

    n_trees = min(_MOST_TREES, _FEWEST_TREES * _TREE_ROWS // min(len(rows), _TREE_ROWS))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # Tiny clusters are no regression problem.
        grown = in_threads(grow, rng.integers(2**31, size=n_trees))
    votes = np.zeros((len(scored), len(sizes)))
    for tree, leaves in grown:
        votes[leaves >= 0] += tree.value[leaves[leaves >= 0]]
    is_right = votes.any(axis=1) & (votes.argmax(axis=1) == known.codes[scored])
    fidelity = float(np.average(is_right, weights=_stands_for(known.take(scored), sizes)))
    forest = Ensemble([tree for tree, _ in grown], matrix.shape[1], len(sizes), 1 / n_trees)
    explained = np.sort(_draw(known, _EXPLAINED_ROWS, rng))
    shown = known.take(explained)
    sample = (pool.take(explained), shown, _stands_for(shown, sizes))
    return Surrogate(table.columns, labels.classes, fidelity, len(rows), *sample, features, forest)


def _growth(n_rows: int, n_clusters: int) -> dict[str, Any]:
    """Options for the trees. With many clusters, Gini's shed one at a time, and grow deep with narrow margins.

    Entropy halves them instead, but costs a logarithm for each cluster at each cut, so on more rows few cuts are tried.
    """
    if n_rows <= _TREE_ROWS // 2:
        return {"criterion": "entropy"} if n_clusters > 8 else {}
    return {"criterion": "entropy", "splitter": "random", "min_samples_leaf": 2} if n_clusters > 40 else {}


def _draw(labels: Labels, size: int, rng: np.random.Generator, replace: bool = False) -> Indices:
    """About ``size`` rows, cluster by cluster: each one's share, but no less than a quarter of an equal share.

    Unlike ``stratified_sample`` it has no fixed floor, so that hundreds of clusters do not multiply the work.
    """
    counts = labels.counts
    quotas = np.minimum(counts, np.ceil(size * np.maximum(counts / counts.sum(), 0.25 / len(counts))).astype(np.intp))
    groups = zip(rows_by_class(labels.codes, len(counts)), quotas, strict=True)
    return np.concatenate([rng.choice(members, quota, replace) for members, quota in groups])


def _stands_for(drawn: Labels, sizes: Indices) -> Floats:
    """How many rows of the table each drawn row stands for."""
    return sizes[drawn.codes] / drawn.counts[drawn.codes]

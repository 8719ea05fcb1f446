"""ExACT, CREAM, the threshold trees and CLASSIX beside their peers: python benchmarks/clustering.py

It reads the point sets in ../shared/shapes.
"""

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from classix import CLASSIX
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import train_test_split
from timing import best_of, peak_megabytes, show, timed

import clusterwhy as cw

SHAPES = Path(__file__).resolve().parents[2] / "shared" / "shapes"
VARIANTS = list(product((cw.ExACT, cw.CREAM), ("published", "annealed")))


def iris():
    X, y = load_iris(return_X_y=True)
    for method, kind in VARIANTS:
        scores = []
        for seed in range(50):
            train, test, known, truth = train_test_split(X, y, stratify=y, random_state=seed)
            scores.append(cw.OrCHiD(method(boxes=kind), max_rules=3).fit(train, known).score(test, truth))
        accuracy = f"{np.mean(scores[:10]):.1%} over 10 splits, {np.mean(scores):.1%} over 50"
        print(f"{method.__name__}, {kind}, 3 rules on Iris, held-out accuracy: {accuracy}")


def shapes():
    """The adjusted Rand index without a target, given the true number of clusters."""
    scores = {}
    for path in sorted(SHAPES.glob("*.csv")):
        X = pd.read_csv(path)
        y = X.pop("label")
        k = y.nunique()
        scores[path.stem] = {
            f"{method.__name__}, {kind}": method(k - 1, 0, max_rules=k, boxes=kind).fit(X).score(X, y)
            for method, kind in VARIANTS
        }
    table = pd.DataFrame(scores)
    print(table.assign(mean=table.mean(axis=1)).round(2).to_string())


def boxes():
    X, y = make_blobs(100_000, n_features=10, centers=10, random_state=0)
    theirs = best_of(lambda: (KMeans(10, n_init=10, random_state=0).fit(X), GaussianMixture(3, random_state=0).fit(X)))
    for method in (cw.ExACT, cw.CREAM):
        for target, name in ((None, "no target"), (y, "labels")):
            fit = partial(method().fit, X, target)
            title = f"{method.__name__}, 100,000 x 10, {name}, {peak_megabytes(fit):.0f} MB"
            show(title, best_of(fit), theirs, "k-means and a mixture")


def imm():
    for spread in (1, 5):
        X, _ = make_blobs(1_000_000, n_features=20, centers=10, cluster_std=spread, random_state=0)
        k_means = KMeans(10, random_state=0)
        theirs = best_of(partial(k_means.fit, X), 2)
        ours = best_of(partial(cw.ThresholdTree(method="imm", centres=k_means.cluster_centers_).fit, X), 2)
        show(f"IMM, 1,000,000 x 20, blobs of spread {spread}", ours, theirs, "one run of k-means")
        ten = timed(partial(KMeans(10, n_init=10, random_state=0).fit, X))[1]
        show(f"IMM, 1,000,000 x 20, blobs of spread {spread}", ours, ten, "k-means with n_init=10")


def trees():
    X = load_digits().data
    cw.ThresholdTree(3).fit(X[:100])
    for method in ("imm", "exgreedy", "exshallow", "best"):
        tree, seconds = timed(partial(cw.ThresholdTree(10, method=method).fit, X))
        print(f"{method:9} on the digits, with its k-means: {seconds:.2f} s, cost ratio {tree.cost_ratio_:.4f}")


def classix():
    cases = [(500_000, 10, 0.3, "distance"), (1_000_000, 2, 0.02, "distance"), (30_000, 50, 0.2, "distance")]
    for n_rows, width, radius, merging in [*cases, (20_000, 2, 0.05, "density")]:
        X, _ = make_blobs(n_rows, n_features=width, centers=10, random_state=1)
        ours, peer = cw.CLASSIX(radius, 5, merging), CLASSIX(radius=radius, minPts=5, group_merging=merging, verbose=0)
        seconds = best_of(partial(ours.fit, X)), best_of(partial(peer.fit, X), 1)
        agreement = adjusted_rand_score(ours.labels_, peer.labels_)
        show(f"CLASSIX, {n_rows:,} x {width}, {merging}, adjusted Rand {agreement:.3f}", *seconds, "classixclustering")


def main():
    for benchmark in (iris, shapes, boxes, imm, trees, classix):
        benchmark()


if __name__ == "__main__":
    main()

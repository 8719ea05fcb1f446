"""Checklists beside boxes: the time, which should stay within three times, and the F1 on held-out rows."""

from functools import partial

import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import f1_score
from timing import best_of

import clusterwhy as cw

# Rows, columns and clusters.
SHAPES = ((500, 10, 4), (10_000, 20, 8), (30_000, 20, 100), (1_000_000, 20, 10), (700, 800, 10), (20_000, 300, 20))
HELD_OUT = 5000


def measure(form, X, y):
    describe = partial(cw.describe, X[HELD_OUT:], y[HELD_OUT:], form=form)
    scores = [f1_score(y[:HELD_OUT] == label, rule.covers(X[:HELD_OUT])) for label, rule in describe().items()]
    return best_of(describe), np.mean(scores)


def main():
    for n_rows, width, n_clusters in SHAPES:
        X, y = make_blobs(HELD_OUT + n_rows, width, centers=n_clusters, cluster_std=6, random_state=0)
        (box_time, box_f1), (time, f1) = measure("box", X, y), measure("checklist", X, y)
        shape = f"{n_rows:,} x {width}, {n_clusters} clusters"
        print(f"{shape:30} {time:6.3f} s, {time / box_time:.2f} times boxes'   F1 {f1:.3f}, boxes' {box_f1:.3f}")


if __name__ == "__main__":
    main()

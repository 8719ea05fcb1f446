"""How well ``explain`` finds the clusters of generated tables, and whether it says so where there are none.

usage: python benchmarks/automatic.py [METHOD] [FIRST_SEED] [TABLES_OF_EACH_KIND]
"""

import sys
import time

import numpy as np
import polars as pl
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import clusterwhy as cw


def _centres(rng, k, width, gap):
    """Random centres, no two of them closer than ``gap``."""
    centres, reach = [np.zeros(width)], gap / 4
    while len(centres) < k:
        trial = rng.uniform(-reach, reach, width)
        if np.linalg.norm(centres - trial, axis=1).min() >= gap:
            centres.append(trial)
        else:
            reach *= 1.003
    return np.array(centres)


def _blobs(rng, k, width, gap, shares=None):
    truth = rng.choice(k, max(int(rng.integers(200, 1200)), 40 * k), p=shares)
    return _centres(rng, k, width, gap)[truth] + rng.normal(size=(len(truth), width)), truth


def overlapping(rng):
    return _blobs(rng, rng.integers(2, 9), rng.choice([2, 3, 6, 15]), rng.uniform(3.2, 4.5))


def many(rng):
    return _blobs(rng, rng.integers(10, 31), rng.choice([2, 2, 5, 20]), rng.uniform(4.5, 8))


def unequal(rng):
    k = rng.integers(2, 7)
    shares = np.geomspace(1, rng.uniform(0.04, 0.15), k)
    X, truth = _blobs(rng, k, rng.choice([2, 3, 8]), 8, shares / shares.sum())
    return X + rng.normal(size=X.shape) * rng.uniform(0, 1.2, k)[truth, None], truth


def stretched(rng):
    k, width = rng.integers(2, 7), rng.choice([2, 3, 6])
    X, truth = _blobs(rng, k, width, rng.uniform(6, 9))
    return X @ (np.eye(width) + rng.normal(size=(width, width)) * 0.6), truth


def spirals(rng):
    k, n = rng.integers(2, 4), rng.integers(400, 1200)
    truth, along = rng.integers(k, size=n), np.sqrt(rng.uniform(0.05, 1, n))
    angle = along * rng.uniform(5, 9) + 2 * np.pi * truth / k
    return np.c_[np.cos(angle), np.sin(angle)] * along[:, None] + rng.normal(size=(n, 2)) * 0.015, truth


def rings(rng):
    k, n = rng.integers(2, 5), rng.integers(600, 1500)
    truth, angle = rng.integers(k, size=n), rng.uniform(0, 2 * np.pi, n)
    radius = truth + rng.choice([0.0, 1.0]) + rng.normal(size=n) * rng.uniform(0.04, 0.11)
    return np.c_[np.cos(angle), np.sin(angle)] * radius[:, None], truth


def moons(rng):
    n, noise, seed = int(rng.integers(300, 1200)), rng.uniform(0.04, 0.11), int(rng.integers(1000))
    if rng.random() < 0.3:
        return make_circles(n, noise=noise * 0.7, factor=0.5, random_state=seed)
    return make_moons(n, noise=noise, random_state=seed)


def assorted(rng):
    """Bars, squares, arcs and blobs side by side."""
    parts = []
    for centre in _centres(rng, rng.integers(3, 8), 2, 3.0):
        n, turn = rng.integers(60, 260), rng.uniform(0, 2 * np.pi)
        along, blur = rng.uniform(-1, 1, n), rng.normal(size=(n, 2))
        forms = [
            np.outer(along * 1.4, [np.cos(turn), np.sin(turn)]) + blur * 0.08,
            rng.uniform(-1, 1, (n, 2)),
            np.c_[np.cos(turn + 2 * along), np.sin(turn + 2 * along)] * 1.2 + blur * 0.07,
            blur * rng.uniform(0.15, 0.5),
        ]
        parts.append(centre + forms[rng.integers(len(forms))])
    return np.vstack(parts), np.repeat(range(len(parts)), [len(part) for part in parts])


def noise_columns(rng):
    X, truth = _blobs(rng, rng.integers(2, 5), rng.integers(1, 4), 7)
    return np.c_[X, rng.normal(size=(len(X), rng.integers(5, 40))), rng.random((len(X), 3))], truth


def _answers(rng, truth, width, sharpness):
    columns = {}
    for at in range(width):
        odds = rng.dirichlet(np.full(rng.integers(2, 6), 1 / sharpness), truth.max() + 1).cumsum(axis=1)
        columns[f"q{at}"] = np.array(list("abcdef"))[(rng.random((len(truth), 1)) > odds[truth]).sum(axis=1)]
    return columns


def latent_classes(rng):
    truth = rng.integers(rng.integers(2, 7), size=rng.integers(300, 1200))
    return _answers(rng, truth, rng.integers(8, 25), rng.uniform(1.5, 3)), truth


def mixed_missing(rng):
    X, truth = _blobs(rng, rng.integers(2, 7), rng.integers(3, 8), rng.uniform(4, 6))
    X[:, 0] = np.exp(X[:, 0] / 2)
    X[rng.random(X.shape) < rng.uniform(0.03, 0.15)] = np.nan
    return {f"x{at}": values for at, values in enumerate(X.T)} | _answers(rng, truth, rng.integers(2, 6), 2), truth


def no_groups(rng):
    n, width = rng.choice([100, 300, 1000]), rng.choice([1, 2, 3, 6, 15])
    normal = rng.normal(size=(n, width)) + rng.normal(size=(n, 1)) * rng.choice([0, 1])
    forms = [normal, np.exp(normal), rng.random((n, width)), rng.exponential(size=(n, width)), np.round(normal)]
    columns = {f"x{at}": values for at, values in enumerate(forms[rng.integers(len(forms))].T)}
    return columns | _answers(rng, np.zeros(n, int), rng.choice([0, 2]), 0.3), np.zeros(n, int)


SHAPES = (spirals, rings, moons, assorted)
KINDS = (overlapping, many, unequal, stretched, *SHAPES, noise_columns, latent_classes, mixed_missing, no_groups)


def generate(kind, seed):
    table, truth = kind(np.random.default_rng([KINDS.index(kind), seed]))
    return pl.DataFrame(table), truth


def main(method="auto", first_seed=1000, count=5):
    for kind in KINDS:
        scores, weak, start = [], [], time.process_time()
        for seed in range(int(first_seed), int(first_seed) + int(count)):
            table, truth = generate(kind, seed)
            found = cw.explain(table, method=method)
            scores.append(adjusted_rand_score(truth, found.labels))
            weak.append(found.summary.structure.is_weak)
        seconds = (time.process_time() - start) / len(scores)
        print(f"{kind.__name__:15} adjusted Rand {np.mean(scores):.2f}  weak {np.mean(weak):4.0%}  {seconds:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""BEEF's optimal solver beside aspBEEF's published times, on real tables, and beside the heuristic.

usage: python benchmarks/beef.py [SECONDS]      the time limit for each table of ../shared/cases, 12 by default
"""

import sys
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs
from timing import best_of, peak_megabytes, timed

from clusterwhy import BEEF

CASES = Path(__file__).resolve().parents[2] / "shared" / "cases"

# Seconds with free and with fixed features, by rows and features, from beeftimes.csv in the aspBEEF repository.
# Its authors timed their approximate mode, on their own computer, with random rows and random fixed features.
PUBLISHED = {
    (60, 2): (1.1288, 0.7253),
    (60, 3): (1.1103, 0.6995),
    (60, 4): (0.5443, 0.5700),
    (90, 2): (3.4666, 1.6238),
    (90, 3): (2.5741, 1.3963),
    (90, 4): (1.3596, 1.1760),
    (150, 2): (27.7299, 5.5057),
    (150, 3): (28.8644, 5.9140),
    (150, 4): (7.7072, 6.1569),
}


def seconds_to_prove(X, y, width, choices, approximate):
    """The mean over the choices of fixed features."""
    models = [BEEF(3, width, fixed, approximate=approximate) for fixed in choices]
    seconds = np.mean([best_of(partial(model.fit, X, y), 2) for model in models])
    assert all(model.cost_ == model.bound_ for model in models)
    return seconds


def published_table():
    flowers = load_iris(as_frame=True).data
    print("Iris, 3 boxes, in seconds\nrows features         aspBEEF  approximate  all cuts")
    for (n_rows, width), theirs in PUBLISHED.items():
        X = flowers.sample(n_rows, random_state=0)
        y = KMeans(3, n_init=10, random_state=0).fit_predict(X)
        for name, choices, published in zip(
            ("free", "fixed"), ([()], list(combinations(X, width))), theirs, strict=True
        ):
            ours = [seconds_to_prove(X, y, width, choices, approximate) for approximate in (True, False)]
            print(f"{n_rows:4} {width} {name:6} {published:15.2f} {ours[0]:12.3f} {ours[1]:9.3f}", flush=True)


def real_tables(time_limit):
    """The heuristic gets the optimal boxes' features, and their shares as thresholds. So it could fall short by 0."""
    print("\nTwo free features, and as many boxes as clusters")
    for path in sorted(CASES.glob("*.parquet")):
        case = pd.read_parquet(path)
        X, y = case.drop(columns=["cluster", "held_out"]), case.cluster
        best, seconds = timed(partial(BEEF(solver="optimal", time_limit=time_limit).fit, X, y))
        held = best.shares_.inclusion
        rough = BEEF(len(best.boxes_), 2, best.rules_.columns, min_purity=1, max_overlap=0, min_inclusion=held)
        purity, overlap, inclusion = rough.fit(X, y).shares_
        default, default_seconds = timed(partial(BEEF().fit, X, y))
        print(
            f"{path.stem:12} {X.shape!s:12} {len(best.boxes_):2} boxes {seconds:5.1f} s "
            f"{'proved' if best.optimal_ else f'open by {best.cost_.exclusion - best.bound_.exclusion} rows':18} "
            f"hold {held:5.1%}   heuristic falls short by {1 - purity + overlap + max(held - inclusion, 0):.3f}   "
            f"default: {default.solver_}, {default_seconds:.1f} s, {default.score(X, y):.0%} right",
            flush=True,
        )


def million_rows():
    X, y = make_blobs(1_000_000, 20, centers=8, cluster_std=3, random_state=0)
    fit = partial(BEEF(solver="heuristic").fit, X, y)
    model, seconds = timed(fit)
    print(f"\nThe heuristic on {X.shape}: {seconds:.1f} s, {peak_megabytes(fit):.0f} MB, {model.shares_}")


def main():
    BEEF().fit(*load_iris(return_X_y=True))  # Loads the compiled code.
    published_table()
    real_tables(float(sys.argv[1]) if len(sys.argv) > 1 else 12)
    million_rows()


if __name__ == "__main__":
    main()

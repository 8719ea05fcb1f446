"""A scorecard's time against a rule list's, at the default sizes and within budgets. The aim is at most twice."""

import time

from sklearn.datasets import make_blobs

import clusterwhy as cw

SHAPES = [(200, 3), (200, 10), (1000, 5), (10_000, 10), (100_000, 10), (1_000_000, 10), (20_000, 100)]


def cpu_time(model, X, y):
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def main():
    warm = make_blobs(200, random_state=0)
    cw.Scorecard().fit(*warm)
    cw.RuleList().fit(*warm)
    for n_rows, n_clusters in SHAPES:
        X, y = make_blobs(n_rows, n_features=20, centers=n_clusters, cluster_std=5, random_state=0)
        for name, columns, comparisons in (("default", None, None), ("budget", 8, 2 * n_clusters)):
            ours, theirs = cpu_time(cw.Scorecard(columns), X, y), cpu_time(cw.RuleList(comparisons), X, y)
            title = f"{n_rows:,} rows, {n_clusters} clusters, {name}"
            print(f"{title:40} {ours:6.2f} s   rule list {theirs:6.2f} s   {ours / theirs:.2f} of its time", flush=True)


if __name__ == "__main__":
    main()

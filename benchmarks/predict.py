"""``predict`` against a scikit-learn tree of as many splits, on a million rows and on one."""

import timeit

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs
from sklearn.tree import DecisionTreeClassifier
from timing import best_of, show

import clusterwhy as cw


def main():
    X, y = make_blobs(1_000_000, n_features=20, centers=10, cluster_std=5, random_state=0)
    frame = pd.DataFrame(X, columns=[f"column {at}" for at in range(20)])
    for budget in (10, 20, 60):
        for name, table in (("float64 array", X), ("float32 array", X.astype(np.float32)), ("pandas", frame)):
            compare(name, table, y, budget)


def compare(name, table, y, budget):
    rules = cw.RuleList(max_comparisons=budget).fit(table[:20_000], y[:20_000]).rules_
    tree = DecisionTreeClassifier(max_leaf_nodes=rules.n_comparisons + 1, random_state=0)
    tree.fit(table[:20_000], y[:20_000])
    title = f"{rules.n_comparisons} comparisons, {name}"
    show(f"{title}, a million rows", *(best_of(lambda m=m: m.predict(table), 5) for m in (rules, tree)), "tree")
    rows = [table[at : at + 1] for at in range(100)]

    def for_one_row(model):
        return min(timeit.repeat(lambda: [model.predict(row) for row in rows], number=1, repeat=7)) / len(rows)

    show(f"{title}, one row", for_one_row(rules), for_one_row(tree), "tree")


if __name__ == "__main__":
    main()

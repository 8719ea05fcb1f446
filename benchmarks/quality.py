"""How good and how steady the rule list and the descriptions are: python benchmarks/quality.py

It reads the frozen clusterings in ../shared/cases, and Cluster-Explorer's recorded F1 in ../shared/peers.json.
"""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import clusterwhy as cw

SHARED = Path(__file__).resolve().parents[2] / "shared"


def errors(X, y, held_out):
    """Of a list with two comparisons a cluster, and of the better CART with as many splits, twice and three times."""
    budget, encoded = 2 * y.nunique(), pd.get_dummies(X, dtype=float)
    encoded = encoded.fillna(encoded.median())

    def error(model, table):
        return 1 - model.fit(table[~held_out], y[~held_out]).score(table[held_out], y[held_out])

    def cart(splits):
        trees = (
            DecisionTreeClassifier(criterion=c, max_leaf_nodes=splits + 1, random_state=0) for c in ("gini", "entropy")
        )
        return min(error(tree, encoded) for tree in trees)

    return [error(cw.RuleList(budget), X), *(cart(times * budget) for times in (1, 2, 3))]


def agreement(runs):
    """How often two runs describe a cluster by the same columns."""
    return np.mean([set(a[label].columns) == set(b[label].columns) for a, b in combinations(runs, 2) for label in a])


def measure(case):
    X, y, held_out = case.drop(columns=["cluster", "held_out"]), case.cluster, case.held_out.to_numpy()
    splits = [train_test_split(case.index, test_size=0.3, stratify=y, random_state=seed)[1] for seed in range(5)]
    others = [case.index.isin(rows) for rows in splits]
    found = cw.describe(X[~held_out], y[~held_out])
    return [
        *errors(X, y, held_out),
        *np.mean([errors(X, y, rows) for rows in others], axis=0),
        np.mean([f1_score(y[held_out] == label, rule.covers(X[held_out])) for label, rule in found.items()]),
        agreement([cw.describe(X, y, random_state=seed) for seed in range(5)]),
        agreement([cw.describe(X[~rows], y[~rows]) for rows in others]),
    ]


def main():
    errors_of = [f"{split} {model}" for split in ("frozen", "other") for model in ("list", "1x", "2x", "3x")]
    rows = {path.stem: measure(pd.read_parquet(path)) for path in sorted((SHARED / "cases").glob("*.parquet"))}
    table = pd.DataFrame.from_dict(rows, "index", columns=[*errors_of, "F1", "across seeds", "across resamples"])
    table["Cluster-Explorer"] = pd.Series(json.loads((SHARED / "peers.json").read_text())["cluster_explorer_f1"])
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()

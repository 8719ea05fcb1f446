"""tree_shap beside shap and the boosting libraries' own contributions, and the surrogate beside a full forest."""

from functools import partial

import lightgbm
import numpy as np
import shap
import xgboost
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from timing import best_of, peak_megabytes, show, timed

from clusterwhy import tree_shap
from clusterwhy.attribution.surrogate import fit_surrogate
from clusterwhy.data.labels import read_labels
from clusterwhy.data.loading import load_table
from clusterwhy.support.threads import n_threads


def problem(n_rows, width=20, n_classes=7):
    options = {"n_informative": 10, "n_clusters_per_class": 1, "class_sep": 2, "random_state": 0}
    return make_classification(n_rows, width, n_classes=n_classes, **options)


def compare(name, model, X, peer, contributions, n_peer_rows):
    """Many rows, with the peer timed on some of them and scaled. Then one row, with the model already read."""
    read = tree_shap(model, X[:2]).model
    theirs = best_of(lambda: contributions(X[:n_peer_rows]), 2) * len(X) / n_peer_rows
    show(f"{name}, {len(X):,} rows", best_of(lambda: tree_shap(model, X), 2), theirs, peer)
    alone = best_of(lambda: contributions(X[:1]), 9)
    show(f"{name}, 1 row, model read before", best_of(lambda: tree_shap(read, X[:1]), 9), alone, peer)
    afresh = best_of(lambda: shap.TreeExplainer(model).shap_values(X[:1]))
    show(f"{name}, 1 row, model read now", best_of(lambda: tree_shap(model, X[:1])), afresh, "shap")


def models():
    X, y = problem(5000)
    for name, model in (
        ("random forest", RandomForestClassifier(40, random_state=0)),
        ("histogram boosting", HistGradientBoostingClassifier(max_iter=30, random_state=0)),
    ):
        compare(name, model.fit(X, y), X, "shap", shap.TreeExplainer(model).shap_values, 128)
    for name, labels, depth in (("7 classes", y, 6), ("2 classes, depth 3", y % 2, 3)):
        trees = xgboost.XGBClassifier(max_depth=depth, n_jobs=n_threads()).fit(X, labels).get_booster()
        contributions = partial(xgboost_contributions, trees)
        compare(f"XGBoost, {name}", trees, X, "XGBoost", contributions, 1000)
        leaves = lightgbm.LGBMClassifier(max_depth=-1 if depth > 3 else depth, verbose=-1).fit(X, labels).booster_
        contributions = partial(leaves.predict, pred_contrib=True, num_threads=n_threads())
        compare(f"LightGBM, {name}", leaves, X, "LightGBM", contributions, 500)


def xgboost_contributions(booster, rows):
    return booster.predict(xgboost.DMatrix(rows), pred_contribs=True)


def memory():
    X, y = problem(200_000, n_classes=3)
    model = RandomForestClassifier(5, max_depth=6, random_state=0).fit(X[:2000], y[:2000])
    for rows in (X[:20_000], X):
        extra = peak_megabytes(partial(tree_shap, model, rows)) - 3 * rows.nbytes / 1e6
        print(f"memory beyond the result, {len(rows):,} rows: {extra:.1f} MB")


def surrogate():
    for shape in ((10_000, 20, 7), (1_000_000, 20, 7), (20_000, 20, 200), (5000, 2000, 7)):
        X, y = problem(*shape)
        table, labels = load_table(X).table, read_labels(y, len(y))
        _, seconds = timed(lambda table=table, labels=labels: fit_surrogate(table, labels).directions)
        print("drivers of {:,} rows, {:,} columns, {} clusters: {:.2f} s".format(*shape, seconds))
    X, y = problem(10_000)
    found = fit_surrogate(load_table(X).table, read_labels(y, len(y)))
    ours = [list(drivers)[:5] for drivers in found.drivers.values()]
    first, second = (top_five(RandomForestClassifier(n_jobs=-1, random_state=seed).fit(X, y), X) for seed in (0, 1))
    for name, tops in (("the surrogate", ours), ("a second full forest", second)):
        shared = np.mean([len(set(one) & set(other)) for one, other in zip(tops, first, strict=True)])
        print(f"of a full forest's top five columns for a cluster, {name} has {shared:.1f}")


def top_five(forest, X):
    strengths = np.abs(tree_shap(forest, X[::5]).values).mean(axis=0)
    return [[f"x{at}" for at in np.argsort(-strength)[:5]] for strength in strengths.T]


def main():
    models()
    memory()
    surrogate()


if __name__ == "__main__":
    main()

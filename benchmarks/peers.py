"""The main jobs beside the tools that analysts use for them. Every peer runs in full, on the same rows."""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import polars as pl
import shap
from cluster_explorer import Explainer
from inputs import Shape, make_case
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from timing import best_of, show, timed

import clusterwhy as cw


def forest_and_shap(case):
    forest = RandomForestClassifier(random_state=0, n_jobs=-1).fit(case.matrix, case.labels)
    return shap.TreeExplainer(forest).shap_values(case.matrix)


def explain_and_report(case, folder):
    cw.explain(case.table, case.labels).report(folder / "report.html")


def whole_job(folder):
    for rows in (200, 2000):
        case = make_case(Shape(rows=rows))
        ours, theirs = best_of(partial(explain_and_report, case, folder)), timed(partial(forest_and_shap, case))[1]
        show(f"explain with its report, {rows:,} rows", ours, theirs, "a forest and shap")


def descriptions():
    case = make_case(Shape(rows=2000))
    ours = best_of(partial(cw.describe, case.table, case.labels))
    theirs = timed(Explainer(case.table.to_pandas(), pd.Series(case.labels)).generate_explanations)[1]
    show("describe, 2,000 rows", ours, theirs, "Cluster-Explorer")


def rule_lists():
    """A tree needs twice as many splits as the list has comparisons to be as faithful."""
    for rows in (200, 20_000, 200_000):
        case, rules = make_case(Shape(rows=rows)), cw.RuleList(max_comparisons=12)
        tree = DecisionTreeClassifier(max_leaf_nodes=2 * 12 + 1)
        ours, theirs = (best_of(partial(model.fit, case.matrix, case.labels), 2) for model in (rules, tree))
        show(f"RuleList, {rows:,} rows", ours, theirs, "CART")


def reading(folder):
    path = folder / "table.csv"
    for shape in (Shape(rows=200), Shape(rows=1_000_000), Shape(rows=1_000_000, categories=0.8, gaps=0.1)):
        make_case(shape).table.write_csv(path)
        ours = best_of(partial(cw.read_table, path))
        name = f"read_table, {shape.rows:,} rows, {shape.categories:.0%} categories"
        for peer in (pd, pl):
            show(name, ours, best_of(partial(peer.read_csv, path)), peer.__name__)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        whole_job(Path(scratch))
        descriptions()
        rule_lists()
        reading(Path(scratch))

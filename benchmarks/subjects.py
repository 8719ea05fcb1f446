"""What benchmarks/everything.py times: each public function and command, and the baseline that it is set against."""

import io
import os
import pickle
import subprocess
import sys
import time
from functools import cached_property

import numpy as np
import pandas as pd
import polars as pl
from matplotlib import pyplot
from scipy.stats import ks_2samp
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.mixture import GaussianMixture
from sklearn.tree import DecisionTreeClassifier, export_text
from timing import best_of, timed

import clusterwhy as cw

# Baselines that learn run on at most this many rows, and are scaled up in proportion. That flatters them.
PEER_ROWS = 20_000
SHAP_ROWS = 8


class CentroidModel:
    """A black box that is quick to ask, and that keeps count of its own time."""

    def __init__(self, table, labels):
        points = self._points(table[:PEER_ROWS])
        self.centres = np.array([points[labels[:PEER_ROWS] == label].mean(axis=0) for label in np.unique(labels)])
        self.seconds = 0.0

    def _points(self, rows):
        some = rows[:, :20].with_columns(pl.col(pl.String).str.strip_prefix("level ").cast(pl.Float64))
        return some.fill_nan(0).fill_null(0).to_numpy()

    def __call__(self, rows):
        start = time.perf_counter()
        parts = (self._points(part) @ self.centres.T for part in rows.iter_slices(20_000))
        answers = np.concatenate([np.argmax(2 * part - np.square(self.centres).sum(axis=1), axis=1) for part in parts])
        self.seconds += time.perf_counter() - start
        return answers


class Bench:
    """One case, the things that subjects need made from it, and the baselines' seconds."""

    def __init__(self, case, folder):
        self.table, self.labels, self.matrix = case
        self.k, self.folder = len(np.unique(case.labels)), folder
        self.some, self.known = self.matrix[:PEER_ROWS], self.labels[:PEER_ROWS]
        self.scale = len(self.matrix) / len(self.some)
        self.model = CentroidModel(self.table, self.labels)

    @cached_property
    def explanation(self):
        return cw.explain(self.table, self.labels)

    @cached_property
    def saved(self):
        self.explanation.save(self.folder / "saved.json")
        return self.folder / "saved.json"

    @cached_property
    def csv(self):
        self.table.with_columns(segment=self.labels).write_csv(self.folder / "table.csv")
        return self.folder / "table.csv"

    @cached_property
    def _forest(self):
        """Ten of the recipe's hundred trees."""
        return timed(lambda: RandomForestClassifier(10, random_state=0).fit(self.some, self.known))

    @property
    def forest(self):
        return self._forest[0]

    @cached_property
    def tree(self):
        size = max(2, self.explanation.rules.n_comparisons + 1)
        return DecisionTreeClassifier(max_leaf_nodes=size).fit(self.some, self.known)

    @cached_property
    def cart(self):
        return self.scale * timed(lambda: DecisionTreeClassifier().fit(self.some, self.known))[1]

    @cached_property
    def shap_row(self):
        import shap

        explainer = shap.TreeExplainer(self.forest)
        return timed(lambda: explainer.shap_values(self.some[:SHAP_ROWS], check_additivity=False))[1] / SHAP_ROWS

    @cached_property
    def recipe(self):
        """A default forest, shap on every row, and a summary plot for each cluster."""
        import shap

        rows = self.some[:200, :20]
        plot = best_of(
            lambda: (shap.summary_plot(rows, rows, show=False), pyplot.savefig(io.BytesIO()), pyplot.close())
        )
        return 10 * (self.scale * self._forest[1] + len(self.matrix) * self.shap_row) + self.k * plot

    @cached_property
    def kmeans(self):
        return self.scale * timed(lambda: KMeans(self.k, n_init=10, random_state=0).fit(self.some))[1]

    @cached_property
    def mixture(self):
        kind = "full" if self.some.shape[1] < 500 else "diag"
        return self.kmeans + self.scale * timed(lambda: GaussianMixture(3, covariance_type=kind).fit(self.some))[1]

    @cached_property
    def small_trees(self):
        stump = DecisionTreeClassifier(max_depth=3)
        return self.k * self.scale * timed(lambda: stump.fit(self.some, self.known == 0))[1]

    @cached_property
    def classix(self):
        from classix import CLASSIX

        return self.scale * timed(lambda: CLASSIX(radius=0.5, minPts=5, verbose=0).fit(self.some))[1]

    @cached_property
    def pandas_read(self):
        return timed(lambda: pd.read_csv(self.csv))[1]

    @cached_property
    def pandas_write(self):
        frame = self.table[:PEER_ROWS].to_pandas()
        return self.scale * timed(lambda: frame.to_csv(self.folder / "pandas.csv"))[1]

    @cached_property
    def tests_of_drift(self):
        columns = self.matrix.T[: max(1, len(self.explanation.rules.columns))]
        return timed(lambda: [ks_2samp(column, column[::-1], method="asymp") for column in columns])[1]

    @cached_property
    def imports(self):
        return timed(lambda: python("-c", "import pandas, sklearn.ensemble"))[1]

    def command(self, *arguments, cold=False):
        """A cold run has to compile, having an empty cache."""
        cache = {"NUMBA_CACHE_DIR": str(self.folder / f"cache{time.time_ns()}")} if cold else {}
        python("-m", "clusterwhy", *arguments, **cache)


def python(*arguments, **settings):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, env=os.environ | settings)


def seconds(work):
    return lambda b: best_of(lambda: work(b))


def _report(b, labels):
    cw.explain(b.table, labels).report(b.folder / "report.html")


def _explain_command(b, cold=False):
    b.command("explain", b.csv, "--labels", "segment", "-o", b.folder / "report.html", cold=cold)


def _exports(b):
    rules = b.explanation.rules
    return rules.to_sql(), rules.to_python(), rules.to_prolog(), rules.to_asp()


def _numeric(b):
    return lambda rows: b.model(rows) + 0.5


def _fitted(method):
    return lambda b: method(b.model, output="label").fit(b.table)


BASELINES = {
    "the recipe": lambda b: b.recipe,
    "k-means and the recipe": lambda b: b.kmeans + b.recipe,
    "a small tree a cluster": lambda b: b.small_trees,
    "CART": lambda b: b.cart,
    "ten CARTs": lambda b: 10 * b.cart,
    "a tree's predict": seconds(lambda b: b.tree.predict(b.matrix)),
    "shap": lambda b: min(len(b.matrix), 1000) * b.shap_row,
    "the recipe's forest, one row": lambda b: 10 * b.shap_row,
    "pandas.read_csv": lambda b: b.pandas_read,
    "pickling the recipe's forest": lambda b: 10 * timed(lambda: pickle.loads(pickle.dumps(b.forest)))[1],
    "export_text, four times": lambda b: 4 * seconds(lambda b: export_text(b.tree, max_depth=99))(b),
    "a KS test a column": lambda b: b.tests_of_drift,
    "a pandas crosstab a rule": lambda b: len(b.explanation.rules) * timed(lambda: pd.crosstab(b.labels, b.labels))[1],
    "k-means and a mixture": lambda b: b.mixture,
    "ten of those": lambda b: 10 * b.mixture,
    "k-means and CART": lambda b: b.kmeans + b.cart,
    "classixclustering": lambda b: b.classix,
    "a script of the recipe": lambda b: b.imports + b.pandas_read + b.recipe,
    "a pandas script": lambda b: b.imports + b.pandas_read,
    "a pandas script that writes": lambda b: b.imports + b.pandas_read + b.pandas_write,
    "a pandas script with CART": lambda b: b.imports + b.pandas_read + b.cart,
    "importing scikit-learn": lambda b: b.imports,
}

# Name, baseline, what must be made beforehand, and the work.
SUBJECTS = [
    ("explain, report", "the recipe", (), lambda b: _report(b, b.labels)),
    ("explain without labels, report", "k-means and the recipe", (), lambda b: _report(b, None)),
    ("describe", "a small tree a cluster", (), lambda b: cw.describe(b.table, b.labels)),
    ("RuleList", "CART", (), lambda b: cw.RuleList().fit(b.table, b.labels)),
    ("predict", "a tree's predict", ("tree",), lambda b: b.explanation.predict(b.table)),
    (
        "why, why_not",
        "the recipe's forest, one row",
        ("saved",),
        lambda b: (b.explanation.why(1), b.explanation.why_not(1, 0)),
    ),
    ("tree_shap", "shap", ("forest",), lambda b: cw.tree_shap(b.forest, b.matrix[:1000])),
    ("read_table", "pandas.read_csv", ("csv",), lambda b: cw.read_table(b.csv)),
    (
        "save, load",
        "pickling the recipe's forest",
        ("saved",),
        lambda b: (b.explanation.save(b.saved), cw.load(b.saved)),
    ),
    ("four exports", "export_text, four times", ("tree",), _exports),
    ("check", "a KS test a column", ("saved",), lambda b: b.explanation.check(b.table, b.labels)),
    ("audit", "a pandas crosstab a rule", ("tree",), lambda b: cw.audit(b.explanation.rules, b.table, "v0")),
    ("ExACT", "k-means and a mixture", (), lambda b: cw.ExACT().fit(b.table)),
    ("CREAM", "k-means and a mixture", (), lambda b: cw.CREAM().fit(b.table)),
    ("OrCHiD", "ten of those", (), lambda b: cw.OrCHiD(cw.CREAM()).fit(b.table)),
    ("ThresholdTree", "k-means and CART", (), lambda b: cw.ThresholdTree(b.k).fit(b.table)),
    ("CLASSIX", "classixclustering", (), lambda b: cw.CLASSIX(0.5, 5).fit(b.matrix)),
    ("BEEF, heuristic", "CART", (), lambda b: cw.BEEF(solver="heuristic").fit(b.table, b.labels)),
    ("extract", "CART", (), lambda b: cw.extract(b.model, b.table, output="label")),
    *(
        (name, "CART", (), _fitted(getattr(cw, name)))
        for name in ("REAL", "Trepan", "CART", "ITER", "GridEx", "CReEPy")
    ),
    ("GridREx", "CART", (), lambda b: cw.GridREx(_numeric(b)).fit(b.table)),
    ("PEDRO", "ten CARTs", (), lambda b: cw.PEDRO(cw.GridEx(b.model, output="label")).fit(b.table)),
    ("CRASH", "ten CARTs", (), lambda b: cw.CRASH(cw.CReEPy(b.model, output="label")).fit(b.table)),
    ("compare", "ten CARTs", (), lambda b: cw.compare(b.model, b.table, output="label")),
    ("$ explain -o", "a script of the recipe", ("csv",), _explain_command),
    ("$ explain -o, cold", "a script of the recipe", ("csv",), lambda b: _explain_command(b, cold=True)),
    ("$ why", "a pandas script", ("csv", "saved"), lambda b: b.command("why", b.saved, b.csv, "--row", 2)),
    (
        "$ apply",
        "a pandas script that writes",
        ("csv", "saved"),
        lambda b: b.command("apply", b.saved, b.csv, "-o", b.folder / "out.csv"),
    ),
    ("$ check", "a pandas script", ("csv", "saved"), lambda b: b.command("check", b.saved, b.csv)),
    ("$ export", "importing scikit-learn", ("saved",), lambda b: b.command("export", b.saved, "--to", "sql")),
    (
        "$ extract",
        "a pandas script with CART",
        ("csv",),
        lambda b: b.command("extract", b.csv, "--predictions", "segment", "--outcome", "label"),
    ),
]

"""What benchmarks/everything.py times: each public function and command."""

import subprocess
import sys
import time
from functools import cached_property

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier

import clusterwhy as cw

MODEL_ROWS = 20_000  # The models that are explained learn from so many rows.


class CentroidModel:
    """A black box that is quick to ask, and that keeps count of its own time."""

    def __init__(self, table, labels):
        points = self._points(table[:MODEL_ROWS])
        self.centres = np.array([points[labels[:MODEL_ROWS] == label].mean(axis=0) for label in np.unique(labels)])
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
    """One case, and the things that subjects need made from it."""

    def __init__(self, case, folder):
        self.table, self.labels, self.matrix = case
        self.k, self.folder = len(np.unique(case.labels)), folder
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
    def forest(self):
        forest = RandomForestClassifier(10, random_state=0, n_jobs=-1)
        return forest.fit(self.matrix[:MODEL_ROWS], self.labels[:MODEL_ROWS])


def _report(b, labels, **settings):
    cw.explain(b.table, labels, **settings).report(b.folder / "report.html")


def _exports(b):
    rules = b.explanation.rules
    return rules.to_sql(), rules.to_python(), rules.to_prolog(), rules.to_asp(), rules.to_excel(b.folder / "tool.xlsx")


def _fitted(method):
    return lambda b: method(b.model, output="label").fit(b.table)


def _command(line):
    """``line`` is as typed, with the bench's files in braces."""

    def run(b):
        files = {"csv": b.csv, "saved": b.folder / "saved.json", "out": b.folder / "out"}
        arguments = [word.format(**files) for word in line.split()]
        subprocess.run([sys.executable, "-m", "clusterwhy", *arguments], check=True, capture_output=True)

    return run


# Name, what must be made beforehand, and the work.
SUBJECTS = [
    ("explain, report", (), lambda b: _report(b, b.labels)),
    ("explain without labels, report", (), lambda b: _report(b, None)),
    ("explain with weights, report", (), lambda b: _report(b, b.labels, weights=1 + np.arange(len(b.labels)) % 3)),
    ("describe", (), lambda b: cw.describe(b.table, b.labels)),
    ("describe, checklists", (), lambda b: cw.describe(b.table, b.labels, form="checklist")),
    ("RuleList", (), lambda b: cw.RuleList().fit(b.table, b.labels)),
    ("Scorecard", (), lambda b: cw.Scorecard().fit(b.table, b.labels)),
    ("merge", ("explanation",), lambda b: b.explanation.merge([0, 1])),
    ("split", ("explanation",), lambda b: b.explanation.split(0)),
    ("contrast", ("saved",), lambda b: b.explanation.contrast(0)),
    ("report as a workbook", ("saved",), lambda b: b.explanation.report(b.folder / "report.xlsx")),
    ("predict", ("explanation",), lambda b: b.explanation.predict(b.table)),
    ("why, why_not", ("saved",), lambda b: (b.explanation.why(1), b.explanation.why_not(1, 0))),
    ("check", ("saved",), lambda b: b.explanation.check(b.table, b.labels)),
    ("audit", ("explanation",), lambda b: cw.audit(b.explanation.rules, b.table, "v0")),
    ("save, load", ("saved",), lambda b: (b.explanation.save(b.saved), cw.load(b.saved))),
    ("five exports", ("explanation",), _exports),
    ("read_table", ("csv",), lambda b: cw.read_table(b.csv)),
    ("tree_shap of 1,000 rows", ("forest",), lambda b: cw.tree_shap(b.forest, b.matrix[:1000])),
    ("ExACT", (), lambda b: cw.ExACT().fit(b.table)),
    ("CREAM", (), lambda b: cw.CREAM().fit(b.table)),
    ("OrCHiD", (), lambda b: cw.OrCHiD(cw.CREAM()).fit(b.table)),
    ("ThresholdTree", (), lambda b: cw.ThresholdTree(b.k).fit(b.table)),
    ("CLASSIX", (), lambda b: cw.CLASSIX().fit(b.matrix)),
    ("BEEF, heuristic", (), lambda b: cw.BEEF(solver="heuristic").fit(b.table, b.labels)),
    ("extract", (), lambda b: cw.extract(b.model, b.table, output="label")),
    *((name, (), _fitted(getattr(cw, name))) for name in ("REAL", "Trepan", "CART", "ITER", "GridEx", "CReEPy")),
    ("GridREx", (), lambda b: cw.GridREx(lambda rows: b.model(rows) + 0.5).fit(b.table)),
    ("PEDRO", (), lambda b: cw.PEDRO(cw.GridEx(b.model, output="label")).fit(b.table)),
    ("CRASH", (), lambda b: cw.CRASH(cw.CReEPy(b.model, output="label")).fit(b.table)),
    ("compare", (), lambda b: cw.compare(b.model, b.table, output="label")),
    ("$ explain -o", ("csv",), _command("explain {csv} --labels segment -o {out}.html")),
    ("$ why", ("csv", "saved"), _command("why {saved} {csv} --row 2")),
    ("$ apply", ("csv", "saved"), _command("apply {saved} {csv} -o {out}.csv")),
    ("$ check", ("csv", "saved"), _command("check {saved} {csv}")),
    ("$ export", ("csv", "saved"), _command("export {saved} --to sql")),
    ("$ extract", ("csv",), _command("extract {csv} --predictions segment --outcome label")),
]

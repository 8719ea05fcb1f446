"""``explain`` and its report on 2,000 rows by 20,000 columns. Peak memory should rise by at most three times the table.

Each case runs in a process of its own. A smaller width can be given as an argument.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from timing import timed

import clusterwhy as cw
from clusterwhy.cli.app import main as command

N_ROWS, WIDTH, N_CLUSTERS = 2000, 20_000, 5
FORMS = ("numpy", "pandas", "polars", "parquet")


def make_table(form, width):
    """Every column differs a little between the clusters. No form is a copy of another, which would raise the peak."""
    rng = np.random.default_rng(0)
    labels = rng.integers(N_CLUSTERS, size=N_ROWS)
    values = np.empty((N_ROWS, width), order="C" if form == "numpy" else "F")
    for column in values.T:
        column[:] = rng.normal(rng.normal(0, 0.5, N_CLUSTERS)[labels])
    if form == "pandas":
        return pd.DataFrame(values, copy=False), labels
    return values if form == "numpy" else pl.DataFrame({f"x{at}": x for at, x in enumerate(values.T)}), labels


def explain(form, table, labels, folder):
    if form == "parquet":
        command(["explain", table, "-o", f"{folder}/report.html", *labels])
    else:
        cw.explain(table, labels).report(f"{folder}/report.html")


def inputs(form, has_labels, width, folder):
    if form == "parquet":
        return f"{folder}/{width}.parquet", ["--labels", "cluster"] if has_labels else ["--exclude", "cluster"]
    table, labels = make_table(form, width)
    return table, labels if has_labels else None


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(form, has_labels, width, folder):
    explain(form, *inputs(form, has_labels, 100, folder), folder)  # Loads the libraries and the kernels.
    table, labels = inputs(form, has_labels, width, folder)
    before = peak_bytes()
    _, seconds = timed(lambda: explain(form, table, labels, folder))
    rise, case = (peak_bytes() - before) / (8 * N_ROWS * width), "with labels" if has_labels else "without"
    print(f"{form:8} {case:12} {seconds:5.0f} s, {rise:.1f} times the table", file=sys.stderr)


def write_files(width, folder):
    for size in (100, width):
        table, labels = make_table("polars", size - 1)
        table.with_columns(cluster=labels).write_parquet(Path(folder, f"{size}.parquet"))


def main(width=WIDTH, *forms):
    def run(*arguments):
        script = f"import wide; wide.{arguments[0]}{(*arguments[1:], int(width), folder)}"
        subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, stdout=subprocess.DEVNULL, check=True)

    with tempfile.TemporaryDirectory() as folder:
        run("write_files")
        for form in forms or FORMS:
            for has_labels in (True, False):
                run("measure", form, has_labels)


if __name__ == "__main__":
    main(*sys.argv[1:])

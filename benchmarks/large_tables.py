"""``explain`` and ``apply`` on a folder of Parquet files, against one scan by polars. Usage: large_tables.py [ROWS]

Each step runs in a process of its own, which reports its time after imports and its peak memory.
With ``spark`` in place of a number, a cluster of two executors must give the same counts as polars.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from timing import best_of, show, timed

import clusterwhy as cw

ROWS_IN_A_FILE = 1_000_000
N_CLUSTERS = 8


def write_table(folder, n_rows):
    """20 columns of measurements to three decimals. The last cluster has one row in 100,000."""
    rng = np.random.default_rng(0)
    centres = rng.uniform(-10, 10, (N_CLUSTERS, 20))
    centres[-1, 0] = 40
    shares = np.append(rng.dirichlet([5] * (N_CLUSTERS - 1)) * (1 - 1e-5), 1e-5)
    folder.mkdir()
    for start in range(0, n_rows, ROWS_IN_A_FILE):
        labels = rng.choice(N_CLUSTERS, min(ROWS_IN_A_FILE, n_rows - start), p=shares)
        columns = {f"x{at}": rng.normal(centres[labels, at], 4).round(3) for at in range(20)}
        pl.DataFrame(columns | {"segment": labels}).write_parquet(folder / f"{start:012}.parquet")


STEPS = {
    "scan": lambda root: pl.scan_parquet(root / "table").select(pl.all().sum()).collect(engine="streaming"),
    "explain": lambda root: cw.explain(root / "table", "segment").rules.save(root / "rules.json"),
    "scan and write": lambda root: pl.scan_parquet(root / "table").sink_parquet(root / "out.parquet"),
    "apply": lambda root: cw.load(root / "rules.json").apply(root / "table", root / "out.parquet"),
}


def run_step(name, root):
    import resource

    if name in ("explain", "apply"):  # Imports, and loading the compiled code.
        few = pl.scan_parquet(root / "table").head(4000).collect()
        cw.explain(few, "segment").rules.apply(few)
    # A first read may come from the disk and not from its cache, which would flatter whichever step runs second.
    repeats, start = 3 if name in ("scan", "explain") else 1, time.process_time()
    seconds = best_of(lambda: STEPS[name](root), repeats)
    on_cores = (time.process_time() - start) / repeats
    (root / "out.parquet").unlink(missing_ok=True)
    print(json.dumps([seconds, on_cores, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20]))


def measured(name, root):
    run = subprocess.run([sys.executable, __file__, name, root], check=True, stdout=subprocess.PIPE)
    return json.loads(run.stdout)


def against_polars(root, n_rows):
    for ours, theirs in (("explain", "scan"), ("apply", "scan and write")):
        (base, base_cpu, base_memory), (seconds, cpu, memory) = measured(theirs, root), measured(ours, root)
        show(f"{ours}, {n_rows:,} rows x 20", seconds, base, theirs)
        print(f"  {seconds / base:.2f} times as long, {cpu / base_cpu:.2f} times the CPU time")
        print(f"  {memory:.2f} GB at most, against {base_memory:.2f} GB")


def against_spark(root):
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}
    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.driver.host": "127.0.0.1"}
    spark = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    try:
        frame, lazy = spark.read.parquet(str(root / "table")), pl.scan_parquet(root / "table")
        found, seconds = timed(lambda: cw.explain(frame, "segment"))
        n_executors = spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() - 1
        assert n_executors == 2, n_executors
        by_polars = found.check(lazy, "segment")
        assert by_polars == found.check(frame, "segment")
        assert [(rule.n_rows, rule.precision) for rule in found.rules] == [
            (r.n_rows, r.right.now) for r in by_polars.rules
        ]
        sizes = found.rules.apply(frame, name="answer").groupBy("answer").count().collect()
        assert dict(sizes) == dict(found.rules.apply(lazy, name="answer").group_by("answer").len().collect().rows())
        print(f"Spark, {n_executors} executors: explained {found.summary.n_rows:,} rows in {seconds:.1f} s")
        print("  The counts of explain, check and apply equal polars'.")
    finally:
        spark.stop()


def main(size="5000000"):
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder) / "table", 1_000_000 if size == "spark" else int(size))
        against_spark(Path(folder)) if size == "spark" else against_polars(Path(folder), int(size))


if __name__ == "__main__":
    if len(sys.argv) == 3:
        run_step(sys.argv[1], Path(sys.argv[2]))
    else:
        main(*sys.argv[1:])

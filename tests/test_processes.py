"""Forks, threads, signals and the compile cache: what the host program or the machine may do round the package."""

import os
import signal
import subprocess
import sys
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from clusterwhy.support.threads import one_thread

FORKED = """
import multiprocessing, numpy as np, pandas as pd, polars as pl, pyarrow as pa, pytest, clusterwhy as cw
rng = np.random.default_rng(0)
frame = pd.DataFrame({
    "x": rng.choice([1.5, 2.5, 7.0, np.nan], 600),
    "plan": rng.choice(["Basic", "Plus", "plus ", None], 600),
    "flag": rng.random(600) < 0.5,
    "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(60, size=600), "D"),
})
labels = np.select([frame.plan.isin(["Plus", "plus "]), frame.flag, frame.x > 2, frame.day > "2024-02-01"], range(4), 4)
explanation = cw.explain(frame, labels)
assert len(explanation.rules.columns) == 4
tables = [frame, frame.astype({"plan": "category"}), frame.to_dict("list"), frame.to_numpy(), frame[:1]]
tables += [pl.from_pandas(frame), pa.Table.from_pandas(frame)]
expected = [explanation.predict(table).tolist() for table in tables]
model = cw.RuleList().fit(frame, labels)
answers = model.predict(frame).tolist()
frame.to_csv("table.csv")

def work():
    assert [explanation.predict(table).tolist() for table in tables] == expected
    assert model.predict(frame).tolist() == answers
    for call in (
        lambda: cw.explain(frame, labels),
        lambda: cw.explain("table.csv"),
        lambda: cw.RuleList().fit(frame, labels),
        lambda: cw.describe(frame, labels),
        lambda: explanation.rules.apply(frame),
        lambda: explanation.check(frame),
        lambda: explanation.predict(frame.astype({"x": str})),
    ):
        with pytest.raises(cw.InputError, match="spawn"):
            call()

child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
child.start()
child.join(30)
assert child.exitcode == 0
"""

KERNELS = """
import sys
from clusterwhy.support.compiled import kernel
__name__ = "clusterwhy.trial"
sys.modules[__name__] = sys.modules["__main__"]
@kernel
def double(x): return 2 * x
@kernel
def triple(x): return 3 * x
if "full" in sys.argv:
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
print(globals()[sys.argv[1]](7))
"""


def run(folder, program, *arguments, **variables):
    if not (path := folder / "program.py").exists():
        path.write_text(program)
    done = subprocess.run(
        [sys.executable, path, *arguments], cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_forked_child_predicts_and_refuses_the_rest(tmp_path):
    assert "Traceback" not in run(tmp_path, FORKED).stderr


def test_blas_threads_come_back_after_the_last_of_overlapping_users():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    entered, may_leave = threading.Event(), threading.Event()

    def hold():
        with one_thread():
            entered.set()
            may_leave.wait()

    with one_thread():
        assert counts() == {1}
    with threadpool_limits(2):
        (first := threading.Thread(target=hold)).start()
        entered.wait()
        with one_thread():
            may_leave.set()
            first.join()
            assert counts() == {1}
        assert counts() == {2}


def test_a_cache_that_is_empty_or_full_only_costs_time_and_the_notice_comes_once(tmp_path):
    def call(*arguments):
        done = run(tmp_path, KERNELS, *arguments, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        return int(done.stdout), "Compiling" in done.stderr

    assert call("double") == (14, True)
    assert call("triple", "full") == (21, False)
    files = list(tmp_path.rglob("*double*.nb[ic]"))
    for path in files:
        path.write_bytes(b"")
    assert call("double") == (14, False)
    assert [path.stat().st_size > 0 for path in files] == [True, True]


@pytest.mark.parametrize(
    ("number", "before", "status"), [("SIGHUP", "SIG_DFL", 129), ("SIGTERM", "SIG_DFL", 143), ("SIGHUP", "SIG_IGN", 0)]
)
def test_a_signal_removes_the_scratch_file_unless_it_is_ignored(tmp_path, number, before, status):
    program = f"""
import signal
from clusterwhy.cli.app import app, main
from clusterwhy.support.writing import replacing
signal.signal({getattr(signal, number)}, signal.{before})
@app.command
def write():
    with replacing("out.csv"):
        signal.raise_signal(signal.{number})
main(["write"])
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == status
    assert [path.name for path in tmp_path.iterdir()] == ([] if status else ["out.csv"])

"""Time every public function and command beside a baseline, on ten shapes of table.

usage: python benchmarks/everything.py [WORD...]

Words choose the subjects or shapes whose names hold them. It prints each measurement as it goes, and then two Markdown
tables: the speed-ups, and the memory and growth. Peak memory is read from /proc, so it needs Linux.
"""

import multiprocessing
import re
import signal
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from inputs import SHAPES, Shape, make_case
from subjects import BASELINES, SUBJECTS, Bench
from timing import timed

# Work that takes less than this is repeated, and its best time counts.
QUICK = 0.25
# Work is stopped after this many seconds, and its speed-up is then an upper bound.
PATIENCE = 45


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def own_seconds(work, bench):
    """The time of the work, less what the black box took to answer."""
    before = bench.model.seconds
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(PATIENCE)
    try:
        return timed(lambda: work(bench))[1] - (bench.model.seconds - before)
    except KeyboardInterrupt:
        return PATIENCE
    finally:
        signal.alarm(0)


def measure(shape, names):
    """For each subject: its seconds, the baseline's, and how far the process's memory rose."""
    warnings.simplefilter("ignore")
    results = {}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as other:
        bench, warm_up = Bench(make_case(SHAPES[shape]), Path(folder)), Bench(make_case(Shape(400, 4, 3)), Path(other))
        for name, baseline, needs, work in SUBJECTS:
            if name not in names:
                continue
            if not name.startswith("$"):
                work(warm_up)
            for need in needs:
                getattr(bench, need)
            Path("/proc/self/clear_refs").write_text("5")
            held, seconds = megabytes("VmRSS"), own_seconds(work, bench)
            peak = megabytes("VmHWM") - held
            if seconds < QUICK or name in ("predict", "why, why_not"):
                seconds = min(own_seconds(work, bench) for _ in range(3))
            results[name] = seconds, BASELINES[baseline](bench), peak
            print(
                f"{shape:18} {name:32} {seconds:8.3g} s {peak:6.0f} MB   {baseline}: {results[name][1]:.3g} s",
                flush=True,
            )
    return results


def short(number):
    return f"{float(f'{number:.2g}'):,g}"


def print_table(headings, rows):
    print()
    for cells in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(cells)} |")


def main(words):
    def chosen(names):
        return [name for name in names if any(word in name for word in words)] or list(names)

    names, results = chosen([name for name, *_ in SUBJECTS]), {}
    for shape in chosen(SHAPES):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            results[shape] = fresh.submit(measure, shape, names).result()
    print_tables(names, results)


def print_tables(names, results):
    baselines = {name: baseline for name, baseline, *_ in SUBJECTS}

    def speed_up(ours, theirs, _):
        ratio = "<" * (ours >= PATIENCE) + short(theirs / ours)
        return ratio if theirs >= ours else f"**{ratio}**"

    rows = [[name, baselines[name], *(speed_up(*found[name]) for found in results.values())] for name in names]
    print_table(["Speed-up", "Against", *results], rows)
    sizes = ["20,000 rows", "200,000 rows", "2 million rows"]
    if set(sizes) <= set(results):
        rows = []
        for name in names:
            (small, *_), (middle, *_), (large, _, peak) = (results[size][name] for size in sizes)
            memory = "" if name.startswith("$") else f"{peak:,.0f}"
            rows.append([name, short(small), short(middle / small), short(large / middle), memory])
        print_table(
            ["Growth", "Seconds at 20,000 rows", "× at 200,000", "× again at 2 million", "MB at 2 million"], rows
        )


if __name__ == "__main__":
    main(sys.argv[1:])

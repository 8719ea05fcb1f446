"""Time every public function and command, and see how its time and memory grow with the shape of the table.

usage: python benchmarks/everything.py [WORD...]

Words choose the subjects or shapes whose names hold them. It prints each measurement as it goes, and then a Markdown
table. Peak memory is read from /proc, so it needs Linux.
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
from subjects import SUBJECTS, Bench
from timing import timed

from clusterwhy import InputError

# Work that takes less than this is repeated, and its best time counts.
QUICK = 0.25
PATIENCE = 60  # Seconds, after which work is stopped.
BASE, LARGEST = "20,000 rows", "2 million rows"


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def own_seconds(work, bench):
    """The time of the work, less what the black box took to answer. None if the work is refused."""
    before = bench.model.seconds
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(PATIENCE)
    try:
        return timed(lambda: work(bench))[1] - (bench.model.seconds - before)
    except KeyboardInterrupt:
        return PATIENCE
    except InputError:
        return None
    finally:
        signal.alarm(0)


def measure(shape, names):
    """For each subject: its seconds, and by how many times the table's size the process's memory rose."""
    warnings.simplefilter("ignore")
    results = {}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as other:
        bench, warm_up = Bench(make_case(SHAPES[shape]), Path(folder)), Bench(make_case(Shape(2000, 4, 3)), Path(other))
        for name, needs, work in SUBJECTS:
            if name not in names:
                continue
            if not name.startswith("$"):
                work(warm_up)
            for need in needs:
                getattr(bench, need)
            Path("/proc/self/clear_refs").write_text("5")
            held, seconds = megabytes("VmRSS"), own_seconds(work, bench)
            peak = (megabytes("VmHWM") - held) / bench.table.estimated_size("mb")
            if seconds is not None and seconds < QUICK:
                seconds = min(own_seconds(work, bench) for _ in range(3))
            results[name] = seconds, peak
            print(f"{shape:18} {name:32} {seconds or float('nan'):8.3g} s {peak:6.1f} times the table", flush=True)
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
    if BASE in results:
        print_growth(names, results)


def print_growth(names, results):
    """Seconds on the base table, and the time on each other shape as a multiple of that."""
    others = [shape for shape in results if shape != BASE]

    def growth(name, shape):
        seconds, _ = results[shape][name]
        if seconds is None:
            return "refused"
        return "stopped" if seconds >= PATIENCE else short(seconds / results[BASE][name][0])

    rows = []
    for name in names:
        has_memory = LARGEST in results and not name.startswith("$")  # A command is a process of its own.
        memory = f"{results[LARGEST][name][1]:.1f}" if has_memory else ""
        rows.append([name, short(results[BASE][name][0]), *(growth(name, shape) for shape in others), memory])
    print_table(["", "Seconds", *others, "Memory"], rows)


if __name__ == "__main__":
    main(sys.argv[1:])

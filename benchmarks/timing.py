"""Clocks and a memory gauge that all benchmarks share. Figures are ratios within one run."""

import time
import tracemalloc


def timed(work):
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def best_of(work, repeats=3):
    return min(timed(work)[1] for _ in range(repeats))


def peak_megabytes(work):
    """The most memory that Python and NumPy held at once during ``work``, beyond what they held before."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def show(name, ours, theirs, peer):
    print(f"{name:58} {ours:9.4g} s   {peer} {theirs:.4g} s   {theirs / ours:.3g}x", flush=True)

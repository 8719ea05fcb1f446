"""Spreading work that releases the GIL over the cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Returned = TypeVar("Returned")

_THREAD_NAME = "clusterwhy-worker"


def n_threads() -> int:
    """The cores that this process may use, unless ``NUMBA_NUM_THREADS`` says otherwise."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("NUMBA_NUM_THREADS", cores))


def one_thread() -> Any:
    """A context in which BLAS and OpenMP use one thread. More would add up in another order, and change results."""
    return _pools().limit(limits=1)


@cache
def _pools() -> ThreadpoolController:
    """Finding the loaded libraries takes longer than a small fit, so it is done once, with all of them loaded."""
    import sklearn.cluster  # noqa: F401

    return ThreadpoolController()


def in_threads(work: Callable[[Item], Returned], items: Iterable[Item]) -> list[Returned]:
    """``work`` on each item, in order. A call from within ``work`` starts no more threads."""
    jobs = list(items)
    workers = min(n_threads(), len(jobs))
    if workers < 2 or threading.current_thread().name.startswith(_THREAD_NAME):
        return [work(job) for job in jobs]
    pool = ThreadPoolExecutor(workers, _THREAD_NAME)
    try:
        return list(pool.map(work, jobs))
    finally:
        pool.shutdown(cancel_futures=True)

"""Spreading work that releases the GIL over the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

Argument = TypeVar("Argument")
Returned = TypeVar("Returned")

_THREAD_NAME = "clusterwhy-worker"


def n_threads() -> int:
    """The cores that this process may use, unless ``NUMBA_NUM_THREADS`` says otherwise."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("NUMBA_NUM_THREADS", cores))


class _SharedBlasLimit:
    """BLAS has one limit for the whole process, so the first thread to enter sets it and the last to leave lifts it."""

    def __init__(self) -> None:
        self.lock, self.n_holders = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.n_holders:
                with _in_control():
                    self.limit = _blas_pools().limit(limits=1)
            self.n_holders += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.n_holders -= 1
            if not self.n_holders:
                with _in_control():
                    self.limit.restore_original_limits()


@contextmanager
def _in_control() -> Iterator[None]:
    """threadpoolctl heeds only the thread that last limited OpenBLAS, which may have ended since."""
    OpenBLASController.clear_controlling_thread(force=True)
    yield
    OpenBLASController.clear_controlling_thread()


_BLAS_LIMIT = _SharedBlasLimit()


@contextmanager
def one_thread() -> Iterator[None]:
    """A context in which BLAS and OpenMP use one thread. More would add up in another order, and change results."""
    with _BLAS_LIMIT, _pools().select(user_api="openmp").limit(limits=1):  # OpenMP's limit is each thread's own.
        yield


def one_blas_thread() -> AbstractContextManager[None]:
    """The same for work that needs only NumPy and SciPy, which spares it loading scikit-learn."""
    return _BLAS_LIMIT


@cache
def _blas_pools() -> ThreadpoolController:
    """NumPy's and SciPy's, which scikit-learn uses too."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


@cache
def _pools() -> ThreadpoolController:
    """Finding the loaded libraries takes longer than a small fit, so it is done once, with all of them loaded."""
    import sklearn.cluster  # noqa: F401

    return ThreadpoolController()


def in_threads(work: Callable[[Argument], Returned], items: Iterable[Argument]) -> list[Returned]:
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


def ahead_in_threads(work: Callable[[Argument], Returned], items: Iterable[Argument]) -> Iterator[Returned]:
    """``work`` on each item, in order, taking only as many items ahead of the results as keep the threads busy."""
    workers = n_threads()
    pending: deque[Future[Returned]] = deque()
    with ThreadPoolExecutor(workers, _THREAD_NAME) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

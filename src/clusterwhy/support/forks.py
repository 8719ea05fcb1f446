"""Knowing when polars cannot run. A forked process inherits its pool but not its threads, and would wait for ever."""

import os

from .errors import InputError

_first_user: int | None = None  # The process in which this package first read a table.


def polars_can_run() -> bool:
    """Call it before polars is used, since it also records that use."""
    global _first_user
    _first_user = _first_user or os.getpid()
    return _first_user == os.getpid()


def require_polars() -> None:
    if not polars_can_run():
        raise forked_error("This")


def forked_error(work: str) -> InputError:
    return InputError(
        f"{work} needs polars, which cannot run in a process forked after its use. "
        "Start processes with multiprocessing.get_context('spawn'), or use threads."
    )

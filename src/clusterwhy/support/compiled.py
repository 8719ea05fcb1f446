"""The decorator for compiled loops. Importing this module loads numba, so import kernels where they are called."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

log = logging.getLogger("clusterwhy")

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile ``function`` on first use, without the GIL, and cache the result on disk where a folder is writable."""
    if function is None:
        return lambda later: kernel(later, **options)
    options = _OPTIONS | options
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)


def inner(function: Callable[..., Any]) -> Any:
    """A kernel that only other kernels call. It compiles sooner, having no Python entry point."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)


class _CompileNotice(event.Listener):
    """Says once why the first run waits."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("clusterwhy."):
            self.said = True
            log.warning("Compiling clusterwhy's searches for this computer. This takes a few seconds, once.")

    def on_end(self, ended: Any) -> None:
        """Nothing to add: the result follows."""


event.register("numba:compile", _CompileNotice())

"""The decorator for compiled loops. Importing this module loads numba, so import kernels where they are called."""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from .. import __version__

log = logging.getLogger("clusterwhy")

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# The last two come from the cache of an earlier release, which names classes that have since moved.
_CACHE_FAULTS = (OSError, EOFError, UnpicklingError, AttributeError, ImportError)


class _OptionalCache(FunctionCache):
    """A cache that only saves time: an empty or cut file, or a full disk, means compiling again."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except _CACHE_FAULTS:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(*_CACHE_FAULTS):
            super().save_overload(sig, data)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile ``function`` on first use, without the GIL, and cache the result on disk where a folder is writable."""
    if function is None:
        return lambda later: kernel(later, **options)
    compiled = numba.njit(**(_OPTIONS | options))(function)
    with suppress(RuntimeError):  # No folder is writable.
        compiled._cache = _OptionalCache(function)  # numba has no public way to choose the class.
    return compiled


def inner(function: Callable[..., Any]) -> Any:
    """A kernel that only other kernels call. It compiles sooner, having no Python entry point."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)


class _CompileNotice(event.Listener):
    """Says why the first run waits. A mark beside the cache keeps later runs, which may need more kernels, silent."""

    is_settled = False

    def on_start(self, started: Any) -> None:
        if self.is_settled or not started.data["dispatcher"].py_func.__module__.startswith("clusterwhy."):
            return
        self.is_settled = True
        mark = f"compiled-{__version__}-{numba.__version__}-{sys.implementation.cache_tag}"
        try:
            Path(FunctionCache(kernel).cache_path, mark).touch(exist_ok=False)
        except FileExistsError:
            return
        except (OSError, RuntimeError):
            log.warning(
                "Compiling clusterwhy's searches. To do so only once, set NUMBA_CACHE_DIR to a writable folder."
            )
        else:
            log.warning("Compiling clusterwhy's searches for this computer. This takes a few seconds, once.")

    def on_end(self, ended: Any) -> None:
        """Nothing to add: the result follows."""


event.register("numba:compile", _CompileNotice())

"""One line on a terminal that says what is under way, once the work has lasted two seconds."""

import logging
import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from shutil import get_terminal_size
from typing import TextIO

log = logging.getLogger("clusterwhy")

_QUIET_SECONDS = 2.0  # A shorter wait needs no explaining.
_REDRAW_SECONDS = 0.25


@dataclass(eq=False)
class Stage:
    """A piece of work, and how many of its ``total`` parts are done."""

    name: str
    total: int | None = None
    done: int = 0

    def advance(self, parts: int = 1) -> None:
        self.done += parts

    def __str__(self) -> str:
        return f"{self.name}: {self.done:,} of {self.total:,}" if self.total else self.name


class _Line:
    """The latest stage and the time so far, redrawn by a thread of its own so that it moves during a long kernel."""

    def __init__(self, terminal: TextIO) -> None:
        self.terminal, self.started = terminal, time.monotonic()
        self.stages: list[Stage] = []
        self.n_holders = self.drawn_width = 0
        self.closed = threading.Event()
        log.addFilter(self.make_way)
        threading.Thread(target=self.keep_drawing, name="clusterwhy-progress", daemon=True).start()

    def keep_drawing(self) -> None:
        wait = _QUIET_SECONDS
        while not self.closed.wait(wait):
            with _lock:
                if self.stages:
                    self.draw(f"{self.stages[-1]} ({time.monotonic() - self.started:.0f} s)")
            wait = _REDRAW_SECONDS

    def draw(self, text: str) -> None:
        """Blanks cover the last text, since not every terminal knows the code for erasing a line."""
        text = text[: get_terminal_size().columns - 1]  # A line that wrapped could not be returned to.
        if text or self.drawn_width:
            with suppress(OSError, ValueError):  # The terminal has gone, which is no reason to lose the result.
                self.terminal.write(f"\r{text:{self.drawn_width}}\r")
                self.terminal.flush()
        self.drawn_width = len(text)

    def make_way(self, _: logging.LogRecord) -> bool:
        with _lock:
            self.draw("")
        return True

    def close(self) -> None:
        self.closed.set()
        log.removeFilter(self.make_way)


_lock = threading.RLock()
_line: _Line | None = None


@contextmanager
def stage(name: str, total: int | None = None) -> Iterator[Stage]:
    """Name the work of a block or, as a decorator, of a function. Stages nest, and the latest is shown."""
    current = Stage(name, total)
    with one_wait() as line:
        if line is None:
            yield current
            return
        with _lock:
            line.stages.append(current)
        try:
            yield current
        finally:
            with _lock:
                line.stages.remove(current)
                if not line.stages:
                    line.draw("")


@contextmanager
def one_wait() -> Iterator[_Line | None]:
    """Time the block's stages together. Between them the line is blank, so results can be printed."""
    global _line
    if not _is_watched():
        yield None
        return
    with _lock:
        line = _line = _line or _Line(sys.stderr)
        line.n_holders += 1
    try:
        yield line
    finally:
        with _lock:
            line.n_holders -= 1
            if not line.n_holders:
                line.close()
                _line = None


def _is_watched() -> bool:
    """A pool's workers stay silent, as their lines would overwrite each other."""
    is_terminal = getattr(sys.stderr, "isatty", bool)()
    return is_terminal and log.isEnabledFor(logging.WARNING) and multiprocessing.parent_process() is None


def _forget_parents_line() -> None:
    """A forked process has neither the thread that draws nor, perhaps, a way to release its lock."""
    global _lock, _line
    _lock, _line = threading.RLock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parents_line)

"""The commands gathered into one program, and how its errors and progress are shown."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from .. import __version__
from ..support.errors import InputError
from ..support.options import options_spelled
from ..support.progress import one_wait
from .apply import apply
from .check import check
from .explain import explain
from .export import export
from .extract import extract
from .spelling import as_option
from .why import why

app = App(
    name="clusterwhy",
    help="Explain the clusters of a table as short rules in your own units.",
    version=__version__,
    default_parameter=Parameter(negative=(), show_default=False),
    help_format="plaintext",
    result_action="return_value",
)
_ENDING_SIGNALS = ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGXCPU", "SIGBREAK")  # No system has them all.
_COMMANDS: tuple[Callable[..., None], ...] = (explain, why, apply, check, export, extract)
for order, command in enumerate(_COMMANDS):
    app.command(command, sort_key=order)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A user's mistake ends in one line on standard error, and the status 2."""
    log, handler = logging.getLogger("clusterwhy"), logging.StreamHandler(sys.stderr)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    _exit_on_signals()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with options_spelled(as_option), one_wait():
            app(arguments, print_error=False, exit_on_error=False)
        sys.stdout.flush()
    except UnusedCliTokensError as error:
        extra = " ".join(error.unused_tokens or ())
        _fail(f"'{extra}' belongs to no option. Repeat an option for each value, and quote one with a space or a *.")
    except (InputError, CycloptsError) as error:
        _fail(str(error))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _fail(f"Cannot use '{error.filename}': {error.strerror}." if error.filename else str(error))
    except MemoryError:
        _fail("There is not enough memory. Leave out columns with --exclude, or use a Parquet file.")
    finally:
        log.removeHandler(handler)


def _exit_on_signals() -> None:
    """End by an exception, so that scratch files are removed. A signal that nohup has us ignore stays ignored."""
    for ending in signal.Signals:
        if ending.name in _ENDING_SIGNALS and signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))


def _fail(message: str) -> NoReturn:
    line = "".join(character if character.isprintable() else " " for character in " ".join(message.split()))
    print(f"clusterwhy: {line}", file=sys.stderr)
    sys.exit(2)

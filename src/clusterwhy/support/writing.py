"""Writing files whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError
from .options import option

PathLike = str | os.PathLike[str]

_SAVED_START, _SAVED_START_BYTES = re.compile(rb'\s*{\s*"format":\s*"clusterwhy"'), 100


def check_output(path: PathLike, *inputs: PathLike) -> None:
    """Refuse, before any work, a path that cannot be written or that would replace an input."""
    target = Path(path).resolve()
    for source in map(Path, inputs):
        if source.exists() and (source.resolve() in target.parents or (target.exists() and target.samefile(source))):
            raise InputError(f"Writing to '{path}' would change the input '{source}'. Choose another name.")
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write to '{path}': it is not an ordinary file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write to '{path}': there is no folder '{Path(path).parent}'.")


def check_outputs(paths: Iterable[PathLike | None], *inputs: PathLike) -> None:
    """Check each path that is given, and that no two are the same."""
    given = [path for path in paths if path is not None]
    for path in given:
        check_output(path, *inputs)
    if len({Path(path).resolve() for path in given}) < len(given):
        raise InputError("Two outputs have the same name, so one would replace the other. Choose another name.")


def check_unknown_inputs(path: PathLike) -> None:
    """Refuse to replace a file where nothing tells which files the table was read from."""
    if Path(path).exists() and Path(path).stat().st_size:
        remedy = f"Choose another name, or set {option('overwrite', True)}."
        raise InputError(f"'{path}' exists, and the table may have been read from it. {remedy}")


def check_saved_output(path: PathLike, *, overwrite: bool) -> None:
    """Saved rules replace earlier saved rules. Any other file may be the table that they were fitted on."""
    check_output(path)
    if overwrite or not Path(path).exists():
        return
    with Path(path).open("rb") as file:
        start = file.read(_SAVED_START_BYTES)
    if not _SAVED_START.match(start):
        check_unknown_inputs(path)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a scratch file that takes the place of ``path`` only if the block succeeds."""
    check_output(path)
    target = Path(path).resolve()
    scratch = target.with_name(f".clusterwhy-{secrets.token_hex(6)}.part")
    try:
        scratch.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")

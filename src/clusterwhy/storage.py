"""Saving and loading, as versioned JSON. docs/saved-format.md describes the file."""

import json
from pathlib import Path
from typing import Any

import msgspec

from .rules.ruleset import RuleSet
from .support.errors import InputError
from .support.writing import PathLike, write_text
from .table.column import Column

FORMAT = "clusterwhy"
VERSION = 1
MAX_BYTES = 64 * 2**20


class _File(msgspec.Struct):
    format: str
    version: int
    columns: dict[str, Any] = {}
    content: Any = None


def save(thing: RuleSet, path: PathLike) -> None:
    columns: dict[str, Any] = {}
    content = _with_names(msgspec.to_builtins(thing), columns)
    document = msgspec.to_builtins(_File(FORMAT, VERSION, columns, content))
    write_text(path, json.dumps(document, ensure_ascii=False, allow_nan=False, indent=1) + "\n")


def load(path: PathLike) -> RuleSet:
    """Read what ``save`` wrote. The file is data: nothing in it is run."""
    if Path(path).stat().st_size > MAX_BYTES:
        raise InputError(f"'{path}' is larger than the limit for a rules file, {MAX_BYTES // 2**20} MB.")
    try:
        file = msgspec.json.decode(Path(path).read_text("utf-8-sig"), type=_File)
        if file.format != FORMAT:
            raise ValueError(f"its format is {file.format!r}")
        if file.version != VERSION:
            raise InputError(
                f"'{path}' has format version {file.version}, and this clusterwhy reads {VERSION}. Upgrade it."
            )
        columns = msgspec.convert(file.columns, dict[str, Column])
        return msgspec.convert(_with_columns(file.content, columns), RuleSet)
    except InputError:
        raise
    except (ValueError, msgspec.MsgspecError, RecursionError, OverflowError) as error:
        raise InputError(f"'{path}' is damaged, or is not a file that clusterwhy saved: {error}.") from None


def _with_names(item: Any, columns: dict[str, Any]) -> Any:
    """Replace each column by its name, and collect it in ``columns``, so that the file describes it once."""
    if isinstance(item, list | tuple):
        return [_with_names(part, columns) for part in item]
    if not isinstance(item, dict):
        return item
    if isinstance(column := item.get("column"), dict):
        columns[column["name"]] = column
        item = item | {"column": column["name"]}
    return {key: _with_names(part, columns) for key, part in item.items()}


def _with_columns(item: Any, columns: dict[str, Column]) -> Any:
    if isinstance(item, list):
        return [_with_columns(part, columns) for part in item]
    if not isinstance(item, dict):
        return item
    found = {key: _with_columns(part, columns) for key, part in item.items()}
    if isinstance(name := item.get("column"), str):
        if name not in columns:
            raise ValueError(f"it does not describe the column {name!r}")
        found["column"] = columns[name]
    return found

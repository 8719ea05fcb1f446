"""Saving and loading, as versioned JSON. docs/saved-format.md describes the file."""

import json
from pathlib import Path
from typing import Any

import msgspec

from ..analysis.summary import Summary
from ..data.categories import restore_type
from ..data.column import Column
from ..models.ruleset import RuleSet
from ..models.scoretable import ScoreTable
from ..support.errors import InputError
from ..support.writing import PathLike, write_text
from .context import Details
from .gate import release
from .migration import STEPS, VERSION
from .result import Explanation

FORMAT = "clusterwhy"
MAX_BYTES = 64 * 2**20

_COLUMN_HOLDERS = ("Interval", "Membership", "Gap", "Term", "Spread", "Line", "Lookup")

Saved = RuleSet | ScoreTable | Explanation


class _StoredFile(msgspec.Struct):
    format: str
    version: int
    columns: dict[str, Any] = {}
    content: Any = None


class _StoredExplanation(msgspec.Struct, tag="Explanation"):
    summary: Summary
    details: Details

    def __post_init__(self) -> None:
        each = (self.details.drivers.by_cluster, self.details.traits, self.details.stability)
        given = [cluster.given for cluster in self.summary.clusters]
        answers = [rule.outcome for step in self.details.curve for rule in step.rules]
        answers += self.details.scores.outcomes if self.details.scores else ()
        if {len(part) for part in each} != {len(given)} or any(answer not in given for answer in answers):
            raise ValueError("the details do not suit the clusters")
        if any(not driver.strength > 0 for drivers in self.details.drivers.by_cluster for driver in drivers):
            raise ValueError("a driver has no strength")
        shape = (len(self.summary.audit.outcomes), len(self.summary.rules)) if self.summary.audit else None
        for column in self.summary.audit.columns if self.summary.audit else ():
            if not column.groups or any(
                (len(group.by_outcome), len(group.by_rule)) != shape for group in column.groups
            ):
                raise ValueError("the audit does not suit the rules")


def save(thing: Saved, path: PathLike) -> None:
    columns: dict[str, Any] = {}
    stored = (
        _StoredExplanation(*release(thing.summary, thing.details)) if isinstance(thing, Explanation) else release(thing)
    )
    content = _with_names(msgspec.to_builtins(stored), columns)
    document = msgspec.to_builtins(_StoredFile(FORMAT, VERSION, columns, content))
    text = json.dumps(document, ensure_ascii=False, allow_nan=False, indent=1) + "\n"
    if len(text.encode()) > MAX_BYTES:
        raise InputError(f"The result is larger than the limit for a rules file, {MAX_BYTES // 2**20} MB.")
    write_text(path, text)


def load(path: PathLike) -> Saved:
    """Read what ``save`` wrote, in this release or an earlier one. The file is data: nothing in it is run.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    RuleSet, ScoreTable or Explanation

    Examples
    --------
    >>> import clusterwhy as cw
    >>> rules = cw.RuleList().fit({"age": [21, 25, 28, 61, 67, 70, 64]}, [0, 0, 0, 1, 1, 1, 1]).rules_
    >>> rules.save("rules.json")
    >>> cw.load("rules.json") == rules
    True
    """
    if not Path(path).is_file():
        raise InputError(f"There is no file '{path}'.")
    if Path(path).stat().st_size > MAX_BYTES:
        raise InputError(f"'{path}' is larger than the limit for a rules file, {MAX_BYTES // 2**20} MB.")
    try:
        file = msgspec.json.decode(Path(path).read_text("utf-8-sig"), type=_StoredFile)
        if file.format != FORMAT:
            raise ValueError(f"its format is {file.format!r}")
        if not 1 <= file.version <= VERSION:
            raise InputError(
                f"'{path}' has format version {file.version}, and this clusterwhy reads up to {VERSION}. Upgrade it."
            )
        for version in range(file.version, VERSION):
            STEPS[version](file.content)
        columns = msgspec.convert(file.columns, dict[str, Column])
        for name, column in columns.items():
            _check_column(name, column)
        stored = msgspec.convert(_with_columns(file.content, columns), RuleSet | ScoreTable | _StoredExplanation)
        loaded = Explanation(stored.summary, stored.details) if isinstance(stored, _StoredExplanation) else stored
        _try_wording(loaded)
    except InputError:
        raise
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        msgspec.MsgspecError,
        RecursionError,
        ArithmeticError,
    ) as error:
        raise InputError(f"'{path}' is damaged, or is not a file that clusterwhy saved: {error}.") from None
    return loaded


def model_of(saved: Saved, *, scorecard: bool = False) -> RuleSet | ScoreTable:
    """What answers rows in any kind of saved file. An explanation has both rules and a scorecard."""
    if isinstance(saved, Explanation):
        return saved.scorecard() if scorecard else saved.rules
    if scorecard and isinstance(saved, RuleSet):
        raise InputError("This file holds only rules. --scorecard needs one that explain saved.")
    return saved


def _check_column(name: str, column: Column) -> None:
    meant = {category for _, category in column.spellings}
    if (
        name != column.name
        or column.position < 0
        or not 0 <= column.n_steps <= len(column.categories)
        or not meant <= set(column.categories)
    ):
        raise ValueError(f"the column {name!r} contradicts itself")
    is_derived = (column.source, column.term, column.separator) != (None, None, None)
    if is_derived and (column.source is None or not column.term or column.kind != "number"):
        raise ValueError(f"the column {name!r} lacks its source or its term")
    if column.categories and column.kind != "category":
        raise ValueError(f"the column {name!r} has categories, but holds {column.kind}s")
    for category in column.categories:
        restore_type(column, category)  # Raises if the category does not suit the column's storage.


def _try_wording(loaded: Saved) -> None:
    """Put everything into words once, so that a date out of range or a note that lacks a fact fails here."""
    lists, conditions = [model_of(loaded)], []
    if isinstance(loaded, Explanation):
        loaded.to_dict()
        lists += [point.rules for point in loaded.curve]
        lists += filter(None, [loaded.details.scores])
        conditions = [test for spread in loaded.details.baseline.spreads for test in spread.tests]
    for part in (loaded, *lists, *conditions):
        repr(part)


def _with_names(item: Any, columns: dict[str, Any]) -> Any:
    """Replace each column by its name, and collect it in ``columns``, so that the file describes it once."""
    if isinstance(item, list | tuple):
        return [_with_names(part, columns) for part in item]
    if not isinstance(item, dict):
        return item
    if item.get("type") in _COLUMN_HOLDERS:
        column = item["column"]
        columns[column["name"]] = column
        item = item | {"column": column["name"]}
    return {key: _with_names(part, columns) for key, part in item.items()}


def _with_columns(item: Any, columns: dict[str, Column]) -> Any:
    if isinstance(item, list):
        return [_with_columns(part, columns) for part in item]
    if not isinstance(item, dict):
        return item
    found = {key: _with_columns(part, columns) for key, part in item.items()}
    if item.get("type") in _COLUMN_HOLDERS and isinstance(name := item.get("column"), str):
        if name not in columns:
            raise ValueError(f"it does not describe the column {name!r}")
        found["column"] = columns[name]
    return found

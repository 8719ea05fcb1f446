"""Changing how the columns within rules, a scorecard or an explanation read their cells."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from ..data.categories import category_codes, restore_type
from ..data.column import Column
from ..data.loading import as_names
from ..data.patterns import match_names
from ..data.table import UNSEEN
from ..support.errors import InputError, unknown
from ..support.options import option

Part = TypeVar("Part")
Spellings = Mapping[str, Mapping[Any, Any]]  # By column or pattern: each new spelling, and the category that it means.


def replace_columns(part: Part, change: Callable[[Column], Column]) -> Part:
    """The same structs and tuples, with every column within them changed. ``change`` sees each name once."""
    changed: dict[str, Column] = {}

    def rebuild(item: Any) -> Any:
        if isinstance(item, Column):
            if item.name not in changed:
                changed[item.name] = change(item)
            return changed[item.name]
        if isinstance(item, Struct):
            return type(item)(*map(rebuild, astuple(item)))
        return tuple(map(rebuild, item)) if isinstance(item, tuple) else item

    rebuilt: Part = rebuild(part)
    return rebuilt


def recode(part: Part, columns: Iterable[Column], spellings: Spellings | None, allow_new: str | Iterable[str]) -> Part:
    """``part``, whose ``columns`` take further spellings or new categories. ``RuleSet.recode`` has the parameters."""
    spellings = spellings or {}
    if not isinstance(spellings, Mapping) or not all(isinstance(pairs, Mapping) for pairs in spellings.values()):
        raise InputError("Give the spellings by column, as in {'plan': {'Plus+': 'Plus'}}.")
    by_name = {column.name: column for column in columns if column.kind == "category"}
    for pattern, pairs in spellings.items():
        names = _find_names(pattern, list(by_name))
        for spelling, meant in pairs.items():
            codes = {name: category_codes([str(meant)], by_name[name])[0] for name in names}
            known = {name: int(code) for name, code in codes.items() if code >= 0}
            if not known:
                raise unknown(f"category in {pattern!r} called", meant, by_name[names[0]].categories)
            for name, code in known.items():
                by_name[name] = _add_spelling(by_name[name], str(spelling), code)
    for pattern in as_names(allow_new):
        by_name |= {name: replace(by_name[name], allows_new=True) for name in _find_names(pattern, list(by_name))}
    return replace_columns(part, lambda column: by_name.get(column.name, column))


def _find_names(pattern: str, names: list[str]) -> list[str]:
    if not names:
        raise InputError(f"No column of categories is used, so there is nothing to recode in {pattern!r}.")
    if found := [pattern] if pattern in names else match_names(names, str(pattern)):
        return found
    raise unknown("column of categories called", pattern, names)


def _add_spelling(column: Column, spelling: str, code: int) -> Column:
    """It replaces an earlier meaning of the same spelling, but cannot take a category's own text."""
    column = replace(column, spellings=tuple(pair for pair in column.spellings if pair[0] != spelling))
    category = column.categories[code]
    if category_codes([spelling], column)[0] not in (UNSEEN, code):
        raise InputError(
            f"{spelling!r} already has another meaning in {column.name!r}, so it cannot stand for {category!r}. "
            f"Give the new spelling first, as in {option('recode', {column.name: {'NEW': 'KNOWN'}})}."
        )
    if not _suits_storage(column, spelling):  # A database can then hold the column only as text.
        column = replace(column, storage="text")
    return replace(column, spellings=(*column.spellings, (spelling, category)))


def _suits_storage(column: Column, spelling: str) -> bool:
    try:
        return str(restore_type(column, spelling)).lower() == spelling.lower()
    except ValueError:
        return False

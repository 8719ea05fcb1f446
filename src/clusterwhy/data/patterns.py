"""Lists of columns, in which a pattern such as ``Mnt*`` stands for every name that it fits."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from ..support.errors import InputError, listed
from .column import Kinds
from .loading import as_names, has_column, resolve_name
from .source import Source

ColumnNames = str | Iterable[str]


def expand_names(source: Source, names: ColumnNames, *, spared: str | None = None) -> list[str]:
    """The source's spelling of each column that is named or matched, once. No pattern takes the column ``spared``."""
    found: list[str] = []
    for name in as_names(names):
        if is_pattern(source, name):
            found += [match for match in _matches(source, name) if match != spared]
        else:
            found.append(resolve_name(source, name))
    return list(dict.fromkeys(found))


def expand_kinds(source: Source, kinds: Kinds | None) -> Kinds:
    """The kinds by column. A column's own entry wins over a pattern's."""
    in_turn = sorted((kinds or {}).items(), key=lambda entry: not is_pattern(source, entry[0]))
    return {name: kind for names, kind in in_turn for name in expand_names(source, [names])}


def is_pattern(source: Source, name: object) -> bool:
    """A column's real name is never a pattern, whatever signs it holds."""
    return isinstance(name, str) and re.search(r"[*?\[]", name) is not None and not has_column(source, name)


def match_names(names: Sequence[str], pattern: str) -> list[str]:
    """Brackets more often hold a unit, as in ``* [kg]``, than a set of characters, so they are first taken as text."""
    for reading in (pattern.replace("[", "[[]"), pattern):
        if found := [name for name in names if fnmatchcase(name.casefold(), reading.casefold())]:
            return found
    return []


def _matches(source: Source, pattern: str) -> list[str]:
    if found := match_names(source.names, pattern):
        return found
    raise InputError(f"No column fits the pattern {pattern!r}. The table has {listed(source.names)}.")

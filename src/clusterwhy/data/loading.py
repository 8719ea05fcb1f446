"""From any input to a :class:`Table`: once to fit rules, and again to apply them."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from ..support.arrays import Values
from ..support.errors import InputError, check_choice, listed, unknown
from ..support.forks import polars_can_run, require_polars
from ..support.notes import Note
from .categories import folded
from .column import KINDS, Column, Kinds
from .conventions import Conventions
from .deriving import DERIVED_KINDS, Deriver
from .inference import ColumnFitter
from .limits import MAX_COLUMNS, check_has_rows, check_shape
from .reading import MissingCodes, as_text, drop_codes, storage_of
from .screening import IDENTIFIER, reason_for_varied, reason_to_leave_out, repetition_notes
from .source import Source, as_source, made_up_names
from .symbols import check_share
from .table import Table
from .terms import find_term, searchable_series
from .vectors import VECTORS, holds_vectors
from .withholding import mark_private
from .without_polars import read_without_polars

Missing = MissingCodes | Mapping[Any, MissingCodes | str | float] | str | float


@dataclass(frozen=True)
class Loaded:
    """A table, the reason for each column that is not in it, and what the user should know of its reading."""

    table: Table
    left_out: dict[str, str]
    notes: tuple[Note, ...]


def load_table(
    data: Any,
    *,
    only: Collection[str] | None = None,
    exclude: Collection[str] = (),
    kinds: Kinds | None = None,
    missing: Missing = (),
    screen: bool = True,
    derive: bool = True,
) -> Loaded:
    """Decide each column's kind and read it.

    Parameters
    ----------
    only, exclude
        The columns to read, by default all, and those not to read. They come in the order of the source.
    kinds
        Kinds that the user insists on. Such a column is never taken for an identifier or free text.
    missing
        Codes that mean a missing value, in every column or by column.
    screen
        Whether to leave out identifiers, free text, and constant and empty columns.
    derive
        Whether screening turns text and choices into a column for each word or choice. Otherwise they are categories.
    """
    if isinstance(data, Table):
        return Loaded(data, {}, ())
    require_polars()
    source = as_source(data)
    if not source.from_text:  # Fetching a column may convert it.
        source = replace(source, cells=lru_cache(maxsize=1)(source.cells))
    check_size(source, only)
    wanted = set(source.names if only is None else resolve_names(source, only)) - set(resolve_names(source, exclude))
    forced = kinds_by_column(source, kinds or {})
    codes = codes_by_column(source, missing)
    fitter = ColumnFitter(source)
    kept, counters, left_out = [], [], {}
    repeats: list[Note] = []
    deriver, derive = Deriver(source), derive and screen
    for position, name in enumerate(source.names):
        if name not in wanted:
            continue
        kind = forced.get(name)
        if derive and kind in DERIVED_KINDS:
            deriver.add(position, kind, codes.get(name, ()))
            continue
        is_too_varied = screen and name not in forced and fitter.is_too_varied(position)
        kind = "category" if kind in DERIVED_KINDS else kind
        found = None if is_too_varied else fitter.fit(position, kind, codes.get(name, ()))
        is_nominal = is_too_varied or (found is not None and found[0].is_nominal)
        if derive and kind is None and is_nominal and deriver.add_if_choices(position, codes.get(name, ())):
            continue
        if is_too_varied:
            left_out[name] = reason_for_varied(as_text(source.cells(position)).drop_nulls())
            continue
        if found is None:
            left_out[name] = VECTORS if holds_vectors(source.cells(position)) else "not numbers, categories or dates"
            continue
        column, values = found
        reason = reason_to_leave_out(column, values, named=source.named) if screen else None
        if reason is None or (name in forced and reason not in ("empty", "constant")):
            kept.append((mark_private(column, values, is_screened=screen and name not in forced), values))
            continue
        left_out[name] = reason
        if reason == IDENTIFIER and not repeats:
            repeats = repetition_notes(column, values)
        if reason == IDENTIFIER and column.kind == "number":
            counters.append(found)
    if (
        not kept and not deriver.columns and len(counters) == len(left_out) == 1
    ):  # A table of one column is about that column.
        kept, left_out, repeats = counters, {}, []
    table = Table((column for column, _ in kept), (values for _, values in kept), source.n_rows, source.row_index)
    return Loaded(deriver.extend(table), left_out | deriver.left_out, (*source.notes, *fitter.notes, *repeats))


def read_columns(data: Any, columns: Sequence[Column]) -> Table:
    """Find ``columns`` in new data, by name or else by position, and read them as they were read in fitting."""
    if isinstance(data, Table):
        return data
    source = as_source(data)
    conventions = Conventions(source, is_new=True)
    found = zip(columns, find_columns(source, columns), strict=True)
    if polars_can_run():
        values = []
        cells_at = lru_cache(maxsize=1)(source.cells)  # The words of one text come in a row.
        searchable = cache(lambda position, separator: searchable_series(as_text(cells_at(position)), separator))
        for column, position in found:
            if (numbers := _parsed_for(column, source, position)) is not None:
                values.append(drop_codes(numbers, column.missing))
                check_share(column, numbers, values[-1], is_percentage=False)
                continue
            cells = cells_at(position)
            if column.term is not None and storage_of(cells):
                values.append(find_term(searchable(position, column.separator), column))
                continue
            values.append(conventions.read(column, cells))
            check_share(column, cells, values[-1], is_percentage=position in source.percentages)
    else:
        values = [read_without_polars(source, column, position) for column, position in found]
    return Table(columns, values, source.n_rows, source.row_index)


def _parsed_for(column: Column, source: Source, position: int) -> Values | None:
    """The numbers that were parsed with the file, if the column would read its text alike."""
    numbers = source.parsed(position)
    if numbers is None or column.kind != "number" or column.clock or column.term is not None:
        return None
    return numbers.to_floats() if numbers.decimal in (None, source.decimal or column.decimal or ".") else None


def find_columns(source: Source, columns: Sequence[Column]) -> list[int]:
    """Each column's position in the source."""
    if not columns:
        return []
    width = columns[0].width
    if not source.named:
        if len(source.names) != width:
            raise InputError(f"Got {len(source.names)} columns without names, but the rules were fitted on {width}.")
        return [column.position for column in columns]
    places = {name: position for position, name in enumerate(source.names)}
    wanted = [column.input_name for column in columns]
    names = [name if name in places else _match(source, name) for name in wanted]
    if None not in names:
        return [places[str(name)] for name in names]
    made_up = made_up_names(width)
    if len(source.names) == width and not any(names) and all(made_up[c.position] == c.input_name for c in columns):
        return [column.position for column in columns]
    absent = list(dict.fromkeys(name for name, found in zip(wanted, names, strict=True) if found is None))
    raise InputError(f"The table lacks columns that the rules use: {listed(absent)}. It has {listed(source.names)}.")


def resolve_names(source: Source, names: Iterable[object]) -> list[str]:
    """The source's spelling of each column's name."""
    exact, resolved = set(source.names), []
    for name in names:
        found = str(name) if str(name) in exact else _match(source, str(name))
        if found is None:
            raise unknown("column", name, source.names)
        resolved.append(found)
    return resolved


def resolve_name(source: Source, name: object) -> str:
    return resolve_names(source, [name])[0]


def position_of(source: Source, name: object) -> int:
    return source.names.index(resolve_name(source, name))


def has_column(source: Source, name: str) -> bool:
    return name in source.names or _match(source, name) is not None


def as_names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _match(source: Source, name: str) -> str | None:
    """The one name that differs from ``name`` only in case, spaces, hyphens and underscores."""
    key = _loose_name(name)
    matches = [other for other in source.names if _loose_name(other) == key]
    return matches[0] if len(matches) == 1 else None


@lru_cache(maxsize=2 * MAX_COLUMNS)
def _loose_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", folded(name))


def kinds_by_column(source: Source, kinds: Kinds) -> Kinds:
    forced = dict(zip(resolve_names(source, kinds), kinds.values(), strict=True))
    for given in forced.values():
        if isinstance(given, str) or not isinstance(given, Sequence):
            check_choice("kind", given, KINDS)
    return forced


def codes_by_column(source: Source, missing: Missing) -> dict[str, MissingCodes]:
    def as_codes(codes: MissingCodes | str | float) -> MissingCodes:
        return tuple(codes) if isinstance(codes, Iterable) and not isinstance(codes, str) else (codes,)

    if isinstance(missing, Mapping):
        own = {resolve_name(source, name): as_codes(codes) for name, codes in missing.items() if name is not None}
        everywhere = as_codes(missing.get(None, ()))
        return {name: (*everywhere, *own.get(name, ())) for name in source.names}
    return dict.fromkeys(source.names, as_codes(missing))


def check_has_columns(n_rows: int, width: int) -> None:
    if not width:
        shape = (n_rows, width)
        raise InputError(f"The table has no columns: 0 feature(s) (shape={shape}) while a minimum of 1 is required.")


def check_size(source: Source, only: Collection[str] | None = None) -> None:
    check_has_rows(source.n_rows)
    check_has_columns(source.n_rows, len(source.names))
    if source.matrix is None:
        check_shape(source.n_rows, len(source.names))
    elif only is None:
        raise InputError(
            "Got a sparse matrix or an AnnData, which only explain, describe, RuleList and Scorecard can search. "
            "Pass some of its columns as a dense table."
        )
    else:
        check_shape(source.n_rows, len(only))

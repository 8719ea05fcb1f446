"""Turning a column's cells into values: deciding how when rules are fitted, and repeating that to apply them."""

import dataclasses
import logging
import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace

from ..support.arrays import Values
from ..support.errors import InputError, listed
from ..support.notes import Note
from . import text as texts
from .categories import category_codes, folded, group_spellings
from .column import DAY, EXACT_INTEGERS, Column, Kind, Storage
from .screening import MAX_CATEGORIES
from .source import DECLARED_CATEGORY, Cells, Source
from .table import missing_mask

log = logging.getLogger("clusterwhy")

MissingCodes = Sequence[str | int | float]

_MOST_UNREADABLE = 0.05
_NO_CELLS = pl.Series(dtype=pl.String)


class ColumnReader:
    """Reads the columns of one source, and keeps notes on what it decided."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.reader = texts.TextReader(source)
        self.notes: list[Note] = []

    def is_too_varied(self, position: int) -> bool:
        """Whether the first cells already hold too many different texts. That spares encoding a million identifiers."""
        cells = self.source.cells(position)
        if isinstance(cells, np.ndarray) or cells.dtype != pl.String or cells.len() < 2 * MAX_CATEGORIES:
            return False
        first = cells.head(2 * MAX_CATEGORIES)
        return first.n_unique() > 1.5 * MAX_CATEGORIES and _kind(first, "text", ()) == "category"

    def fit(self, position: int, kind: Kind | None, missing: MissingCodes) -> tuple[Column, Values] | None:
        """Decide how to read a column, and read it. None for cells that no rule can test, such as lists."""
        cells = self.source.cells(position)
        storage = _storage(cells)
        if storage is None:
            return None
        name, width = self.source.names[position], len(self.source.names)
        column = Column(name, kind or _kind(cells, storage, missing), storage, position=position, width=width)
        if column.kind == "category":
            return self._fit_category(_as_text(cells), column, missing)
        column = replace(column, missing=tuple(map(_as_code, missing)))
        if storage == "text" or (column.kind == "date" and storage == "integer"):
            text = _as_text(cells)
            parsed = self._parse(text, column)
            if kind is None and not _few_unreadable(parsed):
                return self._fit_category(text, replace(column, kind="category"), missing)
            column, values = self._as_parsed(column, parsed), parsed.values
        else:
            values = _typed_values(cells, column)
        return _with_seen_codes(column, values, cells)

    def read(self, position: int, column: Column) -> Values:
        """Read a column as ``column`` was read. A few unreadable cells are gaps, and many are an error."""
        parsed = self.parse(position, column)
        check_unreadable(column, parsed.unreadable, parsed.unreadable.len(), len(parsed.values))
        return parsed.values

    def parse(self, position: int, column: Column) -> texts.Parsed:
        cells = self.source.cells(position)
        storage = _storage(cells)
        if storage is None:
            raise InputError(f"Column {column.name!r} holds values of type {cells.dtype}, not a {column.kind}.")
        if column.kind == "category":
            return texts.Parsed(self._category_values(_as_text(cells), column), _NO_CELLS)
        if storage != "text" and (column.kind, storage) != ("date", "integer"):
            return texts.Parsed(_without_codes(_typed_values(cells, column), column.missing), _NO_CELLS)
        parsed = self._parse(_as_text(cells), column)
        return dataclasses.replace(parsed, values=_without_codes(parsed.values, column.missing))

    def _parse(self, text: pl.Series, column: Column) -> texts.Parsed:
        text = _without_words(text, column.missing)
        return self.reader.numbers(text, column) if column.kind == "number" else self.reader.dates(text, column)

    def _as_parsed(self, column: Column, parsed: texts.Parsed) -> Column:
        if parsed.unreadable.len():
            if missing_mask(parsed.values).all():
                raise _not_of_kind(column, parsed.unreadable)
            self.notes.append(_unreadable_note(column, parsed.unreadable, parsed.unreadable.len()))
        storage: Storage = "float64" if parsed.plain and self.source.from_text else "text"
        if column.kind == "date":
            storage = "instant" if parsed.zoned else "date" if _all_multiples(parsed.values, DAY) else "timestamp"
        words = parsed.unreadable.value_counts(sort=True, name="\0").filter(pl.col("\0") > 1).to_series().head(5).sort()
        missing = (*column.missing, *words)
        return replace(column, storage=storage, missing=missing, decimal=parsed.decimal, date_order=parsed.date_order)

    def _fit_category(self, text: pl.Series, column: Column, missing: MissingCodes) -> tuple[Column, Values]:
        counts = dict(text.drop_nulls().value_counts(name="\0").iter_rows())
        words = {folded(_code_text(code)) for code in missing}
        if self.source.from_text:
            words |= set(texts.MISSING_WORDS)
            if "NA" in counts and all(re.fullmatch("[A-Z]{2,5}", spelling) for spelling in counts):
                words.remove("na")  # Among codes, NA is North America or Namibia.
        blank = sorted(spelling for spelling in counts if spelling.strip().casefold() in words)
        categories, spellings = group_spellings({text: count for text, count in counts.items() if text not in blank})
        if merged := [(spelling, category) for spelling, category in spellings if spelling.strip() != category]:
            self.notes.append(Note("merged_spellings", {"column": column.name}, merged[0]))
        column = replace(column, categories=categories, spellings=spellings, missing=tuple(blank))
        return column, self._category_values(text, column)

    def _category_values(self, text: pl.Series, column: Column) -> Values:
        spellings = text.drop_nulls().unique().to_list()
        words = {folded(_code_text(code)) for code in column.missing}
        if self.source.from_text:
            words |= set(texts.MISSING_WORDS)
        codes = [
            np.nan if code < 0 and folded(spelling) in words else code
            for spelling, code in zip(spellings, category_codes(spellings, column), strict=True)
        ]
        indices = text.cast(pl.Enum(spellings)).to_physical().cast(pl.Int32).fill_null(-1)
        return np.array([*codes, np.nan])[indices.to_numpy()]


def check_unreadable(column: Column, examples: pl.Series, n_unreadable: int, n_rows: int) -> None:
    if n_unreadable > max(1, _MOST_UNREADABLE * n_rows) or n_unreadable == n_rows > 0:
        raise _not_of_kind(column, examples)
    if n_unreadable:
        log.warning(_unreadable_note(column, examples, n_unreadable))


def _storage(cells: Cells) -> Storage | None:
    if isinstance(cells, np.ndarray):
        return "integer" if cells.dtype.kind != "f" else "float32" if cells.itemsize < 8 else "float64"
    dtype = cells.dtype
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "float32" if dtype == pl.Float32 else "float64"
    if isinstance(dtype, pl.Datetime):
        return "instant" if dtype.time_zone else "timestamp"
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Time, pl.Null):
        return "text"
    return "boolean" if dtype == pl.Boolean else "date" if dtype == pl.Date else None


def _kind(cells: Cells, storage: Storage, missing: MissingCodes) -> Kind:
    """The kind that the cells' type gives, or for text, that most of a sample fits."""
    if isinstance(cells, np.ndarray):
        return "number"
    if cells.name == DECLARED_CATEGORY or storage == "boolean" or (storage == "text" and cells.dtype != pl.String):
        return "category"
    if storage != "text":
        return "number" if cells.dtype.is_numeric() else "date"
    if texts.are_plain_numbers(cells):
        return "number"
    some = texts.sample(_without_words(cells, [_as_code(code) for code in missing]))
    if some.is_empty() or some.str.contains(r"^0\d+$").any():  # A leading zero makes digits a code.
        return "category"
    if not some.cast(pl.Float64, strict=False).null_count() or 2 * texts.is_number(some).sum() > some.len():
        return "number"
    return "date" if 2 * texts.is_date(some).sum() > some.len() else "category"


def _few_unreadable(parsed: texts.Parsed) -> bool:
    """Whether the unreadable cells are slips or a word for a gap, and not categories such as 1, 2, 3 and 4+."""
    if parsed.unreadable.len() <= max(1, 0.002 * len(parsed.values)):
        return True
    n_values = len(np.unique(parsed.values[~missing_mask(parsed.values)]))
    if parsed.unreadable.n_unique() <= 3 and not parsed.unreadable.str.contains(r"\d").any():
        return n_values > 10
    return n_values > 25 and parsed.unreadable.len() <= _MOST_UNREADABLE * len(parsed.values)


def _typed_values(cells: Cells, column: Column) -> Values:
    is_date = isinstance(cells, pl.Series) and cells.dtype.is_temporal()
    if is_date != (column.kind == "date") and not missing_mask(pl.Series(cells).cast(pl.Float64).to_numpy()).all():
        raise _not_of_kind(column, _as_text(cells).drop_nulls())
    if isinstance(cells, pl.Series):
        return cells.dt.epoch("us").cast(pl.Float64).to_numpy() if is_date else texts.exact_values(cells)
    if cells.dtype.kind != "f" and cells.size and max(int(cells.max()), -int(cells.min())) >= EXACT_INTEGERS:
        return cells.astype(object)
    return cells.astype(np.float64, copy=False)


def _with_seen_codes(column: Column, values: Values, cells: Cells) -> tuple[Column, Values]:
    values = _without_codes(values, column.missing)
    if isinstance(cells, pl.Series) and cells.dtype.is_float() and cells.is_nan().any():
        column = replace(column, missing=(*column.missing, "NaN"))
    whole = column.storage == "integer" or _all_multiples(values, DAY if column.kind == "date" else 1)
    return replace(column, whole=whole), values


def _all_multiples(values: Values, step: int) -> bool:
    def holds(some: Values) -> bool:
        return bool((missing_mask(some) | (np.rint(some / step) * step == some)).all())

    return values.dtype == object or (holds(values[:100]) and holds(values))


def _as_text(cells: Cells) -> pl.Series:
    series = pl.Series(cells)
    if series.dtype.is_float():
        return series.fill_nan(None).cast(pl.String).str.replace(r"\.0$", "")
    return series.cast(pl.String)


def _as_code(code: str | int | float) -> str | int | float:
    """A code for a gap, as a number if it is one."""
    try:
        number = float(code)
    except ValueError:
        return code
    return int(number) if number.is_integer() else number if np.isfinite(number) else str(code)


def _code_text(code: str | int | float) -> str:
    return code if isinstance(code, str) else str(_as_code(code))


def _without_codes(values: Values, missing: MissingCodes) -> Values:
    for code in missing:
        if not isinstance(code, str):
            values = np.where(values == code, np.nan, values)
    return values


def _without_words(text: pl.Series, missing: MissingCodes) -> pl.Series:
    words = [code.strip().lower() for code in missing if isinstance(code, str)]
    if not words:
        return text
    return pl.select(pl.when(~text.str.strip_chars().str.to_lowercase().is_in(words)).then(text)).to_series()


def _unreadable_note(column: Column, unreadable: pl.Series, count: int) -> Note:
    examples = tuple(unreadable.unique(maintain_order=True).head(3))
    return Note("unreadable_cells", {"column": column.name, "kind": column.kind, "count": count}, examples)


def _not_of_kind(column: Column, unreadable: pl.Series) -> InputError:
    examples = listed(unreadable.unique(maintain_order=True).to_list(), most=3)
    return InputError(f"Column {column.name!r} should hold {column.kind}s, but holds {examples}.")

"""Deciding, when rules are fitted, what kind each column is and how it is written. The result is a ``Column``."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl
from msgspec.structs import replace

from ..support.arrays import Values
from ..support.notes import Note
from .categories import folded, group_spellings, with_label_codes
from .clock import find_clock
from .column import DAY, Column, Kind, Storage
from .conventions import Conventions
from .dates import find_last_year
from .notation import Parsed, all_multiples, sample_text, strip_missing
from .numbers import LIST_PROBE, are_plain_numbers, may_be_lists
from .plain_numbers import mark_among_text, mark_plain
from .reading import (
    MOST_UNREADABLE,
    NOTATIONS,
    MissingCodes,
    as_code,
    as_text,
    drop_codes,
    drop_words,
    is_clock_type,
    is_written,
    missing_words,
    read_cells,
    storage_of,
    unreadable_note,
    wrong_kind,
)
from .scales import find_scale, given_scale, unexpectedly_off
from .screening import MAX_CATEGORIES
from .source import DECLARED_CATEGORY, DECLARED_ORDER, Cells, ParsedNumbers, Source
from .symbols import PERCENT, find_full_share, find_symbol
from .table import missing_mask
from .units import find_unit

# Unreadable cells leave a column numeric if they are slips, or up to three words among more values than a rating
# scale has, or a small share among more values than a list of categories is likely to have.
_SLIP_SHARE, _MOST_WORDS, _SCALE_VALUES, _CATEGORY_VALUES = 0.002, 3, 10, 25
_STORED_WORDS = 5  # The commonest unreadable words are stored as missing, so that new rows may hold any number.


class ColumnFitter:
    """Fits the columns of one source, and keeps notes on what it decided."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.conventions = Conventions(source)
        self.notes: list[Note] = []

    def is_too_varied(self, position: int) -> bool:
        """Whether the first cells already hold too many different texts. That spares encoding a million identifiers."""
        if self.source.parsed(position):
            return False
        cells = self.source.cells(position)
        if isinstance(cells, np.ndarray) or cells.dtype != pl.String or cells.len() < 2 * MAX_CATEGORIES:
            return False
        first = cells.head(2 * MAX_CATEGORIES)
        # With room to spare, since some spellings may turn out to be one category.
        if first.n_unique() <= 1.5 * MAX_CATEGORIES:
            return False
        return _infer_kind(first, "text", ()) == "category" and not _as_measure(Column(""), first, ())

    def fit(
        self, position: int, kind: Kind | Sequence[str | int] | None, missing: MissingCodes
    ) -> tuple[Column, Values] | None:
        """Decide how to read a column, and read it. None for cells that no rule can test, such as lists."""
        found = self._fit_with_scale(position, kind, missing)
        labels = self.source.value_labels.get(self.source.names[position])
        if found and labels and found[0].kind == "category":
            return with_label_codes(found[0], labels), found[1]
        return found

    def _fit_with_scale(
        self, position: int, kind: Kind | Sequence[str | int] | None, missing: MissingCodes
    ) -> tuple[Column, Values] | None:
        is_ordered = kind == "ordered" or not isinstance(kind, str | None)
        found = self._fit(position, "category" if is_ordered else cast(Kind | None, kind), missing)
        if found is None or found[0].kind != "category" or kind == "category":
            return found
        column, values = found
        if isinstance(kind, str | None):
            cells = pl.Series(self.source.cells(position))
            is_declared = cells.name == DECLARED_ORDER or column.name in self.source.ordinal
            ordered = find_scale(column, cells, is_declared=is_declared, is_asked=is_ordered)
        else:
            ordered = given_scale(column, [str(step) for step in kind])
            if others := unexpectedly_off(ordered):
                self.notes.append(Note("off_scale", {"column": column.name}, tuple(others)))
        if not ordered.n_steps:
            return found
        places = {category: code for code, category in enumerate(ordered.categories)}
        recoded = np.array([*(places[category] for category in column.categories), np.nan])
        return ordered, recoded[np.nan_to_num(values, nan=-1).astype(np.intp)]

    def _fit(self, position: int, kind: Kind | None, missing: MissingCodes) -> tuple[Column, Values] | None:
        column, values = self.fit_unless_category(position, kind, missing)
        if column is None:
            return None
        if values is None:
            return self._fit_category(column, as_text(self.source.cells(position)), missing)
        return mark_among_text(column, self.source), values

    def fit_unless_category(
        self, position: int, kind: Kind | None, missing: MissingCodes
    ) -> tuple[Column | None, Values | None]:
        """As ``fit``, but a column of categories comes without them, and without values."""
        codes = tuple(map(as_code, missing))
        name, width = self.source.names[position], len(self.source.names)
        if kind in (None, "number") and (numbers := self.source.parsed(position)):
            return self._fit_parsed(Column(name, position=position, width=width, missing=codes), numbers)
        cells = self.source.cells(position)
        storage = storage_of(cells)
        if storage is None:
            return None, None
        column = Column(name, kind or _infer_kind(cells, storage, codes), storage, position=position, width=width)
        if kind in (None, "number") and storage in ("text", "duration"):
            column = _as_measure(column, pl.Series(cells), codes, is_asked=bool(kind)) or column
        is_written_number = column.kind == "number" and storage == "text" and not column.clock
        if kind is None and is_written_number and self._holds_lists(as_text(cells)):
            column = replace(column, kind="category")
        if column.kind == "category":
            return column, None
        column = replace(column, missing=codes)
        if is_written(column, cells):
            text = as_text(cells)
            # Codes such as -999 are kept for now: they are evidence that the column holds numbers.
            written = replace(column, missing=tuple(code for code in codes if isinstance(code, str)))
            if column.kind == "number" and not column.unit and not column.clock:
                written = replace(written, symbol=find_symbol(sample_text(text)))
            written = self.conventions.fit(written, text)
            parsed = read_cells(written, text)
            if column.kind == "date" and (last_year := find_last_year(text, parsed.values)):
                written = replace(written, last_year=last_year)
                parsed = read_cells(written, text)
            if kind is None and not _has_few_unreadable(parsed):
                return replace(column, kind="category", unit=None, clock=None), None
            column = self._fit_written(replace(written, missing=codes), text, parsed)
            values = drop_codes(parsed.values, codes)
        else:
            values = read_cells(column, cells).values
        if column.kind == "number" and position in self.source.percentages:
            column = replace(column, symbol=PERCENT)
        if isinstance(cells, pl.Series) and cells.dtype.is_float() and cells.is_nan().any():
            column = replace(column, missing=(*column.missing, "NaN"))
        return _with_range(mark_plain(column, cells, values), values), values

    def _fit_parsed(self, column: Column, numbers: ParsedNumbers) -> tuple[Column, Values]:
        has_words = bool(numbers.words) and not _cast_to_floats(numbers.words, column.missing)
        decimal = self.source.decimal or numbers.decimal
        storage: Storage = "text" if has_words or numbers.decimal == "," else "float64"
        column = replace(column, storage=storage, decimal=decimal, plain=has_words and decimal != ",")
        values = drop_codes(numbers.to_floats(), column.missing)
        return _with_range(column, values), values

    def _holds_lists(self, text: pl.Series) -> bool:
        """Whether 1,3 is two answers: some cell has three, or the table's decimals have points."""
        some = pl.concat([strip_missing(text.head(LIST_PROBE)).drop_nulls(), sample_text(text)])
        if not may_be_lists(some):
            return False
        if some.str.contains(",.*,|, ").any():
            return True
        if self.source.decimal:
            return self.source.decimal == "."
        if shown := self.conventions.shown_anywhere("number"):
            return shown == {"."}
        if self.source.separator:
            return self.source.separator == ","
        types = (storage_of(self.source.cells(position)) for position in range(len(self.source.names)))
        return any(storage in ("float32", "float64") for storage in types)

    def _fit_written(self, column: Column, text: pl.Series, parsed: Parsed) -> Column:
        storage = NOTATIONS[column.kind].storage(drop_words(text, column.missing), parsed.values, self.source)
        if parsed.unreadable.is_empty():
            return replace(column, storage=storage)
        if missing_mask(parsed.values).all():
            raise wrong_kind(column, parsed.unreadable)
        self.notes.append(unreadable_note(column, parsed.unreadable, parsed.unreadable.len()))
        # A cell that the other convention reads is no word for a missing value: new rows may be written that way.
        is_word = ~NOTATIONS[column.kind].recognise(parsed.unreadable)
        if column.unit:  # Nor is a number in another unit.
            is_word &= ~parsed.unreadable.str.contains(r"\d")
        repeated = parsed.unreadable.filter(is_word).alias("word").value_counts(sort=True).filter(pl.col("count") > 1)
        words = repeated["word"].head(_STORED_WORDS).sort()
        return replace(column, storage=storage, missing=(*column.missing, *words))

    def _fit_category(self, column: Column, text: pl.Series, missing: MissingCodes) -> tuple[Column, Values]:
        counts = dict(text.drop_nulls().alias("cell").value_counts().iter_rows())
        words = self._missing_words(pl.Series(list(counts), dtype=pl.String), missing)
        blank = sorted(spelling for spelling in counts if spelling.strip().casefold() in words)
        categories, spellings = group_spellings({text: count for text, count in counts.items() if text not in blank})
        if merged := [(spelling, category) for spelling, category in spellings if spelling.strip() != category]:
            self.notes.append(Note("merged_spellings", {"column": column.name}, merged[0]))
        column = replace(column, categories=categories, spellings=spellings, missing=tuple(blank))
        return column, read_cells(column, text, from_text=self.source.from_text).values

    def tidy_categories(self, position: int, missing: MissingCodes) -> pl.Series:
        """A column's categories as text. Unlike ``fit``, it is quick even where each row has its own."""
        text = as_text(self.source.cells(position))
        spellings = text.drop_nulls().unique()
        words = self._missing_words(spellings, missing)
        doubtful = _find_doubtful(spellings, words)
        if doubtful.is_empty():
            return text
        counts = dict(text.filter(text.is_in(doubtful.implode())).alias("cell").value_counts().iter_rows())
        blank = {spelling for spelling in counts if spelling.strip().casefold() in words}
        _, others = group_spellings({spelling: count for spelling, count in counts.items() if spelling not in blank})
        meant = dict(others) | dict.fromkeys(blank)
        return text.replace(meant) if meant else text

    def _missing_words(self, spellings: pl.Series, missing: MissingCodes) -> set[str]:
        words = missing_words(missing, from_text=self.source.from_text)
        if self.source.from_text and "NA" in spellings and spellings.str.contains("^[A-Z]{2,5}$").all():
            words.remove("na")  # Among codes, NA is North America or Namibia.
        return words


def _find_doubtful(spellings: pl.Series, words: set[str]) -> pl.Series:
    """Those that may mean a missing value, have stray spaces, or differ from another only in case or spacing.

    Letters beyond ASCII are folded and joined in Python only, since polars might do that differently.
    """
    keys = spellings.str.to_lowercase()
    unusual = spellings.str.contains(r"[^ -~]|^ |  | $").arg_true()
    keys = keys.scatter(unusual, pl.Series(map(folded, spellings.gather(unusual)), dtype=pl.String))
    has_spaces = spellings.str.contains(r"^[\s\x1c-\x1f]|[\s\x1c-\x1f]$")
    return spellings.filter(keys.is_duplicated() | keys.is_in(list(words)) | has_spaces)


def _cast_to_floats(words: Sequence[str], missing: MissingCodes) -> bool:
    """Whether a database would take a column with these words for one of floats, as it does with NaN."""
    left = drop_words(pl.Series(words), missing).drop_nulls()
    return not left.cast(pl.Float64, strict=False).has_nulls()


def _with_range(column: Column, values: Values) -> Column:
    whole = column.storage == "integer" or all_multiples(values, DAY if column.kind == "date" else 1)
    return replace(column, whole=whole, full_share=find_full_share(column, values))


def _infer_kind(cells: Cells, storage: Storage, missing: MissingCodes) -> Kind:
    """The kind that the cells' type gives, or for text, the way in which they are written."""
    if isinstance(cells, np.ndarray):
        return "number"
    is_declared = cells.name in (DECLARED_CATEGORY, DECLARED_ORDER)
    if is_declared or storage == "boolean" or (storage == "text" and cells.dtype != pl.String):
        return "category"
    if storage != "text":
        return "number" if cells.dtype.is_numeric() else "date"
    kind = _kind_of_most(cells, missing)
    return "category" if kind == "number" and _has_leading_zero(cells, missing) else kind


def _has_leading_zero(text: pl.Series, missing: MissingCodes) -> bool:
    """A leading zero makes digits a code. One such cell is enough, so no sample will do, but among decimals a slip."""
    n_padded = drop_words(text.filter(text.str.contains(r"^\s*0\d+\s*$")), missing).count()
    if 0 < n_padded <= max(1, _SLIP_SHARE * text.len()):
        return 2 * text.str.contains(r"\d[.,]\d").sum() <= text.count()
    return n_padded > 0


def _kind_of_most(text: pl.Series, missing: MissingCodes) -> Kind:
    """The first kind that most of a sample fits."""
    if are_plain_numbers(text):
        return "number"
    some = sample_text(drop_words(text, missing))
    if 2 * some.str.contains(r"(?i)\d|inf").sum() <= some.len():  # Words need no closer look.
        return "category"
    fitting = (kind for kind, notation in NOTATIONS.items() if 2 * notation.recognise(some).sum() > some.len())
    return next(fitting, "category")


def _as_measure(column: Column, cells: pl.Series, missing: MissingCodes, *, is_asked: bool = False) -> Column | None:
    """The column as one of times, of durations or of numbers with a unit. None if the cells are none of these."""
    if is_clock_type(cells):
        return replace(column, kind="number", clock="time" if cells.dtype == pl.Time else "duration")
    if (cells.dtype != pl.String and not is_asked) or are_plain_numbers(as_text(cells)):
        return None
    some = sample_text(drop_words(as_text(cells), missing))
    if clock := find_clock(some):
        return replace(column, kind="number", clock=clock)
    unit = find_unit(some)
    if unit is None or NOTATIONS["number"].recognise(pl.Series([f"1 {unit}"])).all():  # A currency needs no unit.
        return None
    return replace(column, kind="number", unit=unit)


def _has_few_unreadable(parsed: Parsed) -> bool:
    """Whether the unreadable cells are slips or a word for a missing value, and not categories as in 1, 2, 3, 4+."""
    values, unreadable = parsed
    if unreadable.len() <= max(1, _SLIP_SHARE * len(values)):
        return True
    n_values = len(np.unique(values[~missing_mask(values)]))
    if unreadable.n_unique() <= _MOST_WORDS and not unreadable.str.contains(r"\d").any():
        return n_values > _SCALE_VALUES
    return n_values > _CATEGORY_VALUES and unreadable.len() <= MOST_UNREADABLE * len(values)

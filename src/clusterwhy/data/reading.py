"""From a ``Column`` and cells to values. Nothing is decided here: each cell is read on its own, as the column says."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ..support.arrays import Values
from ..support.errors import InputError, listed
from ..support.notes import Note
from .categories import category_codes, folded
from .clock import clock_words, parse_clock, typed_seconds
from .column import EXACT_INTEGERS, Column, Kind, Storage
from .dates import DateNotation, move_short_years
from .notation import MISSING_WORDS, UNREADABLE, Notation, Parsed, keep_where
from .numbers import NumberNotation, exact_values
from .source import Cells
from .symbols import has_other_symbol
from .table import missing_mask
from .terms import find_term, searchable_series
from .units import unit_pattern

MissingCodes = Sequence[str | int | float]

# In the order in which they are tried on a column of text.
NOTATIONS: dict[Kind, Notation] = {"number": NumberNotation(), "date": DateNotation()}
MOST_UNREADABLE = 0.05  # Beyond this share of the rows, unreadable cells are no slips.

_NO_CELLS = pl.Series(dtype=pl.String)


def read_cells(column: Column, cells: Cells, *, from_text: bool = False) -> Parsed:
    """The one reader, for fitting and new rows in every engine. In a text file, a category such as NA is missing."""
    if storage_of(cells) is None:
        raise InputError(f"Column {column.name!r} holds values of type {cells.dtype}, not a {column.kind}.")
    if column.term is not None:
        return Parsed(find_term(searchable_series(as_text(cells), column.separator), column), _NO_CELLS)
    if column.kind == "category":
        return Parsed(_read_categories(column, as_text(cells), from_text), _NO_CELLS)
    if not is_written(column, cells):
        return Parsed(drop_codes(_read_typed(column, cells), column.missing), _NO_CELLS)
    notation, text = NOTATIONS[column.kind], bare_text(column, cells)
    foreign = _NO_CELLS
    if column.symbol:
        is_foreign = has_other_symbol(text, column.symbol)
        text, foreign = keep_where(text, ~is_foreign), text.filter(is_foreign)
    values, unreadable = (
        parse_clock(text) if column.clock else notation.parse(text, getattr(column, notation.parameter))
    )
    if column.last_year:
        values = move_short_years(text, values, column.last_year)
    unreadable = pl.concat([unreadable, foreign]) if len(foreign) else unreadable
    return Parsed(drop_codes(values, column.missing), unreadable)


def classify_cells(column: Column, cells: Cells) -> pl.Series:
    """What each written cell shows of the column's convention."""
    notation, text = NOTATIONS[column.kind], bare_text(column, cells)
    if column.clock:  # It has no conventions.
        is_unreadable = text.is_in(parse_clock(text).unreadable.implode())
        return pl.select(pl.when(is_unreadable).then(pl.lit(UNREADABLE, notation.verdicts))).to_series()
    verdicts = notation.classify(text, getattr(column, notation.parameter))
    if not column.symbol:
        return verdicts
    foreign = pl.when(has_other_symbol(text, column.symbol)).then(pl.lit(UNREADABLE, notation.verdicts))
    return pl.select(foreign.otherwise(verdicts)).to_series()


def bare_text(column: Column, cells: Cells) -> pl.Series:
    """The cells as text, without the column's words for a missing value and its unit."""
    text = drop_words(as_text(cells), column.missing)
    if column.unit is None:
        return text
    bare = text.str.replace(unit_pattern(column.unit), "")
    return bare.zip_with(bare.str.contains(r"\d\s*$").fill_null(False), text)


def is_clock_type(cells: Cells) -> bool:
    return isinstance(cells, pl.Series) and cells.dtype in (pl.Time, pl.Duration)


def is_written(column: Column, cells: Cells) -> bool:
    """Whether the cells are in a notation: text, or dates such as 20240131."""
    storage = None if is_clock_type(cells) or column.term is not None else storage_of(cells)
    return column.kind in NOTATIONS and (storage == "text" or (column.kind, storage) == ("date", "integer"))


def storage_of(cells: Cells) -> Storage | None:
    """None for a type that no rule can test."""
    if isinstance(cells, np.ndarray):
        return "integer" if cells.dtype.kind != "f" else "float32" if cells.itemsize < 8 else "float64"
    dtype = cells.dtype
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "float32" if dtype == pl.Float32 else "float64"
    if isinstance(dtype, pl.Datetime):
        return "instant" if dtype.time_zone else "timestamp"
    if dtype == pl.Duration:
        return "duration"
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Time, pl.Null):
        return "text"
    return "boolean" if dtype == pl.Boolean else "date" if dtype == pl.Date else None


def _read_categories(column: Column, text: pl.Series, from_text: bool) -> Values:
    spellings = text.drop_nulls().unique().to_list()
    words = missing_words((), from_text=from_text)
    codes = [
        np.nan if code < 0 and folded(spelling) in words else code
        for spelling, code in zip(spellings, category_codes(spellings, column), strict=True)
    ]
    indices = text.cast(pl.Enum(spellings)).to_physical().cast(pl.Int32).fill_null(-1)
    return np.array([*codes, np.nan])[indices.to_numpy()]


def _read_typed(column: Column, cells: Cells) -> Values:
    if column.clock and is_clock_type(cells):
        return typed_seconds(pl.Series(cells))
    is_date = isinstance(cells, pl.Series) and cells.dtype.is_temporal()
    is_other = column.clock or is_clock_type(cells) or is_date != (column.kind == "date")
    if is_other and not missing_mask(pl.Series(cells).cast(pl.Float64).to_numpy()).all():
        raise wrong_kind(column, as_text(cells).drop_nulls())
    if isinstance(cells, pl.Series):
        return cells.dt.epoch("us").cast(pl.Float64).to_numpy() if is_date else exact_values(cells)
    if cells.dtype.kind != "f" and cells.size and max(int(cells.max()), -int(cells.min())) >= EXACT_INTEGERS:
        return cells.astype(object)
    return cells.astype(np.float64, copy=False)


def as_text(cells: Cells) -> pl.Series:
    series = pl.Series(cells)
    if series.dtype == pl.Duration:
        words = [None if value != value else clock_words(value, "duration") for value in typed_seconds(series)]
        return pl.Series(words, dtype=pl.String)
    if series.dtype.is_float():
        return series.fill_nan(None).cast(pl.String).str.replace(r"\.0$", "")
    return series.cast(pl.String)


def as_code(code: str | int | float) -> str | int | float:
    """A code for a missing value, as a number if it is one."""
    try:
        number = float(code)
    except ValueError:
        return code
    return int(number) if number.is_integer() else number if np.isfinite(number) else str(code)


def missing_words(missing: MissingCodes, *, from_text: bool) -> set[str]:
    """The folded texts that are no category."""
    words = {folded(code if isinstance(code, str) else str(as_code(code))) for code in missing}
    return words.union(MISSING_WORDS) if from_text else words


def drop_codes(values: Values, missing: MissingCodes) -> Values:
    for code in missing:
        if not isinstance(code, str):
            values = np.where(values == code, np.nan, values)
    return values


def drop_words(text: pl.Series, missing: MissingCodes) -> pl.Series:
    words = [code.strip().lower() for code in missing if isinstance(code, str)]
    if not words:
        return text
    return keep_where(text, ~text.str.strip_chars().str.to_lowercase().is_in(words))


def unreadable_note(column: Column, unreadable: pl.Series, count: int) -> Note:
    examples = tuple(unreadable.unique(maintain_order=True).head(3))
    return Note("unreadable_cells", {"column": column.name, "kind": _one_value(column), "count": count}, examples)


def wrong_kind(column: Column, unreadable: pl.Series, remedy: str = "") -> InputError:
    examples = listed(unreadable.unique(maintain_order=True).to_list(), most=3)
    unit = column.unit or column.symbol
    wanted = f"numbers in {unit}" if unit else f"{_one_value(column)}s"
    return InputError(f"Column {column.name!r} should hold {wanted}, but holds {examples}.{remedy}")


def _one_value(column: Column) -> str:
    unit = column.unit or column.symbol
    return f"number in {unit}" if unit else column.clock or column.kind

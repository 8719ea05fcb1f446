"""What all kinds of value that are written as text share. ``numbers.py`` and ``dates.py`` are two such kinds."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..support.arrays import Values
from .column import Storage
from .source import Source
from .table import missing_mask

MISSING_WORDS = (
    *("", "na", "n/a", "nan", "null", "<na>", "nat", "\\n", "#n/a", "#na"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
# These may be real categories, so they are missing values only among numbers and dates.
_MORE_MISSING_WORDS = ("none", "nil", "missing", "n.a.", "?", ".", "..", "-", "--", "–", "—")
SAMPLE_CELLS = 400  # Enough to tell what most of a column holds.

# A cell's verdict is the one convention that reads it, or one of these, or null if it tells nothing.
AMBIGUOUS = "ambiguous"  # Both conventions read it, to different values.
UNREADABLE = "unreadable"
HINT = "hint"  # Both read it alike, but it bears on a guess.


class Parsed(NamedTuple):
    """A column's values, and the cells that could not be read, which are missing among the values."""

    values: Values
    unreadable: pl.Series


class Survey(NamedTuple):
    """How many cells of a whole column have each verdict, and the first such cell in alphabetical order."""

    counts: Counter[str]
    examples: dict[str, str]

    @classmethod
    def from_totals(cls, totals: pl.DataFrame, prefix: str = "") -> "Survey":
        """From the one row that ``conventions.summarise_verdicts`` selects."""
        survey, row = cls(Counter(), {}), totals.row(0, named=True)
        for name, count in row.items():
            if name.startswith(f"{prefix}#") and count:
                verdict = name.removeprefix(f"{prefix}#")
                survey.counts[verdict] = int(count)
                survey.examples[verdict] = row[f"{prefix}={verdict}"].strip()
        return survey


class Notation(ABC):
    """How one kind of value is written. ``reading.NOTATIONS`` holds one for each kind.

    Attributes
    ----------
    parameter
        The field of ``Column`` and of ``Source`` that holds the convention, and the user's name for it.
    conventions
        The two that are told apart without the user's word.
    default
        The one that programs write, if any.
    doubt
        Says what is open about an ambiguous cell.
    """

    parameter: str
    conventions: tuple[str, str]
    default: str | None = None
    doubt: str

    @abstractmethod
    def parse(self, text: pl.Series, convention: Any) -> Parsed:
        """Read each cell on its own. The convention is None if no cell depends on it."""

    @abstractmethod
    def classify(self, text: pl.Series, convention: Any) -> pl.Series:
        """Each cell's verdict, which depends on no other cell. ``convention`` is the one in force, or None."""

    @abstractmethod
    def guess(self, survey: Survey, source: Source) -> str | None:
        """The convention of ambiguous cells that no other column settles. None if a guess is not safe."""

    @abstractmethod
    def storage(self, text: pl.Series, values: Values, source: Source) -> Storage:
        """The type that a database would give these cells."""

    def recognise(self, text: pl.Series) -> pl.Series:
        """Which cells are of this kind under some convention. ``text`` has been through :func:`strip_missing`."""
        return text.is_not_null() & self.classify(text, None).ne_missing(UNREADABLE)

    @property
    def verdicts(self) -> pl.Enum:
        return pl.Enum([*self.conventions, AMBIGUOUS, UNREADABLE, HINT])

    def judge(self, fits: Iterable[pl.Series], *, differs: pl.Series, is_hint: pl.Series | bool = False) -> pl.Series:
        """The verdicts, from the cells that fit each convention, null where missing, and those whose values differ."""
        first, second = fits
        is_first, is_second, ambiguous, unreadable, hint = (
            pl.lit(verdict, self.verdicts) for verdict in self.verdicts.categories
        )
        if_both = pl.when(differs).then(ambiguous).when(is_hint).then(hint)
        verdict = pl.when(first & second).then(if_both).when(first).then(is_first).when(second).then(is_second)
        return pl.select(verdict.when(first.is_not_null()).then(unreadable)).to_series()


def keep_where(cells: pl.Series, mask: pl.Series) -> pl.Series:
    """The cells, with null where the mask is not true."""
    return pl.select(pl.when(mask).then(cells)).to_series()


def strip_missing(text: pl.Series) -> pl.Series:
    """Cells without spaces round them, and null for the words that mean a missing value."""
    stripped = text.str.strip_chars()
    return keep_where(stripped, ~stripped.str.to_lowercase().is_in([*MISSING_WORDS, *_MORE_MISSING_WORDS]))


def parse_distinct(text: pl.Series, read: Callable[[pl.Series], pl.Series]) -> Parsed:
    """Have each distinct text read once. ``read`` gives numbers, and null for a cell that it cannot read."""
    spellings = text.drop_nulls().unique()
    cells = strip_missing(spellings)
    numbers = read(cells).cast(pl.Float64)
    unreadable = spellings.filter(cells.is_not_null() & numbers.is_null())
    values = text.replace_strict(spellings, numbers, default=None, return_dtype=pl.Float64).cast(pl.Float64)
    return Parsed(values.to_numpy(), text.filter(text.is_in(unreadable.implode())))


def is_missing_word(cell: str) -> bool:
    return cell.strip().lower() in (*MISSING_WORDS, *_MORE_MISSING_WORDS)


def sample_text(text: pl.Series) -> pl.Series:
    """Some cells from all over a column, none of them missing, even if nearly all are."""
    present = text.drop_nulls()
    step = max(1, present.len() // SAMPLE_CELLS)
    some = strip_missing(present.gather_every(step)).drop_nulls()
    return sample_text(strip_missing(present)) if some.is_empty() and step > 1 else some


def all_multiples(values: Values, step: int) -> bool:
    def holds(some: Values) -> bool:
        return bool((missing_mask(some) | (np.rint(some / step) * step == some)).all())

    values = values.astype(float, copy=False)
    return holds(values[:100]) and holds(values)  # The first few usually say no.

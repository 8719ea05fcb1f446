"""What a column is, and how its cells were read."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args

from msgspec import Struct

Kind = Literal["number", "category", "ordered", "date", "choices", "text"]
Kinds = Mapping[str, Kind | Sequence[str | int]]  # By column: its kind, or its scale from low to high.
Storage = Literal["float64", "float32", "integer", "boolean", "text", "date", "timestamp", "instant", "duration"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
Clock = Literal["time", "duration"]
Number = int | float

KINDS: tuple[Kind, ...] = get_args(Kind)
DAY = 86_400_000_000  # In microseconds.
EPOCH = datetime(1970, 1, 1)
_EARLIEST, _LATEST = ((end - EPOCH) // timedelta(microseconds=1) for end in (datetime.min, datetime.max))
FEWEST_ROWS = 5  # A category or a figure of fewer rows could give one away, and says little.
EXACT_INTEGERS = 2**53  # From here on, float64 skips integers.


class Column(Struct, frozen=True, tag="Column", omit_defaults=True):
    """One column of the table that rules were fitted on. New tables are read in the same way.

    Attributes
    ----------
    name : str
    kind : {"number", "category", "date"}
        A date is held as microseconds since 1970, and a category as its index in ``categories``.
    storage : str
        The type that a database gives these cells. An ``instant`` has a time zone, and is held in UTC.
        A number is ``text`` only if some of its cells are not plain numbers.
    whole : bool
        Every number is an integer, or every date is at midnight.
    position, width : int
        The column's place among ``width`` columns, for inputs that have no names.
    categories : tuple of str
        The values seen, sorted, after those of any scale. Booleans are ``false`` and ``true``.
    n_steps : int
        In an ordered column, how many of the first ``categories`` form its scale, from low to high.
    spellings : tuple of (str, str)
        Each other spelling that was seen or given, or code of a value label, and the category that it stands for.
    missing : tuple of str, int or float
        The codes and words that were read as missing. ``NaN`` is listed if the source told it from null.
    decimal, date_order : str or None
        How text was read, where it showed. New rows are read so wherever that fits.
    unit : str or None
        What followed each number, such as ``mm``. A new cell with another unit is unreadable.
    symbol : str or None
        The currency or percent sign that the numbers had. A new cell with another is unreadable.
    full_share : {1, 100} or None
        100 for percentages that are mostly above 1, and 1 for fractions. New rows on the other scale are refused.
    last_year : int or None
        The latest year that two digits stand for, if it is not 2068.
    clock : {"time", "duration"} or None
        The numbers are seconds, and are read and printed as on a clock.
    private : tuple of str
        The categories of fewer than five rows, or all those of an identifier. A report or a saved file names one only
        if a rule tests it.
    n_withheld : int
        How many private categories a saved file left out of ``categories``.
    keeps_case : bool
        Case tells cells apart, as it did before those categories were left out.
    plain : bool
        A database may hold the numbers or dates as text, but only for blanks, words or skipped lines among them.
    source, term : str or None
        For a column that is 1 where a text has a word, or a cell includes a choice, and 0 elsewhere: the name of the
        table's column, and that word, phrase or choice.
    separator : str or None
        What stands between the choices of ``source``. None for a text.
    allows_new : bool
        The user has said that unknown values are new categories, and not known ones under another name.
    """

    name: str
    kind: Kind = "number"
    storage: Storage = "float64"
    whole: bool = False
    position: int = 0
    width: int = 1
    categories: tuple[str, ...] = ()
    spellings: tuple[tuple[str, str], ...] = ()
    missing: tuple[str | int | float, ...] = ()
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    unit: str | None = None
    clock: Clock | None = None
    private: tuple[str, ...] = ()
    n_withheld: int = 0
    keeps_case: bool = False
    plain: bool = False
    symbol: str | None = None
    full_share: Literal[1, 100] | None = None
    last_year: int | None = None
    n_steps: int = 0
    source: str | None = None
    term: str | None = None
    separator: str | None = None
    allows_new: bool = False

    def __repr__(self) -> str:
        return f"Column({self.name!r}, {self.shown_kind!r})"

    @property
    def scale(self) -> tuple[str, ...]:
        """An ordered column's answers, from low to high. Empty for any other column."""
        return self.categories[: self.n_steps]

    @property
    def shown_kind(self) -> Kind:
        """The kind as ``kinds`` names it: categories that have a scale are ``"ordered"``."""
        if self.term is not None:
            return "choices" if self.separator else "text"
        return "ordered" if self.n_steps else self.kind

    @property
    def input_name(self) -> str:
        """The name of the table's column that it is read from."""
        return self.name if self.source is None else self.source

    @property
    def is_word(self) -> bool:
        """Whether it says that a text has a word or phrase."""
        return self.term is not None and self.separator is None

    @property
    def is_nominal(self) -> bool:
        """Whether it holds categories that have no order."""
        return self.kind == "category" and not self.n_steps

    def spellings_of(self, category: str) -> tuple[str, ...]:
        """Every text that was read as a category.

        Parameters
        ----------
        category : str
            One of ``categories``.

        Returns
        -------
        tuple of str
            The category's own text first.
        """
        return (category, *(spelling for spelling, meant in self.spellings if meant == category))

    def moment(self, microseconds: Number) -> datetime:
        """The date and time that a value of this date column stands for.

        Parameters
        ----------
        microseconds : int or float
            Since 1970.

        Returns
        -------
        datetime
            In UTC if the column has a time zone, and otherwise without one.
        """
        # A float rounds the last moment of 9999, which stands for "no end" in many tables, up into the next year.
        moment = EPOCH + timedelta(microseconds=min(max(int(microseconds), _EARLIEST), _LATEST))
        return moment.replace(tzinfo=UTC) if self.storage == "instant" else moment

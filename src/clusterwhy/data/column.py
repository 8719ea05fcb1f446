"""What a column is, and how its cells were read."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from msgspec import Struct

Kind = Literal["number", "category", "date"]
Storage = Literal["float64", "float32", "integer", "boolean", "text", "date", "timestamp", "instant"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
Number = int | float

KINDS: tuple[Kind, ...] = ("number", "category", "date")
DAY = 86_400_000_000
EPOCH = datetime(1970, 1, 1)
EXACT_INTEGERS = 2**53


class Column(Struct, frozen=True, tag="Column", omit_defaults=True):
    """One column of the table that rules were fitted on. New tables are read in the same way.

    Attributes
    ----------
    name, kind
        A date is held as microseconds since 1970, and a category as its index in ``categories``.
    storage
        The type that a database gives these cells. An ``instant`` has a time zone, and is held in UTC.
        A number is ``text`` only if some of its cells are not plain numbers.
    whole
        Every number is an integer, or every date is at midnight.
    position, width
        The column's place among ``width`` columns, for inputs that have no names.
    categories
        The values seen, sorted. Booleans are ``false`` and ``true``.
    spellings
        Each other spelling that was seen, and the category that it stands for.
    missing
        The codes (numbers) and words (text) that were read as a gap. ``NaN`` is listed if the source told it from null.
    decimal, date_order
        How text was read, where it showed.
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

    def __repr__(self) -> str:
        return f"Column({self.name!r}, {self.kind!r})"

    def spellings_of(self, category: str) -> tuple[str, ...]:
        """Every text that was read as ``category``, its own first."""
        return (category, *(spelling for spelling, meant in self.spellings if meant == category))

    def moment(self, microseconds: Number) -> datetime:
        """The date and time that a value of this date column stands for."""
        moment = EPOCH + timedelta(microseconds=int(microseconds))
        return moment.replace(tzinfo=UTC) if self.storage == "instant" else moment

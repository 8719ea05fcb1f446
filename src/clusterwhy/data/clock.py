"""Times of day and durations, which are numbers of seconds that are read and printed as on a clock."""

import polars as pl

from ..support.arrays import Values
from .column import Clock, Number
from .notation import Parsed, parse_distinct

MINUTE, HOUR, SECONDS_A_DAY = 60, 3600, 86_400
# Days and hours have a sign each, as Python, pandas and databases write them: "-1 day, 22:00:00" is two hours short.
_SHAPE = (
    r"^(?:(?<days>-?[0-9]{1,6}) days?,? ?)?(?:(?<sign>[+-])?(?<hour>[0-9]{1,7}):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9])(?:[.,](?<fraction>[0-9]+))?)? ?(?:(?<half>[ap])\.?m\.?)?)?$"
)


def find_clock(some: pl.Series) -> Clock | None:
    """What most of a sample of text holds, if it is times or durations."""
    if 2 * some.str.contains(":", literal=True).sum() <= some.len():
        return None
    fields = _split_fields(some).filter(pl.col("hour").is_not_null())
    if 2 * fields.height <= some.len():
        return None
    is_long, has_seconds = fields["hour"].cast(pl.Int64) >= 24, fields["second"].is_not_null()
    if has_seconds.any() and (is_long & ~has_seconds).any():
        return None  # Beside 1:02:03, the cell 45:30 is minutes and seconds.
    return "duration" if fields["days"].count() or (is_long & has_seconds).any() else "time"


def parse_clock(text: pl.Series) -> Parsed:
    """Seconds, from each cell on its own."""
    return parse_distinct(text, lambda cells: _to_seconds(_split_fields(cells)))


def typed_seconds(cells: pl.Series) -> Values:
    """Seconds, from cells of the type Time or Duration."""
    microseconds = cells.to_physical() // 1000 if cells.dtype == pl.Time else cells.dt.total_microseconds()
    return microseconds.cast(pl.Float64).to_numpy() / 1e6


def clock_series(seconds: Values, clock: Clock) -> pl.Series:
    """The inverse of :func:`typed_seconds`. Times that run past midnight are durations."""
    microseconds = pl.Series(seconds * 1e6, nan_to_null=True).round().cast(pl.Int64)
    if clock == "time" and not ((seconds < 0) | (seconds >= SECONDS_A_DAY)).any():
        return (microseconds * 1000).cast(pl.Time)
    return microseconds.cast(pl.Duration("us"))


def clock_words(seconds: Number, clock: Clock) -> str:
    """Such as 08:30 for a time, and 00:02:00 or 3 days 12:00:00 for a duration."""
    whole, fraction = divmod(round(abs(seconds) * 1e6), 10**6)
    sign, days = "-" if seconds < 0 else "", ""
    if clock == "duration" and seconds >= 2 * SECONDS_A_DAY:
        days, whole = f"{whole // SECONDS_A_DAY} days ", whole % SECONDS_A_DAY
        if not whole and not fraction:
            return days.strip()
    text = f"{sign}{days}{whole // HOUR:02}:{whole // MINUTE % 60:02}"
    if fraction:
        return f"{text}:{whole % MINUTE:02}.{fraction:06}".rstrip("0")
    return f"{text}:{whole % MINUTE:02}" if whole % MINUTE or clock == "duration" else text


def full_hour(hour: pl.Expr, half: pl.Expr) -> pl.Expr:
    """The hour from 0, given ``a``, ``p`` or null. People write 13:00 pm, but 13:00 am is no time, and gives null."""
    is_full = half.is_null() | ((half == "p") & hour.is_between(12, 23))
    return pl.when(is_full).then(hour).when(hour <= 12).then(hour % 12 + 12 * (half == "p"))


def _split_fields(text: pl.Series) -> pl.DataFrame:
    return text.str.to_lowercase().str.extract_groups(_SHAPE).struct.unnest()


def _to_seconds(fields: pl.DataFrame) -> pl.Series:
    def field(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    hour = full_hour(field("hour"), pl.col("half"))
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    size = (HOUR * hour + MINUTE * field("minute") + field("second")) * 10**6 + fraction
    total = SECONDS_A_DAY * 10**6 * field("days") + pl.when(pl.col("sign") == "-").then(-size).otherwise(size)
    microseconds = fields.select(pl.when(pl.coalesce("days", "hour").is_not_null()).then(total)).to_series()
    return pl.Series(microseconds.cast(pl.Float64).to_numpy() / 1e6, nan_to_null=True)

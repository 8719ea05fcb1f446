"""Dates and times as people write them."""

import numpy as np
import polars as pl

from ..support.arrays import Values
from .clock import full_hour
from .column import DAY, DateOrder, Storage
from .notation import AMBIGUOUS, Notation, Parsed, Survey, all_multiples, keep_where, parse_distinct, strip_missing
from .source import Source

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_SHAPE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    r"(?<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/.年 ]+(?<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"(?:[-/.,月 ]+(?<c>\d{4}|\d{1,2})日?)?"
    r"(?:(?:t|,? +)(?<hour>\d{1,2})[:.](?<minute>\d\d)(?:[:.](?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r"\s?(?<half>am|pm)?\s?(?<zone>z|utc|gmt|(?<sign>[+-])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?)?$"
)
_STANDARD = r"^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,9})?Z?)?$"

# Years of two digits that come this close from both sides of 1969 run on across it, as years of birth do.
_NEAR_YEARS = 10


class DateNotation(Notation):
    """polars reads the dates that programs write. Others need a slow pattern, so each distinct text is read once."""

    parameter = "date_order"
    conventions = ("dmy", "mdy")
    doubt = "may have the day or the month first"

    def parse(self, text: pl.Series, convention: DateOrder | None) -> Parsed:
        standard, text = _split_off_standard(text)
        values = standard.cast(pl.Float64).to_numpy()
        if not text.count():
            return Parsed(values, text.clear())
        others = parse_distinct(text, lambda cells: _to_microseconds(_split_fields(cells), convention or "dmy"))
        return Parsed(np.where(np.isnan(values), others.values, values), others.unreadable)

    def classify(self, text: pl.Series, convention: DateOrder | None) -> pl.Series:
        text = _split_off_standard(text)[1]  # Those show no order.
        if not text.count():
            return text.cast(self.verdicts)
        spellings = text.drop_nulls().unique()
        cells = strip_missing(spellings)
        fields = _split_fields(cells)
        # The year comes first only on the user's word, so that order has no rival.
        orders: tuple[DateOrder, ...] = ("ymd", "ymd") if convention == "ymd" else ("dmy", "mdy")
        first, second = (_to_microseconds(fields, order) for order in orders)
        fits = (keep_where(moments.is_not_null(), cells.is_not_null()) for moments in (first, second))
        verdicts = self.judge(fits, differs=first != second)
        return verdicts.gather(text.cast(pl.Enum(spellings)).to_physical())

    def guess(self, survey: Survey, source: Source) -> str | None:
        shown = [order for order in self.conventions if survey.counts[order]]
        if len(shown) == 1:  # Neither order is the usual one, so a single day above 12 outweighs nothing.
            return shown[0]
        return "dmy" if "." in survey.examples[AMBIGUOUS][:3] else None  # Nobody puts the month first between points.

    def storage(self, text: pl.Series, values: Values, source: Source) -> Storage:
        is_standard = text.str.contains(_STANDARD)
        others = strip_missing(text.filter(~is_standard).unique())
        if (is_standard & text.str.ends_with("Z")).any() or _split_fields(others)["zone"].count():
            return "instant"
        return "date" if all_multiples(values, DAY) else "timestamp"


def find_last_year(text: pl.Series, values: Values) -> int | None:
    """Where years of two digits run on across 1969, the middle of their widest gap, at which the century turns."""
    if text.str.contains(r"^[^:]*\d{4}").all():  # Every year is written in full.
        return None
    years = np.unique(_short_years(text, values).drop_nulls())
    if len(years) < 2 or years[0] + 100 - years[-1] > _NEAR_YEARS:
        return None
    at = np.argmax(np.diff(years))
    return int(years[at] + years[at + 1]) // 2 if years[at + 1] - years[at] > _NEAR_YEARS else None


def move_short_years(text: pl.Series, values: Values, last_year: int) -> Values:
    """The dates, a century earlier where a year of two digits was read as later than ``last_year``."""
    earlier = _as_moments(values).dt.offset_by("-100y").dt.epoch("us").cast(pl.Float64)
    is_late = (_short_years(text, values) > last_year).fill_null(False)
    return np.where(is_late.to_numpy(), earlier.to_numpy(), values)


def _as_moments(values: Values) -> pl.Series:
    return pl.Series(values, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("us"))


def _short_years(text: pl.Series, values: Values) -> pl.Series:
    """The year that each cell was read as, or null if it was written in full."""
    day = text.str.replace(r"\d[:]\d\d.*", "")  # A fraction of a second or a zone may have four digits too.
    return keep_where(_as_moments(values).dt.year(), ~day.str.contains(r"\d{4}"))


def _split_off_standard(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The microseconds of the cells in ISO 8601's commonest forms, and the other cells. Each is null for the other."""
    standard = keep_where(text, text.str.contains(_STANDARD))
    if not standard.count():
        return standard.cast(pl.Int64), text
    cell = pl.col("cell")
    is_day = cell.str.len_bytes() == len("2024-01-31")
    days = pl.when(is_day).then(cell).str.to_date("%F", strict=False).cast(pl.Datetime("us"))
    times = pl.when(~is_day).then(cell).str.strip_suffix("Z").str.replace(" ", "T", literal=True)
    moments = pl.coalesce(days, times.str.to_datetime("%FT%T%.f", time_unit="us", strict=False, cache=False))
    microseconds = standard.to_frame("cell").select(moments.dt.epoch("us")).to_series()
    return microseconds, keep_where(text, microseconds.is_null())


def _split_fields(text: pl.Series) -> pl.DataFrame:
    """Split cells into three date fields (a, b, c) and the fields of a time. Null where a cell has no such shape."""
    spelled = (
        text.str.to_lowercase()
        .str.replace(r"^(\d{4})(\d\d)(\d\d)$", "${1}-${2}-${3}")
        .str.replace(r"^(\d{4}-\d\d)$", "${1}-01")
        .str.replace(r"^([a-z]{3,9}|\d\d)[-/ ](\d{4})$", "${2}-${1}-01")
    )
    return spelled.str.extract_groups(_SHAPE).struct.unnest()


def _to_microseconds(parts: pl.DataFrame, order: DateOrder) -> pl.Series:
    """Microseconds since 1970, in UTC where a cell names its zone. Null where a cell is no date.

    A year of four digits and a month's name speak for themselves, and ``order`` settles the other cells.
    Years of two digits run from 1969 to 2068, as in POSIX.
    """
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_first = a.str.contains(r"^\d{4}$") | (pl.lit(order == "ymd") & (c.str.len_chars() <= 2))
    month_first = a.str.contains("^[a-z]") | (pl.lit(order == "mdy") & b.str.contains(r"^\d"))
    year = pl.when(year_first).then(a).otherwise(c)
    month = pl.when(~year_first & month_first).then(a).otherwise(b)
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    century = pl.when(year.str.len_chars() == 4).then(pl.lit("")).when(year < "69").then(pl.lit("20"))
    iso = pl.concat_str(
        pl.when(year.str.len_chars() > 1).then(century.otherwise(pl.lit("19")) + year),
        month.replace({name: str(number) for name, number in _MONTH_NUMBERS.items()}),
        day,
        separator="-",
    )

    def field(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    half = pl.col("half")
    hour = full_hour(field("hour"), half.str.head(1))
    offset = (60 * field("zone_hour") + field("zone_minute")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = 3600 * hour + 60 * (field("minute") - offset) + field("second")
    is_time = (field("minute") < 60) & (field("second") <= 60) & (60 * hour + field("minute") <= 24 * 60)
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    days = iso.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)
    return parts.select(pl.when(is_time).then((86_400 * days + seconds) * 1_000_000 + fraction)).to_series()

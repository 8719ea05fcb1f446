"""Numbers as people write them: decimal commas, grouped thousands, currency and percent signs."""

import re

import numpy as np
import polars as pl

from ..support.arrays import Values
from .column import EXACT_INTEGERS, DecimalMark, Storage
from .notation import AMBIGUOUS, HINT, SAMPLE_CELLS, Notation, Parsed, Survey, keep_where, strip_missing
from .source import Source
from .symbols import CURRENCY

GROUPED = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
HUNDREDS = r"^[+-]?[1-9][0-9][0-9]$"

_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_SHAPES: dict[DecimalMark, str] = {
    ".": rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:,\d\d)*(?:,\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}$",
    ",": rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,\d+)?|,\d+){_EXPONENT}$",
}
_WIDE_FORMS = dict(zip("−–－０１２３４５６７８９．，％", "---0123456789.,%", strict=True))
_INFINITY = r"(?i)^[+-]?inf(?:inity)?$"
# Three decimals in every cell are a format. Beside cells such as 635, the point of 1.060 may part thousands.
# It takes this many cells like 1.060, and this many like 635 for each of them, to raise that doubt.
_FEWEST_GROUPED, _HUNDREDS_PER_GROUPED = 3, 0.1
LIST_PROBE = 300  # The first rows, which must look like ticked options as a sample of all rows does.
_MOST_OPTIONS = 30  # More than a question offers.


class NumberNotation(Notation):
    """Cells that polars can cast skip the regular expressions, which are ten times slower."""

    parameter = "decimal"
    conventions = (".", ",")
    default = "."
    doubt = "may have three decimals or be in the thousands"

    def parse(self, text: pl.Series, convention: DecimalMark | None) -> Parsed:
        plain = text
        if convention == ",":
            plain = keep_where(text.str.replace(",", ".", literal=True), ~text.str.contains(r"\.|,(?:\D|$)"))
        floats = plain.cast(pl.Float64, strict=False)
        if floats.count() == text.count():
            return Parsed(_exact_numbers(plain, floats), text.clear())
        is_plain = floats.is_not_null()
        others = strip_missing(keep_where(text, ~is_plain))
        if not others.count():
            return Parsed(_exact_numbers(plain, floats), text.clear())
        bare = _strip_signs(others)
        ungrouped = bare.str.replace_all("." if convention == "," else ",", "", literal=True)
        digits = keep_where(ungrouped.str.replace(",", ".", literal=True), _fits(bare, convention or "."))
        unreadable = others.filter(digits.is_null()).drop_nulls()
        digits = plain.zip_with(is_plain, digits)
        return Parsed(_exact_numbers(digits, digits.cast(pl.Float64, strict=False)), unreadable)

    def classify(self, text: pl.Series, convention: DecimalMark | None) -> pl.Series:
        is_plain = text.cast(pl.Float64, strict=False).is_not_null()
        fits_point = keep_where(is_plain, is_plain)
        fits_comma = keep_where(~text.str.contains(".", literal=True), is_plain)
        if is_plain.sum() < text.count():
            bare = _strip_signs(strip_missing(keep_where(text, ~is_plain)))
            fits_point, fits_comma = fits_point.fill_null(_fits(bare, ".")), fits_comma.fill_null(_fits(bare, ","))
            text = text.zip_with(is_plain, bare)
        is_grouped = text.str.contains(GROUPED)
        fits = (fits_point, fits_comma | is_grouped)
        return self.judge(fits, differs=is_grouped, is_hint=text.str.contains(HUNDREDS))

    def guess(self, survey: Survey, source: Source) -> DecimalMark | None:
        if source.separator == ",":
            return "."
        n_grouped = survey.counts[AMBIGUOUS]
        has_hundreds = n_grouped >= _FEWEST_GROUPED and survey.counts[HINT] >= _HUNDREDS_PER_GROUPED * n_grouped
        is_open = source.separator == ";" or "," in survey.examples[AMBIGUOUS] or (has_hundreds and source.separator)
        return None if is_open else "."

    def storage(self, text: pl.Series, values: Values, source: Source) -> Storage:
        floats = text.cast(pl.Float64, strict=False)
        casts_alike = floats.count() == text.count() and np.array_equal(floats, values.astype(float), equal_nan=True)
        return "float64" if source.from_text and casts_alike else "text"


def likely_mark(text: pl.Series) -> DecimalMark:
    """The mark under which more of a few cells are numbers."""
    if not any("," in cell or cell.count(".") > 1 for cell in text.drop_nulls()):
        return "."
    return min(_SHAPES, key=lambda mark: NumberNotation().parse(text, mark).unreadable.len())


def parse_finite(text: pl.Series, mark: DecimalMark) -> Values:
    """Floats, with NaN for every other cell."""
    values = NumberNotation().parse(text, mark).values.astype(float, copy=False)
    return np.where(np.isinf(values), np.nan, values)


def are_plain_numbers(text: pl.Series) -> bool:
    """A quick yes for the common case: a sample holds nothing but digits as a program writes them, and blanks."""
    some = [cell for cell in text.gather_every(max(1, text.len() // SAMPLE_CELLS)).to_list() if cell]
    return len(some) > min(text.len(), SAMPLE_CELLS) // 2 and all(map(_PLAIN.fullmatch, some))


def may_be_lists(some: pl.Series) -> bool:
    """Whether cells such as 1,3 may be the ticked options of a question: a few codes, none twice in a cell."""
    if not some.str.contains(",", literal=True).any() or not some.str.contains(r"^[1-9]\d?(?:, ?[1-9]\d?)*$").all():
        return False
    lists = some.str.extract_all(r"\d+")
    return (lists.list.n_unique() == lists.list.len()).all() and lists.explode().n_unique() <= _MOST_OPTIONS


def exact_values(series: pl.Series) -> Values:
    """Numbers as float64, or as Python integers if float64 would merge some."""
    values = series.cast(pl.Float64).to_numpy()
    if series.dtype.is_integer() and (np.abs(values) >= EXACT_INTEGERS).any():
        return np.array([np.nan if value is None else value for value in series], dtype=object)
    return values


def _exact_numbers(digits: pl.Series, floats: pl.Series) -> Values:
    """An integer that float64 would round is kept whole, whatever the other cells are."""
    values = floats.to_numpy()
    if not (np.abs(values) >= EXACT_INTEGERS).any():
        return values
    integers = digits.cast(pl.Int128, strict=False)
    if not (integers.cast(pl.Float64).abs() >= EXACT_INTEGERS).any():
        return values
    pairs = zip(integers, floats.fill_null(np.nan), strict=True)
    return np.array([rounded if exact is None else exact for exact, rounded in pairs], dtype=object)


def _fits(bare: pl.Series, decimal: DecimalMark) -> pl.Series:
    return bare.str.contains(_SHAPES[decimal]) | bare.str.contains(_INFINITY)


def _strip_signs(text: pl.Series) -> pl.Series:
    """Drop what stands round the digits and between their groups, and put a minus sign first."""
    return (
        text.str.replace_many(_WIDE_FORMS)
        .str.replace(r"^'|^=\x22(.*)\x22$", "${1}")
        .str.replace(rf"^([-+(]?)\s*{CURRENCY}\s*", "${1}")
        .str.replace(rf"\s*(?:{CURRENCY}|%)(\)?)$", "${1}")
        .str.replace_all(r"[\s'’](\d{3})\b", "${1}")
        .str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", "-${1}${2}")
    )

"""Numbers as people write them: decimal commas, grouped thousands, currency and percent signs."""

import polars as pl

from .column import DecimalMark

GROUPED = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč)"
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_SHAPES: dict[DecimalMark, str] = {
    ".": rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:,\d\d)*(?:,\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}$",
    ",": rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,\d+)?|,\d+){_EXPONENT}$",
}
_WIDE_FORMS = dict(zip("−–－０１２３４５６７８９．，％", "---0123456789.,%", strict=True))
_INFINITY = r"(?i)^[+-]?inf(?:inity)?$"


def bare(text: pl.Series) -> pl.Series:
    """Drop what stands round the digits and between their groups, and put a minus sign first."""
    return (
        text.str.replace_many(_WIDE_FORMS)
        .str.replace(r"^'|^=\x22(.*)\x22$", "${1}")
        .str.replace(rf"^([-+(]?)\s*{_CURRENCY}\s*", "${1}")
        .str.replace(rf"\s*(?:{_CURRENCY}|%)(\)?)$", "${1}")
        .str.replace_all(r"[\s'’](\d{3})\b", "${1}")
        .str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", "-${1}${2}")
    )


def fitting_marks(text: pl.Series) -> set[DecimalMark]:
    """The decimal marks under which most of these bare cells are numbers. Both, if the cells do not tell."""
    counts = {mark: int(text.str.contains(shape).sum()) for mark, shape in _SHAPES.items()}
    return {mark for mark, count in counts.items() if count == max(counts.values())}


def plain_digits(text: pl.Series, decimal: DecimalMark) -> pl.Series:
    """Bare cells rewritten as a program would write them. Null where a cell is no number."""
    digits = text.str.replace_all("," if decimal == "." else ".", "", literal=True).str.replace(",", ".", literal=True)
    is_number = text.str.contains(_SHAPES[decimal]) | text.str.contains(_INFINITY)
    return pl.select(pl.when(is_number).then(digits)).to_series()


def looks_grouped(text: pl.Series) -> bool:
    """Whether every point or comma here could as well part thousands, as in 1.234."""
    marked = text.filter(text.str.contains("[.,]"))
    return marked.len() > 0 and marked.str.contains(GROUPED).all()

"""Numbers that are written with a unit, such as 39.1 mm."""

import re

import polars as pl

_WITH_UNIT = (
    r"^[-+−]?(?:0|[1-9][0-9]*(?: [0-9]{3})*)(?:[.,][0-9]+)*(?<space>\s*)(?<unit>[\p{L}°][\p{L}°/²³]{0,11}[23]?\.?)$"
)
# Without a space, other letters make a code, such as 5G or 12B.
_CLOSE_UNITS = (
    "mm cm m km in ft mi mg g kg lb lbs oz ml mL cl l L cc ms s sec min h hr hrs yr yrs °C °F ° m² m2 sqft km/h mph "
    "kB KB MB GB TB Hz kHz MHz GHz W kW kWh V mAh hp kcal px"
)


def find_unit(some: pl.Series) -> str | None:
    """The unit that most of a sample of text ends in, if any."""
    parts = some.str.extract_groups(_WITH_UNIT).struct.unnest()
    units = parts.filter((pl.col("space") != "") | pl.col("unit").is_in(_CLOSE_UNITS.split()))["unit"]
    if units.is_empty():
        return None
    unit: str = units.mode().sort()[0]
    return unit if 2 * units.is_in(unit_spellings(unit)).sum() > some.len() else None


def unit_spellings(unit: str) -> list[str]:
    """The plural and the singular. The s of ms is no plural."""
    singular = unit.removesuffix("s") if len(unit) > 2 else unit
    return [f"{singular}s", singular] if len(singular) > 1 and singular.isalpha() else [unit]


def unit_pattern(unit: str) -> str:
    """Matches the unit at the end of a cell, in every engine. What is left of another unit is no number."""
    spellings = "|".join(re.sub("[.]", "[.]", spelling) for spelling in unit_spellings(unit))
    return f"[ \xa0\u202f]*({spellings}) *$"

"""The currency or percent sign of a column of numbers. A number with another sign is on another scale."""

from typing import Literal

import numpy as np
import polars as pl

from ..support.arrays import Values, thin
from ..support.errors import InputError
from .column import Column
from .source import Cells

PERCENT = "%"
CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč)"

# The ways to write each currency. A sign that several share, such as $, goes with any of them.
_SPELLINGS = (
    *("$ US$ USD", "$ C$ CA$ CAD", "$ A$ AU$ AUD", "R$ BRL", "€ EUR", "£ GBP", "₹ INR", "zł PLN"),
    *("¥ ￥ JP¥ JPY", "¥ ￥ CN¥ CNY", "kr kr. SEK", "kr kr. NOK", "kr kr. DKK"),
)

# A few values below 1 may be small percentages, and a few fractions may be above 1, as a growth of 120% is.
_FEWEST_FRACTIONS, _MOST, _SHARE_SAMPLE = 3, 0.95, 2000


def symbols_in(text: pl.Series) -> pl.Series:
    """Each cell's currency or percent sign, or null."""
    return text.str.replace("％", PERCENT, literal=True).str.extract(f"({CURRENCY}|{PERCENT})")


def find_symbol(text: pl.Series) -> str | None:
    """The commonest sign beside a digit, if any cell has one."""
    found = symbols_in(text.filter(text.str.contains(r"\d"))).drop_nulls()
    return None if found.is_empty() else str(found.mode().sort()[0])


def symbol_spellings(symbol: str) -> list[str]:
    """The signs that may mean the same, the longest first."""
    same = {symbol}.union(*(group for group in map(str.split, _SPELLINGS) if symbol in group))
    return sorted(same, key=lambda spelling: (-len(spelling), spelling))


def has_other_symbol(text: pl.Series, symbol: str) -> pl.Series:
    is_other = ~symbols_in(text).is_in(symbol_spellings(symbol))
    return (is_other & text.str.contains(r"\d")).fill_null(False)


def find_full_share(column: Column, values: Values) -> Literal[1, 100] | None:
    """What stands for the whole, if the column plainly holds percentages or may hold fractions."""
    if column.kind != "number" or column.unit or column.clock:
        return None
    sizes = _sizes(values)
    if column.symbol == PERCENT:
        return 100 if 2 * np.count_nonzero(sizes > 1) > len(sizes) else None
    return 1 if not column.symbol and _are_fractions(sizes) else None


def check_share(column: Column, cells: Cells, values: Values, *, is_percentage: bool) -> None:
    """Refuse 0.12 for 12%, and the reverse. Other programs read a sheet's percentages as fractions."""
    if not column.full_share:
        return
    if isinstance(cells, pl.Series) and cells.dtype == pl.String:
        is_percentage = is_percentage or bool(
            2 * cells.str.contains("[%％]").sum() > np.count_nonzero(values == values)
        )
    if column.full_share == 1 and is_percentage:
        raise InputError(
            f"Column {column.name!r} holds percentages, but the rules were fitted on fractions such as 0.12. "
            "Write 12% as 0.12, or fit the rules again."
        )
    if column.full_share == 100 and not is_percentage and _are_fractions(_sizes(values)):
        raise InputError(
            f"Column {column.name!r} holds fractions such as 0.12, but the rules were fitted on percentages such as "
            "12%. Multiply it by 100, or add % signs if it holds percentages already."
        )


def _sizes(values: Values) -> Values:
    some = values[thin(len(values), _SHARE_SAMPLE)].astype(float)
    return np.abs(some[np.isfinite(some)])


def _are_fractions(sizes: Values) -> bool:
    return (
        len(sizes) > 0 and bool(np.mean(sizes <= 1) >= _MOST) and len(np.unique(sizes[sizes < 1])) >= _FEWEST_FRACTIONS
    )

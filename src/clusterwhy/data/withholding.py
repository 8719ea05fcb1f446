"""Which categories could give a person away, and a column that reads cells as before without listing them."""

from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from ..support.arrays import Values
from .categories import build_vocabulary, category_codes, folded
from .column import FEWEST_ROWS, Column
from .notation import MISSING_WORDS
from .screening import reason_to_leave_out
from .table import UNSEEN


def mark_private(column: Column, values: Values, *, is_screened: bool) -> Column:
    """Mark the categories of few rows. In an identifier or free text that was let through, all are marked.

    An identifier also loses any order, since a scale is saved whole.
    """
    if column.kind != "category":
        return column
    if not is_screened and reason_to_leave_out(column, values, named=True) not in (None, "empty", "constant"):
        return replace(column, private=column.categories, n_steps=0)
    sizes = np.bincount(values[values >= 0].astype(np.intp), minlength=len(column.categories))
    return replace(column, private=tuple(column.categories[code] for code in np.flatnonzero(sizes < FEWEST_ROWS)))


def without_private(column: Column, keep: Collection[str]) -> Column:
    """The column without its private categories, but for ``keep``. Those then read as new ones, which no rule lists.

    A category stays if it would otherwise be read as a missing value, or as another category.
    """
    keep = {*keep, *column.scale}  # A scale is the questionnaire's, and says nothing about who answered.
    hidden = {category for category in column.private if category not in keep and folded(category) not in MISSING_WORDS}
    if not hidden:
        return column
    spellings = [
        (text, meant) for text, meant in (*zip(hidden, hidden, strict=True), *column.spellings) if meant in hidden
    ]
    codes = category_codes([text for text, _ in spellings], _without(column, hidden))
    mistaken = {meant for (_, meant), code in zip(spellings, codes, strict=True) if code != UNSEEN}
    return _without(column, hidden - mistaken)


def _without(column: Column, hidden: Collection[str]) -> Column:
    return replace(
        column,
        categories=tuple(category for category in column.categories if category not in hidden),
        spellings=tuple(pair for pair in column.spellings if pair[1] not in hidden),
        private=tuple(category for category in column.private if category not in hidden),
        n_withheld=column.n_withheld + len(hidden),
        keeps_case=not build_vocabulary(column).ignores_case,
    )

"""A column's cells as another program holds them: what the exports and the engines compare with."""

import numpy as np

from ..data.column import Column
from .conditions import Membership

Cell = bool | int | float | str


def cell(column: Column, category: str) -> Cell:
    """A category in the type that it had before it was read as text."""
    if column.storage == "boolean":
        return category == "true"
    if column.storage == "float32":
        return float(np.float32(category))
    if column.storage in ("integer", "float64"):
        return int(category) if category.lstrip("-").isdigit() else float(category)
    return category


def listed_cells(membership: Membership) -> list[Cell]:
    return [cell(membership.column, spelling) for spelling in membership.spellings]


def missing_cells(column: Column) -> list[Cell]:
    """The values that stand for a gap in a column of the right type, besides null and NaN."""
    if column.kind == "category":
        return [cell(column, str(code)) for code in column.missing]
    return [code for code in column.missing if column.kind == "number" and not isinstance(code, str)]

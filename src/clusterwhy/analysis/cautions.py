"""Things about a table's columns that could make an explanation mislead."""

import numpy as np

from ..data.dataset import Dataset
from ..data.screening import likely_code
from ..data.table import Table
from ..support.arrays import cross_counts
from ..support.notes import Note

_SAMPLE = 2000  # A copy is plain on few rows.
_ALIKE = 0.99  # Allows for a few edited cells.
_MOST_CODES = 5  # More than a few are real values.


def code_notes(table: Table) -> list[Note]:
    """A note for each number that looks like a code for a missing value."""
    by_code: dict[float, list[str]] = {}
    for column in table.columns:
        if (code := likely_code(column, table[column])) is not None:
            by_code.setdefault(code, []).append(column.name)
    return [Note("likely_code", {"code": code, "columns": by_code[code]}) for code in list(by_code)[:_MOST_CODES]]


def copy_notes(data: Dataset) -> list[Note]:
    """A note for each column whose values are the labels under other names."""
    sample = data.sample(_SAMPLE, np.random.default_rng(0))
    codes, width, notes = sample.labels.codes, len(data.labels.classes), []
    for column in data.table.columns:
        distinct, levels = np.unique(sample.table[column].astype(float), return_inverse=True)
        if len(distinct) > 2 * width or len(distinct) > len(sample) / 2:
            continue
        crossed = cross_counts(levels, codes, len(distinct), width)
        if min(crossed.max(axis=0).sum(), crossed.max(axis=1).sum()) >= _ALIKE * len(sample):
            notes.append(Note("copies_labels", {"column": column.name}))
    return notes


def skipped_notes(count: int, lacking: str = "label") -> list[Note]:
    """A note on the rows that took no part, if there are any."""
    return [Note("skipped_rows", {"lacking": lacking, "count": count})] if count else []

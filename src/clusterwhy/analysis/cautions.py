"""Things about a table's columns that could make an explanation mislead."""

import numpy as np

from ..data.labels import Labels
from ..data.sampling import stratified_sample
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


def copy_notes(table: Table, labels: Labels) -> list[Note]:
    """A note for each column whose values are the labels under other names."""
    rows, _ = stratified_sample(labels.codes, _SAMPLE, np.random.default_rng(0))
    codes, width, notes = labels.codes[rows], len(labels.classes), []
    for column in table.columns:
        distinct, levels = np.unique(table[column][rows].astype(float), return_inverse=True)
        if len(distinct) > 2 * width or len(distinct) > len(rows) / 2:
            continue
        crossed = cross_counts(levels, codes, len(distinct), width)
        if min(crossed.max(axis=0).sum(), crossed.max(axis=1).sum()) >= _ALIKE * len(rows):
            notes.append(Note("copies_labels", {"column": column.name}))
    return notes


def skipped_notes(count: int, lacking: str = "label") -> list[Note]:
    """A note on the rows that took no part, if there are any."""
    return [Note("skipped_rows", {"lacking": lacking, "count": count})] if count else []
